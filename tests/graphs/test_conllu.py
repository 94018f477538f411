import gzip

import pytest

from graphs import ParserError, ParserSettings, load_parser, parse_documents
from graphs.parsers.treebank import read_treebank
from tests.graphs.treebanks import arcs, chains, conllu, edges, forms

ADA = conllu(
    "Ada/PROPN/2/nsubj/Entity=(e1-person-1)|NER=S-PERSON won/VERB/0/root/SpaceAfter=No "
    "./PUNCT/2/punct",
    "She/PRON/2/nsubj/Entity=(e1-person-1) left/VERB/0/root (/PUNCT/4/punct/SpaceAfter=No "
    "sadly/ADV/2/advmod/SpaceAfter=No )/PUNCT/4/punct",
)
CONTRACTION = """\
# newpar
1-2	Won't	_	_	_	_	_	_	_	_
1	Will	will	AUX	_	_	3	aux	_	_
2	not	not	PART	_	_	3	advmod	_	_
2.1	you	you	PRON	_	_	_	_	3:nsubj	Entity=(e1-person-1)
3	go	go	VERB	_	_	0	root	_	_

"""


@pytest.fixture
def load(tmp_path):
    parsers = []

    def load(content, coreference=False):
        (tmp_path / "corpus.conllu").write_text(content, encoding="utf-8")
        parsers.append(load_parser(ParserSettings("conllu", str(tmp_path), coreference)))
        return parsers[-1]

    yield load
    for parser in parsers:
        parser.close()


def test_the_text_is_rebuilt_from_tokens_and_paragraph_marks(tmp_path):
    path = tmp_path / "corpus.conllu.gz"
    path.write_bytes(gzip.compress((ADA + CONTRACTION + ADA).encode()))
    first, second = read_treebank(path)
    assert first.text.split("\n\n") == ["Ada won. She left (sadly) ", "Won't go"]
    assert forms(first.text, first.annotation)[-3:] == ["Won't", "Won't", "go"]
    assert first.annotation.entities[:2] == ["PERSON", ""]
    assert [span[:2] for span in first.annotation.spans] == [(0, 1), (3, 4)]
    assert not {*first.annotation.mention_chains} & {*second.annotation.mention_chains}


def test_a_block_is_found_whatever_its_spacing_and_escapes(load):
    text = "Ada  won .\r\nShe left -lrb- sadly -rrb-"
    [annotation] = load(CONTRACTION + ADA).parse([text])
    assert forms(text, annotation) == text.split()
    assert {"nsubj(won, Ada)", "advmod(left, sadly)"} <= arcs(text, annotation)
    assert annotation.mention_chains == []


def test_one_sentence_of_a_document_is_found(load):
    [annotation] = load(ADA + CONTRACTION).parse(["She left (sadly)"])
    assert (annotation.sentences, annotation.heads) == ([0] * 5, [1, -1, 3, 1, 3])


def test_text_that_the_files_lack_fails_to_parse(load):
    assert load(ADA).parse(["Ada won. She stayed.", "Bob won."]) == [None, None]


def test_blocks_of_a_long_document_give_its_whole_graph_and_chains(load, gold):
    sentences = [
        f"name{i}/PROPN/2/nsubj/Entity=({i % 100}) praised/VERB/0/root thing{i}/NOUN/2/obj "
        "./PUNCT/2/punct"
        for i in range(300)
    ]
    unsplit = gold(*sentences)
    others = "".join(conllu(*sentences[:3], f"other{i}/X/0/root") for i in range(80))
    [document] = parse_documents(load(others + conllu(*sentences), True), [unsplit.text])
    assert len(document.blocks) > 2
    assert edges(document, coref="parser") == edges(unsplit, coref="parser")
    assert chains(document, coref="parser")[0] == ["name0", "name100", "name200"]


def test_a_block_may_start_in_mid_sentence(load, gold):
    sentence = " ".join(f"word{i}/NOUN/{i}/nmod" for i in range(2000))
    text = gold(sentence).text
    [document] = parse_documents(load(conllu(sentence)), [text])
    words = [form for start, block in document.blocks for form in forms(text[start:], block)]
    assert words == text.split()


def test_windows_line_ends_and_byte_order_mark(load):
    assert load("\ufeff" + ADA.replace("\n", "\r\n")).parse(["Ada won."])[0].heads == [1, -1, 1]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (ADA + conllu("a/X/2/dep b/X/1/dep"), "corpus.conllu, near sentence 3: .*cycle"),
        (conllu("a/X/_/_"), "head is missing"),
        (conllu("a/X/7/dep"), "outside the sentence"),
        ("1\tAda\tAda\n", "ten columns"),
        ("Plain text.\n", "must be CoNLL-U"),
        ("", "no sentences"),
    ],
)
def test_a_broken_file_is_named(load, content, problem):
    with pytest.raises(ParserError, match=problem):
        load(content)


def test_coreference_needs_entities(load):
    with pytest.raises(ParserError, match="no Entity="):
        load(conllu("Hello/INTJ/0/root"), coreference=True)


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(ParserError, match="absent"):
        load_parser(ParserSettings("conllu", str(tmp_path / "absent")))
