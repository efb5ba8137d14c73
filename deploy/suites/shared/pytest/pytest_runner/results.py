"""Turns what pytest reported about a case or a file into a row, and a block of the log."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from harrow_task import print_case, write_row
from pytest_runner import causes
from pytest_runner.process import Ended, Process

_FAILED_STATUS = {"setup": "setup_error", "teardown": "teardown_error"}


@dataclass(frozen=True)
class Report:
    """One phase of a test, one subtest, or the collection of a file."""

    outcome: str
    summary: str
    text: str
    phase: str = ""
    xfail: str | None = None
    sections: Sequence[tuple[str, str]] = ()

    @property
    def log(self) -> str:
        # The traceback of an expected failure is of no interest.
        return _joined(["" if self.outcome == "skipped" else self.text, _titled(self.sections)])


@dataclass(frozen=True)
class Result:
    outcome: str
    message: str = ""
    status: str = ""
    log: str = ""

    def write(self, model: str, case: str | None, seconds: float | None = None) -> None:
        write_row(model, case, self.outcome, status=self.status, message=self.message, seconds=seconds)
        if self.log:
            print_case(model, case or "", self.log)


def of_reports(reports: Sequence[Report], output: str, *, passed: bool) -> Result:
    """`reports` lacks the quiet passes, so `passed` says whether the test's call was one."""
    log = _joined([*(report.log for report in reports), output])
    reruns = [index for index, report in enumerate(reports) if report.outcome == "rerun"]
    last_try = reports[reruns[-1] + 1 :] if reruns else reports
    for report in last_try:
        if report.outcome == "failed":
            message = causes.of_failure(report.summary, report.text)
            return Result("fail", message, _FAILED_STATUS.get(report.phase, ""), log or message)
    for report in last_try:
        if report.phase == "subtest":
            continue
        if report.xfail is not None:
            outcome, status = ("skip", "xfail") if report.outcome == "skipped" else ("pass", "xpass")
            return Result(outcome, report.xfail, status, log)
        if report.outcome == "skipped":
            return Result("skip", report.summary.removeprefix("Skipped: "), log=log)
    if not passed:
        return Result("skip", "pytest reported no outcome for it", log=log)
    if reruns:
        return Result("pass", causes.of_failure(reports[reruns[0]].summary, reports[reruns[0]].text), "rerun", log)
    return Result("pass", log=log)


def of_death(process: Process, ended: Ended, reports: Sequence[Report] = ()) -> Result:
    output = process.take_output()
    log = _joined([*(report.log for report in reports), _titled(process.captured()), output, str(ended)])
    return Result(ended.outcome, causes.of_death(str(ended), output), log=log)


def _titled(sections: Iterable[tuple[str, str]]) -> str:
    return _joined(f"--- {title} ---\n{text}" for title, text in sections if text)


def _joined(parts: Iterable[str]) -> str:
    return "\n".join(part.rstrip("\n") for part in parts if part)
