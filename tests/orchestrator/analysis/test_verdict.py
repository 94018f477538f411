import re

import pytest

from orchestrator.analysis.cautions import cautions
from orchestrator.analysis.groups import on_test_set
from orchestrator.analysis.names import LENGTH
from orchestrator.analysis.verdict import verdict
from tests.orchestrator.analysis.studies import SWEEP, add_test_set, study

LENGTHS = {LENGTH: [400, 800]}


def long_only(point):
    return 2 * (point[LENGTH] == 800)


@pytest.mark.parametrize(
    ("effects", "options", "pattern"),
    [
        (
            {"full": 2, "shuffled": 0},
            {},
            r"^The graph helps: full .* above no-graph .* shuffled\.$",
        ),
        (
            {"full": 2, "shuffled": 0},
            {"reference": "full"},
            r"^The graph helps: full .* \+1\.\d\d to",
        ),
        (
            {"full": 2, "shuffled": 2, "random-nodes": 0},
            {},
            "random-nodes, though not clearly shuf",
        ),
        (
            {"full": 2, "shuffled": 2},
            {},
            "^full scores .* does not clearly beat the control shuffled",
        ),
        ({"full": 2}, {}, "^full scores .* but no control ran"),
        ({"full": -2}, {}, "^The graph hurts: full scores .* below no-graph"),
        ({"full": 0}, {}, r"^Equivalent within 0\.5 points"),
        ({"full": 0}, {"examples": 3, "seeds": 2}, r"^Inconclusive.* could reliably detect is \d"),
        (
            {"full": 2},
            {"seeds": 1, "baselines": {"lead": 0}},
            "for Lead; one seed gives no verdict",
        ),
        ({"full": 2}, {"seeds": 1, "grid": LENGTHS}, "^The 2 differences .* gives no verdict"),
        ({"full": 2}, {"reference": None}, "^The 2 systems score from .* there is no verdict"),
        ({}, {"baselines": {"lead": 0, "oracle": 9}}, r"^no-graph scores .* for Lead; no two"),
        ({"full": 2, "shuffled": 0}, {"grid": SWEEP}, "^Of 12 .* the graph helps in all"),
        ({"full": 2}, {"grid": LENGTHS}, "the graph gains in both .* with no control"),
        (
            {"full": long_only, "shuffled": 0},
            {"grid": LENGTHS},
            r"helps in 1 \(length = 800: .* at most 0\.5 points of difference in 1 \(length = 400",
        ),
        (
            {"full": 2, "shuffled": long_only},
            {"grid": LENGTHS},
            r"helps in 1 \(length = 400.* 1 \(length = 800.* without clearly beating a control",
        ),
    ],
)
def test_the_sentence_claims_what_was_shown(effects, options, pattern):
    assert re.search(pattern, verdict(study(effects | {"no-graph": 0}, **options)))


def test_an_ablation_is_not_called_a_verdict_on_the_graph():
    results = study({"full": 2, "no-shortcut": 0}, reference="full")
    assert verdict(results).startswith("The change hurts: no-shortcut scores")


def test_without_the_primary_metric_or_without_trials():
    results = study({"full": 0, "no-graph": 0})
    results.primary_metric = "bertscore"
    assert "ROUGE-1" in verdict(results)
    results.trials = []
    assert verdict(results) == "No verdict: no trial finished."


def test_cautions_name_the_trials_that_earn_them():
    results = study({"full": 2, "shuffled": 0, "no-graph": 0})
    assert cautions(results) == []
    falling, deaf, failed, control = results.trials[:4]
    falling.training.validation = [(200, 3.0), (400, 2.0)]
    for trial in deaf, control:
        trial.training.loss_without_graph = trial.training.validation[2][1]
    failed.status = "failed"
    first, second, third = cautions(results)
    assert "still falling at the end of full-seed1." in first
    assert "ignores its graph in full-seed2:" in second
    assert "what failed: full-seed3." in third


def test_a_branch_that_only_adds_a_constant_is_a_caution():
    results = study({"full": 2, "shuffled": 0, "no-graph": 0})
    training = results.trials[0].training
    training.loss_with_random_nodes = training.validation[2][1]
    assert training.loss_without_graph > training.loss_with_random_nodes
    assert "ignores its graph in full-seed1:" in cautions(results)[0]


def test_a_missing_control_is_a_caution():
    assert cautions(study({"full": 2, "no-graph": 0}))[0].startswith("No control ran")


@pytest.mark.parametrize(
    ("reference", "ending"),
    [
        ("no-graph", r"no-graph, no-ssg \(\+\S+\) is ahead; no-swrg \(\S+\) is equivalent\.$"),
        ("dgabs", r"dgabs, no-ssg \(−\S+\) and no-swrg \(−\S+\) are behind\.$"),
    ],
)
def test_a_method_comes_before_its_ablations(reference, ending):
    effects = {"dgabs": 2, "no-ssg": 1, "no-swrg": 0, "shuffled": 0, "no-graph": 0}
    said = verdict(study(effects, reference=reference))
    assert said.startswith("The graph helps: dgabs scores")
    assert re.search(ending, said)


def test_the_graph_gets_no_credit_for_a_better_backbone():
    results = study({"full": 2, "shuffled": 0, "other-backbone": 0}, reference="other-backbone")
    assert "graph" not in verdict(results)
    assert "also differ in model.backbone" in cautions(results)[0]
    results = study({"full": 2, "other-backbone": -5, "no-graph": 2}, reference="full")
    assert re.match(r"Equivalent .* no-graph .* other-backbone .* is behind", verdict(results))


def test_each_test_set_has_a_verdict_of_its_own():
    results = study({"full": 2, "shuffled": 0, "no-graph": 0})
    add_test_set(results, "duc2004", {"full": -2, "shuffled": 0, "no-graph": 0})
    assert verdict(results).startswith("The graph helps")
    assert verdict(on_test_set(results, "duc2004")).startswith("The graph hurts")


@pytest.mark.parametrize(
    ("split", "lost"),
    [("test", {"empty_graphs": 151}), ("train", {"blocks": 9000, "unparsed_blocks": 4501})],
)
def test_graphs_that_are_mostly_empty_give_no_verdict_even_in_stored_results(split, lost):
    results = study({"full": 0, "other": 2, "no-graph": 0})
    assert verdict(results).startswith("Equivalent")
    results.trials[0].counts[split] |= lost
    assert "full" not in verdict(results) and "other scores" in verdict(results)
    assert any("Most graphs are empty" in text for text in cautions(results))
    results.trials[3].counts[split] |= lost
    assert verdict(results).startswith("No verdict: the graphs of full and other are mostly empty")
