"""The little of GitHub's REST API that the hook github-status needs: requests, pages and rate limits."""

import email.utils
import http.client
import json
import re
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from email.message import Message
from typing import Any

TIMEOUT_SECONDS = 60
MAX_WAITS = 4
HINTS = {
    301: "if the repository was renamed, give the hook its new name",
    404: "check that it exists, and that the token may see it",
}


class GitHubError(Exception):
    pass


@dataclass
class Answer:
    status: int
    headers: Message
    text: str

    def problem(self) -> str:
        try:
            body = json.loads(self.text)
            details = [error.get("message") if isinstance(error, dict) else error for error in body.get("errors", [])]
            return "; ".join(filter(None, [f"{self.status} {body['message']}", *details]))
        except (ValueError, KeyError, TypeError, AttributeError):
            return f"{self.status} {http.client.responses.get(self.status, '')}"

    def seconds_to_wait(self, earlier_waits: int) -> float | None:
        """What GitHub asks of a client that has met a rate limit. None for any other answer."""
        if self.status not in (403, 429):
            return None
        if (seconds := self.headers.get("Retry-After", "")).isdecimal():
            return int(seconds)
        reset = self.headers.get("X-RateLimit-Reset", "")
        if self.headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
            # By GitHub's clock, in case this host's is ahead.
            date = email.utils.parsedate_tz(self.headers.get("Date", ""))
            return max(1, int(reset) - (email.utils.mktime_tz(date) if date else time.time()))
        if self.status == 429 or "rate limit" in self.text:
            return 60 << earlier_waits
        return None


class GitHub:
    def __init__(self, api: str, token: str) -> None:
        self.api = api.rstrip("/")
        self.headers = {
            "Accept": "application/vnd.github+json",
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "User-Agent": "harrow-github-status",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        # Not urlopen, which would take the token wherever a redirect leads, and turn a POST into a GET.
        self.opener = urllib.request.OpenerDirector()
        for handler in (urllib.request.ProxyHandler, urllib.request.HTTPHandler, urllib.request.HTTPSHandler):
            self.opener.add_handler(handler())

    def call(self, method: str, path: str, body: dict[str, str] | None = None) -> Any:
        return self._request(method, path, body)[0]

    def each(self, path: str) -> Iterator[Any]:
        """The items of a list. A page is fetched only when it is reached."""
        path += "?per_page=100"
        while True:
            items, headers = self._request("GET", path, None)
            yield from items
            link = re.search(r'<([^>]*)>;\s*rel="next"', headers.get("Link", ""))
            if not link:
                return
            if not link[1].startswith(f"{self.api}/"):
                raise GitHubError(f"the next page is at {link[1]}, which is not under {self.api}; correct --api")
            path = link[1].removeprefix(self.api)

    def _request(self, method: str, path: str, body: dict[str, str] | None) -> tuple[Any, Message]:
        answer = self._send(method, path, body)
        # The coordinator retries other failures. It would retry this one within a second, which risks a ban.
        for waits in range(MAX_WAITS):
            if (seconds := answer.seconds_to_wait(waits)) is None:
                break
            print(f"waiting {seconds:.0f}s for GitHub's rate limit", flush=True)
            time.sleep(seconds)
            answer = self._send(method, path, body)
        if answer.status // 100 != 2:
            hint = f"; {HINTS[answer.status]}" if answer.status in HINTS else ""
            raise GitHubError(f"{method} {path}: GitHub answered {answer.problem()}{hint}")
        try:
            return json.loads(answer.text), answer.headers
        except ValueError:
            raise GitHubError(f"{method} {path}: the answer is not JSON; is {self.api} GitHub's API?") from None

    def _send(self, method: str, path: str, body: dict[str, str] | None) -> Answer:
        data = json.dumps(body).encode() if body else None
        request = urllib.request.Request(self.api + path, data, self.headers, method=method)
        try:
            with self.opener.open(request, timeout=TIMEOUT_SECONDS) as response:
                return Answer(response.status, response.headers, response.read().decode(errors="replace"))
        except urllib.error.URLError as error:
            raise GitHubError(f"cannot reach {self.api}: {error.reason}") from None
        except (OSError, http.client.HTTPException) as error:
            raise GitHubError(f"{method} {path}: no whole answer: {error}") from None
