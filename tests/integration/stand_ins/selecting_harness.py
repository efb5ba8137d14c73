"""A harness that runs what HARROW_SELECTION says, of the cases in $SCRATCH/cases.json.

A case is the word for what it does: pass, fail, flaky, or "after NAME" and "unless NAME", which pass only if that case
has, or has not, run in this process. `die` ends the process unless its model is the only one there, and whole.
"""

import json
import os
import sys
import time
from pathlib import Path

scratch = Path(os.environ["SCRATCH"])
models = json.loads((scratch / "cases.json").read_text())
selections = [json.loads(line) for line in Path(os.environ["HARROW_SELECTION"]).read_text().splitlines()]
with (scratch / "processes").open("a") as record:
    print(json.dumps(selections), file=record)
while (scratch / "hold").exists() or (scratch / f"hold{os.environ['HARROW_ATTEMPT']}").exists():
    time.sleep(0.02)

ran = set()
with Path(os.environ["HARROW_RESULTS"]).open("w") as results:
    for selection in selections:
        model = selection["model"]
        for name, plan in models[model].items():
            if not selection.get("from", "") <= name < selection.get("to", "~") or name not in selection.get(
                "cases", [name]
            ):
                continue
            word, _, other = plan.partition(" ")
            if word == "die" and selections != [{"model": model}]:
                sys.exit(1)
            fails = {
                "fail": True,
                "flaky": os.environ["HARROW_ATTEMPT"] == "1",
                "after": other not in ran,
                "unless": other in ran,
            }
            ran.add(name)
            print(f"[harrow: case {model}::{name}]\nsaid by {name}\n[harrow: end of case]")
            row = {"model": model, "case": name, "outcome": "fail" if fails.get(word) else "pass", "message": name}
            print(json.dumps(row), file=results)
