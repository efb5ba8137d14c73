"""Expectations: baseline files in and out, and the verdicts that they lead to."""

import csv
import io
import json

import pytest

from support.environment import REPOSITORY, real_data
from support.farm import wait_for

AXES = {
    "dtype": ["float32", "float16"],
    "mode": ["inference-no-freezing", "training"],
    "scenario": ["accuracy", "perf"],
}

# Reports what $SCRATCH/rows has for its model, as the dynamo harness would.
HARNESS = """
    echo "$HARROW_MODEL" >> "$SCRATCH/ran"
    [ "$HARROW_MODEL" != hangs ] || await never
    [ "$HARROW_MODEL" != waits ] || await go
    { echo name,accuracy,graph_breaks; grep "^$HARROW_MODEL," "$SCRATCH/rows"; true; } > "$HARROW_RESULTS"
"""


def zoo(farm, rows, name="zoo", **spec):
    """Pushes a suite whose models report these cells. None is a model that writes no row."""
    report(farm, rows)
    farm.suite(name, HARNESS, list(rows), axes=AXES, results="dynamo-csv", **spec)


def report(farm, rows):
    (farm.scratch / "rows").write_text("".join(f"{model},{cells}\n" for model, cells in rows.items() if cells))


def baseline(farm, text, *options, name="inductor_zoo_inference.csv"):
    return farm.run("expect", "import", farm.write(name, text), *options).stderr


def verdicts(farm, *options, code):
    """Runs the zoo, and returns each model's verdict."""
    return verdicts_of(farm, farm.out("submit", "--suite", "zoo", "--wait", *options, code=code))


def verdicts_of(farm, job):
    return {model: row["verdict"] for model, row in farm.results(job).items()}


def stored(farm, *options):
    return [{**row, "set_at": None} for row in farm.json("expect", "list", *options)]


def push_dynamo_suites(farm):
    for suite in ("huggingface", "timm_models", "torchbench"):
        farm.run("suite", "push", REPOSITORY / "deploy/suites" / suite)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("are_suites_stored", [True, False])
def test_the_2024_baselines_come_back_byte_for_byte(bare_farm, are_suites_stored):
    farm, folder = bare_farm, real_data("dynamo/expected/xpu-ops-2024")
    if are_suites_stored:
        push_dynamo_suites(farm)

    notes = farm.run("expect", "import", folder).stderr
    farm.run("expect", "export", "-o", "out")

    assert len(contents(folder)) == 6
    assert contents(farm.root / "out") == contents(folder)
    assert ("is not stored" in notes) != are_suites_stored
    assert ("mode=inference-no-freezing scenario=accuracy" in notes) == are_suites_stored


def test_the_2026_baselines_are_kept_apart_by_driver_with_their_comments(bare_farm):
    farm, folder = bare_farm, real_data("dynamo/expected/xpu-ops-2026")
    push_dynamo_suites(farm)
    assert "disagree" in farm.refusal("expect", "import", folder / "lts", folder / "rolling")
    for driver in ("lts", "rolling"):
        farm.run("expect", "import", folder / driver, "--label", f"driver={driver}")

    for driver in ("lts", "rolling"):
        farm.run("expect", "export", "--label", f"driver={driver}", "-o", driver)
        assert contents(farm.root / driver) == contents(folder / driver)
    assert "--label driver=" in farm.refusal("expect", "export", "-o", "both")
    assert not (farm.root / "both").exists()


def test_pytorchs_baselines_lose_only_their_blank_lines(bare_farm):
    farm, folder = bare_farm, real_data("dynamo/expected/pytorch")
    push_dynamo_suites(farm)

    farm.run("expect", "import", folder)
    farm.run("expect", "export", "-o", "out")

    lines = {name: [line for line in text.splitlines() if line] for name, text in contents(folder).items()}
    assert {name: text.splitlines() for name, text in contents(farm.root / "out").items()} == lines
    [bart] = stored(farm, "huggingface", "BartForCausalLM")
    assert bart["limits"] == {"graph_breaks": 7, "fallbacks_to_eager": 4}
    assert bart["metrics"] == {"calls_captured": 67}
    assert stored(farm, "timm_models", "dm_nfnet_f0")[0]["source"] == "inductor_timm_training.csv"


# What the model reports, what the baseline has, and the outcome and verdict.
CLASSES = {
    "no-row": (None, "pass", "error", "missing"),
    "no-row-listed": (None, "fail_accuracy", "error", "missing"),
    "pass-pass": ("pass", "pass", "pass", "ok"),
    "pass-other": ("pass", "fail_accuracy", "pass", "fixed"),
    "pass-absent": ("pass", None, "pass", "ok"),
    "timeout-pass": ("timeout", "pass", "timeout", "new_failure"),
    "timeout-failure": ("timeout", "fail_to_run", "timeout", "new_failure"),
    "timeout-absent": ("timeout", None, "timeout", "new_failure"),
    "failure-pass": ("fail_accuracy", "pass", "fail", "new_failure"),
    "failure-same": ("fail_accuracy", "fail_accuracy", "fail", "known_failure"),
    "failure-other": ("fail_accuracy", "eager_fail_to_run", "fail", "known_failure"),
    "failure-absent": ("fail_accuracy", None, "fail", "new_failure"),
}


def test_each_class_of_upstreams_checker_has_its_verdict(farm):
    zoo(farm, {model: row[0] for model, row in CLASSES.items()})
    baseline(farm, "name,float32\n" + "".join(f"{model},{row[1]}\n" for model, row in CLASSES.items() if row[1]))

    results = farm.results(farm.out("submit", "--suite", "zoo", "--wait", code=1))

    assert {model: (row["outcome"], row["verdict"]) for model, row in results.items()} == {
        model: row[2:] for model, row in CLASSES.items()
    }
    assert results["failure-other"]["status"] == "fail_accuracy"
    assert "eager_fail_to_run" in results["failure-other"]["note"]
    assert results["failure-other"]["note"] != results["failure-same"]["note"]
    reruns = {model: farm.lines("ran").count(model) - 1 for model in ("failure-pass", "failure-same", "failure-other")}
    assert reruns == {"failure-pass": 1, "failure-same": 0, "failure-other": 0}


def test_fixes_and_known_failures_pass_the_job_but_a_missing_model_does_not(farm):
    zoo(farm, {"fixed": "pass", "changed": "fail_accuracy", "hangs": None, "silent": None}, timeout="2s")
    baseline(farm, "name,float32\nfixed,fail_accuracy\nchanged,fail_to_run\nhangs,timeout\nsilent,fail_accuracy\n")

    assert verdicts(farm, "--model", "fixed,changed,hangs", code=0) == {
        "fixed": "fixed",
        "changed": "known_failure",
        "hangs": "known_failure",
    }
    assert verdicts(farm, "--model", "silent", code=3) == {"silent": "missing"}


def test_graph_breaks_are_limits(farm):
    zoo(farm, {"more": "pass,5", "same": "pass,4", "fewer": "pass,3"})
    baseline(farm, "name,accuracy,graph_breaks\nmore,pass,4\nsame,pass,4\nfewer,pass,4\n")

    assert verdicts(farm, code=1) == {"more": "new_failure", "same": "ok", "fewer": "fixed"}
    assert set(farm.outcomes().values()) == {"pass"}

    farm.run("expect", "accept", "last")
    assert farm.out("expect", "export") == "name,accuracy,graph_breaks\nmore,pass,5\nsame,pass,4\nfewer,pass,3"
    assert set(verdicts(farm, code=0).values()) == {"ok"}


def test_every_broken_limit_is_named_and_is_a_regression_for_compare(farm):
    farm.suite("s", 'cp "$SCRATCH/row" "$HARROW_RESULTS"', ["m"], results="harrow-jsonl")
    farm.run("expect", "set", "s", "m", "--reason", "r", "--metric-limit", "breaks=3", "--metric-limit", "fallbacks=1")
    for breaks, fallbacks in [(3, 1), (8, 1), (8, 4), (1234567, 4)]:
        farm.write(
            "scratch/row", json.dumps({"outcome": "pass", "metrics": {"breaks": breaks, "fallbacks": fallbacks}})
        )
        farm.run("submit", "--suite", "s", "--wait", code=int(breaks > 3))

    assert farm.results()["m"]["note"].startswith("breaks is 1234567, expected 3; fallbacks is 4, expected 1")
    assert "breaks is 8" in farm.out("compare", 1, 2, code=1)
    assert "fallbacks is 4" in farm.out("compare", 2, 3, code=1)
    farm.run("compare", 3, 4)
    assert [cause["since_job"] for job in (2, 3, 4) for cause in farm.json("causes", job)] == [2, 3, 3]


def test_a_file_that_runs_to_its_end_again_is_a_pass_whatever_its_first_case_did(farm):
    farm.suite("s", 'cp "$SCRATCH/rows" "$HARROW_RESULTS" || kill -SEGV $$', ["m"], results="harrow-jsonl")
    farm.run("submit", "--suite", "s", "--wait", code=1)
    farm.write("scratch/rows", json.dumps({"case": "first", "outcome": "fail"}))
    farm.run("submit", "--suite", "s", "--wait", code=1)

    assert "| progression | `m` | crash | pass |" in farm.out("report", 2, "--baseline", 1)


def test_an_expectation_applies_only_to_its_variant_and_labels(bare_farm):
    farm = bare_farm
    for driver in ("lts", "rolling"):
        farm.add_agent(driver, "--label", f"driver={driver}")
    zoo(farm, {"bert": "fail_accuracy"})
    baseline(farm, "name,float32,float16\nbert,fail_accuracy,pass\n", "--label", "driver=lts")

    assert verdicts(farm, "--runner", "driver=lts", code=0) == {"bert": "known_failure"}
    assert verdicts(farm, "--runner", "driver=rolling", code=1) == {"bert": "new_failure"}
    for elsewhere in ("dtype=float16", "mode=training", "scenario=perf"):
        assert verdicts(farm, "--runner", "driver=lts", "--matrix", elsewhere, code=1) == {"bert": "new_failure"}


def test_an_expired_expectation_excuses_nothing(farm):
    zoo(farm, {"lapsed": "fail_accuracy", "current": "fail_accuracy"})
    farm.run("expect", "set", "zoo", "lapsed", "--reason", "bug 1", "--expires", "1s")
    farm.run("expect", "set", "zoo", "current", "--reason", "bug 2", "--expires", "30d")
    wait_for(lambda: stored(farm, "--expired"), "the expiry")

    assert verdicts(farm, code=1) == {"lapsed": "new_failure", "current": "known_failure"}
    assert "bug 2" in farm.results()["current"]["note"]
    assert ["expired" in line for line in farm.out("expect", "list").splitlines()[1:]] == [True, False]
    assert "lapsed" not in farm.out("expect", "export")
    farm.run("expect", "remove", "zoo", "--expired")
    assert [row["model"] for row in stored(farm)] == ["current"]


def test_a_job_keeps_the_expectations_that_it_was_submitted_with(farm):
    zoo(farm, {"waits": "fail_accuracy"})
    farm.run("expect", "set", "zoo", "waits", "--reason", "bug 1")
    before = farm.out("submit", "--suite", "zoo")
    farm.run("expect", "remove", "zoo", "waits")
    after = farm.out("submit", "--suite", "zoo")
    farm.run("expect", "set", "zoo", "waits", "--reason", "bug 2")

    farm.release("go")

    farm.run("wait", before)
    farm.run("wait", after, code=1)
    assert "bug 1" in farm.results(before)["waits"]["note"]
    assert verdicts_of(farm, after) == {"waits": "new_failure"}


@pytest.mark.parametrize("expect", ["expected", "./expected/", "expected/inductor_zoo_inference.csv"])
def test_a_runs_own_file_replaces_what_is_stored(farm, expect):
    zoo(farm, {"dropped": "fail_accuracy", "added": "fail_accuracy"})
    baseline(farm, "name,float32\ndropped,fail_accuracy\n")
    before = stored(farm)
    farm.write("pull/expected/inductor_zoo_inference.csv", "name,float32\nadded,fail_accuracy\n")
    job = farm.write("pull/job.yaml", json.dumps({"runs": [{"suite": "zoo", "expect": expect}]}))

    own = {"dropped": "new_failure", "added": "known_failure"}
    assert verdicts_of(farm, farm.out("submit", job, "--wait", code=1)) == own
    assert verdicts(farm, "--expect", f"pull/{expect}", code=1) == own
    assert stored(farm) == before


def test_a_job_with_a_bad_file_of_its_own_is_refused(farm):
    zoo(farm, {"bert": "pass"})
    farm.write("zoo.csv", "name,float32\nbert,pass\nbert,fail_accuracy\n")
    job = farm.write("job.yaml", "runs:\n  - suite: zoo\n    expect: gone.csv\n")

    assert "job.yaml:3" in farm.refusal("submit", job)
    assert "zoo.csv:3" in farm.refusal("submit", "--suite", "zoo", "--expect", "zoo.csv")
    assert farm.json("jobs") == []


def test_a_one_run_job_can_name_its_baseline(farm):
    zoo(farm, {"bert": "pass"})
    good = farm.out("submit", "--suite", "zoo", "--wait")
    report(farm, {"bert": "fail_accuracy"})

    bad = farm.out("submit", "--suite", "zoo", "--wait", "--gate", "baseline", "--baseline", good, code=1)
    farm.run("submit", "--suite", "zoo", "--wait", "--gate", "baseline", "--baseline", bad)


def test_accepted_results_pass_a_rerun_and_are_exported_in_place(farm):
    zoo(farm, {"albert": "fail_accuracy", "bert": "fail_to_run", "clip": "pass", "t5": "pass"})
    baseline(farm, "name,float32,float16\nalbert,pass,pass\nclip,fail_accuracy,pass\nt5,pass,pass\n")
    before = stored(farm)
    verdicts(farm, code=1)

    assert [row["model"] for row in farm.json("expect", "accept", "last", "bert", "--dry-run")] == ["bert"]
    assert stored(farm) == before
    farm.run("expect", "accept", "last", "--verdict", "new_failure", "--reason", "bug 7")
    farm.run("expect", "accept", "last", "clip")

    assert verdicts_of(farm, "last")["albert"] == "new_failure"
    farm.run("rerun", "last", "--wait")
    assert verdicts_of(farm, "last") == {"albert": "known_failure", "bert": "known_failure", "clip": "ok", "t5": "ok"}
    assert farm.out("expect", "export").splitlines() == [
        "name,float32,float16",
        "# bug 7",
        "albert,fail_accuracy,pass",
        "# bug 7",
        "bert,fail_to_run,",
        "clip,pass,pass",
        "t5,pass,pass",
    ]


def test_an_import_replaces_the_last_one_of_that_file_and_nothing_else(bare_farm):
    farm = bare_farm
    zoo(farm, {"a": "pass"})
    baseline(farm, "name,float32\na,fail_accuracy\nb,fail_accuracy\n")
    baseline(farm, "name,float32\nc,fail_accuracy\n", "--label", "driver=lts")
    farm.run("expect", "set", "zoo", "d", "--reason", "by hand")

    assert "Removed 1" in baseline(farm, "name,float32\na,pass\n")

    assert {row["model"]: row["outcome"] for row in stored(farm)} == {"a": "pass", "c": "fail", "d": "fail"}
    table = farm.run("expect", "list")
    assert [line.split()[1] for line in table.stdout.decode().splitlines()[1:]] == ["c", "d"]
    assert "1 expectation of a plain pass" in table.stderr
    assert len(farm.out("expect", "list", "--all").splitlines()) == 4


@pytest.mark.parametrize(
    ("name", "options", "variant"),
    [
        ("inductor_zoo_inference.csv", [], {"mode": "inference-no-freezing", "scenario": "accuracy"}),
        ("Zoo_float16_training_perf.CSV", [], {"dtype": "float16", "mode": "training", "scenario": "perf"}),
        ("zoo_inference.csv", ["--variant", "mode=training,scenario="], {"mode": "training"}),
        ("known.csv", ["--suite", "zoo"], {"scenario": "accuracy"}),
    ],
)
def test_the_scope_comes_from_the_name_unless_it_is_given(bare_farm, name, options, variant):
    zoo(bare_farm, {"a": "pass"})

    notes = baseline(bare_farm, "name,accuracy\na,pass_due_to_skip\n", *options, name=name)

    assert [(row["suite"], row["variant"], row["outcome"]) for row in stored(bare_farm)] == [("zoo", variant, "skip")]
    assert all(f"{axis}={value}" in notes for axis, value in variant.items())


def test_a_file_reads_the_same_however_it_was_saved(bare_farm):
    farm = bare_farm
    zoo(farm, {"a": "pass"})
    baseline(farm, "name,float32,float16\n# bug 1, again\na,pass,fail_accuracy\nb,timeout,\n")
    clean = stored(farm)
    assert [row["reason"] for row in clean] == ["bug 1, again", "bug 1, again", ""]

    for saved in (
        "Known;;\r\n\r\nName;Float32;FLOAT16\r\n# bug 1, again;;\r\n a ; PASS;fail_accuracy\r\nb;timeout;N/A".encode(
            "utf-16"
        ),
        '"name","float32","float16"\n"# bug 1, again",,\n"a",pass,fail_accuracy,\nb,timeout\n'.encode("utf-8-sig"),
        b'name,float32,float16,Remarks\na,pass,fail_accuracy,"bug 1, again"\nb,timeout,,\n',
        b"name,float32,float16\na,pass,fail_accuracy  # bug 1, again\nb,timeout,\nb,timeout,\n",
    ):
        farm.run("expect", "remove", "zoo", "--all")
        (farm.root / "inductor_zoo_inference.csv").write_bytes(saved)
        farm.run("expect", "import", "inductor_zoo_inference.csv")
        assert stored(farm) == clean


def test_one_bad_file_keeps_a_whole_folder_out(bare_farm):
    farm = bare_farm
    zoo(farm, {"a": "pass"})
    farm.write("all/zoo_inference.csv", "name,float32\na,pass\n")

    for text, complaint in {
        "name,float32\na,pass\n\na,fail_accuracy\n": "zoo_training.csv:4: 'a' differs from its row on line 2",
        "name,float32\na,passed\n": "did you mean 'pass'",
        "name,float32\na,✓\n": "did you mean 'pass'",
        "name,accuracy,graph_breaks\na,pass,1.234\n": "not a count",
        "name,float32\na,pass,pass\n": "3 cells",
        "name,float32\n,pass\n": "no name",
        'name,float32\n"a,pass\n': "never closed",
        "name,float32,float32\na,pass,pass\n": "two columns",
        "name,int8\na,pass\n": "no column",
        "name,accuracy,graph_breaks\na,pass,many\n": "not a count",
        "name,float32\n": "no rows",
        "a,pass\n": "no line is a header",
    }.items():
        farm.write("all/zoo_training.csv", text)
        assert complaint in farm.refusal("expect", "import", "all")
    assert stored(farm) == []


def test_bad_usage_is_refused_and_changes_nothing(bare_farm):
    farm = bare_farm
    zoo(farm, {"a": "pass"})
    for name in ("zoo_inference.csv", "zoo_training.csv"):
        baseline(farm, "name,float32\na,pass\n", name=name)
    farm.write("known.csv", "name,float32\na,pass\n")
    before = stored(farm)

    for command, complaint in {
        "import known.csv": "--suite",
        "import gone.csv": "gone.csv",
        "import suites": "no .csv",
        "import zoo_training.csv --variant mode=trainig": "did you mean 'training'",
        "import zoo_training.csv --variant dtype=float16": "columns already give",
        "export": "--variant mode=training",
        "export --suite other": "unknown suite",
        "export --variant dtype=int8": "no unexpired expectation",
        "export --layout xpu": "xpu-ops",
        "set zoo a": "--reason",
        "set zoo a --reason r --variant dtyp=float16": "did you mean 'dtype'",
        "set zoo a --reason r --label driver=lts --label driver=rolling": "two values",
        "set zoo a --reason r --expires 30": "--expires",
        "set zoo a --reason r --expires 2031-02-30": "--expires",
        "set zoo a --reason r --metric-limit graph_breaks=few": "--metric-limit",
        "set zoo a --reason r --outcome not_run": "",
        "remove zoo": "--all",
        "remove zoo b": "no expectation matches",
    }.items():
        assert complaint in farm.refusal("expect", *command.split()), command
    farm.run("expect", "remove", "zoo", "--all", "--dry-run")
    assert stored(farm) == before


def test_a_limit_on_a_metric_that_the_model_does_not_report_gets_a_warning(farm):
    row = '{"outcome": "pass", "metrics": {"graph_breaks": 2}}'
    farm.suite("s", f"""echo '{row}' >"$HARROW_RESULTS" """, ["m"], results="harrow-jsonl")

    def limit(metric):
        return farm.run("expect", "set", "s", "m", "--reason", "r", "--metric-limit", f"{metric}=3").stderr

    assert "warning" not in limit("graph_breaks")
    farm.run("submit", "--suite", "s", "--wait")
    assert "did you mean 'graph_breaks'" in limit("graph_brakes")
    assert "warning" not in limit("graph_breaks")


def test_what_is_set_overrules_a_file_and_whatever_is_overruled_says_so(bare_farm):
    farm = bare_farm
    zoo(farm, {"a": "pass"})
    assert "warning" not in baseline(farm, "name,float32,float16\na,pass,pass\n")
    farm.run("expect", "set", "zoo", "a", "--variant", "dtype=float16", "--outcome", "timeout", "--reason", "slow")
    command = ["expect", "set", "zoo", "a", "--status", "OOM", "--reason", "too large"]

    advice = farm.run(*command).stderr.split("set it with")[1].split()
    assert farm.out("expect", "export").splitlines()[1:] == ["# too large", "# slow", "a,OOM,timeout"]

    assert "outranked" not in farm.run(*command, *advice).stderr
    assert "accepted overrules" in baseline(farm, "name,float32,float16\na,pass,pass\n")
    assert farm.out("expect", "export").splitlines()[1:] == ["# too large", "a,OOM,OOM"]


def test_names_and_reasons_stay_text_in_an_export(bare_farm):
    farm = bare_farm
    zoo(farm, {"a": "pass"})
    models = ["=1+1", "#7", 'a, "b" #c']
    for model in models:
        farm.run("expect", "set", "zoo", model, "--reason", "see,=2+2\nother,fail_to_run")

    exported = farm.out("expect", "export")
    farm.run("expect", "remove", "zoo", "--all")
    baseline(farm, exported)

    assert not [cell for row in csv.reader(io.StringIO(exported)) for cell in row if cell.startswith("=")]
    assert sorted(row["model"] for row in stored(farm)) == sorted(models)


def test_an_import_that_takes_several_steps_replaces_the_last_one_whole(bare_farm):
    def rows(numbers, status):
        return "name,accuracy\n" + "".join(f"m{number},{status}\n" for number in numbers)

    baseline(bare_farm, rows(range(21_000), "pass"))
    baseline(bare_farm, rows(range(6_000, 22_000), "fail_accuracy"))

    assert {row["model"]: row["status"] for row in stored(bare_farm)} == {
        f"m{number}": "fail_accuracy" for number in range(6_000, 22_000)
    }
