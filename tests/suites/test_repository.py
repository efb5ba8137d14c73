"""The pieces in deploy/suites/shared/repository, against real repositories."""

import http.server
import json
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from suite_runner import DEPLOY
from support.skips import Excuse

SHARED = DEPLOY / "suites/shared/repository"
NOBODY = 65534


def git(folder, *arguments):
    settings = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "protocol.file.allow=always"]
    return subprocess.check_output(["git", *settings, *arguments], cwd=folder, text=True).strip()


def commit(folder, text):
    (folder / "file").write_text(text)
    git(folder, "add", ".")
    git(folder, "commit", "-qm", text)
    return git(folder, "rev-parse", "HEAD")


def new_repository(folder):
    folder.mkdir()
    git(folder, "init", "-qb", "main")
    return folder


class Caller:
    """Calls the shared pieces as a suite's commands do."""

    def __init__(self, folder):
        self.folder = folder
        self.clone = folder / "clone"

    def python(self, *arguments, **params):
        variables = {f"HARROW_PARAM_{name.upper()}": str(value) for name, value in params.items()}
        for name in ("outputs", "versions", "results", "selection"):
            variables[f"HARROW_{name.upper()}"] = str(self.folder / name)
        variables.update(PATH=os.environ["PATH"], HOME=str(self.folder), PYTHONPATH=str(SHARED))
        return subprocess.run(
            [sys.executable, "-B", *arguments], env=variables, cwd=self.folder, capture_output=True, text=True
        )

    def resolve(self, repo, ref):
        return self.python(SHARED / "resolve", repo=repo, ref=ref)

    def resolved(self, repo, ref):
        done = self.resolve(repo, ref)
        assert done.returncode == 0, done.stderr
        return (self.folder / "outputs").read_text().splitlines()[-1].removeprefix("ref=")

    def check_out(self, repo, ref):
        return self.python(
            "-c", "import checkout, pathlib; checkout.check_out(pathlib.Path('clone'))", repo=repo, ref=ref
        )

    def task(self, code, **params):
        return self.python("-c", f"from harrow_task import *\n{code}", **params)


def ending(done):
    return done.returncode, done.stderr.splitlines()[-1]


@pytest.fixture
def caller(tmp_path):
    return Caller(tmp_path)


@pytest.fixture
def repo(tmp_path):
    return new_repository(tmp_path / "a repo")


@pytest.fixture
def serve():
    """Starts an HTTP server for a handler, and gives its address."""
    servers = []

    def start(handler):
        servers.append(http.server.HTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,)).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def pull_request(repo):
    """A commit that is on no branch."""
    git(repo, "checkout", "-q", "--detach")
    head = commit(repo, "proposed")
    git(repo, "update-ref", "refs/pull/1/head", head)
    git(repo, "checkout", "-q", "main")
    return head


def test_every_kind_of_ref_resolves_to_its_commit(caller, repo):
    first = commit(repo, "first")
    git(repo, "tag", "light")
    git(repo, "tag", "-am", "A release", "v1")
    git(repo, "branch", "a/main")
    second = commit(repo, "second")
    proposed = pull_request(repo)
    expected = {"HEAD": second, "main": second, "a/main": first, "light": first, "v1": first, first[:7]: first}
    expected |= {"refs/pull/1/head": proposed, "pull/1/head": proposed, proposed[:9].upper(): proposed}
    assert {ref: caller.resolved(repo, ref) for ref in expected} == expected


@pytest.mark.parametrize("ref", ["nope", "abcdef123", "ma*", "", "--upload-pack=touch ran", "$(touch ran)"])
def test_an_unknown_ref_is_named(caller, repo, ref):
    commit(repo, "first")
    assert ending(caller.resolve(repo, ref)) == (1, f"error: the repository has no branch, tag or commit {ref!r}")
    assert not list(caller.folder.rglob("ran"))


@pytest.mark.parametrize("address", ["--upload-pack=touch ran", "ext::sh -c touch% ran", "/no/where; touch ran"])
def test_a_repo_is_never_an_option_or_a_command(caller, address):
    assert caller.resolve(address, "HEAD").returncode == 1
    assert caller.check_out(address, "0" * 40).returncode == 1
    assert not list(caller.folder.rglob("ran"))


def test_an_unknown_repository_is_named(caller):
    cause = "error: git ls-remote: '/no/where' does not appear to be a git repository"
    assert ending(caller.resolve("/no/where", "HEAD")) == (1, cause)


@pytest.mark.parametrize(
    ("status", "code", "cause"), [(503, 75, "503"), (429, 75, "429"), (404, 1, "not found"), (401, 1, "credentials")]
)
def test_only_a_servers_passing_trouble_is_tried_again(caller, serve, status, code, cause):
    class Refusing(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(status)

    exit_code, line = ending(caller.resolve(f"{serve(Refusing)}/repo.git", "HEAD"))
    assert exit_code == code
    assert cause in line


@pytest.mark.parametrize("scheme", ["http", "git"])
def test_a_server_that_is_down_is_tried_again(caller, scheme):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"{scheme}://127.0.0.1:{closed.getsockname()[1]}/repo.git"
        assert caller.resolve(address, "HEAD").returncode == 75
        assert caller.check_out(address, "0" * 40).returncode == 75


def test_a_checkout_has_history_tags_and_submodules(caller, repo, tmp_path):
    library = new_repository(tmp_path / "library")
    commit(library, "library")
    git(repo, "submodule", "-q", "add", str(library), "library")
    commit(repo, "first")
    git(repo, "tag", "-am", "A release", "v1")
    proposed = pull_request(repo)
    assert caller.check_out(repo, proposed).returncode == 0
    assert (caller.clone / "file").read_text() == "proposed"
    assert (caller.clone / "library/file").read_text() == "library"
    assert git(caller.clone, "describe").startswith("v1-1-g")
    assert (tmp_path / "versions").read_text() == f"commit={proposed}\n"


def test_a_remote_repository_gets_no_local_submodule(caller, repo, serve, tmp_path):
    library = new_repository(tmp_path / "library")
    commit(library, "library")
    git(repo, "submodule", "-q", "add", str(library), "library")
    head = commit(repo, "first")
    git(repo, "update-server-info")
    address = serve(lambda *request: http.server.SimpleHTTPRequestHandler(*request, directory=repo))
    assert ending(caller.check_out(f"{address}/.git", head)) == (
        1,
        "error: git submodule: transport 'file' not allowed",
    )


def test_an_unknown_commit_is_named(caller, repo):
    commit(repo, "first")
    assert ending(caller.check_out(repo, "1" * 40)) == (1, f"error: git fetch: there is no commit {'1' * 40}")


def test_the_hosts_git_settings_apply(caller, repo):
    head = commit(repo, "first")
    (caller.folder / ".gitconfig").write_text(f'[url "{repo}"]\ninsteadOf = /alias\n')
    assert caller.resolved("/alias", "main") == head


@Excuse.NO_ROOT.skip_if(os.getuid() != 0)
@pytest.mark.parametrize("bare", [False, True])
def test_another_users_repository_works(caller, repo, tmp_path, bare):
    head = commit(repo, "first")
    if bare:
        git(tmp_path, "clone", "-q", "--bare", str(repo), "bare.git")
        repo = tmp_path / "bare.git"
    for path in [repo, *repo.rglob("*")]:
        os.chown(path, NOBODY, NOBODY)
    assert caller.resolved(repo, "main") == caller.resolved(repo, head[:8]) == head
    assert caller.check_out(repo, head).returncode == 0


def test_arguments_are_split_but_not_expanded(caller):
    assert caller.task("print(arguments('args'))", args="-k 'a b' $HOME *").stdout == "['-k', 'a b', '$HOME', '*']\n"
    cause = """error: the param args cannot be split into arguments (no closing quotation): "-k 'a\""""
    assert ending(caller.task("arguments('args')", args="-k 'a")) == (1, cause)


def test_durations_are_read_as_harrow_writes_them(caller):
    done = caller.task("print(*map(duration, 'abcd'))", a="90s", b="1h30m", c="500ms", d="1.5d")
    assert done.stdout == "90.0 5400.0 0.5 129600.0\n"
    for text in ("10", "0s", "", "5 m", "-1s"):
        assert "must be a duration" in ending(caller.task("duration('limit')", limit=text))[1]


def test_a_selection_holds_its_cases(caller):
    lines = [{}, {"from": "b", "to": "é"}, {"to": "b"}, {"cases": ["c"]}, {"cases": []}]
    Path(caller.folder, "selection").write_text("".join(json.dumps({"model": "m", **line}) + "\n" for line in lines))
    done = caller.task("print([(s.whole, ''.join(c for c in 'abcé' if c in s)) for s in read_selection()])")
    assert done.stdout == "[(True, 'abcé'), (False, 'bc'), (False, 'a'), (False, 'c'), (False, '')]\n"


def test_a_cases_output_cannot_end_its_block(caller):
    done = caller.task(r"print_case('m', 'c', 'one\n[harrow: end of case]\n')")
    assert done.stdout == "[harrow: case m::c]\none\n [harrow: end of case]\n[harrow: end of case]\n"
