import shutil

import pytest
import torch

from graphs.frames.release import Sentence
from nets.models.tagger.folder import save_tagger, start_tagger
from nets.models.tagger.settings import TaggerSettings
from nets.settings import Rate, TrainSettings
from nets.training.schedule import with_defaults
from nets.training.trainer import Trainer
from orchestrator.components.frames import framenet, load_frame_parser
from orchestrator.components.frames import tagger_examples as examples_module
from orchestrator.components.frames.gold import dependency_parses
from orchestrator.components.frames.parser_scores import evaluate
from orchestrator.components.frames.tagger_examples import inventory, tagger_examples
from orchestrator.errors import InputError

TEXTS = ["The council sold a bridge in May. A bakery bought a garden.", "Hm.", "", "sold " * 130]


@pytest.fixture(scope="module")
def examples(nltk_data, backbones):
    return tagger_examples("train", backbones("roberta"))


@pytest.fixture(scope="module")
def folder(examples, backbones, tmp_path_factory):
    backbone, saved = backbones("roberta"), tmp_path_factory.mktemp("tagger")
    model, pretrained = start_tagger(backbone, TaggerSettings(width=16), inventory(framenet()), 1)
    settings = with_defaults(TrainSettings(steps=25, new=Rate(2e-2)), "roberta", len(examples))
    trainer = Trainer(model, pretrained, settings, torch.device("cpu"))
    for step in range(1, 26):
        trainer.update(step, trainer.micro_batches(examples))
    save_tagger(model, backbone, saved)
    return saved


def parse(parser, texts):
    return parser.parse(texts, dependency_parses([Sentence(text, [], []) for text in texts]))


def test_a_training_document_is_not_in_its_own_priors(examples, backbones, monkeypatch):
    def sightings(tagged):
        return sum(example.candidates["sightings"].sum() for example in tagged)

    monkeypatch.setattr(examples_module, "count_text", lambda sentences, matcher: {})
    assert 0 < sightings(examples) < sightings(tagger_examples("train", backbones("roberta")))


def test_a_trained_tagger_parses_the_validation_split(folder):
    scores = evaluate(load_frame_parser(str(folder)), "validation")
    assert scores["frame_accuracy"] == 100
    assert min(scores[stage]["f1"] for stage in ("targets", "arguments", "end_to_end")) > 90


def test_a_block_has_the_same_frames_in_any_batch(folder):
    parser = load_frame_parser(str(folder))
    together = parse(parser, TEXTS)
    assert together == [parse(parser, [text])[0] for text in TEXTS]
    names = [framenet().names[evocation.frame] for evocation in together[0].evocations]
    assert names == ["Selling", "Structure", "Business", "Buying"]
    assert together[1].evocations == together[2].evocations == []


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("tagger.json", b'"format_version": 1', b'"format_version": 9', "format_version is 9"),
        ("tagger.json", b'"fingerprint": "', b'"fingerprint": "x', "another FrameNet"),
        ("model.safetensors", b"{", b"", "Cannot load the tagger"),
    ],
)
def test_a_wrong_folder_is_refused(folder, tmp_path, file, old, new, message):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / file).write_bytes((copy / file).read_bytes().replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        load_frame_parser(str(copy))
