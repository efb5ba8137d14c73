"""A real Slurm cluster of one node. It needs root, and a network namespace of its own."""

import contextlib
import os
import stat
import subprocess

from support.farm import wait_for

CPUS = 8
GPUS = 2


def settings(folder):
    """Every scheduling delay is at zero."""
    return f"""
        ClusterName=test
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
        GresTypes=gpu
        NodeName=n1 NodeAddr=127.0.0.1 CPUs={CPUS} Gres=gpu:fake:{GPUS}
        PartitionName=main Nodes=n1 Default=YES State=UP
        """


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.variables = {"SLURM_CONF": str(folder / "slurm.conf")}
        self.options = {"env": os.environ | self.variables, "cwd": folder}

    def ask(self, *command):
        return subprocess.run(command, capture_output=True, text=True, check=True, **self.options).stdout.strip()

    def jobs(self):
        return self.ask("squeue", "--noheader", "--format=%i").split()


@contextlib.contextmanager
def running_cluster(folder):
    (folder / "spool").mkdir(parents=True)
    (folder / "slurm.conf").write_text(settings(folder))
    (folder / "gres.conf").write_text(f"NodeName=n1 Name=gpu Type=fake File={folder}/gpu[0-1]\n")
    # Copies of /dev/null and /dev/zero: Slurm wants a device for each card.
    for number, minor in enumerate((3, 5)):
        os.mknod(folder / f"gpu{number}", stat.S_IFCHR | 0o600, os.makedev(1, minor))
    cluster = Cluster(folder)

    with contextlib.ExitStack() as daemons:

        def start(*command):
            daemon = daemons.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL, **cluster.options))
            daemons.callback(daemon.terminate)

        def empty_queue():
            cluster.ask("scancel", "--partition=main")
            wait_for(lambda: not cluster.jobs(), "Slurm's queue to empty")

        cluster.ask("mungekey", "--create", f"--keyfile={folder}/munge.key")
        files = {"key-file": "munge.key", "socket": "munge.sock", "pid-file": "munge.pid", "seed-file": "munge.seed"}
        # Forced, because only root can enter the folder.
        start("munged", "--foreground", "--force", *(f"--{option}={folder / name}" for option, name in files.items()))
        wait_for((folder / "munge.sock").exists, "munged")
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", "n1")
        wait_for(lambda: cluster.ask("sinfo", "--noheader", "--format=%t") == "idle", "Slurm's node")
        daemons.callback(empty_queue)
        yield cluster
