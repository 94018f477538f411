"""`sample`, and the column of groups."""

import pytest

from orchestrator import InputError
from orchestrator.cli.data_arguments import (
    parse_source_arguments,
    read_requested_split,
    survey_arguments,
)
from orchestrator.data.grouping import row_groups
from orchestrator.data.input_texts import input_rows
from orchestrator.data.tally import Tally
from tests.orchestrator.studies import command, plan_of

SORTED = [
    {"text": f"{site} review {n}.", "summary": f"Gist {n}", "shop": f"{site}-{n // 5}"}
    for site, count in (("Amazon", 100), ("Yelp", 200))
    for n in range(count)
]


def sources(*arguments):
    return [example.documents[0] for example in read_requested_split(arguments, None)]


def test_a_sample_is_of_the_whole_split_in_any_order_and_holds_a_smaller_one(write):
    file, everything = write("c.jsonl", SORTED), [row["text"] for row in SORTED]
    small, large = sources(file, "sample=30"), sources(file, "sample=90")
    assert (len(small), len(large)) == (30, 90) and set(small) < set(large)
    assert 45 <= sum(text.startswith("Yelp") for text in large) <= 75
    assert large == [text for text in everything if text in large]
    assert sources(write("back.jsonl", SORTED[::-1]), "sample=30") == small[::-1]
    assert sources(file, "sample=999") == everything
    assert sources(file, "limit=30") == everything[:30]
    assert sources(file, "sample=90", "limit=5") == large[:5]
    assert survey_arguments([file, "sample=30"])["count"] == 30
    assert len(list(input_rows(parse_source_arguments([file, "sample=30"]), Tally()))) == 30


def test_the_smaller_of_two_samples_holds_and_each_has_a_key_of_its_own(write, reads):
    write("c.jsonl", SORTED)
    stages = reads("{train: c.jsonl, sample: 20, test: {sample: 7}}")
    assert {name: len(list(stage.corpus.examples())) for name, stage in stages.items()} == {
        "train": 20,
        "validation": 20,
        "test": 7,
    }
    keys = {
        reads(f"{{train: c.jsonl, {setting}}}")["train"].key
        for setting in ("sample: 9", "limit: 9", "")
    }
    assert len(keys) == 3


def test_init_draws_from_all_of_a_sorted_corpus(write, here):
    rows = [row | {"text": row["text"] + " More words." * 200} for row in SORTED]
    write("c/train.jsonl", [row | {"text": f"Old {row['text']}"} for row in rows])
    write("c/test.jsonl", rows * 2)
    command("init", "c", "--full")
    test = plan_of(here / "experiment.yaml").trials[0].scores["test"].split.corpus
    assert test.source.sample and not test.source.limit
    assert {example.documents[0].split()[0] for example in test.examples()} == {"Amazon", "Yelp"}


def test_a_group_lies_in_one_part_of_a_holdout(write, reads):
    write("c.jsonl", SORTED)
    stages = reads("{train: c.jsonl, columns.group: Shop}")
    shops = [{example.group for example in stage.corpus.examples()} for stage in stages.values()]
    assert sum(map(len, shops)) == len(set.union(*shops)) == 60 and all(shops)
    with pytest.raises(InputError, match=r"no column is named store.*data\.columns\.group"):
        reads("{train: c.jsonl, columns.group: store}")["train"].corpus.examples().__next__()


def test_rows_are_joined_by_their_source_and_by_their_group(write):
    lines = [
        "text,summary,show",
        "A b,1,x",
        "c,2,",
        "a  B,3,y",
        "d,4,Y ",
        "e,5,",
        "f,6,７",
        "g,7,7.0",
    ]
    file = write("c.csv", "\n".join(lines))
    assert row_groups(read_requested_split([file], None)) == [[0, 2]]
    assert row_groups(read_requested_split([file, "columns.group=show"], None)) == [
        [0, 2, 3],
        [5, 6],
    ]
