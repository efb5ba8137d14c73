"""A farm of real processes on loopback, driven through the CLI as a user would."""

import json
import os
import shlex
import signal
import subprocess
import textwrap
import time
from pathlib import Path

from support import ports
from support.environment import BIN

# Only a bound on a test that has gone wrong: nothing waits this long when all is well.
PATIENCE = 120


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Daemon:
    def __init__(self, farm, name):
        self.farm = farm
        self.name = name
        self.data = farm.root / name
        # Both differ for a daemon in a mount namespace: where the test finds its data, and what starts it there.
        self.seen_data = self.data
        self.launcher = []
        self.log = farm.root / f"{name}.log"
        self.process = None

    def spawn(self, program, options, variables):
        with self.log.open("ab") as log:
            command = [*self.launcher, BIN / program, "--data", self.data, *map(str, options)]
            self.process = subprocess.Popen(command, env=self.farm.environment | variables, stdout=log, stderr=log)

    def await_ready(self, is_ready):
        def check():
            assert self.process.poll() is None, self.log.read_text()
            return is_ready()

        wait_for(check, f"{self.name} to start")

    def send(self, signal_number):
        self.process.send_signal(signal_number)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.send(signal.SIGCONT)
        self.send(signal.SIGTERM)
        return self.process.wait(PATIENCE)


class Coordinator(Daemon):
    # In place of defaults that would only slow most tests down, unless a test gives the option or empties this.
    haste = (("--try-again-for", "1ms"), ("--backup-every", "never"), ("--squeue-every", "1s"))

    def __init__(self, farm, name):
        super().__init__(farm, name)
        # Held while it is down too, so that it comes back where its agents and browsers look for it.
        self.ports = [ports.held_port(), ports.held_port()]
        self.address, self.http_address = map(ports.address_of, self.ports)

    def start(self, *options):
        starts = self.log.read_text().count("is listening") if self.log.exists() else 0
        haste = [word for pair in self.haste if pair[0] not in options for word in pair]
        self.spawn("harrow-coordinator", ["--listen", self.address, "--http", self.http_address, *haste, *options], {})
        self.await_ready(lambda: self.log.read_text().count("is listening") > starts)
        self.token = (self.seen_data / "admin.token").read_text().strip()
        self.farm.cli_variables["HARROW_TOKEN"] = self.token


class Agent(Daemon):
    def __init__(self, farm, name, options, variables):
        super().__init__(farm, name)
        self.options = options
        self.variables = variables

    def start(self, **variables):
        self.farm.await_agent(self.name, "offline")
        self.spawn("harrow-agent", self.options, self.variables | variables)
        self.await_ready(lambda: self.farm.agent_state(self.name) == "online")

    def join(self):
        self.start(HARROW_JOIN_TOKEN=self.farm.out("agent", "add", self.name))

    def await_spooled_report(self):
        """The record of the first attempt that this agent has finished and not delivered."""
        written = wait_for(lambda: [r for r in self.data.glob("attempts/*/report") if r.stat().st_size], "a report")
        return written[0]


class Farm:
    def __init__(self, root):
        self.root = root
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("HARROW_")}
        # Tasks inherit SCRATCH, and meet the test there.
        self.scratch = root / "scratch"
        self.scratch.mkdir()
        self.environment |= {"HARROW_HOME": str(root / "home"), "SCRATCH": str(self.scratch)}
        # Real cards and engines are left alone. A stand-in host says otherwise.
        self.environment |= {"HARROW_CARDS": "none", "HARROW_CONTAINER_ENGINE": "none"}
        self.cli_variables = {}
        self.coordinator = Coordinator(self, "coordinator")
        self.agents = {}
        self.clients = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for client in self.clients:
            client.kill()
            client.wait()
        running = [d for d in (*self.agents.values(), self.coordinator) if d.process and d.process.poll() is None]
        unclean = [daemon.log.read_text() for daemon in running if daemon.stop() != 0]
        for port in self.coordinator.ports:
            port.close()
        assert not unclean

    def add_agent(self, name, *options, slots=1, variables=None):
        agent = self.define_agent(name, *options, slots=slots, variables=variables)
        agent.join()
        return agent

    def define_agent(self, name, *options, slots=1, variables=None):
        """An agent that has not been started."""
        options = ["--cpu-slots", slots, "--grace-period", "1s", *options]
        self.agents[name] = Agent(self, name, options, variables or {})
        return self.agents[name]

    def agent_state(self, name):
        return next(agent["state"] for agent in self.json("agents") if agent["name"] == name)

    def await_agent(self, name, state):
        wait_for(lambda: self.agent_state(name) == state, f"{name} to be {state}")

    def write(self, name, text, executable=False):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        path.chmod(0o755 if executable else 0o644)
        return path

    def suite(self, name, script, models=None, prepare=None, **spec):
        """Pushes a suite whose command is `script`. In it, `await NAME` blocks until the test calls release(NAME)."""
        preamble = '#!/bin/sh\nawait() { until [ -e "$SCRATCH/$1" ]; do sleep 0.02; done; }\n'
        spec = {"name": name, "command": ["./run.sh"], **spec}
        self.write(f"suites/{name}/run.sh", preamble + textwrap.dedent(script), executable=True)
        if models is not None:
            spec["lists"] = {"all": models, **spec.get("lists", {})}
        if prepare is not None:
            prepare = prepare if isinstance(prepare, dict) else {"script": prepare}
            self.write(f"suites/{name}/prepare.sh", preamble + textwrap.dedent(prepare.pop("script")), executable=True)
            spec["prepare"] = {"command": ["./prepare.sh"], **prepare}
        folder = self.write(f"suites/{name}/suite.yaml", json.dumps(spec)).parent
        self.run("suite", "push", folder)
        return folder

    def agent_wrapper(self, **variables):
        """For a pool's --agent-program: its agents inherit next to nothing of the farm's environment."""
        variables |= {"SCRATCH": self.scratch, "HARROW_CONTAINER_ENGINE": "none"}
        command = ["env", *(f"{name}={value}" for name, value in variables.items()), str(BIN / "harrow-agent")]
        return self.write("agent-wrapper", f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n', executable=True)

    def release(self, name):
        (self.scratch / name).touch()

    def lines(self, name):
        """What tasks have appended to $SCRATCH/name."""
        path = self.scratch / name
        return path.read_text().splitlines() if path.exists() else []

    def await_lines(self, name, count=1):
        wait_for(lambda: len(self.lines(name)) >= count, f"{count} lines in {name}")
        return self.lines(name)

    def start(self, *arguments, variables=None, launcher=(), **options):
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        environment = self.environment | self.cli_variables | (variables or {})
        client = subprocess.Popen(
            [*launcher, BIN / "harrow", *map(str, arguments)], env=environment, cwd=self.root, **options
        )
        self.clients.append(client)
        return client

    def run(self, *arguments, code=0, stdin=b"", variables=None, patience=PATIENCE):
        client = self.start(*arguments, variables=variables)
        out, err = client.communicate(stdin, timeout=patience)
        assert client.returncode == code, (
            f"harrow {arguments} exited {client.returncode}:\n{out.decode()}{err.decode()}"
        )
        return subprocess.CompletedProcess(arguments, code, out, err.decode())

    def out(self, *arguments, **options):
        return self.run(*arguments, **options).stdout.decode().strip()

    def json(self, *arguments, **options):
        return json.loads(self.out(*arguments, "--format", "json", **options))

    def refusal(self, *arguments, code=2, **options):
        """The message of a command that must fail and print no data."""
        result = self.run(*arguments, code=code, **options)
        assert result.stdout == b""
        return result.stderr

    def submit(self, job, *options, **how):
        """Submits a job file's text, and returns the job's id."""
        return self.out("submit", self.write("job.yaml", job), *options, **how)

    def results(self, job="last", *filters):
        """One result for each model, by model."""
        rows = self.json("results", job, *filters)
        by_model = {row["model"]: row for row in rows}
        assert len(by_model) == len(rows)
        return by_model

    def outcomes(self, job="last"):
        return {model: row["outcome"] for model, row in self.results(job).items()}
