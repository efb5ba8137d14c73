"""A task is held to the cases that it ran before: none goes missing or gets lost unnoticed."""

import random
import signal
import sys
from collections import Counter

import pytest

from support.api import Api
from support.cases import Cases, passing, run_job


@pytest.fixture
def cases(farm):
    return Cases(farm)


class Project:
    """A real pytest project, run as one task."""

    def __init__(self, farm):
        self.farm = farm
        command = f'{sys.executable} -B -m pytest -q -p no:cacheprovider --junit-xml "$HARROW_RESULTS"'
        script = f'cd "$SCRATCH/project" && PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 exec {command} $(cat options)'
        farm.suite("s", script, ["m"], results="junit-xml")
        self.write("pytest.ini", "")
        self.write("options", "")

    def write(self, name, text):
        self.farm.write(f"scratch/project/{name}", text)

    def tests(self, name, count, above=""):
        self.write(name, f"import pytest\n{above}\n@pytest.mark.parametrize('n', range({count}))\ndef test_n(n): pass")

    def run(self, state, **run):
        return run_job(self.farm, {"name": "ci", "runs": [{"suite": "s", "retries": 0, **run}]}, state)

    def verdicts(self):
        return Counter(row["verdict"] for row in self.farm.json("results", "last"))


@pytest.fixture
def project(farm):
    return Project(farm)


def test_a_syntax_error_neither_passes_nor_becomes_the_baseline(project):
    project.tests("test_many.py", 100)
    project.tests("test_few.py", 8)
    first = project.run("passed", gate="baseline")

    project.write("test_many.py", "def broken(:")
    assert "108 cases missing because a task stopped early" in project.run("failed", gate="baseline").headline
    project.write("options", "--continue-on-collection-errors")
    carried_on = project.run("failed", gate="baseline")

    assert (carried_on["lost"], carried_on["runs"][0]["baseline"]) == (100, first["id"])
    assert "1 regression, 100 cases lost" in carried_on.headline


def test_a_mended_import_error_is_no_lost_case(project):
    project.tests("test_a.py", 3)
    project.write("test_b.py", "import nothing_of_the_kind")
    project.run("failed")

    project.tests("test_b.py", 3)

    assert project.run("passed")["lost"] == 0


@pytest.mark.parametrize("stop", ["raise KeyboardInterrupt", "pytest.exit('enough')", "pytest.exit('done', 0)"])
def test_an_accepted_failure_does_not_excuse_an_interruption(farm, project, stop):
    known = "def test_known(): assert False\n"
    project.tests("test_a.py", 998, known + "def test_second(): pass")
    project.run("failed")
    farm.run("expect", "accept", "last")
    assert project.run("passed")["lost"] == 0

    project.tests("test_a.py", 998, known + f"def test_second(): {stop}")
    assert "999 cases missing because a task stopped early" in project.run("incomplete").headline
    assert project.verdicts() == {"known_failure": 1, "missing": 1000}

    farm.run("expect", "accept", "last")
    project.run("incomplete")


def test_cases_that_followed_the_last_failure_must_run_or_be_accepted(farm, project):
    project.tests("test_a.py", 100)
    project.write("test_z.py", "def test_known(): assert False\ndef test_after(): pass")
    project.run("failed")
    farm.run("expect", "accept", "last")

    project.write("options", "-x")
    assert "1 case lost (1 after a failure at which a task may have stopped)" in project.run("incomplete").headline

    farm.run("expect", "accept", "last")
    project.run("passed")


def test_an_allowed_failure_that_comes_and_goes_is_not_lost(cases):
    for outcome in ("pass", "skip xfail", "pass"):
        cases.set(passing(2) | {"file::unsteady": outcome})
        assert cases.run("passed", max_lost=0)["lost"] == 0


def test_a_rerun_of_the_failures_keeps_the_losses_and_the_moves(farm):
    cases = Cases(farm, ["a", "b", "c"])
    for model, tests in {"a": passing(40, "a"), "b": passing(1, "b", 100), "c": passing(40, "c", 200)}.items():
        cases.set(tests, model)
    cases.run("passed")
    cases.set({"a::test_0": "fail", "a::test_39": "pass"}, "a")
    cases.set(passing(1, "b", 100) | passing(38, "b", 1), "b")
    cases.set(passing(10, "c", 200), "c")
    assert cases.run("failed", "pr", baseline="nightly")["lost"] == 30

    cases.set({"a::test_0": "pass", "a::test_39": "pass"}, "a")
    farm.run("rerun", "last", "--failed", "--wait", code=3)

    assert (farm.json("show", "last")["tasks"], farm.json("show", "last")["lost"]) == (2, 30)


def test_a_harness_that_stopped_early_cannot_pass_even_with_no_history(farm, cases):
    rows = {"a": "fail", "b": "pass"}
    cases.set(rows, end="exit 2")
    cases.run("failed")
    farm.run("expect", "accept", "last")

    cases.run("incomplete")
    cases.run("incomplete", gate="baseline")
    assert farm.json("results", "last", "--verdict", "missing")[0]["message"] == "stopped early with exit code 2"

    cases.set(rows)
    cases.run("passed")


def test_an_accepted_crash_hides_nothing_and_is_fixed_when_it_is(farm, project):
    project.tests("test_a.py", 5, "def test_boom(): pass")
    project.run("passed")
    project.tests("test_a.py", 5, "import ctypes\ndef test_boom(): ctypes.string_at(0)")
    project.run("failed")
    (crash,) = farm.json("results", "last", "--outcome", "crash")
    assert crash["message"] == "killed by SIGSEGV: in test_boom (test_a.py:3)"

    farm.run("expect", "accept", "last")
    project.run("incomplete")
    assert project.verdicts() == {"known_failure": 1, "missing": 6}
    compared = farm.json("compare", 1, "last", code=1)
    assert (len(compared["regressions"]), compared["missing"]) == (1, [])

    project.tests("test_a.py", 5, "def test_boom(): assert False")
    project.run("failed")
    assert project.verdicts() == {"fixed": 1, "new_failure": 1, "ok": 5}


@pytest.mark.parametrize("gate", ["expected", "baseline", "none"])
@pytest.mark.parametrize(("rest", "why"), [({}, "50 gone"), (dict.fromkeys(passing(50), "skip"), "50 newly skipped")])
def test_many_lost_cases_make_a_run_incomplete_under_any_gate(farm, cases, gate, rest, why):
    cases.set(passing(109))
    assert "held to nothing" in cases.run("passed", gate=gate).headline

    cases.set(passing(59, first=50) | rest)
    job = cases.run("incomplete", gate=gate)

    assert job.headline.endswith(
        f": 50 cases lost ({why}; max_lost is 6); if that is meant, run `harrow expect accept 2`"
    )
    assert (job["lost"], job["runs"][0]["lost"], job["runs"][0]["held_to"]) == (50, 50, 1)
    assert set(cases.lost()) == set(passing(50))


def test_a_few_lost_cases_pass_but_are_counted_everywhere(farm, cases):
    cases.set(passing(100))
    cases.run("passed")
    cases.set(passing(97) | {"file::test_99": "skip"})

    assert cases.run("passed").headline.endswith(": 3 cases lost (2 gone, 1 newly skipped)")

    assert cases.lost() == {
        "file::test_97": "gone; ran in job 1",
        "file::test_98": "gone; ran in job 1",
        "file::test_99": "now skipped; ran in job 1",
    }
    assert "lost     m :: file::test_97: gone" in farm.out("wait", "last")
    assert "· 3 lost" in farm.out("report", "last")
    assert '<property name="lost" value="3"' in farm.out("report", "last", "--format", "junit")
    api = Api(farm.coordinator.token)
    first = api.call("ListResults", job="last", lost=True, page_size=2)
    rest = api.call("ListResults", job="last", lost=True, page_token=first.next_page_token)
    assert [row.case for row in (*first.results, *rest.results)] == list(cases.lost())


@pytest.mark.parametrize("gate", ["expected", "baseline"])
def test_losses_add_up_until_they_are_accepted(farm, cases, gate):
    lost = []
    for count, state in [(100, "passed"), (96, "passed"), (96, "passed"), (92, "incomplete"), (92, "incomplete")]:
        cases.set(passing(count))
        lost.append(cases.run(state, gate=gate)["lost"])
    assert lost == [0, 4, 4, 8, 8]

    assert "leave out --expires" in farm.refusal("expect", "accept", 4, "--expires", "1d")
    assert "Would accept 8 lost cases" in farm.run("expect", "accept", 4, "--dry-run").stderr
    farm.run("rerun", "last", "--wait", code=3)
    farm.run("expect", "accept", 4)
    farm.run("rerun", 4, "--wait")
    assert cases.run("passed", gate=gate)["lost"] == 0

    cases.set(passing(100))
    cases.run("passed", gate=gate)
    cases.set(passing(92))
    assert cases.run("incomplete", gate=gate)["lost"] == 8


@pytest.mark.parametrize(
    ("limit", "state"), [(20, "passed"), (19, "incomplete"), ("20%", "passed"), ("19%", "incomplete")]
)
def test_max_lost_is_a_count_or_a_share(cases, limit, state):
    cases.set(passing(100))
    cases.run("passed")
    cases.set(passing(80))

    assert cases.run(state, max_lost=limit)["lost"] == 20


@pytest.mark.parametrize("limit", ["-1", "101%", "some", "1.5", "nan%"])
def test_a_bad_max_lost_is_refused(farm, cases, limit):
    job = farm.write("job.yaml", f"runs: [{{suite: s, max_lost: {limit}}}]")

    assert "max_lost is a count such as 20" in farm.refusal("submit", job)


@pytest.mark.parametrize(
    ("now", "lost"),
    [
        pytest.param(passing(50, "a", first=100), 0, id="renamed"),
        pytest.param(passing(50, "b"), 0, id="moved"),
        pytest.param(passing(50, "c", first=100), 0, id="file and tests renamed"),
        pytest.param(passing(50, "kept", first=100), 50, id="others added elsewhere"),
        pytest.param(dict.fromkeys(passing(50, "a", first=100), "skip"), 50, id="renamed and skipped"),
        pytest.param(dict.fromkeys(passing(50, "a"), "skip") | passing(50, "a", first=100), 50, id="skipped and added"),
    ],
)
def test_only_a_new_name_makes_up_for_a_gone_one(cases, now, lost):
    kept = passing(10, "kept", first=900)
    cases.set(passing(50, "a") | kept)
    cases.run("passed")

    cases.set(now | kept)

    assert [cases.run("incomplete" if lost else "passed")["lost"] for _ in range(2)] == [lost, lost]


def test_a_case_may_move_to_another_task_and_a_model_may_be_left_out(farm):
    cases = Cases(farm, ["a", "b", "new"])
    cases.set(passing(40, "a"), "a")
    cases.set(passing(10, "b", first=100), "b")
    cases.run("passed", models=["a", "b"])
    assert cases.run("passed", models=["b"])["lost"] == 0

    cases.set(passing(10, "a"), "a")
    cases.set(passing(10, "b", first=100) | passing(10, "b", first=10), "b")
    cases.set(passing(19, "new", first=20), "new")
    assert cases.run("passed")["lost"] == 1
    assert cases.lost() == {"a::test_39": "gone; ran in job 1"}


@pytest.mark.parametrize("gate", ["expected", "baseline"])
def test_runs_of_one_suite_keep_their_own_cases(farm, gate):
    script = """
        part=$HARROW_PARAM_PART
        seq -f '{"case": "'"$part::$part"'%g", "outcome": "pass"}' "$HARROW_PARAM_N" >"$HARROW_RESULTS"
        """
    farm.suite("s", script, results="harrow-jsonl", params={"part": "", "n": "3"})
    fast = {"id": "fast", "suite": "s", "gate": gate, "params": {"part": "fast"}}
    slow = {"id": "slow", "suite": "s", "gate": gate, "params": {"part": "slow", "n": 1}}

    run_job(farm, {"runs": [fast]}, "passed")
    assert [run_job(farm, {"runs": [fast, slow]}, "passed")["lost"] for _ in range(2)] == [0, 0]
    renamed = fast | {"id": "quick", "params": {"part": "fast", "n": 1}}
    assert run_job(farm, {"runs": [renamed, slow]}, "incomplete")["lost"] == 2


def test_a_case_that_is_expected_to_skip_is_not_lost(farm, cases):
    cases.set(passing(3))
    cases.run("passed")
    farm.run("expect", "set", "s", "m", "--case", "file::test_2", "--outcome", "skip", "--reason", "retired")

    cases.set(passing(2))

    assert cases.run("passed", max_lost=0)["lost"] == 0


def test_a_trial_is_held_to_nothing_and_leaves_nothing_to_hold_to(farm):
    farm.suite(
        "s",
        'seq -f \'{"case": "%g", "outcome": "pass"}\' "$HARROW_PARAM_N" >"$HARROW_RESULTS"',
        results="harrow-jsonl",
        params={"n": "10"},
    )
    farm.run("submit", "--suite", "s", "--wait")

    for count in (20, 5):
        farm.run("rerun", 1, "--set", f"n={count}", "--wait")
    farm.run("submit", "--suite", "s", "--wait")

    assert [job["lost"] for job in farm.json("jobs")] == [0, 0, 0, 0]


@pytest.mark.parametrize("known_by", ["history", "expectation"])
def test_a_model_that_should_pass_may_not_skip(farm, known_by):
    cases = Cases(farm, ["m", "other"], results="dynamo-csv")

    def report(model, word):
        cases.write(f"dev,name,batch_size,accuracy\ncpu,{model},1,{word}", model)

    report("other", "pass")
    if known_by == "history":
        report("m", "pass")
        cases.run("passed")
    else:
        farm.run("expect", "import", farm.write("s.csv", "name,accuracy\nm,pass"))

    report("m", "pass_due_to_skip")
    for _ in range(2):
        assert "1 case lost (1 skipped model that should pass)" in cases.run("incomplete", max_lost="100%").headline

    farm.run("expect", "accept", "last")
    assert cases.run("passed")["lost"] == 0


def test_a_model_that_always_skipped_may_go_on(farm):
    cases = Cases(farm, ["m", "other"])
    cases.set({"": "skip"})
    cases.set({"": "pass"}, "other")

    assert [cases.run("passed")["lost"] for _ in range(2)] == [0, 0]


def test_a_pull_request_removes_a_fifth_of_the_tests_without_an_admin(farm, cases):
    ann, bob = (farm.out("token", "create", name) for name in ("ann", "bob"))
    cases.set(passing(102))
    cases.run("passed")
    cases.set(passing(100))
    cases.run("passed")

    cases.set(passing(80))
    job = cases.run("incomplete", "pr-7", ann, baseline="nightly")
    assert job["lost"] == 20
    assert "job 3 is ann's" in farm.refusal("expect", "accept", job["id"], variables={"HARROW_TOKEN": bob}, code=4)
    farm.run("expect", "accept", job["id"], variables={"HARROW_TOKEN": ann})

    cases.set(passing(100))
    cases.run("passed")
    cases.set(passing(80))
    assert cases.run("passed", "pr-7", ann, baseline="nightly")["lost"] == 0
    assert cases.run("incomplete", "pr-7", bob, baseline="nightly")["lost"] == 20
    assert cases.run("incomplete", "pr-8", ann, baseline="nightly")["lost"] == 20
    assert cases.run("incomplete")["lost"] == 22


def test_a_submitter_accepts_losses_but_no_failures(farm, cases):
    ann = farm.out("token", "create", "ann")
    accept = {"variables": {"HARROW_TOKEN": ann}}
    cases.set(passing(20))
    cases.run("passed", token=ann, gate="baseline")
    cases.set(passing(10) | {"file::test_0": "fail"})
    cases.run("failed", token=ann, gate="baseline")

    assert "Not accepted: 1 failure, which takes an admin" in farm.run("expect", "accept", "last", **accept).stderr

    assert cases.run("failed", token=ann, gate="baseline")["lost"] == 0
    assert "only an admin can accept failures" in farm.refusal("expect", "accept", "last", code=4, **accept)
    assert farm.json("expect", "list") == []


ENDINGS = [
    "exit 2",
    "exit 5",
    f"kill -{signal.SIGSEGV:d} $$",
    f"kill -{signal.SIGKILL:d} $$",
    "exit 139",
    "exit 1",
    "exit 0",
]


@pytest.mark.parametrize("seed", range(4))
def test_no_job_passes_with_a_case_unaccounted_for(farm, seed):
    """Every failure is expected, so that only the accounting can keep a job from passing."""
    chance = random.Random(seed)
    models = ["a", "b"]
    cases = Cases(farm, models)
    for model in models:
        farm.run("expect", "set", "s", model, "--case", "*", "--reason", "anything goes")
    farm.run("expect", "set", "s", "a", "--outcome", "crash", "--reason", "and so does this")
    # New tests have a file of their own that lasts, and so cannot be taken for renamed ones.
    project = {
        model: passing(1, f"{model}-new", 1000 * n) | passing(30, model, 1000 * n + 1) for n, model in enumerate(models)
    }
    owed, states = set(), Counter()

    for night in range(40):
        chosen = chance.sample(models, chance.choice([1, 2, 2]))
        ran = set()
        for model in chosen:
            tests = project[model]
            old = [name for name in tests if "new" not in name]
            change = chance.choice(["none", "add", "remove", "skip", "fail"] if old else ["none"])
            if change == "add":
                tests[f"{model}-new::added_{model}_{night}"] = "pass"
            elif change == "remove":
                del tests[chance.choice(old)]
            elif change != "none":
                tests[chance.choice(old)] = change
            rows, end = list(tests.items()), None
            if night > 0 and chance.random() < 0.25:
                rows, end = rows[: chance.randrange(len(rows) + 1)], chance.choice(ENDINGS)
            cases.set(dict(rows), model, end)
            ran |= {(model, name) for name, outcome in rows if outcome != "skip"}
        job_id = farm.submit(f"{{name: n, runs: [{{suite: s, models: {chosen}, retries: 0, max_lost: 3}}]}}")
        farm.start("wait", job_id).wait()

        job = farm.json("show", job_id)
        lost, missing = (
            {(row["model"], row["case"]) for row in farm.json("results", job_id, *which)}
            for which in (["--lost"], ["--verdict", "missing"])
        )
        absent = {case for case in owed if case[0] in chosen} - ran
        assert absent == (lost | missing) - {(model, "") for model in models}, f"night {night}"
        assert job["lost"] == len(lost)
        assert job["state"] != "passed" or (not missing and len(lost) <= 3)
        states[job["state"]] += 1
        owed |= ran
        if chance.random() < 0.3:
            farm.run("expect", "accept", job_id, "--outcome", "skip,not_run")
            owed -= lost
    assert states["passed"] > 3 and states["incomplete"] > 3
