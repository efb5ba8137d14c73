"""The statuses and comments of GitHub's REST API for one repository, on loopback, with its pages, limits and errors."""

import contextlib
import http.server
import itertools
import json
import math
import re
import threading
import time
from urllib.parse import parse_qs, urlsplit

REPOSITORY = "lab/project"
TOKEN = "github_pat_stand_in"
BOT, STRANGER = {"id": 1, "login": "farm-bot"}, {"id": 2, "login": "stranger"}
SECONDARY_LIMIT = {"message": "You have exceeded a secondary rate limit."}


def invalid(message):
    return 422, {"message": "Validation Failed", "errors": [{"code": "custom", "message": message}]}, {}


class GitHubServer:
    def __init__(self):
        self.heads = {}
        # Both oldest first: by commit, and by pull request.
        self.statuses, self.comments = {}, {}
        self.ids = itertools.count(100)
        self.requests = []
        # Each takes the place of one answer: (method, a function of the function that would have answered).
        self.troubles = []
        self.closed_until = 0
        self.early_requests = 0

    def push(self, number, commit):
        self.heads[number] = commit
        self.statuses.setdefault(commit, [])
        self.comments.setdefault(number, [])

    def add_comment(self, number, body, user=STRANGER):
        self.comments[number].append({"id": next(self.ids), "user": user, "body": body})
        return self.comments[number][-1]

    def add_status(self, commit, fields, creator=STRANGER):
        self.statuses[commit].append({"description": None, "target_url": None, "creator": creator, **fields})
        return self.statuses[commit][-1]

    def states(self, commit):
        return [status["state"] for status in self.statuses[commit] if status["creator"] == BOT]

    def own_comments(self, number):
        return [comment["body"] for comment in self.comments[number] if comment["user"] == BOT]

    def primary_limit(self, _answer):
        self.closed_until = math.ceil(time.time()) + 1
        headers = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": self.closed_until}
        return 403, {"message": "API rate limit exceeded for user ID 1."}, headers

    def secondary_limit(self, _answer):
        self.closed_until = time.time() + 1
        return 429, SECONDARY_LIMIT, {"retry-after": 1}

    def page(self, items, path, query):
        size, number = min(int(query.get("per_page", [30])[0]), 100), int(query.get("page", [1])[0])
        last = math.ceil(len(items) / size)
        targets = {"prev": number - 1} if number > 1 else {}
        targets |= {"next": number + 1, "last": last} if number < last else {}
        # GitHub's links name a repository by its id.
        links = [f'<{self.url}/repositories/7{path}?per_page={size}&page={n}>; rel="{k}"' for k, n in targets.items()]
        return 200, items[(number - 1) * size : number * size], {"link": ", ".join(links)} if links else {}

    def create_status(self, commit, body):
        description = body.get("description") or ""
        if commit not in self.statuses:
            return 422, {"message": f"No commit found for SHA: {commit}"}, {}
        if body["state"] not in ("error", "failure", "pending", "success"):
            return invalid("state is not included in the list")
        if len(description) > 140:
            return invalid("description is too long (maximum is 140 characters)")
        if any(ord(character) > 0xFFFF for character in description):
            return invalid("description doesn't accept 4-byte Unicode")
        if not re.match("https?://", body.get("target_url", "https://")):
            return invalid("target_url must use http(s) scheme")
        if sum(status["context"] == body["context"] for status in self.statuses[commit]) >= 1000:
            return invalid("This SHA and context has reached the maximum number of statuses.")
        return 201, self.add_status(commit, body, BOT), {}

    def route(self, method, address, body):
        parts = urlsplit(address)
        path, count = re.subn(rf"^/(repos/{REPOSITORY}|repositories/7)(?=/)", "", parts.path)
        query = parse_qs(parts.query)
        if len(body.get("body", "")) > 65536:
            return invalid("Body is too long (maximum is 65536 characters)")
        match [method, *(int(word) if word.isdecimal() and len(word) < 40 else word for word in path.split("/")[1:])]:
            case ["GET", "user"]:
                return 200, BOT, {}
            case _ if not count:
                pass
            case ["GET", "pulls", number] if number in self.heads:
                return 200, {"number": number, "head": {"sha": self.heads[number]}}, {}
            case ["GET", "commits", commit, "statuses"]:
                return self.page(self.statuses.get(commit, [])[::-1], path, query)
            case ["POST", "statuses", commit]:
                return self.create_status(commit, body)
            case ["GET", "issues", number, "comments"] if number in self.comments:
                return self.page(self.comments[number], path, query)
            case ["POST", "issues", number, "comments"] if number in self.comments:
                return 201, self.add_comment(number, body["body"], BOT), {}
            # Whoever may write to a repository may edit anyone's comment.
            case ["PATCH", "issues", "comments", wanted]:
                for comment in itertools.chain(*self.comments.values()):
                    if comment["id"] == wanted:
                        comment["body"] = body["body"]
                        return 200, comment, {}
        return 404, {"message": "Not Found"}, {}

    def answer(self, request, body):
        self.requests.append((request.command, request.path))
        if not request.headers["User-Agent"]:
            return 403, {"message": "Request forbidden by administrative rules."}, {}
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {"message": "Bad credentials"}, {}
        if time.time() < self.closed_until:
            self.early_requests += 1
            return 403, SECONDARY_LIMIT, {"retry-after": 1}

        def usual():
            return self.route(request.command, request.path, body)

        is_troubled = self.troubles and self.troubles[0][0] == request.command
        return self.troubles.pop(0)[1](usual) if is_troubled else usual()


@contextlib.contextmanager
def serve_github():
    github = GitHubServer()

    class Handler(http.server.BaseHTTPRequestHandler):
        def respond(self):
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
            status, answer, headers = github.answer(self, body)
            data = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
            self.send_response(status)
            for name, value in {"x-ratelimit-remaining": 4999, **headers, "content-length": len(data)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

        do_GET = do_POST = do_PATCH = respond  # noqa: N815

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        github.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield github
        finally:
            server.shutdown()
