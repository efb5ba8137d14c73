"""The trail of who changed what."""

from support.api import Api, methods

READS = ("List", "Get", "Read", "Wait", "Compare", "Check", "Search")
AGENTS_WORK = {"Work", "AppendLog", "PutCases", "PutBlob", "PinImage"}
SECRET = "hunter2-hunter2"


def trail(farm, *options):
    return [(row["actor"], row["action"], row["subject"]) for row in reversed(farm.json("audit", *options))]


def test_every_call_that_changes_something_leaves_one_entry_and_no_secret(farm):
    token = farm.out("token", "create", "nightly")
    nightly = {"variables": {"HARROW_TOKEN": token}}
    [device] = [device["id"] for device in farm.json("agents")[0]["devices"]][:1]
    farm.run("secret", "set", "KEY", stdin=SECRET.encode())
    farm.suite(
        "s", f"exit 1 # {SECRET}", ["m"], params={"url": "", "ref": "main"}, source={"repository": "/r", "param": "ref"}
    )
    farm.run("list", "set", "s", "few", "-", stdin=b"m")
    farm.run("submit", "--suite", "s", "--set", f"url=https://me:{SECRET}@example.invalid", "--wait", code=1, **nightly)
    farm.run("bisect", "last", code=3, **nightly)
    farm.run("expect", "accept", "last", "--reason", "known bug")
    farm.run("expect", "set", "s", "n", "--reason", "another")
    Api(farm.coordinator.token).call("DeleteExpectations", expectations=[{"suite": "s@/r", "model": "n"}])
    farm.run("agent", "drain", "a1")
    farm.run("rerun", "last", **nightly)
    farm.run("cancel", "last", **nightly)
    farm.run(
        "import", "--suite", "s", "--from", "harrow-jsonl", farm.write("m.jsonl", '{"outcome": "pass"}'), **nightly
    )
    farm.run("delete", 3)
    farm.run("agent", "resume", "a1")
    farm.run("agent", "label", "a1", "rack=7")
    farm.run("device", "quarantine", "a1", device)
    farm.run("device", "restore", "a1", device)
    admin = Api(farm.coordinator.token)
    job = {"job_file": f"runs: [{{suite: s}}] # {SECRET}"}
    admin.call("SetSchedule", name="leap", cron="0 0 29 2 *", job=job)
    admin.call("SetHook", hook={"name": "post", "job_name": "none", "command": ["true", SECRET]})
    farm.run("pool", "add", "spare", "--partition", "none", "--max-agents", 0)
    farm.run("dashboard", **nightly)
    backup = farm.out("backup")
    for removal in ("schedule leap", "pool spare", "hook post", "secret KEY", "list s few", "agent a1"):
        noun, *names = removal.split()
        farm.run(noun, "remove", *names)
    farm.run("token", "trust", "nightly", "s")
    farm.run("token", "revoke", "nightly")

    assert trail(farm) == [
        ("coordinator", "CreateToken", "admin"),
        ("admin", "AddAgent", "a1"),
        ("a1", "Join", "a1"),
        ("admin", "CreateToken", "nightly"),
        ("admin", "SetSecret", "KEY"),
        ("admin", "PushSuite", "s"),
        ("admin", "SetList", "s/few"),
        ("nightly", "SubmitJob", "job 1"),
        ("nightly", "BisectJob", "job 1"),
        ("admin", "AcceptResults", "job 1"),
        ("admin", "SetExpectations", "s"),
        ("admin", "DeleteExpectations", "s@/r"),
        ("admin", "DrainAgent", "a1"),
        ("nightly", "RerunJob", "job 1 as job 2"),
        ("nightly", "CancelJob", "job 2"),
        ("nightly", "ImportJob", "job 3"),
        ("admin", "DeleteJob", "job 3"),
        ("admin", "ResumeAgent", "a1"),
        ("admin", "LabelAgent", "a1"),
        ("admin", "QuarantineDevice", f"a1/{device}"),
        ("admin", "RestoreDevice", f"a1/{device}"),
        ("admin", "SetSchedule", "leap"),
        ("admin", "SetHook", "post"),
        ("admin", "SetPool", "spare"),
        ("nightly", "OpenDashboard", ""),
        ("admin", "CreateBackup", backup),
        ("admin", "DeleteSchedule", "leap"),
        ("admin", "DeletePool", "spare"),
        ("admin", "DeleteHook", "post"),
        ("admin", "DeleteSecret", "KEY"),
        ("admin", "DeleteList", "s/few"),
        ("admin", "RemoveAgent", "a1"),
        ("admin", "TrustToken", "nightly"),
        ("admin", "RevokeToken", "nightly"),
    ]
    changes = {name for name in methods() if not name.startswith(READS)} - AGENTS_WORK
    assert {action for _, action, _ in trail(farm)} == changes
    text = farm.out("audit", "--format", "csv")
    assert all(detail in text for detail in ("role=submitter", "labels=rack=7", "known bug", "command=true"))
    assert not any(secret in text for secret in (SECRET, token.split("~")[3]))


def test_refusals_reads_and_dry_runs_leave_none(farm):
    farm.suite("s", "true")
    before = trail(farm)

    farm.refusal("token", "revoke", "admin")
    farm.refusal("submit", "--suite", "unknown")
    farm.run("submit", "--suite", "s", "--dry-run")
    farm.run("check")

    assert trail(farm) == before


def test_the_trail_is_filtered_and_paged(bare_farm):
    farm = bare_farm
    other = Api(farm.out("token", "create", "other", "--role", "admin"))
    for call in [other.start("AddAgent", name=f"a{number}") for number in range(1050)]:
        call.result()

    assert len(set(trail(farm, "--actor", "other", "--limit", 5000))) == 1050
    assert trail(farm, "--actor", "admin", "--since", "1h") == [("admin", "CreateToken", "other")]
    assert trail(farm, "--since", "2999-01-01") == []
    assert trail(farm, "--limit", 1001) == trail(farm, "--limit", 5000)[-1001:]
    assert "--limit 0" in farm.run("audit").stderr
    assert trail(farm, "--limit", 0) == trail(farm) == trail(farm, "--limit", 5000)
    assert "audit trail" in farm.refusal("token", "create", "coordinator")
