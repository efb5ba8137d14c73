"""The manual's commands and links. test_api.py runs the examples of api.md."""

import functools
import re
import subprocess

import pytest

from support.environment import BIN, REPOSITORY
from support.farm import PATIENCE, Agent

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/**/*.md")])


def blocks(page, languages="sh"):
    return re.findall(rf"^```(?:{languages})\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def run(farm, *scripts):
    variables = farm.environment | farm.cli_variables | {"PATH": f"{BIN}:{farm.environment['PATH']}"}
    command = ["bash", "-euo", "pipefail", "-c", "\n".join(scripts)]
    result = subprocess.run(command, env=variables, cwd=farm.root, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 0, result.stderr
    return result.stdout


def push_zoo(farm):
    """A stand-in with torch-zoo's names. Once the test has released `bug`, bfloat16 fails."""
    script = '[ "$HARROW_AXIS_DTYPE" = float32 ] || [ ! -e "$SCRATCH/bug" ] || { echo no such kernel; exit 1; }'
    farm.suite(
        "torch-zoo", script, ["resnet18"], lists={"smoke": ["resnet18"]}, axes={"dtype": ["float32", "bfloat16"]}
    )


def test_the_readme_leads_from_ones_own_tests_to_a_result(no_farm):
    _building, *path = blocks(REPOSITORY / "README.md")

    output = run(no_farm, *path)

    assert no_farm.outcomes() == {"test_add": "pass", "test_float": "fail"}
    assert all(words in output for words in ("something broke", "Traceback", "rounding error", "#/jobs/1"))


def test_the_admins_guide(bare_farm):
    farm = bare_farm
    push_zoo(farm)
    invitation, *rest = blocks(REPOSITORY / "docs/guides/for-admins.md")
    agent = farm.agents["mi300-1"] = Agent(farm, "mi300-1", [], {})
    agent.start(HARROW_JOIN_TOKEN=run(farm, invitation))

    output = run(farm, *rest)

    assert (farm.outcomes(), "CreateBackup" in output) == ({"resnet18": "pass"}, True)


def test_the_schedulers_guide(farm):
    run(farm, *blocks(REPOSITORY / "docs/guides/for-schedulers.md"))

    assert (farm.root / "results.xml").read_text().count("<testcase") == 6
    assert [schedule["name"] for schedule in farm.json("schedule", "list")] == ["nightly"]


def test_the_developers_guide(farm):
    push_zoo(farm)
    nightly = "{name: nightly, runs: [{suite: torch-zoo, matrix: {dtype: all}}]}"
    farm.submit(nightly, "--wait")
    farm.release("bug")
    farm.submit(nightly, "--wait", code=1)

    output = run(farm, *blocks(REPOSITORY / "docs/guides/for-developers.md"))

    assert all(words in output for words in ("no such kernel", "worse than the night before", "#/jobs/2"))
    assert (farm.root / "debug/run.sh").exists()


def test_the_index_lists_every_page():
    index = REPOSITORY / "docs/README.md"
    listed = {index.parent / target for target in re.findall(r"\]\(([^)#]*)", index.read_text())}

    assert set(REPOSITORY.glob("docs/*/*.md")) <= listed


@functools.cache
def output_of(*command):
    return subprocess.check_output([BIN / command[0], *command[1:]], text=True)


def options_of(program, words):
    """Those of the command that the words start with."""
    command = []
    while words and words[0] in (output_of(program, "--complete", *command, "").split() if program == "harrow" else []):
        command.append(words.pop(0))
    assert command or program != "harrow" or words[0].startswith("-"), f"harrow has no command {words[0]}"
    return set(re.findall(r"--[a-z-]+", output_of(program, *command, "--help")))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_every_command_option_and_link_exists(page):
    code = "\n".join(blocks(page, "sh|bash|console")).replace("\\\n", " ")
    code = re.sub(r"'[^'\n]*'", "", code)
    for program, rest in re.findall(r"(?:^|\$ |\$\(|\| |-- )(harrow(?:-agent|-coordinator)?) ([^\n#|)&]+)", code, re.M):
        words = rest.split(" -- ")[0].split()
        assert {word.split("=")[0] for word in words if word.startswith("--")} <= options_of(program, words), rest

    for target, heading in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], target
