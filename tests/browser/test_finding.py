"""The search, the filters of each list, and addresses that lead nowhere."""

from selenium.webdriver import Keys

from jobs import TAG, import_night


def test_any_part_of_a_name_finds_a_job_a_commit_a_model_a_case_or_a_host(browser, farm):
    rows = [{"model": model, "outcome": "pass"} for model in ("xlm-RoBERTa-base", "roberta-large", "hf_kobert")]
    rows += [{"model": "ops.py", "case": TAG, "outcome": "pass"}]
    import_night(farm, "2026-01-01", rows, "--set", f"commit={'c0ffee' * 6}1234", name="nightly")
    farm.suite("stuck", "await go")
    farm.run("submit", "--suite", "stuck", "--name", "pull")

    def search(text, expected):
        browser.press("/")
        browser.act(lambda: browser.press(text, Keys.ENTER))
        browser.await_found(expected)
        browser.follow(expected)
        return browser.route

    assert search("ight", "#1 nightly") == search("ffeec0", "#1 nightly") == "jobs/1"
    browser.go("search?q=nightly")
    assert "imported" in browser.text() and "passed" not in browser.text()
    assert search("#2", "#2 pull") == "jobs/2"
    assert search("a1", "a1") == "fleet?find=a1"
    assert search("onerror", TAG).startswith("history?suite=s&model=ops.py&case=")
    assert search("kob", "hf_kobert") == "history?suite=s&model=hf_kobert"

    browser.fill(model="roberta")
    assert sorted(browser.texts(".found a")) == ["roberta-large", "xlm-RoBERTa-base"]
    browser.fill(model="xlm")
    assert browser.texts(".strip a") == ["✓"]
    browser.fill(model="typo")
    assert "typo" in browser.texts(".problem")[0]

    browser.follow("Jobs")
    for text, found in (("night", ["#1 nightly"]), ("2", ["#2 pull"]), ("#1", ["#1 nightly"]), ("other", [])):
        browser.fill(find=text)
        assert browser.texts("td a") == found
    browser.go("jobs?state=running")
    browser.until(lambda: browser.texts("td a") == ["#2 pull"], "only the job that runs")
    browser.go("jobs?state=runing")
    assert "runing" in browser.texts(".problem")[0]


def test_an_address_that_leads_nowhere_says_so(browser):
    for route in ("jobs/99", "jobs/%zz/grid", "jobs/1/constructor", "nowhere", "constructor"):
        browser.go(route)

        assert browser.texts("h1") == ["Nothing to show"]
