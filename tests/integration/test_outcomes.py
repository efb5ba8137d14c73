"""Whatever a task does, it gets the right outcome, once."""

import json
from collections import Counter

import pytest

from support.farm import is_running

MISBEHAVIOUR = r"""
echo "$HARROW_MODEL" >>"$SCRATCH/ran"
touch "$SCRATCH/$HARROW_AGENT"
await a1; await a2
row() { printf '%s\n' "$1" >>"$HARROW_RESULTS"; }
case $HARROW_MODEL in
  fail-*) row '{"outcome": "fail", "status": "fail_accuracy", "message": "off by 0.3"}' ;;
  exit-*) echo "ImportError: no module"; exit 3 ;;
  segv-*) kill -SEGV $$ ;;
  hang-*) exec sleep 1000 ;;
  bytes-*) printf 'a\377\376\000b\n'; printf '{"outcome": "pass", "message": "\377"}\n' >"$HARROW_RESULTS" ;;
  silent-*) ;;
  skip-*) row '{"outcome": "skip"}' ;;
  *) row '{"outcome": "pass", "metrics": {"speedup": 1.5}}' ;;
esac
"""


def test_200_tasks_on_two_agents_each_get_their_outcome_exactly_once(bare_farm):
    farm = bare_farm
    kinds = {"fail": "fail", "exit": "fail", "segv": "crash", "hang": "timeout", "bytes": "pass", "silent": "error"}
    expected = {f"{kind}-{i}": outcome for i in range(3) for kind, outcome in (kinds | {"skip": "skip"}).items()}
    expected |= {f"good-{i}": "pass" for i in range(200 - len(expected))}
    farm.add_agent("a1", slots=3)
    farm.add_agent("a2", slots=3)
    farm.suite("mixed", MISBEHAVIOUR, list(expected), results="harrow-jsonl", timeout="5s")

    job = farm.out("submit", "--suite", "mixed", "--retries", "0", "--wait", code=1)

    results = farm.results(job)
    assert {model: row["outcome"] for model, row in results.items()} == expected
    assert Counter(farm.lines("ran")) == Counter(list(expected))
    assert {row["attempts"] for row in results.values()} == {1}
    assert {row["agent"] for row in results.values()} == {"a1", "a2"}
    verdicts = {"pass": "ok", "skip": "skipped", "error": "missing"}
    assert all(row["verdict"] == verdicts.get(row["outcome"], "new_failure") for row in results.values())
    assert (results["fail-0"]["status"], results["fail-0"]["message"]) == ("fail_accuracy", "off by 0.3")
    assert results["exit-0"]["message"] == "exit code 3: ImportError: no module"
    assert results["segv-0"]["message"] == "killed by SIGSEGV"
    assert results["hang-0"]["message"] == "timed out after 5s"
    assert "no row" in results["silent-0"]["message"]
    assert results["good-0"]["metrics"] == {"speedup": 1.5}
    assert farm.run("logs", job, "bytes-0").stdout == b"a\xff\xfe\x00b\n"


def test_a_task_gets_the_variables_of_the_contract_in_a_fresh_directory(bare_farm):
    farm = bare_farm
    farm.add_agent("a1", variables={"HIP_VISIBLE_DEVICES": "3"})
    script = """
        ls -A >"$SCRATCH/listing"; touch litter
        python3 -c 'import json, os, sys; print(json.dumps(dict(os.environ, ARGS=sys.argv[1:])))' "$@"
    """
    model = "org/a b; $(touch x) {{dtype}}"
    command = ["./run.sh", "{{model}}", "--{{dtype}}={{git-ref}}", "./data"]
    farm.suite(
        "s", script, ["first", model], command=command, axes={"dtype": ["f32", "bf16"]}, params={"git-ref": "main"}
    )

    farm.submit("params: {undeclared: 1}\nruns: [{suite: s, matrix: {dtype: bf16}}]", "--set", "git-ref=a'b", "--wait")

    seen = json.loads(farm.out("logs", "last", model))
    assert farm.lines("listing") == []
    assert seen["ARGS"] == [model, "--bf16=a'b", seen["HARROW_SUITE_DIR"] + "/data"]
    wanted = {
        "MODEL": model,
        "AXIS_DTYPE": "bf16",
        "PARAM_GIT_REF": "a'b",
        "AGENT": "a1",
        "DEVICE": "cpu0",
        "VENDOR": "cpu",
        "ATTEMPT": "1",
    }
    assert {name: seen[f"HARROW_{name}"] for name in wanted} == wanted
    assert all(seen[f"HARROW_{name}"] for name in ("RESULTS", "OUTPUTS", "ENV", "INPUTS", "CACHE", "ARCH"))
    assert not {"HARROW_JOIN_TOKEN", "HARROW_PARAM_UNDECLARED", "HIP_VISIBLE_DEVICES"} & set(seen)
    assert seen["CUDA_VISIBLE_DEVICES"] == ""


def test_a_timeout_sends_term_then_kill_to_the_whole_tree(farm):
    script = """
        setsid sh -c 'trap "" TERM; echo $$ >>"$SCRATCH/pids"; while :; do sleep 1; done' &
        trap 'echo got TERM' TERM
        echo $$ >>"$SCRATCH/pids"
        while :; do sleep 0.1; done
    """
    farm.suite("stubborn", script, timeout="3s")

    farm.run("submit", "--suite", "stubborn", "--retries", "0", "--wait", code=1)

    assert farm.outcomes() == {"stubborn": "timeout"}
    assert "got TERM" in farm.out("logs", "last")
    assert [is_running(pid) for pid in farm.lines("pids")] == [False, False]


def test_a_process_left_in_the_background_neither_holds_up_nor_outlives_its_attempt(farm):
    farm.suite("s", 'sleep 1000 & echo $! >>"$SCRATCH/pids"')

    farm.run("submit", "--suite", "s", "--wait")

    assert not is_running(farm.lines("pids")[0])


def test_a_failure_that_passes_on_another_host_is_flaky(bare_farm):
    farm = bare_farm
    farm.add_agent("a1")
    farm.add_agent("a2")
    farm.suite("s", 'echo "attempt $HARROW_ATTEMPT"; [ "$HARROW_ATTEMPT" = 2 ]')

    summary = farm.run("submit", "--suite", "s", "--wait").stderr

    result = farm.results()["s"]
    assert (result["outcome"], result["verdict"], result["attempts"]) == ("pass", "flaky", 2)
    assert {attempt["agent"] for attempt in farm.json("attempts", "last")} == {"a1", "a2"}
    assert "harrow logs 1 s --attempt 1" in summary
    assert farm.out("logs", "1", "s", "--attempt", "1") == "attempt 1"
    assert farm.out("logs", "1", "s") == "attempt 2"


def test_exit_75_is_tried_again_without_blaming_the_model(farm):
    farm.suite("s", '[ "$HARROW_MODEL$HARROW_ATTEMPT" = heals2 ] || exit 75', ["heals", "never"])

    farm.run("submit", "--suite", "s", "--retries", "0", "--wait", code=3)

    seen = {model: (row["outcome"], row["verdict"], row["attempts"]) for model, row in farm.results().items()}
    assert seen == {"heals": ("pass", "ok", 2), "never": ("error", "missing", 3)}


@pytest.mark.parametrize(
    ("gate", "outcomes", "state", "code"),
    [
        ("expected", "pass,skip", "passed", 0),
        ("expected", "pass,fail,error", "failed", 1),
        ("expected", "skip", "incomplete", 3),
        ("strict", "pass,skip", "failed", 1),
        ("none", "pass,fail", "passed", 0),
        ("none", "pass,error", "incomplete", 3),
    ],
)
def test_the_gate_decides_the_state_and_the_exit_code(farm, gate, outcomes, state, code):
    script = r'echo "{\"outcome\": \"$HARROW_MODEL\"}" >"$HARROW_RESULTS"'
    farm.suite("s", script, ["pass", "fail", "skip", "error"], results="harrow-jsonl")

    farm.run("submit", "--suite", "s", "--model", outcomes, "--gate", gate, "--wait", code=code)

    assert farm.json("show", "last")["state"] == state
    farm.run("wait", "last", code=code)


def test_results_of_any_size_come_back_whole_and_in_order(farm):
    script = r"""
        long=$(printf '%0200d' 0)
        seq 25000 | sed 's/.*/{"outcome": "pass", "case": "test_&", "message": "'$long'"}/' >"$HARROW_RESULTS"
        echo '{"outcome": "fail", "case": "test_7"}' >>"$HARROW_RESULTS"
    """
    farm.suite("s", script, ["a.py", "b.py"], results="harrow-jsonl")

    farm.run("submit", "--suite", "s", "--retries", "0", "--wait", code=1)

    rows = [(row["model"], row["case"]) for row in farm.json("results", "last")]
    assert rows == [(model, f"test_{i}") for model in ("a.py", "b.py") for i in range(1, 25001)]
    assert [row["case"] for row in farm.json("results", "last", "--outcome", "fail")] == ["test_7", "test_7"]


def test_an_unreadable_result_file_and_a_missing_program_are_named(farm):
    farm.suite("garbled", """echo '{"outcome": "pas"}' >"$HARROW_RESULTS" """, results="harrow-jsonl")
    farm.suite("absent", "", command=["no-such-program"])

    farm.run("submit", "--suite", "garbled,absent", "--wait", code=1)

    results = farm.results()
    assert results["garbled"]["outcome"] == "error"
    assert "line 1: unknown outcome 'pas'; did you mean 'pass'?" in results["garbled"]["message"]
    assert "cannot start no-such-program" in results["absent"]["message"]
