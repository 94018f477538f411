"""What scripts and models leave in a file of predictions is never scored, and never mispaired."""

import json
import tracemalloc
from collections import Counter

import pandas as pd
import pytest
from rouge_score.rouge_scorer import RougeScorer

from orchestrator.config.data import Predictions
from orchestrator.data.cleanup.markers import unmarked
from orchestrator.data.predictions import pair_with_test_set
from orchestrator.errors import InputError
from tests.orchestrator.studies import command

GOLD = [
    "Choir wins regional prize",
    "Bakery changes owners again",
    "Swimming pool closes early",
    "Night patrol finds stray sheep",
]


def table(name, **columns):
    pd.DataFrame(columns).to_csv(name, index=False)
    return name


def lines(write, name, texts):
    return write(name, "".join(f"{text}\n" for text in texts))


@pytest.mark.parametrize(
    ("column", "ids", "problem"),
    [
        ("StudyID", ["s4", "s2", "s2", "s1"], r"p\.csv:4: the id 's2' occurs twice"),
        ("pmid", ["s1", "s2", "s2", "s4"], "the id 's2' occurs twice"),
        ("StudyID", ["s4", "", "s2", "s1"], r"p\.csv:3: the id is missing"),
        ("StudyID", ["t1", "t2", "t3", "t4"], "the id 't1' is not in r.csv"),
    ],
)
def test_a_flaw_in_the_ids_never_turns_pairing_by_id_off(column, ids, problem):
    table("r.csv", StudyID=["s1", "s2", "s3", "s4"], target=GOLD)
    table("p.csv", **{column: ids}, generated=GOLD)
    with pytest.raises(InputError, match=rf"{problem}.*predictions\.id to none"):
        command("score", "p.csv", "r.csv")
    assert command("score", "p.csv", "r.csv", "predictions.id=none")["rouge1"] == 100


@pytest.mark.parametrize(
    ("prediction_ids", "reference_ids", "problem"),
    [
        ([4, 3, 2, 1], [1, 2, 2, 4], r"r\.csv:4: the id '2' occurs twice"),
        ([4, 9, 2, 1], [1, 2, 3, 4], "the id '9' is not in"),
        (["b", "b", "a", "a"], ["a", "a", "b", "b"], "the id 'b' occurs twice"),
    ],
)
def test_nor_does_one_in_numbers_in_groups_or_in_the_references(
    prediction_ids, reference_ids, problem
):
    files = (
        table("p.csv", case_id=prediction_ids, pred=GOLD[::-1]),
        table("r.csv", case_id=reference_ids, gold=GOLD),
    )
    with pytest.raises(InputError, match=problem):
        command("score", *files)


def test_row_numbers_out_of_order_are_refused_though_one_repeats(write):
    table("p.csv", idx=[3, 2, 0, 0], pred=[GOLD[n] for n in (3, 2, 0, 0)])
    with pytest.raises(InputError, match="out of the order of idx"):
        command("score", "p.csv", lines(write, "r.txt", GOLD))


@pytest.mark.parametrize(
    ("column", "prediction_ids", "reference_ids"),
    [
        ("meeting_id", ["a", "a", "b", "b"], ["a", "a", "b", "b"]),
        ("model_id", ["bart"] * 4, ["human"] * 4),
        ("index", [0, 1, 0, 1], [0, 1, 2, 3]),
        ("index", [0, 1, 2, 3], [0, 1, 3, 4]),
    ],
)
def test_columns_that_are_no_ids_leave_the_order_alone(column, prediction_ids, reference_ids):
    table("p.csv", **{column: prediction_ids}, pred=GOLD)
    scored = command("score", "p.csv", table("r.csv", **{column: reference_ids}, gold=GOLD))
    assert (scored["rouge1"], scored["pairing"]) == (100, "by order")


def test_predictions_of_another_split_are_refused():
    files = table("p.csv", split="dev", pred=GOLD), table("r.csv", split="test", gold=GOLD)
    with pytest.raises(InputError, match=r"split validation, and r\.csv of test.*data\.split"):
        command("score", *files)


@pytest.mark.parametrize(
    "form",
    [
        "<think>\nThe user wants it short.\n</think>\n\n{}",
        "The user wants it short.\n</think>\n\n{}",
        "<s> <think>Keep the <s> out.</think>{}<|im_end|>",
        "[THINK]Short, then.[/THINK]{}",
        "<reasoning>Short, then.</reasoning>\n<answer>{}</answer>",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>{}",
        "analysisShort, then.assistantfinal{}",
    ],
)
def test_thoughts_are_removed_and_counted(write, form):
    file = write("p.jsonl", [{"predict": form.format(text), "label": text} for text in GOLD])
    scored = command("score", file)
    assert scored["rouge1"] == 100 and "<think>…</think> ×4" in scored["predictions"]["notes"][0]
    assert command("score", file, "predictions.markers=keep")["rouge1"] < 90


def test_thoughts_go_from_a_file_of_lines_and_from_references(write):
    lines(write, "p.txt", [rf"<think>\nShort, then.\n</think>\n\n{text}" for text in GOLD])
    write("r.jsonl", [{"label": f"<think>\n\n</think>\n\n{text}"} for text in GOLD])
    assert command("score", "p.txt", "r.jsonl")["rouge1"] == 100


def test_thoughts_that_never_end_leave_an_empty_summary():
    assert unmarked("<think>\nChoir wins, so", removed := Counter()) == ""
    assert removed == {"<think>… with no answer": 1}


@pytest.mark.parametrize(
    "text",
    [
        "The model wraps its plan in <think> and </think> before it answers.",
        "<think> is the tag that opens a plan.",
        "Every plan ends with </think> and a blank line.",
        "Parsers drop `</think>` from the stream.",
    ],
)
def test_a_text_about_thoughts_stays(text):
    assert unmarked(text, removed := Counter()) == text and not removed


SPELLINGS = {
    "plain": ['Ann\'s choir (of nine) won "best song".', "Salt & Co [sic] sold up."],
    "PTB": [
        "Ann 's choir -LRB- of nine -RRB- won `` best song '' .",
        "Salt & Co -LSB- sic -RSB- sold up .",
    ],
    "Moses": [
        "Ann &apos;s choir ( of nine ) won &quot; best song &quot; .",
        "Salt &amp; Co &#91; sic &#93; sold up .",
    ],
}


@pytest.mark.parametrize("prediction_style", SPELLINGS)
@pytest.mark.parametrize("reference_style", SPELLINGS)
def test_escapes_on_one_side_are_no_words(write, prediction_style, reference_style):
    files = (
        lines(write, "p.txt", SPELLINGS[prediction_style]),
        lines(write, "r.txt", SPELLINGS[reference_style]),
    )
    scored = command("score", *files)
    assert scored["rouge2"] == 100
    assert bool(scored["predictions"]["notes"]) == (prediction_style != reference_style)


@pytest.mark.parametrize(
    ("prediction", "reference"),
    [
        (
            "a choir -lrb- of ten -rrb- -lsb- sic -rsb- won :)",
            "ann 's choir -lrb- of nine -rrb- won",
        ),
        ("a choir won", "ann 's choir -lrb- of nine -rrb- won"),
        ("Ann &apos;s band won", "Ann &apos;s choir won &quot; best song &quot;"),
        ("Salt & Co sold Ann's van", "Salt &amp; Co sold Ann's and Bob's shop"),
    ],
)
def test_scores_stay_those_of_rouge_score_where_neither_side_differs(write, prediction, reference):
    expected = RougeScorer(["rouge1"], use_stemmer=True).score(reference, prediction)["rouge1"]
    scored = command("score", write("p.txt", prediction), write("r.txt", reference))
    assert scored["rouge1"] == pytest.approx(100 * expected.fmeasure)


RESULTS = {
    "list": lambda text: [{"summary_text": text}],
    "object": lambda text: {"generated_text": text},
    "batch": lambda text: [[{"summary_text": text}]],
    "chat": lambda text: [
        {
            "generated_text": [
                {"role": "user", "content": "Go."},
                {"role": "assistant", "content": text},
            ]
        }
    ],
}


@pytest.mark.parametrize("shape", RESULTS)
def test_a_pipelines_result_gives_its_text_wherever_it_is_written(write, shape):
    results, references = list(map(RESULTS[shape], GOLD)), lines(write, "r.txt", GOLD)
    for file in (
        table("p.csv", prediction=results),
        table("json.csv", prediction=map(json.dumps, results)),
        write("p.jsonl", [{"prediction": result} for result in results]),
        lines(write, "p.txt", results),
    ):
        assert command("score", file, references)["rouge1"] == 100, file


def test_a_pipelines_result_that_is_cut_off_is_refused():
    file = table("p.csv", prediction=["[{'summary_text': 'Choir wins...", *GOLD[1:]], gold=GOLD)
    with pytest.raises(
        InputError, match=r"p\.csv:2: prediction is a pipeline's result that is cut"
    ):
        command("score", file)


def test_printed_bytes_are_their_text(write):
    files = lines(write, "p.txt", map(str.encode, GOLD)), lines(write, "r.txt", GOLD)
    assert command("score", *files)["rouge1"] == 100


def test_other_printed_objects_are_asked_about():
    file = table("p.csv", prediction=[{"gist": text} for text in GOLD], reference=GOLD)
    with pytest.raises(InputError, match=r"printed objects.*gist.*predictions\.markers to keep"):
        command("score", file)
    assert 80 < command("score", file, "predictions.markers=keep")["rouge1"] < 100


def test_a_table_without_a_header_is_asked_about(write):
    files = lines(write, "p.txt", [f"A long story\t{t}" for t in GOLD]), lines(write, "r.txt", GOLD)
    with pytest.raises(InputError, match=r"2 texts on each line.*predictions\.format to lines"):
        command("score", *files)
    assert command("score", *files, "predictions.format=lines")["examples"] == 4


def test_references_without_spaces_are_warned_of(write):
    log = [f"T-{n}\t{text.replace(' ', '')}\nD-{n}\t-0.2\t{text}" for n, text in enumerate(GOLD)]
    (warning,) = command("score", lines(write, "out.log", log), "out.log")["warnings"]
    assert warning.startswith("4 of 4 references are single words, such as 'Choirwins")


def test_pairing_with_a_test_set_holds_no_sources(write, reads):
    source = "word " * 20_000
    write("t.jsonl", [{"id": n, "text": source, "summary": "A gist"} for n in range(100)])
    corpus = reads("{train: t.jsonl, test: t.jsonl}")["test"].corpus
    settings = Predictions(write("p.jsonl", [{"id": n, "pred": f"Gist {n}"} for n in range(100)]))
    tracemalloc.start()
    paired = pair_with_test_set(settings, corpus, "default", "predictions")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert paired.summaries[-1] == "Gist 99" and peak < 20 * len(source)
