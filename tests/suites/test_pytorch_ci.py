"""The packages and variables that the build and the dynamo suites share with PyTorch's own CI. pip only records."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from suite_runner import Suite

PIP = """
import os, pathlib, sys
with open(os.environ["RECORD"], "a") as record:
    print(*sys.argv[1:], sep="\\n", file=record)
if any(word.startswith("tbb;") for word in sys.argv):
    pathlib.Path(sys.prefix, "lib/libtbb.so.12").touch()
"""
# Found before the real one, which would install the real pip.
VENV = """
import subprocess, sys
subprocess.check_call([sys.executable, "-I", "-m", "venv", "--without-pip", sys.argv[1]])
"""
TORCH = """
from types import SimpleNamespace as Namespace
__version__ = "1"
version = Namespace(cuda=None, hip="7")
cuda = Namespace(is_available=lambda: True)
backends = Namespace(cudnn=Namespace(version=lambda: 1))
"""
HARNESS = "import json, os; json.dump(dict(os.environ), open(os.environ['HARROW_RESULTS'], 'w'))"
AMD_VARIABLES = {
    "HSA_CO_DMACOPY_SIZE": "1073741824",
    "TORCHINDUCTOR_COMPILE_THREADS": "16",
    "TORCHINDUCTOR_COMPILE_WORKER_WAIT_TIMEOUT": "300",
}


def write(folder: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def repository(folder: Path, files: dict[str, str]) -> Path:
    git = ["git", "-C", str(write(folder, files)), "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init", "--initial-branch=main"], ["add", "--all"], ["commit", "--no-gpg-sign", "-m", "All"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    return folder


class Host:
    def __init__(self, root: Path) -> None:
        self.root = root
        modules = {f"{name}.py": "__version__ = '1'" for name in ("torchvision", "torchaudio", "transformers")}
        modules |= {"torch.py": TORCH, "torch-1.dist-info/METADATA": "Name: torch\nVersion: 1\n", "venv.py": VENV}
        modules |= {"pip/__init__.py": "__version__ = '1'", "pip/__main__.py": PIP}
        programs = write(root / "bin", dict.fromkeys(("c++", "nvcc"), "#!/bin/sh\necho 1.2.3\n"))
        for program in programs.iterdir():
            program.chmod(0o755)
        (programs / "python3").symlink_to(sys.executable)
        for folder in ("env", "work"):
            (root / folder).mkdir()
        harrow = {name: str(root / name.lower()) for name in ("ENV", "CACHE", "INPUTS", "RESULTS", "OUTPUTS")}
        harrow |= {"VERSIONS": os.devnull, "VENDOR": "cpu", "MODEL": "m"}
        self.variables = {f"HARROW_{name}": value for name, value in harrow.items()} | {
            "PATH": f"{programs}:/usr/bin:/bin",
            "PYTHONPATH": str(write(root / "modules", modules)),
            "RECORD": str(root / "record"),
        }

    def run(self, name: str, **params: object) -> subprocess.CompletedProcess[str]:
        """Prepares the suite, which must pass, and runs a task."""
        suite = Suite(name)
        params = suite.spec["params"] | {"github": (self.root / "github").as_uri()} | params
        variables = self.variables | {"HARROW_SUITE_DIR": str(suite.folder)}
        for param, value in params.items():
            variables[f"HARROW_PARAM_{param.upper()}"] = str(value).lower() if isinstance(value, bool) else str(value)
        variables |= {f"HARROW_AXIS_{axis.upper()}": values[0] for axis, values in suite.spec.get("axes", {}).items()}

        def execute(command: list[str]) -> subprocess.CompletedProcess[str]:
            words = [str(suite.folder / command[0]), *command[1:]]
            return subprocess.run(
                words, cwd=self.root / "work", env=variables, capture_output=True, text=True, timeout=120
            )

        prepared = execute(suite.spec["prepare"]["command"])
        assert prepared.returncode == 0, prepared.stderr
        return execute(suite.spec["command"])

    def measure(self, name: str, *wheels: str) -> dict[str, str]:
        """Runs a dynamo suite on a build with these other wheels, and returns the harness's variables."""
        write(self.root / "inputs/build/dist", {f"{wheel}-1-py3-none-any.whl": "" for wheel in ("torch", *wheels)})
        checkout = write(self.root / "pytorch", {f"benchmarks/dynamo/{name}.py": HARNESS})
        for home in ("pytorch/benchmark", "huggingface/transformers"):
            repository(self.root / "github" / home, {"install.py": ""})
        pins = {"transformers_commit": "main", "torchbench_commit": "main", "libraries": "torchbench"}
        finished = self.run(name, checkout=checkout, **pins)
        assert finished.returncode == 0, finished.stderr
        return json.loads((self.root / "results").read_text())

    def requested(self) -> set[str]:
        return set((self.root / "record").read_text().splitlines())


@pytest.fixture
def host(tmp_path: Path) -> Host:
    return Host(tmp_path)


@pytest.mark.parametrize(
    ("script", "variables", "is_installed"),
    [
        ("gen_cupti_stubs.py", {}, True),
        ("gen_cupti_stubs.py", {"LIBCLANG_PATH": "/opt/libclang.so"}, False),
        ("another.py", {}, False),
    ],
)
def test_a_cuda_build_gets_libclang_if_its_source_parses_cuptis_header(host, script, variables, is_installed):
    checkout = repository(host.root / "pytorch", {f"tools/{script}": ""})
    host.variables |= variables

    finished = host.run("pytorch-build", target="cuda", triton="none", checkout=checkout)

    assert "expected one wheel of torch" in finished.stderr, "this pip makes none"
    assert ("libclang" in host.requested()) == is_installed


def test_models_are_timed_with_opt_einsum(host):
    host.measure("huggingface")

    assert "opt-einsum" in host.requested()


@pytest.mark.parametrize("built", [("torchrec", "fbgemm_gpu"), ()])
def test_a_built_torchrec_and_fbgemm_get_their_packages_and_tbb(host, built):
    variables = host.measure("torchbench", "torchvision", "torchaudio", *built)

    assert (host.requested() >= {"pyre-extensions", "tabulate==0.9.0", "tensordict==0.10.0"}) == bool(built)
    assert Path(variables.get("LD_PRELOAD", "none")).resolve().name == ("libtbb.so.12" if built else "none")


@pytest.mark.parametrize("own", [{}, dict.fromkeys(AMD_VARIABLES, "7")])
def test_amd_cards_get_the_workarounds_for_rocm_unless_the_agent_has_its_own(host, own):
    host.variables |= {"HARROW_VENDOR": "amd"} | own

    assert host.measure("huggingface").items() >= (AMD_VARIABLES | own).items()


def test_other_devices_get_no_workarounds_for_rocm(host):
    assert not host.measure("huggingface").keys() & AMD_VARIABLES.keys()
