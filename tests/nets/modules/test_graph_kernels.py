import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from nets.data.augmentation import augment
from nets.data.controls import controlled
from nets.data.examples import Encoded
from nets.models.graph_branch import propagate
from nets.models.graph_encoder import MASK_CELLS, GraphEncoder
from nets.modules.configs import LayerConfig
from nets.modules.edge_attention import CHUNK_PRODUCTS
from nets.modules.layers import Attention
from nets.settings import Augmentation
from tests.nets.samples import graph_of, random_graph, random_phrases

pytestmark = pytest.mark.usefixtures("scatter_backend")

CHAIN = graph_of([[[1]], [[2]], [[3]], [[4]]], [(0, 1), (1, 2), (2, 3)])


def dense_adjacency(graph, slots):
    a = torch.eye(slots, dtype=torch.float64)
    for head, dependent in graph.edges + 1:
        a[head, dependent] = a[dependent, head] = 1
    return a @ torch.diag(1 / a.sum(0))


def by_equation_2(a, alpha, omega, p):
    beta = alpha
    for _ in range(p):
        beta = omega * a @ beta + (1 - omega) * alpha
    return beta


def by_equation_3(a, alpha, omega, p):
    power = torch.linalg.matrix_power
    restarts = sum((omega**i * power(a, i) for i in range(p)), torch.zeros_like(a))
    return (omega**p * power(a, p) + (1 - omega) * restarts) @ alpha


@pytest.mark.parametrize("equation", [by_equation_2, by_equation_3])
@pytest.mark.parametrize(("omega", "p"), [(0.9, 2), (0.9, 0), (1.0, 1), (0.3, 5)])
def test_propagating_states_equals_propagating_scores(equation, omega, p):
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    graphs = [random_graph(rng, 30, size) for size in (11, 6)]
    batch = augment(graphs, 30, Augmentation())
    attention = Attention(LayerConfig(16, 2, 8, 0, 0.0, bias=False), project_output=False).double()
    nodes = torch.randn(2, 12, 16, dtype=torch.float64, requires_grad=True)
    y = torch.randn(2, 5, 16, dtype=torch.float64, requires_grad=True)

    keys = propagate(nodes, batch.adjacency, omega, p)
    fast = attention(y, *attention.project(keys, nodes), batch.mask[:, None, None])

    def literal(b):
        v, heads = nodes[b, : graphs[b].size + 1], []
        for head in (slice(0, 8), slice(8, 16)):
            alpha = attention.key(v)[:, head] @ attention.query(y[b])[:, head].T / 8**0.5
            beta = equation(dense_adjacency(graphs[b], len(v)), alpha, omega, p)
            heads.append(beta.softmax(0).T @ attention.value(v)[:, head])
        return torch.cat(heads, dim=1)

    slow = torch.stack([literal(0), literal(1)])
    torch.testing.assert_close(fast, slow, atol=1e-12, rtol=0)
    inputs, upstream = [nodes, y, *attention.parameters()], torch.randn_like(fast)
    gradients = [torch.autograd.grad(output, inputs, upstream) for output in (fast, slow)]
    torch.testing.assert_close(*gradients, atol=1e-11, rtol=0)


@pytest.mark.parametrize("p", [0, 1, 2, 3])
def test_a_score_travels_p_hops_and_never_through_the_supernode(p):
    scores = torch.tensor([0.0, 1, 0, 0, 0]).view(1, 5, 1)
    moved = propagate(scores, augment([CHAIN], 6, Augmentation()).adjacency, 0.9, p).flatten()
    assert moved.nonzero().flatten().tolist() == list(range(1, p + 2))
    assert moved.sum().item() == pytest.approx(1)


def test_pooling_is_the_mean_over_phrases_of_the_mean_over_subwords():
    rng = np.random.default_rng(1)
    phrases = [random_phrases(rng, 20, size) for size in (7, 0, 3)]
    tokens = torch.randn(3, 20, 4, dtype=torch.float64, requires_grad=True)
    pooled = augment([graph_of(nodes, []) for nodes in phrases], 20, Augmentation()).pooling(tokens)

    expected = torch.zeros(3, 8, 4, dtype=torch.float64)
    for b, nodes in enumerate(phrases):
        for node, mentions in enumerate(nodes):
            expected[b, node + 1] = torch.stack([tokens[b, p].mean(0) for p in mentions]).mean(0)
    torch.testing.assert_close(pooled, expected)
    upstream = torch.randn_like(pooled)
    torch.testing.assert_close(
        *(torch.autograd.grad(x, tokens, upstream) for x in (pooled, expected))
    )


@pytest.mark.parametrize("shortcut_edges", [False, True])
@pytest.mark.parametrize("supernode", [False, True])
@pytest.mark.parametrize("further_edges", [0, 30])  # with 30 there are more paths than pairs
def test_nodes_see_their_neighbours_shortcuts_and_the_supernode(
    further_edges, shortcut_edges, supernode
):
    rng = np.random.default_rng(2)
    graph = random_graph(rng, 40, 19)
    graph = replace(graph, edges=np.r_[graph.edges, rng.integers(19, size=(further_edges, 2))])
    batch = augment(
        [graph, CHAIN], 40, Augmentation(shortcut_edges=shortcut_edges, supernode=supernode)
    )
    expected = torch.linalg.matrix_power(dense_adjacency(graph, 20), 1 + shortcut_edges) > 0
    expected[0, 1:] = expected[1:, 0] = supernode
    assert torch.equal(batch.neighbours[0], expected)
    assert not batch.neighbours[1, :5, 5:].any()
    assert batch.mask[1].tolist() == [supernode] + [True] * 4 + [False] * 15


@pytest.mark.parametrize(
    "settings", [Augmentation(), Augmentation(shortcut_edges=False, supernode=False)]
)
def test_attention_along_edges_equals_attention_under_a_mask(settings, monkeypatch):
    torch.manual_seed(0)
    rng = np.random.default_rng(4)
    examples = [Encoded(np.arange(50), [], random_graph(rng, 50, size)) for size in (23, 0, 9)]
    batch = augment([controlled(example, settings, 1) for example in examples], 50, settings)
    encoder = GraphEncoder(LayerConfig(16, 2, 6, 24, 0.0), layers=2).double()
    tokens = torch.randn(3, 50, 16, dtype=torch.float64, requires_grad=True)
    upstream, results = torch.randn(3, 24, 16, dtype=torch.float64), []
    monkeypatch.setitem(CHUNK_PRODUCTS, "cpu", 500)
    for cells in 0, math.inf:
        monkeypatch.setitem(MASK_CELLS, "cpu", cells)
        nodes = encoder(tokens, batch)
        results.append(
            [nodes, *torch.autograd.grad(nodes, [tokens, *encoder.parameters()], upstream)]
        )
    torch.testing.assert_close(*results, atol=1e-11, rtol=0)
    assert not torch.equal(results[0][0], results[1][0]), "both took the same path"


def test_a_large_graph_is_encoded_without_any_tensor_over_all_pairs():
    graph = random_graph(np.random.default_rng(5), 4000, 2000)
    encoder, sizes = GraphEncoder(LayerConfig(8, 2, 4, 8, 0.0), layers=1), []
    with torch.autograd.graph.saved_tensors_hooks(
        lambda t: sizes.append(t.numel()) or t, lambda t: t
    ):
        encoder(torch.randn(1, 4000, 8), augment([graph], 4000, Augmentation()))
    assert max(sizes) < 2000**2 / 50
