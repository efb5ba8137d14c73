"""A malformed suite or job is refused with its file and line, exit code 2, and nothing stored."""

import pytest

GOOD_SUITE = """\
name: good
command: [echo, "{{model}}"]
axes: {dtype: [float32, bfloat16]}
params: {commit: ""}
lists: {all: [resnet18, bert]}
"""


def assert_nothing_is_stored(farm):
    assert farm.json("jobs") == []
    assert farm.json("suite", "list") == []
    assert [path for path in (farm.coordinator.data / "blobs").rglob("*") if path.is_file()] == []


BAD_SUITES = [
    ("name: s\ncomand: [x]", 2, "unknown key 'comand'; did you mean 'command'?"),
    ("name: s\ncommand: [x\nresults: y", 3, "not valid YAML"),
    ("name: s\ncommand:\u00a0[x]", 2, "no-break space"),
    ("name: s\n", 1, "`command` is missing"),
    ("command: [x]\nname: a b", 2, "cannot name a suite"),
    ("name: s\ncommand: [x]\nname: t", 3, "'name' is given twice"),
    ("name: s\ncommand: [x]\nresults: jsonl", 3, "unknown result format 'jsonl'"),
    ("name: s\ncommand: [x]\ntimeout: 30", 3, "write it with a unit"),
    ("name: s\ncommand:\n  - x\n  - '{{modle}}'", 4, "unknown placeholder 'modle'; did you mean 'model'?"),
    ("name: s\ncommand: [x, {{model}}]", 2, "put a {{placeholder}} in quotes"),
    ("name: s\ncommand: python run.py", 2, "write it as a list"),
    ("name: s\ncommand: [./rum.sh]", 2, "did you mean 'run.sh'?"),
    ("name: s\ncommand: [./run.sh]", 2, "chmod +x"),
    ("name: s\ncommand: [x]\nlists:\n  all: modles.txt", 4, "no file 'modles.txt'"),
    ("name: s\ncommand: [x]\naxes:\n\tdtype: [a]", 4, "indented with a tab"),
    ("name: s\ncommand: [x]\naxes: {dtype: []}", 3, "has no values"),
    ("name: s\ncommand: [x]\nprepare: {command: [x], key: [ref]}", 3, "unknown param 'ref'"),
    ("name: s\ncommand: [x]\nartifacts: [../x]", 3, "outside the attempt's directory"),
    ("name: s\ncommand: &loop [*loop]", 2, "nested more than"),
]


def test_malformed_suites(farm):
    farm.write("s/run.sh", "#!/bin/sh\n")
    farm.write("job.yaml", "runs: [{suite: ./s}]")
    for text, line, cause in BAD_SUITES:
        farm.write("s/suite.yaml", text)
        for command in (["suite", "push", "s"], ["submit", "job.yaml"]):
            message = farm.refusal(*command)
            assert f"s/suite.yaml:{line}: " in message, text
            assert cause in message
    assert_nothing_is_stored(farm)


BAD_JOBS = [
    ("", 1, "the file is empty"),
    ("name: x\n", 1, "no `runs`"),
    ("```yaml\nruns: [{suite: ./good}]\n```", 1, "Markdown fence"),
    ("runs:\n  - suite: ./good\n    modles: [bert]", 3, "did you mean 'models'?"),
    ("runs:\n  - suite: ./good\n  - suite: ./nowhere", 3, "is not a folder"),
    ("runs:\n  - suite: ./good\n  - suite: stored", 3, "unknown suite 'stored'"),
    ("runs:\n  - suite: ./good\n    matrix:\n      dtype: bflaot16", 4, "did you mean 'bfloat16'?"),
    ("runs:\n  - suite: ./good\n    matrix: {dtyp: all}", 3, "unknown axis 'dtyp'; did you mean 'dtype'?"),
    ("runs:\n  - suite: ./good\n    models:\n      - bert\n      - resnet", 5, "did you mean 'resnet18'?"),
    ("runs:\n  - suite: ./good\n    list: smoke", 3, "unknown list 'smoke'"),
    ("runs:\n  - suite: ./good\n    exclude: resnet18, bert", 3, "the plan is empty"),
    ("runs:\n  - suite: ./good\n    params: {comit: x}", 3, "unknown param 'comit'; did you mean 'commit'?"),
    ("params: {pr: 1}\nname: 'pull-{{rp}}'\nruns: [{suite: ./good}]", 2, "unknown placeholder 'rp'"),
    ("runs:\n  - suite: ./good\n    retries: many", 3, "whole number"),
    ("runs:\n  - suite: ./good\n    gate: strct", 3, "did you mean 'strict'?"),
    ("runs:\n  - suite: ./good\n  - suite: ./good", 3, "give each its own `id`"),
    ("runs:\n  - {id: a, suite: ./good, needs: b}\n  - {id: b, suite: ./good, needs: a}", 2, "cycle"),
    ("runs:\n  - {id: build, suite: ./good}\n  - {suite: ./good, needs: biuld}", 3, "did you mean 'build'?"),
    ("runs:\n  - suite: ./good\n    runner: {arch: gfx942}", 3, "no known device has arch=gfx942"),
    ("runs:\n  - suite: ./good\n    runner: {vendr: cpu}", 3, "did you mean 'vendor'?"),
    ("runs: [{suite: ./good}]\nparams:\n  comit: abc", 3, "did you mean 'commit'?"),
    ("runs:\n  - suite: ./good\n    runner: {vendor: nvida}", 3, "did you mean 'nvidia'?"),
    ("name: 17\nruns: [{suite: ./good}]", 1, "cannot name a job"),
]


def test_malformed_jobs(farm):
    farm.write("good/suite.yaml", GOOD_SUITE)
    for text, line, cause in BAD_JOBS:
        farm.write("job.yaml", text)
        message = farm.refusal("submit", "job.yaml")
        assert f"job.yaml:{line}: " in message, text
        assert cause in message
    assert_nothing_is_stored(farm)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_files_as_windows_saves_them_give_the_same_plan(bare_farm, encoding):
    farm = bare_farm
    (farm.root / "s").mkdir()
    files = {
        "s/suite.yaml": "name: s  # café\ncommand: [echo]\nlists: {all: models.txt}\n",
        "s/models.txt": "Name;Batch\n\n# café\n resnet18 ;8\nbert;4\n",
        "job.yaml": "name: café\nruns:\n  - suite: ./s\n    models: resnet18, bert\n",
    }
    for name, text in files.items():
        (farm.root / name).write_bytes(text.replace("\n", "\r\n").encode(encoding))

    plan = farm.json("submit", "job.yaml", "--dry-run")

    assert (plan["name"], plan["tasks"]) == ("café", 2)
    assert_nothing_is_stored(farm)


def test_a_sum_or_a_colour_code_does_not_become_a_model(bare_farm):
    farm = bare_farm
    farm.suite("s", "true", ["bert"])
    for line, cause in [("Total,8", "a spreadsheet's sum"), ("\x1b[32mgpt\x1b[0m,8", "colour code")]:
        message = farm.refusal("list", "set", "s", "extra", farm.write("list.csv", f"name,batch\nbert,8\n{line}\n"))
        assert "list.csv:3: " in message
        assert cause in message

    known = farm.write("known.csv", "name,accuracy,graph_breaks\nbert,pass,2\nTotal,,2\n")
    farm.run("expect", "import", known, "--suite", "s")

    assert [row["model"] for row in farm.json("expect", "list")] == ["bert"]


def test_mistakes_on_the_command_line_name_the_next_step(farm):
    farm.write("good/suite.yaml", GOOD_SUITE)
    assert "there are no jobs yet" in farm.refusal("results", "last")
    farm.run("submit", "--suite", "./good", "--wait")

    for arguments, cause in [
        ("reslts last", "did you mean 'results'?"),
        ("suite psuh good", "did you mean 'push'?"),
        ("results", "JOB is required; see `harrow results --help`"),
        ("results 99", "there is no job 99"),
        ("results goood", "did you mean 'good'?"),
        ("results last~1", "further back"),
        ("results last --outcome failed", "did you mean 'fail'?"),
        ("results last --model bret", "did you mean 'bert'?"),
        ("results last --variant dtype=f32", "unknown dtype 'f32' (choices: float32, bfloat16)"),
        ("results last --format xml", "unknown format"),
        ("results last --frmat json", "--frmat"),
        ("submit", "give a job file, or --suite"),
        ("submit nowhere.yaml", "cannot open nowhere.yaml"),
        ("submit --suite good --set comit=x", "did you mean 'commit'?"),
        ("submit --suite good --set commit", "NAME=VALUE"),
        ("rerun last --failed", "no task of job 1 failed"),
    ]:
        assert cause in farm.refusal(*arguments.split()), arguments
