"""Other ways to run one process for each task on eight slots. All stay on loopback."""

import contextlib
import logging
import os
import subprocess

from bench.harness import timed
from support.farm import wait_for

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


def slurm_settings(folder):
    """One node, with every scheduling delay at zero."""
    return f"""
        ClusterName=bench
        SlurmctldHost=localhost(127.0.0.1)
        CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
        SlurmUser=root
        AuthInfo=socket={folder}/munge.sock
        StateSaveLocation={folder}
        SlurmdSpoolDir={folder}/spool
        SlurmctldPidFile={folder}/slurmctld.pid
        SlurmdPidFile={folder}/slurmd.pid
        MailProg=/bin/true
        ProctrackType=proctrack/linuxproc
        TaskPlugin=task/none
        SelectType=select/cons_tres
        SelectTypeParameters=CR_CPU
        SlurmdParameters=config_overrides
        SchedulerType=sched/builtin
        SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
        NodeName=n1 NodeAddr=127.0.0.1 CPUs={SLOTS}
        PartitionName=main Nodes=n1 Default=YES State=UP
        """


def slurm(folder, count):
    """Needs root, and a network namespace of its own."""
    (folder / "spool").mkdir()
    (folder / "slurm.conf").write_text(slurm_settings(folder))
    options = {"env": os.environ | {"SLURM_CONF": str(folder / "slurm.conf")}, "cwd": folder}

    def ask(*command):
        return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout.strip()

    def run_all():
        ask("sbatch", f"--array=1-{count}", "--output=/dev/null", "--wrap", NO_OP)
        wait_for(lambda: not ask("squeue", "--noheader"), "Slurm's queue to drain")

    with contextlib.ExitStack() as daemons:

        def start(*command):
            daemon = daemons.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL, **options))
            daemons.callback(daemon.terminate)

        ask("mungekey", "--create", f"--keyfile={folder}/munge.key")
        files = {"key-file": "munge.key", "socket": "munge.sock", "pid-file": "munge.pid", "seed-file": "munge.seed"}
        # Forced, because only root can enter the folder.
        start("munged", "--foreground", "--force", *(f"--{option}={folder / name}" for option, name in files.items()))
        wait_for((folder / "munge.sock").exists, "munged")
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", "n1")
        wait_for(lambda: ask("sinfo", "--noheader", "--format=%t") == "idle", "Slurm's node")
        seconds = timed(run_all)
        assert len(ask("squeue", "--noheader", "--array", "--states=completed").splitlines()) == count
    return seconds
