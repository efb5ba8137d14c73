"""The three job files that run the dynamo suites, from the build to the results, on stand-in GPU hosts."""

import itertools
import shutil
from pathlib import Path

import pytest
from stand_ins.build import commit, git, push_build_suites, stand_in_python
from stand_ins.dynamo import (
    SUITES,
    add_harness,
    add_libraries,
    harness_calls,
    list_models,
    push_suites,
    settings,
    write_list,
)
from stand_ins.public import GitHub

from support import hosts
from support.environment import REPOSITORY, real_data

ACCURACY, E2E, A100 = (
    REPOSITORY / f"deploy/jobs/{name}.yaml" for name in ("xpu-e2e-accuracy", "xpu-e2e", "a100-perf-compare")
)
ONE_SUITE = "--set=suite=huggingface"


@pytest.fixture
def farm(bare_farm):
    push_build_suites(bare_farm)
    push_suites(bare_farm)
    return bare_farm


@pytest.fixture
def github(tmp_path):
    github = GitHub(tmp_path / "github")
    commit(add_harness(github.pytorch), {})
    return github


@pytest.fixture
def checkout(github, tmp_path):
    return shutil.copytree(github.pytorch, tmp_path / "checkout")


@pytest.fixture
def on_host(github, checkout, tmp_path):
    python = add_libraries(stand_in_python(tmp_path))
    return settings(checkout=checkout, python=python, github=github.url, triton="none")


def add_host(farm, kind, name, *options):
    host = kind(farm.root / f"{name}-host", cards=2)
    farm.add_agent(name, *host.options, *options, variables=host.variables)
    return host


def assert_tested_the_build_on_one_card_each(calls, device, pins):
    for call in calls:
        assert call["device"] == device
        assert "/wheels/torch" in call["torch"]
    used = [[call["variables"].items() >= pin.items() for pin in pins] for call in calls]
    assert {sum(cards) for cards in used} == {1}


def test_a_jobs_inputs_choose_what_is_built(farm):
    for job, inputs, expected in [
        (ACCURACY, {"pytorch_ref": ""}, {"pytorch": "triton", "triton": "main", "target": "xpu"}),
        (ACCURACY, {"pytorch_ref": "v2.5.1", "triton": "abc"}, {"pytorch": "v2.5.1", "triton": "abc"}),
        (E2E, {"pytorch": "nightly_wheel"}, {"torch_index": "https://download.pytorch.org/whl/nightly/xpu"}),
        (E2E, {"torch_index": "file:///nightly"}, {"torch_index": "file:///nightly"}),
        (A100, {"ref": "v2.5.1"}, {"pytorch": "v2.5.1", "target": "cuda"}),
    ]:
        source, *_ = farm.json("submit", job, "--dry-run", *settings(**inputs))["runs"]

        assert source["suites"][0]["params"].items() >= expected.items()


def test_hosts_with_another_driver_do_not_share_a_build(farm):
    def toolchains(**inputs):
        builds = farm.json("submit", E2E, "--dry-run", *settings(**inputs))["runs"][1:3]
        return {run["suites"][0]["params"]["toolchain"] for run in builds}

    assert toolchains().isdisjoint(toolchains(driver="rolling") | toolchains(toolchain="newer"))


def test_the_accuracy_job_runs_its_whole_matrix_on_intels_lists_and_has_no_gate(farm, github, checkout, on_host):
    host = add_host(farm, hosts.pvc, "pvc")
    write_list(github.xpu_ops / ".ci/benchmarks", "timm_models", ["inaccurate"])
    commit(checkout, {"third_party/xpu.txt": commit(github.xpu_ops, {})})
    blank = settings(suite="", mode="", dtype="", models="", check_all_subset_models="", run_name="")

    farm.run("submit", ACCURACY, "--wait", *on_host, *blank)

    calls = harness_calls(farm)
    fields = ("suite", "precision", "amp_dtype", "mode", "freezing")
    assert len({tuple(call[field] for field in fields) for call in calls}) == 45
    fields = ("scenario", "dashboard", "no_skip", "disable_cudagraphs")
    assert {tuple(call[field] for field in fields) for call in calls} == {("accuracy", True, False, True)}
    assert {call["variables"]["TRITON_DISABLE_LINE_INFO"] for call in calls} == {"1"}
    assert_tested_the_build_on_one_card_each(calls, "xpu", host.pins)
    assert len(farm.json("results", "last", "--outcome", "fail")) == 15


def test_the_accuracy_job_tests_tritons_own_commit_on_the_pytorch_that_it_pins_and_patches(farm, github, on_host):
    add_host(farm, hosts.pvc, "pvc")
    pinned = git(github.pytorch, "rev-parse", "HEAD")
    first = github.pin_pytorch_in_triton(features="patched")
    commit(github.pytorch, {"features/later": "later"})
    inputs = [
        *on_host,
        *settings(checkout="auto", triton="main", suite="huggingface", mode="training", dtype="float32"),
    ]

    farm.run("submit", ACCURACY, "--wait", *inputs)
    second = commit(github.triton, {"pass": "new"})
    farm.run("rerun", "last", "--wait", "--set", f"triton={second}")

    assert sorted(farm.lines("builds")) == sorted([f"torch {pinned}", f"triton {first}", f"triton {second}"])
    for call, triton in zip(harness_calls(farm), (first, second), strict=True):
        installed = Path(call["torch"]).parents[1]
        assert "'features': 'base,patched'" in (installed / "torch/__init__.py").read_text()
        assert triton in (installed / "triton/__init__.py").read_text()
    assert [row["commit"] for row in farm.json("show", "xpu-e2e-accuracy")["commits"]] == [first]


def test_the_accuracy_job_can_demand_a_plain_pass_of_every_subset_model(farm, github, on_host):
    add_host(farm, hosts.pvc, "pvc", "--label", "pool=max1550")
    add_host(farm, hosts.pvc, "other")
    github.pin_pytorch_in_triton()
    commit(github.triton, {".github/models/accuracy/huggingface.txt": "sound\ntoo_large\n"})
    inputs = settings(
        suite="huggingface",
        mode="inference",
        dtype="amp_bf16",
        models="subset",
        checkout="auto",
        triton="main",
        check_all_subset_models="true",
        runner_label="max1550",
        run_name="before the release",
    )

    farm.run("submit", ACCURACY, "--wait", *on_host, *inputs, code=1)
    farm.run("submit", ACCURACY, "--wait", *on_host, *inputs, *settings(only_one_model="sound", TORCH_COMPILE_DEBUG=1))

    calls = harness_calls(farm)
    assert sorted(call["only"] for call in calls) == ["sound", "sound", "too_large"]
    assert {(call["freezing"], call["variables"]["HARROW_AGENT"]) for call in calls} == {(True, "pvc")}
    dumps = farm.json("artifacts", "before the release", "--run", "e2e")
    assert [dump["path"] for dump in dumps] == ["torch_compile_debug/graph.txt"]


def test_the_e2e_job_by_default_checks_huggingface_without_freezing_on_the_lts_driver(farm, on_host):
    host = add_host(farm, hosts.pvc, "lts", "--label", "driver=lts")

    farm.run("submit", E2E, "--wait", *on_host)

    (call,) = harness_calls(farm)
    fields = ("suite", "precision", "mode", "freezing", "scenario")
    assert [call[field] for field in fields] == ["huggingface", "float32", "inference", False, "accuracy"]
    assert call["variables"].items() >= {"NEOReadDebugKeys": "0", "DisableScratchPages": "0"}.items()
    assert_tested_the_build_on_one_card_each([call], "xpu", host.pins)


def test_the_e2e_job_takes_lists_of_values_and_keeps_to_its_cards(farm, checkout, on_host):
    host = add_host(farm, hosts.pvc, "rolling", "--label", "driver=rolling")
    list_models(checkout, "sound", "unwanted")
    inputs = settings(
        suite="timm_models,torchbench",
        dt="bfloat16,float16",
        mode="inference,training",
        scenario="accuracy,performance",
        cards=1,
        driver="rolling",
        models="sound",
    )

    farm.run("submit", E2E, "--wait", *on_host, *inputs)

    calls = harness_calls(farm)
    assert sorted((call["suite"], call["precision"], call["mode"], call["scenario"]) for call in calls) == list(
        itertools.product(SUITES[1:], ["bfloat16", "float16"], ["inference", "training"], ["accuracy", "performance"])
    )
    rolling = {"NEOReadDebugKeys": "1", "DisableScratchPages": "1"}
    assert all(call["variables"].items() >= rolling.items() for call in calls)
    assert_tested_the_build_on_one_card_each(calls, "xpu", host.pins[1:])


def test_the_e2e_job_refuses_an_unsupported_value(farm):
    add_host(farm, hosts.pvc, "lts", "--label", "driver=lts")

    for name in ("suite", "dt", "mode", "scenario", "driver", "cards"):
        assert "unsupported" in farm.refusal("submit", E2E, "--set", f"{name}=unsupported")


def test_the_a100_job_builds_on_a_cpu_times_amp_training_and_is_held_to_a_named_baseline(farm, checkout, on_host):
    farm.add_agent("bystander")
    farm.add_agent("builder", "--label", "pool=cuda-build")
    host = add_host(farm, hosts.a100, "a100")
    shutil.copy(real_data("dynamo/lists/harness-2024/torchbench.yaml"), checkout / "benchmarks/dynamo")
    list_models(checkout, "sound", "maml", suites=["torchbench"])
    commit(checkout, {})
    commit(checkout, {})

    release = farm.out("submit", A100, "--wait", *on_host)

    calls = harness_calls(farm)
    assert sorted({call["suite"] for call in calls}) == list(SUITES)
    fields = ("scenario", "mode", "amp_dtype", "disable_cudagraphs", "ci", "repeat")
    assert {tuple(call[field] for field in fields) for call in calls} == {
        ("performance", "training", "float16", True, True, 30)
    }
    assert_tested_the_build_on_one_card_each(calls, "cuda", host.pins)
    (build,) = farm.json("results", "last", "--run", "build")
    assert (build["agent"], build["device"][:3]) == ("builder", "cpu")
    timed = farm.json("results", "last", "--run", "perf", "--outcome", "pass")
    assert [row["metrics"]["speedup"] for row in timed] == [1.5] * 3

    commit(checkout, {"features/speed": "takes 26 ms"})
    commit(checkout, {})
    summary = farm.run("submit", A100, "--wait", "--set", f"baseline={release}", *on_host, ONE_SUITE, code=1).stderr

    assert "abs_latency +30.0% (" in summary and f"against job {release}" in summary


def test_the_a100_job_measures_pull_requests_against_a_merge_base_that_it_builds_once(farm, github, on_host):
    farm.add_agent("builder", "--label", "pool=cuda-build")
    add_host(farm, hosts.a100, "a100")
    merge_base = git(github.pytorch, "rev-parse", "HEAD")
    commit(github.pytorch, {"features/speed": "takes 10 ms"})
    git(github.pytorch, "checkout", "--quiet", "-b", "slow", merge_base)
    slow = commit(github.pytorch, {"features/speed": "takes 21 ms"})
    git(github.pytorch, "checkout", "--quiet", "-b", "harmless", merge_base)
    harmless = commit(github.pytorch, {"features/new": "new"})
    submit = ["submit", A100, "--wait", *on_host, ONE_SUITE, "--set=checkout=auto"]

    summary = farm.run(*submit, f"--set=ref={slow}", code=1).stderr

    assert "abs_latency +5.0% (" in summary and "pairs against run base" in summary
    assert {row["verdict"] for row in farm.json("results", "last", "--run", "perf")} == {"slower"}
    assert [run["outputs"]["pytorch_commit"] for run in farm.json("show", "last")["runs"][2:4]] == [slow, merge_base]

    farm.run(*submit, f"--set=ref={harmless}")

    assert sorted(farm.lines("builds")) == sorted(f"torch {commit}" for commit in (merge_base, slow, harmless))


def test_the_a100_job_builds_and_tests_in_one_image(farm):
    def images(*options):
        return [run["image"] for run in farm.json("submit", A100, "--dry-run", *options)["runs"]]

    assert images("--set", "image=cuda:11.7") == ["cuda:11.7"] * 6
    assert images() == [""] * 6


def test_a_build_that_fails_is_not_repeated(farm, on_host):
    farm.add_agent("builder", "--label", "pool=cuda-build", variables={"STAND_IN_BUILD": "fails"})

    farm.run("submit", A100, "--wait", "--queue-anyway", *on_host, code=1)

    assert [row["attempts"] for row in farm.json("results", "last", "--run", "build")] == [1]


def test_a_new_a100_job_cancels_only_one_with_the_same_ref_and_trigger(farm):
    for ref, trigger in [("v1", "push"), ("v2", "push"), ("v1", "workflow_dispatch"), ("v1", "push")]:
        farm.run("submit", A100, "--queue-anyway", *settings(ref=ref, trigger=trigger))

    assert [job["state"] for job in reversed(farm.json("jobs"))] == ["cancelled", "queued", "queued", "queued"]


def test_the_a100_job_can_build_for_rocm_and_measure_mi300_cards_in_another_mode(farm, on_host):
    farm.add_agent("builder", "--label", "pool=cuda-build")
    host = add_host(farm, hosts.mi300, "mi300")

    farm.run(
        "submit", A100, "--wait", *on_host, ONE_SUITE, *settings(target="rocm", arch="gfx942", max_autotune="true")
    )

    calls = harness_calls(farm)
    assert_tested_the_build_on_one_card_each(calls, "cuda", host.pins)
    assert "'rocm_arch': 'gfx942'" in Path(calls[0]["torch"]).read_text()
    assert {call["variables"]["TORCHINDUCTOR_MAX_AUTOTUNE"] for call in calls} == {"1"}
