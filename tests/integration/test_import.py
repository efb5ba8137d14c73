"""Results that were made elsewhere, as finished jobs."""

import csv
import json
import re
from collections import Counter

import pytest

from support.environment import REPOSITORY, real_data
from support.farm import wait_for

MARKDOWN = ("--suite", "e2eshark", "--from", "e2eshark-md")
STATUS_FILE = ("--suite", "e2eshark", "--from", "e2eshark-json")
DYNAMO = ("--suite", "huggingface", "--from", "dynamo-csv")
JSONL = ("--suite", "s", "--from", "harrow-jsonl")
TREE = ("--from", "inductor-log")
ACCURACY = "dev,name,batch_size,accuracy\n"


@pytest.fixture
def farm(bare_farm):
    return bare_farm


def summary(statuses, total=None):
    rows = "".join(f"| {model} | {status} | None | |\n" for model, status in statuses.items())
    return (
        f"## Passing Summary\n\n**TOTAL TESTS = {total or len(statuses)}**\n|Stage|# Passing|\n|--|--|\n| Setup | 1 |\n"
        f"## Test Run Detail\n\n| Test | Exit Status | Mean Benchmark Time (ms) | Notes |\n|--|--|--|--|\n{rows}"
    )


def statuses_of(farm, job):
    return {model: row["status"] for model, row in farm.results(job).items()}


def refusal(farm, *arguments):
    """The message of an import that must store nothing."""
    before = farm.json("jobs")
    message = farm.refusal("import", *arguments)
    assert farm.json("jobs") == before
    return message


def log_file(farm, suite, dtype, mode, scenario, text, device="xpu"):
    return farm.write(f"inductor_log/{suite}/{dtype}/inductor_{suite}_{dtype}_{mode}_{device}_{scenario}.csv", text)


def places_of(farm, job):
    return sorted(
        (row["suite"], *(row["variant"][axis] for axis in ("dtype", "mode", "scenario")), row["model"], row["outcome"])
        for row in farm.json("results", job)
    )


def test_an_import_is_a_finished_job_with_what_the_options_say(farm):
    path = farm.write("night.csv", ACCURACY + "xpu,Bert,1,pass\nxpu,T5,1,fail_accuracy\n")
    options = ["--name", "nightly", "--date", "2026-03-19T09:30:00+01:00", "--set", "commit=abc", "--list", "subset"]

    done = farm.run(
        "import", *DYNAMO, "--variant", "dtype=float16,mode=training", "--card-model", "Max", *options, path
    )

    assert done.stdout == b"1\n"
    assert "1 pass, 1 fail" in done.stderr
    job = farm.json("show", "nightly")
    assert (job["state"], job["tasks"], job["params"]) == ("passed", 2, {"commit": "abc"})
    assert job["submitted_at"].startswith("2026-03-19T08:30:00")
    row = farm.results("1")["T5"]
    assert (row["outcome"], row["status"], row["list"], row["card_model"]) == ("fail", "fail_accuracy", "subset", "Max")
    assert row["variant"] == {"dtype": "float16", "mode": "training"}


def test_a_gate_judges_an_import_by_the_expectations_for_its_labels(farm):
    path = farm.write("night.csv", ACCURACY + "xpu,T5,1,fail_accuracy\n")
    known = farm.out("import", *DYNAMO, path)
    farm.run("expect", "set", "huggingface", "T5", "--label", "driver=lts", "--reason", "old driver")

    farm.run("wait", known)
    farm.run("wait", farm.out("import", *DYNAMO, "--gate", "expected", "--label", "driver=lts", path))
    farm.run("wait", farm.out("import", *DYNAMO, "--gate", "expected", "--label", "driver=rolling", path), code=1)


def test_a_row_without_a_model_takes_the_options_or_the_files_name(farm):
    path = farm.write("bert.jsonl", '{"outcome": "pass", "seconds": 2.5}\n{"outcome": "crash", "model": "a/b"}\n')

    assert farm.outcomes(farm.out("import", *JSONL, path)) == {"bert": "pass", "a/b": "crash"}
    assert farm.results("last")["bert"]["seconds"] == 2.5
    assert farm.outcomes(farm.out("import", *JSONL, "--model", "t5", path)) == {"t5": "pass", "a/b": "crash"}


def test_junit_files_are_a_task_each_and_an_empty_one_is_missing(farm):
    farm.write("xml/ops.xml", "<testsuite><testcase name='a'/><testcase name='b'><failure/></testcase></testsuite>")
    farm.write("xml/deep/none.xml", "<testsuites><testsuite tests='0'/></testsuites>")

    job = farm.out("import", "--suite", "unit", "--from", "junit-xml", "xml")

    rows = {(row["model"], row["case"]): row["outcome"] for row in farm.json("results", job)}
    assert rows == {("ops", "a"): "pass", ("ops", "b"): "fail", ("none", ""): "error"}
    assert farm.json("show", job)["state"] == "incomplete"


def test_shards_and_their_merged_summary_count_once_and_keep_their_lists(farm):
    farm.write("rocm/combined-reports_unique/summary.md", summary({"a": "PASS", "b": "setup", "c": "Numerics"}))
    farm.write("rocm/combined-reports_unique/yesterday_comparison.md", "# Test Run Comparison Report\n")
    shard = farm.write("rocm/hf-fill-mask-shard/summary.md", summary({"a": "PASS"}))
    farm.write("rocm/vision/summary.md", summary({"b": "setup"}))

    rows = farm.results(farm.out("import", *MARKDOWN, "rocm", shard))

    assert {model: row["list"] for model, row in rows.items() if model != "c"} == {
        "a": "hf-fill-mask-shard",
        "b": "vision",
    }
    assert rows["c"]["status"] == "Numerics"


def test_a_summary_reads_the_same_however_it_was_saved(farm):
    text = summary({"a\\_b\\|c": "PASS", "d": "compilation"}).replace("PASS | None", "PASS | 12.5")
    path = farm.root / "summary.md"
    for content in (text.replace("\n", "\r\n").encode("utf-16"), text.replace("\n", " \n\n").encode("utf-8-sig")):
        path.write_bytes(content)

        rows = farm.results(farm.out("import", *MARKDOWN, path))

        assert {model: row["metrics"] for model, row in rows.items()} == {"a_b|c": {"time_ms": 12.5}, "d": {}}


def test_two_files_that_disagree_need_a_choice(farm):
    files = [
        farm.write(f"{status}.json", json.dumps({"m": status, "other": "PASS"}))
        for status in ("Numerics", "setup", "PASS")
    ]

    message = refusal(farm, *STATUS_FILE, *files)
    assert all(word in message for word in ("'m'", "Numerics.json", "setup.json", "--keep"))
    for keep, status in {"first": "Numerics", "worst": "setup", "last": "PASS"}.items():
        done = farm.run("import", *STATUS_FILE, "--keep", keep, *files)
        assert f"kept '{status}'" in done.stderr
        assert statuses_of(farm, "last") == {"m": status, "other": "PASS"}


def test_a_repeat_within_a_file_keeps_the_worst_and_says_so(farm):
    path = farm.write("a.csv", "name,speedup\nflips,1.5\nflips,0\nnoisy,1.1\nnoisy,1.2\nsteady,2\nsteady,2\n")

    warnings = [line for line in farm.run("import", *DYNAMO, path).stderr.splitlines() if " has " in line]

    assert [line.split("'")[1] for line in warnings if line.startswith("warning: '")] == ["flips", "noisy"]
    assert farm.outcomes() == {"flips": "fail", "noisy": "pass", "steady": "pass"}
    assert farm.results()["noisy"]["metrics"] == {"speedup": 1.1}


def test_an_inductor_log_tree_is_placed_by_its_file_names(farm):
    name = "inductor_timm_models_amp_bf16_inference_xpu_accuracy.csv"
    appended = "".join(f"{line},{name}\n" for line in (ACCURACY.strip(), "xpu,lcnet,8,pass"))
    log_file(farm, "timm_models", "amp_bf16", "inference", "accuracy", appended)
    log_file(farm, "huggingface", "bfloat16", "training", "performance", "dev,name,speedup\nxpu,Bert,1.5\n")
    log_file(farm, "huggingface", "bfloat16", "training", "performance_compilation_metrics", "dev,name,x\nxpu,Bert,9\n")
    log_file(farm, "huggingface", "float16", "inference-with-freezing", "accuracy", ACCURACY + "xpu,Bert,1,OOM\n")
    # The summary also has a file that is gone.
    gone = appended.replace("amp_bf16", "float32").replace("pass", "timeout")
    farm.write("inductor_log/summary_accuracy.csv", appended + gone)
    farm.write("inductor_log/notes.csv", "a,b\n")

    done = farm.run("import", *TREE, "inductor_log")

    assert places_of(farm, "last") == [
        ("huggingface", "bfloat16", "training", "performance", "Bert", "pass"),
        ("huggingface", "float16", "inference-freezing", "accuracy", "Bert", "fail"),
        ("timm_models", "amp_bf16", "inference-no-freezing", "accuracy", "lcnet", "pass"),
        ("timm_models", "float32", "inference-no-freezing", "accuracy", "lcnet", "timeout"),
    ]
    assert re.findall("left out ([^,]+)", done.stderr) == ["inductor_log/notes.csv"]
    assert farm.json("show", "last")["params"] == {"device": "xpu"}
    only = farm.out("import", *TREE, "--suite", "timm_models", "inductor_log")
    assert {place[0] for place in places_of(farm, only)} == {"timm_models"}
    assert "--from inductor-log" in refusal(farm, *DYNAMO, "inductor_log/summary_accuracy.csv")


def test_an_imported_tree_is_history_for_the_shipped_suite(farm):
    farm.run("suite", "push", REPOSITORY / "deploy/suites/huggingface")
    log_file(farm, "huggingface", "amp_fp16", "inference", "accuracy", ACCURACY + "xpu,Bert,1,pass\n")
    farm.run("import", *TREE, "inductor_log")
    variant = farm.results()["Bert"]["variant"]

    matrix = ",".join(f"{axis}={value}" for axis, value in variant.items())
    planned = farm.json("submit", "--suite", "huggingface", "--matrix", matrix, "--dry-run")

    assert planned["runs"][0]["suites"][0]["matrix"] == {axis: [value] for axis, value in variant.items()}


def test_a_tree_whose_names_would_mix_two_runs_is_refused(farm):
    for mode in ("inference", "inference-no-freezing"):
        log_file(farm, "torchbench", "float32", mode, "accuracy", ACCURACY + "xpu,dcgan,1,pass\n")

    assert "add --freezing" in refusal(farm, *TREE, "inductor_log")
    job = farm.out("import", *TREE, "--freezing", "inductor_log")
    assert [place[2] for place in places_of(farm, job)] == ["inference-freezing", "inference-no-freezing"]
    assert "names give the dtype" in refusal(farm, *TREE, "--freezing", "--variant", "dtype=float16", "inductor_log")
    assert "did you mean 'torchbench'" in refusal(farm, *TREE, "--suite", "torchbnch", "inductor_log")
    log_file(farm, "torchbench", "float32", "training", "accuracy", ACCURACY + "cuda,dcgan,1,pass\n", device="cuda")
    assert "cuda and xpu" in refusal(farm, *TREE, "--freezing", "inductor_log")


def test_bad_input_is_refused_with_its_cause(farm):
    whole = summary({"a": "PASS", "b": "compilation"})
    good = farm.write("good.md", whole)
    (farm.root / "nothing").mkdir()
    for cause, text in {
        "TOTAL TESTS is 3, but the table has 1 row": summary({"a": "PASS"}, total=3),
        "TOTAL TESTS is 2, but the table has 0 rows": whole[: whole.index("## Test Run")],
        "line 12: the row has 2 of 4 cells": whole[: whole.index("ilation")],
        "'1,5' is not a plain number": whole.replace("None", "1,5"),
        "it compares two runs": "# Test Run Comparison Report\n\n## No Regressions Found\n",
        "no table with the columns": '{"a": "PASS"}',
        "has no results": "",
    }.items():
        message = refusal(farm, *MARKDOWN, good, farm.write("bad.md", text))
        assert cause in message
        assert "bad.md" in message
    for cause, arguments in {
        "give the files": MARKDOWN,
        "no file or folder absent.md": (*MARKDOWN, "absent.md"),
        "nothing has no .md file": (*MARKDOWN, "nothing"),
        "with --from": ("--suite", "s", good),
        "did you mean 'e2eshark-md'": ("--suite", "s", "--from", "e2eshark_md", good),
        "with --suite": ("--from", "e2eshark-md", good),
        "names its own models": (*MARKDOWN, "--model", "a", good),
        "several values": (*MARKDOWN, "--variant", "backend=rocm,llvm-cpu", good),
        "not '19-03-26'": (*MARKDOWN, "--date", "19-03-26", good),
        "not '2026-02-30'": (*MARKDOWN, "--date", "2026-02-30", good),
    }.items():
        assert cause in refusal(farm, *arguments)


def test_more_than_one_request_holds_is_refused_with_the_limit(farm):
    farm.write("status.json", '{"m": "PASS"}')
    with farm.write("run/m/metadata.json", "").open("wb") as metadata:
        metadata.truncate(64 << 20)

    assert "at most 64 MiB" in refusal(farm, *STATUS_FILE, "status.json")


def published_changes(path, kind):
    section = re.search(rf"^## \w+ {kind}s? Found.*?(?=^##|\Z)", path.read_text(), re.MULTILINE | re.DOTALL)[0]
    return {tuple(line.strip("|").split("|")) for line in re.findall(r"^\|.*", section, re.MULTILINE)[2:]}


@pytest.mark.parametrize(
    ("old", "new", "models", "regressions", "progressions"),
    [
        ("nightly/2026-03-18/hf-model-top1k/rocm", "nightly/2026-03-19/hf-model-top1k/rocm", 507, 35, 5),
        ("nightly/2026-03-18/hf-model-top1k/llvm-cpu", "nightly/2026-03-19/hf-model-top1k/llvm-cpu", 507, 0, 0),
        ("perf/2025-04-28", "perf/2025-04-29", 2219, 12, 21),
        ("status-json/rocm/combined_reports_unique.json", "status-json/rocm-second-run", 507, 0, 1),
    ],
)
def test_amds_nights_compare_as_published(farm, old, new, models, regressions, progressions):
    root = real_data("e2eshark")
    jobs = [farm.out("import", *(STATUS_FILE if n.endswith(".json") else MARKDOWN), root / n) for n in (old, new)]
    published = next((root / new).rglob("yesterday_comparison.md"))

    changes = farm.json("compare", *jobs, code=1 if regressions else 0)

    assert [farm.json("show", job)["tasks"] for job in jobs] == [models, models]
    for kind, count in {"Regression": regressions, "Progression": progressions}.items():
        found = [(change["model"], change["old"], change["new"]) for change in changes[f"{kind.lower()}s"]]
        assert len(found) == count
        assert set(found) == published_changes(published, kind)
    assert changes["added"] == changes["removed"] == []


def test_a_published_night_has_its_shards_as_lists(farm):
    night = real_data("e2eshark/nightly/2026-03-19/hf-model-top1k/rocm")

    rows = farm.results(farm.out("import", *MARKDOWN, night))

    shards = {path.name: real_data(f"e2eshark/shards/{path.name}.txt") for path in night.glob("*-shard")}
    listed = {model: shard for shard, path in shards.items() for model in path.read_text().split()}
    assert {model: row["list"] for model, row in rows.items()} == listed


def test_every_merged_summary_gives_its_statuses_and_times(farm):
    paths = [path for path in real_data("e2eshark").rglob("summary.md") if "shard" not in path.parent.name]
    assert len(paths) > 10

    for path in paths:
        rows = farm.results(farm.out("import", *MARKDOWN, path))

        cells = re.findall(r"^\| (\S+) \| (\S+) \| (\S+) \| \|$", path.read_text(), re.MULTILINE)
        times = {model: {} if time == "None" else {"time_ms": float(time)} for model, _, time in cells}
        assert {model: row["status"] for model, row in rows.items()} == {model: status for model, status, _ in cells}
        assert {model: row["metrics"] for model, row in rows.items()} == times


@pytest.mark.parametrize("name", ["", "status.json"])
def test_the_harnesses_metadata_goes_along(farm, name):
    output = real_data("e2eshark/harness-output")

    job = farm.out("import", *STATUS_FILE, output / name)

    farm.run("artifacts", job, "--output", "kept")
    kept = {path.parent.name: path.read_bytes() for path in (farm.root / "kept").rglob("run/*/metadata.json")}
    assert kept == {path.parent.name: path.read_bytes() for path in output.glob("run/*/metadata.json")}
    assert Counter(statuses_of(farm, job).values())["PASS"] == 56


def test_e2esharks_stages_add_up_to_a_tasks_time(farm):
    farm.write("s.json", '{"m": {"exit_status": "compilation", "stage_timings": {"setup": 2, "import_model": 0.5}}}')

    assert farm.results(farm.out("import", *STATUS_FILE, "s.json"))["m"]["seconds"] == 2.5


def test_every_dynamo_file_gives_its_models(farm):
    paths = [path for path in real_data("dynamo/results").rglob("*.csv") if "compilation_metrics" not in path.name]
    assert len(paths) > 10

    for path in paths:
        rows = farm.results(farm.out("import", *DYNAMO, "--keep", "last", path))

        last_rows = {row["name"]: row for row in csv.DictReader(path.read_text().splitlines())}
        assert {model: (row["status"], row["metrics"].get("speedup", 0)) for model, row in rows.items()} == {
            model: (row.get("accuracy", ""), float(row.get("speedup", 0))) for model, row in last_rows.items()
        }


def test_a_large_import_lets_others_write_and_leaves_nothing_if_it_is_interrupted(bare_farm):
    farm = bare_farm
    night = farm.write("night.csv", "name,accuracy\n" + "".join(f"m{number},pass\n" for number in range(100_000)))
    importing = farm.start("import", "--suite", "s", "--from", "dynamo-csv", "--date", "2026-03-19", night)
    wait_for(lambda: any(job["finished"] for job in farm.json("jobs")), "the import to begin")

    farm.run("token", "create", "meanwhile")
    assert farm.json("show", "last")["state"] == "running"
    farm.coordinator.kill()
    importing.kill()
    farm.coordinator.start()

    assert farm.json("jobs") == []
    farm.run("check")
