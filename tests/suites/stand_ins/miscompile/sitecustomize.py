"""With this folder on PYTHONPATH, torch.compile produces code with the fault that PLANTED_FAULT names."""

import os
from collections.abc import Callable
from typing import Any

import torch


def _shift_one_element(output: torch.Tensor) -> torch.Tensor:
    shifted = output.clone()
    shifted.view(-1)[-1] += output.abs().max() / 2
    return shifted


def _raise(_: torch.Tensor) -> torch.Tensor:
    raise RuntimeError("planted\nlaunch failure")


_FAULTS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "off_by_a_thousandth": lambda output: output * 1.001,
    "one_element": _shift_one_element,
    "nan": lambda output: output * float("nan"),
    # The output stays exact, and every gradient grows by a tenth.
    "gradient": lambda output: output + 0.1 * (output - output.detach()),
    "gradient_doubled": lambda output: output + (output - output.detach()),
    "exception": _raise,
}

_real_compile = torch.compile


def _miscompile(function: Callable[..., torch.Tensor], **options: Any) -> Callable[..., torch.Tensor]:
    compiled = _real_compile(function, **options)
    fault = _FAULTS[os.environ["PLANTED_FAULT"]]
    return lambda *inputs: fault(compiled(*inputs))


torch.compile = _miscompile
