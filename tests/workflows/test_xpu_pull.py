"""deploy/jobs/xpu-pull.yaml, from the source to the results, on stand-in PVC hosts."""

import shutil

import pytest
from stand_ins.build import commit, git, stand_in_python
from stand_ins.dynamo import add_harness, add_libraries, harness_calls, push_suites, settings
from stand_ins.public import GitHub, offline_index
from stand_ins.xpu_unit import KNOWN_BAD_TEST, SOUND_TESTS, push_unit_suites, unit_calls

from support import hosts
from support.environment import REPOSITORY
from support.farm import wait_for

JOB = REPOSITORY / "deploy/jobs/xpu-pull.yaml"


@pytest.fixture
def github(tmp_path):
    github = GitHub(tmp_path / "github")
    commit(add_harness(github.pytorch), {"torchbenchmark/torchbenchmark/__init__.py": ""})
    commit(github.xpu_ops, SOUND_TESTS)
    return github


@pytest.fixture
def farm(bare_farm, github):
    bare_farm.run("suite", "push", REPOSITORY / "deploy/suites/pytorch-build")
    push_unit_suites(bare_farm)
    push_suites(bare_farm, all=["sound", "outside_the_subset"], subset=["sound"])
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
    github.open_pytorch_pull_request("pytorch/pytorch/pull/11", {"features/patch": "patch"})
    main = git(github.pytorch, "rev-parse", "HEAD")
    e2e_host = add_host(farm, "pvc_e2e")

    # The ABI 0 build waits for its host, which joins only after the branch and both pull requests have moved on.
    farm.run("submit", JOB, "--queue-anyway", *on_host, *settings(pr=7))
    wait_for(lambda: states(farm)["build"] in ("passed", "failed", "incomplete"), "the first build")
    commit(farm.root / "checkout", {"features/later": "later"})
    github.open_xpu_ops_pull_request(7, {"test/xpu/extended/test_ops_xpu.py": "broken"})
    github.open_pytorch_pull_request("pytorch/pytorch/pull/11", {"features/patch": "amended"})
    unit_host = add_host(farm, "linux.idc.xpu")
    farm.run("wait", "xpu-pull-7")

    units = unit_calls(farm)
    assert sorted((call["variables"]["HARROW_MODEL"], call["torch"]["abi"]) for call in units) == [
        ("nn/test_init_xpu.py", "1"),
        ("test_copy.py", "1"),
        ("test_ops_xpu.py", "0"),
        ("test_ops_xpu.py", "1"),
    ]
    source = {"commit": main, "xpu_ops": merge, "features": "base,patch", "target": "xpu", "werror": "1"}
    assert [call["torch"].items() >= source.items() for call in units] == [True] * 4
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


def test_failures_fail_the_job_stop_nothing_else_and_keep_their_logs(farm, github, on_host):
    github.open_xpu_ops_pull_request(8, {"test/regressions/test_copy.py": KNOWN_BAD_TEST})
    farm.run("list", "set", "timm_models", "subset", "-", stdin=b"inaccurate")
    add_host(farm, "pvc_e2e")
    add_host(farm, "linux.idc.xpu")

    farm.run("submit", JOB, "--wait", *on_host, *settings(pr=8), code=1)

    assert {run: state for run, state in states(farm).items() if state != "passed"} == {
        "unit": "failed",
        "e2e-bfloat16": "failed",
    }
    assert "assert False" in farm.out("logs", "last", "test_copy.py")
    assert "--only=inaccurate" in farm.out("logs", "last", "inaccurate")


def test_a_new_job_cancels_only_that_of_the_same_pull_request(farm):
    for number in (7, 8, 7):
        farm.run("submit", JOB, "--queue-anyway", *settings(pr=number))

    assert [job["state"] for job in reversed(farm.json("jobs"))] == ["cancelled", "queued", "queued"]
