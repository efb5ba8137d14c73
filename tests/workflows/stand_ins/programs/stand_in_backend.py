"""Stands in for PyTorch's build: checks the variables that it gets, and makes a small real wheel that records them.

`torch.BUILD` holds the record, and $SCRATCH/builds gets a line.
With $STAND_IN_BUILD set, the build goes wrong as the real one can.
"""

import os
import subprocess
import zipfile
from pathlib import Path

_TORCH = """
import os as _os
from types import SimpleNamespace as _Namespace
from torch import version

__version__ = version.__version__
BUILD = {build!r}
__config__ = _Namespace(show=lambda: f"stand-in built with {{BUILD}}", parallel_info=lambda: "one thread")
xpu = _Namespace(
    _is_compiled=lambda: BUILD["target"] == "xpu",
    is_available=lambda: BUILD["target"] == "xpu" and not _os.path.exists(_os.environ["SCRATCH"] + "/dead-card"),
)
cuda = _Namespace(is_available=lambda: BUILD["target"] in ("cuda", "rocm"))
_cudnn = None if BUILD.get("cudnn") == "missing" or not cuda.is_available() else 90100
backends = _Namespace(cudnn=_Namespace(is_available=lambda: bool(_cudnn), version=lambda: _cudnn))

def compiled_with_cxx11_abi():
    return BUILD["abi"] == "1"
"""


def write_wheel(folder: Path, name: str, version: str, files: dict[str, str], requires: str = "") -> Path:
    info = f"{name}-{version}.dist-info"
    requirement = f"Requires-Dist: {requires}\n" if requires else ""
    files = files | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requirement}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nGenerator: stand-in\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for file, text in files.items():
            wheel.writestr(file, text)
    return path


def write_torch_wheel(folder: Path, version: str, build: dict[str, str], requires: str = "") -> Path:
    runtime = build["target"].replace("rocm", "hip")
    runtimes = "".join(f"{name} = {'1' if runtime == name else None!r}\n" for name in ("cuda", "xpu", "hip"))
    files = {
        "torch/__init__.py": _TORCH.format(build=build),
        "torch/version.py": f"__version__ = {version!r}\ngit_version = {build['commit']!r}\n{runtimes}",
    }
    return write_wheel(folder, "torch", version, files, requires)


def _git(*arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], text=True).strip()


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    (target,) = [name for name in ("xpu", "cuda", "rocm") if os.environ[f"USE_{name.upper()}"] == "1"] or ["cpu"]
    assert Path("hipified").exists() == (target == "rocm")
    assert os.environ["_GLIBCXX_USE_CXX11_ABI"] in ("0", "1")
    assert ("TORCH_CUDA_ARCH_LIST" in os.environ) == (target == "cuda")
    assert Path(os.environ["CMAKE_PREFIX_PATH"].split(":")[0], "bin").is_dir()
    assert not Path("build").exists(), "an earlier build's CMake cache is in the way"
    assert not Path(".gitmodules").exists() or Path("third_party/library/README").exists(), "no submodules"
    Path("build").mkdir()
    build = {
        "target": target,
        "abi": os.environ["_GLIBCXX_USE_CXX11_ABI"],
        "cuda_arch": os.environ.get("TORCH_CUDA_ARCH_LIST", ""),
        "rocm_arch": os.environ.get("PYTORCH_ROCM_ARCH", ""),
        "xpu_arch": os.environ.get("TORCH_XPU_ARCH_LIST", ""),
        "mpi": os.environ.get("USE_MPI", "if found"),
        "werror": os.environ["WERROR"],
        "oneapi": os.environ.get("STAND_IN_ONEAPI", ""),
        "commit": _git("rev-parse", "HEAD"),
        "features": ",".join(sorted(path.read_text().strip() for path in Path("features").iterdir())),
    }
    if target == "xpu":
        # What caffe2/CMakeLists.txt does.
        in_ops = ("-C", "third_party/torch-xpu-ops")
        _git(*in_ops, "fetch", "--quiet")
        _git(*in_ops, "checkout", "--quiet", Path("third_party/xpu.txt").read_text().strip())
        build["xpu_ops"] = _git(*in_ops, "rev-parse", "HEAD")
    fault = os.environ.get("STAND_IN_BUILD")
    assert fault != "fails", "error: expected ';' before '}' token"
    faults = {
        "finds_no_toolkit": {"target": "cpu"},
        "finds_no_cudnn": {"cudnn": "missing"},
        "ignores_abi": {"abi": "1"},
    }
    build |= faults.get(fault or "", {})
    with Path(os.environ["SCRATCH"], "builds").open("a") as builds:
        print("torch", build["commit"], file=builds)
    return write_torch_wheel(Path(wheel_directory), f"2.5.0a0+git{build['commit'][:7]}", build).name
