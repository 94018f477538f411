"""CoNLL-U as other toolkits and older treebanks write it gives the graph of its UD v2 form."""

import pytest

from graphs import Document, ParserError, build_graph
from graphs.parsers import conllu as parser
from graphs.parsers.treebank import read_treebank
from tests.graphs.treebanks import arcs, chains, conllu


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "t.conllu").write_text(content, encoding="utf-8")
        [document] = read_treebank(tmp_path / "t.conllu")
        return Document(document.text, [(0, document.annotation)], len(document.text))

    return read


def graph(document):
    built = build_graph([document])
    return [(node.type, node.label) for node in built.nodes], sorted(built.edges)


def without_upos(content):
    rows = [line.split("\t") for line in content.split("\n")]
    return "\n".join("\t".join([*r[:3], "_", *r[4:]] if len(r) == 10 else r) for r in rows)


UD = conllu(
    "Bread/NOUN/3/nsubj:pass was/AUX/3/aux:pass baked/VERB/0/root in/ADP/6/case the/DET/6/det "
    "oven/NOUN/3/obl ./PUNCT/3/punct",
    "Ann/PROPN/2/nsubj sold/VERB/0/root loaves/NOUN/2/obj ./PUNCT/2/punct",
)
PENN = conllu(
    "Bread/NN/3/nsubj:pass was/VBD/3/aux:pass baked/VBN/0/root in/IN/6/case the/DT/6/det "
    "oven/NN/3/obl ././3/punct",
    "Ann/NNP/2/nsubj sold/VBD/0/root loaves/NNS/2/obj ././2/punct",
)
SPACY = conllu(
    "Bread/NOUN/3/nsubjpass was/AUX/3/auxpass baked/VERB/0/ROOT in/ADP/3/prep the/DET/6/det "
    "oven/NOUN/4/pobj ./PUNCT/3/punct",
    "Ann/PROPN/2/nsubj sold/VERB/0/ROOT loaves/NOUN/2/dobj ./PUNCT/2/punct",
)
UD_V1 = UD.replace(":pass", "pass").replace("\tobj", "\tdobj").replace("obl", "nmod")
DIALECTS = {
    "Penn tags alone": without_upos(PENN),
    "Penn tags under UPOS": PENN,
    "spaCy's relations": SPACY,
    "UD v1": UD_V1,
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_gives_the_trees_and_the_graph_of_ud(read, dialect):
    document, expected = read(DIALECTS[dialect]), read(UD)
    [(_, annotation)], [(_, expected_annotation)] = document.blocks, expected.blocks
    assert arcs(document.text, annotation) == arcs(expected.text, expected_annotation)
    assert annotation.tags == expected_annotation.tags
    assert graph(document) == graph(expected)
    assert graph(document)[0][:3] == [("N", "Bread"), ("V", "was baked"), ("N", "the oven")]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (conllu("Ann/_/2/nsubj left/_/0/root"), "2 of 2 words have tags .*'_'"),
        (conllu("Ann/NE/2/nsubj ging/VVFIN/0/root"), "tags .*'NE', 'VVFIN'"),
        (conllu("Ann/PROPN/2/SBJ left/VERB/0/root"), "1 of 2 words have relations .*'SBJ'"),
        (conllu("Ann/PROPN/2/_ left/VERB/0/_"), "relations .*'_'"),
    ],
)
def test_labels_of_no_known_set_are_refused(read, content, problem):
    with pytest.raises(ParserError, match=rf"{problem}.*graph\.parser"):
        read(content)


def test_a_stray_label_in_a_large_file_is_kept(read):
    document = read(conllu(*["Ann/PROPN/2/nsubj left/VERB/0/root"] * 40, "Oh/INTJ/0/typo"))
    assert document.blocks[0][1].relations[-1] == "typo"


def marked(baker_opens, baker_closes, miller, she, him):
    return conllu(
        f"The/DET/2/det/{baker_opens} baker/NOUN/3/nsubj/{baker_closes} paid/VERB/0/root "
        f"Olaf/PROPN/3/obj/{miller}",
        f"She/PRON/2/nsubj/{she} trusted/VERB/0/root him/PRON/2/obj/{him}",
    )


def entities(declaration, *brackets):
    header = f"# global.Entity = {declaration}\n" * bool(declaration)
    return header + marked(*(f"Entity={bracket}" for bracket in brackets))


TYPE_FIRST = "(person-4", "person-4)", "(person-9)", "(person-4)", "(person-9)"
STANZA = "start-repr-id0", "end-repr-id0", "unit-repr-id1", "unit-id0", "unit-id1"
CHAINS = {
    "type first": entities("entity-GRP", *TYPE_FIRST),
    "type first, undeclared": entities("", *TYPE_FIRST),
    "closed by the id alone": entities(
        "entity-GRP-infstat", "(person-4-new", "4)", "(person-9-new)", "(person-4)", "(person-9)"
    ),
    "Stanza": marked(*(f"coref_chains={chain}" for chain in STANZA)),
}


@pytest.mark.parametrize("notation", CHAINS)
def test_each_notation_gives_the_chains(read, notation):
    expected = [["The baker", "She"], ["Olaf", "him"]]
    assert chains(read(CHAINS[notation]), coref="parser") == expected


def test_types_without_ids_are_no_chains(read):
    document = read(entities("", "(person", "person)", *["(person)"] * 3))
    assert document.blocks[0][1].spans == []


def test_stanzas_documents_in_one_file_share_no_chain(read):
    document = CHAINS["Stanza"].replace("# newdoc", "# sent_id = 0")
    assert len(set(read(document * 2).blocks[0][1].mention_chains)) == 4


@pytest.mark.parametrize(
    ("content", "without_chains", "with_chains"),
    [
        (UD, False, False),
        (entities("eid-etype", "(e4-person", "e4)", *["(e9-person)"] * 3), False, False),
        (CHAINS["type first"], False, True),
        (SPACY, True, True),
        (conllu("Ann/_/2/nsubj left/_/0/root"), True, True),
        ("No CoNLL-U.", False, False),
    ],
)
def test_only_a_dialect_is_told_as_one(tmp_path, content, without_chains, with_chains):
    (tmp_path / "t.conllu").write_text(content, encoding="utf-8")
    assert parser.is_dialect(str(tmp_path), coreference=False) == without_chains
    assert parser.is_dialect(str(tmp_path), coreference=True) == with_chains
