import random
import subprocess
import sys

import pytest
import spacy

from graphs import ANNOTATION_COLUMNS, Annotation, ParserError, ParserSettings, load_parser
from graphs.parsers.spacy_cpu import CpuPipeline
from orchestrator.data.downloads import spacy_model
from tests.graphs.treebanks import arcs, edges, forms, nodes
from tests.tiny import story

UD_TREES = {
    "She was a teacher in Paris.": "root(ROOT, teacher) cop(teacher, was) nsubj(teacher, She) "
    "nmod(teacher, Paris) case(Paris, in)",
    "The keys are on the table.": "root(ROOT, table) cop(table, are) case(table, on)",
    "There is a problem.": "root(ROOT, is) expl(is, There) nsubj(is, problem)",
    "The bill was not signed by the king.": "nsubj:pass(signed, bill) aux:pass(signed, was) "
    "advmod(signed, not) obl:agent(signed, king) case(king, by)",
    "We bought apples, pears and plums.": "obj(bought, apples) conj(apples, pears) "
    "conj(apples, plums) cc(plums, and)",
    "The man who called gave her his sister's book.": "acl:relcl(man, called) iobj(gave, her) "
    "nmod:poss(book, sister) case(sister, 's)",
    "They left because of the rain.": "obl(left, rain) case(rain, because) fixed(because, of)",
    "He left without paying.": "advcl(left, paying) mark(paying, without)",
    "I want him to leave.": "obj(want, him) xcomp(want, leave) mark(leave, to)",
    "It is hard to say.": "expl(hard, It) csubj(hard, say)",
    "President Barack Obama spoke.": "nsubj(spoke, Barack) flat(Barack, Obama) "
    "nmod:desc(Barack, President)",
    "She paid $5 on May 31, 2014.": "obj(paid, $) nummod($, 5) obl(paid, 31) "
    "nmod:unmarked(31, May)",
    "She ran in order to win.": "advcl(ran, win) mark(win, in) fixed(in, order)",
    "We sell cats as well as dogs.": "conj(cats, dogs) cc(dogs, as) fixed(as, well)",
}


@pytest.mark.parametrize("text", UD_TREES)
def test_trees_are_universal_dependencies(spacy_parser, text):
    [annotation] = spacy_parser.parse([text])
    expected = {arc + ")" for arc in (UD_TREES[text] + " ").split(") ")[:-1]}
    assert expected <= arcs(text, annotation)


def test_the_papers_example(parse):
    [document] = parse(
        "Albert Einstein was a theoretical physicist. He was born in Germany. "
        "He won the prize for his explanation of the photoelectric effect."
    )
    assert nodes(document)[0] == ["Albert Einstein", "He", "He", "his"]
    assert edges(document) >= {
        ("was", "Albert Einstein"),
        ("was", "a theoretical physicist"),
        ("was born", "Germany"),
        ("won", "the prize"),
        ("explanation", "the photoelectric effect"),
    }


def test_a_curly_apostrophe_keeps_its_negation(parse):
    [document] = parse("America’s electoral obsession isn’t Russian meddling anymore.")
    assert ("isn’t", "Russian meddling") in edges(document)


def test_a_date_is_one_phrase(parse):
    assert nodes(*parse("She left on May 31, 2014.")) == [["She"], ["left"], ["May 31, 2014"]]


def test_wrapping_changes_nothing(parse):
    text = "The central bank raised its interest rate on Monday, and the markets fell sharply."
    [flat], [wrapped] = parse(text), parse(text.replace("interest ", "interest\r\n   "))
    assert edges(flat) == edges(wrapped)


def test_pre_tokenised_text_keeps_its_escapes_out_of_the_graph(parse):
    [document] = parse("the city -lrb- in spain -rrb- does n't sleep . </s> it is `` loud '' .")
    assert nodes(document) == [
        ["the city", "it"], ["spain"], ["does n't sleep"], ["is"], ["loud"],
    ]  # fmt: skip


def test_list_items_are_sentences_and_urls_are_whole(spacy_parser):
    text = "Steps\n- open https://example.org/a?b=1\n- order a café 😀"
    [annotation] = spacy_parser.parse([text])
    sentences = dict(zip(forms(text, annotation), annotation.sentences, strict=True))
    assert sentences["Steps"] < sentences["https://example.org/a?b=1"] < sentences["café"]


def test_columns_are_flat_and_restore_the_annotation(spacy_parser):
    [annotation] = spacy_parser.parse(["Ada won. She smiled."])
    columns = annotation.to_columns()
    assert all(type(v) is kind for name, kind in ANNOTATION_COLUMNS.items() for v in columns[name])
    assert Annotation.from_columns(columns) == annotation


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        (ParserSettings("spacy", "no_such_model"), "spacy download"),
        (ParserSettings("spacy", coreference=True), "sieve"),
        (ParserSettings("spaCy"), "use spacy, stanza"),
    ],
)
def test_errors_give_the_remedy(settings, remedy):
    with pytest.raises(ParserError, match=remedy):
        load_parser(settings)


def test_a_pipeline_without_a_parser_is_refused(tmp_path):
    spacy.blank("en").to_disk(tmp_path)
    with pytest.raises(ParserError, match="no English dependency parser"):
        load_parser(ParserSettings("spacy", str(tmp_path)))


def test_importing_graphs_loads_no_parser():
    code = "import sys, graphs; print({'spacy', 'stanza', 'torch', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("ruled", [False, True])
def test_the_quick_pipeline_annotates_as_spacys_own(ruled):
    quick, plain = (spacy.load(spacy_model("en_core_web_sm")) for _ in range(2))
    for nlp in (quick, plain) if ruled else ():
        nlp.add_pipe("entity_ruler", before="ner").add_patterns([{"label": "X", "pattern": "mill"}])
    texts = [*UD_TREES, "", "Mill", *(story(random.Random(n), n % 9 + 1)[0] for n in range(40))]
    docs = CpuPipeline(quick)([quick.make_doc(text) for text in texts])
    assert [doc.to_json() for doc in docs] == [plain(text).to_json() for text in texts]
    assert any(entity.label_ == "X" for doc in docs for entity in doc.ents) == ruled


def test_a_parsers_scores_do_not_depend_on_the_rest_of_its_batch():
    nlp = spacy.load(spacy_model("en_core_web_sm"))
    CpuPipeline(nlp)
    docs = [nlp.get_pipe("tok2vec")(nlp.make_doc(text)) for text in UD_TREES]
    for component in map(nlp.get_pipe, ["parser", "ner"]):

        def first_scores(batch, pipe=component):
            return pipe.model.predict(batch).predict(pipe.moves.init_batch(batch)).tolist()

        assert first_scores(docs) == [first_scores([doc])[0] for doc in docs]
