"""Decide, for `sweep.seeds: auto`, which variants get more seeds after each set of results."""

from collections.abc import Mapping

from orchestrator.config.sweep import AUTO_SEED_COUNTS
from orchestrator.evaluation.labels import needs_control
from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.rule.evidence import gather_evidence, open_comparison
from orchestrator.evaluation.trial_groups import Arm, question

SeedCounts = Mapping[Arm, int]  # the number of seeds that each arm's variants get


def first_seed_counts(arms: set[Arm], primary_metric: str = "") -> SeedCounts:
    """Give each arm the first number of seeds, but none to controls that few outcomes need."""
    waiting: set[Arm] = set()
    if {"graph", "no-graph"} <= arms:
        waiting = {"control", "positive-edges"} if "positive" in arms else {"control"}
    if needs_control(primary_metric):
        waiting.discard("control")
    return {arm: 0 if arm in waiting else AUTO_SEED_COUNTS[0] for arm in arms}


def next_seed_counts(counts: SeedCounts, results: Results) -> SeedCounts | None:
    """Return the next counts, or None if the study is decided. Only the scores enter this."""
    cases = gather_evidence(results)
    gains = (case for case in cases if case.main.standing == "helps")
    if counts.get("control") == 0 and any(gain.outcome != "undertrained" for gain in gains):
        return {**counts, "control": counts["graph"]}
    # A training setting may diverge, and is then passed over. Any other failure would recur.
    failed = (trial.cells[0].point for trial in results.trials if trial.status == "failed")
    if any(question(point) == point for point in failed):
        return None
    undecided = [comparison.seeds for comparison in map(open_comparison, cases) if comparison]
    if more := next(
        (count for count in AUTO_SEED_COUNTS if count > min(undecided, default=count)), None
    ):
        settled = [arm for arm in counts if all(arm in case.seen for case in cases)]
        larger = {
            arm: max(count, more) if count and arm not in settled else count
            for arm, count in counts.items()
        }
        if larger != counts:
            return larger
    if counts.get("positive-edges") == 0 and any(case.edges_untested for case in cases):
        return {**counts, "positive-edges": AUTO_SEED_COUNTS[0]}
    return None
