"""LED: BART with Longformer's sliding windows in its encoder."""

import math
from typing import TYPE_CHECKING, Any

from nets.backbones.bart import Bart

if TYPE_CHECKING:
    from nets.data.padding import Padded


class Led(Bart):
    reserved_rows = 0
    attention = "eager"
    reach = 1024
    encodes_alone = False
    position_keys = "max_encoder_position_embeddings", "max_decoder_position_embeddings"
    weight_names = ((r"^led\.", ""), *Bart.weight_names)

    def build_encoder(self, config: Any) -> Any:
        from transformers.models.led.modeling_led import LEDEncoder

        return LEDEncoder(config)

    def resized(self, config: Any, layers: int | None, length: int) -> dict[str, Any]:
        """Resize the attention windows too. LED pads a source to a multiple of the largest."""
        layers, windows = layers or config.encoder_layers, config.attention_window
        windows = [windows] * layers if isinstance(windows, int) else (windows * layers)[:layers]
        padded = math.ceil(length / max(windows)) * max(windows)
        return super().resized(config, layers, padded) | {"attention_window": windows}

    def inputs(self, text: "Padded") -> dict[str, Any]:
        """Let the first token attend to all, as LED's authors do for summarisation."""
        first = text.ids.new_zeros(text.ids.shape)
        first[:, 0] = 1
        masks = {"attention_mask": text.mask.long(), "global_attention_mask": first}
        return {"input_ids": text.ids} | masks
