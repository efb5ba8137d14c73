#!/usr/bin/python3
"""docker or podman, without the container: it notes each call in $SCRATCH/engine, and runs the command on the host.

It has built the images whose names start with `local`, and can pull those that start with `remote`. The digest of any
remote tag is the last line of $SCRATCH/registry. No container of an image with `unstartable` in its name starts. It
fails every call while $SCRATCH/broken-NAME exists.
"""

import json
import os
import sys
from pathlib import Path
from urllib.parse import quote

SCRATCH = Path(os.environ["SCRATCH"])
NAME = Path(sys.argv[0]).name
verb, *arguments = sys.argv[1:]
# Beside the link that it was called by, so that each host has its own.
record = Path(sys.argv[0]).with_name("image-" + quote(sys.argv[-1], safe="")[:100])
with (SCRATCH / "engine").open("a") as calls:
    calls.write(json.dumps(sys.argv[1:]) + "\n")

if (SCRATCH / f"broken-{NAME}").exists():
    sys.exit("permission denied")
if verb == "image" and not arguments[-1].startswith("local"):
    print(record.read_text() if record.exists() else sys.exit("no such image"))
if verb == "pull":
    name, registry = arguments[-1], SCRATCH / "registry"
    if not name.startswith("remote"):
        sys.exit("manifest unknown")
    digest = registry.read_text().split()[-1] if registry.exists() else "0a"
    record.write_text(name if "@" in name else f"{name.partition(':')[0]}@sha256:{digest}")
if verb == "container":
    print("0001-01-01T00:00:00Z" if (SCRATCH / f"unstarted-{arguments[-1]}").exists() else "2026-01-01T00:00:00Z")
if verb == "run":
    image = next(index for index, word in enumerate(arguments) if not word.startswith("-"))
    if "unstartable" in arguments[image]:
        (SCRATCH / f"unstarted-{arguments[0].removeprefix('--name=')}").touch()
        print("error setting up the devices")
        sys.exit(126 if NAME == "podman" else 127)
    named = [word.removeprefix("--env=").partition("=") for word in arguments[:image] if word.startswith("--env=")]
    variables = {name: value or os.environ[name] for name, _, value in [*named, ("PATH", "", ""), ("SCRATCH", "", "")]}
    os.execvpe(arguments[image + 1], arguments[image + 1 :], variables | {"IMAGE": arguments[image], "ENGINE": NAME})
