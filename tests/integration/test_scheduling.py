"""The order of tasks and jobs, why a job waits, when it will end, and how well it used its devices."""

import contextlib
import json
import re
import sqlite3
import time
from datetime import datetime

import pytest
from google.protobuf.json_format import MessageToDict

from support.api import Api, PlayedAgent
from support.farm import wait_for

ANNOUNCE = 'echo "$HARROW_MODEL${HARROW_AXIS_MODE:+ $HARROW_AXIS_MODE}" >>"$SCRATCH/order"'
GATED = f'{ANNOUNCE}; await "$HARROW_MODEL"'
HOUR = 3600


def remember(farm, suite, seconds, *options, outcome="pass"):
    rows = [json.dumps({"model": model, "outcome": outcome, "seconds": time}) for model, time in seconds.items()]
    farm.run("import", "--suite", suite, "--from", "harrow-jsonl", farm.write("past.jsonl", "\n".join(rows)), *options)


def dry_run(farm, job):
    return farm.json("submit", farm.write("job.yaml", job), "--dry-run")["forecast"]


def hours_to_go(forecast):
    finish = datetime.fromisoformat(forecast["finish_at"].replace("Z", "+00:00"))
    return pytest.approx((finish.timestamp() - time.time()) / HOUR, abs=0.15)


def reason(farm, job):
    return farm.json("show", job)["runs"][-1]["reason"]


def test_the_longest_goes_first_across_suites_and_variants_after_what_was_never_seen(bare_farm):
    farm = bare_farm
    farm.add_agent("a1")
    farm.suite("s", ANNOUNCE, ["short", "long", "new", "half-known"], axes={"mode": ["infer", "train"]})
    farm.suite("t", ANNOUNCE, ["other"])
    remember(farm, "s", {"short": 10, "long": 500, "half-known": 200}, "--variant", "mode=infer")
    remember(farm, "s", {"short": 300, "long": 900}, "--variant", "mode=train")
    remember(farm, "t", {"other": 400})

    farm.submit("runs: [{suite: s, matrix: {mode: all}}, {suite: t}]", "--wait")

    assert farm.lines("order") == [
        *["new infer", "new train", "long train", "long infer", "other", "short train"],
        *["half-known infer", "half-known train", "short infer"],
    ]


def test_the_farm_learns_from_its_own_runs_and_keeps_the_order_over_a_restart(bare_farm):
    farm = bare_farm
    agent = farm.add_agent("a1")
    farm.suite("s", ANNOUNCE, ["ran", "imported", "new"])
    farm.submit("runs: [{suite: s, models: ran}]", "--wait")
    remember(farm, "s", {"imported": 1000})
    agent.stop()

    farm.submit("runs: [{suite: s}]")
    farm.coordinator.kill()
    farm.coordinator.start()
    agent.start()

    farm.run("wait", "last")
    assert farm.lines("order") == ["ran", "new", "imported", "ran"]


@pytest.mark.parametrize(
    ("nights", "estimate"),
    [
        ([100, 100, 900], 900),
        ([900, 900, 5], 900),
        ([900, 900, 900, 900, 900, 5, 5, 5], 5),
        ([100, 2 * HOUR], HOUR),
    ],
    ids=["slower-at-once", "one-quick-night", "quicker-for-good", "at-most-the-timeout"],
)
def test_an_estimate_follows_the_latest_nights(bare_farm, nights, estimate):
    bare_farm.suite("s", "true", ["m"])
    for day, seconds in enumerate(nights, 1):
        remember(bare_farm, "s", {"m": seconds}, "--date", f"2025-01-{day:02}")

    assert dry_run(bare_farm, "runs: [{suite: s}]") == {
        "finish_at": None,
        "card_seconds": estimate,
        "unestimated_tasks": 0,
    }


@pytest.mark.parametrize("where", [[], ["--label", "arch=gfx942"]], ids=["here", "elsewhere"])
def test_nights_of_quick_new_failures_do_not_send_a_long_model_to_the_back(farm, where):
    farm.suite("s", "false", ["m"])
    remember(farm, "s", {"m": 900}, *where)
    for _ in range(3):
        farm.submit("runs: [{suite: s}]", "--wait", code=1)

    assert dry_run(farm, "runs: [{suite: s}]")["card_seconds"] == 900


def test_a_new_failure_that_took_longer_is_believed(farm):
    farm.suite("s", "sleep 0.2; false", ["m"])
    remember(farm, "s", {"m": 0.01})
    farm.submit("runs: [{suite: s}]", "--wait", code=1)

    assert dry_run(farm, "runs: [{suite: s}]")["card_seconds"] >= 0.2


def test_a_job_that_will_reach_its_timeout_says_so_beforehand(farm):
    farm.suite("s", GATED, ["a"], timeout="9h")
    remember(farm, "s", {"a": 3 * HOUR})
    warning = "expected to reach its timeout of 2h"

    assert warning in farm.submit("{timeout: 2h, runs: [{suite: s}]}", "--dry-run")
    assert "timeout" not in farm.submit("{timeout: 4h, runs: [{suite: s}]}", "--dry-run")
    job = farm.submit("{timeout: 2h, runs: [{suite: s}]}")
    assert warning in farm.json("show", job)["reason"]
    assert f"warning: job {job} is {warning}" in farm.start("wait", job).stderr.readline().decode()


def test_a_forecast_ends_the_job_ahead_at_its_timeout(farm):
    farm.suite("s", GATED, ["long", "longer", "short"], timeout="9h")
    remember(farm, "s", {"long": 8 * HOUR, "longer": 9 * HOUR, "short": HOUR})

    farm.submit("{timeout: 2h, runs: [{suite: s, models: [long, longer]}]}")

    assert hours_to_go(dry_run(farm, "runs: [{suite: s, models: short}]")) == 3


def test_a_rerun_that_waits_for_a_busy_host_says_so_and_is_forecast_to(bare_farm):
    farm = bare_farm
    farm.add_agent("busy")
    farm.suite("s", f'{ANNOUNCE}; [ "$HARROW_MODEL" = fails ] || await go; exit 1', ["long", "fails"], timeout="9h")
    remember(farm, "s", {"long": 2 * HOUR, "fails": HOUR})
    farm.submit("runs: [{suite: s, models: long}]")
    farm.await_lines("order")
    farm.add_agent("idle")

    job = farm.submit("runs: [{suite: s, models: fails}]")

    wait_for(lambda: f"job {job}'s reruns wait for another device" in farm.out("agents"), "the idle slot's reason")
    wait_for(lambda: hours_to_go(farm.json("show", job)["forecast"]) == 3, "the forecast to take in the wait")


def test_errors_and_other_architectures_count_only_for_want_of_better(farm):
    arch = farm.json("agents")[0]["devices"][0]["arch"]
    farm.suite("s", "true", ["both", "elsewhere", "broken"])
    remember(farm, "s", {"both": 20}, "--label", f"arch={arch}")
    remember(farm, "s", {"both": 500, "elsewhere": 300}, "--label", "arch=gfx942")
    remember(farm, "s", {"both": 1000, "broken": 1000}, outcome="error")

    forecast = dry_run(farm, "runs: [{suite: s}]")

    assert (forecast["card_seconds"], forecast["unestimated_tasks"]) == (320, 1)


def test_a_database_from_before_estimates_keeps_its_durations(bare_farm):
    farm = bare_farm
    farm.suite("s", "true", ["m"])
    remember(farm, "s", {"m": 70})
    farm.coordinator.stop()
    with contextlib.closing(sqlite3.connect(farm.coordinator.data / "harrow.db")) as db:
        db.executescript("""
            ALTER TABLE tasks DROP expected_seconds; ALTER TABLE history DROP arch; ALTER TABLE history DROP seconds;
            DROP TABLE pools; DROP TABLE allocations; ALTER TABLE attempts DROP withdrawn;
            DROP TABLE streaks; DROP TABLE named_series; ALTER TABLE cases DROP status_changed;
            DROP TABLE lost_cases; DROP TABLE new_cases; DROP TABLE accepted_losses; DROP TABLE trusted_names;
            ALTER TABLE cases DROP inferred; ALTER TABLE jobs DROP accepted;
            ALTER TABLE attempts DROP asked_to_try_again;
            ALTER TABLE runs DROP lost; ALTER TABLE runs DROP max_lost; ALTER TABLE runs DROP held_to;
            DROP TRIGGER remember_revocation; DROP TABLE revoked_tokens; DROP TABLE retention_periods;
            ALTER TABLE tokens DROP is_lent; ALTER TABLE tokens DROP last_used_at; DROP INDEX audited_backups;
            ALTER TABLE artifacts DROP withheld; ALTER TABLE agents DROP occupied_devices;
            DROP TABLE level_jobs; DROP INDEX old_turns; ALTER TABLE tasks DROP is_sampled;
            ALTER TABLE cases DROP measurements; ALTER TABLE cases DROP is_suspect;
            ALTER TABLE runs DROP suspects; ALTER TABLE runs DROP geomeans; ALTER TABLE attempts DROP follows;
            ALTER TABLE attempts DROP old_side; ALTER TABLE attempts DROP paired_task;
            DROP TABLE footprints; ALTER TABLE tasks DROP size; ALTER TABLE agents DROP reservations;
            ALTER TABLE attempts DROP peers; ALTER TABLE attempts DROP peer_facts;
            ALTER TABLE attempts DROP share; ALTER TABLE attempts DROP footprint;
            DROP TABLE batch_parts; DROP TABLE last_lists; DROP TABLE unsplittable_models;
            ALTER TABLE tasks DROP kind; ALTER TABLE tasks DROP is_batched; ALTER TABLE cases DROP model;
            ALTER TABLE attempts DROP batches; ALTER TABLE attempts DROP chosen_cases;
            ALTER TABLE stages DROP scope; ALTER TABLE stages DROP branch; ALTER TABLE stages DROP is_whole_list;
            DELETE FROM suites WHERE is_built_in; ALTER TABLE suites DROP is_built_in;
            DROP INDEX stages_by_reuse_key; ALTER TABLE stages DROP reuse_key; ALTER TABLE stages DROP reused_job;
            ALTER TABLE hook_calls DROP event; DROP TABLE passed_over_jobs;
            ALTER TABLE jobs DROP bisects; DROP TABLE bisections;
            ALTER TABLE agents DROP idle_reasons; DROP TABLE online_spans; DROP INDEX unindexed_jobs;
            ALTER TABLE jobs DROP is_indexed; DROP TABLE known_models; DROP TABLE known_cases; DROP TABLE known_commits;
            DROP INDEX passed_prepares; DROP TABLE series; PRAGMA user_version = 6""")
    farm.coordinator.start()

    assert dry_run(farm, "runs: [{suite: s}]")["card_seconds"] == 70
    assert [row["seconds"] for row in farm.json("history", "s", "m")] == [70]


@pytest.mark.parametrize(("outcome", "seconds", "left"), [("PASS", 120, 40 * 120 / 8), ("CRASH", 0.01, 40 * 20 / 8)])
def test_a_forecast_learns_from_the_tasks_that_have_ended_but_not_from_quick_crashes(bare_farm, outcome, seconds, left):
    farm = bare_farm
    models = [f"m{number}" for number in range(48)]
    farm.suite("s", "true", models)
    remember(farm, "s", {model: 10 + number / 2 for number, model in enumerate(models)})
    with PlayedAgent(farm, "a1") as agent:
        agent.greet(slots=8)
        job = farm.submit("runs: [{suite: s, retries: 0}]")
        for assignment in [agent.hear("assignment") for _ in range(8)]:
            agent.report(assignment.attempt_id, f"OUTCOME_{outcome}", seconds=seconds)
            agent.hear("assignment")

        finish = datetime.fromisoformat(farm.json("show", job)["forecast"]["finish_at"].replace("Z", "+00:00"))

    assert finish.timestamp() - time.time() == pytest.approx(left, rel=0.2)


def test_the_api_says_what_each_run_waits_for(farm):
    farm.suite("s", 'echo x >>"$SCRATCH/started"; await go', ["m1", "m2"])
    group = "{concurrency: {group: g}, runs: [{id: first, suite: s}, {id: second, suite: s, needs: first}]}"
    jobs = [farm.submit(group), farm.submit(group)]
    farm.await_lines("started", 2)
    jobs.append(farm.submit("runs: [{suite: s}, {id: gpu, suite: s, runner: {vendor: amd}}]", "--queue-anyway"))

    runs = [run for job in jobs for run in Api(farm.coordinator.token).call("GetJob", job=job).job.runs]

    assert [MessageToDict(run).get("waitsFor") for run in runs] == [
        None,
        "WAIT_NEEDED_RUN",
        "WAIT_CONCURRENCY_GROUP",
        "WAIT_CONCURRENCY_GROUP",
        "WAIT_FREE_DEVICE",
        "WAIT_AGENT",
    ]


def test_a_second_job_gets_its_share_at_the_next_free_device(farm):
    farm.suite("first", GATED, ["f1", "f2", "f3"])
    farm.suite("second", GATED, ["s1", "s2"])
    farm.submit("runs: [{suite: first}]")
    farm.await_lines("order", 2)
    farm.submit("runs: [{suite: second}]")
    assert reason(farm, 2) == "waiting for a free device: those that fit are busy with job 1"

    farm.release("f1")
    farm.await_lines("order", 3)
    farm.release("f2")

    assert farm.await_lines("order", 4)[2:] == ["s1", "f3"]


@pytest.mark.parametrize(("ageing", "first"), [("never", "p3"), ("1ms", "nightly")])
def test_a_job_that_is_kept_back_says_so_and_ages(no_farm, ageing, first):
    farm = no_farm
    farm.coordinator.start("--ageing", ageing)
    farm.add_agent("a1")
    farm.suite("pull", GATED, ["p1", "p2", "p3"])
    farm.suite("nightly", GATED)
    farm.submit("{priority: 1, runs: [{suite: pull}]}")
    farm.submit("runs: [{suite: nightly}]")
    farm.release("p1")
    farm.await_lines("order", 2)
    assert reason(farm, 2) == "waiting for a free device, behind job 1 (priority 1)"

    farm.release("p2")

    assert farm.await_lines("order", 3)[2] == first


def test_a_small_job_goes_to_the_host_that_kept_its_environment(farm):
    farm.add_agent("a2")
    prepare = {"script": 'echo "$HARROW_AGENT" >>"$SCRATCH/prepared"', "key": ["ref"]}
    farm.suite("s", "true", prepare=prepare, params={"ref": "v1"})
    farm.submit("runs: [{suite: s, runner: {agent: a2}}]", "--wait")

    farm.submit("runs: [{suite: s}]", "--wait")

    assert (farm.results()["s"]["agent"], farm.lines("prepared")) == ("a2", ["a2"])


def test_a_forecast_counts_devices_needs_groups_and_other_jobs(farm):
    farm.suite("s", GATED, ["a", "b", "c"], timeout="9h")
    remember(farm, "s", {"a": 3 * HOUR, "b": 2 * HOUR, "c": 2 * HOUR})
    one = "{suite: s, models: b}"
    assert hours_to_go(dry_run(farm, "runs: [{suite: s}]")) == 4
    assert hours_to_go(dry_run(farm, "{timeout: 1h, runs: [{suite: s}]}")) == 1
    assert hours_to_go(dry_run(farm, f"runs: [{one}, {{id: next, suite: s, models: a, needs: s}}]")) == 5

    job = farm.submit("{concurrency: {group: g}, runs: [{suite: s}]}")

    assert hours_to_go(farm.json("show", job)["forecast"]) == 4
    assert hours_to_go(dry_run(farm, f"{{priority: 1, runs: [{one}]}}")) == 4
    assert hours_to_go(dry_run(farm, f"{{priority: 1, timeout: 1h, runs: [{one}]}}")) == 3
    assert hours_to_go(dry_run(farm, f"{{priority: -1, runs: [{one}]}}")) == 5
    assert hours_to_go(dry_run(farm, f"{{concurrency: {{group: g}}, runs: [{one}]}}")) == 6
    assert hours_to_go(dry_run(farm, f"{{concurrency: {{group: g, cancel_in_progress: true}}, runs: [{one}]}}")) == 2
    shown = farm.out("show", job)
    assert "finish     in about " in shown
    assert "card time  about 7h00m" in shown
    assert "ends in about " in farm.start("wait", job).stderr.readline().decode()

    farm.release("a")
    wait_for(lambda: hours_to_go(farm.json("show", job)["forecast"]) == 2, "the forecast to follow")


def test_a_job_without_history_has_a_forecast_once_a_task_has_finished(farm):
    farm.suite("s", GATED, ["a", "b", "c"])
    job = farm.submit("runs: [{suite: s}]")
    assert farm.json("show", job)["forecast"] == {"finish_at": None, "card_seconds": 0, "unestimated_tasks": 3}
    assert "3 tasks with no history" in farm.out("show", job)

    farm.release("a")

    wait_for(lambda: farm.json("show", job)["forecast"]["finish_at"], "a forecast")


def test_an_ended_job_says_how_long_it_waited(bare_farm):
    farm = bare_farm
    farm.add_agent("a1")
    farm.suite("s", '[ "$HARROW_JOB" != 1 ] || { await go; sleep 1; }', ["m"])
    farm.submit("runs: [{suite: s}]")
    behind = farm.submit("runs: [{suite: s}]")

    farm.release("go")
    farm.run("wait", behind)

    assert re.search(r"waited +[0-9.]+s for its first device", farm.out("show", behind))


def test_an_ended_job_accounts_for_its_card_time(farm):
    farm.suite("s", "sleep 0.2", ["a", "b", "c"])
    farm.submit("runs: [{id: one, suite: s}, {id: two, suite: s, models: a, needs: one}]", "--wait")

    job = farm.json("show", "last")

    *one, two = (attempt["seconds"] for attempt in farm.json("attempts", "last"))
    start, end = (datetime.fromisoformat(job[key].rstrip("Z")) for key in ("started_at", "finished_at"))
    assert job["forecast"] is None
    assert job["usage"] == pytest.approx(
        {
            "devices": 2,
            "card_seconds": sum(one) + two,
            "busy": (sum(one) + two) / 2 / (end - start).total_seconds(),
            "limit_seconds": max(sum(one) / 2, *one) + two,
        }
    )
    assert "at the least on those devices; it took " in farm.out("show", "last")
