"""Plays the seeded simulation, and shows that its checks can fail."""

import re
import subprocess

import pytest

from support.environment import BIN

SEEDS = 1000
SHARES = 4


def simulate(*options):
    return subprocess.run([BIN / "harrow-simulation", *map(str, options)], capture_output=True, text=True, check=False)


@pytest.mark.parametrize("first", range(1, SEEDS, SEEDS // SHARES))
def test_no_seed_breaks_a_rule(first):
    played = simulate("--first", first, "--seeds", SEEDS // SHARES)

    assert played.returncode == 0, played.stdout + played.stderr
    # Seeds that never got this far would prove little.
    assert set(re.findall(r"\d+ times (.*)", played.stdout)) >= {
        "the coordinator crashes before a commit",
        "the coordinator crashes after a commit",
        "the network is partitioned",
        "a message is duplicated",
        "a lease expires",
        "a report comes too late",
        "an attempt is lost with the spool",
        "an attempt is stopped",
        "a model kills its host",
        "a card is quarantined",
        "a quarantine takes back a result",
        "a task has several cards",
        "a card is shared",
        "a task is crowded out of its card",
        "small tasks keep coming",
        "a job ends passed",
        "a job ends failed",
        "a job ends cancelled",
    }


def test_a_seed_plays_the_same_way_alone_and_after_others():
    def trace(first, seeds):
        return re.findall(r"^ *\d+\.\d{3}  .*", simulate("--first", first, "--seeds", seeds, "--trace").stdout, re.M)

    together = trace(1, 20)

    assert len(together) > 1000
    assert together == [line for seed in range(1, 21) for line in trace(seed, 1)]


@pytest.mark.parametrize(
    ("sabotage", "seeds", "rule"),
    [
        ("lying-disk", 100, "no acknowledged result is lost"),
        ("rotting-disk", 100, "every task ends once"),
        ("secretive-agent", 1000, "no device runs more than it has room for"),
        ("unobservant-agent", 200, "sharing changes no verdict"),
        ("terse-agent", 20, "the work finishes in the calm"),
    ],
)
def test_a_broken_promise_is_caught_and_its_seed_repeats_it(sabotage, seeds, rule):
    played = simulate("--sabotage", sabotage, "--seeds", seeds)

    assert played.returncode == 1
    failure = re.search(rf"^seed (\d+) breaks the rule that {rule}: .*", played.stdout, re.M)
    again = simulate("--sabotage", sabotage, "--first", failure[1], "--seeds", 1).stdout
    assert again.index("coordinator  starts") < again.index(failure[0])
