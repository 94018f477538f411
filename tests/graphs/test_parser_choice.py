"""The pipeline's choice of a parser, and the key under which its annotations are cached."""

import shutil

import pytest

from orchestrator.components.parsers import corenlp_download as corenlp
from orchestrator.components.parsers.spec import parser_spec
from orchestrator.data.downloads import conda_prefix
from orchestrator.errors import InputError
from tests.graphs.treebanks import conllu


def test_the_default_model_and_its_name_share_a_key():
    named, other = (parser_spec("spacy", f"en_core_web_{size}", False) for size in ("sm", "md"))
    assert parser_spec("spacy", None, False).key == named.key != other.key


def test_the_fetched_corenlp_has_the_key_of_any_folder_with_its_jars(monkeypatch):
    monkeypatch.delenv("CORENLP_HOME", raising=False)
    folder, fetched = str(corenlp.fetch_corenlp()), parser_spec("corenlp", None, True)
    monkeypatch.setenv("CORENLP_HOME", folder)
    named = parser_spec("corenlp", None, True)
    assert (named.model, named.key) == (fetched.fetch(), fetched.key)


def test_a_machine_without_corenlp_is_told_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.delenv("CORENLP_HOME", raising=False)
    monkeypatch.setenv("BASSLINE_CACHE", str(tmp_path))
    parser = parser_spec("corenlp", None, True)
    for use in parser.check_needs, parser.fetch:
        with pytest.raises(InputError, match="`bassline fetch corenlp`"):
            use()


def test_the_fetched_java_serves_where_the_machine_has_none(tmp_path, monkeypatch):
    monkeypatch.setenv("BASSLINE_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    for folder in conda_prefix(*corenlp._MAVEN), tmp_path:
        (java := folder / "bin/java").parent.mkdir(parents=True)
        java.touch(0o755)
        assert corenlp.find_java() == str(java)


def test_files_count_by_their_content(tmp_path, monkeypatch):
    monkeypatch.setenv("BASSLINE_CACHE", str(tmp_path / "cache"))
    (tmp_path / "a").write_text(conllu("Hello/INTJ/0/root"))
    (tmp_path / "b").write_text(conllu("Hello/NOUN/0/root"))
    shutil.copy(tmp_path / "a", tmp_path / "c")
    first, other, copy = (parser_spec("conllu", str(tmp_path / name), False) for name in "abc")
    assert first.key == copy.key != other.key
    assert first.key != parser_spec("conllu", str(tmp_path / "a"), True).key
    assert other.load().parse(["Hello"])[0].tags == ["NOUN"]


@pytest.mark.parametrize(
    ("name", "model", "message"),
    [
        ("spacy", "no_such_model", "spacy download"),
        ("spacy", "json", "no spaCy model"),
        ("stanza", "absent", "absent does not exist"),
        ("corenlp", "localhost:9000", "does not exist"),
        ("conllu", "absent.conllu", "absent.conllu does not exist"),
    ],
)
def test_a_missing_model_is_refused_before_anything_runs(name, model, message):
    with pytest.raises(InputError, match=message):
        parser_spec(name, model, False)
