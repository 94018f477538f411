"""`sweep.seeds: auto`: after each look at the results, which variants get more seeds."""

from collections.abc import Mapping

from orchestrator.config.sweep import LOOKS
from orchestrator.evaluation.arms import Arm, question
from orchestrator.evaluation.evidence import evidence
from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.undecided import open_comparison

Look = Mapping[Arm, int]  # the number of seeds of the variants of each arm


def first_look(arms: set[Arm]) -> Look:
    """Leave out the controls that only some outcomes need."""
    waiting: set[Arm] = set()
    if {"graph", "no-graph"} <= arms:
        waiting = {"control", "positive-edges"} if "positive" in arms else {"control"}
    return {arm: 0 if arm in waiting else LOOKS[0] for arm in arms}


def next_look(look: Look, results: Results) -> Look | None:
    """Decide what to train next, if anything. It follows from the scores alone."""
    found = evidence(results)
    gains = (each for each in found if each.main.standing == "helps")
    if look.get("control") == 0 and any(each.outcome != "undertrained" for each in gains):
        return {**look, "control": look["graph"]}
    # A training setting may diverge, and is then passed over. Any other failure would recur.
    failed = (trial.cells[0].point for trial in results.trials if trial.status == "failed")
    if any(question(point) == point for point in failed):
        return None
    undecided = [each.seeds for each in map(open_comparison, found) if each]
    if more := next((count for count in LOOKS if count > min(undecided, default=count)), None):
        seen = [arm for arm in look if all(arm in each.seen for each in found)]
        larger = {arm: max(n, more) if n and arm not in seen else n for arm, n in look.items()}
        if larger != look:
            return larger
    if look.get("positive-edges") == 0 and any(each.doubts_edges for each in found):
        return {**look, "positive-edges": LOOKS[0]}
    return None
