"""Runs clang-tidy on every source of a finished build, and skips what has passed before with the same inputs.

Most of clang-tidy's time goes into library headers, so all of a program's targets that need checking are checked
together as one unit. Names that are private to a file must therefore differ within its namespace.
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


def unit_of(target: Target) -> Path:
    source = target.sources[0].relative_to(ROOT)
    # Several tests' targets have a main function.
    return source if source.parts[0] == "tests" else Path(source.parts[0])


def check(build: Path, checks: str, unit: dict[Path, Target]) -> bool:
    """`unit` has each target under the file that records its pass."""
    targets = list(unit.values())
    sources = sorted(source for target in targets for source in target.sources)
    flags = max((target.flags for target in targets), key=len)
    flags += [flag for target in targets for flag in target.flags if flag.startswith("-D") and flag not in flags]
    # The static analyzer looks into included sources only if the file's name starts like this.
    combined = build / f"UnifiedSource-{next(iter(unit)).name}.cc"
    combined.write_text("".join(f'#include "{source}"  // NOLINT\n' for source in sources))
    options = ["--quiet", f"--config-file={targets[0].config}", f"--checks={checks}"]
    command = [TIDY, *options, str(combined), "--", *flags]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    combined.unlink()
    if result.returncode != 0:
        print(result.stdout, flush=True)
        return False
    for passed in unit:
        passed.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", default="", help="laid over those in .clang-tidy")
    parser.add_argument("build", type=lambda name: Path(name).resolve())
    parser.add_argument("cache", type=Path)
    options = parser.parse_args()

    targets = read_targets(options.build)
    if missed := unchecked(targets):
        print("No target builds these, so clang-tidy cannot check them:", *missed, sep="\n  ", file=sys.stderr)
        return 1
    options.cache.mkdir(parents=True, exist_ok=True)
    units: dict[Path, dict[Path, Target]] = defaultdict(dict)
    for target in targets:
        if not (passed := options.cache / fingerprint(options.build, target, options.checks)).exists():
            units[unit_of(target)][passed] = target
    largest_first = sorted(units.values(), key=lambda unit: -sum(len(target.sources) for target in unit.values()))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(functools.partial(check, options.build, options.checks), largest_first))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
