"""A page that looks current is, and keeps its reader's place while it changes."""

import json
import sys

from selenium.webdriver import Keys

from jobs import import_night
from support.api import Api
from support.environment import REPOSITORY


def test_jobs_show_progress_as_it_is_made_and_ride_out_a_restart(browser, farm):
    browser.follow("Jobs")
    browser.await_text("No jobs yet")
    farm.suite("s", 'await "$HARROW_MODEL"', ["a", "b"])
    farm.submit(json.dumps({"name": "<i>night", "runs": [{"suite": "s"}]}))
    browser.await_text("<i>night", "running", "0 of 2")
    browser.focus("td a")

    farm.release("a")
    browser.await_text("1 of 2")
    farm.coordinator.kill()
    browser.await_text("does not answer", "1 of 2")
    farm.coordinator.start()
    farm.release("b")

    browser.await_text("passed", "2 of 2")
    assert "does not answer" not in browser.text()
    farm.run("submit", "--suite", "s", "--name", "newer")
    browser.await_text("newer")
    browser.act(lambda: browser.press(Keys.ENTER))
    assert browser.route == "jobs/1"


def test_a_request_that_is_held_or_fails_brings_a_warning_and_then_recovery(stranger, bare_farm, proxy):
    browser, rows = stranger, [{"model": "m", "outcome": "pass"}]
    import_night(bare_farm, "2026-01-01", rows)
    browser.load(bare_farm.out("dashboard"))
    browser.go("jobs")

    proxy.faults = {"ListJobs": "hold"}
    browser.until(lambda: proxy.spoiled, "a request to be held")
    browser.move_clock(5)
    assert "so this page is as of" in browser.texts("#trouble")[0]
    import_night(bare_farm, "2026-01-02", rows, name="second")
    proxy.faults = {}
    browser.move_clock(15)
    browser.await_text("second")
    assert browser.texts("#trouble") == [""]

    for status, warning in ((500, "HTTP 500"), (404, "HTTP 404"), (200, "does not answer,")):
        proxy.faults = {"ListJobs": status}
        browser.await_text(warning, "second")
    with browser.screen(600, 150):
        assert browser.js("scrollTo(0, 1000); return scrollY") > 100
        assert browser.is_in_view("#trouble")
    proxy.faults = {}
    browser.until(lambda: browser.texts("#trouble") == [""], "the warning to go")

    proxy.faults = {"compare.js": 502, "GetCaller": 502}
    browser.click("nav [href='#/compare']")
    browser.await_text("HTTP 502")
    proxy.faults = {}
    browser.await_text("Compare two jobs")

    # That view is not live, but Show asks again.
    import_night(bare_farm, "2026-01-03", rows, name="third")
    browser.push("Show")
    browser.await_text("third")


def test_a_task_that_is_opened_early_keeps_its_newest_line_and_the_chosen_attempt_in_view(browser, farm):
    farm.suite("s", 'seq 300; await more; seq 301 600; echo "end of $HARROW_ATTEMPT"; exit 1', ["m"])
    farm.run("agent", "drain", "a1")
    job = farm.out("submit", "--suite", "s")
    unread = "const log = document.querySelector('.log'); return log.scrollHeight - log.scrollTop - log.clientHeight"
    with browser.screen(1000, 600):
        browser.go(f"jobs/{job}/task?run=s&suite=s&model=m")
        browser.await_text("It waits for a device")

        farm.run("agent", "resume", "a1")

        browser.await_text("Following the log", "300")
        assert browser.js(unread) < 2 and browser.is_in_view(".log")
        farm.release("more")
        browser.await_text("failed", "end of 2")
        assert browser.js(unread) < 2 and browser.is_in_view(".log")

        browser.focus("td a")
        top = browser.js("scrollTo(0, 120); return scrollY")
        browser.act(lambda: browser.press(Keys.ENTER))
        assert "end of 1" in browser.text()
        assert (browser.press(Keys.SHIFT), browser.js("return scrollY"), top) == ("Attempt 1", 120, 120)


def test_a_log_is_followed_to_its_end_as_a_terminal_would_show_it(browser, farm):
    script = r"""
        printf '\033[31mred\033[0m\r\n10%%\r100%%\ncaf\303'; echo started >> "$SCRATCH/started"; await more
        printf '\251\n'; await flood
        seq 200000; echo the end
    """
    farm.suite("s", script)
    job = farm.out("submit", "--suite", "s")
    farm.await_lines("started")
    browser.go(f"jobs/{job}")
    browser.act(lambda: (browser.focus("td a"), browser.press(Keys.ENTER)))
    browser.await_text("Following the log", "100%")

    farm.release("more")
    browser.until(lambda: browser.texts(".log") == ["red\n100%\ncafé\n"], "the letter that was cut in two")
    farm.release("flood")

    browser.await_text("This is its end", "the end", "passed")
    assert len(browser.texts(".log")[0]) < 1_100_000
    assert browser.driver.execute_script("return document.querySelector('.log').scrollTop") > 0


def test_the_log_of_a_task_that_was_split_has_every_batch(browser, farm):
    names = [f"T::t{number:02}" for number in range(20)]
    harness = REPOSITORY / "tests/integration/stand_ins/selecting_harness.py"
    farm.suite("s", f"exec {sys.executable} -I -S {harness}", ["m"], results="harrow-jsonl", selects="cases")
    farm.write("scratch/cases.json", json.dumps({"m": dict.fromkeys(names, "pass")}))
    cases = [{"name": name, "outcome": "OUTCOME_PASS", "seconds": 4} for name in names]
    task = {"suite": "s", "model": "m", "seconds": 81, "cases": cases}
    Api(farm.coordinator.token).call("ImportJob", name="ci", tasks=[task], format="RESULT_FORMAT_HARROW_JSONL")
    job = farm.out("submit", "--suite", "s", "--name", "ci", "--wait")
    assert len(farm.lines("processes")) > 1

    browser.go(f"jobs/{job}/task?run=s&suite=s&model=m")

    assert all(map(browser.texts(".log")[0].__contains__, names))
    assert "Following" not in browser.text()
