from collections import Counter

import numpy as np
import pytest

from benchmarks.intervals import VARIANTS, automatic

BY_SEED = np.resize([1.0, -1.0, 0.0], 12)[:, None]


FIRST = {"graph": 3, "no-graph": 3, "positive": 3}
CONTROLS = {"shuffled": 3, "random-nodes": 3}
EDGES = {"positive-edges": 3}


def both(seeds):
    return FIRST | {"graph": seeds, "no-graph": seeds}


@pytest.mark.parametrize(
    ("gains", "spread", "outcome", "seeds", "level"),
    [
        ({"graph": 0}, 0.01, "no_gain", FIRST | EDGES, "99%"),
        ({"graph": 5}, 0.01, "helps", FIRST | CONTROLS, "99%"),
        ({"graph": 5, "shuffled": 5}, 0.01, "helps", FIRST | CONTROLS | EDGES, "99%"),
        ({"graph": 0}, 0.5, "no_gain", both(6) | EDGES, "98.5%"),
        ({"graph": 1.3}, 1, "helps", both(12) | dict.fromkeys(CONTROLS, 12), "97.5%"),
        ({"graph": 0}, 5, "inconclusive", both(12), "97.5%"),
        ({"graph": 0, "positive": 0}, 0.01, "blind", FIRST, "99%"),
        ({"graph": -5}, 0.01, "hurts", FIRST, "99%"),
        ({"graph": -2}, 0.4, "hurts", both(6), "98.5%"),
    ],
)
def test_seeds_are_added_only_where_they_can_decide(gains, spread, outcome, seeds, level):
    gains = {"positive": 9, "positive-edges": 9} | gains
    scores = {name: np.zeros((12, 30)) + gains.get(name, 0) for name in VARIANTS}
    results = automatic(scores | {"graph": scores["graph"] + spread * BY_SEED})
    assert Counter(trial.cells[0].variant for trial in results.trials) == seeds
    assert results.verdict.outcome == outcome and f"({level} interval" in results.verdict.text
