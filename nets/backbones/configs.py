"""What differs between backbones: their encoders, decoder settings and special tokens."""

import math
from typing import Any

import torch
from torch import nn
from transformers import AutoConfig, PretrainedConfig, PreTrainedModel

from nets.data.examples import SpecialTokens
from nets.modules.configs import DecoderConfig, LayerConfig
from nets.settings import ModelSettings


def encoder_config(
    config: PretrainedConfig, settings: ModelSettings, length: int
) -> dict[str, Any]:
    """The backbone's configuration, with our dropout and room for `length` tokens.

    Attention dropout is off throughout, because it rules out fused attention on CPU.
    """
    dropout, changes = settings.dropout, dict[str, Any]()
    match config.model_type:
        case "bart" | "pegasus":
            depth = "encoder_layers"
            changes |= {"dropout": dropout, "activation_dropout": dropout}
            changes |= {"attention_dropout": 0.0, "encoder_layerdrop": 0.0}
        case "t5":
            depth = "num_layers"
            changes |= {"dropout_rate": dropout, "use_cache": False}
        case _:
            depth = "num_hidden_layers"
            changes |= {"hidden_dropout_prob": dropout, "attention_probs_dropout_prob": 0.0}
    if settings.encoder_layers:
        changes[depth] = settings.encoder_layers
    if config.model_type != "t5":
        # RoBERTa counts its two reserved rows in this figure; BART adds them itself.
        rows = min(length, settings.window or length) + (2 if config.model_type == "roberta" else 0)
        changes["max_position_embeddings"] = max(config.max_position_embeddings, rows)
    kept = {key: value for key, value in config.to_dict().items() if not key.startswith("_")}
    return kept | changes


def build_encoder(fields: dict[str, Any]) -> tuple[PreTrainedModel, nn.Parameter]:
    """An encoder and its word embeddings. Only the family in use is imported."""
    config = AutoConfig.for_model(**fields, attn_implementation="sdpa")
    match config.model_type:
        case "bart":
            from transformers.models.bart.modeling_bart import BartEncoder

            encoder = BartEncoder(config)
        case "pegasus":
            from transformers.models.pegasus.modeling_pegasus import PegasusEncoder

            encoder = PegasusEncoder(config)
        case "t5":
            from transformers.models.t5.modeling_t5 import T5Stack

            encoder = T5Stack(config)
            for block in encoder.block:
                block.layer[0].SelfAttention.dropout = 0.0
        case _:
            from transformers import AutoModel

            encoder = AutoModel.from_config(config, add_pooling_layer=False, dtype="float32")
    return encoder, encoder.get_input_embeddings().weight


def decoder_config(config: PretrainedConfig, settings: ModelSettings, tied: bool) -> DecoderConfig:
    match config.model_type:
        case "bart" | "pegasus":
            width, heads, bart = (
                config.d_model,
                config.decoder_attention_heads,
                config.model_type == "bart",
            )
            layer = LayerConfig(
                width,
                heads,
                width // heads,
                config.decoder_ffn_dim,
                settings.dropout,
                activation=config.activation_function,
            )
            return DecoderConfig(
                layer,
                config.decoder_layers,
                config.vocab_size,
                pre_norm=not bart,
                positions="learned" if bart else "sinusoidal",
                position_rows=config.max_position_embeddings if bart else 0,
                embedding_scale=math.sqrt(width) if config.scale_embedding else 1.0,
                tied=tied,
            )
        case "t5":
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
        case _:  # an encoder alone gets the papers' new decoder
            width, heads = config.hidden_size, config.num_attention_heads
            layer = LayerConfig(
                width, heads, width // heads, settings.feed_forward, settings.dropout
            )
            return DecoderConfig(
                layer,
                settings.decoder_layers,
                config.vocab_size,
                pre_norm=True,
                positions="sinusoidal",
                embedding_scale=math.sqrt(width),
            )


def with_vocabulary(model: PreTrainedModel, size: int) -> PreTrainedModel:
    """Give each token that was added to the tokenizer alone the mean of the other embeddings."""
    if (known := model.config.vocab_size) < size:
        model.resize_token_embeddings(size, mean_resizing=False)
        with torch.no_grad():
            for table in filter(
                None, [model.get_input_embeddings(), model.get_output_embeddings()]
            ):
                table.weight[known:] = table.weight[:known].mean(dim=0)
    return model


def special_tokens(config: PretrainedConfig, opening: int | None, closing: int) -> SpecialTokens:
    """`opening` and `closing` are the tokens that the tokenizer puts around a text."""
    prefix = [] if opening is None else [opening]
    if config.is_encoder_decoder:
        start = getattr(config, "decoder_start_token_id", None)
        prefix.insert(0, config.pad_token_id if start is None else start)
    return SpecialTokens(config.pad_token_id, closing, prefix, opening)
