"""Test files that are split and grouped by history: how near the least possible time they come."""

import os
import random
import shlex
import subprocess
import sys
from statistics import median

from bench.harness import Lab, Row, timed
from bench.makespan import Task, recorded, replayed
from support.environment import BIN
from support.repositories import Repository

SEEDS = 20
CARDS = 64
TARGET = 1.10
# Assumed: the recorded times are those of the cases alone.
START_UP = 10
SECONDS_FOR_EACH_CASE = 0.5


def cases_of(file, chance):
    weights = [chance.lognormvariate(0, 1.5) for _ in range(1 + int(file.seconds / SECONDS_FOR_EACH_CASE))]
    return [file.seconds * weight / total for total in [sum(weights)] for weight in weights]


def in_batches(files, seed):
    chance = random.Random(seed)
    cases = [cases_of(file, chance) for file in files]
    errors = [chance.uniform(0.8, 1.2) for _ in files]
    history = "".join(" ".join(str(s * e) for s in times) + "\n" for times, e in zip(cases, errors, strict=True))
    plan = subprocess.check_output([BIN / "harrow-batch-plan", str(CARDS), str(START_UP)], input=history, text=True)
    alone = {n: Task("", "", START_UP + f.seconds, START_UP + f.seconds * errors[n]) for n, f in enumerate(files)}
    batches = []
    for expected, *parts in map(str.split, plan.splitlines()):
        batches.append(Task("", "", START_UP, float(expected)))
        for file, first, end in (map(int, part.split(",")) for part in parts):
            batches[-1].seconds += sum(cases[file][first : end or None])
            alone.pop(file, None)
    return [*batches, *alone.values()]


def replay(_folder, _options):
    files = recorded("cuda_unit_test_files.csv", "test_file", "seconds")
    total = sum(file.seconds for file in files)
    nights = [in_batches(files, seed) for seed in range(SEEDS)]
    assert all(abs(sum(t.seconds - START_UP for t in night) - total) < 1 for night in nights), (
        "a case is lost or doubled"
    )
    ratios = [replayed(night, CARDS // 8, 8).seconds / (total / CARDS) for night in nights]
    whole = replayed([Task("", "", START_UP + f.seconds, START_UP + f.seconds) for f in files], CARDS // 8, 8).seconds
    yield Row(
        f"Simulated time, {CARDS} cards: the {len(files)} test files in {median(map(len, nights)):.0f} processes, "
        f"each with {START_UP} s of start-up",
        f"**{median(ratios):.3f}** (worst seed {max(ratios):.3f}) times their cases' total over {CARDS}; "
        f"as whole files {whole / (total / CARDS):.2f}",
        f"at most {TARGET}",
        max(ratios) <= TARGET,
    )


def beside_xdist(folder, _options):
    """Runs `$HARROW_BENCH_PYTHON -m pytest $HARROW_BENCH_ARGS` in the repository $HARROW_BENCH_PROJECT."""
    if "HARROW_BENCH_PROJECT" not in os.environ:
        return
    python = os.environ.get("HARROW_BENCH_PYTHON", sys.executable)
    args = os.environ.get("HARROW_BENCH_ARGS", "")
    project = Repository.clone(os.environ["HARROW_BENCH_PROJECT"], folder / "project")
    with Lab(folder / "farm") as lab:
        lab.add_agent("a1", slots=2)
        job = ["--suite", "pytest", "--set", f"repo={project.path}", "--set", f"python={python}", "--gate", "none"]

        def harrow():
            lab.run("submit", *job, "--set", f"args={args}", "--wait", patience=None)

        def xdist():
            subprocess.run(
                [python, "-m", "pytest", "-q", "-n", "2", *shlex.split(args)],
                cwd=project.path,
                stdout=subprocess.DEVNULL,
            )

        first = timed(harrow)
        project.commit()
        ours, theirs = timed(harrow), timed(xdist)
        cases = len(lab.json("results", "last"))
    yield Row(
        f"A project of {cases:,} cases on two slots, submit to finish",
        f"{ours:.0f} s, **{ours / theirs:.2f}** times the {theirs:.0f} s of `pytest -n 2`; "
        f"{first:.0f} s with no history",
        "at most 1",
        ours <= theirs,
    )
