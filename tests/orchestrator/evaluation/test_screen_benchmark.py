"""The screen benchmark's projection, against studies that are simulated and judged."""

import numpy as np
import pytest

from benchmarks.screen.projection import Costs, Variances, cheapest
from orchestrator.evaluation.statistics.intervals import estimate

COSTS = Costs(training=20, scoring=0.05, base=100, test_states=0.05)


def differences(rng, variances, seeds, examples):
    shapes = {"seed": (seeds, 1), "example": (1, examples), "residual": (seeds, examples)}
    return sum(rng.normal(0, getattr(variances, part) ** 0.5, shapes[part]) for part in shapes)


def test_the_variance_components_are_recovered():
    true = Variances(seed=0.1, example=0.5, residual=4)
    measured = Variances.of(differences(np.random.default_rng(0), true, 1000, 1000))
    assert vars(measured) == pytest.approx(vars(true), rel=0.15)


@pytest.mark.parametrize("variances", [Variances(0, 1, 0.2), Variances(0.002, 0.5, 2)])
def test_the_projected_study_finds_its_gain_about_four_times_in_five(variances):
    rng = np.random.default_rng(0)
    study = cheapest(0.15, variances, COSTS, arms=6, test_set=3000, alpha=0.01)
    drawn = (differences(rng, variances, study.seeds, study.examples) for _ in range(500))
    assert 0.75 < np.mean([estimate(0.15 + noise, 0.01).low > 0 for noise in drawn]) < 0.88
    models = 6 * study.seeds
    assert study.seconds == pytest.approx(100 + 20 * models + 0.05 * (models + 1) * study.examples)


def test_no_number_of_seeds_makes_up_for_a_small_test_set():
    assert cheapest(0.15, Variances(0, 1, 0.2), COSTS, arms=6, test_set=300, alpha=0.01) is None
