"""Stages that work on the blocks of text before a cut, each block once however many cuts."""

from abc import abstractmethod
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from typing import Any, ClassVar

import pyarrow as pa

from orchestrator.stages.shards import ShardStage
from orchestrator.stages.stage import stored_table, table_of
from orchestrator.store.cache_store import DamagedError, Entry, Store

Place = tuple[int, int, int]  # the example's row, the document, the block's first character
Row = dict[str, Any]  # `columns` as the parser gives them, or a `failure`
_ELSEWHERE: Row = {"columns": None, "failure": None}  # a stored row whose columns another cut holds


def block_schema(columns: Mapping[str, type]) -> pa.Schema:
    kinds = {int: pa.int32(), str: pa.string()}
    parse = pa.struct({name: pa.list_(kinds[kind]) for name, kind in columns.items()})
    return pa.schema({"place": pa.list_(pa.int32()), "columns": parse, "failure": pa.string()})


class BlockStage(ShardStage):
    """The cuts of a shard are stored side by side, and each holds only what the others lack."""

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

    def serves(self, store: Store, shard: int, entry: Entry) -> bool:
        siblings = super().entry(shard)
        lenders = [f"{siblings}/{key}" for key in entry.facts.get("lenders", ())]
        return all(map(store.entry, lenders)) and super().serves(store, shard, entry)

    def compute(self, store: Store, shard: int) -> None:
        needed = self.needed(store, shard)
        rows, holders = self.borrowed(store, shard, needed)
        if new := [place for place in needed if place not in rows]:
            rows.update(zip(new, self.parse([needed[place] for place in new]), strict=True))
        rows |= {place: _ELSEWHERE for place, key in holders.items() if key != self.key}
        lenders = sorted({*holders.values()} - {self.key})
        self.save_rows(
            store, shard, {p: rows[p] for p in needed}, parsed_blocks=len(new), lenders=lenders
        )

    def rows(self, store: Store, shard: int, entry: Entry) -> dict[Place, Row]:
        """Read a stored shard, with the columns that other cuts hold for it."""
        rows = by_place(table_of(store, entry))
        lent = [place for place, row in rows.items() if not (row["columns"] or row["failure"])]
        found, holders = self.borrowed(store, shard, lent, skip=self.key) if lent else ({}, {})
        if len(holders) < len(lent):
            store.withdraw(entry.name)
            raise DamagedError(
                f"{store.shown(entry.name)} rests on parses that are gone. Run the experiment "
                "again to rebuild them."
            )
        return rows | found

    def borrowed(
        self, store: Store, shard: int, places: Iterable[Place], skip: str = ""
    ) -> tuple[dict[Place, Row], dict[Place, str]]:
        """Collect what any cut holds for these places, and the key of each parse's holder.

        A failure counts only if there is no more. This cut comes first, so it keeps what it has.
        """
        wanted, siblings = set(places), super().entry(shard)
        rows, holders = dict[Place, Row](), dict[Place, str]()
        for key in sorted(store.children(siblings), key=lambda key: key != self.key):
            if wanted and key != skip:
                with suppress(DamagedError):
                    for place, row in by_place(
                        stored_table(store, f"{siblings}/{key}"), wanted
                    ).items():
                        if row["columns"]:
                            rows[place], holders[place] = row, key
                            wanted.remove(place)
                        elif row["failure"]:
                            rows[place] = row
        return rows, holders

    def save_rows(self, store: Store, shard: int, rows: Mapping[Place, Row], **facts: Any) -> None:
        table = pa.Table.from_pylist([row | {"place": p} for p, row in rows.items()], self.schema)
        self.save(store, shard, table, **facts)


def by_place(table: pa.Table, only: Container[Place] | None = None) -> dict[Place, Row]:
    if only is not None:
        kept = [tuple(place) in only for place in table["place"].to_pylist()]
        table = table.filter(pa.array(kept, pa.bool_()))
    return {tuple(row["place"]): row for row in table.to_pylist()}
