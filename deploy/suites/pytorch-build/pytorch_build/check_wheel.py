"""check_wheel.py TARGET ABI: describes the importable PyTorch, and fails unless it was built as asked.

PyTorch's build only warns when it finds no toolkit or no cuDNN, and ignores variables that it no longer knows.
"""

import sys

import torch


def main(target: str, abi: str) -> None:
    print(f"torch {torch.__version__}, Python {sys.version}")
    print(torch.__config__.show())
    print(torch.__config__.parallel_info())
    if target == "xpu" and not torch.xpu._is_compiled():
        sys.exit("build: the wheel has no XPU support: install oneAPI on this host, or set ONEAPI_ROOT for its agent")
    if target == "cuda" and not torch.version.cuda:
        sys.exit("build: the wheel has no CUDA support: put nvcc on the agent's PATH")
    if target == "rocm" and not torch.version.hip:
        sys.exit("build: the wheel has no ROCm support: install ROCm on this host, or set ROCM_PATH for its agent")
    # Without it convolutions still run, but at a speed that no user sees.
    if target == "cuda" and not torch.backends.cudnn.is_available():
        sys.exit("build: the wheel has no cuDNN: install it beside the CUDA toolkit, or set CUDNN_ROOT_DIR")
    if torch.compiled_with_cxx11_abi() != (abi == "1"):
        sys.exit(f"build: this PyTorch ignored _GLIBCXX_USE_CXX11_ABI={abi}")


if __name__ == "__main__":
    main(*sys.argv[1:])
