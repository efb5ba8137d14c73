"""Configures and builds the project. A failure ends with its first error, which becomes the job's headline."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from checkout import NETWORK_FAULT, TRY_AGAIN

ENV = Path(os.environ["HARROW_ENV"]).resolve()
SOURCE = ENV / "source"
BUILD = ENV / "build"

# The best explanation first: a compiler's, a linker's or CMake's own, and then only which step failed.
_ERRORS = (
    r"^(?! |collect2|\S+: error: linker command).*\b(error( #[\w-]+)?:|undefined reference to|multiple definition of).*"
    r"|^\S*\bld(\.\w+)?: cannot find.*|^CMake Error.*(\n+  .*)*",
    r"^FAILED: .*|^.*\*\*\* .*",
    r"\S.*\s*\Z",
)
_MAX_CAUSE_CHARACTERS = 500


def configure(options: list[str]) -> None:
    if shutil.which("cmake") is None:
        sys.exit("error: cmake is not installed on this host")
    # Of two -S or -B, CMake takes the later.
    succeeded, output = _cmake("-S", ".", *options, "-B", str(BUILD))
    if not succeeded:
        print(_first_error(output))
        # Many projects download their dependencies at this step.
        sys.exit(TRY_AGAIN if NETWORK_FAULT.search(output) else 1)


def build() -> None:
    os.environ.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", str(len(os.sched_getaffinity(0))))
    succeeded, output = _cmake("--build", str(BUILD))
    if not succeeded:
        sys.exit(_first_error(output))


def plain(text: str) -> str:
    """Without colours, and without the folders that differ from host to host."""
    return re.sub(r"\x1b\[[\d;]*[mK]", "", text).replace(f"{SOURCE}/", "").replace(f"{ENV}/", "")


def _cmake(*arguments: str) -> tuple[bool, str]:
    """Shows CMake's output as it comes, and returns it too."""
    output = bytearray()
    with subprocess.Popen(["cmake", *arguments], cwd=SOURCE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as cmake:
        assert cmake.stdout is not None
        for line in cmake.stdout:
            sys.stdout.buffer.write(line.rstrip(b"\n") + b"\n")
            sys.stdout.buffer.flush()
            output += line
    return cmake.returncode == 0, plain(output.decode(errors="replace"))


def _first_error(output: str) -> str:
    for pattern in _ERRORS:
        if error := re.search(pattern, output, re.MULTILINE):
            return " ".join(error[0].split())[:_MAX_CAUSE_CHARACTERS]
    return "error: cmake failed, and printed nothing"
