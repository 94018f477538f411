import re

import pytest

from orchestrator.evaluation.conclusion import conclude
from orchestrator.evaluation.results.points import LENGTH
from orchestrator.evaluation.results.schema import ScoredSet
from orchestrator.evaluation.trial_groups import on_test_set
from orchestrator.evaluation.wording.cautions import cautions
from orchestrator.evaluation.wording.verdict import verdict
from tests.orchestrator.evaluation.studies import SWEEP, add_test_set, judged, simulate, study

LENGTHS = {LENGTH: [400, 800]}


def long_only(point):
    return 2 * (point[LENGTH] == 800)


FEW = {"examples": 20, "seeds": 2}
# The true gains beside no graph's 0, how the study is run, its outcome, and what the text says.
CASES = [
    (
        {"full": 2, "shuffled": 0},
        {},
        "helps",
        r"^The graph helps, by its structure: .*\(95% .* shuffled, the",
    ),
    ({"full": 2, "shuffled": 0}, {"reference": "full"}, "helps", r"full scores .* \+1\.\d\d to"),
    (
        {"full": 2, "shuffled": 2, "random-nodes": 0},
        {},
        "helps",
        "by its phrases.* nothing credits its structure",
    ),
    (
        {"full": 2, "random-nodes": 0},
        {},
        "helps",
        "by its phrases.* add a variant with graph.edges",
    ),
    ({"full": 2, "no-edges": 0}, {}, "helps", "by its structure.* the same model with no edges"),
    ({"full": -2}, {}, "hurts", "whether the graph or its branch is at fault, add the positive"),
    ({"full": -2, "positive": 0}, {}, "hurts", "^The graph hurts: full scores .* below no-graph"),
    ({"full": 0, "positive": 5}, {}, "no_gain", "rules out a gain of 0.5.* could have seen a gain"),
    ({"full": 0, "positive": 0}, {}, "blind", "^The study is blind.* Raise train.steps"),
    ({"full": 2, "shuffled": 0, "positive": 0}, {}, "helps", "structure"),
    ({"full": 0}, {}, "inconclusive", "rules out .* graph.builder: oracle, at a cost of 3 more"),
    ({"full": 2, "shuffled": 2}, {}, "inconclusive", "does not clearly beat the control shuffled"),
    ({"full": 2}, {}, "inconclusive", "no control ran.* add a variant with graph.nodes"),
    (
        {"full": 0, "positive": 9},
        FEW,
        "inconclusive",
        r"About \d seeds should settle it, at a cost of \d more trainings, or \d+ min",
    ),
    ({"full": 2}, {"seeds": 1, "baselines": {"lead": 0}}, "none", "for Lead; one seed gives no"),
    ({"full": 0}, {"examples": 7}, "none", "needs 20 test examples, and there are 7"),
    ({"full": 2}, {"seeds": 1, "grid": LENGTHS}, "none", "^The 2 differences .* gives no verdict"),
    ({"full": 2}, {"reference": None}, "none", "^The 2 systems score from .* there is no verdict"),
    (
        {"positive": 5},
        {"baselines": {"lead": 0, "oracle": 9}},
        "none",
        r"^no-graph scores .* for Lead; no two",
    ),
    (
        {"full": 2, "shuffled": 0},
        {"grid": SWEEP},
        "helps",
        "^Of 12 .* helps by its structure in all",
    ),
    ({"full": 2}, {"grid": LENGTHS}, "inconclusive", "the graph gains in both .* with no control"),
    ({"full": 0, "positive": 4}, {"grid": LENGTHS}, "no_gain", "gains less than 0.5 in both"),
    (
        {"full": 0, "positive": long_only},
        {"grid": LENGTHS},
        "inconclusive",
        r"could not have been seen in 1 \(length = 400",
    ),
    (
        {"full": 2, "shuffled": long_only},
        {"grid": LENGTHS},
        "helps",
        r"structure in 1 \(length = 400.* 1 \(length = 800.* without clearly beating a control",
    ),
]


@pytest.mark.parametrize(("effects", "options", "outcome", "pattern"), CASES)
def test_the_verdict_claims_what_was_shown(effects, options, outcome, pattern):
    answer = verdict(study(effects | {"no-graph": 0}, **options))
    assert answer.outcome == outcome and re.search(pattern, answer.text)


@pytest.mark.parametrize("sign", ["score", "steps", "summaries"])
def test_models_that_have_learned_nothing_are_not_equivalent(sign):
    results, scores = simulate({"full": 0, "no-graph": 0})
    for trial in results.trials:
        trial.metrics["rouge1"] *= sign != "score"
        trial.training.steps *= sign != "steps"
    ignoring = [trial.name for trial in results.trials if sign == "summaries"]
    results.test_sets["test"] = ScoredSet(ignoring_input=ignoring)
    results = judged(results, scores)
    assert {entry["verdict"] for entry in results.comparisons} == {None}
    assert verdict(results).outcome == "none" and "learned nothing" in verdict(results).text


@pytest.mark.parametrize(
    ("variant", "gain", "key"),
    [("shuffled", 2, "train.steps"), ("positive", 0, "train.steps"), ("positive", 0, "model.kind")],
)
def test_a_control_of_another_model_shows_nothing_of_this_one(variant, gain, key):
    results, scores = simulate({"full": gain, variant: 5 * (variant == "positive"), "no-graph": 0})
    results = judged(results, scores)
    assert verdict(results).outcome in ("helps", "no_gain")
    for trial in results.trials:
        trial.params["train.steps"] = 400
        trial.params |= {key: "other"} if trial.name.startswith(variant) else {}
    results = judged(results, scores)
    assert verdict(results).outcome == "inconclusive"


@pytest.mark.parametrize(
    ("ablations", "expected"),
    [
        ({"no-shortcut": 0}, "Equivalent within ±1: no-shortcut scores"),
        ({"no-shortcut": 0, "other-backbone": 0}, "the change stays within ±1 in both"),
    ],
)
def test_a_change_that_does_not_matter_is_given_with_the_margin(ablations, expected):
    results, scores = simulate({"full": 0, **ablations}, reference="full")
    results.margin = 1.0
    results = judged(results, scores)
    assert expected in verdict(results).text


def test_an_ablation_is_not_called_a_verdict_on_the_graph():
    results = study({"full": 2, "no-shortcut": 0}, reference="full")
    assert verdict(results).text.startswith("The change hurts: no-shortcut scores")


def test_without_the_primary_metric_or_without_trials():
    results = study({"full": 0, "no-graph": 0})
    results.primary_metric = "bertscore"
    assert "ROUGE-1" in verdict(results).text
    results.trials = []
    assert verdict(results).text == "No verdict: no trial finished."


def test_cautions_name_the_trials_that_earn_them():
    results = study({"full": 2, "shuffled": 0, "no-graph": 0}, baselines={"lead": -5})
    assert cautions(results) == []
    falling, deaf, failed, control = results.trials[:4]
    falling.training.validation = [(200, 3.0), (400, 2.0)]
    for trial in deaf, control:
        trial.training.loss_without_graph = trial.training.validation[2][1]
    failed.status = "failed"
    texts = {caution.kind: caution.text for caution in cautions(results)}
    assert list(texts) == ["still_falling", "unused_graph", "failed_trials"]
    assert "still falling at the end of full-seed1." in texts["still_falling"]
    assert "no use for its graph in full-seed2:" in texts["unused_graph"]
    assert "what failed: full-seed3." in texts["failed_trials"]


def test_a_branch_that_only_adds_a_constant_is_a_caution():
    results = study({"full": 2, "shuffled": 0, "no-graph": 0})
    training = results.trials[0].training
    training.loss_with_random_nodes = training.validation[2][1]
    assert training.loss_without_graph > training.loss_with_random_nodes
    assert "which words its nodes cover in full-seed1:" in cautions(results)[0].text


def test_a_rise_in_loss_counts_only_if_it_is_sure_and_not_tiny():
    results = study({"full": 2, "shuffled": 0, "no-graph": 0}, baselines={"lead": -5})
    training = results.trials[0].training
    training.loss_with_shuffled_edges = training.loss_without_graph
    for low, kinds in (-0.01, ["unused_edges"]), (0.000003, ["unused_edges"]), (0.002, []):
        training.probes = {"loss_with_shuffled_edges": {"rise": 0.1, "low": low, "high": 0.21}}
        assert [caution.kind for caution in cautions(results)] == kinds


def test_the_caution_on_edges_counts_the_trials_that_ignore_their_whole_graph_too():
    results = study({"full": 0, "no-graph": 0}, seeds=12)
    for trial in results.trials[:12]:
        training = trial.training
        training.loss_with_shuffled_edges = training.validation[2][1]
        training.loss_without_graph = training.validation[2][1] + 0.1 * (trial.seed <= 2)
    texts = {caution.kind: caution.text for caution in cautions(results)}
    assert "10 of 12 trials" in texts["unused_graph"] and "all 12 trials" in texts["unused_edges"]


def test_a_missing_control_is_a_caution():
    kinds = [caution.kind for caution in study({"full": 2, "no-graph": 0}).cautions]
    assert kinds == ["no_control", "no_lead"]


@pytest.mark.parametrize(
    ("reference", "ending"),
    [
        ("no-graph", r"no-graph, no-ssg \(\+\S+\) is ahead; no-swrg \(\S+\) is equivalent\. "),
        ("dgabs", r"dgabs, no-ssg \(−\S+\) and no-swrg \(−\S+\) are behind\. "),
    ],
)
def test_a_method_comes_before_its_ablations(reference, ending):
    effects = {"dgabs": 2, "no-ssg": 1, "no-swrg": 0, "shuffled": 0, "no-graph": 0}
    text = verdict(study(effects, reference=reference)).text
    assert text.startswith("The graph helps, by its structure: dgabs scores")
    assert re.search(ending, text)


def test_the_graph_gets_no_credit_for_a_better_backbone():
    results = study({"full": 2, "shuffled": 0, "other-backbone": 0}, reference="other-backbone")
    assert (
        "the change helps in 1" in verdict(results).text
        and verdict(results).outcome == "inconclusive"
    )
    assert "also differ in model.backbone" in cautions(results)[0].text
    results = study({"full": 2, "other-backbone": -5, "no-graph": 2}, reference="full")
    assert re.match(
        r"Inconclusive: .* no-graph .* other-backbone .* is behind", verdict(results).text
    )


def test_each_test_set_has_a_verdict_of_its_own():
    results = study({"full": 2, "shuffled": 0, "no-graph": 0})
    add_test_set(results, "duc2004", {"full": -2, "shuffled": 0, "no-graph": 0})
    assert verdict(results).text.startswith("The graph helps")
    assert verdict(on_test_set(results, "duc2004")).text.startswith("The graph hurts")


@pytest.mark.parametrize(
    ("split", "lost"),
    [("test", {"empty_graphs": 151}), ("train", {"blocks": 9000, "unparsed_blocks": 4501})],
)
def test_graphs_that_are_mostly_empty_give_no_verdict_even_in_stored_results(split, lost):
    results = study({"full": 0, "other": 2, "no-graph": 0})
    assert verdict(results).text.startswith("Inconclusive: full")
    results.trials[0].counts[split] |= lost
    results = conclude(results)
    assert "full" not in results.verdict.text and "other scores" in results.verdict.text
    assert "empty_graphs" in [caution.kind for caution in results.cautions]
    results.trials[3].counts[split] |= lost
    text = conclude(results).verdict.text
    assert text.startswith("No verdict: the graphs of full and other are mostly empty")
