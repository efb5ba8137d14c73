"""Agents find their cards, use only what they were granted, and pin each task. No test here touches a real GPU."""

import json
import os
import subprocess

import pytest

from support import hosts
from support.environment import BIN
from support.farm import PATIENCE, is_running, wait_for
from support.hosts import NO_GPU, NVIDIA_HEADER, amd_pin, capture, intel_pin, nvidia_pin
from support.skips import Excuse

SLURM = {"SLURM_JOB_ID": "7"}
KUBERNETES = {"KUBERNETES_SERVICE_HOST": "127.0.0.1"}
MASKS = ["CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK", "GPU_DEVICE_ORDINAL"]
RECORD_ENVIRONMENT = 'env >"$SCRATCH/$HARROW_MODEL"'


@pytest.fixture
def host(tmp_path):
    return hosts.Host(tmp_path / "host")


def list_devices(host, *options, code=0, **variables):
    command = [BIN / "harrow-agent", "--list-devices", "--cpu-slots", "0", *host.options, *options]
    result = subprocess.run(command, env=host.variables | variables, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == code, result.stderr
    return result


def devices(host, *options, **variables):
    return json.loads(list_devices(host, *options, **variables).stdout)


def column(host, key, *options, **variables):
    return [device[key] for device in devices(host, *options, **variables)]


def refusal(host, *options, code=1, **variables):
    result = list_devices(host, *options, code=code, **variables)
    assert result.stdout == ""
    return result.stderr


def expected(name):
    return json.loads(capture("expected.json"))[name]


def facts(device, *keys):
    return {key: device[key] for key in keys}


def synthetic_nvidia(host, cards=4):
    rows = [f"{n}, GPU-{n}{n}aa, 00000000:1{n}:00.0, A100, 81920 MiB, 8.0, 550.1, Disabled" for n in range(cards)]
    csv = "\n".join([NVIDIA_HEADER, *rows, ""])
    host.replay("nvidia-smi", {"*": csv})
    return csv


def synthetic_mi250(host, unique_ids=(0xA0, 0xA1, 0xA2, 0xA3)):
    """Two packages of two dies, on buses that are not in KFD's order."""
    host.kfd({"nodes/0/properties": "cpu_cores_count 64\nsimd_count 0\n"})
    for n, (bus, unique_id) in enumerate(zip([0xC1, 0xC6, 0x11, 0x16], unique_ids, strict=True)):
        properties = {"simd_count": 416, "simd_per_cu": 4, "gfx_target_version": 90010, "device_id": 0x740C}
        properties |= {"location_id": bus << 8, "domain": 0, "drm_render_minor": 128 + n, "unique_id": unique_id}
        host.kfd({f"nodes/{n + 1}/properties": "".join(f"{key} {value}\n" for key, value in properties.items())})
    host.render_devices(range(128, 132))


def synthetic_max1550(host, cards=3):
    name = "Intel(R) Data Center GPU Max 1550"
    listed = [
        {"device_id": n, "device_name": name, "uuid": f"u{n}", "pci_bdf_address": f"0000:2{n}:00.0"}
        | {"pci_device_id": "0xbd5", "drm_device": f"/dev/dri/card{n + 1}"}
        for n in range(cards)
    ]
    details = {"device_id": 0, "number_of_tiles": "2", "memory_physical_size_byte": str(128 << 30)}
    warning = "Warning: {something} is deprecated\n"
    host.replay("xpu-smi", {"*-d*": json.dumps(details), "*-j": warning + json.dumps({"device_list": listed})})


def captured_mig(host):
    replies = {"-L": capture("nvidia/h100-mig.L.txt"), "*": capture("nvidia/h100-mig.query-gpu.csv")}
    host.replay("nvidia-smi", replies)


def captured_kfd(host, name):
    host.kfd(json.loads(capture(name)))
    host.render_devices(minor for card in expected(name)["cards"] for minor in card["render_minors"])


def task_environment(farm, model):
    return dict(line.split("=", 1) for line in farm.lines(model) if "=" in line)


def test_the_h100_capture(host):
    name = "nvidia/h100.query-gpu.csv"
    host.replay("nvidia-smi", {"*": capture(name)})
    [answer] = expected(name)["devices"]

    [device] = devices(host)

    keys = ("pci", "name", "memory_mib", "arch")
    assert facts(device, *keys) == facts(answer, *keys)
    assert (device["id"], device["card"], device["vendor"]) == (answer["uuid"], answer["index"], "nvidia")
    assert (device["driver_version"], device["env"]) == (expected(name)["driver"], nvidia_pin(answer["uuid"]))


def test_the_mig_captures_give_instances_and_not_their_card(host):
    captured_mig(host)
    answer = expected("nvidia/h100-mig.query-gpu.csv")
    [card] = answer["devices"]
    profiles = expected("nvidia/h100-mig.L.txt")["devices"][0]["mig_profiles"]

    found = devices(host)

    assert [device["name"] for device in found] == [f"{card['name']} MIG {profile}" for profile in profiles]
    assert [device["memory_mib"] for device in found] == [40960, 20480, 10240, 10240]
    for n, device in enumerate(found):
        assert device["env"] == nvidia_pin(f"MIG-{n:08}-0000-0000-0000-{n:012}") == nvidia_pin(device["id"])
        assert facts(device, "pci", "arch") == facts(card, "pci", "arch")
        assert (device["card"], device["driver_version"]) == (card["index"], answer["driver"])


@pytest.mark.parametrize("name", ["amd/mi300x-cpx.kfd-topology.json", "amd/mi308x-cpx.kfd-topology.json"])
def test_the_kfd_captures_give_partitions_pinned_by_index(host, name):
    captured_kfd(host, name)
    cpu = min(os.sched_getaffinity(0))
    host.write("sys/devices/system/node/node1/cpulist", f"{cpu}\n")
    answer = expected(name)

    found = devices(host)

    assert len({device["id"] for device in found}) == len(found) == answer["device_count"]
    assert {device["card"] for device in found} == set(range(answer["card_count"]))
    for number, card in enumerate(answer["cards"]):
        for partition, index in enumerate(card["rocr_indices"]):
            device = found[index]
            assert device["id"] == f"GPU-{card['unique_id']}.{partition}"
            assert (device["card"], device["pci"], device["arch"]) == (number, card["pci"], answer["arch"])
            assert device["name"].endswith(f"({card['compute_units_each']} CUs)")
            assert device["memory_mib"] == (card["memory_mib"] and card["memory_mib"][partition])
            assert device["cpus"] == ([cpu] if card["cpu_node"] == 1 else [])
            assert device["env"] == amd_pin(index)


@pytest.mark.parametrize("name", ["intel/max1100-x2.discovery.json", "intel/max1550-x6.discovery.txt"])
def test_the_xpu_smi_listings(host, name):
    host.replay("xpu-smi", {"*": capture(name)})

    for device, answer in zip(devices(host), expected(name)["devices"], strict=True):
        assert facts(device, "name", "pci", "memory_mib") == facts(answer, "name", "pci", "memory_mib")
        assert (device["id"], device["card"], device["arch"]) == (answer["uuid"], answer["index"], "pvc")
        tiles = f"{2 * answer['index']},{2 * answer['index'] + 1}"
        assert device["env"] == (intel_pin(tiles, "FLAT") if "1550" in name else intel_pin(answer["index"]))


def test_the_xpu_smi_details(host):
    answer = expected("intel/max1100.discovery-d0.json")
    [card] = answer["devices"]

    [device] = devices(hosts.pvc(host.root), "--intel-tiles")

    assert (device["id"], device["memory_mib"]) == (card["uuid"], card["memory_mib"])
    assert device["driver_version"] == answer["driver"]


def test_dies_are_numbered_by_address_and_pinned_by_uuid_if_they_have_one(host):
    synthetic_mi250(host, unique_ids=(0xA0, 0xA1, 0, 0xA3))
    host.write("proc/sys/kernel/osrelease", "6.8.0\n")

    found = devices(host)

    assert [device["card"] for device in found] == [2, 3, 0, 1]
    assert (found[0]["env"], found[2]["env"]) == (amd_pin("GPU-00000000000000a0"), amd_pin(2))
    assert found[2]["id"] == "amd-0000:11:00.0"
    assert {(d["arch"], d["name"], d["driver_version"]) for d in found} == {("gfx90a", "AMD Instinct MI250", "6.8.0")}


def test_partitions_that_cannot_be_opened_shift_indices_but_not_ids(host):
    captured_kfd(host, "amd/mi308x-cpx.kfd-topology.json")
    before = devices(host)
    for minor in range(128, 132):
        (host.root / f"dev/dri/renderD{minor}").unlink()

    after = devices(host)

    assert [facts(d, "id", "card") for d in after] == [facts(d, "id", "card") for d in before[4:]]
    assert [device["env"] for device in after] == [amd_pin(index) for index in range(28)]


def test_an_amd_processors_graphics_are_no_card(host):
    for number, target in ((1, 100306), (2, 90402)):
        facts = (
            f"simd_count 4\ngfx_target_version {target}\nlocation_id {number << 8}\ndrm_render_minor {127 + number}\n"
        )
        host.kfd({f"nodes/{number}/properties": facts})
        host.render_devices([127 + number])
        assert column(host, "arch") == ["gfx942"] * (number - 1)
    assert column(host, "env") == [amd_pin(1)]


def test_tiles_are_devices_on_request(host):
    synthetic_max1550(host)
    assert (column(host, "id"), column(host, "memory_mib")) == (["u0", "u1", "u2"], [131072] * 3)

    tiles = devices(host, "--intel-tiles", "--cards", "1")

    assert [(t["id"], t["card"], t["memory_mib"]) for t in tiles] == [("u1.0", 1, 65536), ("u1.1", 1, 65536)]
    assert [tile["env"] for tile in tiles] == [intel_pin(2, "FLAT"), intel_pin(3, "FLAT")]


def test_integrated_graphics_are_left_out_but_keep_their_number(host):
    listed = [{"device_id": n, "pci_bdf_address": pci} for n, pci in enumerate(["0000:00:02.0", "0000:29:00.0"])]
    host.replay("xpu-smi", {"*": json.dumps({"device_list": listed})})

    assert [(device["id"], device["env"]) for device in devices(host)] == [("intel-0000:29:00.0", intel_pin(1))]


def test_cards_limits_an_agent(host):
    synthetic_nvidia(host)

    assert column(host, "card", "--cards", "0,2") == [0, 2]
    assert column(host, "card", HARROW_CARDS="3") == [3]
    assert "names card 4, but this agent can use only 0,1,2,3" in refusal(host, "--cards", "1,4", code=2)
    assert "only 2,3" in refusal(host, "--cards", "0", code=2, CUDA_VISIBLE_DEVICES="2,3")
    assert "not '0-3'" in refusal(host, "--cards", "0-3", code=2)
    assert "is empty" in refusal(host, "--cards", ",", code=2)


@pytest.mark.parametrize(
    ("variables", "cards"),
    [
        ({"CUDA_VISIBLE_DEVICES": "2,3"}, [2, 3]),
        ({"CUDA_VISIBLE_DEVICES": "GPU-11,GPU-33aa"}, [1, 3]),
        ({"CUDA_VISIBLE_DEVICES": "1,9,2"}, [1]),
        ({"CUDA_VISIBLE_DEVICES": "GPU-"}, []),
        ({"CUDA_VISIBLE_DEVICES": ""}, []),
        (SLURM, []),
        (SLURM | {"ROCR_VISIBLE_DEVICES": "0", "SLURM_JOB_GPUS": "0"}, []),
        (SLURM | {"SLURM_JOB_GPUS": "1,2", "SLURM_STEP_GPUS": "2"}, [2]),
        (SLURM | {"SLURM_JOB_GPUS": "4,5,6,7"}, [0, 1, 2, 3]),
        (KUBERNETES | {"NVIDIA_VISIBLE_DEVICES": "GPU-22aa"}, [2]),
        (KUBERNETES | {"NVIDIA_VISIBLE_DEVICES": "void"}, [0, 1, 2, 3]),
    ],
)
def test_nvidia_cards_are_limited_to_the_grant(host, variables, cards):
    synthetic_nvidia(host)
    assert column(host, "env", **variables) == [nvidia_pin(f"GPU-{n}{n}aa") for n in cards]


def test_a_grant_of_one_mig_instance(host):
    captured_mig(host)
    instance = "MIG-00000002-0000-0000-0000-000000000002"
    assert column(host, "id", **SLURM, CUDA_VISIBLE_DEVICES=instance) == [instance]


@pytest.mark.parametrize(
    ("variables", "dies"),
    [
        (SLURM | dict.fromkeys(MASKS, "2,3"), [2, 3]),
        (SLURM | {"ROCR_VISIBLE_DEVICES": "1"}, [1]),
        ({"ROCR_VISIBLE_DEVICES": "3,1", "HIP_VISIBLE_DEVICES": "0"}, [3]),
        ({"ROCR_VISIBLE_DEVICES": "GPU-00000000000000a2"}, [2]),
        ({"CUDA_VISIBLE_DEVICES": "1"}, [1]),
        ({"ROCR_VISIBLE_DEVICES": ""}, []),
    ],
)
def test_amd_cards_are_limited_to_the_grant(host, variables, dies):
    synthetic_mi250(host)
    assert column(host, "env", **variables) == [amd_pin(f"GPU-00000000000000a{n}") for n in dies]


@pytest.mark.parametrize(
    ("variables", "pins"),
    [
        (SLURM | dict.fromkeys(MASKS, "1,2"), [intel_pin("2,3", "FLAT"), intel_pin("4,5", "FLAT")]),
        ({"ZE_AFFINITY_MASK": "1,2,3"}, [intel_pin(1, "FLAT"), intel_pin("2,3", "FLAT")]),
        ({"ZE_AFFINITY_MASK": "0,2.1", "ZE_FLAT_DEVICE_HIERARCHY": "COMPOSITE"}, [intel_pin(0), intel_pin(5, "FLAT")]),
        ({"ZE_AFFINITY_MASK": ""}, [intel_pin(tiles, "FLAT") for tiles in ("0,1", "2,3", "4,5")]),
    ],
)
def test_intel_cards_are_limited_to_the_grant(host, variables, pins):
    synthetic_max1550(host)
    assert column(host, "env", **variables) == pins


def test_a_container_has_only_the_intel_cards_whose_nodes_it_holds(host):
    synthetic_max1550(host)
    host.write("dev/dri/card3")
    assert [(device["id"], device["env"]) for device in devices(host, **KUBERNETES)] == [
        ("u2", intel_pin("0,1", "FLAT"))
    ]


def test_a_mask_that_leaves_no_card_is_reported(host):
    synthetic_nvidia(host)
    assert "leave it no NVIDIA card" in list_devices(host, CUDA_VISIBLE_DEVICES="7").stderr


@pytest.mark.parametrize(
    ("vendor", "kind", "device", "remedy"),
    [
        ("0x10de", "0x030200", "0x20b2", "nvidia-smi is not on PATH"),
        ("0x1002", "0x120000", "0x74a1", "load the amdgpu driver"),
        ("0x8086", "0x038000", "0x0bda", "xpu-smi is not on PATH"),
    ],
)
def test_a_card_without_its_software_stops_the_agent_unless_it_is_not_ours(host, vendor, kind, device, remedy):
    host.variables["PATH"] = str(host.bin)
    host.pci("0000:29:00.0", vendor=vendor, device=device, **{"class": kind})

    message = refusal(host)

    assert "0000:29:00.0" in message and remedy in message and "--cards none" in message
    assert devices(host, "--cards", "none") == devices(host, **KUBERNETES) == devices(host, **SLURM) == []
    (host.root / "sys/bus/pci/devices/0000:29:00.0/driver").symlink_to("../../drivers/vfio-pci")
    assert devices(host) == []


def test_amd_cards_without_the_compute_device_stop_the_agent(host):
    synthetic_mi250(host)
    (host.root / "dev/kfd").unlink()

    assert "dev/kfd" in refusal(host)


def test_render_devices_that_cannot_be_opened_stop_the_agent(host):
    synthetic_mi250(host)
    for node in (host.root / "dev/dri").iterdir():
        node.unlink()

    message = refusal(host)

    assert "renderD128" in message and "group" in message


@pytest.mark.parametrize("tool", ["nvidia-smi", "xpu-smi"])
@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo 'Driver/library version mismatch'; exit 18", "exited with 18 and said 'Driver/library version mismatch"),
        ("echo 'no driver' >&2; exit 9", "no driver"),
        ("true", "said nothing"),
        ("kill -TERM $$", "died of signal 15"),
        ("""echo '{"device_list": [3, {"a": 1}]}'""", "device_list"),
        ("yes 'endless line' | head -c 9000000", "endless line"),
    ],
)
def test_a_failing_tool_stops_the_agent_with_its_words(host, tool, script, cause):
    host.tool(tool, script)

    message = refusal(host)

    assert tool in message and cause in message and "--cards none" in message
    assert len(message) < 1000


def test_a_hanging_tool_is_ended_with_its_children(host):
    pids = host.root / "pids"
    host.tool("nvidia-smi", f"trap '' TERM; sleep 300 & echo $$ $! >'{pids}'; wait")

    assert "did not finish in 2s" in refusal(host, "--tool-timeout", "2s")

    tool, child = pids.read_text().split()
    wait_for(lambda: not is_running(tool) and not is_running(child), "the tool to end")


def test_an_intel_card_is_usable_when_only_its_details_hang(host):
    listing = json.dumps({"device_list": [{"device_id": 0, "uuid": "u0"}]})
    host.tool("xpu-smi", f"[ $2 = -d ] && exec sleep 300; echo '{listing}'")

    result = list_devices(host, "--tool-timeout", "2s")

    assert [(device["id"], device["memory_mib"]) for device in json.loads(result.stdout)] == [("u0", None)]
    assert "did not finish" in result.stderr


def test_warnings_and_a_lost_card_leave_the_other_cards_in_use(host):
    header, first, _, third = synthetic_nvidia(host, cards=3).splitlines()
    lost = "Unable to determine the device handle for GPU0000:11:00.0: Unknown Error"
    reply = ["WARNING: infoROM is corrupted, at gpu 0", header, first.replace("81920 MiB", "[N/A]"), lost, third]
    host.tool("nvidia-smi", "cat <<END\n" + "\n".join(reply) + "\nEND\nexit 15")

    result = list_devices(host)

    assert [(d["card"], d["memory_mib"]) for d in json.loads(result.stdout)] == [(0, None), (2, 81920)]
    assert "exited with 15" in result.stderr
    assert column(host, "id", CUDA_VISIBLE_DEVICES="2") == ["GPU-22aa"]


def test_mig_mode_without_instances_stops_the_agent(host):
    csv = synthetic_nvidia(host, cards=1).replace("Disabled", "Enabled")
    host.replay("nvidia-smi", {"-L": "GPU 0: A100 (UUID: GPU-00aa)\n", "*": csv})
    assert "create instances or turn MIG off" in refusal(host)


def test_another_vendors_failing_tool_is_only_a_warning(host):
    synthetic_mi250(host)
    host.tool("nvidia-smi", "exit 9")

    result = list_devices(host)

    assert len(json.loads(result.stdout)) == 4
    assert "cannot use NVIDIA cards" in result.stderr


def test_a_working_agent_refuses_a_broken_host_and_can_be_told_to_use_the_cpus(bare_farm, host):
    host.tool("nvidia-smi", "echo 'no driver'; exit 9")
    command = [BIN / "harrow-agent", "--data", host.root / "data", *host.options]
    refused = subprocess.run(command, env=host.variables, capture_output=True, text=True, timeout=PATIENCE)
    assert refused.returncode == 1 and "no driver" in refused.stderr

    bare_farm.add_agent("a1", *host.options, "--cards", "none", variables=host.variables)

    assert [device["id"] for device in bare_farm.json("agents")[0]["devices"]] == ["cpu0"]


@pytest.mark.parametrize(
    ("make_host", "driver"),
    [(hosts.a100, "555.42.02"), (hosts.mi300, "6.7.0"), (hosts.pvc, "I915_23.10.72_PSB_231129.76")],
)
def test_each_task_gets_a_card_of_its_own_and_the_job_records_the_driver(bare_farm, tmp_path, make_host, driver):
    farm, host = bare_farm, make_host(tmp_path / "host", cards=2)
    farm.add_agent("a1", *host.options, variables=host.variables | {"HIP_VISIBLE_DEVICES": "0,1"})
    farm.suite("s", RECORD_ENVIRONMENT + '; echo >>"$SCRATCH/started"; await go', ["a", "b"])

    farm.submit("runs: [{suite: s}]")
    farm.await_lines("started", 2)
    farm.release("go")
    farm.run("wait", "last")

    watched = {*MASKS, "HIP_VISIBLE_DEVICES", *host.pins[0]}
    seen = [{k: v for k, v in task_environment(farm, model).items() if k in watched} for model in "ab"]
    assert seen in (host.pins, host.pins[::-1])
    assert farm.json("show", "last")["hosts"][0]["driver_versions"] == [driver]
    assert driver in farm.out("show", "last")


def test_runs_prefer_gpus_and_can_ask_for_a_card_or_a_cpu_slot(bare_farm, host):
    farm = bare_farm
    synthetic_nvidia(host)
    farm.add_agent("a1", *host.options, slots=4, variables=host.variables | {"CUDA_VISIBLE_DEVICES": "1,2,3"})
    farm.suite("s", RECORD_ENVIRONMENT, [f"m{n}" for n in range(8)])

    def devices_used(runner):
        farm.submit(f"runs: [{{suite: s, runner: {runner}}}]", "--wait")
        return {row["device"] for row in farm.results().values()}

    assert devices_used("{agent: a1}") == {"GPU-11aa", "GPU-22aa", "GPU-33aa"}
    assert devices_used("{card: [1, 3]}") == {"GPU-11aa", "GPU-33aa"}
    assert "card=1|2|3" in farm.refusal("submit", "--suite", "s", "--runner", "card=0")
    assert devices_used("{vendor: cpu}") == {"cpu0", "cpu1", "cpu2", "cpu3"}
    assert facts(task_environment(farm, "m0"), *NO_GPU) == NO_GPU


def test_a_run_that_fits_several_architectures_is_refused_with_the_choices(bare_farm, host):
    farm = bare_farm
    synthetic_nvidia(host)
    synthetic_mi250(host)
    farm.add_agent("a1", *host.options, variables=host.variables)
    farm.suite("s", "true")

    message = farm.refusal("submit", "--suite", "s")

    assert "gfx90a" in message and "sm_80" in message
    farm.run("submit", "--suite", "s", "--runner", "vendor=amd", "--wait")
    assert farm.results()["s"]["arch"] == "gfx90a"


@Excuse.ONE_CPU.skip_if(len(os.sched_getaffinity(0)) < 2)
def test_a_task_runs_on_the_cpus_next_to_its_card(bare_farm, host):
    farm, own = bare_farm, sorted(os.sched_getaffinity(0))
    foreign = f"{own[-1] + 1}-{own[-1] + 8}"
    synthetic_nvidia(host, cards=2)
    host.pci("0000:10:00.0", local_cpulist=f"{own[-1]},{foreign}")
    host.pci("0000:11:00.0", local_cpulist=foreign)
    assert column(host, "cpus") == [own[-1:], []]
    farm.add_agent("a1", *host.options, variables=host.variables)
    farm.suite("s", """python3 -c 'import os; print(sorted(os.sched_getaffinity(0)))' >>"$SCRATCH/cpus" """)

    for card in range(2):
        farm.run("submit", "--suite", "s", "--runner", f"card={card}", "--wait")

    assert farm.lines("cpus") == [str(own[-1:]), str(own)]
