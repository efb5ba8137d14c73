"""Hosts, their devices, and pools."""

from jobs import TAG
from support import hosts
from support.environment import REPOSITORY


def test_the_fleet_says_what_each_card_runs_and_why_one_is_out(browser, farm):
    farm.run("device", "quarantine", "a1", farm.json("agents")[0]["devices"][0]["id"], "--reason", "<s>smoke</s>")
    farm.add_agent("gone").stop()
    farm.add_agent("leaving", slots=3)
    farm.run("agent", "drain", "leaving")
    farm.suite("s", "await go", [TAG])
    farm.run("submit", "--suite", "s")

    browser.follow("Fleet")

    browser.await_text("1 busy", "1 offline", "1 quarantined", "<s>smoke</s>", TAG)
    for text, host, devices in (("offline", "gone", 1), ("draining", "leaving", 3), ("cpu2", "leaving", 1)):
        browser.fill(find=text)
        assert [name.split()[0] for name in browser.texts(".agent h3")] == [host]
        assert len(browser.texts(".agent tbody tr")) == devices


def test_an_idle_device_says_why_it_takes_none_of_the_work_that_waits(browser, farm):
    farm.suite("s", "true", ["a", "b"], prepare="await go")
    farm.run("submit", "--suite", "s")

    browser.go("fleet?find=idle")

    browser.await_text("idle its host is preparing for job 1")


def test_a_card_that_fails_every_task_is_shown_as_quarantined_with_the_reason(browser, bare_farm):
    host = hosts.mi300x(bare_farm.root / "host", 2)
    bare_farm.add_agent("gpu", *host.options, slots=0, variables=host.variables)
    first = host.pins[0]["ROCR_VISIBLE_DEVICES"]
    script = f'[ "$ROCR_VISIBLE_DEVICES" != {first} ] || {{ echo no answer; exit 1; }}; sleep 0.1'
    bare_farm.suite("s", script, [f"m{n}" for n in range(20)])
    job = bare_farm.out("submit", "--suite", "s", "--wait")

    browser.go("fleet?find=quarantined")

    [row] = browser.texts(".agent tbody tr")
    assert all(part in row for part in ("card 0", "quarantined", "no answer", "since", "Restore"))
    victim = next(attempt["model"] for attempt in bare_farm.json("attempts", job) if attempt["is_voided"])
    browser.go(f"jobs/{job}/task?run=s&suite=s&model={victim}")
    browser.await_text("void: its card was quarantined", "gpu card 1")


def test_a_pool_shows_its_allocations_and_its_problem(browser, bare_farm):
    farm = bare_farm
    (farm.root / "bin").mkdir()
    for name in ("sbatch", "squeue", "scancel"):
        (farm.root / "bin" / name).symlink_to(REPOSITORY / "tests/integration/stand_ins/slurm.py")
    farm.write("scratch/slurm/full", "")
    farm.environment["PATH"] = f"{farm.root}/bin:{farm.environment['PATH']}"
    farm.coordinator.stop()
    farm.coordinator.start()
    farm.run("pool", "add", "spare", "--partition", "main", "--max-agents", 2, "--cpu-slots", 1)
    farm.suite("s", "true")
    browser.go("fleet")
    browser.await_text("spare main 0 of 2")

    farm.run("submit", "--suite", "s")

    browser.await_text("1 of 2", "spare-1: Slurm job 1 pending", "Resources")
    farm.write("scratch/slurm/refusal", "<b>no such account</b>")
    farm.run("submit", "--suite", "s")
    browser.await_text("<b>no such account</b>", "tries again at")
