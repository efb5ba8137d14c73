"""The project under test, as prepare leaves it in $HARROW_ENV."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from harrow_task import arguments, duration
from pytest_runner.process import Pytest

ENV = Path(os.environ["HARROW_ENV"]).resolve()
CHECKOUT = ENV / "checkout"
VENV = ENV / "venv"
# Holds the interpreter's path. A link to it would lose its virtual environment.
INTERPRETER = ENV / "interpreter"


def activate(python: Path) -> None:
    """Lets builds and tests find the programs that are installed beside the interpreter, such as ninja."""
    prefix = python.parent.parent
    for marker, variable in (("pyvenv.cfg", "VIRTUAL_ENV"), ("conda-meta", "CONDA_PREFIX")):
        if (prefix / marker).exists():
            os.environ[variable] = str(prefix)
            os.environ["PATH"] = f"{python.parent}{os.pathsep}{os.environ['PATH']}"
    # Images often set this, and then every task would compile the tests again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_arguments() -> list[str]:
    paths = arguments("paths")
    for path in paths:
        # pytest reads more arguments from @FILE.
        if path.startswith(("-", "@")):
            sys.exit(f"error: the param paths holds {path!r}; options belong in the param args")
    return [*paths, *arguments("args")]


def activated_pytest() -> Pytest:
    python = Path(INTERPRETER.read_text())
    activate(python)
    if not arguments("install") and (CHECKOUT / "src").is_dir():
        # pytest adds only the root, and the tests would import whichever version the interpreter has installed.
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(CHECKOUT / "src"), os.environ.get("PYTHONPATH")]))
    return Pytest(python, pytest_arguments(), CHECKOUT, duration("case_timeout"))
