"""The real CoreNLP over a pipe. tests/cluster has its coreference and its server."""

import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from graphs import ParserError, ParserSettings, load_parser
from graphs.parsers.corenlp_process import CoreNlpProcess
from graphs.parsers.interface import BlockError
from graphs.parsers.penn import universal_tag
from orchestrator.components.parsers.corenlp_download import fetch_corenlp, find_java
from tests.cluster.servers import alive, kill, until
from tests.graphs.treebanks import arcs, forms

# The tokenizer alone starts in a second. Its pattern for a sentence's end never finishes with one
# of these words, and overflows the stack with the other.
BRITTLE = {
    "annotators": "tokenize",
    "ssplit.boundaryTokenRegex": "(.*a){40}b|(x|y)*z",
    "outputFormat": "json",
    "output.prettyPrint": "false",
}
STALLS, CRASHES = "a" * 99, "xy" * 50_000


@pytest.fixture(scope="module")
def home(short_lived_jvms):
    return fetch_corenlp()


def start(folder):
    return load_parser(ParserSettings("corenlp", str(folder), java=find_java()))


@pytest.fixture(scope="module")
def parser(home):
    with closing(start(home)) as parser:
        yield parser


def sentences(parser, text):
    [annotation] = parser.parse([text])
    words = list(zip(annotation.sentences, forms(text, annotation), strict=True))
    return [" ".join(form for n, form in words if n == number) for number in dict(words)]


def jvms(parent=None):
    return {child for child in alive(psutil.Process(parent).children()) if child.name() == "java"}


def test_utf16_offsets_become_characters(parser):
    text = "😀😀 𝔘\n\nMicrosoft  sells\r\nsoftware. She buys cafés."
    [annotation] = parser.parse([text])
    assert " ".join(forms(text, annotation)).endswith("Microsoft sells software . She buys cafés .")
    assert {"nsubj(buys, She)", "obj(sells, software)", "root(ROOT, buys)"} <= arcs(
        text, annotation
    )
    assert annotation.tags[-8:-4] == ["PROPN", "VERB", "NOUN", "PUNCT"]
    assert annotation.entities[-8:-6] == ["ORG", ""]
    assert not annotation.mention_chains


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The prize\n\nAda won\nit", ["The prize", "Ada won it"]),
        ("See http://example.org/a\n\nAda won", ["See http://example.org/a", "Ada won"]),
        ("<?php it\n\nAda won > 2", ["< ?", "php it", "Ada won > 2"]),
        ('A {"b": "}"}\u2028\x85c\rd', ['A { " b " : " } " } c d']),
    ],
)
def test_a_paragraph_ends_its_sentence_and_its_last_word(parser, text, expected):
    assert sentences(parser, text) == expected


def test_blocks_without_words_leave_the_answers_in_step(parser):
    parses = parser.parse(["", " \n", "</s>", "\ue000", "q", "Ada won."])
    assert [len(annotation.starts) for annotation in parses] == [0, 0, 0, 0, 1, 3]


def test_an_answer_longer_than_the_pipe_is_read_whole(parser):
    assert sentences(parser, "Ada won it. " * 150) == ["Ada won it ."] * 150


def test_a_block_that_fails_is_reported_and_the_next_gets_a_new_jvm(home, monkeypatch, caplog):
    monkeypatch.setattr("graphs.parsers.corenlp._PROPERTIES", BRITTLE)
    earlier = jvms()
    with closing(start(home)) as parser:
        assert parser.parse([CRASHES]) == [None] and jvms() == earlier
        assert "status 1" in caplog.text and "StackOverflowError" in caplog.text
        assert parser.parse(["\ue000"]) != [None]
        kill(jvms() - earlier)
        assert parser.parse(["Ada won."]) == [None] and "SIGKILL" in caplog.text
        assert parser.parse(["\ue000"]) != [None] and len(jvms() - earlier) == 1
    assert jvms() == earlier


def test_a_jvm_that_stalls_is_ended(home):
    earlier = jvms()
    with pytest.raises(BlockError, match="no answer in 1 seconds"):
        CoreNlpProcess(str(home), BRITTLE, timeout=1, java=find_java()).annotate(STALLS)
    assert jvms() == earlier


def test_a_busy_jvm_ends_with_a_parent_that_is_killed(home):
    program = f"""
from graphs.parsers.corenlp_process import CoreNlpProcess
corenlp = CoreNlpProcess({str(home)!r}, {BRITTLE}, timeout=600, java={find_java()!r})
print(flush=True)
corenlp.annotate({STALLS!r})
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        [jvm] = jvms(parent.pid)
        idle = jvm.cpu_times().user
        until(lambda: jvm.cpu_times().user > idle + 0.5, "the JVM to be busy")
        parent.kill()
    try:
        until(lambda: not alive([jvm]), "the JVM to end", seconds=30)
    finally:
        kill([jvm])


def test_a_jvm_that_cannot_start_says_why(home, tmp_path, monkeypatch):
    for jar in home.iterdir():
        if not jar.name.endswith("-models.jar"):
            (tmp_path / jar.name).symlink_to(jar)
    with pytest.raises(ParserError, match=r"does not start.*english-left3words-distsim\.tagger"):
        start(tmp_path)
    monkeypatch.setattr("graphs.parsers.corenlp_process.HEAP_MB", {False: 20})
    with pytest.raises(ParserError, match=r"does not start.*OutOfMemoryError"):
        start(home)


def test_what_is_missing_is_named(home, tmp_path):
    with pytest.raises(ParserError, match="bassline fetch corenlp"):
        start(tmp_path)
    with pytest.raises(ParserError, match="Install Java"):
        load_parser(ParserSettings("corenlp", str(home), java=str(tmp_path / "java")))


@pytest.mark.parametrize(
    ("penn", "relation", "tag"),
    [("VBD", "cop", "AUX"), ("DT", "nsubj", "PRON"), ("DT", "det", "DET"), ("IN", "mark", "SCONJ")],
)
def test_the_relation_settles_penns_ambiguous_tags(penn, relation, tag):
    assert universal_tag(penn, relation)[0] == tag
