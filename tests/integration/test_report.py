"""`harrow report`: each format says what happened, accounts for the whole plan, and keeps users' text as text."""

import csv
import json
import math
import re
import subprocess
import zipfile
from xml.etree import ElementTree

import openpyxl
import pytest

from support.environment import real_data, tool
from support.farm import wait_for

AWKWARD = [
    "=SUM(1,2)",
    "@octocat",
    "../../outside",
    "a|b\\|c",
    "`x` ``y``",
    "<img src=x>",
    "[link](https://example.com)",
    "www.example.com",
    "_x0041_ *bold* #12 :smile:",
    "<r>rich</r>",
]

# The model's name says what it does.
JSONL = """
    say() { echo "$1" >"$HARROW_RESULTS"; }
    case $HARROW_MODEL in
      oom*) say "{\\"outcome\\": \\"fail\\", \\"status\\": \\"OOM\\", \\"message\\": \\"no room for $$ bytes\\"}" ;;
      wrong*) say '{"outcome": "fail", "status": "fail_accuracy"}' ;;
      lost) exit 75 ;;
      skipped) say '{"outcome": "skip"}' ;;
      shaky) if [ "$HARROW_ATTEMPT" = 1 ]; then say '{"outcome": "fail", "message": "lost the bus"}'
             else say '{"outcome": "pass"}'; fi ;;
      *) say '{"outcome": "pass"}' ;;
    esac
"""


def run_job(farm, models, code, **run):
    farm.suite("zoo", JSONL, models, results="harrow-jsonl")
    return farm.submit(json.dumps({"runs": [{"suite": "zoo", **run}]}), "--wait", code=code)


def import_rows(farm, rows, *options):
    path = farm.write("rows.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    return farm.out("import", "--from", "harrow-jsonl", "--suite", "zoo", *options, path)


def import_speedups(farm, variants, name="night"):
    """Imports a tree of performance files, from {(suite, dtype): {model: speedup}}."""
    for (suite, dtype), speedups in variants.items():
        rows = "".join(f"xpu,{model},8,{speedup},{speedup and 10 / speedup}\n" for model, speedup in speedups.items())
        path = f"{name}/inductor_{suite}_{dtype}_training_xpu_performance.csv"
        farm.write(path, "dev,name,batch_size,speedup,abs_latency\n" + rows)
    return farm.out("import", "--from", "inductor-log", name)


def rendered(markdown):
    """As GitHub's parser sees it, with raw HTML let through."""
    command = [tool("cmark-gfm"), "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough"]
    html = subprocess.run(command, input=markdown, text=True, capture_output=True, check=True).stdout
    return ElementTree.fromstring(f"<body>{html}</body>")


def assert_only_in_code(page, texts):
    assert set(texts) <= {code.text for code in page.iter("code")}
    assert not {element.tag for element in page.iter()} & {"a", "img", "em", "del", "r"}


def section(markdown, title):
    return next(part for part in markdown.split("### ") if part.startswith(title))


def junit(farm, job, *options):
    root = ElementTree.fromstring(farm.run("report", job, "--format", "junit", *options).stdout)
    for counter, element in {"failures": "failure", "errors": "error", "skipped": "skipped"}.items():
        assert int(root.get(counter)) == len(root.findall(f"*/testcase/{element}"))
    return {test.get("name"): next(iter(test), None) for test in root.iter("testcase")}


def kinds(tests):
    return {name: "pass" if child is None else child.tag for name, child in tests.items()}


def workbook(farm, job, *options):
    farm.run("report", job, "-o", "report.xlsx", *options)
    return openpyxl.load_workbook(farm.root / "report.xlsx")


def table(sheet):
    header, *rows = ([cell.value for cell in row] for row in sheet[sheet.auto_filter.ref])
    return [dict(zip(header, row, strict=True)) for row in rows]


def e2eshark_tree(farm, job):
    farm.run("report", job, "--format", "e2eshark", "-o", "site")
    (day,) = (farm.root / "site").iterdir()
    return day / "ci_reports_onnx/hf"


def test_markdown_leads_with_the_verdict_and_groups_failures_by_cause(farm):
    job = run_job(farm, ["fine", "oom1", "oom2", "oom3", "oom4", "wrong", "lost", "shaky", "skipped"], code=1)

    text = farm.out("report", job)

    headline, _, counts = text.splitlines()[:3]
    assert headline.startswith(f"## ❌ Job {job} `job` failed: 5 new failures; held to nothing")
    assert counts.startswith("**2 of 9 passed** (22.2%)")
    failures = section(text, "New failures: 5, from 2 causes")
    assert re.search(r"\*\*4 .\*\* `OOM: no room for N bytes`\n(  - `oom\d`\n){3}  - and 1 more", failures)
    assert "`wrong`" in failures
    assert "`lost`" in section(text, "Missing: 1")
    assert "lost the bus" in section(text, "Flaky: 1")
    assert "| zoo | 22.2% | 9 | 2 | 5 | 1 | 1 |" in section(text, "Pass rates")
    for command in section(text, "See more").splitlines()[3:-1]:
        farm.run(*command.split()[1:])


def test_known_failures_do_not_read_as_new_ones(farm):
    farm.suite("zoo", JSONL, ["fine", "mended", "wrong", "oom"], results="harrow-jsonl")
    for model, status in [("mended", "fail_accuracy"), ("wrong", "fail_accuracy"), ("oom", "eager_fail_to_run")]:
        farm.run("expect", "set", "zoo", model, "--status", status, "--reason", "ticket 7")
    job = farm.submit("runs: [{suite: zoo}]", "--wait")

    text = farm.out("report", job)
    assert text.startswith(f"## ✅ Job {job} `job` passed")
    assert "New failures" not in text
    assert "`mended`" in section(text, "Fixed: 1")
    assert re.search("`oom`: now .*OOM.*eager_fail_to_run: ticket 7", section(text, "Known failures that changed: 1"))
    tests = junit(farm, job)
    assert kinds(tests) == {"fine": "pass", "mended": "pass", "wrong": "skipped", "oom": "skipped"}
    assert tests["wrong"].get("message").startswith("known failure")


def test_a_pass_over_its_limit_says_which_limit(farm):
    farm.suite(
        "zoo",
        """echo '{"outcome": "pass", "metrics": {"breaks": 5}}' >"$HARROW_RESULTS" """,
        ["m"],
        results="harrow-jsonl",
    )
    farm.run("expect", "set", "zoo", "m", "--metric-limit", "breaks=3", "--reason", "known")
    job = farm.submit("runs: [{suite: zoo}]", "--wait", code=1)

    assert "breaks is 5, expected 3" in section(farm.out("report", job), "New failures: 1")
    assert junit(farm, job)["m"].get("message").startswith("breaks is 5, expected 3")


def test_markdown_fits_a_comment_however_much_failed(bare_farm):
    def word(number):
        return "".join("ghijklmnop"[int(digit)] for digit in str(number))

    def rows(outcomes):
        return [
            {"model": f"{'|`' * 90}{i}", "outcome": outcomes[i % 3], "message": f"{word(i)} {'`|' * 1000}"}
            for i in range(3000)
        ]

    old = import_rows(bare_farm, rows(["pass", "pass", "fail"]))
    new = import_rows(bare_farm, rows(["fail", "error", "pass"]))

    text = bare_farm.out("report", new, "--baseline", old)

    assert len(text.encode()) < 65536
    for title in ("New failures: 1000", "Missing: 1000", "Changes since"):
        assert re.search(r"…and \d+ more: `harrow ", section(text, title))
    assert "| zoo | 33.3% | 3000 |" in text


def test_a_comparison_has_changes_and_unclipped_geomeans(bare_farm):
    old = import_speedups(bare_farm, {("timm", "float32"): {"a": 2, "b": 2, "broke": 2, "gone": 9}}, "old")
    new = import_speedups(bare_farm, {("timm", "float32"): {"a": 2, "b": 0.125, "broke": 0}}, "new")

    text = bare_farm.out("report", new, "--baseline", old)

    changes = section(text, f"Changes since job {old}")
    assert "| regression | `broke` | pass | fail |" in changes
    assert "| slower | `b` |" in changes
    assert "| removed | `gone` | pass | |" in changes
    assert "| speedup | 2, without `broke`, `gone` | 2 | 0.5 | -75.0% worse |" in section(text, "Geomeans")
    book = workbook(bare_farm, new, "--baseline", old)
    assert {row["Model"]: row["Change"] for row in table(book["Changes"])} == {
        "broke": "regression",
        "b": "slower",
        "gone": "removed",
    }
    speedup = next(row for row in table(book["Geomean changes"]) if row["Metric"] == "speedup")
    assert (speedup["Is"], speedup["Direction"], speedup["Covered"]) == (pytest.approx(0.5), "worse", "a, b")


def test_a_run_with_a_baseline_is_compared_without_asking(farm):
    old = import_rows(farm, [{"model": "wrong", "outcome": "pass"}])
    job = run_job(farm, ["wrong"], code=1, gate="baseline", baseline=old)

    assert "| regression | `wrong` | pass | fail_accuracy |" in section(farm.out("report", job), "Changes since")


def test_junit_never_passes_what_is_missing(farm):
    job = run_job(farm, ["fine", "wrong", "lost", "shaky", "skipped"], code=1)

    tests = junit(farm, job)

    expected = {"fine": "pass", "wrong": "failure", "lost": "error", "shaky": "flakyFailure", "skipped": "skipped"}
    assert kinds(tests) == expected
    assert f"harrow logs {job} wrong" in tests["wrong"].text
    assert kinds(junit(farm, job, "--model", "fine")) == {"fine": "pass"}


def test_junit_is_red_whenever_the_job_did_not_pass(farm):
    strict = run_job(farm, ["shaky", "skipped"], code=1, gate="strict")
    assert kinds(junit(farm, strict)) == {"shaky": "failure", "skipped": "failure"}
    nothing_ran = run_job(farm, ["skipped"], code=3)
    assert kinds(junit(farm, nothing_ran)) == {"skipped": "skipped", "job": "error"}


def test_a_job_that_has_not_ended_says_so_and_counts_its_whole_plan(farm):
    script = """
        [ "$HARROW_MODEL" = fine ] || await never
        echo '{"fine": "PASS"}' >"$HARROW_RESULTS"
    """
    farm.suite("shark", script, ["fine", "stuck"], results="e2eshark-json")
    job = farm.submit("runs: [{suite: shark}]")
    wait_for(lambda: farm.json("results", job), "the first result")
    caveat = f"Job {job} has not ended: 1 of 2 tasks have finished"

    text = farm.out("report", job)
    assert "is still running" in text.splitlines()[0]
    assert caveat in text
    assert "**1 of 2 passed** (50.0%) · 1 not finished" in text
    assert caveat in junit(farm, job)["job"].get("message")
    book = workbook(farm, job)
    assert all(any(caveat in str(cell.value) for cell in sheet["A"]) for sheet in book)
    assert table(book["Summary"])[0]["Pass rate"] == 0.5
    summary = (e2eshark_tree(farm, job) / "unknown/hf_combined-reports/summary.md").read_text()
    assert caveat in summary
    assert "| No stage (not finished) | 1 | 50.0% |" in summary


def test_names_and_messages_stay_text(bare_farm):
    message = "\x1b[31m=1+1\x00\x08 \uffff ]]> <b>@everyone</b>\n# next"
    rows = [{"model": name, "outcome": "fail", "message": f"{'z' * i} {message}"} for i, name in enumerate(AWKWARD)]
    old = import_rows(bare_farm, [{"model": name, "outcome": "pass"} for name in AWKWARD])
    job = import_rows(bare_farm, rows, "--name", "@team *nightly*")

    page = rendered(bare_farm.out("report", job, "--baseline", old).replace("\uffff", ""))
    assert_only_in_code(page, [*AWKWARD, "@team *nightly*"])
    assert_only_in_code(page.find("table"), AWKWARD)
    assert len(page.findall("h1")) == 0

    tests = junit(bare_farm, job)
    assert set(tests) == set(AWKWARD)
    assert "]]> <b>@everyone</b>\n# next" in tests[AWKWARD[0]].text

    book = workbook(bare_farm, job)
    assert [row["Model"] for row in table(book["zoo"])] == AWKWARD
    with zipfile.ZipFile(bare_farm.root / "report.xlsx") as archive:
        assert not any(b"<f>" in archive.read(name) for name in archive.namelist())


def test_the_workbook_has_pass_rates_and_geomeans_by_each_axis(bare_farm):
    job = import_speedups(
        bare_farm,
        {
            ("timm", "float32"): {"a": 0.5, "b": 0.5, "broken": 0, "c": 4},
            ("timm", "bfloat16"): {"a": 3},
            ("huggingface", "float32"): {"bert": 16},
        },
    )

    book = workbook(bare_farm, job)

    summary = {(row["Suite"], row["dtype"]): row for row in table(book["Summary"])}
    timm = summary["timm", "float32"]
    assert (timm["Pass rate"], timm["Planned"], timm["Geomean speedup"]) == (0.75, 4, pytest.approx(1))
    assert {row["Model"]: row["speedup"] for row in table(book[timm["Sheet"]])} == {
        "a": 0.5,
        "b": 0.5,
        "broken": None,
        "c": 4,
    }
    totals = {(row["By"], row["Value"]): row for row in table(book["Totals"])}
    assert totals["dtype", "float32"]["Geomean speedup"] == pytest.approx(2)
    assert totals["suite", "timm"]["Pass rate"] == 0.8
    assert totals["job", "all"]["Geomean speedup"] == pytest.approx(math.pow(48, 1 / 5))
    covers = [(row["Covered"], row["Left out"]) for row in table(book["Geomeans"]) if row["Metric"] == "speedup"]
    assert ("a, b, c", "broken") in covers
    assert all(sheet.freeze_panes for sheet in book)


def test_sheet_names_are_legal_and_unique(farm):
    long = "a-very-long-value-" * 3
    values = ["summary", "History", "x/y", "x:y", "X?Y", "'quoted'", long + "one", long + "One", "日本語"]
    farm.suite("zoo", "true", ["m"], axes={"kind": values})
    job = farm.submit("runs: [{suite: zoo, matrix: {kind: all}}]", "--wait")

    book = workbook(farm, job)

    names = book.sheetnames
    assert len({name.lower() for name in names} - {"history"}) == len(names) == len(values) + 2
    assert all(re.fullmatch(r"[^\[\]:*?/\\']{1,31}", name) for name in names)
    assert {row["kind"]: book[row["Sheet"]]["A1"].value for row in table(book["Summary"])} == {
        value: f"zoo kind={value}" for value in values
    }


DYNAMO = """
    echo "log of $HARROW_MODEL"
    row() { printf 'dev,name,batch_size,%s\\ncpu,"%s",4,%s\\n' "$1" "$HARROW_MODEL" "$2" >"$HARROW_RESULTS"; }
    case $HARROW_AXIS_SCENARIO/$HARROW_MODEL in
      accuracy/wrong) row accuracy,graph_breaks fail_accuracy,3 ;;
      accuracy/*) row accuracy,graph_breaks pass,0 ;;
      */wrong) row speedup,abs_latency 0,0 ;;
      *) row speedup,abs_latency 0.75,12.5 ;;
    esac
    [ "$HARROW_MODEL" != dies ] || kill -SEGV $$
"""


def test_the_inductor_tree_has_upstreams_layout_and_imports_again(farm):
    axes = {"dtype": ["amp_bf16"], "mode": ["inference-no-freezing"], "scenario": ["accuracy", "performance"]}
    farm.suite("timm_models", DYNAMO, ["Qwen/Qwen3", "wrong", "dies"], results="dynamo-csv", axes=axes)
    job = farm.submit("runs: [{suite: timm_models, matrix: {scenario: all}, retries: 0, gate: none}]", "--wait")

    farm.run("report", job, "--format", "inductor-log", "-o", "out")

    root = farm.root / "out/inductor_log"
    accuracy = root / "timm_models/amp_bf16/inductor_timm_models_amp_bf16_inference_cpu_accuracy.csv"
    lines = accuracy.read_text().splitlines()
    assert lines[:3] == [
        "dev,name,batch_size,accuracy,graph_breaks",
        "cpu,Qwen/Qwen3,4,pass,0",
        "cpu,wrong,4,fail_accuracy,3",
    ]
    assert lines[3].split(",")[1::2] == ["dies", "crash"]
    assert (root / "summary_accuracy.csv").read_text().splitlines() == [f"{line},{accuracy.name}" for line in lines]
    assert re.findall("^log of (.*)", accuracy.with_suffix(".log").read_text(), re.M) == ["Qwen/Qwen3", "wrong", "dies"]

    def essentials(job):
        rows = farm.json("results", job)
        return {
            (r["suite"], r["model"], *sorted(r["variant"].items())): r["outcome"] == "pass" and r["metrics"]
            for r in rows
        }

    assert essentials(farm.out("import", "--from", "inductor-log", root)) == essentials(job)


def test_trees_keep_runs_apart_and_stay_in_their_folder(farm):
    axes = {"dtype": ["../up"], "scenario": ["accuracy"]}
    farm.suite("zoo", DYNAMO, ["=SUM(1)", "../../m"], results="dynamo-csv", axes=axes)
    job = farm.submit("runs: [{id: lts, suite: zoo}, {id: rolling, suite: zoo}]", "--wait")

    farm.run("report", job, "--format", "inductor-log", "-o", "inductor_log")

    files = sorted((farm.root / "inductor_log/zoo").glob("*/*/*.csv"))
    assert [path.parent.name for path in files] == ["lts", "rolling"]
    assert [row["name"] for row in csv.DictReader(files[0].read_text().splitlines())] == ["'=SUM(1)", "../../m"]


def test_e2eshark_accounts_for_what_has_no_stage(farm):
    script = """
        say() { echo "{\\"$HARROW_MODEL\\": \\"$1\\"}" >"$HARROW_RESULTS"; }
        mkdir -p "run/$HARROW_MODEL"
        case $HARROW_MODEL in
          twin*) echo '{"model_size": 9, "op_frequency": {"Add": 1}}' >"run/$HARROW_MODEL/metadata.json"; say PASS ;;
          broken) echo '{"model_size": 9' >"run/$HARROW_MODEL/metadata.json"; say compilation ;;
          dies) say PASS; kill -SEGV $$ ;;
          lost) exit 75 ;;
        esac
    """
    farm.suite(
        "shark",
        script,
        prepare='echo iree=3.9.0 >"$HARROW_VERSIONS"',
        lists={"one": ["twin1", "broken"], "two": ["twin2", "dies", "lost"]},
        axes={"backend": ["rocm"]},
        params={"harness_commit": "abc123", "mirror": "private.example"},
        results="e2eshark-json",
        artifacts=["run/*/metadata.json"],
    )
    job = farm.submit("runs: [{suite: shark, list: [one, two], retries: 0}]", "--wait", code=1)

    backend = e2eshark_tree(farm, job) / "rocm"

    assert {path.name for path in backend.iterdir()} == {"one", "two", "hf_combined-reports"}
    merged = backend / "hf_combined-reports"
    summary = (merged / "summary.md").read_text()
    for line in (
        "**TOTAL TESTS = 5**",
        "| Setup | 3 | 60.0% | 60.0% |",
        "| Inference Comparison (PASS) | 2 | 40.0% | 100.0% |",
        "| No stage (crash) | 1 | 20.0% |",
        "| No stage (error) | 1 | 20.0% |",
        "- `harness_commit`: `abc123`",
        "- `iree`: `3.9.0`",
    ):
        assert line in summary.splitlines()
    assert "private.example" not in summary
    statuses = json.loads((backend / "two/summary.json").read_text())
    assert {name: entry["exit_status"] for name, entry in statuses.items()} == {
        "twin2": "PASS",
        "dies": "crash",
        "lost": "error",
    }
    assert json.loads((merged / "duplicates.json").read_text()) == [["twin1", "twin2"]]


def test_e2eshark_names_stay_text_and_in_the_tree(bare_farm):
    path = bare_farm.write("status.json", json.dumps(dict.fromkeys(AWKWARD, "setup")))
    job = bare_farm.out("import", "--suite", "shark", "--from", "e2eshark-json", "--variant", "backend=..", path)

    (summary,) = e2eshark_tree(bare_farm, job).glob("*/*/summary.md")

    page = rendered(summary.read_text())
    assert ["".join(row[0].itertext()) for row in page.findall("table")[-1].iterfind("tbody/tr")] == sorted(AWKWARD)
    assert_only_in_code(page, ["@octocat"])


def test_e2eshark_reproduces_amds_published_reports(bare_farm):
    published = real_data("e2eshark/nightly/2026-03-19/hf-model-top1k/rocm")
    shards = sorted(published.glob("hf-*/summary.md"))
    options = ["--suite", "e2eshark", "--from", "e2eshark-md", "--variant", "backend=rocm", "--date", "2026-03-19"]

    tree = e2eshark_tree(bare_farm, bare_farm.out("import", *options, published))

    def parts(path):
        tables, details = path.read_text().split("## Test Run Detail")
        return tables, details[details.index("| Test |") :].splitlines()

    assert tree == bare_farm.root / "site/2026-03-19/ci_reports_onnx/hf"
    assert len(shards) == 10
    for shard in shards:
        assert parts(tree / "rocm" / shard.parent.name / "summary.md") == parts(shard)
    our_tables, our_rows = parts(tree / "rocm/hf_combined-reports/summary.md")
    tables, rows = parts(published / "combined-reports_unique/summary.md")
    assert (our_tables, sorted(our_rows)) == (tables, sorted(rows))


def test_e2eshark_finds_the_harness_own_duplicates(bare_farm):
    output = real_data("e2eshark/harness-output")
    job = bare_farm.out("import", "--suite", "e2eshark", "--from", "e2eshark-json", output / "status.json")

    merged = e2eshark_tree(bare_farm, job) / "unknown/hf_combined-reports"

    def groups(folder):
        return sorted(map(sorted, json.loads((folder / "duplicates.json").read_text())))

    assert groups(merged) == groups(output)
    assert "4 groups" in (merged / "duplicates.md").read_text()
    assert json.loads((merged / "summary.json").read_text()) == json.loads((output / "status.json").read_text())


def test_a_file_gets_the_format_that_its_extension_names(bare_farm):
    job = import_rows(bare_farm, [{"model": "a", "outcome": "pass"}])
    markdown, junit, workbook = b"## ", b"<?xml", b"PK"

    for name, options, start, warns in [
        ("a.MD", [], markdown, False),
        ("a.markdown", [], markdown, False),
        ("a.XML", [], junit, False),
        ("a.Xlsx", [], workbook, False),
        ("summary", [], markdown, False),
        ("tmp.k3Zp0aQx7B", [], markdown, True),
        ("a.txt", ["--format", "junit"], junit, False),
    ]:
        result = bare_farm.run("report", job, "-o", name, *options)
        assert (bare_farm.root / name).read_bytes().startswith(start), name
        assert ("names no format" in result.stderr) == warns, name


def test_no_report_is_written_under_another_formats_extension(bare_farm):
    job = import_rows(bare_farm, [{"model": "a", "outcome": "pass"}])

    for name, options, hint in [
        ("x.json", [], "harrow results --format"),
        ("x.CSV", [], "harrow results --format"),
        ("x.html", [], ".md, .xml or .xlsx"),
        ("x.json", ["--format", "markdown"], "end it in .md"),
        ("x.md", ["--format", "junit"], "end it in .xml"),
        ("x.XML", ["--format", "xlsx"], "end it in .xlsx"),
    ]:
        assert hint in bare_farm.refusal("report", job, "-o", name, *options)
        assert not (bare_farm.root / name).exists()


def test_a_baseline_is_not_exported_under_another_formats_extension(bare_farm):
    bare_farm.run("expect", "set", "zoo", "a", "--reason", "overflows")

    for name in ("x.json", "x.XLSX"):
        assert "end it in .csv" in bare_farm.refusal("expect", "export", "-o", name)
        assert not (bare_farm.root / name).exists()
    bare_farm.run("expect", "export", "-o", "x.CSV")
    assert (bare_farm.root / "x.CSV").read_text().startswith("name,")


def test_filters_are_stated_and_bad_requests_write_nothing(bare_farm):
    job = import_rows(bare_farm, [{"model": "a", "outcome": "pass"}, {"model": "b", "outcome": "fail"}])

    assert "Only the results that match --outcome pass" in bare_farm.out("report", job, "--outcome", "pass")
    bare_farm.run("report", job, "-o", "new/comment.md")
    assert (bare_farm.root / "new/comment.md").read_bytes() == bare_farm.run("report", job).stdout
    for options, hint in [
        (["--format", "junti"], "did you mean 'junit'"),
        (["--format", "xlsx"], "-o report.xlsx"),
        (["--format", "e2eshark"], "-o DIR"),
        (["--format", "e2eshark", "-o", "out"], "job 1 has none"),
        (["--format", "inductor-log", "-o", "rows.jsonl"], "needs a folder"),
        (["--format", "junit", "--baseline", job], "markdown and xlsx"),
        (["--model", "c", "-o", "out"], "unknown model 'c'"),
        (["-o", "rows.jsonl/report.xlsx"], "rows.jsonl/report.xlsx"),
    ]:
        assert hint in bare_farm.refusal("report", job, *options)
    assert not (bare_farm.root / "out").exists()
