"""cuda_runtime.py SOURCE: if torch cannot load CUDA's libraries, prints the packages that hold them.

They are those that PyTorch's source names for a released wheel of the same version of CUDA. Suites link to this file
under a name without ".py", so that type checkers meet the module only once.
"""

import ast
import importlib.util
import runpy
import subprocess
import sys
from pathlib import Path


def lacks_libraries() -> bool:
    code = "import torch; torch.backends.cudnn.version()"
    return subprocess.run([sys.executable, "-c", code], capture_output=True, check=False).returncode != 0


def cuda_version() -> str | None:
    torch = importlib.util.find_spec("torch")
    if torch is None or torch.origin is None:
        return None
    version: str | None = runpy.run_path(str(Path(torch.origin).with_name("version.py"))).get("cuda")
    return version


def requirements(script: Path, version: str | None) -> list[str]:
    """The script is read and not run, since it checks other files of the repository when it is imported."""
    for statement in ast.parse(script.read_bytes()).body:
        match statement:
            case ast.Assign(targets=[ast.Name(id="PYTORCH_EXTRA_INSTALL_REQUIREMENTS")], value=ast.Dict() as table):
                for key, value in zip(table.keys, table.values, strict=True):
                    if isinstance(key, ast.Constant) and isinstance(value, ast.Constant) and key.value == version:
                        return [requirement.strip() for requirement in str(value.value).split("|")]
    return []


def main(source: str) -> None:
    script = Path(source, ".github/scripts/generate_binary_build_matrix.py")
    if script.exists() and lacks_libraries():
        for requirement in requirements(script, cuda_version()):
            print(requirement)


if __name__ == "__main__":
    main(*sys.argv[1:])
