import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoModelForSeq2SeqLM, AutoTokenizer

from nets.data.controls import controlled
from nets.data.frame_batches import collate_frames
from nets.generation.search import generate
from nets.models.definitions import DefinitionEncoder
from nets.models.folder import load_model, save_model
from nets.models.seq2seq import Seq2Seq
from nets.settings import Augmentation, DecodeSettings
from nets.training.loop import Progress, fit
from tests.nets.samples import (
    INVENTORY,
    OneShard,
    random_examples,
    random_frames,
    short_targets,
    tiny_model,
    trainer_of,
    transformers_inputs,
    with_open_graph_branch,
)
from tests.tiny import ENCODER_DECODERS, FAMILIES

pytestmark = pytest.mark.usefixtures("scatter_backend")
EXAMPLES = random_examples(graph=random_frames)


def dgabs(folder, **settings):
    return with_open_graph_branch(tiny_model(folder, kind="dgabs", **settings)[0])


def equation_2(x, graph):
    spans = [graph.tokens[graph.nodes == node].tolist() for node in range(graph.size)]
    return torch.stack([sum((x[j] for j in s), 0 * x[0]) / max(len(s), 1) for s in spans])


def equations_3_and_4(layer, h, graph):
    types, states = INVENTORY.edge_types, []
    for i in range(graph.size):
        neighbours = [(i, 2 * types)]
        for (a, b), r in zip(graph.edges, graph.edge_types, strict=True):
            neighbours += [(a, r)] * int(b == i) + [(b, r + types)] * int(a == i)
        raised = [torch.exp(h[i] @ h[j] / math.sqrt(h.shape[1])) for j, _ in neighbours]
        heard = sum(
            e / sum(raised) * (h[j] @ layer.relations.weight[r])
            for e, (j, r) in zip(raised, neighbours, strict=True)
        )
        states.append(layer.gate(heard, h[i]) if layer.gate else heard.relu())
    return torch.stack(states)


def equations_5_to_8(fusion, hs, hw, graph):
    def enriched(part, nodes, other, t):
        return sum(
            torch.sigmoid(part.own.weight @ nodes[t] + part.other.weight @ other[j]) * other[j]
            for j in range(graph.size)
            if graph.sentences[j] == graph.sentences[t]
        )

    states = []
    for t in range(graph.size):
        hat, check = enriched(fusion.scenario, hs, hw, t), enriched(fusion.words, hw, hs, t)
        u = torch.sigmoid(fusion.gate.weight @ torch.cat([hat, check]) + fusion.gate.bias)
        states.append((1 - u) * hat + u * check)
    return torch.stack(states)


def equation_9(model, x, h, graph):
    states = []
    for i in range(len(x)):
        covering = graph.nodes[graph.tokens == i].tolist()
        mean = sum((h[j] for j in covering), 0 * x[i]) / max(len(covering), 1)
        if model.architecture.inherits_decoder:
            states.append(x[i] + model.fuse.weight @ mean * x.detach().square().mean().sqrt())
        else:
            states.append(model.fuse(torch.cat([x[i], mean])))
    return torch.stack(states)


def literal(model, example):
    x, graph, states = (
        Seq2Seq.encode(model, model.collate([example])).tokens.values[0],
        example.graph,
        [],
    )
    if not graph.size:
        return equation_9(model, x, [], graph)
    for branch in filter(None, [model.scenario, model.words]):
        h = model.definitions[graph.labels] if branch is model.scenario else equation_2(x, graph)
        h = branch.norm(branch.resize(h))
        for layer in branch.layers:
            h = equations_3_and_4(layer, h, graph)
        states.append(h)
    h = equations_5_to_8(model.fusion, *states, graph) if model.fusion else states[0]
    return equation_9(model, x, model.norm(h), graph)


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("bert", {}),
        ("bart", {}),
        ("bert", {"graph_update": "relu"}),
        ("bert", {"frame_graphs": "ssg"}),
        ("bart", {"frame_graphs": "swrg"}),
    ],
    ids=str,
)
def test_equations_2_to_9_equal_literal_loops_in_values_and_gradients(backbones, family, settings):
    model = dgabs(backbones(family), **settings).double()
    batch = model.collate(EXAMPLES)
    fast = model.encode(batch).tokens.values[batch.source.mask]
    slow = torch.cat([literal(model, example) for example in EXAMPLES])
    torch.testing.assert_close(fast, slow, atol=1e-9, rtol=1e-9)

    weights = [p for n, p in model.named_parameters() if p.requires_grad and "decoder" not in n]
    probe = torch.randn_like(fast)
    actual, expected = (torch.autograd.grad((c * probe).sum(), weights) for c in (fast, slow))
    torch.testing.assert_close(actual, expected, atol=1e-7, rtol=1e-7)
    assert all(gradient.any() for gradient in actual)


@pytest.mark.parametrize(
    ("graphs", "sees_labels", "sees_words"),
    [("both", True, True), ("ssg", True, False), ("swrg", False, True)],
)
def test_each_ablation_removes_what_it_names(backbones, graphs, sees_labels, sees_words):
    model = dgabs(backbones("bert"), frame_graphs=graphs)
    batch = model.collate(EXAMPLES)
    tokens, graph = torch.randn(batch.source.ids.numel(), 32), batch.graph
    nodes, relabelled = model.nodes(tokens, graph), replace(graph, labels=graph.labels.flip(0))
    assert torch.equal(model.nodes(tokens, relabelled), nodes) != sees_labels
    assert torch.equal(model.nodes(tokens.flip(0), graph), nodes) != sees_words
    assert (model.fusion is not None) == (graphs == "both")


@pytest.mark.parametrize("family", ENCODER_DECODERS)
def test_step_zero_gives_the_backbones_logits(backbones, family):
    model, _ = tiny_model(backbones(family), kind="dgabs")
    batch = model.collate(EXAMPLES)
    reference = AutoModelForSeq2SeqLM.from_pretrained(backbones(family))
    inputs = transformers_inputs(family, batch.source)
    logits = reference(**inputs, decoder_input_ids=batch.target).logits
    expected = logits.flatten(0, 1)[batch.scored]
    torch.testing.assert_close(model(batch), expected, atol=2e-5, rtol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_padding_and_batch_neighbours_change_nothing(backbones, family):
    model = dgabs(backbones(family))
    alone = torch.cat([model(model.collate([example])) for example in EXAMPLES])
    torch.testing.assert_close(model(model.collate(EXAMPLES)), alone, atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize(("family", "precision"), [("bart", "fp32"), ("bert", "bf16")])
def test_it_overfits_saves_and_reloads(backbones, family, precision, tmp_path):
    examples, model = short_targets(EXAMPLES), tiny_model(backbones(family), kind="dgabs")
    trainer = trainer_of(*model, steps=50, batch_size=4, precision=precision)
    for _ in fit(trainer, OneShard(examples), None, Progress(50)):
        pass
    save_model(trainer.model, tmp_path)
    summaries = generate(load_model(tmp_path), examples, DecodeSettings(beam_size=2, max_length=40))
    assert summaries == [example.target.tolist() for example in examples]


def test_a_batch_without_frames_still_reaches_every_weight(backbones):
    """Data-parallel workers would otherwise wait for a gradient that never comes."""
    model = dgabs(backbones("bart"))
    model(model.collate([EXAMPLES[1]])).sum().backward()
    assert all(p.grad is not None for p in model.parameters() if p.requires_grad)


def test_fusion_grows_linearly_with_the_sentences():
    graphs = [random_frames(np.random.default_rng(0), 50, size) for size in (40, 400)]
    short, long = (collate_frames([graph], 50, 3).pairs.shape[1] - 1 for graph in graphs)
    assert long == 10 * short


def test_the_random_control_redraws_spans_and_labels_of_the_same_kinds():
    (example,) = random_examples([300], graph=random_frames)
    graph, drawn = example.graph, controlled(example, Augmentation(nodes="random"), 1, INVENTORY)
    kinds = [np.digitize(g.labels, [1, 1 + INVENTORY.frames]) for g in (graph, drawn)]
    assert np.array_equal(*kinds) and np.array_equal(graph.edges, drawn.edges)
    assert (graph.labels != drawn.labels).mean() > 0.7 < (graph.tokens != drawn.tokens).mean()


def test_a_definitions_vector_is_the_state_of_its_first_token(backbones):
    texts = ["The council opened a bridge.", "A garden", "The council opened a bridge."]
    folder = backbones("bert")
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)
    for text, vector in zip(texts, DefinitionEncoder(folder)(texts), strict=True):
        expected = model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0, 0]
        np.testing.assert_allclose(vector, expected.detach(), atol=0.03)


def test_a_vector_does_not_depend_on_the_definitions_that_are_encoded_with_it(backbones):
    texts, folder = ["The council opened a bridge.", "A garden"], backbones("bert")
    assert np.array_equal(
        DefinitionEncoder(folder)(texts)[1:], DefinitionEncoder(folder)(texts[1:])
    )


@pytest.mark.parametrize("load", ["copy_weights", "load_state_dict"])
def test_a_label_without_a_vector_is_asked_for_or_refused(backbones, load):
    model, _ = tiny_model(backbones("bert"), kind="dgabs")
    expected, vectors = model(model.collate(EXAMPLES)), model.definitions.numpy().copy()
    getattr(model, load)(model.state_dict() | {"definitions": torch.zeros(vectors.shape)})
    with pytest.raises(ValueError, match="no vector for FrameNet's label"):
        model.collate(EXAMPLES)
    model.definition_source = vectors.__getitem__
    assert torch.equal(model(model.collate(EXAMPLES)), expected)
    assert np.array_equal(np.flatnonzero(~model.undefined), model.labels_of(EXAMPLES))
