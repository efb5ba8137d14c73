"""What an agent takes of its host, and what a very long log does to it."""

import hashlib
import time

from bench.harness import Lab, Row, cpu_seconds, peak_mib, timed

SLOTS = 8
IDLE_SECONDS = 30
PAGE_BYTES = 10_000_000


def agent(folder, _options):
    with Lab(folder) as lab:
        host = lab.add_agent("a1", slots=SLOTS)
        lab.push("chatty", ["/bin/sh", "-c", "seq 100000; sleep 0.5"], [f"m{number}" for number in range(10 * SLOTS)])
        lab.complete("chatty")
        memory = peak_mib(host)
        before = cpu_seconds(host)
        time.sleep(IDLE_SECONDS)
        idle = 100 * (cpu_seconds(host) - before) / IDLE_SECONDS
    containment = "with cgroups" if "attempts get cgroups" in host.log.read_text() else "without its keepers"
    yield Row(
        f"An agent's peak memory with {SLOTS} busy slots",
        f"**{memory:.0f} MiB**, {containment}",
        "under 40",
        memory < 40,
    )
    yield Row("An idle agent", f"**{idle:.2f}%** of a core", "under 0.5%", idle < 0.5)


def digest(chunks):
    state = hashlib.sha256()
    for chunk in chunks:
        state.update(chunk)
    return state.digest()


def log(folder, _options):
    lines = (
        f"[{n:7}] INFO torch._inductor: fused {n * 7919 % 10007} nodes of graph {n % 83}\n" for n in range(200_000)
    )
    page = "".join(lines).encode()[:PAGE_BYTES]
    assert len(page) == PAGE_BYTES
    (folder / "page").write_bytes(page)
    with Lab(folder, "--lease-timeout", "3s") as lab:
        daemons = [lab.add_agent("a1", "--log-limit", "none"), lab.coordinator]
        script = 'for i in $(seq "$1"); do cat "$0"; done'
        lab.push("flood", ["/bin/sh", "-c", script, str(folder / "page"), "{{model}}"], ["10", "100"])
        lab.complete("flood", models="10")
        before = [peak_mib(daemon) for daemon in daemons]
        rate = 1000 / timed(lab.complete, "flood", models="100")
        growth = max(peak_mib(daemon) - peak for daemon, peak in zip(daemons, before, strict=True))
        attempts = len(lab.json("attempts", "last"))
        reader = lab.start("logs", "last", "100")
        is_whole = digest(iter(lambda: reader.stdout.read(PAGE_BYTES), b"")) == digest([page] * 100)
    yield Row(
        "A task that prints 1 GB, with `--log-limit none`",
        f"**{rate:.0f} MB/s** into the store; checksum {'equal' if is_whole else 'differs'}; "
        f"{attempts - 1} leases lost; peak memory {growth:.0f} MiB above that for 100 MB",
        "at least 100, and under 32 MiB",
        rate >= 100 and is_whole and attempts == 1 and growth < 32,
    )
