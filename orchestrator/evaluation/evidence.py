"""A graph model against no graph, beside its controls, and the outcome that follows from them."""

from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from orchestrator.evaluation.arms import Arm, Point, arm, holds_answer, question, spoiled_part
from orchestrator.evaluation.findings import (
    Comparison,
    findings,
    from_the_graph,
    main_comparisons,
    primary_comparison,
)
from orchestrator.evaluation.labels import direction, margin
from orchestrator.evaluation.losses import UNFINISHED_FALL, late_fall
from orchestrator.evaluation.results.schema import Outcome, Results, Scope
from orchestrator.evaluation.seed_groups import headline_metric, lead_metric, shared
from orchestrator.evaluation.standings import gain_interval


@dataclass(frozen=True)
class Evidence:
    results: Results
    main: Comparison
    controls: list[Comparison]  # the graph model against each of its own
    lost_controls: list[str]  # the variants among them that lost seeds
    positives: dict[Arm, Comparison]  # the positive controls of the same model, against no graph
    over_lead: dict[str, Comparison]  # by role, each of the two arms against Lead

    @cached_property
    def outcome(self) -> Outcome:
        """Apply the rule. The headline, the tables, the JSON and MLflow all show this."""
        main = self.main
        if not main.standing:
            return "none"
        if not main.tests_graph:
            return "inconclusive"
        if self.is_undertrained:
            return "undertrained"
        if main.standing == "helps":
            return "helps" if self.is_credited else "inconclusive"
        if self.harmed_positive and not self.is_ahead(main):
            return "blind"
        if self.unsure_lead or self.by_length:
            return "inconclusive"
        if main.standing == "hurts":
            return "hurts"
        if self.seen:
            return "no_gain" if self.rules_out_gain(main) else "inconclusive"
        is_blind = self.positives and (self.rules_out_gain(main) or not self.is_ahead(main))
        return "blind" if is_blind else "inconclusive"

    @property
    def scope(self) -> Scope | None:
        """Name the part of the graph that is credited, or that is cleared."""
        if self.outcome == "no_gain":
            return "nodes and edges" if "positive-edges" in self.seen else "nodes"
        if self.outcome != "helps":
            return None
        if self.beats_all("edges"):
            return "structure"
        return "phrases" if self.controls_of("nodes") else None

    @property
    def margin(self) -> float:
        return margin(self.results, self.main.metric)

    def gain(self, finding: Comparison) -> float:
        return direction(self.results, finding.metric) * finding.difference

    def is_ahead(self, finding: Comparison) -> bool:
        return gain_interval(finding, self.results)[0] > 0

    def is_behind(self, finding: Comparison) -> bool:
        return gain_interval(finding, self.results)[1] < 0

    def rules_out_gain(self, finding: Comparison) -> bool:
        high = gain_interval(finding, self.results)[1]
        return high <= self.margin and finding.standing != "helps"

    # Negative controls

    def controls_of(self, part: str | None) -> list[Comparison]:
        return [c for c in self.controls if spoiled_part(c.against_trials(self.results)[0]) == part]

    def beats_all(self, part: str) -> bool:
        controls = self.controls_of(part)
        return bool(controls) and all(each.standing == "helps" for each in controls)

    @property
    def needed_controls(self) -> list[Comparison]:
        """List those that a gain must beat.

        Spoiled edges may tie a graph that helps by its phrases. Random nodes may tie none, since
        they spoil both its phrases and its structure.
        """
        return self.controls_of("nodes") or self.controls

    @property
    def is_credited(self) -> bool:
        beaten = [each.standing == "helps" for each in self.needed_controls]
        return bool(beaten) and all(beaten) and not self.lost_controls

    # Positive controls

    @property
    def seen(self) -> dict[Arm, Comparison]:
        """Pick the positive controls whose whole interval clears the margin."""
        return {name: each for name, each in self.positives.items() if each.standing == "helps"}

    @property
    def harmed_positive(self) -> Comparison | None:
        """Find one that loses although it holds the answer, so that the branch is at fault."""
        for each in () if self.seen else self.positives.values():
            if self.gain(each) < -self.margin / 2:
                return each
        return None

    # Training

    def trails_lead(self, role: str) -> bool:
        """Tell whether an arm is behind Lead, or level with it."""
        lead = self.over_lead.get(role)
        if lead is None or self.is_ahead(lead):
            return False
        return self.gain(lead) <= margin(self.results, lead.metric)

    @property
    def unsure_lead(self) -> Comparison | None:
        """Find the comparison with Lead, if it is too noisy to show the lead that it suggests."""
        lead = self.over_lead.get("no-graph")
        return lead if lead and not self.is_ahead(lead) else None

    @property
    def late_fall(self) -> float:
        """Give the larger of the two arms' mean falls in loss over the second half of training."""
        arms = self.main.trials(self.results), self.main.against_trials(self.results)
        return max(fmean(map(late_fall, trials)) for trials in arms)

    @property
    def is_undertrained(self) -> bool:
        """Weak or unfinished models void a tie or a loss. A gain is void if both trail Lead."""
        if self.is_ahead(self.main) and not self.rules_out_gain(self.main):
            return self.trails_lead("no-graph") and self.trails_lead("graph")
        return self.trails_lead("no-graph") or self.late_fall > UNFINISHED_FALL

    # What leaves a finding in doubt

    @property
    def by_length(self) -> Comparison | None:
        """Find a gain or a loss that the verdict needs, and that does not count at equal length."""
        needed = self.main, *self.needed_controls * (self.main.standing == "helps")
        return next((c for c in needed if c.length_ratio and c.standing == "inconclusive"), None)

    @property
    def doubts_edges(self) -> bool:
        """Tell whether the edges gave nothing, and nothing shows that they could have."""
        return self.scope in ("nodes", "phrases") and "positive-edges" not in self.seen


def evidence(results: Results) -> list[Evidence]:
    """Gather it for the primary comparison or, where a study has none, for each main one."""
    found = findings(results, headline_metric(results))
    primary = primary_comparison(found)
    return evidence_for([primary] if primary else main_comparisons(found), found, results)


def evidence_for(
    mains: list[Comparison], found: list[Comparison], results: Results
) -> list[Evidence]:
    """Set each of `mains` beside what bears on it in `found`, the comparisons on its metric."""
    usable = [each for each in found if each.standing and not (each.confounds or each.passed_over)]
    controls = [each for each in from_the_graph(usable) if each.against_role == "control"]
    positives = [each for each in usable if each.kind == "positive"]
    leads = [
        each
        for each in (findings(results, lead_metric(results)) if mains else ())
        if each.against == "lead" and each.standing and not each.passed_over
    ]
    lost = [
        cell
        for trial in results.trials
        if trial.role == "control" and trial.status != "done"
        for cell in trial.cells
    ]

    def gathered(main: Comparison) -> Evidence:
        kind = main.trials(results)[0].params.get("model.kind")
        best: dict[Arm, Comparison] = {}
        for each in sorted(positives, key=lambda each: gain_interval(each, results)[0]):
            trial = each.trials(results)[0]
            is_alike = trial.params.get("model.kind") == kind and holds_answer(trial)
            if is_alike and _agree(each.point, main.point, ignored="graph.builder"):
                best[arm(trial.role, trial.params)] = each
        met = [c for c in controls if c.variant == main.variant and _agree(c.point, main.point)]
        compared = {each.against for each in controls if _agree(each.point, main.point)}
        missing = [c.variant for c in lost if _agree(c.point, main.point)]
        over_lead = {
            each.role: each
            for each in leads
            if each.variant in (main.variant, main.against) and _agree(each.point, main.point)
        }
        lost_controls = [name for name in dict.fromkeys(missing) if name not in compared]
        return Evidence(results, main, met, lost_controls, best, over_lead)

    return list(map(gathered, mains))


def _agree(one: Point, other: Point, ignored: str = "") -> bool:
    """Tell whether two points ask one question. A point omits settings that its trials ignore."""
    keys = (question(one).keys() & other.keys()) - {ignored}
    return keys <= shared(one, other).keys()
