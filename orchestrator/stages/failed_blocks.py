"""Trying again the blocks that the parser failed on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from orchestrator.components.parsers.guarded import guarded
from orchestrator.stages.annotate import Annotate, row_of
from orchestrator.stages.blocks import Place, Row, by_place
from orchestrator.stages.stage import PoolStage, Stage, table_of
from orchestrator.store.cache_store import Store


@dataclass(frozen=True, eq=False)
class FillGaps(PoolStage):
    """Another try at each gap of one split, block by block, for all of its cuts."""

    phase, product = Annotate.phase, Annotate.product
    cuts: Sequence[Annotate]  # of one family

    def inputs(self) -> Sequence[Stage]:
        return self.cuts

    def identity(self) -> Any:
        return None

    @property
    def neural(self) -> bool:
        return self.cuts[0].neural

    @property
    def extra_memory(self) -> float:
        return self.cuts[0].extra_memory

    @property
    def folder(self) -> str:
        return self.cuts[0].folder

    def shards(self, store: Store) -> range:
        return self.cuts[0].shards(store)

    def missing(self, store: Store) -> list[int]:
        return sorted({shard for cut in self.cuts for shard in cut.gaps(store)})

    def compute(self, store: Store, shard: int) -> None:
        tried: dict[Place, Row] = {}
        for cut in self.cuts:
            entry = store.require(cut.entry(shard))
            gaps, plain = cut.gaps_of(store, entry)
            if not gaps:
                continue
            known, texts = cut.borrowed(store, shard, gaps)[0], cut.needed(store, shard)
            for place in sorted(gaps - tried.keys()):
                tried[place] = known[place]
                if known[place]["failure"]:
                    tried[place] = row_of(guarded(cut.parser, cut.timeout).parse_one(texts[place]))
            if filled := {place: tried[place] for place in gaps if not tried[place]["failure"]}:
                rows = by_place(table_of(store, entry)) | filled
                kept = {k: v for k, v in entry.facts.items() if k in ("parsed_blocks", "lenders")}
                cut.save_rows(store, shard, rows, **kept, plain_gaps=sorted(plain))
