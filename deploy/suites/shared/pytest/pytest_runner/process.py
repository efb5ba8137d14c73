"""One pytest process: the events that its plugin sends, what it prints, and how it ends."""

from __future__ import annotations

import contextlib
import json
import os
import select
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Event = dict[str, Any]

# It makes the plugin print the stack, and then ends the process without a core dump. Tests leave it alone.
_STOP_SIGNAL = signal.SIGRTMAX - 1
_STOP_SECONDS = 5
# Events gather for this long. Waking for each would take the processor from a suite of quick tests.
_GATHER_SECONDS = 0.01
_POLL_SECONDS = 0.1
_MAX_OUTPUT_BYTES = 4 << 20


def after_the_file(node_id: str) -> str:
    return node_id.partition("::")[2] or node_id


@dataclass(frozen=True)
class Pytest:
    """A command line, and how Harrow names what it collects. A model is a file's path from `folder`."""

    python: Path
    arguments: Sequence[str]
    folder: Path
    case_timeout: float
    case_name: Callable[[str], str] = after_the_file

    def path_of(self, model: str) -> str:
        return os.path.normpath(self.folder / model)


class Ended(Exception):  # noqa: N818
    """The process is gone, and has no more events."""

    def __init__(self, code: int, exceeded_seconds: float | None) -> None:
        self.code = code
        self.exceeded_seconds = exceeded_seconds

    @property
    def outcome(self) -> str:
        return "timeout" if self.exceeded_seconds else "crash"

    def __str__(self) -> str:
        if self.exceeded_seconds:
            return f"timed out after {self.exceeded_seconds:g}s"
        if self.code >= 0:
            return f"exited with code {self.code}"
        names = {known.value: known.name for known in signal.Signals}
        return f"killed by {names.get(-self.code, f'signal {-self.code}')}"


class Process:
    def __init__(self, child: subprocess.Popen[bytes], channel: socket.socket, output: int) -> None:
        self._child = child
        self._channel = channel
        self._events: deque[Event] = deque()
        self._partial_line = bytearray()
        self._output = output
        self._output_taken = 0
        self._output_reached = 0
        self._captures: list[int] = []
        self._allowed_seconds = 0.0
        self._deadline = 0.0

    def allow(self, seconds: float) -> None:
        """Sets the time limit, from now."""
        self._allowed_seconds = seconds
        self._deadline = time.monotonic() + seconds

    def next_event(self) -> Event:
        """Raises Ended instead, once the process has exited, or has been stopped at the time limit."""
        while not self._events:
            # Asked first, so that what it sent before its end is still read.
            has_exited, seconds_late = self._has_exited(), time.monotonic() - self._deadline
            # A test that hangs may also report subtests without end.
            if self._receive(0 if has_exited else _POLL_SECONDS) and (has_exited or seconds_late < _STOP_SECONDS):
                continue
            if has_exited or seconds_late > 0:
                raise self._end(is_late=not has_exited)
        event = self._events.popleft()
        self._output_reached = event["offset"]
        return event

    def answer(self, value: object) -> None:
        # If it has died, the next event says so.
        with contextlib.suppress(ConnectionError):
            self._channel.sendall(f"{json.dumps(value)}\n".encode())

    def take_output(self) -> str:
        """What pytest did not capture, from the last call up to the last event, or to the process's end."""
        start, self._output_taken = self._output_taken, self._output_reached
        return _read(self._output, start, self._output_reached)

    def captured(self) -> list[tuple[str, str]]:
        """What pytest had captured, and not yet reported, when it died."""
        return [
            (f"Captured {name}", _read(capture, 0, os.fstat(capture).st_size))
            for name, capture in zip(("stdout", "stderr"), self._captures)  # noqa: B905
            if not os.path.sameopenfile(capture, self._output)
        ]

    def print_output(self) -> str:
        output = self.take_output()
        if output:
            sys.stdout.buffer.write(output.removesuffix("\n").encode() + b"\n")
            sys.stdout.buffer.flush()
        return output

    def close(self) -> None:
        self._kill()
        for capture in self._captures:
            os.close(capture)

    def _receive(self, timeout_seconds: float) -> bool:
        if not self._partial_line:
            time.sleep(_GATHER_SECONDS)
        if not select.select([self._channel], [], [], timeout_seconds)[0]:
            return False
        try:
            data, descriptors, _, _ = socket.recv_fds(self._channel, 1 << 18, 2)
        except ConnectionResetError:
            data, descriptors = b"", []
        self._captures += descriptors
        self._partial_line += data
        if not data or b"\n" in data:
            *lines, rest = self._partial_line.split(b"\n")
            self._partial_line = rest if data else bytearray()
            self._events.extend(map(json.loads, lines))
        return bool(data)

    def _has_exited(self) -> bool:
        # It is not reaped, so that its id still stands for its group.
        return os.waitid(os.P_PID, self._child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None

    def _end(self, *, is_late: bool) -> Ended:
        if is_late:
            os.kill(self._child.pid, _STOP_SIGNAL)
            deadline = time.monotonic() + _STOP_SECONDS
            while not self._has_exited() and time.monotonic() < deadline:
                time.sleep(_GATHER_SECONDS)
        self._kill()
        self._output_reached = os.fstat(self._output).st_size
        return Ended(self._child.returncode, self._allowed_seconds if is_late else None)

    def _kill(self) -> None:
        """Also ends what its tests started, which may hold the card that the next process needs."""
        if self._child.returncode is None:
            os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()


@contextlib.contextmanager
def start(pytest: Pytest, only: Collection[str] | None, left_out: Collection[str]) -> Iterator[Process]:
    """Starts a pytest that collects the models in `only`, or else all, except for those in `left_out`."""
    ours, theirs = socket.socketpair()
    with ours, theirs, tempfile.TemporaryDirectory() as name, Path(name, "output").open("a+b") as output:
        scratch = Path(name)
        # Through variables, so that sys.argv is that of a direct run. The plugin restores them.
        options = shlex.join(["-p", "harrow_plugin", "-o", f"cache_dir={scratch / 'cache'}", "--color=no"])
        variables = {
            "PYTEST_ADDOPTS": f"{options} {os.environ.get('PYTEST_ADDOPTS', '')}",
            "PYTHONPATH": os.pathsep.join(filter(None, [name, os.environ.get("PYTHONPATH")])),
        }
        request = {
            "channel": theirs.fileno(),
            "stop_signal": _STOP_SIGNAL,
            "variables": {variable: os.environ.get(variable) for variable in variables},
            "only": None if only is None else [pytest.path_of(model) for model in only],
            "left_out": [pytest.path_of(model) for model in left_out],
        }
        (scratch / "request.json").write_text(json.dumps(request))
        shutil.copyfile(Path(__file__).with_name("plugin.py"), scratch / "harrow_plugin.py")
        child = subprocess.Popen(
            [pytest.python, "-u", "-m", "pytest", *pytest.arguments],
            cwd=pytest.folder,
            env=_defaults(scratch) | os.environ | variables | {"PWD": str(pytest.folder)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[theirs.fileno()],
            preexec_fn=os.setpgrp,
        )
        theirs.close()
        with contextlib.closing(Process(child, ours, output.fileno())) as process:
            yield process


def _defaults(scratch: Path) -> dict[str, str]:
    return {
        # Cases that are parametrized over a set must mean the same in each process that runs a part of them.
        "PYTHONHASHSEED": "1",
        # Tasks share the checkout, and pytest-cov would read and delete the others' files there.
        "COVERAGE_FILE": str(scratch / "coverage"),
    }


def _read(descriptor: int, start: int, stop: int) -> str:
    """A test that hangs may print without end, so this keeps only the last part."""
    if stop <= start:
        return ""
    omitted = max(0, stop - start - _MAX_OUTPUT_BYTES)
    text = os.pread(descriptor, stop - start - omitted, start + omitted).decode(errors="replace")
    return f"[{omitted:,} bytes omitted]\n{text}" if omitted else text
