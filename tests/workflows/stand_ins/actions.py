"""GitHub's runner, as far as the shipped workflows and action use it. Its limits are those of actions/runner."""

import itertools
import re
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import unquote

import yaml

from support.environment import BIN, REPOSITORY
from support.farm import PATIENCE

ACTION = REPOSITORY / "deploy/github/action"
COMMANDS = {"error", "warning", "notice", "add-mask", "set-output", "group", "stop-commands"}


def load(path):
    """Every scalar stays text, as `on` must."""
    return yaml.load(path.read_text(), yaml.BaseLoader)


def as_text(value):
    return str(value).lower() if isinstance(value, bool) else str(value)


def default_of(spec):
    return spec["default"] == "true" if spec.get("type") == "boolean" else spec.get("default", "")


def look_up(value, path):
    """What is not there is empty."""
    if not path:
        return value
    if path[0] == "*":
        return [look_up(item, path[1:]) for item in value]
    return look_up(value[path[0]], path[1:]) if path[0] in value else ""


def evaluate(expression, contexts, is_cancelled=False):
    """Python's `and` and `or` return an operand, as GitHub's do."""

    def translate(token):
        word = token[0]
        if word[0] == "'" or word[-1] == "(":
            return word
        return {"&&": " and ", "||": " or ", "!": " not "}.get(word) or repr(look_up(contexts, word.split(".")))

    functions = {
        "always": lambda: True,
        "cancelled": lambda: is_cancelled,
        "contains": lambda whole, part: part in whole,
        "startsWith": str.startswith,
        "endsWith": str.endswith,
        "format": str.format,
    }
    python = re.sub(r"'[^']*'|&&|\|\||!(?!=)|[A-Za-z][\w.*-]*\(?", translate, expression)
    return eval(f"({python})", functions)


def expand(text, contexts):
    return re.sub(r"\$\{\{(.*?)\}\}", lambda found: as_text(evaluate(found[1], contexts)), text, flags=re.DOTALL)


def expand_all(mapping, contexts):
    return {name: expand(value, contexts) for name, value in mapping.items()}


def commands_in(log):
    """Each (name, title, data) that the runner would obey."""
    resume = None
    for line in re.split(r"[\r\n]", log):
        if resume:
            resume = None if line == resume else resume
            continue
        found = re.match(r"\s*::([\w-]+)(?: (.*?))?::(.*)", line) or re.search(r"##\[([\w-]+)(?: (.*?))?\](.*)", line)
        if found and found[1] == "stop-commands":
            resume = f"::{found[3]}::"
        elif found and found[1] in COMMANDS:
            properties = dict(pair.split("=", 1) for pair in (found[2] or "").split(",") if "=" in pair)
            yield found[1], unquote(properties.get("title", "")), unquote(found[3])


class Run:
    """One run of a workflow. `event` is the context `github`, less what every event has."""

    def __init__(self, farm, workflow, token, event, inputs=None, attempt=1, programs=BIN):
        self.farm, self.workflow, self.programs = farm, workflow, programs
        self.github = {"server_url": "https://github.invalid", "repository": "lab/project", "repository_id": 7}
        self.github |= {"run_id": 1001, "run_attempt": attempt, "ref": "refs/heads/main", "sha": "5" * 40, **event}
        _, kind, name = self.github["ref"].split("/", 2)
        self.github |= {"ref_name": name, "ref_type": "tag" if kind == "tags" else "branch"}
        trigger = workflow["on"][event["event_name"]]
        declared = trigger.get("inputs", {}) if isinstance(trigger, dict) else {}
        assert declared.keys() >= (inputs or {}).keys()
        inputs = {name: default_of(spec) for name, spec in declared.items()} | (inputs or {})
        self.contexts = {"github": self.github, "inputs": inputs, "secrets": {"HARROW_TOKEN": token}}
        self.process = None
        self.is_cancelled = False
        self.codes, self.commands, self.outputs, self.uploads, self.summary, self.log = [], [], {}, {}, "", ""

    def finish(self):
        for name, job in self.workflow["jobs"].items():
            if not evaluate(job.get("if", "always()"), self.contexts):
                continue
            axes = job.get("strategy", {}).get("matrix", {})
            for values in itertools.product(*axes.values()):
                self.github["job"] = name
                contexts = self.contexts | {"matrix": dict(zip(axes, values, strict=True))}
                self.run_steps(job["steps"], contexts | {"env": expand_all(job.get("env", {}), contexts)})
        return self

    def cancel(self, signal_number):
        """Only the step's own process is signalled."""
        self.is_cancelled = True
        self.process.send_signal(signal_number)

    def run_steps(self, steps, contexts):
        contexts = contexts | {"steps": {}}
        earlier = len(self.codes)
        for step in steps:
            condition = step.get("if", "always()").removeprefix("${{").removesuffix("}}")
            needs_success = not re.search(r"always\(|cancelled\(", step.get("if", ""))
            if needs_success and (self.is_cancelled or any(self.codes[earlier:])):
                continue
            if evaluate(condition, contexts, self.is_cancelled):
                variables = contexts["env"] | expand_all(step.get("env", {}), contexts)
                if "run" in step:
                    outputs = self.run_script(step["run"], variables)
                else:
                    outputs = self.use(step["uses"].split("@")[0], expand_all(step["with"], contexts), variables)
                contexts["steps"][step.get("id")] = {"outputs": outputs}
        return contexts

    def use(self, name, inputs, variables):
        if name == "actions/checkout":
            return {"commit": self.github.get("refs", {}).get(inputs.get("ref"), self.github["sha"])}
        if name == "actions/upload-artifact":
            folder = Path(inputs["path"])
            files = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
            assert not re.search(r'[":<>|*?\r\n]', "".join([inputs["name"], *files]))
            self.uploads[inputs["name"]] = files
            return {}
        assert name == "./.github/actions/harrow"
        action = load(ACTION / "action.yml")
        assert action["inputs"].keys() >= inputs.keys()
        inputs = {name: default_of(spec) for name, spec in action["inputs"].items()} | inputs
        variables = variables | {"GITHUB_ACTION_PATH": str(ACTION)}
        contexts = self.run_steps(action["runs"]["steps"], {"github": self.github, "inputs": inputs, "env": variables})
        self.outputs = {name: expand(spec["value"], contexts) for name, spec in action["outputs"].items()}
        return self.outputs

    def run_script(self, script, variables):
        assert "${{" not in script, "a value would become shell code"
        folder = Path(tempfile.mkdtemp(dir=self.farm.root, prefix="step-"))
        # From a file, as GitHub does: with -c, bash would replace itself with the last command unasked.
        for name, text in {"script": script, "output": "", "summary": ""}.items():
            (folder / name).write_text(text)
        environment = self.farm.environment | variables
        environment |= {f"GITHUB_{name.upper()}": str(value) for name, value in self.github.items()}
        environment |= {"GITHUB_OUTPUT": folder / "output", "GITHUB_STEP_SUMMARY": folder / "summary"}
        environment |= {"RUNNER_TEMP": folder, "PATH": f"{self.programs}:{environment['PATH']}"}
        with (folder / "log").open("wb") as log:
            command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", folder / "script"]
            self.process = subprocess.Popen(command, cwd=self.farm.root, env=environment, stdout=log, stderr=log)
        self.farm.clients.append(self.process)
        self.output_file = folder / "output"
        self.codes.append(self.process.wait(PATIENCE))
        text = (folder / "log").read_text(errors="replace")
        self.log += text
        self.commands += commands_in(text)
        if self.codes[-1]:
            self.commands.append(("error", "", f"Process completed with exit code {self.codes[-1]}."))
        assert (folder / "summary").stat().st_size <= 1024 * 1024
        self.summary += (folder / "summary").read_text()
        return dict(line.split("=", 1) for line in self.output_file.read_text().splitlines())


def pull_request(number, head, labels=(), base="main", **fields):
    """The event. Its `sha` is the merge commit, as on GitHub."""
    head = {"sha": head, "repo": {"full_name": fields.pop("source", "lab/project")}}
    details = {"number": number, "head": head, "labels": [{"name": name} for name in labels], "draft": False, **fields}
    event = {"event_name": "pull_request", "event": {"pull_request": details}}
    return event | {"ref": f"refs/pull/{number}/merge", "base_ref": base}


def one_step(params=None, **inputs):
    """A workflow that only uses the action, on job.yaml. Its runs need PUSH."""
    step = {"uses": "./.github/actions/harrow", "with": {"job": "job.yaml", "token": "${{ secrets.HARROW_TOKEN }}"}}
    step["with"] |= inputs
    step["env"] = {f"HARROW_SET_{name}": value for name, value in (params or {}).items()}
    return {"on": {"push": "", "pull_request": ""}, "jobs": {"harrow": {"steps": [step]}}}


PUSH = {"event_name": "push"}
