"""Refuses an #include that runs against the order of the folders, which docs/internals/architecture.md explains."""

import re
import sys
from pathlib import Path

# For each folder, the other folders that it may include besides common/. The longest prefix applies.
MAY_INCLUDE = {
    "common/": [],
    "coordinator/scheduler/": [],
    "coordinator/verdict/": [],
    "coordinator/health/": [],
    "coordinator/store/": [],
    "coordinator/farm/": [
        "coordinator/scheduler/",
        "coordinator/verdict/",
        "coordinator/health/",
        "coordinator/store/",
    ],
    "coordinator/pools/": ["coordinator/farm/"],
    "coordinator/service/": ["coordinator/farm/", "coordinator/pools/"],
    "coordinator/triggers/": ["coordinator/farm/"],
    "coordinator/web/": ["coordinator/farm/"],
    "coordinator/": [f"coordinator/{folder}/" for folder in ("farm", "pools", "service", "triggers", "web")],
    "agent/devices/": [],
    "agent/execution/": [],
    "agent/": ["agent/devices/", "agent/execution/"],
    "cli/": [],
}
PURE = ("coordinator/scheduler/", "coordinator/verdict/", "coordinator/health/")
IMPURE_HEADER = re.compile(r"clock|chrono|thread|file|stream|unistd|sqlite|asio|common/base/(log|process|times|random)")
GRPC_HEADER = re.compile(r"grpc|common/rpc/connection")
MAY_USE_GRPC = ("common/", "coordinator/service/", "coordinator/", "agent/", "cli/")


def folder_of(path: str) -> str | None:
    return max((folder for folder in MAY_INCLUDE if path.startswith(folder)), key=len, default=None)


def objection(folder: str, header: str) -> str | None:
    target = folder_of(header)
    if header.startswith("tests/") or target not in (None, folder, "common/", *MAY_INCLUDE[folder]):
        return f"{folder} may not depend on {header}"
    if folder in PURE and IMPURE_HEADER.search(header):
        return f"{folder} is pure, so it may not include {header}"
    if folder not in MAY_USE_GRPC and GRPC_HEADER.search(header):
        return f"{folder} may not use gRPC"
    return None


def main(paths: list[str]) -> int:
    violations = 0
    for path in paths:
        if (folder := folder_of(path)) is None:
            continue
        for number, line in enumerate(Path(path).read_text().splitlines(), start=1):
            include = re.match(r'#include ["<](.+?)[">]', line)
            if include and (reason := objection(folder, include[1])):
                print(f"{path}:{number}: {reason}", file=sys.stderr)
                violations += 1
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
