"""check_cuda.py nvidia|amd: checks that PyTorch can use the card, and prints the versions of its libraries.

Suites link to this file under a name without ".py", so that type checkers meet the module only once.
"""

import sys
from typing import NoReturn


def blame_host(message: str) -> NoReturn:
    """Exit code 75 takes only this host out of the job."""
    print(f"prepare: {message}", file=sys.stderr)
    sys.exit(75)


def main(vendor: str) -> None:
    platform, runtime, kernels = ("ROCm", "hip", "miopen") if vendor == "amd" else ("CUDA", "cuda", "cudnn")
    try:
        import torch
    except (ImportError, OSError, ValueError) as error:
        if ".so" not in str(error):
            raise
        blame_host(f"this host lacks a library of {platform} that PyTorch was built with: {error}")
    # Both are `cuda` to the harness, so on a host with both kinds of card the wrong build would use the wrong card.
    if not (version := getattr(torch.version, runtime)):
        sys.exit(f"prepare: the card needs a PyTorch for {platform}, which torch {torch.__version__} is not")
    if not torch.cuda.is_available():
        blame_host(f"this PyTorch, for {platform} {version}, does not see the card")
    try:
        kernels_version = torch.backends.cudnn.version()
    except RuntimeError as error:
        blame_host(str(error))
    print(f"{runtime}={version}\n{kernels}={kernels_version or 'none'}")


if __name__ == "__main__":
    main(*sys.argv[1:])
