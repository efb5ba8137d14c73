"""Tasks that share a card."""

import shlex

import pytest

from support import hosts
from support.farm import wait_for

GIB = 1 << 30
# A model such as a-30 holds 30 GiB of its card, or what $SCRATCH/a-30.gib says. Once $SCRATCH/go exists, it works for
# a second. `company` tells whether it has had neighbours.
HOLDER = """
    held=$SCRATCH/held; mkdir -p "$held"
    publish() (
        exec 9<"$held"; flock 9
        bytes=0; for gib in $(find "$held" -type f -exec cat {} +); do bytes=$((bytes + (gib << 30))); done
        echo $bytes >"$used.new"; mv "$used.new" "$used"
    )
    company() { [ "$(ls "$held" | wc -l)" -gt 1 ] && has_company=1; [ -n "$has_company" ]; }
    cat "$SCRATCH/$HARROW_MODEL.gib" 2>/dev/null >"$held/$$" || echo "${HARROW_MODEL#*-}" >"$held/$$"
    trap 'rm "$held/$$"; publish' EXIT; trap 'exit 1' TERM
    publish
    echo "$HARROW_MODEL" >>"$SCRATCH/started"
    await go; company; sleep 1
"""


class Lab:
    """One card of 80 GiB."""

    def __init__(self, farm):
        self.farm = farm
        self.host = hosts.mi300x(farm.root / "host", 1)

    def start(self):
        self.farm.add_agent("gpu", *self.host.options, slots=0, variables=self.host.variables)
        return self

    def suite(self, models, ending="", card_memory="learn", **spec):
        script = f"used={shlex.quote(str(self.host.used[0]))}{HOLDER}{ending}"
        self.farm.suite("s", script, models, card_memory=card_memory, **spec)

    def night(self, together=0, code=0):
        """Returns the attempts. So many tasks must first be running at once."""
        for name in ("go", "started"):
            (self.farm.scratch / name).unlink(missing_ok=True)
        job = self.farm.out("submit", "--suite", "s")
        self.farm.await_lines("started", together)
        self.running = self.card()["attempts"]
        self.farm.release("go")
        self.farm.run("wait", job, code=code)
        return self.farm.json("attempts", job)

    def card(self):
        return self.farm.json("agents")[0]["devices"][0]


@pytest.fixture
def lab(bare_farm):
    return Lab(bare_farm).start()


def shares(attempts):
    return {attempt["model"]: attempt["share_mib"] for attempt in attempts if attempt["attempt"] == 1}


def test_tasks_run_alone_until_they_are_measured_and_then_share_as_far_as_the_card_allows(lab):
    lab.suite(["a-30", "b-30", "c-30"])

    first = lab.night()

    assert [(a["was_shared"], a["share_mib"], a["peak_mib"]) for a in first] == [(False, None, 30 << 10)] * 3

    second = lab.night(together=2)

    assert [attempt["share_mib"] for attempt in lab.running] == [(30 << 10) * 21 // 20] * 2
    assert [attempt["was_shared"] for attempt in second[:2]] == [True, True]
    assert (len(second), lab.card()["state"]) == (3, "idle")
    assert lab.farm.json("show", "last")["usage"]["card_seconds"] < 0.9 * sum(a["seconds"] for a in second)


def test_a_suite_that_says_nothing_has_the_card_to_itself(lab):
    lab.suite(["a-1", "b-1"], card_memory=None)

    attempts = lab.night() + lab.night()

    assert {(attempt["was_shared"], attempt["share_mib"], attempt["peak_mib"]) for attempt in attempts} == {
        (False, None, None)
    }


def test_a_task_whose_peak_cannot_be_measured_stays_alone(bare_farm):
    lab = Lab(bare_farm)
    lab.host.used[0].unlink()
    lab.host.used = [bare_farm.scratch / "unread"]
    lab.start().suite(["a-1", "b-1"])
    lab.night()

    assert shares(lab.night()) == {"a-1": None, "b-1": None}


@pytest.mark.parametrize(("file", "limit"), [("cpu.max", "150000 100000"), ("memory.max", 3 * GIB)])
def test_the_hosts_cores_and_memory_limit_how_many_share(bare_farm, file, limit):
    lab = Lab(bare_farm)
    lab.host.write(f"sys/fs/cgroup/{file}", str(limit))
    lab.start().suite(["a-1", "b-1"], card_memory="2GiB")

    assert [attempt["was_shared"] for attempt in lab.night(together=1)] == [False, False]


@pytest.mark.parametrize(
    "mishap", ["exit 1", "kill -9 $$", "exit 75", "await never", "echo 'HIP out of memory; halving the batch'"]
)
def test_whatever_goes_wrong_among_others_is_run_again_alone_and_counts_for_nothing(lab, mishap):
    # A shell that is killed cannot tidy up.
    ending = f'if [ "$HARROW_MODEL" = a-1 ] && company; then rm "$held/$$"; publish; trap - EXIT; {mishap}; fi'
    lab.suite(["a-1", "b-1"], ending, card_memory="2GiB", timeout="5s" if "await" in mishap else "1h")

    attempts = lab.night(together=2)

    assert {row["verdict"] for row in lab.farm.json("results", "last")} == {"ok"}
    assert [(a["is_voided"], a["was_shared"]) for a in attempts if a["model"] == "a-1"] == [
        (True, True),
        (False, False),
    ]
    assert attempts[-1]["reason"].startswith("alone, after") and lab.card()["state"] == "idle"


def test_a_real_failure_is_one_with_all_its_reruns_and_runs_alone_from_then_on(lab):
    lab.suite(["a-1", "b-1"], '[ "$HARROW_MODEL" = b-1 ]', card_memory="2GiB")

    attempts = lab.night(together=2, code=1)

    assert lab.farm.results()["a-1"]["verdict"] == "new_failure"
    assert [attempt["is_voided"] for attempt in attempts if attempt["model"] == "a-1"] == [True, False, False]
    # A card that has failed twice in a row would run one task at a time in any case.
    lab.farm.run("device", "restore", "gpu", "0")
    assert shares(lab.night(code=1)) == {"a-1": None, "b-1": 2 << 10}


def test_a_task_that_is_cancelled_before_it_runs_alone_shows_nothing_of_its_voided_attempt(lab):
    lab.suite(["a-1", "b-1"], '[ "$HARROW_MODEL" = b-1 ] && await never', card_memory="2GiB")
    job = lab.farm.out("submit", "--suite", "s")
    lab.farm.await_lines("started", 2)
    lab.farm.release("go")
    wait_for(lambda: any(attempt["is_voided"] for attempt in lab.farm.json("attempts", job)), "a voided attempt")

    lab.farm.run("cancel", job)

    assert lab.farm.outcomes(job) == {"a-1": "not_run", "b-1": "not_run"}


def test_a_failure_that_was_not_repeated_alone_runs_alone_next_time_where_it_can_show_as_flaky(lab):
    lab.suite(["a-1", "b-1"], '[ "$HARROW_MODEL-$HARROW_ATTEMPT" != a-1-1 ]', card_memory="2GiB")
    lab.night(together=2)

    lab.night()

    assert lab.farm.results()["a-1"]["verdict"] == "flaky"


def test_an_expected_failure_stands_among_others(lab):
    lab.suite(["a-1", "b-1"], '[ "$HARROW_MODEL" = b-1 ]', card_memory="2GiB")
    lab.farm.run("expect", "set", "s", "a-1", "--outcome", "fail", "--reason", "known")

    assert [attempt["is_voided"] for attempt in lab.night(together=2)] == [False, False]


def test_a_case_that_skips_only_among_others_is_not_lost(lab):
    rows = """printf '{"case": "large", "outcome": "%s"}\n{"case": "small", "outcome": "pass"}' "$result" """
    lab.suite(
        ["a-1", "b-1"], f'result=pass; ! company || result=skip; {rows} >"$HARROW_RESULTS"', results="harrow-jsonl"
    )
    lab.night()

    lab.night(together=2)

    assert lab.farm.json("show", "last")["lost"] == 0
    assert {row["outcome"] for row in lab.farm.json("results", "last")} == {"pass"}


def test_a_task_that_has_outgrown_its_size_is_measured_again_although_nothing_failed(lab):
    lab.suite(["a-10", "b-10"])
    lab.night()
    lab.farm.write("scratch/a-10.gib", "40")
    lab.night(together=2)

    assert shares(lab.night()) == {"a-10": None, "b-10": None}
    assert shares(lab.night(together=2)) == {"a-10": 42 << 10, "b-10": (10 << 10) * 21 // 20}


def test_a_judged_metric_is_measured_again_alone_and_its_task_shares_no_more(lab):
    row = """printf '{"outcome": "pass", "metrics": {"ms": %d}}' "$ms" >"$HARROW_RESULTS" """
    script = f"ms=10; ! company || ms=99; {row}"
    lab.suite(["a-1", "b-1"], script, card_memory="2GiB", results="harrow-jsonl", metrics={"ms": "lower"})

    lab.night(together=2)

    assert [row["metrics"] for row in lab.farm.json("results", "last")] == [{"ms": 10}] * 2
    assert [(attempt["share_mib"], attempt["is_voided"]) for attempt in lab.night()] == [(None, False)] * 2


def test_shares_outlast_a_restart_of_the_coordinator(lab):
    farm = lab.farm
    lab.suite(["a-1", "b-1", "c-1"], card_memory="40GiB")
    job = farm.out("submit", "--suite", "s")
    farm.await_lines("started", 2)

    farm.coordinator.kill()
    farm.coordinator.start()
    farm.await_agent("gpu", "online")

    assert [attempt["model"] for attempt in lab.card()["attempts"]] == ["a-1", "b-1"]
    assert "a-1 in 40 GiB; job 1: b-1 in 40 GiB" in farm.out("agents")
    farm.release("go")
    farm.run("wait", job)
    assert len(farm.json("attempts", job)) == 3


def test_a_dead_card_is_found_although_its_tasks_share(bare_farm):
    host = hosts.mi300x(bare_farm.root / "host", 2)
    bare_farm.add_agent("gpu", *host.options, slots=0, variables=host.variables)
    script = f'sleep 0.3; [ "$HARROW_DEVICE" != {host.ids[0]} ] || exit 1'
    bare_farm.suite("s", script, [f"m{n}" for n in range(16)], card_memory="1GiB")
    bare_farm.run("device", "quarantine", "gpu", host.ids[0])
    bare_farm.run("submit", "--suite", "s", "--wait")
    bare_farm.run("device", "restore", "gpu", host.ids[0])

    bare_farm.run("submit", "--suite", "s", "--wait")

    assert any(attempt["was_shared"] for attempt in bare_farm.json("attempts", "last"))
    assert {row["verdict"] for row in bare_farm.json("results", "last")} == {"ok"}
    assert [device["state"] for device in bare_farm.json("agents")[0]["devices"]] == ["quarantined", "idle"]


def test_a_card_for_one_process_is_not_shared(bare_farm):
    host = hosts.a100(bare_farm.root / "host")
    mode = f"uuid, compute_mode\n{host.pins[0]['CUDA_VISIBLE_DEVICES']}, Exclusive_Process\n"
    host.replay("nvidia-smi", {"*compute_mode*": mode, "*": (host.root / "replies/nvidia-smi.0").read_text()})
    bare_farm.add_agent("gpu", *host.options, slots=0, variables=host.variables)
    bare_farm.suite("s", "true", ["a", "b"], card_memory="1GiB")

    bare_farm.run("submit", "--suite", "s", "--wait")

    assert shares(bare_farm.json("attempts", "last")) == {"a": None, "b": None}
