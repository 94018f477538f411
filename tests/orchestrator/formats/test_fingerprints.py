"""The keys under which users' work is stored. A key that moves makes everyone train again.

`fingerprints.json` holds those of version 0.1.0. Add to it, and change a key only together with a
line in CHANGELOG.md that says which results were wrong.
"""

import json
from dataclasses import make_dataclass
from pathlib import Path

import pytest
import yaml

from nets.models.tagger.settings import FrameTraining
from nets.settings import Augmentation, DecodeSettings, ModelSettings, Rate, TrainSettings
from orchestrator.config.data import Reading
from orchestrator.store.fingerprints import fingerprint
from orchestrator.study.frame_tagger import TrainTagger
from tests.orchestrator.studies import plan_of

PINNED = json.loads(Path(__file__).with_name("fingerprints.json").read_text())
AS_RELEASED = {"backbone": "./bart", "graph_start": "plain"}
DGABS = "model.kind=dgabs model.definition_encoder=./bert"
CASES = {
    "bass": "",
    "seq2seq": "model.kind=seq2seq",
    "dgabs": DGABS,
    "dgabs-neural": f"{DGABS} graph.frame_parser=neural graph.frame_model=tagger",
    "dgabs-ablated": f"{DGABS} model.frame_graphs=ssg model.graph_update=relu",
    "random-nodes": "graph.nodes=random",
    "shuffled-edges": "graph.edges=shuffled graph.coref=none graph.merge_phrases=false",
    "t5": "model.backbone=./t5",
    "pegasus": "model.backbone=./pegasus model.pretrained=false",
    "roberta": "model.backbone=./roberta data.max_source_tokens=3000 model.long_input=windows",
    "bert": "model.backbone=./bert data.truncation=even model.propagation_steps=0",
    "conllu": "graph.parser=conllu graph.parser_model=parses.conllu graph.coref=parser",
    "corenlp": "graph.parser=corenlp graph.parser_model=http://localhost:9000",
    "schedule": "train.epochs=2 train.patience=3 train.new.learning_rate=0.01 seed=7",
    "layout": "train.workers=2 train.micro_batch_tokens=64 train.recompute=true",
    "decoding": "decode.beam_size=2 decode.batch_tokens=64 data.test.protocol=duc2004",
    "metrics": "evaluate.metrics=[rouge,bertscore,novel_ngrams]",
    "baselines": "evaluate.baselines=[lead,lexrank,oracle] evaluate.predictions.theirs=theirs.txt",
    "holdout": "data.root=corpus/train.jsonl data.limit=5 evaluate.baseline_words=9",
    "reuters": "data.root=reuters://",
}


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    """Planning reads no weights, so fixed bytes stand for them whatever the libraries' versions."""
    files = {"parses.conllu": "parses", "theirs.txt": "theirs", "tagger/tagger.json": "{}"}
    for split in "train", "validation", "test":
        rows = [{"text": f"Text {n} of {split}.", "summary": f"Summary {n}"} for n in range(9)]
        files[f"corpus/{split}.jsonl"] = "\n".join(map(json.dumps, rows))
    for family in "bart", "bert", "pegasus", "roberta", "t5":
        config = json.dumps({"model_type": family, "max_position_embeddings": 1026})
        backbone = {"config.json": config, "model.safetensors": "weights", "tokenizer.json": "{}"}
        files |= {f"{family}/{name}": content for name, content in backbone.items()}
    files["pinned.yaml"] = yaml.safe_dump({"data.root": "corpus", "model": AS_RELEASED})
    monkeypatch.chdir(tmp_path)
    for name, content in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(content)


def keys_of(overrides):
    keys = {}
    for stage in plan_of(Path("pinned.yaml"), *overrides.split()).stages():
        place = stage.entry(0) if hasattr(stage, "entry") else stage.folder
        place += "/00000" if stage.product == "definitions" else ""  # where the pinned one lies
        keys.setdefault(stage.product, []).append(place.split("/", 2)[2])
    return {product: " ".join(sorted(names)) for product, names in keys.items()}


@pytest.mark.parametrize("case", CASES)
def test_each_stage_keeps_its_key(case):
    assert keys_of(CASES[case]) == PINNED[case]


@pytest.mark.parametrize("case", ["bass", "dgabs", "seq2seq", "roberta", "pegasus"])
def test_the_quick_start_trains_again_only_the_graphs_on_a_pretrained_decoder(case):
    keys = keys_of(f"{CASES[case]} model.graph_start=quick")
    changed = {product for product in keys if keys[product] != PINNED[case][product]}
    assert changed == ({"models", "predictions", "scores"} if case in ("bass", "dgabs") else set())


def test_the_frame_tagger_keeps_its_key():
    assert TrainTagger.of(FrameTraining(str(Path.cwd() / "bert"))).key == PINNED["tagger"]


@pytest.mark.parametrize(
    "settings", [ModelSettings, TrainSettings, DecodeSettings, Augmentation, Reading, Rate]
)
def test_a_new_setting_enters_a_key_only_off_its_default(settings):
    later = make_dataclass(settings.__name__, [("later", int, 0)], bases=(settings,))
    assert fingerprint(later()) == fingerprint(settings()) != fingerprint(later(later=1))
