"""The manifests, before a real API server. It has no nodes, so no pod runs."""

import contextlib
import json
import subprocess

import pytest

from support.environment import REPOSITORY, tool
from support.farm import wait_for

API = "https://127.0.0.1:16443"
ETCD = "http://127.0.0.1:12379"


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    subprocess.run(["openssl", "genrsa", "-out", folder / "key", "2048"], check=True)
    (folder / "tokens.csv").write_text("secret,admin,1,system:masters\n")
    etcd = {"data-dir": "etcd", "listen-client-urls": ETCD, "advertise-client-urls": ETCD}
    server = {
        "etcd-servers": ETCD,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": API.split(":")[2],
        "cert-dir": ".",
        "token-auth-file": "tokens.csv",
        "service-account-key-file": "key",
        "service-account-signing-key-file": "key",
        "service-account-issuer": API,
        "service-cluster-ip-range": "10.0.0.0/24",
    }

    def call(*arguments, **options):
        access = ["--server", API, "--token", "secret", "--insecure-skip-tls-verify", "--cache-dir", folder / "cache"]
        command = [tool("kubectl"), "--kubeconfig", "/dev/null", *access, *arguments]
        return subprocess.run(command, capture_output=True, text=True, **options)

    with contextlib.ExitStack() as daemons, (folder / "log").open("w") as log:
        for program, options in (("etcd", etcd), ("kube-apiserver", server)):
            command = [tool(program), *(f"--{name}={value}" for name, value in options.items())]
            daemons.callback(daemons.enter_context(subprocess.Popen(command, cwd=folder, stderr=log)).kill)
        wait_for(lambda: call("get", "--raw", "/readyz").returncode == 0, "the API server")
        yield call


def test_the_api_server_accepts_the_manifests_and_admits_their_pods_as_restricted(kubectl):
    applied = kubectl("apply", "--validate=strict", "--warnings-as-errors", "-k", REPOSITORY / "deploy/kubernetes")
    assert applied.returncode == 0, applied.stderr

    # What the cluster's controllers would do.
    kubectl("create", "serviceaccount", "default", "-n", "harrow", check=True)
    limits = {}
    for item in json.loads(kubectl("get", "statefulsets", "-n", "harrow", "-o", "json").stdout)["items"]:
        name, spec = item["metadata"]["name"], item["spec"]["template"]["spec"]
        spec["volumes"].append({"name": "data", "persistentVolumeClaim": {"claimName": "data"}})
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}
        created = kubectl("create", "-n", "harrow", "-f", "-", input=json.dumps(pod))
        assert created.returncode == 0, created.stderr
        limits[name] = list(spec["containers"][0]["resources"].get("limits", {}))

    assert limits == {
        "coordinator": [],
        "agent-amd": ["amd.com/gpu"],
        "agent-intel": ["gpu.intel.com/i915"],
        "agent-nvidia": ["nvidia.com/gpu"],
    }


def test_compose_reads_its_file():
    command = [tool("docker-compose"), "--file", REPOSITORY / "deploy/container/compose.yaml", "config", "--services"]

    assert sorted(subprocess.check_output(command, text=True).split()) == ["agent", "coordinator"]
