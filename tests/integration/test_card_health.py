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
        self.host.tool(
            "nvidia-smi.new", f"case $1 in *index*) exec cat {self.listing} ;; topo | *mode) exit 2 ;; esac\n{script}"
        )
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


def test_a_tool_that_fails_blames_no_card_and_clears_none(farm, tmp_path):
    cards = Nvidia(tmp_path / "host")
    cards.show(remap_failure="Yes")
    add_agent(farm, cards.host)
    await_state(farm, "quarantined")
    cards.answer_health_with('echo x >>"$SCRATCH/calls"; echo Failed to initialize NVML: version mismatch; exit 18')
    farm.suite("s", "true", ["a", "b", "c"])

    farm.run("submit", "--suite", "s", "--wait")
    farm.await_lines("calls", len(farm.lines("calls")) + 100)

    assert [device["state"] for device in devices(farm)] == ["quarantined", "idle"] and not farm.lines("probes")


def test_a_card_that_hangs_its_tool_is_out_and_the_others_are_still_checked(farm, tmp_path):
    cards = Nvidia(tmp_path / "host")
    agent = add_agent(farm, cards.host, "--tool-timeout", "2s")
    first, second = devices(farm)
    cards.answer_health_with(f'case "$*" in *--id={second["pci"]}) cat {cards.health} ;; *) exec sleep 600 ;; esac')

    assert "the card does not answer" in await_state(farm, "quarantined")
    replace(cards.health, cards.health.read_text().replace("[N/A], No", "[N/A], Yes"))
    wait_for(lambda: f"{second['id']}: the card has failed to remap" in agent.log.read_text(), "the other's check")

    cards.answer_health_with(f"cat {cards.health}")
    await_state(farm, "idle")
    assert farm.lines("probes")[0].startswith(first["id"])


def test_one_slow_call_is_no_hang(farm, tmp_path):
    cards = Nvidia(tmp_path / "host")
    cards.answer_health_with(f'mkdir "$SCRATCH/warm" && exec sleep 600; cat {cards.health}')
    agent = add_agent(farm, cards.host, "--tool-timeout", "2s", "--cards", "0")
    farm.suite("s", "true")

    farm.run("submit", "--suite", "s", "--wait")

    assert "does not answer" not in agent.log.read_text() and not farm.lines("probes")


def test_a_card_that_requires_a_reset_is_out(farm, tmp_path):
    cards = Nvidia(tmp_path / "host")
    cards.show(errors="[GPU requires reset]")
    add_agent(farm, cards.host)
    assert "needs the recovery action 'Reset'" in await_state(farm, "quarantined")


@pytest.mark.parametrize("xid", [62, 154])
def test_an_xid_that_calls_for_a_reset_leads_to_a_probe(farm, tmp_path, xid):
    host = Nvidia(tmp_path / "host").host
    log = host.write("dev/kmsg")
    agent = add_agent(farm, host)
    assert "CAP_SYSLOG" not in agent.log.read_text()

    with log.open("a") as file:
        file.write(f"NVRM: Xid (PCI:{devices(farm)[0]['pci'].removesuffix('.0')}): {xid}, pid=1, some words\n")

    farm.await_lines("probes")
    assert f"the kernel logged 'Xid {xid}'" in agent.log.read_text()


def test_an_agent_that_cannot_read_the_kernel_log_says_so(farm, tmp_path):
    assert "CAP_SYSLOG" in add_agent(farm, Nvidia(tmp_path / "host").host).log.read_text()


def test_an_mi300_counts_its_errors_in_aca_files(farm, tmp_path):
    cards = Amd(tmp_path / "host")
    counts = cards.host.root / "sys/bus/pci/devices/0000:01:00.0/ras/aca_gfx"
    replace(counts, "ue: 0\nce: 4\nde: 0\n")
    agent = add_agent(farm, cards.host)

    replace(counts, "ue: 1\nce: 4\nde: 0\n")

    farm.await_lines("probes")
    assert "uncorrectable gfx errors rose from 0 to 1" in agent.log.read_text()


def test_a_test_that_runs_out_of_resources_keeps_its_failure(farm, tmp_path):
    add_agent(farm, Intel(tmp_path / "host").host)
    farm.suite("s", "echo UR_RESULT_ERROR_OUT_OF_RESOURCES; exit 1")

    farm.run("submit", "--suite", "s", "--retries", "0", "--wait", code=1)

    assert farm.await_lines("probes") and farm.results()["s"]["attempts"] == 1


def test_a_large_card_has_longer_to_free_its_memory(farm, tmp_path):
    cards = Nvidia(tmp_path / "host")
    agent = add_agent(farm, cards.host, "--cards", "0")
    freed = shutil.copy(cards.health, tmp_path / "freed")

    def free_after_six_seconds():
        cards.show(used_mib=75_000)
        readings = 'echo x >>"$SCRATCH/readings"; [ $(wc -l <"$SCRATCH/readings") -lt 25 ]'
        cards.answer_health_with(f"{readings} && cat {cards.health} || cat {freed}")

    run_on_first_card(farm, free_after_six_seconds)
    farm.run("wait", "last")

    assert "left" not in agent.log.read_text() and devices(farm)[0]["state"] == "idle"


@pytest.mark.parametrize("comes", ["before the agent", "between two checks"])
def test_a_card_that_another_program_holds_waits_and_comes_back_by_itself(farm, tmp_path, comes):
    cards = Nvidia(tmp_path / "host")
    cards.show(used_mib=75_400 if comes == "before the agent" else 0)
    farm.add_agent("a1", *cards.host.options, slots=0, variables=cards.host.variables)
    first, second = (device["id"] for device in devices(farm))
    farm.suite("s", 'echo "$HARROW_DEVICE" >>"$SCRATCH/used"', [f"m{number}" for number in range(8)])
    # The last reading of the first card grows stale while the second works.
    farm.suite("slow", "sleep 1.5")
    farm.run("submit", "--suite", "slow", "--runner", "card=1", "--wait")
    cards.show(used_mib=75_400)

    farm.run("submit", "--suite", "s", "--retries", "0", "--wait")

    assert set(farm.lines("used")) == {second}
    assert await_state(farm, "occupied") == "another program holds 73.6 GiB of its 80 GiB"
    job = farm.out("submit", "--suite", "s", "--runner", "card=0")
    assert "occupied" in farm.out("show", job)
    cards.show(used_mib=20_000)
    farm.run("wait", job)
    assert farm.lines("used")[-1] == first


def test_a_program_that_takes_the_card_during_an_attempt_is_not_the_models_fault(farm, tmp_path):
    cards = Nvidia(tmp_path / "host")
    farm.add_agent("a1", *cards.host.options, "--cards", "0", slots=0, variables=cards.host.variables)
    farm.suite("s", 'echo x >>"$SCRATCH/started"; await go; [ "$HARROW_ATTEMPT" -gt 1 ]')
    job = farm.out("submit", "--suite", "s", "--retries", "0")
    farm.await_lines("started")

    cards.show(used_mib=25_000)
    farm.release("go")

    await_state(farm, "occupied")
    cards.show(used_mib=0)
    farm.run("wait", job)
    assert farm.results(job)["s"]["verdict"] == "ok"


def test_the_only_card_earns_its_way_back_without_a_probe_and_is_blamed_until_then(farm, tmp_path):
    cards = Nvidia(tmp_path / "host")
    cards.show(remap_failure="Yes")
    options = [*cards.host.options, "--cards", "0", "--health-interval", "100ms"]
    farm.add_agent("a1", *options, slots=0, variables=cards.host.variables)
    await_state(farm, "quarantined")
    cards.show()
    farm.suite("s", 'echo x >>"$SCRATCH/tries"; [ -e "$SCRATCH/mended" ]', ["a", "b"], prepare="true")

    job = farm.out("submit", "--suite", "s", "--retries", "0")
    farm.await_lines("tries", 2)
    farm.release("mended")

    farm.run("wait", job)
    assert {row["verdict"] for row in farm.results(job).values()} == {"ok"}
    assert devices(farm)[0]["state"] == "idle"


def test_the_readings_of_a_healthy_h100_raise_nothing(farm, tmp_path):
    host = hosts.Host(tmp_path / "host")
    host.replay("nvidia-smi", {"--query-gpu=*": hosts.capture("nvidia/h100.query-gpu.csv")})
    add_agent(farm, host)
    farm.suite("s", "true")
    farm.run("submit", "--suite", "s", "--wait")
    assert devices(farm)[0]["state"] == "idle" and not farm.lines("probes")
