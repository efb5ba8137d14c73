"""Applies pull requests, and Triton's patches, to a PyTorch source."""

import ast
import os
import re
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from pytorch_build.commands import BuildError, NetworkError, download, git, git_succeeds
from pytorch_build.settings import PYTORCH, Source
from pytorch_build.source import XPU_OPS_FOLDER, fetch_history


@dataclass(frozen=True)
class PullRequest:
    repository: str
    number: str

    def __str__(self) -> str:
        return f"{self.repository}#{self.number}"

    @property
    def path(self) -> str:
        return f"{self.repository}/pull/{self.number}"


def _listed_by_xpu_ops(tree: Path) -> list[PullRequest]:
    """The script is parsed rather than run: it needs GitHub's API, and would fetch anew for each build of a job."""
    script = tree / XPU_OPS_FOLDER / ".github/scripts/apply_torch_pr.py"
    if not script.is_file():
        print("build: this torch-xpu-ops lists no pull requests")
        return []
    strings = [str(node.value) for node in ast.walk(ast.parse(script.read_bytes())) if isinstance(node, ast.Constant)]
    links = [re.fullmatch(r"https://github\.com/(\w[\w.-]*/\w[\w.-]*)/pull/(\d+)", text) for text in sorted(strings)]
    return [PullRequest(link[1], link[2]) for link in links if link]


def _wanted(settings: Source, tree: Path) -> list[PullRequest | None]:
    """None stands for the patches of Triton."""
    wanted: list[PullRequest | None] = []
    for entry in settings.pull_requests:
        repository, _, number = entry.rpartition("#")
        if entry == "xpu-ops":
            wanted += _listed_by_xpu_ops(tree)
        else:
            wanted.append(None if entry == "triton" else PullRequest(repository or PYTORCH, number))
    return list(dict.fromkeys(wanted))


def _has_landed(request: PullRequest, tree: Path) -> bool:
    """PyTorch's merge bot names the pull request in each commit that lands or reverts it."""
    link = f"https://github.com/{request.path}"
    latest = git(tree, "log", "-1", "--format=%B", "-E", f"--grep=(resolved:|Reverted) {link}( |$)")
    return bool(latest) and f"Reverted {link} " not in latest


def _kept(file_name: str) -> bytes:
    """An earlier run's copy of a diff, which counts because a pull request can move between two builds of a job."""
    inputs = os.environ.get("HARROW_INPUTS")
    copies = sorted(Path(inputs).glob(f"*/patches/??-{file_name}")) if inputs else []
    return copies[0].read_bytes() if copies else b""


def _download(request: PullRequest, github: str) -> bytes:
    url = f"{github}/{request.path}.diff"
    try:
        with urllib.request.urlopen(url, timeout=120) as response:
            return bytes(response.read())
    except OSError as error:
        is_missing = url.startswith("file:") or getattr(error, "code", None) in (401, 403, 404)
        failure = BuildError if is_missing else NetworkError
        raise failure(f"could not fetch {url}: {error}") from error


def _apply_pull_request(request: PullRequest, settings: Source, tree: Path, diff: Path, kept: bytes) -> bool:
    # Only the history says whether it has landed, and has the files that a three-way merge starts from.
    fetch_history(settings, tree)
    if _has_landed(request, tree):
        print(f"build: {request} has landed")
        return False
    diff.write_bytes(kept or _download(request, settings.github))
    if git_succeeds(tree, "apply", "--reverse", "--check", diff):
        print(f"build: the source already has the changes of {request}")
        diff.unlink()
        return False
    try:
        # A three-way merge works on the index, which must match a checkout's edited files.
        git(tree, "add", "--update")
        git(tree, "apply", "--3way", diff)
    except BuildError as error:
        raise BuildError(f"{request} does not apply to this PyTorch; the cause is above") from error
    return True


def _snapshot(tree: Path) -> str:
    git(tree, "add", "--all")
    return git(tree, "write-tree")


def _apply_tritons_patches(triton: Path | None, tree: Path, diff: Path, kept: bytes) -> bool:
    """Its script may fetch what can move, so what it changed is kept as one diff."""
    if kept:
        diff.write_bytes(kept)
        git(tree, "apply", diff)
        return True
    if triton is None or not (script := triton / "scripts/patch-pytorch.sh").is_file():
        return False
    before = _snapshot(tree)
    try:
        download("bash", script, cwd=tree)
    except NetworkError:
        raise
    except BuildError as error:
        raise BuildError("Triton's patch-pytorch.sh fails on this PyTorch; pytorch_prs=none leaves it out") from error
    after = _snapshot(tree)
    if after != before:
        git(tree, "diff-tree", "--patch", "--binary", "--full-index", f"--output={diff}", before, after)
    return after != before


def apply_pull_requests(settings: Source, tree: Path, triton: Path | None, folder: Path) -> list[str]:
    """Returns those that the source lacked, and keeps their diffs in `folder`, in order."""
    folder.mkdir()
    applied: list[str] = []
    for request in _wanted(settings, tree):
        file_name = f"{request.path.replace('/', '-')}.diff" if request else "triton.diff"
        diff, kept = folder / f"{len(applied) + 1:02}-{file_name}", _kept(file_name)
        if request:
            has_changed = _apply_pull_request(request, settings, tree, diff, kept)
        else:
            has_changed = _apply_tritons_patches(triton, tree, diff, kept)
        if has_changed:
            applied.append(str(request or "triton"))
            print(f"build: applied {applied[-1]}")
    return applied
