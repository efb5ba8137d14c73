#!/usr/bin/python3
"""docker or podman, without the container: it notes each call in $SCRATCH/engine, and runs the command on the host.

It has the images whose names start with `local`, and can pull those that start with `remote`.
It fails every call while $SCRATCH/broken-NAME exists.
"""

import json
import os
import sys
from pathlib import Path

SCRATCH = Path(os.environ["SCRATCH"])
NAME = Path(sys.argv[0]).name
verb, *arguments = sys.argv[1:]
with (SCRATCH / "engine").open("a") as calls:
    calls.write(json.dumps(sys.argv[1:]) + "\n")

if (SCRATCH / f"broken-{NAME}").exists():
    sys.exit("permission denied")
if verb == "image":
    sys.exit(0 if arguments[-1].startswith("local") else "no such image")
if verb == "pull":
    sys.exit(0 if arguments[-1].startswith("remote") else "manifest unknown")
if verb == "run":
    image = next(index for index, word in enumerate(arguments) if not word.startswith("-"))
    names = [word.removeprefix("--env=") for word in arguments[:image] if word.startswith("--env=")]
    variables = {name: os.environ[name] for name in [*names, "PATH", "SCRATCH"] if "=" not in name}
    os.execvpe(arguments[image + 1], arguments[image + 1 :], variables | {"IMAGE": arguments[image], "ENGINE": NAME})
