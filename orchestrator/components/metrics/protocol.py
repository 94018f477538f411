"""All that planning, scoring and the report need to know of a metric."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol

from orchestrator.config.schema import EvaluateSettings
from orchestrator.data.example import Example

if TYPE_CHECKING:
    from nets.data.examples import Encoded
    from nets.data.tokenizer import Tokenizer
    from nets.models.seq2seq import Seq2Seq
    from orchestrator.components.user_code import UserCode

Better = Literal["higher", "lower"]


@dataclass(frozen=True)
class Column:
    title: str
    better: Better | None = "higher"  # with none it describes a summary, and gets no verdict
    secondary: bool = (
        False  # on a scale of its own, never primary, and judged against controls alone
    )
    beside_scores: bool = False  # whether a table of scores shows it, though it gets no verdict


@dataclass
class Scored:
    values: dict[str, list[float]]  # by column, one per example; a corpus scores their mean
    counts: dict[str, int] = field(default_factory=dict)  # examples with each kind of trouble
    # By name, something of each example that is stored beside its scores, and not averaged.
    details: dict[str, list[list[Any]]] = field(default_factory=dict)
    sums: dict[str, float] = field(default_factory=dict)  # of what is only ever shown as a mean


@dataclass(frozen=True)
class ModelAtWork:
    """A trained model, with one shard of a test set."""

    model: "Seq2Seq"
    tokenizer: "Tokenizer"
    examples: Sequence[Example]
    encoded: Sequence["Encoded"]
    batch_tokens: int | None


class Metric(Protocol):
    """Making one imports and loads nothing. What `score` loads, it keeps for later calls."""

    columns: Mapping[str, Column]  # by their field in the results
    troubles: Mapping[str, str] = {}  # for each of its counts, what "3 of 9 examples" have
    needs_references: bool = True
    needs_sources: bool = False
    needs_model: bool = False  # then baselines and other systems' files have no score
    neural: bool = False  # whether it gains from a GPU
    operations: float = 0  # for each token of a summary, if neural; for the forecast
    code: "UserCode | None" = None

    def configured(self, settings: EvaluateSettings, *, download: bool) -> "Metric":
        """Take the settings that are its own, and find the model that they name."""
        return self

    def signature(self, protocol: str) -> str:
        """Name all settings that can change a score."""

    def score(
        self, summaries: Sequence[str], examples: Sequence[Example], protocol: str
    ) -> Scored: ...

    def score_model(self, model: "ModelAtWork") -> Scored:
        """Score a shard's examples in place of `score`, if it `needs_model`."""
        return Scored({})
