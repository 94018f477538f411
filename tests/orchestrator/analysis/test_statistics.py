import numpy as np
import pytest
from scipy import stats

from benchmarks.intervals import NOISE, rates
from orchestrator.analysis.findings import judge
from orchestrator.analysis.statistics import estimate


@pytest.mark.parametrize("seeds", [2, 3, 5])
@pytest.mark.parametrize("noise", NOISE)
def test_equal_systems_are_seldom_told_apart_and_a_detectable_difference_is_found(noise, seeds):
    false, _, found = rates(noise, seeds, studies=1500)
    assert false <= 0.07
    assert 0.75 <= found <= 0.9


@pytest.mark.parametrize(("seeds", "planted"), [(2, 4), (3, 1.5), (5, 1)])
def test_a_planted_difference_is_found(seeds, planted):
    random = np.random.default_rng(0)
    shapes = {(seeds, 1): 0.15, (1000,): 3, (seeds, 1000): 5}
    studies = (sum(random.normal(0, sd, shape) for shape, sd in shapes.items()) for _ in range(300))
    assert np.mean([estimate(noise + planted, 0.05).low > 0 for noise in studies]) >= 0.8


@pytest.mark.parametrize("shape", [(4, 1), (1, 30)])
def test_with_one_source_of_noise_the_interval_is_students(shape):
    noise = np.random.default_rng(0).normal(1, 2, shape)
    found = estimate(np.broadcast_to(noise, (4, 30)), alpha=0.05)
    expected = stats.ttest_1samp(noise.ravel(), 0).confidence_interval(0.95)
    assert (found.low, found.high) == pytest.approx(expected)


def test_identical_summaries_differ_by_exactly_nothing():
    found = estimate(np.zeros((2, 5)), alpha=0.05)
    assert (found.low, found.high, found.detectable) == (0, 0, 0)


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (0.1, 0.9, "helps"),
        (-0.9, -0.1, "hurts"),
        (-0.2, 0.4, "equivalent"),
        (0.1, 0.4, "equivalent"),
        (-0.2, 0.9, "inconclusive"),
    ],
)
def test_verdicts(low, high, verdict):
    assert judge(low, high, margin=0.5) == verdict
