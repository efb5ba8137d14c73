"""Lists a project's test files, or runs a selection of their cases, each exactly once."""

from __future__ import annotations

import dataclasses
import time
from collections import defaultdict
from collections.abc import Iterable

from harrow_task import Selection, write_row
from pytest_runner import results
from pytest_runner.collection import Collected, Item, collect, give_up
from pytest_runner.process import Ended, Process, Pytest
from pytest_runner.results import Report, Result

_INTERNAL_ERROR = 3
_MIN_EXIT_SECONDS = 10


def discover(pytest: Pytest) -> dict[str, int]:
    """Each file that has a test or a problem, with the number of devices that it needs."""
    with collect(pytest, None) as (process, collected):
        process.answer([])
        _await_end(pytest, process)
        process.print_output()
    models = dict.fromkeys(collected.problems, 1)
    for item in collected.items:
        models[item.model] = max(models.get(item.model, 1), item.devices)
    for model, problem in collected.problems.items():
        print(f"{model}: {problem.outcome}: {problem.message}")
    return dict(sorted(models.items()))


def run(pytest: Pytest, selections: Iterable[Selection]) -> None:
    """Writes a row for each selected case. Every process settles at least one, so this ends."""
    pending = {selection.model: selection for selection in selections}
    while pending:
        with collect(pytest, pending) as (process, collected):
            _write_absent(pending.values(), collected)
            chosen = {
                index: item
                for index, item in enumerate(collected.items)
                if item.model in pending and item.case in pending[item.model]
            }
            process.answer(list(chosen))
            done = _run_items(pytest, process, chosen)
        left = _cases_by_model(set(chosen.values()) - done)
        pending = {model: Selection(model, cases=frozenset(cases)) for model, cases in left.items()}


def _write_absent(selections: Iterable[Selection], collected: Collected) -> None:
    """Accounts for what was selected and not collected."""
    found = _cases_by_model(collected.items)
    for selection in selections:
        model, problem = selection.model, collected.problems.get(selection.model)
        if problem and problem.outcome == "skip" and model in found:
            problem = None
        absent = sorted((selection.cases or frozenset()) - found.get(model, set()))
        if problem and (absent or selection.cases is None):
            problem.write(model, None)
        elif selection.whole and model not in found:
            write_row(model, None, "skip", message="no test in this file is selected")
        for case in absent:
            cause = problem.message if problem else "its name may differ from one process to the next"
            write_row(model, case, "error", message=f"pytest did not collect it this time: {cause}", seconds=0)


def _run_items(pytest: Pytest, process: Process, chosen: dict[int, Item]) -> set[Item]:
    """Follows the process to its end, and returns the items that now have a row."""
    done: set[Item] = set()
    intended_code = None
    while True:
        process.allow(max(pytest.case_timeout, _MIN_EXIT_SECONDS))
        try:
            event = process.next_event()
        except Ended as ended:
            if chosen and not done:
                give_up(process, ended)
            if done and (ended.code != intended_code or ended.code == _INTERNAL_ERROR):
                _write_stray_death(results.of_death(process, ended), {item.model for item in done})
            process.print_output()
            return done
        if event["event"] == "finished":
            intended_code = event["code"]
        elif event["event"] == "begin":
            process.print_output()
            item = chosen[event["index"]]
            done.add(item)
            if not _run_item(pytest, process, item):
                return done


def _run_item(pytest: Pytest, process: Process, item: Item) -> bool:
    """Writes the item's row, and returns whether the process goes on."""
    process.allow(pytest.case_timeout)
    start = time.monotonic()
    reports = []
    try:
        while (event := process.next_event())["event"] == "report":
            reports.append(Report(**event["report"]))
    except Ended as ended:
        results.of_death(process, ended, reports).write(item.model, item.case, time.monotonic() - start)
        return False
    result = results.of_reports(reports, process.take_output(), passed=event["passed"])
    result.write(item.model, item.case, event["seconds"])
    if event["last"]:
        _await_end(pytest, process)
        process.print_output()
    return not event["last"]


def _write_stray_death(death: Result, models: set[str]) -> None:
    """Nothing tells which file made the process die outside any case, as at its exit, so all that ran share it."""
    how, newline, stack = death.message.partition("\n")
    shared = f", in a process that ran {len(models)} files" if len(models) > 1 else ""
    death = dataclasses.replace(death, message=f"{how} outside any case{shared}{newline}{stack}")
    for model in sorted(models):
        death.write(model, None)
        death = dataclasses.replace(death, log="")


def _await_end(pytest: Pytest, process: Process) -> None:
    """Leaves pytest time to tear its fixtures down."""
    process.allow(max(pytest.case_timeout, _MIN_EXIT_SECONDS))
    try:
        while True:
            process.next_event()
    except Ended:
        return


def _cases_by_model(items: Iterable[Item]) -> dict[str, set[str]]:
    cases = defaultdict(set)
    for item in items:
        cases[item.model].add(item.case)
    return dict(cases)
