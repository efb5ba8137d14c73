"""One task of the suite. It works in the task's folder, and leaves the artifacts there."""

import os
import shutil
import sys
from pathlib import Path

from pytorch_build import source, wheels
from pytorch_build.commands import BuildError
from pytorch_build.patches import apply_pull_requests
from pytorch_build.pins import read_pins
from pytorch_build.settings import Settings, read_settings


def _build(settings: Settings, work: Path, outputs: dict[str, str]) -> None:
    tree, dist = work / "pytorch", work / "dist"
    python = Path(sys.executable) if settings.uses_host_python else wheels.make_build_env(settings, tree, work / "env")
    if settings.target == "xpu":
        source.keep_xpu_ops_in_place(tree)
    # Triton first: it fails in minutes, and PyTorch in hours.
    if settings.target != "cpu" and settings.triton != "none":
        if "triton_commit" not in outputs:
            raise BuildError("this PyTorch pins no Triton: set the param triton to a commit, or to none")
        wheels.build_triton(settings, python, tree, dist, outputs["triton_commit"])
    wheels.build_torch(settings, python, tree, dist)
    wheels.check_torch(settings, python, dist, work / "installed", work / "environment.txt")


def main(settings: Settings, work: Path) -> None:
    tree, dist = work / "pytorch", work / "dist"
    dist.mkdir()
    outputs = {}
    ref = settings.pytorch_commit or settings.pytorch
    if settings.is_nightly:
        print("build: a nightly wheel comes as it was built; abi, xpu_ops and pytorch_prs do not change it")
        outputs["nightly_version"], ref = wheels.download_nightly(settings, dist)

    lacks_submodules = source.get_pytorch(settings, ref, tree)
    if settings.merge_base != "none" and not settings.pytorch_commit:
        lacks_submodules |= source.go_to_merge_base(settings, tree)
    if settings.abi == "0" and not settings.is_nightly:
        source.require_old_abi(tree)
    xpu_ops = {"xpu_ops_commit": source.get_xpu_ops(settings, tree)} if settings.target == "xpu" else {}
    applied = apply_pull_requests(settings, tree, work / "patches")
    outputs |= {"pytorch_commit": source.head(tree), "pytorch_prs": ",".join(map(str, applied)) or "none"}
    outputs |= read_pins(tree, settings.target) | xpu_ops
    if settings.triton not in ("pinned", "none"):
        outputs["triton_commit"] = settings.triton
    lines = "".join(f"{name}={value}\n" for name, value in outputs.items())
    print(lines, end="")
    Path(os.environ["HARROW_OUTPUTS"]).write_text(lines)

    if settings.resolves_only:
        shutil.rmtree(dist)
        return
    source.archive(tree, work / "source.tar.gz")
    if not settings.is_nightly:
        if lacks_submodules:
            source.fetch_submodules(tree)
        _build(settings, work, outputs)


if __name__ == "__main__":
    # A private or misspelt repository must fail, not wait for a password.
    os.environ["GIT_TERMINAL_PROMPT"] = "0"
    try:
        main(read_settings(), Path.cwd())
    except BuildError as error:
        print(f"build: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
