"""`harrow repro` gives a script that does what the agent did."""

import subprocess

import pytest

from support import hosts
from support.farm import PATIENCE

AWKWARD = 'it\'s "$(touch $SCRATCH/injected)" `id` \\ ; *\n# é\x1b[2J\t'
MODEL = "org/it's_$HOME"
RECORD = """
    record() {
        count=$(ls "$SCRATCH" | grep -c "^$1.*env$")
        env -0 >"$SCRATCH/$1$count.env"; out="$SCRATCH/$1$count.args"; shift; printf '%s\\0' "$0" "$@" >"$out"
    }
"""
PREPARE = RECORD + 'record prepare "$@"; echo tool >"$HARROW_ENV/tool"; echo v=1 >"$HARROW_VERSIONS"'
TASK = (
    RECORD
    + """
    record task "$@"
    [ -z "$(ls -A)" ] || exit 9
    touch litter "$HARROW_CACHE/weights" "$HARROW_OUTPUTS"
    echo '{"outcome": "fail", "status": "fail_accuracy"}' >"$HARROW_RESULTS"
    echo "$(cat "$HARROW_ENV/tool") rejects $("$HARROW_INPUTS/build/dist/wheel")"; exit 7
"""
)
# They differ between an agent's folders and those of a reproduction.
PLACES = ["PWD", *(f"HARROW_{n}" for n in ("SUITE_DIR", "ENV", "INPUTS", "CACHE", "RESULTS", "OUTPUTS", "VERSIONS"))]


@pytest.fixture
def failed(bare_farm):
    """A farm with one stand-in card, whose job 1 has failed."""
    farm = bare_farm
    host = hosts.Host(farm.root / "host")
    card = "0, GPU-1234, 00000000:07:00.0, NVIDIA A100, 81920 MiB, 8.0, 550.54, Disabled"
    host.replay("nvidia-smi", {"--query-gpu=*": f"{hosts.NVIDIA_HEADER}\n{card}\n"})
    farm.add_agent("gpu1", *host.options, variables=host.variables)
    farm.run("secret", "set", "HF_TOKEN", stdin=b"hf_verysecret")
    build = r"""
        mkdir dist; printf '#!/bin/sh\necho wheel\n' >dist/wheel; chmod +x dist/wheel
        echo commit=abc123 >"$HARROW_OUTPUTS"
    """
    farm.suite("build", build, artifacts=["dist/*"])
    farm.suite(
        "s",
        TASK,
        [MODEL],
        prepare={"script": PREPARE, "command": ["./prepare.sh", "{{commit}}"]},
        command=["./run.sh", "{{model}}", "--dtype={{dtype}}", "{{flags}}", "{{unset}}", "./data"],
        axes={"dtype": ["f32", "f16"]},
        params={"commit": "", "flags": "", "unset": ""},
        results="harrow-jsonl",
        secrets=["HF_TOKEN"],
    )
    job = "runs: [{suite: build}, {suite: s, needs: build, matrix: {dtype: f16}, retries: 0}]"
    farm.submit(job, "--set", f"flags={AWKWARD}", "--wait", code=1)
    return farm


def run_script(farm, *command, **variables):
    environment = farm.environment | farm.cli_variables | variables
    return subprocess.run(command, env=environment, cwd=farm.root, capture_output=True, text=True, timeout=PATIENCE)


def recorded(farm, name):
    """The arguments and variables of one process, with its folders' names in place of their paths."""
    variables = dict(pair.split("=", 1) for pair in (farm.scratch / f"{name}.env").read_text().split("\0")[:-1])
    arguments = (farm.scratch / f"{name}.args").read_text().replace(variables["HARROW_SUITE_DIR"], "SUITE")
    kept = {
        n: n if n in PLACES else v for n, v in variables.items() if n not in ("PATH", "OLDPWD", "SHLVL", "_", "TMPDIR")
    }
    return arguments.split("\0")[:-1], kept


def test_the_script_prepares_once_and_fails_as_the_agent_did_with_the_same_arguments_and_variables(failed):
    script = failed.out("repro", "last", MODEL, "--output", "my $repro's")
    own = {"HF_TOKEN": "hf_verysecret", "HIP_VISIBLE_DEVICES": "3", "HARROW_PARAM_STALE": "1"}

    first, second = (run_script(failed, script, **own) for _ in range(2))

    assert (first.returncode, second.returncode) == (7, 7), first.stderr
    assert first.stdout.splitlines() == [
        failed.out("logs", "last", MODEL),
        '{"outcome": "fail", "status": "fail_accuracy"}',
    ]
    arguments, variables = recorded(failed, "task0")
    assert arguments == ["SUITE/run.sh", MODEL, "--dtype=f16", AWKWARD, "", "SUITE/data"]
    assert variables["CUDA_VISIBLE_DEVICES"] == "GPU-1234"
    assert recorded(failed, "task1") == recorded(failed, "task2") == (arguments, variables)
    assert recorded(failed, "prepare1") == recorded(failed, "prepare0")
    assert not (failed.scratch / "prepare2.env").exists()
    assert not (failed.scratch / "injected").exists()


def test_the_header_says_where_it_ran_and_secrets_are_named_but_not_revealed(failed):
    viewer = {"HARROW_TOKEN": failed.out("token", "create", "reader", "--role", "viewer")}

    script = failed.out("repro", "last", MODEL, variables=viewer)
    record = failed.json("repro", "last", MODEL, "--output", "out", variables=viewer)

    for fact in (
        "agent gpu1",
        "NVIDIA A100",
        "driver 550.54",
        "Ended:   fail after",
        "fail_accuracy",
        "Secrets: HF_TOKEN",
    ):
        assert fact in script.split("set -eu")[0]
    assert "\x1b" not in script
    assert (failed.root / "out/run.sh").read_text().strip() == script
    assert record["command"][:4] == [str(failed.root / "out/suite/run.sh"), MODEL, "--dtype=f16", AWKWARD]
    assert (record["secrets"], record["environment"]["HARROW_PARAM_COMMIT"]) == (["HF_TOKEN"], "abc123")
    assert (record["prepare"]["command"][1], record["inputs"][0]["path"]) == ("abc123", "build/dist/wheel")
    assert "hf_verysecret" not in script + str(record)


def test_unpinned_leaves_the_choice_of_device_to_the_caller(failed):
    run_script(failed, failed.out("repro", "last", MODEL, "-o", "out"), "--unpinned", CUDA_VISIBLE_DEVICES="5")

    assert recorded(failed, "task1")[1]["CUDA_VISIBLE_DEVICES"] == "5"


def test_a_script_without_its_suite_says_so_and_touches_nothing(failed):
    script = failed.write("alone/run.sh", failed.out("repro", "last", MODEL), executable=True)

    result = run_script(failed, script)

    assert (result.returncode, list(script.parent.iterdir())) == (2, [script])
    assert "the suite is missing" in result.stderr


def test_a_failed_prepare_is_reproduced_alone(farm):
    farm.suite("s", "true", prepare="echo no compiler; exit 5")
    farm.run("submit", "--suite", "s", "--wait", code=1)

    result = run_script(farm, farm.out("repro", "last", "--prepare", "-o", "out"))

    assert (result.returncode, result.stdout) == (5, "no compiler\n")


def test_ambiguity_lists_the_choices_and_a_used_folder_is_left_alone(farm):
    farm.suite("s", "exit 1", ["m"], axes={"dtype": ["f32", "f16"]})
    farm.run("submit", "--suite", "s", "--matrix", "dtype=all", "--wait", code=1)
    mine = farm.write("used/run.sh", "mine")
    repro = ["repro", "last", "m", "--variant", "dtype=f16"]

    assert "harrow repro 1 m --variant dtype=f32" in farm.refusal("repro", "last", "m")
    assert farm.json(*repro, "--attempt", "1")["environment"]["HARROW_ATTEMPT"] == "1"
    assert "there is no attempt 9" in farm.refusal(*repro, "--attempt", "9")
    assert "new or empty folder" in farm.refusal(*repro, "--output", "used")
    assert mine.read_text() == "mine"
