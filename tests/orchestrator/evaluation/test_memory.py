"""The statistics hold one comparison's scores at a time."""

import tracemalloc

import numpy as np

from orchestrator.evaluation.statistics import spooled_scores as spooling
from orchestrator.evaluation.statistics.comparisons import compare
from orchestrator.evaluation.statistics.spooled_scores import spooled_scores
from tests.orchestrator.evaluation.studies import simulate


def test_spooled_scores_give_the_same_comparisons(monkeypatch):
    monkeypatch.setattr(spooling, "IN_MEMORY_BYTES", 10_000)
    results, scores = simulate({"bass": 1, "no-graph": 0, "shuffled": 0}, baselines={"lead": -3})
    results.test_sets["test"] = results.test_set
    results.test_set.groups = [[0, 5, 9], [1, 2]]
    comparisons = compare(results, spooled_scores(scores.items()))
    assert comparisons and comparisons == compare(results, scores)


def test_memory_does_not_grow_with_the_trials_scores(monkeypatch):
    monkeypatch.setattr(spooling, "IN_MEMORY_BYTES", 10_000)
    rng = np.random.default_rng(0)

    def peak(variants):
        results, names = simulate({"no-graph": 0} | {f"v{n}": 0 for n in range(variants)})
        tracemalloc.start()
        try:
            scores = spooled_scores((name, {"rouge2": rng.random(20_000)}) for name in names)
            assert len([entry["low"] for entry in compare(results, scores)]) == variants
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(30) < peak(3) + 1_000_000  # the further trials' scores take 13 MB
