"""All that planning, training and decoding need to know of a kind of pretrained model."""

from collections.abc import Sequence
from typing import Any, Protocol

from nets.modules.configs import DecoderConfig
from nets.settings import ModelSettings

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
    counted_rows: int = 0  # those of them that `max_position_embeddings` includes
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
