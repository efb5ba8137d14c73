"""When something cannot be stored, only what depends on it suffers, and the coordinator says so."""

import contextlib
import resource
import signal
import sqlite3

import pytest

from support.api import Api, PlayedAgent
from support.farm import wait_for
from support.web import address_of, fetch

PASS = "OUTCOME_PASS"
POISONED_CASE = "INSERT ON cases WHEN new.name = 'poison'"


@contextlib.contextmanager
def database_of(farm):
    with contextlib.closing(sqlite3.connect(farm.coordinator.data / "harrow.db", isolation_level=None)) as db:
        yield db


def refuse(farm, change):
    farm.coordinator.stop()
    with database_of(farm) as db:
        db.execute(f"CREATE TRIGGER poison BEFORE {change} BEGIN SELECT raise(ABORT, 'no poison'); END")
    farm.coordinator.start()


def test_a_report_that_cannot_be_stored_becomes_an_error_and_no_agent_loses_its_stream(bare_farm):
    farm = bare_farm
    refuse(farm, POISONED_CASE)
    farm.suite("s", "true", ["m1", "m2"])
    with PlayedAgent(farm, "a") as agent, PlayedAgent(farm, "b") as bystander:
        agent.greet()
        bystander.greet()
        farm.run("submit", "--suite", "s")
        spoilt, other = agent.hear("assignment"), bystander.hear("assignment")

        agent.report(spoilt.attempt_id, PASS, cases=[{"name": name, "outcome": PASS} for name in ("fine", "poison")])

        bystander.report(other.attempt_id, PASS)
        bystander.report(bystander.hear("assignment").attempt_id, PASS)
    farm.run("wait", "last")
    first, second = farm.json("attempts", "last", "--model", spoilt.model)
    assert (first["outcome"], first["message"]) == ("error", "the coordinator failed: no poison")
    assert (second["outcome"], second["agent"]) == ("pass", "b")
    with database_of(farm) as db:
        assert db.execute("SELECT count(*) FROM cases WHERE name = 'fine'").fetchone() == (0,)


def test_a_call_that_cannot_be_stored_fails_alone_and_leaves_nothing(bare_farm):
    farm = bare_farm
    refuse(farm, POISONED_CASE)
    farm.suite("s", "true", ["m"])
    task = {"suite": "s", "model": "m", "cases": [{"name": "poison", "outcome": PASS}]}
    with PlayedAgent(farm, "a") as bystander:
        bystander.greet()

        assert Api(farm.coordinator.token).status("ImportJob", tasks=[task]) == "INTERNAL"

        assert farm.json("jobs") == []
        farm.run("submit", "--suite", "s")
        bystander.report(bystander.hear("assignment").attempt_id, PASS)
    farm.run("wait", "last")


@pytest.mark.parametrize(
    ("change", "state"),
    [("UPDATE ON runs WHEN new.state = 'passed'", "incomplete"), ("INSERT ON hook_calls", "passed")],
)
def test_a_job_ends_although_a_step_after_its_last_report_cannot_be_stored(bare_farm, change, state):
    farm = bare_farm
    refuse(farm, change)
    farm.suite("s", "true", ["m"])
    farm.run("hook", "add", "h", "--job-name", "s", "--", "true")
    with PlayedAgent(farm, "a") as agent:
        agent.greet()
        farm.run("submit", "--suite", "s")

        agent.report(agent.hear("assignment").attempt_id, PASS)

        assert farm.json("show", "last")["state"] == state
    assert "no poison" in farm.coordinator.log.read_text()


def test_an_idle_coordinator_is_unhealthy_for_as_long_as_its_writes_fail(no_farm):
    farm = no_farm
    farm.coordinator.launcher = ["env", f"--ignore-signal={signal.SIGXFSZ.value}"]
    farm.coordinator.start()
    url = address_of(farm) + "healthz"
    _, unlimited = resource.prlimit(farm.coordinator.process.pid, resource.RLIMIT_FSIZE)

    resource.prlimit(farm.coordinator.process.pid, resource.RLIMIT_FSIZE, (1, unlimited))
    assert "cannot store anything" in farm.refusal("token", "create", "t", "--role", "viewer", code=4)
    wait_for(lambda: fetch(url)[0] == 503, "/healthz to fail")

    resource.prlimit(farm.coordinator.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    wait_for(lambda: fetch(url)[0] == 200, "/healthz to pass again")


def test_both_health_checks_fail_while_the_writing_thread_is_stuck(bare_farm):
    farm = bare_farm
    url = address_of(farm) + "healthz"
    check = Api(farm.coordinator.token, "").channel.unary_unary("/grpc.health.v1.Health/Check")

    def health():
        return fetch(url)[0], {"0801": "SERVING", "0802": "NOT_SERVING"}[check(b"").hex()]

    assert health() == (200, "SERVING")

    with database_of(farm) as db:
        db.execute("BEGIN IMMEDIATE")
        farm.start("token", "create", "stuck", "--role", "viewer")
        wait_for(lambda: health() == (503, "NOT_SERVING"), "both checks to fail")
        assert "unable to store anything" in fetch(url)[1]

    wait_for(lambda: health() == (200, "SERVING"), "both checks to pass again")
