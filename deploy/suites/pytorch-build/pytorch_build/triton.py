"""Fetches and builds Triton."""

from pathlib import Path

from pytorch_build import environments, source
from pytorch_build.commands import download
from pytorch_build.settings import TRITON


def fetch(github: str, ref: str, tree: Path) -> str:
    """Checks out Intel's Triton, and returns its commit."""
    source.fetch(f"{github}/{TRITON}", ref, tree)
    return source.head(tree)


def build_intels(github: str, commit: str, work: Path) -> None:
    """As its own repository does. PyTorch's script takes no other version than its pin's, and installs nothing."""
    tree = work / "triton"
    if not tree.exists():
        fetch(github, commit, tree)
    listed = "python/requirements.txt"
    requirements = [f"--requirement={listed}"] if (tree / listed).is_file() else ["lit", "pybind11"]
    python = environments.make(work / "triton-env", [*requirements, "cmake<4"], tree)
    project = tree if (tree / "setup.py").is_file() else tree / "python"
    variables = environments.variables(python) | {"TRITON_EXT_ENABLED": "ON"}
    # The build fetches LLVM.
    download(*environments.wheel_command(python, work / "dist"), cwd=project, env=variables)


def build_with_pytorchs_script(target: str, commit: str, python: Path, tree: Path, dist: Path) -> None:
    script = tree / ".github/scripts/build_triton_wheel.py"
    # CUDA is the script's default, and older ones have no such option.
    device = [] if target == "cuda" else [f"--device={target}"]
    download(python, script, *device, f"--commit-hash={commit}", cwd=dist, env=environments.variables(python))
