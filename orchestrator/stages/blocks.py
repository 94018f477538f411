"""Stages that work on the blocks of text before a cut, each block once however many cuts."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, ClassVar

import pyarrow as pa

from orchestrator.stages.shards import ShardStage
from orchestrator.stages.stage import stored_table
from orchestrator.storage.store import DamagedError, Store

Place = tuple[int, int, int]  # the example's row, the document, the block's first character
Row = dict[str, Any]  # `columns` as the parser gives them, or a `failure`


def block_schema(columns: Mapping[str, type]) -> pa.Schema:
    kinds = {int: pa.int32(), str: pa.string()}
    parse = pa.struct({name: pa.list_(kinds[kind]) for name, kind in columns.items()})
    return pa.schema({"place": pa.list_(pa.int32()), "columns": parse, "failure": pa.string()})


class BlockStage(ShardStage):
    """The cuts of a shard are stored side by side, and each takes what it can from the others."""

    phase = "annotate"
    schema: ClassVar[pa.Schema]

    @property
    @abstractmethod
    def family(self) -> str:
        """Fingerprint all that can change a block's result. The cut cannot."""

    @abstractmethod
    def needed(self, store: Store, shard: int) -> Mapping[Place, Any]:
        """Collect what `parse` needs of each block, in the order of the text."""

    @abstractmethod
    def parse(self, blocks: list[Any]) -> list[Row]: ...

    @property
    def needs_torch(self) -> bool:
        return self.neural

    @property
    def group(self) -> str:
        return self.family

    @property
    def folder(self) -> str:
        return f"cache/{self.product}/{self.family}"

    def entry(self, shard: int) -> str:
        return f"{super().entry(shard)}/{self.key}"

    def compute(self, store: Store, shard: int) -> None:
        needed = self.needed(store, shard)
        rows = self.borrowed(store, shard, needed)
        if new := [place for place in needed if place not in rows]:
            rows.update(zip(new, self.parse([needed[place] for place in new]), strict=True))
        self.save_rows(store, shard, {p: rows[p] for p in needed}, parsed_blocks=len(new))

    def borrowed(self, store: Store, shard: int, places: Iterable[Place]) -> dict[Place, Row]:
        """Collect what any cut has stored for these places, and a failure only if no more."""
        wanted, siblings = set(places), super().entry(shard)
        rows: dict[Place, Row] = {}
        for name in store.children(siblings):
            if wanted:
                with suppress(DamagedError):
                    found = by_place(stored_table(store, f"{siblings}/{name}"))
                    rows |= {place: found[place] for place in wanted & found.keys()}
                    wanted -= {place for place, row in found.items() if not row["failure"]}
        return rows

    def save_rows(self, store: Store, shard: int, rows: Mapping[Place, Row], **facts: Any) -> None:
        table = pa.Table.from_pylist([row | {"place": p} for p, row in rows.items()], self.schema)
        self.save(store, shard, table, **facts)


def by_place(table: pa.Table) -> dict[Place, Row]:
    return {tuple(row["place"]): row for row in table.to_pylist()}
