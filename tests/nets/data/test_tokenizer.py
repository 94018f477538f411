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
    whole = subwords.source(documents, 100, prompt="The museum")
    for length in range(3, len(whole.ids) + 2):
        source = subwords.source(documents, length, prompt="The museum")
        assert len(source.ids) == min(length, len(whole.ids))
        assert source.ids.tolist() == [*whole.ids[: len(source.ids) - 1], subwords.closing]
        assert source.truncated == (length < len(whole.ids))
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
