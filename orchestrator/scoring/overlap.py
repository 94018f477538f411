"""What two token sequences share: n-grams, and longest common subsequences."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

Tokens = Sequence[str]


def ngrams(tokens: Tokens, n: int) -> Iterator[tuple[str, ...]]:
    return zip(*(tokens[start:] for start in range(n)), strict=False)


def lcs_length(reference: Tokens, summary: Tokens) -> int:
    return len(reference) - _lcs_columns(reference, summary)[-1].bit_count()


def union_lcs_length(reference: Sequence[Tokens], summary: Sequence[Tokens]) -> int:
    """Compute Lin's summary-level LCS over sentences, crediting a summary's token at most once."""
    matched = Counter(
        sentence[position]
        for sentence in reference
        for position in {p for other in summary for p in _lcs_positions(sentence, other)}
    )
    return (matched & Counter(chain.from_iterable(summary))).total()


def _lcs_columns(reference: Tokens, summary: Tokens) -> list[int]:
    """Fill the LCS table, one integer per column (Crochemore et al., 2001).

    Bit i of column j is set when reference[i] adds nothing to the LCS with summary[:j].
    """
    places: dict[str, int] = {}
    for position, token in enumerate(reference):
        places[token] = places.get(token, 0) | 1 << position
    column = every = (1 << len(reference)) - 1
    columns = [column]
    for token in summary:
        matches = column & places.get(token, 0)
        column = ((column + matches) | (column - matches)) & every
        columns.append(column)
    return columns


def _lcs_positions(reference: Tokens, summary: Tokens) -> Iterator[int]:
    """Trace back the longest subsequence that ROUGE-1.5.5 picks, of several."""
    columns = _lcs_columns(reference, summary)
    i, j = len(reference) - 1, len(summary)
    while i >= 0 and j > 0:
        if reference[i] == summary[j - 1]:
            yield i
            i, j = i - 1, j - 1
        elif columns[j] >> i & 1:
            i -= 1
        else:
            j -= 1
