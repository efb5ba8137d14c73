"""Hundreds of thousands of cases or models: holding a task to its baseline, and how each command grows."""

import json
import os
import subprocess
import threading
import time
from dataclasses import dataclass
from statistics import median

from bench.harness import Lab, Row, peak_mib, timed
from support.api import Api, encoded

HELD_CASES = 180_000
ROUNDS = 5
SIZES = (20_000, 200_000)


@dataclass
class Cost:
    seconds: float
    coordinator_mib: float
    cli_mib: float
    # The longest that another user's write took meanwhile. Leases wait for the same thread.
    stall: float


def cost_of(lab, *arguments):
    """In a coordinator that has just started, so that its peak memory is this command's."""
    lab.coordinator.stop()
    lab.coordinator.start()
    for name in lab.agents:
        lab.await_agent(name, "online")
    other = Api(lab.coordinator.token)
    waits, is_done = [], threading.Event()

    def write():
        while not waits or not is_done.wait(0.02):
            waits.append(timed(other.call, "SetSecret", name="OTHER", value=encoded(b"another user's")))

    other.call("ListSecrets")
    writer = threading.Thread(target=write)
    writer.start()
    start = time.perf_counter()
    # GNU time, because a child of this process would start with its peak memory.
    client = lab.start(*arguments, launcher=["time", "-f", "%M"], stdout=subprocess.DEVNULL)
    said = client.communicate()[1].decode()
    seconds = time.perf_counter() - start
    is_done.set()
    writer.join()
    assert client.returncode in (0, 1), said
    return Cost(seconds, peak_mib(lab.coordinator), int(said.split()[-1]) / 1024, max(waits))


def case_name(number):
    return f"test_ops_xpu.TestCommonXPU::test_compare_cpu_{number}_xpu_bfloat16"


def hold(folder, _options):
    with Lab(folder) as lab:
        rows = (json.dumps({"case": case_name(number), "outcome": "pass"}) for number in range(HELD_CASES))
        results = lab.write("rows.jsonl", "\n".join(rows))
        lab.push("ut", ["sh", "-c", f'cp {results} "$HARROW_RESULTS"'], ["all"], results="harrow-jsonl")
        lab.add_agent("a1")
        submit = ["submit", "--suite", "ut", "--wait"]
        lab.run(*submit, "--name", "main")
        free, held = [], []
        for round_ in range(ROUNDS):
            free.append(cost_of(lab, *submit, "--name", f"first-{round_}"))
            held.append(cost_of(lab, *submit, "--name", "pr", "--gate", "baseline", "--baseline", "main"))
        assert lab.json("show", "last")["runs"][0]["held_to"] == 1

    def medians(field):
        return [median(getattr(cost, field) for cost in costs) for costs in (held, free)]

    for field, what, unit in [("seconds", "submit to finish", "s"), ("coordinator_mib", "peak memory", "MiB")]:
        ours, plain = medians(field)
        yield Row(
            f"A task of {HELD_CASES:,} cases held to its baseline: {what}",
            f"**{ours / plain:.2f}** times that of one held to nothing: {ours:.3g} and {plain:.3g} {unit}",
            "at most 1.2",
            ours <= 1.2 * plain,
        )
    ours, plain = medians("stall")
    yield Row(
        "The longest that others' writes and leases wait meanwhile",
        f"**{ours:.2f} s**, and {plain:.2f}",
        "under 1 s",
        ours < 1,
    )


def night(lab, shape, size, failing):
    """The arguments that import a night on which every fifth case or model fails."""
    if shape == "models":
        rows = (f"model-{n},{'fail_accuracy' if n % 5 == failing else 'pass'}" for n in range(size))
        return ["--from", "dynamo-csv", lab.write("night.csv", "\n".join(["name,accuracy", *rows]))]
    failure = '<failure message="AssertionError: 3 of 512 elements differ"/>'
    rows = (f'<testcase name="{case_name(n)}">{failure * (n % 5 == failing)}</testcase>' for n in range(size))
    return ["--from", "junit-xml", lab.write("night.xml", "\n".join(["<testsuite>", *rows, "</testsuite>"]))]


def costs_at(folder, shape, size):
    with Lab(folder) as lab:
        importing = ["import", "--suite", "s", "--gate", "expected"]
        lab.run(*importing, *night(lab, shape, size, 0))
        commands = {
            "import": [*importing, *night(lab, shape, size, 1)],
            "results": ["results", 2, "--format", "json"],
            "causes": ["causes", 2],
            "compare": ["compare", 1, 2],
            "flaky": ["flaky"],
            "report": ["report", 2],
            "report --baseline": ["report", 2, "--baseline", 1],
            "report --format junit": ["report", 2, "--format", "junit"],
            "report --format xlsx": ["report", 2, "--baseline", 1, "-o", "report.xlsx"],
        }
        if shape == "models":
            # The second replaces the first.
            commands["expect import"] = ["expect", "import", lab.root / "night.csv", "--suite", "s"]
            lab.run(*commands["expect import"])
        costs = {}
        for name, arguments in commands.items():
            os.sync()
            # A short run is the more easily made quick or slow by chance. An import changes what the rest read.
            runs = [cost_of(lab, *arguments) for _ in range(3 if size == SIZES[0] and name != "import" else 1)]
            costs[name] = sorted(runs, key=lambda cost: cost.seconds)[len(runs) // 2]
        return costs


def growth(folder, _options):
    for shape in ("cases", "models"):
        few, many = (costs_at(folder / f"{shape}-{size}", shape, size) for size in SIZES)
        for name, large in many.items():
            small = few[name]
            longer = large.seconds / small.seconds
            larger = max(large.coordinator_mib / small.coordinator_mib, large.cli_mib / small.cli_mib)
            yield Row(
                f"`harrow {name}`, from {SIZES[0]:,} {shape} to {SIZES[1]:,}",
                f"**{longer:.1f}** times the time ({large.seconds:.1f} s), **{larger:.1f}** times the memory "
                f"({large.coordinator_mib:.0f} MiB in the coordinator); others wait {large.stall:.2f} s",
                "12 times, and 1 s",
                max(longer, larger) <= 12 and large.stall < 1,
            )
