import json
import sys

import pytest

from orchestrator.cli.app import main
from tests.graphs.frames.tiny_framenet import use_framenet
from tests.graphs.treebanks import conllu


@pytest.fixture
def bassline(tmp_path, monkeypatch, capsys):
    """Runs `bassline graph` beside two texts. Returns its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("Albert Einstein won the prize. He smiled.")
    (tmp_path / "b.txt").write_bytes("\ufeffLater Einstein\r\nleft the café.".encode())

    def run(arguments):
        monkeypatch.setattr(sys, "argv", ["bassline", "graph", *arguments.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_several_files_are_one_cluster_and_json_is_all_the_output(bassline, tmp_path):
    status, output, _ = bassline("a.txt b.txt --kind semantic --json --html graph.html")
    graph = json.loads(output)
    einstein = graph["nodes"][0]
    assert (status, einstein["id"], einstein["type"]) == (0, 0, "N")
    assert einstein["phrases"] == ["Albert Einstein", "He", "Einstein"]
    verbs = [graph["nodes"][head]["label"] for head, dependent in graph["edges"] if dependent == 0]
    assert verbs == ["won", "smiled", "left"]
    assert "the café" in (tmp_path / "graph.html").read_text(encoding="utf-8")


def test_the_listing_follows_the_options(bassline):
    assert "= Albert Einstein | He" in bassline("a.txt")[1]
    assert "=" not in bassline("a.txt --coref none")[1]


def test_frames_come_as_json_as_a_listing_and_as_a_page(bassline, tmp_path, monkeypatch):
    use_framenet(tmp_path, monkeypatch)
    (tmp_path / "c.txt").write_text("\n\nWe sold a bridge.")
    (tmp_path / "empty.txt").touch()
    graph = json.loads(bassline("a.txt c.txt --kind frames --json --html graph.html")[1])
    assert [(node["type"], node["label"], node["phrases"]) for node in graph["nodes"]] == [
        ("frame", "Selling", ["sold"]),
        ("element", "Seller", ["We"]),
        ("element", "Goods", ["a bridge"]),
        ("frame", "Structure", ["bridge"]),
        ("element", "Building", ["bridge"]),
        ("root", "Sentence", []),
    ]
    assert graph["edges"] == [[0, 1], [0, 2], [3, 4], [5, 0], [5, 3]]
    assert (tmp_path / "graph.html").read_text(encoding="utf-8").count("<svg") == 2
    assert "0 frames in 0 of 0 sentences" in bassline("empty.txt --kind frames --html e.html")[1]


def test_an_empty_file_has_an_empty_graph(bassline, tmp_path):
    (tmp_path / "empty.txt").touch()
    assert json.loads(bassline("empty.txt --json")[1]) == {"nodes": [], "edges": []}


def test_a_conllu_file_brings_its_own_trees_and_chains(bassline, tmp_path):
    sentences = "Ada/PROPN/2/nsubj/Entity=(1) won/VERB/0/root", "Countess/NOUN/0/root/Entity=(1)"
    (tmp_path / "gold.conllu").write_text(conllu(*sentences))
    graph = json.loads(bassline("gold.conllu --coref parser --json")[1])
    assert [node["phrases"] for node in graph["nodes"]] == [["Ada", "Countess"], ["won"]]


def test_a_text_without_any_parse_fails(bassline, tmp_path):
    (tmp_path / "other.conllu").write_text(conllu("Hello/INTJ/0/root"))
    status, output, errors = bassline("a.txt --parser conllu --parser-model other.conllu")
    assert (status, output) == (1, "") and "a.txt: conllu gave no parse" in errors


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.txt", "absent.txt does not exist"),
        ("latin.txt", "latin.txt is not UTF-8"),
        ("a.txt long.txt", "long.txt takes the input past 500,000 characters"),
        ("absent.conllu", "absent.conllu: No such file"),
        ("a.txt bare.conllu", "files of one kind"),
        ("bare.conllu --coref parser", "no Entity="),
        ("a.txt --parser corenlp --parser-model .", "bassline fetch corenlp"),
        ("a.txt --html ./a.txt", "also an input"),
        ("a.txt --coref parser", "spaCy resolves no coreference"),
        ("a.txt --parser-model no_such_model", "spacy download"),
        ("a.txt --frame-model tagger", "--kind frames"),
        ("a.txt --kind frames --frame-model absent", "is not a folder"),
        ("a.txt --html absent/graph.html", "--html"),
    ],
)
def test_wrong_input_exits_with_2_and_one_message(bassline, tmp_path, arguments, message):
    (tmp_path / "latin.txt").write_bytes("café.".encode("latin-1"))
    (tmp_path / "long.txt").write_text("word " * 100_000)
    (tmp_path / "bare.conllu").write_text(conllu("Hello/INTJ/0/root"))
    status, output, errors = bassline(arguments)
    assert (status, output) == (2, "")
    assert message in errors and errors.count("\n") == 1


@pytest.mark.parametrize("kind", ["semantic", "frames"])
def test_a_page_replaces_an_earlier_page_and_no_other_file(bassline, tmp_path, monkeypatch, kind):
    use_framenet(tmp_path, monkeypatch)
    for text in "b.txt", "a.txt":
        assert bassline(f"{text} --kind {kind} --html page.html")[0] == 0
    assert "smiled" in (tmp_path / "page.html").read_text()
    (tmp_path / "index.html").write_text("<!doctype html><title>Mine</title>")
    for name in "b.txt", "index.html":
        before = (tmp_path / name).read_bytes()
        status, _, error = bassline(f"--html {name} a.txt")
        assert status == 2 and "is not a page" in error and (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize("kind", ["semantic", "frames"])
def test_its_own_json_is_shown_again(bassline, tmp_path, monkeypatch, kind):
    use_framenet(tmp_path, monkeypatch)
    (tmp_path / "c.txt").write_text("We sold a bridge.")
    printed = bassline(f"a.txt c.txt --kind {kind} --json")[1]
    (tmp_path / "g.json").write_text(printed)
    assert bassline("g.json --json --html g.html")[1] == printed
    assert "a bridge" in bassline("g.json")[1] and "a bridge" in (tmp_path / "g.html").read_text()
    for broken in {"edges": [[0, 99]]}, {"nodes": [{"spans": [[0, 0, 10**12]]}]}, {"nodes": [7]}:
        (tmp_path / "g.json").write_text(json.dumps(json.loads(printed) | broken))
        status, _, error = bassline("g.json")
        assert status == 2 and "is not a graph" in error


def test_an_example_of_a_corpus_has_the_graph_of_its_text(bassline, tmp_path):
    text = (tmp_path / "a.txt").read_text()
    (tmp_path / "c.csv").write_bytes(f"id;story text\nx;Café.\ny;{text}\n".encode("cp1252"))
    assert "data.encoding" in bassline("c.csv")[2]
    assert "data.columns.source" in bassline("c.csv encoding=cp1252")[2]
    corpus = "c.csv encoding=cp1252 columns.source=story_text"
    assert bassline(f"{corpus} --example y --json")[1] == bassline("a.txt --json")[1]
    _, output, error = bassline(corpus)
    assert "Café" in output and "--example" in error


def test_spans_count_the_characters_of_the_file(bassline, tmp_path):
    (tmp_path / "summary.txt").write_text(text := "\n  Ada won.   \n\nShe left.")
    for node in json.loads(bassline("summary.txt --json")[1])["nodes"]:
        assert [text[start:end] for _, start, end in node["spans"]] == node["phrases"]


@pytest.mark.parametrize("name", ["experiment.yaml", "Study.YML", "builder.py"])
def test_settings_and_code_are_not_parsed_as_english_unless_asked(bassline, tmp_path, name):
    (tmp_path / name).write_text("name: study\ndata:\n  train: a.txt\n")
    status, output, errors = bassline(f"a.txt {name}")
    assert (status, output) == (2, "") and name in errors and "format=text" in errors
    status, output, _ = bassline(f"{name} format=text")
    assert status == 0 and "study" in output
