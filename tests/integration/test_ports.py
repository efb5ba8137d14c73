"""Programs that choose a port choose one that they get."""

import contextlib
import socket
import subprocess

import pytest

from support import ports
from support.environment import tool
from support.farm import Farm
from support.skips import Excuse


def network_that_draws_from(first, last):
    """What starts a program in an empty network of its own, where port 0 stands for one of these."""
    script = f'echo {first} {last} >/proc/sys/net/ipv4/ip_local_port_range && exec "$0" "$@"'
    for options in (["--user", "--map-root-user", "--net"], ["--net"]):
        launcher = [tool("unshare"), *options, "sh", "-c", script]
        if subprocess.run([*launcher, "true"], capture_output=True, check=False).returncode == 0:
            return launcher
    return Excuse.NO_NETWORK_NAMESPACE.skip()


@pytest.mark.parametrize("port", range(40_000, 40_004))
def test_the_dashboard_does_not_draw_the_port_that_grpc_was_given(no_farm, port):
    coordinator = no_farm.coordinator
    coordinator.launcher = network_that_draws_from(40_000, 40_003)
    coordinator.address, coordinator.http_address = f"0.0.0.0:{port}", "0.0.0.0:0"

    coordinator.start("--advertise", f"127.0.0.1:{port}")

    assert f"is listening on 0.0.0.0:{port}" in coordinator.log.read_text()


def test_the_dashboard_leaves_its_default_port_to_grpc(no_farm):
    coordinator = no_farm.coordinator
    coordinator.launcher = network_that_draws_from(40_000, 40_003)

    coordinator.spawn("harrow-coordinator", ["--listen", "127.0.0.1:7412"], {})

    coordinator.await_ready(lambda: "is listening on 127.0.0.1:7412" in coordinator.log.read_text())
    assert "serving HTTP on 127.0.0.1:4000" in coordinator.log.read_text()


def test_users_who_start_local_farms_at_once_each_get_a_port(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        farms = [stack.enter_context(Farm(tmp_path_factory.mktemp("user"))) for _ in range(4)]
        for farm in farms:
            stack.callback(farm.run, "down")

        starts = [farm.start("up") for farm in farms]

        assert [start.wait() for start in starts] == [0] * len(farms)
        assert [farm.agent_state("local") for farm in farms] == ["online"] * len(farms)


def test_the_local_farm_listens_where_it_is_told_to_or_not_at_all(no_farm):
    with ports.held_port() as holder:
        host, port = holder.getsockname()
        with socket.create_server((host, port)):
            assert f"port {port} is in use" in no_farm.refusal("up", "--port", port)
        assert f"{host}:{port}" in no_farm.run("up", "--port", port).stderr
