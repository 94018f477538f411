"""A graph model against no graph, beside its controls, and the outcome that follows from them."""

from dataclasses import dataclass
from typing import Any

from orchestrator.analysis.findings import (
    Comparison,
    findings,
    from_the_graph,
    main_with_graphs,
    primary_comparison,
)
from orchestrator.analysis.groups import shared
from orchestrator.analysis.names import direction
from orchestrator.results.schema import Outcome, Results


@dataclass(frozen=True)
class Evidence:
    results: Results
    main: Comparison
    controls: list[Comparison]  # the graph model against each of its own
    positive: Comparison | None  # the positive control of the same model, against no graph

    def gain(self, finding: Comparison) -> tuple[float, float]:
        """Give a comparison's interval, turned so that more is better."""
        sign = direction(self.results, finding.metric)
        low, high = sorted(sign * (end or 0.0) for end in (finding.low, finding.high))
        return low, high

    def is_ahead(self, finding: Comparison | None) -> bool:
        return bool(finding and finding.verdict and self.gain(finding)[0] > 0)

    def rules_out_gain(self, finding: Comparison) -> bool:
        return bool(finding.verdict) and self.gain(finding)[1] < self.results.margin

    @property
    def sees_positive(self) -> bool:
        """Tell whether the positive control is ahead, by as much as a gain that would count."""
        own = self.positive
        return bool(own and self.is_ahead(own) and abs(own.difference) >= self.results.margin)

    @property
    def beaten(self) -> list[Comparison]:
        return list(filter(self.is_ahead, self.controls))

    def shuffles_edges_alone(self, control: Comparison) -> bool:
        return _params(self.results, control.against, control.point)["graph.nodes"] != "random"

    @property
    def outcome(self) -> Outcome:
        main = self.main
        if not main.verdict:
            return "none"
        if not main.tests_graph:
            return "inconclusive"
        if self.gain(main)[1] < 0:
            return "hurts"
        if self.is_ahead(main) and self.beaten:
            return "helps"
        if self.sees_positive:
            return "no_gain" if self.rules_out_gain(main) else "inconclusive"
        return "blind" if self.positive and not self.is_ahead(main) else "inconclusive"

    @property
    def open_comparison(self) -> Comparison | None:
        """Find the comparison that more seeds or examples could still decide, if there is one."""
        main, positive, outcome = self.main, self.positive, self.outcome
        if outcome not in ("blind", "inconclusive"):
            return None
        if not main.tests_graph:
            return main if main.verdict == "inconclusive" else None
        if outcome == "blind":
            return None if positive is None or self.rules_out_gain(positive) else positive
        if self.is_ahead(main):
            return next((each for each in self.controls if not self.rules_out_gain(each)), None)
        return None if self.rules_out_gain(main) else main


def evidence(results: Results, metric: str | None) -> list[Evidence]:
    """Gather it for the primary comparison or, where a study has none, for each main one."""
    found = findings(results, metric)
    primary = primary_comparison(found, results)
    main = [primary] if primary else main_with_graphs(found, results)
    usable = [each for each in found if each.verdict and not each.confounds]
    controls = [each for each in from_the_graph(usable) if each.against_role == "control"]
    positives = [each for each in usable if each.kind == "positive"]

    def gathered(own: Comparison) -> Evidence:
        def kind(each: Comparison) -> str:
            return _params(results, each.variant, each.point)["model.kind"]

        met = [each for each in controls if each.variant == own.variant and _agree(each, own)]
        fit = [each for each in positives if _agree(each, own) and kind(each) == kind(own)]
        best = max(
            fit, key=lambda each: direction(results, each.metric) * each.difference, default=None
        )
        return Evidence(results, own, met, best)

    return [gathered(each) for each in main]


def _agree(one: Comparison, other: Comparison) -> bool:
    """Tell whether two points agree. A point omits settings that its trials ignore."""
    keys = one.point.keys() & other.point.keys()
    swept_builder = {"graph.builder"} if one.kind == "positive" else set()
    return keys - swept_builder <= shared(one.point, other.point).keys()


def _params(results: Results, variant: str, point: dict[str, Any]) -> dict[str, Any]:
    return next(
        trial.params
        for trial in results.trials
        for cell in trial.cells
        if cell.variant == variant and point.items() <= cell.point.items()
    )
