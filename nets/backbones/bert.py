"""BERT and RoBERTa. They have no decoder, so they get a new one, as in the papers."""

import math
from typing import Any

from nets.backbones.family import BackboneFamily
from nets.modules.configs import DecoderConfig, LayerConfig
from nets.settings import ModelSettings


class Bert(BackboneFamily):
    has_decoder = False
    word_pieces = True
    depth_key = "num_hidden_layers"
    size_keys = "hidden_size", "intermediate_size", ""
    position_table = "encoder.embeddings.position_embeddings.weight"
    weight_names = (("^", "encoder."),)

    def dropout_config(self, dropout: float) -> dict[str, Any]:
        return {"hidden_dropout_prob": dropout, "attention_probs_dropout_prob": 0.0}

    def build_encoder(self, config: Any) -> Any:
        from transformers import AutoModel

        return AutoModel.from_config(config, add_pooling_layer=False, dtype="float32")

    def decoder_config(self, config: Any, settings: ModelSettings, tied: bool) -> DecoderConfig:
        width, heads = config.hidden_size, config.num_attention_heads
        layer = LayerConfig(width, heads, width // heads, settings.feed_forward, settings.dropout)
        return DecoderConfig(
            layer,
            settings.decoder_layers,
            config.vocab_size,
            pre_norm=True,
            positions="sinusoidal",
            embedding_scale=math.sqrt(width),
        )


class Roberta(Bert):
    reserved_rows = 2
    counted_rows = 2
    has_unknown_token = False
    word_pieces = False
