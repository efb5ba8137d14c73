"""The world's faults are not the model's: exit code 75 is waited out, and a job stays where its history is."""

from datetime import datetime
from itertools import pairwise

import pytest

from support import hosts
from support.farm import Farm, wait_for

OUTAGE = '[ -e "$SCRATCH/back" ] || { echo "Error: 503"; echo tried >>"$SCRATCH/tries"; exit 75; }'


@pytest.fixture
def patient_farm(tmp_path):
    """Its first pause is a tenth of a second."""
    with Farm(tmp_path) as farm:
        farm.coordinator.start("--try-again-for", "30s")
        farm.add_agent("a1")
        yield farm


def pauses(attempts):
    moments = [[datetime.fromisoformat(attempt[end]) for end in ("started_at", "finished_at")] for attempt in attempts]
    return [(start - finish).total_seconds() for (_, finish), (start, _) in pairwise(moments)]


@pytest.mark.parametrize("kind", ["task", "prepare"])
def test_an_outage_is_waited_out_with_ever_longer_pauses(patient_farm, kind):
    farm = patient_farm
    farm.suite("s", *([OUTAGE, ["m"]] if kind == "task" else ["true", ["m"], OUTAGE]))
    job = farm.out("submit", "--suite", "s")

    farm.await_lines("tries", 5)
    farm.release("back")
    farm.run("wait", job)

    attempts = [attempt for attempt in farm.json("attempts", job) if attempt["kind"] == kind]
    assert all(pause >= least for pause, least in zip(pauses(attempts), [0.09, 0.09, 0.19, 0.39, 0.79], strict=False))
    assert farm.results(job)["m"]["verdict"] == "ok"


def test_the_card_does_other_work_during_a_pause_which_outlasts_a_restart(tmp_path):
    with Farm(tmp_path) as farm:
        farm.coordinator.start("--try-again-for", "300h")
        farm.add_agent("a1")
        farm.suite("s", f'[ "$HARROW_MODEL" != a ] || {OUTAGE}', ["a", "b"])
        job = farm.out("submit", "--suite", "s", "--model", "a")
        reason = "pausing after exit code 75 (try again): Error: 503"
        wait_for(lambda: farm.json("show", job)["runs"][0]["reason"] == reason, "the pause")

        farm.coordinator.kill()
        farm.coordinator.start("--try-again-for", "300h")
        farm.run("submit", "--suite", "s", "--model", "b", "--wait")

        assert farm.lines("tries") == ["tried"]
        farm.run("cancel", job)


def test_an_outage_that_lasts_leaves_the_model_missing(tmp_path):
    with Farm(tmp_path) as farm:
        farm.coordinator.start("--try-again-for", "1s")
        farm.add_agent("a1")
        farm.suite("s", OUTAGE, ["m"])

        farm.run("submit", "--suite", "s", "--wait", code=3)

        assert farm.results()["m"]["verdict"] == "missing"


def test_a_job_from_a_file_stays_on_its_architecture_while_an_agent_has_it(farm):
    farm.suite("s", "true", ["m"])
    nightly = farm.write("nightly.yaml", "runs: [{suite: s}]")

    def submit(*job):
        said = farm.run("submit", *job, "--wait").stderr
        return farm.json("show", "last")["runs"][0]["arch"], said

    cpu, _ = submit(nightly)
    assert "stays" not in submit(nightly)[1]
    host = hosts.a100(farm.root / "host", cards=1)
    farm.add_agent("gpu", *host.options, slots=0, variables=host.variables)

    arch, said = submit(nightly)
    assert arch == cpu
    assert f"run s stays on {cpu}, where it last ran; to move it, add `runner: {{arch: sm_80}}`" in said
    assert submit("--suite", "s")[0] == "sm_80"

    farm.agents["a1"].stop()
    farm.run("agent", "remove", "a1")
    assert submit(nightly)[0] == "sm_80"
