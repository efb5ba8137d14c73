"""When something cannot be stored, only what depends on it suffers, and the coordinator says so."""

import contextlib
import sqlite3

from support.api import Api, PlayedAgent
from support.farm import wait_for
from support.web import address_of, fetch

PASS = "OUTCOME_PASS"


@contextlib.contextmanager
def database_of(farm):
    with contextlib.closing(sqlite3.connect(farm.coordinator.data / "harrow.db", isolation_level=None)) as db:
        yield db


def refuse_the_case_named_poison(farm):
    farm.coordinator.stop()
    with database_of(farm) as db:
        db.execute("""CREATE TRIGGER poison BEFORE INSERT ON cases WHEN new.name = 'poison'
                      BEGIN SELECT raise(ABORT, 'no poison'); END""")
    farm.coordinator.start()


def test_a_report_that_cannot_be_stored_becomes_an_error_and_no_agent_loses_its_stream(bare_farm):
    farm = bare_farm
    refuse_the_case_named_poison(farm)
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
    refuse_the_case_named_poison(farm)
    farm.suite("s", "true", ["m"])
    task = {"suite": "s", "model": "m", "cases": [{"name": "poison", "outcome": PASS}]}
    with PlayedAgent(farm, "a") as bystander:
        bystander.greet()

        assert Api(farm.coordinator.token).status("ImportJob", tasks=[task]) == "INTERNAL"

        assert farm.json("jobs") == []
        farm.run("submit", "--suite", "s")
        bystander.report(bystander.hear("assignment").attempt_id, PASS)
    farm.run("wait", "last")


def test_both_health_checks_fail_while_nothing_can_be_stored(bare_farm):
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
