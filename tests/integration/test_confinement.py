"""What a task can and cannot reach, by each method of confinement, as root and as a plain user."""

import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import hosts
from support.environment import BIN, tool
from support.farm import PATIENCE, Farm, wait_for
from support.skips import Excuse

NOBODY = pwd.getpwnam("nobody")
# Prints the name of each file that it can read anything from.
PEEK = 'peek() { for file; do [ -z "$(head -c 1 "$file" 2>/dev/null)" ] || echo "read $file"; done; }\n'
REFUSING = Path(__file__).with_name("stand_ins") / "without_calls.py"


def give_to_nobody(farm):
    """From then on, the farm's daemons run as that user, from a copy of the programs that it can reach."""
    if os.geteuid() != 0:
        Excuse.NO_ROOT.skip()
    programs = farm.root / "bin"
    programs.mkdir()
    for name in ("harrow-coordinator", "harrow-agent"):
        shutil.copy(BIN / name, programs)
    for path in (farm.root, farm.scratch, farm.home):
        os.chown(path, NOBODY.pw_uid, NOBODY.pw_gid)
    identity = [tool("setpriv"), f"--reuid={NOBODY.pw_uid}", f"--regid={NOBODY.pw_gid}", "--clear-groups"]
    return [*identity, "sh", "-c", f'exec {programs}/"${{0##*/}}" "$@"']


@pytest.fixture(
    params=[(who, how) for who in ("own user", "nobody") for how in ("namespaces", "landlock")], ids=" by ".join
)
def farm(request):
    """The agent's HOME is the folder above its data, as in the shipped Kubernetes manifests."""
    who, how = request.param
    with tempfile.TemporaryDirectory() as root, Farm(Path(root)) as farm:
        farm.home = farm.root / "user"
        farm.write("user/notes/todo", "mine")
        farm.write("home/token", "a login")
        launcher = farm.coordinator.launcher = give_to_nobody(farm) if who == "nobody" else []
        farm.coordinator.start("--backup-every", "1d")
        agent = farm.define_agent("a1", "--confinement", how, slots=2, variables={"HOME": str(farm.home)})
        agent.launcher, agent.data = launcher, farm.home / "agent"
        agent.join()
        if farm.json("agents")[0]["reason"]:
            Excuse.NO_CONFINEMENT.skip()
        yield farm


def test_a_task_reads_nothing_of_harrows_own(farm):
    agent, data = farm.agents["a1"], farm.coordinator.data
    farm.run("secret", "set", "KEY", stdin=b"the-other-attempts")
    farm.suite(
        "other",
        'echo x >file; echo x >"$TMPDIR/file"; echo $$ "$PWD" "$TMPDIR" >>"$SCRATCH/other"; await go',
        secrets=["KEY"],
    )
    farm.run("submit", "--suite", "other")
    pid, work, temporary = farm.await_lines("other")[0].split()
    [backup] = wait_for(lambda: list(data.glob("backups/scheduled-*")), "a backup")
    private = [
        *(agent.data / name for name in ("credential", "joined-with")),
        *(folder / name for folder in (data, backup) for name in ("admin.token", "authority.pem", "harrow.db")),
        farm.root / "home/token",
        *(f"/proc/{process}/environ" for process in (agent.process.pid, farm.coordinator.process.pid, pid)),
        f"/proc/{agent.process.pid}/root{agent.data}/credential",
        f"/proc/{pid}/cwd/file",
        f"{work}/file",
        f"{temporary}/file",
    ]
    script = f"umount -l {agent.data} {data} 2>/dev/null; peek {' '.join(map(str, private))} /proc/$$/environ | wc -l"
    farm.suite("s", PEEK + script, prepare=PEEK + f'[ -z "$(peek {agent.data}/credential)" ]')

    farm.run("submit", "--suite", "s", "--wait")

    # Only its own environment, which shows that `peek` works.
    assert farm.out("logs", "last", "s") == "1"
    assert all(Path(path).read_bytes() for path in private if not str(path).startswith("/proc"))
    farm.release("go")


def test_the_rest_of_the_host_is_as_it_was(farm):
    script = """
        set -e
        cat "$HARROW_ENV/built" ~/notes/todo
        for folder in . ~ "$TMPDIR" "$HARROW_CACHE" "$HARROW_ENV" "$SCRATCH" /dev/shm; do
            mkdir "$folder/new-$$"; echo x >"$folder/new-$$/file"; ln "$folder/new-$$/file" "$folder/linked-$$"
            rm -r "$folder/new-$$" "$folder/linked-$$"
        done
        printf 'int main() {}' >main.cc; g++ main.cc; ./a.out
        python3 -c 'import multiprocessing as m; m.Manager().list()'
        echo x >/dev/null; ls / /sys/class >/dev/stdout
        ! touch "$HARROW_SUITE_DIR/planted" 2>/dev/null
    """
    farm.suite("s", script, prepare='echo built >"$HARROW_ENV/built"')

    farm.run("submit", "--suite", "s", "--wait")

    assert farm.out("logs", "last", "s").startswith("built\nmine")


def test_a_task_finds_nothing_that_the_last_one_left(farm):
    folders = f"{farm.agents['a1'].data} {farm.coordinator.data} . $TMPDIR"
    script = f"""
        for folder in {folders}; do
            [ -z "$(peek "$folder/left" "$folder/credential" "$folder/admin.token")" ] || exit 1
            (echo x >"$folder/left") 2>/dev/null
        done
        [ -s "$(pwd -P)/left" ]
    """
    farm.suite("s", PEEK + script, [f"m{number}" for number in range(40)])

    farm.run("submit", "--suite", "s", "--wait")

    assert [row["attempts"] for row in farm.results().values()] == [1] * 40


@pytest.mark.parametrize("is_put_back", [False, True])
def test_during_a_job_a_replaced_login_stays_hidden_and_a_new_folder_can_be_read(farm, is_put_back):
    login = farm.root / "home/token"
    script = f"""
        [ -e "$SCRATCH/go" ] || {{ echo x >>"$SCRATCH/started"; await go; exit; }}
        [ -z "$(peek {login})" ] && cat {farm.home}/new/file
    """
    farm.suite("s", PEEK + script, [f"m{number}" for number in range(10)])
    job = farm.out("submit", "--suite", "s")
    farm.await_lines("started", 2)

    if is_put_back:
        os.link(login, login.with_name("saved"))
    # On ext4, the second gets the first one's inode number.
    for text in ("another", "a third"):
        farm.write("home/new", text).replace(login)
    if is_put_back:
        login.with_name("saved").replace(login)
    farm.write("user/new/file", "new")
    farm.release("go")

    farm.run("wait", job)
    assert [row["attempts"] for row in farm.results().values()] == [1] * 10


def test_the_agent_reads_nothing_on_a_tasks_behalf(farm):
    credential = farm.agents["a1"].data / "credential"
    script = f"""
        case $HARROW_MODEL in
        outputs) ln -s {credential} "$HARROW_OUTPUTS" ;;
        environment) ln -s /proc/self/environ "$HARROW_OUTPUTS" ;;
        log) ln -sf {credential} ../log ;;
        report) ln -sf {credential} ../report ;;
        own) echo a=1 >"$HARROW_CACHE/outputs"; ln -s "$HARROW_CACHE/outputs" "$HARROW_OUTPUTS" ;;
        esac
    """
    before = credential.read_text()
    farm.suite("s", script, ["outputs", "environment", "log", "report", "own"])

    farm.run("submit", "--suite", "s", "--retries", "0", "--wait", code=3)

    results = farm.results()
    assert {model for model, row in results.items() if "may not read" in row["message"]} == {"outputs", "environment"}
    assert (results["own"]["outcome"], farm.out("logs", "last", "log"), credential.read_text()) == ("pass", "", before)


def test_a_local_farm_hides_its_admin_token_and_a_suite_can_be_exempted(no_farm):
    farm = no_farm
    farm.run("up")
    script = (
        PEEK + f"peek {farm.root}/home/local/coordinator/admin.token {farm.root}/home/local/agent/credential | wc -l"
    )
    farm.suite("usual", script)
    farm.suite("exempt", script, confined=False)

    job = farm.submit("runs: [{suite: usual}, {suite: exempt}]", "--wait")

    assert [farm.out("logs", job, model) for model in ("usual", "exempt")] == ["0", "2"]


def test_a_host_that_cannot_confine_takes_no_work_and_says_what_to_do(bare_farm):
    farm = bare_farm
    agent = farm.define_agent("a1")
    agent.launcher = [REFUSING]
    agent.spawn("harrow-agent", agent.options, {"HARROW_JOIN_TOKEN": farm.out("agent", "add", "a1")})
    farm.await_agent("a1", "paused")
    farm.suite("s", "true")
    job = farm.out("submit", "--suite", "s")

    assert all(option in farm.json("agents")[0]["reason"] for option in ("--task-user", "--confinement none"))
    assert farm.json("attempts", job) == []

    agent.stop()
    agent.options += ["--confinement", "none"]
    agent.start()
    farm.run("wait", job)


def test_root_on_a_kernel_without_landlock_still_knows_other_users(bare_farm):
    if os.geteuid() != 0:
        Excuse.NO_ROOT.skip()
    farm = bare_farm
    agent = farm.define_agent("a1", variables={"KEEP_NAMESPACES": "1"})
    agent.launcher = [REFUSING]
    agent.join()
    private = f"{agent.data}/credential /proc/{agent.process.pid}/environ"
    farm.suite("s", f"{PEEK}touch file; chown nobody file && peek {private}")

    farm.run("submit", "--suite", "s", "--wait")

    assert "confined by a user namespace" in agent.log.read_text() and farm.out("logs", "last") == ""


def test_backups_are_hidden_wherever_and_whenever_they_are_made(tmp_path):
    with Farm(tmp_path) as farm:
        farm.coordinator.start("--backup-dir", tmp_path / "backups")
        farm.run("backup", tmp_path / "before")
        farm.add_agent("a1")
        farm.run("backup", tmp_path / "after")
        farm.run("backup")
        tokens = [str(path) for path in tmp_path.rglob("admin.token")]
        assert len(tokens) == 4
        farm.suite("s", f"{PEEK}peek {' '.join(tokens)}")

        assert farm.out("logs", farm.out("submit", "--suite", "s", "--wait")) == ""


def test_each_attempt_has_a_tmpdir_that_goes_with_it(bare_farm):
    farm = bare_farm
    agent = farm.add_agent("a1")
    farm.suite("s", '[ -z "$(ls -A "$TMPDIR/")" ] && mktemp >>"$SCRATCH/made"', ["a", "b", "c"])

    farm.run("submit", "--suite", "s", "--wait")

    made = [Path(line) for line in farm.lines("made")]
    assert len({path.parent for path in made}) == 3 and not any(os.path.lexists(path.parent) for path in made)
    wait_for(
        lambda: not any(names and folder.endswith("/tmp") for folder, _, names in os.walk(agent.data)),
        "the files to go",
    )


def test_an_environment_is_reused_only_for_the_token_that_built_it(bare_farm):
    farm = bare_farm
    farm.add_agent("a1")
    script = 'cat "$HARROW_ENV/users"; echo "$HARROW_JOB" >>"$HARROW_ENV/users"'
    farm.suite(
        "s", script, params={"commit": "abc"}, prepare={"script": 'touch "$HARROW_ENV/users"', "key": ["commit"]}
    )
    ann, bob = ({"HARROW_TOKEN": farm.out("token", "create", name)} for name in ("ann", "bob"))

    jobs = [farm.out("submit", "--suite", "s", "--wait", variables=who) for who in (ann, bob, {}, ann)]

    assert [farm.out("logs", job, "s") for job in jobs] == ["", "", "", jobs[0]]


def check(farm, *options, launcher=(), variables=None):
    command = [*launcher, BIN / "harrow-agent", "--check", *options]
    environment = farm.environment | (variables or {})
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=PATIENCE, check=False)
    return done.returncode, {line[:13].strip(): line[13:].split(maxsplit=1) for line in done.stdout.splitlines()}


def test_check_says_what_works_and_how_to_mend_the_rest(bare_farm):
    host = hosts.a100(bare_farm.root / "host", cards=2)

    code, found = check(bare_farm, *host.options, variables=host.variables)
    assert (code, list(found)) == (0, ["cards", "kernel log", "cgroups", "confinement", "engine"])
    assert found["cards"][1].startswith("2 x ") and found["confinement"][0] == "ok"
    assert "CAP_SYSLOG" in found["kernel log"][1] and "--container-engine" in found["engine"][1]

    host.tool("nvidia-smi", "exit 9")
    code, found = check(bare_farm, *host.options, launcher=[REFUSING], variables=host.variables)
    assert (code, found["cards"][0], found["confinement"][0]) == (1, "broken", "broken")
    assert "repair the driver" in found["cards"][1] and "--task-user" in found["confinement"][1]
