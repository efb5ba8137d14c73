"""The example workflow's own `run:` text, started and signalled as GitHub's runner does it, against a real farm."""

import signal
import subprocess

import pytest
import yaml
from stand_ins.e2eshark import JOB, Upstream

from support.environment import REPOSITORY
from support.farm import PATIENCE, wait_for

WORKFLOW = yaml.safe_load((REPOSITORY / "deploy/github/hf-top-1000.yml").read_text())
(STEP,) = (step for step in WORKFLOW["jobs"]["harrow"]["steps"] if "run" in step)


class Runner:
    def __init__(self, farm):
        self.farm = farm
        self.upstream = Upstream(farm)
        self.token = farm.out("token", "create", "github", "--role", "submitter")
        job = yaml.safe_load(JOB.read_text())
        job["params"]["iree_links"] = self.upstream.links.as_uri()
        job["params"]["lists"] = "hf-fill-mask-shard"
        farm.write("workspace/.harrow/hf-top-1000.yaml", yaml.safe_dump(job))
        self.upstream.add_mi300_agent("lab", "--label", "pool=mi250", cards=1)

    def start_step(self, iree="", pull_request="", attempt=1):
        expressions = {
            "${{ secrets.HARROW_TOKEN }}": self.token,
            "${{ inputs.iree }}": iree,
            "${{ github.event.pull_request.number }}": pull_request,
        }
        variables = {name: expressions[value] for name, value in STEP["env"].items()} | {
            "GITHUB_SERVER_URL": self.farm.root.as_uri(),
            "GITHUB_REPOSITORY": "amd/suite",
            "GITHUB_REPOSITORY_ID": "7",
            "GITHUB_SHA": self.upstream.first_commit,
            "GITHUB_RUN_ID": "1001",
            "GITHUB_RUN_ATTEMPT": str(attempt),
        }
        # From a file, as GitHub does: with -c, bash would replace itself with the last command unasked.
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", self.farm.write("step.sh", STEP["run"])]
        step = subprocess.Popen(
            command, cwd=self.farm.root / "workspace", env=self.farm.environment | variables, stdout=subprocess.PIPE
        )
        self.farm.clients.append(step)
        return step

    def run_step(self, **event):
        return self.start_step(**event).wait(PATIENCE)


@pytest.fixture
def runner(bare_farm):
    return Runner(bare_farm)


def test_the_step_tests_the_events_commit_and_only_a_new_attempt_makes_a_new_job(bare_farm, runner):
    runner.upstream.commit("pushed since")

    assert runner.run_step(pull_request="433") == 0
    assert runner.run_step(pull_request="433") == 0

    (job,) = bare_farm.json("jobs")
    assert (job["name"], job["state"]) == ("hf-top-1000-433", "passed")
    outputs = bare_farm.json("show", "last")["runs"][0]["outputs"]
    assert outputs == {"harness_commit": runner.upstream.first_commit, "iree_version": "3.9.0"}

    assert runner.run_step(pull_request="433", attempt=2) == 0
    assert len(bare_farm.json("jobs")) == 2


def test_an_input_arrives_as_text_and_a_failed_job_fails_the_step(bare_farm, runner):
    text = '3.9.0" --dry-run "$(echo expanded)'

    assert runner.run_step(iree=text) == 1

    assert bare_farm.json("show", "hf-top-1000-manual")["params"]["iree"] == text


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_steps_shell_alone_cancels_the_job(bare_farm, runner, signal_number):
    bare_farm.agents["lab"].stop()
    step = runner.start_step()
    wait_for(lambda: bare_farm.json("jobs"), "the job")

    step.send_signal(signal_number)

    assert step.wait(PATIENCE) == 3
    assert bare_farm.json("show", "last")["state"] == "cancelled"
