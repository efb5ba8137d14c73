import fcntl
import hashlib
import os
import platform
import shutil
from pathlib import Path

from suite_runner import Suite


def prepared_torch_env() -> Path:
    """What torch-zoo's real prepare builds for a CPU. It takes gigabytes, so it is kept between test runs."""
    suite = Suite("torch-zoo")
    digest = hashlib.sha256(platform.machine().encode())
    for name in ("prepare.sh", "python-env.sh"):
        digest.update((suite.folder / name).read_bytes())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "harrow-dev"
    cache.mkdir(parents=True, exist_ok=True)
    env = cache / f"torch-zoo-{digest.hexdigest()[:12]}"

    # Every pytest-xdist worker has a session of its own: the first builds, and the others wait.
    with env.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (env / "complete").exists():
            shutil.rmtree(env, ignore_errors=True)
            prepared = suite.prepare(env)
            assert prepared.exit_code == 0, prepared.log
            (env / "complete").touch()
    return env
