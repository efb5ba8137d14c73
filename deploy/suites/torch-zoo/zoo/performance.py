"""The performance scenario: the median time of a step, eager and compiled."""

import statistics
import time

from zoo.device import CPU
from zoo.result import Result, failing_as, model_failure
from zoo.task import Task
from zoo.workload import Workload, build_workload

_CPU_BATCH_SIZE = 4
_GPU_BATCH_SIZE = 64
_WARM_UP_STEPS = 3
_TIMED_STEPS = 20


def measure_performance(task: Task) -> Result:
    batch_size = _CPU_BATCH_SIZE if task.device == CPU else _GPU_BATCH_SIZE
    original = build_workload(task, batch_size)
    with failing_as("eager_fail_to_run"):
        eager = original.copy_to(task.device, task.precision)
        eager.step()

    with failing_as("fail_to_run"):
        compiled = original.copy_to(task.device, task.precision)
        started = time.perf_counter()
        output = compiled.compile_and_step(task.backend)
        compile_seconds = time.perf_counter() - started
        if not output.isfinite().all():
            raise model_failure("fail_accuracy", "compiled output holds NaN or infinity")
        # The two take turns, so that a change in clock speed or load affects both alike.
        pairs = [(_time_step_ms(eager), _time_step_ms(compiled)) for _ in range(_WARM_UP_STEPS + _TIMED_STEPS)]

    eager_ms, compiled_ms = (statistics.median(times) for times in zip(*pairs[_WARM_UP_STEPS:], strict=True))
    metrics = {
        "latency_ms": compiled_ms,
        "eager_latency_ms": eager_ms,
        "speedup": eager_ms / compiled_ms,
        "compile_seconds": compile_seconds,
        "batch_size": batch_size,
    }
    return Result("pass", "pass", metrics=metrics)


def _time_step_ms(workload: Workload) -> float:
    started = time.perf_counter()
    workload.step()
    return (time.perf_counter() - started) * 1000
