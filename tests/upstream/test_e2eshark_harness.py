"""AMD's real run.py through the suite and a farm, on the CPU. docs/guides/e2eshark.md says what it needs."""

import json
import os
import subprocess

import pytest

from support.environment import BIN, REPOSITORY
from support.skips import Excuse

CHECKOUT = os.environ.get("HARROW_TEST_E2ESHARK_CHECKOUT")
PYTHON = os.environ.get("HARROW_TEST_E2ESHARK_PYTHON")
SUITE = REPOSITORY / "deploy/suites/e2eshark"

pytestmark = Excuse.NO_E2ESHARK_CHECKOUT.skip_if(not (CHECKOUT and PYTHON))


@pytest.fixture
def farm(bare_farm):
    bare_farm.add_agent("a1")
    bare_farm.run("suite", "push", SUITE)
    return bare_farm


def run_operators(farm, *models, mode, code):
    farm.run("list", "set", "e2eshark", "all", "-", stdin="\n".join(models).encode())
    params = {"checkout": CHECKOUT, "python": PYTHON, "group": "operators", "mode": mode}
    run = {"suite": "e2eshark", "matrix": {"backend": "llvm-cpu"}, "params": params, "retries": 0}
    farm.submit(json.dumps({"runs": [run]}), "--wait", code=code, patience=600)
    return farm.results()


def test_real_verdicts_arrive_with_their_causes(farm):
    rows = run_operators(farm, "test_add", "test_add_uint64", "add_test", "test_unheard_of", mode="ort-ep", code=1)

    assert {model: (row["outcome"], row["status"]) for model, row in rows.items()} == {
        "test_add": ("pass", "PASS"),
        "test_add_uint64": ("fail", "compiled_inference"),
        "add_test": ("fail", "compilation"),
        "test_unheard_of": ("error", ""),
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

    row = run_operators(farm, "test_add", mode="cl-onnx-iree", code=1)["test_add"]

    assert row["status"] == "import_model"
    assert "No module named 'iree'" in row["message"]


def test_the_checkouts_lists_give_1046_model_tasks(farm):
    environment = farm.environment | farm.cli_variables | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    subprocess.run([SUITE / "load-lists.sh", CHECKOUT], env=environment, check=True)
    farm.run("suite", "push", SUITE.with_name("e2eshark-versions"))

    plan = farm.json("submit", REPOSITORY / "deploy/jobs/hf-top-1000.yaml", "--dry-run")

    assert {run["id"]: run["tasks"] for run in plan["runs"]} == {"versions": 1, "rocm": 507, "llvm-cpu": 539}
