"""Trouble with a host or its link, none of which may reach a verdict."""

import shutil
import signal
import socket
import subprocess
import time

import pytest

from support import hosts
from support.farm import PATIENCE, is_running, wait_for
from support.relay import Relay


@pytest.mark.parametrize("containment", ["auto", "subreaper"])
def test_a_copy_of_an_agent_is_turned_away_and_leaves_the_originals_tasks_alone(bare_farm, containment):
    farm = bare_farm
    farm.coordinator.stop()
    farm.coordinator.start("--lease-timeout", "10s")
    original = farm.add_agent("a1", "--containment", containment)
    farm.suite("s", 'echo $$ >>"$SCRATCH/started"; await go')
    job = farm.out("submit", "--suite", "s")
    [task] = farm.await_lines("started")
    copy = farm.define_agent("copy", "--containment", containment)
    subprocess.run(["cp", "-a", original.data, copy.data], check=True)

    copy.spawn("harrow-agent", copy.options, {})

    assert copy.process.wait(PATIENCE) == 1
    assert "one data directory is a copy of the other" in copy.log.read_text()
    assert is_running(task)
    farm.release("go")
    farm.run("wait", job)
    assert farm.results(job)["s"]["attempts"] == 1

    copy.join()
    assert [agent["state"] for agent in farm.json("agents")] == ["online", "online"]


def test_a_successor_takes_over_from_an_agent_that_has_fallen_silent(bare_farm):
    farm = bare_farm
    farm.coordinator.stop()
    farm.coordinator.start("--lease-timeout", "5s")
    frozen = farm.add_agent("a1")
    successor = farm.define_agent("successor")
    shutil.copytree(frozen.data, successor.data)
    frozen.send(signal.SIGSTOP)

    successor.spawn("harrow-agent", successor.options, {})

    wait_for(lambda: "online at" in successor.log.read_text(), "the successor")
    frozen.kill()


@pytest.mark.parametrize("has_restarted", [False, True])
@pytest.mark.parametrize("damage", ["emptied", "deleted", "changed"])
def test_a_damaged_copy_of_a_suite_is_mended_before_it_is_used(bare_farm, damage, has_restarted):
    farm = bare_farm
    agent = farm.add_agent("a1")
    farm.suite("s", "echo real; exit 1")
    farm.run("submit", "--suite", "s", "--wait", code=1)
    [script] = agent.data.glob("store/suite-*/run.sh")
    script.chmod(0o755)
    if damage == "deleted":
        script.unlink()
    else:
        script.write_text("" if damage == "emptied" else script.read_text().replace("exit 1", "exit 0"))
    if has_restarted:
        agent.stop()
        agent.start()

    farm.run("submit", "--suite", "s", "--retries", "0", "--wait", code=1)

    assert farm.out("logs", "last") == "real"


def test_time_in_which_the_agent_was_stopped_is_no_part_of_a_timeout(bare_farm):
    farm = bare_farm
    agent = farm.add_agent("a1")
    farm.suite("s", 'echo x >>"$SCRATCH/started"; await go; head -c 1000000 /dev/zero', timeout="5s")
    job = farm.out("submit", "--suite", "s", "--retries", "0")
    farm.await_lines("started")
    overdue = time.monotonic() + 5.5

    agent.send(signal.SIGSTOP)
    farm.release("go")
    wait_for(lambda: time.monotonic() > overdue, "the timeout to pass")
    agent.send(signal.SIGCONT)

    farm.run("wait", job)


def test_a_path_that_is_too_long_to_open_harms_nothing(bare_farm):
    farm = bare_farm
    agent = farm.add_agent("a1")
    dig = "python3 -c \"import os; [(os.mkdir(n), os.chdir(n)) for n in ['d' * 250] * 18]; open('file', 'w')\""
    farm.suite("s", f"echo x >kept; {dig}", prepare=f'cd "$HARROW_ENV"; {dig}', artifacts=["kept", "**/file"])

    farm.run("submit", "--suite", "s", "--retries", "0", "--wait")

    assert [artifact["path"] for artifact in farm.json("artifacts", "last")] == ["kept"]
    assert "1 artifact not kept" in farm.out("logs", "last", "s")
    wait_for(lambda: not list(agent.data.glob("*/*/work/d*")), "the folder to go")
    # Python could not remove it.
    subprocess.run(["rm", "-r", *agent.data.glob("store/env-*/env/d*")], check=True)


def test_a_superseding_job_starts_once_the_old_ones_processes_have_ended(bare_farm):
    farm = bare_farm
    farm.add_agent("a1", slots=2)
    script = """
        [ "$HARROW_JOB" = 1 ] || exec test ! -e "/proc/$(cat "$SCRATCH/old")"
        trap '' TERM; echo $$ >>"$SCRATCH/old"; await never
    """
    farm.suite("s", script)
    job = "{concurrency: {group: g, cancel_in_progress: true}, runs: [{suite: s, retries: 0}]}"
    farm.submit(job)
    farm.await_lines("old")

    farm.submit(job, "--wait")


def test_artifacts_with_the_longest_names_are_downloaded_through_a_cut(bare_farm):
    farm = bare_farm
    farm.add_agent("a1")
    name = "n" * 255
    farm.suite("s", f"head -c 3000000 /dev/urandom >{name}; cp {name} $SCRATCH", artifacts=["n*"])
    job = farm.out("submit", "--suite", "s", "--wait")

    with Relay(farm.coordinator.address, cut_after=1_500_000) as relay:
        token = farm.coordinator.token.replace(farm.coordinator.address, relay.address)
        said = farm.run("artifacts", job, "--output", "out", variables={"HARROW_TOKEN": token}).stderr

    [copy] = (path for path in (farm.root / "out").rglob("*") if path.is_file())
    assert (copy.name, copy.read_bytes()) == (name, (farm.scratch / name).read_bytes())
    assert "trying again" in said


def test_an_upload_gets_through_a_link_that_cannot_carry_a_megabyte_at_once(bare_farm):
    farm = bare_farm
    with Relay(farm.coordinator.address, cut_after=500_000, cuts=1000) as relay:
        agent = farm.add_agent("a1", "--coordinator", relay.address)
        farm.suite("s", "head -c 2000000 /dev/urandom >wheel", artifacts=["wheel"])

        job = farm.out("submit", "--suite", "s", "--wait")

        assert [artifact["size"] for artifact in farm.json("artifacts", job)] == [2_000_000]
        assert "was cut off" in agent.log.read_text()
        agent.stop()


def test_a_proxy_for_downloads_is_not_used_to_reach_the_coordinator(bare_farm):
    farm = bare_farm
    # A name for this host that does not look like loopback.
    address = farm.coordinator.address.replace("127.0.0.1", "[::ffff:127.0.0.1]")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        proxy = f"http://127.0.0.1:{silent.getsockname()[1]}"
        farm.add_agent("a1", "--coordinator", address, variables={"https_proxy": proxy, "no_proxy": ""})
    farm.suite("s", 'echo "$https_proxy"')

    assert farm.out("logs", farm.out("submit", "--suite", "s", "--wait")) == proxy


@pytest.mark.parametrize(
    ("sizes", "outcome"), [({"large": 170, "small": 1}, "crash"), ({"large": 110, "small": 70}, "pass")]
)
def test_in_a_container_that_would_die_as_a_whole_only_the_largest_task_is_ended(bare_farm, sizes, outcome):
    farm = bare_farm
    host = hosts.Host(farm.root / "host")
    for name, text in {"oom.group": 1, "max": 200 << 20, "stat": "anon 0"}.items():
        host.write(f"sys/fs/cgroup/memory.{name}", f"{text}\n")
    farm.add_agent("a1", *host.options, slots=2)
    for model, mib in sizes.items():
        farm.write(
            f"scratch/{model}.py",
            f"""
            import os, time
            held = b"x" * ({mib} << 20)
            print(os.getpid(), file=open("{farm.scratch}/{model}", "a"), flush=True)
            while not os.path.exists("{farm.scratch}/go"):
                time.sleep(0.02)
        """,
        )
    farm.suite("s", 'exec python3 "$SCRATCH/$HARROW_MODEL.py"', list(sizes))
    job = farm.out("submit", "--suite", "s", "--retries", "0")
    large, _ = (farm.await_lines(model)[0] for model in sizes)

    host.write("sys/fs/cgroup/memory.stat", f"anon {190 << 20}\nshmem 0\n")

    wait_for(lambda: not is_running(large), "the large task to end")
    host.write("sys/fs/cgroup/memory.stat", "anon 0\n")
    farm.release("go")
    farm.run("wait", job, code=int(outcome == "crash"))
    assert farm.outcomes(job) == {"large": outcome, "small": "pass"}
