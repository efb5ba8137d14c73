"""Fixtures that run the real programs. HARROW_BIN names their folder; the default is build/release/bin."""

import pytest

from support.farm import Farm

pytest_plugins = ["support.skips"]


@pytest.fixture
def bare_farm(tmp_path):
    """A coordinator with no agent."""
    with Farm(tmp_path) as farm:
        farm.coordinator.start()
        yield farm


@pytest.fixture
def farm(bare_farm):
    """A coordinator, and the agent `a1` with two CPU slots."""
    bare_farm.add_agent("a1", slots=2)
    return bare_farm


@pytest.fixture
def no_farm(tmp_path):
    """Only the CLI, with a home of its own. A local farm that the test starts is stopped afterwards."""
    with Farm(tmp_path) as farm:
        yield farm
        farm.run("down")
