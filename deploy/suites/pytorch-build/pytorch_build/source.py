"""Puts PyTorch and torch-xpu-ops in the task's own folder, from their public homes or from a checkout on the host."""

import ast
import re
import shutil
import tarfile
from pathlib import Path

from pytorch_build.commands import BuildError, download, git, git_succeeds, run
from pytorch_build.pins import read_pin
from pytorch_build.settings import PYTORCH, XPU_OPS, Source

XPU_OPS_FOLDER = Path("third_party/torch-xpu-ops")


def head(repository: Path) -> str:
    return git(repository, "rev-parse", "HEAD")


def fetch(url: str, ref: str, folder: Path, *, with_history: bool = False) -> None:
    folder.mkdir(parents=True)
    git(folder, "init", "--quiet")
    git(folder, "remote", "add", "origin", url)
    # A server does not look up a shortened commit id.
    is_short = re.fullmatch(r"[0-9a-f]{7,39}", ref)
    wanted = ["origin"] if is_short else [*([] if with_history else ["--depth=1"]), "origin", ref]
    download("git", "fetch", "--quiet", "--no-tags", *wanted, cwd=folder)
    git(folder, "checkout", "--quiet", "--detach", ref if is_short else "FETCH_HEAD")


def fetch_history(settings: Source, tree: Path) -> None:
    if settings.checkout is None and git(tree, "rev-parse", "--is-shallow-repository") == "true":
        download("git", "fetch", "--quiet", "--no-tags", "--unshallow", "origin", head(tree), cwd=tree)


def _copy(checkout: Path, tree: Path) -> None:
    # In a copy of a linked worktree, git would write to the original's index.
    if not (checkout / ".git").is_dir() or (checkout / ".git").is_symlink():
        raise BuildError(f"the param checkout is {checkout}, which is not the top of a git clone on this host")
    run("cp", "--archive", "--no-preserve=ownership", "--reflink=auto", f"{checkout}/.", tree)
    # An earlier build's CMake cache would override this build's settings, and write to the original.
    git(tree, "clean", "--quiet", "--force", "-dX")


def get_pytorch(settings: Source, ref: str, tree: Path) -> bool:
    """Returns whether the submodules are still to be fetched."""
    if settings.checkout is None:
        with_history = settings.merge_base != "none" and not settings.pytorch_commit
        fetch(f"{settings.github}/{PYTORCH}", ref, tree, with_history=with_history)
        return True
    _copy(settings.checkout, tree)
    if ref == "main":
        return False
    if not git_succeeds(tree, "rev-parse", "--verify", f"{ref}^{{commit}}"):
        raise BuildError(
            f"the checkout {settings.checkout} has no {ref}: fetch it there, or set the param checkout to auto"
        )
    before = head(tree)
    git(tree, "checkout", "--quiet", "--detach", ref)
    return head(tree) != before


def go_to_merge_base(settings: Source, tree: Path) -> bool:
    """For a commit that is on the branch already, that is its parent. Returns whether the tree has changed."""
    branch = settings.merge_base
    if settings.checkout is None:
        download("git", "fetch", "--quiet", "--no-tags", "origin", f"{branch}:refs/remotes/origin/{branch}", cwd=tree)
    tips = [name for name in (f"origin/{branch}", branch) if git_succeeds(tree, "rev-parse", "--verify", name)]
    if not tips or not git_succeeds(tree, "merge-base", "HEAD", tips[0]):
        raise BuildError(f"{settings.pytorch} has no merge base with {branch}: the checkout needs the history of both")
    before, base = head(tree), git(tree, "merge-base", "HEAD", tips[0])
    if base == before and git_succeeds(tree, "rev-parse", "--verify", "HEAD^"):
        base = "HEAD^"
    git(tree, "checkout", "--quiet", "--detach", base)
    return head(tree) != before


def require_old_abi(tree: Path) -> None:
    """Saves hours of compiling. A source that this cannot judge is left to the check of its wheel."""
    try:
        module = ast.parse((tree / "torch/__init__.py").read_bytes())
    except (OSError, SyntaxError):
        return
    for node in module.body:
        is_answer = isinstance(node, ast.FunctionDef) and node.name == "compiled_with_cxx11_abi"
        if is_answer and ast.unparse(node).endswith("\n    return True"):
            raise BuildError(
                "this PyTorch has no ABI 0, which was removed in March 2025: set the param abi to 1, or the param "
                "pytorch to an older one, such as release/2.5"
            )


def get_xpu_ops(settings: Source, tree: Path) -> str:
    """Returns the commit that it put in place."""
    folder = tree / XPU_OPS_FOLDER
    ref = settings.xpu_ops_commit or settings.xpu_ops
    is_present = (folder / ".git").is_dir() and not folder.is_symlink()
    if not (is_present and ref in ("pinned", head(folder))):
        if ref == "pinned":
            ref = read_pin(tree / "third_party/xpu.txt")
        elif re.fullmatch(r"\d+", ref) and len(ref) < 40:
            # What GitHub Actions tests: the pull request merged into its base.
            ref = f"refs/pull/{ref}/merge"
        if folder.is_symlink():
            folder.unlink()
        shutil.rmtree(folder, ignore_errors=True)
        fetch(f"{settings.github}/{XPU_OPS}", ref, folder)
    # A bisection asks for other commits on purpose.
    if settings.xpu_ops_head and not settings.xpu_ops_commit:
        _require_head(settings, folder)
    return head(folder)


def _require_head(settings: Source, folder: Path) -> None:
    """A pull request's merge moves on with each push, and stays behind at a conflict."""
    # The header names the parents even where the fetch left them out.
    header = git(folder, "cat-file", "commit", "HEAD").partition("\n\n")[0]
    merged = re.findall(r"^parent (\w+)$", header, re.MULTILINE)[1:]
    if settings.xpu_ops_head not in (head(folder), *merged):
        raise BuildError(
            f"torch-xpu-ops {settings.xpu_ops} is neither {settings.xpu_ops_head} nor a merge of it: "
            "it has moved on, or conflicts with its base"
        )


def keep_xpu_ops_in_place(tree: Path) -> None:
    """PyTorch's CMake runs `git fetch` in torch-xpu-ops and checks out the pin. Both must change nothing."""
    (tree / "third_party/xpu.txt").write_text(head(tree / XPU_OPS_FOLDER) + "\n")
    git(tree / XPU_OPS_FOLDER, "config", "remote.origin.url", ".")


def fetch_submodules(tree: Path) -> None:
    run("git", "submodule", "sync", "--quiet", "--recursive", cwd=tree)
    download("git", "submodule", "update", "--init", "--recursive", "--jobs=8", cwd=tree)


def archive(tree: Path, destination: Path) -> None:
    """Packs the patched source without its submodules, so that tests come from the very tree that was built."""
    with tarfile.open(destination, "w:gz", compresslevel=3) as packed:
        for repository in (tree, tree / XPU_OPS_FOLDER):
            if not (repository / ".git").exists():
                continue
            for name in git(repository, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
                path = repository / name
                if path.is_file() or path.is_symlink():
                    packed.add(path, str(path.relative_to(tree)))
