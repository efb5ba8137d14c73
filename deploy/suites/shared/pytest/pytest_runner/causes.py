"""Finds in pytest's output what a message should say. Harrow groups failures by how their messages start."""

from __future__ import annotations

import re

_THREAD = re.compile(r"(Current thread|Thread) 0x.*\n((?:  .*\n)+)")
_MACHINERY = re.compile(r'File "(<frozen |.*/(_pytest|pluggy|pytest|importlib)/|.*/(runpy|harrow_plugin)\.py")')
_CHECKOUT = re.compile(r'(?<=File ").*?/env/checkout/')
# In order of preference: a broken conftest.py, a wrong option, and pytest's other refusals.
_REFUSALS = (
    r"(?m)^ImportError while loading conftest '(?P<where>.*)'\.$(?s:.*)^E   (?P<what>[\w.]+(:.*)?)$",
    r"(?m)^ERROR: usage: (?s:.*?)^\S.*?: error: (?P<what>.*)",
    r"(?m)^ERROR: (?P<what>.*)",
    r"(?m)^!+ (_pytest\.outcomes\.)?(?P<what>Exit: .*?) !+$",
    r"(?ms).*^INTERNALERROR> (?P<what>[\w.]+: [^\n]*)",
)


def of_failure(summary: str, text: str) -> str:
    """The error itself. pytest gives no summary for a doctest, a missing fixture or a failed import."""
    if summary:
        return f"AssertionError: {summary}" if summary.startswith("assert ") else summary
    if doctest := re.search(r"(?m)^(UNEXPECTED EXCEPTION: .*|(Expected|Differences )(?s:.*)(?=\n\n))", text):
        return doctest[0].removeprefix("UNEXPECTED EXCEPTION: ")
    if marked := re.findall(r"(?m)(?:^E .*\n?)+", text):
        lines = [line[4:] for line in marked[-1].splitlines()]
        # A SyntaxError comes after the indented lines that show its place.
        first = next((index for index, line in enumerate(lines) if line[:1].strip()), 0)
        return "\n".join(lines[first:]).strip()
    return text.strip()


def of_death(how: str, output: str) -> str:
    """How the process ended, and then the project's part of the stack that faulthandler printed."""
    threads = _THREAD.findall(output)
    # No thread is current if a library's own thread crashed. The main thread is printed last.
    stacks = [stack for kind, stack in threads if kind == "Current thread"] or [stack for _, stack in threads]
    frames = stacks[-1].splitlines() if stacks else []
    return "\n".join([how, *(_CHECKOUT.sub("", frame) for frame in frames if not _MACHINERY.search(frame))])


def of_refusal(output: str) -> str:
    """One line on why pytest exited without running anything."""
    for pattern in _REFUSALS:
        if found := re.search(pattern, output):
            where = found.groupdict().get("where")
            return f"{found['what']} (in {where})" if where else found["what"]
    return output.strip().rpartition("\n")[2].strip("= ")
