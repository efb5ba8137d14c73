"""Fills dist/ with wheels, built or downloaded."""

import os
import platform
import re
import subprocess
import sys
import zipfile
from pathlib import Path

from pytorch_build import environments, source
from pytorch_build.commands import BuildError, download, run
from pytorch_build.settings import Build, Source, uses_host_python


def _torch_wheel(dist: Path) -> Path:
    wheels = list(dist.glob("torch-*.whl"))
    if len(wheels) != 1:
        raise BuildError(f"expected one wheel of torch, and found {len(wheels)}")
    return wheels[0]


def download_nightly(settings: Source, dist: Path) -> tuple[str, str]:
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


def _cmake(tree: Path) -> str:
    """CMake 4 refuses submodules that ask for a version below 3.5. PyTorch worked around that on the way to 2.8."""
    file = tree / "version.txt"
    version = re.match(r"(\d+)\.(\d+)", file.read_text()) if file.is_file() else None
    return "cmake" if version and (int(version[1]), int(version[2])) > (2, 8) else "cmake<4"


def make_build_env(settings: Source, tree: Path, folder: Path) -> Path:
    requirements = ["--requirement=requirements.txt", _cmake(tree)]
    if platform.machine() == "x86_64":
        # Without it, the wheel has no LAPACK.
        requirements += ["mkl-static", "mkl-include"]
    if settings.target in ("cuda", "rocm") and settings.triton != "none":
        requirements += ["pybind11", "nanobind", *(["patchelf"] if settings.target == "rocm" else [])]
    if settings.target == "cuda" and (tree / "tools/gen_cupti_stubs.py").is_file() and not os.getenv("LIBCLANG_PATH"):
        # With CUPTI 13.3 or newer the build stops without it, and requirements.txt does not name it.
        requirements.append("libclang")
    return environments.make(folder, requirements, tree)


def build_variables(settings: Source, build: Build, python: Path) -> dict[str, str]:
    """An agent's own variables replace the defaults, but never what a param says."""
    defaults = {"BUILD_TEST": "0"}
    fixed = {f"USE_{name.upper()}": str(int(settings.target == name)) for name in ("xpu", "cuda", "rocm")}
    fixed |= {"_GLIBCXX_USE_CXX11_ABI": build.abi, "WERROR": build.werror}
    if not uses_host_python():
        # The environment that has MKL does not go to the testing hosts.
        defaults["USE_STATIC_MKL"] = "1"
    # Without a list of architectures the build asks the host's cards, and a build host has none.
    if settings.target == "cuda":
        fixed["TORCH_CUDA_ARCH_LIST"] = build.cuda_arch
        # With a compiler on every core, FlashAttention's kernels exhaust the memory.
        defaults["MAX_JOBS"] = str(max(1, (len(os.sched_getaffinity(0)) - 2) // 3))
    elif settings.target == "rocm":
        fixed["PYTORCH_ROCM_ARCH"] = build.rocm_arch
    elif settings.target == "xpu":
        # oneAPI puts an MPI on the path, which the wheel would then need wherever it runs.
        defaults |= {"USE_XCCL": "1", "USE_MPI": "0"}
        # For torch-xpu-ops, an unused variable is then an error too.
        fixed["IS_XPU_CI"] = build.werror
        if build.xpu_arch != "default":
            fixed["TORCH_XPU_ARCH_LIST"] = build.xpu_arch
    return defaults | environments.variables(python) | fixed


def build_torch(settings: Source, build: Build, python: Path, tree: Path, dist: Path) -> None:
    variables = build_variables(settings, build, python)
    if settings.target == "xpu":
        source.keep_xpu_ops_in_place(tree)
    elif settings.target == "rocm":
        # It rewrites the CUDA sources for HIP.
        run(python, "tools/amd_build/build_amd.py", cwd=tree, env=variables)
    run(*environments.wheel_command(python, dist), cwd=tree, env=variables)


def check_torch(settings: Source, build: Build, python: Path, dist: Path, scratch: Path, report: Path) -> None:
    """Imports the new wheel, and describes it in `report`."""
    options = ["--quiet", "--no-deps", "--no-index", "--no-compile", f"--target={scratch}"]
    run(python, "-m", "pip", "install", *options, _torch_wheel(dist))
    check = [str(python), str(Path(__file__).with_name("check_wheel.py")), settings.target, build.abi]
    with report.open("w") as description:
        code = subprocess.call(check, env=os.environ | {"PYTHONPATH": str(scratch)}, stdout=description)
    print(report.read_text())
    if code:
        raise BuildError("the wheel is not what was asked for; the cause is above")
