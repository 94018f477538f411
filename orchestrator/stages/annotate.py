"""Text to dependency parses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from graphs import ANNOTATION_COLUMNS, Annotation, split_blocks
from orchestrator.parsers import ParserChoice
from orchestrator.stages.blocks import BlockStage, Place, Row, block_schema
from orchestrator.stages.cut import Cut
from orchestrator.stages.guard import Failure, guarded
from orchestrator.stages.read import Read
from orchestrator.stages.stage import Stage
from orchestrator.storage.fingerprints import fingerprint
from orchestrator.storage.store import Store


@dataclass(frozen=True, eq=False)
class Annotate(BlockStage):
    product, schema = "annotations", block_schema(ANNOTATION_COLUMNS)
    read: Read
    parser: ParserChoice
    cut: Cut
    timeout: float

    def inputs(self) -> Sequence[Stage]:
        return [self.read]

    def identity(self) -> Any:
        return self.parser.key, self.cut.key

    @property
    def split(self) -> Read:
        return self.read

    @cached_property
    def family(self) -> str:
        return fingerprint(self.version, self.read.key, self.parser.key)

    @property
    def group(self) -> str:
        return self.family

    @property
    def neural(self) -> bool:
        return self.parser.name == "stanza"

    def fetch(self) -> None:
        self.parser.fetch()

    def needed(self, store: Store, shard: int) -> dict[Place, str]:
        return {
            (row, document, start): text[start:end]
            for row, example in enumerate(self.read.examples(store, shard))
            for document, (cut, text) in enumerate(
                zip(self.cut.source(example).cuts, example.documents, strict=False)
            )
            for start, end in split_blocks(text)
            if start < cut
        }

    def parse(self, blocks: list[str]) -> list[Row]:
        return [
            {"failure": parse} if isinstance(parse, str) else {"columns": parse.to_columns()}
            for parse in guarded(self.parser, self.timeout).parse(blocks)
        ]

    def blocks(self, store: Store, shard: int) -> dict[Place, Annotation | Failure]:
        return {
            place: row["failure"] or Annotation.from_columns(row["columns"])
            for place, row in self.rows(store, shard).items()
        }
