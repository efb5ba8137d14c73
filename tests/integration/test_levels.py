"""Metrics that are judged by history alone, since nothing that Harrow sees has changed."""

import contextlib
import json
import sqlite3
import subprocess

from support.cases import Cases
from support.environment import BIN, real_data
from support.scripted import SCRIPTED, night, scripted, verdicts


def settle(farm, **values):
    for _ in range(3):
        night(farm, **values)


def test_a_slowdown_is_rerun_and_only_a_large_one_fails_the_job(farm):
    scripted(farm, ["real", "blip", "small", "steady", "quicker"])
    for ms in (100, 102, 99):
        night(farm, real=ms, blip=ms, small=ms, steady=ms, quicker=ms)

    summary = night(farm, real=130, blip="130 101", small=108, steady=105, quicker=50, code=1)

    assert verdicts(farm) == {
        "real": ("slower", 2),
        "blip": ("ok", 2),
        "small": ("ok", 2),
        "steady": ("ok", 1),
        "quicker": ("ok", 1),
    }
    assert farm.results()["real"]["outcome"] == "pass"
    assert "ms is 130, +30% on the 100 of job 1, by history alone, as job 1 gave this run the same" in summary
    assert "1 slowdown, 1 suspected slowdown" in summary and "small: suspect: ms is 108" in summary
    assert list(farm.results("last", "--suspect")) == ["small"]
    changes = farm.json("compare", "nightly~1", "nightly")
    assert [(row["model"], row["old"], row["new"]) for row in changes["slower"]] == [("real", 99, 130)]
    assert [row["model"] for row in changes["faster"]] == ["quicker"]
    for _ in range(3):
        farm.run("rerun", "last", "--failed", "--wait", code=1)
    farm.run("expect", "accept", "last")
    assert "passed" in night(farm, real=130, blip=100, small=108, steady=100, quicker=100)


def test_a_slowdown_stays_red_until_it_recovers_or_is_accepted(farm):
    scripted(farm, "ab")
    settle(farm, a=100, b=100)
    for _ in range(25):
        summary = night(farm, a=130, b=130, code=1)
    assert summary.count("slower since job 4") == 2

    night(farm, a=101, b=130, code=1)
    assert "Accepted 1 slowdown" in farm.run("expect", "accept", "last").stderr

    night(farm, a=100, b=131)
    night(farm, a=130, b=170, code=1)
    assert {verdict for verdict, _ in verdicts(farm).values()} == {"slower"}
    history = farm.out("history", "s", "b")
    assert "level 130 from job 29, band 6%" in history and "100 -> 130 in job 29, accepted by admin" in history
    assert "| `b` | ms | slower | 170 | 130 (job 29) | 6.0% |" in farm.out("report", "last")


def test_three_percent_a_night_is_red_by_the_fourth_and_stays_red(farm):
    scripted(farm, "m")
    settle(farm, m=100)
    for nights in range(1, 31):
        night(farm, m=round(100 * 1.03**nights, 2), code=int(nights >= 4))


def test_a_lasting_improvement_raises_the_level_and_a_lucky_night_does_not(farm):
    scripted(farm, "m")
    for ms, code in [(100, 0)] * 3 + [(70, 0), (100, 0), (100, 0)] + [(70, 0)] * 3 + [(100, 1)]:
        night(farm, m=ms, code=code)


def test_a_throughput_of_0_and_a_metric_that_is_gone_fail_until_accepted(farm):
    farm.suite("s", SCRIPTED, ["zero", "gone", "never"], results="harrow-jsonl", metrics={"ms": "higher"})
    settle(farm, zero=100, gone=100)

    for _ in range(2):
        summary = night(farm, zero=0, code=1)

    assert verdicts(farm) == {"zero": ("slower", 2), "gone": ("slower", 2), "never": ("ok", 1)}
    assert "ms has fallen to 0, and was 100" in summary and "ms is no longer reported" in summary
    farm.run("expect", "accept", "last", "gone")
    night(farm, zero=100)
    night(farm, zero=100)


def test_where_lower_is_better_0_is_no_slowdown(farm):
    scripted(farm, "m")
    settle(farm, m=3)
    night(farm, m=0)


def test_a_limit_follows_the_metrics_direction(farm):
    farm.suite("s", SCRIPTED, ["m"], results="harrow-jsonl", metrics={"ms": "higher"})
    farm.run("expect", "set", "s", "m", "--metric-limit", "ms=1.4", "--reason", "promised")

    night(farm, m=1.5)
    assert "ms is 1.3, expected 1.4" in night(farm, m=1.3, code=1)


def test_a_suite_can_give_a_metric_its_own_tolerance(farm):
    farm.suite("s", SCRIPTED, ["m"], results="harrow-jsonl", metrics={"ms": {"better": "lower", "tolerance": "25%"}})
    settle(farm, m=100)
    night(farm, m=120)
    night(farm, m=130, code=1)

    for metric, problem in [({"better": "lower", "tolerance": 3}, "such as 3%"), ({"tolerance": "3%"}, "`lower` or")]:
        spec = farm.write("bad/suite.yaml", json.dumps({"name": "t", "command": ["true"], "metrics": {"ms": metric}}))
        assert problem in farm.refusal("suite", "push", spec.parent)


def test_a_busy_card_model_hides_no_slowdown_on_another(farm):
    scripted(farm, "m")
    settle(farm, m=100)
    rows = farm.write("m.jsonl", '{"outcome": "pass", "metrics": {"ms": 5}}')
    elsewhere = ("--name", "nightly", "--card-model", "H100")
    for number in range(210):
        farm.run("import", "--suite", "s", "--from", "harrow-jsonl", rows, *elsewhere, "--set", f"n={number}")

    night(farm, m=1000, code=1)
    night(farm, m=1000, name="newcomer", code=1)


def test_other_names_never_move_a_level(farm):
    scripted(farm, "m")
    settle(farm, m=100)
    for _ in range(5):
        night(farm, m=70, name="quick-pull")
        night(farm, m=150, name="slow-pull", code=1)
    farm.run("expect", "accept", "last")
    night(farm, m=150, name="slow-pull")

    for name in ("next-pull", "nightly"):
        night(farm, m=100, name=name)
        night(farm, m=150, name=name, code=1)


def test_pull_requests_of_one_name_are_held_to_their_baseline_and_not_to_each_other(farm):
    scripted(farm, "m")
    settle(farm, m=100)
    for ms, code in [(70, 0)] * 4 + [(100, 0), (130, 1)]:
        night(farm, "--baseline", "nightly", name="pull", m=ms, code=code)


def test_a_submitter_accepts_a_slowdown_only_for_their_own_jobs(farm):
    scripted(farm, "m")
    settle(farm, m=100)
    ann, bob = ({"variables": {"HARROW_TOKEN": farm.out("token", "create", name)}} for name in ("ann", "bob"))
    (farm.scratch / "plan").write_text("m 130\n")
    submit = ("submit", "--suite", "s", "--name", "nightly", "--wait")
    job = farm.out(*submit, code=1, **ann)

    assert "only that token" in farm.refusal("expect", "accept", job, code=4, **bob)
    farm.run("expect", "accept", job, **ann)

    farm.run(*submit, **ann)
    farm.run(*submit, code=1, **bob)
    farm.run(*submit, code=1)


def test_under_the_baseline_gate_a_slowdown_stands_until_it_is_made_the_baseline(farm):
    scripted(farm, "m")
    for ms, code in [(100, 0)] * 3 + [(150, 1)] * 3:
        night(farm, "--gate", "baseline", m=ms, code=code)
    night(farm, "--gate", "baseline", "--baseline", 4, m=150)
    night(farm, "--gate", "baseline", m=150)


def test_with_little_history_a_metric_is_held_against_the_baseline(farm):
    scripted(farm, "ab")
    night(farm, a=100, b=100, name="release")
    night(farm, "--baseline", "release", a=130, b=104, code=1)
    assert verdicts(farm) == {"a": ("slower", 2), "b": ("ok", 1)}
    assert "of job 1" in farm.results()["a"]["note"]


def test_history_alone_meets_its_targets_on_recorded_nights():
    replay = [BIN / "harrow-noise-replay", real_data("e2eshark/history/rocm-times.csv")]
    result = subprocess.run(replay, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout
    assert "quiet points: 2693\n" in result.stdout


def test_a_job_whose_baseline_is_its_own_name_does_not_accept_its_slowdowns(farm):
    scripted(farm, "m")
    settle(farm, m=100)
    for _ in range(3):
        night(farm, "--gate", "baseline", "--baseline", "nightly", m=130, code=1)


def test_a_case_that_was_away_for_a_month_comes_back_to_its_level(farm):
    cases = Cases(farm, metrics={"ms": "lower"})

    def run(state, **times):
        cases.write(
            "\n".join(
                json.dumps({"case": name, "outcome": "pass", "metrics": {"ms": ms}}) for name, ms in times.items()
            )
        )
        cases.run(state, max_lost=1)

    for number in range(28):
        run("passed", stays=100, **({"away": 100} if number < 3 else {}))
    run("failed", stays=100, away=130)


def test_a_slowdown_that_the_last_release_found_is_not_forgiven(farm):
    scripted(farm, "m")
    settle(farm, m=100)
    for _ in range(2):
        night(farm, m=130, code=1)
    farm.coordinator.stop()
    with contextlib.closing(sqlite3.connect(farm.coordinator.data / "harrow.db")) as db, db:
        db.execute("UPDATE cases SET measurements = NULL")
    farm.coordinator.start()

    night(farm, m=130, code=1)
