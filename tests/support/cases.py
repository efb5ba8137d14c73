"""A suite whose tasks report whatever cases a test dictates, and end as it says."""

import json
from dataclasses import dataclass


@dataclass
class Ended:
    """A job that has ended, as `show` and a wait's summary have it."""

    job: dict
    headline: str

    def __getitem__(self, key):
        return self.job[key]


def passing(count, group="file", first=0):
    return {f"{group}::test_{number}": "pass" for number in range(first, first + count)}


def run_job(farm, job, state, *options, token=None):
    """Submits a job given as a dict, waits for it, and checks its state and the exit code."""
    variables = {"HARROW_TOKEN": token} if token else None
    code = {"passed": 0, "failed": 1, "incomplete": 3}[state]
    farm.run("submit", farm.write("job.json", json.dumps(job)), "--wait", *options, code=code, variables=variables)
    ended = Ended(farm.json("show", "last"), farm.out("show", "last").splitlines()[0])
    assert ended["state"] == state
    return ended


class Cases:
    def __init__(self, farm, models=("m",), results="harrow-jsonl", **spec):
        self.farm = farm
        script = 'cp "$SCRATCH/$HARROW_MODEL.rows" "$HARROW_RESULTS"; . "$SCRATCH/$HARROW_MODEL.end"'
        farm.suite("s", script, list(models), results=results, timeout="60s", **spec)

    def write(self, text, model="m", end="exit 0"):
        (self.farm.scratch / f"{model}.rows").write_text(text)
        (self.farm.scratch / f"{model}.end").write_text(end)

    def set(self, outcomes, model="m", end=None):
        """An outcome may be followed by a space and a status."""
        rows = [
            {"case": name, **dict(zip(("outcome", "status"), outcome.split(), strict=False))}
            for name, outcome in outcomes.items()
        ]
        code = int(any(row["outcome"] == "fail" for row in rows))
        self.write("\n".join(map(json.dumps, rows)), model, end or f"exit {code}")

    def run(self, state, name="nightly", token=None, **run):
        return run_job(self.farm, {"name": name, "runs": [{"suite": "s", **run}]}, state, token=token)

    def verdicts(self, job="last"):
        return {row["case"]: row["verdict"] for row in self.farm.json("results", job)}

    def lost(self, job="last"):
        return {row["case"]: row["note"] for row in self.farm.json("results", job, "--lost")}
