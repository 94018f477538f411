"""How abstractive a summary is: the share of its n-grams that its source lacks."""

import re
from collections.abc import Sequence

from orchestrator.scoring.overlap import ngrams

ORDERS = (1, 2, 3, 4)

_WORD = re.compile(r"\w+")


def novel_ngrams(summary: str, documents: Sequence[str]) -> dict[str, float]:
    """Percentages of distinct n-grams. A summary too short to have any has none that is novel."""
    words, *sources = (_WORD.findall(text.casefold()) for text in (summary, *documents))
    shares = {}
    for n in ORDERS:
        written = set(ngrams(words, n))
        novel = written.difference(*(ngrams(source, n) for source in sources))
        shares[f"novel_{n}grams"] = 100 * len(novel) / len(written) if written else 0.0
    return shares
