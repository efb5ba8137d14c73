"""The hook github-status, against a stand-in for GitHub's API."""

import json
import re
import subprocess
import threading

import pytest
from stand_ins.actions import Run, one_step, pull_request
from stand_ins.github_server import BOT, REPOSITORY, SECONDARY_LIMIT, TOKEN, serve_github

from support.environment import BIN
from support.environment import REPOSITORY as CHECKOUT
from support.farm import PATIENCE, wait_for
from support.hooks import set_secret
from support.nightly import Nightly

FIRST, SECOND = "a" * 40, "b" * 40
JOB = """
    name: "pull-{{status_pr}}"
    params: {status_commit: "", status_pr: ""}
    runs: [{suite: s, retries: 0}]
"""
MARKER = "<!-- harrow/pull: Harrow job "
PAGE = "https://farm.invalid/harrow/#/jobs/"


@pytest.fixture
def github():
    with serve_github() as github:
        github.push(7, FIRST)
        yield github


class Hook:
    """Calls the hook as a coordinator would, but in the order that the test chooses."""

    def __init__(self, farm, github):
        self.farm = farm
        self.command = [CHECKOUT / "deploy/hooks/github-status", REPOSITORY, "--context", "harrow/pull"]
        self.command += ["--api", github.url]
        farm.environment["no_proxy"] = "*"
        script = 'await "$HARROW_PARAM_GATE"; echo "$HARROW_PARAM_ROWS" >$HARROW_RESULTS'
        params = {"rows": '{"outcome": "pass"}', "gate": "open"}
        farm.suite("s", script, ["model"], results="harrow-jsonl", params=params)
        farm.release("open")

    def submit(self, commit=FIRST, number=7, **params):
        params |= {"status_commit": commit, "status_pr": number}
        return self.farm.submit(JOB, *(f"--set={name}={value}" for name, value in params.items()))

    def finish(self, code=0, **params):
        job = self.submit(**params)
        self.farm.run("wait", job, code=code)
        return job

    def start(self, job, *options, **variables):
        environment = self.farm.environment | self.farm.cli_variables
        environment |= {"PATH": f"{BIN}:{environment['PATH']}", "GITHUB_TOKEN": f"{TOKEN}\n"}
        environment |= {"HARROW_JOB": job, "HARROW_JOB_URL": PAGE + job, **variables}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.farm.clients.append(subprocess.Popen([*self.command, *options], env=environment, text=True, **pipes))
        return self.farm.clients[-1]

    def call(self, job, *options, code=0, **variables):
        process = self.start(job, *options, **variables)
        output = process.communicate(timeout=PATIENCE)[0].strip()
        assert process.returncode == code and TOKEN not in output and "Traceback" not in output, output
        return output


@pytest.fixture
def hook(farm, github):
    return Hook(farm, github)


def failing(*messages):
    return "\n".join(json.dumps({"case": message, "outcome": "fail", "message": message}) for message in messages)


def outside_code(markdown):
    """What GitHub searches for mentions, links and markup."""
    return re.sub(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)", "", re.sub(r"(?ms)^(```+)sh\n.*?^\1$", "", markdown))


def test_a_pull_request_goes_from_pending_to_failed_to_passed_with_one_comment(farm, github, hook):
    farm.coordinator.stop()
    farm.coordinator.start()
    token = farm.out("token", "create", "github", "--role", "submitter")
    set_secret(farm, "GITHUB_TOKEN", TOKEN)
    options = ["--job-name", "pull-*", "--submitter", "github", "--on", "queued,passed,failed,incomplete,cancelled"]
    farm.run("hook", "add", "h", *options, "--secret", "GITHUB_TOKEN", "--", *hook.command)
    farm.write("job.yaml", JOB)

    def push(commit, state, **params):
        github.push(7, commit)
        params |= {"status_commit": "${{ github.event.pull_request.head.sha }}", "gate": commit}
        params |= {"status_pr": "${{ github.event.pull_request.number }}"}
        run = Run(farm, one_step(params), token, pull_request(7, commit))
        runner = threading.Thread(target=run.finish)
        runner.start()
        wait_for(lambda: f"has not ended\n\nCommit: {commit}" in "".join(github.own_comments(7)), "the comment")
        farm.release(commit)
        runner.join(PATIENCE)
        wait_for(lambda: f"`pull-7` {state}" in github.own_comments(7)[0], "the result")
        return run.codes

    assert push(FIRST, "failed", rows=failing("no kernel")) == [1, 0]
    assert "no kernel" in github.own_comments(7)[0]
    assert push(SECOND, "passed") == [0, 0]

    assert (github.states(FIRST), github.states(SECOND)) == (["pending", "failure"], ["pending", "success"])
    [comment] = github.own_comments(7)
    page = github.statuses[SECOND][-1]["target_url"]
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/#/jobs/2", page)
    assert f"[overview]({page})" in comment and "no kernel" not in comment


def test_a_bisection_adds_its_culprit_to_the_status_and_the_comment(farm, github, hook):
    nightly = Nightly(farm, ["one", "two"])
    params = {"repo": str(nightly.repository.path), "ref": "main", "status_commit": FIRST, "status_pr": "7"}
    nightly.run(0, params=params)
    nightly.add_commits(3, {2: ["one fails kernel", "two fails kernel"]})
    job = str(nightly.run(1, params=params))
    hook.call(job)

    farm.run("bisect", job)
    hook.call(job)

    [comment] = github.own_comments(7)
    culprit = nightly.commits[2][:12]
    assert culprit in comment and "@all" in comment and "@all" not in outside_code(comment)
    assert github.states(FIRST) == ["failure", "failure"]
    assert f"failed: 2 failures: commit {culprit} (Change" in github.statuses[FIRST][-1]["description"]


def test_late_and_repeated_calls_undo_nothing(farm, github, hook):
    passed, failed = hook.finish(), hook.finish(1, rows=failing("broken"))
    hook.call(failed, HARROW_JOB_STATE="queued", HARROW_HOOK_EVENT="queued")
    writes = [request for request in github.requests if request[0] != "GET"]

    assert hook.call(passed) == f"left the status to job {failed}; left the comment to job {failed}"
    hook.call(failed)
    assert [request for request in github.requests if request[0] != "GET"] == writes
    assert github.states(FIRST) == ["failure"]

    superseded = hook.submit(gate="never")
    hook.call(superseded)
    github.push(7, SECOND)
    farm.run("cancel", superseded)
    hook.call(superseded)
    assert "was cancelled" in github.own_comments(7)[0]
    newer = hook.finish(commit=SECOND)
    hook.call(newer)
    hook.call(superseded)
    assert (github.states(FIRST), github.states(SECOND)) == (["failure", "pending", "error"], ["success"])

    assert "since the head of #7 is bbbbbbbbbbbb" in hook.call(hook.finish(3, rows='{"outcome": "skip"}'))
    assert github.statuses[FIRST][-1]["state"] == "error" and "incomplete" in github.statuses[FIRST][-1]["description"]
    [comment] = github.own_comments(7)
    assert comment.startswith(f"{MARKER}{newer} -->")


def test_its_own_are_found_on_later_pages_among_imitations(github, hook):
    older, newer = hook.finish(), hook.finish(1, rows=failing("broken"))
    decoys = [github.add_comment(7, f"{MARKER}{newer} -->\nall is well") for _ in range(120)]
    decoys.append(github.add_comment(7, f"{MARKER}{newer} -->", user=None))
    decoys.append(github.add_comment(7, f"> {MARKER}{newer} -->", BOT))
    decoys.append(github.add_comment(7, f"<!-- harrow/other: Harrow job {newer} -->", BOT))
    before = json.dumps(decoys)
    github.add_status(FIRST, {"context": "harrow/pull", "state": "success", "description": f"Job {newer} passed"})
    # From before the coordinator was replaced.
    github.add_status(FIRST, {"context": "harrow/pull", "state": "error", "description": "Job 900 cancelled"}, BOT)

    hook.call(older)
    hook.call(newer)
    for number in range(110):
        github.add_status(FIRST, {"context": f"lint-{number}", "state": "success"})
    hook.call(older)

    assert (json.dumps(github.comments[7][:-1]), github.states(FIRST)) == (before, ["error", "success", "failure"])
    assert github.comments[7][-1]["body"].startswith(f"{MARKER}{newer} -->")


def test_users_text_stays_text_and_within_the_limits(farm, github, hook):
    noisy = "`` @team #1 [x](https://x.invalid) <img src=x> 🐛"
    job = hook.finish(1, rows=failing(*(f"{noisy} {letter * 3900}" for letter in "ghijklmnopqrstuv")))

    hook.call(job, HARROW_JOB_URL="https://farm.invalid/" + "(long)" * 40 + "/#/jobs/1")

    [comment] = github.own_comments(7)
    assert "@team" in comment and not re.search(r"@team|#1|x\.invalid\)|<img|\(long", outside_code(comment))
    assert "/task?run=s&suite=s&model=model&find=%60%60+%40team" in comment
    hook.call(job, HARROW_JOB_URL="https://farm.invalid/" + "x" * 4600)
    assert github.own_comments(7)[0].endswith(f"\n\nCut short. The rest: harrow report {job}")

    farm.suite("s", "true", ["model"], prepare=f"echo '{noisy * 9}'; exit 1")
    hook.call(hook.finish(1), HARROW_JOB_URL="")
    status = github.statuses[FIRST][-1]
    assert (len(status["description"]), "@team" in status["description"], status["target_url"]) == (140, True, None)
    assert "Dashboard" not in github.own_comments(7)[0]


def test_rate_limits_are_waited_out_and_a_lost_answer_makes_no_second_comment(github, hook):
    job = hook.finish()

    def lose_the_answer(answer):
        answer()
        return 502, b"<html>Bad Gateway</html>", {}

    github.troubles = [("GET", github.primary_limit), ("POST", github.secondary_limit)]
    github.troubles += [("POST", lambda answer: answer()), ("POST", lose_the_answer)]

    assert hook.call(job, code=1).endswith("/issues/7/comments: GitHub answered 502 Bad Gateway")
    hook.call(job)

    assert (github.early_requests, github.states(FIRST), len(github.own_comments(7))) == (0, ["success"], 1)
    github.troubles = [("GET", lambda _: (403, SECONDARY_LIMIT, {}))]
    assert hook.start(job).stdout.readline() == "waiting 60s for GitHub's rate limit\n"


def test_what_cannot_be_shown_names_its_cause_and_the_token_goes_nowhere_else(farm, github, hook):
    assert "has no status_commit" in hook.call(hook.submit(commit="", number=""))
    assert "not a whole commit" in hook.call(hook.submit(commit=f"../../other/statuses/{FIRST}"), code=1)
    assert "not the number of a pull request" in hook.call(hook.submit(number="7/../8"), code=1)
    job = hook.finish(1, rows=failing("broken"))
    assert "does not speak for the commit" in hook.call(farm.out("rerun", job, "--failed"), code=1)
    assert "holds no token" in hook.call(job, code=2, GITHUB_TOKEN="")
    assert "not the token itself" in hook.call(job, "--token-from", TOKEN, code=2)
    assert github.requests == []

    assert "401 Bad credentials" in hook.call(job, code=1, GITHUB_TOKEN="expired")
    assert "No commit found" in hook.call(hook.submit(commit=SECOND), code=1)
    assert "pulls/8: GitHub answered 404" in hook.call(hook.submit(number=8), code=1)
    with serve_github() as elsewhere:
        github.troubles = [("GET", lambda _: (301, {"message": "Moved"}, {"location": f"{elsewhere.url}/user"}))]
        assert "was renamed" in hook.call(job, code=1)
        next_page = {"link": f'<{elsewhere.url}/user>; rel="next"'}
        github.troubles = [("GET", lambda answer: answer()), ("GET", lambda _: (200, [], next_page))]
        assert "correct --api" in hook.call(job, code=1)
        assert elsewhere.requests == []
