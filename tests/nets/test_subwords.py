import pytest

from nets.subwords import Subwords

FIRST, SECOND = "The council opened a bridge.", "It also sold two ferries."


@pytest.fixture(scope="module", params=["bart", "t5", "bert"])
def subwords(backbones, request):
    return Subwords(backbones(request.param))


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
