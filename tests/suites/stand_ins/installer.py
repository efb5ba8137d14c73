"""Stands in for a conda client, or for a python3 and its pip, according to the name that it is called by.

It appends each call to $INSTALLER_LOG, and makes a real virtual environment that holds empty packages.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

_FAKE_PIP = f"import runpy; runpy.run_path({str(Path(__file__).resolve())!r})['pip']()"


def _record(*words: str) -> None:
    with Path(os.environ["INSTALLER_LOG"]).open("a") as log:
        print(*words, file=log)


def _site_packages(prefix: Path) -> Path:
    return next(prefix.glob("lib/python*/site-packages"))


def _install(prefix: Path, specs: list[str]) -> None:
    if os.environ.get("INSTALLER_FAILS"):
        sys.exit("installer: no route to the packages")
    runtime = os.environ.get("INSTALLER_TORCH_RUNTIME", "cpu")
    for spec in specs:
        name, version = spec.replace("==", "=").replace("pytorch", "torch").split("=")[:2]
        source = f"__version__ = {version!r}\nclass version: {runtime} = '1'\n"
        (_site_packages(prefix) / f"{name}.py").write_text(source)


def conda(name: str, arguments: list[str]) -> None:
    _record(name, *arguments)
    prefix = Path(arguments[arguments.index("--prefix") + 1])
    venv.create(prefix, symlinks=True)
    (prefix / "conda-meta").mkdir()
    _install(prefix, [argument for argument in arguments if "=" in argument])


def pip() -> None:
    _record("pip", *sys.argv[1:])
    _install(Path(sys.prefix), [argument for argument in sys.argv if "==" in argument])


def python3(arguments: list[str]) -> None:
    if arguments[:2] != ["-m", "venv"]:
        # -S hides whatever packages this machine has.
        sys.exit(subprocess.call([sys.executable, "-S", *arguments]))
    prefix = Path(arguments[2])
    venv.create(prefix, symlinks=True)
    (_site_packages(prefix) / "pip.py").write_text(_FAKE_PIP)


if __name__ == "__main__":
    if sys.argv[1] == "python3":
        python3(sys.argv[2:])
    else:
        conda(sys.argv[1], sys.argv[2:])
