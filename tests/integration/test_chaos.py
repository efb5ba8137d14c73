"""A job of 2,000 tasks on four agents, while the programs are killed and a connection is cut.

The tasks come in waves, and each wave waits for the test. Every blow falls while a wave is under way, so on a machine
of any speed the job cannot end before the last one.
"""

import base64
import ssl
import time
from collections import Counter

import grpc
import pytest
from google.protobuf.wrappers_pb2 import BytesValue, StringValue

from support.farm import PATIENCE, wait_for
from support.relay import Relay

LEASE_SECONDS = 10
WAVES = 25
WAVE_SIZE = 80
MODELS = [f"w{wave:02}-m{number:02}" for wave in range(WAVES) for number in range(WAVE_SIZE)]
AGENTS = ["a1", "a2", "a3", "a4"]
SCRIPT = """
    echo "$HARROW_MODEL" >>"$SCRATCH/started"
    echo "$HARROW_MODEL, attempt $HARROW_ATTEMPT"
    echo "$HARROW_AGENT" >>"$SCRATCH/${HARROW_MODEL%-*}.hosts"
    await "${HARROW_MODEL%-*}"
    case $HARROW_MODEL in *9) seq 20000 ;; esac
    echo "the end"
"""
BULK = "".join(f"{number}\n" for number in range(1, 20001))


def whole_log(model, attempt):
    return f"{model}, attempt {attempt}\n{BULK if model.endswith('9') else ''}the end\n".encode()


def read_logs(farm, attempts):
    """Over one connection, since 2,000 runs of `harrow logs` would take longer than the job."""
    _, address, authority, secret = farm.coordinator.token.split("~")
    pem = ssl.DER_cert_to_PEM_cert(base64.b64decode(authority))
    credentials = grpc.ssl_channel_credentials(pem.encode())
    with grpc.secure_channel(address, credentials, [("grpc.enable_http_proxy", 0)]) as channel:
        # Only the first field of the request and of the response matters here, and the wrappers have just that.
        read = channel.unary_unary(
            "/harrow.v1.FarmService/ReadLog", StringValue.SerializeToString, BytesValue.FromString
        )
        for attempt in attempts:
            yield (
                attempt,
                read(StringValue(value=attempt["id"]), metadata=[("authorization", f"Bearer {secret}")]).value,
            )


class Chaos:
    def __init__(self, farm, relay):
        self.farm = farm
        self.relay = relay
        self.waves = 0
        farm.coordinator.stop()
        self.start_coordinator()
        for name in AGENTS[:-1]:
            farm.add_agent(name, slots=2)
        farm.add_agent(AGENTS[-1], "--coordinator", relay.address, slots=2)
        farm.suite("s", SCRIPT, MODELS)
        self.waiter = farm.start("submit", "--suite", "s", "--wait")

    def start_coordinator(self):
        self.farm.coordinator.start("--lease-timeout", f"{LEASE_SECONDS}s")

    def next_wave(self):
        """Returns in the thick of it."""
        self.farm.release(f"w{self.waves:02}")
        self.farm.await_lines("started", self.waves * WAVE_SIZE + WAVE_SIZE // 2)
        self.waves += 1

    def kill_coordinator(self, outage_seconds=0):
        self.next_wave()
        self.farm.coordinator.kill()
        time.sleep(outage_seconds)
        self.start_coordinator()

    def kill_agent(self, name, mid_task):
        """Without `mid_task`, the blow falls at any point, also between two attempts."""
        self.farm.await_agent(name, "online")
        self.next_wave()
        if mid_task:
            wait_for(lambda: name in self.farm.lines(f"w{self.waves:02}.hosts"), "a task that waits for the next wave")
        self.farm.agents[name].kill()
        self.farm.agents[name].start()

    def cut_connection(self, until):
        self.farm.await_agent(AGENTS[-1], "online")
        self.next_wave()
        self.relay.cut()
        wait_for(until, "the cut to be felt")
        self.relay.mend()

    def finish(self):
        """Checks what holds after any blows, and returns the attempts."""
        farm = self.farm
        while self.waves < WAVES:
            self.next_wave()
        _, notes = self.waiter.communicate(timeout=PATIENCE)
        assert self.waiter.returncode == 0, notes.decode()

        results = farm.results("s")
        assert sorted(results) == MODELS
        assert {(row["outcome"], row["verdict"]) for row in results.values()} == {("pass", "ok")}
        assert farm.json("show", "s")["outcomes"] == {"pass": len(MODELS)}

        attempts = farm.json("attempts", "s")
        passes = [attempt for attempt in attempts if attempt["outcome"] == "pass"]
        assert sorted(attempt["model"] for attempt in passes) == MODELS
        for attempt, log in read_logs(farm, passes):
            assert attempt["attempt"] == results[attempt["model"]]["attempts"]
            assert log == whole_log(attempt["model"], attempt["attempt"])

        for agent in farm.agents.values():
            wait_for(lambda agent=agent: not list(agent.data.glob("attempts/*")), "the spool to be cleared")
        return attempts


@pytest.fixture
def chaos(bare_farm):
    with Relay(bare_farm.coordinator.address) as relay:
        yield Chaos(bare_farm, relay)


def test_every_task_passes_once_through_twenty_kills_and_a_cut_connection(chaos):
    farm = chaos.farm

    def has_lost_leases():
        return any("was silent" in row["message"] for row in farm.json("attempts", "s", "--agent", AGENTS[-1]))

    for turn in range(10):
        chaos.kill_coordinator()
        chaos.kill_agent(AGENTS[turn % len(AGENTS)], mid_task=turn < len(AGENTS))
        if turn == 3:
            chaos.cut_connection(until=lambda: farm.agent_state(AGENTS[-1]) == "offline")
        if turn == 6:
            chaos.cut_connection(until=has_lost_leases)
    attempts = chaos.finish()

    assert {attempt["outcome"] for attempt in attempts} == {"pass", "error"}
    assert {attempt["agent"] for attempt in attempts if attempt["outcome"] == "error"} == set(AGENTS)
    # No command ran without an attempt to account for it.
    assert not Counter(farm.lines("started")) - Counter(attempt["model"] for attempt in attempts)


def test_each_command_runs_exactly_once_when_only_the_coordinator_is_killed(chaos):
    farm = chaos.farm
    farm.suite("witness", f'for wave in $(seq -w 0 {WAVES - 1}); do await "w$wave"; echo "$wave"; done')
    farm.submit("{name: witness, priority: 1, runs: [{suite: witness}]}")
    follower = farm.start("logs", "witness", "-f", bufsize=0)
    chaos.next_wave()
    first_line = follower.stdout.readline()

    for turn in range(20):
        chaos.kill_coordinator(outage_seconds=LEASE_SECONDS + 1 if turn == 10 else 0)
    attempts = chaos.finish()

    assert len(attempts) == len(MODELS)
    assert sorted(farm.lines("started")) == MODELS
    rest, _ = follower.communicate(timeout=PATIENCE)
    assert follower.returncode == 0
    assert (first_line + rest).decode().splitlines() == [f"{wave:02}" for wave in range(WAVES)]
