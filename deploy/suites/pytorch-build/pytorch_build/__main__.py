"""One task of the suite that the argument names. It works in the task's folder, and leaves the artifacts there."""

import os
import re
import shutil
import sys
from pathlib import Path

from pytorch_build import extensions, source, triton, wheels
from pytorch_build.commands import BuildError
from pytorch_build.resolve import resolve
from pytorch_build.settings import (
    COMMIT,
    PYTORCH,
    TRITON,
    XPU_OPS,
    Build,
    Source,
    builds_triton_apart,
    param,
    read_build,
    read_github,
    read_searched,
    read_source,
    uses_host_python,
)


def _write_outputs(outputs: dict[str, str]) -> None:
    lines = "".join(f"{name}={value}\n" for name, value in outputs.items())
    print(lines, end="")
    Path(os.environ["HARROW_OUTPUTS"]).write_text(lines)


def _require_triton(outputs: dict[str, str]) -> str:
    if "triton_commit" not in outputs:
        raise BuildError("this PyTorch pins no Triton: set the param triton to a commit, or to none")
    return outputs["triton_commit"]


def pytorch_source(work: Path) -> None:
    settings = read_source()
    repository, commit = read_searched()
    if commit:
        settings = settings.at(repository, commit)
    if settings.is_nightly and settings.names_triton:
        raise BuildError("a nightly wheel brings its own Triton: set the param triton to pinned")
    is_apart = builds_triton_apart()
    if is_apart and settings.target != "xpu":
        raise BuildError("triton-build builds only Intel's Triton: set the param triton_suite to pytorch-build")
    resolved = resolve(settings, work)
    outputs = dict(resolved.outputs)
    if settings.triton == "none" or settings.is_nightly:
        outputs["triton_commit"] = "none"
    elif settings.target != "cpu":
        _require_triton(outputs)
    searched = {PYTORCH: "pytorch_commit", XPU_OPS: "xpu_ops_commit", TRITON: "triton_commit"}[repository]
    if re.fullmatch(COMMIT, outputs.get(searched, "")):
        outputs["source_commit"] = outputs[searched]
    # Without both of these outputs, the build is not reused.
    if is_apart or settings.target == "cpu" or outputs["triton_commit"] == "none":
        outputs["source_triton"] = "none"
    elif not resolved.triton_can_move:
        outputs["source_triton"] = outputs["triton_commit"] if settings.names_triton else "pinned"
    if resolved.source_id:
        outputs["source_id"] = resolved.source_id
    _write_outputs(outputs)


def _compile(settings: Source, build: Build, work: Path, outputs: dict[str, str]) -> None:
    tree, dist = work / "pytorch", work / "dist"
    python = wheels.make_build_env(settings, tree, work / "env")
    # Triton first: it fails in minutes, and PyTorch in hours.
    if settings.target != "cpu" and settings.triton != "none":
        commit = _require_triton(outputs)
        if settings.target == "xpu":
            triton.build_intels(settings.github, commit, work)
        else:
            triton.build_with_pytorchs_script(settings.target, commit, python, tree, dist)
    wheels.build_torch(settings, build, python, tree, dist)
    wheels.check_torch(settings, build, python, dist, work / "installed", work / "environment.txt")
    # The host's interpreter comes with the libraries that it is to be used with.
    if not uses_host_python():
        extensions.build_all(build.extensions, settings, python, wheels.build_variables(settings, build, python), work)


def pytorch_build(work: Path) -> None:
    settings, build = read_source(), read_build()
    tree = work / "pytorch"
    resolved = resolve(settings, work)
    # With a source_id, later jobs get this run's wheels, so these must be just what the key says.
    if build.source_id not in ("", resolved.source_id):
        raise BuildError("this is not the source that pytorch-source pinned: give both runs the same checkout")
    if build.abi == "0" and not settings.is_nightly:
        source.require_old_abi(tree)
    _write_outputs(resolved.outputs)

    if build.resolves_only:
        shutil.rmtree(work / "dist")
        return
    source.archive(tree, work / "source.tar.gz")
    if not settings.is_nightly:
        if resolved.lacks_submodules:
            source.fetch_submodules(tree)
        _compile(settings, build, work, resolved.outputs)


def triton_build(work: Path) -> None:
    commit = param("triton_commit", f"none|{COMMIT}", "none or a full commit id, as pytorch-source gives")
    if commit == "none":
        print("build: this job needs no Triton of its own")
        return
    triton.build_intels(read_github(), commit, work)
    if (lists := work / "triton/.github/models").is_dir():
        shutil.copytree(lists, work / "models", symlinks=True)
    _write_outputs({"triton_commit": commit})


if __name__ == "__main__":
    # A private or misspelt repository must fail, not wait for a password.
    os.environ["GIT_TERMINAL_PROMPT"] = "0"
    suites = {"pytorch-source": pytorch_source, "pytorch-build": pytorch_build, "triton-build": triton_build}
    try:
        Path("dist").mkdir()
        suites[sys.argv[1]](Path.cwd())
    except BuildError as error:
        print(f"build: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
