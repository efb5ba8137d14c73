"""The pytest suite's commands, with the real git, pip and pytest. HARROW_TEST_PYTHON names another pytest's Python."""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import textwrap
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from suite_runner import Suite

PYTHON = os.environ.get("HARROW_TEST_PYTHON", sys.executable)
PASSES = "def test_passes(): pass\n"


@dataclass
class Done:
    code: int
    log: str
    lines: list[dict[str, Any]]

    @property
    def last_line(self):
        return self.log.splitlines()[-1]

    @property
    def rows(self):
        assert self.code == 0, self.log
        rows = {"::".join(filter(None, [row["model"], row.get("case")])): row for row in self.lines}
        assert len(rows) == len(self.lines), "a case has two rows"
        return rows

    @property
    def outcomes(self):
        return {name: "/".join(filter(None, [row["outcome"], row.get("status")])) for name, row in self.rows.items()}

    @property
    def blocks(self):
        return dict(re.findall(r"(?ms)^\[harrow: case (.*?)\]\n(.*?)\n\[harrow: end of case\]$", self.log))


class Project:
    def __init__(self, root):
        self.root = root
        self.suite = Suite("pytest")
        self.checkout = root / "env/checkout"
        self.params = self.suite.spec["params"] | {"repo": str(root / "repo"), "python": PYTHON}
        # Whatever plugins the host has would slow every start.
        self.variables = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "SCRATCH": str(root)}
        (root / "env").mkdir()

    def prepare(self, files, **params):
        self.params |= params
        for name, text in files.items():
            (self.root / "repo" / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / "repo" / name).write_text(textwrap.dedent(text).lstrip("\n"))
        git = ["git", "-C", self.root / "repo", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        for words in ("init -q", "add .", "commit -q --no-gpg-sign -m Test"):
            subprocess.run([*git, *words.split()], check=True)
        self.params["ref"] = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
        return self._execute("prepare", "VERSIONS", parse=str)

    def discover(self, **params):
        return self._execute("discover", "LIST", params)

    def run(self, *selection, **params):
        lines = [{"model": line} if isinstance(line, str) else line for line in selection]
        (self.root / "selection").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
        return self._execute("run", "RESULTS", params)

    def run_all(self, **params):
        listed = self.discover(**params)
        assert listed.code == 0, listed.log
        return self.run(*(line["model"] for line in listed.lines), **params)

    def _execute(self, command, written, params=(), parse=json.loads):
        work = Path(tempfile.mkdtemp(dir=self.root))
        (work / "written").touch()
        harrow = {f"PARAM_{name.upper()}": value for name, value in (self.params | dict(params)).items()}
        harrow |= {"ENV": self.root / "env", "SUITE_DIR": self.suite.folder, "SELECTION": self.root / "selection"}
        harrow[written] = work / "written"
        variables = {f"HARROW_{name}": str(value) for name, value in harrow.items()}
        process = subprocess.run(
            [sys.executable, "-B", self.suite.folder / command],
            cwd=work,
            env=os.environ | self.variables | variables | {"TMPDIR": str(work)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
        lines = (work / "written").read_text().splitlines()
        return Done(process.returncode, process.stdout, [parse(line) for line in lines])


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_each_way_in_which_a_case_can_end_has_its_outcome_and_its_cause(project):
    tests = '''
        import unittest, pytest

        @pytest.fixture
        def bad_setup(): raise OSError("no card")
        @pytest.fixture
        def bad_teardown():
            yield
            raise OSError("card lost")

        def test_quiet(): pass
        def test_prints(): print("hello")
        def test_fails(): print("before"); assert 1 == 2
        def test_skips(): pytest.skip("no float64")
        def test_setup(bad_setup): pass
        def test_teardown(bad_teardown): pass
        def test_fixture(absent): pass
        @pytest.mark.xfail(reason="known")
        def test_xfail(): assert False
        @pytest.mark.xfail
        def test_xpass(): pass
        @pytest.mark.xfail(strict=True, reason="mended")
        def test_strict(): pass
        @pytest.mark.parametrize("text", ["a::b"])
        def test_id(text): pass
        class TestUnit(unittest.TestCase):
            def test_subtests(self):
                for number in range(3):
                    with self.subTest(number): self.assertNotEqual(number, 1)
        def documented():
            """
            >>> 1 + 1
            3
            """
    '''
    project.prepare({"test_a.py": tests}, args="--doctest-modules")

    done = project.run("test_a.py")

    assert {name[11:]: (done.outcomes[name], row.get("message")) for name, row in done.rows.items()} == {
        "test_quiet": ("pass", None),
        "test_prints": ("pass", None),
        "test_fails": ("fail", "AssertionError: assert 1 == 2"),
        "test_skips": ("skip", "no float64"),
        "test_setup": ("fail/setup_error", "OSError: no card"),
        "test_teardown": ("fail/teardown_error", "OSError: card lost"),
        "test_fixture": ("fail/setup_error", "fixture 'absent' not found"),
        "test_xfail": ("skip/xfail", "known"),
        "test_xpass": ("pass/xpass", None),
        "test_strict": ("fail", "[XPASS(strict)] mended"),
        "test_id[a::b]": ("pass", None),
        "TestUnit::test_subtests": ("fail", "AssertionError: 1 == 1"),
        "test_a.documented": ("fail", "Expected:\n    3\nGot:\n    2"),
    }
    assert all(row["seconds"] > 0 for row in done.lines)
    assert done.blocks["test_a.py::test_prints"] == "--- Captured stdout call ---\nhello"
    assert re.search(r"(?s)E +assert 1 == 2.*---\nbefore$", done.blocks["test_a.py::test_fails"])
    assert "test_a.py::test_quiet" not in done.blocks


def test_a_case_that_ends_the_process_costs_only_itself(project):
    tests = """
        import ctypes, os, resource, subprocess, sys, threading, pytest

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

        @pytest.fixture(autouse=True)
        def counted(request):
            print("set up")
            with open(os.environ["SCRATCH"] + "/ran", "a") as ran: print(request.node.name, file=ran)

        def test_first(): pass
        def test_segfault(): print("last words"); ctypes.string_at(0)
        def test_exit(): os._exit(0)
        def test_hang():
            child = subprocess.Popen(["tail", "-f", "/dev/null"])
            print("child", child.pid)
            threading.Event().wait()
        def test_pytest_exit(): pytest.exit("no card")
        def test_last(): pass
    """
    project.prepare({"test_a.py": tests, "test_b.py": PASSES}, case_timeout="2s")

    done = project.run("test_a.py", "test_b.py")

    assert {name: row["outcome"] for name, row in done.rows.items()} == {
        "test_a.py::test_first": "pass",
        "test_a.py::test_segfault": "crash",
        "test_a.py::test_exit": "crash",
        "test_a.py::test_hang": "timeout",
        "test_a.py::test_pytest_exit": "fail",
        "test_a.py::test_last": "pass",
        "test_b.py::test_passes": "pass",
    }
    assert (project.root / "ran").read_text().split() == re.findall(r"def (test_\w+)", tests)
    for case, how in {
        "segfault": "killed by SIGSEGV",
        "exit": "exited with code 0",
        "hang": "timed out after 2s",
    }.items():
        message = done.rows[f"test_a.py::test_{case}"]["message"]
        assert re.fullmatch(rf'{how}\n(.*\n)*  File ".*test_a.py", line \d+ in test_{case}', message)
    assert done.rows["test_a.py::test_pytest_exit"]["message"] == "Exit: no card"
    assert re.search(r"(?s)set up.*last words.*in test_segfault", done.blocks["test_a.py::test_segfault"])
    child = re.search(r"child (\d+)", done.blocks["test_a.py::test_hang"])[1]
    assert subprocess.run(["ps", "-o", "state=", child], capture_output=True, text=True).stdout.strip() in ("", "Z")


def test_a_file_that_cannot_be_collected_is_listed_and_fails_alone(project):
    bad_class = "import pytest\nclass TestBad:\n  @pytest.mark.parametrize('x', [1])\n  def test_y(self): pass\n"
    files = {
        "test_class.py": bad_class + PASSES,
        "test_dies.py": "import os\nprint('loading')\nos._exit(7)",
        "test_empty.py": "",
        "test_exits.py": "import sys\nsys.exit('no card')",
        "test_import.py": "import no_such_module",
        "test_skips.py": "import pytest\npytest.skip('one card only', allow_module_level=True)",
        "test_sound.py": PASSES,
        "test_syntax.py": "def (",
    }
    project.prepare(files)

    done = project.run_all()

    assert done.outcomes == {
        "test_class.py": "fail",
        "test_class.py::test_passes": "pass",
        "test_dies.py": "crash",
        "test_exits.py": "fail",
        "test_import.py": "fail",
        "test_skips.py": "skip",
        "test_sound.py::test_passes": "pass",
        "test_syntax.py": "fail",
    }
    assert done.rows["test_import.py"]["message"] == "ModuleNotFoundError: No module named 'no_such_module'"
    assert done.rows["test_syntax.py"]["message"].startswith("SyntaxError: ")
    assert done.rows["test_skips.py"]["message"] == "one card only"
    assert re.search(r'(?s)loading.*test_dies.py", line 3', done.blocks["test_dies.py::"])


def test_a_file_that_hangs_on_import_times_out(project):
    project.prepare({"test_a.py": "import threading\nthreading.Event().wait()"}, case_timeout="500ms")

    assert project.run("test_a.py").outcomes == {"test_a.py": "timeout"}


def test_a_death_outside_any_case_belongs_to_the_file(project):
    project.prepare({"test_a.py": f"import atexit, os\natexit.register(os._exit, 9)\n{PASSES}"})

    done = project.run("test_a.py")

    assert done.outcomes == {"test_a.py::test_passes": "pass", "test_a.py": "crash"}
    assert done.rows["test_a.py"]["message"].startswith("exited with code 9 outside any case")


def test_cases_whose_names_change_do_not_restart_for_ever(project):
    tests = "import os, pytest\n@pytest.mark.parametrize('x', [os.getpid(), -os.getpid()])\ndef test_x(x): os._exit(1)"
    project.prepare({"test_a.py": tests})

    assert list(project.run("test_a.py").outcomes.values()) == ["crash", "error"]


@pytest.mark.parametrize(
    ("files", "params", "cause"),
    [
        ({"conftest.py": "import absent"}, {}, r"No module named 'absent' \(in .*conftest.py\)"),
        ({"deep/conftest.py": "import absent", "deep/test_b.py": PASSES}, {}, "No module named 'absent'"),
        ({"conftest.py": "import os\nos._exit(4)"}, {}, 'code 4, at File ".*conftest.py", line 2'),
        ({"conftest.py": "def pytest_collection_modifyitems(): 1 / 0"}, {}, "ZeroDivisionError: division by zero"),
        ({}, {"args": "--absent"}, "unrecognized arguments: --absent"),
        ({}, {"args": "-k absent"}, "`pytest -k absent` finds no test"),
        ({}, {"paths": "absent.py"}, "file or directory not found: absent.py"),
        ({}, {"paths": "-x"}, "options belong in the param args"),
    ],
)
def test_discover_ends_with_the_cause_of_its_failure(project, files, params, cause):
    project.prepare({"test_a.py": PASSES} | files)

    done = project.discover(**params)

    assert done.code == 1
    assert re.search(cause, done.last_line), done.log


def test_only_the_selection_is_imported_and_run(project):
    tests = "def test_a(): pass\ndef test_b(): pass\ndef test_c(): pass\ndef test_é(): pass\n"
    files = {f"tests/test_{name}.py": tests for name in ("range", "rest", "named", "none")}
    files |= {"tests/__init__.py": "", "tests/test_empty.py": ""}
    project.prepare(files | {"tests/test_other.py": "import os\nopen(os.environ['SCRATCH'] + '/imported', 'w')"})

    done = project.run(
        {"model": "tests/test_range.py", "from": "test_b", "to": "test_c"},
        {"model": "tests/test_rest.py", "from": "test_z"},
        {"model": "tests/test_named.py", "cases": ["test_c", "test_gone"]},
        {"model": "tests/test_none.py", "to": "a"},
        "tests/test_empty.py",
    )

    assert done.outcomes == {
        "tests/test_range.py::test_b": "pass",
        "tests/test_rest.py::test_é": "pass",
        "tests/test_named.py::test_c": "pass",
        "tests/test_named.py::test_gone": "error",
        "tests/test_empty.py": "skip",
    }
    assert not (project.root / "imported").exists()


def test_a_case_whose_name_is_too_long_for_harrow_can_be_rerun(project):
    tests = "import pytest\n@pytest.mark.parametrize('x', ['x' * 5000 + end for end in 'ab'])\ndef test_x(x): pass"
    project.prepare({"test_a.py": tests})
    _, second = (row["case"] for row in project.run("test_a.py").lines)

    assert len(second.encode()) == 4000
    assert project.run({"model": "test_a.py", "cases": [second]}).outcomes == {f"test_a.py::{second}": "pass"}


def test_node_ids_choose_cases_and_models_are_named_from_the_repository_whatever_the_rootdir(project):
    files = {"sub/pytest.ini": "", "sub/test_a.py": f"{PASSES}def test_other(): pass", "sub/test_b.py": "import absent"}
    project.prepare(files, paths="sub/test_a.py::test_passes sub/test_b.py::test_x")

    assert project.run_all().outcomes == {"sub/test_a.py::test_passes": "pass", "sub/test_b.py": "fail"}
    assert project.run("sub/test_a.py").outcomes == {"sub/test_a.py::test_passes": "pass"}


def test_the_conftest_of_another_folder_counts_as_in_a_direct_run(project):
    skip_all = "def pytest_collection_modifyitems(items):\n  for item in items: item.add_marker('skip')"
    project.prepare({"a/test_a.py": PASSES, "b/conftest.py": skip_all, "b/test_b.py": PASSES})

    assert project.run("a/test_a.py").outcomes == {"a/test_a.py::test_passes": "skip"}


def test_a_projects_options_neither_stop_the_run_nor_start_workers(project):
    tests = """
        import os
        def test_fails(): assert False
        def test_here(request): assert not hasattr(request.config, "workerinput")
        def test_prints(): os.system("echo uncaptured")
    """
    options = "-p xdist.plugin -n auto -x -s -v -p no:cacheprovider --strict-config"
    project.prepare({"pytest.ini": f"[pytest]\naddopts = {options}", "test_a.py": tests})

    done = project.run("test_a.py")

    assert list(done.outcomes.values()) == ["fail", "pass", "pass"]
    assert done.blocks["test_a.py::test_prints"] == "uncaptured"
    assert "test_a.py::test_here" not in done.blocks


def test_a_pass_on_a_plugins_rerun_says_so(project):
    # What pytest-rerunfailures does.
    conftest = """
        from _pytest.runner import runtestprotocol
        def pytest_runtest_protocol(item, nextitem):
            for is_last in (False, True):
                for report in runtestprotocol(item, nextitem=nextitem, log=False):
                    report.outcome = "rerun" if report.failed and not is_last else report.outcome
                    item.ihook.pytest_runtest_logreport(report=report)
            return True
    """
    tests = "tries = []\ndef test_flaky(): tries.append(1); assert tries[1:]\ndef test_broken(): assert False"
    project.prepare({"conftest.py": conftest, "test_a.py": tests})

    assert list(project.run("test_a.py").outcomes.values()) == ["pass/rerun", "fail"]


def test_tests_may_fork_mock_and_start_their_own_pytest(project):
    tests = """
        import multiprocessing, os, subprocess, sys, pytest
        from unittest import mock

        @pytest.mark.parametrize("method", ["fork", "spawn"])
        def test_child_exits(method):
            child = multiprocessing.get_context(method).Process(target=os._exit, args=[3])
            child.start(); child.join()
            assert child.exitcode == 3

        def test_nested(tmp_path):
            (tmp_path / "test_inner.py").write_text("def test_inner(): pass")
            assert subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, close_fds=False).returncode == 0

        @pytest.fixture(scope="module")
        def mocked():
            with mock.patch("json.dumps"), mock.patch("socket.socket"), mock.patch("time.perf_counter"):
                yield

        def test_mocks(mocked): print("mocked")
        def test_mocks_stay(mocked): pass
    """
    project.prepare({"test_a.py": tests})

    assert list(project.run("test_a.py").outcomes.values()) == ["pass"] * 5


def test_discover_gives_the_devices_of_the_selected_tests_and_leaves_only_compiled_files(project):
    tests = """
        import pytest
        @pytest.mark.devices(2)
        def test_two(): pass
        @pytest.mark.devices(8)
        def test_eight(): pass
        @pytest.mark.devices("cuda")
        def test_another_meaning(): pass
    """
    project.prepare({"test_a.py": tests, "test_b.py": PASSES}, args="--strict-markers -k 'not eight'")

    assert project.discover().lines == [{"model": "test_a.py", "devices": 2}, {"model": "test_b.py"}]
    assert {path.name for path in project.checkout.iterdir()} == {".git", "__pycache__", "test_a.py", "test_b.py"}


def write_wheel(folder, name, files):
    info = f"{name}-1.dist-info"
    files = files | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    (folder / name).mkdir(parents=True)
    with zipfile.ZipFile(folder / name / f"{name}-1-py3-none-any.whl", "w") as wheel:
        for file, text in files.items():
            wheel.writestr(file, text)
    (folder / name / "index.html").write_text(f'<!DOCTYPE html><a href="{name}-1-py3-none-any.whl">wheel</a>')


def use_only_index(project, url):
    # An empty value hides the host's own.
    project.variables |= {name: "" for name in os.environ if re.match(r"PIP_|(?i:\w+_proxy$)", name)}
    project.variables |= {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": url}


def test_install_fills_a_new_environment_and_adds_pytest(project):
    index = project.root / "index"
    write_wheel(index, "helper", {"helper.py": ""})
    write_wheel(index, "pytest", {"borrowed.pth": str(Path(pytest.__file__).parents[1])})
    use_only_index(project, index.as_uri())
    test = "import shutil, sys, helper\ndef test_path(): assert shutil.which('python') == sys.executable"

    done = project.prepare({"needs.txt": "helper", "test_a.py": test}, install="-r needs.txt", python=sys.executable)

    assert f"pytest={pytest.__version__}" in done.lines, done.log
    assert project.run("test_a.py").outcomes == {"test_a.py::test_path": "pass"}


@pytest.mark.parametrize(("is_reachable", "code", "cause"), [(True, 1, "found for absent"), (False, 75, "network")])
def test_a_failed_install_is_tried_again_only_for_the_network(project, is_reachable, code, cause):
    # Its environments borrow the system's pip, to save seconds.
    python = project.root / "python"
    borrow = "--without-pip --system-site-packages"
    python.write_text(f'#!/bin/sh\n[ "$1" = -c ] && echo "$0" && exit\nexec {sys.executable} "$@" {borrow}')
    python.chmod(0o755)
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        use_only_index(
            project, project.root.as_uri() if is_reachable else f"http://127.0.0.1:{refusing.getsockname()[1]}"
        )

        done = project.prepare({"test_a.py": PASSES}, install="--retries 1 absent", python=str(python))

    assert done.code == code
    assert cause in done.last_line


def test_a_python_without_pytest_is_named(project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / "bare"], check=True)

    done = project.prepare({"test_a.py": PASSES}, python=str(project.root / "bare/bin/python"))

    assert done.code == 1
    assert "bare/bin/python cannot import pytest; set the param install" in done.last_line


def test_the_param_python_names_no_other_program(project):
    done = project.prepare({"test_a.py": PASSES}, python="true")

    assert done.code == 1
    assert "must be a name such as python3.12" in done.last_line


def test_without_install_a_src_layout_tests_the_checkout_and_not_an_installed_copy(project):
    project.prepare({"src/yaml.py": "OURS = True", "test_a.py": "import yaml\ndef test_a(): assert yaml.OURS"})

    assert list(project.run_all().outcomes.values()) == ["pass"]
