"""Stands in for PyTorch's script of this name, which leaves Triton's wheel in the working directory."""

import argparse
import runpy
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--device", choices=["cuda", "rocm"], default="cuda")
parser.add_argument("--commit-hash", required=True)
options = parser.parse_args()

write_wheel = runpy.run_path(str(Path(__file__).parents[2] / "stand_in_backend.py"))["write_wheel"]
name = "pytorch_triton_rocm" if options.device == "rocm" else "pytorch_triton"
version = f"3.0.0+git{options.commit_hash[:8]}"
write_wheel(Path.cwd(), name, version, {"triton/__init__.py": f"__version__ = {version!r}\n"})
