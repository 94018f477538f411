"""What planning needs to know of each kind of model. Importing this needs no torch."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from nets.settings import ModelSettings

SHARED = "kind backbone pretrained prompt long_input window_tokens encoder_layers dropout lora_rank"
OF_NEW_DECODERS = "decoder_layers feed_forward"


@dataclass(frozen=True)
class ModelSpec:
    """Keys are parted by spaces. A model sees the default of any key that it does not declare."""

    network: str  # its class, as `module:Name`
    builder: str | None = None  # of its graph, unless `graph.builder` names another
    settings: str = ""  # the keys of `model` that it reads, besides those above
    augmentation: str = ""  # the keys of `graph` that it applies to a built graph
    fixed: str = "encoder_layers"  # the keys of `model` that its trained weights fix
    idle: Callable[[ModelSettings], str] = lambda _: ""  # the keys that others' values turn off
    # Its extra weights, roughly, in squares of the width, given that and the decoder's depth.
    added_weights: Callable[[ModelSettings, int, int], float] = lambda *_: 0

    def load(self) -> Any:
        return resolve_name(self.network)


MODELS = {
    "bass": ModelSpec(
        "nets.models.bass:Bass",
        builder="semantic",
        settings="omega propagation_steps graph_layers graph_start feed_forward",
        augmentation="nodes edges shortcut_edges supernode",
        fixed="kind encoder_layers graph_layers feed_forward",
        idle=lambda settings: "" if settings.propagation_steps else "omega",
        added_weights=lambda own, width, layers: (
            4 * layers + own.graph_layers * (4 + 2 * own.feed_forward / width)
        ),
    ),
    "dgabs": ModelSpec(
        "nets.models.dgabs:DgAbs",
        builder="frames",
        settings="graph_layers graph_start frame_graphs graph_update definition_encoder",
        augmentation="nodes edges",
        fixed="kind encoder_layers graph_layers frame_graphs graph_update",
        added_weights=lambda own, *_: (
            7 + 31 * own.graph_layers * (1 + (own.frame_graphs == "both"))
        ),
    ),
    "seq2seq": ModelSpec("nets.models.seq2seq:Seq2Seq"),
}
