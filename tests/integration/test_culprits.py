"""The coordinator bisects a job's new causes and slowdowns over the commits of its suites' `source`."""

import json
from collections import Counter

import pytest

from support.farm import wait_for
from support.nightly import Nightly

AUTOMATIC = {"bisect": {"budget": "1h"}}


def broken_nightly(farm, **keys):
    """Job 2 fails from commit 3 of 6 on."""
    nightly = Nightly(farm, ["a"])
    nightly.run(0)
    nightly.add_commits(6, {3: ["a fails no-kernel"]})
    nightly.run(1, **keys)
    return nightly


def test_one_nightly_names_two_culprits_and_a_slowdown_among_60_commits(farm):
    nightly = Nightly(farm, ["long", "a", "b", "c", "slow", "fine"], is_timed=True)
    farm.run("hook", "add", "h", "--job-name", "night*", "--", "sh", "-c", 'echo $HARROW_HOOK_EVENT >>"$SCRATCH/calls"')
    for _ in range(4):
        good = nightly.run(0, **AUTOMATIC)
    changes = {
        17: [f"{model} fails no-kernel" for model in ("long", "a", "b")],
        29: ["build fails"],
        32: ["build works"],
        41: ["c fails wrong-answer"],
        52: ["slow takes 150.5"],
    }
    nightly.add_commits(59, changes)

    job = nightly.run(1, **AUTOMATIC)
    bisection = nightly.await_bisection()

    assert sorted(nightly.culprits(bisection).values()) == [(17, 3), (41, 1), (52, 1)]
    first = bisection["searches"][0]
    assert first["model"] != "long"
    assert (first["confirmed"], first["last_good_job"]) == (3, good)
    assert first["summary"] == f"3 failures: commit {nightly.commits[17][:12]} (Change <b>17</b> @all)"
    for view in (farm.out("causes", job), farm.out("report", job), farm.out("show", job)):
        assert all(nightly.commits[number][:12] in view for number in (17, 41, 52))
    assert f"`{first['summary']}`" in farm.out("report", job)
    assert [len(cause["searches"]) for cause in farm.json("causes", job)] == [1, 1, 1]
    assert farm.await_lines("calls", 6) == ["ended"] * 5 + ["bisected"]
    # The searches share their builds. Only the good nights and the commits that do not build come more than once.
    repeated = {commit for commit, count in Counter(farm.lines("built")).items() if count > 1}
    assert repeated <= {nightly.commits[number] for number in (0, 29, 30, 31)}
    assert farm.json("show", first["trials"][0])["priority"] < 0
    assert farm.json("jobs")[0]["id"] == farm.json("show", "last")["id"] == job


def test_failures_that_look_alike_are_traced_to_their_own_commits(farm):
    nightly = Nightly(farm, ["long", "a"])
    nightly.run(0)
    nightly.add_commits(8, {2: ["long fails oom"], 6: ["a fails oom"]})
    nightly.run(1)

    bisection = farm.json("bisect", "nightly")

    assert nightly.culprits(bisection) == {"a": (6, 1), "long": (2, 1)}
    (cause,) = farm.json("causes", "nightly")
    assert (cause["results"], len(cause["searches"])) == (2, 2)


def test_a_failure_that_lasts_keeps_its_culprit_and_is_not_searched_again(farm):
    nightly = broken_nightly(farm, **AUTOMATIC)
    nightly.await_bisection()
    nightly.add_commits(2)

    job = nightly.run(1, **AUTOMATIC)

    assert nightly.culprits(nightly.await_bisection()) == {"a": (3, 1)}
    assert max(trial["id"] for trial in farm.json("jobs", "--name", "nightly-trial")) < job


@pytest.mark.parametrize(
    ("commits", "change", "why"),
    [
        (3, lambda farm, nightly: None, "it now fails at"),
        (3, lambda farm, nightly: (farm.scratch / "fates").unlink(), "it passed when it was tried again"),
        (3, lambda farm, nightly: nightly.repository.path.rename(farm.root / "moved"), "could not list the commits"),
        (0, lambda farm, nightly: None, "job 1, in which it was good, also tested"),
    ],
)
def test_no_commit_is_blamed_for_what_the_host_did(farm, commits, change, why):
    nightly = Nightly(farm, ["a"])
    nightly.run(0)
    nightly.add_commits(commits)
    farm.write("scratch/fates", "a fails driver\n")
    nightly.run(1)
    change(farm, nightly)

    (search,) = farm.json("bisect", "nightly", code=3)["searches"]

    assert search["culprit"] is None
    assert why in search["summary"]


def test_a_spent_budget_stops_the_trials_and_a_new_one_goes_on_through_a_restart(farm):
    nightly = broken_nightly(farm)
    farm.release("hold")

    stopped = farm.json("bisect", "nightly", "--budget", "1s", code=3)

    assert stopped["reason"] == "its budget of 1s is spent"
    assert 1 <= stopped["card_seconds"] < 10
    assert farm.json("jobs", "--state", "queued,running") == []

    tested = len(farm.lines("tested"))
    following = farm.start("bisect", "nightly", "--format", "json")
    farm.await_lines("tested", tested + 1)
    farm.coordinator.kill()
    farm.coordinator.start()
    farm.release("go")

    assert nightly.culprits(json.loads(following.communicate()[0])) == {"a": (3, 1)}


def test_only_its_owner_cancels_a_bisection_and_its_trials_are_deleted_with_the_job(farm):
    broken_nightly(farm)
    owner, other = ({"HARROW_TOKEN": farm.out("token", "create", name, "--role", "submitter")} for name in "ab")
    farm.release("hold")
    tested = len(farm.lines("tested"))
    following = farm.start("bisect", "2", variables=owner)
    farm.await_lines("tested", tested + 1)

    assert "belongs to a" in farm.refusal("cancel", "2", variables=other, code=4)
    assert "is being bisected" in farm.refusal("delete", "2")
    assert "bisection of job 2 is cancelled" in farm.run("cancel", "2", variables=owner).stderr
    assert b"it was cancelled by a" in following.communicate()[0]
    assert farm.json("show", "2")["state"] == "failed"

    wait_for(lambda: farm.json("jobs", "--state", "queued,running") == [], "the trials to end")
    farm.run("delete", "2")
    assert farm.json("jobs", "--name", "nightly-trial") == []


def test_a_suite_that_is_given_its_commit_needs_no_resolve_and_shares_it_with_the_others(farm):
    nightly = Nightly(farm, ["a"], source={"repository": "{{repo}}", "param": "ref"})
    nightly.add_commits(5, {4: ["a fails oom"]})
    script = """
        git -C "$HARROW_PARAM_REPO" show "$HARROW_PARAM_AT:fates" >fates
        cmp fates "$HARROW_INPUTS/build/fates" && ! grep oom fates
    """
    farm.suite("check", script, params={"repo": "", "at": ""})
    runs = [{"suite": "build", "params": {"ref": "{{at}}"}}, {"suite": "check", "needs": ["build"]}]
    for number, code in [(0, 0), (5, 1)]:
        nightly.run(code, runs=runs, params={"repo": str(nightly.repository.path), "at": nightly.commits[number][:9]})

    assert nightly.culprits(farm.json("bisect", "nightly")) == {"check": (4, 1)}
    assert [tested["commit"] for tested in farm.json("show", "nightly")["commits"]] == [nightly.commits[5][:9]]


def test_a_job_with_nothing_to_bisect_is_refused(farm):
    farm.suite("s", '[ "$HARROW_MODEL" = good ]', ["good", "bad"])
    farm.run("run", "--suite", "s", "--model", "good")
    farm.run("run", "--suite", "s", code=1)

    assert "job 1 has no new failure" in farm.refusal("bisect", "1")
    assert "job 2 has no suite with a `source`" in farm.refusal("bisect", "2")
    assert "say which param" in farm.refusal("bisect", "2", "bad")
    assert "{budget: 8h}" in farm.refusal("submit", farm.write("job.yaml", "{bisect: true, runs: [{suite: s}]}"))
