"""What Harrow asked for: a model, a variant and a device."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch

from zoo.device import Device, find_device
from zoo.result import model_failure


@dataclass(frozen=True)
class Precision:
    weights: torch.dtype
    autocast: torch.dtype | None = None

    @property
    def arithmetic(self) -> torch.dtype:
        """The narrowest type that the model computes in."""
        return self.autocast or self.weights


PRECISIONS = {
    "float32": Precision(torch.float32),
    "bfloat16": Precision(torch.bfloat16),
    "float16": Precision(torch.float16),
    "amp_bf16": Precision(torch.float32, autocast=torch.bfloat16),
    "amp_fp16": Precision(torch.float32, autocast=torch.float16),
}


@dataclass(frozen=True)
class Task:
    model: str
    precision: Precision
    training: bool
    scenario: str
    backend: str
    device: Device


def read_task(environment: Mapping[str, str]) -> Task:
    def axis(name: str, *choices: str) -> str:
        value = environment.get(f"HARROW_AXIS_{name.upper()}") or choices[0]
        if value not in choices:
            raise model_failure("unknown_variant", f"{name} is '{value}'; choose from {', '.join(choices)}")
        return value

    return Task(
        model=environment["HARROW_MODEL"],
        precision=PRECISIONS[axis("dtype", *PRECISIONS)],
        training=axis("mode", "inference", "training") == "training",
        scenario=axis("scenario", "accuracy", "performance"),
        backend=axis("backend", "inductor", "aot_eager"),
        device=find_device(environment["HARROW_VENDOR"]),
    )
