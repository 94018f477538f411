"""The shapes of a layer and of the decoder. Importing them needs no torch."""

from dataclasses import dataclass
from typing import Literal


@dataclass
class LayerConfig:
    width: int
    heads: int
    head_width: int
    feed_forward: int
    dropout: float
    activation: str = "gelu"
    gated: bool = False
    bias: bool = True
    norm: Literal["layer", "rms"] = "layer"
    norm_epsilon: float = 1e-5
    scaled_attention: bool = True


@dataclass
class DecoderConfig:
    layer: LayerConfig
    layers: int
    vocabulary: int
    pre_norm: bool
    positions: Literal["learned", "sinusoidal", "relative"]
    position_rows: int = 0  # of the learned table, or of the relative buckets
    max_distance: int = 0
    embedding_scale: float = 1.0
    output_scale: float = 1.0
    output_bias: bool = True
    tied: bool = True
