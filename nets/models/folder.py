"""Save a model to a folder, and load it again."""

import json
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from transformers import AutoConfig
from transformers.initialization import no_init_weights

from nets.backbones import is_causal
from nets.data.examples import Attributes, Inventory, SpecialTokens
from nets.formats import BASE_WEIGHTS, MODEL, WEIGHTS
from nets.models.pretrained import Weights, pretrained_weights, public_keys
from nets.models.specs import MODELS
from nets.models.summariser import Architecture, Summariser
from nets.modules.configs import DecoderConfig, LayerConfig
from nets.modules.lora import merged
from nets.settings import Augmentation, ModelSettings

DESCRIPTION = "model.json"
FindOnHub = Callable[[str], Path]  # gives the folder of a model that is named as `name@commit`


def save_model(
    model: Summariser,
    folder: Path,
    base: Path | None = None,
    hub_backbone: str | None = None,
    find_on_hub: FindOnHub | None = None,
    **stored_settings: Any,
) -> None:
    """Save the model. `stored_settings` replace those of its settings that may hold a secret.

    With `base`, the saved model that it was frozen on, save only what that lacks. Loading then
    needs the base too, or a copy of its weights in the folder, named BASE_WEIGHTS. With
    `hub_backbone`, likewise save only what differs from that model.
    """
    architecture = replace(
        model.architecture,
        settings=replace(model.architecture.settings, **stored_settings),
        needs_base=bool(base),
        hub_backbone=saved_architecture(base).hub_backbone if base else hub_backbone,
    )
    description = MODEL.stamped(asdict(architecture))
    (folder / DESCRIPTION).write_text(json.dumps(description, indent=2), encoding="utf-8")
    if base:
        shared = saved_weights(base, find_on_hub=find_on_hub)
    else:
        shared = _hub_weights(architecture, find_on_hub)
    save_file(_weights_beside(shared, model, narrows=bool(base)), folder / WEIGHTS)


def _weights_beside(shared: Weights, model: Summariser, *, narrows: bool) -> Weights:
    """Pick the weights that `shared` lacks. A screen stores many, so trained ones take 16 bits."""
    trained, weights = {n for n, p in model.named_parameters() if p.requires_grad}, {}
    for name, weight in model.stored_tensors().items():
        weight = weight.cpu().contiguous()
        if narrows and name in trained and (narrow := weight.half()).isfinite().all():
            weights[name] = narrow
        elif name not in shared or not torch.equal(weight, shared[name].to(weight.dtype)):
            weights[name] = weight
    return weights


def _hub_weights(architecture: Architecture, find_on_hub: FindOnHub | None) -> Weights:
    if not (name := architecture.hub_backbone):
        return {}
    if not find_on_hub:
        raise ValueError(f"it needs the weights of {name}")
    return pretrained_weights(find_on_hub(name), AutoConfig.for_model(**architecture.encoder))[0]


def saved_weights(
    folder: Path, base: Path | None = None, find_on_hub: FindOnHub | None = None
) -> Weights:
    """Collect all of a saved model's weights, with LoRA merged."""
    architecture = saved_architecture(folder)
    files = [base / WEIGHTS if base else folder / BASE_WEIGHTS] if architecture.needs_base else []
    weights = _hub_weights(architecture, find_on_hub)
    for file in *files, folder / WEIGHTS:
        weights = merged(weights | load_file(file))
    return weights


def load_model(
    folder: Path,
    subclass: type | None = None,
    options: Mapping[str, Any] | None = None,
    base: Path | None = None,
    find_on_hub: FindOnHub | None = None,
) -> Any:
    """Load a model. `options` are its subclass's keywords, if it was saved without them."""
    architecture = saved_architecture(folder)
    architecture.settings.options = {**(options or {}), **architecture.settings.options}
    if architecture.subclass and not subclass:
        raise ValueError(f"it needs the code of the class {architecture.subclass}")
    model = build_model(architecture, subclass, lambda _: None, skip_init=True)
    model.copy_weights(saved_weights(folder, base, find_on_hub))
    return model.eval()


def network_of(architecture: Architecture, kind: str | None = None) -> Any:
    """Import the class of a kind of model on this backbone, by default the architecture's own."""
    return MODELS[kind or architecture.settings.kind].load(causal=is_causal(architecture.encoder))


def saved_architecture(folder: Path) -> Architecture:
    fields = MODEL.upgraded(json.loads((folder / DESCRIPTION).read_bytes()), folder)
    layer = LayerConfig(**fields["decoder"].pop("layer"))
    fields |= {
        "settings": ModelSettings(**fields["settings"]),
        "augmentation": Augmentation(**fields["augmentation"]),
        "encoder": public_keys(fields["encoder"]),
        "decoder": DecoderConfig(layer, **fields["decoder"]),
        "tokens": SpecialTokens(**fields["tokens"]),
        "inventory": fields["inventory"] and Inventory(**fields["inventory"]),
        "attributes": fields["attributes"] and Attributes(**fields["attributes"]),
    }
    return Architecture(**fields)


def build_model(
    architecture: Architecture,
    subclass: type | None,
    initialise: Callable[[Summariser], None],
    *,
    skip_init: bool,
) -> Any:
    """Build a model. `skip_init` saves the seconds of drawing weights that will be overwritten.

    `initialise` runs at the end of the built-in model's `__init__`. So a subclass finds the
    pretrained weights loaded when `super().__init__` returns, and whatever it then adds, wraps or
    changes is left alone.
    """

    built_in = network_of(architecture)

    class Initialised(built_in):  # type: ignore[misc,valid-type]
        uses_every_weight = built_in.uses_every_weight and not subclass

        def __init__(self, *arguments: Any, **keywords: Any) -> None:
            with no_init_weights() if skip_init else nullcontext():
                super().__init__(*arguments, **keywords)
            initialise(self)

    network = type(subclass.__name__, (subclass, Initialised), {}) if subclass else Initialised
    return network(architecture, **architecture.settings.options)
