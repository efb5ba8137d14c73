"""The suite pytorch-build, with the real git and pip, on a stand-in PyTorch."""

import ast
import json
import os
import tarfile
import zipfile

import pytest
from stand_ins.build import (
    CUDA_TRITON,
    PINS,
    XPU_OPS,
    add_compilers,
    commit,
    git,
    stand_in_checkout,
    stand_in_python,
    write_files,
)
from stand_ins.programs.stand_in_backend import write_torch_wheel, write_wheel
from stand_ins.public import GitHub, offline_index, quick_python3, unreachable_url

from support.environment import REPOSITORY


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
        farm.run("suite", "push", REPOSITORY / "deploy/suites/pytorch-build")

    def add_agent(self, **variables):
        self.farm.add_agent("builder", variables=offline_index(self.farm.root) | variables)

    def build(self, code=0, **params):
        """Returns the log."""
        if not self.farm.agents:
            self.add_agent()
        job = {"runs": [{"id": "build", "suite": "pytorch-build", "retries": 0, "params": self.params | params}]}
        self.farm.submit(json.dumps(job, default=str), "--wait", code=code)
        return self.farm.out("logs", "last", "pytorch-build")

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
    release = commit(github.pytorch, {"requirements.txt": "needed_to_build\n"})
    git(github.pytorch, "checkout", "--quiet", "main")
    pinned = git(github.xpu_ops, "rev-parse", "HEAD")
    commit(github.xpu_ops, {"newer": "than the pin"})
    packages = ("needed_to_build", "cmake", "ninja", "wheel", "setuptools", "pybind11", "mkl_static", "mkl_include")
    write_files(tmp_path, {"oneapi/setvars.sh": "false; export STAND_IN_ONEAPI=sourced$UNSET"})
    add_compilers(tmp_path / "bin")
    builder.add_agent(
        **offline_index(tmp_path, *packages),
        PATH=f"{quick_python3(tmp_path / 'bin')}:{os.environ['PATH']}",
        ONEAPI_ROOT=str(tmp_path / "oneapi"),
        GIT_ALLOW_PROTOCOL="file",
    )

    log = builder.build(pytorch="release/2.5", python="auto", abi=0, werror=1)

    assert builder.outputs() == PINS | {"pytorch_commit": release, "xpu_ops_commit": pinned, "pytorch_prs": "none"}
    assert builder.wheels() == ["pytorch_triton_xpu", "torch"]
    wanted = {"target": "xpu", "abi": "0", "werror": "1", "commit": release, "xpu_ops": pinned, "oneapi": "sourced"}
    assert builder.built_with().items() >= wanted.items()
    assert "needed_to_build-999" in log.replace("needed-to-build", "needed_to_build")
    assert "stand-in built with" in builder.artifact("environment.txt").read_text()


def test_it_builds_a_checkout_with_its_edits_and_leaves_it_untouched(builder, checkout):
    write_files(checkout, {"features/base": "edited", "build/CMakeCache.txt": "stale"})
    before = snapshot(checkout)

    builder.build(checkout=checkout, target="cuda", cuda_arch="8.0;9.0+PTX")

    assert snapshot(checkout) == before
    assert builder.built_with().items() >= {"target": "cuda", "cuda_arch": "8.0;9.0+PTX", "features": "edited"}.items()
    assert builder.outputs()["triton_commit"] == CUDA_TRITON
    assert builder.wheels() == ["pytorch_triton", "torch"]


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
    pins = {"huggingface-requirements.txt": "transformers==5.10.1\nsoxr==0.5.0\n", "torchbench.txt": "moved\n"}
    write_files(checkout / ".ci/docker/ci_commit_pins", pins)
    write_files(checkout / XPU_OPS, {".github/ci_commit_pins/torchbench.txt": "intels\n"})

    builder.build(checkout=checkout, stage="resolve", target="cuda")
    for_cuda = builder.outputs()
    builder.build(checkout=checkout, stage="resolve", triton="abc123")

    assert (for_cuda["transformers_commit"], for_cuda["torchbench_commit"]) == ("v5.10.1", "moved")
    assert "audio_commit" not in for_cuda
    assert builder.outputs().items() >= {"torchbench_commit": "intels", "triton_commit": "abc123"}.items()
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

    log = builder.build(pytorch="nightly_wheel", torch_index=wheels.as_uri())

    assert f"--index-url={wheels.as_uri()}" in log
    assert builder.wheels() == ["pytorch_triton_xpu", "torch", "torchaudio", "torchvision"]
    assert builder.outputs().items() >= (PINS | {"pytorch_commit": nightly}).items()

    write_torch_wheel(wheels, "2.6.0.dev2+xpu", {"target": "xpu", "commit": "0" * 40})
    builder.build(pytorch="nightly_wheel", nightly_version=builder.outputs()["nightly_version"])
    assert builder.outputs()["pytorch_commit"] == nightly


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("fails", "expected ';' before '}' token"),
        ("finds_no_toolkit", "the wheel has no XPU support"),
        ("ignores_abi", "ignored _GLIBCXX_USE_CXX11_ABI=0"),
    ],
)
def test_a_build_that_is_not_what_was_asked_for_fails(builder, checkout, fault, message):
    builder.add_agent(STAND_IN_BUILD=fault)

    assert message in builder.build(checkout=checkout, abi=0, code=1)


def test_no_param_can_become_an_option_or_a_command(builder):
    for name in (
        *("pytorch", "target", "cuda_arch", "abi", "werror", "xpu_ops", "pytorch_prs", "triton", "stage"),
        *("checkout", "torch_index", "github", "pytorch_commit", "xpu_ops_commit", "nightly_version", "merge_base"),
    ):
        log = builder.build(**{name: "--upload-pack=false"}, code=1)

        assert log.startswith(f"build: the param {name} is '--upload-pack=false', but must be")


@pytest.mark.parametrize(("answer", "code"), [("True", 1), ("_C._GLIBCXX_USE_CXX11_ABI", 0)])
def test_abi_0_is_refused_before_compiling_if_the_source_has_none(builder, checkout, answer, code):
    commit(checkout, {"torch/__init__.py": f'def compiled_with_cxx11_abi():\n    """Doc."""\n    return {answer}\n'})

    log = builder.build(checkout=checkout, abi=0, target="cpu", code=code)

    assert ("has no ABI 0" in log, "pip wheel" in log) == (bool(code), not code)


def test_a_host_without_the_compiler_is_left_out_and_another_builds(builder, checkout, tmp_path):
    farm = builder.farm
    builder.add_agent(CXX="no-such-c++")
    job = {"params": builder.params | {"checkout": checkout}, "runs": [{"suite": "pytorch-build"}]}

    farm.submit(json.dumps(job, default=str), "--wait", code=3)

    assert "no-such-c++ is not on the agent's PATH" in farm.out("logs", "last", "--prepare")
    builder.build(checkout=checkout, stage="resolve")

    farm.add_agent("equipped", variables=offline_index(tmp_path))
    farm.submit(json.dumps(job, default=str), "--wait")

    assert farm.json("results", "last")[0]["agent"] == "equipped"


def test_a_network_failure_is_not_blamed_on_the_source(builder):
    with unreachable_url() as url:
        assert "exited with 75" in builder.build(github=url, code=3)
