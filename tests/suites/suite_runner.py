"""Runs a suite's commands as the agent does, so that suites can be tested without a farm."""

import json
import os
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

DEPLOY = Path(__file__).resolve().parents[2] / "deploy"

_PREPARE_TIMEOUT_SECONDS = 3600
_TASK_TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class Finished:
    exit_code: int
    log: str
    versions: dict[str, str]
    rows: list[dict[str, Any]]

    @property
    def row(self) -> dict[str, Any]:
        assert len(self.rows) == 1, self.log
        return self.rows[0]


class Suite:
    def __init__(self, name: str) -> None:
        self.folder = DEPLOY / "suites" / name
        self.spec = yaml.safe_load((self.folder / "suite.yaml").read_text())

    def prepare(
        self, env: Path, *, vendor: str = "cpu", inherited: Mapping[str, str] | None = None, **params: str
    ) -> Finished:
        env.mkdir()
        variables = {**(inherited or {}), **self._variables(env, vendor, params)}
        return self._execute(self.spec["prepare"]["command"], variables, _PREPARE_TIMEOUT_SECONDS)

    def run(
        self, env: Path, model: str, *, vendor: str = "cpu", inherited: Mapping[str, str] | None = None, **axes: str
    ) -> Finished:
        variables = {**(inherited or {}), **self._variables(env, vendor, {}), "HARROW_MODEL": model}
        for name, values in self.spec["axes"].items():
            variables[f"HARROW_AXIS_{name.upper()}"] = axes.get(name, values[0])
        return self._execute(self.spec["command"], variables, _TASK_TIMEOUT_SECONDS)

    def _variables(self, env: Path, vendor: str, params: Mapping[str, str]) -> dict[str, str]:
        variables = {"HARROW_SUITE_DIR": str(self.folder), "HARROW_ENV": str(env), "HARROW_VENDOR": vendor}
        for name, default in self.spec["params"].items():
            variables[f"HARROW_PARAM_{name.upper()}"] = params.get(name, default)
        return variables

    def _execute(self, command: list[str], variables: Mapping[str, str], timeout_seconds: int) -> Finished:
        with tempfile.TemporaryDirectory() as directory:
            results, versions = Path(directory, "results"), Path(directory, "versions")
            process = subprocess.run(
                [str(self.folder / word) if word.startswith("./") else word for word in command],
                cwd=directory,
                env={**os.environ, **variables, "HARROW_RESULTS": str(results), "HARROW_VERSIONS": str(versions)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                timeout=timeout_seconds,
            )
            return Finished(
                exit_code=process.returncode,
                log=process.stdout,
                versions=dict(line.split("=", 1) for line in _lines(versions)),
                rows=[json.loads(line, parse_constant=_refuse_constant) for line in _lines(results)],
            )


def _lines(path: Path) -> list[str]:
    return path.read_text().splitlines() if path.exists() else []


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON, and the agent would refuse it")
