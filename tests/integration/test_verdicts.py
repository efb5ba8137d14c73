"""Real or flaky, and the baseline gate."""

import json
from collections import Counter

from support.scripted import night, scripted, verdicts


def test_only_a_surprise_is_rerun_and_on_another_device(farm):
    scripted(farm, "abc")
    night(farm, a="oom", b="oom pass", c="oom", code=1)
    assert verdicts(farm) == {"a": ("new_failure", 2), "b": ("flaky", 2), "c": ("new_failure", 2)}
    assert len({attempt["device"] for attempt in farm.json("attempts", "last", "a")}) == 2

    night(farm, a="oom", b="oom", c="wrong", code=1)

    assert verdicts(farm) == {"a": ("new_failure", 1), "b": ("new_failure", 2), "c": ("new_failure", 2)}
    assert farm.results()["a"]["note"] == "failed the same way in job 1"


def test_a_hundred_failures_read_as_three_causes_and_do_not_cost_double(farm):
    plan = {f"m{i}": ["oom", "wrong", "abort"][i % 3] for i in range(100)}
    scripted(farm, plan)

    summary = night(farm, **plan, code=1)

    causes = {cause["signature"]: (cause["results"], cause["follows"]) for cause in farm.json("causes", "last")}
    rest = ": MODEL died at ADDRESS in PATH"
    assert causes == {"oom" + rest: (34, None), "wrong" + rest: (33, None), "abort" + rest: (33, None)}
    assert "34 with one cause: oom" + rest in summary
    assert len(summary.splitlines()) < 20
    assert 115 <= len(farm.json("attempts", "last")) <= 130
    assert len(farm.json("results", "last", "--cause", "abort")) == 33


def test_a_cause_that_follows_one_host_says_so(bare_farm):
    farm = bare_farm
    for name in ("good", "bad"):
        farm.add_agent(name)
    # The bad host fails every other task, which quarantines nothing. The good one waits, so that it gets its share.
    script = """
        count() { cat "$SCRATCH/bad" | wc -l; }
        if [ "$HARROW_AGENT" = good ]; then until [ "$(count)" -ge 18 ]; do sleep 0.02; done; exit; fi
        echo x >>"$SCRATCH/bad"
        [ $(($(count) % 2)) = 0 ] || { echo no libfoo; exit 1; }
    """
    farm.suite("s", script, [f"m{i}" for i in range(19)])

    summary = farm.run("submit", "--suite", "s", "--wait").stderr

    (cause,) = farm.json("causes", "last")
    assert (cause["verdict"], cause["follows"], cause["place"]) == ("flaky", "host", "bad")
    assert "all on host bad: fail: exit code N: no libfoo" in summary


def test_one_night_with_a_short_list_excuses_no_other_model(farm):
    scripted(farm, "ab")
    night(farm, "--gate", "baseline")
    night(farm, "--gate", "baseline", "--model", "a")
    assert "was pass in baseline job 1" in night(farm, "--gate", "baseline", b="oom", code=1)
    farm.run("rerun", "last", "--failed", "--wait", code=1)
    assert "job 4 reran only 1 task" in farm.run("compare", "nightly", "last").stderr


def test_an_error_is_not_drowned_by_what_a_program_says_as_it_exits(farm):
    farm.suite("s", 'echo "${HARROW_MODEL}Error: no"; echo "[W] process group not destroyed"; exit 1', ["Key", "Value"])
    farm.run("submit", "--suite", "s", "--wait", code=1)
    assert [row["message"] for row in farm.results().values()] == [
        f"exit code 1: {e}Error: no" for e in ("Key", "Value")
    ]


def test_importing_a_night_again_stores_nothing(bare_farm):
    night = bare_farm.write("night.json", '{"m": {"exit_status": "PASS"}}')
    command = ["import", "--suite", "s", "--from", "e2eshark-json", night, "--date"]
    assert [bare_farm.out(*command, day) for day in ("2026-03-18", "2026-03-19", "2026-03-18")] == ["1", "2", "1"]


def test_a_strangers_job_of_the_same_name_is_no_baseline(farm):
    scripted(farm, "m")
    night(farm, "--gate", "baseline")
    stranger = {"HARROW_TOKEN": farm.out("token", "create", "stranger")}
    (farm.scratch / "plan").write_text("m oom\n")
    farm.run("submit", "--suite", "s", "--name", "nightly", "--gate", "none", "--wait", variables=stranger)
    night(farm, "--gate", "baseline", m="oom", code=1)


def test_jobs_with_nothing_in_common_do_not_look_like_good_news(farm):
    scripted(farm, "ab")
    night(farm, "--model", "a")
    assert "job 1 has none of the s tasks" in night(farm, "--model", "b", "--baseline", 1)
    assert "no case in common" in farm.run("compare", 1, 2, code=3).stderr


def test_the_baseline_gate_fails_on_regressions_alone(farm):
    scripted(farm, ["broken", "mended", "other", "fine"])
    gate = ["--gate", "baseline"]
    night(farm, "--gate", "none", broken="oom", mended="oom", other="oom")

    summary = night(farm, *gate, broken="oom", other="wrong")

    assert {model: verdict for model, (verdict, _) in verdicts(farm).items()} == {
        "broken": "known_failure",
        "mended": "fixed",
        "other": "known_failure",
        "fine": "ok",
    }
    assert "status changed from oom in baseline job 1" in summary
    for _ in range(2):
        assert "1 regression" in night(farm, *gate, fine="oom", code=1)
        assert farm.json("show", "last")["runs"][0]["baseline"] == 2
    assert "did you mean 'nightly'" in farm.refusal("submit", "--suite", "s", "--baseline", "nightlx")


def test_a_drop_between_two_failing_stages_is_a_regression(farm):
    script = 'printf \'{"m": {"exit_status": "%s"}}\' "$HARROW_PARAM_STAGE" >"$HARROW_RESULTS"'
    farm.suite("s", script, ["m"], results="e2eshark-json", params={"stage": ""})
    farm.run("submit", "--suite", "s", "--gate", "none", "--set", "stage=compiled_inference", "--wait")
    for stage, code in [("Numerics", 0), ("compilation", 1)]:
        farm.run("submit", "--suite", "s", "--gate", "baseline", "--set", f"stage={stage}", "--wait", code=code)

    (regression,) = farm.json("compare", 2, 3, code=1)["regressions"]

    assert (regression["old"], regression["new"]) == ("Numerics", "compilation")
    assert len(farm.json("compare", 1, 2)["progressions"]) == 1


def test_compare_accounts_for_every_model_and_clips_nothing(farm):
    scripted(farm, ["up", "down", "gone", "new", "broke"])
    night(farm, "--model", "up,down,gone,broke", up=2, down=2, gone=1, broke=1)
    night(farm, "--model", "up,down,new,broke", "--gate", "none", up=4, down=0.25, new=1, broke="oom")

    changes = farm.json("compare", 1, 2, code=1)

    assert [(row["model"], row["old"], row["new"]) for row in changes["added"]] == [("new", None, "pass")]
    assert [(row["model"], row["old"], row["new"]) for row in changes["removed"]] == [("gone", "pass", None)]
    (geomean,) = changes["geomeans"]
    assert (round(geomean["old"], 9), round(geomean["new"], 9), geomean["models"]) == (2, 1, ["up", "down"])
    assert sorted(geomean["left_out"]) == ["broke", "gone", "new"]
    assert "2 of 5 models" in farm.out("compare", 1, 2, code=1)


def test_a_test_file_that_dies_is_one_regression_and_a_lost_one_no_pass(farm):
    rows = "\n".join(json.dumps({"case": f"t{i}", "outcome": "pass"}) for i in range(5))
    script = f"""
        case $HARROW_PARAM_FATE in crash) kill -SEGV $$ ;; lost) exit 75 ;; esac
        echo '{rows}' >"$HARROW_RESULTS"
    """
    farm.suite("s", script, ["file"], results="harrow-jsonl", params={"fate": ""})
    for fate, code in [("", 0), ("crash", 1), ("lost", 3)]:
        farm.run("submit", "--suite", "s", "--gate", "baseline", "--set", f"fate={fate}", "--wait", code=code)

    def kinds(*jobs, code):
        rows = farm.out("compare", *jobs, "--format", "csv", code=code).splitlines()[1:]
        return Counter(row.split(",")[0] for row in rows)

    assert kinds(1, 2, code=1) == {"regression": 1}
    assert kinds(1, 3, code=3) == {"missing": 1}
    assert kinds(2, 1, code=0) == {"progression": 1}


def test_history_names_the_first_bad_job_and_what_changed(farm):
    scripted(farm, ["bert"])
    for commit, words, code in [("aaa", 100, 0), ("bbb", 140, 0), ("ccc", "oom", 1), ("ddd", "oom", 1)]:
        night(farm, "--set", f"commit={commit}", bert=words, code=code)

    text = farm.out("history", "s", "bert")

    assert "✓✓✗✗" in text
    assert "▁█    100 to 140" in text
    assert "First bad: job 3 (nightly)" in text
    assert "commit: bbb -> ccc" in text
    rows = farm.json("history", "s", "bert", "--limit", 1)
    assert [(row["job"], row["is_last_good"], row["is_first_bad"]) for row in rows] == [
        (2, True, False),
        (3, False, True),
        (4, False, False),
    ]
    assert "did you mean 'bert'" in farm.refusal("history", "s", "bort")
    for option, value, lacking in [
        ("--name", "nigthly", "in a job named 'nigthly'"),
        ("--variant", "dtype=bf61", "with the variant 'dtype=bf61'"),
        ("--case", "x", "with the case 'x'"),
    ]:
        assert lacking in farm.refusal("history", "s", "bert", option, value)


def test_flaky_lists_what_comes_and_goes(farm):
    scripted(farm, ["flake", "nightly_blip", "reverted", "broken"])
    for number in range(5):
        plan = {"flake": "oom pass" if number < 3 else "pass", "broken": "oom"}
        plan |= {"nightly_blip": "oom"} if number % 2 else {}
        plan |= {"reverted": "oom"} if number == 2 else {}
        night(farm, "--gate", "none", **plan)

    rows = [(row["model"], row["jobs"], row["flaky"], row["lone_failures"]) for row in farm.json("flaky")]

    assert rows == [("flake", 5, 3, 0), ("nightly_blip", 5, 0, 2)]
    assert "check the filters" in farm.refusal("flaky", "--model", "flak")


def test_history_by_name_has_only_the_jobs_and_card_models_of_that_name(bare_farm):
    farm = bare_farm
    nights = [("nightly", 3, "fail", "A100"), ("pr", 4, "pass", "H100"), ("nightly", 1, "pass", "A100")]
    for name, day, outcome, card in [
        *nights,
        ("pr", 2, "fail", "A100"),
        ("old", 5, "pass", ""),
        ("pr", 3, "pass", "A100"),
    ]:
        past = farm.write("past.jsonl", json.dumps({"model": "m", "outcome": outcome}))
        options = ["--name", name, "--date", f"2024-01-0{day}", *(["--card-model", card] if card else [])]
        farm.run("import", "--suite", "s", "--from", "harrow-jsonl", past, *options)

    def history(name):
        return [(row["card_model"], row["job"]) for row in farm.json("history", "s", "m", "--name", name)]

    assert history("nightly") == [("A100", 3), ("A100", 1)]
    assert history("pr") == [("A100", 4), ("A100", 6), ("H100", 2)]
    assert history("old") == [("", 5)]
    assert "none in a job named 'weekly'" in farm.refusal("history", "s", "m", "--name", "weekly")


def test_a_plain_failure_is_what_a_baseline_files_fail_expects(farm):
    farm.suite("s", "false", ["m"])

    farm.run("submit", "--suite", "s", "--expect", farm.write("known.csv", "name,accuracy\nm,fail\n"), "--wait")

    assert farm.results()["m"]["note"] == "expected"
