"""A model with its input, and one step of it: a forward pass, and in training a backward pass too."""

import copy
from dataclasses import dataclass, replace

import torch

from zoo import weights
from zoo.device import CPU, Device
from zoo.models import find_recipe
from zoo.result import failing_as, model_failure
from zoo.task import Precision, Task

_SEED = 1337


@dataclass(frozen=True)
class Workload:
    model: torch.nn.Module
    inputs: tuple[torch.Tensor, ...]
    # Training propagates this fixed random gradient back from the output. Unlike a mean loss it needs no scaling to
    # stay within float16's range.
    output_gradient: torch.Tensor
    device: Device = CPU
    autocast: torch.dtype | None = None

    def copy_to(self, device: Device, precision: Precision) -> "Workload":
        """An independent copy: a step on it changes no other copy's gradients or statistics."""

        def move(tensor: torch.Tensor) -> torch.Tensor:
            return tensor.to(device.type, precision.weights if tensor.is_floating_point() else tensor.dtype)

        return replace(
            self,
            model=copy.deepcopy(self.model).to(device.type, precision.weights),
            inputs=tuple(move(tensor) for tensor in self.inputs),
            output_gradient=move(self.output_gradient),
            device=device,
            autocast=precision.autocast,
        )

    def step(self) -> torch.Tensor:
        """Returns the output once the device has finished."""
        training = self.model.training
        if training:
            self.model.zero_grad()
        autocast = torch.autocast(self.device.type, dtype=self.autocast, enabled=self.autocast is not None)
        with torch.set_grad_enabled(training), autocast:
            output = self.model(*self.inputs)
        if training:
            output.backward(self.output_gradient.to(output.dtype))
        self.device.synchronize()
        return output.detach()

    def compile_and_step(self, backend: str) -> torch.Tensor:
        """Compiles the model in place, so later steps are compiled too."""
        counters = torch._dynamo.utils.counters["stats"]
        graphs_before = counters["unique_graphs"]
        torch._dynamo.config.suppress_errors = False
        with failing_as("fail_to_run"):
            # With fullgraph, code that Dynamo cannot trace is an error, where it would otherwise run eagerly.
            self.model.forward = torch.compile(self.model.forward, backend=backend, fullgraph=True)
            output = self.step()
        if counters["unique_graphs"] == graphs_before:
            raise model_failure("not_compiled", "torch.compile ran the model eagerly: is TORCHDYNAMO_DISABLE set?")
        return output


def build_workload(task: Task, batch_size: int) -> Workload:
    """Draws the weights and input on the CPU, so that every kind of device gets the same ones."""
    recipe = find_recipe(task.model)
    with failing_as("model_fail_to_load"):
        torch.manual_seed(_SEED)
        model = recipe.build()
        inputs = recipe.make_inputs(batch_size)
        weights.condition(model, inputs)
        with torch.no_grad():
            sample = model.eval()(*(tensor[:1] for tensor in inputs))
        output_gradient = torch.randn(batch_size, *sample.shape[1:]) / sample.numel() ** 0.5
        model.train(task.training)
        # Rounded here, once, so that a reference in higher precision starts from the very same numbers.
        return Workload(model, inputs, output_gradient).copy_to(CPU, task.precision)
