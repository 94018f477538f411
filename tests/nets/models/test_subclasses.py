"""A user's subclass starts from the built-in model, and keeps what it makes of it."""

import pytest
import torch
from torch import nn

import nets
from nets.models.folder import load_model, save_model
from nets.models.starting import start_model
from nets.settings import Augmentation, ModelSettings
from tests.nets.samples import random_examples, with_open_graph_branch

EXAMPLES = random_examples()


def start(folder, subclass=None, kind="bass", **options):
    settings = ModelSettings(kind, feed_forward=48, decoder_layers=1, dropout=0.0, options=options)
    return start_model(folder, settings, Augmentation(), 64, 1, None, subclass)


class Gated(nets.Bass):
    def __init__(self, architecture, start=0.0):
        super().__init__(architecture)
        self.gate, self.norm = nn.Linear(32, 32), nn.BatchNorm1d(32)
        nn.init.constant_(self.gate.weight, start)
        self.wrapped = nn.ModuleList([self.encoder.layers[0]])
        del self.encoder.layers[0]

    def propagate(self, nodes, graph):
        return self.norm(self.gate(nodes).mT).mT + super().propagate(nodes, graph)


@pytest.mark.parametrize("family", ["bart", "roberta"])
@pytest.mark.parametrize(
    ("kind", "base"), [("bass", nets.Bass), ("dgabs", nets.DgAbs), ("seq2seq", nets.Seq2Seq)]
)
def test_one_that_changes_nothing_is_the_built_in(backbones, family, kind, base):
    subclassed, pretrained = start(backbones(family), type("Mine", (base,), {}), kind)
    built_in, expected = start(backbones(family), None, kind)
    torch.testing.assert_close(subclassed.state_dict(), built_in.state_dict(), atol=0, rtol=0)
    assert pretrained == expected


def test_its_own_weights_start_as_it_says_and_moved_ones_stay_pretrained(backbones):
    (model, pretrained), (bass, _) = (
        start(backbones("bart"), Gated, start=0.5),
        start(backbones("bart")),
    )
    assert model.gate.weight.unique().tolist() == [0.5] and "gate.weight" not in pretrained
    assert torch.equal(model.wrapped[0].fc1.weight, bass.encoder.layers[0].fc1.weight)
    assert "wrapped.0.fc1.weight" in pretrained


def test_it_survives_saving_with_its_buffers_and_trains_further(backbones, tmp_path):
    model = with_open_graph_branch(start(backbones("bart"), Gated, start=0.5)[0])
    nn.init.normal_(model.gate.weight), nn.init.normal_(model.wrapped[0].fc1.weight)
    batch = model.collate(EXAMPLES)
    model.train()(batch)  # which moves the norm's running mean
    save_model(model, tmp_path)
    for again in load_model(tmp_path, Gated), start(tmp_path, Gated)[0]:
        torch.testing.assert_close(again.state_dict(), model.state_dict(), atol=0, rtol=0)
        assert torch.equal(again.eval()(batch), model.eval()(batch))
    with pytest.raises(ValueError, match="needs the code of the class Gated"):
        load_model(tmp_path)
