import pytest

from torch_env import prepared_torch_env


@pytest.fixture(scope="session")
def torch_env():
    return prepared_torch_env()


def pytest_itemcollected(item):
    if "torch_env" in item.fixturenames:
        item.add_marker("slow")
