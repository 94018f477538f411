"""The same summaries get the same scores, however they are written down."""

import contextlib
import itertools
import random

import pytest
from rouge_score.rouge_scorer import RougeScorer

from tests.orchestrator.cli.layouts import MARKERS, PREDICTIONS, REFERENCES, Item
from tests.orchestrator.studies import command

ROUGE = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
WORDS = ["the", "ferry", "ferries", "sank", "in", "a", "storm", "crew", "was", "saved", "and", "7"]


def layouts(kinds):
    return [(by, name) for by, writers in kinds.items() for name in writers]


def sentences(rng):
    return [
        " ".join(
            ["harbour", *rng.choices(WORDS, k=rng.randint(1, 6)), rng.choice(["boats", "men"])]
        )
        for _ in range(rng.randint(1, 4))
    ]


def written(rng, kinds, layout, marker, summaries, *, both_have_ids):
    by, name = layout
    if marker == "line breaks" and name.startswith("lines"):
        marker = "escaped"
    elif marker == "escaped" and not name.startswith("lines"):
        marker = "line breaks"
    items = [Item(n, MARKERS[marker](summary)) for n, summary in enumerate(summaries)]
    if by == "number" or (by == "id" and both_have_ids):
        rng.shuffle(items)
    return kinds[by][name](items)


@pytest.mark.parametrize("layout", layouts(PREDICTIONS), ids=lambda layout: layout[1])
def test_every_layout_order_and_marker_gives_the_score_of_rouge_score(layout, tmp_path):
    rng, scorer = random.Random(str(layout)), RougeScorer(ROUGE, use_stemmer=True)
    others = itertools.cycle(layouts(REFERENCES))
    for trial, marker in enumerate(MARKERS):
        predictions, references = ([sentences(rng) for _ in range(11)] for _ in range(2))
        scores = [
            scorer.score("\n".join(r), "\n".join(p))
            for p, r in zip(predictions, references, strict=True)
        ]
        expected = [
            100 * sum(score[name].fmeasure for score in scores) / len(scores) for name in ROUGE
        ]

        other, style = next(others), rng.choice(list(MARKERS))
        ids = layout[0] == other[0] == "id"
        (tmp_path / str(trial)).mkdir()
        with contextlib.chdir(tmp_path / str(trial)):
            printed = command(
                "score",
                written(rng, PREDICTIONS, layout, marker, predictions, both_have_ids=ids),
                written(rng, REFERENCES, other, style, references, both_have_ids=ids),
            )
        assert [printed[name] for name in ROUGE] == pytest.approx(expected), (marker, other, style)
        assert (printed["pairing"] == "by order") != ids
