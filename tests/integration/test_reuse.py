"""A run of a reusable suite is taken from an equal one that has passed."""

import json

import pytest

from support.cases import Cases, passing, run_job
from support.farm import wait_for

BUILD = """
    echo "$HARROW_JOB" >>"$SCRATCH/built"
    echo "compiling in job $HARROW_JOB"
    [ ! -e "$SCRATCH/hold" ] || await go
    [ ! -e "$SCRATCH/broken" ] || exit 1
    echo "$HARROW_PARAM_COMMIT" >wheel
    echo "built_by=$HARROW_JOB" >"$HARROW_OUTPUTS"
"""
COMMIT = "0123abcd" * 5


def push_suites(farm, **spec):
    spec = {"reusable": True, "params": {"commit": "", "note": ""}, "artifacts": ["wheel"], **spec}
    farm.suite("build", BUILD, **spec)
    script = 'echo "$HARROW_PARAM_BUILT_BY $(cat "$HARROW_INPUTS/build/wheel")" >>"$SCRATCH/tested"'
    farm.suite("test", script, params={"built_by": ""})


def pipeline(**params):
    build = {"suite": "build", "retries": 0, "params": {"commit": COMMIT, **params}}
    return {"runs": [build, {"suite": "test", "needs": ["build"]}]}


def test_an_equal_run_hands_on_the_first_one_s_products_also_once_that_is_deleted(farm):
    push_suites(farm)
    run_job(farm, pipeline(), "passed")

    second = run_job(farm, pipeline(), "passed")

    assert (second["runs"][0]["reason"], second["runs"][0]["verdicts"]) == ("reused from job 1", {"ok": 1})
    assert farm.out("logs", "2", "build") == "compiling in job 1"
    farm.run("delete", "1")
    farm.run("rerun", "2", "--wait")
    assert farm.lines("built") == ["1"]
    assert farm.lines("tested") == [f"1 {COMMIT}"] * 3

    farm.run("rerun", "2", "--run", "build", "--wait")
    assert farm.lines("built") == ["1", "4"]


KEYED = {"prepare": {"script": "true", "key": ["commit"]}}
SOURCE = {"source": {"repository": "/project", "param": "commit"}}


@pytest.mark.parametrize(
    ("spec", "first", "second", "is_reused"),
    [
        ({"reusable": False}, {}, {}, False),
        ({}, {}, {"note": "other"}, False),
        (KEYED, {}, {"note": "other"}, True),
        (KEYED, {}, {"commit": "4567def"}, False),
        (KEYED, {"commit": ""}, {"commit": ""}, False),
        (SOURCE, {}, {}, True),
        (
            {**SOURCE, "prepare": {"script": "true", "key": ["note"]}},
            {"note": "n"},
            {"note": "n", "commit": "f" * 40},
            False,
        ),
        ({**KEYED, "command": ["./run.sh", "{{note}}"]}, {}, {"note": "other"}, False),
        (SOURCE, {"commit": "20261231"}, {"commit": "20261231"}, False),
    ],
)
def test_only_key_params_that_stay_put_make_runs_equal(farm, spec, first, second, is_reused):
    push_suites(farm, **json.loads(json.dumps(spec)))

    for params in (first, second):
        run_job(farm, pipeline(**params), "passed")

    assert farm.lines("built") == (["1"] if is_reused else ["1", "2"])


def test_no_run_is_taken_from_a_failure_another_token_version_or_input(farm):
    push_suites(farm)
    farm.suite("patch", 'cp "$SCRATCH/diff" .', artifacts=["diff"])
    patched = {"runs": [{"suite": "patch"}, {"suite": "build", "needs": ["patch"]}]}
    farm.release("broken")
    run_job(farm, pipeline(), "failed")
    (farm.scratch / "broken").unlink()
    run_job(farm, pipeline(), "passed", token=farm.out("token", "create", "pulls", "--role", "submitter"))
    run_job(farm, pipeline(), "passed")
    push_suites(farm, timeout="2h")
    run_job(farm, pipeline(), "passed")
    for diff in ("one", "two", "one"):
        farm.write("scratch/diff", diff)
        run_job(farm, patched, "passed")

    assert farm.lines("built") == ["1", "2", "3", "4", "5", "6"]


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_a_run_waits_for_an_equal_one_that_is_under_way(farm, is_cancelled):
    push_suites(farm)
    farm.release("hold")
    jobs = [farm.submit(json.dumps(pipeline())) for _ in range(3)]
    farm.await_lines("built")
    farm.coordinator.kill()
    farm.coordinator.start()

    assert farm.json("show", jobs[1])["runs"][0]["reason"] == "waiting to reuse an equal run of job 1"
    if is_cancelled:
        farm.run("cancel", jobs[0])
        wait_for(lambda: farm.lines("built") == ["1", "2"], "the second job to build")
    farm.release("go")

    farm.run("wait", jobs[2])
    assert farm.lines("built") == (["1", "2"] if is_cancelled else ["1"])


def test_a_run_does_not_wait_for_an_equal_one_whose_host_has_gone(bare_farm):
    farm = bare_farm
    farm.coordinator.stop()
    farm.coordinator.start("--lease-timeout", "1s")
    gone = farm.add_agent("gone")
    push_suites(farm)
    farm.release("hold")
    farm.submit(json.dumps({"runs": [{"suite": "build", "params": {"commit": COMMIT}, "runner": {"agent": "gone"}}]}))
    farm.await_lines("built")
    farm.add_agent("idle")
    second = farm.submit(json.dumps(pipeline()))

    gone.stop()

    farm.await_lines("built", 2)
    farm.release("go")
    farm.run("wait", second)


def test_a_reused_run_is_still_held_to_its_own_name_s_cases(farm):
    cases = Cases(farm, reusable=True, params={"commit": ""})
    cases.set(passing(100))
    cases.run("passed", params={"commit": "old"})
    cases.set(passing(5))
    cases.run("passed", "other", params={"commit": "new"})
    cases.write("", end="exit 1")

    assert cases.run("incomplete", params={"commit": "new"})["lost"] == 95


def test_a_measurement_is_never_reused(farm):
    spec = "{name: s, command: ['true'], reusable: true, results: harrow-jsonl, metrics: {ms: lower}}"

    assert "leave out `reusable` or `metrics`" in farm.refusal("suite", "push", farm.write("s/suite.yaml", spec).parent)
