"""Builds the libraries that link to PyTorch, once and where the toolkit is, instead of on every testing host."""

import re
import shutil
from pathlib import Path

from pytorch_build import environments, source
from pytorch_build.commands import BuildError, download, run
from pytorch_build.pins import read_pin
from pytorch_build.settings import COMMIT, Source

_REPOSITORIES = {"vision": "vision", "audio": "audio", "torchrec": "torchrec", "fbgemm": "FBGEMM"}


def _pin(name: str, target: str, tree: Path) -> str:
    pins = tree / ".github/ci_commit_pins"
    for_target = pins / f"{name}_{target}.txt"
    pin = read_pin(for_target if for_target.is_file() else pins / f"{name}.txt")
    if not re.fullmatch(COMMIT, pin):
        raise BuildError(f"its pin {pin} can move, and this build may be reused")
    return pin


def _build(name: str, settings: Source, python: Path, variables: dict[str, str], work: Path) -> None:
    tree = work / name
    pin = _pin(name, settings.target, work / "pytorch")
    source.fetch(f"{settings.github}/pytorch/{_REPOSITORIES[name]}", pin, tree)
    source.fetch_submodules(tree)
    if name in ("torchrec", "fbgemm"):
        tools = ["setuptools-git-versioning", "scikit-build", "tabulate", "patchelf"]
        download(python, "-m", "pip", "install", "--no-input", *tools)
    if name != "fbgemm":
        run(*environments.wheel_command(python, work / "dist"), cwd=tree, env=variables)
        return
    project = tree / "fbgemm_gpu"
    run(python, "setup.py", "bdist_wheel", f"--build-variant={settings.target}", cwd=project, env=variables)
    for wheel in project.glob("dist/*.whl"):
        shutil.move(wheel, work / "dist")


def build_all(names: tuple[str, ...], settings: Source, python: Path, variables: dict[str, str], work: Path) -> None:
    """A failure does not cost the hours that PyTorch took: a suite that misses a wheel builds it itself."""
    variables = variables | {"PYTHONPATH": str(work / "installed")}
    if settings.target in ("cuda", "rocm"):
        # Otherwise torchvision leaves out its GPU operators on a host without a card.
        variables["FORCE_CUDA"] = "1"
    for name in names:
        try:
            _build(name, settings, python, variables, work)
        except BuildError as error:
            print(f"build: {name} is left to the suites that need it: {error}")
