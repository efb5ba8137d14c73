"""Tokens, enrolment, and what keeps two programs apart."""

import contextlib
import re
import sqlite3
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from support.api import Api
from support.environment import BIN, tool
from support.farm import PATIENCE, Agent, Farm


def failure_of(farm, program, *options, **variables):
    command = [BIN / program, *map(str, options)]
    result = subprocess.run(
        command, env=farm.environment | variables, capture_output=True, text=True, timeout=PATIENCE, check=False
    )
    assert result.returncode != 0
    return result.stderr


def test_login_stores_a_token_that_works_until_it_is_revoked(bare_farm):
    farm = bare_farm
    token = farm.out("token", "create", "dev", "--role", "viewer")
    as_dev = {"variables": {"HARROW_TOKEN": ""}}
    assert "copy the entire line" in farm.refusal("login", stdin=token[:-5].encode(), code=4, **as_dev)

    farm.run("login", stdin=f"{token}\r\n".encode(), **as_dev)

    assert farm.json("jobs", **as_dev) == []
    assert (farm.root / "home/token").stat().st_mode & 0o077 == 0
    assert [(row["name"], row["role"]) for row in farm.json("token", "list")] == [("admin", "admin"), ("dev", "viewer")]
    farm.run("token", "revoke", "dev")
    assert "revoked" in farm.refusal("jobs", code=4, **as_dev)
    assert "the last admin token" in farm.refusal("token", "revoke", "admin")
    farm.run("logout")
    assert "harrow login" in farm.refusal("jobs", code=4, **as_dev)


def test_a_submitter_runs_stored_suites_only(farm):
    farm.suite("s", "true")
    submitter = {"variables": {"HARROW_TOKEN": farm.out("token", "create", "nightly")}}
    viewer = {"variables": {"HARROW_TOKEN": farm.out("token", "create", "dev", "--role", "viewer")}}

    farm.run("submit", "--suite", "s", "--wait", **submitter)

    assert farm.json("show", "last", **viewer)["submitted_by"] == "nightly"
    assert "only an admin" in farm.refusal("submit", "--suite", "./suites/s", code=4, **submitter)
    assert "takes the role admin" in farm.refusal("agent", "add", "x", code=4, **submitter)
    assert "takes the role submitter" in farm.refusal("cancel", "last", code=4, **viewer)


def test_a_join_token_works_once_and_for_nothing_else(bare_farm):
    farm = bare_farm
    agent = farm.add_agent("a1")
    agent.stop()
    token = farm.out("agent", "add", "a1")
    farm.refusal("jobs", code=4, variables={"HARROW_TOKEN": token})

    agent.start(HARROW_JOIN_TOKEN=token)

    assert "used up" in failure_of(farm, "harrow-agent", "--data", farm.root / "other", HARROW_JOIN_TOKEN=token)
    assert "harrow agent add" in failure_of(farm, "harrow-agent", "--data", farm.root / "other")
    stored = b"".join(path.read_bytes() for path in farm.coordinator.data.glob("harrow.db*"))
    for text in (token, farm.coordinator.token, (agent.data / "credential").read_text()):
        assert text.strip().split("~")[3].encode() not in stored


def test_a_removed_agent_is_turned_away_and_its_results_stay(farm):
    farm.suite("s", "true")
    farm.run("submit", "--suite", "s", "--wait")

    farm.run("agent", "remove", "a1")

    assert farm.agents["a1"].process.wait(PATIENCE) == 1
    assert "turned this agent away" in failure_of(farm, "harrow-agent", "--data", farm.agents["a1"].data)
    assert "no agent has joined" in farm.refusal("submit", "--suite", "s")
    assert list(farm.results("last", "--agent", "a1")) == ["s"]


def test_the_tasks_of_a_removed_agent_move_at_once(farm):
    farm.suite("s", 'echo started; [ "$HARROW_AGENT" = a2 ] || await never')
    farm.run("submit", "--suite", "s")
    follower = farm.start("logs", "last", "-f")
    assert follower.stdout.readline() == b"started\n"
    farm.add_agent("a2")

    farm.run("agent", "remove", "a1")

    assert "has removed agent a1" in farm.json("attempts", "last")[0]["message"]
    assert b"Attempt 1 ended as error" in follower.communicate(timeout=PATIENCE)[1]
    farm.run("wait", "last")
    assert farm.agents["a1"].process.wait(PATIENCE) == 1


def test_a_join_token_is_listed_and_can_be_revoked(bare_farm):
    farm = bare_farm
    token = farm.out("agent", "add", "spot", "--reusable")
    assert [(row["name"], row["role"]) for row in farm.json("token", "list")] == [("admin", "admin"), ("spot", "join")]

    farm.run("token", "revoke", "spot")

    assert "revoked" in failure_of(farm, "harrow-agent", "--data", farm.root / "late", HARROW_JOIN_TOKEN=token)
    assert "did you mean 'admin'" in farm.refusal("audit", "--actor", "admn")
    assert "join" not in farm.refusal("token", "create", "dev", "--role", "veiwer")


def test_a_new_authority_brings_a_new_admin_secret(bare_farm):
    coordinator = bare_farm.coordinator
    leaked = coordinator.token.split("~")[3]
    coordinator.stop()
    (coordinator.data / "authority.pem").unlink()

    coordinator.start()

    forged = "~".join([*coordinator.token.split("~")[:3], leaked])
    assert "revoked" in bare_farm.refusal("jobs", code=4, variables={"HARROW_TOKEN": forged})
    bare_farm.run("token", "list")


def test_a_token_is_not_sent_to_another_coordinator(bare_farm, tmp_path):
    (tmp_path / "second").mkdir()
    with Farm(tmp_path / "second") as other:
        other.coordinator.start()
        misdirected = bare_farm.coordinator.token.replace(bare_farm.coordinator.address, other.coordinator.address)

        assert "not the coordinator that issued" in other.refusal(
            "jobs", code=4, variables={"HARROW_TOKEN": misdirected}
        )


def test_a_second_program_on_the_same_directory_or_port_is_refused(farm):
    free = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    taken = ["--listen", farm.coordinator.address, "--http", "127.0.0.1:0"]

    assert "is using" in failure_of(farm, "harrow-coordinator", "--data", farm.coordinator.data, *free)
    assert "port is taken" in failure_of(farm, "harrow-coordinator", "--data", farm.root / "other", *taken)
    assert "is using" in failure_of(farm, "harrow-agent", "--data", farm.agents["a1"].data)


def test_data_from_a_newer_harrow_is_refused_untouched(farm):
    farm.agents["a1"].stop()
    farm.coordinator.stop()
    database = farm.coordinator.data / "harrow.db"
    with contextlib.closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA user_version = 999")
    (farm.agents["a1"].data / "format").write_text("999\n")
    before = database.read_bytes()

    assert "newer Harrow" in failure_of(
        farm, "harrow-coordinator", "--data", farm.coordinator.data, "--listen", "127.0.0.1:0"
    )
    assert "newer Harrow" in failure_of(farm, "harrow-agent", "--data", farm.agents["a1"].data)
    assert database.read_bytes() == before


def test_http_answers_health_probes(bare_farm):
    [address] = re.findall(r"serving HTTP on (\S+)", bare_farm.coordinator.log.read_text())
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    assert direct.open(f"http://{address}/healthz").read() == b"ok\n"


def test_a_reusable_token_enrols_hosts_until_it_is_revoked(bare_farm):
    farm = bare_farm
    farm.run("agent", "add", "spot-2")
    token = farm.out("agent", "add", "spot", "--reusable", "--expires", "7d")
    first = farm.agents["spot-1"] = Agent(farm, "spot-1", [], {})
    first.spawn("harrow-agent", [], {"HARROW_JOIN_TOKEN": token})
    first.await_ready(lambda: "spot-1" in farm.out("agents"))

    def join(secret):
        return Api(token).call("Join", secret=secret * 64).name

    assert [join("a"), join("a")] == ["spot-3", "spot-3"]
    farm.run("agent", "remove", "spot-3")
    assert join("b") == "spot-4"
    assert "is a reusable" in farm.refusal("agent", "add", "spot")
    assert "there is an agent" in farm.refusal("agent", "add", "spot-1", "--reusable")

    farm.run("agent", "remove", "spot")

    assert "revoked" in failure_of(farm, "harrow-agent", "--data", farm.root / "late", HARROW_JOIN_TOKEN=token)
    assert [agent["name"] for agent in farm.json("agents")] == ["spot-1", "spot-2", "spot-4"]
    farm.await_agent("spot-1", "online")


@pytest.mark.parametrize("kind", [[], ["--reusable"]])
def test_a_join_token_expires(bare_farm, kind):
    token = bare_farm.out("agent", "add", "a1", "--expires", "1ms", *kind)

    assert "expired" in failure_of(bare_farm, "harrow-agent", "--data", bare_farm.root / "a1", HARROW_JOIN_TOKEN=token)
    assert Api(bare_farm.coordinator.token).status("AddAgent", name="a2", lifetime="-1s") == "INVALID_ARGUMENT"


def test_a_coordinator_that_lacks_a_call_is_called_older(bare_farm):
    """A server with this farm's authority and no calls at all stands in for it."""
    authority = bare_farm.coordinator.data / "authority.pem"
    key, certificate = bare_farm.root / "key.pem", bare_farm.root / "certificate.pem"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=harrow-coordinator", "-keyout", key]
    subprocess.run([tool("openssl"), *request, "-CA", authority, "-out", certificate], check=True, capture_output=True)
    server = grpc.server(ThreadPoolExecutor(1))
    port = server.add_secure_port(
        "127.0.0.1:0", grpc.ssl_server_credentials([(key.read_bytes(), certificate.read_bytes())])
    )
    server.start()
    token = bare_farm.coordinator.token.replace(bare_farm.coordinator.address, f"127.0.0.1:{port}")
    try:
        message = bare_farm.refusal("backup", code=4, variables={"HARROW_TOKEN": token})
    finally:
        server.stop(0).wait()

    assert re.search("does not know the call CreateBackup.*upgrade it", message)
