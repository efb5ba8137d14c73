"""What a release has stored opens whole with today's programs. story.py says what that is.

Each folder schema-N was made by record.py with that release's programs, and never changes. If a test here fails, mend
the program or its migration.
"""

import contextlib
import json
import sqlite3
import time
from pathlib import Path

import pytest

from support.farm import PATIENCE, Farm, wait_for
from upgrade import credentials, lab, snapshot, story
from upgrade.answers import changed_answers

FIXTURES = sorted(Path(__file__).parent.glob("schema-*"))
LEGACY_VERDICTS = {"café": ("fail", "known_failure"), "naïve": ("pass", "ok")}


class PinnedFarm(Farm):
    """As a release left it, with nothing started."""

    def __init__(self, root, fixture):
        super().__init__(root)
        self.fixture = fixture
        snapshot.restore(fixture, root)
        self.agent = lab.furnish(self)
        self.authority = credentials.make_authority(self.coordinator.data / "authority.pem")
        (self.coordinator.data / "admin.token").write_text(self.token("admin", "admin") + "\n")

    def token(self, name, role):
        return credentials.token(self.coordinator.address, self.authority, name, role)

    def change(self, statement, *values):
        """Before the upgrade, so in the release's schema."""
        with snapshot.database_of(self.root) as database:
            assert database.execute(statement, values).rowcount > 0

    def start_coordinator(self):
        self.coordinator.start(*lab.COORDINATOR_OPTIONS)

    def start_agent(self):
        (self.agent.data / "credential").write_text(self.token(lab.AGENT, "agent") + "\n")
        self.agent.start()

    def resume_work(self):
        for model in ("spooled", "interrupted", "waiting"):
            self.release(model)
        self.start_coordinator()
        self.start_agent()

    def verdicts(self, job):
        return {model: (row["outcome"], row["verdict"]) for model, row in self.results(job).items()}


@pytest.fixture(params=FIXTURES, ids=lambda fixture: fixture.name)
def farm(request, tmp_path):
    with PinnedFarm(tmp_path, request.param) as farm:
        yield farm


def now_in_ms():
    return int(time.time() * 1000)


def test_the_fixture_uses_every_table_and_every_state_of_a_job(farm):
    with snapshot.database_of(farm.root) as database:
        assert snapshot.empty_tables(database) == []
        assert farm.fixture.name == "schema-{}".format(*database.execute("PRAGMA user_version").fetchone())
        states = {state for (state,) in database.execute("SELECT state FROM jobs")}
    assert states == {"queued", "running", "passed", "failed", "incomplete", "cancelled"}


def test_every_answer_is_the_releases_also_after_a_second_start(farm):
    for _ in range(2):
        farm.start_coordinator()
        assert changed_answers(farm, farm.fixture) == {}
        farm.run("check")
        assert farm.coordinator.stop() == 0


def test_a_lost_row_or_a_changed_byte_would_show(farm):
    recorded = json.loads((farm.fixture / "answers.json").read_text())
    [attempt] = [row for row in recorded["attempts 4 --format json"] if row["model"] == "naïve"]
    [log] = farm.coordinator.data.glob(f"logs/*/{attempt['id']}")
    log.write_bytes(log.read_bytes().replace(b"\xff", b"?"))
    [wheel] = [blob for blob in farm.coordinator.data.glob("blobs/*/*") if blob.read_bytes().startswith(b"wheel")]
    wheel.write_bytes(wheel.read_bytes().upper())
    farm.change("DELETE FROM expectations WHERE model = 'café'")
    farm.change("UPDATE cases SET metrics = '{}' WHERE name = 'test_ü'")

    farm.start_coordinator()

    assert changed_answers(farm, farm.fixture).keys() == {
        "logs 4 'naïve' --run zoo --attempt 1",
        "artifacts 9",
        "expect list --all --format json",
        "results 2 --format json",
    }
    farm.run("check", code=1)


def test_tokens_keep_their_roles(farm):
    farm.start_coordinator()

    def may(name, role, *command):
        client = farm.start(*command, variables={"HARROW_TOKEN": farm.token(name, role)})
        _, complaint = client.communicate(timeout=PATIENCE)
        assert client.returncode in (0, 4), complaint
        return client.returncode == 0

    commands = [["jobs"], ["rerun", 4], ["token", "list"]]
    holders = {"a-viewer": "viewer", "a-submitter": "submitter", "admin": "admin", "spot": "join"}
    assert {role: [may(name, role, *command) for command in commands] for name, role in holders.items()} == {
        "viewer": [True, False, False],
        "submitter": [True, True, False],
        "admin": [True, True, True],
        "join": [False, False, False],
    }
    newcomer = farm.define_agent("spot-1")
    newcomer.spawn("harrow-agent", newcomer.options, {"HARROW_JOIN_TOKEN": farm.token("spot", "join")})
    newcomer.await_ready(lambda: ("spot-1", "online") in [(a["name"], a["state"]) for a in farm.json("agents")])


def test_unfinished_jobs_finish_and_the_spooled_result_counts_once(farm):
    farm.resume_work()

    farm.run("wait", "pipeline")
    farm.run("wait", "behind")

    attempts = farm.json("attempts", "pipeline", "--run", "use")
    assert sorted((row["model"], row["attempt"], row["outcome"]) for row in attempts if row["kind"] == "task") == [
        ("interrupted", 1, "error"),
        ("interrupted", 2, "pass"),
        ("spooled", 1, "pass"),
        ("waiting", 1, "pass"),
    ]
    assert farm.json("show", "pipeline")["outcomes"] == {"pass": 4}
    assert len(farm.json("history", "use", "spooled")) == 1
    assert farm.run("logs", "pipeline", "spooled").stdout == b"spooled began \xff\nended with ***\n"
    # The stored secret, the need's output and the environment reach the two tasks that were left, and no other runs.
    assert sorted(farm.lines("seen")) == [f"{model} {lab.SECRET} abc123 once" for model in ("interrupted", "waiting")]
    assert farm.lines("prepared") == []
    farm.run("artifacts", "pipeline", "--run", "use", "--output", "kept")
    assert [path.read_bytes() for path in farm.root.glob("kept/**/copy")] == [b"wheel \0\xff"] * 3
    assert farm.await_lines("hooked") == [f"pipeline passed {lab.SECRET}"]
    wait_for(lambda: not list(farm.agent.data.glob("attempts/*")), "the spool to empty")
    [agent] = [row for row in farm.json("agents") if row["name"] == lab.AGENT]
    assert [device["id"] for device in agent["devices"] if device["state"] == "quarantined"] == lab.CARDS[2:]
    farm.run("check")


def test_the_pool_finds_its_slurm_job_again(farm):
    queue = farm.root / "slurm-queue"
    queue.write_text(queue.read_text().replace("Resources", "Priority"))

    farm.start_coordinator()

    def allocations():
        return [(row["agent"], row["detail"]) for row in farm.json("pool", "list")[0]["allocations"]]

    wait_for(lambda: allocations() != [("cluster-1", "Resources")], "the pool to read the queue")
    assert allocations() == [("cluster-1", "Priority")]


def test_a_repeated_request_still_means_its_job(farm):
    farm.start_coordinator()

    assert story.submit(farm, "nightly", "zoo", "--request-id", "night-1") == "3"


def test_what_was_given_in_windows_1252_still_runs(farm):
    farm.resume_work()
    # The lists of the suite's folder and of `list set`, and the imported expectations.
    anew = ["--suite", "zoo", "--list", "all,extra", "--matrix", "dtype=float16", "--runner", "arch=sm_80"]

    assert farm.verdicts(farm.out("rerun", "legacy", "--wait")) == LEGACY_VERDICTS
    assert farm.verdicts(farm.out("submit", *anew, "--wait")) == LEGACY_VERDICTS | {
        "good": ("pass", "ok"),
        "shaky": ("pass", "flaky"),
    }
    farm.run("repro", "legacy", "café", "--output", "repro")
    [models] = farm.root.glob("repro/**/models.txt")
    assert b"shaky\r\n" in models.read_bytes()


def test_the_schedule_fires_with_the_expectations_file_that_it_kept(farm):
    farm.change("UPDATE schedules SET next_at = ?", now_in_ms())
    farm.resume_work()

    [schedule] = wait_for(lambda: [row for row in farm.json("schedule", "list") if row["last_at"]], "the schedule")

    assert schedule["last_problem"] == ""
    farm.run("wait", schedule["last_job"])
    assert farm.verdicts(schedule["last_job"]) == LEGACY_VERDICTS


def test_a_hook_that_was_failing_is_tried_again(farm):
    farm.change("UPDATE hook_calls SET next_try_at = ? WHERE state = 'queued'", now_in_ms())
    farm.release("mended")

    farm.start_coordinator()

    assert farm.await_lines("hooked") == [f"legacy passed {lab.SECRET}"]


def test_the_data_is_backed_up_as_it_was_before_it_is_migrated(farm):
    data = farm.coordinator.data
    files = {path.relative_to(data) for folder in ("blobs", "logs") for path in data.glob(f"{folder}/*/*")}
    farm.coordinator.haste = ()

    farm.start_coordinator()

    [backup] = data.glob("backups/upgrade-*")
    assert files and all((backup / file).exists() for file in {*files, "authority.pem"})
    with contextlib.closing(sqlite3.connect(backup / "harrow.db")) as database:
        assert farm.fixture.name == "schema-{}".format(*database.execute("PRAGMA user_version").fetchone())
