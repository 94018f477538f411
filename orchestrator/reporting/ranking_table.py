"""The table of a human evaluation."""

from collections.abc import Sequence

from orchestrator.evaluation.labels import baseline_name, listing, signed
from orchestrator.evaluation.ranking.ratings import Rating, points
from orchestrator.reporting.table import Number, Table

SIGNIFICANCE = 0.01  # the paper's level


def ranking_table(ratings: Sequence[Rating], rankings: int) -> Table:
    rows = [
        {
            "System": baseline_name(rating.system),
            **{str(rank): Number(share) for rank, share in enumerate(rating.shares, 1)},
            "Rating": Number(rating.rating, mark="*" if _significant(rating) else ""),
            "p": None if rating.p_value is None else Number(rating.p_value, 4),
        }
        for rating in ratings
    ]
    scale = [signed(score, 0) for score in points(len(ratings))]
    note = (
        f"Shares of each rank in {rankings:,} rankings; 1 is best. Ranks score "
        f"{listing(scale, len(scale))}. * marks a rating below that of "
        f"{baseline_name(ratings[0].system)} by Welch's t-test, p < {SIGNIFICANCE}."
    )
    return Table("ranking", "Human ranking", rows, note=note)


def _significant(rating: Rating) -> bool:
    return rating.p_value is not None and rating.p_value < SIGNIFICANCE
