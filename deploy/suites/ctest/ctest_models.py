"""Groups a project's tests into models, each of which can run without the others."""

from __future__ import annotations

import re
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ctest_build import BUILD, SOURCE
from ctest_command import list_tests
from harrow_task import arguments

_KIND_OF_CLAIM = {
    "FIXTURES_SETUP": "fixture",
    "FIXTURES_REQUIRED": "fixture",
    "FIXTURES_CLEANUP": "fixture",
    "RESOURCE_LOCK": "lock",
}


@dataclass(frozen=True)
class Test:
    name: str
    claims: frozenset[str]  # Itself, its fixtures and its resource locks.
    depends: frozenset[str]
    serial: bool
    devices: int


@dataclass(frozen=True)
class Model:
    tests: list[Test]

    @property
    def name(self) -> str:
        return self.tests[0].name

    @property
    def serial(self) -> bool:
        return any(test.serial for test in self.tests)

    @property
    def devices(self) -> int:
        return max(test.devices for test in self.tests)


def find_models() -> list[Model]:
    """The models that the params `paths` and `args` choose."""
    names = None
    if paths := arguments("paths"):
        # The second listing adds the fixtures that these tests need from other folders.
        names = {test["name"] for test in list_tests(_build_folders(paths))}
    return _group([_read_test(entry) for entry in list_tests(names=names)])


def _build_folders(paths: list[str]) -> set[Path]:
    """Where the source folders in and below `paths` were built. A project is free to choose that."""
    source_of = {}
    for file in BUILD.rglob("CTestTestfile.cmake"):
        if header := re.search(r"(?m)^# Source directory: (.*)$", file.read_text(encoding="utf-8", errors="replace")):
            source_of[file.parent] = Path(header[1])
    folders: set[Path] = set()
    for path in paths:
        root = (SOURCE / path).resolve()
        found = {folder for folder, source in source_of.items() if source.is_relative_to(root)}
        if not found:
            sys.exit(f"error: the param paths names {path!r}, but the build has no CMakeLists.txt in or below it")
        folders |= found
    return folders


def _read_test(entry: dict[str, Any]) -> Test:
    name = entry["name"]
    properties = {item["name"]: item["value"] for item in entry.get("properties", [])}
    claims = {f"{kind} {value}" for key, kind in _KIND_OF_CLAIM.items() for value in properties.get(key, [])}
    counts = [label.removeprefix("devices=") for label in properties.get("LABELS", []) if label.startswith("devices=")]
    for count in counts:
        if not re.fullmatch(r"[1-9][0-9]*", count):
            sys.exit(f"error: the test {name} has the label devices={count}, which is not a number of devices")
    return Test(
        name=name,
        claims=frozenset({f"test {name}", *claims}),
        depends=frozenset(f"test {other}" for other in properties.get("DEPENDS", [])),
        serial=properties.get("RUN_SERIAL", False),
        devices=max(map(int, counts), default=1),
    )


def _group(tests: list[Test]) -> list[Model]:
    """Joins tests that share a claim or depend on each other, by union-find, and keeps CTest's order."""
    parent = {claim: claim for test in tests for claim in test.claims}

    def root(claim: str) -> str:
        while parent[claim] != claim:
            parent[claim] = parent[parent[claim]]
            claim = parent[claim]
        return claim

    for test in tests:
        # As in CTest, depending on a test that is not chosen means nothing.
        for claim in test.claims | {other for other in test.depends if other in parent}:
            parent[root(claim)] = root(f"test {test.name}")
    groups = defaultdict(list)
    for test in tests:
        groups[root(f"test {test.name}")].append(test)
    return [Model(group) for group in groups.values()]
