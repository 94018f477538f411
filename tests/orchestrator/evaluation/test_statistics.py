import numpy as np
import pytest
from scipy import stats

from benchmarks.intervals import MARGIN, NEUS, NOISE, PAPER, SETTINGS, rates
from orchestrator.evaluation.rule.standings import judge
from orchestrator.evaluation.statistics.intervals import by_unit, estimate, holm, unit_numbers


@pytest.mark.parametrize("seeds", [2, 3, 5])
@pytest.mark.parametrize("noise", NOISE)
def test_equal_systems_are_seldom_told_apart_and_a_detectable_difference_is_found(noise, seeds):
    random = np.random.default_rng(seeds)
    intervals = [
        estimate(NOISE[noise].system(seeds, random) - NOISE[noise].system(seeds, random), 0.05)
        for _ in range(800)
    ]
    low, high, detectable = np.array([(e.low, e.high, e.detectable) for e in intervals]).T
    assert np.mean((low > 0) | (high < 0)) <= 0.07
    # Planting a difference moves an interval and leaves its width alone.
    power = np.mean(low + detectable.mean() > 0)
    # Where seeds add no noise of their own, the least error that is allowed for is the true one.
    assert 0.74 <= power <= (0.93 if noise == "residual" else 0.9)


def test_seeds_that_agree_by_luck_do_not_narrow_the_interval():
    random = np.random.default_rng(0)
    studies = [random.normal(0, 8, (3, 200)) for _ in range(3000)]
    lucky = sorted(studies, key=lambda study: study.mean(axis=1).std())[:300]
    intervals = [estimate(study, 0.05) for study in lucky]
    assert np.mean([interval.low > 0 or interval.high < 0 for interval in intervals]) <= 0.08
    for interval, differences in zip(intervals, lucky, strict=True):
        by_example = stats.ttest_1samp(differences.mean(axis=0), 0).confidence_interval(0.95)
        assert interval.low <= by_example.low + 1e-9 and by_example.high <= interval.high + 1e-9
        assert interval.seed_error == pytest.approx(8 / np.sqrt(600), rel=0.15)
        assert interval.detectable > interval.high - interval.low


def test_automatic_seeds_keep_both_kinds_of_error_rare():
    null, at_margin = (rates(NOISE["seeds"], {"graph": gain}, 200) for gain in (0, MARGIN))
    assert null["helps"] + null["hurts"] <= 5 and at_margin["no_gain"] <= 5
    assert null["no_gain"] > 30  # it is not cautious merely by never deciding


def test_a_gain_of_half_the_margin_is_no_coin_toss():
    shares = rates(NOISE["residual"], {"graph": MARGIN / 2}, 150)
    assert shares["helps"] <= 3 and shares["no_gain"] >= 35


def test_the_result_of_basss_paper_helps_by_its_phrases():
    assert rates(NEUS["all three"], PAPER, 100)["by phrases"] >= 80
    random, setting = np.random.default_rng(0), NEUS["all three"]
    intervals = [
        estimate(setting.system(6, random) - setting.system(6, random), 0.015) for _ in range(300)
    ]
    assert np.mean([interval.high - interval.low for interval in intervals]) / 2 == pytest.approx(
        0.505, rel=0.05
    )


@pytest.mark.parametrize("name", ["35 sources of 8 rows", "35 sources of 1 to 40 rows"])
def test_rows_of_one_source_are_one_unit(name):
    random, setting = np.random.default_rng(0), SETTINGS[name]
    units = unit_numbers(setting.groups(), sum(setting.rows))
    studies = [setting.system(5, random) - setting.system(5, random) for _ in range(600)]

    def false_share(samples):
        return np.mean(
            [
                not interval.low <= 0 <= interval.high
                for interval in (estimate(s, 0.05) for s in samples)
            ]
        )

    assert (
        false_share(by_unit(study, units) for study in studies)
        <= 0.06
        < 0.12
        < false_share(studies)
    )


def test_units_are_the_jackknifes():
    differences, units = np.random.default_rng(0).normal(size=(2, 9)), np.array([*"abacccdeb"])
    left_out = np.array([differences[:, units != unit].mean(axis=1) for unit in "abcde"]).T
    pseudo_values = by_unit(differences, units)
    assert pseudo_values.mean(axis=1) == pytest.approx(differences.mean(axis=1))
    assert pseudo_values.var(axis=1, ddof=1) / 5 == pytest.approx(4 * left_out.var(axis=1))


@pytest.mark.parametrize("seed", range(30))
def test_holms_intervals_exclude_zero_where_his_p_values_do(seed):
    random = np.random.default_rng(seed)
    means = [random.normal(random.uniform(0, 2), 1, 6) for _ in range(5)]
    intervals = holm([(np.tile(sample[:, None], 3), 0.05) for sample in means])
    values, expected = [stats.ttest_1samp(sample, 0).pvalue for sample in means], set()
    for rank, index in enumerate(np.argsort(values)):
        if values[index] > 0.05 / (5 - rank):
            break
        expected.add(index)
    assert {
        n for n, interval in enumerate(intervals) if not interval.low <= 0 <= interval.high
    } == expected
    for interval, sample in zip(intervals, means, strict=True):
        assert (interval.low, interval.high) == pytest.approx(
            stats.ttest_1samp(sample, 0).confidence_interval(interval.level)
        )


@pytest.mark.parametrize(("seeds", "planted"), [(2, 4), (3, 1.5), (5, 1)])
def test_a_planted_difference_is_found(seeds, planted):
    random = np.random.default_rng(0)
    shapes = {(seeds, 1): 0.15, (1000,): 3, (seeds, 1000): 5}
    studies = (sum(random.normal(0, sd, shape) for shape, sd in shapes.items()) for _ in range(300))
    assert np.mean([estimate(noise + planted, 0.05).low > 0 for noise in studies]) >= 0.8


@pytest.mark.parametrize("shape", [(4, 1), (1, 30)])
def test_with_one_source_of_noise_the_interval_is_students(shape):
    noise = np.random.default_rng(0).normal(1, 2, shape)
    interval = estimate(np.broadcast_to(noise, (4, 30)), alpha=0.05)
    expected = stats.ttest_1samp(noise.ravel(), 0).confidence_interval(0.95)
    assert (interval.low, interval.high) == pytest.approx(expected)


def test_one_seed_gives_the_paired_t_interval():
    differences = np.random.default_rng(0).normal(1, 2, (1, 30))
    interval = estimate(differences, alpha=0.05)
    expected = stats.ttest_1samp(differences[0], 0).confidence_interval(0.95)
    assert (interval.low, interval.high) == pytest.approx(expected) and interval.seed_error is None


def test_identical_summaries_differ_by_exactly_nothing():
    interval = estimate(np.zeros((2, 5)), alpha=0.05)
    assert (interval.low, interval.high, interval.detectable) == (0, 0, 0)


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (0.3, 0.9, "helps"),
        (-0.9, -0.3, "hurts"),
        (0.1, 1.9, "inconclusive"),
        (0.3, 0.6, "inconclusive"),
        (-0.2, 0.4, "equivalent"),
        (0.1, 0.4, "equivalent"),
        (-0.2, 0.9, "inconclusive"),
    ],
)
def test_verdicts(low, high, verdict):
    assert judge(low, high, margin=0.5) == verdict
