import pytest

from browser import Browser, start_chromium


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    with start_chromium(tmp_path_factory.mktemp("profile")) as driver:
        yield driver


@pytest.fixture
def stranger(chromium, bare_farm):
    """A browser that has not signed in."""
    browser = Browser(chromium, bare_farm)
    yield browser
    # Whatever the test showed, nothing became markup, and nothing came from elsewhere.
    assert browser.texts("main img, main script") == []
    loaded = chromium.execute_script("return performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert [url for url in loaded if not url.startswith(browser.url)] == []
    assert browser.faults() == []
    chromium.execute_script("localStorage.clear()")
    chromium.get("about:blank")


@pytest.fixture
def browser(stranger):
    stranger.sign_in()
    return stranger
