"""Tells the supervisor what pytest is doing, and runs the tests that it chooses. PYTEST_DONT_REWRITE

A copy of this file is loaded from a folder that also holds request.json. Events are lines of JSON, in this order:

    capture                 with the descriptors of pytest's capture files
    collecting, collected   around each file or class, and with its problem, if any
    items                   every test; the answer is the indexes of those to run
    begin, report, end      for each test, with only the reports that say more than "passed"
    finished                with the code that pytest means to exit with
"""

from __future__ import annotations

import array
import faulthandler
import io
import json
import os
import socket
import sys
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest
from _pytest.main import search_pypath


class Channel:
    """The way to the supervisor. It holds on to what it calls, since tests mock json, os and time."""

    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._socket.set_inheritable(False)
        self._encode = json.JSONEncoder().encode
        self._output = io.FileIO(os.dup(sys.stderr.fileno()), "w")
        self._is_forked = False
        os.register_at_fork(after_in_child=self._leave)

    def send(self, event: str, **fields: Any) -> None:
        """`offset` tells which of the process's output came before the event."""
        if not self._is_forked:
            line = self._encode({"event": event, "offset": self._output.seek(0, io.SEEK_END), **fields})
            self._socket.sendall(f"{line}\n".encode())

    def send_capture(self) -> None:
        descriptors = (socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [1, 2]))
        self._socket.sendmsg([b'{"event": "capture", "offset": 0}\n'], [descriptors])

    def receive(self) -> Any:
        with self._socket.makefile("rb") as lines:
            return json.loads(lines.readline())

    def show_stack_at_death(self, stop_signal: int) -> None:
        faulthandler.enable(self._output)
        faulthandler.register(stop_signal, self._output, chain=True)
        exit_now = os._exit

        def _exit(status: int) -> None:
            if not self._is_forked:
                faulthandler.dump_traceback(self._output)
            exit_now(status)

        # So that it can still be pickled, as the target of a process.
        _exit.__module__, _exit.__qualname__ = "os", "_exit"
        os._exit = _exit  # type: ignore[assignment]

    def _leave(self) -> None:
        self._is_forked = True
        self._socket.close()


class Collection:
    """Collects only the wanted files. Every folder is still entered, since its conftest.py may affect any test."""

    def __init__(self, channel: Channel, only: list[str] | None, left_out: list[str]) -> None:
        self._channel = channel
        self._only = None if only is None else set(only)
        self._left_out = set(left_out)

    def _is_unwanted(self, path: Path) -> bool:
        name = str(path)
        return (name in self._left_out or (self._only is not None and name not in self._only)) and path.is_file()

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        config = session.config

        def path_in(argument: str) -> Path:
            name = argument.partition("::")[0]
            name = (config.option.pyargs and search_pypath(name)) or name
            return Path(os.path.normpath(config.invocation_params.dir / name))

        config.args = [argument for argument in config.args if not self._is_unwanted(path_in(argument))]

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        # To pytest 7, an __init__.py also stands for its package.
        return True if collection_path.name != "__init__.py" and self._is_unwanted(collection_path) else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        if _is_folder(collector) or not self._is_unwanted(collector.path):
            return None
        return pytest.CollectReport(collector.nodeid, "passed", None, [])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True, specname="pytest_make_collect_report")
    def pytest_watch_collector(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        path = collector.path
        if _is_folder(collector):
            scope, path = "folder", path.parent if path.is_file() else path
        else:
            scope = "file" if isinstance(collector, pytest.File) else "class"
            self._channel.send("collecting", path=str(path))
        outcome = yield
        if outcome.excinfo:
            problem = _describe_escape(outcome.excinfo)
            self._channel.send("collected", path=str(path), scope=scope.replace("class", "file"), problem=problem)
        elif not (report := outcome.get_result()).passed:
            self._channel.send("collected", path=str(path), scope=scope, problem=_describe(report, report.sections))
        elif scope != "folder":
            self._channel.send("collected", path=str(path), scope=scope, problem=None)


class Tests:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._clock = time.perf_counter
        self._indexes: dict[int, int] = {}
        self._has_passed = False
        self._sent_sections: set[tuple[str, str]] = set()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, None]:
        items = list(session.items)
        self._indexes = {id(item): index for index, item in enumerate(items)}
        self._channel.send("items", items=[(str(item.path), item.nodeid, _devices(item)) for item in items])
        session.items[:] = [items[index] for index in self._channel.receive()]

        # The supervisor prints each failure as it happens, and a line of progress would pass for a test's output.
        has_terminal = session.config.pluginmanager.has_plugin("terminalreporter")
        writer = session.config.get_terminal_writer() if has_terminal else None
        if writer:
            terminal, writer._file = writer._file, io.StringIO()
        yield
        if writer:
            writer._file = terminal
        session.config.option.tbstyle = "no"

    # Not logstart and logfinish, which a plugin that reruns a test calls each time.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._has_passed = False
        self._sent_sections.clear()
        self._channel.send("begin", index=self._indexes[id(item)])
        start = self._clock()
        outcome = yield
        if outcome.excinfo:
            self._channel.send("report", report=_describe_escape(outcome.excinfo))
        self._channel.send("end", seconds=self._clock() - start, passed=self._has_passed, last=bool(outcome.excinfo))

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._has_passed |= report.passed and report.when == "call"
        # Each report repeats the output of the phases before it.
        sections = [section for section in report.sections if tuple(section) not in self._sent_sections]
        if sections or not report.passed or hasattr(report, "wasxfail"):
            self._sent_sections.update((title, text) for title, text in sections)
            self._channel.send("report", report=_describe(report, sections))


def _is_folder(collector: pytest.Collector) -> bool:
    return isinstance(collector, pytest.Package) or collector.path.is_dir()


def _devices(item: pytest.Item) -> int:
    # A project may have a marker of this name that means something else, such as devices("cuda").
    marker = item.get_closest_marker("devices")
    return marker.args[0] if marker and [type(argument) for argument in marker.args] == [int] else 1


def _describe(report: Any, sections: list[tuple[str, str]]) -> dict[str, Any]:
    """The fields of results.Report."""
    if isinstance(report.longrepr, tuple):
        summary, text = report.longrepr[2], ""
    else:
        summary = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")
        text = report.longreprtext if report.longrepr else ""
    return {
        "outcome": report.outcome,
        "phase": "subtest" if hasattr(report, "context") else report.when,
        "summary": summary,
        "text": text,
        "xfail": str(report.wasxfail) if hasattr(report, "wasxfail") else None,
        "sections": sections,
    }


def _describe_escape(excinfo: Any) -> dict[str, Any]:
    """For an exception that ends the session, such as that of pytest.exit."""
    info = pytest.ExceptionInfo.from_exc_info(excinfo)
    return {"outcome": "failed", "summary": f"{info.typename}: {info.value}", "text": str(info.getrepr(style="native"))}


def _restore_environment(variables: dict[str, str | None]) -> None:
    """A pytest that a test starts must not load this plugin."""
    sys.path.remove(str(Path(__file__).parent))
    for name, value in variables.items():
        if value is None:
            del os.environ[name]
        else:
            os.environ[name] = value


_request = json.loads(Path(__file__).with_name("request.json").read_bytes())
_restore_environment(_request["variables"])
_channel = Channel(_request["channel"])
_channel.show_stack_at_death(_request["stop_signal"])


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, parser: pytest.Parser) -> None:
    # pytest is capturing now, so the standard descriptors are its files, which the supervisor can read after a crash.
    _channel.send_capture()
    early_config.addinivalue_line("markers", "devices(count): how many devices the test needs from Harrow")
    if not early_config.pluginmanager.has_plugin("cacheprovider"):
        parser.addini("cache_dir", "set by Harrow, and unused")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, None]:
    # Every test runs, here, and in no temporary folder that other tasks would empty.
    vars(config.option).update(maxfail=0, continue_on_collection_errors=True, basetemp=None)
    if hasattr(config.option, "numprocesses"):
        vars(config.option).update(numprocesses=0, dist="no", distload=False, tx=[], looponfail=False)
    config.pluginmanager.register(Collection(_channel, _request["only"], _request["left_out"]))
    config.pluginmanager.register(Tests(_channel))
    outcome = yield
    if not outcome.excinfo:
        _channel.send("finished", code=outcome.get_result())
