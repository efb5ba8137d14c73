"""Schedules fire once. In place of waiting for a night, these tests move a schedule's next time in its database."""

import contextlib
import sqlite3
import time
from datetime import datetime, timedelta, timezone

from support.farm import wait_for


def daily_at(hours_from_now):
    when = datetime.now(timezone.utc) + timedelta(hours=hours_from_now)
    return f"{when.minute} {when.hour} * * *"


def restart_with_next_time(farm, **from_now):
    farm.coordinator.stop()
    with contextlib.closing(sqlite3.connect(farm.coordinator.data / "harrow.db")) as database, database:
        next_at = int((time.time() + timedelta(**from_now).total_seconds()) * 1000)
        database.execute("UPDATE schedules SET next_at = ?", [next_at])
    farm.coordinator.start()
    return wait_for(lambda: [s for s in farm.json("schedule", "list") if s["last_at"]], "the schedule to come due")[0]


def test_a_schedule_fires_once_with_the_suite_of_its_day(farm):
    farm.suite("s", "echo old", params={"ref": ""})
    farm.write("nightly.yaml", "runs: [{suite: ./suites/s}]")
    farm.run("schedule", "add", "night", "nightly.yaml", "--cron", daily_at(12), "--set", "ref=main")
    farm.suite("s", "echo new $HARROW_PARAM_REF", params={"ref": ""})

    schedule = restart_with_next_time(farm, seconds=1)
    farm.coordinator.kill()
    farm.coordinator.start()

    farm.run("wait", schedule["last_job"])
    assert farm.out("logs", "nightly") == "new main"
    assert [job["submitted_by"] for job in farm.json("jobs")] == ["schedule night"]
    assert farm.json("schedule", "list") == [schedule]


def test_one_job_makes_up_for_several_missed_nights(farm):
    farm.suite("s", "true")
    farm.run("schedule", "add", "night", "--suite", "s", "--cron", daily_at(-1))

    schedule = restart_with_next_time(farm, days=-3, hours=-1)

    assert [job["id"] for job in farm.json("jobs")] == [schedule["last_job"]]
    assert datetime.fromisoformat(schedule["next_at"]) > datetime.now(timezone.utc) + timedelta(hours=22)


def test_a_night_that_was_missed_by_too_long_is_skipped_and_says_so(farm):
    farm.suite("s", "true")
    farm.run("schedule", "add", "night", "--suite", "s", "--cron", daily_at(-3), "--catch-up", "2h")

    schedule = restart_with_next_time(farm, hours=-3)

    assert (farm.json("jobs"), schedule["last_problem"]) == ([], "missed by more than 2h00m, so it was skipped")


def test_a_job_that_can_no_longer_be_planned_is_reported(farm):
    farm.suite("s", "true", ["a"], lists={"subset": ["a"]})
    farm.run("schedule", "add", "night", "--suite", "s", "--list", "subset", "--cron", daily_at(12))
    farm.run("list", "remove", "s", "subset")

    assert "unknown list 'subset'" in restart_with_next_time(farm, seconds=-1)["last_problem"]

    farm.run("schedule", "remove", "night")
    assert farm.json("schedule", "list") == []


def test_the_time_zone_counts_and_mistakes_are_refused_today(farm):
    farm.suite("s", "true")
    add = ["schedule", "add", "night", "--suite", "s", "--cron"]

    assert "not an hour" in farm.refusal(*add, "0 24 * * *")
    assert "not a time zone" in farm.refusal(*add, "0 2 * * *", "--time-zone", "Mars/Olympus")
    assert "unknown model" in farm.refusal(*add, "0 2 * * *", "--model", "nope")
    assert farm.json("schedule", "list") == []
    farm.run(*add, "0 2 * * *", "--time-zone", "Asia/Kolkata")
    assert farm.json("schedule", "list")[0]["next_at"].endswith("T20:30:00.000Z")
