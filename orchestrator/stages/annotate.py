"""Text to dependency parses.

A block on which the parser crashed or timed out is a gap. That says more of the machine than of the
text, so every run tries it again, and whatever is built on a gap has that gap in its key.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from graphs import ANNOTATION_COLUMNS, Annotation, split_blocks
from orchestrator.components.parsers.guarded import Failure, guarded
from orchestrator.components.parsers.spec import ParserSpec
from orchestrator.errors import StageError
from orchestrator.stages.blocks import BlockStage, Place, Row, block_schema, by_place
from orchestrator.stages.read import Read
from orchestrator.stages.stage import Stage, table_of
from orchestrator.stages.truncation import Truncation
from orchestrator.store.cache_store import DamagedError, Entry, Store
from orchestrator.store.fingerprints import fingerprint, memoised


@dataclass(frozen=True, eq=False)
class Annotate(BlockStage):
    product, schema = "annotations", block_schema(ANNOTATION_COLUMNS)
    read: Read
    parser: ParserSpec
    cut: Truncation
    timeout: float
    # What `stored_revisions` gave when the plan was made. Later stages' keys hold it.
    revisions: Mapping[int, str] = field(default_factory=dict)
    markup: bool = False  # in its split; version 0.1.0 parsed that as words, under the plain key

    def inputs(self) -> Sequence[Stage]:
        return [self.read]

    def identity(self) -> Any:
        return self.parser.key, self.cut.key, *self._cleaning

    @property
    def output_key(self) -> str:
        return fingerprint(self.key, self.revisions) if self.revisions else self.key

    @cached_property
    def family(self) -> str:
        return fingerprint(self.version, self.read.key, self.parser.key, *self._cleaning)

    @property
    def _cleaning(self) -> list[str]:
        return ["without markup"] if self.markup else []

    @property
    def neural(self) -> bool:
        return self.parser.name == "stanza"

    @property
    def extra_memory(self) -> float:
        return self.parser.memory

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
        return [row_of(parse) for parse in guarded(self.parser, self.timeout).parse(blocks)]

    def save_rows(self, store: Store, shard: int, rows: Mapping[Place, Row], **facts: Any) -> None:
        super().save_rows(store, shard, rows, **facts, gaps=self._gaps_among(rows))

    def done(self, store: Store) -> bool:
        return super().done(store) and not self.gaps(store)

    def gaps(self, store: Store) -> dict[int, set[Place]]:
        """Collect the gaps by shard, for the stored shards that have any."""
        return {shard: gaps for shard, gaps, _ in self._stored_gaps(store) if gaps}

    def stored_revisions(self, store: Store) -> dict[int, str]:
        """Digest the gaps of each shard whose parses are not those that `key` stands for."""
        stored = self._stored_gaps(store)
        return {shard: _digest(gaps) for shard, gaps, plain in stored if gaps != plain}

    def revisions_since(self, store: Store, unparsed: Mapping[int, int]) -> dict[int, str]:
        """Digest the gaps of the shards that no longer have so many unparsed blocks."""
        revisions = {}
        for shard, count in unparsed.items():
            with suppress(DamagedError):
                entry = store.require(self.entry(shard))
                failures = table_of(store, entry, ["failure"])["failure"]
                if len(failures) - failures.null_count != count:
                    revisions[shard] = _digest(self.gaps_of(store, entry)[0])
        return revisions

    def blocks(self, store: Store, shard: int) -> dict[Place, Annotation | Failure]:
        entry = store.require(self.entry(shard))
        gaps, plain = self.gaps_of(store, entry)
        if self.revisions.get(shard, _digest(plain)) != _digest(gaps):
            raise StageError("another run has changed these parses. Run the experiment again.")
        return {
            place: row["failure"] or Annotation.from_columns(row["columns"])
            for place, row in self.rows(store, shard, entry).items()
        }

    def gaps_of(self, store: Store, entry: Entry) -> tuple[set[Place], set[Place]]:
        """Find a shard's gaps, and those that its plain key stands for.

        The latter are none, unless its manifest lists no gaps. Version 0.1.0 wrote such shards,
        and stored whatever it built on their gaps under the plain key.
        """

        def scan() -> list[Place]:
            return self._gaps_among(by_place(table_of(store, entry, ["place", "failure"])))

        if "gaps" in entry.facts:
            gaps, plain = entry.facts["gaps"], entry.facts.get("plain_gaps", [])
        else:
            gaps = plain = memoised(fingerprint("gaps", self.parser.name, entry.checksum), scan)
        return set(map(tuple, gaps)), set(map(tuple, plain))

    def _stored_gaps(self, store: Store) -> list[tuple[int, set[Place], set[Place]]]:
        """List `gaps_of` each stored shard that has any."""

        def scan() -> Iterator[tuple[int, set[Place], set[Place]]]:
            entries = self.stored(store) if self.read.is_indexed(store) else ()
            for shard, entry in enumerate(entries):
                with suppress(DamagedError):  # it is parsed again, as a missing shard is
                    if entry and any(gaps := self.gaps_of(store, entry)):
                        yield shard, *gaps

        return self.remembered(store, "gaps", lambda: list(scan()))

    def _gaps_among(self, rows: Mapping[Place, Row]) -> list[Place]:
        final = (None, "refused") if self.parser.refusals_are_final else (None,)
        return [place for place, row in rows.items() if row["failure"] not in final]


def row_of(parse: Annotation | Failure) -> Row:
    if isinstance(parse, str):
        return {"failure": parse}
    return {"columns": parse.to_columns(), "failure": None}


def _digest(gaps: set[Place]) -> str:
    return fingerprint(sorted(gaps))
