"""The builder of GraphSum's graph (Li et al., 2020): sentences, joined by their similarity."""

from itertools import pairwise
from typing import Any

from graphs import SemanticGraph
from graphs.attributes import graph_with
from graphs.given import sentence_starts
from graphs.semantic import Edge, Node, Phrase
from graphs.truncation import MAX_READ_NODES
from orchestrator.components.builders.graph_builder import GraphBuilder, GraphSource
from orchestrator.config.schema import GraphSettings
from orchestrator.errors import InputError

VERSION = 1  # raise it when the same text would give another graph
THRESHOLD = 0.1  # the cosine above which two sentences are joined


class SentenceBuilder(GraphBuilder):
    attributes = default_attributes = ("edge_weights",)
    needs_torch = True  # SciPy looks for its tensors, and fails where the import is blocked

    def __init__(self, settings: GraphSettings) -> None:
        """Ignore the settings, since none affects this graph."""

    def identity(self) -> Any:
        return "sentences", VERSION, THRESHOLD

    def build(self, source: GraphSource) -> SemanticGraph:
        from scipy import sparse

        from orchestrator.components.text.tf_idf import tf_idf

        sentences: list[Phrase] = []
        for number, document in enumerate(source.documents):
            text = document.text[: document.cut]
            for start, end in pairwise([*sentence_starts(text), len(text)]):
                if words := text[start:end].strip():
                    start = text.index(words, start)
                    sentences.append(
                        Phrase(number, start, start + len(words), len(sentences), words)
                    )
        if len(sentences) > MAX_READ_NODES:
            raise InputError(
                f"Example {source.id!r} has {len(sentences):,} sentences in what the model reads; "
                f"the limit is {MAX_READ_NODES:,}. Lower data.max_source_tokens."
            )
        nodes = [Node("", "", (sentence,)) for sentence in sentences]
        if len(nodes) < 2:
            return SemanticGraph(nodes, [])
        vectors = tf_idf([sentence.text for sentence in sentences])
        cosines = sparse.triu(vectors @ vectors.T, k=1).tocoo()
        # Rounded, so that an edge's weight is the same on every machine.
        cells = zip(
            *(part.tolist() for part in (*cosines.coords, cosines.data.round(6))), strict=True
        )
        edges = (Edge(one, other, "", cosine) for one, other, cosine in cells if cosine > THRESHOLD)
        return graph_with(nodes, edges, weighted=True)
