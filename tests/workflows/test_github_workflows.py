"""What each shipped workflow submits for each trigger, planned from its real job file, so that they cannot drift."""

import json
import shutil

import pytest
from stand_ins.actions import Run, load, pull_request
from stand_ins.e2eshark import Upstream

from support.environment import BIN, REPOSITORY
from support.farm import Farm

HEAD, MERGE = "a" * 40, "5" * 40
ON_DEMAND = {"event_name": "workflow_dispatch"}
DRY_RUN = f"""
    #!/bin/sh
    [ "$1 $2 $3" = "submit --wait --cancel-on-interrupt" ] || exit 1
    shift 3
    exec '{BIN}/harrow' submit --dry-run --queue-anyway --format json "$@" >"$(mktemp "$SCRATCH/plan-XXXXXX")"
"""


def schedule(cron):
    return {"event_name": "schedule", "event": {"schedule": cron}}


def workflow(name):
    return load(REPOSITORY / f"deploy/github/{name}.yml")


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    with Farm(tmp_path_factory.mktemp("workflows")) as farm:
        farm.coordinator.start()
        for suite in REPOSITORY.glob("deploy/suites/*/suite.yaml"):
            farm.run("suite", "push", suite.parent)
        Upstream(farm)
        shutil.copytree(REPOSITORY / "deploy/jobs", farm.root / ".harrow")
        farm.write("programs/harrow", DRY_RUN, executable=True)
        yield farm


def plans(farm, name, event, **inputs):
    """By the job's name."""
    run = Run(farm, workflow(name), farm.coordinator.token, event, inputs, programs=farm.root / "programs").finish()
    assert not any(run.codes), run.log
    found = {}
    for file in farm.scratch.glob("plan-*"):
        plan = json.loads(file.read_text())
        found[plan["name"]] = plan
        file.unlink()
    return found


def params(plan, *names):
    return [plan["params"][name] for name in names]


def test_xpu_pull(farm):
    names = ("base", "pytorch", "status_commit", "status_pr")
    release = plans(farm, "xpu-pull", pull_request(7, HEAD, base="release/2.9"))
    wheel = plans(farm, "xpu-pull", pull_request(7, HEAD, labels=["disable_build"]))
    merged = plans(farm, "xpu-pull", {"event_name": "push"})
    named = plans(farm, "xpu-pull", ON_DEMAND | {"refs": {"refs/pull/8/head": HEAD}}, pr_number="8", pytorch_ref="v2")

    assert params(release["xpu-pull-7"], *names) == ["release/2.9", "release/2.9", HEAD, "7"]
    assert params(wheel["xpu-pull-7"], "pytorch") == ["nightly_wheel"]
    assert params(merged["xpu-pull-main"], *names) == ["main", "main", "", ""]
    assert params(named["xpu-pull-8"], *names) == ["main", "v2", HEAD, "8"]
    assert list(plans(farm, "xpu-pull", ON_DEMAND)) == [f"xpu-pull-{MERGE}"]
    assert plans(farm, "xpu-pull", pull_request(7, HEAD, draft=True)) == {}
    assert plans(farm, "xpu-pull", pull_request(7, HEAD, labels=["disable_all"])) == {}


def test_xpu_e2e(farm):
    scheduled = {}
    for entry in workflow("xpu-e2e")["on"]["schedule"]:
        scheduled |= plans(farm, "xpu-e2e", schedule(entry["cron"]))
    inputs = {"suite": "timm_models", "dt": "amp_bf16", "triton": HEAD, "model": "resnet18", "driver": "rolling"}
    [asked] = plans(farm, "xpu-e2e", ON_DEMAND, **inputs).values()

    assert len(scheduled) == 8
    short = {
        name: params(job, "suite", "dt", "mode") for name, job in scheduled.items() if job["params"]["dt"] != "all"
    }
    others = ["timm_models,torchbench", "float16,bfloat16", "training"]
    assert short == {"xpu-e2e-build-nightly-others": others, "xpu-e2e-wheel-nightly-others": others}
    assert params(scheduled["xpu-e2e-wheel-weekly-others"], "pytorch", "xpu_ops") == ["nightly_wheel", "pinned"]
    assert params(scheduled["xpu-e2e-build-weekly-others"], "pytorch", "xpu_ops") == ["main", MERGE]
    assert params(asked, "suite", "dt", "triton", "models", "driver", "xpu_ops") == [*inputs.values(), MERGE]


def test_xpu_e2e_accuracy(farm):
    name = "xpu-e2e-accuracy"
    scheduled = plans(farm, name, schedule("0 22 * * 3,6"))[name]
    assert (params(scheduled, "triton"), scheduled["runs"][-1]["gate"]) == ([MERGE], "expected")
    assert plans(farm, name, ON_DEMAND, only_one_model="resnet18")[f"{name}-manual"]["runs"][-1]["gate"] == "none"
    assert params(plans(farm, name, pull_request(7, HEAD))[f"{name}-7"], "status_commit", "status_pr") == [HEAD, "7"]

    for choice, mode in {"inference": "inference-no-freezing", "inference-with-freezing": "inference-freezing"}.items():
        inputs = {"mode": choice, "suite": "torchbench", "models": "subset", "check_all_subset_models": True}
        plan = plans(farm, name, ON_DEMAND, **inputs)[f"{name}-manual"]
        assert (params(plan, "mode"), plan["runs"][-1]["gate"]) == ([mode], "strict")


def test_hf_top_1000(farm):
    names = ("harness_repository", "harness_ref", "status_commit", "status_pr")
    pull = plans(farm, "hf-top-1000", pull_request(433, HEAD))["hf-top-1000-433"]
    asked = plans(farm, "hf-top-1000", ON_DEMAND, iree="3.9.0")["hf-top-1000-manual"]

    assert params(pull, *names) == ["https://github.invalid/lab/project.git", MERGE, HEAD, "433"]
    assert params(asked, "iree", "status_commit") == ["3.9.0", ""]
    assert list(plans(farm, "hf-top-1000", schedule("30 9 * * *"))) == ["hf-top-1000"]


def test_a100_perf_compare(farm):
    names = ("ref", "branch", "trigger", "status_commit", "status_pr")
    tag = {"event_name": "push", "ref": "refs/tags/ciflow/inductor-perf-compare/1234"}

    tagged = plans(farm, "a100-perf-compare", tag)["a100-perf-compare"]
    main = plans(farm, "a100-perf-compare", ON_DEMAND)["a100-perf-main"]

    assert params(tagged, *names) == [MERGE, "", "push", MERGE, "1234"]
    assert params(main, *names) == [MERGE, "main", "workflow_dispatch", MERGE, ""]


def test_no_job_file_has_a_param_that_does_nothing(farm):
    for file in REPOSITORY.glob("deploy/github/*.yml"):
        assert "param" not in farm.run("submit", f".harrow/{file.stem}.yaml", "--dry-run", "--queue-anyway").stderr


def test_no_workflow_submits_a_forks_code(farm):
    files = sorted(REPOSITORY.glob("deploy/github/*.yml"))
    names = [file.stem for file in files if "pull_request" in load(file)["on"]]

    assert [plans(farm, name, pull_request(7, HEAD, source="stranger/project")) for name in names] == [{}] * 3
