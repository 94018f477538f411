"""Splits for a corpus that has none, by a seeded hash of each source.

An example's split depends on its group alone, or on its source if it has none. So it stays put when
rows are added or sorted, and a group never lies on both sides.
"""

import hashlib
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass

from orchestrator.config.data import Holdout
from orchestrator.data.example import Example
from orchestrator.errors import InputError

_PARTS = ("test", "validation", "train")


@dataclass(frozen=True)
class Part:
    name: str
    holdout: Holdout

    def span(self, examples: Iterable[Example], corpus: str) -> tuple[float, float]:
        """Find the range of draws that is this part's, reading until each part has an example."""
        shares = self.holdout
        edges = [shares.test, shares.test + shares.validation]
        parts = {0, 1, 2} if shares.validation else {0, 2}
        draws, empty, units = set(), set(parts), "sources"
        for example in examples:
            units = "groups" if example.group else units
            draws.add(draw := self.draw(example))
            empty.discard(bisect_right(edges, draw))
            if not empty:
                break
        else:  # the corpus is so small that chance leaves a part empty: cut it by rank
            if len(draws) < len(parts):
                raise InputError(
                    f"{corpus} has {len(draws)} different {units}, too few to split. Give at "
                    f"least {len(parts)}, or give data.test."
                )
            ranked, held = sorted(draws), len(parts) - 2
            tests = min(max(round(shares.test * len(ranked)), 1), len(ranked) - 1 - held)
            checks = max(round(shares.validation * len(ranked)), held)
            edges = [ranked[tests], ranked[min(tests + checks, len(ranked) - 1)]]
        index = _PARTS.index(self.name)
        return [0, *edges][index], [*edges, 2][index]

    def draw(self, example: Example) -> float:
        if example.group:
            return digest(f"group {self.holdout.seed} {example.group}".encode()) / 2**64
        return source_digest(example, self.holdout.seed) / 2**64


def source_digest(example: Example, seed: int = 0) -> int:
    """Hash a source to 64 bits, ignoring letter case and white space."""
    words = " ".join(example.documents).lower().encode().split()
    return digest(b"%d " % seed + b"".join(words))


def digest(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8])
