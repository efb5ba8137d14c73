"""What the CLI prints, for people and for programs."""

import csv
import io
import os
import pty
import re
import shlex

AXES = {"dtype": ["float32", "bfloat16"]}
RESULT_FIELDS = (
    "run suite variant model case outcome status verdict message attempts agent device arch seconds metrics "
    "note signature list card_model measurements devices"
)


def read_until(descriptor, wanted):
    seen = b""
    while wanted not in seen:
        seen += os.read(descriptor, 4096)
    return seen.decode(errors="replace")


def test_every_help_has_an_example(no_farm):
    def check(*command):
        text = no_farm.out(*command, "--help")
        assert re.search(r"Example:\n  harrow ", text), command
        listed = text.partition("Subcommands:\n")[2].partition("\n\n")[0]
        return 1 + sum(check(*command, name) for name in re.findall(r"^  (\S+)", listed, re.MULTILINE))

    assert check() > 30


def test_the_summary_puts_failures_first_with_commands_that_show_their_logs(farm):
    script = 'echo "cause of $HARROW_MODEL $HARROW_AXIS_DTYPE"; [ "$HARROW_MODEL" = good ]'
    bad = ["it's <b>", "--help"]
    farm.suite("s", script, ["good", *bad], axes=AXES)

    result = farm.run("submit", "--suite", "s", "--matrix", "dtype=all", "--wait", code=1)

    assert result.stdout == b"1\n"
    assert "\x1b" not in result.stderr
    assert result.stderr.index("fail ") < result.stderr.index("Job 1 (s) failed")
    assert "exit code 1: cause of it's <b> bfloat16" in result.stderr
    logs = [farm.out(*shlex.split(command)) for command in re.findall(r"harrow (logs .*)", result.stderr)]
    assert logs == [f"cause of {model} {dtype}" for dtype in AXES["dtype"] for model in bad]


def test_a_terminal_shows_a_bar_and_what_each_device_runs(farm):
    farm.suite("s", '[ "$HARROW_MODEL" = quick ] || await go', ["quick", "slow"])
    screen, terminal = pty.openpty()

    client = farm.start("submit", "--suite", "s", "--wait", stderr=terminal, variables={"TERM": "xterm"})

    read_until(screen, "█░".encode())
    assert re.search(r"a1/cpu\d: slow", read_until(screen, b"1/2  1 pass") + read_until(screen, b": slow"))
    farm.release("go")
    read_until(screen, b"2 tasks: 2 pass")
    assert client.wait() == 0


def test_logs_and_results_arrive_while_the_job_runs(farm):
    farm.suite("s", '[ "$HARROW_MODEL" = quick ] || { echo before; await go; echo after; }', ["quick", "slow"])
    farm.run("submit", "--suite", "s")
    follower = farm.start("logs", "last", "slow", "-f")
    watcher = farm.start("watch", "last")

    assert follower.stdout.readline() == b"before\n"
    assert watcher.stdout.readline().split() == [b"pass", b"quick"]
    assert farm.outcomes() == {"quick": "pass"}
    farm.release("go")

    assert (follower.stdout.read(), follower.wait()) == (b"after\n", 0)
    assert watcher.stdout.readline().split() == [b"pass", b"slow"]
    assert watcher.wait() == 0


def test_a_long_log_comes_back_byte_for_byte(farm):
    content = os.urandom(5_000_000)
    (farm.scratch / "content").write_bytes(content)
    farm.suite("s", 'cat "$SCRATCH/content"')

    farm.run("submit", "--suite", "s", "--wait")

    assert farm.run("logs", "last").stdout == content


def test_an_ambiguous_log_lists_the_choices(farm):
    farm.suite("s", "true", ["m"], axes=AXES)
    farm.run("submit", "--suite", "s", "--matrix", "dtype=all", "--wait")

    message = farm.refusal("logs", "last", "m")

    assert "harrow logs 1 m --variant dtype=bfloat16\n" in message
    assert "harrow logs 1 m --variant dtype=float32\n" in message


def test_filters_narrow_the_results(farm):
    farm.suite("a", '[ "$HARROW_MODEL$HARROW_AXIS_DTYPE" != m2bfloat16 ]', ["m1", "m2"], axes=AXES)
    farm.suite("b", "true", ["m1"])
    farm.submit("runs: [{id: x, suite: [a, b], matrix: {dtype: all}}, {id: y, suite: b}]", "--wait", code=1)

    def count(filters):
        return len(farm.json("results", "last", *filters.split()))

    assert list(farm.json("results", "last")[0]) == RESULT_FIELDS.split()
    assert [count(""), count("--run y"), count("--suite b"), count("--model m2"), count("--agent a1")] == [
        6,
        1,
        2,
        2,
        6,
    ]
    assert [count("--variant dtype=bfloat16"), count("--variant dtype=bfloat16,float32")] == [2, 4]
    assert [count("--outcome fail,crash"), count("--verdict ok --suite a"), count("--verdict flaky")] == [1, 3, 0]


def test_users_text_stays_text_in_csv_and_tables(farm):
    models = ["=SUM(1,2)", 'say "hi"', "x'); DROP TABLE tasks; --"]
    farm.suite("s", r"printf '\033[2Jwiped\033]0;title\007'; exit 1", models)
    farm.run("submit", "--suite", "s", "--wait", code=1)

    rows = list(csv.DictReader(io.StringIO(farm.out("results", "last", "--format", "csv"))))

    assert [row["model"] for row in rows] == ["'=SUM(1,2)", *models[1:]]
    assert list(farm.results()) == models
    assert "\x1b" not in farm.out("results", "last")
    assert farm.out("results", "last", "--outcome", "pass", "--format", "csv") == RESULT_FIELDS.replace(" ", ",")
