"""Stand-in GPU hosts: a folder with sys/ and dev/, and vendor tools that print what they were given.

host = hosts.a100(tmp_path / "host", cards=2)
farm.add_agent("name", *host.options, variables=host.variables)
"""

import json
import os
import re
import shlex
from pathlib import Path

from support.environment import real_data

NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "ROCR_VISIBLE_DEVICES": "", "ZE_AFFINITY_MASK": "9999"}
KFD_TOPOLOGY = "sys/class/kfd/kfd/topology"
NVIDIA_HEADER = "index, uuid, pci.bus_id, name, memory.total [MiB], compute_cap, driver_version, mig.mode.current"


def capture(name):
    return real_data(f"gpu/{name}").read_text()


def nvidia_pin(uuid):
    return NO_GPU | {"CUDA_VISIBLE_DEVICES": uuid}


def amd_pin(uuid_or_index):
    return {"ROCR_VISIBLE_DEVICES": str(uuid_or_index), "ZE_AFFINITY_MASK": NO_GPU["ZE_AFFINITY_MASK"]}


def intel_pin(index, hierarchy="COMPOSITE"):
    order = {"ZE_FLAT_DEVICE_HIERARCHY": hierarchy, "ZE_ENABLE_PCI_ID_DEVICE_ORDER": "1"}
    return NO_GPU | order | {"ZE_AFFINITY_MASK": str(index)}


class Host:
    """A host with no card yet. `pins` holds the variables that should pin each of its devices."""

    def __init__(self, root):
        self.root = Path(root)
        self.bin = self.root / "bin"
        self.bin.mkdir(parents=True, exist_ok=True)
        self.options = ["--host-root", str(self.root)]
        self.variables = {"PATH": f"{self.bin}:{os.environ['PATH']}", "HARROW_CARDS": "all"}
        self.pins = []

    def write(self, name, text=""):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def tool(self, name, script):
        self.write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)

    def replay(self, name, replies):
        """Installs a tool that prints the reply for the first shell pattern that its arguments match."""
        cases = ""
        for number, (pattern, text) in enumerate(replies.items()):
            reply = self.write(f"replies/{name}.{number}", text)
            cases += f"{pattern}) cat {shlex.quote(str(reply))} ;;\n"
        self.tool(name, f'case "$*" in\n{cases}*) exit 2 ;;\nesac')

    def pci(self, address, **attributes):
        for name, value in attributes.items():
            self.write(f"sys/bus/pci/devices/{address}/{name}", f"{value}\n")

    def kfd(self, files):
        for name, text in files.items():
            self.write(f"{KFD_TOPOLOGY}/{name}", text)

    def render_devices(self, minors):
        self.write("dev/kfd")
        for minor in minors:
            self.write(f"dev/dri/renderD{minor}")


def a100(root, cards=1):
    """Synthetic CSV, since none was captured from an A100. The first four cards' values are from `nvidia-smi -q`."""
    report = capture("nvidia/a100x4.q.txt")

    def values(label):
        return re.findall(rf"^ *{label} +: (.*)$", report, re.MULTILINE)

    uuids = values("GPU UUID") + [f"GPU-{n:08x}-0000-0000-0000-000000000000" for n in range(4, cards)]
    addresses = values("Bus Id") + [f"00000001:{n:02X}:00.0" for n in range(4, cards)]
    name, driver = values("Product Name")[0], values("Driver Version")[0]
    rows = [f"{n}, {uuids[n]}, {addresses[n]}, {name}, 81920 MiB, 8.0, {driver}, Disabled" for n in range(cards)]
    host = Host(root)
    host.replay("nvidia-smi", {"--query-gpu=*": "\n".join([NVIDIA_HEADER, *rows, ""])})
    host.pins = [nvidia_pin(uuid) for uuid in uuids[:cards]]
    return host


def mi300(root, cards=1):
    """The captured topology of eight partitioned MI300X, with access to the first partition of `cards` of them."""
    granted = json.loads(capture("expected.json"))["amd/mi300x-cpx.kfd-topology.json"]["cards"][:cards]
    assert len(granted) == cards, "the capture has eight cards"
    host = Host(root)
    host.kfd(json.loads(capture("amd/mi300x-cpx.kfd-topology.json")))
    host.render_devices(card["render_minors"][0] for card in granted)
    host.write("sys/module/amdgpu/version", "6.7.0\n")  # Synthetic: the capture holds only the topology.
    host.pins = [amd_pin(f"GPU-{card['unique_id']}") for card in granted]
    return host


def mi300x(root, cards, memory_mib=80 << 10, links=()):
    """Synthetic whole cards, whose memory in use is in the files `host.used`. `links` are pairs with xGMI."""
    host = Host(root)
    host.render_devices(range(128, 128 + cards))
    host.used = [host.write(f"sys/bus/pci/devices/0000:{n + 1:02x}:00.0/mem_info_vram_used", "0") for n in range(cards)]
    for card in range(cards):
        facts = {"simd_count": 1216, "gfx_target_version": 90402, "device_id": 0x74A1, "unique_id": card + 1}
        facts |= {"location_id": (card + 1) << 8, "drm_render_minor": 128 + card}
        host.kfd({f"nodes/{card}/properties": "".join(f"{name} {value}\n" for name, value in facts.items())})
        host.kfd({f"nodes/{card}/mem_banks/0/properties": f"size_in_bytes {memory_mib << 20}\n"})
    for pair in links:
        for one, other in (pair, reversed(pair)):
            host.kfd({f"nodes/{one}/io_links/{other}/properties": f"type 11\nnode_to {other}\n"})
    host.ids = [f"GPU-{card + 1:016x}" for card in range(cards)]
    host.pins = [amd_pin(uuid) for uuid in host.ids]
    return host


def pvc(root, cards=1):
    """The two captured Max 1100, both with the first one's details. Further cards are synthetic copies."""
    listed = json.loads(capture("intel/max1100-x2.discovery.json"))["device_list"]
    for n in range(len(listed), cards):
        place = {"pci_bdf_address": f"0001:{n:02x}:00.0", "drm_device": f"/dev/dri/card{n + 1}"}
        listed.append(listed[0] | place | {"device_id": n, "uuid": f"00000000-0001-{n:04x}-0000-002f0bda8086"})
    host = Host(root)
    listing = json.dumps({"device_list": listed[:cards]}, indent=4)
    host.replay("xpu-smi", {"*-d*": capture("intel/max1100.discovery-d0.json"), "*-j": listing})
    host.pins = [intel_pin(n) for n in range(cards)]
    return host
