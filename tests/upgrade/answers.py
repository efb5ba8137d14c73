"""What a farm answers about all that it has stored, and how that differs from what a release answered."""

import json
import shlex
import tempfile
from pathlib import Path

from support.farm import PATIENCE
from upgrade.snapshot import as_text

FARM_QUESTIONS = [
    "jobs",
    "agents",
    "audit",
    "token list",
    "secret list",
    "suite list",
    "list show zoo",
    "list show zoo all",
    "list show zoo extra",
    "expect list --all",
    "schedule list",
    "hook list",
    "pool list",
    "history zoo good",
    "history zoo café",
    "flaky --since 2020-01-01",
]
# Differences that the changelog announces. This model failed in jobs of two names, and "since when" now follows one.
CORRECTIONS = {
    "history zoo café --format json": [
        "it[0].is_first_bad was True, and is False",
        "it[1].is_first_bad was False, and is True",
    ]
}


def questions(farm):
    yield from (f"{question} --format json" for question in FARM_QUESTIONS)
    for job in sorted(job["id"] for job in farm.json("jobs")):
        yield from (f"{command} {job} --format json" for command in ("show", "results", "attempts"))
        yield f"artifacts {job}"
        for attempt in farm.json("attempts", job):
            subject = "--prepare" if attempt["kind"] == "prepare" else shlex.quote(attempt["model"])
            yield f"logs {job} {subject} --run {attempt['run']} --attempt {attempt['attempt']}"


def ask(farm, question):
    """The JSON, the log, or the downloaded files by path. For a refusal, its exit code."""
    words = shlex.split(question)
    with tempfile.TemporaryDirectory(dir=farm.root) as folder:
        client = farm.start(*words, *(["--output", folder] if words[0] == "artifacts" else []))
        output, _ = client.communicate(timeout=PATIENCE)
        if client.returncode != 0:
            return client.returncode
        if words[0] == "artifacts":
            files = sorted(path for path in Path(folder).rglob("*") if path.is_file())
            return [[str(path.relative_to(folder)), as_text(path.read_bytes())] for path in files]
    return as_text(output) if words[0] == "logs" else json.loads(output)


def stored_part(answer):
    """Without what the coordinator works out anew from the clock, or from who is connected."""
    if isinstance(answer, list):
        return [stored_part(item) for item in answer]
    if not isinstance(answer, dict):
        return answer
    passing = set()
    if answer.get("state") in ("queued", "running"):
        passing = {"reason", "forecast", "usage"}
    elif "devices" in answer and "labels" in answer:
        passing = {"since"}
    return {key: stored_part(value) for key, value in answer.items() if key not in passing}


def differences(then, now, place):
    """A line for each. An object may have gained keys, since releases add fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            yield from differences(value, now[key], f"{place}.{key}") if key in now else [f"{place}.{key} is gone"]
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, f"{place}[{index}]")
    elif then != now:
        yield f"{place} was {then!r}, and is {now!r}"


def changed_answers(farm, fixture):
    """The differences, by question."""
    recorded = json.loads((fixture / "answers.json").read_text())
    found = {question: list(differences(then, ask(farm, question), "it")) for question, then in recorded.items()}
    return {question: lines for question, lines in found.items() if lines != CORRECTIONS.get(question, [])}
