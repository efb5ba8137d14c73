"""Stands in for AMD's run.py. It checks its arguments and pinning, and a model's name says how it ends.

Each call is appended to $SCRATCH/calls.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

RECORDED_VARIABLES = ("HARROW_", "ROCR_", "ZE_", "CACHE_DIR", "AZ_PRIVATE_CONNECTION")
EXPORT_LOG = """Failed test at stage setup with exception:
Failed to Export class
Traceback (most recent call last):
  File "hub.py", line 1, in download
OSError: token {token} may not read this repository

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "helper_classes.py", line 1, in construct_model
RuntimeError: Failed to Export class
"""
FAILURES = {
    "hf_gated": ("setup", {"setup.log": EXPORT_LOG.format(token=os.environ.get("HF_TOKEN"))}),
    "hf_throttled": ("setup", {"setup.log": EXPORT_LOG.replace("token {token} may not read", "429 Client Error for")}),
    "hf_uncompilable": (
        "compilation",
        {
            "compilation.log": "Failed test at stage compilation with exception:\nfailure executing command\n",
            "detail/compilation.detail.log": "warning: slow\nmodel.mlir:3:1: error: failed to legalize 'onnx.If'\n",
        },
    ),
    "hf_inexact": ("Numerics", {"inference_comparison.log": "matching values: 3 of 4 = 75.0%\nTest Result:\n"}),
}


def get_tests(groups: str, test_filter: None, testsfile: None) -> list[SimpleNamespace]:
    names = {"test_add"} if groups in ("all", "operators") else set()
    if groups in ("all", "models"):
        names |= {name for shard in Path(__file__).parent.rglob("hf-*.txt") for name in shard.read_text().split()}
    return [SimpleNamespace(unique_name=name) for name in sorted(names - {"hf_renamed"})]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for option in ("--testsfile", "-r", "--report-file"):
        parser.add_argument(option, type=Path, required=True)
    for option in ("-b", "-d", "-c"):
        parser.add_argument(option, required=True)
    for flag in ("--get-metadata", "-v", "--report"):
        parser.add_argument(flag, action="store_true", required=True)
    parser.add_argument("--mode", choices=["cl-onnx-iree"], required=True)
    parser.add_argument("--cleanup", choices=["3"], required=True)
    parser.add_argument("--benchmark", action="store_true")
    arguments = parser.parse_args()
    assert arguments.r.is_absolute(), "the run directory would be inside the checkout"
    return arguments


def check_target(arguments: argparse.Namespace) -> None:
    target = (arguments.b, arguments.d, arguments.c)
    visible = os.environ.get("ROCR_VISIBLE_DEVICES", "")
    if os.environ["HARROW_VENDOR"] == "amd":
        assert target == ("rocm", "hip", "gfx942")
        assert visible and "," not in visible, "`hip` would be the same card for every task"
    else:
        assert target == ("llvm-cpu", "local-task", "x86_64-linux-gnu")
        assert not visible, "a CPU slot sees a card"


def record_call(model: str) -> None:
    def output(command: str) -> str:
        return subprocess.check_output(command, shell=True, text=True).strip()

    assert output("python -c 'import sys; print(sys.prefix)'") == sys.prefix
    call = {
        "model": model,
        "iree": output("iree-compile --version"),
        "harness": (Path(__file__).parent / "edition").read_text(),
        "environment": {name: value for name, value in os.environ.items() if name.startswith(RECORDED_VARIABLES)},
    }
    with (Path(os.environ["SCRATCH"]) / "calls").open("a") as calls:
        calls.write(json.dumps(call) + "\n")


def main() -> None:
    arguments = parse_arguments()
    check_target(arguments)
    (model,) = arguments.testsfile.read_text().split()
    record_call(model)
    if model == "hf_segfault":
        os.kill(os.getpid(), signal.SIGSEGV)
    if model == "hf_harness-bug":
        raise ImportError("no module named azure")

    status, logs = FAILURES.get(model, ("PASS", {}))
    for name, text in {"metadata.json": '{"model_size": 1}', "model.onnx": "weights", **logs}.items():
        path = arguments.r / model / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    entry = {"exit_status": status, "time_ms": 1.5 if arguments.benchmark else None}
    arguments.report_file.write_text("## Passing Summary\n")
    arguments.report_file.with_suffix(".json").write_text(json.dumps({} if model == "hf_renamed" else {model: entry}))


if __name__ == "__main__":
    main()
