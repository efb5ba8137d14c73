"""The linter's rules for the shape of the C++ can fail."""

import subprocess
import sys

import pytest

from support.environment import REPOSITORY


def lint(folder, files):
    """`files` gives the header that each file includes."""
    for name, header in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f'#include "{header}"\n')
    command = [sys.executable, REPOSITORY / "scripts/lib/layers.py", *files]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_an_include_may_point_down(tmp_path):
    assert lint(tmp_path, {"coordinator/api/a.cc": "coordinator/engine/transaction.h"}).returncode == 0


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"coordinator/store/a.cc": "coordinator/api/call.h"}, "may not depend on"),
        ({"coordinator/query/a.cc": "coordinator/engine/engine.h"}, "may not depend on"),
        ({"cli/client/a.cc": "coordinator/store/jobs.h"}, "may not depend on"),
        ({"coordinator/api/a.cc": "coordinator/engine/live.h"}, "private to the engine"),
        ({"coordinator/verdict/a.cc": "absl/time/clock.h"}, "is pure"),
        ({"coordinator/api/a.cc": "grpcpp/grpcpp.h"}, "may not use gRPC"),
        ({"agent/link/a.cc": "agent/link/b.h", "agent/link/b.h": "agent/link/a.h"}, "include each other"),
        ({f"agent/link/m{n}.cc": "string" for n in range(21)}, "has 21 modules"),
        ({"coordinator/api/a.cc": "../engine/live.h"}, "from the repository's root"),
        ({"elsewhere/a.cc": "string"}, "no path is under"),
        ({"agent/new/a.cc": "string"}, "has no place"),
    ],
)
def test_each_rule_is_held(tmp_path, files, complaint):
    linted = lint(tmp_path, files)

    assert linted.returncode == 1
    assert complaint in linted.stderr
