"""People's files are Unicode or are refused, a task's bytes never change its outcome, and tables line up."""

import contextlib
import fcntl
import json
import os
import pty
import struct
import termios
import unicodedata

import pytest

SUITE = "name: s\ncommand: [echo]\nlists: {all: models.txt}\n"
# For each kind of file: its name, its text with a word on line 2, and the command that reads it.
PEOPLES_FILES = [
    ("list.txt", "bert\n{}\n", ["list", "set", "s", "extra", "list.txt"]),
    ("s/models.txt", "bert\n{}\n", ["suite", "push", "s"]),
    ("s/suite.yaml", "name: s\ncommand: [echo, {}]\n", ["suite", "push", "s"]),
    ("job.yaml", "runs: [{{suite: s}}]\nname: {}\n", ["submit", "job.yaml", "--dry-run"]),
    ("known.csv", "name,accuracy\n{},fail_accuracy\n", ["expect", "import", "known.csv", "--suite", "s"]),
    ("old.csv", "name,accuracy\n{},pass\n", ["import", "--from", "dynamo-csv", "--suite", "s", "old.csv"]),
    ("token", "harrow1~\n{}\n", ["login", "token"]),
]
# A failure whose message is MESSAGE.
FAILURES = {
    "harrow-jsonl": b'{"model": "m", "outcome": "fail", "message": "MESSAGE"}\n',
    "e2eshark-json": b'{"m": {"exit_status": "compilation", "error": "MESSAGE"}}',
    "dynamo-csv": b'name,accuracy,message\nm,fail_accuracy,"MESSAGE"\n',
    "junit-xml": b'<testsuite><testcase name="t"><failure message="MESSAGE"/></testcase></testsuite>',
}


@pytest.mark.parametrize(
    ("encoding", "line", "cause"), [("cp1251", 2, "is not UTF-8"), ("utf-16-le", 1, "without a byte-order mark")]
)
def test_a_file_in_an_undeclared_encoding_is_refused_with_its_line(bare_farm, encoding, line, cause):
    farm = bare_farm
    farm.suite("s", "true", ["bert"])
    for name, text, command in PEOPLES_FILES:
        farm.write("s/suite.yaml", SUITE)
        farm.write("s/models.txt", "bert\n")
        (farm.root / name).write_bytes(text.format("модель").replace("\n", "\r\n").encode(encoding))

        message = farm.refusal(*command)

        assert f"{name}:{line}: " in message
        assert cause in message
        assert "save the file as UTF-8" in message


def test_a_secret_keeps_its_bytes(farm):
    farm.run("secret", "set", "KEY", stdin=b"mot de\r\npass\xe9\r\n")
    farm.suite("s", 'printf %s "$KEY" >"$SCRATCH/key"', secrets=["KEY"])

    farm.run("submit", "--suite", "s", "--wait")

    assert (farm.scratch / "key").read_bytes() == b"mot de\r\npass\xe9"


@pytest.mark.parametrize("result_format", FAILURES)
def test_an_invalid_byte_from_a_harness_is_replaced(farm, result_format):
    # The last one starts a character that would swallow the closing quote.
    messages = {b"d\xe9j\xe0 \xe6": "d\ufffdj\ufffd \ufffd"}
    if "json" in result_format:
        # As Python writes a byte that it could not decode.
        messages[json.dumps("\udce9 🙂 \ud83d")[1:-1].encode()] = "\ufffd 🙂 \ufffd"
    script = r'''cp "$SCRATCH/m" "$HARROW_RESULTS"; printf 'note=\377\n' >"$HARROW_OUTPUTS"'''
    farm.suite("s", script, ["m"], results=result_format)
    for written, read in messages.items():
        path = farm.scratch / "m"
        path.write_bytes(FAILURES[result_format].replace(b"MESSAGE", written))

        ran = farm.out("submit", "--suite", "s", "--wait", code=1)
        imported = farm.out("import", "--from", result_format, "--suite", "s", path)

        for job in (ran, imported):
            assert [(row["outcome"], row["message"]) for row in farm.json("results", job)] == [("fail", read)]


def width(text):
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) == "W" else 1 for c in text)


def import_failures(farm, messages):
    rows = [json.dumps({"model": model, "outcome": "fail", "message": text}) for model, text in messages.items()]
    return farm.out("import", "--from", "harrow-jsonl", "--suite", "s", farm.write("rows.jsonl", "\n".join(rows)))


def test_columns_line_up_after_wide_and_combining_characters(bare_farm):
    job = import_failures(bare_farm, dict.fromkeys(["plain", "模型模型模型", "cafe\u0301", "🙂"], "why"))

    header, *rows = bare_farm.out("results", job).splitlines()

    assert [width(row[: row.index("fail")]) for row in rows] == [header.index("OUTCOME")] * 4


def test_a_cell_is_cut_to_the_terminals_columns(bare_farm):
    columns = 120
    job = import_failures(bare_farm, {"a": "模" * 200, "b": "x" + "模" * 200, "c": "e\u0301" * 200})
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))

    client = bare_farm.start("results", job, stdout=terminal, variables={"TERM": "xterm", "NO_COLOR": "1"})
    assert client.wait() == 0
    os.close(terminal)
    shown = b""
    # The end of a terminal's output is an error.
    with os.fdopen(screen, "rb", buffering=0) as output, contextlib.suppress(OSError):
        while part := output.read(4096):
            shown += part

    rows = [row for row in shown.decode().splitlines() if row.endswith("…")]
    assert sorted(map(width, rows)) == [columns - 1, columns, columns]
    assert rows[2].endswith("e\u0301…")
