"""T5 and Flan-T5."""

from typing import TYPE_CHECKING, Any

from nets.backbones.family import BackboneFamily
from nets.modules.configs import DecoderConfig, LayerConfig
from nets.settings import ModelSettings

if TYPE_CHECKING:
    from nets.data.padding import Padded


class T5(BackboneFamily):
    has_decoder = True
    depth_key = "num_layers"
    size_keys = "d_model", "d_ff", "num_decoder_layers"
    fits_fp16 = False
    encodes_alone = False
    prompt = "summarize:"
    learning_rate = 5e-4  # its weights are an order of magnitude larger than the others'
    weight_names = (
        (r"^lm_head\.", "decoder.head."),
        (r"^decoder\..*\.relative_attention_bias\.", "decoder.positions."),
        (r"^decoder\.final_layer_norm\.", "decoder.norm."),
        (r"^decoder\.block\.", "decoder.layers."),
    )
    decoder_layer_names = (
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
    )

    def dropout_config(self, dropout: float) -> dict[str, Any]:
        return {"dropout_rate": dropout, "use_cache": False}

    def build_encoder(self, config: Any) -> Any:
        from nets.backbones.t5_encoder import T5Encoder

        return T5Encoder(config)

    def inputs(self, text: "Padded") -> dict[str, Any]:
        return {"text": text}

    def decoder_config(self, config: Any, settings: ModelSettings, tied: bool) -> DecoderConfig:
        layer = LayerConfig(
            config.d_model,
            config.num_heads,
            config.d_kv,
            config.d_ff,
            settings.dropout,
            activation=config.dense_act_fn,
            gated=config.is_gated_act,
            bias=False,
            norm="rms",
            norm_epsilon=config.layer_norm_epsilon,
            scaled_attention=False,
        )
        return DecoderConfig(
            layer,
            config.num_decoder_layers,
            config.vocab_size,
            pre_norm=True,
            positions="relative",
            position_rows=config.relative_attention_num_buckets,
            max_distance=config.relative_attention_max_distance,
            output_scale=config.d_model**-0.5 if config.scale_decoder_outputs else 1.0,
            output_bias=False,
            tied=tied,
        )
