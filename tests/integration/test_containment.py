"""No process outlives its attempt or passes its limits, and a task of another user gets nothing of the agent's."""

import contextlib
import itertools
import os
import pwd
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support.environment import BIN, tool
from support.farm import Farm, is_running, wait_for
from support.skips import Excuse

# It leaves its session, its parent, its directory and its environment, and ignores SIGTERM.
DAEMON = """
(cd / && env -i setsid sh -c '(trap "" TERM; exec sleep 600) & echo $! >>"$0"' "$SCRATCH/daemons" &) >/dev/null 2>&1
until [ -s "$SCRATCH/daemons" ]; do sleep 0.02; done
"""
needs_root = Excuse.NO_ROOT.skip_if(os.geteuid() != 0)


def usable_cgroup():
    """This process's cgroup, or a skip. If the agent were asked, a broken one would have its own tests skipped."""
    memberships = Path("/proc/self/cgroup").read_text().splitlines()
    own = [Path(line[3:]) for line in memberships if line.startswith("0::")]
    mount_table = Path("/proc/self/mountinfo").read_text().splitlines()
    mounts = [line.split()[3:5] for line in mount_table if " - cgroup2 " in line]
    for cgroup, (mounted_part, mount_point) in itertools.product(own, mounts):
        with contextlib.suppress(OSError, ValueError):
            folder = mount_point / cgroup.relative_to(mounted_part)
            trial = Path(tempfile.mkdtemp(dir=folder))
            is_usable = (trial / "cgroup.kill").exists() and (trial / "cgroup.type").read_text() == "domain\n"
            trial.rmdir()
            if is_usable and os.access(folder / "cgroup.procs", os.W_OK):
                return folder
    return Excuse.NO_CGROUP.skip()


@pytest.fixture(params=["cgroup", "subreaper"])
def contained(request, bare_farm):
    if request.param == "cgroup":
        usable_cgroup()
    bare_farm.add_agent("a1", "--containment", request.param, slots=2)
    return bare_farm


@pytest.fixture
def open_farm():
    """A farm in a folder that other users can enter, which pytest's own is not."""
    with tempfile.TemporaryDirectory() as root, Farm(Path(root)) as farm:
        farm.root.chmod(0o755)
        farm.scratch.chmod(0o777)
        farm.coordinator.start()
        yield farm


def refusal_of_agent(data, *options):
    command = [BIN / "harrow-agent", "--data", data, "--cards", "none", *options]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert result.returncode == 2, result.stderr
    return result.stderr


@pytest.mark.parametrize(("ending", "outcome"), [("exit 0", "pass"), ("sleep 600", "timeout")])
def test_a_daemon_ends_with_its_attempt(contained, ending, outcome):
    contained.suite("s", DAEMON + ending, timeout="2s" if outcome == "timeout" else "1h")
    contained.run("submit", "--suite", "s", "--retries", "0", "--wait", code=int(outcome != "pass"))

    assert contained.outcomes() == {"s": outcome}
    assert not is_running(*contained.lines("daemons"))


def test_a_neighbours_daemon_lives_until_its_own_attempt_ends(contained):
    contained.suite("long", DAEMON + "await go")
    contained.suite("short", "sleep 600 &")
    job = contained.out("submit", "--suite", "long")
    [daemon] = contained.await_lines("daemons")

    contained.run("submit", "--suite", "short", "--wait")
    assert is_running(daemon)
    contained.release("go")
    contained.run("wait", job)
    assert not is_running(daemon)


def test_a_restarted_agent_ends_its_own_processes_and_no_others(contained):
    farm = contained
    farm.suite("s", '[ -e "$SCRATCH/go" ] && exit\n' + DAEMON + 'echo $$ >"$SCRATCH/leader"; await go')
    farm.run("submit", "--suite", "s")
    [leader], [daemon] = farm.await_lines("leader"), farm.await_lines("daemons")
    agent = farm.agents["a1"]
    [work] = agent.data.glob("attempts/*/work")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=work) as bystander:
        agent.kill()
        farm.release("go")
        wait_for(lambda: not is_running(leader), "the task's first process to end")
        farm.add_agent("neighbour")
        assert is_running(daemon)

        agent.start()

        assert not is_running(daemon)
        assert bystander.poll() is None
    farm.run("wait", "last")


def test_cgroups_are_removed_even_those_that_a_task_made(farm):
    folder = usable_cgroup()
    script = f"""
        own={folder}/$(sed -n 's|^0::.*/||p' /proc/self/cgroup)
        echo $own >"$SCRATCH/cgroup"
        mkdir $own/inner && echo $$ >$own/inner/cgroup.procs || exit 1
    """
    farm.suite("s", script + DAEMON)
    farm.run("submit", "--suite", "s", "--wait")

    assert not is_running(*farm.lines("daemons"))
    assert not Path(*farm.lines("cgroup")).exists()


def test_a_task_whose_keeper_is_killed_is_ended_too(bare_farm):
    bare_farm.add_agent("a1", "--containment", "subreaper")
    bare_farm.suite("s", 'echo $PPID $$ >"$SCRATCH/pids"; await go')
    bare_farm.run("submit", "--suite", "s", "--retries", "0")
    keeper, leader = map(int, bare_farm.await_lines("pids")[0].split())

    os.kill(keeper, signal.SIGKILL)

    bare_farm.run("wait", "last", code=1)
    assert not is_running(leader)


def test_the_memory_limit_is_for_all_processes_together(contained):
    hold = f"{sys.executable} -c 'import sys, time; x = b\"x\" * (60 << 20); time.sleep(float(sys.argv[1]))'"
    script = f"if [ $HARROW_MODEL = one ]; then {hold} 0.5; else setsid {hold} 600 & {hold} 600; fi"
    contained.suite("s", script, ["one", "two"], memory_limit="100MiB")
    contained.run("submit", "--suite", "s", "--retries", "0", "--wait", code=1)

    assert contained.outcomes() == {"one": "pass", "two": "crash"}
    assert contained.results()["two"]["message"] == "killed for using more than 100 MiB of memory (memory_limit)"


def test_memory_that_forks_share_counts_once(farm):
    program = 'import os, time; x = b"x" * (60 << 20); os.fork(); os.fork(); time.sleep(1)'
    farm.suite("s", f"{sys.executable} -c '{program}'", memory_limit="150MiB")
    farm.run("submit", "--suite", "s", "--retries", "0", "--wait")


def test_silence_ends_an_attempt_and_output_keeps_it_going(farm):
    script = "echo begun; [ $HARROW_MODEL = silent ] && sleep 600; for i in $(seq 30); do echo .; sleep 0.1; done"
    farm.suite("s", script, ["silent", "talking"], no_output_timeout="2s")
    farm.run("submit", "--suite", "s", "--retries", "0", "--wait", code=1)

    assert farm.outcomes() == {"silent": "timeout", "talking": "pass"}
    assert farm.results()["silent"]["message"] == "printed nothing for 2s (no_output_timeout)"


def test_the_kernel_would_kill_a_task_before_the_agent(contained):
    own_score = Path("/proc/self/oom_score_adj").read_text()
    contained.suite("s", "cat /proc/self/oom_score_adj")
    contained.run("submit", "--suite", "s", "--wait")

    assert contained.out("logs", "last") == "1000"
    assert Path(f"/proc/{contained.agents['a1'].process.pid}/oom_score_adj").read_text() == own_score


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("memory_limit: 32", "'32' is not a size; write it with a unit"),
        ("memory_limit: 0", "leave it out to have none"),
        ("no_output_timeout: 10", "is not a duration"),
    ],
)
def test_a_bad_limit_is_refused_with_its_line(bare_farm, line, complaint):
    suite = bare_farm.write("s/suite.yaml", f"name: s\ncommand: [echo]\n{line}\n").parent
    refusal = bare_farm.refusal("suite", "push", suite)
    assert "suite.yaml:3" in refusal and complaint in refusal


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--containment", "jail"], "auto, cgroup or subreaper"),
        (["--log-limit", "1KiB"], "at least 64 KiB, or `none`"),
        (["--min-free", "lots"], "is not a size"),
        (["--probe", "./absent.sh"], "is no executable file"),
        (["--task-user", "no-such-user"], "has no user 'no-such-user'"),
        (["--task-user", "root"], "other than root"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_made(tmp_path, options, complaint):
    assert complaint in refusal_of_agent(tmp_path / "data", *options)
    assert not (tmp_path / "data").exists()


@needs_root
def test_a_data_directory_out_of_the_task_users_reach_is_refused(tmp_path):
    tmp_path.chmod(0o700)
    assert "user nobody cannot reach" in refusal_of_agent(tmp_path / "data", "--task-user", "nobody")


@needs_root
@pytest.mark.parametrize("containment", ["auto", "subreaper"])
def test_a_task_user_can_work_but_cannot_read_the_credential(open_farm, containment):
    farm = open_farm
    agent = farm.add_agent("a1", "--task-user", "nobody", "--containment", containment)
    script = f"""
        set -e
        for file in {agent.data}/credential /proc/{agent.process.pid}/environ /proc/$PPID/environ ../assignment; do
            cat $file 2>&1 | grep -qE "Permission denied|No such file"
        done
        [ ! -r /proc/{agent.process.pid}/fd ] && [ ! -w .. ] && [ ! -w "$HARROW_SUITE_DIR" ] || exit 1
        echo $(id -u) $(id -G) $USER $(cat "$HARROW_ENV/built") $(ls /proc/self/fd)
        touch "$HARROW_CACHE/kept"
        (umask 077; echo made >artifact)
        echo '{{"outcome": "pass"}}' >"$HARROW_RESULTS.draft" && mv "$HARROW_RESULTS.draft" "$HARROW_RESULTS"
    """
    prepare = 'id -un >"$HARROW_ENV/built"; echo tool=1.2.3 >"$HARROW_VERSIONS"'
    farm.suite("s", script, prepare=prepare, results="harrow-jsonl", artifacts=["artifact"])
    farm.run("submit", "--suite", "s", "--wait")

    nobody = pwd.getpwnam("nobody")
    # The fourth descriptor is the listing's own.
    assert farm.out("logs", "last") == f"{nobody.pw_uid} {nobody.pw_gid} nobody nobody 0 1 2 3"
    assert "1.2.3" in farm.out("show", "last")
    assert [artifact["path"] for artifact in farm.json("artifacts", "last")] == ["artifact"]


@needs_root
def test_the_agent_follows_no_link_of_a_task_user(open_farm):
    farm = open_farm
    farm.add_agent("a1", "--task-user", "nobody")
    private = farm.write("private/file", '{"outcome": "pass", "message": "a=private"}\n')
    private.parent.chmod(0o700)
    script = f"""
        ln -s {private} link; ln -s {private.parent} folder
        [ $HARROW_MODEL = results ] && exec ln -s {private} "$HARROW_RESULTS"
        echo '{{"outcome": "pass"}}' >"$HARROW_RESULTS"
        [ $HARROW_MODEL = artifacts ] || ln -s {private} "$HARROW_OUTPUTS"
    """
    farm.suite("s", script, ["results", "outputs", "artifacts"], results="harrow-jsonl", artifacts=["**"])
    farm.run("submit", "--suite", "s", "--retries", "0", "--wait", code=3)

    assert farm.outcomes() == {"results": "error", "outputs": "error", "artifacts": "pass"}
    assert all("is a link" in farm.results()[model]["message"] for model in ("results", "outputs"))
    assert farm.json("artifacts", "last") == []


@needs_root
def test_a_process_that_cannot_be_killed_quarantines_its_device_while_it_lasts(open_farm):
    farm = open_farm
    farm.coordinator.stop()
    farm.coordinator.start("--reprobe-after", "200ms")
    agent = farm.add_agent("a1", "--task-user", "nobody", "--containment", "subreaper", "--probe", "true")
    agent.stop()
    # Without the right to signal another user's processes, the agent finds them as stuck as in a driver.
    command = [tool("setpriv"), "--bounding-set", "-kill", *agent.process.args]
    with agent.log.open("ab") as log:
        agent.process = subprocess.Popen(command, env=farm.environment, stdout=log, stderr=log)
    farm.suite("s", '(await go) & echo $! >"$SCRATCH/stuck"', ["clinging"])

    def device():
        return farm.json("agents")[0]["devices"][0]

    try:
        farm.run("submit", "--suite", "s", "--wait")
        assert device()["state"] == "quarantined"
        cause, _, processes = device()["reason"].partition(" (")
        assert cause == "clinging left a process that cannot be killed"
        assert farm.lines("stuck")[0] in processes.rstrip(")").split(", ")
        wait_for(lambda: agent.log.read_text().count("cannot be killed") > 1, "a probe to fail")
        assert device()["state"] == "quarantined"
    finally:
        farm.release("go")
    wait_for(lambda: device()["state"] == "idle", "the device to earn its way back")
