"""Past each limit of docs/reference/limits.md the refusal is quick, clear and in bounded memory.

Within them, all works.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.environment import BIN
from support.farm import PATIENCE, Farm

MIB = 1 << 20
# Sanitizers take many times the memory and the time.
SLACK = 1 if BIN.parent.name == "release" else 30

# A child's peak memory starts from its parent's, so the parent must be small.
METER = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:])
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(code, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024)
"""


def peak_mib(daemon):
    return int(Path(f"/proc/{daemon.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) // 1024


def cheap_refusal(farm, *arguments):
    """Processor time is judged, and not the clock's, so that a busy machine does not matter."""
    command = [sys.executable, "-c", METER, BIN / "harrow", *arguments]
    environment = farm.environment | farm.cli_variables
    result = subprocess.run(command, env=environment, cwd=farm.root, capture_output=True, text=True, timeout=PATIENCE)
    code, seconds, mib = map(float, result.stdout.split())
    assert code == 2, result.stderr
    assert len(result.stderr) < 4000
    assert seconds < 5 * SLACK
    assert mib < 300 * SLACK
    assert peak_mib(farm.coordinator) < 300 * SLACK
    return result.stderr


@pytest.fixture(scope="module")
def idle_farm(tmp_path_factory):
    """One coordinator for all the refusals, none of which may store a job."""
    with Farm(tmp_path_factory.mktemp("limits")) as farm:
        farm.coordinator.start()
        axes = {axis: [f"v{i}" for i in range(100)] for axis in "abc"}
        farm.suite("s", "true", models=[f"m{i}" for i in range(1000)], axes=axes, params={"p": ""})
        yield farm
        assert farm.json("jobs") == []


def repeated(item, count):
    return ",".join([item] * count)


def job(run="", params=""):
    return f"params: {{{params}}}\nruns: [{{suite: s, {run}}}]\n"


def laughs():
    return "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{repeated(f'*a{i}', 9)}]\n" for i in range(12))


LONG = "x" * 100_000

JOBS = {
    "size": (lambda: "#" * 5 * MIB, "over 4 MiB"),
    "nesting": (lambda: "[" * 100_000, "nested more than 32 deep"),
    "nesting by indentation": (lambda: "- " * 100_000, "nested more than 32 deep"),
    "values in brackets": (lambda: "[" + "a," * 2_000_000, "more than 250000 values"),
    "values on lines": (lambda: "- a\n" * 1_000_000, "more than 250000 values"),
    "endless documents": (lambda: ",", "not valid YAML"),
    "aliases": (laughs, "expands to more than 64 MiB"),
    "a long key over many items": (lambda: f"? {LONG}\n: {repeated('a', 100_000)}", "expands to more than 64 MiB"),
    "placeholders": (lambda: job(f"models: '{'{{p}}' * 100_000}'", f"p: {LONG}"), "placeholders expand to more than"),
    "placeholders over many runs": (
        lambda: f"params: {{p: {LONG}}}\nruns:\n" + "- {suite: '{{p}}'}\n" * 10_000,
        "placeholders expand to more than",
    ),
    "placeholders for outputs": (lambda: job(f"params: {{p: '{'{{p}}' * 201}'}}", "p: ''"), "at most 200 placeholders"),
    "meanings": (
        lambda: job(params=f"p: {{default: '{repeated('a', 100_000)}', means: {{a: {LONG}}}}}"),
        "params take more than 1 MiB",
    ),
    "runs": (lambda: "runs:\n" + "- suite: s\n" * 1001, "at most 1000 runs"),
    "variants": (lambda: job("matrix: {a: all, b: all, c: all}"), "more than 10000 variants"),
    "tasks": (lambda: job("matrix: {a: all, b: all}"), "more than 2000000 tasks"),
    "tasks, with repeats": (
        lambda: job(f"list: [{repeated('all', 50_000)}], matrix: {{a: all, b: [{repeated('all', 50_000)}]}}"),
        "more than 2000000 tasks",
    ),
}


@pytest.mark.parametrize("name", JOBS)
def test_a_job_past_a_limit(idle_farm, name):
    make, cause = JOBS[name]
    (idle_farm.root / "job.yaml").write_text(make())
    message = cheap_refusal(idle_farm, "submit", "job.yaml")
    assert "job.yaml:" in message
    assert cause in message


WIDE_HEADER = "name,accuracy," + ",".join(f"c{i}" for i in range(998)) + "\n"

RESULTS = {
    "JSON nesting": ("e2eshark-json", lambda: "[" * 10 * MIB, "nested more than 100 deep"),
    "JSON values": ("e2eshark-json", lambda: "[" + "0," * 10 * MIB, "more than 2000000 values"),
    "JSONL lines": ("harrow-jsonl", lambda: '{"outcome":"pass"}\n' * 1_000_001, "more than 1000000 lines"),
    "XML cases": ("junit-xml", lambda: "<testsuite>" + "<testcase/>" * 1_000_001, "more than 1000000 test cases"),
    "XML tags": ("junit-xml", lambda: "<a>" * 10_000_001, "more than 10000000 tags"),
    "CSV lines": ("dynamo-csv", lambda: "name,accuracy" + "\n" * 30 * MIB, "more than 1000000 lines"),
    "CSV cells": ("dynamo-csv", lambda: "," * 30 * MIB, "more than 5000000 cells"),
    "CSV columns": ("dynamo-csv", lambda: "extra," + WIDE_HEADER, "more than 1000 columns"),
    "short rows, wide header": ("dynamo-csv", lambda: WIDE_HEADER + "m,pass\n" * 500_000, "more than 5000000 cells"),
    "a column's name": ("dynamo-csv", lambda: f"name,accuracy,{LONG}\n", "at most 255 bytes"),
    "Markdown cells": ("e2eshark-md", lambda: "|" * 30 * MIB, "more than 5000000 cells"),
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_file_past_a_limit(idle_farm, name):
    kind, make, cause = RESULTS[name]
    (idle_farm.root / "results").write_text(make())
    assert cause in cheap_refusal(idle_farm, "import", "--suite", "s", "--from", kind, "results")


def test_a_huge_file_is_refused_unread(idle_farm):
    with (idle_farm.root / "huge").open("w") as file:
        file.truncate(1 << 36)
    assert "larger than 256 MiB" in cheap_refusal(idle_farm, "import", "--suite", "s", "--from", "junit-xml", "huge")
    assert "larger than 16 MiB" in cheap_refusal(idle_farm, "submit", "huge")


def test_lists_and_baselines_past_a_limit(idle_farm):
    (idle_farm.root / "long.txt").write_text("a\n" * 2_000_001)
    assert "more than 2000000 lines" in cheap_refusal(idle_farm, "list", "set", "s", "all", "long.txt")
    (idle_farm.root / "wide.csv").write_text(WIDE_HEADER + "".join(f"m{i},pass\n" for i in range(100_000)))
    assert "more than 5000000 cells" in cheap_refusal(idle_farm, "expect", "import", "--suite", "s", "wide.csv")


def test_a_suite_past_a_limit(idle_farm):
    lists = {f"l{i}": "models.txt" for i in range(10_000)}
    idle_farm.write("big/suite.yaml", json.dumps({"name": "big", "command": ["true"], "lists": lists}))
    idle_farm.write("big/models.txt", "".join(f"{'m' * 900}{i}\n" for i in range(1000)))
    assert "lists take more than 64 MiB" in cheap_refusal(idle_farm, "suite", "push", "big")
    idle_farm.write("big/weights", "x" * 17 * MIB)
    assert "over 16 MiB" in cheap_refusal(idle_farm, "suite", "push", "big")


def test_a_message_past_the_limit(idle_farm):
    for name in "abcde":
        idle_farm.write(f"{name}/suite.yaml", f"{{name: {name}, command: [x]}}")
        (idle_farm.root / name / "weights").write_bytes(bytes(15 * MIB))
    idle_farm.write("job.yaml", "runs: [{suite: [./a, ./b, ./c, ./d, ./e]}]")
    assert "accepts 64 MiB at once" in cheap_refusal(idle_farm, "submit", "job.yaml")


COPY_RESULTS = 'cp "$SCRATCH/$HARROW_MODEL" "$HARROW_RESULTS"'


def test_deep_results_do_not_overflow_the_agents_stack(farm):
    depth = 1_000_000
    (farm.scratch / "xml").write_text("<testsuite>" * depth + '<testcase name="t"/>' + "</testsuite>" * depth)
    (farm.scratch / "json").write_text('{"outcome": "pass", "x": ' + "[" * depth + "]" * depth + "}")
    farm.suite("xml", COPY_RESULTS, models=["xml"], results="junit-xml")
    farm.suite("json", COPY_RESULTS, models=["json"], results="harrow-jsonl")
    farm.submit("runs: [{suite: [xml, json]}]", "--wait", code=3)
    assert farm.outcomes() == {"xml": "pass", "json": "error"}
    assert "nested more than 100 deep" in farm.results()["json"]["message"]


def test_a_junit_file_of_180000_cases(farm):
    skipped = '<skipped type="pytest.skip" message="the device has no double precision"/>'
    cases = (
        f'<testcase classname="test_ops_xpu.TestCommonXPU" name="test_compare_cpu_op{i}_xpu_float32" time="0.012">'
        f"{skipped if i % 10 == 0 else ''}</testcase>"
        for i in range(180_000)
    )
    (farm.scratch / "ops").write_text(f"<testsuites><testsuite>{''.join(cases)}</testsuite></testsuites>")
    farm.suite("unit", COPY_RESULTS, models=["ops"], results="junit-xml")
    start = time.monotonic()
    farm.submit("runs: [{suite: unit}]", "--wait")
    seconds, agent, coordinator = time.monotonic() - start, peak_mib(farm.agents["a1"]), peak_mib(farm.coordinator)
    print(f"passed after {seconds:.1f} s; agent {agent} MiB, coordinator {coordinator} MiB")
    assert max(agent, coordinator) < 600 * SLACK
    rows = farm.out("results", "last", "--format", "csv", patience=PATIENCE * SLACK).splitlines()
    assert len(rows) == 1 + 180_000


def test_a_large_job_is_submitted_and_cancelled(farm):
    """HARROW_LARGE_JOB_TASKS=1000000 gives the figures in docs/reference/limits.md."""
    tasks = int(os.environ.get("HARROW_LARGE_JOB_TASKS", "20000"))
    models = [f"org/model-{i}" for i in range(tasks // 100)]
    script = 'echo started >>"$SCRATCH/starts"; await never'
    farm.suite("wide", script, models=models, axes={"seed": [str(i) for i in range(100)]})
    start = time.monotonic()
    farm.submit("runs: [{suite: wide, matrix: {seed: all}}]")
    submitted = time.monotonic() - start
    farm.await_lines("starts", 2)
    start = time.monotonic()
    farm.run("cancel", "last")
    cancelled = time.monotonic() - start
    print(f"submit {submitted:.1f} s, cancel {cancelled:.1f} s; coordinator {peak_mib(farm.coordinator)} MiB")
    shown = farm.json("show", "last")
    assert (shown["state"], shown["tasks"]) == ("cancelled", tasks)
    assert peak_mib(farm.coordinator) < 1000 * SLACK
