"""Hooks run for the right jobs, at least once and in order, and the two that ship publish what they should."""

import base64
import contextlib
import http.server
import json
import os
import sqlite3
import subprocess
import threading
from pathlib import Path

import pytest

from support.environment import BIN, REPOSITORY
from support.farm import is_running, wait_for

HOOKS = REPOSITORY / "deploy/hooks"
RECORD_JOB = 'echo $HARROW_JOB >>"$SCRATCH/calls"'
# Until the test releases `mended`, the first try leaves a child running beside it and never ends.
HANG = """
    [ -e "$SCRATCH/mended" ] && exit
    trap 'echo terminated >"$SCRATCH/signals"; exit 1' TERM
    sleep 600 &
    printf '%s\n' $$ $! >"$SCRATCH/pids"
    echo "$HARROW_TOKEN" >"$SCRATCH/token"
    wait
"""


@pytest.fixture
def farm(farm):
    farm.suite("s", '[ "$HARROW_MODEL" != bad ]', models=["good", "bad"])
    return farm


def add_hook(farm, script, *options, name="h"):
    return farm.run("hook", "add", name, "--job-name", "nightly", *options, "--", "sh", "-c", script)


def finish_job(farm, model="good", name="nightly", token=None):
    variables = {"HARROW_TOKEN": token} if token else {}
    job = farm.submit(f"{{name: {name}, runs: [{{suite: s, models: [{model}]}}]}}", variables=variables)
    farm.run("wait", job, code=int(model == "bad"))
    return int(job)


def calls(farm, name="h"):
    """By job."""
    hook = next(hook for hook in farm.json("hook", "list") if hook["name"] == name)
    return {call["job"]: call for call in hook["calls"]}


def await_call(farm, job, state="passed", name="h"):
    def reached():
        call = calls(farm, name)[job]
        return call["state"] == state and call["tries"] > 0 and call

    return wait_for(reached, f"the call for job {job} to be {state}")


def set_secret(farm, name, value):
    farm.run("secret", "set", name, stdin=value.encode())


def test_a_hook_is_handed_the_job_and_a_viewer_token_for_that_call_alone(farm):
    script = """
        echo "$HARROW_JOB $HARROW_JOB_NAME $HARROW_JOB_STATE $HARROW_HOOK_TRY [$(ls -A)] $(command -v harrow)"
        harrow results "$HARROW_JOB" --format csv | grep -c new_failure
        harrow cancel "$HARROW_JOB" 2>/dev/null; echo $?
        printf '%s\n' "$HARROW_TOKEN" "$PWD" >"$SCRATCH/lent"
        until [ -e "$SCRATCH/go" ]; do sleep 0.02; done
    """
    add_hook(farm, script)
    job = finish_job(farm, "bad")
    token, directory = farm.await_lines("lent", 2)
    assert [token["name"] for token in farm.json("token", "list")] == ["admin"]
    assert calls(farm)[job]["state"] == "running"

    farm.release("go")

    assert await_call(farm, job)["message"].splitlines() == [
        "exit code 0",
        f"{job} nightly failed 1 [] {(BIN / 'harrow').resolve()}",
        "1",
        "4",
    ]
    assert "revoked" in farm.refusal("jobs", code=4, variables={"HARROW_TOKEN": token})
    assert not Path(directory).exists()


def test_no_shell_or_option_parser_reads_the_command(farm):
    words = ["$HOME; `id`", "", "[a,b]", "--job", "--", "two\nlines", "hook"]
    farm.run("hook", "add", "h", "--job-name", "nightly", "--", "printf", "<%s>", *words)

    assert await_call(farm, finish_job(farm))["message"] == "exit code 0\n" + "".join(f"<{word}>" for word in words)


def test_only_named_secrets_are_given_and_none_is_stored_with_the_output(farm):
    set_secret(farm, "KEY", "first-line-of-key\nsecond-line-of-key")
    set_secret(farm, "OTHER", "not-for-this-hook")
    add_hook(
        farm,
        r'printf "%s\n" "$KEY" "[$OTHER]" "$(echo $KEY)" "$HARROW_TOKEN"; printf "\377"; exit 3',
        "--secret",
        "KEY",
    )
    # The stored end of this output starts in the middle of a secret.
    add_hook(farm, 'for i in $(seq 9000); do printf %s "$KEY"; done; echo end', "--secret", "KEY", name="long")
    job = finish_job(farm)

    assert await_call(farm, job, "queued")["message"] == "exit code 3\n***\n[]\n*** ***\n***\n\ufffd"
    assert await_call(farm, job, name="long")["message"] == "exit code 0\n…" + "*" * 3996 + "end"
    assert "of-key" not in farm.coordinator.log.read_text()


def test_a_job_that_only_bears_the_name_does_not_publish(farm):
    listed, stranger = (farm.out("token", "create", name, "--role", "submitter") for name in ("ci", "pulls"))
    add_hook(farm, RECORD_JOB, "--submitter", "ci")

    def rerun(job, *options, token=farm.coordinator.token):
        again = farm.out("rerun", job, *options, variables={"HARROW_TOKEN": token})
        farm.run("wait", again, code=1)
        return int(again)

    pull = finish_job(farm, "bad", token=stranger)
    rerun(rerun(pull), token=listed)
    nightly = finish_job(farm, "bad")
    rerun(nightly, token=stranger)
    rerun(nightly, "--failed")
    finish_job(farm, name="nightly-2")
    published = [nightly, rerun(nightly, token=listed), finish_job(farm, token=listed)]

    await_call(farm, published[-1])
    assert farm.lines("calls") == list(map(str, published))
    log = farm.coordinator.log.read_text()
    assert f"hook h does not run for job {pull}: it was submitted by pulls, which is neither an admin nor" in log
    assert f"for job {pull + 2}: it repeats job {pull}, submitted by pulls" in log
    assert "it repeats only part of a job" in log


def test_trials_and_imports_run_no_hook(farm):
    farm.suite("s", "true", models=["good"], params={"ref": "main"})
    add_hook(farm, "true")
    farm.run("hook", "add", "trials", "--job-name", "nightly-trial", "--", "true")
    nightly = finish_job(farm)

    farm.run("rerun", nightly, "--set", "ref=other", "--wait")
    status = farm.write("status.json", '{"good": "PASS"}')
    farm.run("import", "--suite", "old", "--from", "e2eshark-json", "--name", "nightly", status)

    assert (list(calls(farm)), calls(farm, "trials")) == ([nightly], {})
    assert f"hook trials does not run for job {nightly + 1}: it is a trial" in farm.coordinator.log.read_text()


def test_a_hook_runs_only_on_its_states(bare_farm):
    farm = bare_farm
    farm.suite("s", "true")
    add_hook(farm, "true", name="usual")
    add_hook(farm, "echo $HARROW_JOB_STATE", "--on", "Failed, cancelled")
    job = int(farm.submit("{name: nightly, runs: [{suite: s}]}", "--queue-anyway"))

    farm.run("cancel", job)

    assert await_call(farm, job)["message"] == "exit code 0\ncancelled"
    assert calls(farm, "usual") == {}


def test_a_failed_call_is_retried_in_a_fresh_directory(farm):
    add_hook(farm, 'echo "$HARROW_HOOK_TRY$(ls)" >>"$SCRATCH/tries"; touch litter; [ "$HARROW_HOOK_TRY" = 3 ]')

    assert await_call(farm, finish_job(farm))["tries"] == 3
    assert farm.lines("tries") == ["1", "2", "3"]
    assert "exit code 1; it is tried again in 2s" in farm.coordinator.log.read_text()


def restart_with_calls(farm, change):
    farm.coordinator.stop()
    with contextlib.closing(sqlite3.connect(farm.coordinator.data / "harrow.db")) as database, database:
        database.execute(f"UPDATE hook_calls SET {change}")
    farm.coordinator.start()


def test_a_call_is_given_up_after_a_day_and_says_so(farm):
    add_hook(farm, "echo no route; false")
    job = finish_job(farm)
    await_call(farm, job, "queued")

    restart_with_calls(farm, "tries = 104, next_try_at = 1000, queued_at = queued_at - 24 * 3600 * 1000")

    assert await_call(farm, job, "failed")["next_try_at"] is None
    assert "given up after 105 tries; exit code 1: no route" in farm.out("hook", "list")


def test_after_an_outage_calls_arrive_in_the_order_of_their_jobs(farm):
    add_hook(farm, f'[ -e "$SCRATCH/mended" ] && {RECORD_JOB}')
    old = finish_job(farm)
    await_call(farm, old, "queued")
    restart_with_calls(farm, "next_try_at = next_try_at + 3600 * 1000")
    farm.release("mended")

    new = finish_job(farm)

    await_call(farm, new)
    assert farm.lines("calls") == [str(old), str(new)]


def test_an_old_call_that_keeps_failing_holds_up_no_newer_one_and_is_still_delivered(farm):
    add_hook(farm, '[ "$HARROW_JOB_STATE" = passed ] || [ -e "$SCRATCH/mended" ]')
    old, new = finish_job(farm, "bad"), finish_job(farm)
    await_call(farm, new)
    assert calls(farm)[old]["state"] in ("queued", "running")

    farm.release("mended")

    await_call(farm, old)


def test_replacing_a_hook_tries_what_waits_at_once_if_it_is_still_for_that_job(farm):
    add_hook(farm, "false")
    failed, passed = finish_job(farm, "bad"), finish_job(farm)
    await_call(farm, passed, "queued")
    restart_with_calls(farm, "next_try_at = next_try_at + 3600 * 1000")

    add_hook(farm, RECORD_JOB, "--on", "passed")

    await_call(farm, passed)
    assert (farm.lines("calls"), calls(farm)[failed]["state"]) == ([str(passed)], "cancelled")


def test_a_hook_that_hangs_holds_up_nothing_else_and_ends_when_it_is_removed(farm):
    add_hook(farm, HANG, name="a-slow-one")
    add_hook(farm, "true")
    finish_job(farm)
    [token] = farm.await_lines("token")

    await_call(farm, finish_job(farm))
    assert all(map(is_running, farm.lines("pids")))

    farm.run("hook", "remove", "a-slow-one")
    farm.refusal("jobs", code=4, variables={"HARROW_TOKEN": token})
    wait_for(lambda: not any(map(is_running, farm.lines("pids"))), "the hook to end")


def test_a_timeout_ends_the_command_and_its_children(farm):
    add_hook(farm, 'timeout 600 sleep 600 & echo $! >>"$SCRATCH/pids"; echo stuck; wait', "--timeout", "500ms")

    assert await_call(farm, finish_job(farm), "queued")["message"] == "timed out after 0.5s\nstuck"
    assert not is_running(farm.lines("pids")[0])


def test_sigterm_ends_a_running_call_and_the_next_start_repeats_it(farm):
    add_hook(farm, HANG)
    job = finish_job(farm)
    farm.await_lines("token")

    assert farm.coordinator.stop() == 0

    assert farm.lines("signals") == ["terminated"]
    assert not any(map(is_running, farm.lines("pids")))
    farm.release("mended")
    farm.coordinator.start()
    assert await_call(farm, job)["tries"] == 2


@pytest.mark.parametrize("leader_survives", [True, False])
def test_what_a_killed_coordinator_left_running_is_ended_before_the_retry(farm, leader_survives):
    add_hook(farm, HANG)
    job = finish_job(farm)
    [token] = farm.await_lines("token")
    leader, child = farm.lines("pids")
    farm.coordinator.kill()
    if not leader_survives:
        os.kill(int(leader), 9)
        wait_for(lambda: not is_running(leader), "the leader to end")
    assert is_running(child)
    farm.release("mended")

    farm.coordinator.start()

    assert not is_running(leader) and not is_running(child)
    farm.refusal("jobs", code=4, variables={"HARROW_TOKEN": token})
    assert await_call(farm, job)["tries"] == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--", "no-such-program"], "no program 'no-such-program' on the coordinator's PATH"),
        (["--", "echo hello"], "each argument as a word of its own"),
        (["--", "./notes.txt"], "make it executable"),
        (["--", "/"], "is not the absolute path of a program"),
        ([], "needs a command"),
        (["--on", "running", "--", "true"], "passed, failed, incomplete or cancelled"),
        (["--on", "pased", "--", "true"], "did you mean 'passed'"),
        (["--secret", "HARROW_TOKEN", "--", "true"], "cannot name a secret"),
        (["--timeout", "10", "--", "true"], "write it with a unit"),
        (["--timeout", "25h", "--", "true"], "at most 24h"),
    ],
)
def test_a_hook_that_could_never_run_is_refused(bare_farm, arguments, cause):
    bare_farm.write("notes.txt", "true")

    assert cause in bare_farm.refusal("hook", "add", "h", "--job-name", "nightly", *arguments)
    assert bare_farm.json("hook", "list") == []


def test_names_that_may_be_slips_are_warned_of_and_only_admins_have_hooks(bare_farm):
    farm = bare_farm
    warnings = add_hook(farm, "true", "--submitter", "ci", "--secret", "URL", name="chat").stderr
    for doubt in ("no job so far is named 'nightly'", "there is no token ci", "secret URL is not set"):
        assert doubt in warnings
    assert "did you mean 'chat'" in farm.refusal("hook", "remove", "chta")

    submitter = {"HARROW_TOKEN": farm.out("token", "create", "ci", "--role", "submitter")}
    farm.refusal("hook", "add", "h", "--job-name", "nightly", "--", "true", code=4, variables=submitter)
    farm.refusal("hook", "list", code=4, variables=submitter)


@contextlib.contextmanager
def serving(answer):
    """Yields the URL of a loopback server. `answer(request, body)` returns the status, the headers and the body."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def respond(self):
            status, headers, body = answer(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = respond  # noqa: N815

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture
def direct_farm(farm):
    """Its hooks use neither a proxy nor this user's git settings."""
    farm.environment |= {"no_proxy": "*", "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    farm.coordinator.stop()
    farm.coordinator.start()
    return farm


def test_post_summary_posts_users_text_as_text_until_the_webhook_takes_it(direct_farm):
    farm = direct_farm
    row = {"outcome": "fail", "message": '"quoted" <!channel> & ``` <http://localhost|here>\nnext'}
    farm.suite("s", f"cat >$HARROW_RESULTS <<'END'\n{json.dumps(row)}\nEND", models=["bad"], results="harrow-jsonl")
    statuses, posts = [302, 500, 204], []

    def answer(request, body):
        posts.append((request.command, request.path, request.headers["Content-Type"], body))
        return statuses.pop(0), {"Location": "/moved"}, b""

    with serving(answer) as url:
        set_secret(farm, "CHAT", f"{url}/services/s3cr3t\r\n")
        command = [HOOKS / "post-summary", "--url-from", "CHAT"]
        farm.run("hook", "add", "h", "--job-name", "nightly", "--secret", "CHAT", "--", *command)
        job = finish_job(farm, "bad")
        assert await_call(farm, job)["message"] == "exit code 0\nthe webhook answered 204"

    assert [post[:3] for post in posts] == [("POST", "/services/s3cr3t", "application/json")] * 3
    summary = json.loads(posts[-1][3])
    assert (summary["job"]["id"], summary["job"]["state"]) == (job, "failed")
    assert summary["markdown"].strip() == farm.out("report", job)
    assert summary["text"].startswith(f"`nightly` (job {job}): failed\n```\n1 new_failure\n")
    assert summary["text"].endswith(
        "new_failure: bad: \"quoted\" &lt;!channel&gt; &amp; ''' &lt;http://localhost|here&gt; next\n```"
    )


def git(repository, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@localhost"]
    return subprocess.check_output(["git", *identity, "-C", repository, *map(str, arguments)], text=True).strip()


class Reports:
    """A bare repository, and a hook that pushes to it."""

    def __init__(self, farm):
        self.farm = farm
        self.path = farm.root / "reports.git"
        git(farm.root, "init", "-q", "--bare", "--initial-branch=trunk", self.path)
        script = """printf '{"%s": "PASS"}' $HARROW_MODEL >$HARROW_RESULTS"""
        farm.suite("s", script, ["good", "other"], axes={"backend": ["rocm"]}, results="e2eshark-json")

    def add_hook(self, *arguments, name="h", options=()):
        self.farm.run("hook", "add", name, "--job-name", "nightly", *options, "--", HOOKS / "push-reports", *arguments)

    def publish(self, model="good", name="h"):
        job = finish_job(self.farm, model)
        return job, await_call(self.farm, job, name=name)

    def files(self, branch="trunk"):
        """Each path with its content's id."""
        lines = git(self.path, "ls-tree", "-r", "--format=%(path)\t%(objectname)", branch).splitlines()
        return dict(line.split("\t") for line in lines)

    def subjects(self):
        return git(self.path, "log", "--format=%s", "trunk").splitlines()


@pytest.fixture
def reports(direct_farm):
    return Reports(direct_farm)


def test_push_reports_adds_each_job_once_and_replaces_nothing(reports):
    farm = reports.farm
    # Two hooks for one job are the same as one that runs twice.
    reports.add_hook(reports.path)
    reports.add_hook(reports.path, name="twin")
    first, _ = reports.publish()
    await_call(farm, first, name="twin")
    farm.run("hook", "remove", "twin")
    farm.run("report", first, "--format", "e2eshark", "--output", "expected")
    [day] = (farm.root / "expected").iterdir()
    expected = {str(f.relative_to(day.parent)): git(day, "hash-object", f) for f in day.rglob("*") if f.is_file()}
    before = reports.files()
    assert before.keys() - expected.keys() == {f"{day.name}/harrow-job-{first}.txt"}
    assert before.items() > expected.items()
    assert reports.subjects() == [f"Add {day.name} from nightly, job {first}"]

    second, call = reports.publish("other")

    farm.run("report", second, "--format", "e2eshark", "--output", "second")
    [second_day] = (farm.root / "second").iterdir()
    # Only if midnight came between the two does it have a day to itself.
    folder = f"{day.name}-job-{second}" if second_day.name == day.name else second_day.name
    after = reports.files()
    assert after.items() > before.items()
    assert {Path(path).parts[0] for path in after.keys() - before.keys()} == {folder}
    assert call["message"].splitlines()[-1] == f"pushed {folder}"


def test_push_reports_builds_on_a_commit_that_got_there_first(reports):
    git(reports.farm.root, "init", "-q", "rival")
    rival = reports.farm.write("rival/README.md", "Reports").parent
    git(rival, "add", ".")
    git(rival, "commit", "-qm", "Rival")
    git(rival, "push", "-q", reports.path, "HEAD:refs/heads/waiting")
    script = '#!/bin/sh\nrm "$0"\nenv -u GIT_QUARANTINE_PATH git update-ref refs/heads/trunk waiting\n'
    reports.farm.write("reports.git/hooks/pre-receive", script, executable=True)
    reports.add_hook(reports.path, "--branch", "trunk", "--folder", "a b/c")

    _, call = reports.publish()

    assert (call["tries"], reports.subjects()[1:]) == (1, ["Rival"])
    assert {path.split("/2")[0] for path in reports.files()} == {"README.md", "a b/c"}


def test_push_reports_logs_in_with_a_secret(reports):
    token = "s3cr3t $(id) %s"

    def answer(request, body):
        if request.headers["Authorization"] != "Basic " + base64.b64encode(f"x-access-token:{token}".encode()).decode():
            return 401, {"WWW-Authenticate": 'Basic realm="reports"'}, b""
        path, _, query = request.path.partition("?")
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": reports.farm.root,
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "harrow",
            "REQUEST_METHOD": request.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        }
        head, _, body = subprocess.check_output(["git", "http-backend"], env=variables, input=body).partition(
            b"\r\n\r\n"
        )
        return 200, dict(line.split(": ", 1) for line in head.decode().splitlines()), body

    with serving(answer) as url:
        set_secret(reports.farm, "GIT_TOKEN", "an-old-token")
        reports.add_hook(f"{url}/reports.git", options=["--secret", "GIT_TOKEN"])
        job = finish_job(reports.farm)
        assert "Authentication failed" in await_call(reports.farm, job, "queued")["message"]

        set_secret(reports.farm, "GIT_TOKEN", token)

        assert "***" not in await_call(reports.farm, job)["message"]
    assert len(reports.subjects()) == 1
