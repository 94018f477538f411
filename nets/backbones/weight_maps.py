"""Pretrained weights under our names, with one map per `model_type`."""

import re

import torch
from torch import Tensor

from nets.modules.positions import extended, sinusoids

Weights = dict[str, Tensor]

_BART = [
    (r"^model\.", ""),
    (r"^lm_head\.", "decoder.head."),
    (r"^final_logits_bias", "decoder.bias"),
    (r"^decoder\.embed_positions\.", "decoder.positions."),
    (r"^decoder\.(layernorm_embedding|layer_norm)\.", "decoder.norm."),
]
_BART_LAYER = [
    (r"\.self_attn_layer_norm\.", ".self_norm."),
    (r"\.encoder_attn_layer_norm\.", ".text_norm."),
    (r"\.final_layer_norm\.", ".feed_norm."),
    (r"\.self_attn\.", ".self_attention."),
    (r"\.encoder_attn\.", ".text_attention."),
    (r"\.q_proj\.", ".query."),
    (r"\.k_proj\.", ".key."),
    (r"\.v_proj\.", ".value."),
    (r"\.out_proj\.", ".output."),
    (r"\.fc1\.", ".feed_forward.up."),
    (r"\.fc2\.", ".feed_forward.down."),
]
_T5 = [
    (r"^lm_head\.", "decoder.head."),
    (r"^decoder\..*\.relative_attention_bias\.", "decoder.positions."),
    (r"^decoder\.final_layer_norm\.", "decoder.norm."),
    (r"^decoder\.block\.", "decoder.layers."),
]
_T5_LAYER = [
    (r"\.layer\.0\.layer_norm\.", ".self_norm."),
    (r"\.layer\.1\.layer_norm\.", ".text_norm."),
    (r"\.layer\.2\.layer_norm\.", ".feed_norm."),
    (r"\.layer\.0\.SelfAttention\.", ".self_attention."),
    (r"\.layer\.1\.EncDecAttention\.", ".text_attention."),
    (r"\.layer\.2\.DenseReluDense\.", ".feed_forward."),
    (r"\.q\.", ".query."),
    (r"\.k\.", ".key."),
    (r"\.v\.", ".value."),
    (r"\.o\.", ".output."),
    (r"\.wi(_0)?\.", ".up."),
    (r"\.wi_1\.", ".gate."),
    (r"\.wo\.", ".down."),
]
_ENCODER = [(r"^", "encoder.")]

# Rules for every name, then rules for names inside a decoder layer.
_RULES = {
    "bart": (_BART, _BART_LAYER),
    "pegasus": (_BART, _BART_LAYER),
    "t5": (_T5, _T5_LAYER),
    "bert": (_ENCODER, []),
    "roberta": (_ENCODER, []),
}
# The encoder's position table, and how many of its first rows stand for no position.
_POSITIONS = {
    "bart": ("encoder.embed_positions.weight", 2),
    "pegasus": ("encoder.embed_positions.weight", 0),
    "bert": ("encoder.embeddings.position_embeddings.weight", 0),
    "roberta": ("encoder.embeddings.position_embeddings.weight", 2),
}


def mapped(model_type: str, theirs: Weights) -> Weights:
    weights = {_renamed(name, model_type): weight for name, weight in theirs.items()}
    if "decoder.bias" in weights:
        weights["decoder.bias"] = weights["decoder.bias"].flatten()
    if model_type == "bart":
        weights["decoder.positions.weight"] = weights["decoder.positions.weight"][2:]
    return weights


def fitted(model_type: str, weights: Weights, ours: Weights, *, copy: bool) -> Weights:
    """Those that we have a place for, with the encoder's position table grown to ours."""
    if model_type in _POSITIONS:
        name, reserved = _POSITIONS[model_type]
        rows, width = ours[name].shape
        weights[name] = (
            sinusoids(torch.arange(rows), width)
            if model_type == "pegasus"
            else extended(weights[name], rows, reserved, copy=copy)
        )
    return {name: weight for name, weight in weights.items() if name in ours}


def _renamed(name: str, model_type: str) -> str:
    general, in_layers = _RULES[model_type]
    for pattern, replacement in general:
        name = re.sub(pattern, replacement, name)
    for pattern, replacement in in_layers if name.startswith("decoder.layers.") else []:
        name = re.sub(pattern, replacement, name)
    return name
