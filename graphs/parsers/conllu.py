"""A parser that looks up each block's text in CoNLL-U files that were annotated elsewhere.

Texts are compared by their letters: what `clean` keeps of them, less white space. Each sentence's
letters are chopped into short pieces, and only a checksum of each piece stays in memory.
"""

import json
import tempfile
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path
from zlib import crc32

import numpy as np

from graphs.annotation import Annotation
from graphs.parsers.cleaning import clean
from graphs.parsers.dialects import LabelCounts
from graphs.parsers.interface import ParserError, ParserSettings
from graphs.parsers.treebank import TreebankDocument, read_treebank

PIECE_LETTERS = 32
MAX_CANDIDATES = 50
SAMPLED_DOCUMENTS = 100


class ConlluParser:
    def __init__(self, settings: ParserSettings) -> None:
        self._coreference = settings.coreference
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115 (open until `close`)
        try:
            self._keys, self._offsets = self._index(settings.model)
        except ParserError:
            self.close()
            raise

    def parse(self, texts: Sequence[str]) -> list[Annotation | None]:
        return [self._find(text) for text in texts]

    def close(self) -> None:
        self._spool.close()

    def _index(self, model: str) -> tuple[np.ndarray, np.ndarray]:
        """Spool the documents. Return the sorted checksums, and each one's offset in the spool."""
        keys, offsets, has_chains = array("I"), array("Q"), False
        for document in (document for file in _files(model) for document in read_treebank(file)):
            letters, annotation = _in_letters(document)
            pieces = set(_checksums(_pieces(letters, annotation)))
            keys.extend(pieces)
            offsets.extend([self._spool.tell()] * len(pieces))
            self._spool.write(json.dumps([letters, annotation.to_columns()]).encode() + b"\n")
            has_chains |= bool(annotation.mention_chains)
        if not keys:
            raise ParserError(f"{model} holds no sentences. Give the corpus's CoNLL-U files.")
        if self._coreference and not has_chains:
            raise ParserError(
                f"{model} has no Entity= or coref_chains= with chains' ids in its MISC column. If "
                "`# global.Entity` should name their field as eid, add it. Otherwise set "
                "graph.coref to sieve."
            )
        order = np.argsort(keys, kind="stable")
        return np.asarray(keys)[order], np.asarray(offsets)[order]

    def _find(self, block: str) -> Annotation | None:
        letters, spans = _letters(block)
        if not letters:
            return Annotation.from_words([])
        for offset in islice(self._candidates(letters), MAX_CANDIDATES):
            self._spool.seek(offset)
            document, columns = json.loads(self._spool.readline())
            annotation = Annotation.from_columns(columns)
            if (start := _locate(letters, document, annotation)) is not None:
                return self._excerpt(annotation, start, spans)
        return None

    def _candidates(self, letters: str) -> Iterator[int]:
        """Yield the spool offsets of the documents that share a piece with the block.

        Long pieces come first, and among those the rare ones.
        """
        windows = [letters[i : i + PIECE_LETTERS] for i in range(len(letters) - PIECE_LETTERS + 1)]
        openings = [
            letters[:length] for length in range(min(len(letters), PIECE_LETTERS - 1), 0, -1)
        ]
        seen = set()
        for pieces in (windows, *([opening] for opening in openings)):
            keys = np.fromiter(_checksums(pieces), np.uint32)
            lows, highs = self._keys.searchsorted(keys), self._keys.searchsorted(keys, "right")
            for i in np.argsort(highs - lows, kind="stable"):
                for offset in map(int, self._offsets[lows[i] : highs[i]]):
                    if offset not in seen:
                        seen.add(offset)
                        yield offset

    def _excerpt(self, parse: Annotation, start: int, spans: list[tuple[int, int]]) -> Annotation:
        """Extract the block's words from its document's parse, with offsets into the block."""
        low, high = bisect_left(parse.starts, start), bisect_left(parse.starts, start + len(spans))
        mentions = [s for s in parse.spans if self._coreference and low <= s.start < s.end <= high]
        return Annotation(
            starts=[spans[letter - start][0] for letter in parse.starts[low:high]],
            ends=[spans[min(end - start, len(spans)) - 1][1] for end in parse.ends[low:high]],
            sentences=[number - parse.sentences[low] for number in parse.sentences[low:high]],
            lemmas=parse.lemmas[low:high],
            tags=parse.tags[low:high],
            features=parse.features[low:high],
            entities=parse.entities[low:high],
            heads=[head - low if low <= head < high else -1 for head in parse.heads[low:high]],
            relations=parse.relations[low:high],
            mention_starts=[mention.start - low for mention in mentions],
            mention_ends=[mention.end - low for mention in mentions],
            mention_chains=[mention.chain for mention in mentions],
        )


def is_dialect(model: str, *, coreference: bool) -> bool:
    """Tell whether the first documents depart from UD v2 or, if chains are used, from CorefUD."""
    with suppress(ParserError):  # loading the parser reports it
        documents = (document for file in _files(model) for document in read_treebank(file))
        return any(
            document.is_converted
            or (coreference and not document.is_corefud)
            or LabelCounts().add(document.annotation).problem()
            for document in islice(documents, SAMPLED_DOCUMENTS)
        )
    return False


def _files(model: str) -> list[Path]:
    path = Path(model)
    if not model or not path.exists():
        raise ParserError(f"No CoNLL-U at {model!r}. Give a .conllu file, or a folder of them.")
    if path.is_dir():
        return sorted([*path.rglob("*.conllu"), *path.rglob("*.conllu.gz")])
    return [path]


def _letters(text: str) -> tuple[str, list[tuple[int, int]]]:
    """Extract the text's letters, and the span of each in the text."""
    cleaned = clean(text)
    kept = [i for i, character in enumerate(cleaned.text) if not character.isspace()]
    return "".join(cleaned.text.split()), [cleaned.source_span(i, i + 1) for i in kept]


def _in_letters(document: TreebankDocument) -> tuple[str, Annotation]:
    """Recount the offsets of the document's words in letters."""
    letters, spans = _letters(document.text)
    origins = [start for start, _ in spans]
    starts = [bisect_left(origins, start) for start in document.annotation.starts]
    ends = [bisect_left(origins, end) for end in document.annotation.ends]
    # A token of no letters, such as "</s>", shares the letter that follows it.
    ends = [max(end, start + 1) for start, end in zip(starts, ends, strict=True)]
    return letters, replace(document.annotation, starts=starts, ends=ends)


def _sentence_starts(annotation: Annotation) -> list[int]:
    firsts = dict(zip(reversed(annotation.sentences), reversed(annotation.starts), strict=True))
    return sorted(firsts.values())


def _pieces(letters: str, annotation: Annotation) -> Iterator[str]:
    for start, end in pairwise([*_sentence_starts(annotation), len(letters)]):
        for piece in range(start, end, PIECE_LETTERS):
            yield letters[piece : min(piece + PIECE_LETTERS, end)]


def _checksums(pieces: Iterable[str]) -> Iterator[int]:
    return (crc32(piece.encode()) for piece in pieces)


def _locate(letters: str, document: str, annotation: Annotation) -> int | None:
    """Find the block's offset in the document: at a sentence's start if possible, else a word's."""
    starts = (*_sentence_starts(annotation), *annotation.starts)
    return next((start for start in starts if document.startswith(letters, start)), None)
