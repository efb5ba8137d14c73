"""What the benchmarks share: rows of the table, a process's costs, and farms under load."""

import json
import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from support.api import Api
from support.environment import BIN
from support.farm import Farm

MIB = 1 << 20


@dataclass
class Row:
    measure: str
    result: str
    target: str = ""
    is_met: bool | None = None

    def __str__(self):
        met = {True: "yes", False: "**no**", None: ""}[self.is_met]
        return f"| {self.measure} | {self.result} | {self.target} | {met} |"


def timed(action, *arguments, **options):
    start = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - start


def cpu_seconds(daemon):
    fields = Path(f"/proc/{daemon.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_mib(daemon):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{daemon.process.pid}/status").read_text())[1]) / 1024


class Lab(Farm):
    """A farm with a client that is connected already."""

    def __init__(self, root, *coordinator_options):
        root.mkdir(exist_ok=True)
        super().__init__(root)
        self.coordinator.start(*coordinator_options)
        self.api = Api(self.coordinator.token)
        self.api.call("ListJobs")

    def push(self, name, command, models, **spec):
        spec = {"name": name, "command": command, "lists": {"all": "models.txt"}, **spec}
        self.write(f"{name}/models.txt", "\n".join(models))
        self.run("suite", "push", self.write(f"{name}/suite.yaml", json.dumps(spec)).parent)

    def queue(self, suite, **run):
        job = json.dumps({"name": suite, "runs": [{"suite": suite, **run}]})
        return self.api.call("SubmitJob", job_file=job).job.id

    def complete(self, suite, **run):
        job = self.api.call("WaitJob", job=str(self.queue(suite, **run))).job
        assert dict(job.tally.outcomes) == {"pass": job.tasks}, job
        return job


class Load:
    """The agents that harrow-load plays."""

    def __init__(self, token, agents, devices=8):
        self.process = subprocess.Popen(
            [BIN / "harrow-load", str(agents), str(devices)],
            env={"HARROW_JOIN_TOKEN": token},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self):
        assert self.process.stdout.readline() == "online\n"
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def start_reporting(self, count, per_second=1e9):
        print(count, per_second, file=self.process.stdin, flush=True)

    def report(self, count):
        self.start_reporting(count)
        assert self.process.stdout.readline() == "stored\n"
