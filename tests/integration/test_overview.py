"""What looks over the whole farm: the search, the nightlies, usage, and since when things have been as they are."""

import json
from datetime import datetime

import pytest

from support.api import Api
from support.cases import Cases, run_job
from support.farm import wait_for


def import_night(farm, day, rows, name="nightly", *options):
    past = farm.write("past.jsonl", "\n".join(map(json.dumps, rows)))
    date = ["--date", f"2026-01-01 {day // 60:02}:{day % 60:02}"]
    farm.run("import", "--suite", "s", "--from", "harrow-jsonl", "--name", name, *date, past, *options)


def seconds(start, end):
    return (datetime.fromisoformat(end[:-1]) - datetime.fromisoformat(start[:-1])).total_seconds()


def search(farm, text):
    found = Api(farm.coordinator.token).call("SearchFarm", text=text)
    kinds = {
        "jobs": [job.id for job in found.jobs],
        "commits": [job.id for job in found.commits],
        "models": [one.model for one in found.models],
        "cases": [one.case for one in found.cases],
        "agents": list(found.agents),
    }
    return {kind: names for kind, names in kinds.items() if names}


def test_a_search_finds_any_part_of_any_name_and_forgets_a_deleted_job(farm):
    cases = Cases(farm, ["xlm-RoBERTa", "roberta"], params={"commit": ""})
    cases.set({"test_100%": "pass", "test_1000": "pass"}, "xlm-RoBERTa")
    cases.set({"": "pass"}, "roberta")
    for name, commit in [("last-night", "9f2c1ab77e"), ("nightly", "41d07e5c22")]:
        cases.run("passed", name, params={"commit": commit})
        wait_for(lambda commit=commit: search(farm, commit), "the job to be indexed")

    assert search(farm, " NIGHT ") == {"jobs": [2, 1]}
    assert search(farm, "#2") == {"jobs": [2]}
    assert search(farm, "c1AB") == {"commits": [1]}
    assert search(farm, "roberta") == {"models": ["roberta", "xlm-RoBERTa"]}
    assert search(farm, "0%") == {"cases": ["test_100%"]}
    assert search(farm, "a1") == {"agents": ["a1"]}
    assert search(farm, "x_m") == search(farm, "") == {}
    assert farm.json("show", "#2")["id"] == 2

    farm.run("delete", "1")

    assert search(farm, "c1ab") == {}
    wait_for(lambda: search(farm, "xlm"), "the other job's models")


def test_the_nightlies_are_the_scheduled_and_the_imported_names(farm):
    farm.suite("s", "true", ["m"])
    for day in range(32):
        import_night(farm, day, [{"model": "m", "outcome": "pass"}], "old-ci")
    run_job(farm, {"name": "pull-7", "runs": [{"suite": "s"}]}, "passed")
    run_job(farm, {"name": "weekly", "runs": [{"suite": "s"}]}, "passed")
    farm.run("schedule", "add", "leap", farm.write("weekly.yaml", "runs: [{suite: s}]"), "--cron", "0 0 29 2 *")

    old, weekly = Api(farm.coordinator.token).call("ListNightlies").nightlies

    assert (old.name, [job.id for job in old.jobs]) == ("old-ci", list(range(3, 33)))
    assert (weekly.name, len(weekly.jobs), weekly.HasField("next_at")) == ("weekly", 1, True)


def test_usage_divides_the_time_that_devices_were_online(bare_farm):
    farm = bare_farm
    agent = farm.add_agent("a1", slots=2)
    farm.suite("s", "sleep 0.4", ["m"])
    pulls = farm.out("token", "create", "pulls", "--role", "submitter")
    farm.run("agent", "drain", "a1")
    farm.submit("{name: wide, runs: [{suite: s, devices: 2}]}")
    farm.run("agent", "resume", "a1")
    run_job(farm, {"name": "pull", "runs": [{"suite": "s"}]}, "passed", token=pulls)
    farm.run("wait", "wide")
    import_night(farm, 0, [{"model": "m", "outcome": "pass", "seconds": 900}])
    (online,) = farm.json("agents")
    agent.stop()
    farm.await_agent("a1", "offline")
    (offline,) = farm.json("agents")

    rows = {(row["by"], row["name"]): row for row in farm.json("usage", "--since", "2025-12-01")}
    (cards,) = (row for (by, _), row in rows.items() if by == "card_model")
    assert len(rows) == 5
    for name, token in [("wide", "admin"), ("pull", "pulls")]:
        job = farm.json("show", name)
        for row in (rows["job_name", name], rows["token", token]):
            assert row["card_seconds"] == pytest.approx(job["usage"]["card_seconds"], abs=0.02)
            assert row["waiting_seconds"] == pytest.approx(seconds(job["submitted_at"], job["started_at"]), abs=0.01)
    assert cards["card_seconds"] > 3 * 0.4
    total = 2 * seconds(online["since"], offline["since"])
    assert cards["card_seconds"] + cards["idle_seconds"] == pytest.approx(total, abs=0.02)
    assert farm.json("usage", "--until", "2026-06-01") == []
    assert "must start before" in farm.refusal("usage", "--since", "1d", "--until", "2d")
    assert "IDLE HOURS" in farm.out("usage")


def test_since_when_follows_one_name(farm):
    cases = Cases(farm)
    for name, outcome in [("nightly", "pass"), ("nightly", "fail"), ("pull", "pass"), ("nightly", "fail")]:
        cases.set({"": outcome})
        cases.run("passed" if outcome == "pass" else "failed", name)

    assert "First bad: job 2" in farm.out("history", "s", "m")

    cases.write("")
    for _ in range(2):
        cases.run("incomplete")
    cases.set({"": "pass"})
    for _ in range(6):
        cases.run("passed", "pull")
    assert all(
        words in farm.out("history", "s", "m", "--limit", "1")
        for words in ("First bad: job 2", "No result since job 5")
    )


def test_last_night_s_cause_comes_before_a_larger_and_older_one(farm):
    cases = Cases(farm)
    old = {"a": "fail oom", "b": "fail oom"}
    for outcomes in (
        dict.fromkeys("abc", "pass"),
        {**old, "c": "pass"},
        {**old, "c": "pass"},
        {**old, "c": "fail nan"},
    ):
        cases.set(outcomes)
        cases.run("failed" if "oom" in outcomes["a"] else "passed")

    causes = [
        (cause["signature"], cause["results"], cause["tasks"], cause["since_job"]) for cause in farm.json("causes", "4")
    ]

    assert causes == [("nan", 1, 1, 4), ("oom", 2, 1, 2)]
    assert "since job 2" in farm.out("report", "4")


def test_neither_another_run_nor_a_stranger_s_job_makes_an_old_failure_news(farm):
    farm.suite("s", '[ "$HARROW_PARAM_DRIVER" = good ]', ["m"], params={"driver": "good"})
    runs = [{"id": "lts", "suite": "s", "params": {"driver": "bad"}}, {"id": "rolling", "suite": "s"}]
    run_job(farm, {"name": "nightly", "runs": runs}, "failed")
    stranger = farm.out("token", "create", "pulls", "--role", "submitter")
    run_job(farm, {"name": "nightly", "runs": [{"id": "lts", "suite": "s"}]}, "passed", token=stranger)
    run_job(farm, {"name": "nightly", "runs": runs}, "failed")

    assert [cause["since_job"] for cause in farm.json("causes", "3")] == [1]


def test_usage_counts_a_later_run_s_wait_for_its_own_kind_of_device(farm):
    farm.suite("s", "true", ["m"])
    job = farm.submit(
        "runs: [{id: build, suite: s}, {suite: s, needs: [build], runner: {agent: late}}]", "--queue-anyway"
    )
    wait_for(lambda: farm.json("show", job)["runs"][0]["state"] == "passed", "the build")
    farm.add_agent("late")
    farm.run("wait", job)

    build, test = farm.json("attempts", job)
    wait = seconds(farm.json("show", job)["submitted_at"], test["started_at"]) - seconds(
        build["started_at"], build["finished_at"]
    )
    assert [row["waiting_seconds"] for row in farm.json("usage")] == [pytest.approx(wait, abs=0.01)] * 3


def idle_reasons(farm):
    return {row["reason"] for agent in farm.json("agents") for row in agent["devices"] if row["state"] == "idle"}


def test_a_device_that_waits_for_a_second_opinion_says_so(bare_farm):
    farm = bare_farm
    for name in ("good", "sick"):
        farm.add_agent(name)
    farm.suite("s", '[ "$HARROW_AGENT" = good ] && await go', [f"m{number}" for number in range(30)])
    farm.submit("runs: [{suite: s}]")

    wait_for(lambda: any("failed several tasks in a row" in why for why in idle_reasons(farm)), "a reason")

    assert "failed several tasks in a row" in farm.out("agents")


def test_a_device_whose_host_prepares_says_so_for_just_that_long(farm):
    farm.suite("s", "true", ["a", "b"], prepare="await go")
    job = farm.submit("runs: [{suite: s}]")

    wait_for(lambda: idle_reasons(farm) == {"its host is preparing for job 1"}, "a reason")
    farm.release("go")

    farm.run("wait", job)
    wait_for(lambda: not any(idle_reasons(farm)), "the reason to go")


def test_each_result_is_news_or_not_by_itself_however_many_there_are(bare_farm):
    def night(day, alike, apart):
        letters = ["".join(chr(ord("a") + int(digit)) for digit in f"{number:03}") for number in range(260)]
        rows = [{"model": f"m{n}", "outcome": "fail" if n < alike else "pass", "message": "no op"} for n in range(150)]
        rows += [
            {"model": f"own{n}", "outcome": "fail" if n < apart else "pass", "message": f"zz{word}"}
            for n, word in enumerate(letters)
        ]
        path = bare_farm.write("rows.jsonl", "\n".join(map(json.dumps, rows)))
        options = ["--suite", "s", "--from", "harrow-jsonl", "--name", "night", "--date", f"2026-01-0{day}"]
        return Api(bare_farm.coordinator.token).call("ListCauses", job=bare_farm.out("import", path, *options))

    night(1, alike=101, apart=250)
    same = night(2, alike=101, apart=250)
    worse = night(3, alike=130, apart=251)

    assert (same.tasks_still_failing, worse.tasks_still_failing) == (351, 351)
    spread, single, old = worse.causes[:3]
    assert (spread.since_job_id, spread.tasks, spread.inherited_tasks, spread.examples[0].model) == (
        3,
        130,
        101,
        "m101",
    )
    assert (single.since_job_id, single.examples[0].model, old.since_job_id) == (3, "own250", 1)


def test_tasks_come_in_larger_pages_only_for_those_who_ask(bare_farm):
    rows = "\n".join(json.dumps({"model": f"m{n}", "outcome": "pass"}) for n in range(10_001))
    job = bare_farm.out("import", bare_farm.write("rows.jsonl", rows), "--suite", "s", "--from", "harrow-jsonl")
    api = Api(bare_farm.coordinator.token)

    usual, large = (api.call("ListTasks", job=job, page_size=size) for size in (0, 50_000))

    assert (len(usual.tasks), len(large.tasks)) == (1000, 10_000)
    assert len(api.call("ListTasks", job=job, page_token=large.next_page_token).tasks) == 1
