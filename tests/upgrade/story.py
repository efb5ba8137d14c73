"""What happens to a farm before it is pinned. It has to leave a row in every table."""

from support.farm import wait_for
from upgrade.lab import AGENT, CARDS, COORDINATOR_OPTIONS, SECRET

# The first release took people's files in this encoding. For one that refuses it, record with "utf-8".
ENCODING = "cp1252"

ZOO = r"""
    printf 'testing %s: \351\377 \342\234\223\r\n' "$HARROW_MODEL"
    case $HARROW_MODEL in
      good | naïve) echo '{"outcome": "pass", "seconds": 1.5, "metrics": {"speedup": 1.25}}' ;;
      shaky) [ "$HARROW_ATTEMPT" = 1 ] && echo '{"outcome": "fail", "message": "off by 3"}' ||
        echo '{"outcome": "pass"}' ;;
      café) printf '{"outcome": "fail", "status": "fail_accuracy", "message": "d\351j\340 vu"}\n' ;;
    esac >"$HARROW_RESULTS"
    [ "$HARROW_MODEL" != café ] || cp "$HARROW_RESULTS" result.jsonl
"""
BUILD = r"""
    printf 'wheel \000\377' >wheel
    echo commit=abc123 >"$HARROW_OUTPUTS"
"""
USE = r"""
    printf '%s began \377\n' "$HARROW_MODEL"
    echo "$HARROW_MODEL" >>"$SCRATCH/started"
    await "$HARROW_MODEL"
    echo "$HARROW_MODEL $API_KEY $HARROW_PARAM_COMMIT $(cat "$HARROW_ENV/built")" >>"$SCRATCH/seen"
    echo "ended with $API_KEY"
    cp "$HARROW_INPUTS/build/wheel" copy
"""
PIPELINE = """
    name: pipeline
    concurrency: {group: main}
    runs: [{suite: build, runner: {arch: sm_80}}, {suite: use, needs: [build], runner: {arch: sm_80}}]
"""
BEHIND = """
    name: behind
    concurrency: {group: main}
    priority: 5
    runs: [{suite: zoo, models: [good], runner: {arch: sm_80}}]
"""


def tell(farm, agent):
    """Leaves the farm stopped, and returns the tokens that were handed out."""
    farm.coordinator.start(*COORDINATOR_OPTIONS)
    agent.join()
    tokens = set_up(farm)
    outlive_retention(farm)
    finish_jobs(farm, tokens)
    leave_work_unfinished(farm, agent)
    return tokens


def save_as_people_do(farm, name, text):
    (farm.root / name).write_bytes(text.replace("\n", "\r\n").encode(ENCODING))
    return name


def set_up(farm):
    tokens = {role: farm.out("token", "create", f"a-{role}", "--role", role) for role in ("viewer", "submitter")}
    tokens["join"] = farm.out("agent", "add", "spot", "--reusable")
    farm.run("secret", "set", "API_KEY", stdin=SECRET.encode())
    farm.run("agent", "label", AGENT, "driver=lts")
    farm.run("device", "quarantine", AGENT, CARDS[2], "--reason", "Lüfter defekt")

    (farm.root / "suites/zoo").mkdir(parents=True)
    save_as_people_do(farm, "suites/zoo/models.txt", "# Modèles\ngood\nshaky\ncafé\n")
    spec = {"axes": {"dtype": ["float32", "float16"]}, "metrics": {"speedup": "higher"}, "artifacts": ["result.jsonl"]}
    farm.suite("zoo", ZOO, lists={"all": "models.txt"}, results="harrow-jsonl", **spec)
    farm.run("list", "set", "zoo", "extra", save_as_people_do(farm, "extra.txt", "naïve\n"))
    farm.suite("build", BUILD, artifacts=["wheel"])
    prepare = 'echo once >"$HARROW_ENV/built"; echo torch=2.9 >"$HARROW_VERSIONS"; echo x >>"$SCRATCH/prepared"'
    spec = {"params": {"commit": ""}, "secrets": ["API_KEY"], "artifacts": ["copy"]}
    farm.suite("use", USE, ["spooled", "interrupted", "waiting"], prepare=prepare, **spec)
    farm.suite("stuck", "exit 75")

    save_as_people_do(farm, "known.csv", "name,accuracy\n# Précision\ncafé,fail_accuracy\n")
    farm.run("expect", "import", "known.csv", "--suite", "zoo", "--variant", "dtype=float16")
    farm.run(
        "expect", "set", "zoo", "naïve", "--metric-limit", "graph_breaks=3", "--reason", "壊", "--expires", "2200-01-01"
    )
    # A schedule keeps the bytes of the expectations file, and reads them each time that it fires.
    farm.write("legacy.yaml", "runs: [{suite: zoo, models: [café, naïve], expect: known.csv, runner: {arch: sm_80}}]")
    farm.run("schedule", "add", "night", "legacy.yaml", "--cron", "30 1 * * *", "--time-zone", "Europe/Paris")

    note = 'echo "$HARROW_JOB_NAME $HARROW_JOB_STATE $API_KEY" >>"$SCRATCH/hooked"; echo sent'
    for name, job, script in [
        ("announce", "pipeline", note),
        ("publish", "nightly", "echo published"),
        ("stubborn", "legacy", f'[ -e "$SCRATCH/mended" ] || exit 1; {note}'),
    ]:
        farm.run("hook", "add", name, "--job-name", job, "--secret", "API_KEY", "--", "sh", "-c", script)
    pool = ["--partition", "gpu", "--gpus", 1, "--label", "arch=gfx942", "--agent-program", "/usr/bin/harrow-agent"]
    farm.run("pool", "add", "cluster", "--max-agents", 1, *pool)
    return tokens


def restart(farm, *options):
    assert farm.coordinator.stop() == 0
    farm.coordinator.start(*options)
    farm.await_agent(AGENT, "online")


def submit(farm, name, suite, *options, **how):
    return farm.out("submit", "--name", name, "--suite", suite, "--runner", "arch=sm_80", *options, **how)


def submit_file(farm, text, *options):
    # By a relative path, since the audit trail keeps it.
    return farm.out("submit", farm.write("job.yaml", text).name, *options)


def outlive_retention(farm):
    job = submit(farm, "aged", "build", "--wait")
    restart(farm, "--keep-logs", "1s", "--keep-artifacts", "1s")
    wait_for(lambda: farm.start("artifacts", job).wait() != 0, "the artifacts to be removed")
    restart(farm, *COORDINATOR_OPTIONS)


def finish_jobs(farm, tokens):
    farm.write("old.jsonl", '{"model": "good", "outcome": "pass", "case": "test_ü", "metrics": {"speedup": 1.5}}\n')
    source = ["--from", "harrow-jsonl", "--suite", "zoo", "--variant", "dtype=float32", "old.jsonl"]
    farm.run("import", "--name", "imported", "--date", "2024-03-19", "--set", "commit=old", *source)
    nightly = submit(farm, "nightly", "zoo", "--wait", "--request-id", "night-1", code=1)
    farm.run("submit", "legacy.yaml", "--wait")
    submit(farm, "stuck", "stuck", "--wait", code=3, variables={"HARROW_TOKEN": tokens["submitter"]})
    farm.run(
        "cancel", submit_file(farm, "{name: dropped, runs: [{suite: build, runner: {rack: 8}}]}", "--queue-anyway")
    )
    farm.run("rerun", nightly, "--model", "good", "--wait")

    def has_tried_hooks():
        calls = {hook["name"]: hook["calls"] for hook in farm.json("hook", "list")}
        return calls["publish"][0]["state"] == "passed" and calls["stubborn"][0]["message"]

    wait_for(has_tried_hooks, "the hooks")


def leave_work_unfinished(farm, agent):
    submit_file(farm, "{name: pooled, runs: [{suite: build, runner: {pool: cluster}}]}")
    wait_for(lambda: any(a["detail"] for a in farm.json("pool", "list")[0]["allocations"]), "Slurm to have the job")
    submit_file(farm, PIPELINE)
    submit_file(farm, BEHIND)
    assert sorted(farm.await_lines("started", 2)) == ["interrupted", "spooled"]
    # The coordinator has the start of each log, and only the spool has the end.
    for model in ("interrupted", "spooled"):
        wait_for(lambda model=model: farm.run("logs", "pipeline", model).stdout, "the log to begin")

    assert farm.coordinator.stop() == 0
    farm.release("spooled")
    wait_for(lambda: any(b"copy" in path.read_bytes() for path in agent.data.glob("attempts/*/report")), "the report")
    agent.kill()
