"""Archives one of everything that bassline stores, made from tiny models and made-up text.

    python -m tests.orchestrator.formats.make_sample tests/orchestrator/formats/v6.tar.xz

Add an archive whenever a `format_version` rises or a format is added.
Never replace one: it stands for users' files.
"""

import contextlib
import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from nets.models.tagger.settings import FrameTraining, TaggerSettings
from nets.settings import TrainSettings
from orchestrator.cli.app import app
from orchestrator.cli.frames import train_and_log
from orchestrator.stages.checkpoints import Checkpoints
from orchestrator.stages.train_job import TrainJob
from orchestrator.store.cache_store import Store
from orchestrator.study.callbacks import Callback
from orchestrator.study.frame_tagger import TrainTagger
from tests import tiny
from tests.graphs.frames.tiny_framenet import use_framenet
from tests.orchestrator.evaluation.test_ranking import filled, save
from tests.orchestrator.studies import InProcessExecutor, command, plan_of, run_here

EXPERIMENT = {
    "name": "sample",
    "data": {"root": "corpus", "max_source_tokens": 48, "max_target_tokens": 16},
    "graph": {"frame_parser": "neural", "frame_model": "runs/frames/model"},
    "model": {"backbone": "./bart", "definition_encoder": "./bert", "feed_forward": 8},
    "train": {"steps": 60, "batch_size": 8, "precision": "fp32", "checkpoint_every": 30},
    "train.pretrained.learning_rate": 0.02,
    "decode": {"beam_size": 2, "max_length": 8},
    "sweep.variants": {
        "bass": {},
        "dgabs": {"model.kind": "dgabs"},
        "no-graph": {"model.kind": "seq2seq"},
    },
}
UNFINISHED = ["name=unfinished", "sweep=null", "seed=2"]  # it stops after its first checkpoint
CHANGED = ["name=changed", "sweep=null"]
FURTHER = [*CHANGED, "train.steps=2", "model.backbone=runs/changed/trials/bass/model"]
TUNED = [
    *["name=tuned", "sweep={tune: {space: {model.omega: [0.5, 0.8]}}}", "sweep.variants=null"],
    *["graph.builder=own.py:first", "train.steps=30", "evaluate.metrics=[rouge, log_likelihood]"],
]
SHORTER = [
    *["name=shorter", "sweep.variants.dgabs=null", "data.max_source_tokens=24", "train.steps=30"],
    *["model.lora_rank=2", "evaluate={systems: {plain: ./bart}, slices: [id]}"],
]
# Its scores are packed, its model takes an option, and its update of MLflow is still to be sent.
PACKED = [
    *["name=packed", "sweep=null", "train.steps=30", "data.test.limit=6"],
    *["model.kind=keyed.py:Keyed", "model.options.key=${oc.env:SAMPLE_KEY,open}"],
]
# Its arms are frozen on a base, and its steps were doubled.
SCREEN = [
    *["name=screen", "sweep.variants.dgabs=null", "sweep.base.train.steps=20", "model.freeze=true"],
    *["train.steps=auto", "train.max_steps=40", "train.batch_size=2"],
]
TYPED = [
    *["name=typed", "sweep=null", "train.steps=30", "graph.builder=semantic"],
    "graph.attributes=[edge_types, node_types, node_labels]",
]
# A causal model with LoRA, which gets its graph through adapters and as text.
CAUSAL = [
    *["name=causal", "model={backbone: ./llama, lora_rank: 2, max_graph_tokens: 40}"],
    *["sweep.variants={dgabs: null, no-graph: null, text: {model.kind: linearized}}"],
    *["train.steps=20", "train.batch_size=4"],
]
KEYED = """\
from nets import Bass


class Keyed(Bass):
    def __init__(self, architecture, key):
        super().__init__(architecture)
        assert key == "open"
"""
OWN = 'def first(documents):\n    return {"nodes": [{"spans": [[0, 0, 3]]}], "edges": []}\n'


def store_everything():
    tiny.write_corpus(Path("corpus"))
    for family in "bart", "bert", "llama":
        tiny.save_backbone(family, Path(family), width=8)
    tagging = FrameTraining(str(Path.cwd() / "bert"), 1, TaggerSettings(width=8), TrainSettings(3))
    store = Store(str(Path.cwd() / "runs"))
    stage = TrainTagger.of(tagging)
    train_and_log(stage, store, "frames", None, InProcessExecutor(store), Callback())

    file = Path("sample.yaml")
    file.write_text(yaml.safe_dump(EXPERIMENT, sort_keys=False))
    run_here(file)
    Path("own.py").write_text(OWN)
    for overrides in CHANGED, FURTHER, TUNED, SHORTER, SCREEN, TYPED, CAUSAL:
        run_here(file, *overrides)
    Path("keyed.py").write_text(KEYED)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("orchestrator.stages.read.SHARD_EXAMPLES", 2)
        patch.setattr("orchestrator.tracking.mirror.send", lambda *_: None)
        run_here(file, *PACKED)
    command("cache", "runs", "--prune")

    def save_and_interrupt(*arguments, save=Checkpoints.save):
        save(*arguments)
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(KeyboardInterrupt):
        patch.setattr(Checkpoints, "save", save_and_interrupt)
        unfinished = TrainJob(plan_of(file, *UNFINISHED).trials[0].train, "unfinished", {})
        InProcessExecutor(store).train([unfinished], lambda: None)

    export = ["rank", "export", "runs/sample", "--system", "bass", "--system", "lead", "--json"]
    for sheet in map(Path, json.loads(CliRunner().invoke(app, export).stdout)["sheets"]):
        save(sheet, filled(sheet))


def anonymous(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def main(archive):
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryDirectory() as nltk,
        pytest.MonkeyPatch.context() as monkeypatch,
        contextlib.chdir(folder),
    ):
        use_framenet(Path(nltk), monkeypatch)
        store_everything()
        shutil.copy(next(Path(nltk).glob("cache/framenet*.json")), "framenet.json")
        for report in list(Path("runs").glob("[cpst]*/**/report.html")):
            shutil.rmtree(report.with_name("figures"))
            report.unlink()
        with tarfile.open(archive, "x:xz") as tar:
            tar.add(".", filter=anonymous)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
