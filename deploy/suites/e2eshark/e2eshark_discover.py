"""Lists the tests that the harness has for the param group, and puts each in the lists of the shards that name it."""

import json
import os
import sys
from collections import defaultdict
from importlib import import_module
from pathlib import Path

from e2eshark_task import HarnessError, chosen_group

SHARDS = "onnx_tests/models/external_lists/hf-model-shards"


def registered_tests(harness: Path) -> list[str]:
    """Loading run.py here makes a harness that cannot start fail the job once, instead of in every task."""
    group = chosen_group()
    sys.path.insert(0, str(harness))
    return [test.unique_name for test in import_module("run").get_tests(group, None, None)]


def lists_by_model(harness: Path) -> dict[str, list[str]]:
    lists: defaultdict[str, list[str]] = defaultdict(list)
    for shard in sorted((harness / SHARDS).glob("hf-*.txt")):
        # As the harness reads them. A name that it lacks stays, to end as an error and not be dropped in silence.
        for model in dict.fromkeys(shard.read_text(encoding="utf-8").split()):
            lists[model].append(shard.stem)
    # Last, since the result of a model that a run names is filed under its first list.
    for model in registered_tests(harness):
        lists[model].append("all")
    return lists


if __name__ == "__main__":
    try:
        found = lists_by_model((Path(os.environ["HARROW_ENV"]) / "harness").resolve())
    except HarnessError as fault:
        sys.exit(f"e2eshark: {fault}")
    lines = (json.dumps({"model": model, "lists": lists}) + "\n" for model, lists in found.items())
    Path(os.environ["HARROW_LIST"]).write_text("".join(lines))
