"""FrameNet's definitions are encoded when a model first meets their labels."""

import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import torch
from safetensors.torch import load_file

from nets.models.definitions import DefinitionEncoder
from orchestrator import InputError, Summarizer
from orchestrator.components.frames import framenet
from orchestrator.migrations.definitions import migrate_definitions
from orchestrator.stages import definitions
from orchestrator.stages.stage import save_table
from orchestrator.study.forecast.stage_costs import Costs
from tests.orchestrator.studies import fill_cache, plan_of, run_here

SEEN, NEW = "The council sold a garden.", "The council repaired the bridge."


@pytest.fixture
def file(experiment, backbones, tmp_path):
    """Training has only the frame Selling, and the test set has two others."""
    shutil.copytree(backbones("bert"), tmp_path / "encoder")
    file = experiment("bert", model__kind="dgabs", model__definition_encoder="./encoder")
    for split, text in {"train": SEEN, "validation": f"So. {SEEN}", "test": NEW}.items():
        row = {"id": split, "documents": [text], "summaries": ["A garden"]}
        (tmp_path / f"corpus/{split}.jsonl").write_text(json.dumps(row))
    return file


@pytest.fixture
def every_vector(backbones):
    return DefinitionEncoder(backbones("bert"))(framenet().definitions)


@pytest.fixture
def encoded(every_vector, monkeypatch):
    """The texts that are encoded from now on."""
    texts, encode = [], DefinitionEncoder.__call__
    monkeypatch.setattr(
        DefinitionEncoder, "__call__", lambda self, new: texts.extend(new) or encode(self, new)
    )
    return texts


def test_a_run_encodes_each_label_that_it_meets_once(file, encoded, monkeypatch):
    monkeypatch.setattr(definitions, "PART_LABELS", 2)
    fill_cache(file, until="train")
    trained_on = len(encoded)
    assert "The scene of Selling." in encoded
    fill_cache(file)
    assert len(set(encoded)) == len(encoded) > trained_on
    assert "The scene of Mending." in encoded and len(encoded) < len(framenet().definitions)
    encoded.clear()
    assert fill_cache(file, "train.steps=2").work()["models"] == 1 and not encoded


@pytest.mark.parametrize("nodes", ["parsed", "random"])
def test_a_model_learns_and_scores_as_with_every_vector(file, monkeypatch, nodes):
    def run(storage):
        overrides = f"graph.nodes={nodes}", "evaluate.metrics=[rouge,log_likelihood]"
        fill_cache(file, f"storage={storage}", *overrides)
        plan = plan_of(file, f"storage={storage}", *overrides)
        entry = plan.store.require(plan.trials[0].train.folder)
        weights = load_file(plan.store.path(f"{entry.folder}/model.safetensors"))
        scores = plan.trials[0].scores["test"].values(plan.store)
        return weights.pop("definitions").any(dim=1).all(), weights, scores, entry.metadata

    is_whole, weights, scores, record = run(file.parent / "few")
    monkeypatch.setattr(definitions, "MOST_SCANNED_EXAMPLES", 0)
    every = run(file.parent / "every")
    assert every[0] and not is_whole and scores == every[2]
    torch.testing.assert_close(weights, every[1], atol=0, rtol=0)
    assert record.get("loss_with_random_nodes") == every[3].get("loss_with_random_nodes")


def published(file):
    (trial,) = run_here(file)[0].trials
    return Path(shutil.copytree(f"{trial.path}/model", file.parent / "model"))


def check_new_labels(folder, every_vector):
    summarizer = Summarizer.load(folder)
    model = summarizer._model
    undefined = model.undefined.sum()
    summarizer.summarize([f"{NEW} The bakery bought a library."])
    assert model.undefined.sum() < undefined
    assert np.array_equal(model.definitions[~model.undefined], every_vector[~model.undefined])


def test_a_model_folder_takes_a_local_encoder_along_for_new_labels(file, every_vector, tmp_path):
    folder = published(file)
    shutil.rmtree(tmp_path / "encoder")
    shutil.rmtree(tmp_path / "runs")
    check_new_labels(folder, every_vector)


def test_a_model_folder_names_an_encoder_of_the_hub(file, every_vector, tmp_path, monkeypatch):
    repository, commit = tmp_path / "hub/models--lab--encoder", "a" * 40
    shutil.copytree(tmp_path / "encoder", repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    file.write_text(file.read_text().replace("./encoder", "lab/encoder"))
    folder = published(file)
    assert not (folder / "definition-encoder").exists()
    (repository / "refs/main").write_text("b" * 40)  # the hub has moved on
    check_new_labels(folder, every_vector)

    settings = folder / "summarizer.json"
    settings.write_text(settings.read_text().replace("lab/encoder@", f"{tmp_path}/encoder@"))
    with pytest.raises(InputError, match="names none on the hub"):
        Summarizer.load(folder)


def test_an_earlier_releases_shards_are_read_and_a_damaged_one_is_encoded_again(
    file, every_vector, encoded
):
    plan = plan_of(file)
    stage, store = plan.trials[0].train.definitions, plan.store
    shards = np.array_split(every_vector, 4)
    for shard, vectors in enumerate(shards):
        column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
        save_table(store, f"{stage.folder}/{shard:05}", pa.table({"vector": column}))
    migrate_definitions(stage, store)
    labels = np.arange(len(every_vector))[::-1]
    assert np.array_equal(stage.vectors(store, labels), every_vector[::-1]) and not encoded

    rows = Path(store.path(f"{store.require(f'{stage.folder}/00001').folder}/rows.parquet"))
    rows.write_bytes(rows.read_bytes()[::-1])
    assert np.array_equal(stage.vectors(store, labels), every_vector[::-1])
    assert len(encoded) == len(shards[1])


def test_the_forecast_prices_the_labels_that_the_store_lacks(file):
    def seconds(*overrides):
        plan = plan_of(file, *overrides)
        costs = Costs(plan.store).definitions([trial.train for trial in plan.trials])
        return sum(cost.seconds for cost in costs)

    before = seconds()
    assert seconds("model.frame_graphs=swrg") == 0 < before == seconds("sweep.seeds=3")
    assert seconds("graph.nodes=random") > before
    fill_cache(file, until="encode")
    before = seconds()
    fill_cache(file, until="train")
    assert seconds("seed=2") < before


def test_a_users_class_gets_every_vector(file, every_vector, tmp_path):
    (tmp_path / "mine.py").write_text("from nets import DgAbs\n\nclass Mine(DgAbs):\n    pass\n")
    (trial,) = run_here(file, f"model.kind={tmp_path}/mine.py:Mine")[0].trials
    weights = load_file(f"{trial.path}/model/model.safetensors")
    assert np.array_equal(weights["definitions"], every_vector)
    assert not Path(trial.path, "model/definition-encoder").exists()
