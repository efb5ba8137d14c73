"""Backups and their restore, the integrity check, the disk's reserve, and retention."""

import contextlib
import hashlib
import os
import shutil
import signal
import sqlite3
import subprocess
from pathlib import Path

import pytest

from support.api import Api, PlayedAgent, encoded
from support.disks import small_disk
from support.environment import BIN
from support.farm import PATIENCE, Farm, is_running, wait_for

PIPELINE = "runs: [{suite: build}, {suite: use, needs: [build]}]"


def restart(farm, *options):
    assert farm.coordinator.stop() == 0
    farm.coordinator.start(*options)


def restore(farm, backup):
    """As docs/operations/maintenance.md says."""
    farm.coordinator.stop()
    farm.coordinator.data.rename(farm.root / "damaged")
    subprocess.run(["cp", "-a", backup, farm.coordinator.data], check=True)
    farm.coordinator.start()


def blob(data, content):
    digest = hashlib.sha256(content).hexdigest()
    return data / "blobs" / digest[:2] / digest


def push_pipeline(farm, use="true"):
    farm.suite("build", 'echo built | tee -a "$SCRATCH/builds"; printf wheel > wheel', artifacts=["wheel"])
    farm.suite("use", f'{use}\ncat "$HARROW_INPUTS/build/wheel"')


def test_a_restored_backup_is_the_farm_as_it_was(farm):
    push_pipeline(farm)
    farm.run("secret", "set", "KEY", stdin=b"kept-secret")
    farm.suite("keyed", '[ "$KEY" = kept-secret ]', secrets=["KEY"])
    viewer = {"variables": {"HARROW_TOKEN": farm.out("token", "create", "dev", "--role", "viewer")}}
    job = farm.submit(PIPELINE, "--wait")
    results = farm.json("results", job)

    backup = Path(farm.out("backup", "saved/monday"))

    assert backup == farm.root / "saved/monday"
    assert backup.stat().st_mode & 0o777 == 0o700
    assert {path.stat().st_mode & 0o777 for path in backup.rglob("*") if path.is_file()} == {0o600}
    farm.submit(PIPELINE, "--wait")
    restore(farm, backup)
    assert len(farm.json("jobs")) == 1
    assert farm.json("results", job, **viewer) == results
    assert farm.out("logs", job, "build") == "built"
    farm.run("artifacts", job, "--output", "out")
    assert [path.read_text() for path in (farm.root / "out").rglob("wheel")] == ["wheel"]
    farm.run("rerun", job, "--wait")
    farm.run("submit", "--suite", "keyed", "--wait")
    farm.run("check")


def test_agents_recover_from_work_that_a_restore_has_undone(farm):
    script = """
        [ "$HARROW_MODEL" != new ] || { trap '' TERM; echo $$ >"$SCRATCH/stubborn"; }
        echo "$HARROW_MODEL" | tee -a "$SCRATCH/started"; await "$HARROW_MODEL"
        """
    farm.suite("s", script, ["held", "done", "new"])
    job = farm.out("submit", "--suite", "s", "--model", "held,done")
    farm.await_lines("started", 2)
    backup = farm.out("backup", "saved")
    farm.release("done")
    farm.run("submit", "--suite", "s", "--model", "new")
    farm.await_lines("started", 3)
    (farm.scratch / "done").unlink()

    restore(farm, backup)

    # `done` runs again, and the end of `new`, which the coordinator has never heard of, does not touch it.
    farm.await_lines("started", 4)
    wait_for(lambda: not is_running(farm.lines("stubborn")[0]), "`new` to be killed")
    farm.release("done")
    farm.release("held")
    farm.run("wait", job)
    assert sorted(farm.lines("started")) == ["done", "done", "held", "new"]
    assert [farm.out("logs", job, model) for model in ("held", "done")] == ["held", "done"]
    wait_for(lambda: not list((farm.agents["a1"].data / "attempts").iterdir()), "the agent's spool to empty")


def test_a_wait_does_not_take_another_job_for_its_own_after_a_restore(farm):
    farm.suite("bad", 'echo x >>"$SCRATCH/started"; await never')
    farm.suite("good", "true")
    backup = farm.out("backup", "saved")
    waiter = farm.start("submit", "--suite", "bad", "--wait")
    job = waiter.stdout.readline().decode().strip()
    waiter.send_signal(signal.SIGSTOP)
    restore(farm, backup)
    assert int(farm.out("submit", "--suite", "good", "--wait")) > int(job)
    waiter.send_signal(signal.SIGCONT)

    assert waiter.wait(PATIENCE) == 2
    assert f"there is no job {job}".encode() in waiter.stderr.read()


@pytest.mark.parametrize("content", [None, b"", b"not a database" * 100], ids=["missing", "empty", "garbage"])
def test_a_lost_database_is_not_taken_for_a_new_farm(bare_farm, content):
    coordinator = bare_farm.coordinator
    coordinator.stop()
    for file in coordinator.data.glob("harrow.db*"):
        file.unlink()
    if content is not None:
        (coordinator.data / "harrow.db").write_bytes(content)

    coordinator.spawn("harrow-coordinator", ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"], {})

    assert coordinator.process.wait(PATIENCE) == 1
    assert "restore a backup" in coordinator.log.read_text()


def test_pushing_a_suite_again_mends_its_blob(bare_farm):
    folder = bare_farm.suite("s", "true")
    [stored] = bare_farm.coordinator.data.glob("blobs/??/*")
    stored.write_bytes(b"rotten")
    bare_farm.run("check", code=1)

    bare_farm.run("suite", "push", folder)

    bare_farm.run("check")


def test_backups_of_a_busy_farm_are_sound(farm):
    farm.suite("s", 'echo "$HARROW_MODEL" | tee file', [f"m{number}" for number in range(60)], artifacts=["file"])
    job = farm.out("submit", "--suite", "s")
    wait_for(lambda: farm.json("show", job)["finished"], "a first result")

    restore(farm, farm.out("backup", "saved"))

    farm.run("check")
    farm.run("wait", job)
    assert len(farm.json("artifacts", job)) == 60


def test_a_backup_goes_only_to_a_new_place_that_works(bare_farm):
    farm = bare_farm
    taken = farm.write("taken/file", "mine")

    assert "name a new folder" in farm.refusal("backup", taken.parent)
    assert "no backup was made" in farm.refusal("backup", taken / "below")
    assert "own files" in farm.refusal("backup", farm.coordinator.data / "blobs/00/backup")
    assert Api(farm.coordinator.token).status("CreateBackup", directory="relative") == "INVALID_ARGUMENT"
    assert list(taken.parent.iterdir()) == [taken]


def test_scheduled_backups_keep_the_latest_and_touch_nothing_else(bare_farm):
    farm = bare_farm
    folder = farm.write("backups/notes.txt", "mine").parent
    farm.write("backups/.left-by-a-crash.harrow-draft/harrow.db", "")
    restart(farm, "--backup-dir", folder, "--backup-every", "100ms", "--backup-keep", 2)
    manual = Path(farm.out("backup"))

    wait_for(lambda: farm.out("audit", "--actor", "coordinator").count("CreateBackup") >= 4, "four backups")
    restart(farm, "--backup-dir", folder)

    scheduled = sorted(folder.glob("scheduled-*"))
    assert len(scheduled) == 2
    assert set(folder.iterdir()) == {*scheduled, manual, folder / "notes.txt"}
    restore(farm, scheduled[-1])
    farm.run("check")


def test_backups_are_made_by_default_and_share_their_blobs_with_the_farm(farm):
    push_pipeline(farm)
    farm.submit(PIPELINE, "--wait")
    farm.coordinator.haste = ()

    restart(farm)

    [backup] = wait_for(lambda: list(farm.coordinator.data.glob("backups/scheduled-*")), "a backup")
    assert blob(backup, b"wheel").samefile(blob(farm.coordinator.data, b"wheel"))
    restore(farm, farm.root / "damaged" / backup.relative_to(farm.coordinator.data))
    farm.run("check")
    assert farm.out("logs", 1, "build") == "built"


def test_a_restore_reuses_no_job_id_and_revives_no_token(farm):
    farm.suite("s", "true")
    tokens = {name: {"HARROW_TOKEN": farm.out("token", "create", name)} for name in ("kept", "leaked")}
    backup = farm.out("backup", "saved")
    farm.run("token", "revoke", "leaked")
    farm.add_agent("a2")
    farm.run("agent", "remove", "a1")
    jobs = [int(farm.out("submit", "--suite", "s"))]

    for _ in range(2):
        shutil.rmtree(farm.root / "damaged", ignore_errors=True)
        restore(farm, backup)
        jobs.append(int(farm.out("submit", "--suite", "s", "--queue-anyway", variables=tokens["kept"])))
        assert "revoked" in farm.refusal("jobs", code=4, variables=tokens["leaked"])

    assert jobs[0] < jobs[1] < jobs[2]
    assert Api((farm.agents["a1"].data / "credential").read_text().strip()).status("GetBlob") == "UNAUTHENTICATED"
    for agent in farm.agents.values():
        assert agent.process.wait(PATIENCE) == 1


def test_a_restore_keeps_the_logs_that_the_old_settings_kept(farm):
    restart(farm, "--keep-logs", "forever")
    push_pipeline(farm)
    job = farm.submit(PIPELINE, "--wait")
    backup = Path(farm.out("backup", "saved"))
    with contextlib.closing(sqlite3.connect(backup / "harrow.db", isolation_level=None)) as connection:
        connection.execute("REPLACE INTO retention (job, noted_at) VALUES (?, 0)", [job])

    restore(farm, backup)

    # Artifacts had the usual period, and go after the logs.
    wait_for(lambda: farm.start("artifacts", job).communicate()[0] == b"", "a sweep")
    assert farm.out("logs", job, "build") == "built"


def test_a_scheduled_backup_that_fails_is_in_the_audit_trail(bare_farm):
    restart(bare_farm, "--backup-dir", bare_farm.write("file", "") / "backups", "--backup-every", "1d")

    wait_for(lambda: "BackupFailed" in bare_farm.out("audit"), "the failure")


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_backup_that_is_cut_short_is_absent(farm, ending):
    push_pipeline(farm)
    farm.submit(PIPELINE, "--wait")
    # Sparse, so it takes no room, and long enough to copy.
    os.truncate(blob(farm.coordinator.data, b"wheel"), 4 << 30)
    client = farm.start("backup", "saved/cut")
    wait_for(lambda: list(farm.root.glob("saved/.*/blobs")), "the copy to begin")

    farm.coordinator.send(ending)

    code = farm.coordinator.process.wait(PATIENCE)
    assert client.wait(PATIENCE) == 4
    assert not (farm.root / "saved/cut").exists()
    if ending == signal.SIGTERM:
        assert (code, list((farm.root / "saved").iterdir())) == (0, [])
    os.truncate(blob(farm.coordinator.data, b"wheel"), len("wheel"))
    farm.coordinator.start()
    farm.run("backup", "saved/cut")
    assert list((farm.root / "saved").iterdir()) == [farm.root / "saved/cut"]


def test_check_names_damaged_and_missing_blobs(farm):
    push_pipeline(farm)
    farm.submit(PIPELINE, "--wait")
    backup = Path(farm.out("backup"))
    wheel = blob(farm.coordinator.data, b"wheel")
    assert farm.json("check") == {"jobs": 1, "blobs": 3, "problems": []}

    wheel.write_text("wheal")
    assert farm.out("check", code=1) == f"{wheel}: the blob does not match its digest"
    wheel.unlink()
    assert farm.json("check", code=1)["problems"] == [f"{wheel}: the blob is missing"]
    shutil.copy(blob(backup, b"wheel"), wheel)
    farm.run("check")


@pytest.mark.parametrize("damage", ["page", "row"])
def test_check_finds_a_damaged_database(farm, damage):
    push_pipeline(farm)
    farm.submit(PIPELINE, "--wait")
    farm.coordinator.stop()
    database = farm.coordinator.data / "harrow.db"
    with contextlib.closing(sqlite3.connect(database, isolation_level=None)) as connection:
        if damage == "row":
            connection.execute("DELETE FROM tasks WHERE model = 'use'")
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        [(size,)] = connection.execute("PRAGMA page_size")
        [(page,)] = connection.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'cases'")
    if damage == "page":
        with database.open("r+b") as file:
            file.seek((page - 1) * size)
            file.write(b"\xff" * size)
    farm.coordinator.start()

    assert farm.out("check", code=1).startswith(f"{database}: ")


def test_below_its_reserve_the_coordinator_takes_results_and_cancels_but_no_bulk(bare_farm):
    farm = bare_farm
    folder = farm.suite("s", "true")
    results = farm.write("m.jsonl", '{"outcome": "pass"}')
    with PlayedAgent(farm, "a1") as agent:
        agent.greet()
        running, queued = (farm.out("submit", "--suite", "s") for _ in range(2))
        attempt = agent.hear("assignment").attempt_id

    restart(farm, "--reserve", "1000T")

    with PlayedAgent(farm, "a1") as agent:
        agent.greet(attempt)
        upload = {"attempt_id": attempt, "data": encoded(b"x")}
        assert agent.api.status("AppendLog", **upload) == "RESOURCE_EXHAUSTED"
        assert agent.api.status("PutBlob", digest="0" * 64, size=1, **upload) == "RESOURCE_EXHAUSTED"
        farm.run("cancel", queued)
        agent.report(attempt, "OUTCOME_PASS")
    assert farm.outcomes(running) == {"s": "pass"}
    for command in (
        ["submit", "--suite", "s"],
        ["rerun", running],
        ["suite", "push", folder],
        ["import", "--suite", "s", "--from", "harrow-jsonl", results],
        ["backup"],
    ):
        assert "keeps a reserve" in farm.refusal(*command, code=4)
    assert [job["state"] for job in farm.json("jobs")] == ["cancelled", "passed"]


@pytest.fixture
def small_disk_farm(tmp_path):
    """A coordinator whose data is on 32 MiB of its own, in a mount namespace. The test sees it at `disk`."""
    with Farm(tmp_path) as farm, small_disk(farm.coordinator, "size=32m") as farm.disk:
        farm.coordinator.start("--reserve", "8M")
        yield farm


def test_a_disk_that_is_really_full_loses_nothing_and_needs_no_restart(small_disk_farm):
    farm = small_disk_farm
    farm.add_agent("a1", slots=2)
    # The first two print nothing, so that their reports meet the full disk. The last has a log, for below the reserve.
    script = 'echo x >> "$SCRATCH/started"; await go; echo x >> "$SCRATCH/ended"; [ $HARROW_MODEL != c ] || echo said'
    farm.suite("s", script, ["a", "b", "c"])
    job = farm.out("submit", "--suite", "s")
    farm.await_lines("started", 2)
    filler = farm.disk / "filler"
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(32 << 20))

    farm.release("go")
    wait_for(lambda: "cannot store anything" in farm.coordinator.log.read_text(), "a commit to fail")

    assert "nearly full" in farm.refusal("submit", "--suite", "s", code=4)
    assert "full" in farm.refusal("token", "create", "dev", code=4)
    assert farm.json("show", job)["state"] == "running"
    os.truncate(filler, filler.stat().st_size - (7 << 20))
    farm.run("wait", job)
    assert "keeps a reserve" in farm.refusal("submit", "--suite", "s", code=4)
    assert len(farm.lines("ended")) == 3
    assert farm.out("logs", job, "c") == "said"
    filler.unlink()
    farm.run("submit", "--suite", "s", "--wait")
    farm.run("check")


def test_on_a_full_disk_the_coordinator_starts_and_makes_room(small_disk_farm):
    farm = small_disk_farm
    farm.add_agent("a1")
    farm.suite("s", f"head -c {12 << 20} /dev/zero")
    farm.run("submit", "--suite", "s", "--wait")
    farm.coordinator.stop()
    with pytest.raises(OSError, match="No space"):
        (farm.disk / "filler").write_bytes(bytes(32 << 20))

    farm.coordinator.start("--reserve", "8M", "--keep-logs", "1ms")

    wait_for(lambda: "removed the logs" in farm.coordinator.log.read_text(), "the logs to go")
    farm.suite("s", "true")
    farm.run("submit", "--suite", "s", "--wait")


def test_default_backups_give_way_to_the_reserve_oldest_first(small_disk_farm):
    farm = small_disk_farm
    for day in (1, 2, 3):
        old = farm.disk / f"backups/scheduled-2020-01-0{day}T00-00-00.000Z"
        old.mkdir(parents=True)
        (old / "harrow.db").write_bytes(bytes(5 << 20))

    (farm.disk / "filler").write_bytes(bytes(10 << 20))

    wait_for(lambda: "removed the backup" in farm.coordinator.log.read_text(), "a backup to go")
    farm.suite("s", "true")
    assert [backup.name[10:20] for backup in sorted(farm.disk.glob("backups/*"))] == ["2020-01-02", "2020-01-03"]


def test_an_artifact_waits_for_room(small_disk_farm):
    farm = small_disk_farm
    agent = farm.add_agent("a1")
    farm.suite("s", f"head -c {12 << 20} /dev/zero >wheel", artifacts=["wheel"])
    filler = farm.disk / "filler"
    filler.write_bytes(bytes(12 << 20))
    job = farm.out("submit", "--suite", "s")
    wait_for(lambda: "nearly full" in agent.log.read_text(), "the artifact to be refused")

    filler.unlink()

    farm.run("wait", job)
    assert len(farm.json("attempts", job)) == len(farm.json("artifacts", job)) == 1


def test_an_artifact_that_finds_no_room_becomes_an_error(small_disk_farm):
    farm = small_disk_farm
    farm.add_agent("a1", "--upload-patience", "1ms")
    farm.suite("s", f"head -c {28 << 20} /dev/zero >wheel", artifacts=["wheel"])

    farm.run("submit", "--suite", "s", "--wait", code=3)

    result = farm.results()["s"]
    assert result["outcome"] == "error" and "nearly full" in result["message"]


def test_a_stored_log_cannot_be_rewritten(bare_farm):
    farm = bare_farm
    farm.suite("s", "true")
    with PlayedAgent(farm, "a1") as agent:
        agent.greet()
        job = farm.out("submit", "--suite", "s")
        attempt = agent.hear("assignment").attempt_id
        for data in (b"true", b"lie", b"FAKE end"):
            agent.api.call("AppendLog", attempt_id=attempt, data=encoded(data))
        agent.report(attempt, "OUTCOME_PASS")

    assert farm.out("logs", job) == "true end"


def test_retention_removes_logs_and_artifacts_and_says_so(farm):
    push_pipeline(farm)
    job = farm.submit(PIPELINE, "--wait")
    results = farm.json("results", job)
    wheel = blob(farm.coordinator.data, b"wheel")

    restart(farm, "--keep-logs", "1ms", "--keep-artifacts", "forever")
    wait_for(lambda: "removed the logs" in farm.coordinator.log.read_text(), "the logs to go")

    assert "--keep-logs" in farm.refusal("logs", job, "build")
    assert not list(farm.coordinator.data.glob("logs/*/*"))
    assert len(farm.json("artifacts", job)) == 1

    restart(farm, "--keep-artifacts", "1ms")
    wait_for(lambda: not wheel.exists(), "the wheel to go")
    restart(farm)

    assert "--keep-artifacts" in farm.refusal("artifacts", job)
    assert "--keep-artifacts" in farm.refusal("repro", job, "use", "--output", "again")
    assert farm.json("results", job) == results
    assert farm.json("check")["blobs"] == 2
    farm.run("rerun", job, "--wait")
    assert (farm.lines("builds"), farm.out("logs", "last", "use")) == (["built", "built"], "wheel")


def test_retention_keeps_what_a_running_job_needs(farm):
    push_pipeline(farm)
    farm.submit(PIPELINE, "--wait")
    farm.suite("marker", "printf marker > marker", artifacts=["marker"])
    farm.run("submit", "--suite", "marker", "--wait")
    farm.run("agent", "drain", "a1")
    rerun = farm.out("rerun", 1)
    farm.suite("use", "echo a later version")

    restart(farm, "--keep-logs", "1ms", "--keep-artifacts", "1ms")
    wait_for(lambda: not blob(farm.coordinator.data, b"marker").exists(), "a younger blob to go")
    restart(farm)

    farm.run("agent", "resume", "a1")
    farm.run("wait", rerun)
    assert (farm.lines("builds"), farm.out("logs", rerun, "use")) == (["built"], "wheel")


def test_uploads_stay_while_their_attempt_runs_and_go_when_it_is_abandoned(bare_farm):
    farm = bare_farm
    restart(farm, "--keep-logs", "1ms")
    farm.suite("s", "true")
    with PlayedAgent(farm, "a1") as agent:
        agent.greet()
        job = farm.out("submit", "--suite", "s")
        attempt = agent.hear("assignment").attempt_id
        whole = blob(farm.coordinator.data, b"whole")
        agent.api.call("PutBlob", attempt_id=attempt, digest=whole.name, size=5, data=encoded(b"whole"))
        agent.api.call("PutBlob", attempt_id=attempt, digest="0" * 64, size=9, data=encoded(b"half"))
        [partial] = farm.coordinator.data.glob("blobs/uploads/*")
        orphan = blob(farm.coordinator.data, b"orphan")
        orphan.write_text("orphan")
        os.utime(orphan, (0, 0))

        wait_for(lambda: not orphan.exists(), "two sweeps")
        assert whole.exists()
        assert partial.exists()

        farm.run("cancel", job)
        wait_for(lambda: not whole.exists() and not partial.exists(), "the uploads to go")


def test_an_import_ages_from_its_arrival_and_reports_say_what_is_gone(bare_farm):
    farm = bare_farm
    case = {"outcome": "OUTCOME_PASS", "status": "pass"}
    task = {"model": "m", "cases": [case], "log": encoded(b"output"), "files": {"run/m/metadata.json": encoded(b"{}")}}
    for name, form in (("dynamo", "DYNAMO_CSV"), ("e2e", "E2ESHARK_JSON")):
        fields = {"name": name, "format": f"RESULT_FORMAT_{form}", "date": "2020-01-01T00:00:00Z"}
        Api(farm.coordinator.token).call("ImportJob", tasks=[task | {"suite": name}], **fields)
    restart(farm, "--keep-artifacts", "1ms")
    wait_for(lambda: not blob(farm.coordinator.data, b"{}").exists(), "the artifacts to go")
    assert [log.read_text() for log in farm.coordinator.data.glob("logs/*/*")] == ["output"] * 2

    restart(farm, "--keep-logs", "1ms")
    wait_for(lambda: farm.coordinator.log.read_text().count("removed the logs") == 2, "the logs to go")
    farm.run("report", "dynamo", "--format", "inductor-log", "-o", "out")
    farm.run("report", "e2e", "--format", "e2eshark", "-o", "out")

    assert "were removed" in next(farm.root.glob("out/**/*.log")).read_text()
    assert "has removed" in next(farm.root.glob("out/**/duplicates.md")).read_text()


@pytest.mark.parametrize(
    "option",
    [
        "--reserve=lots",
        "--reserve=-1",
        "--keep-logs=90",
        "--backup-every=daily",
        "--backup-keep=0",
        "--rate-limit=-1",
        "--lease-timeout=5",
        "--advertise=foo",
    ],
)
def test_a_bad_setting_is_refused_by_name(tmp_path, option):
    local = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    command = [BIN / "harrow-coordinator", "--data", tmp_path / "data", *local, option]

    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False)

    assert result.returncode == 2
    assert option.partition("=")[0] in result.stderr
    assert not (tmp_path / "data").exists()
