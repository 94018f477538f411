import csv
import io
import json
from collections import Counter
from pathlib import Path

import pytest
from scipy import stats
from typer.testing import CliRunner

from orchestrator.cli.app import app
from orchestrator.data.example import Example
from orchestrator.errors import InputError
from orchestrator.evaluation.ranking.ratings import Ranking, points, rate
from orchestrator.evaluation.ranking.sampling import choose_systems, draw_items
from orchestrator.evaluation.ranking.sheets import read_sheets, write_sheets
from tests.orchestrator.evaluation.studies import SWEEP, study

QUALITY = {"alpha": "=good, é", "beta": 'fair; "so" so', "gamma": "poor\nindeed"}
RANKS = {"alpha": 1, "beta": 2, "gamma": 2}
EXAMPLES = [Example(f"e{n}", [f"source {n}"], ["reference"]) for n in range(40)]


def export(folder, count=12, seed=1):
    summaries = {system: [text] * len(EXAMPLES) for system, text in QUALITY.items()}
    return write_sheets(folder, draw_items(EXAMPLES, summaries, count, 2, seed), 2, seed)


def rows_of(path):
    return list(csv.reader(io.StringIO(path.read_text("utf-8-sig"))))


def filled(path):
    """What an annotator who sees the texts alone would write."""
    header, *rows = rows_of(path)
    for row in rows:
        row[2] = "" if row[1] == "source" else "1" if "good" in row[3] else "2"
    return [header, *rows]


def save(path, rows, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)


def test_the_papers_shares_give_the_papers_ratings():
    shares = {  # Table 6 of Wu et al., 2021
        "TransS2S": [32, 14, 9, 45],
        "RoBERTaS2S": [39, 22, 26, 13],
        "GraphSum": [31, 38, 20, 11],
        "BASS": [64, 16, 14, 6],
    }
    ranks = {name: [*Counter(dict(enumerate(row, 1))).elements()] for name, row in shares.items()}
    rankings = [Ranking(n, {name: ranks[name][n] for name in ranks}) for n in range(100)]
    ratings = rate(rankings)
    assert [system.rating for system in ratings] == pytest.approx([1.18, 0.58, 0.48, -0.21])
    assert ratings[0].shares == [0.64, 0.16, 0.14, 0.06]
    best, second = ([[2, 1, -1, -2][r - 1] for r in ranks[name]] for name in ("BASS", "GraphSum"))
    welch = stats.ttest_ind(best, second, equal_var=False).pvalue
    assert [system.p_value for system in ratings[:2]] == [None, pytest.approx(welch)]
    assert rate(rankings * 2) == ratings  # a second annotator who agrees adds no examples


def test_points_are_symmetric():
    assert [points(n) for n in (2, 3, 4)] == [[1, -1], [1, 0, -1], [2, 1, -1, -2]]


def test_sheets_are_blind_shuffled_and_repeatable(tmp_path):
    first, second = export(tmp_path / "a")
    text = first.read_text("utf-8")
    assert not any(system in text for system in QUALITY)
    assert "'=good" in text
    sources = [[row[3] for row in rows_of(p) if row[1] == "source"] for p in (first, second)]
    assert sources[0] != sources[1] and sorted(sources[0]) == sorted(sources[1])
    assert len({row[3] for row in rows_of(first)[2::4]}) == 3  # each system comes first somewhere
    assert export(tmp_path / "b")[0].read_bytes() == first.read_bytes()
    with pytest.raises(InputError, match="may hold filled sheets"):
        export(tmp_path / "a")


def test_examples_with_unlike_lengths_are_left_out():
    summaries = {"a": ["x x", "x", ""], "b": ["y y y", "y y y", ""]}
    assert [item.example.id for item in draw_items(EXAMPLES[:3], summaries, 9, 2, 1)] == ["e0"]
    with pytest.raises(InputError, match="--max-length-ratio"):
        draw_items(EXAMPLES[:3], summaries, 9, 1.2, 1)


def test_systems_are_variants_trials_or_baselines():
    results = study({"full": 0, "no-graph": 0}, baselines={"lead": 0})
    assert choose_systems(results, []) == {"full": "full-seed1", "no-graph": "no-graph-seed1"}
    assert [*choose_systems(results, ["full-seed2", "lead"]).values()] == ["full-seed2", "lead"]
    with pytest.raises(InputError, match=r"no single finished system 'ful'.*full-seed1"):
        choose_systems(results, ["ful", "lead"])
    with pytest.raises(InputError, match="not 15"):
        choose_systems(study({"full": 0, "no-graph": 0}, SWEEP), [])


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda rows: rows, {"delimiter": ";", "encoding": "cp1252"}),
        (lambda rows: rows, {"delimiter": "\t", "lineterminator": "\r"}),
        (lambda rows: [["My ranks, final"], [], *rows, [], ["", "", "", ""]], {}),
        (lambda rows: [[cell.upper() + " " for cell in reversed(row)] for row in rows], {}),
        (lambda rows: [rows[0], *sorted(rows[1:], key=lambda row: row[1])], {}),
        (lambda rows: [[{"1": "1,0", "2": "2.00"}.get(c, c) for c in row] for row in rows], {}),
    ],
)
def test_every_way_of_saving_a_sheet_gives_the_same_ranks(tmp_path, change, options):
    save(tmp_path / "mine.txt", change(filled(export(tmp_path / "out")[0])), **options)
    rankings, warnings = read_sheets(tmp_path / "out", [tmp_path / "mine.txt"])
    assert ([ranking.ranks for ranking in rankings], warnings) == ([RANKS] * 12, [])


@pytest.mark.parametrize(
    ("row", "column", "text", "message"),
    [
        (2, 2, "4", "row 3: the rank is '4'. Write a number from 1 to 3"),
        (2, 2, "1.5", "the rank is '1.5'"),
        (3, 2, "", "row 3: this item has 2 of its 3 ranks"),
        (1, 2, "1", "row 2: 'source' is not the code of a summary"),
        (0, 2, "score", "has no header"),
    ],
)
def test_a_slip_is_refused_with_its_row(tmp_path, row, column, text, message):
    sheet, _ = export(tmp_path / "out")
    rows = filled(sheet)
    rows[row][column] = text
    save(sheet, rows)
    with pytest.raises(InputError, match=message):
        read_sheets(tmp_path / "out", [])


def test_sheets_that_are_foreign_or_empty_or_have_no_key_are_refused(tmp_path):
    export(tmp_path / "ours")
    foreign, _ = export(tmp_path / "theirs", seed=2)
    save(foreign, filled(foreign))
    with pytest.raises(InputError, match="not the code of a summary in this export"):
        read_sheets(tmp_path / "ours", [foreign])
    with pytest.raises(InputError, match=r"No sheet .* has any ranks"):
        read_sheets(tmp_path / "ours", [])
    with pytest.raises(InputError, match=r"key\.json is missing"):
        read_sheets(tmp_path, [])


def test_rank_score_writes_the_table_and_warns_of_unranked_items(tmp_path):
    sheet, _ = export(tmp_path)
    save(sheet, filled(sheet)[:-4])
    result = CliRunner().invoke(app, ["rank", "score", str(tmp_path), "--json"])
    document = json.loads(result.stdout)
    assert document["rankings"] == 11
    assert [system["rating"] for system in document["systems"]] == [1, 0, 0]
    assert "1 of 12 items are not ranked" in result.stderr
    assert "12 of 12 items are not ranked" in result.stderr
    assert "| alpha | 1.00 | 0.00 | 0.00 | 1.00 |" in (tmp_path / "tables/ranking.md").read_text(
        "utf-8"
    )


def test_examples_that_share_an_id_are_ranked_apart(tmp_path):
    twins = [Example("same", [f"source {n}"], ["reference"]) for n in range(3)]
    summaries = {system: [text] * 3 for system, text in QUALITY.items()}
    (sheet,) = write_sheets(tmp_path, draw_items(twins, summaries, 3, 2, 1), 1, 1)
    save(sheet, filled(sheet))
    assert {ranking.example for ranking in read_sheets(tmp_path, [])[0]} == {0, 1, 2}


def test_a_sheet_that_is_there_twice_is_reported(tmp_path):
    sheet, _ = export(tmp_path)
    save(sheet, filled(sheet))
    save(tmp_path / "copy.csv", rows_of(sheet))
    (tmp_path / "._annotator-1.csv").write_bytes(b"\0\5\26\7")  # what macOS adds to an archive
    assert "are copies of one sheet" in read_sheets(tmp_path, [])[1][-1]


def test_from_an_experiments_folder_to_ratings(tmp_path, monkeypatch):
    run, out = tmp_path / "study", tmp_path / "sheets"
    for folder, text in {"trials/full-seed1": "good", "baselines/lead": "poor"}.items():
        (run / folder).mkdir(parents=True)
        rows = (json.dumps({"id": example.id, "summary": text}) for example in EXAMPLES)
        (run / folder / "predictions.jsonl").write_text("\n".join(rows))
    results = study({"full": 0}, baselines={"lead": 0})
    (run / "results.json").write_text(json.dumps(results.to_json()))
    monkeypatch.setattr(
        "orchestrator.evaluation.results.run_folder.RunFolder.examples", lambda self: EXAMPLES
    )
    options = ["--system", "lead", "--system", "full", "--output", str(out), "--json"]
    written = CliRunner().invoke(app, ["rank", "export", str(run), *options])
    assert "only 40 test examples" in written.stderr
    for sheet in map(Path, json.loads(written.stdout)["sheets"]):
        save(sheet, filled(sheet))
    rated = json.loads(CliRunner().invoke(app, ["rank", "score", str(out), "--json"]).stdout)
    assert [(s["system"], s["rating"]) for s in rated["systems"]] == [("full", 1), ("lead", -1)]
