"""hub_fault.py LOG: prints the line and exits with 0, if what stopped a download was the hub or the network.

Suites link to this file under a name without ".py", so that type checkers meet the module only once.
"""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

# As requests, httpx, urllib and the Hugging Face libraries word them.
OUTAGE = re.compile(
    r"\b(408|429|5\d\d) (Client|Server) Error|(HTTP Error|(Client|Server) error) '?(408|429|5\d\d)\b"
    r"|Too Many Requests|Service (Temporarily )?Unavailable|Bad Gateway|Gateway Time-?out"
    r"|Connection ?(reset|aborted|broken|refused)|RemoteDisconnected|RemoteProtocolError|IncompleteRead"
    r"|(Read|Connect) ?Time(d )?out|failure in name resolution|Network is unreachable|couldn't connect to",
    re.IGNORECASE,
)
# No pause mends a model that is gated or deleted, or a host that was told to stay offline.
REFUSAL = re.compile(
    r"\b40[134] Client Error|(HTTP Error|Client error) '?40[134]\b|GatedRepoError|gated repo"
    r"|(Repository|Revision|\bEntry|RemoteEntry)NotFoundError|OfflineModeIsEnabled|outgoing traffic has been disabled"
)
RETRIED = re.compile(r"thrown while requesting|Retrying")
CHAINED = ("During handling of the above exception", "The above exception was the direct cause")


def last_failure(log: Iterable[str]) -> list[str]:
    """The last chain of exceptions and what follows it, less its frames. An earlier one was tried again and passed."""
    lines: list[str] = []
    for line in log:
        if line.startswith("Traceback") and not (lines and lines[-1].startswith(CHAINED)):
            lines.clear()
        if line.strip() and not line.startswith(" ") and not RETRIED.search(line):
            lines.append(line.strip())
    return lines


def main(log: str) -> int:
    with Path(log).open(encoding="utf-8", errors="replace") as file:
        lines = last_failure(file)
    outage = next(filter(OUTAGE.search, lines), None)
    if outage is None or any(map(REFUSAL.search, lines)):
        return 1
    print(outage)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
