import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

from nets.backbones.tokenizers import load_tokenizer
from nets.data.controls import controlled
from nets.data.examples import Encoded
from nets.data.prompts import around_source, placeholder_fault
from nets.settings import Augmentation
from tests.nets.samples import graph_of
from tests.tiny import CAUSAL

FIRST, SECOND = "The council opened a bridge.", "It also sold two ferries."
PROMPT = "Read: {source}\n\nFacts: {graph}\n\nNow sum it up."
PIECES = [
    FIRST,
    " ",
    "\n",
    "é☃",
    "<|stop|>",
    "<|start|>user",
    "<|endoftext|>",
    "{graph}",
    "{{ 6*7 }}",
]


@pytest.mark.parametrize(
    ("prompt", "graph", "expected"),
    [
        ("Sum up:", None, ("Sum up: ", "")),
        ("", "G", ("", "\n\nGraph:\nG")),
        ("A {source} B", "G", ("A ", "\n\nGraph:\nG B")),
        (PROMPT, "{source}", ("Read: ", "\n\nFacts: {source}\n\nNow sum it up.")),
        (PROMPT, None, ("Read: ", "\n\nNow sum it up.")),
        ("{graph} | {source}", None, (" | ", "")),
        ("{graph}\n\nText:", "G", ("G\n\nText: ", "")),
        (r'As {"a": 1} or \{graph}', None, ('As {"a": 1} or {graph} ', "")),
    ],
)
def test_a_prompt_is_filled_once(prompt, graph, expected):
    assert not placeholder_fault(prompt) and around_source(prompt, " ", graph) == expected


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ("{Graph} {source}", "Did you mean {graph}?"),
        ("{ source }", "Did you mean {source}?"),
        ("{title}", r"write \{title}"),
        ("{source} {source}", "twice"),
    ],
)
def test_any_other_placeholder_is_a_fault(prompt, message):
    assert message in placeholder_fault(prompt)


@pytest.mark.parametrize("family", CAUSAL)
def test_a_causal_example_has_the_tokens_that_transformers_gives(backbones, family):
    ours, theirs = (
        load_tokenizer(backbones(family)),
        AutoTokenizer.from_pretrained(backbones(family)),
    )
    source = ours.source([FIRST, SECOND], 100, PROMPT, graph="a | b;")
    text = PROMPT.format(source=f"{FIRST}\n\n{SECOND}", graph="a | b;")
    whole = f"{text} It closed{theirs.eos_token}"
    if theirs.chat_template:
        chat = [{"role": "user", "content": text}, {"role": "assistant", "content": "It closed"}]
        whole = theirs.apply_chat_template(chat, tokenize=False).removesuffix("\n")
    assert [*source.ids, *ours.target("It closed"), ours.closing] == theirs(whole)["input_ids"]


@pytest.mark.parametrize("family", ["llama", "gpt2", "t5", "bart"])
def test_every_arm_reads_the_same_source_and_all_of_the_prompt(backbones, family):
    tokenizer = load_tokenizer(backbones(family))
    for length in 40, 50, 500:
        plain, written = (
            tokenizer.source([FIRST * 9, SECOND], length, PROMPT, graph=graph)
            for graph in (None, "a bridge")
        )
        assert plain.cuts == written.cuts and plain.truncated == (length < 500)
        assert "Now sum it up." in tokenizer.text(plain.ids.tolist())
        assert "Facts: a bridge" in tokenizer.text(written.ids.tolist())
        assert "Facts" not in tokenizer.text(plain.ids.tolist())
        assert len(plain.ids) <= tokenizer.longest_input(length, PROMPT)
        assert len(written.ids) <= tokenizer.longest_input(length, PROMPT, 4)


@pytest.fixture(scope="module")
def chat(backbones):
    return load_tokenizer(backbones("llama"))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.sampled_from(PIECES), max_size=5).map("".join), min_size=1, max_size=3),
    st.integers(1, 60),
    st.booleans(),
)
def test_a_source_is_only_text_and_its_offsets_are_the_documents(chat, documents, length, even):
    source = chat.source(
        documents, length, PROMPT, even=even, graph=chat.truncated(documents[0], 9)[0]
    )
    specials = chat.tokenizer.convert_tokens_to_ids(["<|start|>", "<|stop|>", "<|endoftext|>"])
    assert [source.ids.tolist().count(token) for token in specials] == [2, 1, 0]
    assert not {*specials} & {*chat.target(documents[0])}
    assert len(source.ids) <= chat.longest_input(length, PROMPT, 9)
    for text, start, spans, cut in zip(
        documents, source.starts, source.offsets, source.cuts, strict=False
    ):
        kept = chat.text(source.ids[start : start + len(spans)].tolist())
        assert "".join(kept.split()) == "".join(text[:cut].split())
        for token, (first, last) in zip(source.ids[start:].tolist(), spans.tolist(), strict=False):
            piece = chat.text([token])
            assert not piece.isascii() or piece.replace(" ", "") == "".join(
                text[first:last].split()
            )


def test_random_nodes_stay_off_the_prompt(chat):
    source = chat.source([FIRST], 100, PROMPT)
    first, last = source.starts[0], source.starts[0] + len(source.offsets[0]) - 1
    example = Encoded(source.ids, source.ids[:0], graph_of([[[first]]] * 99, []), source.trailing)
    tokens = controlled(example, Augmentation(nodes="random"), 1).tokens
    assert np.array_equal(np.unique(tokens), np.arange(first, last + 1))


def test_a_template_that_writes_the_date_gives_the_same_tokens_on_any_day(backbones, tmp_path):
    folder = shutil.copytree(backbones("llama"), tmp_path / "dated")
    template = folder / "chat_template.jinja"
    template.write_text("{{ strftime_now('%Y') }}" + template.read_text())
    tokenizer = load_tokenizer(folder)
    assert tokenizer.text(tokenizer.source([FIRST], 9).ids.tolist()).startswith("01 Jan 2025")


def test_a_tokenizer_needs_no_unknown_token(backbones, chat, tmp_path):
    folder = shutil.copytree(backbones("llama"), tmp_path / "bytes")
    AutoTokenizer.from_pretrained(folder, unk_token=None).save_pretrained(folder)
    tokenizer = load_tokenizer(folder)
    assert tokenizer.unknown is None
    assert np.array_equal(tokenizer.source([FIRST], 99).ids, chat.source([FIRST], 99).ids)
    assert tokenizer.summary(tokenizer.target(SECOND).tolist()) == SECOND


@pytest.mark.parametrize("even", [False, True])
def test_the_separators_of_a_large_cluster_fit_the_longest_input(chat, even):
    source = chat.source(["The mill."] * 100, 200, PROMPT, even=even)
    assert source.truncated and 150 < len(source.ids) <= chat.longest_input(200, PROMPT)
