"""Turns names that can move into one patched source tree, and into the outputs that name it for good."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from pytorch_build import source, triton, wheels
from pytorch_build.patches import apply_pull_requests
from pytorch_build.pins import read_pin, read_pins
from pytorch_build.settings import COMMIT, Source


@dataclass(frozen=True)
class Resolved:
    outputs: dict[str, str]
    lacks_submodules: bool
    # A digest of all that PyTorch's wheel is made from. Empty for a host's checkout, whose edits no commit names.
    source_id: str
    # Whether a build that is told `pinned`, or this triton_commit, could get another Triton tomorrow.
    triton_can_move: bool


def _source_id(settings: Source, outputs: dict[str, str], patches: Path) -> str:
    if settings.checkout:
        return ""
    named = [
        outputs["pytorch_commit"],
        settings.xpu_ops_commit or outputs.get("xpu_ops_commit", ""),
        outputs.get("nightly_version", ""),
        *(f"{diff.name} {hashlib.sha256(diff.read_bytes()).hexdigest()}" for diff in sorted(patches.iterdir())),
    ]
    return hashlib.sha256("\n".join(named).encode()).hexdigest()


def resolve(settings: Source, work: Path) -> Resolved:
    """Fills pytorch/ and patches/, dist/ for a nightly, and triton/ if Intel's Triton had to be looked at."""
    tree, triton_tree = work / "pytorch", work / "triton"
    is_xpu = settings.target == "xpu"
    outputs = {}
    own_triton = settings.triton if settings.names_triton else ""
    if own_triton and is_xpu and not settings.is_nightly:
        own_triton = triton.fetch(settings.github, own_triton, triton_tree)
    # The Triton that chooses and patches PyTorch, if the params ask for that. A host's checkout is its owner's choice.
    leader = triton_tree if triton_tree.exists() and not settings.checkout else None

    ref = settings.pytorch_commit or settings.pytorch
    if settings.is_nightly:
        print("build: a nightly wheel comes as it was built; abi, xpu_ops and pytorch_prs do not change it")
        outputs["nightly_version"], ref = wheels.download_nightly(settings, work / "dist")
    elif ref == "triton":
        ref = read_pin(leader / ".github/pins/pytorch.txt") if leader else "main"

    lacks_submodules = source.get_pytorch(settings, ref, tree)
    if settings.merge_base != "none" and not settings.pytorch_commit:
        lacks_submodules |= source.go_to_merge_base(settings, tree)
    xpu_ops = {"xpu_ops_commit": source.get_xpu_ops(settings, tree)} if is_xpu else {}
    applied = apply_pull_requests(settings, tree, leader, work / "patches")
    outputs |= {"pytorch_commit": source.head(tree), "pytorch_prs": ",".join(applied) or "none"}
    outputs |= read_pins(tree, settings.target) | xpu_ops
    pin = own_triton or outputs.get("triton_commit", "")
    if own_triton:
        outputs["triton_commit"] = own_triton
    elif is_xpu and settings.triton == "pinned" and not settings.is_nightly and not re.fullmatch(f"({COMMIT})?", pin):
        outputs["triton_commit"] = triton.fetch(settings.github, pin, triton_tree)
    triton_can_move = not re.fullmatch(r"[0-9a-f]{7,40}", pin)
    return Resolved(outputs, lacks_submodules, _source_id(settings, outputs, work / "patches"), triton_can_move)
