"""Low-rank adapters (Hu et al., 2022), trained through peft and merged when a model is loaded."""

from collections.abc import Collection

import torch
from torch import Tensor, nn

SCALE = 2  # of an adapter's output: alpha over the rank
_DOWN, _UP = ".lora_A.default.weight", ".lora_B.default.weight"


def add_adapters(model: nn.Module, frozen: Collection[str], layers: list[str], rank: int) -> None:
    """Freeze the named weights, and adapt those of the linear `layers` that are among them."""
    from peft import LoraConfig, inject_adapter_in_model

    trained = [p for name, p in model.named_parameters() if p.requires_grad and name not in frozen]
    layers = [name for name in layers if f"{name}.weight" in frozen]
    inject_adapter_in_model(
        LoraConfig(r=rank, lora_alpha=SCALE * rank, target_modules=layers), model
    )
    for weight in trained:  # peft has frozen all but its own
        weight.requires_grad_()


def plain_name(name: str) -> str:
    """Name a weight as it was named before peft wrapped its layer."""
    return name.replace(".base_layer.", ".")


def merged(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Fold each adapter into its layer's weight."""
    result = dict(weights)
    for layer in [name.removesuffix(_DOWN) for name in weights if name.endswith(_DOWN)]:
        up, down = result.pop(layer + _UP), result.pop(layer + _DOWN)
        weight = result[f"{layer}.weight"].to(up.dtype)
        result[f"{layer}.weight"] = torch.addmm(weight, up, down, alpha=SCALE)
    return result
