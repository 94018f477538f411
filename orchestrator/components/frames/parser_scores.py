"""Scoring a frame parser as open-sesame is scored: each stage given gold input, and end to end."""

import time
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from graphs import Annotation
from graphs.frames import Evocation, FrameNet
from graphs.frames.interface import Spans
from graphs.frames.parser import LexiconParser, Reading
from graphs.frames.release import Sentence, Split
from orchestrator.components.frames.framenet import documents, framenet
from orchestrator.components.frames.gold import dependency_parses, gold_fillers, gold_predicate

NON_CORE_WEIGHT = 0.5

Weighted = Mapping[Hashable, float]


@dataclass
class Tally:
    right: float = 0.0
    predicted: float = 0.0
    gold: float = 0.0

    def add(self, predicted: Weighted, gold: Weighted) -> None:
        self.right += sum(weight for item, weight in predicted.items() if item in gold)
        self.predicted += sum(predicted.values())
        self.gold += sum(gold.values())

    def scores(self) -> dict[str, float]:
        def percent(part: float, whole: float) -> float:
            return 100 * part / whole if whole else 0.0

        return {
            "precision": percent(self.right, self.predicted),
            "recall": percent(self.right, self.gold),
            "f1": percent(2 * self.right, self.predicted + self.gold),
        }


def evaluate(parser: LexiconParser, split: Split) -> dict[str, Any]:
    """Score a parser out of 100, and time it on each sentence as a block by itself."""
    sentences = scored_sentences(split)
    dependency_parses(sentences[:1])  # loading spaCy is not timed
    started = time.perf_counter()
    parses = dependency_parses(sentences)
    seconds = {"syntax": time.perf_counter() - started, "frames": 0.0}
    tallies: defaultdict[str, Tally] = defaultdict(Tally)
    for sentence, parse in zip(sentences, parses, strict=True):
        started = time.perf_counter()
        reading = parser.read(sentence.text, parse)
        found = reading.evocations(reading.predicates())
        seconds["frames"] += time.perf_counter() - started
        for stage, predicted, gold in comparisons(sentence, parse, reading, found):
            tallies[stage].add(predicted, gold)
    return {
        "split": split,
        "sentences": len(sentences),
        "annotations": sum(len(sentence.annotations) for sentence in sentences),
        "targets": tallies["targets"].scores(),
        "frame_accuracy": tallies["frames"].scores()["recall"],
        "arguments": tallies["arguments"].scores(),
        "end_to_end": tallies["end_to_end"].scores(),
        "sentences_per_second": len(sentences) / seconds["frames"],
        "sentences_per_second_with_syntax": len(sentences) / sum(seconds.values()),
    }


def scored_sentences(split: Split) -> list[Sentence]:
    """List the sentences. By convention only `test` keeps targets with unannotated elements."""
    frames, sentences = framenet().frames, []
    for sentence in (each for document in documents(split) for each in document):
        distinct = {
            (each.unit, each.frame, each.target): each
            for each in reversed(sentence.annotations)
            if each.frame in frames and (each.finished or split == "test")
        }
        if distinct:
            sentences.append(replace(sentence, annotations=list(distinct.values())[::-1]))
    return sentences


def comparisons(
    sentence: Sentence, parse: Annotation, reading: Reading, found: Sequence[Evocation]
) -> Iterable[tuple[str, Weighted, Weighted]]:
    """Yield what is predicted and what is right, for each stage. All spans are of characters."""
    index = reading.lexicon.framenet
    gold = [
        Evocation(index.frames[each.frame], each.target, gold_fillers(each, index))
        for each in sentence.annotations
    ]
    found = [_in_characters(each, parse) for each in found]
    yield "targets", _target_tokens(found, sentence), _target_tokens(gold, sentence)
    yield "end_to_end", _structures(found, sentence, index), _structures(gold, sentence, index)

    placed = (gold_predicate(each, reading.trees, index) for each in sentence.annotations)
    given = {number: predicate for number, predicate in enumerate(placed) if predicate}
    candidates = {n: reading.lexicon.given(p.tree, p.words, p.unit) for n, p in given.items()}
    known = {number: each for number, each in candidates.items() if each.senses}
    weighed = zip(known, reading.weigh(list(known.values())), strict=True)
    chosen = {(number, candidate.predicate().frame) for number, candidate in weighed}
    yield "frames", dict.fromkeys(chosen, 1), {(n, each.frame): 1 for n, each in enumerate(gold)}
    filled = [_in_characters(each, parse) for each in reading.evocations(list(given.values()))]
    predicted = _arguments(zip(given, filled, strict=True), index)
    yield "arguments", predicted, _arguments(enumerate(gold), index)


def _in_characters(evocation: Evocation, parse: Annotation) -> Evocation:
    def moved(spans: Spans) -> Spans:
        return tuple((parse.starts[start], parse.ends[end - 1]) for start, end in spans)

    frame, target, elements = evocation
    return Evocation(frame, moved(target), {label: moved(s) for label, s in elements.items()})


def _tokens(spans: Spans, sentence: Sentence) -> tuple[int, ...]:
    """Find which of FrameNet's own tokens the spans touch."""
    return tuple(
        number
        for number, (first, last, _) in enumerate(sentence.tokens)
        if any(start < last and first < end for start, end in spans)
    )


def _target_tokens(evocations: Sequence[Evocation], sentence: Sentence) -> Weighted:
    return {token: 1 for each in evocations for token in _tokens(each.target, sentence)}


def _arguments(evocations: Iterable[tuple[Hashable, Evocation]], index: FrameNet) -> Weighted:
    """Weigh each element, which is right only if all its spans are."""
    return {
        (target, element, spans): 1 if index.core[element] else NON_CORE_WEIGHT
        for target, evocation in evocations
        for element, spans in evocation.elements.items()
    }


def _structures(evocations: Sequence[Evocation], sentence: Sentence, index: FrameNet) -> Weighted:
    """Give a point for each frame on its target, and the points of its elements."""
    placed = [(_tokens(each.target, sentence), each) for each in evocations]
    return {**{(target, each.frame): 1 for target, each in placed}, **_arguments(placed, index)}
