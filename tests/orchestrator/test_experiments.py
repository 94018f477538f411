"""Every file in experiments/ resolves, and each of its models can be built and run, if tiny."""

from dataclasses import asdict, replace
from functools import cache
from itertools import product
from pathlib import Path

import pytest
import torch

from orchestrator.study.load import load_study
from orchestrator.study.plan import make_plan
from tests import tiny
from tests.nets.samples import (
    random_examples,
    random_frames,
    random_graph,
    tiny_model,
    with_open_graph_branch,
)

FOLDER = Path(__file__).parents[2] / "experiments"
# The plugins have their own tests.
FILES = sorted({*FOLDER.rglob("*.yaml")} - {*FOLDER.glob("plugins/*")})
FAMILIES = {
    "facebook/bart-base": "bart",
    "facebook/bart-large": "bart",
    "google/pegasus-large": "pegasus",
    "google-t5/t5-small": "t5",
    "FacebookAI/roberta-base": "roberta",
    "google-bert/bert-base-uncased": "bert",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "llama",
}


def write_corpora(root, names):
    for name in names:
        tiny.write_corpus(root / name)
    (root / "DUC2004").mkdir()
    for name in "input.txt", "task1_ref0.txt", "task1_ref1.txt":
        (root / "DUC2004" / name).write_text("the council opened a bridge\n")


@pytest.mark.parametrize("file", FILES, ids=lambda file: str(file.relative_to(FOLDER)))
def test_it_resolves_and_builds_its_models(file, backbones, tmp_path):
    proposals = ["peps", "eips", "rust-rfcs", "keps", "swift-evolution"]
    write_corpora(tmp_path, proposals if file.stem.startswith("length") else [""])
    needs_data = file.parent.name in ("bass", "dgabs") or file.stem.startswith(("length", "neus"))
    study = load_study(file, [f"data.root={tmp_path}"] if needs_data else [])
    trials = make_plan(study, download=False).all_trials
    trainings = [trial.train for trial in trials if not trial.train.is_frozen_whole]
    for train in {repr((t.model, t.augmentation)): t for t in trainings}.values():
        settings = asdict(train.model) | {"feed_forward": 48, "decoder_layers": 1}
        model, _ = tiny_model(
            backbones(FAMILIES[train.model.backbone]),
            length=train.data.truncation.length,
            augmentation=train.augmentation,
            **settings,
        )
        graph = random_frames if train.model.kind == "dgabs" else random_graph
        batch = with_open_graph_branch(model).collate(random_examples(graph=graph))
        ignores_graph = torch.equal(model(batch), model(replace(batch, graph=None)))
        assert ignores_graph != train.network.spec.has_graph_modules
        (before := model.loss(batch, 0.0)).backward()
        # A frozen model's gradient lies mostly in its gates, whose gain would make this overshoot.
        torch.optim.SGD(model.parameters(), 1e-6 if train.model.freeze else 1e-4).step()
        assert model.loss(batch, 0.0) < before


@cache
def published(name):
    return load_study(FOLDER / name).shared.experiment.evaluate


def test_each_papers_figures_stand_under_the_metric_and_test_set_that_they_are_of():
    for table, rouge_l in {2: "rougeL", 3: "rougeLsum", 4: "rougeL", 5: "rougeL"}.items():
        rows = published(f"bass/table{table}.yaml").published.values()
        assert {name for row in rows for name in row if name.startswith("rougeL")} == {rouge_l}
    assert published("bass/table2.yaml").published["LexRank"]["rouge2"] == 11.67
    assert {"Pointer", "TLM"} < published("bass/table3.yaml").published.keys()
    assert published("dgabs/tables1-2.yaml").test_published["duc2004"]["DG-ABS"]["rougeL"] == 26.05


@pytest.mark.parametrize(
    "file",
    [f for f in FILES if f.parent.name in ("bass", "dgabs") and f.stem not in ("base", "table1")],
    ids=lambda file: f"{file.parent.name}/{file.stem}",
)
def test_a_papers_file_has_what_a_verdict_needs(file, tmp_path):
    write_corpora(tmp_path, [""])
    trials = make_plan(load_study(file, [f"data.root={tmp_path}"]), download=False).trials
    seeds = {(trial.role, trial.params()["seed"]) for trial in trials}
    assert seeds == set(product(("graph", "no-graph", "control", "positive"), (1, 2, 3)))
