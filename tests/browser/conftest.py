import pytest

from browser import Browser, start_chromium
from jobs import TAG
from proxy import Proxy
from support.web import address_of


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    with start_chromium(tmp_path_factory.mktemp("profile")) as driver:
        yield driver


@pytest.fixture
def stranger(chromium, bare_farm):
    """A browser that has not signed in."""
    browser = Browser(chromium, address_of(bare_farm))
    yield browser
    # Whatever the test showed, nothing became markup, and nothing came from elsewhere.
    assert browser.texts("main img, main script") == []
    loaded = chromium.execute_script("return performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert [url for url in loaded if not url.startswith(browser.url)] == []
    assert browser.faults() == []
    chromium.execute_script("localStorage.clear(); sessionStorage.clear()")
    chromium.get("about:blank")


@pytest.fixture
def browser(stranger, bare_farm):
    """One that has signed in to read, and shows the first page."""
    stranger.load(bare_farm.out("dashboard"))
    return stranger


@pytest.fixture
def proxy(stranger, bare_farm):
    """The coordinator is told of it, and the browser goes through it."""
    coordinator = bare_farm.coordinator
    with Proxy(bare_farm.root, coordinator.http_address) as proxy:
        coordinator.stop()
        coordinator.start("--http-url", proxy.url)
        stranger.url = proxy.url
        yield proxy


@pytest.fixture
def broken_job(farm):
    """Three models in two variants. In bf16, TAG and `late` fail alike."""
    script = """
        echo "<script>alert(1)</script> for $HARROW_MODEL"
        [ "$HARROW_AXIS_DTYPE" = f32 ] || [ "$HARROW_MODEL" = sound ] || { echo '<b>no kernel</b>'; exit 1; }
    """
    farm.suite("s", script, ["sound", TAG, "late"], axes={"dtype": ["f32", "bf16"]})
    return farm.submit("name: night\nruns: [{suite: s, matrix: {dtype: all}, retries: 0}]", "--wait", code=1)
