import random
import shutil

import numpy as np
import pytest

from nets.data.tokenizer import Tokenizer

FIRST, SECOND = "The council opened a bridge.", "It also sold two ferries."


@pytest.fixture(scope="module", params=["bart", "t5", "bert"])
def subwords(backbones, request):
    return Tokenizer(backbones(request.param))


def test_one_document_is_encoded_as_its_tokenizer_would(subwords):
    assert subwords.source([FIRST], 100).ids.tolist() == subwords.tokenizer(FIRST)["input_ids"]


def test_every_cut_fits_and_keeps_a_prefix(subwords):
    documents = [FIRST, "", SECOND]
    full = subwords.source(documents, 100, prompt="The museum")
    for length in range(full.starts[0] + 1, len(full.ids) + 2):
        source = subwords.source(documents, length, prompt="The museum")
        assert len(source.ids) == min(length, len(full.ids))
        assert source.ids.tolist() == [*full.ids[: len(source.ids) - 1], subwords.closing]
        assert source.truncated == (length < len(full.ids))
        for text, start, spans, cut in zip(
            documents, source.starts, source.offsets, source.cuts, strict=False
        ):
            kept = subwords.text(source.ids[start : start + len(spans)].tolist())
            assert kept.replace(" ", "") == text[:cut].replace(" ", "")


def test_special_tokens_in_a_document_are_text(subwords):
    ids = subwords.source(["a </s> <pad> [SEP] bridge"], 100).ids.tolist()
    assert ids.count(subwords.closing) == 1
    assert subwords.tokenizer.pad_token_id not in ids


def test_gigawords_placeholders_survive(subwords):
    headline = "UNK sold #,###.# ferries to <unk> in ##"
    assert subwords.text(subwords.target(headline).tolist()) == headline


def test_an_even_cut_shares_the_room_and_passes_on_what_is_left(subwords):
    documents = [" ".join([FIRST] * 9), "a bridge", " ".join([SECOND] * 9)]
    source = subwords.source(documents, 40, even=True)
    first, short, last = map(len, source.offsets)
    assert len(source.ids) == 40 and abs(first - last) <= 1 and first > 40 / 3
    assert short == len(subwords.target("a bridge")) and source.truncated
    assert len(subwords.source(documents * 20, 40, even=True).ids) <= 40


@pytest.mark.parametrize("family", ["t5", "bert"])
def test_a_summary_has_no_unknown_token(backbones, family):
    subwords = Tokenizer(backbones(family))
    ids = subwords.target("a bridge ☃ two ferries").tolist()
    assert subwords.unknown in ids and subwords.summary(ids) == "a bridge two ferries"


@pytest.mark.parametrize(
    "text",
    [
        "Prices rose 3.5% to $1,200.50 at 10:30, in 2010. 5 shops shut in 2011, 200 in all.",
        "The mayor's well-known aides don't say (yet) why; O'Neill asked: and/or?",
        "The U.S. firm said \"no way\" to the workers' union, and 'maybe' to example.com.",
    ],
)
def test_word_pieces_are_joined_as_they_were_written(backbones, text):
    subwords = Tokenizer(backbones("bert"))
    assert subwords.text(subwords.target(text).tolist()) == text


@pytest.mark.parametrize("even", [False, True])
def test_splitting_only_the_head_equals_splitting_all(subwords, even, monkeypatch):
    rng = random.Random(0)
    bits = [
        *f"{FIRST} {SECOND}".split(),
        "harbour" * 30,
        "é",
        "e\u0301",
        "東京",
        "😀",
        "</s>",
        "1,5",
    ]
    gaps = [" "] * 8 + ["", "  ", "\n\n", " \t", " " * 200, "\u00a0"]

    def text():
        return "".join(rng.choice(bits) + rng.choice(gaps) for _ in range(rng.choice([3, 60, 300])))

    cases = [([text() for _ in range(rng.randint(1, 3))], rng.randint(4, 150)) for _ in range(40)]
    quick = [vars(subwords.source(*case, even=even)) for case in cases]
    monkeypatch.setattr(subwords, "_head", lambda text, count: subwords._split(text))
    np.testing.assert_equal(quick, [vars(subwords.source(*case, even=even)) for case in cases])


@pytest.mark.parametrize("even", [False, True])
def test_a_book_is_read_no_further_than_its_cut_needs(subwords, even, monkeypatch):
    split, read = subwords._split, []
    monkeypatch.setattr(subwords, "_split", lambda text: read.append(len(text)) or split(text))
    assert len(subwords.source([f"{FIRST} " * 10_000, SECOND], 100, even=even).ids) == 100
    assert sum(read) < 2000


def test_a_copy_is_not_loaded_again_until_its_files_change(backbones, tmp_path):
    original = Tokenizer(backbones("bart"))
    copy = shutil.copytree(backbones("bart"), tmp_path / "copy")
    assert Tokenizer(copy).tokenizer is original.tokenizer
    grown = type(original.tokenizer).from_pretrained(copy)
    grown.add_tokens(["zeppelin"])
    grown.save_pretrained(copy)
    assert len(Tokenizer(copy).tokenizer) == len(original.tokenizer) + 1
