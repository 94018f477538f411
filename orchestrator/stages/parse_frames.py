"""Parse the frames of each block, for DG-ABS."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from graphs import Annotation
from graphs.frames import FRAME_COLUMNS, Frames
from orchestrator.components.frames.framenet import framenet
from orchestrator.components.frames.parser_spec import FrameParserSpec
from orchestrator.stages.annotate import Annotate
from orchestrator.stages.blocks import BlockId, BlockStage, Row, block_schema
from orchestrator.stages.stage import Stage
from orchestrator.store.cache_store import Store
from orchestrator.store.fingerprints import fingerprint


@dataclass(frozen=True, eq=False)
class ParseFrames(BlockStage):
    product, schema = "frames", block_schema(FRAME_COLUMNS)
    parses: Annotate
    parser: FrameParserSpec

    def inputs(self) -> Sequence[Stage]:
        return [self.parses]

    def identity(self) -> Any:
        return self.parser.key

    @cached_property
    def family(self) -> str:
        return fingerprint(self.version, self.parses.family, self.parser.key)

    @property
    def neural(self) -> bool:
        return self.parser.name == "neural"

    def folders(self) -> list[str]:
        return [self.folder, self.model_copy]

    @property
    def model_copy(self) -> str:
        """Name the entry that keeps a neural parser's files for the model folders."""
        return f"cache/frame-models/{self.parser.key}"

    def copy_model(self, store: Store) -> None:
        """Copy a neural parser into the store, since its folder may change during the run."""
        if self.parser.model and not store.entry(self.model_copy):
            with store.commit(self.model_copy) as draft, self.parser.reading():
                for file in self.parser.files():
                    shutil.copyfile(file, draft.folder / file.name)

    def fetch(self) -> None:
        framenet()

    def needed(self, store: Store, shard: int) -> dict[BlockId, tuple[str, Annotation]]:
        texts, parses = self.parses.needed(store, shard), self.parses.blocks(store, shard)
        return {
            block: (texts[block], parse)
            for block, parse in parses.items()
            if not isinstance(parse, str)
        }

    def parse(self, blocks: list[tuple[str, Annotation]]) -> list[Row]:
        parsed = self.parser.load().parse(*zip(*blocks, strict=True))
        return [{"columns": frames.to_columns()} for frames in parsed]

    def blocks(self, store: Store, shard: int) -> dict[BlockId, Frames]:
        rows = self.rows(store, shard, store.require(self.entry(shard)))
        return {block: Frames.from_columns(row["columns"]) for block, row in rows.items()}
