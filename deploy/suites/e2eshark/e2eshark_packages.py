"""Prints name=version for those installed packages that most often explain a change in the results."""

from contextlib import suppress
from importlib import metadata

PACKAGES = ("iree-base-compiler", "iree-base-runtime", "iree-turbine", "torch", "torch-mlir", "transformers", "optimum")

if __name__ == "__main__":
    for package in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            print(f"{package}={metadata.version(package)}")
