"""Writes the outputs harness_commit and iree_version, which override the params of the suite e2eshark."""

import os
import re
import subprocess
import sys
import urllib.request
from pathlib import Path

# Wheels that e2eshark's prepare.sh can install: for Python 3.11, or for the stable ABI of that or an earlier one.
WHEEL_TAGS = r"(?:cp311-cp311|cp3(?:\d|10|11)-abi3|py3-none)-manylinux[\w.]*_x86_64\.whl"
TRY_AGAIN = 75
RELEASE = r"\d+(?:\.\d+)*(?:rc\d+)?"


def param(name: str, pattern: str = ".*", what: str = "one line") -> str:
    value = os.environ[f"HARROW_PARAM_{name.upper()}"]
    if not re.fullmatch(pattern, value):
        sys.exit(f"the param {name} must be {what}, not {value!r}")
    return value


def release_order(version: str) -> tuple[list[int], bool, int]:
    """3.9.0 < 3.10.0rc20251201 < 3.10.0, as pip has it."""
    release, _, candidate = version.partition("rc")
    return [int(part) for part in release.split(".")], not candidate, int(candidate or 0)


def newest_iree() -> str:
    url = param("iree_links", r"(https?|file)://\S+", "a URL")
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            page = response.read().decode(errors="replace")
    except OSError as error:
        print(f"could not read {url}: {error}", file=sys.stderr)
        is_missing = url.startswith("file:") or getattr(error, "code", None) in (401, 403, 404)
        sys.exit(1 if is_missing else TRY_AGAIN)
    # A nightly build can publish one of the two and fail on the other.
    compilers, runtimes = (
        set(re.findall(rf"iree_base_{part}-({RELEASE})-{WHEEL_TAGS}", page)) for part in ("compiler", "runtime")
    )
    complete: set[str] = compilers & runtimes
    if not complete:
        sys.exit(f"{url} has no release with both a compiler and a runtime for Python 3.11 on x86-64 Linux")
    return max(complete, key=release_order)


def commit_of(ref: str) -> str:
    if re.fullmatch("[0-9a-f]{40}", ref):
        return ref
    repository = param("harness_repository", "((https?|ssh|file)://|git@|/).+", "a URL or an absolute path")
    # In order of preference. `^{}` is the commit that an annotated tag points to.
    names = [f"{ref}^{{}}", ref, f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}", f"refs/heads/{ref}"]
    listing = subprocess.run(
        [str(Path(__file__).with_name("download.sh")), "git", "ls-remote", "--", repository, *names],
        env=os.environ | {"GIT_TERMINAL_PROMPT": "0"},
        stdout=subprocess.PIPE,
        text=True,
    )
    if listing.returncode == TRY_AGAIN:
        sys.exit(TRY_AGAIN)
    if listing.returncode != 0:
        sys.exit(f"could not list the refs of {repository}; the cause is above")
    commits = {name: commit for commit, name in map(str.split, listing.stdout.splitlines())}
    for name in names:
        if name in commits:
            return commits[name]
    sys.exit(f"{repository} has no ref {ref}; a commit needs all 40 digits")


def resolve() -> dict[str, str]:
    ref = param("harness_ref", r"\w[\w./+-]*", "a ref or a commit")
    iree = param("iree", "newest|[0-9][0-9a-z.]*", "newest or a version")
    outputs = {}
    if ref != "HEAD" or param("checkout") == "auto":
        outputs["harness_commit"] = commit_of(ref)
    if iree != "newest":
        outputs["iree_version"] = iree
    elif param("python") == "auto":
        outputs["iree_version"] = newest_iree()
    return outputs


if __name__ == "__main__":
    lines = "".join(f"{name}={value}\n" for name, value in resolve().items())
    print(lines, end="")
    Path(os.environ["HARROW_OUTPUTS"]).write_text(lines)
