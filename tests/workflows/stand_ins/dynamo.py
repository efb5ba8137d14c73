"""What the dynamo suites need from a host, in a form that runs in milliseconds and offline."""

import json
import shutil
import subprocess
import sys
import venv
from pathlib import Path
from typing import Any

import yaml

from stand_ins import PROGRAMS
from support.environment import REPOSITORY
from support.farm import Farm

SUITES = ("huggingface", "timm_models", "torchbench")


def add_harness(checkout: Path) -> Path:
    """Puts the three scripts, and a place for torchbench's models, into a PyTorch checkout."""
    (checkout / "benchmarks/dynamo").mkdir(parents=True, exist_ok=True)
    for suite in SUITES:
        shutil.copy(PROGRAMS / "dynamo_harness.py", checkout / f"benchmarks/dynamo/{suite}.py")
    (checkout / "torchbenchmark/torchbenchmark").mkdir(parents=True, exist_ok=True)
    return checkout


def add_libraries(python: Path) -> Path:
    """Gives a stand-in interpreter PyYAML, and an empty module for each library that `prepare` asks for."""
    ask = [str(python), "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"]
    site = Path(subprocess.check_output(ask, text=True).strip())
    for library in ("torch", "torchvision", "torchaudio", "transformers", "timm"):
        (site / f"{library}.py").write_text("__version__ = 'on-the-host'\n")
    if not (site / "yaml").exists():
        (site / "yaml").symlink_to(Path(yaml.__file__).parent)
    return python


def host_python(folder: Path, with_pip: bool = False) -> Path:
    venv.create(folder, symlinks=True, with_pip=with_pip)
    return add_libraries(folder / "bin/python")


def installers(folder: Path) -> Path:
    """A folder for PATH. Its python3 makes environments whose pip is recording_pip.py, and so does its micromamba."""
    folder.mkdir()
    (folder / "python3").write_text(
        f"""#!/bin/sh
        set -e
        [ "$1 $2" = "-m venv" ] || exec '{sys.executable}' "$@"
        '{sys.executable}' -m venv --without-pip "$3"
        cp '{PROGRAMS}/recording_pip.py' "$(echo "$3"/lib/python*/site-packages)/pip.py"
        """
    )
    (folder / "micromamba").write_text('#!/bin/sh\necho "$*" >>"$SCRATCH/conda"\nexec python3 -m venv "$4"\n')
    for program in folder.iterdir():
        program.chmod(0o755)
    return folder


def push_suites(farm: Farm, **lists: list[str]) -> None:
    """Stores the three suites, each with these lists."""
    for suite in SUITES:
        farm.run("suite", "push", REPOSITORY / "deploy/suites" / suite)
        for name, models in lists.items():
            farm.run("list", "set", suite, name, "-", stdin="\n".join(models).encode())


def settings(**params: object) -> list[str]:
    return [f"--set={name}={value}" for name, value in params.items()]


def harness_calls(farm: Farm) -> list[dict[str, Any]]:
    return [json.loads(line) for line in farm.lines("calls")]
