"""Each prediction's scores against its references."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import pyarrow as pa

from orchestrator.scoring.metrics import Scorer, signature
from orchestrator.stages.predict import Predict
from orchestrator.stages.read import Read
from orchestrator.stages.shards import ShardStage
from orchestrator.stages.stage import Stage, table_of
from orchestrator.storage.fingerprints import fingerprint, memoised
from orchestrator.storage.store import Entry, Store

_scorer = cache(Scorer)
_WITHOUT_REFERENCES = ("novel_ngrams",)


@dataclass(frozen=True, eq=False)
class Score(ShardStage):
    phase, product = "score", "scores"
    revision = 1  # a line break ends a sentence
    predictions: Predict
    metrics: tuple[str, ...]
    protocol: str

    def inputs(self) -> Sequence[Stage]:
        return [self.predictions]

    def identity(self) -> Any:
        return signature(self.metrics, self.protocol, version=1)

    @property
    def split(self) -> Read:
        return self.predictions.split

    @property
    def neural(self) -> bool:
        return "bertscore" in self.metrics

    def source_entry(self, shard: int) -> str:
        return self.predictions.entry(shard)

    def is_corrected(self, store: Store, shard: int, entry: Entry) -> bool:
        source = store.require(self.source_entry(shard))

        def has_line_breaks() -> bool:
            texts = table_of(store, source)["summary"].to_pylist()
            texts += [text for own in self.split.examples(store, shard) for text in own.summaries]
            return any("\n" in text for text in texts)

        if "revision" in source.facts and "made_from" not in entry.facts:  # it was made again
            return True
        return memoised(fingerprint("line breaks", self.key, source.checksum), has_line_breaks)

    def compute(self, store: Store, shard: int) -> None:
        referenced = self.split.facts(store)["references"] > 0
        metrics = tuple(name for name in self.metrics if referenced or name in _WITHOUT_REFERENCES)
        source = store.require(self.source_entry(shard))
        summaries = table_of(store, source)["summary"].to_pylist()
        scored = _scorer(metrics, self.protocol).score(summaries, self.split.examples(store, shard))
        if not referenced:
            scored.counts.pop("empty_references", None)
        self.save(store, shard, pa.table(scored.values), **scored.counts, made_from=source.checksum)

    def values(self, store: Store) -> pa.Table:
        """A row for each example and a column for each metric."""
        return pa.concat_tables(self.table(store, shard) for shard in self.shards(store))
