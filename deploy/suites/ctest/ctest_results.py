"""Puts CTest's judgement of each test into Harrow's terms."""

from __future__ import annotations

import re
from dataclasses import dataclass
from xml.etree import ElementTree

from ctest_build import plain
from ctest_command import Report

_SIGNALS = {
    "SEGFAULT": "SIGSEGV",
    "ILLEGAL": "SIGILL",
    "INTERRUPT": "SIGINT",
    "NUMERICAL": "SIGFPE",
    "Bus error": "SIGBUS",
    "Subprocess aborted": "SIGABRT",
    "Subprocess killed": "SIGKILL",
    "Subprocess terminated": "SIGTERM",
}
_NOT_A_CRASH = ("", "Failed", "Completed")  # The first and last are for a test that its output or WILL_FAIL failed.

# GoogleTest and Catch2 give the place on one line, and what happened on the next ones.
_FAILED_CHECK = re.compile(r"^.*: (Failure|FAILED:)$(\n.+){1,3}", re.MULTILINE)
_ERROR = re.compile(r"(error|exception|fatal):|assertion.*failed|:FAIL\b", re.IGNORECASE)
_MAX_CAUSE_CHARACTERS = 500


@dataclass(frozen=True)
class Result:
    name: str
    outcome: str
    status: str
    message: str
    seconds: float
    output: str


def read_results(report: Report) -> list[Result]:
    # Test.xml has only the last try of `--repeat until-pass`.
    failed_once = set(re.findall(r"(?m)^[ \d/]*Test +#\d+: (.*) \.+\n?\*\*\*", report.log))
    return [_read(test, failed_once) for test in ElementTree.fromstring(report.xml).iterfind("Testing/Test")]


def _read(test: ElementTree.Element, failed_once: set[str]) -> Result:
    name = test.findtext("Name", "")
    facts = {fact.get("name", ""): fact.findtext("Value", "") for fact in test.iterfind("Results/NamedMeasurement")}
    output = test.findtext("Results/Measurement/Value", "").replace("[NON-XML-CHAR-0x1B]", "\x1b").strip("\n")
    outcome, status, message = _judge(test.get("Status", ""), facts, _cause(plain(output)))
    if outcome == "pass" and name in failed_once:
        status = "rerun"
    return Result(name, outcome, status, message, float(facts.get("Execution Time", 0)), output)


def _judge(state: str, facts: dict[str, str], cause: str) -> tuple[str, str, str]:
    """The outcome, status and message."""
    completion = facts.get("Completion Status", "")
    ending = facts.get("Exit Code", "")
    if state == "passed":
        return "pass", "", ""
    if completion == "Disabled":
        return "skip", "disabled", ""
    if completion.startswith("SKIP_"):
        return "skip", "skipped", cause or completion
    if state == "notrun" or ending == "BAD_COMMAND":
        return "fail", "notrun", cause or completion
    if ending == "Timeout":
        return "timeout", "", "ran past its time limit"
    if ending not in _NOT_A_CRASH:
        return "crash", "", _joined(f"killed by {_SIGNALS.get(ending, ending)}", cause)
    if reason := " ".join(facts.get("Fail Reason", "").split()):
        return "fail", "", _joined(reason, cause)
    if facts.get("Exit Value") == "0":
        return "fail", "", "exited with 0, but WILL_FAIL is set"
    return "fail", "", cause or f"exited with {facts.get('Exit Value')}, and printed nothing"


def _cause(output: str) -> str:
    """The first failed check, or else the last line that names an error, or else the last line."""
    if check := _FAILED_CHECK.search(output):
        lines = [check[0]]
    else:
        lines = output.strip().splitlines()
        lines = [line for line in lines if _ERROR.search(line[:_MAX_CAUSE_CHARACTERS])] or lines or [""]
    return " ".join(lines[-1].split())[:_MAX_CAUSE_CHARACTERS]


def _joined(what: str, cause: str) -> str:
    return f"{what}: {cause}" if cause else what
