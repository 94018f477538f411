"""What tuning chose, in plain words."""

from collections import defaultdict

from orchestrator.evaluation.labels import listing, metric_name
from orchestrator.evaluation.results.points import point_text
from orchestrator.evaluation.results.schema import Results


def choices(results: Results) -> list[str]:
    """Write a sentence for each choice, with the variants that made it."""
    variants = defaultdict[tuple[str, int, str], list[str]](list)
    for variant, search in results.searches.items():
        chosen = point_text(results.best[variant])
        variants[chosen, len(search.candidates), search.objective].append(variant)
    return [
        f"Tuning chose {chosen} for {listing(names, len(names))}, the best of {tried} by "
        f"validation {metric_name(objective)}."
        for (chosen, tried, objective), names in variants.items()
    ]


def edge_warnings(results: Results) -> list[str]:
    return [
        f"{variant}: the best {listing(search.at_edge)} is at the edge of its range, so a better "
        "value may lie beyond it. Widen sweep.tune.space."
        for variant, search in results.searches.items()
        if search.at_edge
    ]
