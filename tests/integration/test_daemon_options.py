"""What both daemons share: versions, config files and logs."""

import json
import socket
import subprocess

import grpc
import pytest

from support.api import PROTOCOL, PlayedAgent
from support.environment import BIN
from support.farm import PATIENCE, wait_for


def run(program, *options):
    return subprocess.run([BIN / program, *options], capture_output=True, text=True, timeout=PATIENCE)


def test_the_programs_give_one_version():
    programs = ["harrow", "harrow-agent", "harrow-coordinator"]

    names, versions = zip(*(run(program, "--version").stdout.split() for program in programs), strict=True)

    assert (list(names), len(set(versions))) == (programs, 1)


def test_an_agent_of_another_protocol_is_told_so_and_the_coordinator_logs_it(bare_farm):
    with PlayedAgent(bare_farm, "a1") as agent, pytest.raises(grpc.RpcError) as refusal:
        agent.requests.put({"hello": {"protocol": PROTOCOL + 1, "version": "9.9.9"}})
        agent.hear("welcome")

    assert refusal.value.code().name == "FAILED_PRECONDITION"
    assert all(words in refusal.value.details() for words in ("9.9.9", f"protocol {PROTOCOL + 1}", "upgrade the older"))
    assert "a1 (9.9.9) is turned away" in bare_farm.coordinator.log.read_text()


def test_a_config_file_sets_options_and_the_command_line_goes_first(bare_farm):
    config = bare_farm.root / "agent.yaml"
    config.write_bytes(
        '\ufefflabel: {rack: "a: b", row: 07}\r\ncpu-slots: 5\r\nlog-format: json\r\ncache:\r\n'.encode()
    )

    agent = bare_farm.add_agent("a1", "--config", config, slots=2)

    [shown] = bare_farm.json("agents")
    assert (shown["labels"], len(shown["devices"])) == ({"rack": "a: b", "row": "07"}, 2)
    lines = wait_for(lambda: agent.log.read_text().splitlines(), "its log")
    assert {tuple(sorted(json.loads(line))) for line in lines} == {("level", "message", "time")}


def test_the_coordinator_tells_systemd_when_its_token_works(no_farm):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.settimeout(PATIENCE)
        systemd.bind("")
        variables = {"NOTIFY_SOCKET": "@" + systemd.getsockname()[1:].decode()}
        no_farm.coordinator.spawn("harrow-coordinator", ["--listen=127.0.0.1:0", "--http=127.0.0.1:0"], variables)

        assert systemd.recv(100) == b"READY=1"

    no_farm.run("login", no_farm.coordinator.data / "admin.token")


def test_a_comma_separates_labels_wherever_they_are_given(bare_farm):
    farm = bare_farm
    farm.add_agent("a1", "--label", "a=1,b=2")
    farm.run("agent", "label", "a1", "c=3,d=4")
    farm.run("pool", "add", "p", "--partition", "none", "--max-agents", 0, "--label", "e=5,f=6")

    assert farm.json("agents")[0]["labels"] == {"a": "1", "b": "2", "c": "3", "d": "4"}
    assert farm.json("pool", "list")[0]["labels"].items() >= {"e": "5", "f": "6"}.items()


@pytest.mark.parametrize(
    ("program", "text", "cause"),
    [
        ("harrow-coordinator", "data: d\nlisen: 127.0.0.1:0", "listen"),
        ("harrow-coordinator", "data: d\nbackup-keep: none", "backup-keep"),
        ("harrow-agent", "data: d\ncache: ~/models", "whole path"),
        ("harrow-agent", "data: d\ncpu-slots: [1, 2]", "cpu-slots"),
        ("harrow-agent", "data: d\nconfig: other.yaml", "config"),
    ],
)
def test_a_bad_config_file_is_refused_with_its_line(tmp_path, monkeypatch, program, text, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.yaml").write_text(text)

    result = run(program, "--config", "c.yaml")

    assert (result.returncode, "c.yaml:2" in result.stderr, cause in result.stderr) == (2, True, True), result.stderr
    assert not (tmp_path / "d").exists()
