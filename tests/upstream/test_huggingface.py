"""PyTorch's own huggingface.py, unmodified, through the huggingface suite on a CPU. It takes a few minutes.

HARROW_TEST_PYTORCH_CHECKOUT names a folder that has benchmarks/dynamo, and HARROW_TEST_PYTORCH_PYTHON an interpreter
that can run it. See docs/guides/dynamo-suites.md.
"""

import json
import os

import pytest

from support.environment import REPOSITORY
from support.skips import Excuse

CHECKOUT = os.environ.get("HARROW_TEST_PYTORCH_CHECKOUT")
PYTHON = os.environ.get("HARROW_TEST_PYTORCH_PYTHON")
pytestmark = Excuse.NO_PYTORCH_CHECKOUT.skip_if(not (CHECKOUT and PYTHON))

SMALLEST_MODEL = "Speech2Text2ForCausalLM"
# The script loads these configurations from the hub when it is imported. No test runs their models.
HUB_MODEL_TYPES = {
    "allenai/longformer-base-4096": "longformer",
    "t5-small": "t5",
    "distilgpt2": "gpt2",
    "google/fnet-base": "fnet",
    "YituTech/conv-bert-base": "convbert",
    "camembert-base": "camembert",
}


@pytest.fixture
def farm(bare_farm):
    """A farm with the suite, whose agent stays offline."""
    revision = "0" * 40
    for name, model_type in HUB_MODEL_TYPES.items():
        cached = f"hf/hub/models--{name.replace('/', '--')}"
        bare_farm.write(f"{cached}/refs/main", revision)
        bare_farm.write(f"{cached}/snapshots/{revision}/config.json", json.dumps({"model_type": model_type}))
    variables = {"HF_HOME": str(bare_farm.root / "hf"), "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    bare_farm.add_agent("a1", variables=variables | {"TORCHINDUCTOR_COMPILE_THREADS": "1"})
    bare_farm.run("suite", "push", REPOSITORY / "deploy/suites/huggingface")
    return bare_farm


def run(farm, models, matrix, code=0, **params):
    farm.run("list", "set", "huggingface", "all", "-", stdin="\n".join(models).encode())
    params |= {"checkout": CHECKOUT, "python": PYTHON}
    job = {"runs": [{"suite": "huggingface", "matrix": matrix, "params": params, "retries": 0}]}
    farm.submit(json.dumps(job), "--wait", code=code, patience=1200)
    results = farm.results()
    for model, row in results.items():
        print(model, row["status"], row["seconds"], row["metrics"])
    return results


def test_accuracy(farm):
    results = run(farm, [SMALLEST_MODEL, "GPTJForCausalLM", "NoSuchModel"], {"scenario": "accuracy"}, code=1)

    assert {model: (row["outcome"], row["status"]) for model, row in results.items()} == {
        SMALLEST_MODEL: ("pass", "pass"),
        "GPTJForCausalLM": ("skip", "skip"),
        "NoSuchModel": ("fail", "eager_fail_to_run"),
    }
    assert results[SMALLEST_MODEL]["metrics"]["calls_captured"] > 0


def test_performance(farm):
    row = run(farm, [SMALLEST_MODEL], {"scenario": "performance"}, batch_size=2)[SMALLEST_MODEL]

    assert row["outcome"] == "pass"
    assert all(row["metrics"][name] > 0 for name in ("speedup", "abs_latency", "compilation_latency"))


@pytest.mark.parametrize(("dtype", "mode"), [("amp_bf16", "inference-freezing"), ("float32", "training")])
def test_the_harness_accepts_the_other_flags(farm, dtype, mode):
    params = {"backend": "aot_eager", "shape": "dynamic", "cudagraphs": False, "dashboard": True}

    results = run(farm, [SMALLEST_MODEL], {"dtype": dtype, "mode": mode}, no_skip=True, **params)

    assert results[SMALLEST_MODEL]["status"] == "pass"
