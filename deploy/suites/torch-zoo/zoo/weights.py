"""Turns a freshly initialised model into one whose output is worth comparing.

Libraries initialise for training. Some start a residual branch at zero, which hides every kernel in it, and untrained
batch-norm statistics shrink a MobileNet's output to almost nothing.
"""

import torch

# Small, so that rounding errors do not grow from block to block.
_RESIDUAL_SCALE = 0.2
# A deep random stack of batch norm and ReLU is chaotic: it amplifies rounding until 16-bit gradients are all noise.
# Shifting most activations to the linear side tames that, and leaves enough below zero to show a missing ReLU.
_BATCH_NORM_SHIFT = 1.5


def condition(model: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
    with torch.no_grad():
        _disable_dropout(model)
        _vary_constant_parameters(model)
        _calibrate_batch_norms(model, inputs)


def _disable_dropout(model: torch.nn.Module) -> None:
    # Eager and compiled code draw different random numbers.
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout) or type(module).__name__ == "StochasticDepth":
            module.p = 0.0


def _vary_constant_parameters(model: torch.nn.Module) -> None:
    # A kernel that drops a bias of zeros, or misindexes a scale of ones, would still be right.
    for name, parameter in model.named_parameters():
        if parameter.min() != parameter.max():
            continue
        if name.endswith("bias") or parameter.dim() > 1:
            parameter.normal_(std=0.02)
        else:
            parameter.clamp_(min=_RESIDUAL_SCALE).mul_(torch.empty_like(parameter).uniform_(0.8, 1.2))


def _calibrate_batch_norms(model: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
    momenta = {module: module.momentum for module in model.modules() if isinstance(module, torch.nn.BatchNorm2d)}
    if not momenta:
        return
    for norm in momenta:
        norm.bias.add_(_BATCH_NORM_SHIFT * norm.weight)
        norm.momentum = 1.0  # One pass then replaces the running statistics.
    model.train()(*inputs)
    for norm, momentum in momenta.items():
        norm.momentum = momentum
