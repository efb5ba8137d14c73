"""What the three dynamo suites make of a task, with a checkout and an interpreter that the host already has."""

import itertools
import shutil
import subprocess

import pytest
from stand_ins.build import stand_in_python
from stand_ins.dynamo import (
    SUITES,
    add_harness,
    add_libraries,
    add_torchbench_models,
    add_xpu_ops,
    harness_calls,
    host_python,
    list_models,
    push_suites,
    settings,
)

from support import hosts
from support.environment import real_data

XPU_OPS = "third_party/torch-xpu-ops"


@pytest.fixture
def checkout(bare_farm, tmp_path):
    push_suites(bare_farm)
    return add_harness(tmp_path / "a checkout")


@pytest.fixture
def on_host(checkout, tmp_path):
    return ["--wait", *settings(checkout=checkout, python=host_python(tmp_path / "venv"))]


def test_every_variant_becomes_the_flags_that_mean_it(farm, checkout, on_host):
    list_models(checkout, "Qwen/Qwen3-0.6B", suites=["huggingface"])
    dtypes = {
        "float32": ("float32", None),
        "bfloat16": ("bfloat16", None),
        "float16": ("float16", None),
        "amp_bf16": ("amp", "bfloat16"),
        "amp_fp16": ("amp", "float16"),
    }
    modes = {
        "inference-no-freezing": ("inference", False),
        "inference-freezing": ("inference", True),
        "training": ("training", False),
    }

    farm.submit("runs: [{suite: huggingface, matrix: {dtype: all, mode: all, scenario: all}}]", *on_host)

    received = {
        tuple(call["variables"][f"HARROW_AXIS_{axis}"] for axis in ("DTYPE", "MODE", "SCENARIO")): (
            (call["precision"], call["amp_dtype"]),
            (call["mode"], call["freezing"]),
            call["scenario"],
        )
        for call in harness_calls(farm)
    }
    assert received == {
        (dtype, mode, scenario): (dtypes[dtype], modes[mode], scenario)
        for dtype, mode, scenario in itertools.product(dtypes, modes, ["accuracy", "performance"])
    }
    assert len({call["variables"]["TORCHINDUCTOR_CACHE_DIR"] for call in harness_calls(farm)}) == 30


def test_params_and_the_token_reach_the_harness(farm, on_host):
    farm.run("secret", "set", "HUGGING_FACE_HUB_TOKEN", stdin=b"a-made-up-token")

    params = settings(backend="aot_eager", shape="dynamic", batch_size=2, repeat=3)
    farm.run("submit", "--suite", "torchbench", *params, *on_host)

    (call,) = harness_calls(farm)
    assert (call["suite"], call["device"], call["finds_torchbench"]) == ("torchbench", "cpu", True)
    assert (call["backend"], call["batch_size"], call["repeat"]) == ("aot_eager", 2, 3)
    assert call["dynamic_shapes"] and call["dynamic_batch_only"]
    assert call["variables"]["HUGGING_FACE_HUB_TOKEN"] == "a-made-up-token"


def test_the_row_and_the_exit_status_decide_together(farm, checkout, on_host):
    list_models(checkout, "sound", "inaccurate", "too_large", "aborts")

    farm.submit("runs: [{suite: timm_models, retries: 0}]", *on_host, code=1)

    assert farm.outcomes() == {"sound": "pass", "inaccurate": "fail", "too_large": "skip", "aborts": "crash"}


def test_the_real_skip_lists_apply_by_device_and_mode_unless_no_skip_is_set(farm, checkout, on_host):
    shutil.copy(real_data("dynamo/lists/harness-2024/torchbench.yaml"), checkout / "benchmarks/dynamo")
    # The last is skipped only when freezing on cuda, and the one before it through a YAML alias.
    list_models(checkout, "tacotron2", "sam", "detectron2_fasterrcnn_r_50_c4", "mnasnet1_0")
    job = "runs: [{suite: torchbench, matrix: {mode: [inference-freezing, training]}}]"

    farm.submit(job, *on_host)

    skipped = farm.json("results", "last", "--outcome", "skip")
    assert {(row["model"], row["variant"]["mode"], row["message"].split()[2]) for row in skipped} == {
        ("tacotron2", "inference-freezing", "skip.all"),
        ("tacotron2", "training", "skip.all"),
        ("sam", "inference-freezing", "skip.device.cpu"),
        ("sam", "training", "skip.device.cpu"),
        ("detectron2_fasterrcnn_r_50_c4", "training", "skip.test.training"),
    }
    assert len(harness_calls(farm)) == 3

    farm.submit(job, *on_host, "--set", "no_skip=true")

    assert len(harness_calls(farm)) == 3 + 8


def test_a_bad_param_fails_the_job_under_any_gate_and_is_named(farm, on_host):
    for param, value in {
        "backend": "inductor --fast",
        "batch_size": "$(touch $SCRATCH/injected)",
        "repeat": "-1",
        "shape": "round",
        "driver": "newest",
        "cudagraphs": "maybe",
        "overlay": "../mine",
        "baselines": "../mine",
        "python": "-c",
        "checkout": "--help",
    }.items():
        farm.submit(f"runs: [{{suite: huggingface, gate: none, params: {{{param}: '{value}'}}}}]", *on_host, code=1)

        assert f"the param {param} " in farm.out("logs", "last", "--prepare")
    assert list(farm.scratch.iterdir()) == []


def test_a_models_name_is_never_an_option_or_a_file_to_execute(farm, checkout, on_host):
    list_models(checkout, "--fast", "path:model.py")

    farm.submit("runs: [{suite: huggingface, gate: none}]", *on_host, code=3)

    assert farm.outcomes() == {"--fast": "error", "path:model.py": "error"}
    assert harness_calls(farm) == []


def test_the_harness_cannot_install_a_package(bare_farm, checkout, tmp_path):
    farm = bare_farm
    package = farm.write("package/setup.py", "import os; open(os.environ['SCRATCH'] + '/built', 'w')").parent
    for arguments in (["init"], ["add", "."], ["-c", "user.name=t", "-c", "user.email=t@t", "commit", "-m", "t"]):
        subprocess.run(["git", "-C", package, *arguments], check=True, capture_output=True)
    farm.add_agent("a1", variables={"MISSING_PACKAGE": f"git+{package.as_uri()}"})
    list_models(checkout, "installs")
    params = settings(checkout=checkout, python=add_libraries(stand_in_python(tmp_path)))

    farm.submit("runs: [{suite: huggingface, retries: 0}]", "--wait", *params, code=1)

    assert "Can't verify hashes" in farm.out("logs", "last", "installs")
    assert farm.lines("calls") and not (farm.scratch / "built").exists()


def planned(farm, *options):
    """The models of each suite that a run would have. Every task is a skip, so the job is incomplete."""
    farm.run("submit", "--matrix", "mode=training", "--set", "aot_inductor=true", *options, code=3)
    rows = farm.json("results", "last")
    assert {row["message"] for row in rows} == {"AOTInductor cannot train"}
    return {suite: {row["model"] for row in rows if row["suite"] == suite} for suite in SUITES}


def test_the_lists_are_those_of_the_revision(farm, checkout, on_host):
    harness, torchbench = checkout / "benchmarks/dynamo", checkout / "torchbenchmark"
    (harness / "huggingface_models_list.txt").write_text("Bert,8\nopenai/gpt-oss-20b, 8\n")
    (harness / "huggingface.py").write_text('EXTRA_MODELS = {\n    "Reformer": (a, b),\n    # "BigBird": (),\n}\n')
    (harness / "torchbench.yaml").write_text("canary_models:\n  - torchrec_dlrm\n")
    add_torchbench_models(torchbench, "Sound_quantized", "sound/inner", "dcgan")
    add_torchbench_models(torchbench, "torchrec_dlrm", "unnamed", folder="canary_models")
    options = ["--suite", ",".join(SUITES), *on_host]

    assert planned(farm, *options) == {
        "huggingface": {"Bert", "openai/gpt-oss-20b", "Reformer"},
        "timm_models": {"sound"},
        "torchbench": {"sound", "Sound_quantized", "dcgan", "torchrec_dlrm"},
    }
    assert planned(farm, *options, "--list", "ci") == {
        "huggingface": {"Bert", "openai/gpt-oss-20b"},
        "timm_models": {"sound"},
        "torchbench": {"sound", "Sound_quantized"},
    }


def test_the_subset_is_that_of_the_needed_triton_for_each_scenario_unless_one_was_loaded(farm, on_host):
    script = "for s in accuracy performance; do mkdir -p models/$s; echo for_$s >models/$s/huggingface.txt; done"
    farm.suite("triton", script, artifacts=["models"])
    job = (
        "runs: [{id: t, suite: triton}, {id: e2e, suite: huggingface, needs: t, list: subset, matrix: {scenario: all}}]"
    )

    farm.submit(job, *on_host)
    farm.run("list", "set", "huggingface", "subset", "-", stdin=b"sound")
    farm.submit(job, *on_host)

    assert sorted((call["only"], call["scenario"]) for call in harness_calls(farm)) == [
        ("for_accuracy", "accuracy"),
        ("for_performance", "performance"),
        ("sound", "accuracy"),
        ("sound", "performance"),
    ]


def test_intels_lists_and_settings_are_laid_over_a_copy_of_the_harness(farm, checkout, on_host):
    overlay = add_xpu_ops(checkout / XPU_OPS, ["intels_own", "skipped"]) / ".ci/benchmarks"
    (overlay / "timm_models.yaml").write_text("skip: {all: [~, skipped]}")

    farm.run("submit", "--suite", "timm_models", "--set", "overlay=xpu-ops", *on_host)
    assert farm.outcomes() == {"intels_own": "pass", "skipped": "skip"}

    farm.run("submit", "--suite", "timm_models", *on_host)
    assert farm.outcomes() == {"sound": "pass"}


@pytest.mark.parametrize(
    ("folder", "baselines", "code"), [("lts/", "lts", 0), ("lts/", "rolling", 1), ("lts/", "none", 1), ("", "lts", 0)]
)
def test_the_revisions_baselines_excuse_a_failure(farm, checkout, on_host, folder, baselines, code):
    list_models(checkout, "inaccurate")
    file = f"{folder}inductor_timm_models_inference.csv"
    add_xpu_ops(checkout / XPU_OPS, baselines={file: "name,float32,float16\ninaccurate,fail_accuracy,pass\n"})

    farm.run("submit", "--suite", "timm_models", "--retries", 0, *settings(baselines=baselines), *on_host, code=code)

    assert farm.outcomes() == {"inaccurate": "fail"}


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({}, ("inductor", False, set())),
        ({"cpp_wrapper": 1}, ("inductor", True, {"TORCHINDUCTOR_CPP_WRAPPER"})),
        ({"cpp_wrapper": 1, "cudagraphs": 1}, ("inductor", False, {"TORCHINDUCTOR_CPP_WRAPPER"})),
        ({"max_autotune": 1}, ("inductor", False, {"TORCHINDUCTOR_MAX_AUTOTUNE"})),
        ({"aot_inductor": 1, "line_info": 0}, (None, True, {"TRITON_DISABLE_LINE_INFO"})),
    ],
)
def test_inductors_other_modes_are_asked_for_as_pytorchs_dashboard_does(farm, checkout, on_host, params, expected):
    list_models(checkout, "sound", "branches")
    (checkout / "benchmarks/dynamo/huggingface.yaml").write_text("skip: {control_flow: [branches]}")

    farm.run("submit", "--suite", "huggingface", *settings(**params), *on_host)

    call = harness_calls(farm)[0]
    switched_on = {name for name, value in call["variables"].items() if name.startswith("T") and value == "1"}
    assert (call["backend"], call["disable_cudagraphs"], switched_on) == expected
    assert farm.outcomes()["branches"] == ("skip" if "aot_inductor" in params else "pass")


@pytest.mark.parametrize(
    ("kind", "torch", "code", "outcome"),
    [
        (hosts.pvc, {"xpu": "2026"}, 0, ("xpu", True)),
        (hosts.mi300, {"hip": "7.2"}, 0, ("cuda", False)),
        (hosts.a100, {"cuda": "12.8"}, 0, ("cuda", False)),
        (hosts.mi300, {"cuda": "12.8"}, 1, "the card needs a PyTorch for ROCm"),
        (hosts.a100, {"cuda": "12.8", "sees_card": False}, 3, "does not see the card"),
    ],
)
def test_a_card_needs_its_own_kind_of_pytorch(bare_farm, checkout, tmp_path, kind, torch, code, outcome):
    farm, host = bare_farm, kind(tmp_path / "host")
    farm.add_agent("gpu", *host.options, variables=host.variables, slots=0)
    python = host_python(tmp_path / "venv", **torch)

    farm.run("submit", "--suite", "huggingface", "--wait", *settings(checkout=checkout, python=python), code=code)

    if code:
        assert outcome in farm.out("logs", "last", "--prepare")
    else:
        [call] = harness_calls(farm)
        assert (call["device"], call["disable_cudagraphs"]) == outcome


@pytest.mark.parametrize("scenario", ["accuracy", "performance"])
def test_an_outage_of_the_hub_is_not_the_models_fault_but_a_gated_model_is(farm, checkout, on_host, scenario):
    outages, failures = ["hub_is_busy", "hub_is_down", "link_is_reset"], ["gated", "deleted", "fetched_at_last"]
    list_models(checkout, *outages, *failures, "passes_at_last")

    farm.run("submit", "--suite", "huggingface", "--matrix", f"scenario={scenario}", "--retries", 0, *on_host, code=1)

    results = farm.results()
    verdicts = {model: row["verdict"] for model, row in results.items()}
    assert verdicts.pop("passes_at_last") == "ok"
    assert verdicts == dict.fromkeys(outages, "missing") | dict.fromkeys(failures, "new_failure")
    assert "exit code 75" in results["hub_is_busy"]["message"] and "429" in results["hub_is_busy"]["message"]
