"""The standing of one comparison by itself: it helps, hurts, is equivalent or is inconclusive."""

from collections.abc import Sequence
from dataclasses import replace

from orchestrator.evaluation.labels import direction, margin, needs_control
from orchestrator.evaluation.results.schema import (
    Comparison,
    Obstacle,
    Results,
    Standing,
    TrialResult,
)

ALPHA = 0.05  # the chance of a false difference: in the primary comparison, and in each family
LEAST_EXAMPLES = 20  # rows of one source or group count once
LEAST_ROUGE_1 = 1.0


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


def with_standing(comparison: Comparison, results: Results) -> Comparison:
    """Fill in the obstacle or, if there is none, the standing."""
    trials = comparison.trials(results) + comparison.against_trials(results)
    # An arm may have lost the setting that suits it best.
    if comparison.point and comparison.against_point:
        crossed = (
            (comparison.variant, comparison.against_point),
            (comparison.against, comparison.point),
        )
        trials += [t for cell in crossed for t in results.trials_at(*cell) if t.status != "done"]
    units = results.test_set.units(comparison.examples)
    blocked = obstacle(trials, comparison.seeds, units, results)
    if blocked == "learned_nothing" and comparison.kind == "baseline":
        blocked = None
    comparison = replace(comparison, obstacle=blocked, standing=None, verdict=None)
    if blocked in ("empty_graphs", "lost_seeds"):  # the interval would be of something else
        return replace(comparison, low=None, high=None, detectable=None, level=None)
    roles = {comparison.role, comparison.against_role}
    has_control = roles in ({"graph", "control"}, {"positive", "control"})
    is_unfair = needs_control(comparison.metric) and not has_control
    if blocked or is_unfair or comparison.level is None:
        return comparison
    least = margin(results, comparison.metric)
    low, high = gain_interval(comparison, results)
    standing = judge(low, high, least)
    # If the summaries differ in length, the standing must also hold at equal length.
    if comparison.length_ratio:
        ends = comparison.equal_length
        if not ends or judge(*_as_gain(ends, comparison, results), least) != standing:
            standing = "inconclusive"
    # A positive control vouches for a gain of the margin, so all of its interval must clear that.
    if comparison.kind == "positive" and standing == "helps" and low < least:
        standing = "inconclusive"
    return replace(
        comparison, standing=standing, verdict=None if comparison.passed_over else standing
    )


def gain_interval(comparison: Comparison, results: Results) -> tuple[float, float]:
    """Give a comparison's interval, signed so that more is better."""
    return _as_gain([comparison.low or 0.0, comparison.high or 0.0], comparison, results)


def _as_gain(
    ends: Sequence[float], comparison: Comparison, results: Results
) -> tuple[float, float]:
    low, high = sorted(direction(results, comparison.metric) * end for end in ends)
    return low, high


def lacks_graphs(trial: TrialResult) -> bool:
    """Tell whether, in training or in the test, most graphs are empty or most text is unparsed."""
    counts = [trial.counts.get(split, {}) for split in ("train", "test")]
    return trial.status == "done" and any(
        total in split and 2 * split.get(part, 0) > split[total]
        for split in counts
        for part, total in (("empty_graphs", "examples"), ("unparsed_blocks", "blocks"))
    )


def learned_nothing(trial: TrialResult, results: Results) -> bool:
    """Tell whether a model took no steps, scores next to nothing, or ignores its input."""
    return (
        bool(trial.training and not (trial.training.steps or trial.is_prompted))
        or trial.metrics.get("rouge1", LEAST_ROUGE_1) < LEAST_ROUGE_1
        or trial.name in results.test_set.ignoring_input
    )


def obstacle(
    trials: list[TrialResult], seeds: int, units: int, results: Results
) -> Obstacle | None:
    """Find what rules out a verdict, whatever the interval.

    `trials` are those of both sides, finished or not.
    """
    if any(map(lacks_graphs, trials)):
        return "empty_graphs"
    # The seeds that survive are no fair sample of the arm.
    if any(trial.status != "done" for trial in trials):
        return "lost_seeds"
    if seeds < 2 and results.trained and not all(trial.is_base for trial in trials):
        return "one_seed"
    if units < LEAST_EXAMPLES:
        return "few_examples"
    return "learned_nothing" if all(learned_nothing(t, results) for t in trials) else None
