"""The base class of the parsing stages, which parse each block of text once for all lengths."""

from abc import abstractmethod
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from typing import Any, ClassVar

import pyarrow as pa

from orchestrator.stages.read import ShardStage
from orchestrator.stages.stage import stored_table, table_of
from orchestrator.store.cache_store import DamagedError, Entry, Store

BlockId = tuple[int, int, int]  # the example's row, the document, the block's first character
Row = dict[str, Any]  # `columns` as the parser gives them, or a `failure`
_SHARED: Row = {"columns": None, "failure": None}  # marks a block whose parse a sibling holds
_SHARED_FROM = "lenders"  # in a shard's metadata, the keys of those siblings


def block_schema(columns: Mapping[str, type]) -> pa.Schema:
    types = {int: pa.int32(), str: pa.string()}
    parse = pa.struct({name: pa.list_(types[kind]) for name, kind in columns.items()})
    return pa.schema({"place": pa.list_(pa.int32()), "columns": parse, "failure": pa.string()})


class BlockStage(ShardStage):
    """Parses the blocks that begin before the truncation.

    Stages that differ only in their truncation are siblings, of one `family`. Their entries for a
    shard lie side by side, and each holds only the parses that its siblings lacked.
    """

    phase = "annotate"
    schema: ClassVar[pa.Schema]

    @property
    @abstractmethod
    def family(self) -> str:
        """Fingerprint all that can change a block's parse, which the truncation cannot."""

    @abstractmethod
    def needed(self, store: Store, shard: int) -> Mapping[BlockId, Any]:
        """Collect the input to `parse` of each block, in the order of the text."""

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
        return f"{self._shard_folder(shard)}/{self.key}"

    def _shard_folder(self, shard: int) -> str:
        return super().entry(shard)

    def stored(self, store: Store) -> list[Entry | None]:
        """Look up the entries. One is absent if a sibling that holds some of its rows is."""

        def is_whole(shard: int, entry: Entry) -> bool:
            siblings = entry.metadata.get(_SHARED_FROM, ())
            return all(store.entry(f"{self._shard_folder(shard)}/{key}") for key in siblings)

        entries = enumerate(super().stored(store))
        return [entry if entry and is_whole(shard, entry) else None for shard, entry in entries]

    def compute(self, store: Store, shard: int) -> None:
        needed = self.needed(store, shard)
        rows, holders = self.family_rows(store, shard, needed)
        if new := [block for block in needed if block not in rows]:
            rows.update(zip(new, self.parse([needed[block] for block in new]), strict=True))
        rows |= {block: _SHARED for block, key in holders.items() if key != self.key}
        metadata = {
            "parsed_blocks": len(new),
            _SHARED_FROM: sorted({*holders.values()} - {self.key}),
        }
        self.save_rows(store, shard, {block: rows[block] for block in needed}, **metadata)

    def rows(self, store: Store, shard: int, entry: Entry) -> dict[BlockId, Row]:
        """Read a stored shard, with the parses that its siblings hold for it."""
        rows = by_block(table_of(store, entry))
        shared = [block for block, row in rows.items() if not (row["columns"] or row["failure"])]
        if not shared:
            return rows
        shared_rows, holders = self.family_rows(store, shard, shared, skip=self.key)
        if len(holders) < len(shared):
            store.withdraw(entry.name)
            raise DamagedError(
                f"{store.shown(entry.name)} rests on parses that are gone. Run the experiment "
                "again to rebuild them."
            )
        return rows | shared_rows

    def family_rows(
        self, store: Store, shard: int, blocks: Iterable[BlockId], skip: str = ""
    ) -> tuple[dict[BlockId, Row], dict[BlockId, str]]:
        """Collect the family's stored rows for these blocks, and the key that holds each parse.

        A parse wins over a failure. This stage is searched first, so it keeps the parses it has.
        """
        wanted, folder = set(blocks), self._shard_folder(shard)
        rows, holders = dict[BlockId, Row](), dict[BlockId, str]()
        for key in sorted(store.children(folder), key=lambda key: key != self.key):
            if not wanted or key == skip:
                continue
            with suppress(DamagedError):
                for block, row in by_block(stored_table(store, f"{folder}/{key}"), wanted).items():
                    if row["columns"]:
                        rows[block], holders[block] = row, key
                        wanted.remove(block)
                    elif row["failure"]:
                        rows[block] = row
        return rows, holders

    def save_rows(
        self, store: Store, shard: int, rows: Mapping[BlockId, Row], **metadata: Any
    ) -> None:
        records = [row | {"place": block} for block, row in rows.items()]
        self.save(store, shard, pa.Table.from_pylist(records, self.schema), **metadata)


def by_block(table: pa.Table, only: Container[BlockId] | None = None) -> dict[BlockId, Row]:
    if only is not None:
        kept = [tuple(block) in only for block in table["place"].to_pylist()]
        table = table.filter(pa.array(kept, pa.bool_()))
    return {tuple(row["place"]): row for row in table.to_pylist()}
