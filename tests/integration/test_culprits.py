"""The coordinator bisects a job's new causes and slowdowns over the commits of its suites' `source`."""

import json
from collections import Counter

import pytest

from support.api import Api
from support.farm import wait_for
from support.nightly import Nightly
from support.repositories import Repository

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
    found = Api(farm.coordinator.token).call("SearchFarm", text=nightly.commits[41][:10])
    assert [one.id for one in found.commits] == [job]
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

    nightly.fates += "a takes 100.5\n"
    nightly.commits.append(nightly.repository.commit({"fates": nightly.fates}, 'Revert "Change <b>6</b> @all"'))
    nightly.add_commits(1, {10: ["a fails oom"]})
    nightly.run(1)

    again = farm.json("bisect", "nightly")
    assert (nightly.culprits(again), len(again["searches"])) == ({"a": (10, 1), "long": (2, 1)}, 2)


def test_a_failure_that_lasts_keeps_its_culprit_and_is_not_searched_again(farm):
    nightly = broken_nightly(farm, **AUTOMATIC)
    nightly.await_bisection()
    nightly.add_commits(2)

    job = nightly.run(1, **AUTOMATIC)

    assert nightly.culprits(nightly.await_bisection()) == {"a": (3, 1)}
    assert max(int(line.split()[0]) for line in farm.lines("tested")) == job


def test_a_culprit_from_another_history_is_not_taken_over(farm):
    nightly = broken_nightly(farm, **AUTOMATIC)
    nightly.await_bisection()
    nightly.repository.git("reset", "--hard", nightly.commits[0])
    nightly.fates = "# rewritten\n"
    nightly.add_commits(4, {9: ["a fails no-kernel"]})

    nightly.run(1, **AUTOMATIC)

    assert nightly.culprits(nightly.await_bisection()) == {"a": (9, 1)}


def test_a_commit_that_was_reverted_is_not_blamed_but_its_second_landing(farm):
    nightly = Nightly(farm, ["a"])
    nightly.run(0)
    nightly.add_commits(9, {1: ["a fails oom"]})
    nightly.fates += "a takes 100.5\n"
    nightly.commits.append(nightly.repository.commit({"fates": nightly.fates}, 'Revert "Change <b>1</b> @all"'))
    nightly.add_commits(2, {11: ["a fails oom"]})
    nightly.run(1)

    assert nightly.culprits(farm.json("bisect", "nightly")) == {"a": (11, 1)}


@pytest.mark.parametrize(
    ("times", "steps"),
    [
        ({2: 120.6, 5: 180.9}, {2: "ms +20%", 5: "ms +50%"}),
        ({2: 120.4, 4: 120.6, 6: 140.5}, {2: "ms +20%", 6: "ms +17%"}),
    ],
)
def test_each_step_of_a_slowdown_has_its_culprit(farm, times, steps):
    nightly = Nightly(farm, ["a"], is_timed=True)
    for _ in range(4):
        nightly.run(0)
    nightly.add_commits(6, {number: [f"a takes {time}"] for number, time in times.items()})
    nightly.run(1)

    searches = farm.json("bisect", "nightly")["searches"]

    assert {nightly.commits.index(one["culprit"]): one["summary"][-7:] for one in searches} == steps


@pytest.mark.parametrize("lasts", [False, True])
def test_a_build_s_host_is_not_mistaken_for_a_commit(farm, lasts):
    nightly = Nightly(farm, ["a"], reusable=True)
    nightly.run(0)
    nightly.add_commits(1)
    nightly.run(0, name="trunk")
    nightly.add_commits(3)
    toolchain = farm.write("scratch/toolchain", "a fails miscompiled\n")
    nightly.run(1)
    if not lasts:
        toolchain.unlink()

    (search,) = farm.json("bisect", "nightly", code=3)["searches"]

    assert ("it now fails at" if lasts else "it passed when it was tried again") in search["summary"]


def test_a_flaky_case_gets_no_culprit(farm):
    nightly = Nightly(farm, ["a"])
    nightly.run(0)
    nightly.add_commits(6)
    farm.write("scratch/fates", "a fails race\n")
    nightly.run(1)
    farm.write("scratch/fates", "a flakes race\n")

    (search,) = farm.json("bisect", "nightly", code=3)["searches"]

    assert search["summary"] == "1 failure: no culprit, as it comes and goes, whatever the commit"


def test_results_beyond_those_that_are_checked_stay_with_the_first_culprit(farm):
    nightly = Nightly(farm, ["a"])
    script = """
        for case in $(seq 100 199); do
            [ $case = 120 ] && group=120 || group=all
            grep -q "^$group fails" "$HARROW_INPUTS/build/fates" && outcome=fail || outcome=pass
            echo '{"case": "'$case'", "outcome": "'$outcome'"}'
        done >"$HARROW_RESULTS"
    """
    farm.suite("test", script, ["a"], results="harrow-jsonl")
    nightly.run(0)
    nightly.add_commits(4, {2: ["all fails"], 3: ["120 fails"]})
    nightly.run(1)

    searches = farm.json("bisect", "nightly")["searches"]

    assert [(one["culprit"], one["results"], one["confirmed"]) for one in searches] == [
        (nightly.commits[2], 99, 49),
        (nightly.commits[3], 1, 1),
    ]


def test_a_stranger_s_bisection_runs_no_hook_and_ends_with_its_token(farm):
    broken_nightly(farm)
    farm.run("hook", "add", "h", "--job-name", "nightly", "--", "true")
    stranger = {"HARROW_TOKEN": farm.out("token", "create", "pulls", "--role", "submitter")}
    farm.release("hold")
    tested = len(farm.lines("tested"))
    farm.start("bisect", "2", variables=stranger)
    farm.await_lines("tested", tested + 1)

    farm.run("token", "revoke", "pulls")
    wait_for(lambda: farm.json("show", "2")["bisection"]["reason"] == "token pulls no longer works", "it to stop")

    farm.release("go")
    farm.run("bisect", "2", variables={"HARROW_TOKEN": farm.out("token", "create", "other", "--role", "submitter")})
    (hook,) = farm.json("hook", "list")
    assert (hook["calls"], "bisected by other" in hook["passed_over"][0]["reason"]) == ([], True)


def test_another_repository_that_takes_the_same_param_stays_at_its_commit(farm):
    nightly = Nightly(farm, ["a"])
    tools = Repository(farm.root / "tools")
    tools.commit({"fates": "# none"})
    tools_run = {"id": "tools", "suite": "build", "params": {"repo": str(tools.path)}}
    runs = [{"suite": "build"}, tools_run, {"suite": "test", "needs": ["build", "tools"]}]
    nightly.run(0, runs=runs)
    nightly.add_commits(4, {2: ["a fails oom"]})
    nightly.run(1, runs=runs)

    assert nightly.culprits(farm.json("bisect", "nightly")) == {"a": (2, 1)}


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

    assert stopped["reason"] == "its budget of 1s is spent; `harrow bisect 2` goes on"
    assert 1 <= stopped["card_seconds"] < 10
    assert farm.json("jobs", "--state", "queued,running") == []

    tested = len(farm.lines("tested"))
    following = farm.start("bisect", "nightly", "--format", "json")
    wait_for(lambda: farm.json("show", "nightly")["bisection"]["is_running"], "the bisection to go on")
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
    assert Api(farm.coordinator.token).status("CancelJob", job="2", spares_bisection=True) == "OK"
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
