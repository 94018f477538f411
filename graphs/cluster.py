"""Join the parsed blocks of an example's documents (a cluster) into one list of words.

The list stops where the model's input is truncated.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from graphs.annotation import Annotation, ChainSpan
from graphs.markup import plain
from graphs.tree import Word, link


@dataclass(frozen=True)
class Document:
    """A document's whole text, its parsed blocks, and the point of truncation."""

    text: str
    blocks: list[tuple[int, Annotation]]  # each block's first character, and its parse
    cut: int  # the character at which the model's input ends


@dataclass(frozen=True)
class Cluster:
    """The documents of one example.

    Words and sentences are numbered through the whole cluster, and characters within a document.
    """

    texts: list[str]
    words: list[Word]
    spans: list[ChainSpan]  # the coreference mentions that the parser found


def read_cluster(documents: Sequence[Document]) -> Cluster:
    cluster = Cluster([document.text for document in documents], [], [])
    for number, document in enumerate(documents):
        for offset, block in document.blocks:
            _append_block(cluster, number, offset, block, document.cut)
    return cluster


def words_of(documents: Sequence[Document]) -> list[Word]:
    """List a cluster's parsed words, as far as the model reads."""
    return read_cluster(documents).words


def _append_block(cluster: Cluster, number: int, offset: int, block: Annotation, cut: int) -> None:
    kept = bisect_right(block.ends, cut - offset)
    text, first = cluster.texts[number], len(cluster.words)
    first_sentence = cluster.words[-1].sentence + 1 if cluster.words else 0
    words = [
        Word(
            first + i,
            offset + block.starts[i],
            offset + block.ends[i],
            plain(text[offset + block.starts[i] : offset + block.ends[i]]),
            block.lemmas[i],
            block.tags[i],
            block.features[i],
            block.entities[i],
            block.relations[i],
            first_sentence + block.sentences[i],
            number,
        )
        for i in range(kept)
    ]
    link(words, _heads_within(block.heads[:kept]))
    cluster.words.extend(words)
    cluster.spans.extend(
        ChainSpan(first + start, first + end, chain)
        for start, end, chain in block.spans
        if end <= kept
    )


def _heads_within(heads: list[int]) -> list[int]:
    """Replace each head that truncation removes with its last remaining dependent.

    If "the great prize" is truncated after "great", that word becomes the head of "the".
    """
    stand_ins = {head: word for word, head in enumerate(heads) if head >= len(heads)}
    heads = [stand_ins.get(head, head) for head in heads]
    return [-1 if head == word else head for word, head in enumerate(heads)]
