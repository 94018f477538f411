"""Ratings from human rankings, as in Table 6 of the BASS paper."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from scipy.stats import ttest_ind_from_stats


@dataclass(frozen=True)
class Ranking:
    """One annotator's ranks for one example. 1 is best, and ties are allowed."""

    example: int  # its number among those that were drawn
    ranks: dict[str, int]  # by system


@dataclass(frozen=True)
class Rating:
    system: str
    shares: list[float]  # of first places, second places and so on
    rating: float
    p_value: float | None  # against the best system; none for that one, or with nothing to test


def points(systems: int) -> list[int]:
    """List what each rank scores: 2, 1, −1 and −2 for four systems, and likewise for others."""
    half = systems // 2
    return [score for score in range(half, -half - 1, -1) if score or systems % 2]


def rate(rankings: Sequence[Ranking]) -> list[Rating]:
    """Rate the systems, the best first."""
    ranks = {name: [ranking.ranks[name] for ranking in rankings] for name in rankings[0].ranks}
    scale = dict(enumerate(points(len(ranks)), 1))
    ratings = {name: fmean(map(scale.__getitem__, given)) for name, given in ranks.items()}
    order = sorted(ratings, key=lambda name: (-ratings[name], name))

    # Annotators of one example judge the same texts, so the example is the unit of the test.
    by_example: dict[int, list[Ranking]] = defaultdict(list)
    for ranking in rankings:
        by_example[ranking.example].append(ranking)
    samples = {
        name: [
            fmean(scale[ranking.ranks[name]] for ranking in of_example)
            for of_example in by_example.values()
        ]
        for name in order
    }
    return [
        Rating(
            name,
            [ranks[name].count(rank) / len(rankings) for rank in scale],
            ratings[name],
            None if name == order[0] else _welch(samples[order[0]], samples[name]),
        )
        for name in order
    ]


def _welch(first: list[float], second: list[float]) -> float | None:
    if len(set(first)) == len(set(second)) == 1:
        return None
    moments = [x for sample in (first, second) for x in (fmean(sample), stdev(sample), len(sample))]
    return float(ttest_ind_from_stats(*moments, equal_var=False).pvalue)
