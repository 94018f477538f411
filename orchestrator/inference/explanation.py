"""The graph page of a source, with the nodes that each word of its summary attended to."""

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
    growing: Sequence[str],
    attention: np.ndarray,
) -> str:
    """Render the page.

    `growing` is the summary after each subword, and `attention` is [subwords, model's nodes].
    """
    labels = [node["label"] for node in graph.to_json()["nodes"]]
    ids = list(range(len(labels)))
    if isinstance(graph, SemanticGraph):  # the model has no node that lacks subwords
        phrases = [node.phrases for node in graph.nodes]
        ids = kept_nodes(graph, link_subwords(phrases, source.offsets, source.starts)).tolist()

    owners, words = np.array([len(text.split()) for text in growing]), []
    for number, word in enumerate(summary.text.split(), start=1):
        subwords = attention[owners == number]
        shares = subwords.sum(axis=0) / max(len(subwords), 1)
        best = np.argsort(-shares, kind="stable")[:SHOWN_NODES]
        words.append((word, [(ids[n], labels[ids[n]], float(shares[n])) for n in best]))

    notices = str(summary.truncation or ""), EMPTY_GRAPH * summary.empty_graph
    return any_page(graph, documents, None, words, " ".join(filter(None, notices)))
