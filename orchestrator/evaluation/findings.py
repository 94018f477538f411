"""One entry of `comparisons` in results.json, and the rule that judges an interval."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from orchestrator.evaluation.arms import question, trials_at
from orchestrator.evaluation.labels import system_text
from orchestrator.evaluation.obstacles import Obstacle
from orchestrator.evaluation.results.schema import Results, TrialResult

ALPHA = 0.05  # the chance of a false difference: in the primary comparison, and in each family

Kind = Literal["reference", "control", "baseline", "positive", "no-graph"]
Standing = Literal["helps", "hurts", "equivalent", "inconclusive"]
_OPPOSITES: dict[Any, Standing] = {"helps": "hurts", "hurts": "helps"}


def judge(low: float, high: float, margin: float) -> Standing:
    """Judge the interval of a gain.

    To help, a gain must reach the margin and its interval must rule out half of it. So no true
    gain of half the margin or less is often called both a help and none.
    """
    gain = (low + high) / 2
    if gain >= margin and low > margin / 2:
        return "helps"
    if gain <= -margin and high < -margin / 2:
        return "hurts"
    return "equivalent" if -margin <= low and high <= margin else "inconclusive"


@dataclass(frozen=True)
class Comparison:
    """The difference `variant` − `against` on one metric, over the seeds that both finished."""

    kind: Kind  # what `against` is, or `positive` where `variant` is a positive control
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
    low: float | None = None
    high: float | None = None
    detectable: float | None = None
    level: float | None = None  # of the interval
    seed_error: float | None = None
    example_error: float | None = None
    primary: bool = False
    against_point: dict[str, Any] | None = None  # if it is best at other training settings
    passed_over: bool = False  # validation chose other training settings for one of the two
    # The variant's mean words over the other's, where a gain or a loss may come from that alone.
    length_ratio: float | None = None
    equal_length: list[float] | None = None  # then the interval with each pair cut to one length
    obstacle: Obstacle | None = None
    standing: Standing | None = None  # what the intervals say
    verdict: str | None = None  # the same, but between a graph and none it is the study's outcome

    @property
    def label(self) -> str:
        return system_text(self.variant, self.point)

    @property
    def their_point(self) -> dict[str, Any]:
        return self.point if self.against_point is None else self.against_point

    @property
    def against_label(self) -> str:
        return system_text(self.against, self.against_point or {})

    @property
    def tests_graph(self) -> bool:
        return (self.role, self.against_role) == ("graph", "no-graph") and not self.confounds

    def trials(self, results: Results) -> list[TrialResult]:
        return trials_at(results, self.variant, self.point)

    def against_trials(self, results: Results) -> list[TrialResult]:
        return trials_at(results, self.against, self.their_point)

    def reversed(self) -> Self:
        """Restate the finding from the other side."""
        return replace(
            self,
            variant=self.against,
            against=self.variant,
            role=self.against_role,
            against_role=self.role,
            point=self.their_point,
            against_point=None if self.against_point is None else self.point,
            score=self.against_score,
            against_score=self.score,
            difference=-self.difference,
            wins=self.losses,
            losses=self.wins,
            low=None if self.high is None else -self.high,
            high=None if self.low is None else -self.low,
            length_ratio=self.length_ratio and 1 / self.length_ratio,
            equal_length=self.equal_length and [-end for end in self.equal_length[::-1]],
            standing=_OPPOSITES.get(self.standing, self.standing),
            verdict=_OPPOSITES.get(self.verdict, self.verdict),
        )


def findings(results: Results, metric: str | None) -> list[Comparison]:
    """List the comparisons on data.test. `on_test_set` puts another test set in its place."""
    return [
        Comparison(**entry)
        for entry in results.comparisons
        if entry["metric"] == metric and entry["test_set"] is None
    ]


def from_the_graph(found: list[Comparison]) -> list[Comparison]:
    """Restate the comparisons of graph models with other variants, whichever is the reference."""
    turned = (
        each if each.role == "graph" else each.reversed()
        for each in found
        if each.kind != "baseline"
    )
    return [each for each in turned if each.role == "graph"]


def main_comparisons(found: list[Comparison]) -> list[Comparison]:
    """Pick those that the verdict speaks of: the graph against none, if the study has that.

    A system that lacked its graphs is left out, unless all did.
    """
    found = [each for each in found if not each.passed_over]
    of_graph = from_the_graph(found)
    main = (
        [each for each in of_graph if each.tests_graph]
        or [each for each in found if each.kind == "reference"]
        or [each for each in of_graph if each.against_role == "control"]
    )
    return [each for each in main if each.obstacle != "empty_graphs"] or main


def primary_comparison(found: list[Comparison]) -> Comparison | None:
    """Pick the first graph model's, for the others are its ablations. A grid has none."""
    main = main_comparisons(found)
    has_grid = any(question(each.point) for each in main)
    is_repeated = len({each.variant for each in main}) < len(main)
    if main[1:] and (has_grid or is_repeated or not main[0].tests_graph):
        return None
    return next((each for each in main if each.obstacle != "one_seed"), main[0] if main else None)
