"""The parse of one block of text, in the columnar form that is cached."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args, get_type_hints

from graphs.tree import Word

# Increase when blocks or any parser's annotations change.
ANNOTATION_VERSION = 3


class ChainSpan(NamedTuple):
    """A mention found by a parser: the words `start:end`, and its chain's label."""

    start: int
    end: int
    chain: str


@dataclass(frozen=True)
class Annotation:
    """Universal Dependencies words, with characters, words and sentences counted from 0."""

    starts: list[int]
    ends: list[int]
    sentences: list[int]
    lemmas: list[str]
    tags: list[str]
    features: list[str]
    entities: list[str]
    heads: list[int]  # -1 for a root
    relations: list[str]
    mention_starts: list[int]
    mention_ends: list[int]
    mention_chains: list[str]  # equal labels are one chain, also in different blocks

    @classmethod
    def from_words(cls, words: Sequence[Word], spans: Iterable[ChainSpan] = ()) -> "Annotation":
        """Flatten words into columns. A word whose head is not among `words` becomes a root."""
        positions: dict[Word | None, int] = {word: position for position, word in enumerate(words)}
        mentions = sorted(spans)
        return cls(
            starts=[word.start for word in words],
            ends=[word.end for word in words],
            sentences=[word.sentence - words[0].sentence for word in words],
            lemmas=[word.lemma for word in words],
            tags=[word.tag for word in words],
            features=[word.features for word in words],
            entities=[word.entity for word in words],
            heads=[positions.get(word.head, -1) for word in words],
            relations=[word.relation for word in words],
            mention_starts=[span.start for span in mentions],
            mention_ends=[span.end for span in mentions],
            mention_chains=[span.chain for span in mentions],
        )

    @classmethod
    def from_columns(cls, columns: Mapping[str, Sequence[Any]]) -> "Annotation":
        return cls(**{name: list(columns[name]) for name in ANNOTATION_COLUMNS})

    def to_columns(self) -> dict[str, list[Any]]:
        return {name: getattr(self, name) for name in ANNOTATION_COLUMNS}

    @property
    def spans(self) -> list[ChainSpan]:
        return list(map(ChainSpan, self.mention_starts, self.mention_ends, self.mention_chains))


# The type of each column's items.
ANNOTATION_COLUMNS = {name: get_args(hint)[0] for name, hint in get_type_hints(Annotation).items()}
