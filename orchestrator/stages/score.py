"""Score each predicted summary against its references."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from orchestrator.components.metrics import Metric, Scored
from orchestrator.components.metrics.scorer import score_all
from orchestrator.stages.predict import Decode, Predict
from orchestrator.stages.read import ShardStage, split_metadata
from orchestrator.stages.stage import Stage, table_of
from orchestrator.store.cache_store import Store


@dataclass(frozen=True, eq=False)
class Score(ShardStage):
    phase, product = "score", "scores"
    predictions: Predict
    metrics: tuple[Metric, ...]
    protocol: str
    # If not, every metric scores the model itself, and `predictions` only names it and its data.
    decodes: bool = True

    @property
    def stages(self) -> list[ShardStage]:
        """List what it takes to score a shard, in order."""
        return [self.predictions, self] if self.decodes else [self]

    def inputs(self) -> Sequence[Stage]:
        return [self.predictions] if self.decodes else self.predictions.inputs()

    def identity(self) -> Any:
        parts = [metric.signature(self.protocol) for metric in self.metrics]
        return "|".join([*parts, f"version:{self.version}"])

    @property
    def neural(self) -> bool:
        has_model = isinstance(self.predictions, Decode)
        return any(m.neural and (has_model or not m.needs_model) for m in self.metrics)

    @property
    def extra_memory(self) -> float:
        return 2e9 if self.neural else 0  # a large encoder

    def sources(self, shard: int) -> dict[str, str]:
        sources = {"made_from": self.predictions.entry(shard)} if self.decodes else {}
        if isinstance(self.predictions, Decode) and any(m.needs_model for m in self.metrics):
            sources["model"] = self.predictions.train.folder  # other weights may decode alike
        return sources

    def mean_of(self, store: Store, name: str) -> float | None:
        """Average one of `Scored.sums` over the examples, or return None if a shard lacks it."""
        sums = [entry and entry.metadata.get("sums", {}).get(name) for entry in self.stored(store)]
        present = [total for total in sums if isinstance(total, int | float)]
        return sum(present) / sum(self.split.sizes(store)) if present == sums else None

    def compute(self, store: Store, shard: int) -> None:
        has_references = split_metadata(self.split, store)["references"] > 0
        metrics = [m for m in self.metrics if has_references or not m.needs_references]
        scored, metadata = Scored({}), dict[str, Any]()
        if self.decodes:
            predictions = store.require(self.predictions.entry(shard))
            summaries = table_of(store, predictions)["summary"].to_pylist()
            text_metrics = [metric for metric in metrics if not metric.needs_model]
            examples = self.split.examples(store, shard)
            scored = score_all(text_metrics, summaries, examples, self.protocol)
            metadata = {"made_from": predictions.checksum, "sums": scored.sums}
        for metric in metrics:
            if metric.needs_model and isinstance(decode := self.predictions, Decode):
                model_entry = store.require(decode.train.folder)
                metadata["model"] = model_entry.checksum
                with decode.train.network.guard("in scoring"):
                    loaded = decode.load(store, shard, model_entry)
                    scored.values |= metric.score_model(loaded).values
        if not has_references:
            scored.counts.pop("empty_references", None)
        table = pa.table(scored.values | scored.details)
        self.save(store, shard, table, **scored.counts, **metadata)
