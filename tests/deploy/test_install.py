"""What `cmake --install` puts in place, away from the checkout. tests/system/ installs the packages."""

import os
import shutil
import subprocess

import pytest

from support.environment import BIN, REPOSITORY, tool
from support.farm import PATIENCE


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("root") / "usr"
    subprocess.run([tool("cmake"), "--install", BIN.parent, "--prefix", prefix], check=True, capture_output=True)
    return prefix


def output(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def test_the_installed_programs_take_every_installed_suite_and_plan_the_quickstart(no_farm, prefix):
    def harrow(*arguments):
        return output(prefix / "bin/harrow", *arguments, env=no_farm.environment, cwd=no_farm.root)

    suites = sorted(path.parent for path in prefix.glob("share/harrow/suites/*/suite.yaml"))
    harrow("up")
    for suite in suites:
        harrow("suite", "push", suite)

    assert len(no_farm.json("suite", "list")) == len(list(REPOSITORY.glob("deploy/suites/*/suite.yaml")))
    assert no_farm.json("submit", prefix / "share/harrow/jobs/quickstart.yaml", "--dry-run")["tasks"] == 13
    assert all(path.resolve().is_relative_to(prefix) for path in prefix.rglob("*"))


def test_the_installed_config_files_start_a_farm(bare_farm, prefix):
    bare_farm.coordinator.stop()
    bare_farm.coordinator.start("--config", prefix / "share/harrow/config/coordinator.yaml")

    bare_farm.add_agent("a1", "--config", prefix / "share/harrow/config/agent.yaml")

    assert bare_farm.agent_state("a1") == "online"


def test_systemd_accepts_the_units_and_makes_their_users(prefix, tmp_path):
    units = []
    for unit in prefix.glob("lib/systemd/system/*.service"):
        # systemd looks for a bare name only in the system's own folders.
        units.append(tmp_path / unit.name)
        units[-1].write_text(unit.read_text().replace("ExecStart=", f"ExecStart={prefix}/bin/"))

    assert output(tool("systemd-analyze"), "verify", "--man=no", "--recursive-errors=no", *units) == ""
    made = output(tool("systemd-sysusers"), "--dry-run", "--root", prefix.parent)
    users = [line.removeprefix("User=") for unit in units for line in unit.read_text().split() if "User=" in line]
    assert [f"Creating user '{user}'" in made for user in users] == [True, True]


@pytest.mark.parametrize(
    ("words", "offered"),
    [("po", "pool"), ("pool ''", "add list remove"), ("submit job.yaml --dr", "--dry-run"), ("submit job.y", "")],
)
def test_bash_completes_commands_and_options(prefix, words, offered):
    script = f'. "$0"; COMP_WORDS=(harrow {words}); COMP_CWORD={len(words.split())}; _harrow; echo "${{COMPREPLY[@]}}"'
    variables = {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}

    assert (
        output("bash", "-c", script, prefix / "share/bash-completion/completions/harrow", env=variables).strip()
        == offered
    )


def test_promtool_accepts_the_example_and_its_rules_fire_as_meant(prefix, tmp_path):
    folder = shutil.copytree(prefix / "share/harrow/prometheus", tmp_path / "prometheus")
    (folder / "harrow.token").write_text("token")

    assert "10 rules found" in output(tool("promtool"), "check", "config", folder / "prometheus.yaml")
    assert "SUCCESS" in output(tool("promtool"), "test", "rules", REPOSITORY / "tests/deploy/alerts_test.yaml")
