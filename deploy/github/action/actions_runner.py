"""How a step speaks to GitHub's runner, within its limits, and without letting users' text speak too."""

import contextlib
import os
import re
import secrets
from collections.abc import Iterator
from pathlib import Path

# The runner keeps ten of a kind for each step, and its own "Process completed with exit code" is one of them.
MAX_ANNOTATIONS = 9
MAX_ANNOTATION_LENGTH = 4096
MAX_SUMMARY_BYTES = 1024 * 1024


def percent_encoded(text: str, characters: str) -> str:
    return re.sub(f"[{re.escape(characters)}]", lambda found: f"%{ord(found[0]):02X}", text)


def annotate(level: str, title: str, message: str) -> None:
    title = percent_encoded(title, "%\r\n:,")
    message = percent_encoded(message[:MAX_ANNOTATION_LENGTH], "%\r\n")
    print(f"::{level} title={title}::{message}", flush=True)


@contextlib.contextmanager
def commands_stopped() -> Iterator[None]:
    """Otherwise the runner obeys `::name::` at the start of a line, and `##[name]` anywhere in it."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        print(f"\n::{token}::", flush=True)


def set_output(name: str, value: str) -> None:
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as outputs:
        outputs.write(f"{name}={value}\n")


def set_summary(markdown: str) -> None:
    """The runner drops all of a summary that is too long. A cut within a line could open a code span."""
    data = markdown.encode()
    if len(data) > MAX_SUMMARY_BYTES:
        data = data[:MAX_SUMMARY_BYTES].rpartition(b"\n")[0]
    Path(os.environ["GITHUB_STEP_SUMMARY"]).write_bytes(data)


def make_uploadable(folder: Path) -> None:
    """upload-artifact refuses the whole folder if one path has any of these characters."""
    for path in sorted(folder.rglob("*"), reverse=True):
        name = percent_encoded(path.name, '":<>|*?\r\n')
        if name != path.name:
            while path.with_name(name).exists():
                name = f"_{name}"
            path.rename(path.with_name(name))
