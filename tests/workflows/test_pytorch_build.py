"""The suites pytorch-source, pytorch-build and triton-build, with the real git and pip, on a stand-in PyTorch."""

import ast
import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest
import yaml
from stand_ins.build import (
    CUDA_TRITON,
    XPU_OPS,
    add_compilers,
    commit,
    git,
    push_build_suites,
    stand_in_checkout,
    stand_in_library,
    stand_in_python,
    write_files,
)
from stand_ins.programs.stand_in_backend import write_torch_wheel, write_wheel
from stand_ins.public import GitHub, offline_index, quick_python3, quick_venv, unreachable_url

from support.environment import REPOSITORY

SUITES = REPOSITORY / "deploy/suites"


def load_suite(name):
    return yaml.safe_load((SUITES / name / "suite.yaml").read_text())


@pytest.fixture
def github(tmp_path):
    return GitHub(tmp_path / "github")


@pytest.fixture
def checkout(tmp_path):
    return stand_in_checkout(tmp_path)


class Builder:
    def __init__(self, farm):
        self.farm = farm
        # Nothing is at this URL unless a test asks for the fixture `github`.
        self.params = {"python": stand_in_python(farm.root), "github": (farm.root / "github").as_uri()}
        push_build_suites(farm)

    def add_agent(self, **variables):
        self.farm.add_agent("builder", variables=offline_index(self.farm.root) | variables)

    def build(self, code=0, **params):
        """Returns the log."""
        if not self.farm.agents:
            self.add_agent()
        job = {"runs": [{"id": "build", "suite": "pytorch-build", "retries": 0, "params": self.params | params}]}
        self.farm.submit(json.dumps(job, default=str), "--wait", code=code)
        return self.farm.out("logs", "last", "pytorch-build")

    def pin_and_build(self, code=0, only_build=None, **params):
        """Runs the three suites as the shipped jobs do. Returns what was compiled."""
        if not self.farm.agents:
            self.add_agent()
        before = len(self.farm.lines("builds"))
        build = {"needs": "source", "retries": 0}
        runs = [
            {"id": "source", "suite": "pytorch-source", "retries": 0, "params": {"triton_suite": "triton-build"}},
            {"suite": "pytorch-build", "params": only_build or {}} | build,
            {"suite": "triton-build"} | build,
        ]
        self.farm.submit(json.dumps({"params": self.params | params, "runs": runs}, default=str), "--wait", code=code)
        return dict(line.split() for line in self.farm.lines("builds")[before:])

    def outputs(self):
        return self.farm.json("show", "last")["runs"][0]["outputs"]

    def artifact(self, pattern):
        self.farm.run("artifacts", "last", "--output", "out")
        (path,) = (self.farm.root / "out").rglob(pattern)
        return path

    def wheels(self):
        paths = [row["path"] for row in self.farm.json("artifacts", "last")]
        return sorted(path.removeprefix("dist/").split("-")[0] for path in paths if path.endswith(".whl"))

    def built_with(self):
        with zipfile.ZipFile(self.artifact("torch-*.whl")) as wheel:
            (record,) = (line for line in wheel.read("torch/__init__.py").splitlines() if line.startswith(b"BUILD"))
        return ast.literal_eval(record.decode().removeprefix("BUILD = "))


@pytest.fixture
def builder(bare_farm):
    return Builder(bare_farm)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_builds_a_branch_from_the_public_homes_in_an_environment_of_its_own(builder, github, tmp_path):
    library = tmp_path / "library"
    commit(library, {"README": "a submodule"})
    git(github.pytorch, "checkout", "--quiet", "-b", "release/2.5")
    git(github.pytorch, "-c", "protocol.file.allow=always", "submodule", "-q", "add", library, "third_party/library")
    vision = stand_in_library(github.root / "pytorch/vision", "torchvision", needs="torch")
    pin = {".github/ci_commit_pins/vision.txt": vision}
    release = commit(github.pytorch, {"requirements.txt": "needed_to_build\n", "version.txt": "2.5.1"} | pin)
    git(github.pytorch, "checkout", "--quiet", "main")
    pinned = git(github.xpu_ops, "rev-parse", "HEAD")
    commit(github.xpu_ops, {"newer": "than the pin"})
    packages = ("needed_to_build", "cmake", "ninja", "wheel", "setuptools", "nanobind", "mkl_static", "mkl_include")
    write_wheel(tmp_path / "wheels", "cmake", "4", {})
    triton = stand_in_library(github.triton, "triton", "stand_in_nanobind", {"python/requirements.txt": "nanobind"})
    write_files(tmp_path, {"oneapi/setvars.sh": "false; export STAND_IN_ONEAPI=sourced$UNSET"})
    add_compilers(tmp_path / "bin")
    builder.add_agent(
        **offline_index(tmp_path, *packages),
        PATH=f"{quick_python3(tmp_path / 'bin')}:{os.environ['PATH']}",
        PYTHONPATH=str(quick_venv(tmp_path / "modules")),
        ONEAPI_ROOT=str(tmp_path / "oneapi"),
        GIT_ALLOW_PROTOCOL="file",
    )

    log = builder.build(
        pytorch="release/2.5", python="auto", abi=0, werror=1, triton=triton[:10], extensions="audio,vision"
    )

    commits = {"pytorch_commit": release, "xpu_ops_commit": pinned, "triton_commit": triton, "vision_commit": vision}
    assert builder.outputs() == github.pins | commits | {"pytorch_prs": "none"}
    assert builder.wheels() == ["torch", "torchvision", "triton"]
    assert "audio is left to the suites that need it" in log
    wanted = {"target": "xpu", "abi": "0", "werror": "1", "commit": release, "xpu_ops": pinned, "oneapi": "sourced"}
    assert builder.built_with().items() >= (wanted | {"mpi": "0"}).items()
    assert "needed_to_build-3" in log.replace("needed-to-build", "needed_to_build")
    assert "cmake-4" not in log and "'cmake<4' mkl-static" in log
    assert "stand-in built with" in builder.artifact("environment.txt").read_text()


def test_it_builds_a_checkout_with_its_edits_and_leaves_it_untouched(builder, checkout):
    write_files(checkout, {"features/base": "edited", "build/CMakeCache.txt": "stale"})
    before = snapshot(checkout)

    builder.build(checkout=checkout, target="cuda", cuda_arch="8.0;9.0+PTX")

    assert snapshot(checkout) == before
    assert builder.built_with().items() >= {"target": "cuda", "cuda_arch": "8.0;9.0+PTX", "features": "edited"}.items()
    assert builder.outputs()["triton_commit"] == CUDA_TRITON
    assert builder.wheels() == ["pytorch_triton", "torch"]


def test_for_rocm_the_source_is_rewritten_for_hip_and_built_for_mi300(builder, checkout):
    builder.build(checkout=checkout, target="rocm")

    assert builder.built_with().items() >= {"target": "rocm", "rocm_arch": "gfx942", "cuda_arch": ""}.items()
    assert builder.wheels() == ["pytorch_triton_rocm", "torch"]


def test_a_ref_is_looked_up_in_the_checkout(builder, checkout):
    older = git(checkout, "rev-parse", "HEAD")
    commit(checkout, {"features/new": "new"})

    assert "has no v9" in builder.build(checkout=checkout, pytorch="v9", code=1)
    builder.build(checkout=checkout, pytorch=older, target="cpu")

    assert builder.built_with().items() >= {"commit": older, "features": "base"}.items()
    assert builder.wheels() == ["torch"]


def test_a_linked_worktree_is_refused_because_its_copy_would_write_to_the_original(builder, checkout, tmp_path):
    git(checkout, "worktree", "add", "--quiet", "--detach", tmp_path / "linked")

    assert "not the top of a git clone" in builder.build(checkout=tmp_path / "linked", code=1)


def test_pull_requests_are_applied_unless_the_source_has_them(builder, github):
    links = [f"https://github.com/pytorch/pytorch/pull/{number}" for number in (11, 12, 13)]
    commit(github.pytorch, {}, f"Land\n\nPull Request resolved: {links[0]}")
    commit(github.pytorch, {}, f"Land\n\nPull Request resolved: {links[1]}")
    commit(github.pytorch, {}, f"Revert\n\nReverted {links[1]} on behalf of someone")
    commit(github.pytorch, {}, f"Land another\n\nPull Request resolved: {links[2]}0")
    for path, feature in [("pytorch/pytorch/pull/12", "reverted"), ("pytorch/pytorch/pull/13", "open")]:
        github.open_pytorch_pull_request(path, {f"features/{feature}": feature})
    github.open_pytorch_pull_request("someone/pytorch/pull/1", {"features/fork": "fork"})
    github.open_pytorch_pull_request("pytorch/pytorch/pull/14", {"features/picked": "picked"})
    commit(github.pytorch, {"features/picked": "picked"})
    script = f"raise SystemExit('never run')\nadd_argument(default={links})  # https://github.com/a/b/pull/9\n"
    merge = github.open_xpu_ops_pull_request(7, {".github/scripts/apply_torch_pr.py": script})

    builder.build(xpu_ops=7, pytorch_prs="xpu-ops, someone/pytorch#1, 14, 13", triton="none")

    assert builder.built_with().items() >= {"features": "base,fork,open,picked,reverted", "xpu_ops": merge}.items()
    assert builder.outputs()["pytorch_prs"] == "pytorch/pytorch#12,pytorch/pytorch#13,someone/pytorch#1"
    assert builder.wheels() == ["torch"]
    with tarfile.open(builder.artifact("source.tar.gz")) as source:
        assert {"features/fork", f"{XPU_OPS}/.github/scripts/apply_torch_pr.py"} <= set(source.getnames())


def test_a_pull_request_that_conflicts_or_does_not_exist_is_named(builder, github):
    github.open_pytorch_pull_request("pytorch/pytorch/pull/5", {"features/base": "theirs\n"})
    commit(github.pytorch, {"features/base": "ours\n"})

    assert "pytorch/pytorch#5 does not apply" in builder.build(pytorch_prs=5, code=1)
    assert f"could not fetch {github.url}/pytorch/pytorch/pull/6.diff" in builder.build(pytorch_prs=6, code=1)


def test_pins_are_found_where_newer_sources_keep_them(builder, checkout):
    (checkout / ".ci/docker/ci_commit_pins/huggingface.txt").unlink()
    (checkout / ".github/ci_commit_pins/audio.txt").unlink()
    write_files(checkout / XPU_OPS, {".github/ci_commit_pins/torchbench.txt": "intels\n"})
    builder.build(checkout=checkout, stage="resolve")
    older = builder.outputs()
    pins = {"huggingface-requirements.txt": "transformers==5.10.1\nsoxr==0.5.0\n", "torchbench.txt": "moved\n"}
    write_files(checkout / ".ci/docker/ci_commit_pins", pins)

    builder.build(checkout=checkout, stage="resolve")

    assert older["torchbench_commit"] == "intels"
    assert builder.outputs().items() >= {"transformers_commit": "v5.10.1", "torchbench_commit": "moved"}.items()
    assert "audio_commit" not in builder.outputs()
    assert builder.wheels() == []


def test_a_pin_cannot_smuggle_in_an_output(builder, checkout):
    write_files(checkout, {".github/ci_commit_pins/vision.txt": "abc\npython=/bin/false\n"})

    assert "which is no commit or tag" in builder.build(checkout=checkout, stage="resolve", code=1)


def test_a_nightly_comes_with_vision_audio_and_the_pins_of_its_own_commit(builder, github, tmp_path):
    nightly = git(github.pytorch, "rev-parse", "HEAD")
    commit(github.pytorch, {".github/ci_commit_pins/vision.txt": "newer"})
    wheels = tmp_path / "wheels"
    for name in ("torchvision", "torchaudio", "pytorch_triton_xpu"):
        write_wheel(wheels, name, "1.0.dev1", {})
    write_torch_wheel(wheels, "2.4.0", {"target": "xpu", "commit": nightly})
    assert "torch 2.4.0 is no nightly" in builder.build(pytorch="nightly_wheel", code=1)
    write_torch_wheel(wheels, "2.6.0.dev1+xpu", {"target": "xpu", "commit": nightly}, requires="pytorch-triton-xpu")

    assert builder.pin_and_build(pytorch="nightly_wheel", torch_index=wheels.as_uri()) == {}

    assert f"--index-url={wheels.as_uri()}" in builder.farm.out("logs", "last", "pytorch-build")
    assert builder.wheels() == ["pytorch_triton_xpu", "torch", "torchaudio", "torchvision"]
    assert builder.outputs().items() >= (github.pins | {"pytorch_commit": nightly, "triton_commit": "none"}).items()

    write_torch_wheel(wheels, "2.6.0.dev2+xpu", {"target": "xpu", "commit": "0" * 40})
    builder.build(pytorch="nightly_wheel", nightly_version=builder.outputs()["nightly_version"])
    assert builder.outputs()["pytorch_commit"] == nightly

    builder.pin_and_build(pytorch="nightly_wheel", triton="main", code=1)
    assert "a nightly wheel brings its own Triton" in builder.farm.out("logs", "last", "--run", "source")
    # A bisection's commit has no wheel.
    assert builder.pin_and_build(pytorch="nightly_wheel", source_commit=nightly)["torch"] == nightly


@pytest.mark.parametrize(
    ("fault", "target", "message"),
    [
        ("fails", "xpu", "expected ';' before '}' token"),
        ("finds_no_toolkit", "xpu", "the wheel has no XPU support"),
        ("finds_no_toolkit", "rocm", "the wheel has no ROCm support"),
        ("finds_no_cudnn", "cuda", "the wheel has no cuDNN"),
        ("ignores_abi", "xpu", "ignored _GLIBCXX_USE_CXX11_ABI=0"),
    ],
)
def test_a_build_that_is_not_what_was_asked_for_fails(builder, checkout, fault, target, message):
    builder.add_agent(STAND_IN_BUILD=fault)

    assert message in builder.build(checkout=checkout, target=target, triton="none", abi=0, code=1)


@pytest.mark.parametrize("suite", ["pytorch-source", "pytorch-build", "triton-build"])
def test_no_param_can_become_an_option_or_a_command(suite, tmp_path):
    defaults = load_suite(suite)["params"] | {"triton_commit": "0" * 40, "github": tmp_path.as_uri()}
    # `prepare` checks python, and nothing reads toolchain.
    for name in load_suite(suite)["params"].keys() - {"python", "toolchain"}:
        params = defaults | {name: "--upload-pack=false"}
        variables = {f"HARROW_PARAM_{param.upper()}": str(value) for param, value in params.items()}
        variables["PYTHONPATH"] = str(SUITES / "pytorch-build")
        (tmp_path / name).mkdir()
        command = [sys.executable, "-B", "-m", "pytorch_build", suite]

        done = subprocess.run(command, cwd=tmp_path / name, env=variables, capture_output=True, text=True)

        assert done.returncode == 1
        assert done.stderr.startswith(f"build: the param {name} is '--upload-pack=false', but must be")


@pytest.mark.parametrize(("answer", "code"), [("True", 1), ("_C._GLIBCXX_USE_CXX11_ABI", 0)])
def test_abi_0_is_refused_before_compiling_if_the_source_has_none(builder, checkout, answer, code):
    commit(checkout, {"torch/__init__.py": f'def compiled_with_cxx11_abi():\n    """Doc."""\n    return {answer}\n'})

    log = builder.build(checkout=checkout, abi=0, target="cpu", code=code)

    assert ("has no ABI 0" in log, "pip wheel" in log) == (bool(code), not code)


def test_a_host_without_the_compiler_is_left_out_and_another_builds(builder, checkout, tmp_path):
    farm = builder.farm
    builder.add_agent(CXX="no-such-c++")
    job = {"params": builder.params | {"checkout": checkout, "triton": "none"}, "runs": [{"suite": "pytorch-build"}]}

    farm.submit(json.dumps(job, default=str), "--wait", code=3)

    assert "no-such-c++ is not on the agent's PATH" in farm.out("logs", "last", "--prepare")
    builder.build(checkout=checkout, stage="resolve")

    farm.add_agent("equipped", variables=offline_index(tmp_path))
    farm.submit(json.dumps(job, default=str), "--wait")

    assert farm.json("results", "last")[0]["agent"] == "equipped"


def test_a_network_failure_is_not_blamed_on_the_source(builder):
    with unreachable_url() as url:
        assert "exited with 75" in builder.build(github=url, code=3)


def test_only_what_has_changed_is_built_again(builder, github):
    github.open_pytorch_pull_request("pytorch/pytorch/pull/5", {"features/patch": "first"})
    first = builder.pin_and_build(pytorch_prs=5)
    assert first == {"torch": git(github.pytorch, "rev-parse", "HEAD"), "triton": github.pins["triton_commit"]}

    assert builder.pin_and_build(pytorch_prs=5, pytorch=first["torch"], triton="main") == {}
    assert builder.wheels() == ["torch", "triton"]

    github.open_pytorch_pull_request("pytorch/pytorch/pull/5", {"features/patch": "amended"})
    assert "torch" in builder.pin_and_build(pytorch_prs=5)
    commit(github.xpu_ops, {"kernel": "new"})
    assert list(builder.pin_and_build(pytorch_prs=5, xpu_ops="main")) == ["torch"]
    triton = commit(github.triton, {"pass": "new"})
    assert builder.pin_and_build(pytorch_prs=5, triton="main") == {"triton": triton}


def test_every_param_of_a_reusable_build_is_in_its_key_or_chooses_the_source():
    chooses_the_source = {"pytorch", "merge_base", "xpu_ops", "pytorch_prs", "triton", "github"}
    pinned = {"pytorch_commit", "xpu_ops_commit", "nightly_version"}
    for name in ("pytorch-build", "triton-build"):
        suite = load_suite(name)

        assert set(suite["params"]) - chooses_the_source - pinned == set(suite["prepare"]["key"])


def test_what_can_change_under_one_name_is_never_reused(builder, github, tmp_path):
    checkout = shutil.copytree(github.pytorch, tmp_path / "checkout")
    for _ in range(2):
        assert "torch" in builder.pin_and_build(checkout=checkout, triton="none")

    assert builder.pin_and_build(code=1, only_build={"checkout": checkout}, triton="none") == {}
    assert "not the source that pytorch-source pinned" in builder.farm.out("logs", "last", "pytorch-build")


def test_a_branch_of_triton_is_pinned_or_else_keeps_the_build_from_being_reused(builder, github):
    commit(github.pytorch, {".ci/docker/ci_commit_pins/triton-xpu.txt": "main"})
    builder.add_agent()
    runs = [
        {"id": f"{target}-{triton}", "suite": "pytorch-source", "params": {"target": target, "triton": triton}}
        for target in ("xpu", "cuda")
        for triton in ("main", "pinned")
    ]

    builder.farm.submit(json.dumps({"params": builder.params, "runs": runs}, default=str), "--wait")

    assert {run["id"]: run["outputs"].get("source_triton") for run in builder.farm.json("show", "last")["runs"]} == {
        "xpu-main": github.pins["triton_commit"],
        "xpu-pinned": None,
        "cuda-main": None,
        "cuda-pinned": "pinned",
    }


def test_builds_after_a_run_that_only_resolves_have_its_commit(builder, github):
    pull = git(github.pytorch, "rev-parse", "HEAD")
    commit(github.pytorch, {"features/later": "later"})
    builder.add_agent()
    runs = [
        {"id": "source", "suite": "pytorch-build", "params": {"stage": "resolve", "pytorch": pull}},
        {"suite": "pytorch-build", "needs": "source", "params": {"target": "cuda"}},
    ]

    builder.farm.submit(json.dumps({"params": builder.params, "runs": runs}, default=str), "--wait")

    assert builder.built_with()["commit"] == pull
    assert CUDA_TRITON[:8] in builder.artifact("pytorch_triton-*.whl").name


def test_tritons_patches_that_do_not_fit_are_named(builder, github):
    github.pin_pytorch_in_triton()
    commit(github.triton, {"scripts/patch-pytorch.sh": "exit 1"})

    builder.pin_and_build(pytorch="triton", triton="main", pytorch_prs="triton", code=1)

    assert "patch-pytorch.sh fails on this PyTorch" in builder.farm.out("logs", "last", "--run", "source")


def test_a_bisection_searches_the_repository_that_the_job_names(builder, github):
    farm = builder.farm
    builder.add_agent()
    farm.suite("check", '! grep -q "$HARROW_PARAM_TRITON_COMMIT" "$SCRATCH/bad"', params={"triton_commit": ""})
    params = {"triton": "main", "source_repository": "intel/intel-xpu-backend-for-triton"}
    runs = [{"id": "source", "suite": "pytorch-source"}, {"suite": "check", "needs": "source", "retries": 0}]
    job = json.dumps({"name": "nightly", "params": builder.params | params, "runs": runs}, default=str)
    farm.submit(job, "--wait")
    _, *bad = (commit(github.triton, {"pass": str(number)}) for number in range(3))
    farm.write("scratch/bad", "\n".join(bad))
    farm.submit(job, "--wait", code=1)

    (search,) = farm.json("bisect", "nightly")["searches"]

    assert search["culprit"] == bad[0]
