"""Runs other programs, never through a shell."""

import shlex
import subprocess
from collections.abc import Mapping
from pathlib import Path

TRY_AGAIN = 75


class BuildError(Exception):
    """A failure whose message is all that the user needs."""

    exit_code = 1


class NetworkError(BuildError):
    """Harrow repeats the attempt, even with `retries: 0`."""

    exit_code = TRY_AGAIN


def run(*command: str | Path, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> None:
    line = shlex.join(map(str, command))
    print(f"+ {line}", flush=True)
    if code := subprocess.call(command, cwd=cwd, env=env):
        failure = NetworkError if code == TRY_AGAIN else BuildError
        raise failure(f"`{line}` exited with {code}; the cause is above")


def download(*command: str | Path, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> None:
    """Like `run`, for a command that uses the network."""
    run(Path(__file__).parents[1] / "download.sh", *command, cwd=cwd, env=env)


def git(repository: Path, *arguments: str | Path) -> str:
    """What git prints. Its complaints go to the log."""
    result = subprocess.run(["git", *arguments], cwd=repository, stdout=subprocess.PIPE, check=False)
    if result.returncode:
        raise BuildError(f"`git {shlex.join(map(str, arguments))}` failed in {repository.name}; the cause is above")
    return result.stdout.decode(errors="surrogateescape").rstrip("\n")


def git_succeeds(repository: Path, *arguments: str | Path) -> bool:
    return subprocess.run(["git", *arguments], cwd=repository, capture_output=True, check=False).returncode == 0
