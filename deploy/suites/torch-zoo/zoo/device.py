"""The device that the agent pinned, as PyTorch names it."""

from dataclasses import dataclass

import torch

from zoo.result import host_fault
from zoo.vendors import GPU_VENDORS


@dataclass(frozen=True)
class Device:
    type: str

    def synchronize(self) -> None:
        if self.type != "cpu":
            getattr(torch, self.type).synchronize()

    def describe(self) -> str:
        return "cpu" if self.type == "cpu" else f"{self.type} ({getattr(torch, self.type).get_device_name()})"


CPU = Device("cpu")


def find_device(vendor: str) -> Device:
    """Never substitutes the CPU for a card: that would vouch for hardware which ran nothing."""
    if vendor == "cpu":
        return CPU
    if vendor not in GPU_VENDORS:
        raise host_fault("no_device", f"unknown vendor '{vendor}'; expected cpu, {', '.join(GPU_VENDORS)}")
    device_type, runtime = GPU_VENDORS[vendor]
    if not getattr(torch.version, runtime, None):
        raise host_fault("no_device", f"torch {torch.__version__} has no {runtime} support, which {vendor} cards need")
    if not getattr(torch, device_type).is_available():
        raise host_fault("no_device", f"torch {torch.__version__} sees no {vendor} card: check the driver")
    return Device(device_type)
