"""The versions of other projects that a PyTorch source is tested with."""

import re
from pathlib import Path

from pytorch_build.commands import BuildError
from pytorch_build.settings import REF

_DOCKER = ".ci/docker/ci_commit_pins"
_GITHUB = ".github/ci_commit_pins"


def read_pin(path: Path) -> str:
    if not path.is_file():
        raise BuildError(f"the source has no {path.parent.name}/{path.name}")
    pin = path.read_text().strip()
    if release := re.search(r"^transformers==(\S+)", pin, re.MULTILINE):
        pin = f"v{release[1]}"
    # A pull request can write these files, and other suites pass their content to git.
    if not re.fullmatch(REF, pin, re.ASCII):
        raise BuildError(f"{path.name} holds {pin[:80]!r}, which is no commit or tag")
    return pin


def _places(target: str) -> dict[str, list[str]]:
    """Pins have moved over the years. The first file that exists counts."""
    triton = "triton-xpu.txt" if target == "xpu" else "triton.txt"
    files = {
        "triton_commit": [triton],
        "vision_commit": ["vision.txt"],
        "audio_commit": ["audio.txt"],
        "torchbench_commit": ["torchbench.txt"],
        "transformers_commit": ["huggingface-requirements.txt", "huggingface.txt"],
        "timm_commit": ["timm.txt"],
    }
    places = {pin: [f"{folder}/{name}" for folder in (_DOCKER, _GITHUB) for name in files[pin]] for pin in files}
    places["xpu_ops_commit"] = ["third_party/xpu.txt"]
    if target == "xpu":
        # torch-xpu-ops kept its own until PyTorch's moved to the first folder, and has not updated it since.
        places["torchbench_commit"].insert(1, f"third_party/torch-xpu-ops/{_GITHUB}/torchbench.txt")
    return places


def read_pins(tree: Path, target: str) -> dict[str, str]:
    pins = {}
    for name, places in _places(target).items():
        if found := [tree / place for place in places if (tree / place).is_file()]:
            pins[name] = read_pin(found[0])
        else:
            print(f"build: this PyTorch has no pin for {name}")
    return pins
