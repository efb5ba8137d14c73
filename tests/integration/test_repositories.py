"""The built-in suites, through a farm, on repositories that hold nothing of Harrow's."""

import contextlib
import sqlite3
import sys

import pytest

from support.farm import wait_for
from support.repositories import Repository

PASSING = "def test_one(): pass\ndef test_two(): pass\n"
SEGFAULT = "ctypes.string_at(0)"


@pytest.fixture
def farm(bare_farm):
    bare_farm.add_agent("a1", slots=2, variables={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    return bare_farm


def run_pytest(farm, repository, *settings, code=0, token=None):
    settings = [f"repo={repository.path}", f"python={sys.executable}", *settings]
    options = [word for setting in settings for word in ("--set", setting)]
    variables = {"HARROW_TOKEN": token} if token else None
    return farm.run("submit", "--suite", "pytest", *options, "--wait", code=code, variables=variables).stderr


def outcomes(farm, *filters):
    return {f"{row['model']}::{row['case']}": row["outcome"] for row in farm.json("results", "last", *filters)}


def test_each_kind_of_breakage_in_a_branch_is_reported_as_itself(farm):
    repository = Repository(farm.root / "project")
    names = ("crash", "hang", "import", "new", "deleted")
    repository.commit({f"tests/test_{name}.py": PASSING.replace("test_", f"test_{name}_") for name in names})
    run_pytest(farm, repository)

    repository.git("checkout", "-q", "-b", "change")
    repository.commit(
        {
            "tests/test_crash.py": f"import ctypes\ndef test_crash_one(): {SEGFAULT}\ndef test_crash_two(): pass",
            "tests/test_hang.py": "import signal\ndef test_hang_one(): signal.pause()\ndef test_hang_two(): pass",
            "tests/test_import.py": "import nowhere",
            "tests/test_new.py": PASSING.replace("test_", "test_new_") + "def test_added(): print('hello'); assert 0",
            "tests/test_deleted.py": None,
        }
    )
    repository.git("checkout", "-q", "main")
    summary = run_pytest(farm, repository, "ref=change", "case_timeout=3s", code=1)

    assert outcomes(farm) == {
        "tests/test_crash.py::test_crash_one": "crash",
        "tests/test_crash.py::test_crash_two": "pass",
        "tests/test_hang.py::test_hang_one": "timeout",
        "tests/test_hang.py::test_hang_two": "pass",
        "tests/test_import.py::": "fail",
        "tests/test_import.py::test_import_one": "not_run",
        "tests/test_import.py::test_import_two": "not_run",
        "tests/test_new.py::test_new_one": "pass",
        "tests/test_new.py::test_new_two": "pass",
        "tests/test_new.py::test_added": "fail",
    }
    assert set(outcomes(farm, "--lost")) == {f"tests/test_deleted.py::test_deleted_{n}" for n in ("one", "two")}
    assert "4 new failures" in summary
    assert "without uncommitted changes" in summary
    assert "--case test_added" in summary
    assert "hello" in farm.out("logs", "last", "--case", "test_added")
    assert "in test_crash_one" in farm.out("logs", "last", "--case", "test_crash_one")


def test_a_branch_that_has_moved_is_tested_anew_and_a_moved_file_is_not_lost(farm):
    repository = Repository(farm.root / "project")
    repository.commit({"test_a.py": PASSING})
    run_pytest(farm, repository, "ref=main")
    commit = repository.commit({"test_a.py": None, "tests/test_b.py": PASSING})
    run_pytest(farm, repository, "ref=main")

    job = farm.json("show", "last")
    assert (job["runs"][0]["suites"][0]["params"]["ref"], job["lost"]) == (commit, 0)
    run_pytest(farm, repository, "args=-k 'one or nothing'")
    assert outcomes(farm) == {"tests/test_b.py::test_one": "pass"}
    assert farm.json("show", "last")["lost"] == 0
    assert "resolve of pytest failed on a1" in run_pytest(farm, repository, "ref=mian", code=1)


def test_two_repositories_with_one_file_name_never_meet(farm):
    one, other = (Repository(farm.root / team / "project") for team in ("one", "other"))
    one.commit({"test_a.py": PASSING + "def test_bad(): assert 0"})
    other.commit({"test_a.py": "def test_bad(): assert 0"})
    tokens = [farm.out("token", "create", team, "--role", "submitter") for team in ("one", "other")]
    run_pytest(farm, one, code=1, token=tokens[0])
    farm.run("expect", "set", "pytest", "test_a.py", "--case", "test_bad", "--reason", "known")

    summary = run_pytest(farm, other, code=1, token=tokens[1])
    assert "held to nothing" in summary
    assert farm.results("last", "--suite", "pytest")["test_a.py"]["attempts"] == 2
    run_pytest(farm, one, token=tokens[0])
    assert "has run 2 projects" in farm.refusal("history", "pytest", "test_a.py")
    assert len(farm.json("history", "pytest@other/project", "test_a.py")) == 1


def test_a_marked_test_gets_its_devices(farm):
    repository = Repository(farm.root / "project")
    test = "import os, pytest\n@pytest.mark.devices(2)\ndef test_wide(): assert ',' in os.environ['HARROW_DEVICES']"
    repository.commit({"test_a.py": test})
    run_pytest(farm, repository)


def test_a_cmake_project_runs_with_its_fixtures_on_a_local_farm(no_farm):
    repository = Repository(no_farm.root / "project")
    project = """
        cmake_minimum_required(VERSION 3.21)
        project(p NONE)
        enable_testing()
        add_test(make touch made)
        add_test(use test -e made)
        add_test(bad false)
        set_tests_properties(make PROPERTIES FIXTURES_SETUP file)
        set_tests_properties(use PROPERTIES FIXTURES_REQUIRED file)
    """
    repository.commit({"CMakeLists.txt": project})
    no_farm.run("run", "--suite", "ctest", "--set", f"repo={repository.path}", code=1)

    assert outcomes(no_farm) == {"make::make": "pass", "make::use": "pass", "bad::bad": "fail"}


def test_a_pushed_suite_keeps_its_name_from_the_built_in_one(farm):
    assert farm.json("suite", "list") == []
    assert "repo" in farm.json("suite", "show", "pytest")["params"]
    farm.suite("pytest", "true")
    farm.coordinator.stop()
    farm.coordinator.start()

    farm.run("submit", "--suite", "pytest", "--wait")


def test_no_branch_answers_for_the_tests_that_another_adds(farm):
    repository = Repository(farm.root / "project")
    repository.commit({"test_a.py": PASSING})
    repository.git("branch", "other")
    repository.git("checkout", "-q", "-b", "more")
    repository.commit({"test_b.py": "def test_x(): pass\ndef test_y(): pass\ndef test_z(): pass"})
    repository.git("checkout", "-q", "main")

    for ref, held_to in [("main", None), ("more", 1), ("other", 1), ("HEAD", 1), ("more", 2), ("main", 4)]:
        run_pytest(farm, repository, f"ref={ref}")
        assert farm.json("show", "last")["runs"][0]["held_to"] == held_to

    farm.run("rerun", 1, "--set", "ref=more", "--wait")
    assert len(outcomes(farm)) == 5


def test_a_schedule_can_be_the_first_to_use_a_built_in_suite(farm):
    repository = Repository(farm.root / "project")
    repository.commit({"test_a.py": PASSING})
    job = farm.write(
        "nightly.yaml", f"runs: [{{suite: pytest, params: {{repo: {repository.path}, python: {sys.executable}}}}}]"
    )
    farm.run("schedule", "add", "nightly", job, "--cron", "@daily")
    farm.coordinator.stop()
    with contextlib.closing(sqlite3.connect(farm.coordinator.data / "harrow.db")) as db, db:
        db.execute("UPDATE schedules SET next_at = unixepoch() * 1000")
    farm.coordinator.start()

    wait_for(lambda: farm.json("jobs"), "the schedule's job")
    farm.run("wait", "last")
    farm.run("check")
