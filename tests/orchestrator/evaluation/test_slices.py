import numpy as np
import pytest

from benchmarks.slices import false_rates, studied
from nets.data.examples import Graph
from orchestrator.evaluation.conclusion import conclude
from orchestrator.evaluation.results.points import LENGTH, TRAINING_SIZES
from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.statistics.comparisons import compare
from orchestrator.evaluation.statistics.slices import SOURCE_WORDS, slices, with_slices
from orchestrator.reporting.slice_tables import slice_tables
from orchestrator.study.collecting.analysis import merged_mentions
from tests.orchestrator.evaluation.studies import simulate

RNG, LIMIT = np.random.default_rng, "data.train.limit"


def test_a_gain_in_long_sources_shows_in_that_slice_and_in_the_trend():
    results = studied(RNG(0), 5, 600, lambda words, _: 6.0 * (words > np.quantile(words, 2 / 3)))
    shown = [part for part in results.slices if part["by"] == "source words"]
    assert [part["verdict"] for part in shown] == ["inconclusive", "inconclusive", "helps"]
    assert [part["examples"] for part in shown] == pytest.approx([200] * 3, abs=3)
    assert [(t["over"], t["verdict"]) for t in results.trends] == [("source words", "helps")]


def test_a_length_study_finds_the_gain_for_each_doubling():
    results = studied(RNG(0), 5, 600, lambda _, length: 2 * np.log2(length / 400), (400, 800, 3200))
    trend = results.trends[0]
    assert (trend["over"], trend["verdict"]) == ("data.max_source_tokens", "helps")
    assert 1 < trend["low"] < 2 < trend["high"] < 3


@pytest.mark.parametrize("key", TRAINING_SIZES)
@pytest.mark.parametrize(("slope", "shown"), [(-2, "shrinks"), (0, "inconclusive"), (2, "grows")])
def test_a_sweep_of_training_size_finds_the_gain_for_each_doubling(key, slope, shown):
    sizes = 100, 400, 1600
    results = studied(RNG(0), 5, 600, lambda _, size: 9 + slope * np.log2(size / 400), sizes, key)
    trend = Results.from_json(results.to_json()).trends[0]
    assert trend.over == key and slope - 1 < trend.low < slope < trend.high < slope + 1
    table = slice_tables(results)[1]
    assert table.rows[0][-1] == shown and f"{key} compares" in table.note


def sloped(grid, trained):
    """Give the sweeps' trends where the gain is log2(examples trained on) + length / 400."""
    results, scores = simulate({"full": 0, "no-graph": 0}, grid, examples=30)
    for trial in results.trials:
        point = trial.cells[0].point
        trial.counts["train"] = {"examples": trained[point[LIMIT]]}
        gain = np.log2(trained[point[LIMIT]]) + point.get(LENGTH, 0) / 400
        scores[trial.name] = dict.fromkeys(
            scores[trial.name], np.full(30, gain * (trial.role == "graph"))
        )
    results.comparisons = compare(results, scores)
    trends = with_slices(conclude(results), scores, {SOURCE_WORDS: [9] * 30}).trends
    return [(trend.over, round(trend.slope, 9), trend.point) for trend in trends]


def test_a_training_size_counts_as_the_examples_that_were_trained_on():
    assert sloped({LIMIT: [10, 5000, None]}, {10: 8, 5000: 64, None: 64}) == [(LIMIT, 1, {})]
    assert sloped({LIMIT: [5000, None]}, {5000: 64, None: 64}) == []


def test_a_grid_of_length_and_training_size_gives_each_trend_at_the_others_first_value():
    trends = sloped({LENGTH: [400, 1600], LIMIT: [8, 64]}, {8: 8, 64: 64})
    assert trends == [(LENGTH, 1.5, {LIMIT: 8}), (LIMIT, 1, {LENGTH: 400})]


@pytest.mark.parametrize("key", [LENGTH, LIMIT])
def test_with_no_gain_false_slices_and_trends_stay_within_their_rate(key):
    assert max(false_rates(RNG(0), 3, 120, 100, key).values()) <= 5


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 1, 1, 1, 2, 9], {"1": 4, "2": 1, "9": 1}),
        ([1, 2, 3, 4, 5, 6], {"1 to 2": 2, "3 to 4": 2, "5 to 6": 2}),
        ([7] * 6, {}),
        (["b", "a", "", "a"], {"(none)": 1, "a": 2, "b": 1}),
        ([*map(str, range(15)), ""], {"0 to 4": 5, "5 to 9": 5, "10 to 14": 5, "(none)": 1}),
        ([*"abcdefghijklmn"], dict.fromkeys("abcdefghijkl", 1) | {"(others)": 2}),
    ],
)
def test_each_example_is_in_one_slice(values, expected):
    parts = slices(
        RNG(0).normal(size=(2, len(values))), {"feature": values}, np.arange(len(values)), 1
    )
    assert {part.value: part.examples for part in parts} == expected
    assert not any(part.verdict for part in parts)


def test_merged_mentions_are_the_further_places_of_a_node():
    nodes, tokens = np.array([[0, 0, 0, 0, 1, 2, 2], [9, 1, 2, 5, 7, 3, 4]])
    assert merged_mentions(Graph(3, nodes, tokens, *[np.zeros(0)] * 4)) == 2
