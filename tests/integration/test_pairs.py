"""Metrics that are measured in turns with an old side: another run's, or that of the job which set their level."""

import itertools
import json
import subprocess

import pytest

from support import hosts
from support.cases import run_job
from support.environment import BIN
from support.farm import wait_for

# A model takes what $SCRATCH/times says for its commit, or else 100, times what $SCRATCH/slow-AGENT says.
TIMED = """
    commit=$(cat "$HARROW_ENV/commit" "$HARROW_INPUTS/build/commit" 2>/dev/null || true)
    commit=${commit:-$HARROW_PARAM_COMMIT}
    echo "$HARROW_AGENT/$HARROW_DEVICE $HARROW_MODEL $commit" >>"$SCRATCH/turns"
    [ ! -e "$SCRATCH/hold" ] || [ "$(wc -l <"$SCRATCH/turns")" != "$(cat "$SCRATCH/hold")" ] || await go
    set -- $(grep -E "^$commit ($HARROW_MODEL|all) " "$SCRATCH/times" | head -1) $commit all 100
    case $3 in
      fail) exit 1 ;;
      busy) [ "$(grep -c " $commit$" "$SCRATCH/turns")" -gt 5 ] || exit 75; set -- x x 100 ;;
      none) echo '{"outcome": "pass"}' >"$HARROW_RESULTS"; exit ;;
      once) [ "$HARROW_ATTEMPT" = 1 ] || exit 1; set -- x x 150 ;;
      wild) set -- x x $((80 + HARROW_ATTEMPT % 2 * 50)) ;;
    esac
    ms=$(awk "BEGIN { print $3 * $(cat "$SCRATCH/slow-$HARROW_AGENT" 2>/dev/null || echo 1) }")
    echo '{"outcome": "pass", "metrics": {"ms": '$ms'}}' >"$HARROW_RESULTS"
"""
BUILD = """
    echo "$HARROW_AGENT $HARROW_PARAM_COMMIT" >>"$SCRATCH/built"
    [ ! -e "$SCRATCH/broken-$HARROW_PARAM_COMMIT" ] || exit 1
    [ ! -e "$SCRATCH/sick-$HARROW_AGENT-$HARROW_PARAM_COMMIT" ] || exit 75
    [ ! -e "$SCRATCH/slow-build-$HARROW_PARAM_COMMIT" ] || await go
    echo "$HARROW_PARAM_COMMIT" >"$HARROW_ENV/commit"
    cat "$SCRATCH/versions" >"$HARROW_VERSIONS" 2>/dev/null || true
"""


def timed(farm, models, *times, builds=False, **spec):
    farm.write("scratch/times", "".join(f"{line}\n" for line in times))
    spec = {"results": "harrow-jsonl", "metrics": {"ms": "lower"}, "params": {"commit": ""}, **spec}
    farm.suite("s", TIMED, list(models), prepare={"script": BUILD, "key": ["commit"]} if builds else None, **spec)


def pull(head="new", base="old", **more):
    runs = [
        {"id": "head", "suite": "s", "params": {"commit": head}, "against": "base", **more},
        {"id": "base", "suite": "s", "params": {"commit": base}},
    ]
    return {"name": "pull", "runs": runs}


def nightly(farm, commit, state="passed"):
    (farm.scratch / "turns").write_text("")
    return run_job(farm, {"name": "nightly", "params": {"commit": commit}, "runs": [{"suite": "s"}]}, state)


def settle(farm):
    for commit in ("c1", "c2", "c3"):
        nightly(farm, commit)


def heads(farm):
    return farm.results("last", "--run", "head")


def turns(farm, model):
    return [line.split()[2] for line in farm.lines("turns") if line.split()[1] == model]


def forget_environments(farm):
    agent = farm.agents["a1"]
    agent.stop()
    subprocess.run(["rm", "-rf", agent.data / "store"], check=True)
    agent.start()


def test_the_two_sides_take_turns_on_one_card_until_the_answer_is_clear(bare_farm):
    farm = bare_farm
    for name in ("a1", "a2"):
        host = hosts.a100(farm.root / f"{name}-host", cards=2)
        farm.add_agent(name, *host.options, slots=0, variables=host.variables)
    farm.write("scratch/slow-a2", "1.1")
    models = ["slow", "small", "quick", *(f"same{number}" for number in range(5))]
    timed(farm, models, "new slow 105.2", "new small 101.5", "new quick 50", builds=True)

    ended = run_job(farm, pull(), "failed")

    assert "head: 1 slowdown" in ended.headline
    assert [model for model, row in heads(farm).items() if row["verdict"] != "ok"] == ["slow"]
    note = heads(farm)["slow"]["note"]
    assert note.startswith("ms +5.2% (4.") and note.endswith("4 pairs against run base")
    assert heads(farm)["quick"]["measurements"][0]["paired"]["change"] == pytest.approx(-0.5)
    assert turns(farm, "same0") == ["new", "old", "old", "new"]
    assert turns(farm, "slow") == ["new", "old", "old", "new"] * 2
    by_card = sorted((line.split() for line in farm.lines("turns")), key=lambda turn: turn[0])
    assert len(list(itertools.groupby(by_card, key=lambda turn: turn[:2]))) == len(models)
    assert len(farm.lines("built")) == len(set(farm.lines("built")))
    assert {(row["verdict"], row["attempts"]) for row in farm.json("results", "last", "--run", "base")} == {("ok", 1)}
    assert [row["run"] for row in farm.json("history", "s", "slow")] == ["head"]
    script = farm.out("repro", "last", "slow", "--run", "head", "--old-side")
    assert "HARROW_PARAM_COMMIT=old" in script.replace("'", "")


def test_a_rerun_brings_its_old_side_and_an_acceptance_lasts_while_that_is_the_same(farm):
    timed(farm, "ab", "new a 110", "worse a 120", "merged a 110", "next a 121")
    run_job(farm, pull(), "failed")

    farm.run("rerun", "last", "--failed", "--wait", code=1)
    assert [(row["run"], row["model"]) for row in farm.json("results", "last")] == [("base", "a"), ("head", "a")]
    farm.run("expect", "accept", "last")

    run_job(farm, pull(), "passed")
    assert "of which +10.0% is accepted" in heads(farm)["a"]["note"]
    run_job(farm, pull(head="worse"), "failed")
    run_job(farm, pull(head="next", base="merged"), "failed")


def test_too_noisy_to_tell_is_said_and_fails_nothing(farm):
    timed(farm, "m", "new m wild")

    assert "1 result too noisy to tell" in run_job(farm, pull(), "passed").headline
    assert heads(farm)["m"]["note"].startswith("too noisy to tell: ms ")


@pytest.mark.parametrize(("tolerance", "state"), [("1%", "failed"), ("3%", "passed")])
def test_a_metric_has_its_own_tolerance(farm, tolerance, state):
    timed(farm, "m", "new m 97.8", metrics={"ms": {"better": "higher", "tolerance": tolerance}})
    run_job(farm, pull(), state)
    assert heads(farm)["m"]["note"].startswith("ms -2.2% (-")


def test_two_percent_on_every_model_fails_by_the_geomean(farm):
    timed(farm, "abcdefgh", "new all 102")

    ended = run_job(farm, pull(), "failed")

    assert "a slower geomean of ms in s: +2.0% (" in ended.headline and ended["verdicts"] == {"ok": 16}
    assert "8 models, by pairs, slower" in farm.out("report", "last")
    farm.run("rerun", "last", "--failed", "--wait", code=1)
    farm.run("expect", "accept", "last")
    run_job(farm, pull(), "passed")


def test_what_either_side_lacks_or_fails(farm):
    times = [
        "old mended fail",
        "new broken fail",
        "old fresh none",
        "new silent none",
        "old plain none",
        "new plain none",
    ]
    timed(farm, ["mended", "broken", "fresh", "silent", "plain", "added", "removed"], *times)
    job = pull(exclude=["removed"])
    job["runs"][1] |= {"exclude": ["added"], "gate": "none"}

    ended = run_job(farm, job, "failed")

    failing = {model: row["verdict"] for model, row in heads(farm).items() if row["verdict"] != "ok"}
    assert failing == {"broken": "new_failure", "silent": "slower"}
    assert heads(farm)["mended"]["note"] == "ms is not compared, as the code of run base fails"
    assert "1 result not compared" in ended.headline
    bases = farm.results("last", "--run", "base")
    assert len(bases) == 6 and [model for model, row in bases.items() if row["outcome"] != "pass"] == ["mended"]


def test_an_old_side_that_cannot_be_built_leaves_no_pass(farm):
    timed(farm, "ab", builds=True)
    farm.release("broken-old")

    ended = run_job(farm, pull(), "failed")

    assert [run["state"] for run in ended["runs"]] == ["failed", "incomplete"]
    assert "the prepare of run base failed on a1" in heads(farm)["a"]["note"]


def test_an_old_side_waits_out_an_outage(farm):
    farm.coordinator.stop()
    farm.coordinator.start("--try-again-for", "30s")
    timed(farm, "m", "old m busy")
    run_job(farm, pull(), "passed")
    assert "2 pairs" in heads(farm)["m"]["note"]


def test_each_side_has_its_own_needs_and_the_old_one_may_be_needed_itself(farm):
    timed(farm, "m", "new m 110")
    farm.suite("build", 'echo "$HARROW_PARAM_COMMIT" >commit', params={"commit": ""}, artifacts=["commit"])
    job = pull(needs=["base"])
    job["runs"][1] |= {"needs": ["build"], "params": {}}
    job["runs"].append({"suite": "build", "params": {"commit": "old"}})

    run_job(farm, job, "failed")

    assert turns(farm, "m")[:5] == ["old", "new", "old", "old", "new"]


@pytest.mark.parametrize("turn", [2, 3, 4])
@pytest.mark.parametrize("victim", ["coordinator", "agent"])
def test_pairs_go_on_after_a_crash(bare_farm, victim, turn):
    farm = bare_farm
    agent = farm.add_agent("a1")
    timed(farm, "m", "new m 110", builds=True)
    farm.write("scratch/hold", str(turn))
    job = farm.submit(json.dumps(pull()))
    farm.await_lines("turns", turn)

    daemon = farm.coordinator if victim == "coordinator" else agent
    daemon.kill()
    daemon.start()
    farm.release("go")

    farm.run("wait", job, code=1)
    assert [(row["run"], row["verdict"]) for row in farm.json("results", job)] == [("base", "ok"), ("head", "slower")]
    assert all(attempt["outcome"] for attempt in farm.json("attempts", job))


def test_a_job_that_times_out_between_turns_does_not_pass(farm):
    timed(farm, "m")
    farm.write("scratch/hold", "3")
    assert run_job(farm, pull() | {"timeout": "2s"}, "incomplete")["runs"][1]["state"] == "incomplete"


def test_a_host_that_cannot_build_the_old_side_leaves_the_tasks_to_others(farm):
    timed(farm, "abcd", builds=True)
    run_job(farm, pull(), "passed")
    farm.add_agent("sick")
    farm.release("sick-sick-old")
    farm.write("scratch/turns", "")
    farm.write("scratch/hold", "1")
    job = farm.submit(json.dumps(pull()))

    wait_for(
        lambda: farm.lines("built").count("sick old") == 3 or farm.json("show", job)["finished"] >= 6, "the others"
    )
    farm.release("go")

    farm.run("wait", job)
    assert not [line for line in farm.lines("turns") if line.startswith("sick")]


def test_two_runs_can_be_measured_against_one(farm):
    timed(farm, "ab", "other a 110")
    job = pull()
    job["runs"].append({"id": "second", "suite": "s", "params": {"commit": "other"}, "against": "base"})

    ended = run_job(farm, job, "failed")

    assert [(run["id"], run["verdicts"]) for run in ended["runs"]] == [
        ("base", {"ok": 2}),
        ("head", {"ok": 2}),
        ("second", {"ok": 1, "slower": 1}),
    ]


@pytest.mark.parametrize("event", ["cancel", "quarantine"])
def test_a_task_is_interrupted_between_its_turns(farm, event):
    timed(farm, "m", "new m 110")
    farm.write("scratch/hold", "3")
    job = farm.submit(json.dumps(pull()))
    agent, device = farm.await_lines("turns", 3)[-1].split()[0].split("/")

    farm.run(*(("cancel", job) if event == "cancel" else ("device", "quarantine", agent, device)))
    farm.release("go")

    farm.run("wait", job, code=3 if event == "cancel" else 1)
    assert not [line for line in farm.lines("turns")[3:] if device in line]
    assert heads(farm)["m"]["verdict"] == ("missing" if event == "cancel" else "slower")


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"against": "bsae"}, "did you mean 'base'"),
        ({"against": "head"}, "against itself"),
        ({"suite": "plain"}, "nothing to measure"),
        ({"suite": "other"}, "no task in common"),
        ({"runner": {"agent": "a2"}}, "give them one `runner`"),
    ],
)
def test_a_pair_that_could_not_be_measured_is_refused(farm, change, problem):
    timed(farm, "m")
    farm.suite("plain", "true")
    farm.suite("other", "true", results="harrow-jsonl", metrics={"ms": "lower"})
    job = pull()
    job["runs"][0] |= change | {"params": {}}
    job["runs"][1]["runner"] = {"agent": "a1"}
    assert problem in farm.refusal("submit", farm.write("job.json", json.dumps(job)))


def test_a_nightly_confirms_a_suspect_against_the_job_that_set_its_level(farm):
    timed(farm, ["slow", "same"], "c4 slow 104", "c5 slow 104.5")
    settle(farm)

    nightly(farm, "c4", "failed")

    assert turns(farm, "slow")[:4] == ["c4", "c2", "c2", "c4"] and turns(farm, "same") == ["c4"]
    assert "pairs against job 2" in farm.results()["slow"]["note"]
    assert farm.json("compare", 3, 4)["params"] == [{"name": "commit", "old": "c3", "new": "c4"}]
    nightly(farm, "c5", "failed")
    assert farm.results()["slow"]["note"].endswith("slower since job 4")
    nightly(farm, "c6")


def test_when_both_sides_are_slower_the_machine_has_changed_and_gets_a_level_of_its_own(farm):
    timed(farm, "m", "c6 m 112", "c8 m 112")
    settle(farm)
    farm.write("scratch/slow-a1", "1.3")

    assert "a change of the machine on a1" in nightly(farm, "c4").headline
    assert farm.results()["m"]["note"].startswith("the machine a1 has changed: the code of job 2 now gives ms=130")

    nightly(farm, "c5")
    nightly(farm, "c5b")
    assert turns(farm, "m") == ["c5b"]
    nightly(farm, "c6", "failed")
    farm.write("scratch/slow-a1", "1")
    nightly(farm, "c7")
    nightly(farm, "c8", "failed")


def test_a_machines_bad_night_hides_no_slowdown_that_comes_as_it_recovers(farm):
    timed(farm, "m", *(f"c{number} m 118" for number in range(5, 10)))
    settle(farm)
    farm.write("scratch/slow-a1", "1.2")
    nightly(farm, "c4")
    farm.write("scratch/slow-a1", "1")

    for number in range(5, 10):
        nightly(farm, f"c{number}", "failed")


def test_a_slow_machine_widens_neither_the_band_nor_what_is_accepted(farm):
    timed(farm, "m", "worse m 108", "same m 108", "worst m 118")
    settle(farm)
    for number in range(12):
        farm.write("scratch/slow-a1", "1.15" if number % 2 else "1")
        nightly(farm, f"n{number}")
    nightly(farm, "worse", "failed")
    farm.run("expect", "accept", "last")
    farm.write("scratch/slow-a1", "1")

    for _ in range(2):
        nightly(farm, "same")
    level = farm.results()["m"]["measurements"][0]["level"]
    assert (level["value"], level["band"]) == pytest.approx((108, 0.06))
    nightly(farm, "worst", "failed")


def test_a_slow_value_is_not_excused_by_failing_every_repeat(farm):
    timed(farm, "m", "c4 m once")
    settle(farm)
    nightly(farm, "c4", "incomplete")


def test_a_run_that_measured_nothing_does_not_pass(farm):
    timed(farm, "m", metrics={"msec": "lower"})
    assert "no result has any of the suite's `metrics`" in run_job(farm, pull(), "incomplete").headline


def test_an_old_side_is_built_once_for_a_job_and_not_for_a_faint_suspicion(bare_farm):
    farm = bare_farm
    farm.add_agent("a1")
    timed(farm, "abcdef", "c4 a 104", "c5 all 108", builds=True)
    settle(farm)
    farm.run("agent", "drain", "a1")
    farm.add_agent("a2")

    nightly(farm, "c4")
    farm.add_agent("a3")
    ended = nightly(farm, "c5", "failed")

    assert ended["verdicts"] == {"slower": 6}
    assert len([line for line in farm.lines("built")[3:] if line.endswith("c2")]) == 1


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [("broken-c2", "the prepare of job 2 failed on a1"), ("versions", "it now gets torch 2.9, and had 2.8")],
)
def test_without_an_old_side_history_decides_and_says_so(farm, trouble, reason):
    timed(farm, ["large", "small"], "c4 large 130", "c4 small 108", builds=True)
    farm.write("scratch/versions", "torch=2.8")
    settle(farm)
    forget_environments(farm)
    farm.write(f"scratch/{trouble}", "torch=2.9")

    ended = nightly(farm, "c4", "failed")

    assert "1 slowdown, 1 suspected slowdown" in ended.headline
    assert all("by history alone" in row["note"] and reason in row["note"] for row in farm.results().values())
    if trouble == "versions":
        assert farm.json("compare", 3, 4)["versions"] == [{"name": "s/torch", "old": "2.8", "new": "2.9"}]


def test_new_packages_in_an_environment_of_the_same_key_are_no_change_of_the_machine(farm):
    timed(farm, "m", builds=True)
    farm.write("scratch/versions", "torch=2.8")
    for _ in range(3):
        nightly(farm, "c1")
    forget_environments(farm)
    farm.write("scratch/versions", "torch=2.9")
    farm.write("scratch/slow-a1", "1.3")

    nightly(farm, "c1", "failed")

    assert "had other packages" in farm.results()["m"]["note"]


@pytest.mark.parametrize("event", ["timeout", "deletion"])
def test_a_nightly_does_not_pass_by_losing_its_old_side_half_way(farm, event):
    timed(farm, "m", "c4 m 130", builds=True)
    settle(farm)
    nightly(farm, "c3")
    forget_environments(farm)
    farm.release("slow-build-c2")
    timeout = "3s" if event == "timeout" else "1h"
    job = farm.submit(
        json.dumps({"name": "nightly", "timeout": timeout, "params": {"commit": "c4"}, "runs": [{"suite": "s"}]})
    )

    if event == "deletion":
        farm.await_lines("built", 5)
        farm.run("delete", 2)
        farm.release("go")

    farm.run("wait", job, code=3 if event == "timeout" else 1)


def test_a_nightly_confirms_a_suspect_geomean_on_a_sample(farm):
    timed(farm, [f"m{number}" for number in range(20)], "c4 all 102", "c5 all 102", "c6 all 102")
    settle(farm)

    for commit in ("c4", "c5"):
        assert "a slower geomean of ms in s: +2.0% (" in nightly(farm, commit, "failed").headline
    assert len({line.split()[1] for line in farm.lines("turns") if line.endswith("c2")}) == 16

    farm.run("expect", "accept", "last")
    nightly(farm, "c6")
    assert len(farm.lines("turns")) == 20


def test_retention_keeps_what_the_job_that_set_a_level_needs(farm):
    timed(farm, "m", "c7 m 105")
    farm.suite("build", 'echo "$HARROW_PARAM_REF" >commit', params={"ref": ""}, artifacts=["commit"])
    runs = [{"suite": "build"}, {"suite": "s", "needs": ["build"]}]
    farm.coordinator.stop()
    farm.coordinator.start("--keep-artifacts", "1s")
    for number in range(1, 7):
        run_job(farm, {"name": "nightly", "params": {"ref": f"c{number}"}, "runs": runs}, "passed")
    wait_for(lambda: farm.start("artifacts", 3).wait() == 2, "a sweep")

    run_job(farm, {"name": "nightly", "params": {"ref": "c7"}, "runs": runs}, "failed")

    assert turns(farm, "m")[6:9] == ["c7", "c2", "c2"]


def test_bisect_measures_in_pairs_and_so_sees_past_hosts_that_differ(farm):
    farm.add_agent("a2", slots=2)
    farm.write("scratch/slow-a2", "1.2")
    commits = [f"c{number}" for number in range(10, 22)]
    timed(farm, "m", *(f"{commit} m 104.5" for commit in commits[7:]))
    nightly(farm, commits[-1])

    found = farm.json("bisect", "last", "--param", "commit", "--values", ",".join(commits), "--metric", "ms")

    assert found["first_bad"] == commits[7]


def test_pairs_meet_their_targets_in_simulation():
    found = json.loads(subprocess.check_output([BIN / "harrow-pairs-simulation", "5"]))
    assert found["five"] >= 0.9 and found["ten"] >= 0.99 and found["geomean"] >= 0.9
    assert found["red"] == 0 and found["pairs"] <= 2.5


@pytest.mark.parametrize("old_list", ["a b", ""])
def test_runs_that_discover_take_turns_once_both_have_their_lists(farm, old_list):
    farm.write("scratch/list-new", "a\nb\nc\n")
    farm.write("scratch/list-old", old_list.replace(" ", "\n"))
    script = '[ "$HARROW_PARAM_COMMIT" = new ] || until [ -e "$SCRATCH/go" ]; do sleep 0.02; done\n'
    script += 'cp "$SCRATCH/list-$HARROW_PARAM_COMMIT" "$HARROW_LIST"'
    farm.write("scratch/times", "new a 150\n")
    spec = {"results": "harrow-jsonl", "metrics": {"ms": "lower"}, "params": {"commit": ""}}
    farm.suite("s", TIMED, discover={"command": ["sh", "-c", script]}, **spec)
    job = farm.submit(json.dumps(pull()))
    wait_for(lambda: farm.json("show", job)["tasks"] == 3, "the new side's list")
    farm.coordinator.kill()
    farm.coordinator.start()
    assert farm.lines("turns") == []

    farm.release("go")

    farm.run("wait", job, code=1)
    slower = [row["model"] for row in farm.json("results", job, "--verdict", "slower")]
    assert slower == (["a"] if old_list else [])


def test_runs_that_discover_must_have_a_task_in_common(farm):
    discover = {"command": ["sh", "-c", 'echo "$HARROW_PARAM_COMMIT" >"$HARROW_LIST"']}
    spec = {"results": "harrow-jsonl", "metrics": {"ms": "lower"}, "params": {"commit": ""}, "axes": {"d": ["x", "y"]}}
    farm.suite("s", TIMED, discover=discover, **spec)

    assert "no task in common" in farm.refusal("submit", farm.write("job.json", json.dumps(pull(matrix={"d": "y"}))))
    assert "no task in common with run base" in run_job(farm, pull(), "incomplete").headline
