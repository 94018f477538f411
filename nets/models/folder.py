"""Starting a model from a backbone, saving it and loading it again."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import torch
from safetensors.torch import load_file
from transformers import AutoConfig
from transformers.initialization import no_init_weights

from nets.backbones import FAMILIES
from nets.data.examples import Inventory, SpecialTokens
from nets.data.tokenizer import Tokenizer
from nets.formats import MODEL
from nets.models.pretrained import (
    Weights,
    encoder_config,
    fitted,
    pretrained_weights,
    special_tokens,
)
from nets.models.seq2seq import Architecture, Seq2Seq
from nets.models.specs import MODELS
from nets.models.trainable import WEIGHTS
from nets.modules.configs import DecoderConfig, LayerConfig
from nets.settings import Augmentation, ModelSettings

_DESCRIPTION = "model.json"


def start_model(
    backbone: Path,
    settings: ModelSettings,
    augmentation: Augmentation,
    length: int,
    seed: int,
    inventory: Inventory | None = None,
) -> tuple[Seq2Seq, set[str]]:
    """A model for sources of up to `length` tokens, and the names of its pretrained weights.

    The backbone is a folder of transformers', or one that `save_model` wrote.
    """
    if (backbone / _DESCRIPTION).exists():
        saved = _saved_architecture(backbone)
        config, tokens = AutoConfig.for_model(**saved.encoder), saved.tokens
        theirs = load_file(backbone / WEIGHTS)
        decoder = replace(
            saved.decoder, layer=replace(saved.decoder.layer, dropout=settings.dropout)
        )
        inherits = saved.inherits_decoder or not MODELS[saved.settings.kind].builder
    else:
        config, tokenizer = AutoConfig.from_pretrained(backbone), Tokenizer(backbone)
        tokens = special_tokens(config, tokenizer.opening, tokenizer.closing)
        config.vocab_size = size = max(config.vocab_size, tokenizer.size)
        theirs, tied = pretrained_weights(backbone, size) if settings.pretrained else ({}, True)
        family = FAMILIES[config.model_type]
        decoder, inherits = family.decoder_config(config, settings, tied), family.has_decoder
    encoder, inherits = encoder_config(config, settings, length), inherits and settings.pretrained
    architecture = Architecture(
        settings, augmentation, seed, encoder, decoder, tokens, inventory, inherits
    )
    torch.manual_seed(seed)
    if not settings.pretrained:
        model = MODELS[settings.kind].load()(architecture)
        return model, model.init_weights(set())

    model = _uninitialised(architecture)
    ours: Weights = dict(model.named_parameters())
    weights = fitted(
        FAMILIES[config.model_type], theirs, ours, copy=settings.long_input != "random"
    )
    model.load_state_dict(weights, strict=False)
    for name, module in model.named_modules():
        own = {key for key, _ in module.named_parameters(name, recurse=False)} & ours.keys()
        if hasattr(module, "reset_parameters") and own and own.isdisjoint(weights):
            module.reset_parameters()
    return model, model.init_weights(set(weights))


def save_model(model: Seq2Seq, folder: Path) -> None:
    description = MODEL.stamped(asdict(model.architecture))
    (folder / _DESCRIPTION).write_text(json.dumps(description, indent=2), encoding="utf-8")
    model.save_weights(folder)


def load_model(folder: Path) -> Seq2Seq:
    model = _uninitialised(_saved_architecture(folder))
    model.load_weights(folder)
    return model.eval()


def _saved_architecture(folder: Path) -> Architecture:
    fields = MODEL.upgraded(json.loads((folder / _DESCRIPTION).read_bytes()), folder)
    layer = LayerConfig(**fields["decoder"].pop("layer"))
    fields |= {
        "settings": ModelSettings(**fields["settings"]),
        "augmentation": Augmentation(**fields["augmentation"]),
        "decoder": DecoderConfig(layer, **fields["decoder"]),
        "tokens": SpecialTokens(**fields["tokens"]),
        "inventory": fields["inventory"] and Inventory(**fields["inventory"]),
    }
    return Architecture(**fields)


def _uninitialised(architecture: Architecture) -> Seq2Seq:
    """Drawing random weights that are about to be overwritten would take seconds."""
    with no_init_weights():
        return MODELS[architecture.settings.kind].load()(architecture)
