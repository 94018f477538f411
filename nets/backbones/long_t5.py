"""LongT5: T5 whose encoder attends to nearby tokens and, if transient-global, to blocks' sums."""

from typing import TYPE_CHECKING, Any

from nets.backbones.t5 import T5

if TYPE_CHECKING:
    from nets.data.padding import Padded


class LongT5(T5):
    attention = "eager"
    reach = 1024
    prompt = ""

    def build_encoder(self, config: Any) -> Any:
        from transformers.models.longt5.modeling_longt5 import LongT5Stack

        encoder = LongT5Stack(config)
        for block in encoder.block:
            attention = next(block.layer[0].children())  # its name depends on the attention type
            attention.dropout = 0.0
        return encoder

    def inputs(self, text: "Padded") -> dict[str, Any]:
        return {"input_ids": text.ids, "attention_mask": text.mask.long()}
