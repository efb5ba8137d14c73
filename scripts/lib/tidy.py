"""Runs clang-tidy on every source of a finished build, and skips what has passed before with the same inputs.

Most of clang-tidy's time goes into library headers, so each target's sources are checked together as one unit.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

TIDY = "clang-tidy-19"
ROOT = Path.cwd()


@dataclass
class Target:
    sources: list[Path] = field(default_factory=list)
    objects: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)

    @property
    def config(self) -> Path:
        # A folder's own file inherits from the root's, which is above the build directory too.
        return next(path for folder in self.sources[0].parents if (path := folder / ".clang-tidy").exists())


def sources_in(unit: Path) -> list[Path]:
    """A unity build compiles generated files that only include the real ones."""
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name) for name in re.findall(r'^#include "(.*)"', unit.read_text(), re.MULTILINE)]


def read_targets(build: Path) -> list[Target]:
    targets: dict[str, Target] = defaultdict(Target)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if ours := [source for source in sources_in(Path(entry["file"])) if not source.is_relative_to(build)]:
            words = shlex.split(entry["command"])
            output = os.path.relpath(Path(entry["directory"], words[words.index("-o") + 1]), build)
            target = targets[output.partition(".dir/")[0]]
            target.sources += ours
            target.objects.append(output)
            # What follows is g++'s precompiled header, which clang cannot read.
            target.flags = words[1 : words.index("-Winvalid-pch")]
    return list(targets.values())


def unchecked(targets: list[Target]) -> list[Path]:
    listing = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard", "*.cc"], text=True)
    present = {ROOT / name for name in listing.splitlines() if Path(name).exists()}
    return sorted(present - {source for target in targets for source in target.sources})


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def fingerprint(build: Path, target: Target, checks: str) -> str:
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps", *target.objects], text=True)
    inputs = {build / line.strip() for line in listing.splitlines() if line[:1] == " " and "CMakeFiles/" not in line}
    inputs |= {Path(__file__), ROOT / ".clang-tidy", target.config}
    version = subprocess.check_output([TIDY, "--version"], text=True).splitlines()[0]
    text = "\n".join([version, checks, *target.flags, *sorted(set(map(digest, inputs)))]).replace(str(ROOT), "")
    return hashlib.sha256(text.encode()).hexdigest()


def check(build: Path, cache: Path, checks: str, target: Target) -> bool:
    passed = cache / fingerprint(build, target, checks)
    if passed.exists():
        return True
    # The static analyzer looks into included sources only if the file's name starts like this.
    combined = build / f"UnifiedSource-{passed.name}.cc"
    combined.write_text("".join(f'#include "{source}"  // NOLINT\n' for source in sorted(target.sources)))
    options = ["--quiet", f"--config-file={target.config}", f"--checks={checks}"]
    command = [TIDY, *options, str(combined), "--", *target.flags]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    combined.unlink()
    if result.returncode == 0:
        passed.touch()
    else:
        print(result.stdout, flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", default="", help="laid over those in .clang-tidy")
    parser.add_argument("build", type=lambda name: Path(name).resolve())
    parser.add_argument("cache", type=Path)
    options = parser.parse_args()

    targets = sorted(read_targets(options.build), key=lambda target: -len(target.sources))
    if missed := unchecked(targets):
        print("No target builds these, so clang-tidy cannot check them:", *missed, sep="\n  ", file=sys.stderr)
        return 1
    options.cache.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(functools.partial(check, options.build, options.cache, options.checks), targets))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
