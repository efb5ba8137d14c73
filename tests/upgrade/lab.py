"""The surroundings of a pinned farm. They are all made up, so that it is the same on every host."""

import os

from support.hosts import NVIDIA_HEADER, Host

AGENT = "lab-1"
CARDS = [f"GPU-{n:08}-0000-0000-0000-000000000000" for n in range(3)]
SECRET = "made-up-key"
# Without these, how much is left would depend on the age of the fixture, and on how fast the test runs.
COORDINATOR_OPTIONS = ["--keep-logs", "forever", "--keep-artifacts", "forever", "--lease-timeout", "1h"]


def furnish(farm):
    """Gives the farm a Slurm whose jobs wait for ever, and an agent of three cards, which it returns unstarted."""
    host = Host(farm.root / "host")
    rows = [f"{n}, {uuid}, 00000000:1{n}:00.0, Card, 1024 MiB, 8.0, 550.1, Disabled" for n, uuid in enumerate(CARDS)]
    host.replay("nvidia-smi", {"--query-gpu=*": "\n".join([NVIDIA_HEADER, *rows, ""])})
    queue = f"'{farm.root}/slurm-queue'"
    host.tool(
        "sbatch",
        f"""[ "$1" = --test-only ] && exit
        for word; do case $word in --job-name=*) echo "4711|PENDING||Resources|${{word#*=}}" >>{queue} ;; esac; done
        echo 4711""",
    )
    host.tool("squeue", f"cat {queue}")
    host.tool("scancel", f": >{queue}")
    farm.environment["PATH"] = f"{host.bin}:{os.environ['PATH']}"
    options = [*host.options, "--containment", "subreaper", "--label", "rack=7"]
    return farm.define_agent(AGENT, *options, slots=0, variables=host.variables)
