"""Each action, tried from the page with each role."""

import pytest

from jobs import TAG, import_night
from support import hosts
from support.farm import wait_for
from support.nightly import Nightly
from support.scripted import night, scripted


@pytest.fixture
def tokens(bare_farm):
    roles = {"guest": "viewer", "dev": "submitter", "other": "submitter", "boss": "admin"}
    return {name: bare_farm.out("token", "create", name, "--role", role) for name, role in roles.items()}


def ask_as(browser, token, action, within=""):
    """Signs in to act from the action's own dialog, and returns what that says next."""
    if "Acting as" in browser.text():
        browser.act(lambda: browser.push("Stop acting"))
    assert "Sign in to act" in browser.ask(action, within)
    return browser.confirm(token=token)


def refusal_of(browser, token, action):
    said = ask_as(browser, token, action)
    assert "Sign in to act" in said
    browser.dismiss()
    return said


def do_as(browser, token, action, within="", **fields):
    """Returns what the dialog said beforehand."""
    said = ask_as(browser, token, action, within)
    assert browser.confirm(**fields) == ""
    return said


def actors(farm, call):
    return [entry["actor"] for entry in reversed(farm.json("audit")) if entry["action"] == call]


def test_a_submitter_cancels_its_own_jobs_an_admin_any_and_both_rerun(browser, farm, tokens):
    farm.suite("s", '[ "$HARROW_MODEL" = quick ] || await go', ["quick", "stuck"])
    farm.run("submit", "--suite", "s", variables={"HARROW_TOKEN": tokens["dev"]})
    browser.go("jobs/1")
    browser.await_text("1 of 2 tasks")

    assert "can only read" in refusal_of(browser, tokens["guest"], "Cancel")
    assert "submitted this job (dev)" in refusal_of(browser, tokens["other"], "Cancel")
    do_as(browser, tokens["dev"], "Cancel")
    browser.await_text("Cancelled #1", "cancelled by dev")

    assert "can only read" in refusal_of(browser, tokens["guest"], "Rerun failures")
    do_as(browser, tokens["other"], "Rerun failures")
    browser.await_text("rerun of #1", "by other", "0 of 1 task")
    do_as(browser, tokens["boss"], "Cancel")
    farm.release("go")
    do_as(browser, tokens["boss"], "Rerun failures")
    browser.await_text("rerun of #2", "passed")
    browser.go("jobs/1/task?run=s&suite=s&model=quick")
    browser.await_text("partial rerun #2 \N{EN DASH} cancelled")
    browser.ask("Rerun")
    browser.confirm()
    browser.await_text("#4", "passed")

    assert farm.outcomes("4") == {"quick": "pass"}
    assert (actors(farm, "CancelJob"), actors(farm, "RerunJob")) == (["dev", "boss"], ["other", "boss", "boss"])


def test_a_submitter_accepts_its_own_slowdowns_and_only_an_admin_failures(browser, farm, tokens):
    scripted(farm, ["slow", "broken", "worse"])
    for _ in range(3):
        night(farm, slow=100, broken=100, worse=100)
    farm.write("scratch/plan", "slow 150\nbroken oom\nworse wrong\n")
    farm.run("submit", "--suite", "s", "--name", "nightly", "--wait", code=1, variables={"HARROW_TOKEN": tokens["dev"]})
    browser.go("jobs/4")
    browser.await_text("Slower: 1 task", "150 +50.0%", "100 from job", "this job")

    assert "can only read" in refusal_of(browser, tokens["guest"], "Accept all")
    assert "job 4 is dev's" in refusal_of(browser, tokens["other"], "Accept all")
    assert "only an admin can accept failures" in refusal_of(browser, tokens["dev"], "Accept")
    assert all(map(browser.ask("Accept all").__contains__, ("1 slowdown", "slow ms +50.0%", "leaves 2 failures")))
    assert "Give a reason" in browser.confirm(reason=" ")
    assert actors(farm, "AcceptResults") == []
    assert browser.confirm(reason="a slower kernel") == ""
    browser.await_text("Accepted 1 slowdown", "accepted by dev", "Accept for everyone", "cannot be bisected")

    said = do_as(browser, tokens["boss"], "Accept", "//section[@class = 'card'][contains(., 'oom')]", reason=TAG)

    assert "broken" in said and "worse" not in said
    assert [(one["model"], one["reason"]) for one in farm.json("expect", "list")] == [("broken", TAG)]
    assert actors(farm, "AcceptResults") == ["dev", "boss"]
    browser.open("jobs/4")
    [accepted] = browser.texts(".card:not(:has(button)) .accepted")
    assert accepted.startswith("Accepted by boss on ") and accepted.endswith(TAG)
    assert len(browser.texts(".card button")) == 1
    browser.ask("Accept for everyone")
    browser.confirm(reason="agreed")
    browser.until(lambda: "Accept for everyone" not in browser.text(), "the button to go")
    browser.follow("broken")
    assert browser.texts(".accepted") == [accepted] and "Accept…" not in browser.texts("button")
    rows = [{"model": "file", "case": why, "outcome": "fail", "message": why} for why in ("oom", "nan")]
    browser.go(f"jobs/{import_night(farm, '2026-01-01', rows)}")
    assert "expect this: 1 result." in browser.ask("Accept", "//section[@class = 'card'][contains(., 'nan')]")
    browser.confirm(reason="one cause")
    assert [one["case"] for one in farm.json("expect", "list") if one["model"] == "file"] == ["nan"]
    assert "fail: nan" in farm.out("audit")
    browser.follow("file \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} nan")
    browser.await_text("1 of 2 cases accepted by boss")


def test_nothing_is_done_that_was_not_confirmed_as_it_stands(browser, farm, tokens):
    browser.go("fleet")
    ask_as(browser, tokens["boss"], "Drain")

    browser.repeat_enter()
    browser.click_again("dialog [type=submit]")

    assert "takes no new work until" in browser.dialog()
    assert actors(farm, "DrainAgent") == []


def test_cancelling_a_job_that_has_just_ended_leaves_its_bisection_running(browser, farm, tokens):
    nightly = Nightly(farm, ["a"])
    nightly.run(0)
    nightly.add_commits(2, {1: ["a fails no-kernel"]})
    farm.suite("test", '[ "$HARROW_JOB" = 2 ] && await go || await never; exit 1', ["a"])
    browser.go(f"jobs/{farm.out('submit', nightly.file(bisect={'budget': '1h'}))}")
    ask_as(browser, tokens["boss"], "Cancel")
    farm.release("go")
    wait_for(lambda: (farm.json("show", 2)["bisection"] or {}).get("searches"), "the bisection to start")

    assert browser.confirm() == ""

    browser.await_text("#2 had already ended")
    bisection = farm.json("show", 2)["bisection"]
    assert (bisection["is_running"], bisection["reason"]) == (True, "")


def test_a_bisection_is_started_and_stopped_and_its_culprit_shown_with_the_cause(browser, farm, tokens):
    nightly = Nightly(farm, ["a"])
    nightly.run(0)
    nightly.add_commits(2, {1: ["a fails no-kernel"]})
    browser.go(f"jobs/{nightly.run(1)}")
    farm.release("hold")

    assert "can only read" in refusal_of(browser, tokens["guest"], "Bisect")
    do_as(browser, tokens["dev"], "Bisect", hours="2")
    browser.await_text("Culprits so far", "of 2 h 0 min")
    assert "can only read" in refusal_of(browser, tokens["guest"], "Stop bisecting")
    ask_as(browser, tokens["other"], "Stop bisecting")
    assert "belongs to dev" in browser.confirm()
    browser.dismiss()
    do_as(browser, tokens["dev"], "Stop bisecting")
    browser.await_text("cancelled by dev")
    farm.release("go")
    do_as(browser, tokens["boss"], "Bisect")

    culprit = f"commit {nightly.commits[1][:12]} (Change <b>1</b> @all)"
    browser.until(lambda: culprit in "".join(browser.texts(".card .problem")), "the culprit")
    assert actors(farm, "BisectJob") == ["dev", "boss"]
    browser.follow(nightly.commits[2][:12])
    browser.await_found("#2 nightly")


def test_only_an_admin_drains_a_host_or_restores_a_quarantined_card(browser, bare_farm, tokens):
    farm = bare_farm
    host = hosts.mi300x(farm.root / "host", 2)
    farm.add_agent("gpu", *host.options, slots=0, variables=host.variables)
    farm.run("device", "quarantine", "gpu", 1, "--reason", "<s>smoke</s>")
    browser.go("fleet")
    [_, out] = browser.texts(".agent tbody tr")
    assert all(part in out for part in ("card 1", host.ids[1], "gfx942", "quarantined", "<s>smoke</s>"))

    for action, fields, shown in (
        ("Restore", {}, "2 idle"),
        ("Drain", {"reason": "new kernel"}, "draining by boss: new kernel"),
        ("Resume", {}, "online"),
    ):
        assert "can only read" in refusal_of(browser, tokens["guest"], action)
        assert "Only an admin" in refusal_of(browser, tokens["dev"], action)
        do_as(browser, tokens["boss"], action, **fields)
        browser.await_text(shown)

    assert [actors(farm, call) for call in ("RestoreDevice", "DrainAgent", "ResumeAgent")] == [["boss"]] * 3
