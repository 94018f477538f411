"""Select comparisons: those on one metric, the main ones, and the primary one."""

from orchestrator.evaluation.results.schema import Comparison, Results
from orchestrator.evaluation.trial_groups import question


def comparisons_on(results: Results, metric: str | None) -> list[Comparison]:
    """List one metric's comparisons on data.test. `on_test_set` swaps in another test set."""
    return [c for c in results.comparisons if c.metric == metric and c.test_set is None]


def from_the_graph(comparisons: list[Comparison]) -> list[Comparison]:
    """Pick the comparisons of graph models with other variants, with the graph model first."""
    turned = (c if c.role == "graph" else c.reversed() for c in comparisons if c.kind != "baseline")
    return [comparison for comparison in turned if comparison.role == "graph"]


def main_comparisons(comparisons: list[Comparison]) -> list[Comparison]:
    """Pick the comparisons that the verdict is about: a graph against none, if the study has that.

    A system whose graphs were mostly empty is left out, unless that leaves none.
    """
    comparisons = [c for c in comparisons if not c.passed_over]
    of_graph = from_the_graph(comparisons)
    main = (
        _first_controls([c for c in of_graph if c.tests_graph])
        or [c for c in comparisons if c.kind == "reference"]
        or [c for c in of_graph if c.against_role == "control"]
    )
    return [c for c in main if c.obstacle != "empty_graphs"] or main


def sound_main_comparisons(results: Results, metric: str | None) -> list[Comparison]:
    """List a metric's main comparisons, without those that lost seeds or had empty graphs."""
    main = main_comparisons(comparisons_on(results, metric))
    return [c for c in main if c.obstacle not in ("empty_graphs", "lost_seeds")]


def _first_controls(comparisons: list[Comparison]) -> list[Comparison]:
    """Keep one control for each graph model: random nodes if it has them, as they spoil most."""
    rivals: dict[str, str] = {}
    for comparison in sorted(comparisons, key=lambda c: c.spoiled != "nodes"):
        rivals.setdefault(comparison.variant, comparison.against)
    kept = [c for c in comparisons if c.against_role != "control" or rivals[c.variant] == c.against]
    # If the reference is a graph, it is the first one, though its controls may be listed last.
    return sorted(kept, key=lambda c: c.against_role == "control" and c.kind != "reference")


def primary_comparison(comparisons: list[Comparison]) -> Comparison | None:
    """Pick the first graph model's comparison: the others are its ablations. A grid has none."""
    main = main_comparisons(comparisons)
    if not main:
        return None
    has_grid = any(question(comparison.point) for comparison in main)
    is_repeated = len({comparison.variant for comparison in main}) < len(main)
    if len(main) > 1 and (has_grid or is_repeated or not main[0].tests_graph):
        return None
    return next((c for c in main if c.obstacle != "one_seed"), main[0])
