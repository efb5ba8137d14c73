"""Usage: check_python.py VENDOR. Says why this interpreter cannot run the suite there, if so, and then exits 1."""

import importlib.util
import sys

from zoo.vendors import GPU_VENDORS

_OLDEST_PYTHON = (3, 10)


def _find_problem(vendor: str) -> str:
    if sys.version_info < _OLDEST_PYTHON:
        return "is older than Python {}.{}".format(*_OLDEST_PYTHON)
    missing = [name for name in ("torch", "torchvision", "timm", "transformers") if not importlib.util.find_spec(name)]
    if missing:
        return f"lacks {', '.join(missing)}"
    if vendor in GPU_VENDORS:
        import torch

        runtime = GPU_VENDORS[vendor].runtime
        if not getattr(torch.version, runtime, None):
            return f"has torch {torch.__version__} without {runtime} support, which {vendor} cards need"
    return ""


if __name__ == "__main__":
    problem = _find_problem(sys.argv[1])
    if problem:
        sys.exit(f"prepare: {sys.executable} {problem}")
