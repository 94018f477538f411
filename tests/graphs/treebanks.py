"""Small gold trees, written as `form/TAG/head/relation[/MISC]` with heads counted from 1."""

from graphs import Annotation, Document, build_graph
from graphs.cluster import read_cluster
from graphs.coref import find_chains
from graphs.parsers.treebank import read_treebank

LEMMAS = {"said": "say", "seems": "seem", "rains": "rain", "was": "be", "is": "be"}


def conllu(*sentences):
    """A tag ending in "s" is plural."""
    lines = ["# newdoc"]
    for sentence in sentences:
        for number, word in enumerate(sentence.split(), 1):
            form, tag, head, relation, misc, *_ = [*word.split("/"), "_"]
            features = "Number=Plur" if tag.endswith("s") else "_"
            tag, lemma = tag.rstrip("s"), LEMMAS.get(form, form)
            columns = [number, form, lemma, tag, tag, features, head, relation, "_", misc]
            lines.append("\t".join(map(str, columns)))
        lines.append("")
    return "\n".join(lines) + "\n"


def read(path, *sentences):
    path.write_text(conllu(*sentences), encoding="utf-8")
    [document] = read_treebank(path)
    return Document(document.text, [(0, document.annotation)], len(document.text))


def nodes(*documents, **options):
    return [[p.text for p in node.phrases] for node in build_graph(documents, **options).nodes]


def edges(*documents, **options):
    graph = build_graph(documents, **options)
    return {(graph.nodes[head].label, graph.nodes[end].label) for head, end in graph.edges}


def chains(*documents, coref="sieve"):
    cluster = read_cluster(documents)
    return [
        [" ".join(word.form for word in cluster.words[start:end]) for _, start, end in chain]
        for chain in find_chains(cluster, coref)
    ]


def forms(text, annotation: Annotation):
    return [text[start:end] for start, end in zip(annotation.starts, annotation.ends, strict=True)]


def arcs(text, annotation: Annotation):
    """Each word as "relation(head, word)"."""
    words = [*forms(text, annotation), "ROOT"]
    triples = zip(annotation.relations, annotation.heads, words, strict=False)
    return {f"{relation}({words[head]}, {word})" for relation, head, word in triples}
