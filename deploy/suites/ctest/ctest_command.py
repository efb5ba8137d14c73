"""Calls ctest on the shared build folder.

CTest writes to Testing/ in the folder where it starts, even to list tests. So each call starts in a folder of its own,
whose test file includes the project's. The tests keep their own working directories.

That file also gives the chosen tests a label, by which ctest then selects them. Their names would not fit into -R, and
their numbers for -I change with the user's filters.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ctest_build import BUILD, plain
from harrow_task import arguments

_LABEL = "@"  # No word, so that the user's -L and -LE do not match it.
_MAX_OUTPUT_BYTES = 1_000_000

# These need the whole list of tests or an earlier run, or make ctest do something other than run each test.
_REFUSED = re.compile(
    r"-[DIMNSTU].*|--(tests-information|union|rerun-failed|stop-on-failure|show-only|test-dir|preset|script.*"
    r"|dashboard|test-action|test-model|build-and-test)(=.*)?"
)


@dataclass(frozen=True)
class Report:
    xml: bytes  # Test.xml. CTest's JUnit file does not tell a crash or a timeout from a failure.
    log: str


def list_tests(folders: Iterable[Path] = (BUILD,), names: Iterable[str] | None = None) -> list[dict[str, Any]]:
    """The tests of those build folders that `args` lets through, or of these only `names`, with their fixtures."""
    with _starting_point(folders, names) as (folder, command):
        ctest = subprocess.run(
            [*command, "--show-only=json-v1"], cwd=folder, capture_output=True, encoding="utf-8", errors="replace"
        )
    # A project's test files may print before the list, and ctest prints none for some mistakes in its arguments.
    start = re.search(r"(?m)^\{$", ctest.stdout)
    if ctest.returncode != 0 or start is None:
        print(ctest.stdout, flush=True)
        sys.exit(f"error: ctest cannot list the tests: {' '.join(plain(ctest.stderr).split())}")
    tests: list[dict[str, Any]] = json.loads(ctest.stdout[start.start() :])["tests"]
    return tests


def run_tests(names: Iterable[str], timeout_seconds: float) -> Report:
    with _starting_point([BUILD], names) as (folder, command):
        log = folder / "log"
        command += ["-T", "Test", "--no-compress-output", "--no-label-summary", "--output-log", str(log)]
        ctest = subprocess.run([*command, "--timeout", f"{timeout_seconds:.3f}"], cwd=folder)
        xml = next(folder.glob("Testing/*/Test.xml"), None)
        if xml is None:
            sys.exit(f"error: ctest ended with code {ctest.returncode} before it wrote its results")
        return Report(xml.read_bytes(), log.read_text(encoding="utf-8", errors="replace"))


@contextmanager
def _starting_point(folders: Iterable[Path], names: Iterable[str] | None) -> Iterator[tuple[Path, list[str]]]:
    """A folder in which to start ctest, and the command that takes those tests there."""
    command = ["ctest", *_user_arguments()]
    lines = [f"subdirs({_quoted(str(folder))})" for folder in folders]
    if names is not None:
        lines += [f"set_tests_properties({_quoted(name)} PROPERTIES LABELS {_LABEL})" for name in names]
        command += ["-L", f"^{_LABEL}$"]
    settings = [
        f"set(CTEST_CUSTOM_MAXIMUM_PASSED_TEST_OUTPUT_SIZE {_MAX_OUTPUT_BYTES})",
        f"set(CTEST_CUSTOM_MAXIMUM_FAILED_TEST_OUTPUT_SIZE {_MAX_OUTPUT_BYTES})",
        "set(CTEST_CUSTOM_TEST_OUTPUT_TRUNCATION middle)",
        *(f"include({_quoted(str(BUILD / name))} OPTIONAL)" for name in ("CTestCustom.ctest", "CTestCustom.cmake")),
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "CTestTestfile.cmake").write_text("\n".join(lines), encoding="utf-8")
        (folder / "CTestCustom.cmake").write_text("\n".join(settings), encoding="utf-8")
        (folder / "DartConfiguration.tcl").write_text(f"BuildDirectory: {folder}\n", encoding="utf-8")
        yield folder, command


def _user_arguments() -> list[str]:
    words = arguments("args")
    for word in words:
        if _REFUSED.fullmatch(word):
            sys.exit(f"error: the param args may not hold {word}, since Harrow spreads the tests over many ctest calls")
    return words


def _quoted(text: str) -> str:
    return '"' + re.sub(r'([\\"$])', r"\\\1", text) + '"'
