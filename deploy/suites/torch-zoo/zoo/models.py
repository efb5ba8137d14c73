"""The catalogue: how to build each model, and an input for it, without downloading anything.

Each library is imported only by its own models, because an import costs seconds in every task.
"""

import difflib
from dataclasses import dataclass, field
from typing import Any, Protocol

import torch

from zoo.result import model_failure

_SEQUENCE_LENGTH = 64
_VOCABULARY_SIZE = 8192


class Recipe(Protocol):
    def build(self) -> torch.nn.Module: ...

    def make_inputs(self, batch_size: int) -> tuple[torch.Tensor, ...]: ...


@dataclass(frozen=True)
class _ImageRecipe:
    name: str
    pixels: int = 128

    def make_inputs(self, batch_size: int) -> tuple[torch.Tensor, ...]:
        # Pooling averages plain noise to the same features for every image, so each gets a tint of its own.
        return (torch.randn(batch_size, 3, self.pixels, self.pixels) + torch.randn(batch_size, 3, 1, 1),)


class _Torchvision(_ImageRecipe):
    def build(self) -> torch.nn.Module:
        import torchvision

        return torchvision.models.get_model(self.name, weights=None)


class _Timm(_ImageRecipe):
    def build(self) -> torch.nn.Module:
        import timm

        return timm.create_model(self.name, pretrained=False)


@dataclass(frozen=True)
class _Transformers:
    class_name: str
    config: dict[str, Any] = field(default_factory=dict)
    has_decoder_input: bool = False

    def build(self) -> torch.nn.Module:
        import transformers

        model_class = getattr(transformers, self.class_name)
        config = model_class.config_class(vocab_size=_VOCABULARY_SIZE, use_cache=False, **self.config)
        # These models keep dropout rates in plain attributes, which cannot be found once they are built.
        for name, value in config.to_dict().items():
            if "drop" in name and isinstance(value, float):
                setattr(config, name, 0.0)
        return _TokensToLogits(model_class(config))

    def make_inputs(self, batch_size: int) -> tuple[torch.Tensor, ...]:
        count = 2 if self.has_decoder_input else 1
        return tuple(torch.randint(_VOCABULARY_SIZE, (batch_size, _SEQUENCE_LENGTH)) for _ in range(count))


class _TokensToLogits(torch.nn.Module):  # type: ignore[misc, unused-ignore]  # Any, where torch is absent.
    """Gives a language model the image models' signature: tensors in, one tensor out."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: torch.Tensor, decoder_tokens: torch.Tensor | None = None) -> torch.Tensor:
        if decoder_tokens is None:
            return self.model(input_ids=tokens).logits
        return self.model(input_ids=tokens, decoder_input_ids=decoder_tokens).logits


_MINI = {"num_hidden_layers": 4, "hidden_size": 256, "num_attention_heads": 4, "intermediate_size": 1024}

CATALOGUE: dict[str, Recipe] = {
    "mobilenet_v2": _Torchvision("mobilenet_v2"),
    "resnet18": _Torchvision("resnet18"),
    "resnet50": _Torchvision("resnet50"),
    "shufflenet_v2_x1_0": _Torchvision("shufflenet_v2_x1_0"),
    "squeezenet1_1": _Torchvision("squeezenet1_1"),
    "convnext_atto": _Timm("convnext_atto"),
    "efficientnet_b0": _Timm("efficientnet_b0"),
    "lcnet_050": _Timm("lcnet_050"),
    "regnety_002": _Timm("regnety_002"),
    "vit_tiny_patch16_224": _Timm("vit_tiny_patch16_224", pixels=224),
    "bert_mini": _Transformers("BertForMaskedLM", _MINI),
    "electra_small": _Transformers("ElectraForMaskedLM"),
    "gpt2_mini": _Transformers(
        "GPT2LMHeadModel", {"n_layer": 4, "n_embd": 256, "n_head": 4, "bos_token_id": 0, "eos_token_id": 0}
    ),
    "llama_mini": _Transformers("LlamaForCausalLM", {**_MINI, "num_key_value_heads": 2}),
    "t5_mini": _Transformers(
        "T5ForConditionalGeneration",
        {"num_layers": 2, "d_model": 256, "num_heads": 4, "d_ff": 1024},
        has_decoder_input=True,
    ),
}


def find_recipe(name: str) -> Recipe:
    if name not in CATALOGUE:
        nearest = difflib.get_close_matches(name, CATALOGUE, n=1)
        hint = f"did you mean {nearest[0]}?" if nearest else "its models.txt has the choices"
        raise model_failure("unknown_model", f"torch-zoo has no model '{name}'; {hint}")
    return CATALOGUE[name]
