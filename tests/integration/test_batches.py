"""Long models are split and short ones grouped, while each keeps one result, and no verdict changes."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.api import Api
from support.cases import run_job
from support.farm import wait_for

HARNESS = Path(__file__).parent / "stand_ins/selecting_harness.py"
SHORT = [f"short{number}" for number in range(8)]
LONG = [f"T::t{number:02}" for number in range(20)]


class Project:
    """By its history, a process takes 1 s to start, the model `long` 80 s more, and each short one 0.1 s."""

    def __init__(self, farm, selects="cases"):
        self.farm = farm
        self.cases = {"long": dict.fromkeys(LONG, "pass")} | {model: {f"U::{model}": "pass"} for model in SHORT}
        farm.suite(
            "s", f"exec {sys.executable} -I -S {HARNESS}", list(self.cases), results="harrow-jsonl", selects=selects
        )
        tasks = [
            {
                "suite": "s",
                "model": model,
                "seconds": 1 + each * len(cases),
                "cases": [{"name": name, "outcome": "OUTCOME_PASS", "seconds": each} for name in cases],
            }
            for model, cases in self.cases.items()
            for each in [4 if model == "long" else 0.1]
        ]
        self.history = {"name": "ci", "tasks": tasks, "format": "RESULT_FORMAT_HARROW_JSONL"}
        Api(farm.coordinator.token).call("ImportJob", **self.history)

    def save(self):
        (self.farm.scratch / "cases.json").write_text(json.dumps(self.cases))
        (self.farm.scratch / "processes").unlink(missing_ok=True)

    def run(self, state, **run):
        self.save()
        return run_job(self.farm, {"name": "ci", "runs": [{"suite": "s", **run}]}, state)

    def processes(self, model):
        """What each process that had the model was to run of it."""
        selections = [one for line in self.farm.lines("processes") for one in json.loads(line)]
        return [one.get("cases", "slice" if len(one) > 1 else "whole") for one in selections if one["model"] == model]

    def results(self):
        rows = self.farm.json("results", "last")
        assert sorted(row["case"] for row in rows) == sorted(name for cases in self.cases.values() for name in cases)
        return {row["case"]: row for row in rows}


@pytest.fixture
def project(farm):
    return Project(farm)


def test_each_case_runs_once_also_if_it_is_new(farm, project):
    project.cases["long"] |= {"A::new": "pass", "T::t105": "pass", "z_new": "pass"}
    ended = project.run("passed")

    assert (ended["tasks"], ended["finished"], ended["lost"]) == (9, 9, 0)
    assert project.processes("long") == ["slice"] * 4
    assert len(farm.lines("processes")) == 5
    assert {(row["verdict"], row["attempts"]) for row in project.results().values()} == {("ok", 1)}
    assert farm.out("logs", "last", "long").count("said by") == 23
    assert farm.out("logs", "last", "--case", "t17") == "said by T::t17"
    assert [row["case"] for row in farm.json("history", "s", "long", "--case", "t17")][-1] == "T::t17"
    farm.run("expect", "set", "s", "long", "--case", "t17", "--reason", "known")
    assert [row["case"] for row in farm.json("expect", "list", "s", "--case", "t17")] == ["T::t17"]
    batches = [attempt for attempt in farm.json("attempts", "last") if attempt["kind"] == "batch"]
    assert ended["usage"]["card_seconds"] == pytest.approx(sum(batch["seconds"] for batch in batches))


def test_a_suite_that_selects_only_models_is_grouped_but_never_split(farm):
    project = Project(farm, "models")
    project.cases["long"]["T::t03"] = "fail"
    project.run("failed")

    assert project.processes("long") == ["whole", "whole"]
    assert len(farm.lines("processes")) == 3


def test_cases_that_are_gone_from_a_whole_slice_are_lost(farm, project):
    project.cases["long"] = dict.fromkeys(LONG[:10], "pass")
    assert project.run("incomplete")["lost"] == 10
    assert project.processes("long") == ["slice"] * 4


def test_a_rerun_takes_only_the_failed_cases(project):
    project.cases["short1"] |= {"U::bad": "fail", "U::worse": "fail"}
    project.run("failed")

    assert project.processes("short1") == ["whole", ["U::bad", "U::worse"]]
    assert project.processes("short2") == ["whole"]
    results = project.results()
    assert [results[name]["verdict"] for name in project.cases["short1"]] == ["ok", "new_failure", "new_failure"]
    assert "also failed on" in results["U::bad"]["note"]


@pytest.mark.parametrize(
    ("plan", "state", "verdict", "note"),
    [("flaky", "passed", "flaky", "on a1/"), ("unless U::short1", "failed", "new_failure", "depends on order")],
)
def test_a_case_that_passes_alone_is_tried_among_the_others(project, plan, state, verdict, note):
    project.cases["short1"]["U::odd"] = plan
    project.run(state)

    assert project.processes("short1") == ["whole", ["U::odd"], "whole"]
    assert project.results()["U::odd"]["verdict"] == verdict
    assert note in project.results()["U::odd"]["note"]


@pytest.mark.parametrize("retries", [0, 1])
def test_a_case_that_needs_an_earlier_one_does_not_fail_for_being_split(farm, project, retries):
    project.cases["long"]["T::t19"] = "after T::t00"
    project.run("passed", retries=retries)
    assert project.processes("long")[-1] == "whole"
    if retries == 0:
        return

    assert project.results()["T::t19"]["verdict"] == "ok"
    Api(farm.coordinator.token).call("ImportJob", **project.history)
    project.run("passed")
    assert project.processes("long") == ["whole"]


@pytest.mark.parametrize("model", ["long", "short5"])
def test_the_models_of_a_batch_that_breaks_run_by_themselves(project, model):
    project.cases[model]["T::t07"] = "die"
    project.run("passed")

    assert project.processes(model)[-1] == "whole"
    assert {(row["verdict"], row["attempts"]) for row in project.results().values()} == {("ok", 1)}


def test_reruns_of_failed_cases_make_no_device_suspect(farm, project):
    for model in SHORT:
        project.cases[model][f"U::bad_{model}"] = "fail"
    project.run("failed")

    assert "probe" not in {attempt["kind"] for attempt in farm.json("attempts", "last")}


def test_a_known_failure_does_not_vouch_for_the_rest_of_its_batch(farm, project):
    project.cases["short1"]["U::known"] = "fail"
    project.cases["short7"] |= {"U::dies": "die", "U::late": "fail"}
    farm.run("expect", "set", "s", "short1", "--case", "U::known", "--reason", "known")

    project.run("failed")
    assert project.results()["U::late"]["verdict"] == "new_failure"


def test_a_failure_that_the_slices_hid_counts_once_it_is_seen(project):
    project.cases["long"] |= {"T::t10": "flaky", "T::t19": "unless T::t00"}
    project.run("failed")

    results = project.results()
    assert (results["T::t10"]["verdict"], results["T::t19"]["verdict"]) == ("flaky", "new_failure")
    assert "depends on order" in results["T::t19"]["note"]


def test_another_model_in_its_process_fails_no_job(project):
    project.cases["short5"]["U::short5"] = "unless U::short1"
    project.run("passed", retries=0)
    assert "with other models" in project.results()["U::short5"]["note"]


def test_a_failure_stays_one_if_its_job_ends_before_the_order_is_checked(farm, project):
    project.cases["short1"]["U::odd"] = "unless U::short1"
    project.save()
    farm.release("hold3")
    job = farm.out("submit", "--suite", "s")
    wait_for(lambda: len(project.processes("short1")) == 3, "the third attempt")
    farm.run("cancel", job)

    [odd] = [row for row in farm.json("results", job) if row["case"] == "U::odd"]
    assert (odd["verdict"], odd["note"][:13]) == ("new_failure", "not confirmed")


def test_a_rerun_of_some_cases_never_stands_for_a_voided_attempt(farm, project):
    project.cases["short1"]["U::odd"] = "flaky"
    project.save()
    farm.release("hold2")
    job = farm.out("submit", "--suite", "s")
    wait_for(lambda: len(project.processes("short1")) == 2, "the rerun")
    farm.run("device", "quarantine", "a1", farm.json("attempts", job, "short1")[0]["device"])
    (farm.scratch / "hold2").unlink()

    farm.run("wait", job)
    assert project.processes("short1") == ["whole", ["U::odd"], "whole"]
    assert {row["verdict"] for row in project.results().values()} == {"ok"}


def test_batches_outlast_the_coordinator_and_an_agent(farm, project):
    project.save()
    farm.release("hold")
    job = farm.out("submit", "--suite", "s")
    farm.await_lines("processes", 2)
    farm.coordinator.kill()
    farm.coordinator.start()
    farm.agents["a1"].kill()
    farm.agents["a1"].start()
    (farm.scratch / "hold").unlink()

    farm.run("wait", job)
    assert project.processes("long") == ["slice"] * 6
    assert {row["verdict"] for row in project.results().values()} == {"ok"}


def test_a_cancelled_job_has_a_result_for_each_model_and_can_be_deleted(farm, project):
    project.save()
    farm.release("hold")
    job = farm.out("submit", "--suite", "s")
    farm.await_lines("processes", 2)
    farm.run("cancel", job)

    assert farm.outcomes() == dict.fromkeys(project.cases, "not_run")
    farm.run("delete", job)
    farm.run("check")


def test_repro_runs_one_case(farm, project):
    project.run("passed")
    assert "unknown case '7'" in farm.refusal("logs", "last", "--case", "7")

    script = farm.out("repro", "last", "--case", "long::T::t17", "--output", farm.root / "repro")
    output = subprocess.check_output([script], env=farm.environment, text=True)
    assert output.count("said by") == output.count("said by T::t17") == 1
    project.cases["long"]["T::t17"] = "fail"
    project.save()
    assert subprocess.run([script], env=farm.environment, capture_output=True).returncode == 1


def test_models_with_no_history_are_grouped_and_each_keeps_its_own_time_limit(farm):
    row = 'print(json.dumps({"model": m, "outcome": "pass", "seconds": 99 if m == "m03" else 0}))'
    program = f"import json, sys\nfor m in (json.loads(line)['model'] for line in sys.stdin): {row}"
    farm.write("scratch/program.py", program)
    script = f'{sys.executable} -I -S "$SCRATCH/program.py" <"$HARROW_SELECTION" >"$HARROW_RESULTS"'
    farm.suite("s", script, [f"m{n:02}" for n in range(60)], results="harrow-jsonl", selects="models", timeout="60s")
    farm.run("submit", "--suite", "s", "--wait")

    attempts = farm.json("attempts", "last")
    assert "m00 and 9 more" in [attempt["model"] for attempt in attempts]
    reasons = {attempt["model"]: attempt["reason"] for attempt in attempts}
    assert (reasons["m02"], reasons["m03"]) == ("planned, with 9 other models", "planned")
