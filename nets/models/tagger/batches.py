"""Collate the tagger's sentences. Words, candidates and spans are concatenated, not padded."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nets.devices import Tensors
from nets.models.tagger import syntax
from nets.models.tagger.examples import SCALE, UNKNOWN, Tagged

OVERLAPS = 5  # a span lies before its target, after it, on it exactly, around it, or across it


@dataclass(frozen=True)
class Words(Tensors):
    sentences: list[np.ndarray]  # the subwords of each
    subwords: Tensor  # [N], the index of each word's first subword
    syntax: Tensor  # [N, 2], tag and relation


@dataclass(frozen=True)
class Targets(Tensors):
    words: Tensor  # [C, 3], first, last and head
    priors: Tensor  # [C]
    kinds: Tensor  # [C, 2], buckets of length and of sightings
    answers: Tensor  # [C]
    candidates: Tensor  # [F], the index of each frame's candidate
    frames: Tensor  # [F]
    frame_priors: Tensor  # [F]
    frame_answers: Tensor  # [F]


@dataclass(frozen=True)
class Arguments(Tensors):
    frames: Tensor  # [P]
    heads: Tensor  # [P]
    lengths: Tensor  # [P]
    words: Tensor  # [P, L]
    places: Tensor  # [P, L, 3], each word's path and distance from the target, and its slot
    word_hints: Tensor  # [P, L, R]
    roles: Tensor  # [P, R, 3], label, name and coreness
    role_priors: Tensor  # [P, R]
    filled: Tensor  # [P, R], 1, 0 or UNKNOWN
    answers: Tensor  # [P, R], the span of a role that is filled
    owners: Tensor  # [Q], each span's predicate
    spans: Tensor  # [Q, 3], first, last and highest word, in the sentence
    shapes: Tensor  # [Q, 3], shape, overlap with the target, and slot
    span_hints: Tensor  # [Q, R]


@dataclass(frozen=True)
class TaggerBatch(Tensors):
    words: Words
    targets: Targets
    arguments: Arguments


def collate_words(examples: Sequence[Tagged]) -> Words:
    words = _joined(examples, "words", subword="subwords")
    sentences = [example.subwords["id"] for example in examples]
    return Words(sentences, _tensor(words["subword"]), _tensor(words["tag"], words["relation"]))


def collate_targets(examples: Sequence[Tagged]) -> Targets:
    candidates = _joined(examples, "candidates", first="words", last="words", head="words")
    senses = _joined(examples, "senses", candidate="candidates")
    first, last = candidates["first"], candidates["last"]
    return Targets(
        _tensor(first, last, candidates["head"]),
        _tensor(candidates["prior"]) / SCALE,
        _tensor(syntax.bucket(last - first), syntax.bucket(candidates["sightings"])),
        _tensor(candidates["answer"]),
        _tensor(senses["candidate"]),
        _tensor(senses["frame"]),
        _tensor(senses["prior"]) / SCALE,
        _tensor(senses["answer"]),
    )


def collate_arguments(examples: Sequence[Tagged]) -> Arguments:
    """Collate sentences that have at least one predicate between them."""
    predicates = _joined(examples, "predicates", head="words")
    roles = _joined(examples, "roles", predicate="predicates")
    phrases = _joined(examples, "phrases", predicate="predicates")
    hints = _joined(examples, "hints", phrase="phrases")
    sizes = np.array([len(example.words) for example in examples])
    counts = [len(example.predicates) for example in examples]
    lengths, offsets = np.repeat(sizes, counts), np.repeat(sizes.cumsum() - sizes, counts)
    span_counts = lengths * (lengths + 1) // 2
    longest, width = lengths.max(), roles["position"].max(initial=0) + 1

    def span_of(rows: np.ndarray) -> np.ndarray:
        owner = rows["predicate"]
        number = syntax.span_number(lengths[owner], rows["first"], rows["last"])
        return (span_counts.cumsum() - span_counts)[owner] + number

    def by_role(values: np.ndarray, fill: int = 0) -> np.ndarray:
        padded = np.full((len(predicates), width), fill)
        padded[roles["predicate"], roles["position"]] = values
        return padded

    parts = [_syntax(example, longest) for example in examples if len(example.predicates)]
    places, spans, shapes = map(np.concatenate, zip(*parts, strict=True))
    places[phrases["predicate"], phrases["head"], 2] = phrases["slot"]
    shapes[span_of(phrases), 2] = phrases["slot"]

    hinted, strength = phrases[hints["phrase"]], hints["prior"] / SCALE
    word_hints = np.zeros((len(predicates), longest, width), np.float32)
    span_hints = np.zeros((len(spans), width), np.float32)
    np.maximum.at(word_hints, (hinted["predicate"], hinted["head"], hints["position"]), strength)
    np.maximum.at(span_hints, (span_of(hinted), hints["position"]), strength)
    return Arguments(
        frames=_tensor(predicates["frame"]),
        heads=_tensor(predicates["head"]),
        lengths=_tensor(lengths),
        words=_tensor(offsets[:, None] + np.minimum(np.arange(longest), lengths[:, None] - 1)),
        places=_tensor(places),
        word_hints=_tensor(word_hints),
        roles=_tensor(by_role(roles["label"]), by_role(roles["name"]), by_role(roles["core"])),
        role_priors=_tensor(by_role(roles["prior"])) / SCALE,
        filled=_tensor(by_role(roles["filled"], UNKNOWN)),
        answers=_tensor(by_role(span_of(roles))),
        owners=_tensor(np.repeat(np.arange(len(predicates)), span_counts)),
        spans=_tensor(spans),
        shapes=_tensor(shapes),
        span_hints=_tensor(span_hints),
    )


def _syntax(example: Tagged, longest: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Make one sentence's rows of `places`, `spans` and `shapes`, with no slot filled in."""
    heads, targets = example.words["head"], example.predicates
    above, size = syntax.ancestry(heads), len(heads)
    places = np.zeros((len(targets), longest, 3), np.int64)
    places[:, :size, 0] = syntax.paths(above, targets["head"])
    places[:, :size, 1] = syntax.distances(size, targets["first"], targets["last"])

    first, last, highest, shape = syntax.spans(heads, above)
    start, end = targets["first"][:, None], targets["last"][:, None]
    cases = [last < start, first > end, (first == start) & (last == end)]
    overlap = np.select([*cases, (first <= start) & (last >= end)], range(4), OVERLAPS - 1).ravel()
    spans = np.tile(np.stack([first, last, highest], -1), (len(targets), 1))
    shapes = np.stack([np.tile(shape, len(targets)), overlap, np.zeros_like(overlap)], -1)
    return places, spans, shapes


def _joined(examples: Sequence[Tagged], name: str, **references: str) -> np.ndarray:
    """Concatenate one table of all examples, and shift the fields that index another table.

    `references` maps each such field to the name of that table.
    """
    tables = [getattr(example, name) for example in examples]
    joined = np.concatenate(tables)
    for field, other in references.items():
        sizes = np.array([len(getattr(example, other)) for example in examples])
        joined[field] += np.repeat(sizes.cumsum() - sizes, [len(table) for table in tables])
    return joined


def _tensor(*columns: np.ndarray) -> Tensor:
    return torch.from_numpy(np.stack(columns, -1) if columns[1:] else columns[0].copy())
