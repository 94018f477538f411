"""Initialise a model from a backbone, save it to a folder, and load it again."""

import json
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from transformers import AutoConfig
from transformers.initialization import no_init_weights

from nets.backbones import FAMILIES
from nets.data.examples import Attributes, Inventory, SpecialTokens
from nets.data.tokenizer import Tokenizer
from nets.formats import BASE_WEIGHTS, MODEL, WEIGHTS
from nets.models.pretrained import (
    Weights,
    encoder_config,
    matching_weights,
    pretrained_weights,
    public_keys,
    special_tokens,
)
from nets.models.seq2seq import Architecture, Seq2Seq
from nets.models.specs import MODELS
from nets.modules.configs import DecoderConfig, LayerConfig
from nets.modules.lora import add_adapters, merged
from nets.settings import Augmentation, ModelSettings

_DESCRIPTION = "model.json"


def random_model(
    config: Any,
    settings: ModelSettings,
    augmentation: Augmentation,
    length: int,
    attributes: Attributes | None = None,
) -> Seq2Seq:
    """Build a model from a transformers configuration alone, with random weights."""
    architecture = Architecture(
        settings,
        augmentation,
        seed=1,
        encoder=encoder_config(config, settings, length),
        decoder=FAMILIES[config.model_type].decoder_config(config, settings, tied=True),
        tokens=special_tokens(config, opening=0, closing=2),
        inherits_decoder=config.is_encoder_decoder,
        attributes=attributes,
    )
    return MODELS[settings.kind].load()(architecture)


def start_model(
    backbone: Path,
    settings: ModelSettings,
    augmentation: Augmentation,
    length: int,
    seed: int,
    inventory: Inventory | None = None,
    subclass: type | None = None,
    attributes: Attributes | None = None,
) -> tuple[Seq2Seq, set[str]]:
    """Build a model for sources of up to `length` tokens, and name its pretrained weights.

    The backbone is a folder in transformers' format, or one that `save_model` wrote.
    """
    is_trained = (backbone / _DESCRIPTION).exists()
    if is_trained:
        saved = _saved_architecture(backbone)
        config, tokens = AutoConfig.for_model(**saved.encoder), saved.tokens
        family = FAMILIES[config.model_type]
        stored = _saved_weights(backbone, saved)
        layer = replace(saved.decoder.layer, dropout=settings.dropout)
        decoder = replace(saved.decoder, layer=layer)
        has_graph = bool(MODELS[saved.settings.kind].builder)
        inherits = saved.inherits_decoder or not has_graph
        if has_graph:  # its graph weights were trained under that setting
            settings = replace(settings, graph_start=saved.settings.graph_start)
            attributes = _continued_attributes(saved, attributes or Attributes())
    else:
        config, tokenizer = AutoConfig.from_pretrained(backbone), Tokenizer(backbone)
        tokens = special_tokens(config, tokenizer.opening, tokenizer.closing)
        config.vocab_size = size = max(config.vocab_size, tokenizer.size)
        stored, tied = pretrained_weights(backbone, size) if settings.pretrained else ({}, True)
        family = FAMILIES[config.model_type]
        decoder, inherits = family.decoder_config(config, settings, tied), family.has_decoder
    architecture = Architecture(
        settings,
        augmentation,
        seed,
        encoder_config(config, settings, length),
        decoder,
        tokens,
        inventory,
        inherits_decoder=inherits and settings.pretrained,
        subclass=subclass.__name__ if subclass else None,
        attributes=attributes,
    )
    # Tensors and not names, because a subclass may move them.
    from_backbone, pretrained = set[Tensor](), set[Tensor]()

    def initialise(model: Seq2Seq) -> None:
        parameters: Weights = dict(model.named_parameters())
        loaded = {}
        if settings.pretrained:
            copy = settings.long_input != "random"
            loaded = matching_weights(family, stored, parameters, copy=copy)
            model.load_state_dict(loaded, strict=False)
            _reset_new_modules(model, set(loaded))
        from_backbone.update(parameters[name] for name in loaded)
        pretrained.update(parameters[name] for name in model.init_weights(set(loaded)))

    torch.manual_seed(seed)
    model = _build(architecture, subclass, initialise, skip_init=settings.pretrained)
    if is_trained and saved.subclass and settings.pretrained:
        # The weights that the subclass adds or moves did not exist when `initialise` ran.
        unchanged = {name: w for name, w in stored.items() if name != family.position_table}
        model.load_state_dict(unchanged, strict=False)
        pretrained.update(p for name, p in model.named_parameters() if name in stored)
    if settings.freeze:
        freeze_backbone(model, from_backbone)
        if subclass and not any(p.requires_grad for p in model.parameters()):
            raise ValueError("model.freeze leaves it nothing to train, since it adds no weights")
    elif settings.lora_rank:
        pretrained |= _add_lora(model, pretrained, settings.lora_rank)
    return model, {name for name, p in model.named_parameters() if p in pretrained}


def _continued_attributes(saved: Architecture, new: Attributes) -> Attributes | None:
    """Keep the types and the number of features for which a trained model has weights."""
    trained = {name: value for name, value in vars(saved.attributes or new).items() if value}
    attributes = replace(new, **trained)
    if not (saved.attributes and saved.attributes.edge_types) and saved.settings.kind == "dgabs":
        attributes.edge_types = []  # the types' matrices are one tensor, which cannot grow
    return attributes if attributes.names else None


def _reset_new_modules(model: Seq2Seq, loaded: set[str]) -> None:
    """Draw random weights for each module that has none among the `loaded` ones."""
    parameters = dict(model.named_parameters())  # has a tied weight under its first name only
    for prefix, module in model.named_modules():
        names = dict(module.named_parameters(prefix, recurse=False)).keys() & parameters.keys()
        if hasattr(module, "reset_parameters") and names and names.isdisjoint(loaded):
            module.reset_parameters()


def freeze_backbone(model: Seq2Seq, loaded: set[Tensor]) -> None:
    """Freeze the `loaded` weights, but not those of a graph branch that the base already has."""
    with torch.device("meta"):
        built_in = MODELS[model.architecture.settings.kind].load()(model.architecture)
        branch = built_in.state_dict().keys() - Seq2Seq(model.architecture).state_dict().keys()
    named = model.named_parameters()
    model.frozen = frozenset(name for name, p in named if p in loaded and name not in branch)
    for name in model.frozen:
        model.get_parameter(name).requires_grad_(False)
    # Its states are cached, for every model on the same base.
    if new := [name for name, p in model.encoder.named_parameters("encoder") if p.requires_grad]:
        raise ValueError(
            f"model.freeze needs all of the encoder's weights from the backbone, which lacks "
            f"{new[0]}. Keep the backbone's encoder as it is, or set model.freeze to false."
        )


def _add_lora(model: Seq2Seq, pretrained: set[Tensor], rank: int) -> set[Tensor]:
    """Add LoRA adapters, and return their weights.

    This freezes the pretrained weights that a model without a graph has too. The adapters use the
    backbone's learning rate, so that tuning that rate means the same for every arm.
    """
    with torch.device("meta"):
        shared = dict(Seq2Seq(model.architecture).named_parameters())
    named = model.named_parameters()
    model.frozen = frozenset(name for name, p in named if p in pretrained and name in shared)
    torch.manual_seed(model.seed)  # so that all arms start with the same adapters
    before = set(model.parameters())
    add_adapters(model, model.frozen, rank)
    return {p for p in model.parameters() if p not in before}


def save_model(
    model: Seq2Seq, folder: Path, base: Path | None = None, **stored_settings: Any
) -> None:
    """Save the model. `stored_settings` replace those of its settings that may hold a secret.

    With `base`, the saved model that it was frozen on, save only what that lacks. Loading then
    needs the base too, or a copy of its weights in the folder, named BASE_WEIGHTS.
    """
    settings = replace(model.architecture.settings, **stored_settings)
    architecture = replace(model.architecture, settings=settings, needs_base=bool(base))
    description = MODEL.stamped(asdict(architecture))
    (folder / _DESCRIPTION).write_text(json.dumps(description, indent=2), encoding="utf-8")
    if base:
        save_file(_branch_weights(model, merged(load_file(base / WEIGHTS))), folder / WEIGHTS)
    else:
        model.save_weights(folder, include_frozen=True)


def _branch_weights(model: Seq2Seq, base: Weights) -> Weights:
    """Pick the weights that the base lacks. A screen stores many, so trained ones take 16 bits."""
    trained, weights = {n for n, p in model.named_parameters() if p.requires_grad}, {}
    for name, weight in model.stored_tensors().items():
        weight = weight.cpu().contiguous()
        if name in trained and (narrow := weight.half()).isfinite().all():
            weights[name] = narrow
        elif name not in base or not torch.equal(weight, base[name]):
            weights[name] = weight
    return weights


def _saved_weights(folder: Path, architecture: Architecture, base: Path | None = None) -> Weights:
    files = [base / WEIGHTS if base else folder / BASE_WEIGHTS] if architecture.needs_base else []
    return {
        name: weight
        for file in (*files, folder / WEIGHTS)
        for name, weight in merged(load_file(file)).items()
    }


def load_model(
    folder: Path,
    subclass: type | None = None,
    options: Mapping[str, Any] | None = None,
    base: Path | None = None,
) -> Seq2Seq:
    """Load a model. `options` are its subclass's keywords, if it was saved without them."""
    architecture = _saved_architecture(folder)
    architecture.settings.options = {**(options or {}), **architecture.settings.options}
    if architecture.subclass and not subclass:
        raise ValueError(f"it needs the code of the class {architecture.subclass}")
    model = _build(architecture, subclass, lambda _: None, skip_init=True)
    model.copy_weights(_saved_weights(folder, architecture, base))
    return model.eval()


def _saved_architecture(folder: Path) -> Architecture:
    fields = MODEL.upgraded(json.loads((folder / _DESCRIPTION).read_bytes()), folder)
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


def _build(
    architecture: Architecture,
    subclass: type | None,
    initialise: Callable[[Seq2Seq], None],
    *,
    skip_init: bool,
) -> Seq2Seq:
    """Build a model. `skip_init` saves the seconds of drawing weights that will be overwritten.

    `initialise` runs at the end of the built-in model's `__init__`. So a subclass finds the
    pretrained weights loaded when `super().__init__` returns, and whatever it then adds, wraps or
    changes is left alone.
    """

    class Initialised(MODELS[architecture.settings.kind].load()):  # type: ignore[misc]
        uses_every_weight = not subclass

        def __init__(self, *arguments: Any, **keywords: Any) -> None:
            with no_init_weights() if skip_init else nullcontext():
                super().__init__(*arguments, **keywords)
            initialise(self)

    network = type(subclass.__name__, (subclass, Initialised), {}) if subclass else Initialised
    return network(architecture, **architecture.settings.options)
