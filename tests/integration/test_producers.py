"""JUnit files from the real tools, read as each tool means them: our counts are held to its own summary."""

import re
import sys
from collections import Counter
from pathlib import Path

import pytest

from support.cases import Cases, run_job
from support.environment import BIN, lacking, tool

LIT = Path("/usr/lib/llvm-19/build/utils/lit/lit.py")


def run_tool(farm, script):
    """The results by case, their outcomes counted, and what the tool printed."""
    farm.suite("s", f'cd "$SCRATCH"\n{script}', ["m"], results="junit-xml")
    run_job(farm, {"runs": [{"suite": "s", "retries": 0}]}, "failed")
    rows = farm.json("results", "last")
    assert all(row["case"] for row in rows), "the tool's exit code for failing tests is not taken for an interruption"
    by_name = {row["case"].partition("::")[2]: row for row in rows}
    return by_name, Counter(row["outcome"] for row in rows), farm.out("logs", "last", "m")


def number(pattern, text):
    return int(re.search(pattern, text, re.MULTILINE)[1])


def test_ctest(farm):
    farm.write(
        "scratch/CTestTestfile.cmake",
        """
        add_test(passes true)
        add_test(fails sh -c "echo starting; echo 'Error: tensors differ'; echo cleaning up; exit 3")
        add_test(quiet false)
        add_test(crashes sh -c "kill -SEGV $$")
        add_test(hangs sleep 30)
        set_tests_properties(hangs PROPERTIES TIMEOUT 0.1)
        add_test(disabled true)
        set_tests_properties(disabled PROPERTIES DISABLED TRUE)
        add_test(skips sh -c "exit 77")
        set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
        add_test(says_skip echo nogpu)
        set_tests_properties(says_skip PROPERTIES SKIP_REGULAR_EXPRESSION nogpu)
        add_test(unbuilt /no/such/program)
        add_test(lacks_file true)
        set_tests_properties(lacks_file PROPERTIES REQUIRED_FILES /no/such/file)
        set_tests_properties(quiet PROPERTIES FIXTURES_SETUP data)
        add_test(lacks_fixture true)
        set_tests_properties(lacks_fixture PROPERTIES FIXTURES_REQUIRED data)
        add_test(will_fail false)
        set_tests_properties(will_fail PROPERTIES WILL_FAIL TRUE)
        """,
    )

    rows, counts, log = run_tool(farm, f'exec {tool("ctest")} --output-junit "$HARROW_RESULTS"')

    assert counts["fail"] == number(r"(\d+) tests failed", log) == 7
    assert counts["skip"] == len(re.findall(r" - \w+ \((?:Disabled|Skipped)\)", log)) == 3
    assert counts["pass"] == len(re.findall(r"\.   Passed", log)) == 2
    assert rows["fails"]["message"] == "Error: tensors differ"
    assert rows["unbuilt"]["message"] == "Unable to find executable: /no/such/program"
    assert all(row["message"] for row in rows.values() if row["outcome"] == "fail")


def test_googletest(farm):
    farm.write(
        "scratch/outcomes.cc",
        """
        #include <gtest/gtest.h>
        #include <stdexcept>
        TEST(Ops, Passes) {}
        TEST(Ops, FailsTwice) { EXPECT_EQ(1, 2); EXPECT_EQ(3, 4); }
        TEST(Ops, Throws) { throw std::runtime_error("no device"); }
        TEST(Ops, Skips) { GTEST_SKIP() << "needs two cards"; }
        TEST(Ops, DISABLED_Slow) {}
        """,
    )

    build = f"{tool('g++')} outcomes.cc -lgtest -lgtest_main -o outcomes"
    rows, counts, log = run_tool(farm, f'{build} && exec ./outcomes --gtest_output="xml:$HARROW_RESULTS"')

    assert counts == {
        "pass": number(r"PASSED  \] (\d+) test", log),
        "fail": number(r"(\d+) FAILED TESTS", log),
        "skip": number(r"SKIPPED \] (\d+) test", log) + number(r"(\d+) DISABLED", log),
    }
    assert "no device" in rows["Throws"]["message"]


def test_catch2(farm):
    tests = f"{BIN / 'harrow-unit-tests'} '[outcomes]'"

    rows, counts, log = run_tool(farm, f'{tests}; exec {tests} --reporter junit --out "$HARROW_RESULTS"')

    summary = re.search(r"test cases: .*", log)[0]
    assert counts == {
        "pass": number(r"(\d+) passed", summary),
        "fail": number(r"(\d+) failed \|", summary),
        "skip": number(r"(\d+) failed as expected", summary),
    }
    assert "no device" in rows["outcome throws"]["message"]


@pytest.mark.parametrize("external_shell", [False, True])
def test_lit(farm, external_shell):
    if not LIT.exists():
        lacking("llvm-19-tools")
    files = {
        "lit.cfg": f"import lit\nconfig.test_format = lit.formats.ShTest({external_shell})\nconfig.suffixes = ['.t']",
        "passes.t": "RUN: true",
        "fails.t": "RUN: echo fine\nRUN: sh fail.sh",
        "fail.sh": "echo 'a.mlir:3:1: error: bad op' >&2; echo '  ^' >&2; exit 1",
        "quiet.t": "RUN: false",
        "xfail.t": "RUN: false\nXFAIL: *",
        "unsupported.t": "RUN: true\nREQUIRES: gpu",
        "unresolved.t": "no commands",
    }
    for name, text in files.items():
        farm.write(f"scratch/{name}", text + "\n")

    rows, counts, log = run_tool(farm, f'exec {sys.executable} -B {LIT} -j1 . --xunit-xml-output "$HARROW_RESULTS"')

    def total(*labels):
        return sum(number(rf"^  {label} *: (\d+)", log) for label in labels)

    assert counts == {
        "pass": total("Passed", "Expectedly Failed"),
        "fail": total("Failed", "Unresolved"),
        "skip": total("Unsupported"),
    }
    assert rows["fails.t"]["message"] == "a.mlir:3:1: error: bad op"
    assert re.search(r"exit (status|code): 1|RUN: at line 1", rows["quiet.t"]["message"], re.IGNORECASE)


def test_pytest(farm):
    farm.write(
        "scratch/test_outcomes.py",
        """
        import pytest
        @pytest.fixture
        def broken(): raise OSError("no device")
        def test_passes(): pass
        def test_fails(): assert 1 == 2
        def test_errs(broken): pass
        def test_skips(): pytest.skip("needs two cards")
        @pytest.mark.xfail
        def test_xfails(): assert False
        @pytest.mark.xfail
        def test_xpasses(): pass
        @pytest.mark.xfail(strict=True)
        def test_xpasses_strictly(): pass
        """,
    )

    rows, counts, log = run_tool(farm, f'exec {sys.executable} -B -m pytest -q --junit-xml "$HARROW_RESULTS"')

    def total(*words):
        return sum(number(rf"(\d+) {word}", log.splitlines()[-1]) for word in words)

    assert counts == {
        "pass": total("passed", "xpassed"),
        "fail": total("failed", "error"),
        "skip": total("skipped", "xfailed"),
    }
    assert "no device" in rows["test_errs"]["message"]


@pytest.mark.parametrize(
    ("suite", "tries", "verdict"),
    [
        ("pytest", '<testcase name="t"/><testcase name="t"/>', "flaky"),
        ("pytest", '<testcase name="t"><rerun message="assert 0"/></testcase>', "flaky"),
        ("any", '<testcase name="t"><flakyFailure message="assert 0"/></testcase>', "flaky"),
        ("pytest", '<testcase name="t"/><testcase name="t"><failure/></testcase>', "new_failure"),
        ("jest", '<testcase name="t"/><testcase name="t"/>', "ok"),
    ],
)
def test_a_pass_on_the_harnesss_own_rerun_is_flaky(farm, suite, tries, verdict):
    cases = Cases(farm, results="junit-xml")
    cases.write(f'<testsuites><testsuite name="{suite}">{tries}</testsuite></testsuites>')

    cases.run("failed" if verdict == "new_failure" else "passed")

    assert cases.verdicts() == {"t": verdict}
    assert [row["case"] for row in farm.json("flaky")] == ["t"] * (verdict == "flaky")


def test_names_that_differ_only_past_the_limit_stay_apart(farm):
    cases = Cases(farm)
    cases.set({"x" * 5000 + "a": "pass", "x" * 5000 + "b": "skip"})

    cases.run("passed")

    assert sorted(cases.verdicts().values()) == ["ok", "skipped"]
    assert all(len(name.encode()) <= 4000 for name in cases.verdicts())


def imported(farm, text):
    farm.run("import", "--suite", "s", "--from", "dynamo-csv", farm.write("night.csv", text))
    return farm.results()


@pytest.mark.parametrize(
    "text",
    [
        'dev,name,batch_size,accuracy\nxpu,m,"[8, 16]",pass',
        "dev,name,batch_size,accuracy\nxpu,m,8,\x1b[32mpass\x1b[0m",
        "dev,name,batch_size,accuracy\nxpu,m,8,pass\n,Total,8,",
        "dev,name,batch_size,accuracy\nxpu,m,8,pass\nGrand Total,1,8,100%",
        "name,speedup\nm,\x1b[1m1.5\x1b[0m\nTotal,1.5\nGeomean,1.5",
        "dev,name,batch_size,speedup\nxpu,m,8,1.5\nTOTAL,,8,1.5",
        'dev,name,accuracy,message\nxpu,m,pass,"two\nlines"',
        'dev;name;batch_size;speedup\nxpu;m;"[8, 16]";1.5',
    ],
)
def test_a_dynamo_file_as_people_save_it_reads_as_a_clean_one(bare_farm, text):
    rows = imported(bare_farm, text)

    assert {model: (row["outcome"], row["metrics"].get("speedup", 1.5)) for model, row in rows.items()} == {
        "m": ("pass", 1.5)
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,speedup\nm,\uff11.\uff15", "under `speedup` is not a plain number"),
        ("name,accuracy,graph_breaks\nm,pass,\uff19", "under `graph_breaks` is not a plain number"),
        ("name,speedup\nm,1.5x", "under `speedup` is not a plain number"),
        ("name,accuracy\nm,passed", "did you mean 'pass'?"),
        ("name,accuracy\nm,pass\u200b", "did you mean 'pass'?"),
        ('name,accuracy,message\nm,pass,"open\nn,fail_accuracy,"other"', "line 2: a quote is never closed"),
    ],
)
def test_or_is_refused_with_the_cause(bare_farm, text, cause):
    file = bare_farm.write("night.csv", text)

    assert cause in bare_farm.refusal("import", "--suite", "s", "--from", "dynamo-csv", file)


def test_a_baselines_reason_may_have_a_line_break_or_a_lone_quote(bare_farm):
    farm = bare_farm
    farm.suite("s", "true", ["a", "b", "c"])
    text = 'name,accuracy,reason\na,fail_accuracy,"see ""7"",\n# and 8"\nb,OOM,a 5" card\n'
    text += "c,\x1b[32mpass\x1b[0m,\nGrand Total,3,"

    farm.run("expect", "import", farm.write("s.csv", text))

    assert [(row["model"], row["status"], row["reason"]) for row in farm.json("expect", "list")] == [
        ("a", "fail_accuracy", 'see "7",\n# and 8'),
        ("b", "OOM", 'a 5" card'),
        ("c", "pass", ""),
    ]
    unclosed = farm.write("s.csv", 'name,accuracy,reason\na,OOM,"two\nlines"\nb,OOM,"open\nc,OOM,"closed"')
    assert "s.csv:4: a quote is never closed" in farm.refusal("expect", "import", unclosed)


@pytest.mark.parametrize(
    "name",
    [
        "inductor_timm_models_amp_bf16_inference_xpu_accuracy",
        "inductor-results-timm_models-amp_bf16-inference-xpu-accuracy",
    ],
)
def test_an_inductor_log_takes_both_of_upstreams_names(bare_farm, name):
    file = bare_farm.write(f"inductor_log/{name}.csv", "dev,name,batch_size,accuracy\nxpu,m,8,pass")

    bare_farm.run("import", "--from", "inductor-log", file.parent)

    row = bare_farm.results()["m"]
    assert row["suite"] == "timm_models"
    assert row["variant"] == {"dtype": "amp_bf16", "mode": "inference-no-freezing", "scenario": "accuracy"}
