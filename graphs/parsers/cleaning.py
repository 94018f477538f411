"""A block as parsers like to read it, with the way back to its own characters."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from graphs.blocks import paragraph_starts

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
    """Words parted by one space, paragraphs by one blank line, and quotation marks straight."""

    text: str
    origins: list[int]  # where each character begins in the block, then the block's length

    def source_span(self, start: int, end: int) -> tuple[int, int]:
        return self.origins[start], self.origins[end]

    def chain_label(self, number: int) -> str:
        """A label that no chain of another block has."""
        return f"{hashlib.blake2s(self.text.encode(), digest_size=8).hexdigest()}:{number}"


def clean(block: str) -> CleanText:
    paragraphs = paragraph_starts(block)
    pieces: list[str] = []
    origins: list[int] = []
    done = 0
    for match in _IRREGULAR.finditer(block):
        start, end = match.span()
        piece = _TREEBANK_ESCAPES.get(match[0].lower(), " ")
        while piece.isspace() and paragraphs and paragraphs[0] <= end:
            piece = PARAGRAPH_BREAK
            del paragraphs[0]
        if piece.isspace() and start == 0:
            piece = ""
        pieces += block[done:start], piece
        origins += [*range(done, start), *[start] * len(piece)]
        done = end
    origins += range(done, len(block) + 1)
    text = "".join(pieces) + block[done:]
    return CleanText(text.rstrip().translate(_STRAIGHT_QUOTES), origins)


def word_spans(token: str, start: int, forms: Sequence[str]) -> list[tuple[int, int]]:
    """Where a token's words lie. Words that do not spell it ("wo", "not") each cover all of it."""
    if "".join(forms) != token:
        return [(start, start + len(token))] * len(forms)
    return list(pairwise(accumulate(map(len, forms), initial=start)))
