"""The packages that scripts/package has made, in a Debian that has nothing else; and the images made of them."""

import json
import shlex
import subprocess

import pytest

from support.environment import REPOSITORY, tool
from support.farm import wait_for
from torch_env import prepared_torch_env

pytestmark = pytest.mark.downloads
PACKAGES = REPOSITORY / "build/packages"
BASE = "localhost/clean-debian"


@pytest.fixture(scope="module")
def root(tmp_path_factory, podman):
    root = tmp_path_factory.mktemp("debian") / "root"
    subprocess.run([tool("debootstrap"), "--variant=minbase", "bookworm", root], check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["tar", "--create", "--file", root.parent / "root.tar", "--directory", root, "."], check=True)
    podman("import", root.parent / "root.tar", BASE)
    return root


def test_from_packages_to_the_quickstart_under_systemd(podman, root):
    # A conda environment works only at the path where it was made.
    torch = prepared_torch_env()
    mounts = [f"--volume={PACKAGES}:/packages:ro", f"--volume={torch}:{torch}:ro"]
    install = """
        apt-get install -y -qq --no-install-recommends /packages/*.deb
        harrow --version; harrow-agent --version; harrow-coordinator --version
        apt-get install -y -qq --no-install-recommends g++ procps systemd
        chmod o+x /root
    """
    podman("run", "--rm", "--network=host", *mounts, "--rootfs", root, "sh", "-ec", install)
    boot = ["--systemd=always", "--network=none", "--cap-add=SYS_ADMIN", "--hostname=localhost", *mounts]
    host = podman("run", "--detach", *boot, "--rootfs", root, "/lib/systemd/systemd")

    def shell(script):
        return podman("exec", "--env=HOME=/root", host, "sh", "-ec", script)

    def await_success(script):
        wait_for(lambda: shell(f"if {script}; then echo yes; fi").endswith("yes"), script)

    await_success("systemctl -q is-active multi-user.target")
    assert shell("systemctl is-active harrow-coordinator harrow-agent || true").split() == ["inactive"] * 2
    shell("systemctl enable --now harrow-coordinator; harrow login /var/lib/harrow/admin.token")
    shell('echo "HARROW_JOIN_TOKEN=$(harrow agent add box)" >>/etc/harrow/agent.env')
    shell("echo 'cards: none' >>/etc/harrow/agent.yaml; systemctl enable --now harrow-agent")
    await_success("harrow agents | grep -q online")

    shell(f"harrow run /usr/share/harrow/jobs/quickstart.yaml --set python={torch}/python")

    assert [row["outcome"] for row in json.loads(shell("harrow results last --format json"))] == ["pass"] * 13
    assert shell("ps -o user:20= -C harrow-coordinator,harrow-agent").split() == ["harrow", "harrow-agent"]

    # The unit's tasks are confined.
    private = "/var/lib/harrow-agent/credential /etc/harrow/agent.env /var/lib/harrow/admin.token"
    private += f" /proc/{shell('systemctl show --property=MainPID --value harrow-agent')}/environ"
    suite = {"name": "peek", "command": ["sh", "-c", f"cat {private} 2>/dev/null | wc -c"]}
    shell(f"ls {private}")
    shell(f"mkdir /peek; echo {shlex.quote(json.dumps(suite))} >/peek/suite.yaml; harrow run --suite /peek")
    assert shell("harrow logs last") == "0"

    # An upgrade keeps the settings, and the farm comes back.
    shell("dpkg --install /packages/*.deb; grep -q 'cards: none' /etc/harrow/agent.yaml")
    await_success("harrow agents | grep -q online")

    # An agent that is killed leaves no task behind.
    shell("""mkdir /s; echo '{name: s, command: [setsid, -w, sleep, 1000]}' >/s/suite.yaml; harrow submit --suite /s""")
    await_success("pgrep -x sleep")
    sleeper = shell("pgrep -x sleep")
    shell("kill -KILL $(systemctl show --property=MainPID --value harrow-agent)")
    await_success(f"! ps {sleeper}")

    shell("dpkg --purge harrow-agent harrow-coordinator harrow")
    assert shell("pgrep -u harrow,harrow-agent || true; ls /etc/harrow /var/lib/harrow/*.db || true").split() == [
        "/var/lib/harrow/harrow.db"
    ]


@pytest.mark.usefixtures("root")
def test_the_images_make_a_farm(podman, tmp_path):
    for role in ("coordinator", "agent"):
        # The packages at hand stand in for the stage that would build them again.
        options = [
            f"--build-arg=BASE={BASE}",
            f"--build-context=packages={PACKAGES}",
            "--network=host",
            "--layers=false",
        ]
        podman(
            "build",
            *options,
            f"--target={role}",
            f"--tag={role}",
            "-f",
            REPOSITORY / "deploy/container/Containerfile",
            tmp_path,
        )
    coordinator = podman("run", "--detach", "--network=none", "coordinator", "--advertise", "127.0.0.1:7411")

    def shell(script):
        return podman("exec", coordinator, "sh", "-ec", script)

    wait_for(lambda: shell("if harrow login ~/admin.token; then echo yes; fi"), "the coordinator")
    variables = [f"--env=HARROW_JOIN_TOKEN={shell('harrow agent add box')}", "--env=HARROW_CARDS=none"]
    agent = podman("run", "--detach", f"--network=container:{coordinator}", *variables, "agent")

    shell("mkdir /tmp/s; echo '{name: s, command: [id, -un]}' >/tmp/s/suite.yaml")
    shell("harrow run --suite /tmp/s --queue-anyway")

    assert shell("harrow logs last") == "harrow-agent"
    podman("stop", agent)
    assert podman("wait", agent) == "0"
    podman("rm", agent)
