"""The settings of models, training and search. Importing them needs no torch."""

from dataclasses import dataclass, field
from typing import Any, Literal

Attribute = Literal["edge_types", "edge_weights", "node_types", "node_labels", "node_features"]
ScatterBackend = Literal["torch", "torch_scatter"]
# The default padded tokens of a micro-batch on a CPU. On a GPU, the default depends on its memory.
CPU_TRAINING_TOKENS, CPU_DECODING_TOKENS = 2048, 4096
_LARGEST_COUNT = 1_000_000_000  # for settings whose cost the data or another setting bounds


def bounded(
    default: float | None,
    *,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    below: float | None = None,
) -> Any:
    """Declare a numeric field whose limits are checked when an experiment file is read."""
    limits = {"at least": at_least, "above": above, "at most": at_most, "below": below}
    return field(default=default, metadata={k: v for k, v in limits.items() if v is not None})


def component(default: str | None) -> Any:
    """Declare a field that names a built-in, in any letter case, or a user's `file.py:Name`."""
    return field(default=default, metadata={"component": True})


@dataclass
class Augmentation:
    """What is done to a stored graph when a batch is collated."""

    nodes: Literal["parsed", "random"] = "parsed"
    edges: Literal["parsed", "complete", "shuffled", "none"] = "parsed"
    shortcut_edges: bool = True
    supernode: bool = True

    @property
    def is_drawn(self) -> bool:
        """Tell whether it is a control that each seed draws anew."""
        return self.nodes == "random" or self.edges == "shuffled"


@dataclass
class ModelSettings:
    kind: str = component("bass")
    backbone: str = "facebook/bart-base"
    pretrained: bool = True
    prompt: str | None = None
    long_input: Literal["copy", "random", "windows"] = "copy"
    window_tokens: int = bounded(512, at_least=8, at_most=100_000)
    omega: float = bounded(0.9, above=0, at_most=1)
    propagation_steps: int = bounded(2, at_least=0, at_most=100)
    graph_layers: int = bounded(2, at_least=0, at_most=100)
    graph_start: Literal["quick", "plain"] = "quick"
    frame_graphs: Literal["both", "ssg", "swrg"] = "both"
    graph_update: Literal["gru", "relu"] = "gru"
    definition_encoder: str = "google-bert/bert-base-uncased"
    encoder_layers: int | None = bounded(None, at_least=1, at_most=100)
    decoder_layers: int = bounded(6, at_least=1, at_most=100)
    feed_forward: int = bounded(2048, at_least=1, at_most=200_000)
    dropout: float = bounded(0.1, at_least=0, below=1)
    lora_rank: int | None = bounded(None, at_least=1, at_most=4096)
    freeze: bool = False
    max_graph_tokens: int = bounded(512, at_least=1, at_most=10_000_000)
    linearizer: str | None = component(None)
    options: dict[str, Any] = field(default_factory=dict)  # the keywords of a user's class

    @property
    def window(self) -> int | None:
        return self.window_tokens if self.long_input == "windows" else None


@dataclass
class Rate:
    """The learning rate of pretrained or of new weights. `with_defaults` fills in each None."""

    learning_rate: float | None = bounded(None, at_least=0)
    warmup_steps: int | None = bounded(None, at_least=0, at_most=_LARGEST_COUNT)


@dataclass
class TrainSettings:
    steps: int | None = bounded(None, at_least=0, at_most=100_000_000)
    max_steps: int = bounded(4096, at_least=1, at_most=100_000_000)  # for `steps: auto`
    epochs: float | None = bounded(None, above=0, at_most=100_000)
    batch_size: int = bounded(16, at_least=1, at_most=1_000_000)
    micro_batch_tokens: int | None = bounded(None, at_least=1, at_most=_LARGEST_COUNT)
    workers: int | None = bounded(1, at_least=1, at_most=10_000)
    precision: Literal["auto", "bf16", "fp16", "fp32"] = "auto"
    recompute: bool = False
    schedule: Literal["linear", "noam", "wsd"] = "linear"
    pretrained: Rate = field(default_factory=Rate)
    new: Rate = field(default_factory=Rate)
    beta1: float = bounded(0.9, at_least=0, below=1)
    beta2: float = bounded(0.998, at_least=0, below=1)
    weight_decay: float = bounded(0.0, at_least=0)
    label_smoothing: float = bounded(0.1, at_least=0, below=1)
    clip_norm: float = bounded(1.0, above=0)
    validate_every: int | None = bounded(None, at_least=1, at_most=_LARGEST_COUNT)
    validation_examples: int | None = bounded(2000, at_least=1, at_most=_LARGEST_COUNT)
    rouge_examples: int = bounded(0, at_least=0, at_most=_LARGEST_COUNT)
    patience: int | None = bounded(None, at_least=1, at_most=_LARGEST_COUNT)
    checkpoint_every: int = bounded(500, at_least=1, at_most=_LARGEST_COUNT)
    state_cache_gb: float = bounded(
        10.0, at_least=0, at_most=1_000_000
    )  # of a frozen encoder's states


@dataclass
class DecodeSettings:
    beam_size: int = bounded(5, at_least=1, at_most=1000)
    length_penalty: float = bounded(0.9, at_least=-50, at_most=50)  # or its power overflows
    block_ngrams: int = bounded(3, at_least=0, at_most=100_000)
    min_length: int = bounded(1, at_least=0, at_most=100_000)
    max_length: int = bounded(256, at_least=1, at_most=100_000)
    batch_tokens: int | None = bounded(None, at_least=1, at_most=_LARGEST_COUNT)
    length_form: Literal["gnmt", "transformers"] = "gnmt"
