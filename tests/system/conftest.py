import subprocess

import pytest

from support.environment import tool


@pytest.fixture(scope="session")
def podman(tmp_path_factory):
    """Calls a podman that has a store of its own. `podman.variables` gives it to another program."""
    folder = tmp_path_factory.mktemp("podman")
    (folder / "storage.conf").write_text(f'[storage]\ndriver="vfs"\ngraphroot="{folder}/s"\nrunroot="{folder}/r"\n')
    # crun refuses hybrid cgroups, and a container may not raise its limits everywhere.
    (folder / "containers.conf").write_text(
        '[containers]\ndefault_ulimits=["nofile=1024:1024", "nproc=4096:4096"]\n'
        f'[engine]\nruntime="runc"\ncgroup_manager="cgroupfs"\nevents_logger="none"\ntmp_dir="{folder}/t"\n'
    )
    variables = {"CONTAINERS_CONF": f"{folder}/containers.conf", "CONTAINERS_STORAGE_CONF": f"{folder}/storage.conf"}

    def call(*arguments):
        command = ["env", *(f"{name}={value}" for name, value in variables.items()), tool("podman"), *arguments]
        return subprocess.check_output(command, text=True).strip()

    call.variables = variables
    yield call
    call("rm", "--all", "--force", "--time=0")
    call("rmi", "--all", "--force")
