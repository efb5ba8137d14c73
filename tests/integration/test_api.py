"""The examples in docs/reference/api.md, run as they are written."""

import json
import re
import subprocess
import sys

import pytest

from support.api import Api
from support.environment import REPOSITORY, tool
from support.farm import PATIENCE


def example(language):
    [code] = re.findall(rf"```{language}\n(.*?)```", (REPOSITORY / "docs/reference/api.md").read_text(), re.DOTALL)
    return code


@pytest.fixture
def as_submitter(farm):
    """Runs a command beside proto/, with a submitter's token, on a farm with a stand-in for torch-zoo."""
    farm.suite("torch-zoo", '[ "$HARROW_MODEL" != bad ]', ["good"], lists={"smoke": ["good", "bad"]})
    (farm.root / "proto").symlink_to(REPOSITORY / "proto")
    variables = farm.environment | {"HARROW_TOKEN": farm.out("token", "create", "nightly"), "PYTHONPATH": "client"}
    return lambda *command: subprocess.check_output(command, cwd=farm.root, env=variables, text=True, timeout=PATIENCE)


def test_a_generated_python_client_submits_a_job_and_reads_its_results(farm, as_submitter):
    as_submitter("sh", "-ec", example("sh"))

    for _ in range(2):
        assert as_submitter(sys.executable, "-c", example("python")).splitlines() == [
            "STATE_FAILED",
            "good OUTCOME_PASS",
            "bad OUTCOME_FAIL",
        ]
    assert len(farm.json("jobs")) == 1


def test_grpcurl_submits_a_job_and_reads_its_results(as_submitter):
    tool("grpcurl")

    output = as_submitter("bash", "-eo", "pipefail", "-c", example("bash"))

    submitted, ended, page = map(json.loads, re.findall(r"^\{.*?^\}", output, re.DOTALL | re.MULTILINE))
    assert (submitted["job"]["tasks"], ended["job"]["state"]) == (2, "STATE_FAILED")
    assert [(result["model"], result["verdict"]) for result in page["results"]] == [("good", "VERDICT_OK")]


def test_the_health_service_needs_no_token(bare_farm):
    channel = Api(bare_farm.coordinator.token, "").channel

    serving = "0801"
    assert channel.unary_unary("/grpc.health.v1.Health/Check")(b"").hex() == serving
