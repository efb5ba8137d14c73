"""Stands in for pip. It adds each call to $SCRATCH/pip, and makes an empty module of each wheel and checkout."""

import json
import os
import sys
import sysconfig
from pathlib import Path


def install(name: str, version: str) -> None:
    site = Path(sysconfig.get_path("purelib"))
    (site / f"{name}.py").write_text(f"__version__ = {version!r}\n")
    (site / f"{name}-1.dist-info").mkdir(exist_ok=True)
    (site / f"{name}-1.dist-info/METADATA").write_text(f"Name: {name}\nVersion: {version}\n")


def main() -> None:
    constraints = os.environ.get("PIP_CONSTRAINT")
    call = {"arguments": sys.argv[1:], "constraints": Path(constraints).read_text() if constraints else ""}
    with Path(os.environ["SCRATCH"], "pip").open("a") as log:
        log.write(json.dumps(call) + "\n")
    for path in map(Path, sys.argv[1:]):
        if path.suffix == ".whl":
            install(*path.name.split("-")[:2])
        elif (path / "PACKAGE").exists():
            install(*(path / "PACKAGE").read_text().split())


if __name__ == "__main__":
    main()
