"""The two steps of action.yml. `follow` submits the job and exits as it does; `report` tells GitHub what happened."""

import hashlib
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from actions_runner import MAX_ANNOTATIONS, annotate, commands_stopped, make_uploadable, set_output, set_summary

PARAM_PREFIX = "HARROW_SET_"
# Each format's place in the uploaded folder. The last two make folders of their own.
REPORTS = {"markdown": "report.md", "junit": "junit.xml", "xlsx": "report.xlsx", "inductor-log": "", "e2eshark": ""}
VERDICTS = ["ok", "new_failure", "known_failure", "fixed", "flaky", "slower", "skipped", "missing"]
BAD_INPUT = 2


class ActionError(Exception):
    pass


def chosen(name: str, choices: list[str]) -> list[str]:
    words = os.environ.get(f"INPUT_{name.upper()}", "").replace(",", " ").split()
    for word in words:
        if word not in choices:
            raise ActionError(f"the input `{name}` has {word!r}, but takes {', '.join(choices)}")
    return words


def uploads() -> tuple[list[str], list[str]]:
    return chosen("reports", list(REPORTS)), chosen("artifacts", ["all", *VERDICTS])


def submission() -> list[str]:
    # Without one, harrow would use whatever token the runner's user has stored.
    if not os.environ["HARROW_TOKEN"].strip():
        raise ActionError("the input `token` is empty; GitHub gives no secrets to forks or to Dependabot")
    if not os.environ["INPUT_JOB"]:
        raise ActionError("the input `job` is empty; give it the path of a job file")
    try:
        arguments = shlex.split(os.environ["INPUT_OPTIONS"])
    except ValueError as error:
        raise ActionError(f"cannot read the input `options`: {error}") from None
    # A variable each, and not lines of one input, so that a line break in a value cannot set another param.
    for name, value in sorted(os.environ.items()):
        if name.startswith(PARAM_PREFIX):
            arguments += ["--set", f"{name.removeprefix(PARAM_PREFIX)}={value}"]
    arguments.append(str(Path(os.environ["INPUT_JOB"]).absolute()))
    # "Re-run jobs" is a new attempt, and so a new job. The digest tells a matrix's jobs apart.
    run = [os.environ[f"GITHUB_{name}"] for name in ("REPOSITORY_ID", "RUN_ID", "RUN_ATTEMPT")]
    digest = hashlib.sha256(json.dumps([os.environ["GITHUB_JOB"], *arguments]).encode()).hexdigest()[:16]
    return [*arguments, "--request-id", "-".join(["github", *run, digest])]


def follow() -> int:
    # A slip in these should not come to light only after hours.
    uploads()
    command = ["harrow", "submit", "--wait", "--cancel-on-interrupt", *submission()]
    clients: list[subprocess.Popen[str]] = []

    def pass_on(number: int, _frame: object) -> None:
        if not clients:
            sys.exit(128 + number)
        clients[0].send_signal(number)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, pass_on)
    # All on standard output, because the runner keeps no order between the two streams.
    with commands_stopped():
        clients.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=sys.stdout, text=True))
        assert clients[0].stdout is not None
        # At once, so that `report` can cancel the job even if this step is killed.
        job = clients[0].stdout.readline().strip()
        if job.isdecimal():
            set_output("job", job)
        clients[0].communicate()
    code = clients[0].returncode
    if job and not job.isdecimal():
        raise ActionError("harrow named no job; the input `options` cannot have --dry-run, --format or --help")
    return code if code >= 0 else 128 - code


def harrow(*arguments: str) -> str:
    done = subprocess.run(["harrow", *arguments], capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode != 0:
        raise ActionError(done.stderr.strip() or f"`harrow {arguments[0]}` exited with code {done.returncode}")
    return done.stdout


def query(*arguments: str) -> Any:
    return json.loads(harrow(*arguments, "--format", "json"))


def describe(job: str, result: dict[str, Any]) -> str:
    """What went wrong, and the command that shows its log."""
    command = ["harrow", "logs", job, "--run", result["run"], "--suite", result["suite"]]
    for axis, value in result["variant"].items():
        command += ["--variant", f"{axis}={value}"]
    command += ["--", result["model"]] if result["model"] else []
    # A message may fill an annotation by itself.
    problem = (result["message"] or result["note"] or result["status"] or result["outcome"])[:1000]
    return f"{problem}\n{shlex.join(command)}"


def subject(result: dict[str, Any]) -> str:
    return " :: ".join(filter(None, [result["model"] or result["run"], result["case"]]))[:200]


def annotate_job(job: dict[str, Any]) -> None:
    """One for each cause and not for each result, so that one fault does not use them all."""
    number = str(job["id"])
    found = []
    for cause in query("causes", number, "--verdict", "new_failure"):
        example, others = cause["examples"][0], cause["results"] - 1
        title = f"New failure: {subject(example)}" + (f" and {others} more" if others else "")
        found.append((title, describe(number, example)))
    for result in query("results", number, "--verdict", "slower"):
        found.append((f"Slower: {subject(result)}", describe(number, result)))
    # A gate may let a job pass in spite of them.
    level = "warning" if job["state"] == "passed" else "error"
    room = MAX_ANNOTATIONS - 1
    if job["state"] != "passed" or len(found) > room:
        rest = f"\n{len(found) - room} more causes and slowdowns: harrow report {number}" if len(found) > room else ""
        annotate(level, f"Job {number} {job['state']}", (job["reason"] or job["state"]) + rest)
    for title, message in found[:room]:
        annotate(level, title, message)


def download(job: str) -> None:
    reports, verdicts = uploads()
    folder = Path(tempfile.mkdtemp(prefix=f"harrow-job-{job}-", dir=os.environ["RUNNER_TEMP"]))
    commands = [["report", job, "--format", name, "--output", str(folder / REPORTS[name])] for name in reports]
    if verdicts:
        filters = [] if "all" in verdicts else ["--verdict", ",".join(verdicts)]
        commands.append(["artifacts", job, *filters, "--output", str(folder / "artifacts")])
    for command in commands:
        try:
            harrow(*command)
        except ActionError as error:
            annotate("warning", "Not uploaded", str(error))
    make_uploadable(folder)
    if any(path.is_file() for path in folder.rglob("*")):
        set_output("folder", str(folder))


def report() -> int:
    number = os.environ["JOB_ID"]
    job = query("show", number)
    if job["state"] in ("queued", "running"):
        harrow("cancel", number)
        job = query("show", number)
    set_output("state", job["state"])
    set_summary(harrow("report", number))
    annotate_job(job)
    # The run that superseded this one is waiting for it to end.
    if job["state"] != "cancelled":
        download(number)
    return 0


def main() -> int:
    step = sys.argv[1]
    try:
        return {"follow": follow, "report": report}[step]()
    except (ActionError, OSError) as error:
        is_missing = isinstance(error, FileNotFoundError) and error.filename == "harrow"
        message = "the runner has no `harrow` on its PATH" if is_missing else str(error)
        # Only the job decides whether the action fails.
        annotate("error" if step == "follow" else "warning", "Harrow", message)
        return BAD_INPUT if step == "follow" else 0


if __name__ == "__main__":
    sys.exit(main())
