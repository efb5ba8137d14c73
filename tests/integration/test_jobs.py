"""Planning, queueing, cancelling and repeating jobs."""

import signal

import pytest

from support.farm import is_running

AXES = {"dtype": ["float32", "bfloat16", "float16"], "mode": ["inference", "training"]}
BLOCKS = 'echo $$ >>"$SCRATCH/started"; await go'


def test_a_matrix_is_expanded_for_each_suite_and_a_dry_run_needs_no_agent(bare_farm):
    farm = bare_farm
    farm.suite("a", "", ["m1", "m2", "m3"], axes=AXES, lists={"subset": ["m1", "m2"]})
    farm.suite("b", "", ["m3", "m4"], axes={"dtype": AXES["dtype"]}, lists={"subset": ["m4"]})

    def tasks(run, *options):
        path = farm.write("job.yaml", "params: {dtype: ''}\nruns: [{suite: 'a,b', " + run + "}]")
        return farm.json("submit", path, "--dry-run", *options)["tasks"]

    assert tasks("") == 5
    assert tasks("matrix: {dtype: all, mode: all}") == 3 * 6 + 2 * 3
    assert tasks("matrix: {dtype: '{{dtype}}'}") == 5
    assert tasks("matrix: {dtype: '{{dtype}}'}", "--set", "dtype=float16, bfloat16") == 10
    assert tasks("list: [subset, all], exclude: [m1]") == 4
    assert tasks("list: subset, models: [m3]") == 2
    assert farm.json("jobs") == []


def test_later_params_win_and_an_empty_one_is_not_set(farm):
    params = dict.fromkeys("abcde", "suite")
    farm.suite(
        "s", "echo $HARROW_PARAM_A $HARROW_PARAM_B $HARROW_PARAM_C $HARROW_PARAM_D $HARROW_PARAM_E", params=params
    )
    job = "params: {a: '', b: job, c: job, d: job, e: job}\nruns: [{suite: s, params: {d: run}}]"

    farm.submit(job, "--set", "c=set", "--set", "d=set", "--set", "e=", "--wait")

    assert farm.out("logs", "last") == "suite job set run job"
    assert "--set d does not reach run s" in farm.run("submit", "job.yaml", "--set", "d=set", "--dry-run").stderr


def test_a_param_can_give_words_a_meaning(bare_farm):
    farm = bare_farm
    farm.suite("s", "", axes=AXES)
    job = """
        params:
          dtype: {default: low, any_of: [low, full, float16], means: {low: [bfloat16, float16], full: float32}}
          driver: {one_of: [lts, rolling]}
        runs: [{suite: s, matrix: {dtype: "{{dtype}}"}}]
    """

    def planned(*options):
        plan = farm.json("submit", farm.write("job.yaml", job), "--dry-run", *options)
        return plan["params"]["dtype"], plan["tasks"]

    assert planned() == planned("--set", "dtype=") == ("bfloat16,float16", 2)
    assert planned("--set", "dtype=full, float16") == ("float32,float16", 2)
    assert farm.json("submit", "job.yaml", "--dry-run")["runs"][0]["suites"][0]["matrix"] == {
        "dtype": ["bfloat16", "float16"],
        "mode": ["inference"],
    }
    assert "did you mean 'full'?" in farm.refusal("submit", "job.yaml", "--dry-run", "--set", "dtype=low,ful")
    assert "unknown value for driver" in farm.refusal("submit", "job.yaml", "--dry-run", "--set", "driver=lts,rolling")


def test_a_job_keeps_the_suite_version_and_list_that_it_was_submitted_with(bare_farm):
    farm = bare_farm
    farm.suite("s", "echo first", ["a", "b"])
    assert "--queue-anyway" in farm.refusal("submit", "--suite", "s")
    job = farm.out("submit", "--suite", "s", "--queue-anyway")
    assert "waiting for an agent" in farm.json("show", job)["runs"][0]["reason"]
    farm.suite("s", "echo second", ["c"])

    farm.add_agent("a1")
    farm.run("wait", job)
    again = farm.out("rerun", job, "--wait")

    assert farm.outcomes(again) == {"a": "pass", "b": "pass"}
    assert farm.out("logs", again, "a") == "first"


def test_a_push_keeps_the_lists_that_were_set_by_hand(bare_farm):
    farm = bare_farm
    farm.suite("s", "", [], lists={"old": ["x"]})
    assert "harrow list set s all" in farm.refusal("submit", "--suite", "s", "--dry-run")
    farm.run("list", "set", "s", "all", farm.write("models.txt", "a,8\nb 16\n"))
    farm.run("list", "set", "s", "mine", "-", stdin=b"c\n")

    farm.suite("s", "", ["from-the-folder"], lists={"new": ["y"]})

    assert farm.json("suite", "show", "s")["lists"] == {"all": 2, "mine": 1, "new": 1}
    assert farm.json("list", "show", "s", "all") == [{"model": "a"}, {"model": "b"}]
    assert farm.json("submit", "--suite", "./suites/s", "--dry-run")["tasks"] == 2
    assert "list all was set by hand" in farm.run("suite", "push", "suites/s").stderr
    farm.run("list", "remove", "s", "mine")
    assert [row["name"] for row in farm.json("list", "show", "s")] == ["all", "new"]


def test_labels_choose_the_agent(bare_farm):
    farm = bare_farm
    farm.add_agent("a1", "--label", "driver=lts")
    farm.add_agent("a2", "--label", "driver=rolling")
    farm.suite("s", "true", ["a", "b", "c"])

    progress = farm.run("submit", "--suite", "s", "--runner", "driver=rolling,beta", "--wait").stderr

    assert "allows driver=beta, which no known device has" in progress
    assert farm.json("show", "last")["runs"][0]["runner"] == {"driver": ["rolling", "beta"]}
    assert {row["agent"] for row in farm.results().values()} == {"a2"}
    assert "driver=lts|rolling" in farm.refusal("submit", "--suite", "s", "--runner", "driver=beta")


def test_cancel_stops_what_runs_keeps_what_finished_and_frees_the_device(bare_farm):
    farm = bare_farm
    farm.add_agent("a1")
    farm.suite("s", f'[ "$HARROW_MODEL" = done ] || {{ {BLOCKS}; }}', ["done", "running", "waiting"])
    job = farm.out("submit", "--suite", "s")
    [pid] = farm.await_lines("started")
    assert farm.json("agents")[0]["devices"][0]["state"] == "busy"
    assert "harrow cancel" in farm.refusal("rerun", job)

    farm.run("cancel", job)

    farm.run("wait", job, code=3)
    assert farm.json("show", job)["state"] == "cancelled"
    assert farm.outcomes(job) == {"done": "pass", "running": "not_run", "waiting": "not_run"}
    farm.run("submit", "--suite", "s", "--model", "done", "--wait")
    assert not is_running(pid)
    assert "already ended" in farm.run("cancel", "last").stderr


def test_rerun_failed_repeats_only_what_failed_or_is_missing(farm):
    script = '[ -e "$SCRATCH/fixed" ] || case $HARROW_MODEL$HARROW_AXIS_MODE in btraining) exit 1;; c*) exit 75;; esac'
    farm.suite("s", script, ["a", "b", "c"], axes={"mode": AXES["mode"]})
    farm.run("submit", "--suite", "s", "--matrix", "mode=all", "--name", "nightly", "--wait", code=1)
    farm.release("fixed")

    farm.run("rerun", "nightly", "--failed", "--wait")

    repeated = {(row["model"], row["variant"]["mode"]) for row in farm.json("results", "last")}
    assert repeated == {("b", "training"), ("c", "inference"), ("c", "training")}
    assert farm.json("show", "last")["rerun_of"] == farm.json("show", "nightly")["id"] == 1


def test_rerun_failed_cannot_pass_by_leaving_out_a_run_of_skips(farm):
    farm.suite("skips", """echo '{"outcome": "skip"}' >"$HARROW_RESULTS" """, results="harrow-jsonl")
    farm.suite("fails", '[ -e "$SCRATCH/fixed" ]')
    farm.submit("runs: [{suite: skips}, {suite: fails}]", "--wait", code=1)
    farm.release("fixed")

    farm.run("rerun", "last", "--failed", "--wait", code=3)

    assert farm.json("show", "last")["is_partial"]


@pytest.mark.parametrize("command", ["wait", "watch", "cancel"])
def test_a_name_points_to_the_partial_rerun_that_it_does_not_mean(farm, command):
    farm.suite("s", '[ "$HARROW_JOB" = 1 ] || await never', ["a", "b"])
    farm.submit("{name: nightly, runs: [{suite: s}]}", "--wait")
    farm.run("rerun", "nightly", "--model", "a")

    assert "goes by its number, 2" in farm.run(command, "nightly").stderr
    assert "partial" not in farm.run(command, "1").stderr
    assert farm.json("show", "2")["finished_at"] is None


def test_a_higher_priority_overtakes_at_the_next_free_device(bare_farm):
    farm = bare_farm
    farm.add_agent("a1")
    farm.suite("s", 'echo "$HARROW_JOB$HARROW_MODEL" >>"$SCRATCH/order"; await go', ["a", "b"])
    nightly = farm.submit("runs: [{suite: s}]")
    farm.await_lines("order")

    farm.submit("priority: 10\nruns: [{suite: s}]")
    farm.release("go")

    farm.run("wait", nightly)
    assert farm.lines("order") == ["1a", "2a", "2b", "1b"]


def test_a_concurrency_group_queues_or_cancels(farm):
    farm.suite("s", BLOCKS)
    job = """
        params: {pr: "", cancel: false}
        concurrency: {group: "pull-{{pr}}", cancel_in_progress: "{{cancel}}"}
        runs: [{suite: s}]
    """
    farm.submit(job, "--set", "pr=1")
    farm.await_lines("started")
    second = farm.submit(job, "--set", "pr=1")
    assert "waiting for job 1" in farm.json("show", second)["runs"][0]["reason"]
    other = farm.submit(job, "--set", "pr=2")
    behind_other = farm.submit(job, "--set", "pr=2")

    newest = farm.submit(job, "--set", "pr=1", "--set", "cancel=true")
    farm.release("go")

    for survivor in (other, behind_other, newest):
        farm.run("wait", survivor)
    cancelled = farm.json("jobs", "--state", "cancelled")
    assert [(job["id"], job["reason"]) for job in cancelled] == [(2, "superseded by job 5"), (1, "superseded by job 5")]
    assert farm.json("show", other)["finished_at"] <= farm.json("show", behind_other)["started_at"]


def test_a_job_timeout_leaves_the_rest_not_run(farm):
    farm.suite("s", BLOCKS, ["a", "b", "c"])

    farm.submit("timeout: 500ms\nruns: [{suite: s}]", "--wait", code=3)

    assert farm.json("show", "last")["state"] == "incomplete"
    assert {(row["outcome"], row["message"]) for row in farm.results().values()} == {
        ("not_run", "the job timed out after 0.5s")
    }


def test_a_repeated_request_id_makes_one_job(farm):
    farm.suite("s", "true", params={"ref": ""})
    submit = ["submit", "--suite", "s", "--request-id", "night-1"]

    racers = [farm.start(*submit) for _ in range(4)]

    assert [racer.communicate()[0] for racer in racers] == [b"1\n"] * 4
    assert "use a new id" in farm.refusal(*submit, "--set", "ref=other")
    assert len(farm.json("jobs")) == 1


def test_an_interrupted_wait_cancels_the_job_only_if_asked_to(farm):
    farm.suite("s", BLOCKS)
    plain = farm.start("submit", "--suite", "s", "--wait")
    assert b"has 1 task" in plain.stderr.readline()
    assert b"0/1" in plain.stderr.readline()
    cancelling = farm.start("submit", "--suite", "s", "--wait", "--cancel-on-interrupt")
    farm.await_lines("started", 2)

    plain.send_signal(signal.SIGINT)
    cancelling.send_signal(signal.SIGTERM)

    assert (plain.wait(), cancelling.wait()) == (130, 3)
    assert [job["state"] for job in farm.json("jobs")] == ["cancelled", "running"]


def test_a_submitter_can_set_the_priority_and_list_only_recent_jobs(farm):
    farm.suite("s", "true")
    farm.run(
        "import",
        "--suite",
        "s",
        "--from",
        "harrow-jsonl",
        "--date",
        "2020-01-01",
        farm.write("old.jsonl", '{"model": "s", "outcome": "pass"}'),
    )
    job = farm.submit("{priority: 3, runs: [{suite: s}]}", "--priority=-7")

    assert [(str(row["id"]), row["priority"]) for row in farm.json("jobs", "--since", "7d")] == [(job, -7)]
    assert "takes a whole number" in farm.refusal("submit", "--suite", "s", "--priority", "high")


def test_a_drain_can_wait_for_what_the_agent_runs(farm):
    farm.suite("s", 'echo >>"$SCRATCH/started"; await go')
    job = farm.submit("runs: [{suite: s}]")
    farm.await_lines("started")
    drain = farm.start("agent", "drain", "a1", "--wait")
    farm.await_agent("a1", "draining")
    assert drain.poll() is None

    farm.release("go")
    assert drain.wait() == 0
    assert farm.json("show", job)["state"] == "passed"
