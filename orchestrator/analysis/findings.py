"""One entry of `comparisons` in results.json."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from orchestrator.analysis.empty_graphs import is_among, without_graphs
from orchestrator.analysis.names import system_text
from orchestrator.results.schema import Results, TrialResult

ALPHA = 0.05  # the chance of a false difference: in the primary comparison, and in each family
LEAST_EXAMPLES = 20

Kind = Literal["reference", "control", "baseline", "positive"]
Standing = Literal["helps", "hurts", "equivalent", "inconclusive"]


@dataclass(frozen=True)
class Comparison:
    """The difference `variant` − `against` on one metric, over the seeds that both finished."""

    kind: Kind  # what `against` is, or `positive` where `variant` is the positive control
    variant: str
    against: str
    role: str
    against_role: str
    point: dict[str, Any]
    # Between a graph model and a control or one without, the settings that differ beside the graph.
    confounds: list[str]
    test_set: str | None  # one of data.tests, or none for data.test
    metric: str
    seeds: int
    examples: int
    score: float
    against_score: float
    difference: float
    wins: int  # examples on which the variant is ahead, averaged over seeds
    losses: int
    # These need at least two seeds and two examples.
    low: float | None = None
    high: float | None = None
    detectable: float | None = None
    level: float | None = None  # of the interval
    seed_error: float | None = None
    example_error: float | None = None
    verdict: Standing | None = None
    primary: bool = False

    @property
    def label(self) -> str:
        return system_text(self.variant, self.point)

    @property
    def tests_graph(self) -> bool:
        return (self.role, self.against_role) == ("graph", "no-graph") and not self.confounds

    def involves(self, trials: list[TrialResult]) -> bool:
        return any(is_among(side, self.point, trials) for side in (self.variant, self.against))

    def reversed(self) -> Self:
        """Restate the finding from the other side."""
        opposites: dict[Standing | None, Standing] = {"helps": "hurts", "hurts": "helps"}
        return replace(
            self,
            variant=self.against,
            against=self.variant,
            role=self.against_role,
            against_role=self.role,
            score=self.against_score,
            against_score=self.score,
            difference=-self.difference,
            wins=self.losses,
            losses=self.wins,
            low=None if self.high is None else -self.high,
            high=None if self.low is None else -self.low,
            verdict=opposites.get(self.verdict, self.verdict),
        )


def findings(results: Results, metric: str | None) -> list[Comparison]:
    """List the comparisons on data.test. `on_test_set` puts another test set in its place."""
    found = (Comparison(**entry) for entry in results.comparisons)
    own = [each for each in found if each.metric == metric and each.test_set is None]
    return unjudged_without_graphs(own, results)


def main_comparisons(found: list[Comparison]) -> list[Comparison]:
    """Pick those that the verdict speaks of: the graph against none, if the study has that."""
    of_graph = from_the_graph(found)
    return (
        [each for each in of_graph if each.tests_graph]
        or [each for each in found if each.kind == "reference"]
        or [each for each in of_graph if each.against_role == "control"]
    )


def from_the_graph(found: list[Comparison]) -> list[Comparison]:
    """Restate the comparisons of graph models with other variants, whichever is the reference."""
    turned = (
        each if each.role == "graph" else each.reversed()
        for each in found
        if each.kind != "baseline"
    )
    return [each for each in turned if each.role == "graph"]


def main_with_graphs(found: list[Comparison], results: Results) -> list[Comparison]:
    """Pick the main comparisons, less those of a system that lacked its graphs."""
    lacking = without_graphs(results)
    return [each for each in main_comparisons(found) if not each.involves(lacking)]


def primary_comparison(found: list[Comparison], results: Results) -> Comparison | None:
    """Pick the first graph model's, for the others are its ablations. A grid has none."""
    main = main_with_graphs(found, results)
    if main[1:] and (any(each.point for each in main) or not main[0].tests_graph):
        return None
    return next((each for each in main if each.seeds > 1), main[0] if main else None)


def unjudged_without_graphs(found: Iterable[Comparison], results: Results) -> list[Comparison]:
    """Take the interval and the verdict from findings on a system that lacked its graphs."""
    lacking = without_graphs(results)
    return [
        replace(each, low=None, high=None, detectable=None, level=None, verdict=None)
        if each.involves(lacking)
        else each
        for each in found
    ]


def judge(low: float, high: float, margin: float) -> Standing:
    """Judge an interval. One inside the margin is equivalence, even if it is surely not 0."""
    if -margin <= low and high <= margin:
        return "equivalent"
    if low > 0:
        return "helps"
    return "hurts" if high < 0 else "inconclusive"
