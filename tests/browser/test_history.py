"""Across jobs: the first page, a model's history, comparisons and usage."""

import datetime

from selenium.webdriver import Keys

from jobs import TAG, import_night


def test_the_first_page_and_the_job_tell_last_nights_failures_from_older_ones(browser, bare_farm):
    for days_ago in (3, 2, 1):
        old = {"outcome": "pass"} if days_ago == 3 else {"outcome": "fail", "message": "stale"}
        new = {"outcome": "fail", "message": "fresh"} if days_ago == 1 else {"outcome": "pass"}
        rows = [{"model": f"old{n}", **old} for n in range(5)]
        rows += [{"model": TAG, "case": f"t{n}", **new} for n in range(3)]
        rows += [{"model": "absent", "outcome": "error"}] * (days_ago < 3)
        import_night(bare_farm, datetime.date.today() - datetime.timedelta(days_ago), rows)
    bare_farm.suite("later", "true")
    bare_farm.run("schedule", "add", "yearly", "--suite", "later", "--cron", "0 0 29 2 *", "--queue-anyway")

    browser.await_text("night #3", "no job yet", "next at", "an import got worse")

    [news] = browser.texts(".news")
    assert "Regressions: 3 cases in 1 task" in news and "fresh" in news
    assert "stale" not in news and "Missing" not in news
    assert [label.split("; ")[1].split()[0] for label in browser.labels(".night")] == ["0", "6", "7"]
    assert browser.texts(".night b") == ["✓", "✗", "✗"]
    browser.focus(".night")
    assert browser.press(Keys.END) == browser.drawn(".night:focus", "after")[0]
    browser.act(lambda: browser.press(Keys.ENTER))
    assert browser.texts("h2")[1:3] == ["What is broken: 1 cause", "What was broken before: 2 causes"]
    browser.await_text("1 task newly failing ✗ 5 tasks still failing")
    fresh, stale, absent = browser.texts(".card")
    assert "still missing: 1 task" in absent
    assert "new failure: 3 cases in 1 task" in fresh
    assert "still failing: 5 tasks" in stale and "(#2)" in stale


def test_a_task_counts_once_as_new_however_many_new_causes_it_has(browser, bare_farm):
    def night(day, **causes):
        rows = [
            {"model": model, "case": why, "outcome": "fail" if why in causes.get(model, ()) else "pass", "message": why}
            for model in ("many", "old", "both")
            for why in ("oom", "nan", "hang", "stale")
        ]
        return import_night(bare_farm, f"2026-01-0{day}", rows)

    night(1)
    night(2, old=["stale"], both=["stale"])
    browser.go(f"jobs/{night(3, many=['oom', 'nan', 'hang'], old=['stale'], both=['stale', 'oom'])}")

    browser.await_text("2 tasks newly failing ✗ 1 task still failing")

    browser.go(f"jobs/{night(4, many=['oom', 'stale'], old=['stale'], both=['stale', 'oom'])}")
    browser.await_text("1 task newly failing ✗ 2 tasks still failing", "new failure: 1 task", "still failing: 2 tasks")


def test_a_models_history_says_since_when_it_fails_and_plots_its_metrics(browser, bare_farm):
    for day, latency in enumerate([10, 12.5, None, 11, None], 1):
        row = {"outcome": "pass", "metrics": {"<u>ms": latency}} if latency else {"outcome": "fail", "status": "wrong"}
        rows = [row | {"model": TAG}, {"model": "lost", "outcome": "error" if day > 1 else "pass"}]
        import_night(
            bare_farm, f"2026-01-0{day}", rows, "--set", f"commit=c{day}", name="pull" if day == 4 else "night"
        )
    browser.follow("Models")
    assert sorted(browser.texts(".found a")) == [TAG, "lost"]

    browser.follow(TAG)

    assert browser.texts(".strip a") == ["✓", "✓", "✗", "✓", "✗"]
    browser.await_text(
        "Failing in night since 2026-01-03 (#3); last good on 2026-01-02 (#2)", "commit: c2 → c3", "<u>ms"
    )
    assert browser.texts(".plot .date") == [f"01-0{day}" for day in range(1, 6)]
    browser.focus(".plot a")
    assert browser.press(Keys.RIGHT) == browser.texts(":focus .readout")[0] == "2026-01-02, #2: 12.5, ok"
    assert browser.is_in_view(":focus .readout") and not browser.is_in_view("a:not(:focus) .readout")
    browser.follow("2026-01-03")
    browser.await_text("#3 night", TAG, "wrong")
    browser.go("history?suite=s&model=lost")
    browser.await_text("No result in night since 2026-01-02 (#2)", "Passed in 1 of 5 jobs, and had no result in 4")


def test_a_job_is_compared_with_the_one_before(browser, bare_farm):
    for date, outcomes in {"2026-01-01": "pass fail pass", "2026-01-02": "fail pass"}.items():
        rows = zip([TAG, "mended", "dropped"], outcomes.split(), strict=False)
        import_night(bare_farm, date, [{"model": model, "outcome": outcome} for model, outcome in rows])
    browser.go("jobs/2")

    browser.await_text("#2 night · imported", "Since #1", "Regressions: 1", "gate lets these through")
    browser.act(lambda: browser.click(".tabs [href*=compare]"))

    assert browser.texts("h2") == ["Regressions", "Removed", "Progressions"]
    assert browser.texts("td:first-child") == [TAG, "dropped", "mended"]
    with browser.screen(390, 800):
        assert browser.drawn("h2 + .table td", "before")[:3] == ["Suite and variant", "Old", "New"]
    browser.fill(old="#2", new="night~1")
    assert browser.texts("td:first-child") == ["mended", TAG, "dropped"]
    assert "The old job is the later one" in browser.text()
    browser.follow("Swap them")
    assert (browser.route, browser.texts(".problem")) == ("compare?old=1&new=2", [])
    browser.fill(old="nig")
    assert browser.texts("td a") == ["#2 night", "#1 night"]
    browser.follow("#1 night")
    assert browser.texts("h2")[0] == "Regressions"
    browser.fill(old="99")
    assert "99" in browser.texts(".problem")[0]


def test_usage_is_divided_by_card_model_token_and_name_over_a_period(browser, farm):
    farm.suite("s", "true")
    dev = {"HARROW_TOKEN": farm.out("token", "create", "dev", "--role", "submitter")}
    for name, variables in (("night", None), ("pull", dev), ("pull", dev)):
        farm.run("submit", "--suite", "s", "--name", name, "--wait", variables=variables)

    browser.follow("Usage")

    jobs = dict(zip(browser.texts(".usage td:first-child"), browser.texts("[data-label=Jobs]"), strict=True))
    card = farm.json("agents")[0]["devices"][0]["name"]
    assert jobs == {card: "3", "admin": "1", "dev": "2", "night": "1", "pull": "2"}
    assert len(browser.texts("[data-label='Idle card-hours']")) == 1
    browser.go("usage?since=2020-01-01&until=2020-01-31")
    browser.await_text("From 2020-01-01 00:00 to 2020-02-01 00:00", "No job ran")
    browser.go("usage?since=soon")
    assert "soon" in browser.texts(".problem")[0]
