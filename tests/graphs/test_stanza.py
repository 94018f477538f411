import json
import shutil
from unittest.mock import patch

import pytest
import torch

from graphs import ParserError, ParserSettings, load_parser, parse_documents
from graphs.parsers.cleaning import clean
from graphs.parsers.stanza import _annotation
from tests.graphs import tiny_stanza
from tests.graphs.treebanks import arcs, chains, forms, nodes


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stanza")
    tiny_stanza.train(folder)
    return folder


@pytest.fixture(scope="module")
def parser(folder):
    return load_parser(ParserSettings("stanza", str(folder), coreference=True))


def test_words_point_into_the_block_as_written(parser):
    text = "  Ada won the\r\n   prize.  She lost\u200b the race."
    [annotation] = parser.parse([text])
    assert " ".join(forms(text, annotation)) == "Ada won the prize . She lost the race ."
    assert annotation.sentences == [0] * 5 + [1] * 5
    assert {"nsubj(won, Ada)", "obj(lost, race)", "root(ROOT, lost)"} <= arcs(text, annotation)


def test_its_own_chains_reach_the_graph(parser):
    [document] = parse_documents(parser, ["Ada won the prize. She lost the race."])
    assert ["Ada", "She"] in nodes(document, coref="parser")
    assert ["Ada", "She"] not in nodes(document, coref="none")


def test_chains_stay_within_their_texts(parser):
    texts = ["Ada won the prize. She lost the race.", "Bob won the prize. He won the game."]
    assert chains(*parse_documents(parser, texts), coref="parser") == [
        ["Ada", "She"],
        ["Bob", "He"],
    ]
    assert parser.parse(texts) == [*parser.parse(texts[:1]), *parser.parse(texts[1:])]


def test_batched_coreference_is_stanzas_own_in_one_pass_without_autograd(parser):
    pair = "Ada won the prize. She lost the race."
    texts = [pair, "Bob won the prize. He won the game. " * 3, f"{pair} " * 60]  # of two windows
    model, passes = parser._pipeline.processors["coref"]._model, []
    with (
        model.bert.register_forward_hook(lambda _, __, out: passes.append(out.last_hidden_state)),
        patch.object(model, "we", wraps=model.we) as word_encoder,
    ):
        batched = parser.parse(texts)
        [states] = passes
        with torch.no_grad():
            plain = [_annotation(parser._pipeline(clean(t).text), clean(t)) for t in texts]
    assert len(states) == 4 and not states.requires_grad
    assert batched == plain and batched[0].mention_chains
    subwords = [call.args[1] for call in word_encoder.call_args_list]
    torch.testing.assert_close(subwords[:3], subwords[3:])


def test_coreference_whose_transformer_is_out_of_reach_names_it(folder, tmp_path):
    shutil.copytree(folder, copy := tmp_path / "stanza")
    saved = torch.load(file := copy / "en/coref/tiny.pt", weights_only=True)
    saved["config"]["bert_model"] = "lab/absent"
    torch.save(saved, file)
    with pytest.raises(ParserError, match="`hf download lab/absent`"):
        load_parser(ParserSettings("stanza", str(copy), coreference=True))


def test_coreference_runs_only_when_asked(folder):
    parser = load_parser(ParserSettings("stanza", str(folder)))
    [annotation] = parser.parse(["Ada won the prize. She lost the race."])
    assert annotation.starts and not annotation.mention_chains


def test_empty_blocks_have_no_words(parser):
    assert [annotation.starts for annotation in parser.parse(["", " \n", "</s>"])] == [[], [], []]


@pytest.mark.parametrize("text", ["😀 café </s> -lrb- x -rrb-", "a\n\nb\x00c \ud800 d", "…" * 300])
def test_odd_text_gives_words_inside_the_block(folder, text):
    [annotation] = load_parser(ParserSettings("stanza", str(folder))).parse([text])
    assert annotation.starts == sorted(annotation.starts)
    assert all(form and form == form.strip() for form in forms(text, annotation))


def test_a_folder_without_models_says_how_to_fill_it(tmp_path):
    with pytest.raises(ParserError, match=r"stanza\.download"):
        load_parser(ParserSettings("stanza", str(tmp_path)))


def test_a_folder_without_coreference_is_refused(folder, tmp_path):
    resources = json.loads((folder / "resources.json").read_text())
    del resources["en"]["coref"]
    (tmp_path / "resources.json").write_text(json.dumps(resources))
    with pytest.raises(ParserError, match="no model for coref"):
        load_parser(ParserSettings("stanza", str(tmp_path), coreference=True))


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_a_missing_gpu_is_an_error(folder):
    with pytest.raises(ParserError, match="no GPU"):
        load_parser(ParserSettings("stanza", str(folder), gpu=True))
