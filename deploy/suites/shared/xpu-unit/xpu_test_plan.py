"""Reads from a torch-xpu-ops checkout which test files a suite runs, and which of their tests.

xpu_test_plan.py SUITE CHECKOUT    prints the files, one a line
"""

import ast
import runpy
import sys
from collections.abc import Iterable
from pathlib import Path

# By file: its -k expression, or "" for all of its tests.
Plan = dict[str, str]


def _names(entry: str | Iterable[str] | None) -> list[str]:
    # ("name") without its comma is a string.
    return [entry] if isinstance(entry, str) else list(entry or [])


def _all_but(entry: str | Iterable[str] | None) -> str:
    return " and ".join(f"not {name}" for name in _names(entry))


def _skip_dict(folder: Path) -> Plan:
    # Run rather than parsed, since its keys can be f-strings.
    skips = runpy.run_path(str(folder / "skip_list_common.py"))["skip_dict"]
    return {file: _all_but(entry) for file, entry in skips.items()}


def _statements(script: Path) -> list[ast.stmt]:
    """Upstream's launchers start pytest as soon as they are imported, so they can only be parsed."""
    return ast.parse(script.read_bytes(), str(script)).body


def _assigned_list(statement: ast.stmt) -> dict[str, list[str]]:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)], value=ast.Tuple() | ast.List() as value):
            return {name: _names(ast.literal_eval(value))}
    return {}


def _allow_lists(script: Path) -> Plan:
    """Finds each `res += launch_test(FILE, exe_list=NAME)`, with the list that NAME holds by then."""
    plan: Plan = {}
    lists: dict[str, list[str]] = {}
    for statement in _statements(script):
        lists |= _assigned_list(statement)
        match statement:
            case ast.AugAssign(value=ast.Call(func=ast.Name(id="launch_test")) as call):
                match call.args, call.keywords:
                    case [ast.Constant(value=str(file))], [ast.keyword(arg="exe_list", value=ast.Name(id=name))]:
                        plan = _union(plan, {file: " or ".join(lists[name])})
                    case _:
                        sys.exit(f"{script}:{call.lineno}: expected launch_test(FILE, exe_list=NAME)")
    return plan


def _union(first: Plan, second: Plan) -> Plan:
    both = {
        file: first[file] and second[file] and f"({first[file]}) or ({second[file]})" for file in first.keys() & second
    }
    return first | second | both


def _op_example(checkout: Path) -> tuple[Path, Plan]:
    for folder in (checkout / "test/regressions", checkout / "examples"):
        if files := sorted({*folder.rglob("test_*.py"), *folder.rglob("*_test.py")}):
            return folder, {str(file.relative_to(folder)): "" for file in files}
    sys.exit(f"{checkout} has no tests in test/regressions or examples: is it a checkout of torch-xpu-ops?")


def _op_extended(checkout: Path) -> tuple[Path, Plan]:
    folder = checkout / "test/xpu/extended"
    if (folder / "skip_list_common.py").exists():
        return folder, _skip_dict(folder)
    # In August 2024 the list was still in the launcher.
    lists: dict[str, list[str]] = {}
    for statement in _statements(folder / "run_test_with_skip.py"):
        lists |= _assigned_list(statement)
    return folder, {"test_ops_xpu.py": _all_but(lists["skip_list"])}


def _op_ut(checkout: Path) -> tuple[Path, Plan]:
    folder = checkout / "test/xpu"
    only = folder / "run_test_with_only.py"
    return folder, _union(_skip_dict(folder), _allow_lists(only) if only.exists() else {})


def read_plan(suite: str, checkout: Path) -> tuple[Path, Plan]:
    """The folder that the suite's files are named from, and its plan."""
    read = {"op_example": _op_example, "op_extended": _op_extended, "op_ut": _op_ut}[suite]
    try:
        return read(checkout)
    except FileNotFoundError as error:
        sys.exit(f"there is no {error.filename}: is {checkout} a checkout of torch-xpu-ops?")


if __name__ == "__main__":
    _, files = read_plan(sys.argv[1], Path(sys.argv[2]))
    print(*files, sep="\n")
