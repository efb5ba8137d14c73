"""What the dynamo suites need from a host, in a form that runs in milliseconds and offline."""

import json
import shutil
import subprocess
import sys
import venv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import yaml

from stand_ins import PROGRAMS
from support.environment import REPOSITORY
from support.farm import Farm

SUITES = ("huggingface", "timm_models", "torchbench")


def add_harness(checkout: Path) -> Path:
    """Puts the three scripts into a PyTorch checkout, with the one model `sound`."""
    (checkout / "benchmarks/dynamo").mkdir(parents=True, exist_ok=True)
    for suite in SUITES:
        shutil.copy(PROGRAMS / "dynamo_harness.py", checkout / f"benchmarks/dynamo/{suite}.py")
    list_models(checkout, "sound")
    return checkout


def write_list(folder: Path, suite: str, models: Iterable[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    separator = " " if suite == "timm_models" else ","
    lines = "".join(f"{model}{separator}8\n" for model in models)
    (folder / f"{suite.removesuffix('_models')}_models_list.txt").write_text(lines)


def add_torchbench_models(torchbench: Path, *models: str, folder: str = "models") -> None:
    for model in models:
        (torchbench / "torchbenchmark" / folder / model).mkdir(parents=True, exist_ok=True)
        (torchbench / "torchbenchmark" / folder / model / "__init__.py").touch()


def list_models(checkout: Path, *models: str, suites: Iterable[str] = SUITES) -> None:
    """Makes these the only models that the suites discover in the checkout."""
    for suite in suites:
        write_list(checkout / "benchmarks/dynamo", suite, models)
        if suite == "torchbench":
            shutil.rmtree(checkout / "torchbenchmark/torchbenchmark/models", ignore_errors=True)
            add_torchbench_models(checkout / "torchbenchmark", *models)


def add_xpu_ops(folder: Path, models: Sequence[str] = (), baselines: dict[str, str] | None = None) -> Path:
    """Gives a tree of torch-xpu-ops its own lists, and baselines such as rolling/inductor_huggingface_training.csv."""
    for suite in SUITES if models else ():
        write_list(folder / ".ci/benchmarks", suite, models)
    for name, text in (baselines or {}).items():
        file = folder / ".github/ci_expected_accuracy" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    return folder


def torch_module(version: str, sees_card: bool = True, **runtimes: str) -> str:
    """The text of a torch that was built for these versions of cuda, hip or xpu."""
    return f"""
from types import SimpleNamespace as Namespace
__version__ = {version!r}
version = Namespace(**{dict.fromkeys(("cuda", "hip", "xpu")) | runtimes!r})
cuda = xpu = Namespace(is_available=lambda: {sees_card})
backends = Namespace(cudnn=Namespace(version=lambda: 91002))
"""


def add_libraries(python: Path, **torch: Any) -> Path:
    """Gives a stand-in interpreter PyYAML, and an empty module for each library that `prepare` asks for."""
    ask = [str(python), "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"]
    site = Path(subprocess.check_output(ask, text=True).strip())
    (site / "torch.py").write_text(torch_module("on-the-host", **torch))
    for library in ("torchvision", "torchaudio", "transformers", "timm"):
        (site / f"{library}.py").write_text("__version__ = 'on-the-host'\n")
    if not (site / "yaml").exists():
        (site / "yaml").symlink_to(Path(yaml.__file__).parent)
    return python


def host_python(folder: Path, **torch: Any) -> Path:
    venv.create(folder, symlinks=True)
    return add_libraries(folder / "bin/python", **torch)


def installers(folder: Path) -> Path:
    """A folder for PATH. Its python3 makes environments whose pip is recording_pip.py, and so does its micromamba."""
    folder.mkdir()
    (folder / "python3").write_text(
        f"""#!/bin/sh
        set -e
        [ "$1 $2" = "-m venv" ] || exec '{sys.executable}' "$@"
        '{sys.executable}' -m venv --without-pip "$3"
        cp '{PROGRAMS}/recording_pip.py' "$(echo "$3"/lib/python*/site-packages)/pip.py"
        ln -s '{Path(yaml.__file__).parent}' "$3"/lib/python*/site-packages/
        """
    )
    (folder / "micromamba").write_text('#!/bin/sh\necho "$*" >>"$SCRATCH/conda"\nexec python3 -m venv "$4"\n')
    for program in folder.iterdir():
        program.chmod(0o755)
    return folder


def push_suites(farm: Farm) -> None:
    for suite in SUITES:
        farm.run("suite", "push", REPOSITORY / "deploy/suites" / suite)


def settings(**params: object) -> list[str]:
    return [f"--set={name}={value}" for name, value in params.items()]


def harness_calls(farm: Farm) -> list[dict[str, Any]]:
    return [json.loads(line) for line in farm.lines("calls")]
