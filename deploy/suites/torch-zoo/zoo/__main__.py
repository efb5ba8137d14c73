"""Runs the task that the HARROW_* variables describe, and writes its one result row."""

import os
import sys
import traceback
from pathlib import Path

import torch

from zoo.accuracy import check_accuracy
from zoo.performance import measure_performance
from zoo.result import Result, TaskError
from zoo.task import read_task


def _run() -> Result:
    try:
        task = read_task(os.environ)
        print(f"{task.model}: {task.scenario} with {task.backend}, torch {torch.__version__}, {task.device.describe()}")
        return check_accuracy(task) if task.scenario == "accuracy" else measure_performance(task)
    except TaskError as error:
        if error.__cause__ is not None:
            traceback.print_exception(error.__cause__)
        return error.result


def main() -> int:
    result = _run()
    result.write(Path(os.environ["HARROW_RESULTS"]))
    print(f"{result.status}: {result.message}" if result.message else result.status)
    for name, value in result.metrics.items():
        print(f"  {name} = {value:.4g}")
    return result.exit_code


if __name__ == "__main__":
    sys.exit(main())
