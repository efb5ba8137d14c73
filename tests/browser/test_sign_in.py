"""Signing in, to read and to act, and how each ends."""

import json

from jobs import import_night
from support.farm import wait_for
from support.web import fetch


def kept(browser):
    return browser.js("return JSON.stringify([localStorage, sessionStorage, document.cookie])")


def test_a_shared_address_asks_for_a_token_or_a_link_and_then_shows_its_view(stranger, bare_farm):
    stranger.open("fleet")
    stranger.fill(token="not-a-token")
    assert stranger.texts("main [role=alert]")
    token = bare_farm.out("token", "create", "boss", "--role", "admin")

    stranger.fill(token=token)

    stranger.await_text("No agents yet")
    assert token.split("~")[3] not in kept(stranger)
    assert "Acting" not in stranger.text()
    bare_farm.run("token", "revoke", "boss")
    stranger.await_text("Sign in")
    stranger.fill(token=bare_farm.out("dashboard"))
    assert stranger.texts("h1") == ["Fleet"]

    stranger.act(lambda: stranger.push("Sign out"))
    stranger.go("jobs?state=failed")
    with stranger.another_tab():
        stranger.load(bare_farm.out("dashboard"))
        assert stranger.route == "jobs?state=failed"
    stranger.await_text("No job matches")


def test_the_link_of_the_cli_opens_a_job_and_acts_only_in_its_tab_if_it_was_asked_to(stranger, bare_farm):
    job = import_night(bare_farm, "2026-01-01", [{"model": "m", "outcome": "fail"}])
    stranger.load(bare_farm.out("dashboard", "night"))
    assert (stranger.route, stranger.driver.title) == (f"jobs/{job}", "#1 night · Harrow")
    assert "harrow dashboard --act" in stranger.ask("Accept all")
    assert "that link can only read" in stranger.confirm(token=bare_farm.out("dashboard"))

    with stranger.another_tab():
        stranger.load(link := bare_farm.out("dashboard", "--act"))
        assert (stranger.route, stranger.dialog()) == (f"jobs/{job}", "")
        assert "Acting as admin (admin)" in stranger.text()
        secret = stranger.js("return JSON.parse(Object.values(sessionStorage)[0]).secret")
    stranger.load(link)

    stranger.await_text("one that acts works once")
    assert "Acting" not in stranger.text() and secret not in kept(stranger)
    assert "AcceptResults" not in bare_farm.out("audit")
    stranger.act(lambda: stranger.push("Sign out"))
    assert "night" not in stranger.text()


def test_acting_leaves_the_sign_in_to_read_alone_and_ends_when_any_tab_signs_out(browser, farm):
    def sign_in_to_act(token):
        browser.ask("Drain")
        assert "recorded under" in browser.confirm(token=token)
        browser.dismiss()

    browser.go("fleet")
    sign_in_to_act(farm.out("token", "create", "visitor", "--role", "admin"))
    farm.run("token", "revoke", "visitor")
    browser.open("fleet")
    assert browser.texts("h1") == ["Fleet"]
    browser.act(lambda: browser.push("Stop acting"))

    sign_in_to_act(farm.coordinator.token)
    with browser.another_tab():
        browser.open("fleet")
        browser.push("Sign out")

    browser.until(lambda: browser.texts("h1") == ["Sign in"], "this tab to be signed out too")
    assert browser.js("return sessionStorage.length") == 0


def sign_in_briefly(browser, farm, is_done, **request):
    """With the shortest secret that lasts until the page has taken it. Returns what waits for its end."""
    for seconds in (1, 4, 16, 64):
        body = json.dumps({"lifetime": f"{seconds}s", **request}).encode()
        secret = json.loads(fetch(f"{browser.url}calls/OpenDashboard", farm.coordinator.token, body)[1])["secret"]
        browser.go(f"fleet?token={secret}")
        if is_done():
            break
    secret = browser.js("return JSON.parse(Object.values(sessionStorage)[0] ?? '{}').secret") or secret
    return lambda: wait_for(lambda: fetch(f"{browser.url}calls/GetCaller", secret, b"{}")[0] == 401, "its expiry")


def test_a_sign_in_expires_and_one_to_act_leaves_the_browser_reading(stranger, farm):
    browser = stranger
    browser.open("jobs")
    sign_in_briefly(browser, farm, lambda: browser.texts("h1") == ["Fleet"])()
    browser.await_text("Sign in", "expired")

    browser.click("[name=act]")
    browser.fill(token=farm.coordinator.token)
    assert "Acting as admin" in browser.text()
    browser.move_clock(3601)
    assert "Acting" not in browser.text() and browser.js("return sessionStorage.length") == 0
    assert "Sign in to act" in browser.ask("Drain")

    # The coordinator decides, also for a browser whose clock is behind.
    browser.move_clock(-7200)
    sign_in_briefly(browser, farm, lambda: "refused" not in browser.text(), may_act=True)()
    assert "recorded under admin" in browser.ask("Drain")
    assert all(map(browser.confirm().__contains__, ("expired", "Sign in to act")))
    browser.go("fleet?find=a1")
    assert (browser.texts("h1"), "Acting" in browser.text(), farm.agent_state("a1")) == (["Fleet"], False, "online")


def test_a_link_outlasts_an_outage_behind_a_tls_proxy_under_a_path(stranger, bare_farm, proxy):
    job = import_night(bare_farm, "2026-01-01", [{"model": "m", "outcome": "fail"}])
    link = bare_farm.out("dashboard", "night", "--act")
    assert link.startswith(proxy.url)
    proxy.faults = {"GetCaller": 502}
    stranger.driver.get(link)
    stranger.await_text("does not answer (HTTP 502)")
    assert stranger.route == f"jobs/{job}"

    proxy.faults = {}

    stranger.await_text("#1 night", "Acting as admin")
    stranger.ask("Accept all")
    assert stranger.confirm(reason="known") == ""
    assert [one["reason"] for one in bare_farm.json("expect", "list")] == ["known"]


def test_a_link_that_acts_is_traded_once_although_the_user_moves_on_meanwhile(stranger, bare_farm):
    stranger.open("jobs")
    link = bare_farm.out("dashboard", "--act")

    stranger.js(
        "location.href = arguments[0];"
        "addEventListener('hashchange', () => { location.hash = '#/fleet' }, { once: true })",
        link,
    )

    stranger.await_text("No agents yet", "Acting as admin")
    assert "refused" not in stranger.text()
