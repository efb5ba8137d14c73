"""Either program can die or stop without a result being lost or counted twice."""

import shutil
import signal

from support.farm import is_running, wait_for

BLOCKS = 'echo $$ >>"$SCRATCH/started"; echo "before $HARROW_ATTEMPT"; await go; echo after; echo x >>"$SCRATCH/ended"'


def test_attempts_and_waits_carry_on_through_a_killed_coordinator(farm):
    farm.suite("s", BLOCKS, ["a", "b", "c"], prepare='echo x >>"$SCRATCH/prepared"')
    waiter = farm.start("submit", "--suite", "s", "--wait")
    farm.await_lines("started", 2)
    follower = farm.start("logs", "last", "a", "-f")
    assert follower.stdout.readline() == b"before 1\n"

    farm.coordinator.kill()
    farm.release("go")
    farm.await_lines("ended", 2)
    assert any(b"Lost the coordinator" in line for line in waiter.stderr)
    wait_for(lambda: "Connection refused" in farm.agents["a1"].log.read_text(), "the agent to find the port closed")
    # An agent that is slow to reconnect loses its leases, and its tasks then run twice.
    farm.coordinator.start("--lease-timeout", "10s")

    assert waiter.wait() == 0
    assert follower.stdout.read() == b"after\n"
    assert {(row["outcome"], row["attempts"]) for row in farm.results().values()} == {("pass", 1)}
    assert (len(farm.lines("started")), len(farm.lines("prepared"))) == (3, 1)


def test_a_killed_agent_ends_its_leftovers_and_the_task_runs_again(farm):
    farm.suite("s", BLOCKS)
    farm.run("submit", "--suite", "s", "--retries", "0")
    [leftover] = farm.await_lines("started")
    wait_for(lambda: farm.run("logs", "last").stdout, "the log")

    farm.agents["a1"].kill()
    farm.agents["a1"].start()

    assert not is_running(leftover)
    farm.release("go")
    farm.run("wait", "last")
    assert [attempt["outcome"] for attempt in farm.json("attempts", "last")] == ["error", "pass"]
    assert farm.results()["s"]["verdict"] == "ok"


def test_a_result_spooled_during_an_outage_survives_the_agent_too(farm):
    agent = farm.agents["a1"]
    farm.suite("s", BLOCKS)
    farm.run("submit", "--suite", "s")
    farm.await_lines("started")
    farm.coordinator.kill()
    farm.release("go")
    agent.await_spooled_report()

    agent.kill()
    farm.coordinator.start()
    agent.start()

    farm.run("wait", "last")
    assert len(farm.lines("started")) == 1
    assert farm.out("logs", "last") == "before 1\nafter"
    wait_for(lambda: not list(agent.data.glob("attempts/*")), "the spool to be cleared")


def test_an_attempt_lost_with_the_spool_runs_again(farm):
    agent = farm.agents["a1"]
    farm.suite("s", BLOCKS)
    farm.run("submit", "--suite", "s")
    [pid] = farm.await_lines("started")
    agent.kill()
    farm.release("go")
    wait_for(lambda: not is_running(pid), "the orphan to end")
    shutil.rmtree(agent.data / "attempts")

    agent.start()

    farm.run("wait", "last")
    assert "has no record" in farm.json("attempts", "last")[0]["message"]


def test_a_silent_agents_task_moves_and_its_late_report_changes_nothing(bare_farm):
    farm = bare_farm
    farm.coordinator.stop()
    farm.coordinator.start("--lease-timeout", "3s")
    silent = farm.add_agent("silent")
    farm.suite("s", '[ "$HARROW_AGENT" = other ] || { echo x >>"$SCRATCH/started"; await go; exit 1; }')
    farm.run("submit", "--suite", "s")
    farm.await_lines("started")

    silent.send(signal.SIGSTOP)
    farm.release("go")
    farm.add_agent("other")
    farm.run("wait", "last")
    before = farm.json("attempts", "last")
    silent.send(signal.SIGCONT)

    wait_for(lambda: not list(silent.data.glob("attempts/*")), "the late report to be acknowledged")
    assert [(attempt["agent"], attempt["outcome"]) for attempt in before] == [("silent", "error"), ("other", "pass")]
    assert farm.json("attempts", "last") == before


def test_a_task_that_was_handed_back_is_not_run_when_its_job_is_cancelled(farm):
    farm.suite("s", BLOCKS)
    farm.run("submit", "--suite", "s")
    farm.await_lines("started")
    farm.agents["a1"].stop()

    farm.run("cancel", "last")

    assert farm.outcomes() == {"s": "not_run"}


def test_a_stopped_agent_hands_its_tasks_back_at_once(farm):
    farm.suite("s", BLOCKS, ["a", "b", "c"])
    farm.run("submit", "--suite", "s")
    pids = farm.await_lines("started", 2)

    assert farm.agents["a1"].stop() == 0

    assert not any(map(is_running, pids))
    assert [attempt["outcome"] for attempt in farm.json("attempts", "last")] == ["error", "error"]
    farm.release("go")
    farm.add_agent("a2")
    farm.run("wait", "last")
