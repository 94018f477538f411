import textwrap
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphs import split_blocks
from graphs.blocks import MAX_BLOCK, paragraph_starts
from graphs.parsers.cleaning import clean, word_spans

SENTENCE = "Mr. Smith of the U.S. Treasury said that prices would rise again next spring."
PIECES = st.sampled_from(["\n", "\n\n", "\r\n", " ", ". ", "-lrb-", "</s>", "\u200b", "\ud800"])
TEXTS = st.lists(st.text(max_size=12) | PIECES, max_size=30).map("".join)


def blocks(text):
    return [text[start:end] for start, end in split_blocks(text)]


@settings(derandomize=True, deadline=None)
@given(TEXTS, st.integers(1, 100))
def test_blocks_are_bounded_and_lose_only_white_space(piece, times):
    text = piece * times
    assert all(0 < len(b) <= MAX_BLOCK and b == b.strip() for b in blocks(text))
    assert all(one[1] <= other[0] for one, other in pairwise(split_blocks(text)))
    assert "".join("".join(blocks(text)).split()) == "".join(text.split())


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_blocks_hold_whole_hard_wrapped_paragraphs(newline):
    paragraph = newline.join(textwrap.wrap(" ".join([SENTENCE] * 5), 60))
    pieces = blocks((newline * 2).join([paragraph] * 20))
    assert len(pieces) > 1
    assert all(set(block.split(newline * 2)) == {paragraph} for block in pieces)


@pytest.mark.parametrize("sentence", [SENTENCE, "prices -lrb- of oil -rrb- rise again ."])
def test_a_long_paragraph_is_split_between_sentences(sentence):
    pieces = blocks(textwrap.fill(" ".join([sentence] * 200), 70, break_on_hyphens=False))
    assert len(pieces) > 1
    assert all(block.split()[-2:] == sentence.split()[-2:] for block in pieces)


def test_a_sentence_of_2000_words_is_split_between_words():
    assert {word for block in blocks("endless " * 2000) for word in block.split()} == {"endless"}


def test_headings_and_list_items_start_paragraphs_and_wrapped_lines_do_not():
    text = f"Prices\n{textwrap.fill(SENTENCE * 2, 40)}\n- oil\n- gas\n2. Coal"
    assert [text[start : start + 5] for start in paragraph_starts(text)] == [
        "Mr. S", "- oil", "- gas", "2. Co",
    ]  # fmt: skip


def test_a_long_headline_is_no_wrapped_line_above_an_unwrapped_paragraph():
    assert paragraph_starts(f"{SENTENCE[:-1]}\n{SENTENCE} {SENTENCE}") == [len(SENTENCE)]


def test_cleaning_undoes_wrapping_and_treebank_escapes():
    block = "\ufeff`` it\r\n  works '' -LRB- today -rrb- </s> here {pause}\n\n\n\tnext\x00one "
    assert clean(block).text == '" it works " ( today ) here\n\nnext one'


@settings(derandomize=True, deadline=None)
@given(TEXTS)
def test_every_clean_character_leads_back_to_its_source(block):
    cleaned = clean(block)
    cleaned.text.encode()
    for index, character in enumerate(cleaned.text):
        if not character.isspace():
            start, end = cleaned.source_span(index, index + 1)
            assert clean(block[start:end]).text == character


def test_the_words_of_a_token_share_it_only_if_they_do_not_spell_it():
    assert word_spans("don't", 3, ["do", "n't"]) == [(3, 5), (5, 8)]
    assert word_spans("won't", 3, ["will", "not"]) == [(3, 8), (3, 8)]
