"""The interface of a metric: all that planning, scoring and the report know about one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol

from orchestrator.config.schema import EvaluateSettings
from orchestrator.data.example import Example

if TYPE_CHECKING:
    from nets.data.examples import Encoded
    from nets.data.tokenizer import Tokenizer
    from nets.models.summariser import Summariser
    from orchestrator.components.user_code import UserCode

Better = Literal["higher", "lower"]


@dataclass(frozen=True)
class Column:
    """One score that a metric reports."""

    title: str
    better: Better | None = "higher"  # with None, it only describes a summary and gets no verdict
    # Whether extra parameters alone raise it. It then has its own scale, and is judged only
    # against the controls.
    needs_control: bool = False
    beside_scores: bool = False  # whether a table of scores shows it, though it gets no verdict


@dataclass
class Scored:
    """What metrics return for a batch of summaries."""

    values: dict[str, list[float]]  # by column, one per example; a corpus scores their mean
    counts: dict[str, int] = field(default_factory=dict)  # the examples that each warning is about
    # Details of each example, by name. They are stored beside its scores, and not averaged.
    details: dict[str, list[list[Any]]] = field(default_factory=dict)
    sums: dict[str, float] = field(default_factory=dict)  # of values reported only as a mean


@dataclass(frozen=True)
class ModelOnShard:
    """A trained model, with one shard of a test set."""

    model: "Summariser"
    tokenizer: "Tokenizer"
    examples: Sequence[Example]
    encoded: Sequence["Encoded"]
    batch_tokens: int | None


class Metric(Protocol):
    """Scores summaries, one value for each example and column.

    The constructor must import and load nothing, since planning makes every metric. `score` loads
    what it needs, and keeps that for later calls.
    """

    columns: Mapping[str, Column]  # by their field in the results
    # For each key of `Scored.counts`, the rest of the warning "3 of 9 examples have ...".
    warnings_by_count: Mapping[str, str] = {}
    needs_references: bool = True
    needs_sources: bool = False
    needs_model: bool = False  # then baselines and other systems' files have no score
    neural: bool = False  # whether it gains from a GPU
    operations: float = 0  # FLOPs for each token of a summary, if neural, for the forecast
    code: "UserCode | None" = None

    def configured(self, settings: EvaluateSettings, *, download: bool) -> "Metric":
        """Return this metric with its settings applied, and any model that they name found."""
        return self

    def signature(self, protocol: str) -> str:
        """Name all settings that can change a score."""

    def score(self, summaries: Sequence[str], examples: Sequence[Example], protocol: str) -> Scored:
        """Score each summary against its example. `protocol` names the ROUGE protocol."""

    def score_model(self, model: "ModelOnShard") -> Scored:
        """Score a shard's examples in place of `score`, if it `needs_model`."""
        return Scored({})
