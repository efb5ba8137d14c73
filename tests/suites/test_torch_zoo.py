"""torch-zoo's command with real PyTorch on the CPU, and its prepare with stand-in installers."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from suite_runner import DEPLOY, Finished, Suite

ZOO = Suite("torch-zoo")
LISTED_MODELS = (ZOO.folder / "models.txt").read_text().split()
STAND_INS = Path(__file__).parent / "stand_ins"
RECORDED_VERSIONS = {"python", "torch", "torchvision", "timm", "transformers"}


def trace(env: Path, model: str = "squeezenet1_1", *, fault: str = "", **axes: str) -> Finished:
    """Runs through aot_eager, the quick backend, with a fault planted in the compiled code if one is named."""
    planted = {"PYTHONPATH": str(STAND_INS / "miscompile"), "PLANTED_FAULT": fault} if fault else {}
    return ZOO.run(env, model, vendor="cpu", inherited=planted, backend="aot_eager", **axes)


def assert_passed(task: Finished) -> None:
    assert (task.exit_code, task.row["outcome"]) == (0, "pass"), task.log


def assert_failed(task: Finished, status: str, cause: str) -> None:
    assert (task.exit_code, task.row["outcome"], task.row["status"]) == (1, "fail", status), task.log
    assert cause in task.row["message"]


class TestAccuracy:
    @pytest.mark.parametrize(
        ("model", "dtype", "mode", "fault", "cause"),
        [
            ("squeezenet1_1", "float32", "inference", "off_by_a_thousandth", "compiled output"),
            ("bert_mini", "bfloat16", "inference", "one_element", "worst element"),
            ("lcnet_050", "float32", "training", "gradient", "compiled gradient of"),
        ],
    )
    def test_a_model_passes_until_a_wrong_result_is_planted(
        self, torch_env: Path, model: str, dtype: str, mode: str, fault: str, cause: str
    ) -> None:
        assert_passed(trace(torch_env, model, dtype=dtype, mode=mode))
        planted = trace(torch_env, model, dtype=dtype, mode=mode, fault=fault)
        assert_failed(planted, "fail_accuracy", cause)
        assert planted.row["metrics"]["tolerance_used"] > 1

    def test_wrong_gradients_fail_in_bfloat16_too(self, torch_env: Path) -> None:
        task = trace(torch_env, dtype="bfloat16", mode="training", fault="gradient_doubled")
        assert_failed(task, "fail_accuracy", "compiled gradient of")

    def test_nan_fails_and_stays_out_of_the_metrics(self, torch_env: Path) -> None:
        task = trace(torch_env, fault="nan")
        assert_failed(task, "fail_accuracy", "NaN")
        assert "compiled_error" not in task.row["metrics"]

    def test_an_exception_gives_one_line_and_leaves_its_traceback_in_the_log(self, torch_env: Path) -> None:
        task = trace(torch_env, fault="exception")
        assert_failed(task, "fail_to_run", "RuntimeError: planted launch failure")
        assert "Traceback" in task.log

    def test_a_model_that_was_never_compiled_does_not_pass(self, torch_env: Path) -> None:
        task = ZOO.run(torch_env, "squeezenet1_1", inherited={"TORCHDYNAMO_DISABLE": "1"})
        assert_failed(task, "not_compiled", "eagerly")

    def test_inductor_passes_and_leaves_the_suite_folder_alone(self, torch_env: Path) -> None:
        files = set(ZOO.folder.rglob("*"))
        assert_passed(ZOO.run(torch_env, "squeezenet1_1", backend="inductor"))
        assert set(ZOO.folder.rglob("*")) == files


def test_performance_reports_latency_and_speedup(torch_env: Path) -> None:
    task = trace(torch_env, scenario="performance", dtype="amp_bf16")
    assert_passed(task)
    metrics = task.row["metrics"]
    assert set(ZOO.spec["metrics"]) <= set(metrics)
    assert min(metrics.values()) > 0
    assert metrics["speedup"] == pytest.approx(metrics["eager_latency_ms"] / metrics["latency_ms"])


class TestRefusals:
    @pytest.mark.parametrize("vendor", ["nvidia", "amd", "intel"])
    def test_a_missing_gpu_is_the_hosts_fault_and_the_cpu_does_not_stand_in(self, torch_env: Path, vendor: str) -> None:
        hidden = {"CUDA_VISIBLE_DEVICES": "-1", "HIP_VISIBLE_DEVICES": "-1", "ZE_AFFINITY_MASK": "99"}
        task = ZOO.run(torch_env, "resnet18", vendor=vendor, inherited=hidden)
        assert (task.exit_code, task.row["outcome"], task.row["status"]) == (75, "error", "no_device")
        assert vendor in task.row["message"]

    def test_a_missing_compiler_is_the_hosts_fault(self, torch_env: Path) -> None:
        task = ZOO.run(torch_env, "squeezenet1_1", inherited={"CXX": "no-such-compiler"})
        assert (task.exit_code, task.row["status"]) == (75, "no_compiler"), task.log

    def test_an_unknown_model_fails_with_the_nearest_name(self, torch_env: Path) -> None:
        assert_failed(trace(torch_env, "resnet_18"), "unknown_model", "did you mean resnet18?")


class TestLists:
    def test_the_list_of_all_models_is_the_catalogue(self, torch_env: Path) -> None:
        script = "from zoo.models import CATALOGUE; print(*CATALOGUE)"
        catalogue = subprocess.check_output([torch_env / "python", "-c", script], cwd=ZOO.folder, text=True)
        assert catalogue.split() == LISTED_MODELS

    def test_smoke_and_the_quickstart_name_listed_models(self) -> None:
        runs = yaml.safe_load((DEPLOY / "jobs/quickstart.yaml").read_text())["runs"]
        named = {model for run in runs for model in run["models"]} | set(ZOO.spec["lists"]["smoke"])
        assert named <= set(LISTED_MODELS)


class Host:
    """A machine whose PATH holds only the shell's tools and the stand-in installers that a test gives it."""

    def __init__(self, root: Path) -> None:
        self.env = root / "an env"
        self._bin = root / "bin"
        self._log = root / "installer.log"
        self._bin.mkdir()
        self._log.touch()
        for tool in ("bash", "chmod", "dirname", "tee"):
            self.link(tool, Path(shutil.which(tool) or tool))

    def link(self, name: str, target: Path) -> None:
        (self._bin / name).symlink_to(target)

    def add_stand_ins(self, *names: str) -> None:
        for name in names:
            command = shlex.join([sys.executable, str(STAND_INS / "installer.py"), name])
            (self._bin / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            (self._bin / name).chmod(0o755)

    def prepare(self, vendor: str = "cpu", *, build: str = "cpu", offline: bool = False, **params: str) -> Finished:
        inherited = {
            "PATH": str(self._bin),
            "INSTALLER_LOG": str(self._log),
            "INSTALLER_TORCH_RUNTIME": build,
            "INSTALLER_FAILS": "1" if offline else "",
        }
        return ZOO.prepare(self.env, vendor=vendor, inherited=inherited, **params)

    @property
    def installs(self) -> list[str]:
        return self._log.read_text().splitlines()


@pytest.fixture
def host(tmp_path: Path) -> Host:
    return Host(tmp_path)


def assert_prepared(prepared: Finished) -> None:
    assert (prepared.exit_code, set(prepared.versions)) == (0, RECORDED_VERSIONS), prepared.log


def assert_refused(prepared: Finished, cause: str) -> None:
    assert prepared.exit_code == 1
    assert cause in prepared.log


class TestPrepare:
    def test_a_named_python_is_used_as_it_is(self, host: Host, torch_env: Path) -> None:
        host.add_stand_ins("python3", "micromamba")
        assert_prepared(host.prepare(python=str(torch_env / "python")))
        assert host.installs == []

    def test_a_python3_that_has_the_packages_is_used_as_it_is(self, host: Host, torch_env: Path) -> None:
        host.add_stand_ins("micromamba")
        host.link("python3", torch_env / "python")
        assert_prepared(host.prepare())
        assert host.installs == []

    def test_a_named_python_without_the_packages_is_refused_and_not_replaced(self, host: Host) -> None:
        host.add_stand_ins("python3", "micromamba")
        assert_refused(host.prepare(python="python3"), "lacks torch, torchvision, timm, transformers")
        assert host.installs == []

    @pytest.mark.parametrize(
        ("client", "vendor", "build"),
        [("micromamba", "cpu", "cpu"), ("mamba", "nvidia", "cuda"), ("conda", "cpu", "cpu")],
    )
    def test_conda_installs_the_vendors_build(self, host: Host, client: str, vendor: str, build: str) -> None:
        host.add_stand_ins("python3", client)
        prepared = host.prepare(vendor, build=build)
        assert_prepared(prepared)
        (install,) = host.installs
        assert install.startswith(f"{client} create")
        assert "--override-channels --channel conda-forge" in install
        assert f"pytorch={prepared.versions['torch']}={build}*" in install

    def test_without_conda_pip_fills_a_venv(self, host: Host) -> None:
        host.add_stand_ins("python3")
        assert_prepared(host.prepare())
        assert [install.split()[:2] for install in host.installs] == [["pip", "install"]] * 2

    def test_a_torch_index_is_used_through_pip_and_only_for_torch(self, host: Host) -> None:
        host.add_stand_ins("python3", "micromamba")
        assert_prepared(host.prepare("amd", build="hip", torch_index="file:///wheels/rocm"))
        torch, others = host.installs
        assert "--index-url file:///wheels/rocm torch==" in torch
        assert "--index-url" not in others

    def test_a_vendor_without_default_packages_is_refused_before_any_download(self, host: Host) -> None:
        host.add_stand_ins("python3", "micromamba")
        assert_refused(host.prepare("intel"), "set the param torch_index")
        assert host.installs == []

    def test_a_build_for_another_vendor_is_refused(self, host: Host) -> None:
        host.add_stand_ins("python3")
        assert_refused(host.prepare("amd", build="cuda", torch_index="file:///wheels/cuda"), "without hip support")

    @pytest.mark.parametrize("installer", ["micromamba", "python3"])
    def test_a_failed_install_fails_prepare(self, host: Host, installer: str) -> None:
        host.add_stand_ins(installer)
        assert_refused(host.prepare(offline=True), "could not install")
