"""DG-ABS and the tagger's training, through the pipeline."""

import json
import shutil
from dataclasses import replace

from nets.models.tagger.settings import FrameTraining, TaggerSettings
from nets.settings import TrainSettings
from orchestrator import Summarizer
from orchestrator.cli.frames import train_and_log
from orchestrator.store.cache_store import Store
from orchestrator.study.callbacks import Callback
from orchestrator.study.frame_tagger import TrainTagger
from tests.orchestrator.studies import (
    InProcessExecutor,
    contents,
    fill_cache,
    mlflow_runs,
    run_here,
)

VARIANTS = {
    "dgabs": {},
    "no-ssg": {"model.frame_graphs": "swrg"},
    "no-swrg": {"model.frame_graphs": "ssg"},
    "random": {"graph.nodes": "random"},
    "no-graph": {"model.kind": "seq2seq"},
}


def dgabs(experiment, backbones, **keys):
    encoder = str(backbones("bert"))
    return experiment("bert", model__kind="dgabs", model__definition_encoder=encoder, **keys)


def test_the_ablations_share_their_frames(experiment, backbones, tmp_path):
    file = dgabs(experiment, backbones, sweep={"variants": VARIANTS})
    results, executor = run_here(file)
    assert [trial.status for trial in results.trials] == ["done"] * 5
    assert [executor.work()[name] for name in ("frames", "models")] == [3, 5]
    counts = results.trials[0].counts["train"]
    assert 0 < counts["framed_sentences"] <= counts["sentences"]
    assert 0 < counts["framed_tokens"] < counts["source_tokens"]
    assert "coverage" in (tmp_path / "runs/tiny/report.html").read_text()
    assert "annotations" not in fill_cache(file, "model.kind=bass", "sweep=null").work()


def test_a_trained_tagger_parses_for_a_model_and_travels_with_it(experiment, backbones, tmp_path):
    settings = FrameTraining(
        str(backbones("roberta")), 1, TaggerSettings(width=8), TrainSettings(3)
    )
    stage, store = TrainTagger.of(settings), Store(str(tmp_path / "runs"))
    for _ in range(2):
        metadata = train_and_log(stage, store, "frames", None, InProcessExecutor(store), Callback())
    (run,) = mlflow_runs(tmp_path / "runs", "frames")[1]
    assert run.info.status == "FINISHED" and {"loss", "validation_loss"} < run.data.metrics.keys()

    first = contents(tmp_path / "runs/frames")
    other = TrainTagger.of(replace(settings, seed=2))
    train_and_log(other, store, "frames", None, InProcessExecutor(store), Callback())
    assert (
        contents(tmp_path / "runs/frames/history/1") == first != contents(tmp_path / "runs/frames")
    )
    assert len({run.info.run_name for run in mlflow_runs(tmp_path / "runs", "frames")[1]}) == 2

    file = dgabs(
        experiment, backbones, graph={"frame_parser": "neural", "frame_model": "runs/frames/model"}
    )
    (trial,) = run_here(file)[0].trials
    folder = shutil.copytree(f"{trial.path}/model", tmp_path / "model")
    expected = json.loads((tmp_path / trial.path / "predictions.jsonl").read_text().splitlines()[0])
    shutil.rmtree(metadata["model"])
    example = json.loads((tmp_path / "corpus/test.jsonl").read_text().splitlines()[0])
    summary, page = Summarizer.load(folder).explain(example["documents"])
    assert summary == expected["summary"] and "Frame graphs" in page and "data-attended" in page
