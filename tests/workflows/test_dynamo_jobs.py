"""The three job files that run the dynamo suites, from the build to the results, on stand-in GPU hosts."""

import itertools
import shutil

import pytest
from stand_ins.build import commit, git, stand_in_checkout, stand_in_python
from stand_ins.dynamo import SUITES, add_harness, add_libraries, harness_calls, push_suites, settings

from support import hosts
from support.environment import REPOSITORY, real_data

ACCURACY, E2E, A100 = (
    REPOSITORY / f"deploy/jobs/{name}.yaml" for name in ("xpu-e2e-accuracy", "xpu-e2e", "a100-perf-compare")
)


@pytest.fixture
def farm(bare_farm):
    bare_farm.run("suite", "push", REPOSITORY / "deploy/suites/pytorch-build")
    push_suites(bare_farm, all=["sound"])
    return bare_farm


@pytest.fixture
def checkout(tmp_path):
    checkout = add_harness(stand_in_checkout(tmp_path))
    commit(checkout, {})
    return checkout


@pytest.fixture
def on_host(checkout, tmp_path):
    return settings(checkout=checkout, python=add_libraries(stand_in_python(tmp_path)))


def add_host(farm, kind, name, *options):
    host = kind(farm.root / f"{name}-host", cards=2)
    farm.add_agent(name, *host.options, *options, variables=host.variables)
    return host


def set_list(farm, suite, name, *models):
    farm.run("list", "set", suite, name, "-", stdin="\n".join(models).encode())


def assert_tested_the_build_on_one_card_each(calls, device, pins):
    for call in calls:
        assert call["device"] == device
        assert "/wheels/torch" in call["torch"]
    used = [[call["variables"].items() >= pin.items() for pin in pins] for call in calls]
    assert {sum(cards) for cards in used} == {1}


def test_the_accuracy_jobs_defaults_are_45_pairs_of_suite_and_variant(farm):
    farm.run("list", "set", "huggingface", "all", real_data("dynamo/lists/harness-2024/huggingface_models_list.txt"))
    farm.run("list", "set", "timm_models", "all", real_data("dynamo/lists/harness-2024/timm_models_list.txt"))
    baseline = real_data("dynamo/expected/xpu-ops-2024/inductor_torchbench_inference.csv")
    set_list(farm, "torchbench", "all", *(line.split(",")[0] for line in baseline.read_text().splitlines()[1:]))

    for inputs in ([], settings(suite="", mode="", dtype="", models="", check_all_subset_models="", run_name="")):
        _, e2e = farm.json("submit", ACCURACY, "--dry-run", *inputs)["runs"]

        assert sum(suite["variants"] for suite in e2e["suites"]) == 45
        assert e2e["tasks"] == 15 * (51 + 61 + 105)


@pytest.mark.parametrize(
    ("job", "inputs", "expected"),
    [
        (ACCURACY, {"pytorch_ref": ""}, {"pytorch": "main", "target": "xpu"}),
        (ACCURACY, {"pytorch_ref": "v2.5.1", "triton": "abc"}, {"pytorch": "v2.5.1", "triton": "abc"}),
        (E2E, {"pytorch": "nightly_wheel"}, {"pytorch": "nightly_wheel", "target": "xpu"}),
        (E2E, {"torch_index": "file:///nightly"}, {"torch_index": "file:///nightly"}),
        (A100, {"ref": "v2.5.1"}, {"pytorch": "v2.5.1", "target": "cuda", "cuda_arch": "8.0"}),
    ],
)
def test_a_jobs_inputs_choose_what_is_built(farm, job, inputs, expected):
    build, *_ = farm.json("submit", job, "--dry-run", *settings(**inputs))["runs"]

    assert build["suites"][0]["params"].items() >= expected.items()


def test_the_accuracy_job_runs_its_whole_matrix_and_has_no_gate(farm, on_host):
    host = add_host(farm, hosts.pvc, "pvc")
    set_list(farm, "timm_models", "all", "inaccurate")

    farm.run("submit", ACCURACY, "--wait", *on_host)

    calls = harness_calls(farm)
    fields = ("suite", "precision", "amp_dtype", "mode", "freezing")
    assert len({tuple(call[field] for field in fields) for call in calls}) == 45
    assert {(call["scenario"], call["dashboard"], call["no_skip"]) for call in calls} == {("accuracy", True, True)}
    assert_tested_the_build_on_one_card_each(calls, "xpu", host.pins)
    assert len(farm.json("results", "last", "--outcome", "fail")) == 15


def test_the_accuracy_job_can_demand_a_plain_pass_of_every_subset_model(farm, on_host):
    add_host(farm, hosts.pvc, "pvc", "--label", "pool=max1550")
    add_host(farm, hosts.pvc, "other")
    set_list(farm, "huggingface", "subset", "sound", "too_large")
    inputs = settings(
        suite="huggingface",
        mode="inference",
        dtype="amp_bf16",
        models="subset",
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


def test_the_e2e_job_takes_lists_of_values_and_keeps_to_its_cards(farm, on_host):
    host = add_host(farm, hosts.pvc, "rolling", "--label", "driver=rolling")
    set_list(farm, "torchbench", "all", "sound", "unwanted")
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


@pytest.mark.parametrize("name", ["suite", "dt", "mode", "scenario", "models", "driver", "cards"])
def test_the_e2e_job_refuses_an_unsupported_value(farm, name):
    add_host(farm, hosts.pvc, "lts", "--label", "driver=lts")

    assert "unsupported" in farm.refusal("submit", E2E, "--set", f"{name}=unsupported")


def test_the_a100_job_builds_on_a_cpu_and_times_amp_training_without_cuda_graphs(farm, checkout, on_host):
    farm.add_agent("bystander")
    farm.add_agent("builder", "--label", "pool=cuda-build")
    host = add_host(farm, hosts.a100, "a100")
    shutil.copy(real_data("dynamo/lists/harness-2024/torchbench.yaml"), checkout / "benchmarks/dynamo")
    set_list(farm, "torchbench", "all", "sound", "maml")

    farm.run("submit", A100, "--wait", *on_host)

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


def test_the_a100_job_measures_a_pull_request_against_its_merge_base(farm, checkout, on_host):
    farm.add_agent("builder", "--label", "pool=cuda-build")
    add_host(farm, hosts.a100, "a100")
    merge_base = git(checkout, "rev-parse", "HEAD")
    pull = commit(checkout, {"features/speed": "takes 21 ms"})
    git(checkout, "reset", "--hard", merge_base)
    commit(checkout, {"features/speed": "takes 10 ms"})

    summary = farm.run("submit", A100, "--wait", "--set", f"ref={pull}", *on_host, code=1).stderr

    assert "abs_latency +5.0% (" in summary and "pairs against run base" in summary
    assert {row["verdict"] for row in farm.json("results", "last", "--run", "perf")} == {"slower"}
    assert [run["outputs"]["pytorch_commit"] for run in farm.json("show", "last")["runs"][:2]] == [pull, merge_base]


def test_the_a100_job_is_also_held_to_a_baseline_that_it_names(farm, checkout, on_host):
    farm.add_agent("builder", "--label", "pool=cuda-build")
    add_host(farm, hosts.a100, "a100")
    release = farm.out("submit", A100, "--wait", *on_host)
    commit(checkout, {"features/speed": "takes 26 ms"})
    commit(checkout, {})

    summary = farm.run("submit", A100, "--wait", "--set", f"baseline={release}", *on_host, code=1).stderr

    assert "abs_latency +30.0% (" in summary and f"against job {release}" in summary


def test_the_a100_job_builds_and_tests_in_one_image(farm):
    def images(*options):
        return [run["image"] for run in farm.json("submit", A100, "--dry-run", *options)["runs"]]

    assert images("--set", "image=cuda:11.7") == ["cuda:11.7"] * 4
    assert images() == [""] * 4


def test_a_build_that_fails_is_not_repeated(farm, on_host):
    farm.add_agent("builder", "--label", "pool=cuda-build", variables={"STAND_IN_BUILD": "fails"})

    farm.run("submit", A100, "--wait", "--queue-anyway", *on_host, code=1)

    assert [row["attempts"] for row in farm.json("results", "last", "--run", "build")] == [1]


def test_a_new_a100_job_cancels_only_one_with_the_same_ref_and_trigger(farm):
    for ref, trigger in [("v1", "push"), ("v2", "push"), ("v1", "workflow_dispatch"), ("v1", "push")]:
        farm.run("submit", A100, "--queue-anyway", *settings(ref=ref, trigger=trigger))

    assert [job["state"] for job in reversed(farm.json("jobs"))] == ["cancelled", "queued", "queued", "queued"]


def test_an_amd_card_is_a_cuda_device_to_the_harness(farm, on_host):
    host = add_host(farm, hosts.mi300, "mi300")

    farm.submit("runs: [{suite: huggingface, runner: {vendor: amd}}]", "--wait", *on_host)

    (call,) = harness_calls(farm)
    assert call["device"] == "cuda"
    assert any(call["variables"].items() >= pin.items() for pin in host.pins)
