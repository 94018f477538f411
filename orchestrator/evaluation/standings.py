"""What one comparison shows by itself, before the rest of the study is weighed."""

from collections.abc import Sequence
from dataclasses import replace

from orchestrator.evaluation.arms import trials_at
from orchestrator.evaluation.findings import Comparison, judge
from orchestrator.evaluation.labels import direction, is_secondary, margin
from orchestrator.evaluation.obstacles import obstacle
from orchestrator.evaluation.results.schema import Results


def judged(finding: Comparison, results: Results) -> Comparison:
    """Fill in the obstacle or, if there is none, the standing."""
    trials = finding.trials(results) + finding.against_trials(results)
    # An arm may have lost the setting that suits it best.
    if finding.point and finding.against_point:
        crossed = (finding.variant, finding.against_point), (finding.against, finding.point)
        trials += [t for cell in crossed for t in trials_at(results, *cell) if t.status != "done"]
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
    least, (low, high) = margin(results, finding.metric), gain_interval(finding, results)
    standing, again = judge(low, high, least), finding.equal_length
    if finding.length_ratio and not (
        again and standing == judge(*_turned(again, finding, results), least)
    ):
        standing = "inconclusive"
    # A positive control vouches for a gain of the margin, so all of its interval must clear that.
    if finding.kind == "positive" and standing == "helps" and low < least:
        standing = "inconclusive"
    return replace(finding, standing=standing, verdict=None if finding.passed_over else standing)


def gain_interval(finding: Comparison, results: Results) -> tuple[float, float]:
    """Give a comparison's interval, turned so that more is better."""
    return _turned([finding.low or 0.0, finding.high or 0.0], finding, results)


def _turned(ends: Sequence[float], finding: Comparison, results: Results) -> tuple[float, float]:
    low, high = sorted(direction(results, finding.metric) * end for end in ends)
    return low, high
