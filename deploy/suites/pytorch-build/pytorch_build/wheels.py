"""Fills dist/ with wheels, built or downloaded."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

from pytorch_build.commands import BuildError, download, run
from pytorch_build.settings import Settings


def _torch_wheel(dist: Path) -> Path:
    wheels = list(dist.glob("torch-*.whl"))
    if len(wheels) != 1:
        raise BuildError(f"expected one wheel of torch, and found {len(wheels)}")
    return wheels[0]


def download_nightly(settings: Settings, dist: Path) -> tuple[str, str]:
    """Returns torch's version and commit. Dependencies are kept too: some are on no other index."""
    index = [] if settings.torch_index == "default" else [f"--index-url={settings.torch_index}"]
    torch = f"torch=={settings.nightly_version}" if settings.nightly_version else "torch"
    arguments = ["download", "--no-input", "--pre", "--only-binary=:all:", f"--dest={dist}", *index]
    download(sys.executable, "-m", "pip", *arguments, torch, "torchvision", "torchaudio")
    wheel = _torch_wheel(dist)
    version = wheel.name.split("-")[1]
    if ".dev" not in version:
        raise BuildError(
            f"torch {version} is no nightly: set the param torch_index to PyTorch's nightly index for {settings.target}"
        )
    with zipfile.ZipFile(wheel) as files:
        commit = re.search(r"git_version\b.*?([0-9a-f]{40})", files.read("torch/version.py").decode())
    if commit is None:
        raise BuildError(f"{wheel.name} does not name its commit")
    return version, commit[1]


def make_build_env(settings: Settings, tree: Path, folder: Path) -> Path:
    """Returns its interpreter. Each build has its own, since two may run on a host at once."""
    run(sys.executable, "-m", "venv", folder)
    python = folder / "bin/python"
    extras = ["cmake", "ninja", "wheel", "setuptools", "pybind11"]
    if settings.target == "xpu":
        extras += ["mkl-static", "mkl-include"]
    download(python, "-m", "pip", "install", "--no-input", "--requirement=requirements.txt", *extras, cwd=tree)
    return python


def _variables(settings: Settings, python: Path) -> dict[str, str]:
    def prepended(name: str, folder: Path) -> str:
        return os.pathsep.join(filter(None, [str(folder), os.environ.get(name)]))

    variables = {
        "PATH": prepended("PATH", python.parent),
        "CMAKE_PREFIX_PATH": prepended("CMAKE_PREFIX_PATH", python.parents[1]),
        "USE_XPU": str(int(settings.target == "xpu")),
        "USE_CUDA": str(int(settings.target == "cuda")),
        "USE_ROCM": "0",
        "_GLIBCXX_USE_CXX11_ABI": settings.abi,
        "WERROR": settings.werror,
    }
    if settings.target == "cuda":
        # Without it the build asks the host's cards, and a build host has none.
        variables["TORCH_CUDA_ARCH_LIST"] = settings.cuda_arch
    return os.environ | variables


def build_torch(settings: Settings, python: Path, tree: Path, dist: Path) -> None:
    options = ["--verbose", "--no-build-isolation", "--no-deps", "--no-index", f"--wheel-dir={dist}"]
    run(python, "-m", "pip", "wheel", *options, ".", cwd=tree, env=_variables(settings, python))


def build_triton(settings: Settings, python: Path, tree: Path, dist: Path, commit: str) -> None:
    script = tree / ".github/scripts/build_triton_wheel.py"
    # CUDA is the script's default, and older ones have no such option.
    device = ["--device=xpu"] if settings.target == "xpu" else []
    download(python, script, *device, f"--commit-hash={commit}", cwd=dist, env=_variables(settings, python))


def check_torch(settings: Settings, python: Path, dist: Path, scratch: Path, report: Path) -> None:
    """Imports the new wheel, and describes it in `report`."""
    options = ["--quiet", "--no-deps", "--no-index", "--no-compile", f"--target={scratch}"]
    run(python, "-m", "pip", "install", *options, _torch_wheel(dist))
    check = [str(python), str(Path(__file__).with_name("check_wheel.py")), settings.target, settings.abi]
    with report.open("w") as description:
        code = subprocess.call(check, env=os.environ | {"PYTHONPATH": str(scratch)}, stdout=description)
    print(report.read_text())
    if code:
        raise BuildError("the wheel is not what was asked for; the cause is above")
