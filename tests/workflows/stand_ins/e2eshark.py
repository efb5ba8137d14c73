"""Local stand-ins for what e2eshark fetches: the harness's repository, IREE's page of releases, and pip."""

import os
import shutil
import subprocess
import sys

from stand_ins import PROGRAMS
from support import hosts
from support.environment import BIN, REPOSITORY

SUITES = REPOSITORY / "deploy/suites"
JOB = REPOSITORY / "deploy/jobs/hf-top-1000.yaml"
SHARDS = "onnx_tests/models/external_lists/hf-model-shards"
TASKS = (
    *("feature-extraction", "fill-mask", "image-classification", "image-segmentation", "multiple-choice"),
    *("object-detection", "question-answering", "semantic-segmentation", "text-classification"),
    *("token-classification", "text-generation"),
)
REQUIREMENTS = {
    "base": "onnx onnxruntime",
    "hf": "optimum",
    "iree": "iree-base-compiler iree-base-runtime",
    "torch_mlir": "torch-mlir",
}


class Upstream:
    """Pushes both suites to the farm. The harness has a shard of one model, `hf_TASK`, for each task."""

    def __init__(self, farm, folder="alt_e2eamdshark"):
        self.farm = farm
        self.repository = farm.root / "amd/suite.git"
        self.harness = self.repository / folder
        self.shards = self.harness / SHARDS
        self.shards.mkdir(parents=True)
        for task in TASKS:
            (self.shards / f"hf-{task}-shard.txt").write_text(f"hf_{task}\n")
        for name, packages in REQUIREMENTS.items():
            (self.harness / f"{name}_requirements.txt").write_text(packages)
        shutil.copy(PROGRAMS / "e2eshark_run.py", self.harness / "run.py")
        self.git("init", "--initial-branch=main")
        self.first_commit = self.commit("first")

        self.links = farm.root / "links.html"
        self.release("3.9.0")
        installer = f'#!/bin/sh\nexec {sys.executable} {PROGRAMS}/e2eshark_pip.py "$@"\n'
        self.python = farm.write("installers/python3.11", installer, executable=True)
        farm.environment["PATH"] = os.pathsep.join([str(self.python.parent), str(BIN), farm.environment["PATH"]])
        # Should a real pip ever be found instead, it fails without going to the network.
        farm.environment["PIP_NO_INDEX"] = "1"

        self.params = {"harness_repository": str(self.repository), "iree_links": self.links.as_uri()}
        farm.run("suite", "push", SUITES / "e2eshark")
        farm.run("suite", "push", SUITES / "e2eshark-versions")

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", "-C", self.repository, *identity, *arguments], text=True).strip()

    def commit(self, edition):
        (self.harness / "edition").write_text(edition)
        self.git("add", ".")
        self.git("commit", "-m", edition)
        return self.git("rev-parse", "HEAD")

    def release(self, version, parts=("compiler", "runtime"), tags="cp311-cp311-manylinux_2_28_x86_64"):
        with self.links.open("a") as page:
            for part in parts:
                wheel = f"iree_base_{part}-{version}-{tags}.whl"
                page.write(f"<a href='wheels/{wheel}'>{wheel}</a><br>\n")

    def add_mi300_agent(self, name, *options, cards):
        host = hosts.mi300(self.farm.root / f"{name}-host", cards=cards)
        variables = host.variables | {"PATH": f"{self.python.parent}{os.pathsep}{host.variables['PATH']}"}
        self.farm.add_agent(name, *host.options, *options, variables=variables)
        return host

    def settings(self, **params):
        return [f"--set={name}={value}" for name, value in (self.params | params).items()]
