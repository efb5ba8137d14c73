"""Tasks that take several cards, or part of one: how near the least possible time they come."""

import contextlib
import heapq
import json
import os
import random
import sqlite3
from dataclasses import replace
from statistics import median

from bench.harness import Lab, Row, timed
from bench.makespan import Task, e2eshark, misremembered, recorded, replayed
from support import hosts
from support.api import message

SEEDS = 100
HOSTS, CARDS = 2, 8
WIDE_TARGET = 1.10

# These are also harrow-schedule-replay's.
SHARED_CARDS, CARD_MIB, CORES, COMPUTE_SHARE = 2, 80 << 10, 4, 0.3
GROWTH = 1.5
SHARED_TARGET = 1.15
NIGHT_SECONDS = 90

# Holds its memory as the name of a file beside those of the card's other tasks, and is slowed by them.
SLEEPER = """#!/bin/bash
IFS=_ read -r _ mib left <<<"$HARROW_MODEL"
cd "$HARROW_CACHE" && shopt -s nullglob
held=$mib
for other in "$HARROW_DEVICE"_*; do held=$((held + ${other##*_})); done
((held <= CARD_MIB)) || { mib=0 left=$((left / 2)) code=1; }
: >"${HARROW_DEVICE}_$$_$mib"
while ((left > 0)); do
  step=$((left < 200000 ? left : 200000)) tenants=("$HARROW_DEVICE"_*)
  printf -v pause 0.%06d $((${#tenants[@]} > 3 ? step * 3 * ${#tenants[@]} / 10 : step))
  start=${EPOCHREALTIME/./}
  sleep "$pause"
  left=$((left - step - (${EPOCHREALTIME/./} - start - 10#${pause#0.})))
done
rm "${HARROW_DEVICE}_$$_$mib"
[[ -z $code ]] || { echo 'out of memory'; exit 1; }
""".replace("CARD_MIB", str(CARD_MIB))


def widened(tasks, seed):
    chance = random.Random(seed)
    wide = set(chance.sample(range(len(tasks)), len(tasks) // 10))
    tasks = misremembered(tasks, seed)
    return [replace(task, cards=chance.choice([2, 4, 8])) if i in wide else task for i, task in enumerate(tasks)]


def least_time_for_wide(tasks):
    return max(sum(t.seconds * t.cards for t in tasks) / (HOSTS * CARDS), *(t.seconds for t in tasks))


def in_order_of_submission(tasks, pick):
    """`pick(queue, hosts, now)` yields what starts now, and where. A host is a list of (expected end, cards)."""
    queue, farm, ends, now = list(tasks), [[] for _ in range(HOSTS)], [], 0
    while queue or ends:
        for task, host in pick(list(queue), farm, now):
            queue.remove(task)
            farm[host].append((now + task.expected, task.cards))
            heapq.heappush(ends, (now + task.seconds, host, farm[host][-1]))
        now, host, entry = heapq.heappop(ends)
        farm[host].remove(entry)
    return now


def free_cards(host):
    return CARDS - sum(cards for _, cards in host)


def first_fit(queue, farm, _now):
    for task in queue:
        if not any(map(free_cards, farm)):
            return
        if fitting := [number for number, host in enumerate(farm) if free_cards(host) >= task.cards]:
            yield task, fitting[0]


def backfill(queue, farm, now):
    """The first task that does not fit gets the soonest host. Later ones start there only if they do not delay it."""
    reserved = due = spare = None

    def start_on(host, cards):
        return min(end for end, _ in host if CARDS - sum(c for e, c in host if e > end) >= cards)

    for task in queue:
        if not any(map(free_cards, farm)):
            return
        for number, host in enumerate(farm):
            delays = number == reserved and now + task.expected > due
            if free_cards(host) >= task.cards and not (delays and task.cards > spare):
                spare = spare - task.cards if delays else spare
                yield task, number
                break
        else:
            if reserved is None:
                due, reserved = min((start_on(host, task.cards), number) for number, host in enumerate(farm))
                spare = CARDS - task.cards - sum(cards for end, cards in farm[reserved] if end > due)


def wide(_folder, _options):
    files = recorded("cuda_unit_test_files.csv", "test_file", "seconds")
    nights = [widened(files, seed) for seed in range(SEEDS)]

    def ratios(play):
        return [play(night) / least_time_for_wide(night) for night in nights]

    ours = ratios(lambda night: replayed(night, HOSTS, CARDS).seconds)
    assert min(ours) > 0.999, "a replay that beats the limit has lost a task"
    peers = [ratios(lambda night, pick=pick: in_order_of_submission(night, pick)) for pick in (first_fit, backfill)]
    yield Row(
        f"Simulated time, {HOSTS} hosts of {CARDS} cards: the {len(files)} test files, a tenth on 2, 4 or 8 cards",
        f"**{median(ours):.3f}** (worst seed {max(ours):.3f}) times the limit; "
        f"first fit {median(peers[0]):.2f}, backfill as in Slurm {median(peers[1]):.2f}",
        f"at most {WIDE_TARGET}",
        max(ours) <= WIDE_TARGET,
    )


def with_margin(peak_mib):
    return peak_mib + max(peak_mib // 20, 256)


def with_memory(tasks, seed):
    """Returns them with the peaks that were learned. One in twenty has outgrown its own since."""
    chance = random.Random(seed)
    held = [chance.randint(2 << 10, 40 << 10) for _ in tasks]
    peaks = [int(mib / GROWTH) if chance.random() < 1 / 20 else mib for mib in held]
    night = [replace(t, share_mib=with_margin(p), held_mib=h) for t, p, h in zip(tasks, peaks, held, strict=True)]
    return night, peaks


def least_time_for_shared(tasks, rerun_seconds=0):
    """A task that runs again has failed half-way, and then has a whole card, which is at least twice its memory."""
    work = sum(task.seconds for task in tasks)
    compute = work * COMPUTE_SHARE + rerun_seconds * (1 - COMPUTE_SHARE / 2)
    memory = sum(task.seconds * task.held_mib for task in tasks) / CARD_MIB + rerun_seconds / 2
    return max(max(compute, work / CORES, memory) / SHARED_CARDS, *(task.seconds for task in tasks))


def shared(_folder, _options):
    tasks = e2eshark()
    nights = [with_memory(tasks, seed)[0] for seed in range(SEEDS)]
    played = [(replayed(night, 1, SHARED_CARDS), night) for night in nights]
    ratios = [one.seconds / least_time_for_shared(night) for one, night in played]
    with_reruns = [one.seconds / least_time_for_shared(night, one.rerun_seconds) for one, night in played]
    unshared = replayed(tasks, 1, SHARED_CARDS).seconds
    gains = [unshared / one.seconds for one, _ in played]
    yield Row(
        f"A model, on simulated time: the {len(tasks):,} ONNX models sharing {SHARED_CARDS} cards, "
        f"with {median(one.reruns for one, _ in played):.0f} reruns",
        f"**{median(ratios):.3f}** (worst seed {max(ratios):.3f}) times the limit, or {median(with_reruns):.3f} "
        f"({max(with_reruns):.3f}) times one that includes the reruns; "
        f"**{median(gains):.2f}** ({min(gains):.2f}) times as fast as unshared",
        f"median at most {SHARED_TARGET}, and at least 2",
        median(ratios) <= SHARED_TARGET and min(gains) >= 2,
    )


def learn(lab, peaks):
    """Stores the peaks as the night before would have, which alone would take several times as long as this one."""
    lab.coordinator.stop()
    with contextlib.closing(sqlite3.connect(lab.coordinator.data / "harrow.db")) as db, db:
        for model, mib in peaks.items():
            footprint = message("Footprint", card_mib=mib, host_mib=1, millicores=1).SerializeToString()
            db.execute("INSERT INTO footprints VALUES ('onnx', ?, '', 'gfx942', 1, ?, 0)", (model, footprint))
    lab.coordinator.start()


def shared_night(folder, _options):
    night, peaks = with_memory(e2eshark(), 0)
    scale = NIGHT_SECONDS / replayed(night, 1, SHARED_CARDS).seconds
    models = {f"{i}_{task.held_mib}_{round(task.seconds * scale * 1e6)}": task for i, task in enumerate(night)}
    host = hosts.mi300x(folder / "host", SHARED_CARDS, CARD_MIB)
    # A task that sleeps counts as a quarter of a core, so four fit in the one that each card has here.
    host.write("sys/fs/cgroup/cpu.max", f"{SHARED_CARDS * 1000} 1000")
    assert len(os.sched_getaffinity(0)) >= SHARED_CARDS
    with Lab(folder / "farm") as lab:
        lab.write("onnx/sleeper", SLEEPER).chmod(0o755)
        lab.push("onnx", ["./sleeper"], models, card_memory="learn")
        rows = [{"model": name, "outcome": "pass", "seconds": task.expected * scale} for name, task in models.items()]
        history = lab.write("before.jsonl", "\n".join(map(json.dumps, rows)))
        lab.run("import", "--suite", "onnx", "--from", "harrow-jsonl", history)
        learn(lab, dict(zip(models, peaks, strict=True)))
        lab.add_agent("a1", *host.options, slots=0, variables=host.variables)
        seconds = timed(lab.complete, "onnx")
        reruns = sum(attempt["is_voided"] for attempt in lab.json("attempts", "last"))
    yield Row(
        f"The same as sleeping processes on stand-in cards, scaled to a replay of {NIGHT_SECONDS} s",
        f"**{seconds / NIGHT_SECONDS:.3f}** times the replay, with {reruns} reruns",
        "within 10%",
        abs(seconds / NIGHT_SECONDS - 1) <= 0.1,
    )


def choice(_folder, _options):
    def nanoseconds(queued):
        chance = random.Random(0)
        tasks = []
        for _ in range(queued):
            seconds, mib = chance.lognormvariate(4, 1.5), chance.randint(2 << 10, 40 << 10)
            size = chance.choices([{}, {"share_mib": mib}, {"cards": chance.choice([2, 4, 8])}], [4, 5, 1])[0]
            tasks.append(Task("", "", seconds, seconds, **size))
        return median(replayed(tasks, 8, CARDS, 5000).nanoseconds_for_each_lease for _ in range(5))

    few, many = nanoseconds(10_000), nanoseconds(1_000_000)
    yield Row(
        "The scheduler's time for a lease on 64 cards, with 1,000,000 tasks of all sizes queued",
        f"{many / 1000:.0f} µs, **{many / few:.2f}** times the {few / 1000:.0f} µs with 10,000",
        "at most 1.5",
        many / few <= 1.5,
    )
