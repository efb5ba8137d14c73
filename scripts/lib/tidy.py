"""Runs clang-tidy on a finished build, and skips what has passed before with the same inputs.

Most of clang-tidy's time goes into library headers, so each folder's files are checked together as one unit. Names
that are private to a file must therefore differ within a folder.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TIDY = "clang-tidy-19"
ROOT = Path.cwd()


@dataclass(frozen=True)
class Unit:
    folder: Path
    flags: tuple[str, ...]


def read_units(build: Path) -> dict[Unit, dict[Path, str]]:
    """Our own sources and their object files, grouped by folder and compiler flags."""
    units: dict[Unit, dict[Path, str]] = defaultdict(dict)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        if not source.is_relative_to(build):
            words = shlex.split(entry["command"])
            output = words.index("-o")
            flags = tuple(flag for flag in words[1:output] if flag != "-Wno-restrict")
            units[Unit(source.parent, flags)][source] = words[output + 1]
    return units


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def fingerprint(build: Path, unit: Unit, objects: list[str]) -> str:
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps", *objects], text=True)
    inputs = {build / line.strip() for line in listing.splitlines() if line.startswith(" ")}
    inputs |= {Path(__file__), *ROOT.glob(".clang-tidy"), *unit.folder.glob(".clang-tidy")}
    version = subprocess.check_output([TIDY, "--version"], text=True).splitlines()[0]
    text = "\n".join([version, *unit.flags, *sorted(map(digest, inputs))]).replace(str(ROOT), "")
    return hashlib.sha256(text.encode()).hexdigest()


def check(build: Path, cache: Path, unit: Unit, sources: dict[Path, str]) -> bool:
    passed = cache / fingerprint(build, unit, list(sources.values()))
    if passed.exists():
        return True
    # The static analyzer looks into included sources only if the file's name starts like this.
    combined = build / f"UnifiedSource-{passed.name}.cc"
    combined.write_text("".join(f'#include "{source}"  // NOLINT\n' for source in sorted(sources)))
    # A folder's own file inherits from the root's, which is above the build directory too.
    config = next(path for path in (unit.folder / ".clang-tidy", ROOT / ".clang-tidy") if path.exists())
    command = [TIDY, "--quiet", f"--config-file={config}", str(combined), "--", *unit.flags]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    combined.unlink()
    if result.returncode == 0:
        passed.touch()
    else:
        print(result.stdout, flush=True)
    return result.returncode == 0


def main(build: Path, cache: Path) -> int:
    cache.mkdir(parents=True, exist_ok=True)
    largest_first = sorted(read_units(build).items(), key=lambda item: -len(item[1]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda item: check(build, cache, *item), largest_first))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2])))
