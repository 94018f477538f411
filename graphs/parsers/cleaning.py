"""Normalise a block's text for the parsers, and map their offsets back to the original."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from graphs.annotation import Annotation, ChainSpan
from graphs.blocks import paragraph_starts
from graphs.markup import replacements as markup_in
from graphs.tree import Word

PARAGRAPH_BREAK = "\n\n"

_TREEBANK_ESCAPES = {
    "-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}",
    "``": '"', "''": '"',
}  # fmt: skip
# spaCy takes "n’t" for punctuation, and so loses the negation.
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
# White space, controls, zero-width marks, lone surrogates, tags that tokenizers reserve, and the
# noises that the AMI and ICSI transcripts mark.
_NOISE = r"\{(?:comment|disfmarker|gap|nonvocalsound|pause|vocalsound)\}"
_GAP = rf"(?:[\s\x00-\x1f\x7f-\x9f\u200b\u2060\ufeff\ud800-\udfff]|</?s>|{_NOISE})+"
_IRREGULAR = re.compile(f"{_GAP}|(?ai:{'|'.join(_TREEBANK_ESCAPES)})")


@dataclass(frozen=True)
class CleanText:
    """Normalised text, with the original span of each character.

    One space separates words, one blank line separates paragraphs, and quotation marks are
    straight.
    """

    text: str
    starts: list[int]  # the span in the block that each character stands for
    ends: list[int]

    def source_span(self, start: int, end: int) -> tuple[int, int]:
        return self.starts[start], self.ends[end - 1]

    def replaced(self, replacements: Iterable[tuple[int, int, str]]) -> "CleanText":
        """Replace each of these spans with another text."""
        pieces: list[str] = []
        starts: list[int] = []
        ends: list[int] = []
        done = 0
        for start, end, piece in replacements:
            pieces += self.text[done:start], piece
            starts += self.starts[done:start] + [self.starts[start]] * len(piece)
            ends += self.ends[done:start] + [self.ends[end - 1]] * len(piece)
            done = end
        text = "".join(pieces) + self.text[done:]
        return CleanText(text, starts + self.starts[done:], ends + self.ends[done:])

    def annotation(
        self, sentences: list[list[Word]], mentions: Iterable[tuple[int, int, int, int]]
    ) -> Annotation:
        """Join parsed sentences into the block's annotation.

        Each mention is (sentence, start, end, chain), with `start` and `end` counting that
        sentence's words.
        """
        firsts = [0, *accumulate(map(len, sentences))]
        # The digest keeps the chains' labels distinct from those of other blocks.
        digest = hashlib.blake2s(self.text.encode(), digest_size=8).hexdigest()
        spans = [
            ChainSpan(firsts[sentence] + start, firsts[sentence] + end, f"{digest}:{chain}")
            for sentence, start, end, chain in mentions
        ]
        return Annotation.from_words([word for words in sentences for word in words], spans)


def clean(block: str) -> CleanText:
    cleaned = CleanText(block, list(range(len(block))), list(range(1, len(block) + 1)))
    cleaned = cleaned.replaced(markup_in(block))
    cleaned = cleaned.replaced(_irregularities(cleaned.text))
    return replace(cleaned, text=cleaned.text.rstrip().translate(_STRAIGHT_QUOTES))


def _irregularities(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the replacements that normalise white space, noise and treebank escapes."""
    paragraphs = paragraph_starts(text)
    for match in _IRREGULAR.finditer(text):
        start, end = match.span()
        piece = _TREEBANK_ESCAPES.get(match[0].lower(), " ")
        while piece.isspace() and paragraphs and paragraphs[0] <= end:
            piece = PARAGRAPH_BREAK
            del paragraphs[0]
        if piece.isspace() and start == 0:
            piece = ""
        if piece != match[0]:
            yield start, end, piece


def word_spans(token: str, start: int, forms: Sequence[str]) -> list[tuple[int, int]]:
    """Locate a token's words. Words that do not spell it ("wo", "not") each cover all of it."""
    if "".join(forms) != token:
        return [(start, start + len(token))] * len(forms)
    return list(pairwise(accumulate(map(len, forms), initial=start)))
