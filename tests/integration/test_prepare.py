"""Environments are built once for each host, reused by key, and evicted by size."""

import shutil

PREPARE = 'echo "$HARROW_AGENT" >>"$SCRATCH/prepared"; echo "$HARROW_PARAM_REF" >"$HARROW_ENV/built"'
USE = '[ "$(cat "$HARROW_ENV/built")" = "$HARROW_PARAM_REF" ]'
MODELS = [f"m{i}" for i in range(24)]


def test_prepare_runs_once_for_each_host_however_many_devices_and_runs_ask(bare_farm):
    farm = bare_farm
    farm.add_agent("a1", slots=8)
    farm.add_agent("a2", slots=8)
    farm.suite("s", USE, MODELS, prepare=PREPARE + "; await go", params={"ref": "v1"})

    farm.submit("runs: [{id: one, suite: s}, {id: two, suite: s}]")
    farm.await_lines("prepared", 2)
    farm.release("go")

    farm.run("wait", "last")
    assert sorted(farm.lines("prepared")) == ["a1", "a2"]


def test_an_environment_is_reused_only_for_the_same_set_key(farm):
    farm.suite("s", USE, prepare={"script": PREPARE, "key": ["ref"]}, params={"ref": "", "other": ""})

    def builds_after(*settings):
        farm.run("submit", "--suite", "s", "--wait", *(f"--set={setting}" for setting in settings))
        return len(farm.lines("prepared"))

    assert [builds_after(), builds_after()] == [1, 2]
    assert [builds_after("ref=a"), builds_after("ref=a", "other=x"), builds_after("ref=b")] == [3, 3, 4]
    farm.agents["a1"].stop()
    farm.agents["a1"].start()
    assert builds_after("ref=a") == 4
    assert "reusing the environment" in farm.out("logs", "last", "--prepare")


def test_a_job_records_the_package_versions_of_each_host_even_from_a_reused_environment(farm):
    prepare = {"script": 'echo torch=2.5.1 >"$HARROW_VERSIONS"', "key": ["ref"]}
    farm.suite("s", "true", prepare=prepare, params={"ref": "v1"})

    for _ in range(2):
        farm.run("submit", "--suite", "s", "--wait")
        [host] = farm.json("show", "last")["hosts"]
        assert (host["agent"], host["package_versions"]) == ("a1", {"s/torch": "2.5.1"})


def test_a_failed_prepare_fails_the_job_under_any_gate(farm):
    farm.suite("s", "true", ["a", "b"], prepare="echo no compiler; exit 2")

    summary = farm.run("submit", "--suite", "s", "--gate", "none", "--wait", code=1).stderr

    assert "harrow logs 1 --prepare" in summary
    assert farm.out("logs", "1", "--prepare") == "no compiler"
    results = {model: (row["outcome"], row["verdict"], row["message"]) for model, row in farm.results().items()}
    assert results == dict.fromkeys("ab", ("not_run", "missing", "prepare of s failed on a1: exit code 2: no compiler"))


def test_one_broken_host_does_not_cost_the_results_of_the_others(bare_farm):
    farm = bare_farm
    farm.add_agent("broken")
    farm.add_agent("sound")
    farm.suite("s", "true", MODELS, prepare='[ "$HARROW_AGENT" = sound ] && await go')

    farm.run("submit", "--suite", "s")
    farm.run("logs", "last", "--prepare", "--agent", "broken", "-f")
    farm.release("go")

    farm.run("wait", "last", code=1)
    assert set(farm.outcomes().values()) == {"pass"}


def test_a_prepare_that_keeps_exiting_75_leaves_the_job_incomplete(farm):
    farm.suite("s", "true", prepare='echo try >>"$SCRATCH/tries"; exit 75')

    farm.run("submit", "--suite", "s", "--wait", code=3)

    assert len(farm.lines("tries")) == 3
    assert farm.outcomes() == {"s": "not_run"}


def test_a_host_that_keeps_exiting_75_leaves_the_work_to_another(bare_farm):
    farm = bare_farm
    farm.add_agent("a-sick")
    farm.add_agent("b-sound")
    farm.suite("s", "true", prepare='[ "$HARROW_AGENT" = b-sound ] || exit 75')

    farm.run("submit", "--suite", "s", "--wait")

    assert farm.results()["s"]["agent"] == "b-sound"


def test_a_run_is_not_failed_by_a_prepare_on_a_host_that_it_cannot_use(bare_farm):
    farm = bare_farm
    farm.add_agent("a")
    farm.add_agent("b")
    farm.suite("s", "true", prepare='[ "$HARROW_AGENT" = b ] && await go')
    farm.submit("runs: [{id: on-a, suite: s, runner: {agent: a}}, {id: on-b, suite: s, runner: {agent: b}}]")
    farm.run("logs", "last", "--prepare", "--agent", "a", "-f")
    farm.release("go")

    farm.run("wait", "last", code=1)

    assert [run["state"] for run in farm.json("show", "last")["runs"]] == ["failed", "passed"]


def test_an_environment_that_vanishes_in_mid_job_is_built_again(bare_farm):
    farm = bare_farm
    agent = farm.add_agent("a1")
    farm.suite("s", 'echo x >>"$SCRATCH/ran"; await go', ["a", "b"], prepare=PREPARE)
    farm.run("submit", "--suite", "s")
    farm.await_lines("ran")

    [environment] = [p for p in agent.data.glob("store/env-*") if p.is_dir()]
    shutil.rmtree(environment)
    farm.release("go")

    farm.run("wait", "last")
    assert len(farm.lines("prepared")) == 2


def test_the_least_recently_used_environment_is_evicted_but_never_one_in_use(bare_farm):
    farm = bare_farm
    farm.add_agent("a1", "--storage-limit", "2500KiB", slots=2)
    prepare = 'echo "$HARROW_PARAM_REF" >>"$SCRATCH/prepared"; head -c 1000000 /dev/zero >"$HARROW_ENV/big"'
    script = 'echo x >>"$SCRATCH/ran"; [ "$HARROW_PARAM_REF" != held ] || await go; [ -e "$HARROW_ENV/big" ]'
    farm.suite("s", script, prepare={"script": prepare, "key": ["ref"]}, params={"ref": ""})
    held = farm.out("submit", "--suite", "s", "--set", "ref=held")
    farm.await_lines("ran")

    for ref in ("a", "b", "b", "a"):
        farm.run("submit", "--suite", "s", "--set", f"ref={ref}", "--wait")
    farm.release("go")

    farm.run("wait", held)
    assert farm.lines("prepared") == ["held", "a", "b", "a"]
