"""Decoder-only models. transformers runs them whole, so one family describes them all."""

import re
from collections.abc import Mapping
from typing import Any

from nets.backbones.family import Family

_CAUSAL_CLASS = re.compile(r".*(ForCausalLM|LMHeadModel)")
_DROPOUT_KEY = re.compile(r".*(dropout|pdrop|dropout_prob)")
# The names that configs have for a size, with the usual one first.
_SIZE_KEYS = {
    "width": ("hidden_size", "n_embd", "d_model"),
    "layers": ("num_hidden_layers", "n_layer", "num_layers", "n_layers"),
    "feed_forward": ("intermediate_size", "n_inner", "ffn_dim"),
    "positions": ("max_position_embeddings", "n_positions", "max_seq_len"),
    "vocabulary": ("vocab_size",),
}


class Causal(Family):
    has_decoder = is_causal = True
    has_unknown_token = encodes_alone = False
    learning_rate = 1e-4

    @staticmethod
    def describes(config: Mapping[str, Any]) -> bool:
        """Recognise a causal model, or one that also reads images, by its config.json."""
        classes = config.get("architectures") or []
        reads_more = "text_config" in config and any("ConditionalGeneration" in c for c in classes)
        is_causal = reads_more or any(map(_CAUSAL_CLASS.fullmatch, classes))
        return is_causal and not config.get("is_encoder_decoder")

    @staticmethod
    def size(config: Mapping[str, Any], name: str) -> int | None:
        of_text = config.get("text_config") or config
        return next((of_text[key] for key in _SIZE_KEYS[name] if of_text.get(key)), None)

    @staticmethod
    def with_dropout(config: Mapping[str, Any], dropout: float) -> dict[str, Any]:
        """Set the dropout that the model was trained with, if any. Attention gets none."""
        keys = [key for key, value in config.items() if value and _DROPOUT_KEY.fullmatch(key)]
        return {**config, **{key: 0.0 if "att" in key else dropout for key in keys}}
