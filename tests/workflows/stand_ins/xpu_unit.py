"""Small test files, laid out and listed as torch-xpu-ops does it, for the real pytest to run."""

import json
import textwrap
from typing import Any

from support.environment import REPOSITORY
from support.farm import Farm

SUITES = ("xpu-op_example", "xpu-op_extended", "xpu-op_ut")

# Adds to $SCRATCH/unit what it ran with.
RECORDING_TEST = textwrap.dedent("""
    import json, os, torch

    def test_records():
        call = {"torch": getattr(torch, "BUILD", None), "folder": os.getcwd(), "variables": dict(os.environ)}
        with open(os.environ["SCRATCH"] + "/unit", "a") as calls:
            calls.write(json.dumps(call) + "\\n")
""")
KNOWN_BAD_TEST = "\ndef test_known_bad():\n    assert False\n"

SOUND_TESTS = {
    "test/regressions/test_copy.py": RECORDING_TEST,
    "test/xpu/extended/skip_list_common.py": 'skip_dict = {"test_ops_xpu.py": ("test_known_bad", "test_gone")}',
    "test/xpu/extended/test_ops_xpu.py": RECORDING_TEST + KNOWN_BAD_TEST,
    "test/xpu/skip_list_common.py": 'skip_dict = {"nn/test_init_xpu.py": None}',
    "test/xpu/nn/test_init_xpu.py": RECORDING_TEST,
}


def push_unit_suites(farm: Farm) -> None:
    for suite in SUITES:
        farm.run("suite", "push", REPOSITORY / "deploy/suites" / suite)


def unit_calls(farm: Farm) -> list[dict[str, Any]]:
    return [json.loads(line) for line in farm.lines("unit")]
