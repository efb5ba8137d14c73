"""Pools under real Slurm."""

import pytest

from support import hosts
from support.farm import Farm, wait_for
from support.slurm import running_cluster


@pytest.fixture
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("slurm")) as cluster:
        yield cluster


@pytest.fixture
def farm(tmp_path, cluster):
    with Farm(tmp_path) as farm:
        farm.environment |= cluster.variables
        farm.coordinator.start()
        yield farm


def add_pool(farm, *options, partition="main", variables=None):
    node = ["--work-dir", farm.root, "--agent-program", farm.agent_wrapper(**variables or {})]
    return farm.run("pool", "add", "p", "--partition", partition, "--leave-when-idle", "2s", *node, *options)


def await_nothing_left(farm, cluster):
    wait_for(lambda: not cluster.jobs() and not farm.json("agents"), "the pool to shrink to nothing")
    assert farm.json("pool", "list")[0]["allocations"] == []


def test_a_pool_grows_from_nothing_survives_scancel_and_shrinks_to_nothing(farm, cluster):
    add_pool(farm, "--max-agents", 2, "--cpu-slots", 2)
    farm.suite("s", 'echo "$SLURM_JOB_ID" >> "$SCRATCH/started"; await go', [f"m{n}" for n in range(12)])
    assert cluster.jobs() == []

    job = farm.submit("runs: [{suite: s, retries: 0, gate: strict}]")
    victim, *_ = farm.await_lines("started", 4)
    assert len(cluster.jobs()) == 2
    cluster.ask("scancel", victim)
    assert len(set(farm.await_lines("started", 6))) == 3
    farm.release("go")

    farm.run("wait", job)
    assert list(farm.outcomes(job).values()) == ["pass"] * 12
    await_nothing_left(farm, cluster)
    assert not list(farm.root.glob("harrow-agent-*"))


def test_each_agent_uses_only_the_card_of_its_allocation(farm, cluster):
    host = hosts.a100(farm.root / "host", cards=2)
    cards = ["--gpus", "fake:1", "--label", "arch=sm_80", f"--agent-option=--host-root={host.root}"]
    add_pool(farm, "--max-agents", 3, *cards, variables=host.variables)
    farm.suite("s", 'echo "$CUDA_VISIBLE_DEVICES" >> "$SCRATCH/cards"; await go', ["a", "b", "c"])

    job = farm.out("submit", "--suite", "s", "--runner", "arch=sm_80")

    assert sorted(farm.await_lines("cards", 2)) == sorted(pin["CUDA_VISIBLE_DEVICES"] for pin in host.pins)
    wait_for(lambda: "pending (Resources)" in farm.out("pool", "list"), "the third agent to wait for a card")
    farm.release("go")
    farm.run("wait", job)
    await_nothing_left(farm, cluster)


def test_slurms_refusal_is_shown(farm):
    assert "nvalid partition" in add_pool(farm, "--max-agents", 1, partition="typo").stderr
    farm.suite("s", "true")

    job = farm.out("submit", "--suite", "s")

    wait_for(lambda: "nvalid partition" in farm.out("show", job), "show to give Slurm's reason")
