from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import layer_norm
from transformers import AutoModel, AutoModelForSeq2SeqLM, RobertaConfig

from nets.backbones.bert import Roberta
from nets.data.examples import SpecialTokens
from nets.generation.attention_maps import node_attention
from nets.models.bass import Bass
from nets.models.folder import load_model, save_model
from nets.models.pretrained import encoder_config
from nets.models.summariser import Architecture
from nets.modules.cached_decoder import CachedDecoder
from nets.settings import Augmentation, ModelSettings
from tests.nets.samples import (
    random_examples,
    tiny_model,
    transformers_inputs,
    with_open_graph_branch,
)
from tests.tiny import ENCODER_DECODERS, FAMILIES

EXAMPLES = random_examples()


@pytest.mark.parametrize("kind", ["bass", "seq2seq"])
@pytest.mark.parametrize("family", ENCODER_DECODERS)
def test_step_zero_gives_the_backbones_logits(backbones, family, kind):
    model, _ = tiny_model(backbones(family), kind=kind)
    batch = model.collate(EXAMPLES)
    reference = AutoModelForSeq2SeqLM.from_pretrained(backbones(family))
    inputs = transformers_inputs(family, batch.source)
    logits = reference(**inputs, decoder_input_ids=batch.target).logits
    torch.testing.assert_close(
        model(batch), logits.flatten(0, 1)[batch.scored], atol=2e-5, rtol=1e-5
    )


@pytest.mark.parametrize("family", ENCODER_DECODERS)
def test_a_pretrained_decoder_starts_reading_nodes_as_it_reads_tokens(backbones, family):
    model, pretrained = tiny_model(backbones(family))
    for index, layer in enumerate(model.decoder.layers):
        assert layer.graph_attention.scale == layer.text_attention.scale
        assert torch.equal(layer.graph_attention.value.weight, layer.text_attention.value.weight)
        assert torch.equal(layer.graph_attention.key.weight, 3 * layer.text_attention.key.weight)
        assert f"decoder.layers.{index}.graph_attention.key.weight" in pretrained
    attention, batch = model.graph_encoder.layers[0].attention, model.collate(EXAMPLES[:1])
    attention.query.bias.data.zero_()  # it is drawn at random, and tilts the mean a little
    memory = model.encode(batch)
    tokens = memory.tokens.values
    phrases = layer_norm(batch.graph.pooling(tokens), [32])
    phrases[:, 0] = 0  # the supernode
    neighbours = batch.graph.neighbours.float()
    in_heads = torch.arange(32) < attention.value.out_features
    mixed = phrases + in_heads * (neighbours @ phrases) / neighbours.sum(dim=-1, keepdim=True) / 2
    expected = layer_norm(mixed, [32]) * tokens.square().mean().sqrt()
    torch.testing.assert_close(memory.nodes.values[:, 1:], expected[:, 1:], atol=5e-3, rtol=5e-3)


def test_a_new_decoder_does_not_start_by_repeating_its_input(backbones):
    model, _ = tiny_model(backbones("roberta"))
    batch = model.collate(EXAMPLES)
    inputs = batch.target.flatten()[batch.scored]
    assert (model(batch).argmax(dim=1) == inputs).float().mean() < 0.2


@pytest.mark.parametrize("family", ["roberta", "bert"])
def test_an_encoder_keeps_its_states_when_its_positions_grow(backbones, family):
    model, pretrained = tiny_model(backbones(family), length=200)
    batch = model.collate(EXAMPLES)
    expected = AutoModel.from_pretrained(backbones(family))(batch.source.ids, batch.source.mask)
    torch.testing.assert_close(model.encode(batch).tokens.values, expected.last_hidden_state)
    assert pretrained == {
        name for name, _ in model.named_parameters() if name.startswith("encoder.")
    }


@pytest.mark.parametrize("family", FAMILIES)
def test_a_source_may_fill_the_extended_positions(backbones, family):
    model, _ = tiny_model(backbones(family), length=150)
    (example,) = random_examples([150])
    changed = replace(example, source=np.r_[example.source[:-1], 4])
    assert (model(model.collate([example])) - model(model.collate([changed]))).abs().max() > 1e-5
    extended, plain = (
        m.encode(m.collate(EXAMPLES)).tokens.values
        for m in (model, tiny_model(backbones(family))[0])
    )
    torch.testing.assert_close(extended, plain)


@pytest.mark.parametrize("long_input", ["copy", "random"])
def test_new_position_rows_repeat_the_learned_ones_or_are_drawn(backbones, long_input):
    model, _ = tiny_model(backbones("roberta"), length=150, long_input=long_input)
    table = model.encoder.embeddings.position_embeddings.weight
    assert len(table) == 152
    assert torch.equal(table[66:130], table[2:66]) == (long_input == "copy")


@pytest.mark.parametrize("supernode", [True, False])
@pytest.mark.parametrize("family", FAMILIES)
def test_padding_and_batch_neighbours_change_nothing(backbones, family, supernode):
    model, _ = tiny_model(backbones(family), augmentation=Augmentation(supernode=supernode))
    with_open_graph_branch(model)
    alone = torch.cat([model(model.collate([example])) for example in EXAMPLES])
    torch.testing.assert_close(model(model.collate(EXAMPLES)), alone, atol=5e-5, rtol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_cached_decoding_equals_uncached(backbones, family):
    model = with_open_graph_branch(tiny_model(backbones(family))[0])
    memory = model.encode(model.collate(EXAMPLES))
    beams = torch.randint(5, 100, (len(EXAMPLES), 3, 16))
    decoding = CachedDecoder(model.decoder, memory)
    cached = torch.stack([decoding.step(beams[..., t]) for t in range(16)], dim=2)
    for k in range(3):
        states = model.decoder(beams[:, k], model.decoder.project(memory))
        expected = model.decoder.logits(states).log_softmax(-1)
        torch.testing.assert_close(cached[:, k], expected, atol=5e-5, rtol=1e-5)


@pytest.mark.parametrize("pretrained", [True, False])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_model_survives_saving_and_loading(backbones, family, pretrained, tmp_path):
    model, _ = tiny_model(backbones(family), length=100, omega=0.5, pretrained=pretrained)
    save_model(with_open_graph_branch(model), tmp_path)
    loaded = load_model(tmp_path)
    assert torch.equal(loaded(loaded.collate(EXAMPLES)), model(model.collate(EXAMPLES)))


@pytest.mark.parametrize(
    "change",
    [
        {"omega": 0.4},
        {"propagation_steps": 0},
        {"augmentation": Augmentation(nodes="random")},
        {"augmentation": Augmentation(edges="shuffled")},
        {"augmentation": Augmentation(edges="complete")},
        {"augmentation": Augmentation(shortcut_edges=False)},
        {"augmentation": Augmentation(supernode=False)},
    ],
    ids=str,
)
def test_each_ablation_changes_the_logits_and_no_weight(backbones, change):
    full, _ = tiny_model(backbones("roberta"))
    ablated, _ = tiny_model(backbones("roberta"), **change)
    torch.testing.assert_close(ablated.state_dict(), full.state_dict(), atol=0, rtol=0)
    difference = ablated(ablated.collate(EXAMPLES)) - full(full.collate(EXAMPLES))
    assert difference.abs().max() > 1e-3


def test_removing_the_graph_is_the_same_as_an_empty_one(backbones):
    model, _ = tiny_model(backbones("roberta"), augmentation=Augmentation(supernode=False))
    batch = model.collate([EXAMPLES[1]])
    torch.testing.assert_close(model(replace(batch, graph=None)), model(batch))


def test_the_papers_configuration_has_its_201_million_parameters():
    roberta = RobertaConfig(vocab_size=50265, max_position_embeddings=514, type_vocab_size=1)
    settings = ModelSettings()
    parts = (
        encoder_config(roberta, settings, 1024),
        Roberta().decoder_config(roberta, settings, True),
    )
    with torch.device("meta"):
        model = Bass(Architecture(settings, Augmentation(), 1, *parts, SpecialTokens(1, 2, [0])))
    assert sum(p.numel() for p in model.parameters()) == pytest.approx(201e6, rel=0.02)


def test_the_attention_to_nodes_is_that_of_the_literal_scores(backbones):
    model, _ = tiny_model(backbones("bart"), augmentation=Augmentation(supernode=False))
    example, expected = EXAMPLES[0], []

    def literal(attention, inputs):
        queries = attention.query(inputs[0][0]).view(-1, 2, 16)
        scores = torch.einsum("thw,hnw->thn", queries, inputs[1][0, :, 1:]) / 4
        expected.append(scores.softmax(dim=-1).mean(dim=1)[1:-1])

    for layer in model.decoder.layers:
        layer.graph_attention.register_forward_pre_hook(literal)
    weights = node_attention(model, example, example.target.tolist())
    assert weights.shape == (len(example.target), example.graph.size)
    torch.testing.assert_close(torch.as_tensor(weights), sum(expected) / 2)
