"""The suite's params. Each is checked here, so that none can become an option of git or pip."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from pytorch_build.commands import BuildError

REF = r"\w[\w./-]*"
_COMMIT = r"([0-9a-f]{40})?"
_URL = r"(https?|file)://\S+"
_PULL_REQUEST = r"(xpu-ops|(\w[\w.-]*/\w[\w.-]*#)?\d+)"


def _param(name: str, pattern: str, expected: str) -> str:
    value = os.environ[f"HARROW_PARAM_{name.upper()}"].strip()
    if not re.fullmatch(pattern, value, re.ASCII):
        raise BuildError(f"the param {name} is {value!r}, but must be {expected}")
    return value


def _choice(name: str, *values: str) -> str:
    return _param(name, "|".join(values), " or ".join(values))


@dataclass(frozen=True)
class Settings:
    pytorch: str
    merge_base: str
    target: str
    cuda_arch: str
    abi: str
    werror: str
    xpu_ops: str
    pull_requests: tuple[str, ...]
    triton: str
    resolves_only: bool
    checkout: Path | None
    uses_host_python: bool
    torch_index: str
    github: str
    pytorch_commit: str
    xpu_ops_commit: str
    nightly_version: str

    @property
    def is_nightly(self) -> bool:
        return self.pytorch == "nightly_wheel"


def read_settings() -> Settings:
    checkout = _param("checkout", r"auto|/.*", "auto or an absolute path")
    pull_requests = _param(
        "pytorch_prs",
        rf"none|{_PULL_REQUEST}(\s*,\s*{_PULL_REQUEST})*",
        "none, or a list of NUMBER, OWNER/REPOSITORY#NUMBER and xpu-ops",
    )
    return Settings(
        pytorch=_param("pytorch", REF, "a branch, a tag, a commit or nightly_wheel"),
        merge_base=_param("merge_base", REF, "none or a branch"),
        target=_choice("target", "xpu", "cuda", "cpu"),
        cuda_arch=_param("cuda_arch", r"\d+\.\d\w?(\+PTX)?([ ;]\d+\.\d\w?(\+PTX)?)*", "like 8.0 or 8.0;9.0+PTX"),
        abi=_choice("abi", "0", "1"),
        werror=_choice("werror", "0", "1"),
        xpu_ops=_param("xpu_ops", REF, "pinned, a pull request's number, a branch or a commit"),
        pull_requests=() if pull_requests == "none" else tuple(re.split(r"\s*,\s*", pull_requests)),
        triton=_param("triton", REF, "pinned, none or a commit"),
        resolves_only=_choice("stage", "wheels", "resolve") == "resolve",
        checkout=None if checkout == "auto" else Path(checkout),
        uses_host_python=os.environ["HARROW_PARAM_PYTHON"] != "auto",
        torch_index=_param("torch_index", f"default|{_URL}", "default or a URL"),
        github=_param("github", _URL, "a URL").rstrip("/"),
        pytorch_commit=_param("pytorch_commit", _COMMIT, "a full commit id"),
        xpu_ops_commit=_param("xpu_ops_commit", _COMMIT, "a full commit id"),
        nightly_version=_param("nightly_version", r"(\d[\w.+]*)?", "a version"),
    )
