"""Stands in for benchmarks/dynamo/SUITE.py. It checks its arguments, and adds each call to $SCRATCH/calls.

A model's name says how it behaves: see `main`.
"""

import argparse
import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import torch

TRACEBACK = 'Traceback (most recent call last):\n  File "hub.py", line 1, in fetch\n'
BUSY = f"{TRACEBACK}requests.exceptions.HTTPError: 429 Client Error: Too Many Requests for url: https://hub.example/m\n"
CHAINED = f"\nThe above exception was the direct cause of the following exception:\n\n{TRACEBACK}"
DOWNLOAD_FAILURES = {
    "hub_is_busy": f"{BUSY}{CHAINED}OSError: Can't load the configuration",
    "hub_is_down": f"{TRACEBACK}httpx.HTTPStatusError: Server error '503 Service Unavailable' for url",
    "link_is_reset": f"{TRACEBACK}ConnectionResetError: [Errno 104] Connection reset by peer",
    "gated": f"{TRACEBACK}GatedRepoError: 401 Client Error.\n{CHAINED}OSError: We couldn't connect to the hub",
    "deleted": f"{TRACEBACK}RepositoryNotFoundError: 404 Client Error.",
    "fetched_at_last": f"{BUSY}Retrying in 30 seconds\n{TRACEBACK}RuntimeError: shapes differ",
}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for name, choices in {
        "scenario": ["accuracy", "performance"],
        "precision": ["float32", "bfloat16", "float16", "amp"],
        "mode": ["inference", "training"],
    }.items():
        group = parser.add_mutually_exclusive_group(required=True)
        for choice in choices:
            group.add_argument(f"--{choice}", dest=name, action="store_const", const=choice)
    for switch in (
        "freezing",
        "disable-cudagraphs",
        "ci",
        "dashboard",
        "no-skip",
        "dynamic-shapes",
        "dynamic-batch-only",
    ):
        parser.add_argument(f"--{switch}", action="store_true")
    parser.add_argument("--amp-dtype", choices=["bfloat16", "float16"])
    parser.add_argument("--device", choices=["cpu", "cuda", "xpu"], required=True)
    compiler = parser.add_mutually_exclusive_group(required=True)
    compiler.add_argument("--backend")
    compiler.add_argument("--export-aot-inductor", action="store_true")
    parser.add_argument("--repeat", type=int, default=30)
    parser.add_argument("--batch-size", type=int)
    parser.add_argument("--only", required=True)
    parser.add_argument("--output", required=True)
    return parser.parse_args()


def record(args: argparse.Namespace) -> None:
    prefixes = ("HARROW_", "CUDA_", "ZE_", "ROCR_", "HIP_", "ONEAPI_", "TORCH", "HUGGING_", "NEO", "DisableScratch")
    prefixes += ("TRITON_", "STAND_IN_")
    call = vars(args) | {
        "suite": Path(sys.argv[0]).stem,
        "variables": {name: value for name, value in os.environ.items() if name.startswith(prefixes)},
        "torch": torch.__file__,
        "finds_torchbench": Path("torchbenchmark/torchbenchmark").is_dir(),
    }
    with Path(os.environ["SCRATCH"], "calls").open("a") as calls:
        calls.write(json.dumps(call) + "\n")


def main() -> None:
    args = parse()
    assert Path(args.output).is_absolute(), "the harness resolves a relative path against torch's folder"
    assert (args.precision == "amp") == bool(args.amp_dtype), "a bare --amp differs between devices"
    assert not (args.export_aot_inductor and args.mode == "training"), "AOTInductor only supports inference"
    record(args)
    if Path(__file__).stem == "timm_models":
        # The batch size comes from the list beside the script, so an unlisted model is a KeyError.
        lines = Path(__file__).with_name("timm_models_list.txt").read_text().splitlines()
        dict(line.split(" ") for line in lines)[args.only]
    if args.only == "aborts":
        os.abort()
    if args.only in DOWNLOAD_FAILURES:
        print(DOWNLOAD_FAILURES[args.only], file=sys.stderr)
        columns, row = (
            ("accuracy", "eager_fail_to_run") if args.scenario == "accuracy" else ("speedup,abs_latency", "0,0")
        )
        Path(args.output).write_text(f"dev,name,batch_size,{columns}\n{args.device},{args.only},0,{row}\n")
        return
    if args.only == "installs":
        subprocess.check_call([sys.executable, "-m", "pip", "install", os.environ["MISSING_PACKAGE"]])
    if os.environ.get("TORCH_COMPILE_DEBUG") == "1":
        dumps = Path(os.environ["TORCH_COMPILE_DEBUG_DIR"], "torch_compile_debug")
        dumps.mkdir()
        (dumps / "graph.txt").write_text(args.only)
    row = {"dev": args.device, "name": args.only, "batch_size": "1"}
    if args.scenario == "accuracy":
        row["accuracy"] = {"inaccurate": "fail_accuracy", "too_large": "pass_due_to_skip"}.get(args.only, "pass")
        if args.only == "passes_at_last":
            print(BUSY, file=sys.stderr)
            row |= dict.fromkeys(["graph_breaks", "autograd_captures", "autograd_compiles", "cudagraph_skips"], "0")
    else:
        latency = re.search(r"takes (\d+) ms", getattr(torch, "BUILD", {}).get("features", ""))
        row |= {"speedup": "1.500000", "abs_latency": latency[1] if latency else "20.000000"}
    with Path(args.output).open("x") as output:
        csv.writer(output, lineterminator="\n").writerows([row.keys(), row.values()])


if __name__ == "__main__":
    main()
