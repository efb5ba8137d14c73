"""Applies pull requests to a PyTorch source."""

import ast
import os
import re
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from pytorch_build.commands import BuildError, NetworkError, git, git_succeeds
from pytorch_build.settings import Settings
from pytorch_build.source import XPU_OPS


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
    script = tree / XPU_OPS / ".github/scripts/apply_torch_pr.py"
    if not script.is_file():
        print("build: this torch-xpu-ops lists no pull requests")
        return []
    strings = [str(node.value) for node in ast.walk(ast.parse(script.read_bytes())) if isinstance(node, ast.Constant)]
    links = [re.fullmatch(r"https://github\.com/(\w[\w.-]*/\w[\w.-]*)/pull/(\d+)", text) for text in sorted(strings)]
    return [PullRequest(link[1], link[2]) for link in links if link]


def _wanted(settings: Settings, tree: Path) -> list[PullRequest]:
    wanted = []
    for entry in settings.pull_requests:
        repository, _, number = entry.rpartition("#")
        wanted += (
            _listed_by_xpu_ops(tree) if entry == "xpu-ops" else [PullRequest(repository or "pytorch/pytorch", number)]
        )
    return list(dict.fromkeys(wanted))


def _has_landed(request: PullRequest, tree: Path) -> bool:
    """PyTorch's merge bot names the pull request in each commit that lands or reverts it."""
    link = f"https://github.com/{request.path}"
    latest = git(tree, "log", "-1", "--format=%B", "-E", f"--grep=(resolved:|Reverted) {link}( |$)")
    return bool(latest) and f"Reverted {link} " not in latest


def _diff(request: PullRequest, file_name: str, github: str) -> bytes:
    # An open pull request can move between two builds of a job, so an earlier run's copy comes first.
    if inputs := os.environ.get("HARROW_INPUTS"):
        for kept in sorted(Path(inputs).glob(f"*/patches/??-{file_name}")):
            return kept.read_bytes()
    url = f"{github}/{request.path}.diff"
    try:
        with urllib.request.urlopen(url, timeout=120) as response:
            return bytes(response.read())
    except OSError as error:
        is_missing = url.startswith("file:") or getattr(error, "code", None) in (401, 403, 404)
        failure = BuildError if is_missing else NetworkError
        raise failure(f"could not fetch {url}: {error}") from error


def apply_pull_requests(settings: Settings, tree: Path, folder: Path) -> list[PullRequest]:
    """Returns those that the source lacked, and keeps their diffs in `folder`, in order."""
    folder.mkdir()
    applied: list[PullRequest] = []
    for request in _wanted(settings, tree):
        if _has_landed(request, tree):
            print(f"build: {request} has landed")
            continue
        file_name = f"{request.path.replace('/', '-')}.diff"
        diff = folder / f"{len(applied) + 1:02}-{file_name}"
        diff.write_bytes(_diff(request, file_name, settings.github))
        if git_succeeds(tree, "apply", "--reverse", "--check", diff):
            print(f"build: the source already has the changes of {request}")
            diff.unlink()
            continue
        try:
            # A three-way merge works on the index, which must match a checkout's edited files.
            git(tree, "add", "--update")
            git(tree, "apply", "--3way", diff)
        except BuildError as error:
            raise BuildError(f"{request} does not apply to this PyTorch; the cause is above") from error
        print(f"build: applied {request}")
        applied.append(request)
    return applied
