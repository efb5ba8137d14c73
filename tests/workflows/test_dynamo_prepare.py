"""How the dynamo suites install themselves, with local repositories in place of GitHub and a pip that only records."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from stand_ins.dynamo import (
    add_harness,
    add_torchbench_models,
    add_xpu_ops,
    harness_calls,
    installers,
    list_models,
    push_suites,
    settings,
    torch_module,
)
from stand_ins.public import unreachable_url

from support import hosts

# For each param that pins one: the repository, and the module that it installs.
HOMES = {
    "pytorch": ("pytorch/pytorch", None),
    "vision": ("pytorch/vision", "torchvision"),
    "audio": ("pytorch/audio", "torchaudio"),
    "torchbench": ("pytorch/benchmark", None),
    "transformers": ("huggingface/transformers", "transformers"),
    "timm": ("huggingface/pytorch-image-models", "timm"),
}
BUILD = 'mkdir dist; for name in $HARROW_PARAM_WHEELS; do echo >"dist/$name-9.9-$HARROW_PARAM_TAG-none-any.whl"; done'
BUILD += '; [ ! -f "$SCRATCH/torch.zip" ] || cp "$SCRATCH/torch.zip" dist/torch-*.whl'
CUDA_PACKAGES = """
    PYTORCH_EXTRA_INSTALL_REQUIREMENTS = {
        "12.6": "cuda-libraries==12.6",
        "12.8": ("cuda-libraries==12.8; platform_system == 'Linux' | " "cudnn==9.10"),
    }
    raise SystemExit("this script is only to be read")
"""
LOAD_CUDA = """
try:
    import cuda_libraries
except ImportError:
    raise OSError("libcudart.so.12: cannot open shared object file") from None
"""
INSTALL_MODELS = "import os, sys; print(*sys.argv[1:], file=open(os.environ['SCRATCH'] + '/models', 'a'))"
TAG = f"cp3{sys.version_info.minor}"
JOB = """
    params: {{wheels: torch}}
    runs:
      - {{id: build, suite: build}}
      - {{id: e2e, suite: {suite}, needs: build}}
"""


def commit(repository: Path) -> str:
    git = ["git", "-C", str(repository), "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "test"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


@pytest.fixture
def host():
    """The kind of stand-in GPU host, or None for a CPU slot."""


@pytest.fixture
def pins(bare_farm, host, tmp_path):
    """Adds an agent that finds GitHub in a folder, where each repository has moved on from its pinned commit."""
    farm, pins, github = bare_farm, {}, tmp_path / "github"
    pytorch = add_harness(github / "pytorch/pytorch.git")
    list_models(pytorch, "m")
    add_torchbench_models(github / "pytorch/benchmark.git", "m")
    farm.write("github/pytorch/benchmark.git/install.py", INSTALL_MODELS)
    farm.write("github/pytorch/benchmark.git/requirements.txt", "transformers==torchbenchs\n")
    for name, text in {
        "benchmarks/dynamo/torchbench.yaml": "canary_models:\n  - torchrec_dlrm\n",
        ".ci/docker/ci_commit_pins/huggingface-requirements.txt": "transformers==5.10.1\nsoxr==0.5.0\n",
        ".github/scripts/generate_binary_build_matrix.py": CUDA_PACKAGES,
        "third_party/xpu.txt": commit(add_xpu_ops(github / "intel/torch-xpu-ops.git", ["intels_own"])),
    }.items():
        farm.write(pytorch / name, text)
    for name, (home, module) in HOMES.items():
        package = farm.write(f"github/{home}.git/PACKAGE", f"{module} pinned")
        pins[f"{name}_commit"] = commit(package.parent)
        package.write_text(f"{module} newer")
        commit(package.parent)
    gpus = (host or hosts.Host)(tmp_path / "host")
    variables = {
        "PATH": f"{installers(tmp_path / 'bin')}:{gpus.variables['PATH']}",
        "GIT_ALLOW_PROTOCOL": "file:http",
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{tmp_path.as_uri()}/github/.insteadOf",
        "GIT_CONFIG_VALUE_0": "https://github.com/",
    }
    if host:
        farm.add_agent("a1", *gpus.options, variables=gpus.variables | variables, slots=0)
    else:
        farm.add_agent("a1", variables=variables)
    farm.suite("build", BUILD, params={"wheels": "", "tag": TAG}, artifacts=["dist/*.whl"])
    push_suites(farm)
    return pins


def build_for_a_card(farm, preamble="", **runtimes):
    with zipfile.ZipFile(farm.scratch / "torch.zip", "w") as wheel:
        wheel.writestr("torch/__init__.py", preamble + torch_module("9.9", **runtimes))
        wheel.writestr("torch/version.py", f"cuda = {runtimes.get('cuda')!r}")


def pip_calls(farm):
    return [json.loads(line) for line in farm.lines("pip")]


def requested(farm):
    """All that pip was given, on its command line or in a file."""
    return {word for call in pip_calls(farm) for word in call["arguments"] + call["requirements"]}


def pins_of(suite, pins):
    names = {"huggingface": ["pytorch", "transformers"], "timm_models": ["pytorch", "vision", "timm"]}.get(suite, HOMES)
    return {f"{name}_commit": pins[f"{name}_commit"] for name in names}


def recorded_versions(farm):
    return {line for line in farm.out("logs", "last", "--prepare").splitlines() if "=" in line}


@pytest.mark.parametrize(
    ("suite", "libraries"),
    [
        ("huggingface", ["transformers"]),
        ("timm_models", ["torchvision", "timm"]),
        ("torchbench", ["torchvision", "torchaudio"]),
    ],
)
def test_a_suite_installs_the_built_wheel_and_its_pinned_libraries_once(bare_farm, pins, suite, libraries):
    farm = bare_farm
    options = ["--wait", *settings(**pins_of(suite, pins), no_skip="true")]

    farm.submit(JOB.format(suite=suite), *options)

    assert recorded_versions(farm) >= {"torch=9.9", *(f"{library}=pinned" for library in libraries)}
    [host] = farm.json("show", "last")["hosts"]
    assert host["package_versions"].items() >= {(f"{suite}/{name}", pin) for name, pin in pins_of(suite, pins).items()}
    first, *later = pip_calls(farm)
    assert first["arguments"][-1].endswith(f"/build/dist/torch-9.9-{TAG}-none-any.whl")
    assert {"cmake<4", "ninja"} <= set(later[0]["arguments"])
    assert {call["constraints"] for call in later} == {"torch==9.9\nsetuptools<81\n"}
    assert all(any(word.startswith("numpy==1.26.4;") for word in later[at]["arguments"]) for at in (0, -1))
    assert (requested(farm) >= {"accelerate", "soxr==0.5.0"}) == (suite != "timm_models")
    assert "transformers==5.10.1" not in requested(farm), "the param transformers_commit decides"
    assert (farm.scratch / "models").exists() == harness_calls(farm)[0]["finds_torchbench"] == (suite == "torchbench")

    farm.submit(JOB.format(suite=suite), *options)

    assert len(farm.lines("pip")) == 1 + len(later)
    assert farm.lines("conda") == []


def test_a_wheel_for_another_python_than_the_hosts_gets_that_python_from_conda(bare_farm, pins):
    params = settings(**pins_of("huggingface", pins), tag="cp399")

    bare_farm.submit(JOB.format(suite="huggingface"), "--wait", *params)

    assert bare_farm.lines("conda")[0].endswith("conda-forge python=3.99 pip")


def test_a_nightlys_vision_and_audio_are_not_built_from_source(bare_farm, pins):
    params = settings(**pins | {"vision_commit": "", "audio_commit": "", "wheels": "torch torchvision torchaudio"})
    params += settings(no_skip="true")

    bare_farm.submit(JOB.format(suite="torchbench"), "--wait", *params)

    assert recorded_versions(bare_farm) >= {"torchvision=9.9", "torchaudio=9.9"}


@pytest.mark.parametrize(
    ("params", "wheels", "last"),
    [
        ({}, "torch triton torchrec fbgemm_gpu", ["fbgemm_gpu", "torchrec", "triton"]),
        ({"baselines": "lts"}, "torch pytorch_triton_xpu torchrec", ["pytorch_triton_xpu"]),
    ],
)
def test_torchbench_installs_its_canaries_and_then_the_builds_wheels_over_what_they_brought(
    bare_farm, pins, params, wheels, last
):
    farm = bare_farm

    farm.submit(JOB.format(suite="torchbench"), "--wait", *settings(**pins, **params, wheels=wheels))

    assert farm.lines("models") == ["--continue_on_fail", "--continue_on_fail --canary torchrec_dlrm"]
    assert "transformers==torchbenchs" in requested(farm)
    assert any(word.endswith("/transformers") for word in requested(farm)) == (not params)
    first, *later = [call["arguments"] for call in pip_calls(farm)]
    assert not any("/torchrec-" in word for word in first)
    assert sorted(Path(word).name.split("-")[0] for call in later for word in call if word.endswith(".whl")) == last
    assert ("fbgemm-gpu-nightly" in requested(farm)) == ("torchrec" in last)


@pytest.mark.parametrize("host", [hosts.a100])
def test_a_host_without_the_toolkit_gets_the_libraries_that_pytorch_names_or_is_left_out(bare_farm, pins):
    farm, job, params = bare_farm, JOB.format(suite="huggingface"), settings(**pins_of("huggingface", pins))
    build_for_a_card(farm, LOAD_CUDA, cuda="12.8")

    farm.submit(job, "--wait", *params)

    assert requested(farm) >= {"cuda-libraries==12.8; platform_system == 'Linux'", "cudnn==9.10"}
    assert farm.json("show", "last")["hosts"][0]["package_versions"]["huggingface/cudnn"] == "91002"

    build_for_a_card(farm, LOAD_CUDA, cuda="12.7")

    farm.submit(job, "--wait", *params, code=3)

    assert "lacks a library of CUDA" in farm.out("logs", "last", "--prepare")


def test_without_a_built_source_the_overlay_is_that_of_the_torch_xpu_ops_that_pytorch_pins(bare_farm, pins, tmp_path):
    commit(add_xpu_ops(tmp_path / "github/intel/torch-xpu-ops.git", ["newer"]))
    params = settings(**pins_of("timm_models", pins), overlay="xpu-ops")

    bare_farm.submit(JOB.format(suite="timm_models"), "--wait", *params)

    assert [call["only"] for call in harness_calls(bare_farm)] == ["intels_own"]


def test_sources_come_from_the_mirror_and_its_outage_does_not_fail_the_job(bare_farm, pins, tmp_path):
    job, params = JOB.format(suite="huggingface"), settings(**pins_of("huggingface", pins))
    mirror = (tmp_path / "github").rename(tmp_path / "mirror")

    with unreachable_url() as url:
        bare_farm.submit(job, "--wait", *params, *settings(github=url), code=3)
    assert "because of the network" in bare_farm.out("logs", "last", "--prepare")

    bare_farm.submit(job, "--wait", *params, *settings(github=mirror.as_uri()))


def test_the_harness_comes_from_the_source_that_was_built(bare_farm, pins, tmp_path):
    bare_farm.write("patched/benchmarks/dynamo/huggingface.py", "raise SystemExit('the patched harness')")
    list_models(tmp_path / "patched", "m")
    pack = f"{BUILD}; tar -czf source.tar.gz -C '{tmp_path}/patched' benchmarks"
    bare_farm.suite("build", pack, params={"wheels": "", "tag": TAG}, artifacts=["dist/*.whl", "source.tar.gz"])

    bare_farm.submit(JOB.format(suite="huggingface"), "--wait", *settings(**pins_of("huggingface", pins)), code=1)

    assert "the patched harness" in bare_farm.out("logs", "last", "m")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"transformers_commit": ""}, "the param transformers_commit is not set"),
        ({"transformers_commit": "--upload-pack=false"}, "the param transformers_commit must be a commit or a tag"),
        ({"transformers_commit": "0" * 40}, f"could not fetch {'0' * 40} from https://github.com/huggingface/"),
        ({"wheels": "torchvision"}, "there is no PyTorch to test"),
    ],
)
def test_what_is_missing_is_named(bare_farm, pins, change, cause):
    params = settings(**pins_of("huggingface", pins) | change)

    bare_farm.submit(JOB.format(suite="huggingface"), "--wait", *params, code=1)

    assert cause in bare_farm.out("logs", "last", "--prepare")
