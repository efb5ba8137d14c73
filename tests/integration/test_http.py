"""Who gets what over HTTP, and what /metrics says."""

import json
import re
import subprocess

from support.api import Api, joined, methods
from support.environment import REPOSITORY, tool
from support.web import address_of, fetch

JOB_ACTIONS = ["RerunJob", "CancelJob", "BisectJob", "AcceptResults"]
FLEET_ACTIONS = ["DrainAgent", "ResumeAgent", "RestoreDevice"]


def metrics(farm):
    status, text, _ = fetch(address_of(farm) + "metrics", farm.coordinator.token)
    assert status == 200
    subprocess.run([tool("promtool"), "check", "metrics"], input=text, text=True, check=True)
    return {name: float(value) for name, value in re.findall(r"^(harrow_.*) (\S+)$", text, re.MULTILINE)}


def test_data_needs_a_viewers_token_and_the_dashboard_has_only_a_few_actions(bare_farm):
    farm = bare_farm
    url = address_of(farm)
    tokens = {
        "viewer": farm.out("token", "create", "dev", "--role", "viewer"),
        "agent": joined(farm.out("agent", "add", "a1")).secret,
        "made up": "0" * 64,
        "none": None,
    }

    for path, body in (("metrics", None), ("calls/ListJobs", b"{}")):
        statuses = {who: fetch(url + path, token, body)[0] for who, token in tokens.items()}
        assert statuses == {"viewer": 200, "agent": 403, "made up": 401, "none": 401}
    offered = {
        name for name in methods() if "no call" not in fetch(f"{url}calls/{name}", farm.coordinator.token, b"{}")[1]
    }
    reading = ("List", "Get", "Read", "Compare", "Search", "OpenDashboard")
    assert {name for name in offered if not name.startswith(reading)} == {*JOB_ACTIONS, *FLEET_ACTIONS}
    assert fetch(url + "calls/ListJobs", tokens["viewer"], b"{nonsense")[0] == 400


def test_a_secret_that_may_act_has_its_role_only_for_those_actions(bare_farm):
    farm = bare_farm
    url = address_of(farm)

    def allowed(secret):
        return [name for name in JOB_ACTIONS + FLEET_ACTIONS if fetch(f"{url}calls/{name}", secret, b"{}")[0] != 403]

    for role, actions in [("viewer", []), ("submitter", JOB_ACTIONS), ("admin", JOB_ACTIONS + FLEET_ACTIONS)]:
        own = {"HARROW_TOKEN": farm.out("token", "create", f"a-{role}", "--role", role)}
        reading, acting = (farm.out("dashboard", *flag, variables=own).split("token=")[1] for flag in ([], ["--act"]))

        assert (allowed(reading), allowed(acting)) == ([], actions)
        over_grpc = Api(own["HARROW_TOKEN"], acting)
        assert {over_grpc.status(name) for name in ("CreateToken", "SubmitJob", "CancelJob")} == {"PERMISSION_DENIED"}
        assert fetch(url + "calls/OpenDashboard", acting, b"{}")[0] == 403
        assert fetch(url + "calls/RerunJob", acting, b'{"job": "1", "params": {"ref": "mine"}}')[0] == 403


def test_a_secret_that_may_act_is_traded_once_and_gains_no_time_by_it(bare_farm):
    def traded(secret, **request):
        body = json.dumps({"may_act": True, **request}).encode()
        status, text, _ = fetch(f"{address_of(bare_farm)}calls/OpenDashboard", secret, body)
        return json.loads(text) if status == 200 else status

    link = traded(bare_farm.coordinator.token, lifetime="600s")
    assert Api(bare_farm.coordinator.token, link["secret"]).status("OpenDashboard", may_act=True) == "PERMISSION_DENIED"

    tab = traded(link["secret"])

    assert (tab["expires_at"], traded(link["secret"])) == (link["expires_at"], 401)
    assert traded(bare_farm.out("dashboard").split("token=")[1]) == 403


def test_only_the_dashboards_own_files_are_served(bare_farm):
    url = address_of(bare_farm)

    status, page, headers = fetch(url)

    assert (status, "<title>Harrow" in page) == (200, True)
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert {fetch(url + path)[0] for path in ("admin.token", "../harrow.db", "types.d.ts")} == {404}


def test_a_lent_secret_only_reads_and_goes_with_its_owners_token(bare_farm):
    farm = bare_farm
    owner = farm.out("token", "create", "boss", "--role", "admin")
    lent = Api(owner, farm.out("dashboard", variables={"HARROW_TOKEN": owner}).split("token=")[1])
    assert [lent.status(name) for name in ("ListJobs", "CancelJob", "OpenDashboard")] == [
        "OK",
        *["PERMISSION_DENIED"] * 2,
    ]

    farm.run("token", "revoke", "boss")

    assert lent.status("ListJobs") == "UNAUTHENTICATED"


def test_the_link_goes_through_the_proxy_that_the_coordinator_was_told_of(bare_farm):
    bare_farm.coordinator.stop()
    bare_farm.coordinator.start("--http-url", "https://farm.example.org/harrow")

    assert address_of(bare_farm) == "https://farm.example.org/harrow/"


def test_metrics_follow_the_queue_the_cards_and_the_outcomes(farm):
    [first, _] = farm.json("agents")[0]["devices"]
    farm.run("device", "quarantine", "a1", first["id"])
    farm.suite("s", 'echo started >> "$SCRATCH/started"; await go; [ "$HARROW_MODEL" != c ]', ["a", "b", "c"])
    job = farm.submit("runs: [{suite: s, retries: 0}, {id: later, suite: s, needs: [s]}]")
    farm.await_lines("started")
    arch = f'arch="{first["arch"]}"'

    during = metrics(farm)
    farm.release("go")
    farm.run("wait", job, code=1)
    after = metrics(farm)

    expected = {
        f"harrow_tasks_waiting{{{arch}}}": (2, 0),
        f'harrow_devices{{{arch},state="busy"}}': (1, 0),
        f'harrow_devices{{{arch},state="quarantined"}}': (1, 1),
        'harrow_jobs{state="running"}': (1, 0),
        'harrow_attempts_total{outcome="pass"}': (0, 2),
        'harrow_attempts_total{outcome="fail"}': (0, 1),
        'harrow_jobs_ended_total{state="failed"}': (0, 1),
        "harrow_task_wait_seconds_count": (1, 3),
    }
    assert {name: (during[name], after[name]) for name in expected} == expected
    assert after["harrow_commit_duration_seconds_count"] > during["harrow_commit_duration_seconds_count"]


def test_the_alert_rules_and_the_manual_name_the_metrics_that_exist(farm):
    farm.run("pool", "add", "p", "--partition", "none", "--max-agents", 0)

    def families(text):
        return {re.sub("_(bucket|sum|count)$", "", name) for name in re.findall(r"\bharrow_\w+", text)}

    served = families(json.dumps(list(metrics(farm))))

    assert families((REPOSITORY / "deploy/prometheus/alerts.yaml").read_text()) <= served
    assert families((REPOSITORY / "docs/operations/monitoring.md").read_text()) == served
