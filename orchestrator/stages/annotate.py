"""Parsing the blocks of text that lie before a cut, each once however many cuts there are."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from graphs import ANNOTATION_COLUMNS, Annotation, split_blocks
from orchestrator.parsers import ParserChoice
from orchestrator.stages.cut import Cut
from orchestrator.stages.read import Read
from orchestrator.stages.stage import ShardStage, Stage, stored_table
from orchestrator.storage.fingerprints import fingerprint
from orchestrator.storage.store import DamagedError, Store

Place = tuple[int, int, int]  # the example's row, the document, the block's first character
Blocks = dict[Place, Annotation | None]

_PARSE = pa.struct(
    {
        name: pa.list_(pa.int32() if kind is int else pa.string())
        for name, kind in ANNOTATION_COLUMNS.items()
    }
)
_SCHEMA = pa.schema({"place": pa.list_(pa.int32()), "parse": _PARSE})


@dataclass(frozen=True, eq=False)
class Annotate(ShardStage):
    """The cuts of a shard are stored side by side, and each takes what it can from the others."""

    phase, product = "annotate", "annotations"
    read: Read
    parser: ParserChoice
    cut: Cut

    def inputs(self) -> Sequence[Stage]:
        return [self.read]

    def identity(self) -> Any:
        return self.parser.key, self.cut.key

    @property
    def split(self) -> Read:
        return self.read

    @cached_property
    def group(self) -> str:  # type: ignore[override]
        return fingerprint(self.version, self.read.key, self.parser.key)

    @property
    def folder(self) -> str:
        return f"cache/{self.product}/{self.group}"

    def entry(self, shard: int) -> str:
        return f"{super().entry(shard)}/{self.key}"

    def fetch(self) -> None:
        self.parser.fetch()

    def compute(self, store: Store, shard: int) -> None:
        needed = self._needed(store, shard)
        rows: dict[Place, Any] = {}
        siblings = super().entry(shard)
        for name in store.children(siblings):
            if needed.keys() - rows.keys():
                with suppress(DamagedError):
                    rows |= _rows(stored_table(store, f"{siblings}/{name}"))
        new = [place for place in needed if place not in rows]
        parses = self.parser.load().parse([needed[place] for place in new]) if new else []
        for place, parse in zip(new, parses, strict=True):
            rows[place] = None if parse is None else parse.to_columns()
        table = pa.Table.from_pylist(
            [{"place": place, "parse": rows[place]} for place in needed], _SCHEMA
        )
        self.save(store, shard, table, parsed_blocks=len(new))

    def blocks(self, store: Store, shard: int) -> Blocks:
        """In the order of the text. None stands for a block that failed to parse."""
        rows = _rows(self.table(store, shard))
        return {place: row and Annotation.from_columns(row) for place, row in rows.items()}

    def _needed(self, store: Store, shard: int) -> dict[Place, str]:
        return {
            (row, document, start): text[start:end]
            for row, example in enumerate(self.read.examples(store, shard))
            for document, (cut, text) in enumerate(
                zip(self.cut.source(example).cuts, example.documents, strict=False)
            )
            for start, end in split_blocks(text)
            if start < cut
        }


def _rows(table: pa.Table) -> dict[Place, Any]:
    return dict(
        zip(map(tuple, table["place"].to_pylist()), table["parse"].to_pylist(), strict=True)
    )
