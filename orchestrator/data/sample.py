"""`sample`: the examples of a split with the lowest hashes, so a larger sample holds a smaller."""

import heapq
from collections.abc import Callable, Iterable, Iterator

from orchestrator.data.holdout import digest, source_digest
from orchestrator.data.rows import Row
from orchestrator.data.tally import Tally


def sampled(read: Callable[[Tally], Iterable[Row]], size: int, tally: Tally) -> Iterator[Row]:
    """Yield `size` rows in the order of the corpus. It reads twice, and holds no text."""
    draws = ((_draw(row), place) for place, row in enumerate(read(Tally())))
    places = {place for _, place in heapq.nsmallest(size, draws)}
    return (row for place, row in enumerate(read(tally)) if place in places)


def _draw(row: Row) -> int:
    """Hash the texts and not the id, which may be a row number that sorting would change."""
    references = " ".join(" ".join(row.example.summaries).lower().split())
    return digest(f"sample {source_digest(row.example)} {references}".encode())
