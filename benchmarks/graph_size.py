"""Mean graph size at the input lengths of BASS's Table 1."""

from pathlib import Path

import numpy as np

from benchmarks import Tables
from benchmarks.inputs import clusters, first_subwords, gum_documents, spacy_parser, subwords
from graphs import Document, build_graph, parse_documents

LENGTHS = (800, 1600, 2400, 3000)
SPLITS = {"multi-news-sample": ("train", "validation", "test"), "peps": ("validation", "test")}


def measure(data: Path) -> Tables:
    """Average over the sources that reach the longest length, so that each row has the same."""
    tables: Tables = {}
    for corpus, splits in SPLITS.items():
        sources = [
            parse_documents(spacy_parser(), texts)
            for split in splits
            for texts in clusters(data, corpus, split)
            if sum(len(subwords(text)) for text in texts) >= LENGTHS[-1]
        ]
        tables[corpus] = {str(length): _mean_size(sources, length, "sieve") for length in LENGTHS}

    gold = [d for d in gum_documents(data) if len(subwords(d.text)) >= LENGTHS[0]]
    parsed = parse_documents(spacy_parser(), [document.text for document in gold])
    tables[f"gum at {LENGTHS[0]}"] = {
        "spaCy, sieve": _mean_size([[document] for document in parsed], LENGTHS[0], "sieve"),
        "gold": _mean_size([[document] for document in gold], LENGTHS[0], "parser"),
    }
    return tables


def _mean_size(sources: list[list[Document]], length: int, coref: str) -> dict[str, float]:
    sizes = []
    for documents in sources:
        graph = build_graph(first_subwords(documents, length).documents, coref=coref)
        phrases = sum(len(node.phrases) for node in graph.nodes)
        others = sum(node.type == "O" for node in graph.nodes)
        sizes.append((len(graph.nodes), len(graph.edges), phrases, others))
    means = zip(("nodes", "edges", "phrases", "o_nodes"), np.mean(sizes, axis=0), strict=True)
    return {"sources": len(sources)} | {name: float(mean) for name, mean in means}
