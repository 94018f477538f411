"""What two token sequences share: n-grams, and longest common subsequences."""

from collections import Counter, deque
from collections.abc import Generator, Iterator, Sequence
from itertools import chain

Tokens = Sequence[str]
STRIP = 4096  # rows of the LCS table that are held at once


def ngrams(tokens: Tokens, n: int) -> Iterator[tuple[str, ...]]:
    return zip(*(tokens[start:] for start in range(n)), strict=False)


def lcs_length(reference: Tokens, summary: Tokens) -> int:
    return _sweep(reference, summary, bytearray(len(summary)))


def union_lcs_length(reference: Sequence[Tokens], summary: Sequence[Tokens]) -> int:
    """Compute Lin's summary-level LCS over sentences, crediting a summary's token at most once."""
    matched = Counter(
        sentence[position]
        for sentence in reference
        for position in {
            position
            for other in summary
            for position in _lcs_positions(sentence, other, bytes(len(other)))
        }
    )
    return (matched & Counter(chain.from_iterable(summary))).total()


def _lcs_columns(strip: Tokens, summary: Tokens, carries: bytearray) -> Iterator[int]:
    """Fill a strip of the LCS table, one integer per column (Crochemore et al., 2001).

    Bit i of column j is set when strip[i] adds nothing to the LCS with summary[:j]. `carries` holds
    each column's carry from the strip before, and is updated for the next.
    """
    position_masks: dict[str, int] = {}
    for position, token in enumerate(strip):
        position_masks[token] = position_masks.get(token, 0) | 1 << position
    column = all_rows = (1 << len(strip)) - 1
    yield column
    for j, token in enumerate(summary):
        if token in position_masks or carries[j]:
            matches = column & position_masks.get(token, 0)
            total = column + (matches + 1 if carries[j] else matches)
            column, carries[j] = (total | (column ^ matches)) & all_rows, total > all_rows
        yield column


def _sweep(rows: Tokens, summary: Tokens, carries: bytearray) -> int:
    """Fill these rows of the table, updating `carries`, and count what they add to the LCS."""
    strips = (rows[start : start + STRIP] for start in range(0, len(rows), STRIP))
    last_columns = (deque(_lcs_columns(strip, summary, carries), maxlen=1)[0] for strip in strips)
    return len(rows) - sum(column.bit_count() for column in last_columns)


def _lcs_positions(
    rows: Tokens, summary: Tokens, carries: bytes, first: int = 0
) -> Generator[int, None, int]:
    """Yield the reference's positions in the LCS, breaking ties as ROUGE-1.5.5 does.

    `rows` is the reference from position `first`. Returns the column where the path leaves them.
    A long reference is halved, as by Hirschberg (1975), so that memory holds one strip.
    """
    if len(rows) > STRIP:
        half, halfway = len(rows) // 2, bytearray(carries)
        _sweep(rows[:half], summary, halfway)
        j = yield from _lcs_positions(rows[half:], summary, bytes(halfway), first + half)
        return (yield from _lcs_positions(rows[:half], summary[:j], carries, first))
    columns = list(_lcs_columns(rows, summary, bytearray(carries)))
    i, j = len(rows) - 1, len(summary)
    while i >= 0 and j > 0:
        if rows[i] == summary[j - 1]:
            yield first + i
            i, j = i - 1, j - 1
        elif columns[j] >> i & 1:
            i -= 1
        else:
            j -= 1
    return j
