"""`sweep.seeds: auto`: after each look at the results, which variants get more seeds."""

from collections.abc import Mapping

from orchestrator.analysis.evidence import evidence
from orchestrator.analysis.groups import headline_metric
from orchestrator.config.sweep import LOOKS
from orchestrator.results.schema import Results, Role

Look = Mapping[Role, int]  # the number of seeds of the variants of each role


def first_look(roles: set[Role]) -> Look:
    """Leave the negative controls out, unless they are all that the graph can be compared with."""
    can_wait = {"graph", "no-graph"} <= roles
    return {role: 0 if role == "control" and can_wait else LOOKS[0] for role in roles}


def next_look(look: Look, results: Results) -> Look | None:
    """Decide what to train next, if anything. It follows from the scores alone."""
    if any(trial.status == "failed" for trial in results.trials):
        return None
    found, seeds = evidence(results, headline_metric(results)), max(look.values())
    if look.get("control") == 0 and any(each.is_ahead(each.main) for each in found):
        return {**look, "control": seeds}
    if seeds == LOOKS[-1] or not any(each.open_comparison for each in found):
        return None
    more, is_seen = LOOKS[LOOKS.index(seeds) + 1], all(e.sees_positive for e in found)
    return {
        role: own if not own or (role == "positive" and is_seen) else more
        for role, own in look.items()
    }
