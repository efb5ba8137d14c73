"""xpu_run.py SUITE CHECKOUT PYTHON: runs the selected cases, without those that torch-xpu-ops skips."""

import sys
from pathlib import Path

from harrow_task import duration, read_selection, write_row
from pytest_runner.process import Pytest
from pytest_runner.supervisor import run
from xpu_test_plan import read_plan


def junit_name(node_id: str) -> str:
    """`classname::name` as in pytest's JUnit report, which is how stored expectations name these cases."""
    address, bracket, parameters = node_id.partition("[")
    file, *classes, name = address.split("::")
    classname = ".".join([file.removesuffix(".py").replace("/", "."), *classes])
    return f"{classname}::{name}{bracket}{parameters}"


def main(suite: str, checkout: str, python: str) -> None:
    case_timeout = duration("case_timeout")
    folder, plan = read_plan(suite, Path(checkout))
    # As upstream, each file has its own process, which starts in the folder from which the tests find PyTorch's own.
    for selection in read_selection():
        file = selection.model
        if file not in plan:
            write_row(file, None, "skip", message=f"this revision of torch-xpu-ops has no such file in {suite}")
        elif not (folder / file).is_file():
            # Upstream passes over these, so its main branch has some. A file that a change deletes shows as lost cases.
            write_row(file, None, "skip", message=f"{suite} lists this file, but it does not exist")
        else:
            arguments = [f"./{file}", *(["-k", plan[file]] if plan[file] else [])]
            run(Pytest(Path(python), arguments, folder.resolve(), case_timeout, junit_name), [selection])


if __name__ == "__main__":
    main(*sys.argv[1:])
