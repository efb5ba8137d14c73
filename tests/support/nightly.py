"""A nightly that builds a repository's commit, and tests models whose fates that commit's file `fates` decides."""

import json

from support.farm import wait_for
from support.repositories import Repository

BUILD = """
    echo "$HARROW_PARAM_REF" >>"$SCRATCH/built"
    git -C "$HARROW_PARAM_REPO" show "$HARROW_PARAM_REF:fates" >fates
    cat "$SCRATCH/toolchain" >>fates 2>/dev/null
    ! grep -q '^build fails' fates
"""
RESOLVE = 'echo "ref=$(git -C "$HARROW_PARAM_REPO" rev-parse "$HARROW_PARAM_REF")" >"$HARROW_OUTPUTS"'
# The last line about a model counts: "MODEL fails MESSAGE", "MODEL flakes MESSAGE" or "MODEL takes MILLISECONDS".
TEST = """
    echo "$HARROW_JOB $HARROW_MODEL" >>"$SCRATCH/tested"
    [ ! -e "$SCRATCH/hold" ] || await go
    [ "$HARROW_MODEL" != long ] || sleep 0.3
    set -- $(grep -hs "^$HARROW_MODEL " "$HARROW_INPUTS/build/fates" "$SCRATCH/fates" | tail -1) x takes 100.5
    [ "$2 $((HARROW_JOB % 3))" != "flakes 1" ] || set -- x takes 100.5
    [ "$2" = takes ] || { echo "$3"; exit 1; }
    echo '{"outcome": "pass", "metrics": {"ms": '$3'}}' >"$HARROW_RESULTS"
"""


class Nightly:
    def __init__(self, farm, models, is_timed=False, **build):
        self.farm = farm
        self.repository = Repository(farm.root / "project")
        self.fates = "# none\n"
        self.commits = [self.repository.commit({"fates": self.fates})]
        source = {"repository": "{{repo}}", "param": "ref", "resolve": ["sh", "-c", RESOLVE]}
        build = {"params": {"repo": "", "ref": "HEAD"}, "source": source, "artifacts": ["fates"], **build}
        farm.suite("build", BUILD, **build)
        farm.suite("test", TEST, models, results="harrow-jsonl", metrics={"ms": "lower"} if is_timed else {})

    def add_commits(self, count, changes=None):
        """`changes` has the fates that some of them bring, by their numbers in the whole history."""
        for number in range(len(self.commits), len(self.commits) + count):
            self.fates += "".join(f"{fate}\n" for fate in (changes or {}).get(number, []))
            if "build works" in self.fates:
                self.fates = self.fates.replace("build fails\n", "").replace("build works\n", "")
            self.commits.append(self.repository.commit({"fates": self.fates}, f"Change <b>{number}</b> @all"))

    def file(self, **keys):
        runs = [{"suite": "build", "retries": 0}, {"suite": "test", "needs": ["build"]}]
        job = {"name": "nightly", "params": {"repo": str(self.repository.path), "ref": "main"}, "runs": runs, **keys}
        return self.farm.write("nightly.json", json.dumps(job))

    def run(self, code, **keys):
        self.farm.run("submit", self.file(**keys), "--wait", code=code)
        return self.farm.json("show", "last")["id"]

    def await_bisection(self, job="nightly"):
        def ended():
            bisection = self.farm.json("show", job)["bisection"]
            return not bisection["is_running"] and bisection

        return wait_for(ended, "the bisection to end")

    def culprits(self, bisection):
        """By the model that was bisected: the culprit's number, and how many results it is blamed for."""
        numbers = {commit: number for number, commit in enumerate(self.commits)}
        return {one["model"]: (numbers.get(one["culprit"]), one["results"]) for one in bisection["searches"]}
