"""What an agent sees of its cards: fault signatures, counters, the kernel's log and leaked memory.

The health readings are synthetic, but for the H100's and the kernel log.
"""

import json
import shutil

import pytest

from support import hosts
from support.farm import wait_for

PROBE = '#!/bin/sh\necho "$HARROW_DEVICE $CUDA_VISIBLE_DEVICES" >>"$SCRATCH/probes"\n[ ! -e "$SCRATCH/broken" ]\n'


def replace(path, text):
    """So that the agent never reads half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.write_text(text)
    draft.replace(path)


class Nvidia:
    """Two A100 whose driver is too old for `gpu_recovery_action`."""

    def __init__(self, root):
        self.host = hosts.a100(root, cards=2)
        self.listing = self.host.root / "replies/nvidia-smi.0"
        self.health = self.host.root / "replies/health"
        self.answer_health_with(f"case $1 in *recovery*) exit 2 ;; esac; cat {self.health}")
        self.show()

    def answer_health_with(self, script):
        self.host.tool("nvidia-smi.new", f"case $1 in *index*) exec cat {self.listing} ;; esac\n{script}")
        (self.host.bin / "nvidia-smi.new").replace(self.host.bin / "nvidia-smi")

    def show(self, used_mib=0, errors=3, remap_failure="No", is_present=True):
        first, second = (pin["CUDA_VISIBLE_DEVICES"] for pin in self.host.pins)
        header = "uuid, memory.used [MiB], ecc.errors.uncorrected.volatile.total, remapped_rows.failure"
        rows = [f"{first}, {used_mib} MiB, {errors}, {remap_failure}"] * is_present + [f"{second}, 0 MiB, [N/A], No"]
        replace(self.health, "\n".join([header, *rows, ""]))


class Amd:
    """Two whole MI300X."""

    def __init__(self, root):
        self.host = hosts.Host(root)
        self.host.render_devices([128, 129])
        self.add_node(2)
        self.show()

    def add_node(self, number):
        facts = {"simd_count": 1216, "gfx_target_version": 90402, "unique_id": number}
        facts |= {"location_id": number << 8, "drm_render_minor": 127 + number}
        text = "".join(f"{name} {value}\n" for name, value in facts.items())
        replace(self.host.root / hosts.KFD_TOPOLOGY / f"nodes/{number}/properties", text)

    def show(self, used_mib=284, errors=3, is_present=True):
        folder = self.host.root / "sys/bus/pci/devices/0000:01:00.0"
        replace(folder / "mem_info_vram_used", f"{used_mib << 20}\n")
        replace(folder / "ras/umc_err_count", f"ue: {errors}\nce: 9\n")
        self.add_node(1)
        if not is_present:
            shutil.rmtree(self.host.root / hosts.KFD_TOPOLOGY / "nodes/1")


class Intel:
    """Two Max 1100."""

    def __init__(self, root):
        self.host = hosts.pvc(root, cards=2)
        self.cards = json.loads(hosts.capture("intel/max1100-x2.discovery.json"))["device_list"]
        self.host.replay("xpu-smi", {"'dump -d 0'*": "", "'discovery -j'": ""})
        self.show()

    def show(self, used_mib=28, errors=3, is_present=True):
        header = "Timestamp, DeviceId, Reset Counter, GPU Memory Used (MiB), GPU Memory Errors Uncorrectable"
        replies = self.host.root / "replies"
        replace(replies / "xpu-smi.0", f"{header}\n06:14:46.000,    0,  N/A, {used_mib}.13, {errors}\n")
        replace(replies / "xpu-smi.1", json.dumps({"device_list": self.cards[not is_present :]}))


@pytest.fixture
def farm(bare_farm):
    bare_farm.coordinator.stop()
    bare_farm.coordinator.start("--reprobe-after", "200ms")
    return bare_farm


@pytest.fixture(params=[Nvidia, Amd, Intel])
def cards(request, tmp_path):
    return request.param(tmp_path / "host")


def add_agent(farm, host=None, *options):
    options = ["--probe", farm.write("probe.sh", PROBE, executable=True), *options]
    if host is None:
        return farm.add_agent("a1", *options)
    return farm.add_agent(
        "a1", *host.options, "--health-interval", "100ms", *options, slots=0, variables=host.variables
    )


def devices(farm):
    return farm.json("agents")[0]["devices"]


def await_state(farm, state):
    """Waits for the first device to be in that state, and returns the reason."""
    return wait_for(lambda: (device := devices(farm)[0])["state"] == state and device, state).get("reason")


def run_on_first_card(farm, meanwhile):
    farm.suite("s", 'echo x >>"$SCRATCH/started"; await go', ["resnet"])
    farm.run("submit", "--suite", "s", "--runner", "card=0")
    farm.await_lines("started")
    meanwhile()
    farm.release("go")


def test_a_signature_in_the_part_of_a_log_that_is_left_out_leads_to_a_probe(farm):
    add_agent(farm)
    farm.release("broken")
    script = """
        head -c 66100000 /dev/zero; printf 'CUDA error: uncorrectable ECC'; sleep 0.1; echo ' error encountered'
        head -c 2000000 /dev/zero; exit 1
    """
    farm.suite("s", script, ["resnet"])
    farm.run("submit", "--suite", "s", "--retries", "0")

    assert "resnet met 'uncorrectable ECC error encountered'" in await_state(farm, "quarantined")
    farm.run("cancel", "last")


def test_a_signature_counts_in_a_failing_row_but_not_in_a_pass_or_for_the_tests_own_fault(farm):
    agent = add_agent(farm)
    script = """
        case $HARROW_MODEL in
        passes) echo UR_RESULT_ERROR_DEVICE_LOST; echo '{"outcome": "pass"}' >"$HARROW_RESULTS" ;;
        careless) echo an illegal memory access was encountered; exit 1 ;;
        caught) echo '{"outcome": "fail", "message": "reason :GPU Hang"}' >"$HARROW_RESULTS" ;;
        esac
    """
    farm.suite("s", script, ["passes", "careless", "caught"], results="harrow-jsonl")
    farm.run("submit", "--suite", "s", "--retries", "0", "--wait", code=1)

    await_state(farm, "idle")
    assert agent.log.read_text().count(" met '") == 1 and "caught met 'reason :GPU Hang'" in agent.log.read_text()
    assert farm.lines("probes") == ["cpu0 "]


def test_a_leak_names_the_model_and_fails_probes_until_it_is_gone(farm, cards):
    agent = add_agent(farm, cards.host)
    run_on_first_card(farm, lambda: cards.show(used_mib=20_000))

    assert "resnet left 19." in await_state(farm, "quarantined")
    told = agent.log.read_text().count("resnet left")
    wait_for(lambda: agent.log.read_text().count("resnet left") > told, "another probe")
    assert (farm.lines("probes"), devices(farm)[1]["state"]) == ([], "idle")
    cards.show()
    await_state(farm, "idle")
    assert farm.lines("probes")[0].startswith(devices(farm)[0]["id"])


def test_memory_that_is_freed_a_moment_later_is_no_leak(farm, tmp_path):
    cards = Nvidia(tmp_path / "host")
    agent = add_agent(farm, cards.host, "--cards", "0")

    def free_at_the_next_reading():
        freed = shutil.copy(cards.health, tmp_path / "freed")
        cards.show(used_mib=20_000)
        cards.answer_health_with(f"cat {cards.health}; [ ! -e {farm.scratch}/go ] || cp {freed} {cards.health}")

    run_on_first_card(farm, free_at_the_next_reading)

    farm.run("wait", "last")
    assert "left" not in agent.log.read_text() and devices(farm)[0]["state"] == "idle"


def test_a_counter_that_rises_makes_a_card_suspect_and_a_probe_can_clear_it(farm, cards):
    agent = add_agent(farm, cards.host)
    run_on_first_card(farm, lambda: cards.show(errors=4))

    farm.await_lines("probes")
    await_state(farm, "idle")
    assert "errors rose from 3 to 4 while resnet ran" in agent.log.read_text()
    assert len(farm.lines("probes")) == 1


def test_an_idle_card_that_vanishes_is_out_until_it_is_back(farm, cards):
    add_agent(farm, cards.host)
    cards.show(is_present=False)
    assert "the card has vanished" in await_state(farm, "quarantined")
    assert devices(farm)[1]["state"] == "idle"
    cards.show()
    await_state(farm, "idle")


def test_a_defect_from_before_the_start_counts(farm, tmp_path):
    cards = Nvidia(tmp_path / "host")
    cards.show(remap_failure="Yes")
    add_agent(farm, cards.host)
    assert "failed to remap a row" in await_state(farm, "quarantined")


def test_only_new_lines_of_the_kernel_log_count_and_only_for_their_card(farm, tmp_path):
    host = Nvidia(tmp_path / "host").host
    log = host.write("dev/kmsg", "NVRM: Xid (PCI:0000:9b:00): 79, GPU has fallen off the bus.\n")
    listing = host.root / "replies/nvidia-smi.0"
    listing.write_text(
        listing.read_text().replace(listing.read_text().splitlines()[1].split(", ")[2], "00000000:9B:00.0")
    )
    agent = add_agent(farm, host)

    with log.open("a") as file:
        file.write(hosts.capture("nvidia/xid119.dmesg.txt"))

    first = devices(farm)[0]["id"]
    assert farm.await_lines("probes")[0] == f"{first} {first}"
    assert "the kernel logged 'Xid 119'" in agent.log.read_text()
    assert "Xid 79" not in agent.log.read_text() and devices(farm)[1]["id"] not in agent.log.read_text()


@pytest.mark.parametrize("script", ["exec sleep 600", "echo Failed to initialize NVML: version mismatch; exit 18"])
def test_a_tool_that_hangs_or_fails_blames_no_card(farm, tmp_path, script):
    cards = Nvidia(tmp_path / "host")
    add_agent(farm, cards.host, "--tool-timeout", "2s")
    cards.answer_health_with(script)
    farm.suite("s", "true", [f"m{number}" for number in range(60)])

    farm.run("submit", "--suite", "s", "--wait")

    assert [device["state"] for device in devices(farm)] == ["idle", "idle"] and not farm.lines("probes")


def test_the_readings_of_a_healthy_h100_raise_nothing(farm, tmp_path):
    host = hosts.Host(tmp_path / "host")
    host.replay("nvidia-smi", {"--query-gpu=*": hosts.capture("nvidia/h100.query-gpu.csv")})
    add_agent(farm, host)
    farm.suite("s", "true")
    farm.run("submit", "--suite", "s", "--wait")
    assert devices(farm)[0]["state"] == "idle" and not farm.lines("probes")
