"""Stands in for `python3.11 -m venv DIR`, and for the pip in the environment that it makes.

Each call of pip is appended to $SCRATCH/pip. Unless told a version, it installs the last IREE on the page of links.
"""

import os
import re
import shutil
import sys
import sysconfig
import venv
from itertools import pairwise
from pathlib import Path


def make_venv(prefix: Path) -> None:
    venv.create(prefix, symlinks=True)
    shutil.copy(__file__, next(prefix.glob("lib/python*/site-packages")) / "pip.py")


def install(name: str, version: str) -> None:
    packages = Path(sysconfig.get_path("purelib"))
    module = name.replace("-", "_")
    (packages / f"{module}.py").write_text(f"__version__ = {version!r}\n")
    (packages / f"{module}.dist-info").mkdir(exist_ok=True)
    (packages / f"{module}.dist-info/METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    if name == "iree-base-compiler":
        tool = Path(sys.prefix) / "bin/iree-compile"
        tool.write_text(f"#!/bin/sh\necho {version}\n")
        tool.chmod(0o755)


def pip(arguments: list[str]) -> None:
    with (Path(os.environ["SCRATCH"]) / "pip").open("a") as log:
        log.write(" ".join(arguments) + "\n")
    options = dict(pairwise(arguments))
    wanted = dict.fromkeys(Path(options["-r"]).read_text().split() if "-r" in options else [], "1.0")
    if "--find-links" in options:
        page = Path(options["--find-links"].removeprefix("file://")).read_text()
        wanted = dict.fromkeys(wanted, re.findall(r"compiler-(.+?)-", page)[-1])
    wanted |= dict(argument.split("==") for argument in arguments if "==" in argument)
    for name, version in wanted.items():
        install(name, version)


if __name__ == "__main__":
    if sys.argv[1:3] == ["-m", "venv"]:
        make_venv(Path(sys.argv[3]))
    else:
        pip(sys.argv[1:])
