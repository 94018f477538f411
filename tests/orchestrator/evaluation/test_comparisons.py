import copy
import json
import pickle
from collections import Counter
from dataclasses import asdict

import numpy as np
import pytest

from orchestrator.config.sweep import Cell
from orchestrator.evaluation.conclusion import conclude
from orchestrator.evaluation.results.points import LENGTH, OMEGA
from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.rule.main_comparisons import comparisons_on
from orchestrator.evaluation.statistics.comparisons import compare
from orchestrator.evaluation.statistics.intervals import estimate
from orchestrator.evaluation.wording.verdict import verdict
from tests.orchestrator.evaluation.studies import SWEEP, judged, simulate, study


def outcomes(results):
    comparisons = comparisons_on(results, "rouge2")
    return {(c.kind, c.variant, c.against): c.verdict for c in comparisons}


def test_who_meets_whom():
    results = study({"full": 2, "shuffled": 0, "no-graph": 0}, baselines={"lead": 1, "oracle": 9})
    assert outcomes(results) == {
        ("reference", "full", "no-graph"): "helps",
        ("reference", "shuffled", "no-graph"): "equivalent",
        ("control", "full", "shuffled"): "helps",
        ("baseline", "full", "lead"): "helps",
        ("baseline", "shuffled", "lead"): "hurts",
        ("baseline", "no-graph", "lead"): "hurts",
    }
    assert json.loads(json.dumps(results.comparisons, allow_nan=False)) == results.comparisons


@pytest.mark.parametrize(
    ("reference", "pair"),
    [
        (None, ("control", "full", "shuffled")),
        ("full", ("reference", "shuffled", "full")),
        ("shuffled", ("reference", "full", "shuffled")),
    ],
)
def test_a_graph_meets_its_control_once(reference, pair):
    assert [*outcomes(study({"full": 2, "shuffled": 0}, reference=reference))] == [pair]


def test_variants_meet_at_the_same_point_and_shared_trials_count_once():
    effects = {
        "full": lambda at: at[LENGTH] / 100 + at[OMEGA],
        "no-graph": lambda at: at[LENGTH] / 100,
    }
    comparisons = comparisons_on(study(effects, SWEEP, baselines={"lead": 0}), "rouge2")
    assert Counter((c.variant, c.against) for c in comparisons) == {
        ("full", "no-graph"): 12,
        ("full", "lead"): 12,
        ("no-graph", "lead"): 3,
    }
    for c in comparisons[:12]:
        assert c.difference == pytest.approx(c.point[OMEGA], abs=0.1)
    assert [c.point for c in comparisons[-3:]] == [{LENGTH: length} for length in SWEEP[LENGTH]]


def test_seeds_are_paired_by_number_and_the_primary_comparison_is_not_corrected():
    results, scores = simulate({"full": 1, "other": 0, "no-graph": 0}, seeds=4)
    results.trials = [*results.trials[1:4], *results.trials[-2:3:-1]]
    results = judged(results, scores)
    [full] = [c for c in comparisons_on(results, "rouge2") if c.variant == "full"]
    paired = [
        scores[f"full-seed{n}"]["rouge2"] - scores[f"no-graph-seed{n}"]["rouge2"] for n in (2, 3)
    ]
    expected = estimate(np.array(paired), alpha=0.05)
    assert (full.seeds, full.low, full.high) == pytest.approx((2, expected.low, expected.high))


def test_the_others_share_their_error_rate_and_each_interval_says_its_level():
    effects = {"full": 0, "ahead": 3, "one": 0, "two": 0, "no-graph": 0, "positive": 5}
    results = study(effects)
    levels = {c.variant: (c.primary, c.level) for c in comparisons_on(results, "rouge2")}
    assert levels == {
        "full": (True, 0.95),
        "ahead": (False, 1 - 0.05 / 3),
        "one": (False, 0.975),
        "two": (False, 0.975),
        "positive": (False, 0.95),
    }
    assert not any(c.primary for c in comparisons_on(results, "rouge1"))
    assert ("positive", "positive", "no-graph") in outcomes(study(effects, reference="full"))


def test_intervals_that_the_first_release_stored_get_their_true_level():
    document = study({"full": 0, "one": 0, "two": 0, "shuffled": 0, "no-graph": 0}).to_json()
    for entry in document["comparisons"]:
        for later in "level", "primary", "seed_error", "example_error":
            del entry[later]
    del document["verdict"]
    opened = conclude(Results.from_json(document | {"format_version": 1}))
    levels = {c.kind: c.level for c in comparisons_on(opened, "rouge2")}
    assert levels == {"reference": 0.9875, "control": 1 - 0.05 / 3}
    assert "98.75% interval" in verdict(opened).text


@pytest.mark.parametrize("size", [{"seeds": 1}, {"examples": 1}])
def test_one_seed_or_example_gives_a_difference_and_no_verdict(size):
    [comparison] = comparisons_on(study({"full": 9, "no-graph": 0}, **size), "rouge2")
    assert comparison.difference == pytest.approx(9, abs=1)
    assert (comparison.verdict, comparison.low, comparison.wins) == (
        None,
        None,
        comparison.examples,
    )


def test_a_trial_is_not_compared_with_itself():
    results, scores = simulate({"no-graph": 0})
    for trial in results.trials:
        trial.cells.append(Cell("alias", {}))
    assert compare(results, scores) == []


def test_a_users_metric_has_its_own_direction_and_scale():
    results, scores = simulate({"full": 1, "no-graph": 0})
    results.user_metrics = {"errors": "lower"}
    for trial in results.trials:
        scores[trial.name]["errors"] = 1 - scores[trial.name]["rouge2"] / 100
        trial.metrics["errors"] = scores[trial.name]["errors"].mean()
    results = judged(results, scores)
    (errors,), (rouge,) = comparisons_on(results, "errors"), comparisons_on(results, "rouge2")
    assert errors.difference == pytest.approx(-rouge.difference / 100)
    assert (errors.standing, errors.wins) == ("helps", rouge.wins)
    results.primary_metric, results.margin = "errors", 5
    results = judged(results, scores)
    assert [comparisons_on(results, name)[0].standing for name in ("errors", "rouge2")] == [
        "equivalent",
        "helps",
    ]


def test_a_comparison_is_a_plain_dict_to_users_programs():
    results = study({"full": 2, "no-graph": 0})
    stored = json.loads(json.dumps(results.to_json()))
    reopened = Results.from_json(stored).comparisons
    assert results.comparisons == reopened == stored["comparisons"]
    assert pickle.loads(pickle.dumps(reopened)) == copy.deepcopy(reopened) == stored["comparisons"]
    for comparison in reopened[0], reopened[0].reversed():
        assert isinstance(comparison, dict) and dict(comparison) == asdict(comparison)
