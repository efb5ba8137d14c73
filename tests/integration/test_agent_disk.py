"""An agent that runs out of disk makes room, or pauses until there is some, and blames no model."""

import hashlib
import os

import pytest

from support.disks import small_disk
from support.farm import wait_for

MIB = 1 << 20


@pytest.fixture
def disk(bare_farm):
    """A file system of 32 MiB and 2,000 inodes, where the agent `a1` keeps its data."""
    agent = bare_farm.define_agent("a1", "--min-free", "8MiB")
    with small_disk(agent, "size=32m,nr_inodes=2000") as folder:
        yield folder


def add_agent(farm, *options):
    agent = farm.agents["a1"]
    agent.options += options
    agent.join()
    return agent


def fill(path, mib):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(mib * MIB))
    return path


def reason(farm):
    return farm.json("agents")[0]["reason"]


def test_an_agent_pauses_with_a_reason_and_resumes_by_itself(bare_farm, disk):
    farm = bare_farm
    agent = add_agent(farm)
    farm.suite("s", "true")
    ballast = fill(disk / "ballast", 28)
    farm.await_agent("a1", "paused")
    assert f"the disk of {agent.data} is full" in reason(farm) and "under 8 MiB" in reason(farm)
    farm.run("submit", "--suite", "s")
    assert farm.json("attempts", "last") == []

    ballast.unlink()

    farm.run("wait", "last")
    assert farm.agent_state("a1") == "online"


def test_an_agent_that_starts_short_of_inodes_is_paused_from_the_first(bare_farm, disk):
    agent = add_agent(bare_farm)
    agent.stop()
    for number in range(1500):
        (disk / f"empty-{number}").touch()

    agent.spawn("harrow-agent", agent.options, {})

    assert wait_for(lambda: {bare_farm.agent_state("a1")} - {"offline"}, "the agent") == {"paused"}
    assert "inodes free" in reason(bare_farm)


def test_old_environments_go_first_and_then_the_oldest_of_its_own_cache(bare_farm, disk):
    farm = bare_farm
    agent = add_agent(farm)
    farm.suite("big", "true", prepare=f'head -c {6 * MIB} /dev/zero >"$HARROW_ENV/bulk"')
    farm.suite("small", "true")
    for suite in ("big", "small"):
        farm.run("submit", "--suite", suite, "--wait")
    old, new = fill(disk / "cache/old/weights", 6), fill(disk / "cache/new/weights", 6)
    os.utime(old.parent, (0, 0))

    fill(disk / "ballast", 8)
    wait_for(lambda: not list(disk.glob("store/env-*")), "the environment to be evicted")
    assert old.exists()
    fill(disk / "more-ballast", 6)
    wait_for(lambda: not old.exists(), "the cache to be evicted from")

    farm.run("submit", "--suite", "small", "--wait")
    assert new.exists()
    assert "taking no work" not in agent.log.read_text()


def test_a_cache_that_was_given_is_left_alone(bare_farm, disk):
    add_agent(bare_farm, "--cache", bare_farm.agents["a1"].data / "cache")
    weights = fill(disk / "cache/weights", 28)
    bare_farm.await_agent("a1", "paused")
    assert weights.exists()


def test_nothing_is_evicted_from_under_a_running_attempt(bare_farm, disk):
    farm = bare_farm
    add_agent(farm)
    farm.suite("s", f'head -c {28 * MIB} /dev/zero >"$HARROW_CACHE/weights"; await go; test -s "$HARROW_CACHE/weights"')
    farm.run("submit", "--suite", "s")
    farm.await_agent("a1", "paused")
    farm.release("go")

    farm.run("wait", "last")
    farm.await_agent("a1", "online")
    assert len(farm.json("attempts", "last")) == 1


def test_a_failure_on_a_full_disk_is_not_the_models(bare_farm, disk):
    farm = bare_farm
    agent = add_agent(farm)
    script = f'[ -e "$SCRATCH/roomy" ] || exec cat /dev/zero >{agent.data}/ballast 2>/dev/null'
    farm.suite("s", script, confined=False)
    farm.run("submit", "--suite", "s", "--retries", "0")
    farm.await_agent("a1", "paused")
    wait_for(lambda: farm.json("attempts", "last")[0]["outcome"] == "error", "the report")
    farm.release("roomy")

    (disk / "ballast").unlink()

    farm.run("wait", "last")
    first, second = farm.json("attempts", "last")
    assert "is full" in first["message"] and second["outcome"] == "pass"
    assert farm.results()["s"]["verdict"] == "ok"


def test_an_attempts_scratch_files_do_not_cost_the_cache(bare_farm, disk):
    farm = bare_farm
    agent = add_agent(farm)
    weights = fill(disk / "cache/weights", 2)
    farm.suite("s", f"head -c {26 * MIB} /dev/zero >dump")

    farm.run("submit", "--suite", "s", "--wait")

    farm.await_agent("a1", "online")
    assert "taking no work" in agent.log.read_text()
    assert weights.exists()


def test_a_shortage_that_has_passed_excuses_no_failure(bare_farm, disk):
    farm = bare_farm
    add_agent(farm)
    farm.suite("s", 'echo x >>"$SCRATCH/started"; await go; exit 1')
    farm.run("submit", "--suite", "s", "--retries", "0")
    farm.await_lines("started")
    ballast = fill(disk / "ballast", 28)
    farm.await_agent("a1", "paused")
    ballast.unlink()
    farm.await_agent("a1", "online")

    farm.release("go")

    farm.run("wait", "last", code=1)
    assert [attempt["outcome"] for attempt in farm.json("attempts", "last")] == ["fail"]


def with_bad_digest(report):
    digest = hashlib.sha256(b"made\n").hexdigest().encode()
    return report.replace(digest, b"?" * len(digest))


def with_huge_message(report):
    field_3_of_64_mib = b"\x1a\x80\x80\x80\x20"
    return report + field_3_of_64_mib + b"x" * (64 * MIB)


@pytest.mark.parametrize("spoil", [with_bad_digest, with_huge_message])
def test_a_result_that_the_coordinator_rejects_becomes_an_error(farm, spoil):
    agent = farm.agents["a1"]
    farm.suite("s", 'echo x >>"$SCRATCH/started"; await go; echo made >artifact', artifacts=["artifact"])
    farm.run("submit", "--suite", "s", "--retries", "0")
    farm.await_lines("started")
    farm.coordinator.kill()
    farm.release("go")
    report = agent.await_spooled_report()
    agent.kill()
    content = spoil(report.read_bytes().partition(b"\n")[2])
    report.write_bytes(
        f"{report.parent.name} {hashlib.sha256(content).hexdigest()} {len(content)}\n".encode() + content
    )

    farm.coordinator.start()
    agent.start()

    farm.run("wait", "last", code=3)
    [attempt] = farm.json("attempts", "last")
    assert attempt["outcome"] == "error" and "could not be delivered" in attempt["message"]
    wait_for(lambda: not report.exists(), "the spool to be cleared")
