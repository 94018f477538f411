"""BART, and PEGASUS, which differs from it in its norms and positions."""

import math
from dataclasses import replace
from typing import Any

from nets.backbones.family import BackboneFamily, Rules
from nets.modules.configs import DecoderConfig, LayerConfig
from nets.settings import ModelSettings


class Bart(BackboneFamily):
    has_decoder = True
    has_unknown_token = False
    depth_key = "encoder_layers"
    size_keys = "d_model", "encoder_ffn_dim", "decoder_layers"
    position_table = "encoder.embed_positions.weight"
    reserved_rows = 2
    longest_prefix: int | None = 2
    weight_names: Rules = (
        (r"^model\.", ""),
        (r"^lm_head\.", "decoder.head."),
        (r"^final_logits_bias", "decoder.bias"),
        (r"^decoder\.embed_positions\.", "decoder.positions."),
        (r"^decoder\.(layernorm_embedding|layer_norm)\.", "decoder.norm."),
    )
    decoder_layer_names = (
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
    )

    def dropout_config(self, dropout: float) -> dict[str, Any]:
        off = {"attention_dropout": 0.0, "encoder_layerdrop": 0.0}
        return {"dropout": dropout, "activation_dropout": dropout} | off

    def build_encoder(self, config: Any) -> Any:
        from transformers.models.bart.modeling_bart import BartEncoder

        return BartEncoder(config)

    def decoder_config(self, config: Any, settings: ModelSettings, tied: bool) -> DecoderConfig:
        width, heads = config.d_model, config.decoder_attention_heads
        layer = LayerConfig(
            width,
            heads,
            head_width=width // heads,
            feed_forward=config.decoder_ffn_dim,
            dropout=settings.dropout,
            activation=config.activation_function,
        )
        return DecoderConfig(
            layer,
            config.decoder_layers,
            config.vocab_size,
            pre_norm=False,
            positions="learned",
            position_rows=getattr(config, self.position_keys[1]),
            embedding_scale=math.sqrt(width) if getattr(config, "scale_embedding", False) else 1.0,
            tied=tied,
        )


class Pegasus(Bart):
    learned_positions = False
    reserved_rows = 0
    longest_prefix = None
    has_unknown_token = True
    fits_fp16 = False
    encodes_alone = False

    def build_encoder(self, config: Any) -> Any:
        from transformers.models.pegasus.modeling_pegasus import PegasusEncoder

        return PegasusEncoder(config)

    def decoder_config(self, config: Any, settings: ModelSettings, tied: bool) -> DecoderConfig:
        like_bart = super().decoder_config(config, settings, tied)
        return replace(like_bart, pre_norm=True, positions="sinusoidal", position_rows=0)
