"""Each release is rebuilt in small, with invented text, as its public loaders expect to find it."""

import gzip
import hashlib
import io
import json
import os

import pyarrow as pa
import pytest

from orchestrator.config.data import Source
from orchestrator.data.example import Example
from orchestrator.data.input_texts import input_rows
from orchestrator.data.tally import Tally
from orchestrator.errors import InputError

STORY = "A mill shut.\n\nIt was old.\n\n@highlight\n\nMill shuts\n\n@highlight\n\nWas it old?\n"


def texts(by_split):
    return {
        name: [(e.documents, e.summaries) for e in examples] for name, examples in by_split.items()
    }


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("test.source", "test.target"),
        ("src-val.txt", "tgt-val.txt"),
        ("train.src.cleaned", "train.tgt"),
        ("articles.txt", "summaries.txt"),
        ("test.txt.src.tokenized.fixed.cleaned.txt", "test.txt.tgt.tokenized.fixed.cleaned.txt"),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_paired_lines_find_each_other(write, read, source, target, end):
    write(f"c/{source}", f"\ufeffa [SEP] b{end}{end}c\u2028d{end}{end}")
    write(f"c/{target}", f"s{end}{end}t")
    write("c/README.md", "Not data.")
    expected = [(["a", "b"], ["s"]), (["c\u2028d"], ["t"])]
    assert read("c") == read(f"c/{source}") == read(f"c/{source}", f"c/{target}") == expected


def test_references_can_be_named(write, read):
    write("a.txt", "one ## two\nthree\n")
    write("x.txt", "s\nt\n")
    write("y.txt", "u\n\n")
    assert read("a.txt", "references=[x.txt, y.txt]", "separator=##") == [
        (["one", "two"], ["s", "u"]),
        (["three"], ["t"]),
    ]


def test_unequal_files_are_refused_even_under_a_limit(write, reads):
    write("a.source", "a\nb\nc\n")
    write("a.target", "s\nt\n")
    corpus = reads("{train: a.source, test: a.source, limit: 1}")["train"].corpus
    with pytest.raises(InputError, match=r"a\.source has 3 lines, but .*a\.target has 2"):
        list(corpus.examples())


def test_bad_bytes_are_blamed_on_the_file_that_has_them(write, read):
    write("a.source", "a\nb\n")
    write("a.target", b"s\nt\x92\n")
    with pytest.raises(InputError, match=r"a\.target is not UTF-8"):
        read("a.source")


def test_multi_news(write, read):
    write("raw/val.src", "A. NEWLINE_CHAR NEWLINE_CHAR B\rC. ||||| D. |||||\nE. ||||| F.\n")
    write("raw/val.tgt", "– S.\n– T.\n")
    assert read("raw") == [(["A.\n\nB\rC.", "D."], ["S."]), (["E.", "F."], ["T."])]
    write("cut/val.txt.src", "a .     b . story_separator_special_tag c .\n")
    write("cut/val.txt.tgt", "– s .\n")
    assert read("cut") == [(["a .     b .", "c ."], ["s ."])]


def test_gigaword_and_duc(write, splits, read):
    write("sumdata/train/train.article.txt.gz", gzip.compress(b"prices rose #.# percent\n"))
    write("sumdata/train/train.title.txt.gz", gzip.compress(b"prices rise\n"))
    write("sumdata/train/valid.article.filter.txt", "<unk> won\n")
    write("sumdata/train/valid.title.filter.txt", "a win\n")
    write("sumdata/Giga/input.txt", "UNK\n")
    write("sumdata/Giga/task1_ref0.txt", "news\n")
    write("sumdata/DUC2004/input.txt", "talks end\n")
    for number in range(4):
        write(f"sumdata/DUC2004/task1_ref{number}.txt", f"r{number}\n")
    duc = [(["talks end"], ["r0", "r1", "r2", "r3"])]
    assert texts(splits("sumdata")) == {
        "train": [(["prices rose #.# percent"], ["prices rise"])],
        "validation": [(["<unk> won"], ["a win"])],
        "test": [(["UNK"], ["news"])],
        "duc2004": duc,
    }
    assert read("sumdata/DUC2004") == read("sumdata/DUC2004/input.txt") == duc


def test_bigpatent(write, splits):
    for name in ["train/a/data10", "train/a/data2", "train/b/data1", "val/a/data1", "test/y/data1"]:
        record = {"publication_number": name, "abstract": "s", "description": "d"}
        write(f"big/{name}.gz", gzip.compress(json.dumps(record).encode() + b"\n"))
    write("big/train.tar.gz", b"")
    write("big/README", "Not data.")
    by_split = splits("big")
    assert [e.id for e in by_split["train"]] == ["train/a/data2", "train/a/data10", "train/b/data1"]
    assert by_split["validation"] == [Example("val/a/data1", ["d"], ["s"])]
    assert len(splits("big/*/a/*.gz")[""]) == 3


def test_ranked_wikisum(write, splits, here):
    import sentencepiece
    import torch

    paragraphs = ["old mill", "the mill -lrb- 1850 -rrb- is old ."]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(paragraphs),
        model_writer=(model := io.BytesIO()),
        model_type="char",
        user_defined_symbols=["<T>"],
        minloglevel=2,
    )
    pieces = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    ids = pieces.encode([paragraphs[0] + " <T>", paragraphs[1]])
    record = {"src": ids, "tgt": [1], "tgt_str": "<t> a mill . </t> <Q> <t> it is old . </t>"}
    (here / "wiki").mkdir()
    for name in ("train.0", "train.1", "valid.0", "test.0"):
        torch.save([record], f"wiki/WIKI.{name}.pt", _use_new_zipfile_serialization=False)
    with pytest.raises(InputError, match="SentencePiece model"):
        splits("wiki")
    write("wiki/spm9998_3.model", model.getvalue())
    one = (paragraphs, ["a mill . it is old ."])
    assert texts(splits("wiki")) == {"train": [one, one], "validation": [one], "test": [one]}

    for saved in record, record | {"src": list(map(torch.tensor, ids))}:
        torch.save([saved], "wiki/WIKI.test.0.pt")
        assert texts(splits("wiki/WIKI.test.0.pt")) == {"": [one]}

    class Planted:
        def __reduce__(self):
            return os.mkdir, ("planted",)

    for zipped in True, False:
        torch.save(
            [record | {"tgt": Planted()}],
            "wiki/WIKI.test.0.pt",
            _use_new_zipfile_serialization=zipped,
        )
        with pytest.raises(InputError, match="not a whole shard"):
            splits("wiki/WIKI.test.0.pt")
    assert not (here / "planted").exists()


def test_stories_follow_the_lists_of_addresses(write, splits):
    keys = {url: hashlib.sha1(url.encode()).hexdigest() for url in ("u1", "u2", "u3")}
    for url, key in keys.items():
        write(f"c/{'cnn' if url < 'u3' else 'dailymail'}/stories/{key}.story", STORY)
    assert splits("c")[""][0].documents == ["A mill shut.\n\nIt was old."]
    assert splits("c")[""][0].summaries == ["Mill shuts. Was it old?"]
    write("c/url_lists/all_train.txt", "u3\nu1\n")
    write("c/url_lists/all_test.txt", "u2\n")
    ids = {name: [example.id for example in examples] for name, examples in splits("c").items()}
    assert ids == {"train": [keys["u3"], keys["u1"]], "test": [keys["u2"]]}


@pytest.mark.parametrize(
    ("source", "summary"),
    [
        ("News Articles/sport/{}.txt", "Summaries/sport/{}.txt"),
        ("{}.txt", "{}.summary.txt"),
        ("article_{}.txt", "summary_{}.txt"),
        ("docs/{}.txt", "refs/{}.A.txt"),
    ],
)
def test_folders_of_texts(write, read, source, summary):
    for number in (1, 2):
        write("c/" + source.format(number), f"Text {number}.\r\nMore.\r\n")
        write("c/" + summary.format(number), f"Gist {number}.\nMore.")
    write("c/.DS_Store", b"\0")
    expected = [([f"Text {n}.\nMore."], [f"Gist {n}.\nMore."]) for n in (1, 2)]
    assert read("c") == expected
    write("c/" + summary.format(3), "Astray.")
    with pytest.raises(InputError, match="the reference of no source"):
        read("c")


def test_a_folder_of_references_can_be_named(write, read):
    write("long/7.txt", "One.\nTwo.")
    write("short/7.txt", "Gist.")
    assert read("long", "references=short") == [(["One.\nTwo."], ["Gist."])]


def test_a_texts_name_is_neither_a_split_nor_a_role(write, splits):
    for name in ("blood-test", "night-train", "title"):
        write(f"c/{name}.txt", "One.\nTwo.")
    assert [example.id for example in splits("c")[""]] == ["blood-test", "night-train", "title"]


def test_a_saved_hugging_face_folder(write, splits):
    table = pa.table({"article": ["a"], "highlights": ["s"]})
    with pa.ipc.new_stream(stream := io.BytesIO(), table.schema) as writer:
        writer.write(table)
    write("d/dataset_dict.json", "{}")
    for split in ("train", "test", "test_ood"):
        write(f"d/{split}/data-00000-of-00001.arrow", stream.getvalue())
        write(f"d/{split}/cache-0123456789abcdef.arrow", stream.getvalue())
        write(f"d/{split}/state.json", "{}")
        write(f"d/{split}/dataset_info.json", "{}")
    assert texts(splits("d")) == {"train": [(["a"], ["s"])], "test": [(["a"], ["s"])]}


def test_a_treebank_with_summaries(write, splits):
    word = "1\tx\tx\tX\t_\t_\t0\troot\t_\t_\n\n"
    first = f"# newdoc id = d\n# meta::summary1 = (human1) S.\n# text = A = B.\n{word}"
    write("t.conllu", f"{first}# text = C.\n{word}# newpar\n# text = D.\n{word}{first}")
    assert splits("t.conllu")[""] == [
        Example("d", ["A = B. C.\n\nD."], ["S."]),
        Example("d", ["A = B."], ["S."]),
    ]


def test_a_folder_that_could_mean_two_things_is_refused(write, splits):
    write("a/train.jsonl", [{"text": "a"}])
    write("a/train.csv", "text\nb\n")
    with pytest.raises(InputError, match=r"both csv .* and json .*data\.format"):
        splits("a")
    assert splits("a", "format=csv")["train"][0].documents == ["b"]
    write("b/1.0/train.jsonl", [{"text": "a"}])
    write("b/2.0/train.jsonl", [{"text": "a"}])
    with pytest.raises(InputError, match=r"several corpora: 1\.0, 2\.0"):
        splits("b")


def test_paths_may_be_uris_and_hold_brackets(write, read, here):
    write("v [2]/a.jsonl", [{"text": "a"}])
    write("w/b.jsonl", [{"text": "a"}])
    for path in ("v [2]", "v [2]/*.jsonl", f"file://{here}/w", f"file://{here}/*/b.json*"):
        assert read(path) == [(["a"], [])]
    with pytest.raises(InputError, match=r"No file matches w/\*\.csv"):
        read("w/*.csv")


def test_inputs_to_summarise_need_no_references(write):
    write("report.txt", "Story, by a clerk\nof the mill.")
    write("a.source", "x\ny\n")
    write("a.target", "too short\n")
    write("t.jsonl", [{"text": "z", "summary": ["a", "list"]}])
    assert [
        row.example
        for row in input_rows(Source(path=["report.txt", "a.source", "t.jsonl"]), Tally())
    ] == [
        Example("report", ["Story, by a clerk\nof the mill."], []),
        Example("2", ["x"], []),
        Example("3", ["y"], []),
        Example("4", ["z"], []),
    ]
