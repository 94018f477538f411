"""Studies that tempt a false verdict, and the right one for each. The margin is 1."""

import csv
import io
import json
import random

import numpy as np
import pytest

from orchestrator.evaluation.auto_seeds import next_seed_counts
from orchestrator.evaluation.results.points import LENGTH
from orchestrator.evaluation.results.schema import Results, ScoredSet
from orchestrator.evaluation.rule.main_comparisons import comparisons_on, from_the_graph
from orchestrator.reporting.score_tables import differences
from orchestrator.tracking.mirror import parent_outcome
from tests.orchestrator.evaluation.studies import judged, simulate

RATE = "train.pretrained.learning_rate"
SEEN = {"no-graph": 0, "positive": 8}
CONTROLS = {"shuffled": 0, "random-nodes": 0}


def simulated(effects, lead=-5, **options):
    results, scores = simulate(effects, baselines={"lead": lead}, **options)
    results.margin = 1.0
    return results, scores


def study(effects, **options):
    return judged(*simulated(effects, **options))


def table_verdicts(results, variant="full"):
    table = differences(results, "reference", "rouge2")
    rows = csv.DictReader(io.StringIO(table.csv()))
    return [row.get("Verdict", "") for row in rows if row["System"] == variant]


def named(results, variant):
    return [trial for trial in results.trials if trial.cells[0].variant == variant]


@pytest.mark.parametrize(("gain", "word"), [(-0.29, "loss"), (0.31, "gain")])
def test_a_real_difference_below_the_margin_is_no_gain(gain, word):
    results = study({"full": gain} | CONTROLS | SEEN, seeds=6)
    assert results.verdict.outcome == "no_gain" and table_verdicts(results) == ["equivalent"]
    assert f"The {word} is real, but below that margin" in results.verdict.text


@pytest.mark.parametrize(("gain", "outcome"), [(0.4, "no_gain"), (0.97, "inconclusive")])
@pytest.mark.parametrize("share", [0, 1])
def test_a_small_real_gain_says_whether_a_control_has_it_too(gain, outcome, share):
    verdict = study({"full": gain, "random-nodes": share * gain} | SEEN, seeds=6).verdict
    assert verdict.outcome == outcome and "real" in verdict.text
    assert ("does not clearly beat the control random-nodes" in verdict.text) == bool(share)


def test_a_table_names_the_graphs_that_stand_against_anothers_control():
    alone, both = (
        differences(study(graphs | CONTROLS | SEEN), "control", "rouge2").note
        for graphs in ({"full": 0}, {"full": 0, "no-shortcut": 0})
    )
    assert "The controls of no-shortcut are made from" in both and "The controls of" not in alone


def test_a_gain_that_is_ruled_out_reads_alike_in_the_table_though_a_loss_is_not():
    results = study({"full": -0.97} | SEEN)
    assert (results.verdict.outcome, table_verdicts(results)) == ("no_gain", ["no_gain"])


@pytest.mark.parametrize("gain", [-2, 0, 2])
@pytest.mark.parametrize("lead", [11, 2])
def test_models_that_do_not_beat_lead_are_undertrained(gain, lead):
    results = study({"full": gain} | CONTROLS | SEEN, lead=lead + 0.1)
    assert (results.verdict.outcome, table_verdicts(results)) == ("undertrained", ["undertrained"])
    assert "not clearly ahead of Lead" in results.verdict.text
    assert "Raise train.steps" in results.verdict.text and "Report" not in results.verdict.text


def test_a_graph_that_lifts_a_model_past_lead_helps():
    assert study({"full": 4} | CONTROLS | SEEN, lead=1).verdict.outcome == "helps"


@pytest.mark.parametrize("arm", ["full", "no-graph"])
@pytest.mark.parametrize(
    ("curve", "outcome"),
    [
        ([3.0, 2.6, 2.5, 2.45], "undertrained"),
        ([3.0, 2.5, 2.47, 2.45], "no_gain"),  # slowly
        ([3.0, 2.8, 2.45, 2.45], "no_gain"),  # it has stopped
    ],
)
def test_a_tie_is_void_while_loss_falls_quickly(arm, curve, outcome):
    results, scores = simulated({"full": 0} | SEEN)
    for trial in named(results, arm):
        trial.training.validation = list(zip([100, 200, 300, 400], curve, strict=True))
    assert judged(results, scores).verdict.outcome == outcome


@pytest.mark.parametrize("status", ["failed", "stopped"])
@pytest.mark.parametrize("arm", ["full", "no-graph"])
@pytest.mark.parametrize("lost", [1, 4, 7])
def test_an_arm_that_lost_seeds_gets_no_verdict(arm, status, lost):
    results, scores = simulated({"full": 3} | CONTROLS | SEEN, seeds=7)
    for trial in named(results, arm)[:lost]:
        trial.status = status
    results = judged(results, scores)
    assert results.verdict.outcome == "none" and not any(table_verdicts(results))
    assert f"{arm} lost {lost} of 7" in results.verdict.text
    assert f"{status}_trials" in [caution["kind"] for caution in results.to_json()["cautions"]]


@pytest.mark.parametrize("lost", [1, 3])
@pytest.mark.parametrize(("gain", "control"), [(3, "random-nodes"), (0, "positive")])
def test_a_control_that_lost_seeds_shows_nothing(gain, control, lost):
    results, scores = simulated({"full": gain} | CONTROLS | SEEN)
    assert judged(results, scores).verdict.outcome in ("helps", "no_gain")
    for trial in named(results, control)[:lost]:
        trial.status = "failed"
    assert judged(results, scores).verdict.outcome == "inconclusive"


def test_a_grid_that_lost_a_point_clears_nothing():
    results, scores = simulated({"full": 0} | SEEN, grid={LENGTH: [400, 800]})
    for trial in named(results, "full")[3:]:
        trial.status = "failed"
    assert judged(results, scores).verdict.outcome == "inconclusive"


@pytest.mark.parametrize(
    ("shuffled", "random_nodes", "outcome", "scope"),
    [
        (1.37, 0, "helps", "phrases"),  # as in BASS's paper, and that 0.13 is real here
        (0, 0, "helps", "structure"),
        (0, 1.5, "inconclusive", None),
        (1.5, 1.5, "inconclusive", None),
    ],
)
def test_credit_goes_to_what_the_controls_show(shuffled, random_nodes, outcome, scope):
    controls = {"shuffled": shuffled, "random-nodes": random_nodes}
    results = study({"full": 1.5} | controls | SEEN, seeds=6)
    assert (results.verdict.outcome, results.verdict.scope) == (outcome, scope)
    assert table_verdicts(results) == [outcome]
    assert (f"by its {scope}" if scope else "beat the control random-nodes") in results.verdict.text


def test_a_loss_that_the_positive_control_shares_is_the_branchs():
    verdict = study({"full": -2, "no-graph": 0, "positive": -2}).verdict
    assert verdict.outcome == "blind" and verdict.text.startswith("The graph branch is at fault")


def test_the_positive_controls_whole_interval_must_clear_the_margin():
    results, scores = simulated({"full": 0, "no-graph": 0, "positive": 1.13})
    assert judged(results, scores).verdict.outcome == "no_gain"
    for trial, shift in zip(named(results, "positive"), (-0.1, 0, 0.1), strict=True):
        scores[trial.name]["rouge2"] += shift
    results = judged(results, scores)
    (positive,) = (c for c in comparisons_on(results, "rouge2") if c.kind == "positive")
    assert 0 < positive.low < 1 < positive.difference
    assert (results.verdict.outcome, positive.verdict) == ("blind", "inconclusive")


@pytest.mark.parametrize(
    ("edges", "scope"),
    [({}, "nodes"), ({"positive-edges": 0.2}, "nodes"), ({"positive-edges": 5}, "nodes and edges")],
)
def test_the_structure_is_cleared_only_if_the_edge_control_was_seen(edges, scope):
    verdict = study({"full": 0} | SEEN | edges).verdict
    assert (verdict.outcome, verdict.scope) == ("no_gain", scope)
    assert ("speaks of the nodes alone" in verdict.text) == (scope == "nodes")


def at_rates(good, bad):
    return lambda point: good if point[RATE] == 0.001 else bad


@pytest.mark.parametrize("reference", ["no-graph", "full"])
def test_a_gain_at_a_rate_that_damages_both_arms_is_none(reference):
    effects = {"full": at_rates(0, -2), "no-graph": at_rates(0, -4), "positive": at_rates(8, 4)}
    effects |= dict.fromkeys(CONTROLS, effects["no-graph"])
    results = study(effects, grid={RATE: [0.01, 0.001]}, lead=-9, reference=reference)
    assert results.verdict.outcome == "no_gain" and "best training settings" in results.verdict.text
    other = "full" if reference == "no-graph" else "no-graph"
    assert table_verdicts(results, other) == ["", "equivalent"]


def test_each_arm_stands_at_its_own_best_rate_by_validation_and_not_by_test_score():
    effects = {"full": at_rates(0, -3), "no-graph": at_rates(-3, 0), "positive": 8}
    results, scores = simulated(effects, grid={RATE: [0.01, 0.001]})
    for trial in named(results, "full")[:3]:
        scores[trial.name]["rouge2"] += 9
    results = judged(results, scores)
    (main,) = (c for c in comparisons_on(results, "rouge2") if c.primary)
    assert (main.point, main.against_point, main.confounds) == ({RATE: 0.001}, {RATE: 0.01}, [])
    assert results.verdict.outcome == "no_gain"


def test_rates_that_no_validation_chooses_among_must_agree():
    effects = {"full": at_rates(0, 2)} | CONTROLS | SEEN
    results, scores = simulated(effects, grid={RATE: [0.01, 0.001]})
    for trial in results.trials:
        trial.training.validation = []
    assert judged(results, scores).verdict.outcome == "inconclusive"


@pytest.mark.parametrize("arm", ["full", "no-graph"])
def test_an_arm_that_lost_the_good_rate_is_not_judged_at_the_bad_one(arm):
    effects = dict.fromkeys(["full", "no-graph", *CONTROLS], at_rates(0, -3))
    results, scores = simulated(effects, grid={RATE: [0.01, 0.001]}, lead=-9)
    for trial in named(results, arm)[3:]:
        trial.status = "failed"
    assert judged(results, scores).verdict.outcome == "none"


def test_a_rate_that_diverges_is_passed_over_and_holds_up_no_control():
    effects = {"full": at_rates(3, 0), "no-graph": at_rates(0, -1), "positive": 8}
    results, scores = simulated(effects, grid={RATE: [0.01, 0.001]})
    for trial in named(results, "full")[:3]:
        trial.status = "failed"
    look = {"graph": 3, "no-graph": 3, "positive": 3, "control": 0}
    assert next_seed_counts(look, judged(results, scores)) == look | {"control": 3}


def test_no_ablation_stands_in_for_a_method_that_lost_every_seed():
    results, scores = simulated({"full": 3, "no-shortcut": 0} | SEEN)
    for trial in named(results, "full"):
        trial.status = "failed"
    assert "full lost 3 of 3" in judged(results, scores).verdict.text


@pytest.mark.parametrize("reference", ["no-shortcut", "shuffled"])
def test_the_verdict_is_on_the_first_graph_model_whatever_the_reference(reference):
    verdict = study({"full": 3, "no-shortcut": 0} | CONTROLS | SEEN, reference=reference).verdict
    assert verdict.text.startswith("The graph helps, by its structure: full scores")


def test_too_few_sources_give_no_verdict_however_many_rows_they_have():
    results, scores = simulated({"full": 2} | CONTROLS | SEEN)
    results.test_sets["test"] = ScoredSet(np.arange(300).reshape(10, 30).tolist())
    verdict = judged(results, scores).verdict
    assert verdict.outcome == "none" and "there are 10, with the rows of one source" in verdict.text


def random_study(rng):
    def gain(*choices):
        return rng.choice(choices) + rng.uniform(-0.3, 0.3)

    effects = {"full": gain(-2, -0.9, 0, 0.5, 1, 3), "no-graph": 0}
    optional = {name: gain(-2, 0, 0, 3) for name in (*CONTROLS, "no-edges")}
    optional |= {name: gain(-2, 0, 1, 8, 8) for name in ("positive", "positive-edges")}
    effects |= {name: effect for name, effect in optional.items() if rng.random() < 0.6}
    results, scores = simulated(
        effects,
        lead=gain(-6, -6, -6, 0, 4),
        seeds=rng.choice([1, 2, 3, 5, 5]),
        examples=rng.choice([10, 40, 40, 100]),
        grid=rng.choice([None, None, {RATE: [0.01, 0.001]}]),
        reference=rng.choice(["no-graph", "full"]),
    )
    spread = rng.choice([0, 0.1, 0.5])
    for trial in results.trials:
        scores[trial.name]["rouge2"] += rng.gauss(0, spread)
        trial.status = "failed" if rng.random() < 0.01 else "done"
    return judged(results, scores)


OPENINGS = {
    "helps": "The graph helps",
    "hurts": "The graph hurts",
    "no_gain": "The graph gives no gain",
    "blind": ("The study is blind", "The graph branch is at fault"),
    "undertrained": "The models are undertrained",
    "inconclusive": "Inconclusive",
}


def test_the_headline_the_table_the_json_and_mlflow_never_disagree():
    rng, outcomes = random.Random(0), set()
    for _ in range(250):
        results = random_study(rng)
        document = json.loads(json.dumps(results.to_json(), allow_nan=False))
        outcome, text = document["verdict"]["outcome"], document["verdict"]["text"]
        outcomes.add(outcome)
        assert text.startswith(OPENINGS[outcome]) if outcome != "none" else "verdict" in text

        tags = parent_outcome("study", Results.from_json(document)).tags
        assert (tags["outcome"], tags["verdict"]) == (outcome, text)
        assert all(caution["text"] in tags["cautions"] for caution in document["cautions"])

        rows = [c for c in from_the_graph(comparisons_on(results, "rouge2")) if c.tests_graph]
        stored = [c.verdict.replace("equivalent", "no_gain") for c in rows if c.verdict]
        assert stored == [outcome] * (outcome != "none")

        is_turned = results.reference == "full"
        shown = [
            cell for cell in table_verdicts(results, "no-graph" if is_turned else "full") if cell
        ]
        turned = {"helps": "hurts", "hurts": "helps"} if is_turned else {}
        assert [turned.get(cell, cell).replace("equivalent", "no_gain") for cell in shown] == stored
    assert outcomes == {*OPENINGS, "none"}
