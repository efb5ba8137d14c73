"""In CI a test skips only with an excuse, and the run names it."""

import os
import subprocess
import sys

import pytest

from support.environment import REPOSITORY
from support.skips import Excuse

UNEXCUSED = {
    "call": "def test_it(): pytest.skip('not today')",
    "mark": "@pytest.mark.skipif(True, reason='not today')\ndef test_it(): pass",
    "module": "pytest.skip('not today', allow_module_level=True)",
    "xfail": "@pytest.mark.xfail(reason='not today')\ndef test_it(): assert False",
}


def run_pytest(folder, source, ci):
    (folder / "test_sample.py").write_text(f"import pytest\nfrom support.skips import Excuse\n{source}\n")
    variables = {"CI": ci, "PYTHONPATH": str(REPOSITORY / "tests"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-q", "--color=no", "-p", "support.skips"]
    return subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("source", UNEXCUSED.values(), ids=UNEXCUSED)
def test_a_skip_without_an_excuse_fails_in_ci(tmp_path, source):
    run = run_pytest(tmp_path, source, ci="true")

    assert run.returncode != 0
    assert "no Excuse in tests/support/skips.py: not today" in run.stdout


@pytest.mark.parametrize(
    ("source", "ci", "reason"),
    [
        ("def test_it(): Excuse.NO_TMPFS.skip()", "true", Excuse.NO_TMPFS.value),
        ("@Excuse.NO_ROOT.skip_if(True)\ndef test_it(): pass", "true", Excuse.NO_ROOT.value),
        (UNEXCUSED["call"], "", "not today"),
    ],
    ids=["call", "mark", "outside CI"],
)
def test_a_run_ends_by_naming_what_it_skipped(tmp_path, source, ci, reason):
    run = run_pytest(tmp_path, source, ci)

    assert run.returncode == 0
    heading, line, _totals = run.stdout.splitlines()[-3:]
    assert "NOT TESTED ON THIS HOST: 1 skipped" in heading
    assert line == f"test_sample.py::test_it: {reason}"
