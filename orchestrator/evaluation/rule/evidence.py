"""The verdict's rule: `Evidence.outcome` weighs a graph model against its rivals and controls."""

from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from orchestrator.evaluation.labels import direction, margin
from orchestrator.evaluation.losses import UNFINISHED_FALL, late_fall
from orchestrator.evaluation.results.points import Point, shared
from orchestrator.evaluation.results.schema import Comparison, Design, Outcome, Results, Scope
from orchestrator.evaluation.rule.main_comparisons import (
    comparisons_on,
    from_the_graph,
    main_comparisons,
    primary_comparison,
)
from orchestrator.evaluation.rule.standings import gain_interval
from orchestrator.evaluation.trial_groups import (
    Arm,
    arm,
    headline_metric,
    holds_answer,
    lead_metric,
    question,
    spoiled_part,
)


@dataclass(frozen=True)
class Evidence:
    """The comparison of a graph model with no graph, and the others that bear on it.

    On a metric that needs a control, that stands in for no graph, here and in `positives`.
    """

    results: Results
    main: Comparison
    controls: list[Comparison]  # the graph model against each of its negative controls
    lost_controls: list[str]  # the variants among them that lost seeds
    positives: dict[Arm, Comparison]  # the positive controls of the same model, against no graph
    over_lead: dict[str, Comparison]  # by role, each of the two arms against Lead
    over_no_graph: Comparison | None = None  # where `main` is against a control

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
        if main.spoiled == "edges" and main.standing != "hurts":  # the nodes may still help
            return "inconclusive"
        if self.harmed_positive and not self.is_ahead(main):
            return "blind"
        if self.unsure_lead or self.confounded_by_length:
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
    def design(self) -> Design | None:
        trial = self.main.trials(self.results)[0]
        if trial.is_prompted:
            return "prompted"
        params = trial.params
        if params.get("model.freeze"):
            return "screen"
        if params.get("sweep.base"):
            return "shared base"
        return "full training" if self.results.trained else None

    @property
    def margin(self) -> float:
        return margin(self.results, self.main.metric)

    def gain(self, comparison: Comparison) -> float:
        """Give a comparison's difference, signed so that more is better."""
        return direction(self.results, comparison.metric) * comparison.difference

    def is_ahead(self, comparison: Comparison) -> bool:
        return gain_interval(comparison, self.results)[0] > 0

    def is_behind(self, comparison: Comparison) -> bool:
        return gain_interval(comparison, self.results)[1] < 0

    def rules_out_gain(self, comparison: Comparison) -> bool:
        high = gain_interval(comparison, self.results)[1]
        return high <= self.margin and comparison.standing != "helps"

    # Negative controls

    def controls_of(self, part: str | None) -> list[Comparison]:
        """List the comparisons with the controls that spoil the `nodes`, or the `edges`."""
        return [c for c in self.controls if spoiled_part(c.against_trials(self.results)[0]) == part]

    def beats_all(self, part: str) -> bool:
        controls = self.controls_of(part)
        return bool(controls) and all(control.standing == "helps" for control in controls)

    @property
    def needed_controls(self) -> list[Comparison]:
        """List the controls that a gain must beat.

        Spoiled edges may tie with a graph that helps by its phrases. Random nodes may tie with no
        useful graph, since they spoil both its phrases and its structure.
        """
        return self.controls_of("nodes") or self.controls

    @property
    def is_credited(self) -> bool:
        """Tell whether the graph beats every control that it must, and no control lost seeds."""
        beaten = [control.standing == "helps" for control in self.needed_controls]
        return bool(beaten) and all(beaten) and not (self.lost_controls or self.trails_no_graph)

    @property
    def trails_no_graph(self) -> bool:
        """Tell whether the branch costs more than its graph gives, which no control can show."""
        return bool(self.over_no_graph and self.is_behind(self.over_no_graph))

    # Positive controls

    @property
    def seen(self) -> dict[Arm, Comparison]:
        """Pick the positive controls whose whole interval clears the margin."""
        return {
            name: positive
            for name, positive in self.positives.items()
            if positive.standing == "helps"
        }

    @property
    def harmed_positive(self) -> Comparison | None:
        """Find a positive control that loses, which puts the fault in the model's graph branch."""
        if self.seen:
            return None
        return next((c for c in self.positives.values() if self.gain(c) < -self.margin / 2), None)

    # Training

    def trails_lead(self, role: str) -> bool:
        """Tell whether an arm is behind Lead, or level with it.

        For a graph model that wrote no summaries, the model without a graph answers.
        """
        is_decoded = lead_metric(self.results) in self.main.trials(self.results)[0].metrics
        lead = self.over_lead.get(role if is_decoded else "no-graph")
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
        return max(self.base_fall, *(fmean(map(late_fall, trials)) for trials in arms))

    @property
    def base_fall(self) -> float:
        """Give the same for a frozen base, whose training no arm can finish."""
        return self.main.trials(self.results)[0].base_fall

    @property
    def is_undertrained(self) -> bool:
        """Weak or unfinished models void a tie or a loss. A gain is void if both trail Lead."""
        if self.is_ahead(self.main) and not self.rules_out_gain(self.main):
            return self.trails_lead("no-graph") and self.trails_lead("graph")
        return self.trails_lead("no-graph") or self.late_fall > UNFINISHED_FALL

    # What leaves a finding in doubt

    @property
    def confounded_by_length(self) -> Comparison | None:
        """Find a gain or a loss that the verdict needs, and that does not count at equal length."""
        needed = [self.main]
        if self.main.standing == "helps":
            needed += self.needed_controls
        return next((c for c in needed if c.length_ratio and c.standing == "inconclusive"), None)

    @property
    def edges_untested(self) -> bool:
        """Tell whether the edges gave nothing, and nothing shows that they could have."""
        return self.scope in ("nodes", "phrases") and "positive-edges" not in self.seen


def gather_evidence(results: Results) -> list[Evidence]:
    """Gather the evidence on the primary comparison or, if there is none, on each main one."""
    comparisons = comparisons_on(results, headline_metric(results))
    primary = primary_comparison(comparisons)
    return evidence_for(
        [primary] if primary else main_comparisons(comparisons), comparisons, results
    )


def evidence_for(
    mains: list[Comparison], comparisons: list[Comparison], results: Results
) -> list[Evidence]:
    """Gather the evidence on each of `mains` from `comparisons`, which are all on its metric."""
    if not mains:
        return []
    usable = [c for c in comparisons if c.standing and not (c.confounds or c.passed_over)]
    controls = [c for c in from_the_graph(usable) if c.against_role == "control"]
    positives = [c for c in usable if c.kind == "positive"]
    over_no_graph = [
        c
        for c in from_the_graph(comparisons)
        if c.against_role == "no-graph" and c.level and not (c.confounds or c.passed_over)
    ]
    leads = [
        comparison
        for comparison in comparisons_on(results, lead_metric(results))
        if comparison.against == "lead" and comparison.standing and not comparison.passed_over
    ]
    lost_cells = [
        cell
        for trial in results.trials
        if trial.role == "control" and trial.status != "done"
        for cell in trial.cells
    ]

    def gather(main: Comparison) -> Evidence:
        at_point = [control for control in controls if _agree(control.point, main.point)]
        compared = {control.against for control in at_point}
        lost = (cell.variant for cell in lost_cells if _agree(cell.point, main.point))
        plain = (c for c in over_no_graph if c.variant == main.variant)
        against_plain = next((c for c in plain if _agree(c.point, main.point)), None)
        if main.against_role != "control":
            against_plain = None
        arms = main.variant, (against_plain or main).against
        return Evidence(
            results,
            main,
            controls=[control for control in at_point if control.variant == main.variant],
            lost_controls=[variant for variant in dict.fromkeys(lost) if variant not in compared],
            positives=_best_positives(main, positives, results),
            over_lead={
                lead.role: lead
                for lead in leads
                if lead.variant in arms and _agree(lead.point, main.point)
            },
            over_no_graph=against_plain,
        )

    return [gather(main) for main in mains]


def _best_positives(
    main: Comparison, positives: list[Comparison], results: Results
) -> dict[Arm, Comparison]:
    """Pick the surest gain of each positive arm, among models of the same kind as `main`."""
    kind = main.trials(results)[0].params.get("model.kind")
    best: dict[Arm, Comparison] = {}
    for positive in sorted(positives, key=lambda c: gain_interval(c, results)[0]):
        trial = positive.trials(results)[0]
        is_alike = trial.params.get("model.kind") == kind and holds_answer(trial)
        if is_alike and _agree(positive.point, main.point, ignored="graph.builder"):
            best[arm(trial.role, trial.params)] = positive
    return best


def _agree(one: Point, other: Point, ignored: str = "") -> bool:
    """Tell whether two points ask one question. A point omits settings that its trials ignore."""
    keys = (question(one).keys() & other.keys()) - {ignored}
    return keys <= shared(one, other).keys()


def open_comparison(evidence: Evidence) -> Comparison | None:
    """Find the comparison that more seeds or examples could decide, and so change the verdict."""
    if deciding := _deciding(evidence):
        return deciding
    edges = evidence.positives.get("positive-edges")
    may_be_seen = edges and evidence.edges_untested and evidence.gain(edges) > evidence.margin
    return edges if may_be_seen else None


def _deciding(evidence: Evidence) -> Comparison | None:
    """Find the open comparison that the outcome itself rests on."""
    main, outcome, margin = evidence.main, evidence.outcome, evidence.margin
    if outcome in ("none", "hurts"):
        return None
    if outcome == "inconclusive" and (doubted := evidence.confounded_by_length):
        at_equal_length = fmean(doubted.equal_length or [0])
        may_hold = at_equal_length * doubted.difference > 0 and abs(at_equal_length) >= margin
        return doubted if may_hold else None
    if not main.tests_graph:
        return main if main.standing == "inconclusive" else None
    if outcome == "undertrained":
        may_help = evidence.gain(main) >= margin and not evidence.trails_lead("graph")
        return main if may_help else None
    if outcome == "blind":
        return _first_open(evidence, list(evidence.positives.values()))
    if main.standing == "helps":
        is_tied = any(map(evidence.rules_out_gain, evidence.needed_controls))
        if is_tied or evidence.lost_controls or evidence.trails_no_graph:
            return None
        return _first_open(evidence, evidence.controls)
    if not evidence.rules_out_gain(main):
        return main
    may_hurt = evidence.gain(main) <= -margin
    return evidence.unsure_lead or (main if may_hurt else None)


def _first_open(evidence: Evidence, comparisons: list[Comparison]) -> Comparison | None:
    """Find the first comparison that neither shows a gain nor rules one out."""
    undecided = (c for c in comparisons if c.standing != "helps" and not evidence.rules_out_gain(c))
    return next(undecided, None)
