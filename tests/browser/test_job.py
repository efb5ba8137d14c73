"""A job's overview, grid, timeline and tasks."""

import json
import re
import subprocess

import pytest
from selenium.webdriver import Keys

from jobs import TAG, import_night
from support import hosts
from support.cases import Cases, passing, run_job
from support.environment import BIN
from support.farm import wait_for


def shell_variables(farm):
    return farm.environment | farm.cli_variables | {"PATH": str(BIN)}


def test_a_job_groups_its_new_failures_by_cause_and_leads_to_their_logs(browser, farm, broken_job):
    browser.go("jobs/last")

    [cause] = browser.texts(".card")
    assert all(part in cause for part in ("new failure: 2 tasks", "<b>no kernel</b>", TAG, "late"))
    browser.follow(TAG)
    browser.load(browser.driver.current_url)
    assert browser.texts(".log") == [f"<script>alert(1)</script> for {TAG}\n<b>no kernel</b>\n"]

    [command] = browser.texts(".facts code")
    assert "HARROW_AXIS_DTYPE=bf16" in subprocess.check_output(
        command, shell=True, env=shell_variables(farm), text=True
    )


def test_a_large_cause_leads_to_all_of_its_results_and_no_others(browser, bare_farm):
    rows = [{"model": f"m{n}", "outcome": "fail", "message": f"a & b? {n}" if n else "other"} for n in range(8)]
    import_night(bare_farm, "2026-01-01", rows)
    browser.go("jobs/last")

    browser.follow("All 7")

    assert browser.texts("td:first-child") == [f"m{n}" for n in range(1, 8)]


def test_the_link_of_one_case_among_many_leads_to_it_and_to_the_tasks_files(browser, farm):
    rows = [{"case": f"t{n}", "outcome": "fail" if n == 170 else "pass"} for n in range(200)]
    farm.write("scratch/rows", "\n".join(map(json.dumps, rows)))
    farm.suite(
        "s", 'cp "$SCRATCH/rows" "$HARROW_RESULTS"; echo x > dump.txt', results="harrow-jsonl", artifacts=["*.txt"]
    )
    farm.run("submit", "--suite", "s", "--wait", code=1)
    browser.go("jobs/last")

    browser.follow("t170")

    assert browser.texts("section:has(form) td:first-child") == ["t170"]
    [command] = browser.texts(".note code")
    subprocess.run(command, shell=True, env=shell_variables(farm), cwd=farm.root, check=True)
    assert {path.read_text() for path in (farm.root / "out").rglob("dump.txt")} == {"x\n"}


def test_artifacts_are_saved_and_never_shown_until_retention_removes_them_and_the_log(browser, farm):
    script = "echo '<script>alert(1)</script>' > page.html; seq 400000 > long.txt; echo done"
    farm.suite("s", script, ["m"], artifacts=["page.html", "long.txt"])
    farm.run("submit", "--suite", "s", "--wait")
    saved = farm.root / "saved"
    browser.driver.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(saved)})
    task = "jobs/1/task?run=s&suite=s&model=m"
    browser.go(task)

    files = {"page.html": "<script>alert(1)</script>\n", "long.txt": "".join(f"{n + 1}\n" for n in range(400000))}
    for name, content in files.items():
        browser.click(f"[aria-label='Download {name}']")
        wait_for(lambda path=saved / name, text=content: path.exists() and path.read_text() == text, name)

    assert (browser.route, len(browser.driver.window_handles)) == (task, 1)
    farm.coordinator.stop()
    farm.coordinator.start("--keep-logs", "1ms", "--keep-artifacts", "1ms")
    wait_for(lambda: farm.start("artifacts", 1).wait() != 0, "a sweep")
    browser.click("[aria-label='Download page.html']")
    browser.await_text("Could not download page.html")
    browser.open(task)
    assert "--keep-logs" in browser.texts(".problem")[0]
    assert "Attempt 1" in browser.text() and browser.texts(".log") == []


def test_pairs_and_reused_runs_are_shown_with_their_job(browser, farm):
    farm.suite("build", "true", reusable=True)
    script = """
        echo '{"outcome": "pass", "metrics": {"ms": '$HARROW_PARAM_MS'}}' >"$HARROW_RESULTS"
        echo $HARROW_PARAM_MS
    """
    farm.suite("s", script, ["m"], results="harrow-jsonl", metrics={"ms": "lower"}, params={"ms": "100"})
    run_job(farm, {"runs": [{"suite": "build"}]}, "passed")
    head = {"id": "head", "suite": "s", "params": {"ms": "130"}, "against": "base"}
    run_job(farm, {"runs": [{"suite": "build"}, head, {"id": "base", "suite": "s"}]}, "failed")

    browser.go("jobs/2")

    browser.await_text("reused from job 1", "in pairs with base", "+30.0% (", " pairs)")
    assert "job 1" in browser.texts("td a")
    browser.act(lambda: browser.click("td a[href*=head]"))
    browser.follow("Old side")
    assert browser.texts(".log") == ["100\n"]


def test_lost_cases_are_counted_and_named(browser, farm):
    cases = Cases(farm)
    cases.set(passing(100))
    cases.run("passed")
    cases.set(passing(40))
    cases.run("incomplete")

    browser.go("jobs/1")
    browser.await_text("not checked for lost cases")
    browser.go("jobs/2")
    browser.await_text("Lost: 60 cases", "gone; ran in job 1")
    browser.follow("All of them")
    assert sorted(browser.texts("[data-label=Case]")) == sorted(passing(60, first=40))
    browser.go("jobs")
    browser.await_text("60 cases lost")
    browser.go("jobs/2")
    browser.ask("Accept all")
    assert "And 50 more" in browser.confirm(token=farm.coordinator.token)
    named = {name.split()[-1] for name in browser.texts("dialog [data-label=Lost]")}
    assert len(named) == 10 and named < set(passing(60, first=40))


def test_a_failed_prepare_leads_to_its_log(browser, farm):
    farm.suite("s", "true", prepare="echo no compiler; echo giving up; exit 1")
    farm.run("submit", "--suite", "s", "--wait", code=1)
    browser.go("jobs/last")

    browser.follow("prepare s")

    assert (browser.texts("h1"), browser.texts(".log")) == (["Log of prepare s on a1"], ["no compiler\ngiving up\n"])
    browser.go("jobs/last/grid")
    browser.act(lambda: browser.click(".grid .cell"))
    browser.follow("Log of the failed prepare")
    assert browser.texts("h1") == ["Log of prepare s on a1"]


def test_the_grid_puts_the_worst_first_and_is_walked_with_the_keyboard(browser, broken_job):
    browser.go(f"jobs/{broken_job}/grid")

    assert browser.texts(".grid th") == ["Model", "bf16", "f32", TAG, "late", "sound"]
    assert browser.texts(".grid .cell b") == ["✗", "✓", "✗", "✓", "✓", "✓"]
    browser.focus("main form button")
    assert browser.press(Keys.TAB) == TAG
    assert browser.press(Keys.RIGHT, Keys.DOWN).startswith("late dtype=bf16: new failure")
    assert browser.press(Keys.END).startswith("late dtype=f32: ok")
    assert len(browser.texts(".grid a[tabindex='0']")) == 1
    browser.act(lambda: browser.press(Keys.ENTER))
    assert "for late" in browser.texts(".log")[0]
    browser.act(browser.driver.back)
    assert browser.press(Keys.LEFT).startswith("late dtype=bf16")

    with browser.screen(390, 800):
        assert browser.is_in_view(".grid tbody th a, .grid .cell")
        assert browser.drawn(".cell.bad", "after") == ["bf16", "bf16"]

    browser.follow("2 tasks newly failing")
    assert browser.texts(".grid tbody th") == [TAG, "late"]
    browser.fill(find="<IMG")
    assert browser.texts(".grid tbody th") == [TAG]
    assert browser.driver.switch_to.active_element.get_attribute("name") == "find"
    browser.go(f"jobs/{broken_job}/grid?show=slower,new_failure")
    assert browser.texts(".grid tbody th") == [TAG, "late"]
    browser.go(f"jobs/{broken_job}/grid?show=newfailure")
    assert "newfailure" in browser.texts(".problem")[0]


def test_the_timeline_has_a_lane_for_each_device_and_opens_a_running_attempt(browser, farm):
    farm.suite("s", 'echo started >> "$SCRATCH/started"; echo "in $HARROW_MODEL"; await go', [TAG, "other"])
    job = farm.out("submit", "--suite", "s")
    farm.await_lines("started", 2)

    browser.go(f"jobs/{job}/timeline")

    assert browser.texts(".lane") == [f"a1 {device['id']}" for device in farm.json("agents")[0]["devices"]]
    browser.focus(".timeline a")
    model, _ = browser.press(Keys.DOWN).split(" : running")
    assert {label.split(" : ")[0] for label in browser.labels(".timeline a")} == {TAG, "other"}
    browser.act(lambda: browser.press(Keys.ENTER))
    browser.await_text(f"in {model}")


def test_tasks_that_share_a_card_or_take_several_are_shown_on_each(browser, bare_farm):
    host = hosts.mi300x(bare_farm.root / "host", 1)
    bare_farm.add_agent("gpu", *host.options, slots=2, variables=host.variables)
    script = 'echo started >> "$SCRATCH/started"; await go'
    bare_farm.suite("parts", script, ["left", "right"], card_memory="9GiB")
    bare_farm.suite("both", script, devices=2)
    job = bare_farm.submit("runs: [{suite: parts}, {suite: both, runner: {vendor: cpu}}]")
    bare_farm.await_lines("started", 3)

    browser.go(f"jobs/{job}/timeline")

    assert browser.texts(".lane") == ["gpu card 0", "", "gpu cpu0", "gpu cpu1"]
    assert [label.split(",")[0] for label in browser.labels(".timeline a")] == [
        "left : running in 9 GiB",
        "right : running in 9 GiB",
        *["both : running on 2 devices"] * 2,
    ]
    browser.follow("Fleet")
    browser.await_text("3 busy", "left", "right", "in 9 GiB", "on 2 devices")


@pytest.mark.slow
def test_ten_thousand_tasks_make_small_pages_that_miss_no_failure(browser, bare_farm):
    farm = bare_farm
    farm.add_agent("a1", slots=4)
    axes = {"size": [f"v{n}" for n in range(10)]}
    farm.suite(
        "s", "", [f"m{n}" for n in range(1000)], axes=axes, command=["test", "{{model}}{{size}}", "!=", "m987v6"]
    )
    job = farm.submit("runs: [{suite: s, matrix: {size: all}, retries: 0}]", "--wait", code=1, patience=900)

    # In the timeline, whether the failure shares its bar depends on how long it took.
    failures = {
        "grid": r"m987 size=v6: new failure, fail$",
        "timeline": r"([\d,]+ attempts, of which 1 did not pass|m987 size=v6: fail), from ",
    }

    for tab, failure in failures.items():
        browser.open(f"jobs/{job}/{tab}")
        assert len(browser.texts("main *")) < 5000
        [label] = browser.labels("[data-arrows] a.bad")
        assert re.match(failure, label), label

    browser.open(f"jobs/{job}/grid?page=10")
    browser.await_text("901 to 1,000 of 1,000", "m999")
