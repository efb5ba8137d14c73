"""How near the least possible time a job of recorded durations comes."""

import csv
import json
import random
import statistics
import subprocess
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

from bench.harness import Lab, Row, timed
from support.environment import BIN, real_data

CARDS = 8
SEEDS = 100
REPLAY_TARGET = 1.03
NIGHT_SECONDS = 30
NIGHT_TARGET = 1.05


@dataclass
class Task:
    suite: str
    name: str
    seconds: float
    expected: float = 0
    cards: int = 1
    share_mib: int = 0
    held_mib: int = 0


def e2eshark_day(date):
    """By shard and model, since some models are in two shards."""
    seconds = {}
    for shard in sorted(real_data(f"e2eshark/times/{date}").glob("*.md")):
        rows = [line.strip("| ").split("|") for line in shard.read_text().splitlines() if line.startswith("|")]
        seconds |= {f"{shard.stem}/{name.strip()}": sum(map(float, phases)) for name, *phases in rows[2:]}
    return seconds


def e2eshark():
    before = e2eshark_day("2024-08-10")
    return [Task("onnx", name, seconds, before.get(name, 0)) for name, seconds in e2eshark_day("2024-08-11").items()]


def recorded(file, name, seconds):
    with real_data(f"dynamo/durations/{file}").open() as rows:
        return [
            Task(row.get("suite", ""), row[name], float(row[seconds]))
            for row in csv.DictReader(rows)
            if row[seconds] != "nan"
        ]


def limit(tasks):
    return max(sum(task.seconds for task in tasks) / CARDS, *(task.seconds for task in tasks))


def on_listed_shards(tasks):
    shards = defaultdict(float)
    for task in tasks:
        shards[task.name.split("/")[0]] += task.seconds
    return max(shards.values())


def on_partitions(tasks):
    """PyTorch's rule for models, suite after suite: equally many by name, and the remainder to the last shard."""
    total = 0
    for suite in {task.suite for task in tasks}:
        seconds = [task.seconds for task in sorted(tasks, key=lambda task: task.name) if task.suite == suite]
        size = len(seconds) // CARDS
        total += max(sum(seconds[i * size : (i + 1) * size if i < CARDS - 1 else None]) for i in range(CARDS))
    return total


def on_balanced_shards(tasks):
    """As PyTorch shards test files, but splitting none: longest first, each to the shard with the least so far."""
    shards = [[] for _ in range(CARDS)]
    for task in sorted(tasks, key=lambda task: -task.expected):
        min(shards, key=lambda shard: sum(other.expected for other in shard)).append(task)
    return max(sum(task.seconds for task in shard) for shard in shards)


class Replayed(NamedTuple):
    seconds: float
    reruns: float
    rerun_seconds: float
    nanoseconds_for_each_lease: float


def replayed(tasks, *farm):
    """`farm` is the hosts, the cards of each, and perhaps the number of leases after which to stop."""
    suites = list(dict.fromkeys(task.suite for task in tasks))
    lines = "".join(
        f"{suites.index(t.suite)} {t.expected} {t.seconds} {t.cards} {t.share_mib} {t.held_mib}\n" for t in tasks
    )
    printed = subprocess.check_output([BIN / "harrow-schedule-replay", *map(str, farm)], input=lines, text=True)
    return Replayed(*map(float, printed.split()))


def on_harrow(tasks):
    return replayed(tasks, 1, CARDS).seconds


def misremembered(tasks, seed):
    error = random.Random(seed)
    return [replace(task, expected=max(task.seconds * error.uniform(0.8, 1.2), 0.001)) for task in tasks]


def replay_row(title, tasks, histories, on_shards):
    least = limit(tasks)
    ratios = [on_harrow(history) / least for history in histories]
    assert min(ratios) > 0.999, "a replay that beats the limit has lost a task"
    shards = statistics.median(map(on_shards, histories)) / least
    ours = f"**{statistics.median(ratios):.3f}**" + (f" (worst seed {max(ratios):.3f})" if len(ratios) > 1 else "")
    # With no history, the scheduler is a plain queue.
    queue = on_harrow([replace(task, expected=0) for task in tasks]) / least
    return Row(
        f"Simulated time, {CARDS} cards: {len(tasks):,} {title}",
        f"{ours} times the limit; a plain queue {queue:.2f}, static shards {shards:.2f}",
        f"at most {REPLAY_TARGET}",
        max(ratios) <= REPLAY_TARGET,
    )


def replay(_folder, _options):
    yield replay_row("of AMD's ONNX models", e2eshark(), [e2eshark()], on_listed_shards)
    test_files = recorded("cuda_unit_test_files.csv", "test_file", "seconds")
    compilations = recorded("cpu_float32_inference_all_suites.csv", "name", "compilation_latency")
    for title, tasks, on_shards in [
        ("of PyTorch's CUDA test files", test_files, on_balanced_shards),
        ("CPU compilations", compilations, on_partitions),
    ]:
        yield replay_row(title, tasks, [misremembered(tasks, seed) for seed in range(SEEDS)], on_shards)


def night(folder, _options):
    tasks = e2eshark()
    scale = NIGHT_SECONDS / limit(tasks)
    with Lab(folder) as lab:
        for agent in ("a1", "a2"):
            lab.add_agent(agent, slots=CARDS // 2)
        # Each is named after how long it sleeps, and told from its equals by nanoseconds.
        models = {f"{task.seconds * scale:.5f}{i:04}": task for i, task in enumerate(tasks)}
        lab.push("onnx", ["/bin/sleep", "{{model}}"], models)
        rows = [{"model": name, "outcome": "pass", "seconds": task.expected * scale} for name, task in models.items()]
        history = lab.write("before.jsonl", "\n".join(map(json.dumps, rows)))
        lab.run("import", "--suite", "onnx", "--from", "harrow-jsonl", history)

        plan = lab.api.call("SubmitJob", job_file="runs: [{suite: onnx}]", dry_run=True).job
        foreseen = plan.forecast.finish_at.ToMilliseconds() / 1000 - time.time()
        seconds = timed(lab.complete, "onnx")
    longest_first = sorted(models, key=lambda name: -models[name].expected)
    floor = timed(
        subprocess.run,
        ["xargs", f"-P{CARDS}", "-n1", "/bin/sleep"],
        input="\n".join(longest_first),
        text=True,
        check=True,
    )
    yield Row(
        f"The ONNX models as sleeping processes on two real agents, scaled to a limit of {NIGHT_SECONDS} s",
        f"**{seconds / NIGHT_SECONDS:.3f}** times the limit: {seconds:.1f} s, where a dry run said {foreseen:.1f} s",
        f"at most {NIGHT_TARGET}",
        seconds / NIGHT_SECONDS <= NIGHT_TARGET,
    )
    yield Row("The same with `xargs -P8`, handed them longest first", f"{floor / NIGHT_SECONDS:.3f} times the limit")
