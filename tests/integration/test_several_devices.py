"""Tasks that take several devices, and what `overrides` sets for one model."""

import json

import pytest

from support import hosts
from support.api import PlayedAgent
from support.farm import wait_for

SAY_DEVICES = 'echo "$HARROW_MODEL $HARROW_DEVICES" >>"$SCRATCH/started"; '
# It fails if $SCRATCH has a file named after one of its devices.
MORTAL = 'for id in $(echo "$HARROW_DEVICES" | tr , " "); do [ ! -e "$SCRATCH/dead-$id" ] || exit 1; done; '


def add_host(farm, host, name="gpu", *options):
    farm.add_agent(name, *host.options, *options, slots=0, variables=host.variables)
    return host


def devices(farm):
    return {device["id"]: device for agent in farm.json("agents") for device in agent["devices"]}


def variables_of_task(farm, *options):
    farm.suite("s", "env", devices=2)
    farm.run("submit", "--suite", "s", "--wait", *options)
    return dict(line.split("=", 1) for line in farm.out("logs", "last").splitlines() if "=" in line)


@pytest.mark.parametrize(
    ("make", "mask"),
    [(hosts.a100, "CUDA_VISIBLE_DEVICES"), (hosts.mi300, "ROCR_VISIBLE_DEVICES"), (hosts.pvc, "ZE_AFFINITY_MASK")],
)
def test_a_task_is_pinned_to_all_its_cards(bare_farm, make, mask):
    host = add_host(bare_farm, make(bare_farm.root / "host", cards=2))

    seen = variables_of_task(bare_farm)

    assert sorted(seen[mask].split(",")) == sorted(pin[mask] for pin in host.pins)
    assert all(seen[name] == value for name, value in host.pins[0].items() if name != mask)
    [result] = bare_farm.json("results", "last")
    assert seen["HARROW_DEVICES"].split(",") == result["devices"] == bare_farm.json("attempts", "last")[0]["devices"]
    assert (seen["HARROW_DEVICE"], len(set(result["devices"]))) == (result["device"], 2)
    assert f"export {mask}={seen[mask]}" in bare_farm.out("repro", "last").replace("'", "")


def test_cards_with_xgmi_between_them_go_together(bare_farm):
    host = add_host(bare_farm, hosts.mi300x(bare_farm.root / "host", 4, links=[(1, 3)]))

    assert variables_of_task(bare_farm)["HARROW_DEVICES"] == f"{host.ids[1]},{host.ids[3]}"


def test_cards_with_nvlink_between_them_go_together(bare_farm):
    host = hosts.a100(bare_farm.root / "host", cards=3)
    rows = ["\t\x1b[4mGPU0\tGPU1\tGPU2\tNIC0\x1b[0m", "GPU0\t X \tSYS\tSYS\tPIX", "GPU1\tSYS\t X \tNV12\tSYS"]
    matrix = "\n".join([*rows, "GPU2\tSYS\tNV12\t X \tSYS", "NIC0\tPIX\tSYS\tSYS\t X ", "", "  NV#  = NVLinks"])
    host.replay("nvidia-smi", {"--query-gpu=*": (host.root / "replies/nvidia-smi.0").read_text(), "topo*": matrix})
    add_host(bare_farm, host)

    chosen = variables_of_task(bare_farm)["HARROW_DEVICES"]

    assert set(chosen.split(",")) == {pin["CUDA_VISIBLE_DEVICES"] for pin in host.pins[1:]}


def test_tasks_that_run_at_once_each_get_a_port_that_they_can_listen_on(bare_farm):
    bare_farm.add_agent("a", slots=2)
    bare_farm.add_agent("b", slots=2)
    listen = "import os, socket; socket.socket().bind((os.environ['MASTER_ADDR'], int(os.environ['MASTER_PORT'])))"
    script = f'python3 -c "{listen}" && echo "$HARROW_PORT" >>"$SCRATCH/ports" && await go'
    bare_farm.suite("s", script, ["one", "other"], devices=2)

    job = bare_farm.out("submit", "--suite", "s")

    assert len(set(bare_farm.await_lines("ports", 2))) == 2
    bare_farm.release("go")
    bare_farm.run("wait", job)


@pytest.mark.parametrize(
    ("asked", "reason"),
    [
        ({"devices": 3}, "needs 3 devices on one host, and no host can give it more than 2"),
        ({"card_memory": "81GiB"}, "needs 81 GiB of card memory, and the largest card that fits has 80 GiB"),
    ],
)
def test_a_task_that_no_host_could_fit_is_refused_unless_it_is_to_wait(bare_farm, asked, reason):
    for name in ("one", "other"):
        add_host(bare_farm, hosts.mi300x(bare_farm.root / f"{name}-host", 2), name)
    bare_farm.suite("s", "true", ["small", "large"], overrides={"large": asked})

    assert f"'large' in run 's' {reason}" in bare_farm.refusal("submit", "--suite", "s")

    job = bare_farm.out("submit", "--suite", "s", "--queue-anyway")
    wait_for(lambda: f"waiting for an agent: large {reason}" in bare_farm.out("show", job), "the reason")
    add_host(bare_farm, hosts.mi300x(bare_farm.root / "big-host", 3, memory_mib=192 << 10), "big")
    bare_farm.run("wait", job)
    assert bare_farm.results()["large"]["agent"] == "big"


def test_an_agent_of_the_last_release_gets_only_tasks_of_one_device(bare_farm):
    bare_farm.suite("s", "true", ["wide", "narrow"], overrides={"wide": {"devices": 2}})
    with PlayedAgent(bare_farm, "old") as agent:
        agent.greet(slots=2)
        assert "their agent up to date" in bare_farm.refusal("submit", "--suite", "s")

        bare_farm.run("submit", "--suite", "s", "--queue-anyway")

        assignment = agent.hear("assignment")
        assert (assignment.model, len(assignment.device_ids)) == ("narrow", 1)
        agent.report(assignment.attempt_id, "OUTCOME_PASS")
        bare_farm.add_agent("new", slots=2)
        bare_farm.run("wait", "last")


def test_devices_are_kept_for_a_wide_task_and_say_so(farm):
    farm.suite("narrow", SAY_DEVICES + 'await "go-$HARROW_MODEL"', ["n1", "n2", "n3"])
    farm.suite("wide", SAY_DEVICES + "await go", devices=2)
    narrow = farm.out("submit", "--suite", "narrow")
    farm.await_lines("started", 2)
    wide = farm.out("submit", "--suite", "wide")

    farm.release("go-n1")

    [kept] = wait_for(lambda: [d for d in devices(farm).values() if d["state"] == "reserved"], "a reservation")
    assert kept["reason"] == f"for wide of job {wide}"
    assert "waiting for 2 devices of a1, reserved for wide, to come free" in farm.out("show", wide)
    farm.release("go-n2")
    assert farm.await_lines("started", 3)[2] == "wide cpu0,cpu1"
    assert [device["running"]["model"] for device in devices(farm).values()] == ["wide", "wide"]

    farm.coordinator.kill()
    farm.coordinator.start()
    farm.await_agent("a1", "online")
    assert [device["running"]["model"] for device in devices(farm).values()] == ["wide", "wide"]
    farm.release("go")
    farm.release("go-n3")
    for job in (wide, narrow):
        farm.run("wait", job)
    [attempt] = farm.json("attempts", wide)
    usage = farm.json("show", wide)["usage"]
    assert (usage["devices"], usage["card_seconds"]) == (2, pytest.approx(2 * attempt["seconds"]))


def test_a_failure_is_run_again_on_other_devices(bare_farm):
    bare_farm.add_agent("a", slots=4)
    bare_farm.suite("s", "exit 1", devices=2)

    bare_farm.run("submit", "--suite", "s", "--wait", code=1)

    first, second = (set(attempt["devices"]) for attempt in bare_farm.json("attempts", "last"))
    assert (len(first | second), len(first), len(second)) == (4, 2, 2)


@pytest.mark.parametrize(("cards", "width"), [(4, 2), (4, 3), (6, 4), (3, 2)])
def test_only_the_dead_card_of_a_set_is_quarantined(bare_farm, cards, width):
    host = add_host(bare_farm, hosts.mi300x(bare_farm.root / "host", cards))
    bare_farm.release(f"dead-{host.ids[1]}")
    bare_farm.suite("s", MORTAL + "sleep 0.1", [f"m{n}" for n in range(20)], devices=width)

    bare_farm.run("submit", "--suite", "s", "--wait")

    assert {row["verdict"] for row in bare_farm.json("results", "last")} == {"ok"}
    assert [(id_, d["state"]) for id_, d in devices(bare_farm).items() if d["reason"]] == [(host.ids[1], "quarantined")]


def test_cards_that_can_only_be_probed_together_come_back_together(bare_farm):
    bare_farm.add_agent("sound", slots=2)
    bare_farm.add_agent("shaky", slots=2)
    hang = 'if [ $HARROW_AGENT = shaky ] && mkdir "$SCRATCH/once"; then await passed; echo "GPU HANG"; exit 1; fi; '
    script = hang + '[ $HARROW_MODEL != last ] || await go; touch "$SCRATCH/passed"'
    bare_farm.suite("s", script, ["a", "b", "last"], devices=2)

    job = bare_farm.out("submit", "--suite", "s")

    def probes():
        return [(a["agent"], a["outcome"]) for a in bare_farm.json("attempts", job) if a["kind"] == "probe"]

    wait_for(lambda: probes() == [("shaky", "pass")], "a probe")
    assert not [d for agent in bare_farm.json("agents") for d in agent["devices"] if d["state"] == "suspect"]
    bare_farm.release("go")
    bare_farm.run("wait", job)


def test_times_on_more_devices_are_no_level_for_those_on_fewer(farm):
    row = (
        """printf '{"outcome": "pass", "metrics": {"ms": %d}}' $((${#HARROW_DEVICES} > 4 ? 5 : 10)) >$HARROW_RESULTS"""
    )
    farm.suite("s", row, results="harrow-jsonl", metrics={"ms": "lower"})
    for _ in range(8):
        farm.submit("runs: [{suite: s, devices: 2}]", "--wait")
    assert farm.results()["s"]["card_model"].startswith("2 x ")

    farm.submit("runs: [{suite: s}]", "--wait")

    assert farm.results()["s"]["verdict"] == "ok"
    pair = farm.write("pair.yaml", "runs: [{id: a, suite: s, devices: 2}, {id: b, suite: s, against: a}]")
    assert "give them the same `devices`" in farm.refusal("submit", pair)


def test_every_card_of_a_set_is_checked_afterwards(bare_farm):
    host = hosts.mi300x(bare_farm.root / "host", 2)
    errors = host.write("sys/bus/pci/devices/0000:02:00.0/ras/umc_err_count", "ue: 0\n")
    add_host(bare_farm, host)
    bare_farm.suite("s", f"echo ue: 1 >{errors}", devices=2)

    bare_farm.run("submit", "--suite", "s", "--wait")

    assert {id_: d["reason"] for id_, d in devices(bare_farm).items() if d["reason"]} == {
        host.ids[1]: "uncorrectable umc errors rose from 0 to 1 while s ran"
    }


def test_an_override_goes_over_the_run_and_the_run_over_the_suite(bare_farm):
    bare_farm.add_agent("a", slots=4)
    overrides = {"llama*": {"devices": 4, "timeout": "1h"}, "llama[1]": {"devices": 3}, "lama": {"devices": 2}}
    script = SAY_DEVICES + '[ "$HARROW_MODEL" = bert ] && await never; sleep 1.2'
    bare_farm.suite("s", script, ["bert", "llama-7b", "llama[1]"], overrides=overrides)
    job = bare_farm.write("job.yaml", "runs: [{suite: s, devices: 2, timeout: 1s, retries: 0}]")

    said = bare_farm.run("submit", job, "--wait", code=1).stderr

    assert {model: (len(row["devices"]), row["outcome"]) for model, row in bare_farm.results().items()} == {
        "bert": (2, "timeout"),
        "llama-7b": (4, "pass"),
        "llama[1]": (3, "pass"),
    }
    assert "override 'lama' of suite s matches no model" in said


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"devices": 0}, "from 1 to 1024"),
        ({"card_memory": "lern"}, "`all`, `learn` or a size"),
        ({"card_memory": "9"}, "write it with a unit"),
        ({"overrides": {"m": {"device": 2}}}, "devices"),
        ({"overrides": ["m"]}, "map"),
    ],
)
def test_a_bad_requirement_is_refused(bare_farm, keys, complaint):
    spec = bare_farm.write("s/suite.yaml", json.dumps({"name": "s", "command": ["true"], **keys}))

    assert complaint in bare_farm.refusal("suite", "push", spec.parent)


def test_a_forecast_knows_that_wide_tasks_take_turns(farm):
    farm.suite("s", "true", ["a", "b", "c"], devices=2)
    rows = "\n".join(json.dumps({"model": model, "outcome": "pass", "seconds": 1000}) for model in "abc")
    farm.run("import", "--suite", "s", "--from", "harrow-jsonl", farm.write("times.jsonl", rows))

    shown = farm.out("submit", "--suite", "s", "--dry-run")

    assert "in about 50m" in shown and "about 1h40m" in shown


def test_a_task_that_runs_far_past_its_history_is_pointed_out(farm):
    farm.suite("s", '[ "$HARROW_JOB" = 1 ] || await go')
    farm.run("submit", "--suite", "s", "--wait")

    job = farm.out("submit", "--suite", "s")

    wait_for(lambda: "overdue: it usually takes" in farm.out("show", job), "the task to be overdue")
    assert "overdue" in farm.out("agents")
    farm.release("go")
    farm.run("wait", job)
    assert not farm.json("attempts", job)[0]["is_overdue"]
