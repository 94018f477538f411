"""The comparison that more seeds or test examples could still decide, and so change a verdict."""

from statistics import fmean

from orchestrator.evaluation.evidence import Evidence
from orchestrator.evaluation.results.schema import Comparison


def open_comparison(evidence: Evidence) -> Comparison | None:
    """Find the comparison that more seeds or examples could decide, and so change the verdict."""
    if deciding := _deciding(evidence):
        return deciding
    edges = evidence.positives.get("positive-edges")
    may_be_seen = edges and evidence.doubts_edges and evidence.gain(edges) > evidence.margin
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
        if is_tied or evidence.lost_controls:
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
