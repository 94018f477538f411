"""Graphs from Python, with arguments as people type them."""

from pathlib import Path

import pytest

from graphs import parse_documents
from orchestrator import InputError, graph_of
from orchestrator.components.parsers.spec import parser_spec
from tests.graphs.treebanks import conllu

TEXT = "The council sold the mill. It had stood empty."


def test_a_cluster_is_any_collection_of_texts():
    texts = ["The museum sold a garden.", "It closed."]
    graph = graph_of(texts, merge_phrases=False)
    assert ["sold"] in [node["phrases"] for node in graph["nodes"]] and len(graph["edges"]) == 3
    assert graph_of(iter(texts), merge_phrases=False) == graph


def test_one_text_is_not_taken_for_a_cluster_of_letters():
    parser = parser_spec("spacy", None, False).load()
    assert parse_documents(parser, TEXT) == parse_documents(parser, [TEXT])


def test_keywords_are_read_as_an_experiments_keys_are():
    merged = graph_of(TEXT)
    assert graph_of(TEXT, parser="spaCy") == merged
    assert graph_of(TEXT, merge_phrases="false") == graph_of(TEXT, merge_phrases=False) != merged
    assert graph_of(TEXT, coref=None) == graph_of(TEXT, coref="none") != merged


@pytest.mark.parametrize("path", ["hello.conllu", "~/hello.conllu", Path("hello.conllu")])
def test_a_path_may_be_relative(path, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hello.conllu").write_text(conllu("Hello/NOUN/0/root"))
    (node,) = graph_of("Hello", parser="conllu", parser_model=path)["nodes"]
    assert node["type"] == "N"


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"kind": "frame"}, "kind must be one of semantic, frames"),
        ({"corf": "none"}, "did you mean graph.coref"),
        ({"coref": "seive"}, "one of sieve, parser, none"),
        ({"nodes": "random"}, "nodes is applied in training"),
        ({"kind": "frames", "frame_model": "tagger"}, "Add graph.frame_parser: neural"),
        ({"kind": "frames", "frame_parser": "neural"}, "needs graph.frame_model"),
    ],
)
def test_a_keyword_that_cannot_be_followed_is_refused(keywords, message):
    with pytest.raises(InputError, match=message):
        graph_of(TEXT, **keywords)
