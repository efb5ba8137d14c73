"""Hooks run for the right jobs, at least once and in order."""

import contextlib
import os
import sqlite3
from pathlib import Path

import pytest

from support.environment import BIN
from support.farm import is_running, wait_for
from support.hooks import await_call, calls, finish_job, set_secret

RECORD_JOB = 'echo $HARROW_JOB >>"$SCRATCH/calls"'
# Until the test releases `mended`, the first try leaves a child running beside it and never ends.
HANG = """
    [ -e "$SCRATCH/mended" ] && exit
    trap 'echo terminated >"$SCRATCH/signals"; exit 1' TERM
    sleep 600 &
    printf '%s\n' $$ $! >"$SCRATCH/pids"
    echo "$HARROW_TOKEN" >"$SCRATCH/token"
    wait
"""


@pytest.fixture
def farm(farm):
    farm.suite("s", '[ "$HARROW_MODEL" != bad ]', models=["good", "bad"])
    return farm


def add_hook(farm, script, *options, name="h"):
    return farm.run("hook", "add", name, "--job-name", "nightly", *options, "--", "sh", "-c", script)


def test_a_hook_is_handed_the_job_and_a_viewer_token_for_that_call_alone(farm):
    script = """
        echo "$HARROW_JOB $HARROW_JOB_NAME $HARROW_JOB_STATE $HARROW_HOOK_TRY [$(ls -A)] $(command -v harrow)"
        harrow results "$HARROW_JOB" --format csv | grep -c new_failure
        harrow cancel "$HARROW_JOB" 2>/dev/null; echo $?
        printf '%s\n' "$HARROW_TOKEN" "$PWD" >"$SCRATCH/lent"
        until [ -e "$SCRATCH/go" ]; do sleep 0.02; done
    """
    add_hook(farm, script)
    job = finish_job(farm, "bad")
    token, directory = farm.await_lines("lent", 2)
    assert [token["name"] for token in farm.json("token", "list")] == ["admin"]
    assert calls(farm)[job]["state"] == "running"

    farm.release("go")

    assert await_call(farm, job)["message"].splitlines() == [
        "exit code 0",
        f"{job} nightly failed 1 [] {(BIN / 'harrow').resolve()}",
        "1",
        "4",
    ]
    assert "revoked" in farm.refusal("jobs", code=4, variables={"HARROW_TOKEN": token})
    assert not Path(directory).exists()


def test_no_shell_or_option_parser_reads_the_command(farm):
    words = ["$HOME; `id`", "", "[a,b]", "--job", "--", "two\nlines", "hook"]
    farm.run("hook", "add", "h", "--job-name", "nightly", "--", "printf", "<%s>", *words)

    assert await_call(farm, finish_job(farm))["message"] == "exit code 0\n" + "".join(f"<{word}>" for word in words)


def test_only_named_secrets_are_given_and_none_is_stored_with_the_output(farm):
    set_secret(farm, "KEY", "first-line-of-key\nsecond-line-of-key")
    set_secret(farm, "OTHER", "not-for-this-hook")
    add_hook(
        farm,
        r'printf "%s\n" "$KEY" "[$OTHER]" "$(echo $KEY)" "$HARROW_TOKEN"; printf "\377"; exit 3',
        "--secret",
        "KEY",
    )
    # The stored end of this output starts in the middle of a secret.
    add_hook(farm, 'for i in $(seq 9000); do printf %s "$KEY"; done; echo end', "--secret", "KEY", name="long")
    job = finish_job(farm)

    assert await_call(farm, job, "queued")["message"] == "exit code 3\n***\n[]\n*** ***\n***\n\ufffd"
    assert await_call(farm, job, name="long")["message"] == "exit code 0\n…" + "*" * 3996 + "end"
    assert "of-key" not in farm.coordinator.log.read_text()


def test_a_job_that_only_bears_the_name_does_not_publish(farm):
    listed, stranger = (farm.out("token", "create", name, "--role", "submitter") for name in ("ci", "pulls"))
    add_hook(farm, RECORD_JOB, "--submitter", "ci")

    def rerun(job, *options, token=farm.coordinator.token):
        again = farm.out("rerun", job, *options, variables={"HARROW_TOKEN": token})
        farm.run("wait", again, code=1)
        return int(again)

    pull = finish_job(farm, "bad", token=stranger)
    rerun(rerun(pull), token=listed)
    nightly = finish_job(farm, "bad")
    rerun(nightly, token=stranger)
    rerun(nightly, "--failed")
    finish_job(farm, name="nightly-2")
    published = [nightly, rerun(nightly, token=listed), finish_job(farm, token=listed)]

    await_call(farm, published[-1])
    assert farm.lines("calls") == list(map(str, published))
    log = farm.coordinator.log.read_text()
    assert f"hook h does not run for job {pull}: it was submitted by pulls, which is neither an admin nor" in log
    assert f"for job {pull + 2}: it repeats job {pull}, submitted by pulls" in log
    assert "it repeats only part of a job" in log
    (hook,) = farm.json("hook", "list")
    assert [skipped["job"] for skipped in hook["passed_over"]] == [nightly + 2, nightly + 1, pull + 2]
    assert "it repeats only part of a job" in farm.out("hook", "list")


def test_a_call_for_a_queued_job_is_not_repeated_after_its_end(farm):
    add_hook(
        farm, 'echo $HARROW_JOB_STATE >>"$SCRATCH/calls"; [ $HARROW_JOB_STATE != queued ]', "--on", "queued,passed"
    )

    finish_job(farm)

    wait_for(
        lambda: [call["state"] for call in farm.json("hook", "list")[0]["calls"]] == ["passed", "cancelled"], "both"
    )
    assert farm.lines("calls")[-1] == "passed"


def test_a_hook_matches_a_glob_and_can_hear_of_a_job_that_is_queued(farm):
    script = 'echo $HARROW_JOB_NAME $HARROW_HOOK_EVENT $HARROW_JOB_STATE $HARROW_JOB_URL >>"$SCRATCH/calls"'
    farm.run("hook", "add", "h", "--job-name", "pull-*", "--on", "queued,failed", "--", "sh", "-c", script)
    page = farm.out("dashboard").split("#")[0] + "#/jobs"

    for model, name in [("bad", "nightly"), ("good", "pull-1"), ("bad", "pull-2")]:
        finish_job(farm, model, name)

    assert farm.await_lines("calls", 3) == [
        f"pull-1 queued queued {page}/2",
        f"pull-2 queued queued {page}/3",
        f"pull-2 ended failed {page}/3",
    ]
    assert farm.json("hook", "list")[0]["passed_over"] == [
        {"job": 2, "reason": "its state, passed, is not among the hook's --on"}
    ]


def test_trials_and_imports_run_no_hook(farm):
    farm.suite("s", "true", models=["good"], params={"ref": "main"})
    add_hook(farm, "true")
    farm.run("hook", "add", "trials", "--job-name", "nightly-trial", "--", "true")
    nightly = finish_job(farm)

    farm.run("rerun", nightly, "--set", "ref=other", "--wait")
    status = farm.write("status.json", '{"good": "PASS"}')
    farm.run("import", "--suite", "old", "--from", "e2eshark-json", "--name", "nightly", status)

    assert (list(calls(farm)), calls(farm, "trials")) == ([nightly], {})
    assert f"hook trials does not run for job {nightly + 1}: it is a trial" in farm.coordinator.log.read_text()


def test_a_hook_runs_only_on_its_states(bare_farm):
    farm = bare_farm
    farm.suite("s", "true")
    add_hook(farm, "true", name="usual")
    add_hook(farm, "echo $HARROW_JOB_STATE", "--on", "Failed, cancelled")
    job = int(farm.submit("{name: nightly, runs: [{suite: s}]}", "--queue-anyway"))

    farm.run("cancel", job)

    assert await_call(farm, job)["message"] == "exit code 0\ncancelled"
    assert calls(farm, "usual") == {}


def test_a_failed_call_is_retried_in_a_fresh_directory(farm):
    add_hook(farm, 'echo "$HARROW_HOOK_TRY$(ls)" >>"$SCRATCH/tries"; touch litter; [ "$HARROW_HOOK_TRY" = 3 ]')

    assert await_call(farm, finish_job(farm))["tries"] == 3
    assert farm.lines("tries") == ["1", "2", "3"]
    assert "exit code 1; it is tried again in 2s" in farm.coordinator.log.read_text()


def restart_with_calls(farm, change):
    farm.coordinator.stop()
    with contextlib.closing(sqlite3.connect(farm.coordinator.data / "harrow.db")) as database, database:
        database.execute(f"UPDATE hook_calls SET {change}")
    farm.coordinator.start()


def test_a_call_is_given_up_after_a_day_and_says_so(farm):
    add_hook(farm, "echo no route; false")
    job = finish_job(farm)
    await_call(farm, job, "queued")

    restart_with_calls(farm, "tries = 104, next_try_at = 1000, queued_at = queued_at - 24 * 3600 * 1000")

    assert await_call(farm, job, "failed")["next_try_at"] is None
    assert "given up after 105 tries; exit code 1: no route" in farm.out("hook", "list")


def test_after_an_outage_calls_arrive_in_the_order_of_their_jobs(farm):
    add_hook(farm, f'[ -e "$SCRATCH/mended" ] && {RECORD_JOB}')
    old = finish_job(farm)
    await_call(farm, old, "queued")
    restart_with_calls(farm, "next_try_at = next_try_at + 3600 * 1000")
    farm.release("mended")

    new = finish_job(farm)

    await_call(farm, new)
    assert farm.lines("calls") == [str(old), str(new)]


def test_an_old_call_that_keeps_failing_holds_up_no_newer_one_and_is_still_delivered(farm):
    add_hook(farm, '[ "$HARROW_JOB_STATE" = passed ] || [ -e "$SCRATCH/mended" ]')
    old, new = finish_job(farm, "bad"), finish_job(farm)
    await_call(farm, new)
    assert calls(farm)[old]["state"] in ("queued", "running")

    farm.release("mended")

    await_call(farm, old)


def test_replacing_a_hook_tries_what_waits_at_once_if_it_is_still_for_that_job(farm):
    add_hook(farm, "false")
    failed, passed = finish_job(farm, "bad"), finish_job(farm)
    await_call(farm, passed, "queued")
    restart_with_calls(farm, "next_try_at = next_try_at + 3600 * 1000")

    add_hook(farm, RECORD_JOB, "--on", "passed")

    await_call(farm, passed)
    assert (farm.lines("calls"), calls(farm)[failed]["state"]) == ([str(passed)], "cancelled")


def test_a_hook_that_hangs_holds_up_nothing_else_and_ends_when_it_is_removed(farm):
    add_hook(farm, HANG, name="a-slow-one")
    add_hook(farm, "true")
    finish_job(farm)
    [token] = farm.await_lines("token")

    await_call(farm, finish_job(farm))
    assert all(map(is_running, farm.lines("pids")))

    farm.run("hook", "remove", "a-slow-one")
    farm.refusal("jobs", code=4, variables={"HARROW_TOKEN": token})
    wait_for(lambda: not any(map(is_running, farm.lines("pids"))), "the hook to end")


def test_a_timeout_ends_the_command_and_its_children(farm):
    add_hook(farm, 'timeout 600 sleep 600 & echo $! >>"$SCRATCH/pids"; echo stuck; wait', "--timeout", "500ms")

    assert await_call(farm, finish_job(farm), "queued")["message"] == "timed out after 0.5s\nstuck"
    assert not is_running(farm.lines("pids")[0])


def test_sigterm_ends_a_running_call_and_the_next_start_repeats_it(farm):
    add_hook(farm, HANG)
    job = finish_job(farm)
    farm.await_lines("token")

    assert farm.coordinator.stop() == 0

    assert farm.lines("signals") == ["terminated"]
    assert not any(map(is_running, farm.lines("pids")))
    farm.release("mended")
    farm.coordinator.start()
    assert await_call(farm, job)["tries"] == 2


@pytest.mark.parametrize("leader_survives", [True, False])
def test_what_a_killed_coordinator_left_running_is_ended_before_the_retry(farm, leader_survives):
    add_hook(farm, HANG)
    job = finish_job(farm)
    [token] = farm.await_lines("token")
    leader, child = farm.lines("pids")
    farm.coordinator.kill()
    if not leader_survives:
        os.kill(int(leader), 9)
        wait_for(lambda: not is_running(leader), "the leader to end")
    assert is_running(child)
    farm.release("mended")

    farm.coordinator.start()

    assert not is_running(leader) and not is_running(child)
    farm.refusal("jobs", code=4, variables={"HARROW_TOKEN": token})
    assert await_call(farm, job)["tries"] == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--", "no-such-program"], "no program 'no-such-program' on the coordinator's PATH"),
        (["--", "echo hello"], "each argument as a word of its own"),
        (["--", "./notes.txt"], "make it executable"),
        (["--", "/"], "is not the absolute path of a program"),
        ([], "needs a command"),
        (["--on", "running", "--", "true"], "passed, failed, incomplete or cancelled"),
        (["--on", "pased", "--", "true"], "did you mean 'passed'"),
        (["--secret", "HARROW_TOKEN", "--", "true"], "cannot name a secret"),
        (["--timeout", "10", "--", "true"], "write it with a unit"),
        (["--timeout", "25h", "--", "true"], "at most 24h"),
    ],
)
def test_a_hook_that_could_never_run_is_refused(bare_farm, arguments, cause):
    bare_farm.write("notes.txt", "true")

    assert cause in bare_farm.refusal("hook", "add", "h", "--job-name", "nightly", *arguments)
    assert bare_farm.json("hook", "list") == []


def test_names_that_may_be_slips_are_warned_of_and_only_admins_have_hooks(bare_farm):
    farm = bare_farm
    warnings = add_hook(farm, "true", "--submitter", "ci", "--secret", "URL", name="chat").stderr
    for doubt in ("no job so far is named 'nightly'", "there is no token ci", "secret URL is not set"):
        assert doubt in warnings
    assert "did you mean 'chat'" in farm.refusal("hook", "remove", "chta")

    submitter = {"HARROW_TOKEN": farm.out("token", "create", "ci", "--role", "submitter")}
    farm.refusal("hook", "add", "h", "--job-name", "nightly", "--", "true", code=4, variables=submitter)
    farm.refusal("hook", "list", code=4, variables=submitter)
