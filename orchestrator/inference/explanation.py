"""Render a source's graph, with the nodes that each word of its summary attended to."""

from collections.abc import Sequence

import numpy as np

from graphs import SemanticGraph
from graphs.alignment import kept_nodes, link_subwords
from graphs.frames import FrameGraph
from graphs.viewer import any_page
from nets.data.tokenizer import Source
from orchestrator.inference.summary import EMPTY_GRAPH, Summary

SHOWN_NODES = 6


def explanation_page(
    graph: SemanticGraph | FrameGraph,
    documents: Sequence[str],
    source: Source,
    summary: Summary,
    prefixes: Sequence[str],
    attention: np.ndarray,
) -> str:
    """Render the page.

    `prefixes` is the summary after each subword, and `attention` is [subwords, model's nodes].
    """
    labels = [node["label"] for node in graph.to_json()["nodes"]]
    node_ids = list(range(len(labels)))
    if isinstance(graph, SemanticGraph):  # the model has no node that lacks subwords
        phrases = [node.phrases for node in graph.nodes]
        node_ids = kept_nodes(graph, link_subwords(phrases, source.offsets, source.starts)).tolist()

    word_of_subword = np.array([len(prefix.split()) for prefix in prefixes])  # from 1
    words = []
    for number, word in enumerate(summary.text.split(), start=1):
        subwords = attention[word_of_subword == number]
        weights = subwords.sum(axis=0) / max(len(subwords), 1)
        top = np.argsort(-weights, kind="stable")[:SHOWN_NODES]
        words.append((word, [(node_ids[n], labels[node_ids[n]], float(weights[n])) for n in top]))

    notices = []
    if summary.truncation:
        notices.append(str(summary.truncation))
    if summary.empty_graph:
        notices.append(EMPTY_GRAPH)
    return any_page(graph, documents, None, words, " ".join(notices))
