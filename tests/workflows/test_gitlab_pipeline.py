"""The GitLab pipeline's own scripts, against a real farm and the job file that it names."""

import os
import signal
import string
import subprocess

import pytest
import yaml
from stand_ins.e2eshark import JOB, Upstream

from support.environment import BIN, REPOSITORY
from support.farm import PATIENCE, wait_for

PIPELINE = yaml.safe_load((REPOSITORY / "deploy/gitlab/hf-top-1000.gitlab-ci.yml").read_text())


@pytest.fixture
def upstream(bare_farm):
    upstream = Upstream(bare_farm)
    job = yaml.safe_load(JOB.read_text())
    job["params"] |= {"iree_links": upstream.links.as_uri(), "lists": "hf-fill-mask-shard"}
    bare_farm.write("workspace/.harrow/hf-top-1000.yaml", yaml.safe_dump(job))
    upstream.add_mi300_agent("lab", "--label", "pool=mi250", cards=1)
    return upstream


def start(farm, upstream, part, job_id):
    """For a merge request. Each part has a shell of its own."""
    variables = {"CI_PROJECT_ID": "7", "CI_JOB_ID": job_id, "CI_MERGE_REQUEST_IID": "433", "IREE": ""}
    variables |= {"CI_PROJECT_URL": f"{farm.root.as_uri()}/amd/suite", "CI_COMMIT_SHA": upstream.first_commit}
    for name, value in PIPELINE["workflow"]["rules"][0]["variables"].items():
        variables[name] = string.Template(value).substitute(variables)
    variables |= farm.cli_variables | {"PATH": f"{BIN}:{farm.environment['PATH']}"}
    command = ["bash", "-eo", "pipefail", farm.write("part.sh", "\n".join(PIPELINE["harrow"][part]))]
    options = {"cwd": farm.root / "workspace", "env": farm.environment | variables, "start_new_session": True}
    farm.clients.append(subprocess.Popen(command, **options))
    return farm.clients[-1]


def test_a_merge_requests_commit_is_tested_and_reported_and_a_killed_script_leaves_no_job(bare_farm, upstream):
    farm, workspace = bare_farm, bare_farm.root / "workspace"
    upstream.commit("pushed since")

    assert [start(farm, upstream, part, "1").wait(PATIENCE) for part in ("script", "after_script")] == [0, 0]

    job = farm.json("show", "hf-top-1000-433")
    assert (job["state"], job["runs"][0]["outputs"]["harness_commit"]) == ("passed", upstream.first_commit)
    assert "<testcase" in (workspace / PIPELINE["harrow"]["artifacts"]["reports"]["junit"]).read_text()

    farm.agents["lab"].stop()
    script = start(farm, upstream, "script", "2")
    wait_for(lambda: [file for file in workspace.glob("harrow-job-2") if file.read_text()], "the job's id")
    os.killpg(script.pid, signal.SIGKILL)
    start(farm, upstream, "after_script", "2").wait(PATIENCE)
    assert farm.json("show", 2)["state"] == "cancelled"
