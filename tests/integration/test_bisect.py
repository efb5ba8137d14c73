"""Reruns of part of a job or with other params, and the bisection that is made of them."""

import json
import signal

import pytest

from support.farm import PATIENCE, wait_for

COMMITS = [f"c{n}" for n in range(64)]
# The test learns the commit only from the wheel. `quirks/NAME-N` files plant what goes wrong.
BUILD = """
    n=${HARROW_PARAM_COMMIT#c}
    echo "$n" >>"$SCRATCH/built"
    [ ! -e "$SCRATCH/quirks/unbuildable-$n" ] || { echo "syntax error"; exit 2; }
    echo "$n" >wheel
"""
TEST = """
    n=$(cat "$HARROW_INPUTS/build/wheel")
    has() { [ -e "$SCRATCH/quirks/$1-$n" ]; }
    once() { rm "$SCRATCH/quirks/$1-$n" 2>/dev/null; }
    if has held; then echo "$n" >>"$SCRATCH/held"; await go; fi
    if has unrelated; then echo "no module named sympy"; exit 1; fi
    if has skipped; then exit 75; fi
    if once lucky || [ "$HARROW_MODEL" = steady ]; then exit 0; fi
    if once unlucky || [ "$n" -ge 41 ]; then echo "accuracy is off"; exit 1; fi
"""
NIGHTLY = """
    name: nightly
    params: {commit: c63}
    concurrency: {group: nightly, cancel_in_progress: true}
    runs:
      - {id: data, suite: data}
      - {id: build, suite: build, retries: 0}
      - {id: e2e, suite: test, needs: [build, data], retries: 0}
"""
BISECT = ["bisect", "nightly", "resnet", "--param", "commit"]
ALL_COMMITS = ["--values", ",".join(COMMITS)]


def plant(farm, quirk, *numbers):
    for number in numbers:
        farm.write(f"scratch/quirks/{quirk}-{number}", "")


@pytest.fixture
def nightly(farm):
    """A farm whose job 1 has failed on `resnet`, which commit c41 broke."""
    farm.suite("data", 'echo x >>"$SCRATCH/fetched"')
    farm.suite("build", BUILD, params={"commit": ""}, artifacts=["wheel"])
    farm.suite("test", TEST, ["resnet", "steady"])
    farm.submit(NIGHTLY, "--wait", code=1)
    return farm


def readings(found, value):
    return [trial["reading"] for trial in found["trials"] if trial["value"] == value]


def test_a_filtered_rerun_is_partial_and_keeps_its_needs(nightly):
    nightly.run("rerun", "nightly", "--model", "steady", "--wait")

    job = nightly.json("show", "last")
    assert (job["name"], job["is_partial"], job["tasks"]) == ("nightly", True, 1)
    assert nightly.lines("built") == ["63"]
    assert "did you mean 'steady'" in nightly.refusal("rerun", "1", "--model", "stedy")
    assert "no failed task" in nightly.refusal("rerun", "1", "--model", "steady", "--failed")


def test_a_trial_repeats_the_needs_that_its_param_reaches_even_if_they_were_kept(nightly):
    nightly.run("rerun", "nightly", "--failed", "--wait", code=1)

    nightly.run("rerun", "last", "--set", "commit=c7", "--wait")

    assert (nightly.lines("built"), nightly.lines("fetched")) == (["63", "7"], ["x"])
    assert nightly.json("show", "last")["name"] == "nightly-trial"
    assert nightly.json("show", "nightly")["id"] == 1


def test_a_trial_neither_cancels_nor_waits_for_its_jobs_group(nightly):
    plant(nightly, "held", 5)
    live = nightly.submit(NIGHTLY.replace("suite: test,", "suite: test, models: steady,"), "--set", "commit=c5")
    nightly.await_lines("held")

    nightly.run("rerun", "1", "--set", "commit=c7", "--wait")

    assert nightly.json("show", live)["state"] == "running"


def test_an_imported_job_can_be_neither_rerun_nor_reproduced(farm):
    rows = farm.write("rows.csv", "dev,name,batch_size,accuracy\nxpu,resnet,1,fail_accuracy\n")
    farm.run("import", "--suite", "s", "--from", "dynamo-csv", rows)

    assert "was imported" in farm.refusal("rerun", "last")
    assert "was imported" in farm.refusal("repro", "last", "resnet")
    assert "was imported" in farm.refusal("bisect", "last", "--param", "commit", *ALL_COMMITS)


def test_a_repeated_rerun_request_returns_the_first_job(nightly):
    request = ["rerun", "last", "--request-id", "r1", "--set"]

    assert nightly.out(*request, "commit=c7") == nightly.out(*request, "commit=c7") == "2"
    assert "use a new id" in nightly.refusal(*request, "commit=c8")


def test_a_param_travels_through_placeholders_and_outputs_or_is_refused(farm):
    farm.suite("resolve", 'echo "commit=sha-of-$HARROW_PARAM_REF" >"$HARROW_OUTPUTS"', params={"ref": ""})
    farm.suite("use", 'echo "$HARROW_PARAM_COMMIT"', params={"commit": "", "abi": ""})
    farm.suite("aside", "true", params={"seed": ""})
    job = """
        params: {branch: main, tries: 0}
        runs:
          - {suite: resolve, params: {ref: "heads/{{branch}}"}}
          - {suite: use, needs: resolve, params: {abi: 1}, retries: "{{tries}}"}
          - {suite: aside}
    """
    farm.submit(job, "--wait")

    for assignment, cause in {
        "commit=abc": "run use takes commit from the outputs of run resolve",
        "abi=0": "run use sets it to '1'",
        "ref=x": "run resolve sets it to 'heads/main'",
        "tries=2": "reaches no suite",
        "seed=2": "reaches neither these tasks nor the runs that they need",
        "brnch=x": "did you mean 'branch'",
        "branch=": "not empty",
    }.items():
        assert cause in farm.refusal("rerun", "1", "--run", "use", "--set", assignment)
    assert len(farm.json("jobs")) == 1
    farm.run("rerun", "1", "--run", "use", "--set", "branch=fix", "--wait")
    assert farm.out("logs", "last", "use") == "sha-of-heads/fix"


@pytest.mark.parametrize("slots", [2, 8])
def test_a_culprit_is_found_among_64_values_past_broken_builds_and_flaky_results(nightly, slots):
    if slots > 2:
        nightly.add_agent("a2", slots=slots - 2)
    plant(nightly, "unbuildable", 0, *range(27, 37), 43, 44)
    # Flaky failures on the search's way, and a flaky pass at the culprit itself.
    plant(nightly, "unlucky", 18, 20, 21, 39)
    plant(nightly, "lucky", 41)

    found = nightly.json(*BISECT, *ALL_COMMITS)

    print(f"{slots} slots: {len(found['trials'])} trials in {found['rounds']} rounds")
    assert (found["first_bad"], found["last_good"], found["suspects"]) == ("c41", "c40", ["c41"])
    assert readings(found, "c41") == ["good", "bad", "bad", "bad", "bad"]
    assert readings(found, "c40") == ["good"] * 3
    assert any(readings(found, value)[:2] == ["bad", "good"] for value in COMMITS[:41])
    assert sum(trial["reading"] == "skipped" for trial in found["trials"]) > 1
    assert sum(trial["round"] == 1 for trial in found["trials"]) == slots
    assert len(found["trials"]) < len(COMMITS)
    assert len(nightly.lines("built")) == 1 + len(found["trials"])
    assert (nightly.lines("fetched"), nightly.json("show", "nightly")["id"]) == (["x"], 1)


@pytest.mark.parametrize(("parallel", "rounds"), [(2, 6), (8, 3)])
def test_more_trials_at_once_take_fewer_rounds(nightly, parallel, rounds):
    found = nightly.json(*BISECT, *ALL_COMMITS, "--parallel", parallel)

    print(f"{parallel} at once: {len(found['trials'])} trials in {found['rounds']} rounds")
    assert found["first_bad"] == "c41"
    assert found["rounds"] <= rounds


def test_values_may_come_newest_first_as_git_prints_them(nightly):
    listed = "\ufeff# newest first\r\n\r\n" + "".join(f" {commit}\r\n" for commit in reversed(COMMITS))

    result = nightly.run("bisect", "nightly", "--param", "commit", "--values-from", "-", stdin=listed.encode())

    assert result.stdout.decode().startswith("The first bad commit is c41.\n  c41: 2 bad\n  c40, the last good one: 2")
    assert b"read as newest first" in result.stdout
    assert "Round 1: 2 trials" in result.stderr


def test_values_without_an_answer_that_hide_the_culprit_leave_a_range(nightly):
    plant(nightly, "unbuildable", 40)
    plant(nightly, "skipped", 41)

    found = nightly.json(*BISECT, *ALL_COMMITS, code=3)

    assert (found["first_bad"], found["last_good"], found["suspects"]) == (None, "c39", ["c40", "c41", "c42"])


def test_another_failure_is_stepped_over_unless_any_counts(nightly):
    plant(nightly, "unrelated", *range(10, 36))

    assert nightly.json(*BISECT, *ALL_COMMITS)["first_bad"] == "c41"
    assert nightly.json(*BISECT, *ALL_COMMITS, "--any-failure")["first_bad"] == "c10"


def test_ends_that_agree_or_do_not_build_are_inconclusive(nightly):
    plant(nightly, "unbuildable", 8, 9)

    assert "good at both ends" in nightly.out(*BISECT, "--values", "c1,c2,c3", code=3)
    assert "bad at both ends" in nightly.out(*BISECT, "--values", "c50,c51,c52", code=3)
    assert "No value gave an answer" in nightly.out(*BISECT, "--values", "c8,c9", code=3)


def test_a_metric_is_bisected_at_the_midpoint_of_its_ends(farm):
    script = """
        n=$HARROW_PARAM_N
        ms=$((n >= 11 ? 130 : 100)).$((n % 3))
        # One wild measurement, at the end that sets the midpoint.
        if [ "$n" = 15 ] && rm "$SCRATCH/hiccup" 2>/dev/null; then ms=900; fi
        printf '{"outcome": "pass", "metrics": {"ms": %s, "speedup": %s, "graph_breaks": %s, "mib": %s, "rate": %s}}' \\
            "$ms" "1.$((n >= 3 ? 1 : 6))" $((n >= 6 ? 41 : 40)) $((1000 + n)) $((90 - 4 * n)) >"$HARROW_RESULTS"
    """
    farm.suite("s", script, params={"n": "14"}, results="harrow-jsonl", metrics={"ms": "lower", "speedup": "higher"})
    farm.run("submit", "--suite", "s", "--wait")
    farm.release("hiccup")
    bisect = ["bisect", "1", "--param", "n", "--values", ",".join(map(str, range(16))), "--metric"]

    found = farm.json(*bisect, "ms")

    assert (found["first_bad"], found["threshold"]) == ("11", 115)
    assert farm.json(*bisect, "speedup")["first_bad"] == "3"
    assert farm.json(*bisect, "graph_breaks")["first_bad"] == "6"
    assert "about the same mib" in farm.out(*bisect, "mib", code=3)
    assert "others share the blame" in farm.out(*bisect, "rate", "--higher-is-better")
    assert "did you mean 'speedup'" in farm.refusal(*bisect, "speedpu")


def test_a_slower_case_is_bisected_by_its_metric_unasked(farm):
    row = '{"outcome": "pass", "metrics": {"ms": %s, "mib": 7}}'
    script = f"""printf '{row}' $((HARROW_PARAM_N >= 3 ? 200 : 100)) >"$HARROW_RESULTS" """
    farm.suite("s", script, params={"n": "0"}, results="harrow-jsonl", metrics={"ms": "lower"})
    farm.submit("runs: [{suite: s}]", "--wait")
    farm.submit("runs: [{suite: s, gate: baseline}]", "--set", "n=5", "--wait", code=1)

    found = farm.json("bisect", "2", "--param", "n", "--values", "0,1,2,3,4,5")

    assert (found["metric"], found["first_bad"]) == ("ms", "3")


def test_one_case_of_one_variant_is_chosen_and_only_its_task_runs(farm):
    script = """
        echo "$HARROW_AXIS_DTYPE" >>"$SCRATCH/ran"
        row() {
            [ "$HARROW_PARAM_N" -lt "$2" ] && outcome=pass || outcome=fail
            printf '{"case": "%s", "outcome": "%s"}\\n' "$1" $outcome
        }
        { row "test add" 2; row test_mul 4; row test_fine 99; } >"$HARROW_RESULTS"
    """
    farm.suite("s", script, params={"n": "5"}, results="harrow-jsonl", axes={"dtype": ["f32", "f16"]})
    farm.run("submit", "--suite", "s", "--matrix", "dtype=all", "--wait", code=1)
    (farm.scratch / "ran").unlink()
    bisect = ["bisect", "1", "s", "--param", "n", "--values", "1,2,3,4,5"]

    refusal = farm.refusal(*bisect)

    assert "4 cases match" in refusal
    assert "harrow bisect 1 s --variant dtype=f16 --case 'test add'" in refusal
    assert farm.json(*bisect, "--variant", "dtype=f16", "--case", "test_mul")["first_bad"] == "4"
    assert set(farm.lines("ran")) == {"f16"}


def test_bad_input_starts_no_trial(nightly):
    nightly.write("two.txt", "c1\nc2 c3\n")

    for arguments, cause in {
        (): "either --values",
        ("--values", "c1"): "nothing to search among 1 value",
        ("--values", "c1,c2,c1"): "'c1' is in the list twice",
        ("--values-from", "two.txt"): "two.txt:2: 'c2' is followed by 'c3'",
        ("--values-from", "absent.txt"): "absent.txt",
        ("--values", "c1,c2", "--parallel", "0"): "from 1",
        ("--values", "c1,c2", "--metric", "ms"): "has no metrics",
        ("--values", "c1,c2", "--case", "x"): "unknown case",
    }.items():
        assert cause in nightly.refusal(*BISECT, *arguments)
    assert "did you mean 'commit'" in nightly.refusal("bisect", "1", "--param", "comit", *ALL_COMMITS)
    assert len(nightly.json("jobs")) == 1


def test_an_interrupt_cancels_the_trials(nightly):
    plant(nightly, "held", *range(64))
    client = nightly.start(*BISECT, *ALL_COMMITS, "--parallel", "3")
    nightly.await_lines("held", 2)
    wait_for(lambda: len(nightly.json("jobs")) == 4, "all three trials")

    client.send_signal(signal.SIGINT)

    assert client.wait(PATIENCE) == 130
    assert [job["state"] for job in nightly.json("jobs")] == ["cancelled"] * 3 + ["failed"]


def test_a_bisection_rides_out_a_restart_of_the_coordinator(nightly):
    plant(nightly, "held", 41)
    client = nightly.start(*BISECT, *ALL_COMMITS, "--format", "json")
    nightly.await_lines("held")

    nightly.coordinator.kill()
    nightly.release("go")
    nightly.coordinator.start()

    found = json.loads(client.communicate(timeout=PATIENCE)[0])
    assert found["first_bad"] == "c41"
    assert len(nightly.json("jobs")) == 1 + len(found["trials"])
