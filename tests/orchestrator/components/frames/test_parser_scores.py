import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

from graphs.frames import Evocation, FrameNet
from graphs.frames.release import Annotated, Filler, Sentence
from orchestrator.cli.frames import app
from orchestrator.components.frames import framenet, load_frame_parser
from orchestrator.components.frames import parser_scores as evaluation
from orchestrator.components.frames.framenet import load_index
from orchestrator.components.frames.gold import dependency_parses
from orchestrator.errors import InputError


def test_scores_equal_a_count_by_hand():
    text = "We sold the harbour wall in May"
    tokens = [(text.index(word), text.index(word) + len(word), "") for word in text.split()]
    fillers = [("Seller", 0, 2), ("Goods", 8, 19), ("Time", 25, 31)]
    annotations = [
        Annotated("sell.v", "Selling", ((3, 7),), [Filler(*f, "", "") for f in fillers], True),
        Annotated("harbour wall.n", "Business", ((12, 19), (20, 24)), [], True),
    ]
    sentence = Sentence(text, tokens, annotations)
    [parse] = dependency_parses([sentence])
    selling = framenet().frames["Selling"]
    seller, _, time = framenet().elements(selling)
    evocations = [
        Evocation(selling, ((1, 2),), {seller: ((0, 1),), time: ((6, 7),)}),
        Evocation(selling, ((4, 5),), {}),
    ]
    reading, tallies = load_frame_parser().read(text, parse), {}
    for stage, predicted, gold in evaluation.comparisons(sentence, parse, reading, evocations):
        tallies.setdefault(stage, evaluation.Tally()).add(predicted, gold)
    assert {stage: (t.right, t.predicted, t.gold) for stage, t in tallies.items()} == {
        "targets": (2, 2, 3),  # by token
        "frames": (1, 2, 2),
        "arguments": (1.5, 3.5, 2.5),  # Goods runs on, Firm is not in gold, Time counts half
        "end_to_end": (2, 3.5, 4.5),
    }
    assert tallies["targets"].scores() == pytest.approx(
        {"precision": 100, "recall": 200 / 3, "f1": 80}
    )


def test_only_the_test_split_scores_unfinished_targets_and_none_scores_one_twice(monkeypatch):
    finished = Annotated("sell.v", "Selling", ((0, 4),), [], True)
    unfinished = finished._replace(target=((5, 9),), finished=False)
    sentence = Sentence("sold sold", [], [finished, finished, unfinished])
    monkeypatch.setattr(evaluation, "documents", lambda split: [[sentence]])
    assert evaluation.scored_sentences("validation")[0].annotations == [finished]
    assert evaluation.scored_sentences("test")[0].annotations == [finished, unfinished]


def test_the_command_scores_either_split():
    scores = json.loads(CliRunner().invoke(app, ["evaluate", "--json"]).stdout)
    assert (scores["parser"], scores["split"], scores["sentences"]) == ("lexicon", "test", 7)
    # All but the one reading that no training sentence has.
    assert scores["frame_accuracy"] == pytest.approx(100 - 100 / scores["annotations"])
    output = CliRunner().invoke(app, ["evaluate", "--split", "validation"]).stdout
    assert "6 sentences" in output and "given the target: 100.0" in output


def test_callers_that_start_together_compile_once(tmp_path, monkeypatch):
    compiled, compile_ = [], FrameNet.compile
    monkeypatch.setenv("BASSLINE_CACHE", str(tmp_path / "new"))
    monkeypatch.setattr(FrameNet, "compile", lambda path: compiled.append(path) or compile_(path))
    with ThreadPoolExecutor(4) as pool:
        sizes = set(pool.map(lambda _: len(framenet().frames), range(4)))
    assert (sizes, len(compiled)) == ({9}, 1)


def test_a_damaged_index_says_to_delete_it(tmp_path):
    (tmp_path / "index").write_text('{"format_version": 1, "na')
    with pytest.raises(InputError, match="Delete it"):
        load_index(tmp_path / "index")


def test_a_missing_tagger_says_what_to_give():
    with pytest.raises(InputError, match=r"absent has no tagger\.json.*bassline frames train"):
        load_frame_parser("absent")
