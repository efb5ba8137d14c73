"""Gets a pytest process through collection, starting another without each file that ends one."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, NoReturn

from pytest_runner import causes, results
from pytest_runner.process import Ended, Process, Pytest, start
from pytest_runner.results import Report, Result

# A short case_timeout must leave time for a conftest.py that imports PyTorch from a cold disk.
_MIN_START_SECONDS = 600
_MAX_NAME_BYTES = 4000


class Item(NamedTuple):
    model: str
    case: str
    devices: int


@dataclass
class Collected:
    items: list[Item] = field(default_factory=list)
    # By model: why all or part of it was not collected.
    problems: dict[str, Result] = field(default_factory=dict)
    # The models that gave no item because of their problem.
    lost: set[str] = field(default_factory=set)


@contextlib.contextmanager
def collect(pytest: Pytest, only: Collection[str] | None) -> Iterator[tuple[Process, Collected]]:
    """Gives a process that waits to hear which items to run. Exits if no file is to blame for the lack of one."""
    collected = Collected()
    while True:
        left_out = set(collected.lost)
        with start(pytest, only, left_out) as process:
            try:
                _follow(pytest, process, only or (), collected)
            except Ended as ended:
                if collected.lost == left_out:
                    give_up(process, ended)
                process.print_output()
            else:
                yield process, collected
                return


def give_up(process: Process, ended: Ended) -> NoReturn:
    output = process.print_output()
    how, *stack = causes.of_death(str(ended), output).splitlines()
    if stack or ended.code < 0:
        cause = f"{how}, at {stack[0].strip()}" if stack else how
    else:
        cause = causes.of_refusal(output) or how
    sys.exit(f"error: pytest ran no test: {cause}")


def _follow(pytest: Pytest, process: Process, only: Collection[str], collected: Collected) -> None:
    model_at = functools.cache(lambda path: os.path.relpath(path, pytest.folder))
    while True:
        process.allow(max(pytest.case_timeout, _MIN_START_SECONDS))
        event = process.next_event()
        if event["event"] == "collecting":
            process.print_output()
            process.allow(pytest.case_timeout)
            model = model_at(event["path"])
            try:
                while (event := process.next_event())["event"] != "collected":
                    pass
            except Ended as ended:
                collected.problems[model] = results.of_death(process, ended)
                collected.lost.add(model)
                raise
        if event["event"] == "collected" and event["problem"]:
            problem = results.of_reports([Report(**event["problem"])], process.take_output(), passed=False)
            if event["scope"] == "folder":
                _note_folder(model_at(event["path"]), problem, only, collected)
            else:
                _note(model_at(event["path"]), problem, collected, is_lost=event["scope"] == "file")
        elif event["event"] == "items":
            collected.items = [
                Item(model_at(path), _bounded(pytest.case_name(node_id)), devices)
                for path, node_id, devices in event["items"]
            ]
            process.print_output()
            return


def _bounded(case: str) -> str:
    """Shortens a name as Harrow would, so that a selection's names match ours."""
    name = case.encode(errors="replace")
    if len(name) <= _MAX_NAME_BYTES:
        return name.decode()
    ending = f"…{hashlib.sha256(name).hexdigest()[:16]}"
    return name[: _MAX_NAME_BYTES - len(ending.encode())].decode(errors="ignore") + ending


def _note(model: str, problem: Result, collected: Collected, *, is_lost: bool) -> None:
    if model not in collected.problems or collected.problems[model].outcome == "skip":
        collected.problems[model] = problem
    if is_lost:
        collected.lost.add(model)


def _note_folder(folder: str, problem: Result, only: Collection[str], collected: Collected) -> None:
    """A folder's problem comes from its conftest.py, and hides which files it holds."""
    if problem.outcome != "skip":
        cause = problem.message.partition("\n")[0]
        sys.exit(f"{problem.log}\nerror: pytest cannot collect the folder {folder}: {cause}")
    for model in only:
        if Path(model).is_relative_to(folder):
            _note(model, problem, collected, is_lost=True)
