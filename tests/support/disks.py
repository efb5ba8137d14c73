"""Small disks that a test can fill. Each is a tmpfs in a mount namespace of its own, so it takes no root."""

import contextlib
import subprocess
from pathlib import Path

from support.environment import tool
from support.skips import Excuse

# The options of unshare and of nsenter. The second pair is for root on a host that allows no user namespaces.
NAMESPACES = [
    (["--user", "--map-root-user", "--mount"], ["--user", "--preserve-credentials", "--mount"]),
    (["--mount"], ["--mount"]),
]


@contextlib.contextmanager
def small_disk(daemon, options):
    """Puts the data of a daemon that has yet to start on such a disk, and yields the path at which the test sees it."""
    daemon.data.mkdir()
    # The shell holds the namespace until its input closes.
    script = f'mount -t tmpfs -o {options} disk "$0" && echo mounted && read -r _'
    for making, entering in NAMESPACES:
        command = [tool("unshare"), *making, "sh", "-c", script, daemon.data]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
            if holder.stdout.readline():
                daemon.launcher = [tool("nsenter"), f"--target={holder.pid}", *entering]
                daemon.seen_data = Path(f"/proc/{holder.pid}/root{daemon.data}")
                yield daemon.seen_data
                return
    Excuse.NO_TMPFS.skip()
