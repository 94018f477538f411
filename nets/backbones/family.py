"""The interface to a family of pretrained models, for planning, training and decoding."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

from nets.modules.configs import DecoderConfig
from nets.settings import ModelSettings

if TYPE_CHECKING:
    from nets.data.padding import Padded

Rules = Sequence[tuple[str, str]]  # patterns in the names of weights, with their replacements


class Family(Protocol):
    """What planning and training know of any backbone."""

    has_decoder: bool
    is_causal: bool = False
    reach: int | None = None  # about how many tokens each attends to, if attention is sparse
    has_unknown_token: bool = True  # a byte-level vocabulary has none
    encodes_alone: bool = True  # transformers' AutoModel runs on a text, with no summary
    word_pieces: bool = False
    fits_fp16: bool = True
    learning_rate: float = 5e-5
    prompt: str = ""


class BackboneFamily(Family, Protocol):
    """Describes one `model_type` of transformers that has an encoder.

    A `config` is a transformers configuration. A method that needs torch imports it when it is
    called.
    """

    depth_key: str  # the config's key for the number of encoder layers
    size_keys: tuple[str, str, str]  # its keys for width, feed-forward width and decoder layers
    weight_names: Rules  # from transformers' names to ours
    decoder_layer_names: Rules = ()  # applied after `weight_names`, within the decoder's layers
    position_table: str | None = None  # our name for the encoder's position embeddings, if any
    learned_positions: bool = True  # False if that table holds sinusoids
    reserved_rows: int = 0  # the table's first rows, which stand for no position
    # The config's keys for the number of the encoder's and of the decoder's positions.
    position_keys: tuple[str, str] = ("max_position_embeddings", "max_position_embeddings")
    counted_rows: int = 0  # how many reserved rows the encoder's number includes
    attention: str = "sdpa"  # transformers' back end for the encoder
    # The most special tokens that precede a summary. Only for a decoder with learned positions.
    longest_prefix: int | None = None

    def dropout_config(self, dropout: float) -> dict[str, Any]:
        """Return the config changes that set dropout.

        Attention dropout is 0, because it rules out the CPU's fused attention kernel.
        """

    def build_encoder(self, config: Any) -> Any: ...

    def decoder_config(self, config: Any, settings: ModelSettings, tied: bool) -> DecoderConfig: ...

    def resized(self, config: Any, layers: int | None, length: int) -> dict[str, Any]:
        """Return the config changes for an encoder of `layers` layers and `length` tokens."""
        changes: dict[str, Any] = {self.depth_key: layers} if layers else {}
        if self.position_table:
            key = self.position_keys[0]
            changes[key] = max(getattr(config, key), length + self.counted_rows)
        return changes

    def inputs(self, text: "Padded") -> dict[str, Any]:
        """Return the encoder's keyword arguments: the ids, and the mask of their padding."""
        # Given a 2-D mask, transformers would synchronise with the GPU to see if it hides anything.
        mask = text.mask[:, None, None] if text.ragged else None
        return {"input_ids": text.ids, "attention_mask": mask}
