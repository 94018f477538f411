"""Hold out validation and test sets from a corpus that has none, by a seeded hash.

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
    """One split of a holdout: the examples whose `draw` lies within its `bounds`."""

    name: str
    holdout: Holdout

    def bounds(self, examples: Iterable[Example], corpus: str) -> tuple[float, float]:
        """Find this part's range of draws. Examples are read only until each part has one."""
        edges = [0, *self._inner_edges(examples, corpus), 2]  # every draw is below 2
        index = _PARTS.index(self.name)
        return edges[index], edges[index + 1]

    def _inner_edges(self, examples: Iterable[Example], corpus: str) -> list[float]:
        """Find the draws at which the test set and the validation set end."""
        shares = self.holdout
        edges = [shares.test, shares.test + shares.validation]
        needed = set(_PARTS) if shares.validation else {"test", "train"}
        draws, empty, units = set(), set(needed), "sources"
        for example in examples:
            if example.group:
                units = "groups"
            draw = self.draw(example)
            draws.add(draw)
            empty.discard(_PARTS[bisect_right(edges, draw)])
            if not empty:
                return edges

        # The corpus is so small that chance leaves a part empty, so it is divided by rank.
        if len(draws) < len(needed):
            raise InputError(
                f"{corpus} has {len(draws)} different {units}, too few to split. Give at "
                f"least {len(needed)}, or give data.test."
            )
        ranked, last = sorted(draws), len(draws) - 1
        min_validation = 1 if shares.validation else 0
        test_count = min(max(round(shares.test * len(ranked)), 1), last - min_validation)
        validation_count = max(round(shares.validation * len(ranked)), min_validation)
        return [ranked[test_count], ranked[min(test_count + validation_count, last)]]

    def draw(self, example: Example) -> float:
        """Hash an example to a number between 0 and 1."""
        if example.group:
            return digest(f"group {self.holdout.seed} {example.group}".encode()) / 2**64
        return source_digest(example, self.holdout.seed) / 2**64


def source_digest(example: Example, seed: int = 0) -> int:
    """Hash a source to 64 bits, ignoring letter case and white space."""
    words = " ".join(example.documents).lower().encode().split()
    return digest(b"%d " % seed + b"".join(words))


def digest(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8])
