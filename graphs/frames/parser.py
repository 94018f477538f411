"""The lexicon-based frame parser, in three stages: targets, their frames, and their elements."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from graphs.annotation import Annotation
from graphs.frames.dependents import Tree, read_trees
from graphs.frames.index import FrameNet
from graphs.frames.interface import Evocation, Frames, Spans
from graphs.frames.lexicon import Candidate, Lexicon, Predicate


class Proposal(NamedTuple):
    """A phrase that may fill a frame element."""

    chance: float
    element: int
    spans: Spans


class Reading:
    """The frame parse of one block. A trained parser overrides `weigh` and `propose`."""

    target_threshold = 0.4
    element_threshold = 0.4

    def __init__(self, lexicon: Lexicon, trees: list[Tree]) -> None:
        self.lexicon, self.trees = lexicon, trees

    def weigh(self, candidates: list[Candidate]) -> list[Candidate]:
        """Rescore the candidates and their senses in context. The lexicon alone changes nothing."""
        return candidates

    def propose(self, predicates: list[Predicate]) -> list[list[Proposal]]:
        """List the possible fillers of each predicate's elements."""
        return [
            [
                Proposal(chance, element, dependent.spans)
                for dependent, chances in self.lexicon.fillers(predicate)
                for element, chance in chances.items()
            ]
            for predicate in predicates
        ]

    def predicates(self) -> list[Predicate]:
        """Choose the likeliest targets that share no word, in text order."""
        candidates = [c for tree in self.trees for c in self.lexicon.candidates(tree)]
        likely = [c for c in self.weigh(candidates) if c.chance > self.target_threshold]
        chosen, taken = [], set[int]()
        for candidate in sorted(likely, key=lambda c: (-len(c.words), -c.chance)):
            words = [candidate.tree.first + word for word in candidate.words]
            if taken.isdisjoint(words):
                taken.update(words)
                chosen.append(candidate.predicate())
        return sorted(chosen, key=lambda predicate: predicate.tree.first + predicate.words[0])

    def evocations(self, predicates: list[Predicate]) -> list[Evocation]:
        """Choose the fillers of each predicate's elements."""
        evocations, proposed = [], self.propose(predicates)
        for (tree, words, _, frame), proposals in zip(predicates, proposed, strict=True):
            fillers = best_fillers(p for p in proposals if p.chance > self.element_threshold)
            elements = {element: tree.in_block(spans) for element, spans in fillers.items()}
            evocations.append(Evocation(frame, tree.in_block(runs(words)), elements))
        return evocations


class LexiconParser:
    def __init__(self, framenet: FrameNet) -> None:
        self.lexicon = Lexicon(framenet)

    def read(self, text: str, parse: Annotation) -> Reading:
        return Reading(self.lexicon, read_trees(text, parse))

    def parse(self, texts: Sequence[str], parses: Sequence[Annotation]) -> list[Frames]:
        readings = (self.read(text, parse) for text, parse in zip(texts, parses, strict=True))
        return [Frames(reading.evocations(reading.predicates())) for reading in readings]


def best_fillers(proposals: Iterable[Proposal]) -> dict[int, Spans]:
    """Fill each element once and use each word once, likeliest first. Return them in text order."""
    fillers: dict[int, Spans] = {}
    taken: set[int] = set()
    for _, element, spans in sorted(proposals, reverse=True):
        words = [word for start, end in spans for word in range(start, end)]
        if element not in fillers and taken.isdisjoint(words):
            fillers[element] = spans
            taken.update(words)
    return dict(sorted(fillers.items(), key=lambda filler: filler[1]))


def runs(words: Sequence[int]) -> Spans:
    """Group consecutive word indices into spans."""
    groups = (list(run) for _, run in groupby(enumerate(words), lambda pair: pair[1] - pair[0]))
    return tuple((run[0][1], run[-1][1] + 1) for run in groups)
