"""The XPU unit suites, with the real pytest, on small test files."""

import json
import os
import shutil

import pytest
from stand_ins.build import XPU_OPS, commit, stand_in_checkout, stand_in_library, stand_in_python, write_files
from stand_ins.dynamo import installers
from stand_ins.programs.stand_in_backend import write_torch_wheel, write_wheel
from stand_ins.public import offline_index, quick_python3
from stand_ins.xpu_unit import KNOWN_BAD_TEST, SOUND_TESTS, SUITES, push_unit_suites, unit_calls

from support.environment import REPOSITORY

PASSING_TEST = "def test_sound():\n    pass\n"


@pytest.fixture
def checkout(tmp_path):
    checkout = stand_in_checkout(tmp_path)
    commit(checkout / XPU_OPS, SOUND_TESTS)
    return checkout


def python_with_torch(folder, target):
    python = stand_in_python(folder)
    wheel = write_torch_wheel(folder, "2.5.0", {"target": target, "commit": "on the host"})
    shutil.unpack_archive(wheel, next(folder.glob("python/lib/*/site-packages")), "zip")
    return python


@pytest.fixture
def on_host(checkout, tmp_path):
    return {"checkout": checkout, "python": python_with_torch(tmp_path, "xpu")}


def run_suites(farm, suites, params, code=0):
    job = {"runs": [{"id": "unit", "suite": suites, "retries": 0, "params": params}]}
    farm.submit(json.dumps(job, default=str), "--wait", code=code)


def cases(farm):
    """Outcomes by file and test. A class name depends on where pytest finds its root, so it is left out."""
    return {(row["model"], row["case"].rpartition("::")[2]): row["outcome"] for row in farm.json("results", "last")}


def test_every_way_in_which_a_file_can_end_has_its_outcome(farm, checkout, on_host):
    files = {
        "test_mixed.py": """
            import pytest
            def test_passes(): pass
            def test_fails(): assert 1 + 1 == 3
            def test_skips(): pytest.skip("no float64")
            def test_known_bad(): assert False
        """,
        "test_import.py": "import no_such_module",
        "test_deselected.py": KNOWN_BAD_TEST,
        "test_skips_itself.py": "import pytest\npytest.skip('one card only', allow_module_level=True)",
        "test_aborts.py": f"import os\n{PASSING_TEST}def test_aborts(): os.abort()\ndef test_after(): pass",
        "test_hangs.py": "import threading\ndef test_hangs(): threading.Event().wait()",
    }
    skips = dict.fromkeys([*files, "test_deleted.py"], ("test_known_bad",))
    write_files(checkout / XPU_OPS / "test/xpu", files | {"skip_list_common.py": f"skip_dict = {skips}"})
    push_unit_suites(farm)

    run_suites(farm, "xpu-op_ut", on_host | {"case_timeout": "3s"}, code=1)

    assert cases(farm) == {
        ("test_mixed.py", "test_passes"): "pass",
        ("test_mixed.py", "test_fails"): "fail",
        ("test_mixed.py", "test_skips"): "skip",
        ("test_import.py", ""): "fail",
        ("test_deselected.py", ""): "skip",
        ("test_skips_itself.py", ""): "skip",
        ("test_aborts.py", "test_sound"): "pass",
        ("test_aborts.py", "test_aborts"): "crash",
        ("test_aborts.py", "test_after"): "pass",
        ("test_hangs.py", "test_hangs"): "timeout",
        ("test_deleted.py", ""): "skip",
    }
    assert "no_such_module" in farm.json("results", "last", "--model", "test_import.py")[0]["message"]
    assert "in test_aborts" in farm.out("logs", "last", "test_aborts.py")


def test_cases_are_named_as_in_pytests_junit_report(farm, checkout, on_host):
    test = """
        import pytest
        class TestInit:
            @pytest.mark.parametrize("op", ["aten::add/out"])
            def test_op(self, op): pass
    """
    write_files(checkout, {"pytest.ini": "", f"{XPU_OPS}/test/xpu/nn/test_init_xpu.py": test})
    push_unit_suites(farm)

    run_suites(farm, "xpu-op_ut", on_host)

    assert [row["case"] for row in farm.json("results", "last")] == [
        "third_party.torch-xpu-ops.test.xpu.nn.test_init_xpu.TestInit::test_op[aten::add/out]"
    ]


def test_a_dead_card_is_an_error_and_not_a_skipped_file(farm, checkout, on_host):
    # As with device-generic tests, nothing is collected without the card.
    dies = "import os\nwith open(os.environ['SCRATCH'] + '/dead-card', 'a') as file: print('collected', file=file)"
    write_files(checkout / XPU_OPS, {"test/regressions/test_copy.py": dies})
    push_unit_suites(farm)

    run_suites(farm, "xpu-op_example", on_host, code=3)

    assert cases(farm) == {("test_copy.py", ""): "error"}
    assert farm.lines("dead-card") == ["collected"], "the later attempts must stop before pytest"


def test_each_suite_runs_in_its_folder_with_its_variables_and_changes_nothing_there(farm, checkout, on_host):
    push_unit_suites(farm)
    before = set(checkout.rglob("*"))

    run_suites(farm, SUITES, on_host)

    switches = ("PYTORCH_TEST_WITH_SLOW", "PYTORCH_ENABLE_XPU_FALLBACK")
    assert {call["folder"]: [call["variables"].get(name) for name in switches] for call in unit_calls(farm)} == {
        f"{checkout}/{XPU_OPS}/test/regressions": [None, None],
        f"{checkout}/{XPU_OPS}/test/xpu/extended": ["1", None],
        f"{checkout}/{XPU_OPS}/test/xpu": ["1", None],
    }
    assert set(checkout.rglob("*")) == before

    run_suites(farm, "xpu-op_ut", on_host | {"xpu_fallback": 1})

    assert unit_calls(farm)[-1]["variables"]["PYTORCH_ENABLE_XPU_FALLBACK"] == "1"


def test_the_hosts_oneapi_is_not_put_in_front_of_a_wheels_own_runtime(bare_farm, on_host, tmp_path):
    farm = bare_farm
    write_files(tmp_path, {"oneapi/setvars.sh": "export STAND_IN_ONEAPI=sourced"})
    runtime = write_wheel(tmp_path / "nightly", "intel_sycl_rt", "2026.0", {})
    farm.add_agent("a1", variables=offline_index(tmp_path) | {"ONEAPI_ROOT": str(tmp_path / "oneapi")})
    farm.suite("build", f"mkdir dist; cp {runtime} dist", artifacts=["dist/*.whl"])
    push_unit_suites(farm)
    after_a_nightly = [{"suite": "build"}, {"suite": "xpu-op_example", "needs": "build", "params": on_host}]

    run_suites(farm, "xpu-op_example", on_host)
    farm.submit(json.dumps({"runs": after_a_nightly}, default=str), "--wait")
    shutil.unpack_archive(runtime, next(tmp_path.glob("python/lib/*/site-packages")), "zip")
    run_suites(farm, "xpu-op_example", on_host)

    assert [call["variables"].get("STAND_IN_ONEAPI") for call in unit_calls(farm)] == ["sourced", None, None]


def test_the_lists_are_read_in_the_spellings_of_2024_and_2026(farm, checkout, on_host):
    xpu_ops = checkout / XPU_OPS
    (xpu_ops / "test/regressions").rename(xpu_ops / "examples")
    (xpu_ops / "test/xpu/extended/skip_list_common.py").unlink()
    files = {
        "extended/run_test_with_skip.py": 'skip_list = ("test_known_bad",)\nraise SystemExit("never run")',
        "skip_list_common.py": """
            PYTORCH = "../../../../test"
            skip_dict = {f"{PYTORCH}/test_stock.py": ("test_known_bad"), "test_both.py": ("bad", "slow")}
        """,
        "run_test_with_only.py": """
            execute_list = ("test_sound", "test_gone")
            res += launch_test("test_decomp_xpu.py", exe_list=execute_list)
            execute_list = ("test_slow",)
            res += launch_test("test_both.py", exe_list=execute_list)
        """,
        "test_decomp_xpu.py": PASSING_TEST + KNOWN_BAD_TEST,
        "test_both.py": PASSING_TEST + KNOWN_BAD_TEST + "def test_slow(): pass",
    }
    write_files(xpu_ops / "test/xpu", files)
    write_files(checkout, {"test/test_stock.py": PASSING_TEST + KNOWN_BAD_TEST})
    push_unit_suites(farm)

    run_suites(farm, SUITES, on_host)

    assert cases(farm) == {
        ("test_copy.py", "test_records"): "pass",
        ("test_ops_xpu.py", "test_records"): "pass",
        ("../../../../test/test_stock.py", "test_sound"): "pass",
        ("test_decomp_xpu.py", "test_sound"): "pass",
        ("test_both.py", "test_sound"): "pass",
        ("test_both.py", "test_slow"): "pass",
    }


def test_a_file_that_the_revision_adds_is_run(farm, checkout, on_host):
    push_unit_suites(farm)
    commit(checkout / XPU_OPS, {"test/regressions/test_added.py": PASSING_TEST})

    run_suites(farm, "xpu-op_example", on_host)

    assert cases(farm) == {("test_copy.py", "test_records"): "pass", ("test_added.py", "test_sound"): "pass"}


def test_half_a_checkout_fails_the_job(farm, checkout, on_host):
    push_unit_suites(farm)
    (checkout / XPU_OPS / "test/xpu/skip_list_common.py").unlink()

    run_suites(farm, "xpu-op_ut", on_host, code=1)

    assert "a checkout of torch-xpu-ops?" in farm.out("logs", "last", "--prepare")


@pytest.mark.parametrize(
    ("unset", "message", "code"),
    [("checkout", "there are no tests", 1), ("python", "there is no PyTorch to test", 1), (None, "sees no XPU", 3)],
)
def test_prepare_says_what_the_host_lacks(farm, checkout, tmp_path, unset, message, code):
    push_unit_suites(farm)
    params = {"checkout": checkout, "python": python_with_torch(tmp_path, "cpu")}
    params.pop(unset, None)

    run_suites(farm, "xpu-op_example", params, code=code)

    assert message in farm.out("logs", "last", "--prepare")


def test_a_fresh_environment_gets_the_builds_wheel_and_the_pinned_torchvision(bare_farm, checkout, tmp_path):
    farm = bare_farm
    vision = tmp_path / "github/pytorch/vision"
    pinned = stand_in_library(vision, "torchvision", needs="torch")
    commit(vision, {"backend.py": "newer than the pin"})
    # No index here has this MKL, as none has it together with the one that a nightly needs.
    requirements = "expecttest\nmkl==2024.2.0\n"
    commit(checkout, {".github/ci_commit_pins/vision.txt": pinned, ".ci/docker/requirements-ci.txt": requirements})
    test = """
        import stand_in_expecttest, torch, torchvision
        def test_nms(): assert torchvision.BUILD["needed"] == torch.__version__
    """
    commit(checkout / XPU_OPS, {"test/regressions/test_copy.py": test})
    packages = ("expecttest", "pandas", "psutil", "scipy", "pyyaml", "pillow", "cmake", "ninja", "setuptools", "wheel")
    variables = offline_index(tmp_path, *packages)
    farm.add_agent("a1", variables=variables | {"PATH": f"{quick_python3(tmp_path / 'bin')}:{os.environ['PATH']}"})
    farm.run("suite", "push", REPOSITORY / "deploy/suites/pytorch-build")
    push_unit_suites(farm)
    job = f"""
        params: {{github: "{(tmp_path / "github").as_uri()}", triton: none}}
        runs:
          - {{id: build, suite: pytorch-build, params: {{checkout: {checkout}, python: {stand_in_python(tmp_path)}}}}}
          - {{suite: xpu-op_example, needs: build}}
    """

    farm.submit(job, "--wait")

    assert cases(farm)["test_copy.py", "test_nms"] == "pass"


def test_a_wheel_for_another_python_gets_that_python_from_conda(bare_farm, checkout, tmp_path):
    farm = bare_farm
    farm.add_agent("a1", variables={"PATH": f"{installers(tmp_path / 'bin')}:{os.environ['PATH']}"})
    farm.suite("build", "mkdir dist; echo >dist/torch-9.9-cp399-none-any.whl", artifacts=["dist/*.whl"])
    push_unit_suites(farm)
    unit = {"suite": "xpu-op_example", "needs": "build", "params": {"checkout": str(checkout)}}

    # It ends for want of a pin for torchvision, after the environment is made.
    farm.submit(json.dumps({"runs": [{"suite": "build"}, unit]}), "--wait", code=1)

    assert farm.lines("conda")[0].endswith("python=3.99 pip")
