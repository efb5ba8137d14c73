"""What Harrow itself costs for each task, beside its peers."""

import contextlib
import functools
import subprocess
import time
from statistics import median

from bench import peers
from bench.harness import Lab, Row, timed

TASKS = 2000
SLURM_TASKS = 200
ROUNDS = 7
STARTS = 101
PAUSE = 0.05
CLOCK = ["/bin/date", "+%s.%N"]


def in_turns(rounds, *measures):
    """The median of each. They take turns, so that a drift in the machine's speed meets all alike."""
    readings = [[measure() for measure in measures] for _ in range(rounds)]
    return [median(column) for column in zip(*readings, strict=True)]


def throughput(folder, options):
    with Lab(folder / "harrow") as lab, peers.dask(folder) as client:
        lab.add_agent("a1", slots=peers.SLOTS)
        lab.push("no-op", [peers.NO_OP], [f"m{number}" for number in range(TASKS)])
        lab.complete("no-op")
        peers.on_dask(client, TASKS)
        times = in_turns(
            ROUNDS,
            lambda: peers.xargs(TASKS),
            lambda: timed(lab.complete, "no-op"),
            lambda: peers.on_dask(client, TASKS),
        )
    floor, rate, dask = (TASKS / seconds for seconds in times)
    yield Row(f"{TASKS:,} no-op tasks on {peers.SLOTS} slots, submit to finish", f"**{rate:,.0f}** a second")
    yield Row(
        "The same with `xargs -P8`",
        f"{floor:,.0f}; Harrow has **{rate / floor:.2f}** of that",
        "at least 0.6",
        rate / floor >= 0.6,
    )
    yield Row(
        "With Dask distributed",
        f"{dask:,.0f}; Harrow has **{rate / dask:.2f}** times that",
        "at least 1.5",
        rate / dask >= 1.5,
    )
    yield Row("With GNU parallel `--joblog`", f"{TASKS / peers.gnu_parallel(folder, TASKS):,.0f}")
    slurm = f"{SLURM_TASKS / peers.slurm(folder, SLURM_TASKS):.1f}" if options.with_slurm else "not measured"
    yield Row(f"With Slurm, delays zeroed, {SLURM_TASKS} tasks", slurm)


def milliseconds_to_start(submit, read_clock):
    """From the call to the moment at which the task itself reads the clock."""
    start = time.time()
    task = submit()
    # The first pause keeps the asking out of the task's way, and the second lets the farm fall idle.
    time.sleep(PAUSE)
    delay = float(read_clock(task)) - start
    time.sleep(PAUSE)
    return 1000 * delay


def confinement(folder, _options):
    kinds = ("none", "namespaces", "landlock")
    with contextlib.ExitStack() as stack:
        labs = [stack.enter_context(Lab(folder / kind)) for kind in kinds]
        for kind, lab in zip(kinds, labs, strict=True):
            lab.add_agent("a1", "--confinement", kind, slots=peers.SLOTS)
            lab.push("no-op", [peers.NO_OP], [f"m{number}" for number in range(TASKS)])
            lab.complete("no-op")
        free, *confined = in_turns(ROUNDS, *(functools.partial(timed, lab.complete, "no-op") for lab in labs))
    for kind, seconds in zip(kinds[1:], confined, strict=True):
        yield Row(
            f"No-op tasks under `--confinement {kind}`",
            f"**{free / seconds:.2f}** of the rate with `none`: "
            f"{TASKS / seconds:,.0f} and {TASKS / free:,.0f} a second",
            "at least 0.9",
            free / seconds >= 0.9,
        )


def latency(folder, _options):
    with Lab(folder / "harrow") as lab, peers.dask(folder) as client:
        lab.add_agent("a1", slots=peers.SLOTS)
        lab.push("clock", CLOCK, ["now"])

        def log_of(job):
            lab.api.call("WaitJob", job=str(job))
            result = lab.api.call("ListResults", job=str(job)).results[0]
            return lab.api.call("ReadLog", attempt_id=result.attempt_id).data

        ours, dask = in_turns(
            STARTS,
            lambda: milliseconds_to_start(lambda: lab.queue("clock"), log_of),
            lambda: milliseconds_to_start(
                lambda: client.submit(subprocess.check_output, CLOCK, pure=False), lambda future: future.result()
            ),
        )
    yield Row(
        "Submit to process start on an idle farm, median",
        f"**{ours:.1f} ms**; Dask {dask:.1f} ms",
        "at most Dask's",
        ours <= dask,
    )
