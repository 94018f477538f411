"""Parse the sources into dependency trees, and retry the blocks that the parser failed on.

A crash or a time-out says more of the machine than of the text. So every run retries the failed
blocks, and whatever is built without them has their digest in its key.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from graphs import ANNOTATION_COLUMNS, Annotation, split_blocks
from orchestrator.components.parsers.guarded import Failure, guarded
from orchestrator.components.parsers.spec import ParserSpec
from orchestrator.errors import StageError
from orchestrator.stages.blocks import BlockId, BlockStage, Row, block_schema, by_block
from orchestrator.stages.read import Read
from orchestrator.stages.stage import PoolStage, Stage, table_of
from orchestrator.stages.truncation import Truncation
from orchestrator.store.cache_store import Entry, Store
from orchestrator.store.fingerprints import fingerprint

FAILED_BLOCKS = "gaps"  # their name in a shard's metadata


@dataclass(frozen=True, eq=False)
class Annotate(BlockStage):
    product, schema = "annotations", block_schema(ANNOTATION_COLUMNS)
    read: Read
    parser: ParserSpec
    truncation: Truncation
    timeout: float
    # `stored_failure_digests` as they were when the plan was made.
    failure_digests: Mapping[int, str] = field(default_factory=dict)

    def inputs(self) -> Sequence[Stage]:
        return [self.read]

    def identity(self) -> Any:
        return self.parser.key, self.truncation.key

    @property
    def output_key(self) -> str:
        return fingerprint(self.key, self.failure_digests) if self.failure_digests else self.key

    @cached_property
    def family(self) -> str:
        return fingerprint(self.version, self.read.key, self.parser.key)

    @property
    def neural(self) -> bool:
        return self.parser.name == "stanza"

    @property
    def extra_memory(self) -> float:
        return self.parser.memory

    def fetch(self) -> None:
        self.parser.fetch()

    def needed(self, store: Store, shard: int) -> dict[BlockId, str]:
        return {
            (row, document, start): text[start:end]
            for row, example in enumerate(self.read.examples(store, shard))
            for document, (length, text) in enumerate(
                zip(self.truncation.source(example).cuts, example.documents, strict=False)
            )
            for start, end in split_blocks(text)
            if start < length
        }

    def parse(self, blocks: list[str]) -> list[Row]:
        return [_row(parse) for parse in guarded(self.parser, self.timeout).parse(blocks)]

    def save_rows(
        self, store: Store, shard: int, rows: Mapping[BlockId, Row], **metadata: Any
    ) -> None:
        super().save_rows(store, shard, rows, **metadata | {FAILED_BLOCKS: self.failed_among(rows)})

    def done(self, store: Store) -> bool:
        """Count failed blocks as work that is left. Later stages go on without them."""
        return super().done(store) and not self.failed_blocks(store)

    def blocks(self, store: Store, shard: int) -> dict[BlockId, Annotation | Failure]:
        """Read a shard's parses, which must lack just the blocks that the plan expects."""
        entry = store.require(self.entry(shard))
        failed = failed_blocks_of(entry)
        if self.failure_digests.get(shard, failure_digest(())) != failure_digest(failed):
            raise StageError("another run has changed these parses. Run the experiment again.")
        return {
            block: row["failure"] or Annotation.from_columns(row["columns"])
            for block, row in self.rows(store, shard, entry).items()
        }

    def failed_blocks(self, store: Store) -> dict[int, set[BlockId]]:
        """Collect the failed blocks of each stored shard that has any."""

        def scan() -> dict[int, set[BlockId]]:
            entries = enumerate(self.stored(store) if self.read.is_indexed(store) else ())
            by_shard = {shard: failed_blocks_of(entry) for shard, entry in entries if entry}
            return {shard: failed for shard, failed in by_shard.items() if failed}

        return self.cached(store, "failed blocks", scan)

    def stored_failure_digests(self, store: Store) -> dict[int, str]:
        by_shard = self.failed_blocks(store)
        return {shard: failure_digest(failed) for shard, failed in by_shard.items()}

    def failed_among(self, rows: Mapping[BlockId, Row]) -> list[BlockId]:
        """Pick the blocks that another try might parse."""
        final = (None, "refused") if self.parser.refusals_are_final else (None,)
        return [block for block, row in rows.items() if row["failure"] not in final]


@dataclass(frozen=True, eq=False)
class RetryFailedBlocks(PoolStage):
    """Parses each failed block of a split again by itself, once for all the siblings."""

    phase, product = Annotate.phase, Annotate.product
    siblings: Sequence[Annotate]

    def inputs(self) -> Sequence[Stage]:
        return self.siblings

    def identity(self) -> Any:
        return None

    @property
    def neural(self) -> bool:
        return self.siblings[0].neural

    @property
    def extra_memory(self) -> float:
        return self.siblings[0].extra_memory

    @property
    def folder(self) -> str:
        return self.siblings[0].folder

    def shards(self, store: Store) -> range:
        return self.siblings[0].shards(store)

    def missing(self, store: Store) -> list[int]:
        return sorted({shard for stage in self.siblings for shard in stage.failed_blocks(store)})

    def compute(self, store: Store, shard: int) -> None:
        retried: dict[BlockId, Row] = {}
        for stage in self.siblings:
            entry = store.require(stage.entry(shard))
            if not (failed := failed_blocks_of(entry)):
                continue
            stored, _ = stage.family_rows(store, shard, failed)
            texts, parser = stage.needed(store, shard), guarded(stage.parser, stage.timeout)
            for block in sorted(failed - retried.keys()):
                row = stored[block]
                retried[block] = _row(parser.parse_one(texts[block])) if row["failure"] else row
            if parsed := {
                block: retried[block] for block in failed if not retried[block]["failure"]
            }:
                rows = by_block(table_of(store, entry)) | parsed
                stage.save_rows(store, shard, rows, **entry.metadata)


def failed_blocks_of(entry: Entry) -> set[BlockId]:
    return set(map(tuple, entry.metadata.get(FAILED_BLOCKS, ())))


def failure_digest(failed: Iterable[BlockId]) -> str:
    return fingerprint(sorted(failed))


def _row(parse: Annotation | Failure) -> Row:
    if isinstance(parse, str):
        return {"failure": parse}
    return {"columns": parse.to_columns(), "failure": None}
