"""How well pairs tell a slowdown from noise: on simulated cards, and with real processes on a busy machine."""

import contextlib
import json
import subprocess
import sys

from bench.harness import Lab, Row
from support.environment import BIN

UNCHANGED_JOBS = 300
MODELS = [f"m{number}" for number in range(40)]
# Each model hashes for some tens of milliseconds, and `planted` a tenth more.
WORK = """
import hashlib, json, os, time
model = os.environ["HARROW_MODEL"]
rounds = (300 + 10 * int(model[1:])) * (1.1 if os.environ["HARROW_PARAM_PLANTED"] == model else 1)
block = bytes(1 << 16)
start = time.perf_counter()
for _ in range(round(rounds)):
    hashlib.blake2b(block)
row = dict(outcome="pass", metrics=dict(ms=1000 * (time.perf_counter() - start)))
open(os.environ["HARROW_RESULTS"], "w").write(json.dumps(row))
"""
# Takes a core for a fifth of the time, in bursts.
NEIGHBOUR = """
import random, time
while True:
    time.sleep(random.expovariate(1 / 0.4))
    until = time.monotonic() + random.expovariate(1 / 0.1)
    while time.monotonic() < until:
        pass
"""


def simulated(_folder, _options):
    found = json.loads(subprocess.check_output([BIN / "harrow-pairs-simulation", str(UNCHANGED_JOBS)]))
    for key, size, target in (("five", 5, 0.9), ("ten", 10, 0.99)):
        result = f"**{found[key]:.1%}**, after {found[f'pairs_{key}']:.1f} pairs"
        yield Row(f"Simulated: {size}% slowdowns caught", result, f"at least {target:.0%}", found[key] >= target)
    yield Row(
        "Simulated: unchanged jobs that go red",
        f"**{found['red']:.1%}** of {UNCHANGED_JOBS}",
        "at most 2%",
        found["red"] <= 0.02,
    )
    yield Row(
        "Simulated: pairs for an unchanged task", f"**{found['pairs']:.2f}**", "at most 2.5", found["pairs"] <= 2.5
    )
    yield Row("Simulated: 2% on each of 40 models caught", f"{found['geomean']:.0%}")
    yield Row("Simulated: intervals that hold a true 5%", f"{found['covered']:.0%}")


@contextlib.contextmanager
def neighbour():
    with subprocess.Popen([sys.executable, "-c", NEIGHBOUR]) as process:
        try:
            yield
        finally:
            process.kill()


def measure(lab, planted):
    runs = [
        {"id": "base", "suite": "s"},
        {"id": "head", "suite": "s", "params": {"planted": planted}, "against": "base"},
    ]
    job = lab.api.call("SubmitJob", job_file=json.dumps({"runs": runs})).job.id
    lab.api.call("WaitJob", job=str(job))
    return lab.json("show", job)["state"], lab.results(job, "--run", "head")


def real(folder, _options):
    with Lab(folder) as lab, neighbour():
        lab.add_agent("a1", slots=2)
        spec = {"results": "harrow-jsonl", "metrics": {"ms": "lower"}, "params": {"planted": ""}}
        lab.push("s", [sys.executable, "-S", "-c", WORK], MODELS, **spec)
        unchanged = [measure(lab, "") for _ in range(5)]
        _, results = measure(lab, "m7")
    alarms = sum(state != "passed" for state, _ in unchanged)
    found = [row["measurements"][0] for _, rows in unchanged for row in rows.values()]
    noisy = sum(one["finding"] == "too_noisy" for one in found)
    pairs = sum(one["paired"]["pairs"] for one in found) / len(found)
    result = f"**{alarms}** of 5; {pairs:.1f} pairs for a task, and {noisy} of {len(found)} too noisy to tell"
    yield Row("Real work: jobs of 40 unchanged models that go red", result, "none", alarms == 0)
    slower = [model for model, row in results.items() if row["verdict"] == "slower"]
    yield Row("Real work: one model with 10% more to do", results["m7"]["note"], "it alone is found", slower == ["m7"])
