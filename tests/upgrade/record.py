"""Pins a release: has its programs make a farm, and keeps that as tests/upgrade/schema-N with what they answered.

    HARROW_BIN=RELEASE/bin PYTHONPATH=tests /usr/bin/python3 -m upgrade.record

First add to story.py and to the questions in answers.py whatever the release has learnt to store.
"""

import getpass
import re
import shutil
import socket
import tempfile
from pathlib import Path

from support.environment import BIN
from support.farm import Farm
from upgrade import answers, credentials, lab, snapshot, story

YEAR_2200 = 7_258_118_400_000
BOOT_ID = Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def postpone_deadlines(database):
    """So that nothing comes due by itself, whenever the fixture is opened."""
    for table, column in [("schedules", "next_at"), ("tokens", "expires_at"), ("hook_calls", "next_try_at")]:
        database.execute(f"UPDATE {table} SET {column} = ? WHERE {column} NOTNULL", [YEAR_2200])


def replace_secrets(database, tokens):
    stored = database.execute("SELECT hash, name, role FROM tokens").fetchall()
    # Or the made-up secrets would not be stored as the release stores real ones.
    assert {credentials.digest(token.strip().split("~")[3]) for token in tokens} <= {row[0] for row in stored}
    for old, name, role in stored:
        new = credentials.digest(credentials.made_up_secret(name, role))
        database.execute("UPDATE tokens SET hash = ? WHERE hash = ?", [new, old])


def replace_boot_id(agent):
    """The spool names each process by its host's boot. To the agent, the fixture's host has since been restarted."""
    for record in agent.data.glob("*/*/tree"):
        header, _, rest = record.read_text().partition("\n")
        attempt, _, size = header.split()
        content = rest[: int(size)].replace(BOOT_ID, re.sub(r"\w", "0", BOOT_ID))
        record.write_text(f"{attempt} {credentials.digest(content)} {size}\n{content}")


def check_nothing_leaks(fixture, root, tokens):
    text = "".join(path.read_text() for path in fixture.iterdir())
    text += "".join(snapshot.as_text(bytes.fromhex(blob)) for blob in re.findall(r"X'([0-9A-F]+)'", text))
    private = [root.name, str(BIN), BOOT_ID, "PRIVATE KEY", *(token.strip().split("~")[3] for token in tokens)]
    names = [rf"\b{re.escape(name)}\b" for name in (socket.gethostname(), getpass.getuser())]
    found = re.finditer("|".join([*map(re.escape, private), *names]), text)
    leaks = [text[max(match.start() - 40, 0) : match.end() + 40] for match in found]
    assert not leaks, f"the fixture holds {leaks}"


def record(farm, drafts):
    agent = lab.furnish(farm)
    try:
        tokens = [*story.tell(farm, agent).values(), farm.coordinator.token, (agent.data / "credential").read_text()]
        replace_boot_id(agent)
        with snapshot.database_of(farm.root) as database:
            assert snapshot.empty_tables(database) == []
            postpone_deadlines(database)
            replace_secrets(database, tokens)
        fixture = snapshot.save(farm.root, drafts)
    finally:
        # The killed agent has left this task running.
        farm.release("interrupted")
    farm.await_lines("seen", 2)

    # The answers are the original's, so the tests also show that the snapshot has lost nothing.
    _, address, authority, _ = farm.coordinator.token.split("~")
    (farm.coordinator.data / "admin.token").write_text(credentials.token(address, authority, "admin", "admin"))
    farm.coordinator.start(*lab.COORDINATOR_OPTIONS)
    given = {question: answers.stored_part(answers.ask(farm, question)) for question in answers.questions(farm)}
    refused = {question for question, answer in given.items() if isinstance(answer, int)}
    # Retention has taken the first job's files, and the import has no log. Any other refusal is a bad question.
    assert {" ".join(question.split()[:2]) for question in refused} == {"logs 1", "artifacts 1", "logs 2"}, refused
    snapshot.write_json(fixture / "answers.json", given)
    check_nothing_leaks(fixture, farm.root, tokens)
    return fixture


def main():
    with tempfile.TemporaryDirectory() as root, Farm(Path(root)) as farm:
        draft = record(farm, drafts=farm.root)
        # Never over an earlier one: what has been released stays pinned.
        print(shutil.copytree(draft, Path(__file__).with_name(draft.name)))


if __name__ == "__main__":
    main()
