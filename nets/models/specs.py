"""The kinds of model, and the settings that each reads. Importing this needs no torch."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, get_args

from nets.settings import Attribute, ModelSettings

# The fields of ModelSettings that every model reads.
SHARED = (
    "kind",
    "backbone",
    "pretrained",
    "prompt",
    "long_input",
    "window_tokens",
    "encoder_layers",
    "dropout",
    "lora_rank",
    "freeze",
)
# The fields that every model also reads if its backbone has no decoder.
OF_NEW_DECODERS = ("decoder_layers", "feed_forward")


@dataclass(frozen=True)
class ModelSpec:
    """Describes a kind of model for planning. It sees the default of any field not listed here."""

    network: str  # its class, as `module:Name`
    causal_network: str | None = None  # its class on a causal backbone, if it can have one
    writes_graph: bool = False  # into its input, as text
    builder: str | None = None  # its default graph builder, or None if it reads no graph
    settings: tuple[str, ...] = ()  # the fields of ModelSettings that it reads, besides SHARED
    augmentation: tuple[str, ...] = ()  # the fields of Augmentation that it applies to a graph
    attributes: tuple[str, ...] = ()  # of a graph, that it can read
    max_types: int = 1000  # of edges, and of nodes
    # The fields of ModelSettings that cannot change when a trained model is trained further.
    fixed: tuple[str, ...] = ("encoder_layers",)
    # Lists those of `settings` that have no effect, given the values of the others.
    idle: Callable[[ModelSettings], tuple[str, ...]] = lambda _: ()
    # Estimates the weights that it adds to the backbone, in units of the width squared, from the
    # settings, the width and the decoder's layers.
    added_weights: Callable[[ModelSettings, int, int], float] = lambda *_: 0

    @property
    def has_graph_modules(self) -> bool:
        return bool(self.builder) and not self.writes_graph

    def load(self, *, causal: bool = False) -> Any:
        """Import the model's class."""
        if causal and not self.causal_network:
            raise ValueError(f"{self.network.rpartition(':')[2]} needs a backbone with an encoder")
        return resolve_name(str(self.causal_network) if causal else self.network)


def _bass_weights(settings: ModelSettings, width: int, decoder_layers: int) -> float:
    graph_layer = 4 + 2 * settings.feed_forward / width
    return 4 * decoder_layers + settings.graph_layers * graph_layer


def _dgabs_weights(settings: ModelSettings, width: int, decoder_layers: int) -> float:
    branches = 2 if settings.frame_graphs == "both" else 1
    return 7 + 31 * settings.graph_layers * branches


_WITHOUT_GRAPH_MODULES = "nets.models.seq2seq:Seq2Seq", "nets.models.causal:CausalLM"
MODELS = {
    "bass": ModelSpec(
        "nets.models.bass:Bass",
        "nets.models.causal_bass:CausalBass",
        builder="semantic",
        settings=("omega", "propagation_steps", "graph_layers", "graph_start", "feed_forward"),
        augmentation=("nodes", "edges", "shortcut_edges", "supernode"),
        attributes=get_args(Attribute),
        fixed=("kind", "encoder_layers", "graph_layers", "feed_forward"),
        idle=lambda settings: () if settings.propagation_steps else ("omega",),
        added_weights=_bass_weights,
    ),
    "dgabs": ModelSpec(
        "nets.models.dgabs:DgAbs",
        builder="frames",
        settings=(
            "graph_layers",
            "graph_start",
            "frame_graphs",
            "graph_update",
            "definition_encoder",
        ),
        augmentation=("nodes", "edges"),
        attributes=("edge_types",),
        max_types=100,  # each has two matrices in every layer
        fixed=("kind", "encoder_layers", "graph_layers", "frame_graphs", "graph_update"),
        added_weights=_dgabs_weights,
    ),
    "seq2seq": ModelSpec(*_WITHOUT_GRAPH_MODULES),
    "linearized": ModelSpec(
        *_WITHOUT_GRAPH_MODULES,
        writes_graph=True,
        builder="semantic",
        settings=("max_graph_tokens", "linearizer"),
        augmentation=("nodes", "edges"),
        attributes=("edge_types", "edge_weights", "node_types", "node_labels"),
    ),
}
