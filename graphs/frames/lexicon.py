"""Estimate a sentence's targets, frames and fillers from FrameNet's lexical units and counts."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from graphs.frames.counts import Counts
from graphs.frames.dependents import Dependent, Tree
from graphs.frames.index import FrameNet
from graphs.frames.matching import Match, Matcher, Token, part_of
from graphs.frames.valence import Valence
from graphs.tree import Word

# Smoothing: a word's estimate counts its part of speech's rate as this many occurrences.
PART_WEIGHT = 1.5
# A unit's weight is its count in running text plus a little that grows with its exemplars.
UNSEEN_WEIGHT, EXEMPLAR_WEIGHT = 0.1, 0.1
OTHER_PART_WEIGHT = 0.02

_PARTS = {
    "VERB": "v", "AUX": "v", "NOUN": "n", "PROPN": "name", "ADJ": "a", "ADV": "adv",
    "ADP": "prep", "SCONJ": "prep", "NUM": "num",
}  # fmt: skip


class Sense(NamedTuple):
    """A frame that a candidate may evoke, through one lexical unit."""

    unit: str
    frame: int
    chance: float


class Candidate(NamedTuple):
    """Words that may be a target."""

    tree: Tree
    words: tuple[int, ...]
    chance: float
    sightings: int  # its occurrences in the annotated text that `chance` is estimated from
    senses: list[Sense]

    def predicate(self) -> "Predicate":
        best = max(self.senses, key=lambda sense: sense.chance)
        return Predicate(self.tree, self.words, best.unit, best.frame)


class Predicate(NamedTuple):
    """A target whose frame is settled."""

    tree: Tree
    words: tuple[int, ...]
    unit: str
    frame: int


class Lexicon:
    """Proposes targets, frames and fillers, with probabilities estimated from counts."""

    def __init__(self, framenet: FrameNet) -> None:
        self.framenet = framenet
        self.matcher = Matcher(framenet.units, framenet.lemmas)
        self.use(framenet.counts)

    def use(self, counts: Counts) -> None:
        """Estimate from these counts instead of the index's own."""
        self._counts, self.valence = counts, Valence(self.framenet, counts)

    def candidates(self, tree: Tree) -> list[Candidate]:
        """List the words that match a lexical unit, with the chance that each is a target."""
        candidates = []
        for match in self._matches(tree):
            word_counts = self._counts.get(f"word {match.key}", {})
            class_counts = self._counts.get(f"word {match.kind}", {})
            rate = (class_counts.get("target", 0) + 1) / (class_counts.get("seen", 0) + 2)
            seen = word_counts.get("seen", 0)
            chance = (word_counts.get("target", 0) + PART_WEIGHT * rate) / (seen + PART_WEIGHT)
            candidates.append(Candidate(tree, match.words, chance, seen, self._senses(match)))
        return candidates

    def given(self, tree: Tree, words: tuple[int, ...], unit: str) -> Candidate:
        """Make a candidate of a target that is known, given the name of its lexical unit."""
        return Candidate(tree, words, 1.0, 0, self._senses(Match(words, part_of(unit), [unit])))

    def fillers(self, predicate: Predicate) -> list[tuple[Dependent, dict[int, float]]]:
        """List each phrase that may fill an element, and the chance that it fills each."""
        return [
            (dependent, self.valence.chances(predicate.unit, predicate.frame, dependent))
            for dependent in predicate.tree.dependents(predicate.words)
        ]

    def _matches(self, tree: Tree) -> Iterator[Match]:
        tokens = [Token(word.form, word.lemma, _part(word)) for word in tree.words]
        yield from self.matcher.matches(tokens)
        for word in tree.words:
            verb = word.head
            if word.relation != "compound:prt" or verb is None or word.index <= verb.index + 1:
                continue
            if match := self.matcher.match_separated(tokens, verb.index, word.index):
                yield match

    def _senses(self, match: Match) -> list[Sense]:
        senses: dict[int, Sense] = {}
        for unit in match.units:
            for frame in self.framenet.units.get(unit, ()):
                seen = self._counts.get(f"unit {unit} {self.framenet.names[frame]}", {})
                weight = seen.get("text", 0) + UNSEEN_WEIGHT
                weight += EXEMPLAR_WEIGHT * math.log1p(seen.get("exemplar", 0))
                weight *= 1 if match.agrees(unit) else OTHER_PART_WEIGHT
                first = senses.get(frame, Sense(unit, frame, 0))
                senses[frame] = first._replace(chance=first.chance + weight)
        total = sum(sense.chance for sense in senses.values())
        return [sense._replace(chance=sense.chance / total) for sense in senses.values()]


def _part(word: Word) -> str:
    return "prep" if word.lower == "to" else _PARTS.get(word.tag, "other")
