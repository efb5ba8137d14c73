"""Reads the logs in a model's folder. The harness itself prints only the name of the stage that failed."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path


def _stage_log(folder: Path, status: str) -> Path:
    return folder / ("inference_comparison.log" if status == "Numerics" else f"{status}.log")


def _tool_log(folder: Path, status: str) -> Path:
    return folder / "detail" / f"{status}.detail.log"


def _lines(log: Path) -> Iterator[str]:
    """One at a time, since a compiler's error can come with a dump of the whole model."""
    if log.is_file():
        with log.open(encoding="utf-8", errors="replace") as file:
            yield from (line.rstrip() for line in file if line.strip())


def _first_exception(log: Path) -> str:
    """The first of a chain is the cause: the harness wraps whatever stops an export in "Failed to Export class"."""
    traceback = dropwhile(lambda line: not line.startswith("Traceback"), _lines(log))
    return next((line for line in traceback if not line.startswith(("Traceback", " "))), "")


def failure_cause(folder: Path, status: str) -> str:
    stage_log, tool_log = _stage_log(folder, status), _tool_log(folder, status)
    return (
        next((line for line in _lines(tool_log) if "error:" in line), "")
        or _first_exception(tool_log)
        or next(_lines(tool_log), "")
        or _first_exception(stage_log)
        or next(_lines(stage_log), "")
    )


def hub_fault(folder: Path, status: str) -> str:
    """What the hub or the network did, if that is why one of the stages that download has failed."""
    log = _stage_log(folder, status)
    if status not in ("setup", "import_model", "construct_inputs") or not log.is_file():
        return ""
    command = [sys.executable, str(Path(__file__).with_name("hub-fault")), str(log)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout.strip()


def print_failure_logs(folder: Path, status: str) -> None:
    for log in (_stage_log(folder, status), _tool_log(folder, status)):
        if log.is_file():
            print(f"\n--- {log.relative_to(folder)} ---", flush=True)
            with log.open("rb") as file:
                shutil.copyfileobj(file, sys.stdout.buffer)
