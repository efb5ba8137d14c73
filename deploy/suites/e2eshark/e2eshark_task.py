"""Runs AMD's run.py on one model, and hands its status to Harrow with the cause of a failure."""

import json
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from e2eshark_logs import failure_cause, hub_fault, print_failure_logs

# Harrow tries again, and then calls the task an error instead of blaming the model.
NOT_THE_MODELS_FAULT = 75


class HarnessError(Exception):
    """The harness could not be started, or gave no verdict on the model."""


def checked(what: str, value: str, pattern: str) -> str:
    if not re.fullmatch(pattern, value):
        raise HarnessError(f"{what} must match {pattern}, and {value!r} does not")
    return value


def param(name: str, *choices: str) -> str:
    return checked(f"the param {name}", os.environ[f"HARROW_PARAM_{name.upper()}"], "|".join(choices))


def chosen_group() -> str:
    return param("group", "all", "models", "operators", "combinations")


def target_options() -> list[str]:
    if os.environ["HARROW_AXIS_BACKEND"] == "llvm-cpu":
        return ["-b", "llvm-cpu", "-d", "local-task", "-c", "x86_64-linux-gnu"]
    chip = checked("for the backend rocm, the device's architecture", os.environ["HARROW_ARCH"], "gfx[0-9a-f]+")
    # Plain `hip` is the first visible device, and the agent leaves only this task's visible.
    return ["-b", "rocm", "-d", "hip", "-c", chip]


def harness_options(work: Path) -> list[str]:
    mode = param("mode", "cl-onnx-iree", "onnx-iree", "ort-ep")
    group = chosen_group()
    options = ["--testsfile", str(work / "model.txt"), "-r", str(work / "run"), f"--mode={mode}"]
    options += ["--cleanup=3", "--get-metadata", "-v", "--report", "--report-file", str(work / "report.md")]
    if mode != "ort-ep":
        options += target_options()
    if group != "all":  # run.py's default, which it refuses as an argument
        options += ["-g", group]
    if param("benchmark", "true", "false") == "true":
        options.append("--benchmark")
    return options


def run_harness(options: list[str]) -> int:
    environment = Path(os.environ["HARROW_ENV"])
    # run.py starts `python`, iree-compile and iree-run-module by name.
    path = os.pathsep.join([str(environment), sysconfig.get_path("scripts"), os.environ["PATH"]])
    command = [sys.executable, str((environment / "harness/run.py").resolve()), *options]
    print("+", *command, flush=True)
    return subprocess.call(command, env=os.environ | {"PATH": path})


def read_entry(report: Path, model: str) -> dict[str, Any]:
    try:
        entries: dict[str, dict[str, Any]] = json.loads(report.read_text())
    except (OSError, ValueError) as error:
        raise HarnessError(f"run.py left no readable report: {error}") from error
    if model not in entries:
        raise HarnessError(f"this version of the harness has no test named {model} in the group {chosen_group()}")
    return entries[model]


def run_model() -> int:
    # The harness puts both into commands that a shell reads.
    model = checked("a model's name", os.environ["HARROW_MODEL"], r"\w[\w.-]*")
    work = Path(checked("the working directory", str(Path.cwd()), r"[\w./+@-]+"))

    # Not -t, which is a regular expression: hf_LaBSE would select hf_LaBSE-en-ru too.
    (work / "model.txt").write_text(model + "\n")
    code = run_harness(harness_options(work))
    if code < 0:
        return 128 - code
    if code > 0:
        raise HarnessError(f"run.py exited with {code}, which it never does because a model failed")

    entry = read_entry(work / "report.json", model)
    status = entry["exit_status"]
    if status != "PASS":
        logs = work / "run" / model
        print_failure_logs(logs, status)
        if fault := hub_fault(logs, status):
            raise HarnessError(f"error: could not fetch the model: {fault}")
        entry["error"] = entry.get("error") or failure_cause(logs, status)
    Path(os.environ["HARROW_RESULTS"]).write_text(json.dumps({model: entry}))
    return 0


if __name__ == "__main__":
    try:
        sys.exit(run_model())
    except HarnessError as fault:
        print(f"e2eshark: {fault}", file=sys.stderr)
        sys.exit(NOT_THE_MODELS_FAULT)
