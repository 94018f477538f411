"""Bucketed features of the positions of words and spans in a dependency tree."""

import numpy as np

_STEPS = 5  # of a path up or down the tree; more count as the most
_BUCKETS = np.array([1, 2, 3, 4, 6, 9, 14, 22])
_LEVELS = len(_BUCKETS) + 1

PATHS = _STEPS**2
DISTANCES = 2 * _LEVELS
SHAPES = 4 * 4 * _LEVELS


def bucket(counts: np.ndarray) -> np.ndarray:
    return np.searchsorted(_BUCKETS, counts, side="right")


def distances(words: int, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Tell how far, and on which side of each target, each word is: [P, N]."""
    indices = np.arange(words)
    before, after = first[:, None] - indices, indices - last[:, None]
    return np.where(before > 0, _LEVELS + bucket(before), bucket(after))


def ancestry(heads: np.ndarray) -> np.ndarray:
    """Mark whether word j is word i or above it: [N, N]."""
    above = np.eye(len(heads), dtype=bool)
    words = reached = np.arange(len(heads))
    for _ in heads:
        rising = heads[reached] >= 0
        words, reached = words[rising], heads[reached[rising]]
        if not len(words):
            break
        above[words, reached] = True
    return above


def paths(above: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Count the steps up from each source and then down to each word: [P, N]."""
    depth, shared = above.sum(1), (above[sources, None] & above).sum(-1)
    up, down = depth[sources, None] - shared, depth - shared
    return np.minimum(up, _STEPS - 1) * _STEPS + np.minimum(down, _STEPS - 1)


def spans(heads: np.ndarray, above: np.ndarray) -> tuple[np.ndarray, ...]:
    """List every span's first, last and highest word, and its shape.

    The shape tells its length, how many pieces of the tree it holds, and how many it cuts off.
    """
    size = len(heads)
    first, last = np.triu_indices(size)
    ranks = np.where(np.tri(size, dtype=bool).T, above.sum(1) * size + np.arange(size), size**3)
    highest = np.minimum.accumulate(ranks, axis=1)[first, last] % size

    arcs = np.pad((heads[:, None] == np.arange(size)).cumsum(0).cumsum(1), (1, 0))
    end = last + 1
    within = arcs[end, end] - arcs[first, end] - arcs[end, first] + arcs[first, first]
    pieces, cut_off = end - first - within, arcs[size, end] - arcs[size, first] - within
    shape = ((np.clip(pieces, 1, 4) - 1) * 4 + np.minimum(cut_off, 3)) * _LEVELS + bucket(
        end - first
    )
    return first, last, highest, shape


def span_number(size: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Compute a span's index in the order of `spans`."""
    return first * size - first * (first + 1) // 2 + last
