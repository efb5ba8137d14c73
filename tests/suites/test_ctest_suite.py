"""The ctest suite's commands, with the real CMake."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from suite_runner import Suite

SUITE = Suite("ctest")
PATH = f"{Path(sys.executable).parent}:{os.environ['PATH']}"  # A version manager's python3 is slow to start.

# `check(NAME SCRIPT [PROPERTY VALUE]...)` adds a test that runs a shell script.
HEADER = """
cmake_minimum_required(VERSION 3.21)
project(sample NONE)
include(CTest)
function(check name script)
  add_test(NAME "${name}" COMMAND sh -c "${script}")
  if(ARGN)
    set_tests_properties("${name}" PROPERTIES ${ARGN})
  endif()
endfunction()
"""


@dataclass
class Command:
    """One of the suite's commands, running or ended."""

    process: subprocess.Popen
    folder: Path

    def wait(self):
        self.process.wait(timeout=60)
        return self

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def ending(self):
        return self.wait().process.returncode, self.log.splitlines()[-1]

    def lines(self, name):
        assert self.wait().process.returncode == 0, self.log
        return [json.loads(line) for line in (self.folder / name).read_text().splitlines()]

    @property
    def models(self):
        return [line["model"] for line in self.lines("list")]

    @property
    def rows(self):
        return {row.get("case"): row for row in self.lines("results")}

    @property
    def outcomes(self):
        return {case: row["outcome"] for case, row in self.rows.items()}


class Project:
    def __init__(self, folder, files, install=""):
        self.folder = folder
        self.build = folder / "env/build"
        repo = folder / "repo"
        for name, text in files.items():
            (repo / name).parent.mkdir(parents=True, exist_ok=True)
            (repo / name).write_text(text)
        git = ["git", "-C", repo, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
        for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"]):
            subprocess.run([*git, *step], check=True)
        head = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
        (folder / "env").mkdir()
        self.prepared = self._start(SUITE.spec["prepare"], repo=str(repo), ref=head, install=install).wait()

    def discover(self, **params):
        return self._start(SUITE.spec["discover"], **params).wait()

    def start(self, *models, **params):
        return self._start(SUITE.spec, models, **params)

    def run_all(self, **params):
        return self.start(*self.discover(**params).models, **params).wait()

    def _start(self, step, models=(), **params):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        (folder / "selection").write_text("".join(json.dumps({"model": model}) + "\n" for model in models))
        variables = {f"HARROW_PARAM_{name.upper()}": value for name, value in (SUITE.spec["params"] | params).items()}
        for name in ("list", "results", "selection", "versions"):
            variables[f"HARROW_{name.upper()}"] = str(folder / name)
        variables.update(PATH=PATH, HARROW_ENV=str(self.folder / "env"), PYTHONDONTWRITEBYTECODE="1")
        with (folder / "log").open("w") as log:
            command = [SUITE.folder / step["command"][0]]
            return Command(subprocess.Popen(command, cwd=folder, env=variables, stdout=log, stderr=log), folder)


def project_of(folder, tests, **files):
    project = Project(folder, {"CMakeLists.txt": HEADER + tests, **files})
    assert project.prepared.process.returncode == 0, project.prepared.log
    return project


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def waits_for_a_lock(command):
    waiting = [line.split() for line in Path("/proc/locks").read_text().splitlines() if "->" in line]
    return any(str(command.process.pid) in words for words in waiting)


@pytest.fixture(scope="module")
def endings(tmp_path_factory):
    tests = r"""
    check(quiet "true")
    check(talks "echo hello")
    check(fails "echo 'error: 1 is not 2' && echo cleaning up && false")
    check(fails_silently "exit 3")
    check(gtest "printf 'a.cc:4: Failure\\nValue of: x\\n\\n1 FAILED TEST' && false")
    check(segfault "kill -SEGV $$")
    check(aborts "echo 'Assertion x failed.' && kill -ABRT $$")
    check(killed "kill -KILL $$")
    check(hangs "echo waiting && sleep 600")
    check(own_limit "sleep 1.2" TIMEOUT 60)
    check(disabled "false" DISABLED ON)
    check(skips "echo no card && exit 77" SKIP_RETURN_CODE 77)
    check(skips_by_output "echo SKIP" SKIP_REGULAR_EXPRESSION SKIP)
    check(will_fail "false" WILL_FAIL ON)
    check(should_fail "true" WILL_FAIL ON)
    check(right_output "echo fine && false" PASS_REGULAR_EXPRESSION fine)
    check(wrong_output "echo bad" FAIL_REGULAR_EXPRESSION bad)
    check(missing_output "echo other" PASS_REGULAR_EXPRESSION fine)
    check(binary "printf '\\033[31merror: \\377\\033[0m' && false")
    check(long "seq 300000 && echo 'error: at the end' && false" TIMEOUT 60)
    add_test(NAME no_program COMMAND no-such-program)
    add_test(NAME no_permission COMMAND ${CMAKE_SOURCE_DIR}/CMakeLists.txt)
    check(no_file "true" REQUIRED_FILES absent)
    check(broken_setup "false" FIXTURES_SETUP server)
    check(needs_setup "true" FIXTURES_REQUIRED server)
    """
    return project_of(tmp_path_factory.mktemp("endings"), tests).run_all(case_timeout="1s")


@pytest.mark.parametrize(
    ("case", "outcome", "status", "message"),
    [
        ("quiet", "pass", None, None),
        ("fails", "fail", None, "error: 1 is not 2"),
        ("fails_silently", "fail", None, "exited with 3, and printed nothing"),
        ("gtest", "fail", None, "a.cc:4: Failure Value of: x"),
        ("segfault", "crash", None, "killed by SIGSEGV"),
        ("aborts", "crash", None, "killed by SIGABRT: Assertion x failed."),
        ("killed", "crash", None, "killed by SIGKILL"),
        ("hangs", "timeout", None, "ran past its time limit"),
        ("own_limit", "pass", None, None),
        ("disabled", "skip", "disabled", None),
        ("skips", "skip", "skipped", "no card"),
        ("skips_by_output", "skip", "skipped", "SKIP"),
        ("will_fail", "pass", None, None),
        ("should_fail", "fail", None, "exited with 0, but WILL_FAIL is set"),
        ("right_output", "pass", None, None),
        ("wrong_output", "fail", None, "Error regular expression found in output. Regex=[bad]: bad"),
        ("missing_output", "fail", None, "Required regular expression not found. Regex=[fine ]: other"),
        ("binary", "fail", None, "error: [NON-UTF-8-BYTE-0xFF]"),
        ("long", "fail", None, "error: at the end"),
        ("no_program", "fail", "notrun", "Unable to find executable: no-such-program"),
        ("no_permission", "fail", "notrun", "Failed to start"),
        ("no_file", "fail", "notrun", "Unable to find required file: absent"),
        ("needs_setup", "fail", "notrun", "Failed test dependencies: broken_setup"),
    ],
)
def test_each_ending_is_told_apart(endings, case, outcome, status, message):
    row = endings.rows[case]
    assert (row["outcome"], row.get("status"), row.get("message")) == (outcome, status, message)
    assert "seconds" in row


def test_the_log_has_a_block_for_each_case_that_failed_or_printed(endings):
    assert "\n[harrow: case talks::talks]\nhello\n[harrow: end of case]\n" in endings.log
    assert "\n[harrow: case segfault::segfault]\nkilled by SIGSEGV\n" in endings.log
    assert "\n[harrow: case hangs::hangs]\nwaiting\n" in endings.log
    assert "[harrow: case quiet::" not in endings.log


@pytest.fixture(scope="module")
def tied(tmp_path_factory):
    tests = """
    check(reads "test -f written" DEPENDS writes)
    check(writes "touch written")
    check(start "touch server" FIXTURES_SETUP server)
    check(stop "rm server" FIXTURES_CLEANUP server)
    check(lock_a "true" RESOURCE_LOCK port LABELS slow)
    check(lock_b "true" RESOURCE_LOCK port LABELS devices=2)
    add_test(NAME by_config CONFIGURATIONS Release COMMAND true)
    add_subdirectory(tests/gpu elsewhere)
    """
    inner = """
    check(client "test -f ../server" FIXTURES_REQUIRED server LABELS gpu)
    check(in_place "test -f CTestTestfile.cmake")
    """
    return project_of(tmp_path_factory.mktemp("tied"), tests, **{"tests/gpu/CMakeLists.txt": inner})


def test_tied_tests_are_one_model(tied):
    assert tied.discover().lines("list") == [
        {"model": "reads"},
        {"model": "start"},
        {"model": "lock_a", "devices": 2},
        {"model": "in_place"},
    ]
    rows = tied.start("reads", "start").rows
    assert {case: (row["model"], row["outcome"]) for case, row in rows.items()} == {
        "writes": ("reads", "pass"),
        "reads": ("reads", "pass"),
        "start": ("start", "pass"),
        "client": ("start", "pass"),
        "stop": ("start", "pass"),
    }


@pytest.mark.parametrize(
    ("params", "cases"),
    [
        ({"args": "-L gpu"}, "start client stop"),
        ({"args": "-LE slow -R lock"}, "lock_b"),
        ({"args": "-E 'reads|lock|start|stop|client'"}, "writes in_place"),
        ({"args": "-C Release -R config"}, "by_config"),
        ({"paths": "tests"}, "start client stop in_place"),
        ({"paths": "./tests/gpu/", "args": "-LE gpu"}, "in_place"),
    ],
)
def test_paths_and_args_choose_tests_with_their_fixtures(tied, params, cases):
    assert tied.run_all(**params).outcomes == dict.fromkeys(cases.split(), "pass")


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"args": "-R nothing"}, "ctest finds no tests"),
        ({"args": "-I 1,2"}, "args may not hold -I"),
        ({"args": "--repeat often"}, "'--repeat' given invalid value"),
        ({"args": "-R 'a"}, "no closing quotation"),
        ({"paths": "docs"}, "paths names 'docs'"),
        ({"case_timeout": "10"}, "case_timeout must be a duration"),
    ],
)
def test_a_mistake_in_a_param_fails_discovery(tied, params, cause):
    exit_code, line = tied.discover(**params).ending
    assert exit_code == 1
    assert cause in line


def test_a_model_that_this_build_lacks_fails_alone(tied):
    assert tied.start("gone", "in_place").outcomes == {None: "fail", "in_place": "pass"}


def test_ctest_keeps_its_own_files_out_of_the_build_folder(tied):
    tied.run_all()
    assert not [path for path in tied.build.glob("Testing/**/*") if path.is_file()]


def test_odd_names_select_only_themselves(tmp_path):
    names = ["a.c", "abc", "Suite/Op.Add/0 (2, é)", "x[1]+*", "${y}", "<a&b>", "PROPERTY"]
    project = project_of(tmp_path, "".join(f"add_test(NAME [=[{name}]=] COMMAND true)\n" for name in names))
    assert project.discover().models == names
    names.remove("abc")
    assert project.start(*names).outcomes == dict.fromkeys(names, "pass")


@pytest.mark.parametrize("verbosity", ["", "-V"])
def test_a_pass_on_ctests_own_retry_is_marked(tmp_path, verbosity):
    project = project_of(tmp_path, 'check(flaky "test -f tried || ! touch tried")\ncheck(steady true)')
    rows = project.run_all(args=f"--repeat until-pass:2 {verbosity}").rows
    assert [(row["outcome"], row.get("status")) for row in rows.values()] == [("pass", "rerun"), ("pass", None)]


def test_the_projects_list_of_ignored_tests_applies(tmp_path):
    tests = """
    check(kept true)
    check(ignored false)
    file(WRITE ${CMAKE_BINARY_DIR}/CTestCustom.cmake "set(CTEST_CUSTOM_TESTS_IGNORE ignored)")
    """
    assert project_of(tmp_path, tests).run_all().outcomes == {"kept": "pass"}


def test_hundreds_of_models_share_one_ctest_call(tmp_path):
    project = project_of(
        tmp_path, f"foreach(i RANGE 299)\nadd_test(NAME {'long' * 60}${{i}} COMMAND true)\nendforeach()"
    )
    done = project.run_all()
    assert list(done.outcomes.values()) == ["pass"] * 300
    assert done.log.count("Test project") == 1


@pytest.fixture
def held(tmp_path):
    """A project in which the test `held` is running, until the file `go` appears."""
    tests = """
    check(held "touch started && timeout 60 sh -c 'until test -f go\ndo sleep 0.01\ndone'" RESOURCE_LOCK port)
    check(same_port "test -f go" RESOURCE_LOCK port)
    check(serial "test -f go && touch serial_ran" RUN_SERIAL ON)
    check(beside "test ! -f go")
    check(late "test -f serial_ran")
    """
    project = project_of(tmp_path, tests)
    task = project.start("held", args="-R held")
    wait_until((project.build / "started").exists)
    yield project
    (project.build / "go").touch()
    assert task.outcomes == {"held": "pass"}


def test_a_serial_test_waits_for_running_tasks_and_later_ones_wait_for_it(held):
    assert held.start("beside").outcomes == {"beside": "pass"}
    serial = held.start("serial")
    wait_until(lambda: waits_for_a_lock(serial))
    late = held.start("late")
    wait_until(lambda: waits_for_a_lock(late))
    (held.build / "go").touch()
    assert serial.outcomes | late.outcomes == {"serial": "pass", "late": "pass"}


def test_a_resource_lock_holds_between_jobs(held):
    other = held.start("same_port", args="-R same_port")
    wait_until(lambda: waits_for_a_lock(other))
    (held.build / "go").touch()
    assert other.outcomes == {"same_port": "pass"}


C_PROJECT = """
cmake_minimum_required(VERSION 3.21)
project(sample C)
enable_testing()
add_executable(program main.c)
add_test(NAME ${TEST_NAME} COMMAND program)
"""


def test_install_configures_the_build(tmp_path):
    files = {"cpp/CMakeLists.txt": C_PROJECT, "cpp/main.c": "int main(void) { return *(volatile int*)0; }"}
    project = Project(tmp_path, files, install="-S cpp -G Ninja '-DTEST_NAME=my test'")
    assert project.run_all(paths="cpp").outcomes == {"my test": "crash"}


@pytest.mark.parametrize(
    ("source", "install", "cause"),
    [
        ("int main(void) { return x; }", "-DTEST_NAME=t", "main.c:1:25: error: "),
        ("int f(void); int main(void) { return f(); }", "-DTEST_NAME=t -G Ninja", "undefined reference to `f'"),
        ("", "", "CMake Error at CMakeLists.txt:6 (add_test): add_test must be given non-empty NAME"),
        ("", "-S nowhere", 'CMake Error: The source directory "nowhere" does not exist'),
    ],
)
def test_a_failed_build_ends_with_its_cause(tmp_path, source, install, cause):
    exit_code, line = Project(tmp_path, {"CMakeLists.txt": C_PROJECT, "main.c": source}, install).prepared.ending
    assert exit_code == 1
    assert cause in line


def test_a_failed_download_is_tried_again(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}/data"
        download = f"file(DOWNLOAD {address} data EXPECTED_MD5 {'0' * 32})"
        assert Project(tmp_path, {"CMakeLists.txt": HEADER + download}).prepared.ending[0] == 75
