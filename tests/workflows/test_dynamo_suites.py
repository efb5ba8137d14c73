"""What the three dynamo suites make of a task, with a checkout and an interpreter that the host already has."""

import itertools
import shutil
import subprocess

import pytest
from stand_ins.dynamo import add_harness, harness_calls, host_python, push_suites, settings

from support.environment import BIN, REPOSITORY, real_data


@pytest.fixture
def checkout(tmp_path):
    return add_harness(tmp_path / "a checkout")


@pytest.fixture
def on_host(checkout, tmp_path):
    return ["--wait", *settings(checkout=checkout, python=host_python(tmp_path / "venv"))]


def test_every_variant_becomes_the_flags_that_mean_it(farm, on_host):
    push_suites(farm, all=["Qwen/Qwen3-0.6B"])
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
    push_suites(farm, all=["m"])
    farm.run("secret", "set", "HUGGING_FACE_HUB_TOKEN", stdin=b"a-made-up-token")

    params = settings(backend="aot_eager", shape="dynamic", batch_size=2, repeat=3)
    farm.run("submit", "--suite", "torchbench", *params, *on_host)

    (call,) = harness_calls(farm)
    assert (call["suite"], call["device"], call["finds_torchbench"]) == ("torchbench", "cpu", True)
    assert (call["backend"], call["batch_size"], call["repeat"]) == ("aot_eager", 2, 3)
    assert call["dynamic_shapes"] and call["dynamic_batch_only"]
    assert call["variables"]["HUGGING_FACE_HUB_TOKEN"] == "a-made-up-token"


def test_the_row_and_the_exit_status_decide_together(farm, on_host):
    push_suites(farm, all=["sound", "inaccurate", "too_large", "aborts"])

    farm.submit("runs: [{suite: timm_models, retries: 0}]", *on_host, code=1)

    assert farm.outcomes() == {"sound": "pass", "inaccurate": "fail", "too_large": "skip", "aborts": "crash"}


def test_the_real_skip_lists_apply_by_device_and_mode_unless_no_skip_is_set(farm, checkout, on_host):
    shutil.copy(real_data("dynamo/lists/harness-2024/torchbench.yaml"), checkout / "benchmarks/dynamo")
    # The last is skipped only when freezing on cuda, and the one before it through a YAML alias.
    push_suites(farm, all=["tacotron2", "sam", "detectron2_fasterrcnn_r_50_c4", "mnasnet1_0"])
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


@pytest.mark.parametrize(
    ("param", "value"),
    [
        ("backend", "inductor --fast"),
        ("batch_size", "$(touch $SCRATCH/injected)"),
        ("repeat", "-1"),
        ("shape", "round"),
        ("driver", "newest"),
        ("cudagraphs", "maybe"),
        ("python", "-c"),
        ("checkout", "--help"),
    ],
)
def test_a_bad_param_fails_the_job_under_any_gate_and_is_named(farm, on_host, param, value):
    push_suites(farm, all=["m"])

    farm.submit(f"runs: [{{suite: huggingface, gate: none, params: {{{param}: '{value}'}}}}]", *on_host, code=1)

    assert f"the param {param} " in farm.out("logs", "last", "--prepare")
    assert list(farm.scratch.iterdir()) == []


def test_a_models_name_is_never_an_option_or_a_file_to_execute(farm, on_host):
    push_suites(farm, all=["--fast", "path:model.py"])

    farm.submit("runs: [{suite: huggingface, gate: none}]", *on_host, code=3)

    assert farm.outcomes() == {"--fast": "error", "path:model.py": "error"}
    assert harness_calls(farm) == []


def test_the_harness_cannot_install_a_package(bare_farm, checkout, tmp_path):
    farm = bare_farm
    package = farm.write("package/setup.py", "import os; open(os.environ['SCRATCH'] + '/built', 'w')").parent
    for arguments in (["init"], ["add", "."], ["-c", "user.name=t", "-c", "user.email=t@t", "commit", "-m", "t"]):
        subprocess.run(["git", "-C", package, *arguments], check=True, capture_output=True)
    farm.add_agent("a1", variables={"MISSING_PACKAGE": f"git+{package.as_uri()}"})
    push_suites(farm, all=["installs"])
    params = settings(checkout=checkout, python=host_python(tmp_path / "venv", with_pip=True))

    farm.submit("runs: [{suite: huggingface, retries: 0}]", "--wait", *params, code=1)

    assert "Can't verify hashes" in farm.out("logs", "last", "installs")
    assert farm.lines("calls") and not (farm.scratch / "built").exists()


def test_one_command_loads_a_suites_lists_from_a_checkout(bare_farm, checkout):
    farm = bare_farm
    push_suites(farm)
    harness = checkout / "benchmarks/dynamo"
    shutil.copytree(real_data("dynamo/lists/harness-2024"), harness, dirs_exist_ok=True)
    (harness / "huggingface.py").write_text(
        'EXTRA_MODELS = {\n    "Reformer": (\n    ),\n    "T5Small": (\n    ),\n}\n'
    )
    for file in ("resnet50/__init__.py", "resnet50/inner/__init__.py", "dcgan/__init__.py", "__pycache__/a.pyc"):
        farm.write(checkout / "torchbenchmark/torchbenchmark/models" / file, "")
    environment = farm.environment | farm.cli_variables | {"PATH": f"{BIN}:{farm.environment['PATH']}"}

    def load(suite):
        subset = real_data(f"dynamo/lists/triton-subset-2024/accuracy/{suite}.txt")
        script = REPOSITORY / "deploy/suites/shared/dynamo/load-lists.sh"
        subprocess.run([script, suite, checkout, subset], env=environment, check=True)
        return [[row["model"] for row in farm.json("list", "show", suite, name)] for name in ("all", "subset")]

    assert [len(models) for models in load("huggingface")] == [52, 10]
    assert [len(models) for models in load("timm_models")] == [61, 6]
    assert load("torchbench")[0] == ["dcgan", "resnet50", "torchrec_dlrm"]


@pytest.mark.parametrize("scenario", ["accuracy", "performance"])
def test_an_outage_of_the_hub_is_not_the_models_fault_but_a_gated_model_is(farm, on_host, scenario):
    outages, failures = ["hub_is_busy", "hub_is_down", "link_is_reset"], ["gated", "deleted", "fetched_at_last"]
    push_suites(farm, all=[*outages, *failures, "passes_at_last"])

    farm.run("submit", "--suite", "huggingface", "--matrix", f"scenario={scenario}", "--retries", 0, *on_host, code=1)

    results = farm.results()
    verdicts = {model: row["verdict"] for model, row in results.items()}
    assert verdicts.pop("passes_at_last") == "ok"
    assert verdicts == dict.fromkeys(outages, "missing") | dict.fromkeys(failures, "new_failure")
    assert "exit code 75" in results["hub_is_busy"]["message"] and "429" in results["hub_is_busy"]["message"]
