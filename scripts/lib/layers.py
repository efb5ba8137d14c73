"""Holds the C++ to the shape that docs/internals/architecture.md explains.

Includes point one way between folders, no modules include each other, and no folder grows too large to take in.
"""

import graphlib
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# Each part's folders, from the bottom up. A folder may include those in the rows above its own, and all of common/.
LAYERS = {
    "common": [
        ["base"],
        ["model", "supervision", "program", "rpc"],
        ["formats", "bisect"],
    ],
    "coordinator": [
        ["scheduler", "verdict", "health"],
        ["store/files", "store/sql"],
        ["store/access", "store/cases", "store/migrations", "store/overview", "store/triggers"],
        ["store"],
        ["planning", "auth"],
        ["judging"],
        ["engine", "query"],
        ["maintenance", "triggers", "pools"],
        ["bisection"],
        ["api"],
        ["service", "web"],
        ["."],
    ],
    "agent": [
        ["devices", "storage"],
        ["health"],
        ["execution"],
        ["link"],
        ["."],
    ],
    "cli": [
        ["arguments"],
        ["output"],
        ["client"],
        ["commands"],
        [f"commands/{task}" for task in ("admin", "expect", "import", "report", "results", "setup")],
        [f"commands/{task}" for task in ("bisect", "jobs", "repro")],
        ["."],
    ],
}
ROW = {
    str(PurePosixPath(part, folder)): number
    for part, rows in LAYERS.items()
    for number, row in enumerate(rows)
    for folder in row
}
PURE = ("coordinator/scheduler", "coordinator/verdict", "coordinator/health")
IMPURE_HEADER = re.compile(r"clock|chrono|thread|file|stream|unistd|sqlite|asio|common/base/(log|process|times|random)")
GRPC_HEADER = re.compile(r"grpc|common/rpc/connection")
MAY_USE_GRPC = ("common/rpc", "coordinator/service", "coordinator", "agent/link", "agent", "cli/client", "cli")
# The rest of engine/ works on the live state.
ENGINE_INTERFACE = re.compile(r"coordinator/engine/(agent_link|engine|job_waits|meters|timeouts|transaction)\.h")
MAX_MODULES = 20


def folder_of(path: str) -> str:
    return str(PurePosixPath(path).parent)


def module_of(path: str) -> str:
    return str(PurePosixPath(path).with_suffix(""))


def part_of(path: str) -> str:
    return path.partition("/")[0]


def includes_of(path: str) -> list[str]:
    return re.findall(r'^#include ["<](.+?)[">]', Path(path).read_text(), re.MULTILINE)


def may_include(folder: str, other: str) -> bool:
    if part_of(folder) != part_of(other):
        return part_of(other) == "common"
    return other == folder or ROW.get(other, sys.maxsize) < ROW[folder]


def objection(folder: str, header: str) -> str | None:
    if ".." in PurePosixPath(header).parts:
        return f"{header} must be named from the repository's root"
    if part_of(header) in (*LAYERS, "tests") and not may_include(folder, folder_of(header)):
        return f"{folder}/ may not depend on {header}"
    if folder_of(header) == "coordinator/engine" != folder and not ENGINE_INTERFACE.fullmatch(header):
        return f"{header} is private to the engine; go through engine::Transaction"
    if folder in PURE and IMPURE_HEADER.search(header):
        return f"{folder}/ is pure, so it may not include {header}"
    if folder not in MAY_USE_GRPC and GRPC_HEADER.search(header):
        return f"{folder}/ may not use gRPC"
    return None


def violations(paths: list[str]) -> Iterator[str]:
    uses: dict[str, set[str]] = defaultdict(set)
    for path in paths:
        if folder_of(path) not in ROW:
            yield f"{path}: its folder has no place in scripts/lib/layers.py"
            continue
        headers = includes_of(path)
        uses[module_of(path)] |= {module_of(header) for header in headers} - {module_of(path)}
        yield from (f"{path}: {reason}" for header in headers if (reason := objection(folder_of(path), header)))

    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as cycle:
        yield "modules include each other: " + " -> ".join(reversed(cycle.args[1]))

    for folder, modules in Counter(map(folder_of, uses)).items():
        if modules > MAX_MODULES:
            yield f"{folder}/ has {modules} modules; split it, so that it has at most {MAX_MODULES}"


if __name__ == "__main__":
    ours = [path for path in sys.argv[1:] if part_of(path) in LAYERS]
    sys.exit("\n".join(violations(ours)) or 0 if ours else "no path is under " + ", ".join(LAYERS))
