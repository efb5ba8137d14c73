"""Runs with an image, against a stand-in for the engine. tests/system/ has the real podman."""

import json
import os
import signal
from pathlib import Path

import pytest

from support import hosts

STAND_IN = Path(__file__).with_name("stand_ins") / "engine.py"


def add_host(farm, engine="docker", make=hosts.Host, name="boxed", options=(), **cards):
    host = make(farm.root / f"{name}-host", **cards)
    (host.bin / engine).symlink_to(STAND_IN)
    return farm.add_agent(name, "--container-engine", engine, *host.options, *options, variables=host.variables), host


def add_host_with_both_engines(farm):
    host = hosts.Host(farm.root / "host")
    for engine in ("podman", "docker"):
        (host.bin / engine).symlink_to(STAND_IN)
    return farm.add_agent("boxed", "--container-engine", "auto", *host.options, variables=host.variables)


def break_engine(farm, engine):
    """It fails until the file that this returns is removed."""
    marker = farm.scratch / f"broken-{engine}"
    marker.touch()
    return marker


def calls(farm, verb):
    return [call for call in map(json.loads, farm.lines("engine")) if call[0] == verb]


def assert_all_removed(farm):
    assert sorted(f"--name={call[-1]}" for call in calls(farm, "rm")) == sorted(call[1] for call in calls(farm, "run"))


def test_prepare_and_tasks_run_in_the_image_and_no_secret_is_on_a_command_line(bare_farm):
    farm = bare_farm
    farm.add_agent("plain")
    add_host(farm)
    farm.run("secret", "set", "KEY", stdin=b"hunter2-hunter2")
    script = 'echo "$IMAGE after $(cat "$HARROW_ENV/made") with ${#KEY}"'
    farm.suite("s", script, ["a", "b"], prepare='echo "$IMAGE" > "$HARROW_ENV/made"', secrets=["KEY"])

    job = farm.submit("runs: [{suite: s, image: 'remote/cuda:12'}]", "--wait")

    assert farm.out("logs", job, "a") == "remote/cuda@sha256:0a after remote/cuda@sha256:0a with 15"
    assert {row["agent"] for row in farm.results(job).values()} == {"boxed"}
    assert (len(calls(farm, "run")), calls(farm, "pull")[0][-1]) == (3, "remote/cuda:12")
    assert_all_removed(farm)
    assert "hunter2" not in "".join(farm.lines("engine"))
    assert "remote/cuda:12" in farm.out("show", job)


def test_an_output_names_the_image_and_an_empty_param_means_none(bare_farm):
    farm = bare_farm
    add_host(farm)
    farm.suite("bake", 'echo "in ${IMAGE:-none}"; echo made=local:7 > "$HARROW_OUTPUTS"')
    farm.suite("use", 'echo "in $IMAGE"')
    runs = "[{suite: bake, image: '{{base}}'}, {suite: use, needs: [bake], image: '{{made}}'}]"

    job = farm.submit(f"params: {{base: '', made: unknown}}\nruns: {runs}", "--wait")

    assert [farm.out("logs", job, model) for model in ("bake", "use")] == ["in none", "in local:7"]


@pytest.mark.parametrize("ending", ["timeout", "cancel", "killed agent"])
def test_the_container_is_removed_however_the_attempt_ends(bare_farm, ending):
    farm = bare_farm
    agent, _ = add_host(farm)
    farm.suite("s", 'echo started >> "$SCRATCH/started"; await go', timeout="1s" if ending == "timeout" else "1h")
    job = farm.submit("runs: [{suite: s, image: local, retries: 0}]")
    if ending != "timeout":
        farm.await_lines("started")
    if ending == "cancel":
        farm.run("cancel", job)
    if ending == "killed agent":
        agent.kill()
        agent.start()
        farm.release("go")

    farm.run("wait", job, code={"timeout": 1, "cancel": 3, "killed agent": 0}[ending])
    agent.stop()

    assert calls(farm, "run")
    assert_all_removed(farm)


@pytest.mark.parametrize(
    ("engine", "option"), [("docker", "--gpus=device={}"), ("podman", "--device=nvidia.com/gpu=1")]
)
def test_a_container_gets_only_its_nvidia_card(bare_farm, engine, option):
    _, host = add_host(bare_farm, engine, hosts.a100, cards=2)
    card = host.pins[1]["CUDA_VISIBLE_DEVICES"]
    bare_farm.suite("s", 'echo "$NVIDIA_VISIBLE_DEVICES"')

    bare_farm.submit("runs: [{suite: s, image: local, runner: {card: 1}}]", "--wait")

    [run] = calls(bare_farm, "run")
    assert [word for word in run if word.startswith(("--gpus", "--device"))] == [option.format(card)]
    assert bare_farm.out("logs", "last") == card


def test_a_container_gets_only_its_amd_card(bare_farm):
    _, host = add_host(bare_farm, "podman", hosts.mi300, cards=2)
    bare_farm.suite("s", 'echo "$ROCR_VISIBLE_DEVICES"')

    bare_farm.submit("runs: [{suite: s, image: local, runner: {card: 1}}]", "--wait")

    [run] = calls(bare_farm, "run")
    second = max((host.root / "dev/dri").iterdir()).name
    assert {word for word in run if word.startswith("--device")} == {f"--device=/dev/dri/{second}", "--device=/dev/kfd"}
    assert bare_farm.out("logs", "last") == "0"


@pytest.mark.parametrize(
    ("engine", "make", "options", "mask"),
    [
        ("docker", hosts.a100, ['--gpus="device={ids}"'], "NVIDIA_VISIBLE_DEVICES={ids}"),
        (
            "podman",
            hosts.a100,
            ["--device=nvidia.com/gpu=0", "--device=nvidia.com/gpu=1"],
            "NVIDIA_VISIBLE_DEVICES={ids}",
        ),
        (
            "podman",
            hosts.mi300x,
            ["--device=/dev/dri/renderD128", "--device=/dev/dri/renderD129", "--device=/dev/kfd"],
            "ROCR_VISIBLE_DEVICES=0,1",
        ),
    ],
)
def test_a_container_gets_all_the_cards_of_its_task(bare_farm, engine, make, options, mask):
    add_host(bare_farm, engine, make, cards=2)
    bare_farm.suite("s", '[ -n "$MASTER_PORT" ] && env', devices=2)

    bare_farm.submit("runs: [{suite: s, image: local}]", "--wait")

    [run] = calls(bare_farm, "run")
    ids = ",".join(bare_farm.results()["s"]["devices"])
    assert sorted(word for word in run if word.startswith(("--gpus", "--device"))) == [
        o.format(ids=ids) for o in options
    ]
    assert mask.format(ids=ids) in bare_farm.out("logs", "last").splitlines()


def test_an_image_that_cannot_be_had_is_blamed_on_no_model(bare_farm):
    add_host(bare_farm)
    bare_farm.suite("s", "true")

    bare_farm.submit("runs: [{suite: s, image: misspelt}]", "--wait", code=3)

    [result] = bare_farm.results().values()
    assert result["verdict"] == "missing"
    assert "manifest unknown" in result["message"]


def test_a_moving_tag_is_one_image_for_a_job_and_the_latest_for_the_next(bare_farm):
    farm = bare_farm
    for name in ("early", "late"):
        add_host(farm, name=name)
    farm.suite("push", 'echo "$IMAGE"; echo 0b >"$SCRATCH/registry"')
    prepare = {"script": 'echo "$IMAGE" >"$HARROW_ENV/made"', "key": ["v"]}
    farm.suite("use", 'echo "$IMAGE $(cat "$HARROW_ENV/made")"', prepare=prepare, params={"v": "1"})
    use = "{suite: use, image: 'remote/cuda:latest', runner: {agent: late}"

    first = farm.submit(
        f"runs: [{{suite: push, image: 'remote/cuda:latest', runner: {{agent: early}}}}, {use}, needs: push}}]",
        "--wait",
    )
    second = farm.submit(f"runs: [{use}}}]", "--wait")

    assert set(f"{farm.out('logs', first, 'push')} {farm.out('logs', first, 'use')}".split()) == {
        "remote/cuda@sha256:0a"
    }
    assert farm.out("logs", second, "use").split() == ["remote/cuda@sha256:0b"] * 2
    assert "remote/cuda@sha256:0a" in farm.out("show", first)


def test_an_image_that_was_built_on_the_host_is_not_pulled(bare_farm):
    add_host(bare_farm)
    bare_farm.suite("s", "true")
    bare_farm.submit("runs: [{suite: s, image: 'local:7'}]", "--wait")
    assert calls(bare_farm, "pull") == []


@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_a_container_that_cannot_start_is_no_failure_but_a_command_that_is_not_found_is(bare_farm, engine):
    add_host(bare_farm, engine)
    bare_farm.suite("s", "no-such-program")

    bare_farm.submit("runs: [{suite: s, image: local-unstartable}]", "--wait", code=3)
    assert "could not run the container: error setting up" in bare_farm.results()["s"]["message"]
    bare_farm.submit("runs: [{suite: s, image: local}]", "--wait", code=1)


def test_a_docker_task_has_a_user_its_cards_cpus_and_the_hosts_shared_memory_if_asked(bare_farm):
    def make(root):
        host = hosts.a100(root)
        address = (host.root / "replies/nvidia-smi.0").read_text().splitlines()[1].split(", ")[2]
        host.pci(address[4:].lower(), local_cpulist=cpu)
        return host

    cpu = min(os.sched_getaffinity(0))
    add_host(bare_farm, make=make, options=["--container-option=--ipc=host"])
    bare_farm.suite("s", '[ -n "$USER" ]')

    bare_farm.submit("runs: [{suite: s, image: local, runner: {vendor: nvidia}}]", "--wait")

    [run] = calls(bare_farm, "run")
    assert [word for word in run if word.startswith(("--cpuset", "--shm", "--ipc"))] == [
        f"--cpuset-cpus={cpu}",
        "--ipc=host",
    ]


def test_under_podman_a_task_is_never_process_1_and_gets_its_sigterm(bare_farm):
    add_host(bare_farm, "podman")
    bare_farm.suite(
        "s", """trap 'echo bye >>"$SCRATCH/said"; exit 3' TERM; echo $PPID >>"$SCRATCH/init"; await never"""
    )
    job = bare_farm.submit("runs: [{suite: s, image: local, retries: 0}]")
    [parent] = bare_farm.await_lines("init")
    [run] = calls(bare_farm, "run")
    assert ("--init" in run) != ("/bin/sh" in run)

    if "--init" in run:
        bare_farm.run("cancel", job)
    else:
        os.kill(int(parent), signal.SIGTERM)
        bare_farm.run("wait", job, code=1)
        assert "exit code 3" in bare_farm.results()["s"]["message"]
    assert bare_farm.await_lines("said") == ["bye"]


def test_no_engine_is_called_until_a_run_has_an_image(bare_farm):
    farm = bare_farm
    agent = add_host_with_both_engines(farm)
    farm.suite("s", "true", ["a", "b"])

    farm.submit("runs: [{suite: s, runner: {containers: podman}}]", "--wait")
    agent.stop()
    agent.start()
    farm.submit("runs: [{suite: s}]", "--wait")
    assert farm.lines("engine") == []

    farm.submit("runs: [{suite: s, image: local}]", "--wait")
    assert_all_removed(farm)


def test_an_agent_whose_first_engine_does_not_work_uses_and_states_the_other(bare_farm):
    farm = bare_farm
    broken = break_engine(farm, "podman")
    agent = add_host_with_both_engines(farm)
    farm.suite("s", 'echo "$ENGINE"')

    job = farm.submit("runs: [{suite: s, image: local, retries: 0}]", "--wait")

    assert farm.out("logs", job) == "docker"
    assert "podman does not work" in farm.json("attempts", job)[0]["message"]
    assert "permission denied" in agent.log.read_text()
    broken.unlink()
    job = farm.submit("runs: [{suite: s, image: local, runner: {containers: docker}}]", "--wait")
    assert farm.out("logs", job) == "docker"


def test_an_engine_that_does_not_work_is_named_in_the_error_and_tried_again(bare_farm):
    farm = bare_farm
    broken = break_engine(farm, "docker")
    add_host(farm)
    farm.suite("s", "true")

    farm.submit("runs: [{suite: s, image: local}]", "--wait", code=3)

    [result] = farm.results().values()
    assert result["verdict"] == "missing"
    assert "no container engine works" in result["message"]
    assert "permission denied" in result["message"]
    broken.unlink()
    farm.submit("runs: [{suite: s, image: local}]", "--wait")


def test_a_killed_agent_removes_its_container_from_the_engine_that_is_not_its_first(bare_farm):
    farm = bare_farm
    break_engine(farm, "podman")
    agent = add_host_with_both_engines(farm)
    farm.suite("s", 'echo started >> "$SCRATCH/started"; await go')
    job = farm.submit("runs: [{suite: s, image: local}]")
    farm.await_lines("started")

    agent.kill()
    farm.run("cancel", job)
    agent.start()

    assert calls(farm, "run")
    assert_all_removed(farm)


def test_a_name_that_is_no_image_and_a_farm_without_an_engine_are_refused(bare_farm):
    farm = bare_farm
    farm.add_agent("plain")
    farm.suite("s", "true")

    def refusal(image):
        return farm.refusal("submit", farm.write("job.yaml", f"runs: [{{suite: s, image: '{image}'}}]"))

    assert "cannot name an image" in refusal("--privileged")
    assert "containers" in refusal("local")
