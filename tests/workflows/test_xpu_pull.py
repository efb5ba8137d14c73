"""deploy/jobs/xpu-pull.yaml, from the source to the results, on stand-in PVC hosts."""

import shutil

import pytest
from stand_ins.build import commit, git, push_build_suites, stand_in_python
from stand_ins.dynamo import add_harness, add_libraries, add_xpu_ops, harness_calls, list_models, push_suites, settings
from stand_ins.public import GitHub, offline_index
from stand_ins.xpu_unit import KNOWN_BAD_TEST, SOUND_TESTS, push_unit_suites, unit_calls

from support import hosts
from support.environment import REPOSITORY

JOB = REPOSITORY / "deploy/jobs/xpu-pull.yaml"


@pytest.fixture
def github(tmp_path):
    github = GitHub(tmp_path / "github")
    commit(add_harness(github.pytorch), {})
    commit(add_xpu_ops(github.xpu_ops, models=["sound", "only_in_the_nightly"]), SOUND_TESTS)
    return github


@pytest.fixture
def farm(bare_farm, github):
    push_build_suites(bare_farm)
    push_unit_suites(bare_farm)
    push_suites(bare_farm)
    return bare_farm


@pytest.fixture
def on_host(github, tmp_path):
    checkout = shutil.copytree(github.pytorch, tmp_path / "checkout")
    return settings(checkout=checkout, python=add_libraries(stand_in_python(tmp_path)), github=github.url)


def add_host(farm, pool):
    host = hosts.pvc(farm.root / f"{pool}-host", cards=2)
    variables = host.variables | offline_index(farm.root)
    farm.add_agent(pool, *host.options, "--label", f"pool={pool}", variables=variables)
    return host


def states(farm):
    return {run["id"]: run["state"] for run in farm.json("show", "last")["runs"]}


def assert_ran_on_one_card_each(calls, pool, host):
    assert {call["variables"]["HARROW_AGENT"] for call in calls} == {pool}
    assert {sum(call["variables"].items() >= pin.items() for pin in host.pins) for call in calls} == {1}


def test_a_sound_pull_request_passes_with_one_source_although_everything_moves(farm, github, on_host):
    listing = {".github/scripts/apply_torch_pr.py": 'default = ["https://github.com/pytorch/pytorch/pull/11"]'}
    merge = github.open_xpu_ops_pull_request(7, listing)
    head = git(github.xpu_ops, "rev-parse", f"{merge}^2")
    github.open_pytorch_pull_request("pytorch/pytorch/pull/11", {"features/patch": "patch"})
    main = git(github.pytorch, "rev-parse", "HEAD")
    # The builds wait in their prepare until the branch and both pull requests have moved on.
    compiler = 'echo >>"$SCRATCH/building"; until [ -e "$SCRATCH/moved" ]; do sleep 0.05; done; echo 1.2.3'
    farm.write("python/bin/c++", f"#!/bin/sh\n{compiler}\n", executable=True)
    e2e_host = add_host(farm, "pvc_e2e")
    unit_host = add_host(farm, "linux.idc.xpu")

    farm.run("submit", JOB, *on_host, *settings(pr=7, status_commit=head))
    farm.await_lines("building")
    commit(farm.root / "checkout", {"features/later": "later"})
    github.open_xpu_ops_pull_request(7, {"test/xpu/extended/test_ops_xpu.py": "broken"})
    github.open_pytorch_pull_request("pytorch/pytorch/pull/11", {"features/patch": "amended"})
    farm.release("moved")
    farm.run("wait", "xpu-pull-7")

    units = unit_calls(farm)
    files = sorted(call["variables"]["HARROW_MODEL"] for call in units)
    assert files == ["nn/test_init_xpu.py", "test_copy.py", "test_ops_xpu.py"]
    source = {"commit": main, "xpu_ops": merge, "features": "base,patch", "target": "xpu", "werror": "1"}
    source |= {"abi": "1", "xpu_arch": "pvc,bmg"}
    assert [call["torch"].items() >= source.items() for call in units] == [True] * 3
    assert_ran_on_one_card_each(units, "linux.idc.xpu", unit_host)
    models = harness_calls(farm)
    assert sorted((call["suite"], call["precision"]) for call in models) == [
        ("huggingface", "bfloat16"),
        ("huggingface", "float16"),
        ("timm_models", "bfloat16"),
        ("torchbench", "bfloat16"),
    ]
    fields = ("only", "mode", "scenario", "device")
    assert {tuple(call[field] for field in fields) for call in models} == {("sound", "training", "accuracy", "xpu")}
    assert all("/wheels/torch/" in call["torch"] for call in models)
    assert_ran_on_one_card_each(models, "pvc_e2e", e2e_host)

    # As "Re-run jobs" does: it would test the newer push, and its pass would be put on the older one.
    farm.run("submit", JOB, "--wait", *on_host, *settings(pr=7, status_commit=head), code=1)
    assert f"neither {head} nor a merge of it" in farm.out("logs", "last", "--run", "source")


def test_failures_fail_the_job_stop_nothing_else_and_keep_their_logs(farm, github, on_host):
    # The pull request's own baseline excuses the model in float16 only.
    baseline = "name,bfloat16,float16\ninaccurate,pass,fail_accuracy\n"
    files = {
        "test/regressions/test_copy.py": KNOWN_BAD_TEST,
        ".github/ci_expected_accuracy/rolling/inductor_huggingface_training.csv": baseline,
    }
    github.open_xpu_ops_pull_request(8, files)
    list_models(farm.root / "checkout", "inaccurate", suites=["huggingface"])
    add_host(farm, "pvc_e2e")
    add_host(farm, "linux.idc.xpu")

    farm.run("submit", JOB, "--wait", *on_host, *settings(pr=8, triton="none"), code=1)

    assert {run: state for run, state in states(farm).items() if state != "passed"} == {
        "unit": "failed",
        "e2e-bfloat16": "failed",
    }
    assert "assert False" in farm.out("logs", "last", "test_copy.py")
    assert "--only=inaccurate" in farm.out("logs", "last", "inaccurate", "--run", "e2e-bfloat16")


def test_a_new_job_cancels_only_that_of_the_same_pull_request(farm):
    for number in (7, 8, 7):
        farm.run("submit", JOB, "--queue-anyway", *settings(pr=number))

    assert [job["state"] for job in reversed(farm.json("jobs"))] == ["cancelled", "queued", "queued"]
