"""The Python environment in which one wheel is built."""

import os
import sys
from pathlib import Path

from pytorch_build.commands import download, run
from pytorch_build.settings import uses_host_python


def make(folder: Path, requirements: list[str], tree: Path) -> Path:
    """Returns its interpreter. Each build has its own, since two may run on a host at once."""
    if uses_host_python():
        return Path(sys.executable)
    run(sys.executable, "-m", "venv", folder)
    python = folder / "bin/python"
    # Older setup scripts import pkg_resources, which later versions of setuptools lack.
    download(python, "-m", "pip", "install", "--no-input", *requirements, "ninja", "wheel", "setuptools<81", cwd=tree)
    return python


def variables(python: Path) -> dict[str, str]:
    """The task's variables, with that environment's tools and libraries first."""
    first = {"PATH": python.parent, "CMAKE_PREFIX_PATH": python.parents[1]}
    return os.environ | {
        name: os.pathsep.join(filter(None, [str(folder), os.environ.get(name)])) for name, folder in first.items()
    }


def wheel_command(python: Path, dist: Path) -> list[str | Path]:
    options = ["--verbose", "--no-build-isolation", "--no-deps", "--no-index", f"--wheel-dir={dist}"]
    return [python, "-m", "pip", "wheel", *options, "."]
