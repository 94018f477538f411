from collections import Counter

import pytest

from orchestrator.data.cleanup.markers import unmarked, usual_tags, without_placeholders

ONE, TWO = "the ferry sank", "nobody was hurt"


@pytest.mark.parametrize(
    "text",
    [
        f"{ONE}<q>{TWO}",
        f"{ONE} <q> {TWO}",
        f"{ONE}<n>{TWO}",
        f"<t> {ONE} </t> <t> {TWO} </t>",
        f"<t> {ONE} </t> <t> {TWO}",
        f"<s> {ONE} </s> <s> {TWO} </s>",
        f"</s><s>{ONE}\n{TWO}</s><pad><pad>",
        f"<pad> {ONE}\n{TWO}</s>",
        f"[CLS] {ONE} [SEP] [CLS] {TWO} [SEP] [PAD]",
        "<s> ▁the ▁fer ry ▁sank </s> <s> ▁nobody ▁was ▁hurt </s>",
        f"{ONE} [X_SEP] {TWO}",
        f"{ONE} <S_SEP> {TWO}",
        f"[unused0] {ONE} [unused2] {TWO} [unused1]",
        f"{ONE}\n{TWO}<|im_end|>",
        f"sostok {ONE}\n{TWO} eostok",
        f"\x1b[1;32m{ONE}\n{TWO}\x1b[0m",
        "the fer@@ ry sank\nno@@ body was hurt",
        "▁the ▁fer ry ▁sank<q>no body ▁was ▁hurt",
    ],
)
def test_markers_go_and_leave_their_sentence_boundaries(text):
    assert unmarked(text, removed := Counter()) == f"{ONE}\n{TWO}" and removed


MENTIONS = [
    "The <t> tag wraps a sentence, and </t> ends it.",
    "BART puts <s> before a text and </s> after it.",
    "<s> is the start token.",
    "<s> and </s> are special tokens",
    "<s> starts each input, which ends with </s>",
    "Every sequence ends with </s>",
    "The price was <s>ten</s> five pounds.",
    "<s>Ten pounds.</s> Five pounds now.",
    "It now costs five and not <s>ten</s>",
    "He said <q>never</q> and left.",
    "Use the <q> element for quotations.",
    "It prints `<pad>` for each gap.",
    "A list<t> holds any type.",
    "Segments are parted by [SEP] in BERT.",
    "The hunk starts with @@ -1 +1 @@ here.",
]


@pytest.mark.parametrize("text", MENTIONS)
def test_a_text_about_a_tag_stays_even_where_every_text_is(text):
    assert unmarked(text, removed := Counter(), usual_tags([text] * 3)) == text and not removed


@pytest.mark.parametrize("form", ["<pad> {} {}", "{} {} </s>", "{} <n> {}", "{} [SEP] {}"])
def test_a_tag_that_most_texts_have_needs_no_other_evidence(form):
    text = form.format(ONE, TWO)
    assert unmarked(text, Counter(), usual_tags([text, "plain", "plain"])) == text
    cleaned = unmarked(text, Counter(), usual_tags([text, text, "plain"]))
    assert cleaned.split() == f"{ONE} {TWO}".split()


@pytest.mark.parametrize("form", ["<pad> {}", "{} </s>", "he won <n> {}"])
def test_a_usual_tag_goes_even_where_it_reads_like_a_mention(write, read, form):
    texts = [ONE, TWO, "the mill shut", "and he is in"]
    file = write("t.jsonl", [{"text": "a", "summary": form.format(text)} for text in texts])
    assert not any("<" in summaries[0] for _, summaries in read(file))


def test_an_escaped_line_break_is_one_only_in_a_text_that_had_to_fit_a_line():
    text = r'It prints "Done.\nBye"'
    assert unmarked(text, Counter()) == text
    assert unmarked(text, Counter(), one_line=True) == 'It prints "Done.\nBye"'
    for text in r"It is small. \nu is large.", r"See D:\Data\nVidia":
        assert unmarked(text, Counter(), one_line=True) == text


def test_placeholders_stay_only_where_the_references_have_them_too():
    texts = ["<unk> fer ##ry [UNK]"]
    assert without_placeholders(texts, "a ferry", removed := Counter()) == ["ferry"]
    assert removed == {"<unk>": 1, "[UNK]": 1, "##": 1}
    assert without_placeholders(texts, "UNK sinks ## ferries", Counter()) == texts


def test_a_corpus_loses_its_markers_unless_it_keeps_them(write, read):
    file = write("t.jsonl", [{"text": "A <t> text.", "summary": f"{ONE}<q>{TWO}"}])
    assert read(file) == [(["A <t> text."], [f"{ONE}\n{TWO}"])]
    assert read(file, "markers=keep") == [(["A <t> text."], [f"{ONE}<q>{TWO}"])]
