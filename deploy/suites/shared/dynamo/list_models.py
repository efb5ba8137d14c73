"""list_models.py SUITE ENVIRONMENT: prints the lists `all`, `ci` and `subset`, as lines for HARROW_LIST.

The harness is read and not imported, which would take PyTorch, a card and the model hub. Suites link to this file under
a name without ".py", so that type checkers meet the module only once.
"""

import ast
import importlib.util
import json
import re
import sys
from pathlib import Path

import yaml  # type: ignore[import-untyped]


def names_in(file: Path) -> list[str]:
    """A line is a name, perhaps with a batch size after a comma or a space."""
    return re.findall(r"^[ \t]*([^\s,#]+)", file.read_text(encoding="utf-8"), re.MULTILINE)


def extra_models(script: Path) -> list[str]:
    """The models that huggingface.py adds to its list."""
    for statement in ast.parse(script.read_bytes()).body:
        is_table = isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == "EXTRA_MODELS"
        if is_table and isinstance(table := getattr(statement, "value", None), ast.Dict):
            return [str(key.value) for key in table.keys if isinstance(key, ast.Constant)]
    return []


def torchbench_models(environment: Path) -> list[str]:
    """A folder for each model, and the canaries that the harness names. Its list file has only batch sizes."""
    package = environment / "torchbench/torchbenchmark"
    if not package.is_dir() and (installed := importlib.util.find_spec("torchbenchmark")) and installed.origin:
        package = Path(installed.origin).parent
    file = environment / "harness/torchbench.yaml"
    settings = yaml.safe_load(file.read_bytes()) if file.exists() else None
    canaries = (settings or {}).get("canary_models") or []
    return [module.parent.name for module in package.glob("models/*/__init__.py")] + [
        module.parent.name for module in package.glob("canary_models/*/__init__.py") if module.parent.name in canaries
    ]


def main(suite: str, environment: Path) -> None:
    harness = environment / "harness"
    listed = names_in(harness / f"{suite.removesuffix('_models')}_models_list.txt")
    models = torchbench_models(environment) if suite == "torchbench" else listed + extra_models(harness / f"{suite}.py")
    for model in sorted(set(models)):
        # torch-xpu-ops gives each listed name to the harness's -k, so resnet50 also selects resnet50_quantized_qat.
        is_in_ci = any(name.lower() in model.lower() for name in listed)
        print(json.dumps({"model": model, "lists": ["all", "ci"] if is_in_ci else ["all"]}))
    for scenario in ("accuracy", "performance"):
        if (file := environment / f"subset/{scenario}/{suite}.txt").exists():
            for model in dict.fromkeys(names_in(file)):
                print(json.dumps({"model": model, "lists": ["subset"], "variant": {"scenario": scenario}}))


if __name__ == "__main__":
    try:
        main(sys.argv[1], Path(sys.argv[2]))
    except (OSError, SyntaxError, UnicodeError, yaml.YAMLError) as error:
        sys.exit(f"discover: could not read the models of {sys.argv[1]}: {error}")
