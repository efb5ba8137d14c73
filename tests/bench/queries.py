"""The CLI's queries over millions of stored results, while more stream in."""

import contextlib
import functools
import json
import os
import random
import sqlite3
import time
from statistics import quantiles

from bench.harness import Lab, Load, Row, timed
from support.api import Api
from support.farm import wait_for

TASKS = 1000
SAMPLES = 100
RESULTS_A_SECOND = 500
HOUR = 3_600_000
# Above all that the streaming jobs take, so that copies can have ids of their own.
FIRST_COPY = 1000

CASES = 200_000
# One in every case, in one case, in many models, in jobs, and in nothing.
SEARCHES = ["test_", "_123456[", "del-00", "zoo", "1046", "absent"]

JOB = f"{FIRST_COPY} + copy"
DATE = f"- copy * {HOUR}"
TASK = f"+ ({JOB}) * {TASKS}"
# Each copy has its own fiftieth of the models failing, so that two of them have something to compare.
FAILURE = {"outcome": "'fail'", "status": "'fail_accuracy'", "verdict": "'new_failure'", "message": "'RMSE is 0.5'"}
SOME_FAILING = {name: f"iif((attempt + copy) % 50 = 0, {value}, {name})" for name, value in FAILURE.items()}
# For each table, the rows of job 1, and the columns that differ in a copy.
COPIES = {
    "jobs": ("id = 1", {"id": JOB, "submitted_at": f"submitted_at {DATE}"}),
    "runs": ("id = 1", {"id": JOB, "job": JOB}),
    "stages": ("id = 1", {"id": JOB, "run": JOB}),
    "tallies": ("stage = 1", {"stage": JOB}),
    "tasks": ("job = 1", {"id": f"id {TASK}", "job": JOB, "stage": JOB, "attempt": f"attempt {TASK}"}),
    "attempts": (
        "job = 1",
        {"id": f"id {TASK}", "lease": f"printf('%032x', id {TASK})", "job": JOB, "stage": JOB, "task": f"task {TASK}"},
    ),
    "cases": (f"attempt <= {TASKS}", {"attempt": f"attempt {TASK}", **SOME_FAILING}),
    "history": (
        "job = 1",
        {"dated": f"dated {DATE}", "task": f"task {TASK}", "job": JOB, "attempt": f"attempt {TASK}"},
    ),
}


def copy_first_job(database, copies):
    """Running ten thousand nights would take an hour. The coordinator must be stopped."""
    with contextlib.closing(sqlite3.connect(database)) as db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -500000")
        db.execute("CREATE TEMP TABLE copies (copy INTEGER PRIMARY KEY)")
        db.executemany("INSERT INTO copies VALUES (?)", ((copy,) for copy in copies))
        for table, (original, changes) in COPIES.items():
            columns = [changes.get(name, name) for _, name, *_ in db.execute(f"PRAGMA table_info({table})")]
            db.execute(f"CREATE TEMP TABLE first_{table} AS SELECT * FROM {table} WHERE {original}")
            # In the order of each table's key.
            rows = f"first_{table} CROSS JOIN copies" if table == "history" else f"copies CROSS JOIN first_{table}"
            db.execute(f"INSERT INTO {table} SELECT {', '.join(columns)} FROM {rows}")
        db.commit()


def slowest_twentieth(lab, models, jobs, seed):
    """In milliseconds, for each command."""
    chance = random.Random(seed)

    def job():
        return FIRST_COPY + chance.randrange(2, jobs)

    # With a timeout, Python would look for the exit only now and then.
    run = functools.partial(lab.run, patience=None)
    commands = {
        "search": lambda: lab.api.call("SearchFarm", text=chance.choice(SEARCHES)),
        "results": lambda: run("results", job()),
        "history": lambda: run("history", "zoo", chance.choice(models)),
        "history --name": lambda: run("history", "zoo", chance.choice(models), "--name", "zoo"),
        "compare": lambda: run("compare", old := job(), old - 1, code=1),
    }
    return {name: 1000 * quantiles([timed(ask) for _ in range(SAMPLES)], n=20)[-1] for name, ask in commands.items()}


def with_results(folder, millions):
    """The times while results stream in, and afterwards."""
    models = [f"model-{number:04}" for number in range(TASKS)]
    jobs = millions * 1_000_000 // TASKS
    with Lab(folder) as lab:
        seeds = [f"s{number}" for number in range(50)]
        lab.push("zoo", ["/bin/true"], models, axes={"seed": seeds}, metrics={"abs_latency": "lower"})
        pool = lab.out("agent", "add", "host", "--reusable")
        with Load(pool, agents=8) as load:
            lab.queue("zoo")
            load.report(TASKS)
        rows = (
            json.dumps(
                {"model": f"file_{n % 100}.py", "case": f"TestOperators::test_op_{n}[float32]", "outcome": "pass"}
            )
            for n in range(CASES)
        )
        lab.run("import", "--suite", "unit", "--from", "harrow-jsonl", lab.write("unit.jsonl", "\n".join(rows)))
        wait_for(lambda: lab.api.call("SearchFarm", text=f"_{CASES - 1}[").cases, "the cases to be indexed")
        lab.coordinator.stop()
        copy_first_job(lab.coordinator.data / "harrow.db", range(1, jobs))
        os.sync()
        lab.coordinator.start()
        lab.api = Api(lab.coordinator.token)
        with Load(pool, agents=8) as load:
            streaming = lab.out("submit", "--suite", "zoo", "--matrix", "seed=all")
            load.start_reporting(len(seeds) * TASKS, RESULTS_A_SECOND)
            start = time.perf_counter()
            assert len(lab.json("results", FIRST_COPY + jobs - 1)) == TASKS
            times = slowest_twentieth(lab, models, jobs, seed=1)
            rate = lab.json("show", streaming)["finished"] / (time.perf_counter() - start)
            assert rate > 0.9 * RESULTS_A_SECOND, f"only {rate:.0f} results a second streamed in"
        return times, slowest_twentieth(lab, models, jobs, seed=2)


def measure(folder, _options):
    (few, few_quiet), (many, quiet) = (with_results(folder / str(millions), millions) for millions in (1, 10))
    for name, slow in many.items():
        yield Row(
            f"{'A search' if name == 'search' else f'`harrow {name}`'} with 10,000,000 results stored, 95th percentile",
            f"**{slow:.0f} ms**, and {few[name]:.0f} with 1,000,000; "
            f"with no stream, {quiet[name]:.0f} and {few_quiet[name]:.0f}",
            "100 ms, and 2 times",
            slow <= min(100, 2 * few[name]) and quiet[name] <= 2 * few_quiet[name],
        )
