"""No param of a shipped suite becomes a command or an option. Nothing here can reach a network."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from suite_runner import DEPLOY, Suite

SUITES = sorted(path.parent.name for path in DEPLOY.glob("suites/*/suite.yaml"))
RECORDER = Path(__file__).with_name("stand_ins") / "recorder.sh"
# The only real programs on the PATH. The shell's side of an injection needs none.
TOOLS = ("bash", "cat", "chmod", "cp", "dirname", "env", "grep", "head", "ln", "mkdir", "realpath", "sed", "tee")
OPTION = "--upload-pack=injected"


class Bench:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.injected = root / "injected"
        self.record = root / "record"
        (root / "bin").mkdir()
        for name in TOOLS:
            (root / "bin" / name).symlink_to(shutil.which(name) or name)
        for name in ("git", "python3", "python3.11"):
            (root / "bin" / name).symlink_to(RECORDER)
        (root / "bin/reboot").write_text(f"#!/bin/sh\n: >{self.injected}\n")
        (root / "bin/reboot").chmod(0o755)
        harnesses = [f"checkout/benchmarks/dynamo/{name}.py" for name in SUITES]
        others = ["checkout/alt_e2eshark/run.py", "checkout/.ci/docker/requirements-ci.txt"]
        for file in (*harnesses, *others, "inputs/build/dist/torch-2-py3-none-any.whl"):
            (root / file).parent.mkdir(parents=True, exist_ok=True)
            (root / file).touch()

    def hostile_values(self) -> list[str]:
        command = f"$(>{self.injected})"
        # For arithmetic and eval; for the same behind a check of its start; for git and pip; and as a program.
        return [f"a[{command}]", f"file:///x;{command}'{command}'", OPTION, str(self.root / "bin/reboot")]

    def run(self, suite: Suite, **chosen: str) -> tuple[bool, str]:
        """Prepares, and if that passes runs a model. Returns whether it got that far, and the output."""
        nowhere = (self.root / "nowhere").as_uri()
        sound = {"github": nowhere, "harness_repository": nowhere, "iree_links": nowhere, "iree": "3"}
        sound |= {"target": "cpu", "stage": "resolve", "harness_ref": "0" * 40}
        sound |= {name: "v1" for name in suite.spec["params"] if name.endswith("_commit") and "lists" in suite.spec}
        sound |= {"harness_commit": ""}
        if suite.spec["name"].startswith("xpu-"):
            sound |= {"checkout": str(self.root / "checkout"), "vision_commit": "v1"}
        work = Path(tempfile.mkdtemp(dir=self.root))
        variables = self._variables(suite, work)
        for name, default in suite.spec["params"].items():
            value = str(default).lower() if isinstance(default, bool) else str(default)
            variables[f"HARROW_PARAM_{name.upper()}"] = (sound | chosen).get(name, value)

        def execute(command: list[str]) -> subprocess.CompletedProcess[str]:
            words = [str(suite.folder / word) if word.startswith("./") else word for word in command]
            return subprocess.run(words, cwd=work, env=variables, input="", capture_output=True, text=True, timeout=120)

        if "prepare" in suite.spec and (prepared := execute(suite.spec["prepare"]["command"])).returncode:
            return False, prepared.stderr
        return True, execute(suite.spec["command"]).stderr

    def _variables(self, suite: Suite, work: Path) -> dict[str, str]:
        (work / "env").mkdir()
        harrow = {name: str(work / name.lower()) for name in ("ENV", "CACHE", "RESULTS", "OUTPUTS", "VERSIONS")}
        harrow |= {"SUITE_DIR": str(suite.folder), "INPUTS": str(self.root / "inputs"), "MODEL": "m"}
        harrow |= {"VENDOR": "cpu", "ARCH": "gfx942", "DEVICE": "cpu0"}
        harrow |= {f"AXIS_{name.upper()}": values[0] for name, values in suite.spec.get("axes", {}).items()}
        return {f"HARROW_{name}": value for name, value in harrow.items()} | {
            "PATH": str(self.root / "bin"),
            "PIP_NO_INDEX": "1",
            "RECORD": str(self.record),
            "CHECKOUT": str(self.root / "checkout"),
            "REAL_PYTHON": sys.executable,
        }


@pytest.mark.parametrize("name", SUITES)
def test_no_param_becomes_a_command_or_an_option(tmp_path: Path, name: str) -> None:
    bench, suite = Bench(tmp_path), Suite(name)
    # Or a hostile value might never be reached.
    is_prepared, output = bench.run(suite)
    assert is_prepared, output

    for param in suite.spec["params"]:
        for value in bench.hostile_values():
            bench.run(suite, **{param: value})

            assert not bench.injected.exists(), f"{param}={value}"
            assert OPTION not in bench.record.read_text().splitlines(), f"{param}={value}"
