"""A suite lists its models from the revision under test, and that list is then the plan."""

import json

import pytest

from support.api import PlayedAgent
from support.cases import run_job

RUN = """
    echo "$HARROW_MODEL $HARROW_DEVICES $HARROW_PARAM_REF" >>"$SCRATCH/ran"
    case $HARROW_MODEL in bad*) exit 1 ;; slow*) sleep 60 ;; esac
"""
DISCOVER = """
    echo "$HARROW_JOB" >>"$SCRATCH/discovered"
    until [ ! -e "$SCRATCH/hold" ]; do sleep 0.02; done
    cp "$SCRATCH/list" "$HARROW_LIST" && . "$SCRATCH/end"
"""


class Listing:
    def __init__(self, farm, script=RUN, **spec):
        self.farm = farm
        spec = {"params": {"only": ""}, "discover": {"command": ["sh", "-c", DISCOVER], "scope": ["only"]}, **spec}
        farm.suite("s", script, **spec)

    def set(self, *lines, end="exit 0"):
        text = "".join((line if isinstance(line, str) else json.dumps(line)) + "\n" for line in lines)
        (self.farm.scratch / "list").write_text(text)
        (self.farm.scratch / "end").write_text(end)

    def run(self, state, name="ci", **run):
        return run_job(self.farm, {"name": name, "runs": [{"suite": "s", **run}]}, state)

    def lost(self):
        return sorted(row["model"] for row in self.farm.json("results", "last", "--lost"))


@pytest.fixture
def listing(farm):
    return Listing(farm)


def test_the_list_is_found_once_after_prepare_and_is_pinned_for_reruns(farm):
    listing = Listing(farm, axes={"mode": ["x", "y"]}, prepare='echo "$HARROW_JOB prepare" >>"$SCRATCH/discovered"')
    listing.set("a", "bad", "a", "", "# a comment")
    first = listing.run("failed", matrix={"mode": "all"})

    assert first["tasks"] == 4
    assert farm.lines("discovered") == ["1 prepare", "1"]

    listing.set("other")
    farm.run("rerun", "last", "--wait", code=1)
    assert sorted(row["model"] for row in farm.json("results", "last")) == ["a", "a", "bad", "bad"]
    assert "2" not in farm.lines("discovered")


@pytest.mark.parametrize(
    ("lines", "end", "state", "why"),
    [
        (["a"], "echo no such folder; exit 2", "failed", "exit code 2: no such folder"),
        ([], "exit 0", "failed", "it found nothing to run"),
        (["a", '{"model": "b", "device": 2}'], "exit 0", "incomplete", "line 2: unknown key 'device'"),
        (["a", '{"model": "b"'], "exit 0", "incomplete", "cannot read HARROW_LIST: line 2"),
        (["a"], "exit 75", "incomplete", "exit code 75"),
    ],
)
def test_a_run_without_its_list_does_not_pass_under_any_gate(farm, listing, lines, end, state, why):
    farm.suite("plain", "true")
    listing.set("earlier")
    listing.run("passed", name="earlier")
    listing.set(*lines, end=end)
    ended = listing.run(state, suite=["plain", "s"], gate="none")

    assert "discover of s failed on a1: " in ended.headline
    assert why in ended.headline
    assert (ended["tasks"], farm.outcomes()) == (1, {"plain": "pass"})

    listing.set("a")
    farm.run("rerun", "last", "--failed", "--wait")
    assert farm.outcomes() == {"a": "pass"}


def test_the_summary_points_to_the_log_of_a_failed_discover(farm, listing):
    listing.set("a", end="echo first words; echo last words; exit 1")
    summary = farm.run("submit", "--suite", "s", "--wait", code=1).stderr

    command = next(line.split() for line in summary.splitlines() if "harrow logs" in line)
    assert "first words" in farm.out(*command[1:])


def test_models_and_exclude_apply_to_what_is_found_and_lose_nothing(farm, listing):
    listing.set("a", "b", "c")
    listing.run("passed")

    assert listing.run("passed", models=["a"], max_lost=0)["tasks"] == 1
    assert listing.run("passed", exclude=["a", "deleted"], max_lost=0)["tasks"] == 2
    assert "`exclude` leave out all" in listing.run("failed", exclude=["a", "b", "c"]).headline
    listing.run("incomplete", models=["a", "bb"])
    farm.run("rerun", "last", "--wait", code=3)
    assert farm.results()["bb"]["message"] == "no model of this name was discovered"


def test_a_model_that_is_no_longer_found_is_lost_until_that_is_accepted(farm, listing):
    listing.set("a", "b", "c")
    listing.run("passed")
    listing.set("a")

    for _ in range(2):
        ended = listing.run("incomplete")
        assert (ended["tasks"], ended["lost"], listing.lost()) == (1, 2, ["b", "c"])
        assert list(farm.results()) == ["a"]
    for options in ([], ["--failed"]):
        farm.run("rerun", ended["id"], *options, "--wait", code=3)
        assert listing.lost() == ["b", "c"]

    farm.run("expect", "accept", ended["id"])
    farm.run("rerun", ended["id"], "--failed", "--wait")
    assert listing.run("passed", gate="strict", max_lost=0)["lost"] == 0


def test_a_pull_request_loses_what_its_baseline_has_and_not_what_that_has_dropped(listing):
    listing.set("a", "b", "old")
    listing.run("passed", name="main")
    listing.set("a", "b")
    listing.run("passed", name="main")

    listing.set("a", "new")
    listing.run("incomplete", name="pull", baseline="main", max_lost=0)
    assert listing.lost() == ["b"]


def test_what_the_scope_leaves_out_is_not_lost(listing):
    listing.set("a", "b", "c")
    listing.run("passed")
    listing.set("a", "b")
    assert "held to nothing" in listing.run("passed", params={"only": "ab"}, max_lost=0).headline

    listing.set("a")
    listing.run("incomplete", params={"only": "ab"}, max_lost=0)
    assert listing.lost() == ["b"]
    listing.run("incomplete", max_lost=0)
    assert listing.lost() == ["b", "c"]


def test_a_line_can_ask_for_devices_and_time(farm, listing):
    listing.set({"model": "wide", "devices": 2}, {"model": "slow", "timeout": "100ms"}, {"model": "huge", "devices": 3})
    listing.run("failed", retries=0)
    farm.run("rerun", "last", "--wait", code=1)

    results = farm.results()
    assert results["wide"]["devices"] == ["cpu0", "cpu1"]
    assert results["slow"]["outcome"] == "timeout"
    assert results["huge"]["outcome"] == "not_run"
    assert "it needs 3 devices on one host" in results["huge"]["message"]


def test_dry_runs_and_progress_go_by_the_last_list_and_say_so(farm, listing):
    assert "would run tasks that are yet to be discovered" in farm.out("submit", "--suite", "s", "--dry-run")
    listing.set("a", "b", "c")
    listing.run("passed")

    dry_run = farm.out("submit", "--suite", "s", "--model", "a,b", "--dry-run")
    assert "about 2 tasks, going by the last list" in dry_run
    assert "these figures go by that of job 1" in dry_run
    assert farm.json("submit", "--suite", "s", "--dry-run")["forecast"]["finish_at"]


def test_other_runs_do_not_wait_and_a_restart_loses_nothing(farm, listing):
    farm.suite("plain", 'echo done >>"$SCRATCH/plain"')
    listing.set("a", "b")
    farm.release("hold")
    job = farm.submit("runs: [{suite: s}, {suite: plain}]")
    farm.await_lines("discovered")
    farm.await_lines("plain")
    assert farm.json("show", job)["runs"][0]["suites"][0]["is_provisional"]

    farm.coordinator.kill()
    (farm.scratch / "hold").unlink()
    farm.coordinator.start()
    farm.run("wait", job)
    assert farm.outcomes() == {"a": "pass", "b": "pass", "plain": "pass"}
    assert len(farm.lines("discovered")) == 1


def test_a_job_that_is_cancelled_before_its_list_discovers_again_in_a_rerun(farm, listing):
    listing.set("a")
    farm.release("hold")
    job = farm.submit("runs: [{suite: s}]")
    farm.await_lines("discovered")
    farm.run("cancel", job)
    (farm.scratch / "hold").unlink()

    farm.run("rerun", job, "--wait")
    assert farm.outcomes() == {"a": "pass"}
    farm.run("delete", "last")
    farm.run("delete", job)


def test_an_agent_of_the_last_release_is_not_asked_to_discover(bare_farm):
    Listing(bare_farm)
    with PlayedAgent(bare_farm, "old") as agent:
        agent.greet()
        assert "can_discover" in bare_farm.refusal("submit", "--suite", "s")


def test_every_run_of_a_job_tests_the_commit_that_was_resolved_first(farm):
    resolve = 'echo >>"$SCRATCH/resolved"; printf "ref=%040d\\n" "$$" >"$HARROW_OUTPUTS"'
    source = {"repository": "{{repo}}", "param": "ref", "resolve": ["sh", "-c", resolve]}
    prepare = {"script": 'echo "$HARROW_PARAM_REF" >>"$SCRATCH/prepared"', "key": ["repo", "ref"]}
    farm.suite("s", RUN, ["a"], params={"repo": "/r", "ref": "main"}, source=source, prepare=prepare)
    job = {"runs": [{"id": "one", "suite": "s"}, {"id": "two", "suite": "s"}]}

    for number in (1, 2):
        run_job(farm, job, "passed")
        commits = {line.split()[-1] for line in farm.lines("ran")}
        assert commits == set(farm.lines("prepared"))
        assert len(commits) == number

    resolves = len(farm.lines("resolved"))
    farm.run("rerun", "last", "--wait")
    run_job(farm, job, "passed", "--set", "ref=" + farm.lines("prepared")[0])
    assert (len(farm.lines("resolved")), len(farm.lines("prepared"))) == (resolves, 2)


@pytest.mark.parametrize(
    "repo",
    ["https://Example.org/team/p.git", "git@example.org:team/p", "ssh://git@example.org/team/p.git/"],
)
def test_a_repository_has_one_name_however_it_is_written(farm, repo):
    dry_run = farm.json("submit", "--suite", "pytest", "--set", f"repo={repo}", "--dry-run")
    assert dry_run["name"] == dry_run["runs"][0]["suites"][0]["name"] == "pytest@example.org/team/p"


@pytest.mark.parametrize(
    ("repo", "why"),
    [
        ("", "add --set repo=URL"),
        (".", "write $PWD"),
        ("--upload-pack=x:y", "neither"),
        ("https://u:p@h/r", "password"),
    ],
)
def test_a_repository_that_cannot_serve_is_refused(farm, repo, why):
    assert why in farm.refusal("submit", "--suite", "pytest", "--set", f"repo={repo}")


@pytest.mark.parametrize(
    ("spec", "why"),
    [
        ("discover: {command: [x]}\nlists: {all: [a]}", "`discover` writes the list `all`"),
        ("discover: {command: [x], scope: [paths]}", "unknown param 'paths'"),
        ("selects: cases", "add `results: harrow-jsonl`"),
        ("selects: files\nresults: harrow-jsonl", "unknown unit 'files'"),
        ("source: {param: ref}", "needs a repository and a param"),
    ],
)
def test_a_suite_that_cannot_work_is_refused(bare_farm, spec, why):
    folder = bare_farm.write("s/suite.yaml", f"name: s\ncommand: [x]\n{spec}").parent
    assert why in bare_farm.refusal("suite", "push", folder)


def test_news_runs_first_and_a_hopeless_job_stops(bare_farm):
    farm = bare_farm
    farm.add_agent("a1")
    listing = Listing(farm, 'echo "$HARROW_MODEL" >>"$SCRATCH/ran"; [ ! -e "$SCRATCH/$HARROW_MODEL.fails" ]')
    models = [f"m{number}" for number in range(6)]
    listing.set(*models)
    farm.release("m4.fails")
    listing.run("failed", name="main", retries=0)

    listing.set(*models, "new")
    farm.release("new.fails")
    (farm.scratch / "ran").unlink()
    summary = farm.run("submit", "--suite", "s", "--max-failures", 2, "--wait", code=1).stderr

    assert farm.lines("ran") == ["new", "new", "m4"]
    assert "2 new failures; the job was stopped, as max_failures is 2" in summary
    assert list(farm.outcomes().values()).count("not_run") == 5


def test_failures_that_are_flaky_or_ungated_do_not_make_a_job_hopeless(farm):
    farm.suite("flaky", '[ "$HARROW_ATTEMPT" -gt 1 ]', list("abcd"))
    farm.suite("broken", "false", list("abcd"))
    run_job(farm, {"max_failures": 1, "runs": [{"suite": "flaky"}, {"suite": "broken", "gate": "none"}]}, "passed")


def planned(farm):
    return sorted((row["list"], row["model"], *row["variant"].values()) for row in farm.json("results", "last"))


def test_a_line_can_name_its_lists_and_variants(farm):
    listing = Listing(farm, axes={"mode": ["x", "y"]}, lists={"subset": [], "own": ["c"]})
    listing.set(
        "a", {"model": "b", "lists": ["all", "subset"], "variant": {"mode": "y"}}, {"model": "d", "lists": "subset"}
    )

    listing.run("passed", matrix={"mode": "all"})
    assert planned(farm) == [("all", "a", "x"), ("all", "a", "y"), ("all", "b", "y")]

    farm.run("list", "set", "s", "subset", farm.write("stored.txt", "e"))
    listing.run("passed", list="subset", name="stored")
    assert planned(farm) == [("subset", "e", "x")]
    farm.run("list", "remove", "s", "subset")
    listing.run("passed", list="own, subset")
    assert planned(farm) == [("own", "c", "x"), ("subset", "d", "x")]
    assert listing.lost() == []

    listing.set("a", {"model": "b", "variant": {"mode": "y"}}, {"model": "d", "variant": {"mode": "z"}})
    assert "d: unknown mode" in listing.run("failed").headline
    listing.set("a")
    assert "nothing for the list subset" in listing.run("failed", list="all, subset").headline


def test_a_named_model_runs_in_the_suites_that_discover_it(farm):
    for name in ("s", "t"):
        farm.suite(name, "true", discover={"command": ["sh", "-c", f'echo of-{name} >"$HARROW_LIST"']})

    run_job(farm, {"runs": [{"suite": ["s", "t"], "models": ["of-s"]}]}, "passed")
    assert farm.outcomes() == {"of-s": "pass"}

    run_job(farm, {"runs": [{"suite": ["s", "t"], "models": ["of-t", "typo"]}]}, "incomplete")
    assert farm.outcomes() == {"of-t": "pass", "typo": "not_run"}


def test_baseline_files_come_from_the_revision_and_stay_with_its_reruns(listing):
    farm = listing.farm
    listing.set("a", "bad", end='printf "name,accuracy\\nbad,fail\\n" >"$HARROW_EXPECT/s.csv"')

    assert listing.run("passed")["verdicts"] == {"known_failure": 1, "ok": 1}

    listing.set("a", "bad")
    farm.run("rerun", "last", "--wait")
    listing.run("failed")
    listing.set("a", end='printf "name,accuracy\\na,pass\\na,fail\\n" >"$HARROW_EXPECT/s.csv"')
    assert "s.csv" in listing.run("failed").headline
