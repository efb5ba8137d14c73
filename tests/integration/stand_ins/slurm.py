#!/usr/bin/python3
"""sbatch, squeue and scancel, by the name that it is called under. Jobs are files in the farm's scratch/slurm.

With a file `refusal` there, each fails with its text. With a file `full`, jobs stay pending.
"""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

STATE = Path(sys.argv[0]).parents[1] / "scratch/slurm"


def sbatch(arguments):
    if "--test-only" in arguments:
        return
    script = next(index for index, word in enumerate(arguments) if not word.startswith("-"))
    options = dict(word[2:].partition("=")[::2] for word in arguments[:script])
    job = {"id": len(list(STATE.glob("*.json"))) + 1, "options": options, "command": arguments[script + 1 :]}
    if not (STATE / "full").exists():
        with Path(options["chdir"], options["output"]).open("w") as log:
            variables = os.environ | {"SLURM_JOB_ID": str(job["id"])}
            job["pid"] = subprocess.Popen(
                ["sh", *arguments[script:]], env=variables, stdout=log, stderr=log, start_new_session=True
            ).pid
    save(job)
    print(job["id"])


def save(job):
    (STATE / f"{job['id']}.draft").write_text(json.dumps(job))
    (STATE / f"{job['id']}.draft").rename(STATE / f"{job['id']}.json")


def is_alive(job):
    try:
        return "pid" in job and bool(Path(f"/proc/{job['pid']}/cmdline").read_bytes())
    except (FileNotFoundError, ProcessLookupError):
        return False


def squeue(_):
    for job in (json.loads(path.read_text()) for path in STATE.glob("*.json")):
        ending = "CANCELLED" if "cancelled" in job else "COMPLETED" if "pid" in job else "PENDING"
        state = "RUNNING" if is_alive(job) else ending
        print(job["id"], state, "n1", "Resources", job["options"]["job-name"], sep="|")


def scancel(arguments):
    for number in filter(str.isdigit, arguments):
        job = json.loads((STATE / f"{number}.json").read_text())
        save(job | {"cancelled": True})
        if is_alive(job):
            os.kill(job["pid"], signal.SIGTERM)


if (STATE / "refusal").exists():
    sys.exit((STATE / "refusal").read_text())
{"sbatch": sbatch, "squeue": squeue, "scancel": scancel}[Path(sys.argv[0]).name](sys.argv[1:])
