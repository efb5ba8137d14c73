"""A thousand agents, and a million queued tasks."""

import hashlib
import json
import subprocess
import time
from statistics import median

from bench.harness import Lab, Load, Row, cpu_seconds, peak_mib, timed

AGENTS = 1000
DEVICES = 8 * AGENTS
MODELS = 10_000
# One job of this many variants and as many jobs of one, so that neither a deep queue nor many queues go untested.
VARIANTS = 50
WINDOWS = 5
RESULTS = 100_000


def set_up(folder):
    # The played agents send no heartbeats.
    lab = Lab(folder, "--lease-timeout", "1h")
    # Scattered, as the tasks of a real job are over the history's index.
    models = [hashlib.sha256(str(number).encode()).hexdigest()[:24] for number in range(MODELS)]
    lists = {"all": "models.txt", "one-each": models[:DEVICES], "half": models[: MODELS // 2]}
    lab.push("zoo", ["/bin/true"], models, axes={"seed": [f"s{n}" for n in range(VARIANTS)]}, lists=lists)
    rows = [json.dumps({"model": model, "outcome": "pass", "seconds": 1 + n % 600}) for n, model in enumerate(models)]
    history = lab.write("before.jsonl", "\n".join(rows))
    lab.run("import", "--suite", "zoo", "--variant", "seed=s0", "--from", "harrow-jsonl", history)
    lab.pool = lab.out("agent", "add", "host", "--reusable")
    return lab


def cost_of_a_lease(lab, load, refill):
    """The coordinator's processor time for a result and the lease that follows it, in microseconds."""
    costs = []
    for _ in range(WINDOWS):
        before = cpu_seconds(lab.coordinator)
        load.report(MODELS)
        costs.append((cpu_seconds(lab.coordinator) - before) / MODELS * 1e6)
        if refill:
            lab.queue("zoo")
    return median(costs)


def stored(lab):
    return sum(job["finished"] for job in lab.json("jobs") if not job["is_imported"])


def measure(folder, _options):
    with set_up(folder / "short") as lab, Load(lab.pool, AGENTS) as load:
        lab.queue("zoo", list="one-each")
        # In each window the queue goes from 15,000 to 5,000.
        lab.queue("zoo", list="half")
        lab.queue("zoo")
        short_cost = cost_of_a_lease(lab, load, refill=True)

    with set_up(folder / "long") as lab:
        with Load(lab.pool, AGENTS) as load:
            lab.queue("zoo", list="one-each")
            lab.queue("zoo", matrix={"seed": "all"})
            # With as many more as are about to be taken, so that a million always wait.
            for _ in range(VARIANTS + WINDOWS + RESULTS // MODELS):
                lab.queue("zoo")
            long_cost = cost_of_a_lease(lab, load, refill=False)
            lab.start("wait", "last", stderr=subprocess.DEVNULL)
            rate = RESULTS / timed(load.report, RESULTS)
            assert stored(lab) == WINDOWS * MODELS + RESULTS
            memory = peak_mib(lab.coordinator)
        lab.coordinator.kill()
        start = time.perf_counter()
        lab.coordinator.start("--lease-timeout", "1h")
        assert stored(lab) == WINDOWS * MODELS + RESULTS
        serving = time.perf_counter() - start
        with Load(lab.pool, AGENTS) as load:
            load.report(1)
            working = time.perf_counter() - start

    yield Row(
        f"{AGENTS:,} simulated agents of 8 devices, 1,000,000 tasks queued",
        f"**{rate:,.0f}** results stored a second",
        "at least 3,000",
        rate >= 3000,
    )
    yield Row("The coordinator's peak memory meanwhile", f"**{memory:.0f} MiB**", "under 700", memory < 700)
    yield Row(
        "Its processor time for a result and the next lease",
        f"{long_cost:.0f} µs, **{long_cost / short_cost:.2f}** times the {short_cost:.0f} µs with 10,000 queued",
        "at most 1.5",
        long_cost <= 1.5 * short_cost,
    )
    yield Row(
        "Restart with that queue, after `kill -9`",
        f"answers after **{serving:.1f} s**; all agents are back after {working:.1f} s",
        "within 5 s",
        serving <= 5,
    )
