"""The suites' params. Each is checked here, so that none can become an option of git or pip."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from pytorch_build.commands import BuildError

PYTORCH = "pytorch/pytorch"
XPU_OPS = "intel/torch-xpu-ops"
TRITON = "intel/intel-xpu-backend-for-triton"

REF = r"\w[\w./-]*"
COMMIT = r"[0-9a-f]{40}"
_URL = r"(https?|file)://\S+"
_EXTENSION = r"(vision|audio|torchrec|fbgemm)"
_PULL_REQUEST = r"(xpu-ops|triton|(\w[\w.-]*/\w[\w.-]*#)?\d+)"


def param(name: str, pattern: str, expected: str) -> str:
    """A param that this suite does not declare is empty."""
    value = os.environ.get(f"HARROW_PARAM_{name.upper()}", "").strip()
    if not re.fullmatch(pattern, value, re.ASCII):
        raise BuildError(f"the param {name} is {value!r}, but must be {expected}")
    return value


def _choice(name: str, *values: str) -> str:
    return param(name, "|".join(values), " or ".join(values))


def _list(name: str, entry: str, entries: str) -> tuple[str, ...]:
    value = param(name, rf"none|{entry}(\s*,\s*{entry})*", f"none, or a list of {entries}")
    return () if value == "none" else tuple(dict.fromkeys(re.split(r"\s*,\s*", value)))


def _commit(name: str) -> str:
    return param(name, f"({COMMIT})?", "a full commit id")


def read_github() -> str:
    return param("github", _URL, "a URL").rstrip("/")


def uses_host_python() -> bool:
    return os.environ["HARROW_PARAM_PYTHON"] != "auto"


@dataclass(frozen=True)
class Source:
    """What to build."""

    pytorch: str
    merge_base: str
    target: str
    xpu_ops: str
    xpu_ops_head: str
    pull_requests: tuple[str, ...]
    triton: str
    checkout: Path | None
    torch_index: str
    github: str
    pytorch_commit: str
    xpu_ops_commit: str
    nightly_version: str

    @property
    def is_nightly(self) -> bool:
        """A commit without a version is a bisection's. Only its source can be had."""
        return bool(self.nightly_version) or (self.pytorch == "nightly_wheel" and not self.pytorch_commit)

    @property
    def names_triton(self) -> bool:
        return self.triton not in ("pinned", "none")

    def at(self, repository: str, commit: str) -> "Source":
        if repository == XPU_OPS:
            return replace(self, xpu_ops_commit=commit)
        if repository == TRITON:
            return replace(self, triton=commit)
        return replace(self, pytorch_commit=commit)


@dataclass(frozen=True)
class Build:
    """How to build it."""

    cuda_arch: str
    rocm_arch: str
    xpu_arch: str
    abi: str
    werror: str
    extensions: tuple[str, ...]
    resolves_only: bool
    source_id: str


def read_source() -> Source:
    checkout = param("checkout", r"auto|/.*", "auto or an absolute path")
    return Source(
        pytorch=param("pytorch", REF, "a branch, a tag, a commit, triton or nightly_wheel"),
        merge_base=param("merge_base", REF, "none or a branch"),
        target=_choice("target", "xpu", "cuda", "rocm", "cpu"),
        xpu_ops=param("xpu_ops", REF, "pinned, a pull request's number, a branch or a commit"),
        xpu_ops_head=_commit("xpu_ops_head"),
        pull_requests=_list("pytorch_prs", _PULL_REQUEST, "NUMBER, OWNER/REPOSITORY#NUMBER, xpu-ops and triton"),
        triton=param("source_triton", f"({REF})?", "an output of pytorch-source")
        or param("triton", REF, "pinned, none, a branch or a commit"),
        checkout=None if checkout == "auto" else Path(checkout),
        torch_index=param("torch_index", f"default|{_URL}", "default or a URL"),
        github=read_github(),
        pytorch_commit=_commit("pytorch_commit"),
        xpu_ops_commit=_commit("xpu_ops_commit"),
        nightly_version=param("nightly_version", r"(\d[\w.+]*)?", "a version"),
    )


def read_searched() -> tuple[str, str]:
    """The repository that a bisection searches, and the commit of it that a trial asks for."""
    return _choice("source_repository", PYTORCH, XPU_OPS, TRITON), _commit("source_commit")


def builds_triton_apart() -> bool:
    return _choice("triton_suite", "pytorch-build", "triton-build") == "triton-build"


def read_build() -> Build:
    return Build(
        cuda_arch=param("cuda_arch", r"\d+\.\d\w?(\+PTX)?([ ;]\d+\.\d\w?(\+PTX)?)*", "like 8.0 or 8.0;9.0+PTX"),
        rocm_arch=param("rocm_arch", r"gfx\w+(;gfx\w+)*", "like gfx942 or gfx90a;gfx942"),
        xpu_arch=param("xpu_arch", r"\w[\w.-]*(,\w[\w.-]*)*", "default, or like pvc or pvc,bmg"),
        abi=_choice("abi", "0", "1"),
        werror=_choice("werror", "0", "1"),
        extensions=_list("extensions", _EXTENSION, "vision, audio, torchrec and fbgemm"),
        resolves_only=_choice("stage", "wheels", "resolve") == "resolve",
        source_id=param("source_id", r"([0-9a-f]{64})?", "an output of pytorch-source"),
    )
