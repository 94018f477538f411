"""The types, weights, labels and features of a graph, as the models read them."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch

from nets.data.augmentation import augment
from nets.data.controls import controlled
from nets.data.examples import Attributes
from nets.models.folder import load_model, save_model
from nets.models.starting import start_model
from nets.modules.edge_attention import edge_attention
from nets.settings import Augmentation, ModelSettings
from tests.nets.samples import random_examples, random_graph, trainer_of, with_open_graph_branch

READS = Attributes(["a", "b", "c"], True, ["x", "y"], True, 3)


def described_graph(rng, length, size):
    """Some pairs have two edges, in either direction, and some edges no type or a new one."""
    graph = random_graph(rng, length, size)
    edges = np.r_[graph.edges, graph.edges[:2], graph.edges[1:3, ::-1]]
    return replace(
        graph,
        edges=edges,
        edge_types=rng.integers(5, size=len(edges)),
        edge_type_names=np.array(["", "c", "a", "new", "b"], object),
        edge_weights=rng.uniform(0.1, 5, len(edges)),
        node_types=rng.integers(3, size=size),
        node_type_names=np.array(["y", "", "x"], object),
        label_nodes=np.arange(size)[::2].repeat(2),
        label_tokens=rng.integers(5, 100, len(np.arange(size)[::2]) * 2),
        features=rng.normal(size=(size, 3)).astype(np.float32),
    )


EXAMPLES = random_examples(graph=described_graph)


def model_of(backbones, reads=READS, kind="bass"):
    settings = ModelSettings(kind, feed_forward=48, dropout=0.0)
    model, pretrained = start_model(
        backbones("bart"), settings, Augmentation(), 64, 1, attributes=reads
    )
    return model.eval(), pretrained


def logits(model, examples=EXAMPLES):
    with torch.no_grad():
        return model(model.collate(examples))


def dense_weights(graph, slots):
    weights = np.zeros((slots, slots))
    for (head, dependent), weight in zip(graph.edges + 1, graph.edge_weights, strict=True):
        weights[head, dependent] += weight
        weights[dependent, head] += weight
    return torch.tensor(weights / weights[weights > 0].mean() + np.eye(slots))


@pytest.mark.usefixtures("scatter_backend")
@pytest.mark.parametrize("shortcut_edges", [False, True])
def test_attention_along_typed_and_weighted_edges_equals_a_dense_form(shortcut_edges):
    rng, slots, heads, width = np.random.default_rng(0), 12, 2, 4
    graphs = [described_graph(rng, 30, size) for size in (11, 6)]
    batch = augment(graphs, 30, Augmentation(shortcut_edges=shortcut_edges), READS)
    torch.manual_seed(0)
    shapes = [(2 * slots, heads, width)] * 3 + [(6, heads), (6, heads, width)]
    inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    queries, keys, values, biases, messages = inputs
    fast = edge_attention(queries, keys, values, batch.pairs, (biases, messages))

    def dense(b, graph):
        relations = torch.zeros(slots, slots, 6, dtype=torch.float64)
        names = graph.edge_type_names[graph.edge_types]
        for (head, dependent), name in zip(graph.edges + 1, names, strict=True):
            if name in READS.edge_types:
                relations[head, dependent, 2 * READS.edge_types.index(name)] += 1
                relations[dependent, head, 2 * READS.edge_types.index(name) + 1] += 1
        weights = dense_weights(graph, slots)
        if shortcut_edges:
            is_shortcut = (weights @ weights > 0) & (weights == 0)
            weights = weights + is_shortcut * weights[weights > 0].min()
        weights[0, 1 : 1 + graph.size] = weights[1 : 1 + graph.size, 0] = 1
        q, k, v = (x[b * slots : (b + 1) * slots] for x in (queries, keys, values))
        scores = torch.einsum("ihw,jhw->ijh", q, k) + relations @ biases + weights.log()[..., None]
        sent = v + torch.einsum("ijr,rhw->ijhw", relations, messages)
        return (scores.softmax(dim=1)[..., None] * sent).sum(dim=1)

    slow = torch.cat([dense(b, graph) for b, graph in enumerate(graphs)])
    torch.testing.assert_close(fast, slow, atol=1e-12, rtol=0)
    upstream = torch.randn_like(fast)
    gradients = [torch.autograd.grad(output, inputs, upstream) for output in (fast, slow)]
    torch.testing.assert_close(*gradients, atol=1e-11, rtol=0)


@pytest.mark.usefixtures("scatter_backend")
def test_propagation_shares_a_state_out_by_the_weights():
    graph = described_graph(np.random.default_rng(1), 30, 9)
    adjacency = augment([graph], 30, Augmentation(), READS).adjacency
    weights = dense_weights(graph, 10)
    torch.testing.assert_close(adjacency(torch.eye(10).double()), weights / weights.sum(dim=0))


@pytest.mark.parametrize("kind", ["bass", "dgabs"])
def test_the_branch_starts_as_a_no_op(backbones, kind):
    plain = logits(model_of(backbones, None, "seq2seq")[0])
    torch.testing.assert_close(logits(model_of(backbones, kind=kind)[0]), plain)


def test_a_model_that_reads_none_computes_what_it_does_without_them(backbones):
    model = with_open_graph_branch(model_of(backbones, None)[0])
    bare = random_examples(graph=described_graph)
    names = ["edge_type_names", "edge_weights", "node_types", "label_tokens", "features"]
    bare = [replace(e, graph=replace(e.graph, **dict.fromkeys(names))) for e in bare]
    assert torch.equal(logits(model), logits(model, bare))


@pytest.mark.parametrize(
    ("kind", "field"),
    [
        *(
            ("bass", f)
            for f in ("edge_types", "edge_weights", "node_types", "label_tokens", "features")
        ),
        ("bass", "edges"),
        ("dgabs", "edge_types"),
    ],
)
def test_each_attribute_and_an_edges_direction_reach_the_logits(backbones, kind, field):
    model = with_open_graph_branch(model_of(backbones, kind=kind)[0])
    example = EXAMPLES[3]
    flipped = np.flip(getattr(example.graph, field), axis=-1).copy()
    other = replace(example, graph=replace(example.graph, **{field: flipped}))
    assert (logits(model, [example]) - logits(model, [other])).abs().max() > 1e-5


@pytest.mark.usefixtures("scatter_backend")
@pytest.mark.parametrize("kind", ["bass", "dgabs"])
def test_batched_equals_unbatched_and_a_saved_model_its_original(backbones, tmp_path, kind):
    model = with_open_graph_branch(model_of(backbones, kind=kind)[0])
    alone = torch.cat([logits(model, [example]) for example in EXAMPLES])
    torch.testing.assert_close(logits(model), alone, atol=1e-4, rtol=0)
    save_model(model, tmp_path)
    assert torch.equal(logits(loaded := load_model(tmp_path)), logits(model))
    assert loaded.architecture.attributes == READS


def test_every_weight_has_a_gradient_even_if_a_batch_has_no_attribute(backbones):
    """Data-parallel training waits for all of them."""
    model, _ = model_of(backbones)
    model.loss(model.collate(random_examples()), 0.0).backward()
    assert [name for name, p in model.named_parameters() if p.grad is None] == []


def test_it_trains_in_bf16(backbones):
    trainer = trainer_of(*model_of(backbones), precision="bf16")
    losses = [
        trainer.update(step, trainer.micro_batches(EXAMPLES))["loss"] for step in (1, 2, 3, 4)
    ]
    assert losses[-1] < losses[0]


def test_a_model_that_is_trained_further_keeps_its_types_and_takes_up_more(backbones, tmp_path):
    save_model(model_of(backbones, Attributes(["b", "a"]))[0], tmp_path)
    settings = ModelSettings(feed_forward=48)
    model, _ = start_model(tmp_path, settings, Augmentation(), 64, 1, attributes=READS)
    assert model.architecture.attributes == replace(READS, edge_types=["b", "a"])
    assert logits(model).isfinite().all()


def test_shuffled_edges_keep_each_types_count_their_weights_and_the_degrees():
    example = EXAMPLES[3]
    graph, shuffled = example.graph, controlled(example, Augmentation(edges="shuffled"), 1)
    assert not np.array_equal(graph.edges, shuffled.edges)

    def kept(of):
        pairs = {frozenset(edge) for edge in of.edges.tolist()}
        degrees = Counter(node for pair in pairs for node in pair)
        return Counter(zip(of.edge_types, of.edge_weights, strict=True)), degrees

    assert kept(shuffled) == kept(graph)
