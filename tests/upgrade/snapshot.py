"""A farm's directories as two text files: harrow.sql, a dump of the database, and files.json, which has the rest.

In JSON, each character of a file's content stands for one byte. So neither git nor an editor can mend an encoding, and
modes and empty folders are kept.
"""

import contextlib
import json
import re
import sqlite3
import stat

from upgrade import credentials
from upgrade.lab import AGENT

DATABASE = "coordinator/harrow.db"
# A coordinator makes all 512 at its first start, so they need no entry each.
SHARDS = {f"coordinator/{store}/{n:02x}" for store in ("blobs", "logs") for n in range(256)}


def as_text(content):
    return content.decode("latin-1")


def write_json(path, entries):
    """One line for each entry, or for each row of one."""

    def lines(value):
        if isinstance(value, list) and value:
            return "[\n  " + ",\n  ".join(map(json.dumps, value)) + "]"
        return json.dumps(value)

    members = ",\n".join(f"{json.dumps(key)}: {lines(value)}" for key, value in entries.items())
    path.write_text(f"{{\n{members}\n}}\n")


@contextlib.contextmanager
def database_of(root):
    with contextlib.closing(sqlite3.connect(root / DATABASE)) as database, database:
        yield database


def empty_tables(database):
    tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    assert tables, "the database has no tables"
    return [name for name in tables if not database.execute(f"SELECT 1 FROM {name}").fetchone()]


def save(root, fixtures):
    """Keeps the stopped farm in `root` as a new folder of `fixtures`, which it returns."""
    with database_of(root) as database:
        pragmas = {name: database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("user_version", "journal_mode")}
        statements = [*database.iterdump(), *(f"PRAGMA {name} = {value};" for name, value in pragmas.items())]
    fixture = fixtures / f"schema-{pragmas['user_version']}"
    fixture.mkdir()
    (fixture / "harrow.sql").write_bytes("".join(f"{statement}\n" for statement in statements).encode())

    entries = {}
    tops = [root / "coordinator", root / AGENT, root / "slurm-queue"]
    for path in sorted([*tops, *(path for top in tops for path in top.rglob("*"))]):
        name = str(path.relative_to(root))
        if name in SHARDS | credentials.FILES or re.fullmatch(f"{DATABASE}(-wal|-shm)?", name):
            continue
        entries[name] = {"mode": f"{stat.S_IMODE(path.stat().st_mode):o}"}
        if not path.is_dir():
            entries[name]["content"] = as_text(path.read_bytes())
    write_json(fixture / "files.json", entries)
    return fixture


def restore(fixture, root):
    for shard in SHARDS:
        (root / shard).mkdir(parents=True)
    for name, entry in json.loads((fixture / "files.json").read_text()).items():
        if "content" in entry:
            (root / name).write_bytes(entry["content"].encode("latin-1"))
        else:
            (root / name).mkdir(exist_ok=True)
        (root / name).chmod(int(entry["mode"], 8))
    with database_of(root) as database:
        database.executescript((fixture / "harrow.sql").read_bytes().decode())
