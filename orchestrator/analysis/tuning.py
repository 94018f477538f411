"""What tuning chose, in plain words."""

from orchestrator.analysis.names import listing, metric_name, point_text
from orchestrator.results.schema import Results


def choices(results: Results) -> list[str]:
    """Write a sentence for each variant that was tuned."""
    return [
        f"Tuning chose {point_text(results.best[variant])} for {variant}, the best of "
        f"{len(search.candidates)} by validation {metric_name(search.objective)}."
        for variant, search in results.searches.items()
    ]


def edge_warnings(results: Results) -> list[str]:
    return [
        f"{variant}: the best {listing(search.at_edge)} is at the edge of its range, so a better "
        "value may lie beyond it. Widen sweep.tune.space."
        for variant, search in results.searches.items()
        if search.at_edge
    ]
