"""AMD's real run.py through the suite and a farm, on the CPU. docs/reference/tested.md says what it needs."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from support.environment import REPOSITORY
from support.skips import Excuse

CHECKOUT = os.environ.get("HARROW_TEST_E2ESHARK_CHECKOUT")
PYTHON = os.environ.get("HARROW_TEST_E2ESHARK_PYTHON")
# A model of each shard whose inputs are text and that is not a decoder.
TEXT_MODELS = {
    "hf-feature-extraction-shard": "cointegrated/rubert-tiny",
    "hf-fill-mask-shard": "google-bert/bert-base-uncased",
    "hf-multiple-choice-shard": "irfanamal/bert_multiple_choice",
    "hf-question-answering-shard": "mrm8488/bert-tiny-finetuned-squadv2",
    "hf-text-classification-shard": "mrm8488/bert-tiny-finetuned-sms-spam-detection",
    "hf-token-classification-shard": "dslim/bert-base-NER",
}

pytestmark = Excuse.NO_E2ESHARK_CHECKOUT.skip_if(not (CHECKOUT and PYTHON))


@pytest.fixture
def farm(bare_farm):
    bare_farm.environment["HF_HUB_OFFLINE"] = "1"
    bare_farm.add_agent("a1")
    bare_farm.run("suite", "push", REPOSITORY / "deploy/suites/e2eshark")
    return bare_farm


def run_models(farm, *models, code, **params):
    params |= {"checkout": CHECKOUT, "python": PYTHON}
    run = {"suite": "e2eshark", "matrix": {"backend": "llvm-cpu"}, "models": models, "params": params, "retries": 0}
    farm.submit(json.dumps({"runs": [run]}), "--wait", code=code, patience=600)
    return farm.results()


def test_real_verdicts_arrive_with_their_causes(farm):
    models = ("test_add", "test_add_uint64", "add_test", "test_unheard_of")
    rows = run_models(farm, *models, group="operators", mode="ort-ep", code=1)

    assert {model: (row["outcome"], row["status"]) for model, row in rows.items()} == {
        "test_add": ("pass", "PASS"),
        "test_add_uint64": ("fail", "compiled_inference"),
        "add_test": ("fail", "compilation"),
        "test_unheard_of": ("not_run", ""),
    }
    for model in ("test_add_uint64", "add_test"):
        # The harness's log has the exception's text under this heading, and the message adds its type.
        heading = f"Failed test at stage {rows[model]['status']} with exception:\n"
        exception = farm.out("logs", "last", model).split(heading)[1].splitlines()[0]
        assert exception and rows[model]["message"].endswith(exception)
    kept = {row["path"] for row in farm.json("artifacts", "last", "test_add")}
    assert {"run/test_add/metadata.json", "run/test_add/inference_comparison.log", "report.md"} <= kept


def test_the_nightly_options_are_accepted_and_stop_where_iree_is_first_needed(farm):
    if subprocess.run([PYTHON, "-c", "import iree.compiler"], capture_output=True).returncode == 0:
        Excuse.HAS_IREE.skip()

    row = run_models(farm, "test_add", group="operators", code=1)["test_add"]

    assert row["status"] == "import_model"
    assert "No module named 'iree'" in row["message"]


def test_listed_models_are_exported_from_the_hosts_cache_and_keep_their_list(farm):
    cache = farm.agents["a1"].data / "cache/e2eshark"
    tiny_hub = Path(__file__).with_name("e2eshark_tiny_hub.py")
    subprocess.run([PYTHON, tiny_hub, cache, *TEXT_MODELS.values()], env=farm.environment, check=True)
    shards = {"hf_" + repository.split("/")[1]: shard for shard, repository in TEXT_MODELS.items()}

    rows = run_models(farm, *shards, "hf_yolos-tiny", mode="ort-ep", code=1)

    uncached = rows.pop("hf_yolos-tiny")
    assert uncached["status"] == "setup" and "offline" in uncached["message"]
    assert {model: (row["list"], row["status"]) for model, row in rows.items()} == {
        model: (shard, "PASS") for model, shard in shards.items()
    }
