"""The harrow-jsonl row that a task reports, and the exceptions that end a task early with one."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

_MAX_MESSAGE_CHARACTERS = 300


@dataclass(frozen=True)
class Result:
    outcome: Literal["pass", "fail", "error"]
    status: str
    message: str = ""
    metrics: dict[str, float] = field(default_factory=dict)

    @property
    def exit_code(self) -> int:
        # 75 tells Harrow "not the model's fault, try again".
        return {"pass": 0, "fail": 1, "error": 75}[self.outcome]

    def write(self, path: Path) -> None:
        row = {
            "outcome": self.outcome,
            "status": self.status,
            "message": " ".join(self.message.split())[:_MAX_MESSAGE_CHARACTERS],
            # JSON has no NaN or infinity; the message says when one turned up.
            "metrics": {name: value for name, value in self.metrics.items() if math.isfinite(value)},
        }
        path.write_text(json.dumps(row) + "\n", encoding="utf-8")


class TaskError(Exception):
    """Carries a task's result out from the step that decided it."""

    def __init__(self, result: Result) -> None:
        super().__init__(result.message)
        self.result = result


def model_failure(status: str, message: str) -> TaskError:
    return TaskError(Result("fail", status, message))


def host_fault(status: str, message: str) -> TaskError:
    return TaskError(Result("error", status, message))


@contextmanager
def failing_as(status: str) -> Iterator[None]:
    """Gives `status` to whatever the block raises, unless the exception tells more."""
    try:
        yield
    except TaskError:
        raise
    except Exception as error:
        first_paragraph = str(error).strip().split("\n\n")[0]
        message = f"{type(error).__name__}: {first_paragraph}"
        # Matched as text because the compiler wraps these in types that change between releases.
        if "InvalidCxxCompiler" in message:
            raise host_fault("no_compiler", "Inductor found no C++ compiler: install g++ or set CXX") from error
        if "OutOfMemoryError" in message:
            raise model_failure("OOM", message) from error
        raise model_failure(status, message) from error
