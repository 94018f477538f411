"""Convert a backbone's configuration and weights to the form that our models take."""

import re
from pathlib import Path
from typing import Any

import torch
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForSeq2SeqLM,
    PretrainedConfig,
    PreTrainedModel,
)

from nets.backbones import FAMILIES, BackboneFamily
from nets.data.examples import SpecialTokens
from nets.modules.positions import extended, sinusoids
from nets.settings import ModelSettings

Weights = dict[str, torch.Tensor]


def encoder_config(
    config: PretrainedConfig, settings: ModelSettings, length: int
) -> dict[str, Any]:
    """Give the backbone's configuration our dropout, and room for `length` tokens."""
    family = FAMILIES[config.model_type]
    length = min(length, settings.window or length)
    changes = family.resized(config, settings.encoder_layers, length)
    changes |= family.dropout_config(settings.dropout)
    return public_keys(config.to_dict()) | changes


def public_keys(config: dict[str, Any]) -> dict[str, Any]:
    """Drop transformers' private keys, which hold local paths and can name code on the hub."""
    return {key: value for key, value in config.items() if not key.startswith("_")}


def special_tokens(config: PretrainedConfig, opening: int | None, closing: int) -> SpecialTokens:
    """Collect the special tokens. The tokenizer puts `opening` and `closing` around a text."""
    prefix = [] if opening is None else [opening]
    if config.is_encoder_decoder:
        start = getattr(config, "decoder_start_token_id", None)
        prefix.insert(0, config.pad_token_id if start is None else start)
    return SpecialTokens(config.pad_token_id, closing, prefix, opening)


def pretrained_weights(backbone: Path, vocabulary: int) -> tuple[Weights, bool]:
    """Load the weights under our names, and tell whether the output layer is the embeddings."""
    family = FAMILIES[AutoConfig.from_pretrained(backbone).model_type]
    model = (AutoModelForSeq2SeqLM if family.has_decoder else AutoModel).from_pretrained(backbone)
    output = model.get_output_embeddings()  # T5's configuration does not say
    tied = output is None or torch.equal(output.weight, model.get_input_embeddings().weight)
    state = with_vocabulary(model, vocabulary).state_dict()
    weights = {_renamed(name, family): weight for name, weight in state.items()}
    if "decoder.bias" in weights:
        weights["decoder.bias"] = weights["decoder.bias"].flatten()
    if family.longest_prefix:
        name = "decoder.positions.weight"
        weights[name] = weights[name][family.reserved_rows :]
    return weights, tied


def matching_weights(
    family: BackboneFamily, weights: Weights, parameters: Weights, *, copy: bool
) -> Weights:
    """Keep the weights that `parameters` has too, and grow the encoder's position table to fit."""
    if name := family.position_table:
        rows, width = parameters[name].shape
        weights[name] = (
            extended(weights[name], rows, family.reserved_rows, copy=copy)
            if family.learned_positions
            else sinusoids(torch.arange(rows), width)
        )
    return {name: weight for name, weight in weights.items() if name in parameters}


def with_vocabulary(model: PreTrainedModel, size: int) -> PreTrainedModel:
    """Grow the embeddings to `size` rows, if the tokenizer has more tokens than the model.

    Each new row is the mean of the old ones.
    """
    if (old_size := model.config.vocab_size) < size:
        model.resize_token_embeddings(size, mean_resizing=False)
        tables = model.get_input_embeddings(), model.get_output_embeddings()
        with torch.no_grad():
            for table in filter(None, tables):
                table.weight[old_size:] = table.weight[:old_size].mean(dim=0)
    return model


def _renamed(name: str, family: BackboneFamily) -> str:
    for pattern, replacement in family.weight_names:
        name = re.sub(pattern, replacement, name)
    for pattern, replacement in family.decoder_layer_names:
        name = re.sub(pattern, replacement, name) if name.startswith("decoder.layers.") else name
    return name
