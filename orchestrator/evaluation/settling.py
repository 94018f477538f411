"""What it would take to decide a comparison that is still open."""

import math
from statistics import fmean

from orchestrator.evaluation.findings import Comparison
from orchestrator.evaluation.labels import direction, duration, margin
from orchestrator.evaluation.results.schema import Results

MOST_SEEDS = 30
_SPARE = 0.8  # an interval that only just decides would do so half of the time


def what_would_settle(finding: Comparison, results: Results) -> str:
    """Project the noise seen so far, if the difference stays as it is."""
    from orchestrator.evaluation.statistics import half_width

    by_seed, by_example, level = finding.seed_error, finding.example_error, finding.level
    if by_seed is None or by_example is None or level is None:
        return "More test examples would narrow the interval."
    gain = direction(results, finding.metric) * finding.difference
    # The interval must rule out half the margin, on the side of a large difference, or else all.
    least, units = margin(results, finding.metric), results.test_set.units(finding.examples)
    if finding.kind in ("positive", "baseline"):  # these must clear the margin, and zero
        distance = abs(gain - least * (finding.kind == "positive"))
    else:
        distance = abs(gain) - least / 2 if abs(gain) >= least else least - gain
    wanted = _SPARE * distance

    def seeds_needed(times: int) -> int | None:
        """Count them for a test set this many times as large. Seeds' own noise may not fall."""
        for seeds in range(finding.seeds + (times == 1), MOST_SEEDS + 1):
            errors = by_seed * math.sqrt(finding.seeds / seeds), by_example / math.sqrt(times)
            if half_width(errors, (seeds, times * units), level) <= wanted:
                return seeds
        return None

    for times in 1, 2, 4, 10, 25, 100:
        if seeds := seeds_needed(times):
            needs = [f"{seeds} seeds"] * (seeds > finding.seeds)
            needs += [f"{times * finding.examples:,} test examples"] * (times > 1)
            cost = _cost(finding, seeds - finding.seeds, results)
            return f"About {' and '.join(needs)} should settle it, {cost}."
    return (
        f"Even {MOST_SEEDS} seeds would not settle it: the difference lies too near the margin "
        "for seeds that differ so much. Train for longer, or at a lower rate."
    )


def _cost(finding: Comparison, more_seeds: int, results: Results) -> str:
    if not more_seeds:
        return "with no further training"
    seconds = [
        trial.training.seconds
        for trial in results.trials
        if trial.training and trial.cells[0].variant in (finding.variant, finding.against)
    ]
    time = f", or {duration(2 * more_seeds * fmean(seconds))}" if seconds else ""
    return f"at a cost of {2 * more_seeds} more trainings{time}"
