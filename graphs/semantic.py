"""Build the unified semantic graph of BASS (Wu et al., 2021, Algorithm 1)."""

import gc
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise, repeat
from typing import Any, NamedTuple

from graphs.cluster import Cluster, Document, read_cluster
from graphs.copulas import raise_copulas
from graphs.coref import Chain, find_chains, relative_pronouns
from graphs.groups import Groups
from graphs.lexicon import DEMONSTRATIVES, PRONOUNS
from graphs.markup import plain
from graphs.phrases import Run, attach_negations, find_phrases
from graphs.tree import NOUN_TAGS, VERB_TAGS, Word, top_down

# Increase when the same annotations give another graph or alignment.
GRAPH_VERSION = 3


class Phrase(NamedTuple):
    """A span of one document's characters."""

    document: int
    start: int
    end: int
    sentence: int  # counted through the cluster
    text: str  # the document's characters start:end

    @property
    def wording(self) -> str:
        """Return its words on one line, without markup."""
        return " ".join(plain(self.text).split())


@dataclass(frozen=True)
class Node:
    type: (
        str  # N, V or O in BASS's graph. In a user's it may be any text, or none, as the label may
    )
    label: str
    phrases: tuple[Phrase, ...]  # in text order
    features: tuple[float, ...] = ()


class Edge(NamedTuple):
    head: int
    dependent: int
    type: str = ""
    weight: float = 1


@dataclass(frozen=True)
class SemanticGraph:
    nodes: list[Node]  # in the order of their first phrases
    edges: list[tuple[int, int]]  # head to dependent, sorted; a pair repeats for each of its types
    edge_types: list[str] | None = None
    edge_weights: list[float] | None = None

    def typed_edges(self) -> Iterator[Edge]:
        types, weights = self.edge_types or repeat(""), self.edge_weights or repeat(1)
        for (head, dependent), kind, weight in zip(self.edges, types, weights, strict=False):
            yield Edge(head, dependent, kind, weight)

    def title(self, number: int) -> str:
        """Name a node for a reader: by its label, or else its first words, or else its number."""
        node = self.nodes[number]
        return node.label or (node.phrases[0].wording if node.phrases else str(number))

    def edges_to_json(self) -> list[Any]:
        if not (self.edge_types or self.edge_weights):
            return [list(edge) for edge in self.edges]
        return [
            {"from": edge.head, "to": edge.dependent}
            | ({"type": edge.type} if edge.type else {})
            | ({"weight": edge.weight} if self.edge_weights else {})
            for edge in self.typed_edges()
        ]

    def to_json(self) -> dict[str, Any]:
        nodes = [
            {
                "id": number,
                "type": node.type or "O",
                "label": self.title(number),
                "phrases": [phrase.text for phrase in node.phrases],
                "spans": [[phrase.document, phrase.start, phrase.end] for phrase in node.phrases],
            }
            | ({"features": list(node.features)} if node.features else {})
            for number, node in enumerate(self.nodes)
        ]
        return {"nodes": nodes, "edges": self.edges_to_json()}


def build_graph(
    documents: Sequence[Document],
    *,
    coref: str = "sieve",
    merge_phrases: bool = True,
    edge_types: bool = False,
) -> SemanticGraph:
    """Build one graph for a cluster. Without `merge_phrases`, every phrase is a node of its own.

    With `edge_types`, each edge has its dependency relation.
    """
    with _collector_paused():
        cluster = read_cluster(documents)
        graph = _build(cluster, coref, merge_phrases, edge_types)
        for word in cluster.words:
            word.dependents.clear()  # leaves no cycles for the collector
        del cluster
    return graph


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause garbage collection.

    Allocating a long text's words triggers full collections, each of which walks the parser's large
    heap.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _build(cluster: Cluster, coref: str, merge_phrases: bool, edge_types: bool) -> SemanticGraph:
    chains = find_chains(cluster, coref)
    relatives = [] if coref == "none" else relative_pronouns(cluster.words)
    attach_negations(cluster.words)
    predicates = raise_copulas(cluster.words)
    run_of = find_phrases(cluster.words, chains)

    runs = list(dict.fromkeys(run for run in run_of if run))
    phrases = [_phrase(cluster, run) for run in runs]
    if merge_phrases:
        members = _merge(runs, phrases, [*_chain_heads(chains, run_of, predicates), *relatives])
    else:
        members = [[number] for number in range(len(runs))]

    node_of = {runs[member]: number for number, group in enumerate(members) for member in group}
    arcs = {
        (node_of[head], node_of[run], run.head.relation if edge_types else "")
        for head, run in _arcs(cluster.words, run_of)
    }
    edges = sorted(arc for arc in arcs if arc[0] != arc[1])
    return SemanticGraph(
        [_node([runs[m].head for m in group], [phrases[m] for m in group]) for group in members],
        [(head, dependent) for head, dependent, _ in edges],
        [relation for _, _, relation in edges] if edge_types and edges else None,
    )


def _phrase(cluster: Cluster, run: Run) -> Phrase:
    document = run.head.document
    start, end = cluster.words[run.first].start, cluster.words[run.last].end
    return Phrase(document, start, end, run.head.sentence, cluster.texts[document][start:end])


def _merge(runs: list[Run], phrases: list[Phrase], chains: list[list[Word]]) -> list[list[int]]:
    """Group the phrases whose heads are in one chain, and those of the same text."""
    groups = Groups(len(runs))
    number_of = {run.head: number for number, run in enumerate(runs)}
    for heads in chains:
        for one, other in pairwise(number_of[head] for head in heads if head in number_of):
            groups.join(one, other)
    first_with_text: dict[str, int] = {}
    for number, (run, phrase) in enumerate(zip(runs, phrases, strict=True)):
        if not _is_pronoun(run.head):
            text = phrase.wording.casefold()
            groups.join(first_with_text.setdefault(text, number), number)
    return groups.all()


def _chain_heads(
    chains: list[Chain], run_of: list[Run | None], predicates: set[Word]
) -> Iterator[list[Word]]:
    """Yield the heads of those mentions whose phrase stands for the chain's referent.

    A predicate describes its subject, and a first conjunct is only part of its coordination.
    """
    for chain in chains:
        yield [
            mention.head
            for mention in chain
            if mention.head not in predicates
            and all(
                run_of[word.index] is run_of[mention.head.index]
                for word in mention.head.dependents
                if word.relation == "conj" and mention.start <= word.index < mention.end
            )
        ]


def _arcs(words: list[Word], run_of: list[Run | None]) -> Iterator[tuple[Run, Run]]:
    """Put each phrase under the nearest phrase above it, passing over words that have none."""
    nearest: dict[Word | None, Run | None] = {None: None}
    for word in top_down(words):
        run, above = run_of[word.index], nearest[word.head]
        nearest[word] = run or above
        if run and above and run.head is word:
            yield above, run


def _is_pronoun(word: Word) -> bool:
    return word.tag == "PRON" or (
        word.tag != "PROPN" and (word.lower in PRONOUNS or word.lower in DEMONSTRATIVES)
    )


def _type(head: Word) -> str:
    if head.tag in NOUN_TAGS or head.tag in ("NUM", "SYM"):
        return "N"
    return "V" if head.tag in VERB_TAGS else "O"


def _node(heads: list[Word], phrases: list[Phrase]) -> Node:
    """Make a node, labelled by its first name, else by its first phrase that is no pronoun."""
    if len(heads) == 1:
        return Node(_type(heads[0]), phrases[0].wording, tuple(phrases))
    best = min(range(len(heads)), key=lambda i: (heads[i].tag != "PROPN", _is_pronoun(heads[i])))
    [(commonest_type, _)] = Counter(map(_type, heads)).most_common(1)
    return Node(commonest_type, phrases[best].wording, tuple(phrases))
