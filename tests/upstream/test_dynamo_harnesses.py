"""PyTorch's own huggingface.py, timm_models.py and torchbench.py, unmodified, through their suites on a CPU.

HARROW_TEST_PYTORCH_CHECKOUT names a folder that has benchmarks/dynamo and third_party/torch-xpu-ops, with
pytorch/benchmark in ../benchmark. HARROW_TEST_PYTORCH_PYTHON names an interpreter that can run the three scripts.
Nothing is downloaded, so weights are random. It takes a few minutes.
"""

import json
import os
import subprocess

import pytest

from support.environment import REPOSITORY
from support.skips import Excuse

CHECKOUT = os.environ.get("HARROW_TEST_PYTORCH_CHECKOUT")
PYTHON = os.environ.get("HARROW_TEST_PYTORCH_PYTHON")
pytestmark = Excuse.NO_PYTORCH_CHECKOUT.skip_if(not (CHECKOUT and PYTHON))

REVISION = "0" * 40
# huggingface.py loads these configurations from the hub when it is imported. No test runs their models.
HUB_MODEL_TYPES = {
    "allenai/longformer-base-4096": "longformer",
    "t5-small": "t5",
    "distilgpt2": "gpt2",
    "google/fnet-base": "fnet",
    "YituTech/conv-bert-base": "convbert",
    "camembert-base": "camembert",
}
SAVE_TIMM_WEIGHTS = """
import sys, safetensors.torch, timm
model = timm.create_model(sys.argv[1])
safetensors.torch.save_file(model.state_dict(), sys.argv[2])
print(model.pretrained_cfg["hf_hub_id"])
"""
SAVE_TINY_QWEN = """
import sys, tokenizers, transformers
words = tokenizers.models.WordLevel({str(number): number for number in range(64)}, unk_token="0")
transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizers.Tokenizer(words)).save_pretrained(sys.argv[1])
sizes = dict(vocab_size=128, hidden_size=16, intermediate_size=16, num_attention_heads=2, num_key_value_heads=2)
transformers.Qwen3ForCausalLM(transformers.Qwen3Config(num_hidden_layers=1, **sizes)).save_pretrained(sys.argv[1])
"""


def add_to_hub(farm, name):
    """Returns the folder in which the hub's cache keeps that repository's files."""
    cached = farm.write(f"hf/hub/models--{name.replace('/', '--')}/refs/main", REVISION).parents[1]
    (cached / "snapshots" / REVISION).mkdir(parents=True)
    return cached / "snapshots" / REVISION


@pytest.fixture
def farm(bare_farm):
    """A farm with the suites, whose agent stays offline."""
    for name, model_type in HUB_MODEL_TYPES.items():
        (add_to_hub(bare_farm, name) / "config.json").write_text(json.dumps({"model_type": model_type}))
    variables = {"HF_HOME": str(bare_farm.root / "hf"), "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    bare_farm.add_agent("a1", variables=variables | {"TORCHINDUCTOR_COMPILE_THREADS": "1"})
    for suite in ("huggingface", "timm_models", "torchbench"):
        bare_farm.run("suite", "push", REPOSITORY / "deploy/suites" / suite)
    return bare_farm


def run(farm, suite, models, matrix=None, code=0, **params):
    params |= {"checkout": CHECKOUT, "python": PYTHON}
    job = {"runs": [{"suite": suite, "models": models, "matrix": matrix or {}, "params": params, "retries": 0}]}
    farm.submit(json.dumps(job), "--wait", code=code, patience=1200)
    results = farm.results()
    for model, row in results.items():
        print(model, row["status"], row["seconds"], row["metrics"])
    return results


def assert_compiled_and_passed(row):
    assert (row["outcome"], row["status"]) == ("pass", "pass")
    assert row["metrics"]["calls_captured"] > 0


def test_huggingface_runs_a_model_and_skips_one_on_its_list(farm):
    results = run(farm, "huggingface", ["ElectraForCausalLM", "GPTJForCausalLM"], backend="aot_eager")

    assert_compiled_and_passed(results["ElectraForCausalLM"])
    assert results["GPTJForCausalLM"]["outcome"] == "skip"


def test_huggingface_runs_a_language_model_which_needs_accelerate(farm):
    model = "Qwen/Qwen3-0.6B"
    subprocess.run([PYTHON, "-c", SAVE_TINY_QWEN, add_to_hub(farm, model)], check=True)

    # The harness's own list skips it on a CPU.
    results = run(farm, "huggingface", [model], backend="aot_eager", no_skip=True)

    assert_compiled_and_passed(results[model])


def test_timm_runs_a_model_that_only_intel_lists(farm):
    model, weights = "lcnet_050", farm.root / "model.safetensors"
    name = subprocess.check_output([PYTHON, "-c", SAVE_TIMM_WEIGHTS, model, weights], text=True).strip()
    weights.rename(add_to_hub(farm, name) / weights.name)

    results = run(farm, "timm_models", [model], backend="aot_eager", overlay="xpu-ops", baselines="rolling")

    assert_compiled_and_passed(results[model])


def test_torchbench_trains_a_model_with_the_other_flags(farm):
    params = {"backend": "aot_eager", "shape": "dynamic", "cudagraphs": False, "dashboard": True, "no_skip": True}

    results = run(farm, "torchbench", ["phlippe_resnet"], {"dtype": "amp_bf16", "mode": "training"}, **params)

    assert_compiled_and_passed(results["phlippe_resnet"])


def test_torchbench_measures_a_model_under_inductor(farm):
    matrix = {"scenario": "performance", "mode": "inference-freezing"}

    [row] = run(farm, "torchbench", ["lennard_jones"], matrix, batch_size=2).values()

    assert row["outcome"] == "pass"
    assert all(row["metrics"][name] > 0 for name in ("speedup", "abs_latency", "compilation_latency"))


@pytest.mark.parametrize(
    ("mode", "trace"),
    [
        ("cpp_wrapper", "CppWrapperCodeCache"),
        ("aot_inductor", "AOTInductorModel"),
        ("max_autotune", r"\"max_autotune\": true"),
    ],
)
def test_inductors_other_modes_take_effect(farm, mode, trace):
    [row] = run(farm, "torchbench", ["lennard_jones"], torch_compile_debug=True, **{mode: True}).values()

    assert row["status"] == "pass"
    farm.run("artifacts", "last", "--output", "dumps")
    assert any(trace.encode() in file.read_bytes() for file in (farm.root / "dumps").rglob("*") if file.is_file())
