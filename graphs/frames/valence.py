"""Estimate which frame element a dependent fills, from the valence patterns of its target."""

from collections import defaultdict
from functools import lru_cache

from graphs.frames.counts import ANNOTATIONS, Counts
from graphs.frames.dependents import Dependent
from graphs.frames.index import FrameNet
from graphs.frames.matching import part_of

# Smoothing, in annotations: a unit's rates are pulled towards those of its frame, and a frame's
# towards those of all frames.
FRAME_WEIGHT = 8.0
GENERAL_WEIGHT = 8.0

# FrameNet shows how often a slot is filled, but not how often it is there and fills nothing. A
# phrase is taken to fill some element half the time when its slot is filled at this rate.
EVEN_RATES = {
    "itself": 0.5, "subject": 0.05, "passive subject": 0.002, "object": 0.02, "head": 0.1,
    "marked": 0.002, "adjective": 0.03, "compound": 0.02, "adverb": 0.05, "possessor": 0.01,
    "apposition": 0.03, "relative": 0.03, "number": 0.02, "noun phrase": 0.01, "clause": 0.005,
    "infinitive": 0.005, "participle": 0.02, "verb": 0.02, "indirect": 0.3,
}  # fmt: skip
_HINTS = {"DATE": ("Time", "Duration"), "TIME": ("Time", "Duration"), "GPE": ("Place",)}
HINT_WEIGHT = 10.0

Rates = dict[str, dict[int, float]]  # fillers per annotation, by slot and element


class Valence:
    def __init__(self, framenet: FrameNet, counts: Counts) -> None:
        self._framenet, self._counts = framenet, counts
        self._by_element = lru_cache(maxsize=None)(self._index)
        self.rates = lru_cache(maxsize=4096)(self._rates)

    def chances(self, unit: str, frame: int, dependent: Dependent) -> dict[int, float]:
        """Estimate the chance of each element. The remainder is the chance of filling none."""
        rates = self.rates(unit, frame).get(dependent.slot, {})
        if dependent.slot.startswith(("marked", "noun phrase", "adverb")):
            hinted = _HINTS.get(dependent.head.entity, ())
            rates = {
                element: rate * HINT_WEIGHT if self._framenet.names[element] in hinted else rate
                for element, rate in rates.items()
            }
        total = sum(rates.values())
        if dependent.slot == "itself":
            return rates
        total += EVEN_RATES[dependent.slot.partition(":")[0] if dependent.direct else "indirect"]
        return {element: rate / total for element, rate in rates.items()}

    def _rates(self, unit: str, frame: int) -> Rates:
        part, name = part_of(unit), self._framenet.names[frame]
        rates: Rates = {}
        contexts = part, f"{part} {name}", f"{unit} {name}"
        for context, weight in zip(contexts, (1.0, GENERAL_WEIGHT, FRAME_WEIGHT), strict=True):
            total = self._counts.get(f"valence {context}", {}).get(ANNOTATIONS, 0) + weight
            rates = {
                slot: {element: rate * weight / total for element, rate in elements.items()}
                for slot, elements in rates.items()
            }
            seen = self._by_element(context)
            for element in self._framenet.elements(frame):
                for slot, count in seen.get(self._framenet.names[element], ()):
                    elements = rates.setdefault(slot, {})
                    elements[element] = elements.get(element, 0.0) + count / total
        return rates

    def _index(self, context: str) -> dict[str, list[tuple[str, int]]]:
        slots = defaultdict(list)
        for outcome, count in self._counts.get(f"valence {context}", {}).items():
            slot, _, element = outcome.rpartition("=")
            slots[element].append((slot, count))
        return slots
