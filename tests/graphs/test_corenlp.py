import os
import sys
import threading
from contextlib import closing

import pytest

from graphs import ParserError, ParserSettings, load_parser, parse_documents
from graphs.parsers.corenlp import CoreNlpParser
from graphs.parsers.penn import universal_tag
from tests.graphs import corenlp_server
from tests.graphs.treebanks import arcs, edges, forms, nodes


@pytest.fixture
def server():
    server = corenlp_server.Server()
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.stop()


@pytest.fixture
def remote(server):
    url = f"http://127.0.0.1:{server.server_port}/"
    return CoreNlpParser(ParserSettings("corenlp", url, coreference=True), timeout=1)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A CoreNLP folder, with a `java` on the PATH that starts the stand-in."""
    (tmp_path / "stanford-corenlp-4.jar").touch()
    java = tmp_path / "java"
    java.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{corenlp_server.__file__}" "$@"\n')
    java.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)  # Stanza's client writes a properties file here
    return tmp_path


def test_utf16_offsets_become_characters(remote):
    text = "Acme  sells 😀😀 𝔘nicorns.\nShe buys cafés."
    [annotation] = remote.parse([text])
    assert " ".join(forms(text, annotation)) == "Acme sells 😀😀 𝔘nicorns . She buys cafés ."
    assert {"nsubj(buys, She)", "obj(sells, 𝔘nicorns)", "root(ROOT, buys)"} <= arcs(
        text, annotation
    )
    assert annotation.tags[:5] == ["PROPN", "VERB", "NOUN", "NOUN", "PUNCT"]
    assert annotation.entities[:2] == ["ORG", ""]


def test_its_own_chains_reach_the_graph_and_stay_in_their_texts(remote):
    documents = parse_documents(remote, ["Ada won. She left.", "Eve lost. She stayed."])
    found = nodes(*documents, coref="parser")
    assert ["Ada", "She"] in found and ["Eve", "She"] in found


@pytest.mark.parametrize("trouble", ["stall", "late", "fault"])
def test_a_block_that_fails_spares_the_others(remote, trouble):
    before, failed, after = remote.parse(["Ada won.", f"They {trouble}.", "Ada won."])
    assert failed is None
    assert before is not None and before == after


def test_a_server_that_goes_away_is_an_error_and_not_a_failed_block(remote, server):
    server.stop()
    with pytest.raises(ParserError, match="running server"):
        remote.parse(["Ada won."])


def test_our_own_server_is_replaced_after_a_time_out_or_crash_and_ends_with_us(home):
    with closing(load_parser(ParserSettings("corenlp", str(home)))) as parser:
        parses = parser.parse(["They fault.", "They are late.", "They crash.", "Ada won."])
    assert [parse is None for parse in parses] == [True, True, True, False]
    processes = (home / "started").read_text().split()
    assert len(processes) == 3
    for process in processes:
        with pytest.raises(ProcessLookupError):
            os.kill(int(process), 0)


def test_a_server_that_cannot_start_is_reported_at_once(home):
    (home / "java").write_text("#!/bin/sh\nexit 3\n")
    with pytest.raises(ParserError, match="status 3"):
        load_parser(ParserSettings("corenlp", str(home)))


@pytest.mark.parametrize(
    ("file", "remedy"), [("java", "Java"), ("stanford-corenlp-4.jar", "install")]
)
def test_what_is_missing_is_named(home, file, remedy):
    (home / file).unlink()
    with pytest.raises(ParserError, match=remedy):
        load_parser(ParserSettings("corenlp", str(home)))


@pytest.mark.parametrize(
    ("penn", "relation", "tag"),
    [("VBD", "cop", "AUX"), ("DT", "nsubj", "PRON"), ("DT", "det", "DET"), ("IN", "mark", "SCONJ")],
)
def test_the_relation_settles_penns_ambiguous_tags(penn, relation, tag):
    assert universal_tag(penn, relation)[0] == tag


@pytest.mark.skipif("CORENLP_HOME" not in os.environ, reason="needs CoreNLP in CORENLP_HOME")
def test_the_real_corenlp():
    settings = ParserSettings("corenlp", os.environ["CORENLP_HOME"], coreference=True)
    with closing(load_parser(settings)) as parser:
        text = "😀\n\nAlbert Einstein was a theoretical physicist. He won the prize."
        [document] = parse_documents(parser, [text])
    expected = {("was", "a theoretical physicist"), ("won", "Albert Einstein")}
    assert expected <= edges(document, coref="parser")
