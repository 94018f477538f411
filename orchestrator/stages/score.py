"""Each prediction's scores against its references."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from orchestrator.components.metrics import Metric
from orchestrator.components.metrics.scorer import score_all, signature
from orchestrator.stages.predict import Decode, Predict
from orchestrator.stages.read import lasting_facts
from orchestrator.stages.shards import ShardStage
from orchestrator.stages.stage import Stage, table_of
from orchestrator.store.cache_store import Entry, Store
from orchestrator.store.fingerprints import fingerprint, memoised


@dataclass(frozen=True, eq=False)
class Score(ShardStage):
    phase, product = "score", "scores"
    revision = 1  # a line break ends a sentence
    predictions: Predict
    metrics: tuple[Metric, ...]
    protocol: str

    def inputs(self) -> Sequence[Stage]:
        return [self.predictions]

    def identity(self) -> Any:
        return signature(self.metrics, self.protocol, version=1)

    @property
    def neural(self) -> bool:
        has_model = isinstance(self.predictions, Decode)
        return any(own.neural and (has_model or not own.needs_model) for own in self.metrics)

    @property
    def extra_memory(self) -> float:
        return 2e9 * self.neural  # a large encoder

    def serves(self, store: Store, shard: int, entry: Entry) -> bool:
        """Check the model too, if it was scored: other weights may write the same summaries."""
        if not super().serves(store, shard, entry):
            return False
        if not (isinstance(self.predictions, Decode) and any(m.needs_model for m in self.metrics)):
            return True
        store.entries(folder := self.predictions.train.folder, [])  # or each shard would ask
        model = store.manifest(folder)
        return not model or entry.facts.get("model", model.checksum) == model.checksum

    @property
    def source(self) -> Stage:
        return self.predictions

    def is_corrected(self, store: Store, shard: int, entry: Entry) -> bool:
        source = store.require(self.source_entry(shard))

        def has_line_breaks() -> bool:
            texts = table_of(store, source)["summary"].to_pylist()
            texts += [text for own in self.split.examples(store, shard) for text in own.summaries]
            return any("\n" in text for text in texts)

        if "revision" in source.facts and "made_from" not in entry.facts:  # it was made again
            return True
        return memoised(fingerprint("line breaks", self.key, source.checksum), has_line_breaks)

    def mean_of(self, store: Store, name: str) -> float | None:
        """Average one of `Scored.sums`, unless an earlier version stored a shard without it."""
        sums = [entry and entry.facts.get("sums", {}).get(name) for entry in self.stored(store)]
        known = [total for total in sums if isinstance(total, int | float)]
        return sum(known) / sum(self.split.sizes(store)) if known == sums else None

    def compute(self, store: Store, shard: int) -> None:
        referenced = lasting_facts(self.split, store)["references"] > 0
        metrics = [metric for metric in self.metrics if referenced or not metric.needs_references]
        source = store.require(self.source_entry(shard))
        summaries = table_of(store, source)["summary"].to_pylist()
        of_text = [metric for metric in metrics if not metric.needs_model]
        scored = score_all(of_text, summaries, self.split.examples(store, shard), self.protocol)
        facts: dict[str, Any] = {"made_from": source.checksum, "sums": scored.sums}
        for metric in metrics:
            if metric.needs_model and isinstance(decode := self.predictions, Decode):
                facts["model"] = (entry := store.require(decode.train.folder)).checksum
                with decode.train.network.guard("in scoring"):
                    scored.values |= metric.score_model(decode.at_work(store, shard, entry)).values
        if not referenced:
            scored.counts.pop("empty_references", None)
        self.save(store, shard, pa.table(scored.values | scored.details), **scored.counts, **facts)
