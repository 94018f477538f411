"""The CoNLL coreference score: the mean F1 of MUC, B³ and CEAF-e, pooled over documents."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment


class Span(NamedTuple):
    """A mention in characters: where its head word starts, and its own extent."""

    head: int
    start: int
    end: int


Chains = list[list[Span]]


def conll_scores(documents: Iterable[tuple[Chains, Chains]]) -> dict[str, float]:
    """Score each document's predicted chains against gold, from 0 to 100, without singletons."""
    totals = np.zeros((3, 4))
    for gold, predicted in documents:
        gold, predicted = (
            [chain for chain in side if len(chain) > 1] for side in (gold, predicted)
        )
        totals += _counts(gold, predicted)
    scores = [f1(*row) for row in totals]
    return dict(zip(("muc", "b_cubed", "ceaf_e", "conll"), (*scores, sum(scores) / 3), strict=True))


def f1(recalled: float, gold: float, precise: float, predicted: float) -> float:
    if not recalled or not precise:
        return 0.0
    return float(200 / (gold / recalled + predicted / precise))


def _counts(gold: Chains, predicted: Chains) -> np.ndarray:
    """Count, for each metric, the numerator and denominator of recall and then of precision."""
    shared = np.zeros((len(gold), len(predicted)))
    for chains, count in _shared_mentions(gold, predicted).items():
        shared[chains] = count
    gold_sizes, predicted_sizes = (np.array([len(c) for c in side]) for side in (gold, predicted))
    links = np.maximum(shared - 1, 0).sum()
    similarity = 2 * shared / np.add.outer(gold_sizes, predicted_sizes)
    aligned = similarity[linear_sum_assignment(similarity, maximize=True)].sum()
    recalled = ((shared**2).sum(axis=1) / gold_sizes).sum()
    precise = ((shared**2).sum(axis=0) / predicted_sizes).sum()
    return np.array(
        [
            [links, (gold_sizes - 1).sum(), links, (predicted_sizes - 1).sum()],
            [recalled, gold_sizes.sum(), precise, predicted_sizes.sum()],
            [aligned, len(gold), aligned, len(predicted)],
        ]
    )


def _shared_mentions(gold: Chains, predicted: Chains) -> Counter[tuple[int, int]]:
    """Match mentions one to one by head. Where several have one head, the closest extents pair."""
    by_head: dict[int, list[tuple[int, Span]]] = {}
    for chain, spans in enumerate(gold):
        for span in spans:
            by_head.setdefault(span.head, []).append((chain, span))
    pairs = sorted(
        (
            abs(key.start - span.start) + abs(key.end - span.end),
            (gold_chain, key),
            (predicted_chain, span),
        )
        for predicted_chain, spans in enumerate(predicted)
        for span in spans
        for gold_chain, key in by_head.get(span.head, ())
    )
    shared: Counter[tuple[int, int]] = Counter()
    matched_gold, matched_predicted = set(), set()
    for _, key, response in pairs:
        if key not in matched_gold and response not in matched_predicted:
            matched_gold.add(key)
            matched_predicted.add(response)
            shared[key[0], response[0]] += 1
    return shared
