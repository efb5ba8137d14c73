"""Who may make which call, and what an agent can reach."""

import hashlib
import secrets

import pytest

from support.api import Api, PlayedAgent, encoded, joined, methods, status_of
from support.farm import PATIENCE, wait_for

ADMINS = {"admin"}
SUBMITTERS = {"submitter", *ADMINS}
VIEWERS = {"viewer", *SUBMITTERS}
AGENTS = {"agent"}

MAY_CALL = {
    "SubmitJob": SUBMITTERS,
    "RerunJob": SUBMITTERS,
    "BisectJob": SUBMITTERS,
    "CancelJob": SUBMITTERS,
    "ImportJob": SUBMITTERS,
    "GetJob": VIEWERS,
    "WaitJob": VIEWERS,
    "ListJobs": VIEWERS,
    "ListTasks": VIEWERS,
    "ListResults": VIEWERS,
    "ListAttempts": VIEWERS,
    "ListCauses": VIEWERS,
    "CompareJobs": VIEWERS,
    "GetHistory": VIEWERS,
    "ListFlaky": VIEWERS,
    "ListExpectations": VIEWERS,
    "GetReproduction": VIEWERS,
    "ReadLog": VIEWERS,
    "ReadArtifact": VIEWERS,
    "ListAgents": VIEWERS,
    "ListSuites": VIEWERS,
    "GetList": VIEWERS,
    "ListPools": VIEWERS,
    "OpenDashboard": VIEWERS,
    "GetCaller": VIEWERS,
    "SearchFarm": VIEWERS,
    "ListNightlies": VIEWERS,
    "GetUsage": VIEWERS,
    "SetPool": ADMINS,
    "DeletePool": ADMINS,
    "AddAgent": ADMINS,
    "RemoveAgent": ADMINS,
    "DrainAgent": ADMINS,
    "ResumeAgent": ADMINS,
    "LabelAgent": ADMINS,
    "QuarantineDevice": ADMINS,
    "RestoreDevice": ADMINS,
    "CreateToken": ADMINS,
    "ListTokens": ADMINS,
    "RevokeToken": ADMINS,
    "TrustToken": ADMINS,
    "PushSuite": ADMINS,
    "SetList": ADMINS,
    "DeleteList": ADMINS,
    "SetExpectations": ADMINS,
    "AcceptResults": SUBMITTERS,
    "DeleteExpectations": ADMINS,
    "SetSecret": ADMINS,
    "ListSecrets": ADMINS,
    "DeleteSecret": ADMINS,
    "SetSchedule": ADMINS,
    "ListSchedules": ADMINS,
    "DeleteSchedule": ADMINS,
    "SetHook": ADMINS,
    "ListHooks": ADMINS,
    "DeleteHook": ADMINS,
    "ListAuditEntries": ADMINS,
    "CreateBackup": ADMINS,
    "CheckIntegrity": ADMINS,
    "DeleteJob": ADMINS,
    "Join": {"join"},
    "Work": AGENTS,
    "AppendLog": AGENTS,
    "PutCases": AGENTS,
    "PutBlob": AGENTS,
    "GetBlob": AGENTS,
    "PinImage": AGENTS,
}
# What a call that got past the door can say to an empty request.
ADMITTED = {"OK", "INVALID_ARGUMENT", "NOT_FOUND", "FAILED_PRECONDITION"}


def answer(api, name):
    status = status_of(lambda: list(api.stream(name, iter([])))) if name == "Work" else api.status(name)
    return "admitted" if status in ADMITTED else status


def test_every_call_has_a_row():
    assert set(MAY_CALL) == set(methods())


def test_every_call_admits_its_roles_and_nobody_else(bare_farm):
    farm = bare_farm
    roles = {role: Api(farm.out("token", "create", f"a-{role}", "--role", role)) for role in VIEWERS}
    roles["agent"] = joined(farm.out("agent", "add", "joined"))
    roles["join"] = Api(farm.out("agent", "add", "invited"))
    strangers = {
        "no token": Api(farm.coordinator.token, ""),
        "made up": Api(farm.coordinator.token, secrets.token_hex(32)),
        "revoked": Api(farm.out("token", "create", "revoked", "--role", "admin")),
        "removed": joined(farm.out("agent", "add", "removed")),
        "expired": Api(farm.out("agent", "add", "expired", "--expires", "1ms")),
    }
    farm.run("token", "revoke", "revoked")
    farm.run("agent", "remove", "removed")

    answers = {name: {who: answer(api, name) for who, api in (roles | strangers).items()} for name in methods()}

    assert answers == {
        name: {role: "admitted" if role in allowed else "PERMISSION_DENIED" for role in roles}
        | dict.fromkeys(strangers, "UNAUTHENTICATED")
        for name, allowed in MAY_CALL.items()
    }


def test_an_agent_reaches_only_its_own_attempts(bare_farm):
    farm = bare_farm
    farm.add_agent("a1")
    farm.run("secret", "set", "KEY", stdin=b"for-a1-only")
    farm.suite("build", "printf wheel > wheel", artifacts=["wheel"])
    farm.suite("test", 'echo mine; echo started >> "$SCRATCH/started"; await go', secrets=["KEY"])
    farm.suite("other", "true")
    job = farm.submit("runs: [{suite: build}, {suite: test, needs: [build]}]")
    farm.await_lines("started")
    admin = Api(farm.coordinator.token)
    [theirs] = admin.call("GetJob", job=job).job.running
    their_files = [hashlib.sha256(b"wheel").hexdigest(), admin.call("GetJob", job=job).job.runs[1].suites[0].version]

    with PlayedAgent(farm, "a2") as other:
        other.greet(theirs.id)
        other.report(theirs.id, "OUTCOME_FAIL")
        farm.run("submit", "--suite", "other", "--runner", "agent=a2")
        own = other.hear("assignment")
        upload = {"digest": hashlib.sha256(b"x").hexdigest(), "size": 1, "data": encoded(b"x")}

        assert not own.secrets
        assert other.api.call("GetBlob", attempt_id=own.attempt_id, digest=own.suite_version).data
        assert {
            other.api.status("AppendLog", attempt_id=theirs.id, data=encoded(b"forged")),
            other.api.status("PutCases", attempt_id=theirs.id, cases=[{"outcome": "OUTCOME_FAIL"}]),
            other.api.status("PutBlob", attempt_id=theirs.id, **upload),
            other.api.status("PinImage", attempt_id=theirs.id, image="cuda", reference="forged@sha256:00"),
            *(other.api.status("GetBlob", attempt_id=theirs.id, digest=digest) for digest in their_files),
            *(other.api.status("GetBlob", attempt_id=own.attempt_id, digest=digest) for digest in their_files),
        } == {"NOT_FOUND"}

    farm.release("go")
    farm.run("wait", job)
    assert (farm.results(job)["test"]["attempts"], farm.out("logs", job, "test")) == (1, "mine")
    assert dict(admin.call("GetReproduction", attempt_id=theirs.id).assignment.secrets) == {"KEY": b""}


def test_revocation_ends_a_wait(bare_farm):
    farm = bare_farm
    farm.suite("s", "true")
    job = farm.out("submit", "--suite", "s", "--queue-anyway")
    viewer = Api(farm.out("token", "create", "dev", "--role", "viewer"))
    waits = [api.start("WaitJob", job=job) for api in (viewer, Api(farm.coordinator.token))]
    viewer.start("WaitJob", job=job).cancel()
    viewer.call("WaitJob", job=job, timeout="0.1s")
    assert not waits[0].done()

    farm.run("token", "revoke", "dev")

    assert status_of(waits[0].result) == "UNAUTHENTICATED"
    assert not waits[1].done()
    farm.run("cancel", job)
    assert waits[1].result().job.reason == "cancelled by admin"


@pytest.mark.parametrize("has_greeted", [True, False])
def test_removal_ends_an_agents_stream(bare_farm, has_greeted):
    with PlayedAgent(bare_farm, "a1") as agent:
        if has_greeted:
            agent.greet()
        bare_farm.await_agent("a1", "online" if has_greeted else "offline")

        bare_farm.run("agent", "remove", "a1")

        assert status_of(agent.greet) == "UNAUTHENTICATED"


def test_a_token_that_calls_too_often_is_refused_and_others_are_not(bare_farm):
    farm = bare_farm
    farm.coordinator.stop()
    farm.coordinator.start("--rate-limit", 2)
    token = farm.out("token", "create", "greedy")
    greedy = Api(token)

    statuses = [status_of(call.result) for call in [greedy.start("ListJobs") for _ in range(100)]]

    assert set(statuses) == {"OK", "RESOURCE_EXHAUSTED"}
    assert 10 <= statuses.count("OK") < 50
    assert farm.json("jobs") == []
    clients = [farm.start("jobs", variables={"HARROW_TOKEN": token}) for _ in range(15)]
    endings = {(client.wait(), b"--rate-limit" in client.stderr.read()) for client in clients}
    assert endings - {(0, False)} == {(4, True)}
    wait_for(lambda: greedy.status("ListJobs") == "OK", "the token to work again")


def test_a_wait_outlasts_the_rate_limit(bare_farm):
    farm = bare_farm
    farm.suite("s", "true")
    job = farm.out("submit", "--suite", "s", "--queue-anyway")
    farm.coordinator.stop()
    farm.coordinator.start("--rate-limit", 2)
    token = farm.out("token", "create", "greedy")
    waiter = farm.start("wait", job, variables={"HARROW_TOKEN": token})
    assert b"waiting for an agent" in waiter.stderr.readline()
    greedy = Api(token)
    wait_for(lambda: greedy.status("ListJobs") == "RESOURCE_EXHAUSTED", "the token to reach its limit")

    farm.run("cancel", job)

    summary, _ = waiter.communicate(timeout=PATIENCE)
    assert (waiter.returncode, b"cancelled" in summary) == (3, True)


OUTSIDE = ["../escaped", "a/../../escaped", "/escaped"]


@pytest.mark.parametrize("path", OUTSIDE)
def test_a_suites_paths_stay_in_its_folder(bare_farm, path):
    def push(spec, *others):
        files = [{"path": name, "content": encoded(spec.encode())} for name in ("suite.yaml", *others)]
        return Api(bare_farm.coordinator.token).status("PushSuite", folder={"files": files})

    assert push("{name: s, command: [run]}", "inside") == "OK"
    assert {
        push("{name: s, command: [run]}", path),
        push(f"{{name: {path}, command: [run]}}"),
        push(f"{{name: s, command: [./{path}]}}"),
        push(f"{{name: s, command: [run], lists: {{all: {path}}}}}"),
        push(f"{{name: s, command: [run], artifacts: [{path}]}}"),
    } == {"INVALID_ARGUMENT"}


@pytest.mark.parametrize("path", OUTSIDE)
def test_an_artifact_that_would_leave_its_folder_is_not_stored(bare_farm, path):
    bare_farm.suite("s", "true")
    with PlayedAgent(bare_farm, "a1") as agent:
        agent.greet()
        bare_farm.run("submit", "--suite", "s")
        assignment = agent.hear("assignment")
        assert agent.api.status("PutBlob", attempt_id=assignment.attempt_id, digest=path) == "INVALID_ARGUMENT"

        artifact = {"path": path, "digest": assignment.suite_version}
        agent.report(assignment.attempt_id, "OUTCOME_PASS", artifacts=[artifact])

        assert agent.hear("assignment").number == 2
        assert bare_farm.json("artifacts", "last") == []


def test_models_and_links_lead_no_file_out_of_its_folder(farm):
    models = ["..", "../../../../../../escaped", f"{farm.root}/escaped"]
    (farm.scratch / "private").write_text("private")
    farm.suite(
        "make", 'echo made > file; ln -s "$SCRATCH/private" link; ln -s "$SCRATCH" dir', models, artifacts=["**"]
    )
    farm.suite("use", 'find -L "$HARROW_INPUTS/" -type f >> "$SCRATCH/inputs"')
    farm.submit("runs: [{suite: make}, {suite: use, needs: [make]}]", "--wait")

    farm.run("artifacts", "last", "--output", "deep/out")

    assert [path.read_text() for path in (farm.root / "deep/out").rglob("*") if path.is_file()] == ["made\n"] * 3
    assert len(farm.lines("inputs")) == 3
    assert not list(farm.root.rglob("escaped"))
