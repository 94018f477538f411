"""All that planning, training and decoding need to know of a kind of pretrained model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

from nets.modules.configs import DecoderConfig
from nets.settings import ModelSettings

if TYPE_CHECKING:
    from nets.data.padding import Padded

Rules = Sequence[tuple[str, str]]  # patterns in the names of weights, with their replacements


class BackboneFamily(Protocol):
    """A `config` is one of transformers'. A method that needs torch imports it itself."""

    has_decoder: bool
    depth_key: str  # the key of a config that counts the encoder's layers
    size_keys: tuple[str, str, str]  # those of its width, feed-forward width and decoder's layers
    weight_names: Rules  # from transformers' names to ours
    decoder_layer_names: Rules = ()  # applied after those, within the decoder's layers
    position_table: str | None = None  # our name for the encoder's, if it has one
    learned_positions: bool = True  # or else that table holds sinusoids
    reserved_rows: int = 0  # the table's first rows, which stand for no position
    # The keys that count the encoder's and the decoder's positions.
    position_keys: tuple[str, str] = ("max_position_embeddings", "max_position_embeddings")
    counted_rows: int = 0  # the reserved rows that the first of those includes
    attention: str = "sdpa"  # transformers' back end for the encoder
    reach: int | None = None  # about how many tokens each attends to, if attention is sparse
    longest_prefix: int | None = None  # read before a summary, by a decoder of learned positions
    has_unknown_token: bool = True  # a byte-level vocabulary has none
    encodes_alone: bool = True  # transformers' AutoModel runs on a text, with no summary
    word_pieces: bool = False
    fits_fp16: bool = True
    learning_rate: float = 5e-5
    prompt: str = ""

    def dropout_config(self, dropout: float) -> dict[str, Any]:
        """Give the config's keys for dropout. That of attention is 0, or the CPU cannot fuse it."""

    def build_encoder(self, config: Any) -> Any: ...

    def decoder_config(self, config: Any, settings: ModelSettings, tied: bool) -> DecoderConfig: ...

    def resized(self, config: Any, layers: int | None, length: int) -> dict[str, Any]:
        """Give the config's keys for an encoder of so many layers, with room for so many tokens."""
        changes: dict[str, Any] = {self.depth_key: layers} if layers else {}
        if self.position_table:
            key = self.position_keys[0]
            changes[key] = max(getattr(config, key), length + self.counted_rows)
        return changes

    def inputs(self, text: "Padded") -> dict[str, Any]:
        """Give the encoder's arguments: the ids, and what hides their padding."""
        # Given a flat mask, transformers would wait for the device to say if it hides anything.
        mask = text.mask[:, None, None] if text.ragged else None
        return {"input_ids": text.ids, "attention_mask": mask}
