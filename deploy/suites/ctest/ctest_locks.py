"""Keeps CTest's promises about what runs at the same time, among all the tasks that share a build folder."""

from __future__ import annotations

import fcntl
import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ctest_build import ENV


@contextmanager
def turn(claims: Iterable[str], *, alone: bool) -> Iterator[None]:
    """Waits until no other task holds one of the claims, and none runs alone. With `alone`, until none runs at all."""
    with (
        (ENV / "claims.lock").open("a") as claimed,
        (ENV / "queue.lock").open("a") as queue,
        (ENV / "serial.lock").open("a+") as serial,
    ):
        # A job's models share no claim, but two jobs of one commit share the folder. Each claim is one byte of the
        # file, and taking them in order rules out a deadlock.
        for offset in sorted(map(_offset, claims)):
            fcntl.lockf(claimed, fcntl.LOCK_EX, 1, offset)
        # flock lets new readers pass a waiting writer for ever, so whoever waits also holds up those behind.
        fcntl.flock(queue, fcntl.LOCK_EX)
        fcntl.flock(serial, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        fcntl.flock(queue, fcntl.LOCK_UN)
        yield


def _offset(claim: str) -> int:
    return int.from_bytes(hashlib.blake2b(claim.encode(), digest_size=7).digest(), "big")
