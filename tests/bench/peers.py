"""Other ways to run one process for each task on eight slots. All stay on loopback."""

import contextlib
import logging
import os
import subprocess

from bench.harness import timed
from support.farm import wait_for
from support.slurm import running_cluster

SLOTS = 8
NO_OP = "/bin/true"


def fed_numbers(command, count, **options):
    numbers = "".join(f"{number}\n" for number in range(count))
    return timed(subprocess.run, command, input=numbers, text=True, check=True, **options)


def xargs(count):
    return fed_numbers(["xargs", f"-P{SLOTS}", "-n1", NO_OP], count)


def gnu_parallel(folder, count):
    command = ["parallel", f"-j{SLOTS}", "--joblog", folder / "joblog", NO_OP]
    return fed_numbers(command, count, env=os.environ | {"PARALLEL_HOME": str(folder)})


@contextlib.contextmanager
def dask(folder):
    """A connected client. The worker is a process of its own, as an agent is."""
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=1,
            threads_per_worker=SLOTS,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=str(folder),
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def on_dask(client, count):
    return timed(lambda: client.gather(client.map(subprocess.check_call, [[NO_OP]] * count, pure=False)))


def slurm(folder, count):
    with running_cluster(folder) as cluster:

        def run_all():
            cluster.ask("sbatch", f"--array=1-{count}", "--output=/dev/null", "--wrap", NO_OP)
            wait_for(lambda: not cluster.jobs(), "Slurm's queue to drain")

        seconds = timed(run_all)
        assert len(cluster.ask("squeue", "--noheader", "--array", "--states=completed").splitlines()) == count
    return seconds
