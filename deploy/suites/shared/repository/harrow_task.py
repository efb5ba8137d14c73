"""What Harrow gives a suite's command, and what it reads back: params, the selection, result rows and the log."""

from __future__ import annotations

import json
import os
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = r"(\d+(?:\.\d+)?)(ms|s|m|h|d)"
_MAX_MESSAGE_CHARACTERS = 4000


def param(name: str) -> str:
    return os.environ[f"HARROW_PARAM_{name.upper()}"]


def arguments(name: str) -> list[str]:
    """The words of a param. Quotes and backslashes work as in a shell, but nothing is expanded."""
    try:
        return shlex.split(param(name))
    except ValueError as error:
        sys.exit(f"error: the param {name} cannot be split into arguments ({str(error).lower()}): {param(name)!r}")


def duration(name: str) -> float:
    """A param such as 90s or 1h30m, in seconds."""
    text = param(name)
    seconds = sum(float(count) * _SECONDS_IN[unit] for count, unit in re.findall(_DURATION_PART, text))
    if not re.fullmatch(f"(?:{_DURATION_PART})+", text) or seconds == 0:
        sys.exit(f"error: the param {name} must be a duration such as 90s, 10m or 1h30m, not {text!r}")
    return seconds


@dataclass(frozen=True)
class Selection:
    """The cases of one model that this process is to run. `case in selection` says whether one is among them."""

    model: str
    start: str | None = None
    stop: str | None = None
    cases: frozenset[str] | None = None

    @property
    def whole(self) -> bool:
        return self.start is None and self.stop is None and self.cases is None

    def __contains__(self, case: str) -> bool:
        if self.cases is not None:
            return case in self.cases
        # Python compares code points, which gives the same order as Harrow's UTF-8 bytes.
        return (self.start is None or self.start <= case) and (self.stop is None or case < self.stop)


def read_selection() -> list[Selection]:
    with Path(os.environ["HARROW_SELECTION"]).open(encoding="utf-8") as file:
        lines = [json.loads(line) for line in file]
    return [
        Selection(
            line["model"], line.get("from"), line.get("to"), frozenset(line["cases"]) if "cases" in line else None
        )
        for line in lines
    ]


def write_list(models: dict[str, int]) -> None:
    """Tells Harrow which models there are, and how many devices each needs."""
    with Path(os.environ["HARROW_LIST"]).open("w", encoding="utf-8") as file:
        for model, devices in models.items():
            print(json.dumps({"model": model, "devices": devices} if devices > 1 else {"model": model}), file=file)


def write_row(
    model: str, case: str | None, outcome: str, *, status: str = "", message: str = "", seconds: float | None = None
) -> None:
    """Appends a result at once, so that it outlives a crash. Without a case, it is about the model as a whole."""
    row = {
        "model": model,
        "case": case,
        "outcome": outcome,
        "status": status or None,
        "message": message[:_MAX_MESSAGE_CHARACTERS] or None,
        "seconds": None if seconds is None else round(seconds, 6),
    }
    with Path(os.environ["HARROW_RESULTS"]).open("a", encoding="utf-8") as file:
        print(json.dumps({key: value for key, value in row.items() if value is not None}), file=file)


def print_case(model: str, case: str, output: str) -> None:
    """Prints the block that `harrow logs --case` shows. The log must be at the start of a line."""
    # A test that prints one of the markers must not end its block, or open another's.
    body = re.sub(r"(?m)^(?=\[harrow: )", " ", output.rstrip("\n"))
    sys.stdout.flush()
    sys.stdout.buffer.write(f"[harrow: case {model}::{case}]\n{body}\n[harrow: end of case]\n".encode(errors="replace"))
    sys.stdout.buffer.flush()
