"""post-summary and push-reports publish what they should. tests/workflows has the hook for GitHub."""

import base64
import contextlib
import http.server
import json
import os
import subprocess
import threading
from pathlib import Path

import pytest

from support.environment import REPOSITORY
from support.farm import wait_for
from support.hooks import await_call, finish_job, set_secret
from support.nightly import Nightly

HOOKS = REPOSITORY / "deploy/hooks"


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
    farm.suite("s", '[ "$HARROW_MODEL" != bad ]', models=["good", "bad"])
    farm.environment |= {"no_proxy": "*", "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    farm.coordinator.stop()
    farm.coordinator.start()
    return farm


def test_post_summary_posts_users_text_as_text_until_the_webhook_takes_it(direct_farm):
    farm = direct_farm
    row = {"outcome": "fail", "message": '"quoted" <!channel> & ``` <http://localhost|here>\nnext'}
    farm.suite("s", f"cat >$HARROW_RESULTS <<'END'\n{json.dumps(row)}\nEND", models=["bad"], results="harrow-jsonl")
    farm.suite("versions", f"echo harness_commit={'c' * 40} >$HARROW_OUTPUTS")
    statuses, posts = [302, 500, 204], []

    def answer(request, body):
        posts.append((request.command, request.path, request.headers["Content-Type"], body))
        return statuses.pop(0), {"Location": "/moved"}, b""

    with serving(answer) as url:
        set_secret(farm, "CHAT", f"{url}/services/s3cr3t\r\n")
        command = [HOOKS / "post-summary", "--url-from", "CHAT"]
        farm.run("hook", "add", "h", "--job-name", "nightly", "--secret", "CHAT", "--", *command)
        job = int(farm.submit("{name: nightly, runs: [{suite: versions}, {suite: s}]}", "--wait", code=1))
        assert await_call(farm, job)["message"] == "exit code 0\nthe webhook answered 204"

    assert [post[:3] for post in posts] == [("POST", "/services/s3cr3t", "application/json")] * 3
    summary = json.loads(posts[-1][3])
    assert (summary["job"]["id"], summary["job"]["state"]) == (job, "failed")
    assert summary["markdown"].strip() == farm.out("report", job)
    assert summary["text"].startswith(f"`nightly` (job {job}): failed\n```\ntasks: 1 new_failure, 1 ok\n")
    assert f"\nharness_commit {'c' * 12}\n" in summary["text"]
    assert summary["url"].endswith(f"/#/jobs/{job}")
    assert "bad: \"quoted\" &lt;!channel&gt; &amp; ''' &lt;http://localhost|here&gt; next; " in summary["text"]
    assert summary["text"].endswith("\n```\n" + summary["url"])


def test_post_summary_names_the_commit_and_then_the_culprit(direct_farm):
    farm, posts = direct_farm, []
    nightly = Nightly(farm, ["one", "two"])
    nightly.run(0)
    nightly.add_commits(3, {2: ["one fails kernel", "two fails kernel"]})
    *_, culprit, head = nightly.commits

    with serving(lambda _, body: (posts.append(json.loads(body)) or 204, {}, b"")) as url:
        set_secret(farm, "WEBHOOK_URL", url)
        farm.run("hook", "add", "h", "--job-name", "nightly", "--secret", "WEBHOOK_URL", "--", HOOKS / "post-summary")
        job = nightly.run(1, bisect={"budget": "1h"})
        wait_for(lambda: len(posts) == 2, "both messages")

    ended, bisected = posts
    assert f"\ncommit {head[:12]} of {nightly.repository.path}\n" in ended["text"]
    assert (bisected["event"], bisected["job"]["bisection"]["searches"][0]["culprit"]) == ("bisected", culprit)
    example = bisected["job"]["bisection"]["searches"][0]["model"]
    assert bisected["text"].splitlines() == [
        f"`nightly` (job {job}): bisected",
        "```",
        f"2 failures: commit {culprit[:12]} (Change &lt;b&gt;2&lt;/b&gt; @all); such as {example}",
        "```",
        ended["url"],
    ]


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
