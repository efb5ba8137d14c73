"""Each view of the dashboard, in a real browser."""

import json
import re
import subprocess

import pytest
from selenium.webdriver import Keys

from support import hosts
from support.cases import Cases, passing
from support.environment import BIN
from support.farm import wait_for

TAG = "<img src=x onerror=alert('#1&2')>"


def import_night(farm, date, rows, *options):
    path = farm.write("night.jsonl", "\n".join(map(json.dumps, rows)))
    return farm.out(
        "import", "--suite", "s", "--from", "harrow-jsonl", "--name", "night", "--date", date, *options, path
    )


def shell_variables(farm):
    return farm.environment | farm.cli_variables | {"PATH": str(BIN)}


@pytest.fixture
def broken_job(farm):
    """Three models in two variants. In bf16, TAG and `late` fail alike."""
    script = """
        echo "<script>alert(1)</script> for $HARROW_MODEL"
        [ "$HARROW_AXIS_DTYPE" = f32 ] || [ "$HARROW_MODEL" = sound ] || { echo '<b>no kernel</b>'; exit 1; }
    """
    farm.suite("s", script, ["sound", TAG, "late"], axes={"dtype": ["f32", "bf16"]})
    return farm.submit("name: night\nruns: [{suite: s, matrix: {dtype: all}, retries: 0}]", "--wait", code=1)


def test_a_shared_link_asks_for_a_token_and_then_shows_its_view(stranger, bare_farm):
    stranger.open("fleet")
    stranger.fill(token="not-a-token")
    stranger.await_text("Sign in", "token")
    assert stranger.texts("main [role=alert]")
    token = bare_farm.out("token", "create", "boss", "--role", "admin")

    stranger.fill(token=token)

    stranger.await_text("No agents yet")
    assert token.split("~")[3] not in stranger.driver.execute_script("return JSON.stringify(localStorage)")
    bare_farm.run("token", "revoke", "boss")
    stranger.await_text("Sign in")


def test_the_link_of_the_cli_opens_a_job_and_leaves_no_secret_in_the_address(stranger, farm, broken_job):
    stranger.load(farm.out("dashboard", "night"))

    assert (stranger.route, stranger.driver.title) == (f"jobs/{broken_job}", "#1 night · Harrow")
    stranger.act(lambda: (stranger.focus("#sign-out"), stranger.press(Keys.ENTER)))
    assert "night" not in stranger.text()


def test_jobs_show_progress_as_it_is_made_and_ride_out_a_restart(browser, farm):
    browser.await_text("No jobs yet")
    farm.suite("s", 'await "$HARROW_MODEL"', ["a", "b"])
    farm.submit(json.dumps({"name": "<i>night", "runs": [{"suite": "s"}]}))
    browser.await_text("<i>night", "running", "0 of 2")
    browser.focus("td a")

    farm.release("a")
    browser.await_text("1 of 2")
    farm.coordinator.kill()
    browser.await_text("does not answer", "1 of 2")
    farm.coordinator.http_address = browser.url.split("/")[2]
    farm.coordinator.start()
    farm.release("b")

    browser.await_text("passed", "2 of 2")
    assert "does not answer" not in browser.text()
    assert browser.press(Keys.SHIFT) == "#1 <i>night"
    browser.fill(name="other")
    assert (browser.route, "No job has" in browser.text()) == ("jobs?name=other", True)


def test_a_job_groups_its_new_failures_by_cause_and_leads_to_their_logs(browser, farm, broken_job):
    browser.open("jobs/last")

    [cause] = browser.texts(".card")
    assert all(part in cause for part in ("2 new failures", "<b>no kernel</b>", TAG, "late"))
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
    browser.open("jobs/last")

    browser.follow("All 7")

    assert browser.texts("td:first-child") == [f"m{n}" for n in range(1, 8)]


def test_the_link_of_one_case_among_many_leads_to_it_and_to_the_tasks_files(browser, farm):
    rows = [{"case": f"t{n}", "outcome": "fail" if n == 170 else "pass"} for n in range(200)]
    farm.write("scratch/rows", "\n".join(map(json.dumps, rows)))
    farm.suite(
        "s", 'cp "$SCRATCH/rows" "$HARROW_RESULTS"; echo x > dump.txt', results="harrow-jsonl", artifacts=["*.txt"]
    )
    farm.run("submit", "--suite", "s", "--wait", code=1)
    browser.open("jobs/last")

    browser.follow("t170")

    assert browser.texts("section:has(form) td:first-child") == ["t170"]
    [command] = browser.texts(".note code")
    subprocess.run(command, shell=True, env=shell_variables(farm), cwd=farm.root, check=True)
    assert {path.read_text() for path in (farm.root / "out").rglob("dump.txt")} == {"x\n"}


def test_lost_cases_are_counted_and_named(browser, farm):
    cases = Cases(farm)
    cases.set(passing(100))
    cases.run("passed")
    cases.set(passing(98))
    cases.run("passed")

    browser.open("jobs/1")
    browser.await_text("held to nothing")
    browser.open("jobs/2")
    browser.await_text("Lost: 2", "file::test_99", "gone; ran in job 1")
    browser.open("jobs")
    browser.await_text("2 cases lost")


def test_a_failed_prepare_leads_to_its_log(browser, farm):
    farm.suite("s", "true", prepare="echo no compiler; echo giving up; exit 1")
    farm.run("submit", "--suite", "s", "--wait", code=1)
    browser.open("jobs/last")

    browser.follow("prepare s")

    assert (browser.texts("h1"), browser.texts(".log")) == (["Log of prepare s on a1"], ["no compiler\ngiving up\n"])


def test_the_grid_puts_the_worst_first_and_is_walked_with_the_keyboard(browser, broken_job):
    browser.open(f"jobs/{broken_job}/grid")

    assert browser.texts(".grid th") == ["Model", "bf16", "f32", TAG, "late", "sound"]
    assert browser.texts(".grid .cell b") == ["✗", "✓", "✗", "✓", "✓", "✓"]
    browser.focus("form button")
    assert browser.press(Keys.TAB) == TAG
    assert browser.press(Keys.RIGHT, Keys.DOWN).startswith("late dtype=bf16: new failure")
    assert browser.press(Keys.END).startswith("late dtype=f32: ok")
    assert len(browser.texts(".grid a[tabindex='0']")) == 1
    browser.act(lambda: browser.press(Keys.ENTER))
    assert "for late" in browser.texts(".log")[0]
    browser.act(browser.driver.back)
    assert browser.press(Keys.LEFT).startswith("late dtype=bf16")

    browser.follow("2 new failures")
    assert browser.texts(".grid tbody th") == [TAG, "late"]
    browser.fill(find="<IMG")
    assert browser.texts(".grid tbody th") == [TAG]
    assert browser.driver.switch_to.active_element.get_attribute("name") == "find"
    browser.open(f"jobs/{broken_job}/grid?show=slower,new_failure")
    assert browser.texts(".grid tbody th") == [TAG, "late"]
    browser.open(f"jobs/{broken_job}/grid?show=newfailure")
    assert "newfailure" in browser.texts(".problem")[0]


def test_the_timeline_has_a_lane_for_each_device_and_opens_a_running_attempt(browser, farm):
    farm.suite("s", 'echo started >> "$SCRATCH/started"; echo "in $HARROW_MODEL"; await go', [TAG, "other"])
    job = farm.out("submit", "--suite", "s")
    farm.await_lines("started", 2)

    browser.open(f"jobs/{job}/timeline")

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

    browser.open(f"jobs/{job}/timeline")

    assert browser.texts(".lane") == ["gpu card 0", "", "gpu cpu0", "gpu cpu1"]
    assert [label.split(",")[0] for label in browser.labels(".timeline a")] == [
        "left : running in 9 GiB",
        "right : running in 9 GiB",
        *["both : running on 2 devices"] * 2,
    ]
    browser.follow("Fleet")
    browser.await_text("3 busy", "left", "right", "in 9 GiB", "on 2 devices")


def test_a_log_is_followed_to_its_end_as_a_terminal_would_show_it(browser, farm):
    script = r"""
        printf '\033[31mred\033[0m\r\n10%%\r100%%\ncaf\303'; echo started >> "$SCRATCH/started"; await more
        printf '\251\n'; await flood
        seq 200000; echo the end
    """
    farm.suite("s", script)
    job = farm.out("submit", "--suite", "s")
    farm.await_lines("started")
    browser.open(f"jobs/{job}")
    browser.act(lambda: (browser.focus("td a"), browser.press(Keys.ENTER)))
    browser.await_text("Following the log", "100%")

    farm.release("more")
    wait_for(lambda: browser.texts(".log") == ["red\n100%\ncafé\n"], "the letter that was cut in two")
    farm.release("flood")

    browser.await_text("This is its end", "the end", "passed")
    assert len(browser.texts(".log")[0]) < 1_100_000
    assert browser.driver.execute_script("return document.querySelector('.log').scrollTop") > 0


def test_a_models_history_says_since_when_it_fails_and_plots_its_metrics(browser, bare_farm):
    for day, latency in enumerate([10, 12.5, None, None], 1):
        row = {"outcome": "pass", "metrics": {"<u>ms": latency}} if latency else {"outcome": "fail", "status": "wrong"}
        import_night(bare_farm, f"2026-01-0{day}", [row | {"model": TAG}], "--set", f"commit=c{day}")
    browser.follow("Models")
    assert browser.texts(".facts a") == [TAG]
    browser.fill(suite="s", model="typo")
    assert "typo" in browser.texts(".problem")[0]

    browser.fill(model=TAG)

    assert browser.texts(".strip a") == ["✓", "✓", "✗", "✗"]
    browser.await_text("Failing since 2026-01-03 (#3); last good on 2026-01-02 (#2)", "commit: c2 → c3", "<u>ms")
    assert browser.labels(".plot a") == ["2026-01-01, #1: 10, ok", "2026-01-02, #2: 12.5, ok"]
    browser.follow("2026-01-03")
    browser.await_text("#3 night", TAG, "wrong")


def test_the_fleet_says_what_each_card_runs_and_why_one_is_out(browser, farm):
    farm.run("device", "quarantine", "a1", farm.json("agents")[0]["devices"][0]["id"], "--reason", "<s>smoke</s>")
    farm.add_agent("gone").stop()
    farm.run("pool", "add", "spare", "--partition", "gpu", "--max-agents", 0)
    farm.suite("s", "await go", [TAG])
    farm.run("submit", "--suite", "s")

    browser.follow("Fleet")

    browser.await_text("1 busy", "1 offline", "1 quarantined", "<s>smoke</s>", TAG, "spare gpu 0 of 0")
    browser.fill(find="offline")
    assert [name.split()[0] for name in browser.texts(".agent h3")] == ["gone"]


def test_a_job_is_compared_with_the_one_before(browser, bare_farm):
    for date, outcomes in {"2026-01-01": "pass fail pass", "2026-01-02": "fail pass"}.items():
        rows = zip([TAG, "mended", "dropped"], outcomes.split(), strict=False)
        import_night(bare_farm, date, [{"model": model, "outcome": outcome} for model, outcome in rows])
    browser.open("jobs/2")

    browser.await_text("Since #1", "Regressions: 1", "gate lets these through")
    browser.follow("Compare with")

    assert browser.texts("h2") == ["Regressions", "Removed", "Progressions"]
    assert browser.texts("td:first-child") == [TAG, "dropped", "mended"]
    browser.fill(old="2", new="night~1")
    assert browser.texts("td:first-child") == ["mended", TAG, "dropped"]
    browser.fill(old="99")
    assert "99" in browser.texts(".problem")[0]


@pytest.mark.parametrize("route", ["jobs/99", "jobs/%zz/grid", "nowhere", "constructor"])
def test_an_address_that_leads_nowhere_says_so(browser, route):
    browser.open(route)

    assert browser.texts("h1") == ["Nothing to show"]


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
