"""How the dynamo suites install themselves, with local repositories in place of GitHub and a pip that only records."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from stand_ins.dynamo import add_harness, harness_calls, installers, push_suites, settings
from stand_ins.public import unreachable_url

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
def pins(bare_farm, tmp_path):
    """Adds an agent that finds GitHub in a folder, where each repository has moved on from its pinned commit."""
    farm, pins = bare_farm, {}
    add_harness(tmp_path / "github/pytorch/pytorch.git")
    farm.write("github/pytorch/benchmark.git/torchbenchmark/__init__.py", "")
    farm.write("github/pytorch/benchmark.git/install.py", INSTALL_MODELS)
    farm.write("github/pytorch/pytorch.git/benchmarks/dynamo/torchbench.yaml", "canary_models:\n  - torchrec_dlrm\n")
    for name, (home, module) in HOMES.items():
        package = farm.write(f"github/{home}.git/PACKAGE", f"{module} pinned")
        pins[f"{name}_commit"] = commit(package.parent)
        package.write_text(f"{module} newer")
        commit(package.parent)
    variables = {
        "PATH": f"{installers(tmp_path / 'bin')}:{farm.environment['PATH']}",
        "GIT_ALLOW_PROTOCOL": "file:http",
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{tmp_path.as_uri()}/github/.insteadOf",
        "GIT_CONFIG_VALUE_0": "https://github.com/",
    }
    farm.add_agent("a1", variables=variables)
    farm.suite("build", BUILD, params={"wheels": "", "tag": TAG}, artifacts=["dist/*.whl"])
    push_suites(farm, all=["m"])
    return pins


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
    first, *later = map(json.loads, farm.lines("pip"))
    assert first["arguments"][-1].endswith(f"/build/dist/torch-9.9-{TAG}-none-any.whl")
    assert {"cmake", "ninja"} <= set(later[0]["arguments"])
    assert {call["constraints"] for call in later} == {"torch==9.9\n"}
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


def test_torchbench_installs_the_harnesss_canaries_too(bare_farm, pins):
    bare_farm.submit(JOB.format(suite="torchbench"), "--wait", *settings(**pins, no_skip="true"))

    assert bare_farm.lines("models") == ["--continue_on_fail", "--continue_on_fail --canary torchrec_dlrm"]


def test_sources_come_from_the_mirror_and_its_outage_does_not_fail_the_job(bare_farm, pins, tmp_path):
    job, params = JOB.format(suite="huggingface"), settings(**pins_of("huggingface", pins))
    mirror = (tmp_path / "github").rename(tmp_path / "mirror")

    with unreachable_url() as url:
        bare_farm.submit(job, "--wait", *params, *settings(github=url), code=3)
    assert "because of the network" in bare_farm.out("logs", "last", "--prepare")

    bare_farm.submit(job, "--wait", *params, *settings(github=mirror.as_uri()))


def test_the_harness_comes_from_the_source_that_was_built(bare_farm, pins, tmp_path):
    bare_farm.write("patched/benchmarks/dynamo/huggingface.py", "raise SystemExit('the patched harness')")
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
