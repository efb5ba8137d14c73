"""find_skip_list.py SUITE.yaml MODEL DEVICE MODE [--exports]: prints the harness's skip list that names the model.

Suites link to this file under a name without ".py", so that type checkers meet the module only once.
"""

import platform
import sys
from collections.abc import Iterator
from pathlib import Path

import yaml  # type: ignore[import-untyped]


def lists_in_force(device: str, mode: str, exports: bool) -> Iterator[str]:
    """The lists that the harness consults when it runs a whole suite in one process at a time."""
    yield "skip.all"
    yield f"skip.device.{device}"
    yield f"skip.device.{device}_{platform.machine()}"
    yield "skip.multiprocess"
    if mode == "training":
        yield "skip.test.training"
    if mode == "inference-freezing":
        yield f"skip.freezing.{device}"
        # Older harnesses have one list for all devices.
        yield "skip.freezing"
    if exports:
        yield "skip.control_flow"
        yield "skip.export_not_supported"


def look_up(settings: object, path: str) -> object:
    for key in path.split("."):
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def holds(entry: object, model: str) -> bool:
    """Lists nest where the file uses a YAML alias."""
    return any(holds(item, model) for item in entry) if isinstance(entry, list) else entry == model


def main(file: str, model: str, device: str, mode: str, *options: str) -> None:
    settings = yaml.safe_load(Path(file).read_bytes())
    lists = lists_in_force(device, mode, exports="--exports" in options)
    print(next((path for path in lists if holds(look_up(settings, path), model)), ""))


if __name__ == "__main__":
    main(*sys.argv[1:])
