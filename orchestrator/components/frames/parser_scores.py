"""Score a frame parser as open-sesame is scored: each stage given gold input, and end to end."""

import time
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from graphs import Annotation
from graphs.frames import Evocation, FrameNet
from graphs.frames.interface import Spans
from graphs.frames.lexicon import Predicate
from graphs.frames.parser import LexiconParser, Reading
from graphs.frames.release import Sentence, Split
from orchestrator.components.frames.framenet import documents, framenet
from orchestrator.components.frames.gold import dependency_parses, gold_fillers, gold_predicate

NON_CORE_WEIGHT = 0.5

Weighted = Mapping[Hashable, float]  # predicted or gold items, with the points that each is worth


@dataclass
class Tally:
    """The running totals behind precision, recall and F1."""

    right: float = 0.0
    predicted: float = 0.0
    gold: float = 0.0

    def add(self, predicted: Weighted, gold: Weighted) -> None:
        self.right += sum(weight for item, weight in predicted.items() if item in gold)
        self.predicted += sum(predicted.values())
        self.gold += sum(gold.values())

    def scores(self) -> dict[str, float]:
        def percent(part: float, total: float) -> float:
            return 100 * part / total if total else 0.0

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
        evocations = reading.evocations(reading.predicates())
        seconds["frames"] += time.perf_counter() - started
        for stage, predicted, gold in comparisons(sentence, parse, reading, evocations):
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
    """List the sentences to score, without duplicate annotations.

    By convention, only `test` keeps targets whose elements were never annotated.
    """
    frames, sentences = framenet().frames, []
    for sentence in chain.from_iterable(documents(split)):
        # Reversed, so that the first of several duplicates is the one that is kept.
        distinct = {
            (annotated.unit, annotated.frame, annotated.target): annotated
            for annotated in reversed(sentence.annotations)
            if annotated.frame in frames and (annotated.finished or split == "test")
        }
        if distinct:
            sentences.append(replace(sentence, annotations=list(distinct.values())[::-1]))
    return sentences


def comparisons(
    sentence: Sentence, parse: Annotation, reading: Reading, predicted: Sequence[Evocation]
) -> Iterable[tuple[str, Weighted, Weighted]]:
    """Yield each stage's name, predicted items and gold items. All spans count characters."""
    index = reading.lexicon.framenet
    gold = [
        Evocation(index.frames[annotated.frame], annotated.target, gold_fillers(annotated, index))
        for annotated in sentence.annotations
    ]
    predicted = [_in_characters(evocation, parse) for evocation in predicted]
    yield "targets", _target_tokens(predicted, sentence), _target_tokens(gold, sentence)
    yield "end_to_end", _structures(predicted, sentence, index), _structures(gold, sentence, index)

    # Frames are scored given the gold targets, and arguments given the gold frames too.
    predicates = {
        number: predicate
        for number, annotated in enumerate(sentence.annotations)
        if (predicate := gold_predicate(annotated, reading.trees, index))
    }
    gold_frames = [(number, evocation.frame) for number, evocation in enumerate(gold)]
    yield "frames", _chosen_frames(reading, predicates), dict.fromkeys(gold_frames, 1)
    evocations = reading.evocations(list(predicates.values()))
    filled = [_in_characters(evocation, parse) for evocation in evocations]
    arguments = _arguments(zip(predicates, filled, strict=True), index)
    yield "arguments", arguments, _arguments(enumerate(gold), index)


def _chosen_frames(reading: Reading, predicates: Mapping[int, Predicate]) -> Weighted:
    """Let the parser choose a frame for each gold target that the lexicon has a sense for."""
    candidates = {}
    for number, predicate in predicates.items():
        candidate = reading.lexicon.given(predicate.tree, predicate.words, predicate.unit)
        if candidate.senses:
            candidates[number] = candidate
    weighed = zip(candidates, reading.weigh(list(candidates.values())), strict=True)
    return {(number, candidate.predicate().frame): 1 for number, candidate in weighed}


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
    return {token: 1 for evocation in evocations for token in _tokens(evocation.target, sentence)}


def _arguments(evocations: Iterable[tuple[Hashable, Evocation]], index: FrameNet) -> Weighted:
    """Weigh each element, which is right only if all its spans are."""
    return {
        (target, element, spans): 1 if index.core[element] else NON_CORE_WEIGHT
        for target, evocation in evocations
        for element, spans in evocation.elements.items()
    }


def _structures(evocations: Sequence[Evocation], sentence: Sentence, index: FrameNet) -> Weighted:
    """Give a point for each frame on its target, and the points of its elements."""
    by_target = [(_tokens(evocation.target, sentence), evocation) for evocation in evocations]
    return {
        **{(target, evocation.frame): 1 for target, evocation in by_target},
        **_arguments(by_target, index),
    }
