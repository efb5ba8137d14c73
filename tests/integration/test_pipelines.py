"""Runs that need others, and the artifacts, outputs and secrets that travel with them."""

import hashlib
import os
import re
import shutil
from pathlib import Path

from support.environment import BIN
from support.farm import wait_for
from support.skips import Excuse

BUILD = """
    echo x >>"$SCRATCH/built"
    mkdir dist; cp "$SCRATCH/wheel" dist/torch.whl; echo noise >other.txt
    echo "commit=abc123" >>"$HARROW_OUTPUTS"
    [ ! -e "$SCRATCH/broken" ]
"""
TEST = """
    echo "$HARROW_PARAM_COMMIT $HARROW_PARAM_LABEL $(cd "$HARROW_INPUTS" && find . -type f)"
    cmp "$HARROW_INPUTS/build/dist/torch.whl" "$SCRATCH/wheel" || exit
    stat -c %i "$HARROW_INPUTS/build/dist/torch.whl" >>"$SCRATCH/copies"
    [ ! -e "$SCRATCH/regressed" ]
"""
PIPELINE = """
    params: {commit: main}
    runs:
      - {id: e2e, suite: test, needs: build, params: {label: "at-{{commit}}"}, gate: expected}
      - {id: build, suite: build, gate: none}
"""


def push_pipeline(farm):
    (farm.scratch / "wheel").write_bytes(os.urandom(3_000_000))
    farm.suite("build", BUILD, artifacts=["dist/*.whl"])
    farm.suite("test", TEST, ["a", "b", "c"], params={"commit": "", "label": ""})


def test_outputs_and_artifacts_reach_the_runs_that_need_them_and_are_fetched_once(farm):
    push_pipeline(farm)

    farm.submit(PIPELINE, "--wait")

    assert farm.out("logs", "last", "a") == "abc123 at-abc123 ./build/dist/torch.whl"
    assert len(set(farm.lines("copies"))) == 1
    build, e2e = farm.json("show", "last")["runs"]
    assert (build["outputs"], e2e["suites"][0]["params"]["commit"]) == ({"commit": "abc123"}, "abc123")


def peak_memory(daemon):
    [kib] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{daemon.process.pid}/status").read_text())
    return int(kib) << 10


@Excuse.SANITIZED.skip_if("sanitize" in BIN.parts)
def test_a_large_artifact_streams_in_bounded_memory(farm):
    size = int(os.environ.get("HARROW_TEST_ARTIFACT_BYTES", 300_000_000))
    farm.suite("make", f'head -c {size} /dev/urandom >wheel; cksum <wheel >"$SCRATCH/sum"', artifacts=["wheel"])
    farm.suite("use", 'cksum <"$HARROW_INPUTS/make/wheel" | cmp - "$SCRATCH/sum"', ["a", "b"])

    farm.submit("runs: [{suite: make}, {suite: use, needs: make}]", "--wait")

    assert max(peak_memory(farm.coordinator), peak_memory(farm.agents["a1"])) < 200_000_000


def test_an_input_that_was_damaged_on_the_coordinator_is_never_used(farm):
    farm.suite("make", "echo wheel >out", artifacts=["out"])
    farm.suite("delay", "await go")
    farm.suite("use", "true")
    farm.submit("runs: [{suite: make}, {suite: delay}, {suite: use, needs: [make, delay]}]")
    [artifact] = wait_for(lambda: farm.json("artifacts", "last"), "the artifact")
    [blob] = farm.coordinator.data.glob(f"blobs/*/{artifact['sha256']}")
    blob.write_text("rotten")
    farm.release("go")

    farm.run("wait", "last", code=3)

    assert "does not match its digest" in farm.results()["use"]["message"]


def test_a_failed_need_fails_the_job_under_any_gate_and_says_why_the_rest_did_not_run(farm):
    push_pipeline(farm)
    farm.release("broken")

    farm.submit(PIPELINE + "      - {id: later, suite: test, needs: e2e}\n", "--wait", code=1)

    waited = farm.json("results", "last", "--run", "e2e,later")
    assert {(row["outcome"], row["message"]) for row in waited} == {("not_run", "it needs run build, which failed")}


def test_a_rerun_keeps_a_passed_need(farm):
    push_pipeline(farm)
    farm.release("regressed")
    farm.submit(PIPELINE, "--wait", code=1)
    (farm.scratch / "regressed").unlink()

    farm.run("rerun", "last", "--failed", "--wait")
    farm.run("rerun", "last", "--wait")

    assert len(farm.lines("built")) == 1
    assert farm.out("logs", "last", "c").startswith("abc123")


def test_a_task_that_writes_to_its_input_spoils_it_for_no_other(bare_farm):
    farm = bare_farm
    farm.add_agent("a1")
    farm.suite("make", "echo clean >out", artifacts=["out"])
    script = 'cd "$HARROW_INPUTS/make"; cat out >>"$SCRATCH/read"; chmod u+w out; echo dirty >out'
    farm.suite("use", script, ["a", "b"])

    farm.submit("runs: [{suite: make}, {suite: use, needs: make}]", "--wait")

    assert farm.lines("read") == ["clean", "clean"]


def test_a_failure_is_kept_when_its_log_cannot_be_stored(farm):
    farm.suite("s", "echo the cause; exit 1")
    shutil.rmtree(farm.coordinator.data / "logs")

    farm.run("submit", "--suite", "s", "--wait", code=1)

    assert farm.results()["s"]["message"] == "exit code 1: the cause"


def test_a_need_of_many_tasks_hands_on_each_ones_files_apart(farm):
    farm.suite("make", 'echo "$HARROW_MODEL" >out', ["org/a", ".."], artifacts=["out"], axes={"abi": ["0"]})
    farm.suite("use", 'cd "$HARROW_INPUTS"; find . -type f | LC_ALL=C sort')

    farm.submit("runs: [{id: r, suite: make}, {suite: use, needs: r}]", "--wait")

    assert farm.out("logs", "last", "use").split() == ["./r/make/abi=0/%2E./out", "./r/make/abi=0/org%2Fa/out"]


def test_artifacts_of_failed_attempts_are_kept_and_links_are_not_followed(farm):
    script = """
        mkdir -p debug/deep; echo "dump $HARROW_ATTEMPT" >debug/deep/graph.txt; : >debug/empty
        ln -s "$SCRATCH" debug/link; exit 1
    """
    (farm.scratch / "private").write_text("not an artifact")
    farm.suite("s", script, ["../m"], artifacts=["debug/**"])
    farm.run("submit", "--suite", "s", "--wait", code=1)

    listed = farm.json("artifacts", "last", "--output", "out")

    assert [(row["attempt"], row["path"]) for row in listed] == [
        (n, p) for n in (1, 2) for p in ("debug/deep/graph.txt", "debug/empty")
    ]
    assert listed[0]["sha256"] == hashlib.sha256(b"dump 1\n").hexdigest()
    assert (farm.root / "out/s/s/%2E.%2Fm/attempt-2/debug/deep/graph.txt").read_text() == "dump 2\n"


def test_a_secret_reaches_only_the_suites_that_declare_it_and_is_masked_everywhere(bare_farm):
    farm = bare_farm
    agent = farm.add_agent("a1", variables={"NEVER_SET": "inherited"})
    farm.run("secret", "set", "HF_TOKEN", stdin=b"hf_abcdef123456\n")
    script = r"""
        [ "$HF_TOKEN" = "hf_abcdef$((123455 + 1))" ] && [ -z "${NEVER_SET+set}" ] || exit 9
        printf 'token hf_abc'; await go; printf 'def%s!\n' "${HF_TOKEN#hf_abcdef}"
        echo "{\"outcome\": \"pass\", \"message\": \"used $HF_TOKEN\"}" >"$HARROW_RESULTS"
        echo "leak=$HF_TOKEN" >"$HARROW_OUTPUTS"
    """
    farm.suite("declares", script, secrets=["HF_TOKEN", "NEVER_SET"], results="harrow-jsonl")
    farm.suite("other", '[ -z "${HF_TOKEN+set}" ]')
    farm.run("submit", "--suite", "declares,other")
    follower = farm.start("logs", "last", "declares", "-f")
    assert follower.stdout.read(6) == b"token "
    on_disk = [path.read_bytes() for path in agent.data.glob("attempts/*/*") if path.is_file()]
    farm.release("go")

    farm.run("wait", "last")

    assert follower.stdout.read() == b"***!\n"
    assert farm.results()["declares"]["message"] == "used ***"
    assert farm.json("show", "last")["runs"][0]["outputs"] == {"leak": "***"}
    assert b"token " in on_disk
    assert not any(b"hf_abcdef123456" in content for content in on_disk)
    assert [list(row) for row in farm.json("secret", "list")] == [["name", "set_at"]]
    farm.run("secret", "remove", "HF_TOKEN")
    assert farm.json("secret", "list") == []
