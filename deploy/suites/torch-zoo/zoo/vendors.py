"""What PyTorch calls each of Harrow's GPU vendors. It imports no torch, since prepare reads it before there is one."""

from typing import NamedTuple


class GpuVendor(NamedTuple):
    device_type: str
    # The attribute of torch.version that a build for this vendor sets. A ROCm build calls its cards "cuda" too, so
    # the device type alone does not tell.
    runtime: str


GPU_VENDORS = {
    "nvidia": GpuVendor(device_type="cuda", runtime="cuda"),
    "amd": GpuVendor(device_type="cuda", runtime="hip"),
    "intel": GpuVendor(device_type="xpu", runtime="xpu"),
}
