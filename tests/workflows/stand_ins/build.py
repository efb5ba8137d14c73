"""A PyTorch that pytorch-build can build offline in a second, and an interpreter for its wheel."""

import subprocess
import textwrap
import venv
from pathlib import Path

from stand_ins import PROGRAMS
from support.environment import REPOSITORY
from support.farm import Farm

XPU_OPS = "third_party/torch-xpu-ops"
# The outputs of a build for xpu. For other targets, Triton is CUDA_TRITON.
PINS = {
    "triton_commit": "a1" * 20,
    "vision_commit": "b2" * 20,
    "audio_commit": "c3" * 20,
    "torchbench_commit": "d4" * 20,
    "transformers_commit": "e5" * 20,
    "timm_commit": "f6" * 20,
}
CUDA_TRITON = "a7" * 20


def push_build_suites(farm: Farm) -> None:
    for suite in ("pytorch-source", "pytorch-build", "triton-build"):
        farm.run("suite", "push", REPOSITORY / "deploy/suites" / suite)


def git(repository: Path, *arguments: str | Path) -> str:
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=repository, text=True).strip()


def write_files(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text).lstrip("\n"))


def commit(repository: Path, files: dict[str, str], message: str = "Change") -> str:
    """Commits `files` and whatever else is new, making the repository if need be. Returns the commit."""
    write_files(repository, files)
    if not (repository / ".git").exists():
        git(repository, "init", "--quiet", "--initial-branch=main")
    git(repository, "add", "--all")
    git(repository, "commit", "--quiet", "--allow-empty", "--message", message)
    return git(repository, "rev-parse", "HEAD")


def stand_in_checkout(folder: Path) -> Path:
    """A git checkout in `folder`/pytorch, with a clone of torch-xpu-ops where a build leaves it."""
    checkout = folder / "pytorch"
    xpu_ops = commit(checkout / XPU_OPS, {"README.md": "A stand-in for torch-xpu-ops.\n"})
    files = {
        ".gitignore": f"/build/\n/dist/\n/{XPU_OPS}/\n__pycache__/\n",
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "stand_in_backend"\nbackend-path = ["."]\n',
        "stand_in_backend.py": (PROGRAMS / "stand_in_backend.py").read_text(),
        ".github/scripts/build_triton_wheel.py": (PROGRAMS / "build_triton_wheel.py").read_text(),
        "tools/amd_build/build_amd.py": "open('hipified', 'w').close()",
        "requirements.txt": "",
        "features/base": "base\n",
        "third_party/xpu.txt": f"{xpu_ops}\n",
        ".ci/docker/requirements-ci.txt": "",
        ".ci/docker/ci_commit_pins/triton.txt": f"{CUDA_TRITON}\n",
        ".ci/docker/ci_commit_pins/triton-xpu.txt": f"{PINS['triton_commit']}\n",
        ".ci/docker/ci_commit_pins/huggingface.txt": f"{PINS['transformers_commit']}\n",
        ".ci/docker/ci_commit_pins/timm.txt": f"{PINS['timm_commit']}\n",
        ".github/ci_commit_pins/vision.txt": f"{PINS['vision_commit']}\n",
        ".github/ci_commit_pins/audio.txt": f"{PINS['audio_commit']}\n",
        ".github/ci_commit_pins/torchbench.txt": f"{PINS['torchbench_commit']}\n",
    }
    commit(checkout, files, "Stand in for PyTorch")
    return checkout


def stand_in_library(folder: Path, name: str, needs: str, files: dict[str, str] | None = None) -> str:
    """Commits a project whose build imports `needs`, and whose wheel records its commit and that module's version."""
    backend = f"""
        import os, pathlib, subprocess, {needs} as needed
        from stand_in_backend import write_wheel

        def build_wheel(folder, *_):
            commit = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
            with open(os.environ["SCRATCH"] + "/builds", "a") as builds:
                print({name!r}, commit, file=builds)
            record = dict(commit=commit, needed=getattr(needed, "__version__", ""), gpu=os.environ.get("FORCE_CUDA"))
            module = f"__version__ = '1'\\nBUILD = {{record!r}}"
            return write_wheel(pathlib.Path(folder), {name!r}, "1", {{"{name}/__init__.py": module}}).name
    """
    project = {
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "setup.py": "",
        "backend.py": backend,
        "stand_in_backend.py": (PROGRAMS / "stand_in_backend.py").read_text(),
    }
    return commit(folder, project | (files or {}))


def add_compilers(folder: Path) -> None:
    for name in ("c++", "icpx", "nvcc", "hipcc"):
        write_files(folder, {name: "#!/bin/sh\necho 1.2.3\n"})
        (folder / name).chmod(0o755)


def stand_in_python(folder: Path) -> Path:
    """A virtual environment in `folder`/python. It sees the system's pip and pytest, so making it fetches nothing."""
    venv.create(folder / "python", system_site_packages=True, symlinks=True)
    add_compilers(folder / "python/bin")
    return folder / "python/bin/python"
