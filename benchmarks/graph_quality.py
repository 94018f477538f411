"""spaCy, CoreNLP and the sieve, from raw text, against GUM's gold coreference and gold trees."""

from collections.abc import Callable, Iterable, Set
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import Tables
from benchmarks.coreference_scores import Chains, Span, conll_scores, f1
from benchmarks.inputs import corenlp_parser, gum_documents, spacy_parser
from graphs import Document, SemanticGraph, build_graph, parse_documents
from graphs.cluster import Cluster, read_cluster
from graphs.coref import Chain, constructions, find_chains, sieve
from graphs.coref.candidates import find_candidates

Resolver = Callable[[Cluster], list[Chain]]


def measure(data: Path) -> Tables:
    gold = gum_documents(data)
    texts = [document.text for document in gold]
    parsed = parse_documents(spacy_parser(), texts)
    with closing(corenlp_parser(coreference=True)) as parser:
        by_corenlp = parse_documents(parser, texts)
    keys = [_chains(document, lambda c: find_chains(c, "parser")) for document in gold]

    def coreference(documents: list[Document], resolver: Resolver) -> dict[str, float]:
        return conll_scores(zip(keys, (_chains(d, resolver) for d in documents), strict=True))

    def agreement(documents: list[Document], coref: str, gold_coref: str) -> dict[str, float]:
        references = [_parts(document, gold_coref) for document in gold]
        pairs = list(zip(references, (_parts(d, coref) for d in documents), strict=True))
        return {
            f"{part}_f1": _pooled_f1(
                (reference[part], predicted[part]) for reference, predicted in pairs
            )
            for part in references[0]
        }

    but_predicates = [links for links in sieve.PASSES if links is not constructions.predicate]
    return {
        "coreference": {
            "spaCy, same string": coreference(parsed, _same_string),
            "spaCy, sieve": coreference(parsed, lambda c: find_chains(c, "sieve")),
            "spaCy, sieve without predicates": coreference(
                parsed, lambda c: sieve.resolve(c.words, but_predicates)
            ),
            "CoreNLP, sieve": coreference(by_corenlp, lambda c: find_chains(c, "sieve")),
            "CoreNLP, its own": coreference(by_corenlp, lambda c: find_chains(c, "parser")),
            "gold trees, sieve": coreference(gold, lambda c: find_chains(c, "sieve")),
        },
        "against the graph of gold trees and chains": {
            "spaCy, sieve": agreement(parsed, "sieve", "parser"),
            "CoreNLP, sieve": agreement(by_corenlp, "sieve", "parser"),
            "CoreNLP, its own": agreement(by_corenlp, "parser", "parser"),
        },
        "against that of gold trees and the sieve": {
            "spaCy, sieve": agreement(parsed, "sieve", "sieve")
        },
    }


def _same_string(cluster: Cluster) -> list[Chain]:
    """Chain the sieve's candidates, pronouns included, by their lower-cased words."""
    chains: dict[tuple[str, ...], Chain] = {}
    for candidate in find_candidates(cluster.words):
        _, start, end = candidate.mention
        text = tuple(word.lower for word in cluster.words[start:end])
        chains.setdefault(text, []).append(candidate.mention)
    return list(chains.values())


def _chains(document: Document, resolver: Resolver) -> Chains:
    cluster = read_cluster([document])
    words = cluster.words
    return [
        [Span(head.start, words[start].start, words[end - 1].end) for head, start, end in chain]
        for chain in resolver(cluster)
    ]


def _parts(document: Document, coref: str) -> dict[str, Set[Any]]:
    phrases, edges = _spans(build_graph([document], coref=coref, merge_phrases=False))
    _, merged_edges = _spans(build_graph([document], coref=coref))
    return {"phrase": phrases, "edge": edges, "merged_edge": merged_edges}


def _spans(graph: SemanticGraph) -> tuple[Set[Any], Set[Any]]:
    """Identify each node by its first phrase's offsets, and each edge by its nodes in order."""
    spans = [(node.phrases[0].start, node.phrases[0].end) for node in graph.nodes]
    return set(spans), {(spans[head], spans[dependent]) for head, dependent in graph.edges}


def _pooled_f1(pairs: Iterable[tuple[Set[Any], Set[Any]]]) -> float:
    shared, gold, predicted = np.sum([(len(a & b), len(a), len(b)) for a, b in pairs], axis=0)
    return f1(shared, gold, shared, predicted)
