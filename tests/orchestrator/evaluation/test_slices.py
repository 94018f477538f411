import numpy as np
import pytest

from benchmarks.slices import false_rates, studied
from nets.data.examples import Graph
from orchestrator.evaluation.statistics.slices import slices
from orchestrator.study.collecting.analysis import merged_mentions

RNG = np.random.default_rng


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


def test_with_no_gain_false_slices_and_trends_stay_within_their_rate():
    assert max(false_rates(RNG(0), 3, 120, studies=100).values()) <= 5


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
