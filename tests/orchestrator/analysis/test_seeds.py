from collections import Counter

import numpy as np
import pytest

from benchmarks.intervals import automatic
from orchestrator.analysis.verdict import verdict

BY_SEED = np.resize([1.0, -1.0, 0.0], 12)[:, None]


@pytest.mark.parametrize(
    ("gain", "spread", "positive", "outcome", "seeds", "level"),
    [
        (0, 0.01, 9, "no_gain", {"graph": 3, "no-graph": 3, "positive": 3}, "99%"),
        (5, 0.01, 9, "helps", {"graph": 3, "no-graph": 3, "positive": 3, "control": 3}, "99%"),
        (0, 0.5, 9, "no_gain", {"graph": 6, "no-graph": 6, "positive": 3}, "98.5%"),
        (1, 1, 9, "helps", {"graph": 12, "no-graph": 12, "positive": 3, "control": 12}, "97.5%"),
        (0, 5, 9, "inconclusive", {"graph": 12, "no-graph": 12, "positive": 3}, "97.5%"),
        (0, 0.01, 0, "blind", {"graph": 3, "no-graph": 3, "positive": 3}, "99%"),
        (-5, 0.01, 0, "hurts", {"graph": 3, "no-graph": 3, "positive": 3}, "99%"),
    ],
)
def test_seeds_are_added_only_where_they_can_decide(gain, spread, positive, outcome, seeds, level):
    plain = np.zeros((12, 30))
    arms = {"graph": plain + gain + spread * BY_SEED, "positive": plain + positive}
    results = automatic(arms | {"no-graph": plain, "control": plain})
    assert Counter(trial.role for trial in results.trials) == seeds
    assert verdict(results).outcome == outcome and f"({level} interval" in verdict(results).text
