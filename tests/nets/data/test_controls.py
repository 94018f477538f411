"""The control graphs. Stored trainings rest on their draws, which the plain code here defines."""

import zlib
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from nets.data import rewiring
from nets.data.augmentation import augment
from nets.data.controls import _random_spans, controlled
from nets.data.examples import Encoded
from nets.settings import Augmentation
from tests.nets.samples import (
    examples_for,
    graph_of,
    random_graph,
    tiny_model,
    with_open_graph_branch,
)

CHAIN = graph_of([[[1]], [[2]], [[3]], [[4]]], [(0, 1), (1, 2), (2, 3)])


def plainly_shuffled(example, nodes, seed):
    graph, source = example.graph, example.source
    rng = np.random.default_rng([seed, zlib.crc32(source.astype(np.int32).tobytes())])
    if nodes == "random":
        _random_spans(graph, len(source), rng)
    _, distinct = np.unique(np.sort(graph.edges), axis=0, return_index=True)
    pairs = graph.edges[distinct].tolist()
    present = {frozenset(pair) for pair in pairs}
    swaps = rng.integers(len(pairs), size=(10 * len(pairs), 2)) if len(pairs) > 1 else []
    for i, j in swaps:
        (a, b), (c, d) = pairs[i], pairs[j]
        new = {frozenset((a, d)), frozenset((c, b))}
        if a != d and c != b and present.isdisjoint(new):
            present -= {frozenset((a, b)), frozenset((c, d))}
            present |= new
            pairs[i], pairs[j] = [a, d], [c, b]
    return pairs, graph.edge_types[distinct].tolist()


def check_shuffling(graph, nodes, seed):
    example = Encoded(np.arange(90), [], replace(graph, edge_types=np.arange(len(graph.edges))))
    for _ in "drawn", "cached":
        drawn = controlled(example, Augmentation(nodes, "shuffled"), seed)
        assert drawn.edges.dtype == graph.edges.dtype
        expected = plainly_shuffled(example, nodes, seed)
        assert (drawn.edges.tolist(), drawn.edge_types.tolist()) == expected


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7))), st.integers(0, 3))
def test_shuffling_equals_the_plain_swaps_even_with_loops_and_repeated_edges(edges, seed):
    for nodes in "parsed", "random":
        check_shuffling(graph_of([[[1]]] * 8, edges), nodes, seed)


@pytest.mark.parametrize("size", [256, 257, 3000])
def test_shuffling_a_large_graph_equals_the_plain_swaps(size):
    check_shuffling(random_graph(np.random.default_rng(size), 90, size), "parsed", 1)


def test_the_cache_keeps_the_latest_draws_within_its_limit(monkeypatch):
    swap, drawn = rewiring._swapped_dependents, []
    monkeypatch.setattr(rewiring, "_swapped_dependents", lambda *a: drawn.append(1) or swap(*a))
    monkeypatch.setattr(rewiring, "CACHE_BYTES", 700)  # two small graphs
    rewiring.CACHE.clear()
    counts = []
    for seed in 1, 2, 1, 3, 1, 2:
        rewiring.rewired(CHAIN.edges, np.random.default_rng(seed))
        counts.append(len(drawn))
    assert counts == [1, 2, 2, 3, 3, 4] and rewiring.CACHE.bytes <= 700


def with_every_edge(graph):
    edges = np.stack(np.triu_indices(graph.size, 1), axis=1)
    return replace(graph, edges=edges, edge_types=np.zeros(len(edges), np.int32))


@pytest.mark.usefixtures("scatter_backend")
@pytest.mark.parametrize("sizes", [(9, 0, 1, 4), (0,)])
@pytest.mark.parametrize("supernode", [False, True])
def test_a_complete_batch_equals_one_that_lists_every_edge(supernode, sizes):
    graphs = [random_graph(np.random.default_rng(0), 30, size) for size in sizes]
    fast = augment(graphs, 30, Augmentation(edges="complete", supernode=supernode))
    plain = augment([*map(with_every_edge, graphs)], 30, Augmentation(supernode=supernode))
    states = torch.randn(*plain.mask.shape, 5)
    assert torch.equal(fast.neighbours, plain.neighbours) and torch.equal(fast.mask, plain.mask)
    assert torch.equal(fast.adjacency(states), plain.adjacency(states))


@pytest.mark.parametrize("kind", ["bass", "dgabs"])
def test_complete_edges_give_the_logits_and_gradients_of_listed_ones(backbones, kind):
    model = with_open_graph_branch(tiny_model(backbones("bert"), kind=kind)[0]).double()
    examples, weights = examples_for(model), [p for p in model.parameters() if p.requires_grad]
    listed = [replace(example, graph=with_every_edge(example.graph)) for example in examples]
    results = []
    for edges, inputs in ("parsed", listed), ("complete", examples):
        model.architecture.augmentation = Augmentation(edges=edges)
        logits = model(model.collate(inputs))
        results.append([logits, *torch.autograd.grad(logits.square().mean(), weights)])
    torch.testing.assert_close(*results, atol=1e-10, rtol=0)


def test_shuffled_edges_keep_degrees_and_follow_the_seed():
    graph, source = random_graph(np.random.default_rng(3), 90, 40), np.arange(90)
    one, again, other = (
        controlled(Encoded(source, [], graph), Augmentation(edges="shuffled"), seed).edges
        for seed in (1, 1, 2)
    )
    assert np.array_equal(one, again) and not np.array_equal(one, other)
    assert sorted(one.flatten()) == sorted(graph.edges.flatten())
    pairs = {frozenset(edge) for edge in one.tolist()}
    assert len(pairs) == len(one) and all(len(pair) == 2 for pair in pairs)
    assert len(pairs & {frozenset(edge) for edge in graph.edges.tolist()}) < len(one) / 3


def test_random_nodes_keep_their_number_sizes_and_edges():
    graph = graph_of([[[1, 2, 3], [9, 10]], [[5]], [[20, 21]]], [(0, 1)])
    moved = controlled(Encoded(np.arange(200), [], graph), Augmentation(nodes="random"), 1)
    for kept in ("size", "nodes", "weights", "edges"):
        assert np.array_equal(getattr(moved, kept), getattr(graph, kept))
    assert (np.diff(moved.tokens) == 1).tolist() == (np.diff(graph.tokens) == 1).tolist()
    assert not set(moved.tokens) & set(graph.tokens)


def test_complete_edges_join_every_pair():
    complete = controlled(Encoded(np.arange(6), [], CHAIN), Augmentation(edges="complete"), 1)
    assert augment([complete], 6, Augmentation(edges="complete")).neighbours.all()


def test_no_edges_keeps_the_nodes_and_joins_none():
    bare = controlled(Encoded(np.arange(6), [], CHAIN), Augmentation(edges="none"), 1)
    assert np.array_equal(bare.tokens, CHAIN.tokens)
    neighbours = augment([bare], 6, Augmentation(supernode=False)).neighbours[0]
    assert torch.equal(neighbours, torch.eye(1 + CHAIN.size, dtype=torch.bool))
