"""Runs the benchmarks one after another, and prints a Markdown table. scripts/bench calls it."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from bench import batches, cases, footprint, makespan, overhead, packing, queries, scale, slowdowns
from support.environment import REPOSITORY

PARTS = {
    "replay": makespan.replay,
    "night": makespan.night,
    "wide": packing.wide,
    "shared": packing.shared,
    "shared-night": packing.shared_night,
    "choice": packing.choice,
    "batches": batches.replay,
    "xdist": batches.beside_xdist,
    "throughput": overhead.throughput,
    "confinement": overhead.confinement,
    "latency": overhead.latency,
    "scale": scale.measure,
    "queries": queries.measure,
    "hold": cases.hold,
    "growth": cases.growth,
    "pairs": slowdowns.simulated,
    "noise": slowdowns.real,
    "agent": footprint.agent,
    "log": footprint.log,
}
NEED_DATA = {"replay", "night", "wide", "shared", "shared-night"}


def parse_options():
    parser = argparse.ArgumentParser(prog="scripts/bench", description="Measures Harrow beside its peers.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; by default all")
    parser.add_argument("--folder", type=Path, default=REPOSITORY / "build", help="on the disk to measure [build/]")
    parser.add_argument("--with-slurm", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := [part for part in options.parts if part not in PARTS]:
        parser.error(f"there is no part {unknown[0]}; choose from {', '.join(PARTS)}")
    if not options.folder.is_dir():
        parser.error(f"--folder {options.folder} is no folder")
    options.parts = options.parts or list(PARTS)
    return options


def sync_seconds(folder):
    times = []
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        for _ in range(200):
            file.write(bytes(4096))
            start = time.perf_counter()
            os.fdatasync(file.fileno())
            times.append(time.perf_counter() - start)
    return statistics.median(times)


def main():
    options = parse_options()
    sync = sync_seconds(options.folder) * 1000
    print(f"{len(os.sched_getaffinity(0))} cores; appending 4 KiB and syncing it takes {sync:.2f} ms.\n")
    print("| Measure | Result | Target | Met |\n|---|---|---|---|", flush=True)
    is_all_met = True
    for part in options.parts:
        if part in NEED_DATA and not os.environ.get("HARROW_TEST_DATA"):
            print(f"| {part} | not measured: set HARROW_TEST_DATA to the recorded durations | | |")
            continue
        with tempfile.TemporaryDirectory(prefix="bench-", dir=options.folder) as folder:
            for row in PARTS[part](Path(folder).resolve(), options):
                print(row, flush=True)
                is_all_met &= row.is_met is not False
        # Or the next part would pay for this one's writes.
        os.sync()
    return 0 if is_all_met else 1


# Dask starts its worker by importing this module again.
if __name__ == "__main__":
    sys.exit(main())
