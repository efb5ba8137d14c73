"""Pools, against a stand-in for Slurm's commands. tests/system/ has the real one."""

import json
import subprocess
from pathlib import Path

import pytest

from support.api import PlayedAgent
from support.environment import BIN
from support.farm import Farm, is_running, wait_for

STAND_IN = Path(__file__).with_name("stand_ins") / "slurm.py"


@pytest.fixture
def farm(tmp_path):
    with Farm(tmp_path) as farm:
        for folder in ("bin", "node", "scratch/slurm"):
            (farm.root / folder).mkdir()
        for name in ("sbatch", "squeue", "scancel"):
            (farm.root / "bin" / name).symlink_to(STAND_IN)
        farm.environment["PATH"] = f"{farm.root}/bin:{farm.environment['PATH']}"
        farm.environment["HOOKS_PASSWORD"] = "hunter2"
        farm.coordinator.start()
        yield farm
        scancel(farm, *(job["id"] for job in slurm_jobs(farm)))
        wait_for(lambda: not any(is_running(job.get("pid")) for job in slurm_jobs(farm)), "the agents to leave")


def add_pool(farm, *options):
    node = ["--work-dir", farm.root / "node", "--agent-program", farm.agent_wrapper()]
    return farm.run("pool", "add", "p", "--partition", "main", *node, *options).stderr


def slurm_jobs(farm):
    return [json.loads(path.read_text()) for path in sorted(farm.scratch.glob("slurm/*.json"))]


def scancel(farm, *numbers):
    subprocess.run([farm.root / "bin/scancel", *map(str, numbers)], env=farm.environment, check=True)


def pool(farm):
    [status] = farm.json("pool", "list")
    return status


def await_nothing_left(farm):
    wait_for(lambda: not pool(farm)["allocations"] and not farm.json("agents"), "the pool to shrink to nothing")


def test_a_pool_grows_by_the_devices_that_tasks_need_and_is_too_small_for_a_wider_one(farm):
    add_pool(farm, "--max-agents", 3, "--cpu-slots", 2, "--leave-when-idle", "1s")
    farm.suite("s", 'echo started >> "$SCRATCH/started"; await go', ["a", "b"], devices=2)
    assert "no host can give it more than 2" in farm.refusal(
        "submit", farm.write("j.yaml", "runs: [{suite: s, devices: 3}]")
    )

    job = farm.out("submit", "--suite", "s")

    farm.await_lines("started", 2)
    assert len(slurm_jobs(farm)) == 2
    farm.release("go")
    farm.run("wait", job)


def test_a_pool_grows_to_its_maximum_for_matching_work_and_shrinks_to_nothing(farm):
    add_pool(farm, "--max-agents", 2, "--cpu-slots", 2, "--leave-when-idle", "1s", "--label", "rack=7")
    farm.suite("s", 'echo started >> "$SCRATCH/started"; await go', [f"m{n}" for n in range(9)])
    assert "rack" in farm.refusal("submit", "--suite", "s", "--runner", "rack=8")

    job = farm.out("submit", "--suite", "s", "--runner", "rack=7")
    farm.await_lines("started", 4)
    farm.release("go")
    farm.run("wait", job)

    assert {row["agent"] for row in farm.results(job).values()} == {"p-1", "p-2"}
    await_nothing_left(farm)
    assert (len(slurm_jobs(farm)), pool(farm)["failures"]) == (2, 0)
    assert {path.suffix for path in (farm.root / "node").iterdir()} == {".log"}


def test_a_cancelled_allocation_loses_nothing_and_a_restart_loses_no_allocation(farm):
    add_pool(farm, "--max-agents", 1, "--leave-when-idle", "1m")
    farm.suite("s", 'echo started >> "$SCRATCH/started"; await go')
    job = farm.submit("runs: [{suite: s, retries: 0, gate: strict}]")
    farm.await_lines("started")
    farm.coordinator.kill()
    farm.coordinator.start()
    farm.await_agent("p-1", "online")

    scancel(farm, 1)
    farm.await_lines("started", 2)
    farm.release("go")

    farm.run("wait", job)
    assert (farm.results(job)["s"]["agent"], len(slurm_jobs(farm))) == ("p-2", 2)


def test_sbatch_gets_the_resources_and_no_shell_reads_a_pools_text(farm):
    (farm.scratch / "slurm/full").touch()
    note = "note=$(touch pwned) 'a b'"
    resources = [
        "--gpus",
        "a100:4",
        "--cpus",
        32,
        "--memory",
        "64GiB",
        "--time-limit",
        "90m",
        "--sbatch-option=--account=ml",
    ]
    add_pool(farm, "--max-agents", 5, *resources, "--label", "arch=sm_80", "--label", note)
    farm.suite("s", "true", ["a", "b", "c"])

    job = farm.out("submit", "--suite", "s", "--runner", "arch=sm_80")
    wait_for(lambda: "is pending (Resources)" in farm.out("show", job), "show to say why the job waits")

    [submitted] = slurm_jobs(farm)
    asked = {"partition": "main", "gres": "gpu:a100:4", "cpus-per-task": "32", "mem": "65536M", "time": "90"}
    assert submitted["options"].items() >= (asked | {"account": "ml"}).items()
    assert {f"--label={note}", "--time-limit=5340s"} <= set(submitted["command"])
    assert "harrow1~" not in json.dumps(submitted)

    farm.run("cancel", job)
    await_nothing_left(farm)
    assert (slurm_jobs(farm)[0]["cancelled"], pool(farm)["failures"]) == (True, 0)


def test_failing_submissions_back_off_with_the_reason_and_a_corrected_pool_tries_at_once(farm):
    refusal = farm.write("scratch/slurm/refusal", "sbatch: error: Invalid account")
    assert "Invalid account" in add_pool(farm, "--max-agents", 3)
    farm.suite("s", "true")
    job = farm.out("submit", "--suite", "s")

    status = wait_for(lambda: (status := pool(farm))["next_try_at"] and status, "the pool to back off")

    assert "Invalid account" in status["problem"]
    assert all("Invalid account" in farm.out(*command) for command in (["pool", "list"], ["show", job]))
    refusal.unlink()
    add_pool(farm, "--max-agents", 3)
    farm.run("wait", job)
    assert (pool(farm)["failures"], pool(farm)["problem"]) == (0, "")


def test_an_agent_that_cannot_start_backs_its_pool_off_and_its_log_is_named(farm):
    add_pool(farm, "--max-agents", 1, "--agent-option=--no-such-option")
    farm.suite("s", "true")
    farm.run("submit", "--suite", "s")

    problem = wait_for(lambda: pool(farm)["problem"], "the pool's problem")

    [log] = [Path(word) for word in problem.split() if word.endswith(".log")]
    assert "before its agent connected" in problem
    assert "--no-such-option" in log.read_text()


def test_a_queue_that_cannot_be_read_is_the_pools_problem_until_it_can(farm):
    (farm.scratch / "slurm/full").touch()
    add_pool(farm, "--max-agents", 1)
    farm.suite("s", "true")
    farm.run("submit", "--suite", "s")
    wait_for(lambda: slurm_jobs(farm), "a job")

    refusal = farm.write("scratch/slurm/refusal", "Unable to contact slurm controller")
    wait_for(lambda: "Unable to contact" in farm.out("show", "last"), "show to give the reason")
    refusal.unlink()

    wait_for(lambda: not pool(farm)["problem"], "the problem to go")
    assert len(pool(farm)["allocations"]) == 1


def test_tasks_get_a_home_and_none_of_the_coordinators_variables(farm):
    add_pool(farm, "--max-agents", 1)
    farm.suite("s", 'touch "$HOME/file" && echo "$HOME with ${HOOKS_PASSWORD:-nothing}"')

    farm.run("submit", "--suite", "s", "--wait")

    home, rest = farm.out("logs", "last").split(" ", 1)
    assert (Path(home).is_relative_to(farm.root / "node"), rest) == (True, "with nothing")


def test_a_pool_keeps_off_a_node_where_a_device_was_quarantined(farm):
    add_pool(farm, "--max-agents", 1, "--sbatch-option=--exclude=n7")
    farm.suite("s", 'echo started >> "$SCRATCH/started"; await never')
    farm.run("submit", "--suite", "s")
    farm.await_lines("started")
    farm.run("device", "quarantine", "p-1", "cpu0")

    scancel(farm, 1)

    wait_for(lambda: len(slurm_jobs(farm)) == 2, "another job")
    assert slurm_jobs(farm)[1]["options"]["exclude"] == "n7,n1"
    assert "keeps off n7,n1" in farm.out("pool", "list")


def test_a_pool_without_agents_draws_no_run_away_from_the_hosts_that_there_are(farm):
    farm.add_agent("a1")
    add_pool(farm, "--max-agents", 0, "--gpus", 8, "--label", "arch=gfx942")
    farm.suite("s", "true")

    farm.run("submit", "--suite", "s", "--wait")

    assert farm.results()["s"]["agent"] == "a1"


@pytest.mark.parametrize(("stops", "outcome"), [(9, "pass"), (10, "error")])
def test_a_task_outlives_many_agents_that_are_taken_away_but_not_any_number(farm, stops, outcome):
    farm.suite("s", 'echo started >> "$SCRATCH/started"; await go')
    job = farm.submit("runs: [{suite: s, retries: 0}]", "--queue-anyway")
    for number in range(stops):
        agent = farm.add_agent(f"a{number}")
        farm.await_lines("started", number + 1)
        if number % 2:
            farm.run("agent", "remove", agent.name)
            agent.process.wait()
        else:
            agent.stop()

    farm.release("go")
    farm.add_agent("last")

    farm.run("wait", job, code=0 if outcome == "pass" else 3)
    assert farm.outcomes(job) == {"s": outcome}


def test_removing_a_pool_cancels_its_jobs(farm):
    add_pool(farm, "--max-agents", 1)
    farm.suite("s", 'echo started >> "$SCRATCH/started"; await never')
    farm.run("submit", "--suite", "s")
    farm.await_lines("started")

    farm.run("pool", "remove", "p")

    wait_for(lambda: not farm.json("agents"), "its agent to go")
    assert [job["cancelled"] for job in slurm_jobs(farm)] == [True]


def test_an_agent_takes_no_task_that_would_outlast_its_time(farm):
    history = [
        {"model": "long", "outcome": "pass", "seconds": 7200},
        {"model": "short", "outcome": "pass", "seconds": 1},
    ]
    farm.suite("s", "true", ["long", "short"], timeout="3h")
    farm.run(
        "import", "--suite", "s", "--from", "harrow-jsonl", farm.write("h.jsonl", "\n".join(map(json.dumps, history)))
    )
    farm.add_agent("brief", "--time-limit", "1h", slots=2)
    job = farm.out("submit", "--suite", "s")
    wait_for(lambda: farm.results(job), "the short task")

    farm.add_agent("lasting")
    farm.run("wait", job)

    assert {model: row["agent"] for model, row in farm.results(job).items()} == {"long": "lasting", "short": "brief"}


@pytest.mark.parametrize(("worked", "started"), [("600s", 1), ("7200s", 0)])
def test_a_reconnection_gives_an_agent_no_new_first_half_for_untimed_tasks(bare_farm, worked, started):
    bare_farm.suite("s", "true", ["untimed"], timeout="3h")
    with PlayedAgent(bare_farm, "brief") as agent:
        agent.greet(time_left="3600s", time_worked=worked)

        assert len(bare_farm.json("attempts", bare_farm.out("submit", "--suite", "s"))) == started


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--gpus", "8"], "arch=gfx942"),
        (["--label", "arch=gfx942"], "--gpus"),
        (["--gpus", "many", "--label", "arch=pvc"], "--gpus"),
        (["--gpus", "1", "--label", "arch=a100"], "no GPU architecture"),
        (["--time-limit", "90s"], "whole minutes"),
        (["--sbatch-option", "ml"], "--account=ml"),
        (["--sbatch-option=--clusters=other"], "own cluster"),
        (["--work-dir", "scratch"], "absolute"),
    ],
)
def test_a_pool_that_cannot_work_is_refused(farm, options, cause):
    assert cause in farm.refusal("pool", "add", "p", "--partition", "main", "--max-agents", 1, *options)
    assert farm.json("pool", "list") == []


def test_a_pool_asks_for_cpus_to_go_with_its_cards_and_polls_once_a_minute(farm):
    farm.coordinator.stop()
    farm.coordinator.haste = ()
    farm.coordinator.start()
    (farm.scratch / "slurm/full").touch()
    add_pool(farm, "--max-agents", 1, "--gpus", 8, "--label", "arch=gfx942")
    farm.suite("s", "true")

    farm.run("submit", "--suite", "s")

    [job] = wait_for(lambda: slurm_jobs(farm), "a Slurm job")
    assert job["options"]["cpus-per-task"] == "32"
    assert "--squeue-every DURATION=1m" in subprocess.check_output([BIN / "harrow-coordinator", "--help"], text=True)


def test_a_pools_tasks_read_neither_the_coordinators_files_nor_another_agents(farm):
    add_pool(farm, "--max-agents", 2, "--leave-when-idle", "1s")
    files = f"{farm.coordinator.data}/admin.token $(cat $SCRATCH/credentials)"
    farm.suite("s", f'echo x >>"$SCRATCH/started"; await go; cat {files} 2>/dev/null | wc -c', ["a", "b"])
    job = farm.out("submit", "--suite", "s")
    farm.await_lines("started", 2)
    credentials = list((farm.root / "node").rglob("credential"))
    farm.write("scratch/credentials", " ".join(map(str, credentials)))

    farm.release("go")

    farm.run("wait", job)
    assert (len(credentials), [farm.out("logs", job, model) for model in "ab"]) == (2, ["0", "0"])
