"""Convert a backbone's configuration and weights to the form that our models take."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    GenerationConfig,
    PretrainedConfig,
    PreTrainedModel,
)

from nets.backbones import FAMILIES, BackboneFamily, Causal
from nets.data.examples import SpecialTokens
from nets.models.causal import with_linear_layers
from nets.modules.configs import DecoderConfig, LayerConfig
from nets.modules.positions import extended, sinusoids
from nets.settings import ModelSettings

Weights = dict[str, torch.Tensor]
_KERNEL_KEYS = ("attn_implementation", "experts_implementation")
# A saved model names its backbone, so loading that one's weights must run none of its code.
_WITHOUT_CODE: dict[str, Any] = {"trust_remote_code": False} | dict.fromkeys(_KERNEL_KEYS, "eager")


def encoder_config(
    config: PretrainedConfig, settings: ModelSettings, length: int
) -> dict[str, Any]:
    """Give the backbone's configuration our dropout, and room for `length` tokens."""
    if not (family := FAMILIES.get(config.model_type)):
        return Causal.with_dropout(public_keys(config.to_dict()), settings.dropout)
    length = min(length, settings.window or length)
    changes = family.resized(config, settings.encoder_layers, length)
    changes |= family.dropout_config(settings.dropout)
    return public_keys(config.to_dict()) | changes


def public_keys(config: dict[str, Any]) -> dict[str, Any]:
    """Drop the keys that hold local paths or can name code on the hub."""

    def is_config(key: str, value: Any) -> bool:
        return isinstance(value, dict) and ("model_type" in value or key == "text_config")

    return {
        key: public_keys(value) if is_config(key, value) else value
        for key, value in config.items()
        if not key.startswith("_") and key not in _KERNEL_KEYS
    }


def special_tokens(config: PretrainedConfig, opening: int | None, closing: int) -> SpecialTokens:
    """Collect the special tokens. The tokenizer puts `opening` and `closing` around a text."""
    prefix = [] if opening is None else [opening]
    if config.is_encoder_decoder:
        start = getattr(config, "decoder_start_token_id", None)
        prefix.insert(0, config.pad_token_id if start is None else start)
    return SpecialTokens(config.pad_token_id, closing, prefix, opening)


def causal_tokens(
    config: PretrainedConfig, closing: int, backbone: Path | None = None
) -> SpecialTokens:
    """Collect a causal model's special tokens, and list in `config` all that end a summary."""
    stated = [getattr(config.get_text_config(), "eos_token_id", None)]
    if backbone and (backbone / "generation_config.json").exists():
        stated.append(GenerationConfig.from_pretrained(backbone).eos_token_id)
    ends = np.hstack([closing, *(ids for ids in stated if ids is not None)])
    config.eos_token_id = list(dict.fromkeys(ends.tolist()))
    return SpecialTokens(pad=closing, end=closing, prefix=[])


def causal_shape(config: PretrainedConfig, settings: ModelSettings, length: int) -> DecoderConfig:
    """Give a causal model's sizes, and the positions that an input of `length` tokens leaves."""
    text = config.get_text_config()
    width, positions = text.hidden_size, Causal.size(config.to_dict(), "positions")
    heads = math.gcd(width, getattr(text, "num_attention_heads", 8))
    return DecoderConfig(
        LayerConfig(width, heads, width // heads, settings.feed_forward, settings.dropout),
        text.num_hidden_layers,
        text.vocab_size,
        pre_norm=True,
        positions="learned" if positions else "relative",
        position_rows=positions - length if positions else 0,
    )


def pretrained_weights(backbone: Path, config: PretrainedConfig) -> tuple[Weights, bool]:
    """Load the weights under our names, and tell whether the output layer is the embeddings."""
    if not (family := FAMILIES.get(config.model_type)):
        return _causal_weights(backbone), False
    auto = AutoModelForSeq2SeqLM if family.has_decoder else AutoModel
    model = auto.from_pretrained(backbone, **_WITHOUT_CODE)
    output = model.get_output_embeddings()  # T5's configuration does not say
    tied = output is None or torch.equal(output.weight, model.get_input_embeddings().weight)
    state = with_vocabulary(model, config.vocab_size).state_dict()
    weights = {our_name(name, family): weight for name, weight in state.items()}
    if "decoder.bias" in weights:
        weights["decoder.bias"] = weights["decoder.bias"].flatten()
    if family.longest_prefix:
        name = "decoder.positions.weight"
        weights[name] = weights[name][family.reserved_rows :]
    return weights, tied


def _causal_weights(backbone: Path) -> Weights:
    model, report = AutoModelForCausalLM.from_pretrained(
        backbone, output_loading_info=True, **_WITHOUT_CODE
    )
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"the backbone's files lack {missing[0]}, which would be random")
    return with_linear_layers(model).state_dict(prefix="backbone.")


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


def our_name(name: str, family: BackboneFamily) -> str:
    for pattern, replacement in family.weight_names:
        name = re.sub(pattern, replacement, name)
    for pattern, replacement in family.decoder_layer_names:
        name = re.sub(pattern, replacement, name) if name.startswith("decoder.layers.") else name
    return name
