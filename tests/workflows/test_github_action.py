"""The action, started and signalled as GitHub's runner does it, against a real farm."""

import json
import shlex
import signal
import threading

import pytest
from stand_ins.actions import PUSH, Run, one_step

from support.farm import PATIENCE, wait_for

# The runner obeys both forms of command, and reads %0A as a line break.
NOISY = "##[add-mask]a 100%0A\n::warning::b"


@pytest.fixture
def start(bare_farm):
    token = bare_farm.out("token", "create", "github", "--role", "submitter")
    bare_farm.write("job.yaml", "{name: pull, runs: [{suite: s, retries: 0}]}")
    return lambda workflow, token=token, **options: Run(bare_farm, workflow, token, PUSH, **options)


def test_a_value_arrives_as_text_and_only_a_new_attempt_makes_a_new_job(farm, start):
    farm.suite("s", "true", params={"ref": "main", "kept": "default"})
    text = '3.9" --dry-run "$(echo expanded)\nkept=changed'
    workflow = one_step({"ref": text, "kept": ""}, options="--priority -2", artifacts="all")

    runs = [start(workflow).finish(), start(workflow).finish(), start(workflow, attempt=2).finish()]

    assert [run.outputs for run in runs] == [{"job": job, "state": "passed", "folder": ""} for job in "112"]
    assert (runs[0].codes, runs[0].commands, runs[0].uploads) == ([0, 0], [], {})
    job = farm.json("show", 1)
    assert (job["priority"], job["runs"][0]["suites"][0]["params"]) == (-2, {"ref": text, "kept": "default"})


def test_a_failed_job_leaves_a_summary_annotations_and_files_and_its_text_commands_nothing(farm, start):
    rows = [{"case": f"case,{n}::x", "outcome": "fail", "message": NOISY} for n in range(3)]
    rows += [{"case": letter, "outcome": "fail", "message": f"no kernel {letter * 3}"} for letter in "ghijklmnopq"]
    lines = "\n".join(map(json.dumps, rows))
    script = f"""
echo kept >'dump: 1.txt'
[ $HARROW_MODEL = bad ] || {{ echo '{{"outcome": "pass"}}' >$HARROW_RESULTS; exit; }}
echo the whole log
cat >$HARROW_RESULTS <<'END'\n{lines}\nEND
"""
    farm.suite("s", script, ["good", "bad"], results="harrow-jsonl", artifacts=["*.txt"], axes={"dtype": ["half"]})

    run = start(one_step(reports="junit, xlsx", artifacts="new_failure")).finish()

    assert (run.codes, run.outputs["state"]) == ([1, 0], "failed")
    assert run.summary.strip() == farm.out("report", 1)
    assert "##[add-mask]" in run.log.split("::error")[0]
    assert [name for name, _, _ in run.commands] == ["error"] * 10
    _, verdict, largest, *_ = run.commands
    assert verdict[1:] == ("Job 1 failed", "14 new failures\n4 more causes and slowdowns: harrow report 1")
    assert largest[1] == "New failure: bad :: case,0::x and 2 more"
    message, _, command = largest[2].rpartition("\n")
    assert (message, farm.out(*shlex.split(command)[1:])) == (NOISY, "the whole log")
    files = run.uploads["harrow-job-1"]
    [dump] = files.keys() - {"junit.xml", "report.xlsx"}
    assert ("/bad/" in dump, dump.endswith("dump%3A 1.txt"), files[dump], len(files)) == (True, True, b"kept\n", 3)


def test_a_slowdown_is_an_error_and_what_the_gate_lets_pass_a_warning(farm, start):
    script = """
        [ $HARROW_PARAM_MS != 0 ] || exit 1
        echo '{"outcome": "pass", "metrics": {"ms": '$HARROW_PARAM_MS'}}' >$HARROW_RESULTS
    """
    farm.suite("s", script, ["model"], results="harrow-jsonl", metrics={"ms": "lower"}, params={"ms": "100.5"})
    farm.write("job.yaml", '{name: pull, params: {gate: baseline}, runs: [{suite: s, gate: "{{gate}}"}]}')
    start(one_step()).finish()

    slower, ungated = (start(one_step(params)).finish() for params in ({"ms": "300.5"}, {"ms": "0", "gate": "none"}))

    assert slower.commands[-1][:2] == ("error", "Slower: model") and "ms +199" in slower.commands[-1][2]
    assert (ungated.codes, [found[:2] for found in ungated.commands]) == ([0, 0], [("warning", "New failure: model")])


@pytest.mark.parametrize(("signal_number", "code"), [(signal.SIGINT, 3), (signal.SIGTERM, 3), (signal.SIGKILL, -9)])
def test_cancelling_the_workflow_cancels_the_job(farm, start, signal_number, code):
    farm.suite("s", 'echo >"$SCRATCH/started"; await never')
    run = start(one_step(reports="junit"))
    runner = threading.Thread(target=run.finish)
    runner.start()
    farm.await_lines("started")
    wait_for(lambda: run.output_file.read_text(), "the job's id")

    run.cancel(signal_number)

    runner.join(PATIENCE)
    assert (run.codes, run.outputs["state"], run.uploads) == ([code, 0], "cancelled", {})
    assert farm.json("show", 1)["state"] == "cancelled"
    assert "was cancelled" in run.summary


def test_bad_input_fails_the_step_with_its_cause_and_submits_nothing(bare_farm, start):
    bare_farm.suite("s", "true", params={"ref": "main"})
    runs = {
        "`token` is empty": start(one_step(), token=""),
        "`reports` has 'html'": start(one_step(reports="junit,html")),
        "`artifacts` has 'failed'": start(one_step(artifacts="failed")),
        "`options`: No closing quotation": start(one_step(options="--set 'a")),
        "cannot have --dry-run": start(one_step(options="--dry-run")),
        "unknown param 'reff'": start(one_step({"reff": "x"})),
    }

    for cause, run in runs.items():
        assert (run.finish().codes, run.outputs["job"], cause in run.log) == ([2], "", True), run.log
    assert bare_farm.json("jobs") == []
