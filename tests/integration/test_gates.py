"""A gate can fail, a job's name cannot be taken over, and an expectation excuses only what it names."""

import pytest

from support.cases import Cases, passing, run_job


@pytest.fixture
def cases(farm):
    return Cases(farm)


def test_a_failing_test_that_the_baseline_lacks_fails_the_run(cases):
    cases.set(passing(3))
    cases.run("passed", gate="baseline")

    cases.set(passing(3) | {"file::added": "fail"})
    assert cases.run("failed", gate="baseline").headline.endswith(": 1 regression")

    cases.set(passing(3) | {"file::added": "pass"})
    cases.run("passed", gate="baseline")


def test_without_a_baseline_the_gate_is_expected_until_a_job_is_accepted(farm, cases):
    cases.set(passing(3) | {"old": "fail"})
    first = cases.run("failed", gate="baseline")
    assert "1 new failure; there is no baseline yet, and `harrow expect accept 1` makes this job the" in first.headline

    farm.run("expect", "accept", 1, "--expires", "30d")
    farm.run("expect", "remove", "s", "m")
    assert cases.run("failed", gate="baseline")["runs"][0]["baseline"] is None

    assert "can now serve as a baseline" in farm.run("expect", "accept", 1).stderr
    farm.run("expect", "remove", "s", "m")
    assert cases.run("passed", gate="baseline")["runs"][0]["baseline"] == 1


def test_a_baseline_with_a_question_mark_need_not_exist_yet(farm, cases):
    cases.set(passing(10))
    assert cases.run("passed", "pr", baseline="main?")["runs"][0]["baseline"] is None
    assert "unknown job 'main'" in farm.refusal("submit", "--suite", "s", "--baseline", "main")

    main = cases.run("passed", "main")

    assert cases.run("passed", "pr", baseline="main?")["runs"][0]["baseline"] == main["id"]

    cases.set(passing(10) | {"file::test_0": "fail"})
    for _ in range(2):
        cases.run("failed", "main", gate="baseline", baseline="main?")


def test_a_baseline_with_no_result_for_a_task_has_a_stand_in(cases):
    known = passing(3) | {"file::test_0": "fail"}
    cases.set(known)
    cases.run("passed", gate="none")
    cases.write("not json")
    cases.run("incomplete", gate="none")

    cases.set(known)

    cases.run("passed", "pr", gate="baseline", baseline="nightly")


class TestNames:
    @pytest.fixture(autouse=True)
    def _people(self, farm, cases):
        self.farm, self.cases = farm, cases
        self.tokens = {name: farm.out("token", "create", name) for name in ("ci", "eve", "dev")}
        self.tokens["admin"] = farm.coordinator.token
        cases.set(passing(3))

    def submit(self, who, name="nightly", **run):
        return self.cases.run("passed", name, self.tokens[who], **run)

    def meaning(self, who, name="nightly"):
        return self.farm.json("show", name, variables={"HARROW_TOKEN": self.tokens[who]})["id"]

    def test_a_submitter_cannot_take_over_an_admins_name(self):
        ids = [self.submit(who)["id"] for who in ("admin", "admin", "eve")]

        assert [self.meaning(who) for who in ("admin", "dev", "eve")] == [ids[1], ids[1], ids[2]]
        assert self.meaning("dev", "nightly~1") == ids[0]
        assert self.submit("dev", "pr", baseline="nightly")["runs"][0]["baseline"] == ids[1]

    def test_nor_by_having_an_admin_rerun_it(self):
        ids = [self.submit(who)["id"] for who in ("admin", "eve")]

        for _ in range(2):
            self.farm.run("rerun", "last", "--wait")

        assert [self.meaning(who) for who in ("admin", "dev")] == [ids[0], ids[0]]

    def test_nor_add_cases_that_the_admins_next_job_is_held_to(self):
        self.submit("admin")
        self.cases.set(passing(50))
        self.submit("eve")

        self.cases.set(passing(3))
        assert self.submit("admin")["lost"] == 0

    def test_a_name_that_one_token_uses_is_that_tokens_until_another_uses_it_too(self):
        first = self.submit("ci")["id"]
        self.farm.run("rerun", "nightly", "--model", "m", "--wait", variables={"HARROW_TOKEN": self.tokens["dev"]})
        assert self.meaning("dev") == first

        second = self.submit("eve")["id"]
        for command in (["show", "nightly"], ["submit", "--suite", "s", "--baseline", "nightly?"]):
            assert f"'nightly' could mean job {second} by eve or job {first} by ci" in self.farm.refusal(*command)

        self.farm.run("token", "trust", "ci", "night*")
        assert [self.meaning(who) for who in ("admin", "dev")] == [first, first]
        assert {token["name"]: token["job_names"] for token in self.farm.json("token", "list")}["ci"] == ["night*"]
        self.farm.run("token", "trust", "ci", "nightl?")
        assert "could mean" in self.farm.refusal("show", "nightly")

    def test_a_reissued_token_keeps_its_jobs(self):
        first = self.submit("ci", gate="baseline")["id"]
        self.submit("eve", gate="baseline")

        self.farm.run("token", "revoke", "ci")
        self.tokens["ci"] = self.farm.out("token", "create", "ci")

        assert self.submit("ci", gate="baseline")["runs"][0]["baseline"] == first


SEGFAULT = "kill -SEGV $$"


@pytest.mark.parametrize(
    ("expected", "word", "end", "verdict"),
    [
        (["--status", "fail_accuracy"], "fail_accuracy", "", "known_failure"),
        (["--status", "fail_accuracy"], "fail_to_run", "", "new_failure"),
        (["--status", "fail_accuracy"], "eager_fail_to_run", "", "new_failure"),
        (["--status", "fail_accuracy"], "a_word_of_next_year", "", "new_failure"),
        (["--status", "fail_accuracy"], "fail_accuracy", SEGFAULT, "new_failure"),
        (["--status", "fail_accuracy"], "timeout", "", "new_failure"),
        (["--status", "fail_to_run"], "fail_accuracy", "", "known_failure"),
        (["--status", "oom"], "OOM", "", "known_failure"),
        ([], "eager_fail_to_run", "", "known_failure"),
        ([], "fail_accuracy", SEGFAULT, "new_failure"),
        ([], "timeout", "", "new_failure"),
        (["--outcome", "crash"], "pass", SEGFAULT, "known_failure"),
        (["--outcome", "crash"], "fail_accuracy", "", "known_failure"),
        (["--outcome", "crash"], "timeout", "", "new_failure"),
    ],
)
def test_an_expectation_excuses_the_failure_that_it_names_and_later_ones(farm, expected, word, end, verdict):
    cases = Cases(farm, results="dynamo-csv")
    farm.run("expect", "set", "s", "m", *expected, "--reason", "issue 7")
    cases.write(f"dev,name,batch_size,accuracy\ncpu,m,1,{word}", end=end)

    cases.run("failed" if verdict == "new_failure" else "passed")

    result = farm.results()["m"]
    assert (result["verdict"], result["attempts"]) == (verdict, 2 if verdict == "new_failure" else 1)
    assert "issue 7" in result["note"]


def test_a_baseline_that_failed_does_not_excuse_a_crash(farm, cases):
    cases.set({"": "fail"})
    run_job(farm, {"name": "main", "runs": [{"suite": "s"}]}, "failed")
    cases.run("passed", gate="baseline", baseline="main")

    cases.set({"": "fail"}, end=SEGFAULT)

    cases.run("failed", gate="baseline", baseline="main")


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("inductor_timm_models_inference-with-freezing.csv", "inference-freezing"),
        ("cpu_inductor_freezing_timm_inference.csv", "inference-freezing"),
        ("inductor_timm_models_inference-without-freezing.csv", "inference-no-freezing"),
        ("inductor_timm_models_inference-no-freezing.csv", "inference-no-freezing"),
        ("inductor_timm_models_inference.csv", "inference-no-freezing"),
        ("freezing_timm_training.csv", "training"),
    ],
)
def test_a_baselines_name_gives_its_mode(bare_farm, name, mode):
    modes = ["inference-no-freezing", "inference-freezing", "training"]
    bare_farm.suite("timm_models", "true", ["m"], axes={"mode": modes})

    bare_farm.run("expect", "import", bare_farm.write(name, "name,accuracy\nm,fail_accuracy"))

    assert [row["variant"] for row in bare_farm.json("expect", "list")] == [{"mode": mode}]


def test_flaky_lists_nothing_that_failed_every_time(farm, cases):
    for _ in range(3):
        cases.set(passing(2))
        cases.run("passed")
        cases.set({"file": "fail error"}, end="exit 2")
        cases.run("failed")

    assert farm.json("flaky") == []
