"""Whole studies of a task whose right verdict is known."""

import json
import shutil
from collections import Counter

import pytest

from benchmarks.planted import write_planted
from orchestrator import InputError, Summarizer, graph_of
from orchestrator.study.searches import find_searches
from tests.orchestrator.studies import (
    command,
    fill_cache,
    mlflow_runs,
    plan_of,
    run_here,
    write_experiment,
)

VARIANTS = {
    "graph": {"graph.builder": "given"},
    "no-graph": {"model.kind": "seq2seq"},
    "shuffled": {"graph.builder": "given", "graph.edges": "shuffled"},
    "positive": {"graph.builder": "oracle"},
}
KEYS = {
    "data": {split: f"planted/{split}.jsonl" for split in ("train", "validation", "test")},
    "train": {"steps": 250, "batch_size": 16, "precision": "fp32", "validate_every": 250},
    "train.pretrained.learning_rate": 0.005,
    "train.new.learning_rate": 0.005,
    "model.dropout": 0,
    "decode": {"beam_size": 1, "max_length": 8},
    "evaluate": {"metrics": ["rouge", "log_likelihood"], "margin": 10},
    "sweep": {"variants": VARIANTS, "seeds": "auto"},
}


@pytest.fixture(scope="module")
def file(tmp_path_factory, backbones, empty_database):
    (storage := tmp_path_factory.mktemp("planted") / "runs").mkdir()
    shutil.copy(empty_database, storage)
    write_planted(storage.parent / "planted", (2000, 40, 100))
    return write_experiment(storage.parent, backbones("bart"), **KEYS)


def trainings(results):
    return Counter(trial.cells[0].variant for trial in results.trials)


def shuffled_rises(results):
    probes = [trial.training.probes for trial in results.trials if trial.role == "graph"]
    return [probe["loss_with_shuffled_edges"]["low"] for probe in probes]


def test_an_edge_that_holds_the_answer_helps_by_its_structure(file):
    planned = command("plan", file)
    assert (len(planned["trials"]), planned["auto_seeds"]["trials"]) == (9, 39)
    assert planned["auto_seeds"]["seconds"] > 3 * planned["estimate"]["seconds"]
    results, _ = run_here(file)
    said, folder = results.verdict, file.parent / "runs/tiny"
    assert said.outcome == "helps" and "by its structure" in said.text
    assert "Log-likelihood above the control shuffled" in said.text
    assert trainings(results)["shuffled"] == trainings(results)["graph"]
    assert max(shuffled_rises(results)) > 0.1

    assert json.loads((folder / "results.json").read_text())["verdict"] == vars(said)
    assert all(trial.metrics["rouge2"] == 100 for trial in results.trials if trial.role == "graph")
    assert "The graph helps, by its structure" in (folder / "report.html").read_text()
    (parent,) = (run for run in mlflow_runs(folder.parent)[1] if run.info.run_name == "tiny")
    assert (parent.data.tags["outcome"], parent.data.tags["verdict"]) == (said.outcome, said.text)
    assert parent.data.tags["cautions"].count("\n") == max(len(results.cautions) - 1, 0)
    assert "positive" not in (folder / "tables/results.md").read_text()
    assert "positive" in (folder / "tables/against-positive.md").read_text()
    with pytest.raises(InputError, match="positive control"):
        Summarizer.load(folder / "trials/positive,seed=1/model")

    again, executor = run_here(folder / "experiment.yaml")
    assert (again.verdict, executor.work()) == (said, {}) and not (folder / "history").exists()
    planned = command("plan", file)
    assert len(planned["trials"]) == len(results.trials) and not planned["estimate"]["seconds"]


@pytest.mark.parametrize("kind", ["bass", "dgabs"])
def test_edges_of_another_shape_are_learned_on_every_seed(file, kind):
    if not (corpus := file.parent / "stars").exists():
        write_planted(corpus, (2000, 40, 100), "stars")
    splits = [f"data.{split}={corpus}/{split}.jsonl" for split in ("train", "validation", "test")]
    model = f"model.kind={kind}", "graph.builder=given", "sweep={variants: null, seeds: [1, 2, 3]}"
    fill_cache(file, f"name={kind}", *splits, *model)
    plan = plan_of(file, f"name={kind}", *splits, *model)
    scores = [trial.scores["test"].values(plan.store)["rouge2"] for trial in plan.trials]
    assert [column.to_numpy().mean() for column in scores] == [100] * 3


@pytest.mark.parametrize(
    ("kind", "attribute"),
    [
        ("bass", "edge_types"),
        ("bass", "edge_weights"),
        ("bass", "node_labels"),
        ("dgabs", "edge_types"),
    ],
)
def test_a_task_that_only_an_attribute_solves_is_solved_with_it_alone(file, kind, attribute):
    if not (corpus := file.parent / attribute).exists():
        write_planted(corpus, (2000, 40, 100), attribute)
    keys = [f"data.{split}={corpus}/{split}.jsonl" for split in ("train", "validation", "test")]
    keys += [f"name={kind}-{attribute}", f"model.kind={kind}", "graph.builder=given"]

    def shares_right(attributes, seeds):
        overrides = (
            *keys,
            f"graph.attributes={attributes}",
            f"sweep={{variants: null, seeds: {seeds}}}",
        )
        fill_cache(file, *overrides)
        plan = plan_of(file, *overrides)
        scores = [trial.scores["test"].values(plan.store)["rouge2"] for trial in plan.trials]
        return [(column.to_numpy() == 100).mean() for column in scores]

    assert min(shares_right(f"[{attribute}]", [1, 2, 3])) > 0.9
    assert max(shares_right("[]", [1])) < 0.15  # chance is one in 16, or with labels in 36


def test_edges_that_say_nothing_do_not_help_and_cost_no_control(file):
    noise = [f"sweep.variants.{name}.data.columns.graph=noise" for name in ("graph", "shuffled")]
    results, _ = run_here(file, "name=noise", "evaluate.margin=25", *noise)
    assert results.verdict.outcome == "no_gain" and "shuffled" not in trainings(results)
    assert max(shuffled_rises(results)) < 0.05


def test_one_step_of_training_sees_nothing(file):
    results, _ = run_here(file, "name=brief", "train.steps=1")
    assert results.verdict.outcome in ("undertrained", "none")


def test_the_positive_control_is_no_reference_no_choice_and_shares_its_models_search(file):
    with pytest.raises(InputError, match="positive is the positive control"):
        plan_of(file, "evaluate.reference=positive")
    with pytest.raises(InputError, match="reads the references"):
        graph_of("A text.", builder="oracle")
    with pytest.raises(InputError, match=r"graph\.builder cannot be tuned"):
        plan_of(file, "sweep.tune.space.graph.builder=[given, oracle]")
    plan = plan_of(file, "sweep.tune.space.model.dropout=[0, 0.1]")
    searches = find_searches(plan.study, plan.data)
    assert [search.variants for search in searches] == [
        ["graph", "shuffled", "positive"],
        ["no-graph"],
    ]
