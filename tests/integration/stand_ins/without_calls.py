#!/usr/bin/python3
"""Runs a command as on a kernel without namespaces and Landlock, by a seccomp filter such as containers have.

With KEEP_NAMESPACES set, only Landlock is missing.
"""

import ctypes
import errno
import os
import platform
import struct
import sys

UNSHARE = {"x86_64": 272, "aarch64": 97}[platform.machine()]
LANDLOCK_CREATE_RULESET = 444
LOAD_WORD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
ALLOW, FAIL_WITH = 0x7FFF0000, 0x00050000
SET_SECCOMP, SET_NO_NEW_PRIVS, MODE_FILTER = 22, 38, 2

program = [
    (LOAD_WORD, 0, 0, 0),
    (JUMP_IF_EQUAL, 0 if "KEEP_NAMESPACES" in os.environ else 2, 0, UNSHARE),
    (JUMP_IF_EQUAL, 1, 0, LANDLOCK_CREATE_RULESET),
    (RETURN, 0, 0, ALLOW),
    (RETURN, 0, 0, FAIL_WITH | errno.ENOSYS),
]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
prctl = ctypes.CDLL(None).prctl
assert prctl(SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
assert prctl(SET_SECCOMP, MODE_FILTER, struct.pack("HP", len(program), ctypes.addressof(code))) == 0
os.execv(sys.argv[1], sys.argv[1:])
