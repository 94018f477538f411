"""What one comparison shows by itself, before the rest of the study is weighed."""

from collections.abc import Sequence
from dataclasses import replace

from orchestrator.analysis.findings import Comparison, Standing, judge
from orchestrator.analysis.names import direction, is_secondary, margin
from orchestrator.analysis.obstacles import obstacle
from orchestrator.results.schema import Results


def judged(finding: Comparison, results: Results) -> Comparison:
    """Fill in the obstacle or, if there is none, the standing."""
    trials = finding.trials(results) + finding.against_trials(results)
    units = results.test_set.units(finding.examples)
    blocked = obstacle(trials, finding.seeds, units, results)
    if blocked == "learned_nothing" and finding.kind == "baseline":
        blocked = None
    finding = replace(finding, obstacle=blocked, standing=None, verdict=None)
    if blocked in ("empty_graphs", "lost_seeds"):  # the interval would be of something else
        return replace(finding, low=None, high=None, detectable=None, level=None)
    # Extra parameters alone raise a secondary measure, so only a control is a fair rival in it.
    roles = {finding.role, finding.against_role}
    is_unfair = is_secondary(finding.metric) and roles != {"graph", "control"}
    if blocked or is_unfair or finding.level is None:
        return finding
    standing = raw_standing(finding, results)
    if finding.length_ratio and standing != _standing(finding.equal_length, finding, results):
        standing = "inconclusive"
    return replace(finding, standing=standing, verdict=None if finding.passed_over else standing)


def gain_interval(finding: Comparison, results: Results) -> tuple[float, float]:
    """Give a comparison's interval, turned so that more is better."""
    return _turned([finding.low or 0.0, finding.high or 0.0], finding, results)


def raw_standing(finding: Comparison, results: Results) -> Standing:
    """Judge the summaries as they are, whatever their lengths."""
    return judge(*gain_interval(finding, results), margin(results, finding.metric))


def _standing(ends: Sequence[float] | None, finding: Comparison, results: Results) -> str | None:
    return (
        judge(*_turned(ends, finding, results), margin(results, finding.metric)) if ends else None
    )


def _turned(ends: Sequence[float], finding: Comparison, results: Results) -> tuple[float, float]:
    low, high = sorted(direction(results, finding.metric) * end for end in ends)
    return low, high
