"""Where the tests find the programs, the tools and the real data."""

import os
import shutil
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("HARROW_BIN", REPOSITORY / "build/release/bin"))


def lacking(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def tool(name):
    return shutil.which(name) or lacking(f"{name} on PATH")


def real_data(path):
    root = os.environ.get("HARROW_TEST_DATA") or lacking("HARROW_TEST_DATA")
    return Path(root) / path
