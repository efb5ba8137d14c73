"""deploy/suites/shared/python-env.sh, on its own."""

import os
import subprocess
import sys
import venv

import pytest
from stand_ins.public import unreachable_url

from support.environment import REPOSITORY


def prepare(env, script, *arguments):
    library = REPOSITORY / "deploy/suites/shared/python-env.sh"
    variables = {"PATH": os.environ["PATH"], "HARROW_ENV": str(env), "PIP_CONFIG_FILE": "/dev/null"}
    command = ["bash", "-euc", f'source "$0"; use_python "$1"; shift; {script}', library, *arguments]
    return subprocess.run(command, env=variables, capture_output=True, text=True, check=False)


def test_the_launcher_finds_the_tools_of_its_virtual_environment(tmp_path):
    venv.create(tmp_path / "a venv", symlinks=True)
    ninja = tmp_path / "a venv/bin/ninja"
    ninja.touch(mode=0o755)
    which = "import shutil; print(shutil.which('ninja'))"

    result = prepare(tmp_path, '"$HARROW_ENV/python" -c "$1"', ninja.with_name("python"), which)

    assert result.stdout.splitlines()[-1] == str(ninja)


@pytest.mark.parametrize(("is_reachable", "code"), [(True, 1), (False, 75)])
def test_pip_is_tried_again_only_if_the_network_failed(tmp_path, is_reachable, code):
    with unreachable_url() as url:
        index = tmp_path.as_uri() if is_reachable else url
        options = [f"--index-url={index}", "--retries=1", f"--target={tmp_path}/site"]
        result = prepare(tmp_path, 'pip_install "$@"', sys.executable, *options, "absent")

    assert result.returncode == code, result.stderr
