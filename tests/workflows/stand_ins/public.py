"""GitHub and a wheel index as local folders, for the suites that fetch and install."""

import contextlib
import shutil
import socket
import sys
from collections.abc import Iterator
from pathlib import Path

from stand_ins.build import PINS, XPU_OPS, commit, git, stand_in_checkout, stand_in_library, write_files
from stand_ins.programs.stand_in_backend import write_wheel


class GitHub:
    """PyTorch, torch-xpu-ops and Intel's Triton, under a URL that the param `github` can name."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.url = root.as_uri()
        self.pytorch = stand_in_checkout(root / "pytorch")
        self.xpu_ops = root / "intel/torch-xpu-ops"
        self.xpu_ops.parent.mkdir()
        shutil.move(self.pytorch / XPU_OPS, self.xpu_ops)
        # The URL of a pull request's diff is below that of its repository.
        write_files(self.pytorch, {".git/info/exclude": "/pull/\n"})
        self.triton = root / "intel/intel-xpu-backend-for-triton"
        triton = stand_in_library(self.triton, "triton", needs="sys", files={"python/requirements.txt": ""})
        commit(self.pytorch, {".ci/docker/ci_commit_pins/triton-xpu.txt": triton})
        self.pins = PINS | {"triton_commit": triton}

    def pin_pytorch_in_triton(self, features: str = "") -> str:
        """Commits to Triton a pin of PyTorch's head, and a script that gives it a feature. Returns Triton's commit."""
        files = {
            ".github/pins/pytorch.txt": git(self.pytorch, "rev-parse", "HEAD"),
            "scripts/patch-pytorch.sh": f"echo {features} >features/from-triton" if features else "",
        }
        return commit(self.triton, files)

    def open_xpu_ops_pull_request(self, number: int, files: dict[str, str]) -> str:
        git(self.xpu_ops, "checkout", "--quiet", "--detach", "main")
        head = commit(self.xpu_ops, files)
        merge = git(self.xpu_ops, "commit-tree", "-p", "main", "-p", head, "-m", "Merge", f"{head}^{{tree}}")
        git(self.xpu_ops, "update-ref", f"refs/pull/{number}/merge", merge)
        git(self.xpu_ops, "checkout", "--quiet", "main")
        return merge

    def open_pytorch_pull_request(self, path: str, files: dict[str, str]) -> None:
        """`path` is OWNER/REPOSITORY/pull/NUMBER."""
        write_files(self.pytorch, files)
        git(self.pytorch, "add", "--all")
        write_files(self.root, {f"{path}.diff": git(self.pytorch, "diff", "--cached") + "\n"})
        git(self.pytorch, "reset", "--quiet", "--hard")


def offline_index(folder: Path, *names: str) -> dict[str, str]:
    """An agent's variables, under which the real pip finds an empty package for each name, and nothing else."""
    for name in names:
        write_wheel(folder / "wheels", name, "3", {f"stand_in_{name}.py": ""})
    return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(folder / "wheels"), "PIP_CONFIG_FILE": "/dev/null"}


def quick_python3(folder: Path) -> Path:
    """A folder for PATH. Its python3 makes environments that borrow the system's pip and pytest, to save seconds."""
    script = f"""
        #!/bin/sh
        [ "$1 $2" != "-m venv" ] || set -- -m venv --without-pip --system-site-packages "$3"
        exec '{sys.executable}' "$@"
    """
    write_files(folder, {"python3": script})
    (folder / "python3").chmod(0o755)
    return folder


def quick_venv(folder: Path) -> Path:
    """A folder for PYTHONPATH, which does the same for every interpreter's `-m venv`."""
    options = ["-I", "-m", "venv", "--without-pip", "--system-site-packages"]
    write_files(
        folder, {"venv.py": f"import os, sys\nos.execl(sys.executable, sys.executable, *{options}, sys.argv[1])"}
    )
    return folder


@contextlib.contextmanager
def unreachable_url() -> Iterator[str]:
    """A loopback port that refuses connections. It is held, so that nothing else can listen on it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
