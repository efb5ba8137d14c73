"""A bad card is taken out, and no model is blamed for it."""

from collections import Counter

import pytest

from support.api import PlayedAgent
from support.farm import wait_for

MODELS = [f"m{i}" for i in range(60)]
# A device is dead while $SCRATCH has a file of its name.
MORTAL = 'if [ -e "$SCRATCH/$HARROW_AGENT-$HARROW_DEVICE" ]; then echo no answer; exit {code}; fi; '


def devices(farm):
    return {f"{agent['name']}-{device['id']}": device for agent in farm.json("agents") for device in agent["devices"]}


def out_of_service(farm):
    return {name: device["state"] for name, device in devices(farm).items() if device["reason"]}


def kill_devices(farm, count):
    dead = list(devices(farm))[:count]
    for name in dead:
        farm.release(name)
    return dead


def attempts_on(farm, name):
    return [attempt for attempt in farm.json("attempts", "last") if f"{attempt['agent']}-{attempt['device']}" == name]


def verdict_counts(farm):
    return Counter(row["verdict"] for row in farm.json("results", "last"))


def test_one_dead_device_of_eight_is_quarantined_and_no_model_is_blamed(bare_farm):
    farm = bare_farm
    farm.add_agent("a", slots=8)
    (dead,) = kill_devices(farm, 1)
    farm.suite("s", MORTAL.format(code=1) + "sleep 1", [f"m{i}" for i in range(200)])

    farm.run("submit", "--suite", "s", "--wait")

    assert verdict_counts(farm) == {"ok": 200}
    assert out_of_service(farm) == {dead: "quarantined"}
    assert "failed on it: exit code 1: no answer" in devices(farm)[dead]["reason"]
    attempts = [(attempt["kind"], attempt["is_voided"]) for attempt in attempts_on(farm, dead)]
    assert attempts == [("task", True)] * 3 + [("probe", False)]


@pytest.mark.parametrize(("dead", "code"), [(3, 1), (1, 75)])
def test_so_are_several_and_one_that_exits_75(bare_farm, dead, code):
    farm = bare_farm
    for name in "ab":
        farm.add_agent(name, slots=4)
    names = kill_devices(farm, dead)
    farm.suite("s", MORTAL.format(code=code) + "sleep 0.3", MODELS)

    farm.run("submit", "--suite", "s", "--wait")

    assert verdict_counts(farm) == {"ok": len(MODELS)}
    assert out_of_service(farm) == dict.fromkeys(names, "quarantined")


def test_a_dead_device_does_not_hide_behind_its_own_failures_of_the_night_before(bare_farm):
    farm = bare_farm
    farm.add_agent("a")
    (dead,) = kill_devices(farm, 1)
    farm.suite("s", MORTAL.format(code=1) + "sleep 0.2", MODELS[:20])
    farm.run("submit", "--suite", "s", "--wait", code=1)
    farm.add_agent("b", slots=3)

    farm.run("submit", "--suite", "s", "--wait")

    assert out_of_service(farm) == {dead: "quarantined"}


@pytest.mark.parametrize("slots", [1, 8])
def test_a_build_that_is_broken_everywhere_quarantines_nothing(bare_farm, slots):
    farm = bare_farm
    farm.add_agent("a", slots=slots)
    farm.suite("s", "exit 1", [f"m{i}" for i in range(200)])

    farm.run("submit", "--suite", "s", "--wait", code=1)

    assert verdict_counts(farm) == {"new_failure": 200}
    assert out_of_service(farm) == {}
    assert len(farm.json("attempts", "last")) < 270


def test_so_does_an_outage_in_the_middle_of_a_job(bare_farm):
    farm = bare_farm
    farm.add_agent("a", slots=4)
    farm.suite("s", 'echo x >>"$SCRATCH/ran"; [ "$(wc -l <"$SCRATCH/ran")" -le 20 ]', MODELS)
    farm.run("submit", "--suite", "s", "--wait", code=1)
    assert out_of_service(farm) == {}


def test_a_quarantine_outlasts_a_restart_and_ends_when_a_probe_passes(bare_farm):
    farm = bare_farm
    probe = farm.write("probe.sh", "#!/bin/sh\n" + MORTAL.format(code=1), executable=True)
    farm.add_agent("a", "--probe", probe, slots=3)
    (dead,) = kill_devices(farm, 1)
    farm.coordinator.stop()
    farm.coordinator.start("--reprobe-after", "50ms")
    farm.await_agent("a", "online")
    farm.suite("s", MORTAL.format(code=1) + "sleep 0.2", MODELS[:12])
    farm.run("submit", "--suite", "s", "--wait")
    assert verdict_counts(farm) == {"ok": 12}

    farm.coordinator.kill()
    farm.coordinator.start("--reprobe-after", "50ms")
    assert "the agent's probe failed on it" in devices(farm)[dead]["reason"]
    (farm.scratch / dead).unlink()

    wait_for(lambda: not out_of_service(farm), "the device to earn its way back")


def fail_twice_on_a_dead_device(farm):
    farm.add_agent("a")
    (dead,) = kill_devices(farm, 1)
    script = MORTAL.format(code=1).replace("echo no answer", 'touch "$SCRATCH/failed"') + "await failed"
    farm.suite("s", script, MODELS[:4])
    farm.run("submit", "--suite", "s", "--model", "m0,m1", "--retries", 0, "--wait", code=1)
    (farm.scratch / "failed").unlink()
    return dead


def fail_once_more_beside_a_sound_one(farm):
    farm.add_agent("b")
    farm.run("submit", "--suite", "s", "--model", "m2,m3", "--wait")


def test_a_devices_failures_in_a_row_add_up_across_a_restart(bare_farm):
    farm = bare_farm
    dead = fail_twice_on_a_dead_device(farm)

    farm.coordinator.kill()
    farm.coordinator.start()
    farm.await_agent("a", "online")
    fail_once_more_beside_a_sound_one(farm)

    assert out_of_service(farm) == {dead: "quarantined"}
    assert "it failed 3 attempts in a row" in devices(farm)[dead]["reason"]


def test_a_new_agent_does_not_inherit_the_failures_of_a_removed_one_of_its_name(bare_farm):
    farm = bare_farm
    dead = fail_twice_on_a_dead_device(farm)

    farm.agents["a"].stop()
    farm.run("agent", "remove", "a")
    farm.agents["a"].join()
    fail_once_more_beside_a_sound_one(farm)

    assert [attempt["outcome"] for attempt in attempts_on(farm, dead)] == ["fail"]
    assert out_of_service(farm) == {}


def test_a_probe_waits_for_an_attempt_that_runs_alone(bare_farm):
    farm = bare_farm
    farm.suite("s", "true", ["killer"])
    farm.run("submit", "--suite", "s", "--queue-anyway")
    with PlayedAgent(farm, "a") as agent:
        for life in range(3):
            agent.responses.cancel()
            farm.await_agent("a", "offline")
            agent.connect()
            agent.greet(slots=2, instance=str(life), has_probe=True)
            alone = agent.hear("assignment")
        assert farm.json("attempts", "last")[-1]["reason"].startswith("alone")
        (idle,) = {"cpu0", "cpu1"} - set(alone.device_ids)

        agent.requests.put({"condition": {"troubles": [{"device_id": idle, "reason": "it is hot"}]}})
        wait_for(lambda: out_of_service(farm) == {f"a-{idle}": "suspect"}, "the suspicion")

        # The acknowledgement must be the next message.
        agent.report(alone.attempt_id, "OUTCOME_PASS")
        assert list(agent.hear("assignment").device_ids) == [idle]


def test_a_fault_signature_brings_a_probe_at_once(bare_farm):
    farm = bare_farm
    farm.add_agent("a", slots=2)
    (dead,) = kill_devices(farm, 1)
    script = MORTAL.format(code=1).replace("no answer", "uncorrectable ECC error encountered")
    farm.suite("s", script + '[ "$HARROW_MODEL" != m59 ] || await go', MODELS)

    farm.run("submit", "--suite", "s")

    wait_for(lambda: out_of_service(farm) == {dead: "quarantined"}, "the quarantine")
    assert "uncorrectable ECC" in devices(farm)[dead]["reason"]
    assert [attempt["kind"] for attempt in attempts_on(farm, dead)] == ["task", "probe"]


def test_a_lone_suspect_device_goes_on_working(bare_farm):
    farm = bare_farm
    farm.add_agent("a")
    farm.suite("s", '[ "$HARROW_MODEL" != m0 ] || { echo UR_RESULT_ERROR_DEVICE_LOST; exit 1; }', MODELS[:3])
    farm.run("submit", "--suite", "s", "--wait", code=1)
    assert verdict_counts(farm) == {"new_failure": 1, "ok": 2}
    assert out_of_service(farm) == {}


def test_an_admins_quarantine_takes_back_a_result_and_lasts_until_it_is_lifted(farm):
    script = '[ "$HARROW_MODEL" != slow ] || await go; [ "$HARROW_ATTEMPT$HARROW_MODEL" != 1quick ]'
    farm.suite("s", script, ["quick", "slow"])
    job = farm.out("submit", "--suite", "s", "--retries", 0)
    failed = wait_for(farm.results, "the failure")["quick"]

    farm.run("device", "quarantine", f"a1/{failed['device']}", "--reason", "RMA 4411")

    assert farm.json("show", job)["finished"] == 0
    assert devices(farm)[f"a1-{failed['device']}"]["reason"] == "by admin: RMA 4411"
    farm.release("go")
    farm.run("wait", job)
    assert verdict_counts(farm) == {"ok": 2}
    assert [row["outcome"] for row in farm.json("history", "s", "quick")] == ["pass"]
    farm.run("device", "restore", "a1", failed["device"])
    assert out_of_service(farm) == {}
    assert "unknown device" in farm.refusal("device", "restore", "a1", "7")


def test_a_card_model_whose_only_result_is_taken_back_leaves_the_history(bare_farm):
    farm = bare_farm
    farm.add_agent("a")
    farm.suite("s", '[ "$HARROW_MODEL" != slow ] || await go; false', ["quick", "slow"])
    farm.run("submit", "--suite", "s", "--retries", 0)
    failed = wait_for(farm.results, "the failure")["quick"]
    past = farm.write("past.jsonl", '{"model": "quick", "outcome": "pass"}')
    farm.run("import", "--suite", "s", "--from", "harrow-jsonl", past)
    assert failed["card_model"] in farm.out("history", "s", "quick")

    farm.run("device", "quarantine", f"a/{failed['device']}")

    assert failed["card_model"] not in farm.out("history", "s", "quick")
    assert failed["card_model"] not in farm.out("history", "s", "quick", "--name", "s")


def test_a_job_whose_devices_are_all_quarantined_ends_incomplete_after_a_wait(bare_farm):
    farm = bare_farm
    farm.add_agent("a")
    farm.suite("s", "true", ["m"])
    farm.run("device", "quarantine", "a", devices(farm).popitem()[1]["id"])
    assert "quarantined" in farm.run("submit", "--suite", "s").stderr

    farm.coordinator.stop()
    farm.coordinator.start("--quarantine-wait", "100ms")

    farm.run("wait", "last", code=3)
    assert farm.results()["m"]["message"] == "every device that fits it was quarantined for 0.1s"


def test_a_model_that_kills_its_host_also_when_alone_is_stopped_and_named(bare_farm):
    farm = bare_farm
    agent = farm.add_agent("a", slots=3)
    script = 'case $HARROW_MODEL in killer) echo x >>"$SCRATCH/killer"; await never ;; *) await go ;; esac'
    farm.suite("s", script, ["killer", "bystander", "other"])
    farm.run("submit", "--suite", "s")

    company = []
    for deaths in range(4):
        farm.await_lines("killer", deaths + 1)
        company.append(len(farm.json("show", "last")["running"]))
        agent.kill()
        if deaths == 1:
            farm.release("go")
        agent.start()

    farm.run("wait", "last", code=3)
    assert company[2:] == [1, 1]
    assert farm.outcomes() == {"killer": "error", "bystander": "pass", "other": "pass"}
    assert "killer takes its host down, also when it runs alone" in farm.results()["killer"]["message"]


def test_a_draining_agent_finishes_what_it_runs_and_takes_no_more(bare_farm):
    farm = bare_farm
    agent = farm.add_agent("a")
    farm.suite("s", 'echo x >>"$SCRATCH/ran"; await go', ["first", "second"])
    farm.run("submit", "--suite", "s")
    farm.await_lines("ran")

    farm.run("agent", "drain", "a", "--reason", "new driver")
    farm.release("go")

    wait_for(farm.results, "the first result")
    assert "draining" in farm.json("show", "last")["runs"][0]["reason"]
    agent.stop()
    agent.spawn("harrow-agent", agent.options, {})
    farm.await_agent("a", "draining")
    assert "drained by admin: new driver" in farm.out("agents")
    assert len(farm.json("attempts", "last")) == 1
    farm.run("agent", "resume", "a")
    farm.run("wait", "last")


def test_labels_change_without_a_restart(bare_farm):
    farm = bare_farm
    farm.add_agent("a", "--label", "driver=lts", "--label", "rack=1")
    farm.suite("s", "true", ["m"])
    farm.run("submit", "--suite", "s", "--runner", "driver=rolling", "--queue-anyway")

    farm.run("agent", "label", "a", "driver=rolling", "rack=")

    farm.run("wait", "last")
    assert farm.json("agents")[0]["labels"] == {"driver": "rolling"}
    assert "driver=lts rack=1" in farm.run("agent", "label", "a", "--reset").stderr
    assert "every device already has" in farm.refusal("agent", "label", "a", "arch=x")
    assert "unknown agent" in farm.refusal("agent", "drain", "b")
