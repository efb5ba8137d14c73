"""Stands in for pip. It adds each call to $SCRATCH/pip, and makes an empty module of each checkout and pin.

A wheel is unpacked if it is a real one, and otherwise becomes an empty module too.
"""

import json
import os
import re
import sys
import sysconfig
import zipfile
from pathlib import Path

SITE = Path(sysconfig.get_path("purelib"))


def install(name: str, version: str) -> None:
    (SITE / f"{name}.py").write_text(f"__version__ = {version!r}\n")
    (SITE / f"{name}-1.dist-info").mkdir(exist_ok=True)
    (SITE / f"{name}-1.dist-info/METADATA").write_text(f"Name: {name}\nVersion: {version}\n")


def main() -> None:
    constraints, arguments = os.environ.get("PIP_CONSTRAINT"), sys.argv[1:]
    file = arguments[arguments.index("--requirement") + 1] if "--requirement" in arguments else None
    call = {
        "arguments": arguments,
        "constraints": Path(constraints).read_text() if constraints else "",
        "requirements": Path(file).read_text().splitlines() if file else [],
    }
    with Path(os.environ["SCRATCH"], "pip").open("a") as log:
        log.write(json.dumps(call) + "\n")
    for requirement in call["requirements"]:
        if pinned := re.match(r"([\w-]+)==([\w.]+)", requirement):
            install(pinned[1].replace("-", "_"), pinned[2])
    for path in map(Path, arguments):
        if path.suffix == ".whl":
            install(*path.name.split("-")[:2])
            if zipfile.is_zipfile(path):
                zipfile.ZipFile(path).extractall(SITE)
        elif (path / "PACKAGE").exists():
            install(*(path / "PACKAGE").read_text().split())


if __name__ == "__main__":
    main()
