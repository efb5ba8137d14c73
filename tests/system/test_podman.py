"""Runs with an image, under real podman."""

import shutil

import pytest

from support.environment import tool
from support.farm import wait_for

IMAGE = "localhost/harrow-test"


@pytest.fixture(scope="module", autouse=True)
def image(podman, tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    shutil.copy(tool("busybox"), folder)
    steps = ["FROM scratch", "COPY busybox /bin/", 'RUN ["/bin/busybox", "--install", "/bin"]', "RUN echo boxed >/mark"]
    (folder / "Containerfile").write_text("\n".join([*steps, 'ENTRYPOINT ["false"]']))
    podman("build", "--network=none", "--tag", IMAGE, folder)


@pytest.fixture
def farm(bare_farm, podman):
    options = ["--container-engine=podman", "--container-option=--network=none"]
    bare_farm.add_agent("a1", *options, slots=2, variables=podman.variables)
    return bare_farm


def containers(podman, *options):
    return podman("ps", "--quiet", *options).split()


def test_prepare_and_a_task_run_in_the_image_and_see_nothing_else_of_the_host(farm, podman):
    script = f"""
        cat /mark "$HARROW_ENV/made"; echo kept > file
        for path in {farm.root}/a1/credential {farm.scratch}; do [ ! -e "$path" ] || exit 1; done
        echo '{{"outcome": "pass", "metrics": {{"ms": 3}}}}' > "$HARROW_RESULTS"
    """
    farm.suite("s", script, prepare='cp /mark "$HARROW_ENV/made"', results="harrow-jsonl", artifacts=["file"])

    farm.submit(f"runs: [{{suite: s, image: {IMAGE}}}]", "--wait")

    assert (farm.out("logs", "last"), farm.results()["s"]["metrics"]) == ("boxed\nboxed", {"ms": 3})
    assert [artifact["path"] for artifact in farm.json("artifacts", "last")] == ["file"]
    assert containers(podman, "--all") == []


def test_a_failure_and_a_crash_are_told_apart(farm):
    farm.suite("s", '[ "$HARROW_MODEL" = fails ] && exit 1; kill -SEGV $$', ["fails", "crashes"])

    farm.submit(f"runs: [{{suite: s, image: {IMAGE}, retries: 0}}]", "--wait", code=1)

    assert farm.outcomes() == {"fails": "fail", "crashes": "crash"}


@pytest.mark.parametrize("ending", ["timeout", "cancel", "killed agent"])
def test_a_container_that_ignores_sigterm_is_removed(farm, podman, ending):
    farm.suite("s", "trap '' TERM; echo up; while :; do sleep 1; done", timeout="10s" if ending == "timeout" else "1h")
    job = farm.submit(f"runs: [{{suite: s, image: {IMAGE}, retries: 0}}]")
    wait_for(lambda: containers(podman), "the container")

    if ending == "killed agent":
        farm.agents["a1"].kill()
    if ending != "timeout":
        farm.run("cancel", job)
    if ending == "killed agent":
        assert containers(podman)
        farm.agents["a1"].start()

    farm.run("wait", job, code=1 if ending == "timeout" else 3)
    wait_for(lambda: not containers(podman, "--all"), "the container to be removed")
    assert farm.outcomes(job) == {"s": "timeout" if ending == "timeout" else "not_run"}
