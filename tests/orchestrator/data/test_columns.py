import pytest

from orchestrator.errors import InputError


@pytest.mark.parametrize(
    "record",
    [
        {"Article": "a", "Highlights": "s"},
        {"DOCUMENT": "a", "summary": "s", "title": "t"},
        {"description": "a", "abstract": "s"},
        {"source": "a", "target": "s"},
        {"source": "The Times", "text": "a", "summary": "s"},
        {"source": ["a"], "target": ["s"]},
    ],
)
def test_usual_names_are_recognised(write, read, record):
    assert read(write("t.jsonl", [record])) == [(["a"], ["s"])]


def test_rival_columns_need_the_user_to_choose(write, read):
    file = write("t.jsonl", [{"document": "a", "text": "b", "summary": "s", "gist": "g"}])
    with pytest.raises(InputError, match=r"could be document or text.*'gist'.*columns\.source"):
        read(file)
    assert read(file, "columns.source=Text", "data.columns.summary=gist") == [(["b"], ["g"])]
    with pytest.raises(InputError, match="no column is named body"):
        read(file, "columns.source=body")


def test_numbered_columns_are_a_cluster_and_its_references(write, read):
    file = write("t.csv", "document_1,document_2,summary1,summary2\na,b,s,t\nc,,u,\n")
    assert read(file) == [(["a", "b"], ["s", "t"]), (["c"], ["u"])]


def test_a_list_is_never_guessed(write, read):
    file = write("t.jsonl", [{"source": ["A.", "B."], "target": ["C.", "D."]}])
    with pytest.raises(InputError, match=r"t.jsonl:1: source is a list.*data\.source_list"):
        read(file, "skip_bad_rows=true")
    with pytest.raises(InputError, match=r"data\.summary_list"):
        read(file, "source_list=documents")
    assert read(file, "source_list=documents", "summary_list=sentences") == [
        (["A.", "B."], ["C. D."])
    ]
    assert read(file, "source_list=sentences", "summary_list=references") == [
        (["A. B."], ["C.", "D."])
    ]


def test_scitldr_and_arxiv_say_what_their_lists_are(write, read):
    tldr = {"source": ["A.", "B."], "source_labels": [0, 1], "target": ["C.", "D."]}
    assert read(write("a.jsonl", [tldr])) == [(["A. B."], ["C.", "D."])]
    arxiv = {"article_text": ["A.", "B."], "abstract_text": ["<S> C. </S>", "<S> D. </S>"]}
    assert read(write("train.txt", [arxiv])) == [(["A. B."], ["C. D."])]


def test_separators_in_a_table(write, read):
    file = write("t.jsonl", [{"text": "a ||||| b [SEP] c <sep> d |||||"}])
    assert read(file) == [(["a", "b [SEP] c <sep> d"], [])]
    assert read(file, "separator=<sep>") == [(["a ||||| b [SEP] c", "d |||||"], [])]
    assert len(read(file, "separator=none")[0][0]) == 1


def test_ids_are_kept_as_written_or_else_numbered(write, splits):
    write("t/1.csv", "ID,text\n007,a\n")
    write("t/2.csv", "text\nb\n\nc\n")
    assert [example.id for example in splits("t")[""]] == ["007", "2", "3"]
