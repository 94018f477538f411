"""Split a text into paragraphs, and into the blocks that are parsed one at a time."""

import re
from bisect import bisect_right
from itertools import pairwise

MAX_BLOCK = 2500
MIN_BLOCK = 500
WIDEST_WRAP = 130  # no hard-wrapped text has longer lines

_LINE = re.compile(r"\S[^\n\r\f\u2028\u2029]*")
_BLANK_LINE = re.compile(r"\n\s*\n|\r[^\S\n]*\r|[\f\u2029]")
_LIST_ITEM = re.compile(r"(?:[-*+•‣◦▪#]+|\(?\d{1,2}[.)]|\(?[a-z]\))\s")
_VISIBLE = re.compile(r"\S")
_SPACE = re.compile(r"\s")
# A full stop after a short or dotted word may close an abbreviation ("Mr.", "U.S.").
_SENTENCE_END = re.compile(r"""(?:(?<=\w{5})\.|(?<=[\s)"”])\.|[!?。])["'”’)\]]*\s""")


def split_blocks(text: str) -> list[tuple[int, int]]:
    """Split a text into spans of at most MAX_BLOCK characters, with only white space left out.

    A block ends at a paragraph's end if it can, else at a sentence's, else at a word's.
    """
    paragraphs = paragraph_starts(text)
    length = len(text.rstrip())
    blocks: list[tuple[int, int]] = []
    end = 0
    while visible := _VISIBLE.search(text, end):
        start, end = visible.start(), length
        if end - start > MAX_BLOCK:
            latest = min(start + MAX_BLOCK, length - MIN_BLOCK)
            end = _best_end(text, paragraphs, start + MIN_BLOCK, latest)
        blocks.append((start, start + len(text[start:end].rstrip())))
    return blocks


def paragraph_starts(text: str) -> list[int]:
    """Find the start of each paragraph, heading or list item after the first.

    A hard-wrapped line does not start a paragraph.
    """
    runs: list[list[re.Match[str]]] = []
    for line in _LINE.finditer(text):
        if runs and not _BLANK_LINE.search(text, runs[-1][-1].end(), line.start()):
            runs[-1].append(line)
        else:
            runs.append([line])
    starts = []
    for lines in runs:
        width = max(len(line[0].rstrip()) for line in lines)
        starts.append(lines[0].start())
        starts += [
            line.start()
            for above, line in pairwise(lines)
            if not _is_wrapped(above[0].rstrip(), line[0], width)
        ]
    return starts[1:]


def _is_wrapped(above: str, line: str, width: int) -> bool:
    """Tell whether `line` continues the line above it, in text wrapped at about `width`."""
    if _LIST_ITEM.match(line) or len(above) > WIDEST_WRAP:
        return False
    first_word = line.split(maxsplit=1)[0]
    would_have_fitted = len(above) + len(first_word) < 0.75 * min(max(width, 40), 80)
    return first_word[0].islower() or not (would_have_fitted or len(line) > WIDEST_WRAP)


def _best_end(text: str, paragraphs: list[int], earliest: int, latest: int) -> int:
    before = bisect_right(paragraphs, latest)
    if before and paragraphs[before - 1] >= earliest:
        return paragraphs[before - 1]
    for pattern in (_SENTENCE_END, _SPACE):
        if matches := list(pattern.finditer(text, earliest, latest)):
            return matches[-1].end()
    return latest
