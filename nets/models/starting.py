"""Start a model from a backbone: with its weights, and frozen or with LoRA if that is asked for."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoConfig

from nets.backbones import FAMILIES, family_of, is_causal
from nets.backbones.tokenizers import load_tokenizer
from nets.data.examples import Attributes, Inventory, SpecialTokens
from nets.models.folder import (
    DESCRIPTION,
    FindOnHub,
    build_model,
    network_of,
    saved_architecture,
    saved_weights,
)
from nets.models.pretrained import (
    Weights,
    causal_shape,
    causal_tokens,
    encoder_config,
    matching_weights,
    pretrained_weights,
    special_tokens,
)
from nets.models.specs import MODELS
from nets.models.summariser import Architecture, Summariser
from nets.modules.lora import add_adapters
from nets.settings import Augmentation, ModelSettings


def random_model(
    config: Any,
    settings: ModelSettings,
    augmentation: Augmentation,
    length: int,
    attributes: Attributes | None = None,
) -> Any:
    """Build a model from a transformers configuration alone, with random weights."""
    if is_causal(config.to_dict()):
        tokens, decoder = causal_tokens(config, closing=2), causal_shape(config, settings, length)
    else:
        tokens = special_tokens(config, opening=0, closing=2)
        decoder = FAMILIES[config.model_type].decoder_config(config, settings, tied=True)
    architecture = Architecture(
        settings,
        augmentation,
        seed=1,
        encoder=encoder_config(config, settings, length),
        decoder=decoder,
        tokens=tokens,
        inherits_decoder=family_of(config.model_type).has_decoder,
        attributes=attributes,
    )
    return network_of(architecture)(architecture)


def start_model(
    backbone: Path,
    settings: ModelSettings,
    augmentation: Augmentation,
    length: int,
    seed: int,
    inventory: Inventory | None = None,
    subclass: type | None = None,
    attributes: Attributes | None = None,
    find_on_hub: FindOnHub | None = None,
) -> tuple[Any, set[str]]:
    """Build a model for inputs of up to `length` tokens, and name its pretrained weights.

    The backbone is a folder in transformers' format, or one that `save_model` wrote.
    """
    saved = saved_architecture(backbone) if (backbone / DESCRIPTION).exists() else None
    if saved:
        config, tokens = AutoConfig.for_model(**saved.encoder), saved.tokens
        stored = saved_weights(backbone, find_on_hub=find_on_hub)
        layer = replace(saved.decoder.layer, dropout=settings.dropout)
        decoder = replace(saved.decoder, layer=layer)
        has_graph = MODELS[saved.settings.kind].has_graph_modules
        inherits = saved.inherits_decoder or not has_graph
        if has_graph:  # its graph weights were trained under that setting
            settings = replace(settings, graph_start=saved.settings.graph_start)
            attributes = _continued_attributes(saved, attributes or Attributes())
    else:
        config, tokens = _config_and_tokens(backbone)
        stored, tied = pretrained_weights(backbone, config) if settings.pretrained else ({}, True)
        inherits = family_of(config.model_type).has_decoder
        if family := FAMILIES.get(config.model_type):
            decoder = family.decoder_config(config, settings, tied)
    if not (family := FAMILIES.get(config.model_type)):
        decoder = causal_shape(config, settings, length)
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

    def initialise(model: Summariser) -> None:
        parameters: Weights = dict(model.named_parameters())
        loaded = {}
        if settings.pretrained:
            copy = settings.long_input != "random"
            if family:
                loaded = matching_weights(family, stored, parameters, copy=copy)
            else:  # under a tied weight's second name, `stored` may have the hub's old values
                loaded = {name: stored[name] for name in model.stored_tensors() if name in stored}
            model.load_state_dict(loaded, strict=False)
            _reset_new_modules(model, set(loaded))
        names = loaded.keys() & parameters.keys()
        from_backbone.update(parameters[name] for name in names)
        pretrained.update(parameters[name] for name in model.init_weights(names))

    torch.manual_seed(seed)
    model = build_model(architecture, subclass, initialise, skip_init=settings.pretrained)
    if saved and saved.subclass and family and settings.pretrained:
        # The weights that the subclass adds or moves did not exist when `initialise` ran.
        unchanged = {name: w for name, w in stored.items() if name != family.position_table}
        model.load_state_dict(unchanged, strict=False)
        pretrained.update(p for name, p in model.named_parameters() if name in stored)
    if settings.freeze:
        freeze_backbone(model, from_backbone)
        if subclass and not any(p.requires_grad for p in model.parameters()):
            raise ValueError("model.freeze leaves it nothing to train, since it adds no weights")
    elif settings.lora_rank:
        pretrained |= add_lora(model, pretrained, settings.lora_rank)
    return model, {name for name, p in model.named_parameters() if p in pretrained}


def _config_and_tokens(backbone: Path) -> tuple[Any, SpecialTokens]:
    config, tokenizer = AutoConfig.from_pretrained(backbone), load_tokenizer(backbone)
    if is_causal(config.to_dict()):
        return config, causal_tokens(config, tokenizer.closing, backbone)
    config.vocab_size = max(config.vocab_size, tokenizer.size)
    return config, special_tokens(config, tokenizer.opening, tokenizer.closing)


def _continued_attributes(saved: Architecture, new: Attributes) -> Attributes | None:
    """Keep the types and the number of features for which a trained model has weights."""
    trained = {name: value for name, value in vars(saved.attributes or new).items() if value}
    attributes = replace(new, **trained)
    if not (saved.attributes and saved.attributes.edge_types) and saved.settings.kind == "dgabs":
        attributes.edge_types = []  # the types' matrices are one tensor, which cannot grow
    return attributes if attributes.names else None


def _reset_new_modules(model: Summariser, loaded: set[str]) -> None:
    """Draw random weights for each module that has none among the `loaded` ones."""
    parameters = dict(model.named_parameters())  # has a tied weight under its first name only
    for prefix, module in model.named_modules():
        names = dict(module.named_parameters(prefix, recurse=False)).keys() & parameters.keys()
        if hasattr(module, "reset_parameters") and names and names.isdisjoint(loaded):
            module.reset_parameters()


def freeze_backbone(model: Summariser, loaded: set[Tensor]) -> None:
    """Freeze the `loaded` weights, but not those of a graph branch that the base already has."""
    architecture = model.architecture
    branch = _weight_names(architecture) - _weight_names(architecture, "seq2seq")
    named = model.named_parameters()
    model.frozen = frozenset(name for name, p in named if p in loaded and name not in branch)
    for name in model.frozen:
        model.get_parameter(name).requires_grad_(False)
    # Its states are cached, for every model on the same base.
    trained = (name for name, p in model.named_parameters() if p.requires_grad)
    if new := [name for name in trained if name.startswith("encoder.")]:
        raise ValueError(
            f"model.freeze needs all of the encoder's weights from the backbone, which lacks "
            f"{new[0]}. Keep the backbone's encoder as it is, or set model.freeze to false."
        )


def add_lora(model: Summariser, pretrained: set[Tensor], rank: int) -> set[Tensor]:
    """Add LoRA adapters, and return their weights.

    This freezes the pretrained weights that a model without a graph has too. The adapters use the
    backbone's learning rate, so that tuning that rate means the same for every arm.
    """
    shared, named = _weight_names(model.architecture, "seq2seq"), model.named_parameters()
    model.frozen = frozenset(name for name, p in named if p in pretrained and name in shared)
    torch.manual_seed(model.seed)  # so that all arms start with the same adapters
    before = set(model.parameters())
    add_adapters(model, model.frozen, model.adaptable_layers(), rank)
    return {p for p in model.parameters() if p not in before}


def _weight_names(architecture: Architecture, kind: str | None = None) -> set[str]:
    """Name the weights of a built-in kind of model, by default the architecture's own."""
    with torch.device("meta"):
        return {*network_of(architecture, kind)(architecture).state_dict()}
