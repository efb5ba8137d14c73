"""Gets the revision under test from the repository that the params `repo` and `ref` name.

Whoever submits a job chooses both, so git only ever sees them after `--`, or as hexadecimal digits.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

from harrow_task import param

TRY_AGAIN = 75
NETWORK_FAULT = re.compile(
    r"could not resolve (host|proxy)|failed to connect|couldn't connect|unable to (connect|look up)|timed out"
    r"|connection (refused|reset|closed)|network is unreachable|no route to host|operation too slow"
    r"|empty reply from server|(recv|send) failure|transfer closed|early eof|unexpected disconnect"
    r"|non-properly terminated|not closed cleanly|(returned error:|http) (408|429|5\d\d)",
    re.IGNORECASE,
)
# Git's closing remarks, which follow the line that says what went wrong.
_NOT_A_CAUSE = re.compile(
    r"Cloning into|Submodule |Warning: Permanently|(warning|hint):|Please make sure|and the repository exists"
    r"|fatal: (Could not read from remote|clone of .* failed)|Failed to (clone|recurse)"
)


def resolve(ref: str) -> str:
    """The full name of the commit that `ref` now stands for."""
    # In git's own order of preference. `^{}` marks the commit behind an annotated tag.
    names = [
        f"{prefix}{ref}{suffix}" for prefix in ("", "refs/", "refs/tags/", "refs/heads/") for suffix in ("^{}", "")
    ]
    listed = _git("ls-remote", "--", param("repo"), *names)
    commits = {name: commit for commit, name in (line.split("\t") for line in listed.splitlines())}
    for name in names:
        if name in commits:
            return commits[name]
    if re.fullmatch(r"[0-9a-fA-F]{4,64}", ref):
        return _expand(ref.lower())
    sys.exit(f"error: the repository has no branch, tag or commit {ref!r}")


def check_out(destination: Path) -> None:
    """Puts the commit `ref` into a new folder, with its history, tags and submodules."""
    commit = param("ref")
    if not re.fullmatch(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}", commit):
        sys.exit(f"error: the param ref should by now be a full commit, not {commit!r}")
    _git("clone", "--quiet", "--no-local", "--no-checkout", "--origin=origin", "--", param("repo"), str(destination))
    # A clone has only branches and tags, and a pull request's commit may be on neither.
    _git("fetch", "--quiet", "--no-recurse-submodules", "origin", commit, folder=destination)
    _git("checkout", "--quiet", "--detach", commit, "--", folder=destination)
    _git("submodule", "--quiet", "update", "--init", "--recursive", folder=destination)
    with Path(os.environ["HARROW_VERSIONS"]).open("a") as versions:
        print(f"commit={commit}", file=versions)


def history(good: str, bad: str) -> list[tuple[str, str]]:
    """The commits that `bad` has over `good`, by first parents and with subjects, after the one before them."""
    with tempfile.TemporaryDirectory() as folder:
        clone = Path(folder)
        _git(
            "clone",
            "--quiet",
            "--no-local",
            "--bare",
            "--filter=tree:0",
            "--origin=origin",
            "--",
            param("repo"),
            folder,
        )
        _git("fetch", "--quiet", "origin", good, bad, folder=clone)
        count = int(_git("rev-list", "--count", "--first-parent", f"{good}..{bad}", folder=clone))
        log = _git("log", "--first-parent", f"--max-count={count + 1}", "-z", "--format=%H %s", bad, "--", folder=clone)
    entries = [entry.partition(" ") for entry in reversed(log.split("\0")) if entry and count]
    return [(commit, " ".join(subject.split())) for commit, _, subject in entries]


def _expand(abbreviation: str) -> str:
    """No server looks up an abbreviation, so this fetches the commits, without their files if the server allows."""
    with tempfile.TemporaryDirectory() as clone:
        _git("clone", "--quiet", "--no-local", "--mirror", "--filter=tree:0", "--", param("repo"), clone)
        history = _git("rev-list", "--all", folder=Path(clone)).split()
    commits = [commit for commit in history if commit.startswith(abbreviation)]
    if not commits:
        sys.exit(f"error: the repository has no branch, tag or commit {abbreviation!r}")
    if len(commits) > 1:
        sys.exit(f"error: {len(commits)} commits start with {abbreviation}; give more digits")
    return commits[0]


def _git(*arguments: str, folder: Path | None = None) -> str:
    with tempfile.NamedTemporaryFile("w") as config:
        print(_settings(), file=config, flush=True)
        git = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=_environment(config.name),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    if git.returncode != 0:
        _fail(arguments[0], git.stderr)
    return git.stdout


def _settings() -> str:
    """The user's git settings, with a limit for stalled transfers and with trust in other users' repositories.

    When git serves a local repository, it takes safe.directory only from a file. Serving runs none of its hooks.
    """
    home = Path.home()
    usual = [f"{os.environ.get('XDG_CONFIG_HOME', home / '.config')}/git/config", f"{home}/.gitconfig"]
    files = [os.environ["GIT_CONFIG_GLOBAL"]] if "GIT_CONFIG_GLOBAL" in os.environ else usual
    includes = "".join(f"path = {json.dumps(file, ensure_ascii=False)}\n" for file in files)
    return f"[http]\nlowSpeedLimit = 1\nlowSpeedTime = 300\n[include]\n{includes}[safe]\ndirectory = *"


def _environment(config: str) -> dict[str, str]:
    # A farm that was started from a git hook inherits these, which would point git at the hook's repository.
    inherited = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")}
    # The submodules of a remote repository may not name this host's files.
    is_local = param("repo").startswith(("/", "file://"))
    return {
        **inherited,
        "GIT_ALLOW_PROTOCOL": "https:http:ssh:git" + (":file" if is_local else ""),
        "GIT_CONFIG_GLOBAL": config,
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_ASKPASS": "",
        "GCM_INTERACTIVE": "never",
        "SSH_ASKPASS_REQUIRE": "never",  # Nor can ssh ask at a terminal, since a task has none.
        "LC_ALL": "C",
    }


def _fail(command: str, errors: str) -> NoReturn:
    lines = [line.strip() for line in errors.splitlines() if line.strip()]
    faults = [line for line in lines if NETWORK_FAULT.search(line)]
    causes = faults or [line for line in lines if not _NOT_A_CAUSE.match(line)] or ["it gave no reason"]
    cause = re.sub(r"^(fatal|error): ", "", causes[-1])
    if "not our ref" in cause:
        cause = f"there is no commit {cause.split()[-1]}"
    elif "terminal prompts disabled" in cause:
        cause = "the repository does not exist, or needs credentials that this host lacks"
    print(*lines, f"error: git {command}: {cause}", sep="\n", file=sys.stderr)
    sys.exit(TRY_AGAIN if faults else 1)
