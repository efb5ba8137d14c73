"""The accuracy scenario: compiled code may not stray much further from a float64 reference than eager code does."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import torch

from zoo.device import CPU
from zoo.result import Result, failing_as, model_failure
from zoo.task import Precision, Task
from zoo.workload import Workload, build_workload

_BATCH_SIZE = 4
_EAGER_ERROR_MULTIPLE = 3.0
# Some gradients are zero in exact arithmetic, such as that of a bias before a batch norm. What a run leaves there is
# rounding, so it is measured against this share of the median gradient and not against zero.
_SMALLEST_GRADIENT_SHARE = 0.1


@dataclass(frozen=True)
class _Limits:
    """Errors relative to the reference's size. The slacks are allowed on top of the multiple of eager's error."""

    slack: float
    # Wider, because an activation that rounds to the other side of zero switches its whole gradient on or off.
    gradient_slack: float
    max_eager_output_error: float
    # The share of gradients that may exceed their tolerance. In 16 bits such switches are common, and one of them in
    # a narrow layer (a squeeze-excite block has a few dozen units) changes that layer's gradient by most of its size.
    stray_share: float = 0.0


_LIMITS = {
    torch.float32: _Limits(slack=1e-4, gradient_slack=0.02, max_eager_output_error=1e-3),
    torch.float16: _Limits(slack=2e-3, gradient_slack=0.05, max_eager_output_error=0.03, stray_share=0.1),
    torch.bfloat16: _Limits(slack=1e-2, gradient_slack=0.1, max_eager_output_error=0.15, stray_share=0.1),
}


@dataclass(frozen=True)
class _Observation:
    """All that one step produced, in float64 on the CPU."""

    output: torch.Tensor
    gradients: dict[str, torch.Tensor]
    buffers: dict[str, torch.Tensor]


@dataclass(frozen=True)
class _Comparison:
    subject: str
    eager_error: float
    compiled_error: float
    slack: float
    may_stray: bool = False

    @property
    def tolerance(self) -> float:
        return _EAGER_ERROR_MULTIPLE * self.eager_error + self.slack

    @property
    def tolerance_used(self) -> float:
        return self.compiled_error / self.tolerance

    def describe(self) -> str:
        if math.isinf(self.compiled_error):
            return f"compiled {self.subject} is missing, has the wrong shape, or holds NaN or infinity"
        return (
            f"compiled {self.subject} has relative error {self.compiled_error:.3g}, "
            f"over the {self.tolerance:.3g} allowed (eager has {self.eager_error:.3g})"
        )


def check_accuracy(task: Task) -> Result:
    _disable_tf32()
    original = build_workload(task, _BATCH_SIZE)
    with failing_as("reference_fail_to_run"):
        # On the CPU, so that a faulty card cannot agree with itself; some cards also lack float64.
        workload = original.copy_to(CPU, Precision(torch.float64))
        reference = _observe(workload, workload.step())
    with failing_as("eager_fail_to_run"):
        workload = original.copy_to(task.device, task.precision)
        eager = _observe(workload, workload.step())
    with failing_as("fail_to_run"):
        workload = original.copy_to(task.device, task.precision)
        compiled = _observe(workload, workload.compile_and_step(task.backend))
    return _judge(reference, eager, compiled, _LIMITS[task.precision.arithmetic])


def _disable_tf32() -> None:
    # By default cuDNN convolves float32 with a 10-bit mantissa, which float32's limits would rightly refuse.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False


def _observe(workload: Workload, output: torch.Tensor) -> _Observation:
    def widen(tensors: Iterable[tuple[str, torch.Tensor | None]]) -> dict[str, torch.Tensor]:
        return {name: tensor.cpu().double() for name, tensor in tensors if tensor is not None}

    model = workload.model
    return _Observation(
        output=output.cpu().double(),
        gradients=widen((name, parameter.grad) for name, parameter in model.named_parameters()),
        buffers=widen(model.named_buffers() if model.training else ()),
    )


def _judge(reference: _Observation, eager: _Observation, compiled: _Observation, limits: _Limits) -> Result:
    # How much of the output depends on the input. A tolerance above it would pass a model that ignored its input.
    signal = _error(reference.output.mean(dim=0).expand_as(reference.output), reference.output)
    if not 0 < signal < math.inf:
        raise model_failure("inconclusive", "the float64 output is not finite, or is the same for every input")

    comparisons = list(_compare(reference, eager, compiled, limits))
    output = comparisons[0]
    for comparison in comparisons:
        if math.isinf(comparison.eager_error):
            raise model_failure("eager_fail_accuracy", f"eager {comparison.subject} is missing or not finite")
    if output.eager_error > limits.max_eager_output_error:
        raise model_failure(
            "eager_fail_accuracy",
            f"eager output has relative error {output.eager_error:.3g}, "
            f"over the {limits.max_eager_output_error:.3g} allowed",
        )

    worst = _find_worst(comparisons, strays=int(limits.stray_share * len(reference.gradients)))
    metrics = {
        "eager_error": output.eager_error,
        "compiled_error": output.compiled_error,
        "tolerance": output.tolerance,
        "tolerance_used": worst.tolerance_used,
    }
    if worst.tolerance_used > 1:
        return Result("fail", "fail_accuracy", worst.describe(), metrics)
    if output.tolerance >= signal:
        message = f"only {signal:.3g} of the output depends on the input, under the tolerance of {output.tolerance:.3g}"
        return Result("fail", "inconclusive", message, metrics)
    return Result("pass", "pass", metrics=metrics)


def _find_worst(comparisons: list[_Comparison], strays: int) -> _Comparison:
    """Passes over up to `strays` gradients, but never one that is missing or not finite."""
    ranked = sorted(comparisons, key=lambda comparison: comparison.tolerance_used, reverse=True)
    for comparison in ranked[:strays]:
        if not comparison.may_stray or math.isinf(comparison.compiled_error):
            return comparison
    return ranked[strays]


def _compare(
    reference: _Observation, eager: _Observation, compiled: _Observation, limits: _Limits
) -> Iterator[_Comparison]:
    """Yields the output's comparison first."""
    # The mean square barely moves when a few elements are wrong, as at the edge of a tile; the maximum does.
    for subject, order in (("output", 2), ("output's worst element", math.inf)):
        errors = (_error(run.output, reference.output, order=order) for run in (eager, compiled))
        yield _Comparison(subject, next(errors), next(errors), limits.slack)

    sizes = sorted(_size(gradient) for gradient in reference.gradients.values())
    smallest = _SMALLEST_GRADIENT_SHARE * sizes[len(sizes) // 2] if sizes else 0.0
    for name, expected in reference.gradients.items():
        errors = (_error(run.gradients.get(name), expected, smallest=smallest) for run in (eager, compiled))
        yield _Comparison(f"gradient of {name}", next(errors), next(errors), limits.gradient_slack, may_stray=True)

    for name, expected in reference.buffers.items():
        errors = (_error(run.buffers.get(name), expected) for run in (eager, compiled))
        yield _Comparison(f"buffer {name}", next(errors), next(errors), limits.slack)


def _error(actual: torch.Tensor | None, expected: torch.Tensor, *, order: float = 2, smallest: float = 0.0) -> float:
    """Relative to the size of `expected`. Never NaN, which would slip through a comparison with any limit."""
    if actual is None or actual.shape != expected.shape:
        return math.inf
    error = _size(actual - expected, order) / max(_size(expected, order), smallest, 1e-30)
    return math.inf if math.isnan(error) else error


def _size(tensor: torch.Tensor, order: float = 2) -> float:
    """The root mean square for order 2, and the largest magnitude for order infinity."""
    return float(torch.linalg.vector_norm(tensor, order) / tensor.numel() ** (1 / order))
