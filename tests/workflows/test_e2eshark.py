"""The suites e2eshark and e2eshark-versions and the job hf-top-1000.yaml, with stand-ins for all that is upstream's."""

import json
import re
import shutil
import subprocess

import pytest
from stand_ins.e2eshark import JOB, TASKS, Upstream
from stand_ins.public import unreachable_url

from support.environment import real_data
from support.farm import wait_for


@pytest.fixture
def upstream(bare_farm):
    return Upstream(bare_farm)


@pytest.fixture
def farm(bare_farm, upstream):
    bare_farm.add_agent("a1", slots=2)
    return bare_farm


def calls(farm):
    return [json.loads(line) for line in farm.lines("calls")]


def run_on_cpu(upstream, *models, code=0, backend="llvm-cpu", **params):
    upstream.farm.run("list", "set", "e2eshark", "mine", "-", stdin="\n".join(models).encode())
    run = {"id": "models", "suite": "e2eshark", "needs": "versions", "list": "mine", "retries": 0}
    run["matrix"] = {"backend": backend}
    job = {"params": upstream.params | params, "runs": [{"id": "versions", "suite": "e2eshark-versions"}, run]}
    upstream.farm.submit(json.dumps(job), "--wait", code=code)
    return upstream.farm.results("last", "--run", "models")


def resolve(upstream, code=0, **params):
    job = {"params": upstream.params | params, "runs": [{"suite": "e2eshark-versions", "retries": 0}]}
    upstream.farm.submit(json.dumps(job), "--wait", code=code)
    return upstream.farm.json("show", "last")["runs"][0]["outputs"]


def test_the_real_lists_give_1046_model_tasks(bare_farm, upstream):
    shutil.copytree(real_data("e2eshark/shards"), upstream.shards, dirs_exist_ok=True)
    upstream.commit("real lists")
    upstream.add_mi300_agent("lab", "--label", "pool=mi250", cards=1)

    job = bare_farm.out("submit", JOB, *upstream.settings())

    def task_counts():
        runs = bare_farm.json("show", job)["runs"]
        is_known = not any(suite.get("is_provisional") for run in runs for suite in run["suites"])
        return is_known and {run["id"]: run["tasks"] for run in runs}

    assert wait_for(task_counts, "the lists") == {"versions": 1, "rocm": 507, "llvm-cpu": 539}
    bare_farm.run("cancel", job)


def test_a_pull_requests_own_lists_count_and_name_the_reports_folders(bare_farm, upstream):
    farm = bare_farm
    upstream.add_mi300_agent("lab", "--label", "pool=mi250", cards=1)
    upstream.git("checkout", "--detach")
    # Any white space parts the names, and the harness does not mind a repeat.
    (upstream.shards / "hf-fill-mask-shard.txt").write_text("hf_fill-mask hf_added\r\n\nhf_added\thf_renamed")
    upstream.git("update-ref", "refs/pull/7/head", upstream.commit("pull request"))
    upstream.git("checkout", "main")
    # At b766233, upstream runs text generation on the cards instead of the CPUs.
    lists = {"lists": "hf-fill-mask-shard", "rocm_extra_lists": "hf-text-generation-shard", "cpu_extra_lists": "none"}

    farm.run("submit", JOB, "--wait", *upstream.settings(harness_ref="refs/pull/7/head", **lists), code=3)

    farm.run("report", "last", "--format", "e2eshark", "--output", "reports")
    (reports,) = farm.root.glob("reports/*/ci_reports_onnx/hf")
    found = {
        str(file.parent.relative_to(reports)): {
            m: row["exit_status"] for m, row in json.loads(file.read_text()).items()
        }
        for file in reports.glob("*/*-shard/summary.json")
    }
    fill_mask = {"hf_fill-mask": "PASS", "hf_added": "PASS", "hf_renamed": "error"}
    assert found == {
        "llvm-cpu/hf-fill-mask-shard": fill_mask,
        "rocm/hf-fill-mask-shard": fill_mask,
        "rocm/hf-text-generation-shard": {"hf_text-generation": "PASS"},
    }


def test_any_test_of_the_harness_can_be_named_until_the_harness_cannot_start(farm, upstream):
    run = {"suite": "e2eshark", "matrix": {"backend": "llvm-cpu"}, "models": "test_add, hf_fill-mask", "retries": 0}
    job = json.dumps({"params": upstream.params, "runs": [run]})
    farm.submit(job, "--wait")
    lists = {model: row["list"] for model, row in farm.results().items()}
    assert lists == {"test_add": "all", "hf_fill-mask": "hf-fill-mask-shard"}

    (upstream.harness / "run.py").write_text("import not_in_the_requirements")
    upstream.commit("broken")
    farm.submit(job, "--wait", code=1)

    assert "No module named 'not_in_the_requirements'" in farm.out("logs", "last", "--discover")
    assert len(calls(farm)) == 2


def test_the_job_runs_on_cards_and_cpus_with_the_versions_that_were_newest_at_its_start(farm, upstream):
    job = farm.out("submit", JOB, "--queue-anyway", *upstream.settings())
    wait_for(lambda: farm.json("show", job)["runs"][0]["outputs"], "the versions")
    upstream.release("3.10.0rc20260101")
    upstream.commit("second")
    host = upstream.add_mi300_agent("mi300", cards=2)
    farm.add_agent("mi250", "--label", "pool=mi250")

    farm.run("wait", job)

    for run, agent, tasks in [("rocm", "mi300", set(TASKS) - {"text-generation"}), ("llvm-cpu", "mi250", TASKS)]:
        ran = {(r["model"], r["list"], r["agent"], r["status"]) for r in farm.results(job, "--run", run).values()}
        assert ran == {(f"hf_{task}", f"hf-{task}-shard", agent, "PASS") for task in tasks}
    assert {(call["iree"], call["harness"]) for call in calls(farm)} == {("3.9.0", "first")}
    on_cards = [call["environment"] for call in calls(farm) if call["environment"]["HARROW_AGENT"] == "mi300"]
    assert len(on_cards) == 10
    pins = {env["HARROW_DEVICE"]: {name: env[name] for name in host.pins[0]} for env in on_cards}
    assert [pins[device] for device in sorted(pins)] in (host.pins, host.pins[::-1])


def test_an_environment_is_installed_as_upstream_does_and_reused_until_iree_changes(farm, upstream):
    run_on_cpu(upstream, "hf_a")
    installs = farm.lines("pip")
    run_on_cpu(upstream, "hf_a")

    # The order of upstream's workflow at b766233.
    links = f"--find-links {upstream.links.as_uri()}"
    assert [re.sub(r" --no-input|(?<=-r )\S*/", "", line) for line in installs] == [
        "install --upgrade pip",
        "install -r base_requirements.txt",
        "install -r hf_requirements.txt",
        f"install {links} -r iree_requirements.txt",
        "install --no-deps -r torch_mlir_requirements.txt",
        f"install --pre --upgrade {links} iree-base-compiler==3.9.0 iree-base-runtime==3.9.0",
        "freeze",
    ]
    assert farm.lines("pip") == installs
    (host,) = farm.json("show", "last")["hosts"]
    recorded = {"harness": upstream.first_commit, "iree-base-runtime": "3.9.0", "optimum": "1.0", "torch-mlir": "1.0"}
    assert {name: host["package_versions"][f"e2eshark/{name}"] for name in recorded} == recorded

    upstream.release("3.10.0rc20260101")
    run_on_cpu(upstream, "hf_a")

    assert [call["iree"] for call in calls(farm)] == ["3.9.0", "3.9.0", "3.10.0rc20260101"]


def test_a_checkout_and_python_on_the_host_are_used_as_they_are_and_held_to_a_pin(bare_farm, tmp_path):
    farm, upstream = bare_farm, Upstream(bare_farm, folder="alt_e2eshark")
    farm.add_agent("a1")
    python = tmp_path / "venv/bin/python"
    subprocess.run([upstream.python, "-m", "venv", tmp_path / "venv"], check=True)
    packages = ["onnx==1", "onnxruntime==1", "iree-base-compiler==2.0", "iree-base-runtime==2.0"]
    subprocess.run([python, "-m", "pip", "install", *packages], env=farm.environment, check=True)
    upstream.links.unlink()
    on_host = {"checkout": str(upstream.repository), "python": str(python), "harness_repository": "/nowhere"}

    run_on_cpu(upstream, "hf_a", **on_host)

    assert [call["iree"] for call in calls(farm)] == ["2.0"]
    assert len(farm.lines("pip")) == 1
    assert upstream.git("status", "--porcelain") == ""

    run_on_cpu(upstream, "hf_a", code=1, iree="3.9.0", **on_host)

    assert "wants iree-base-compiler=3.9.0, but this host has" in farm.out("logs", "last", "--prepare")


def test_a_failure_has_its_stage_its_cause_its_log_and_its_files(farm, upstream):
    farm.run("secret", "set", "HF_TOKEN", stdin=b"hunter2-token")

    rows = run_on_cpu(upstream, "hf_gated", "hf_uncompilable", "hf_inexact", code=1)

    assert {model: (row["outcome"], row["status"], row["message"]) for model, row in rows.items()} == {
        "hf_gated": ("fail", "setup", "OSError: token *** may not read this repository"),
        "hf_uncompilable": ("fail", "compilation", "model.mlir:3:1: error: failed to legalize 'onnx.If'"),
        "hf_inexact": ("fail", "Numerics", "matching values: 3 of 4 = 75.0%"),
    }
    log = farm.out("logs", "last", "hf_uncompilable")
    assert "failure executing command" in log and "warning: slow" in log
    kept = {
        row["path"].removeprefix("run/hf_uncompilable/") for row in farm.json("artifacts", "last", "hf_uncompilable")
    }
    assert kept == {"report.json", "report.md", "metadata.json", "compilation.log", "detail/compilation.detail.log"}


def test_an_outage_of_the_hub_is_not_the_models_fault(farm, upstream):
    run_on_cpu(upstream, "hf_throttled", code=3)

    row = farm.results("last", "--model", "hf_throttled")["hf_throttled"]
    assert (row["verdict"], row["attempts"] > 2) == ("missing", True)
    assert "429 Client Error" in row["message"]


def test_a_harness_that_gives_no_verdict_neither_passes_nor_fails_the_model(farm, upstream):
    rows = run_on_cpu(upstream, "hf_renamed", "hf_harness-bug", "hf_segfault", code=1)

    outcomes = {model: row["outcome"] for model, row in rows.items()}
    assert outcomes == {"hf_renamed": "error", "hf_harness-bug": "error", "hf_segfault": "crash"}
    assert "no test named hf_renamed" in farm.out("logs", "last", "hf_renamed")


def test_the_harness_gets_the_secrets_the_hosts_cache_and_the_request_to_benchmark(farm, upstream):
    farm.run("secret", "set", "AZ_PRIVATE_CONNECTION", stdin=b"AccountKey=abcdef")

    rows = run_on_cpu(upstream, "hf_a", benchmark="true")

    (call,) = calls(farm)
    assert call["environment"]["AZ_PRIVATE_CONNECTION"] == "AccountKey=abcdef"
    assert call["environment"]["CACHE_DIR"] == str(farm.agents["a1"].data / "cache/e2eshark")
    assert rows["hf_a"]["metrics"] == {"time_ms": 1.5}


@pytest.mark.parametrize(
    ("model", "settings", "reason"),
    [
        ("hf_$(id)", {}, "a model's name must match"),
        ("..", {}, "a model's name must match"),
        ("hf_a", {"group": "models --cleanup=4"}, "the param group must match"),
        ("hf_a", {"backend": "rocm"}, "for the backend rocm, the device's architecture must match"),
    ],
)
def test_a_task_that_makes_no_sense_never_reaches_the_harness(farm, upstream, model, settings, reason):
    run_on_cpu(upstream, model, code=3, **settings)

    assert reason in farm.out("logs", "last", "--run", "models")
    assert calls(farm) == []


@pytest.mark.parametrize(
    "name", ["harness_commit", "iree_version", "harness_repository", "iree_links", "checkout", "python"]
)
def test_prepare_refuses_a_param_that_looks_like_an_option(farm, upstream, name):
    run = {"suite": "e2eshark", "list": "hf-fill-mask-shard", "params": upstream.params | {name: "--help"}}

    farm.submit(json.dumps({"runs": [run]}), "--wait", code=1)

    assert f"the param {name} must be" in farm.out("logs", "last", "--prepare")
    assert farm.lines("pip") == []


def test_the_newest_iree_is_the_highest_that_can_be_installed_whole(farm, upstream):
    upstream.release("3.10.0rc20260102")
    upstream.release("3.10.0rc20260101")
    upstream.release("3.11.0rc20260103", parts=["runtime"])
    upstream.release("3.11.0rc20260104", tags="cp312-abi3-manylinux_2_28_x86_64")
    upstream.release("3.11.0rc20260105", tags="cp311-cp311-win_amd64")
    assert resolve(upstream)["iree_version"] == "3.10.0rc20260102"

    upstream.release("3.10.0")
    assert resolve(upstream)["iree_version"] == "3.10.0"


def test_every_kind_of_ref_becomes_its_commit(farm, upstream):
    upstream.git("tag", "--annotate", "--message", "v1", "v1")
    upstream.git("branch", "stable")
    upstream.git("update-ref", "refs/pull/433/head", "HEAD")
    upstream.commit("second")
    upstream.git("branch", "a/stable")

    for ref in ("v1", "stable", "refs/pull/433/head", upstream.first_commit):
        assert resolve(upstream, harness_ref=ref)["harness_commit"] == upstream.first_commit


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        ({"harness_ref": "mian"}, "has no ref mian"),
        ({"harness_ref": "--help"}, "the param harness_ref must be"),
        ({"harness_repository": "--help"}, "the param harness_repository must be"),
        ({"iree": "3.9.0 --pre"}, "the param iree must be"),
        ({"iree_links": "file:///nowhere"}, "could not read file:///nowhere"),
    ],
)
def test_a_version_that_cannot_be_resolved_fails_the_job_with_the_reason(farm, upstream, params, reason):
    resolve(upstream, code=1, **params)

    assert reason in farm.out("logs", "last")


@pytest.mark.parametrize("name", ["harness_repository", "iree_links"])
def test_a_network_failure_leaves_the_job_incomplete_and_not_failed(farm, upstream, name):
    with unreachable_url() as url:
        resolve(upstream, code=3, **{name: url})
