import csv
import io
import json
import re
from dataclasses import replace
from functools import cache
from statistics import fmean, stdev

import pytest

from orchestrator.components.metrics import find_metrics
from orchestrator.components.metrics.scorer import signature
from orchestrator.data.example import Example
from orchestrator.evaluation.conclusion import conclude
from orchestrator.evaluation.labels import quality_metrics
from orchestrator.evaluation.results.points import LENGTH, OMEGA, PROPAGATION
from orchestrator.evaluation.results.run_folder import Sampled
from orchestrator.evaluation.results.schema import Candidate, Results, ScoredSet, SearchResult
from orchestrator.evaluation.statistics.comparisons import compare
from orchestrator.evaluation.wording.cautions import choices
from orchestrator.reporting import chart, grid_figures
from orchestrator.reporting.build import build_report
from orchestrator.reporting.score_tables import ablations
from tests.orchestrator.evaluation.studies import SWEEP, add_test_set, simulate, study
from tests.orchestrator.reporting.test_figures import replace_rendering


def table(files, name):
    return list(csv.DictReader(io.StringIO(files[f"tables/{name}.csv"].decode("utf-8-sig"))))


def figures(files):
    return {name[len("figures/") : -len(".png")] for name in files if name.endswith(".png")}


def gain(point):
    return point[LENGTH] / 400 + 10 * point[OMEGA] + 20 * point[PROPAGATION]


@pytest.fixture(scope="module")
def sweep():
    results = study({"full": gain, "shuffled": 0, "no-graph": 0}, SWEEP, baselines={"oracle": 99})
    results.published = {"BASS": {"rouge2": 200}}
    return results


@pytest.fixture(scope="module")
def files(sweep):
    return build_report(sweep, [])


@pytest.fixture
def drawn(monkeypatch):
    """Figures as Matplotlib holds them, in place of their files."""
    replace_rendering(monkeypatch, lambda name, caption, figure: figure)


@pytest.fixture
def undrawn(monkeypatch):
    """Rendering figures takes most of a report's time."""
    replace_rendering(monkeypatch, lambda name, caption, figure: None)


def test_a_sweep_has_every_figure_and_table_in_every_format(files):
    assert figures(files) == {
        *["score-by-length", "omega-p", "differences", "novel-ngrams"],
        *["graph-size", "validation", "validation-difference", "cost"],
        *["gain-by-length", "gain-by-model-omega", "gain-by-model-propagation_steps"],
    }
    assert all(b"<svg" in files[f"figures/{name}.svg"] for name in figures(files))
    tables = [
        *["results", "against-reference", "against-control", "ablations", "novel-ngrams"],
        *["graph-sizes", "truncation", "trials", "probes"],
    ]
    expected = {f"tables/{name}.{suffix}" for name in tables for suffix in ("md", "csv", "tex")}
    assert {name for name in files if name.startswith("tables/")} == expected


def test_results_are_means_over_seeds_and_shared_trials_are_listed_once(sweep, files):
    rows = table(files, "results")
    seeds = [trial.metrics["rouge2"] for trial in sweep.trials[:3]]
    assert float(rows[0]["ROUGE-2"]) == pytest.approx(fmean(seeds), abs=1e-4)
    assert float(rows[0]["ROUGE-2 SD"]) == pytest.approx(stdev(seeds), abs=1e-4)
    assert [(row["System"], row["Length"], row["ω"]) for row in rows[24:]] == [
        *[("no-graph", length, "") for length in ("400", "800", "1600")],
        *[("Oracle", "", ""), ("BASS †", "", "")],
    ]
    [bold] = [line for line in files["tables/results.md"].decode().splitlines() if "| **" in line]
    assert bold.startswith("| full | 1600 | 0.9 | 2 |")


def test_an_attribute_that_one_graph_alone_reads_is_among_its_changes():
    results = study({"full": 0, "labels": 0, "no-graph": 0}, seeds=2, examples=30)
    for trial in results.trials_at("labels", {}):
        trial.params["graph.attributes"] = "edge_types"
    full, labels = (row[1] for row in ablations(results).rows)
    assert (full, labels) == ("model.kind: bass", "model.kind: bass, graph.attributes: edge_types")


def test_the_ablation_table_says_what_each_variant_changes(files):
    assert {row["System"]: row["Changes"] for row in table(files, "ablations")} == {
        "full": "model.kind: bass",
        "shuffled": "model.kind: bass, graph.edges: shuffled",
    }


def test_graph_sizes_are_means_per_source(files):
    sizes = [(row["Nodes"], row["Sources cut (%)"]) for row in table(files, "graph-sizes")]
    assert sizes == [("80.0", "25.0"), ("160.0", "12.5"), ("320.0", "6.25")]


def test_figures_put_each_score_in_its_place(sweep, drawn):
    [lengths] = grid_figures.against_settings(sweep, "rouge2")
    lines = {line.get_label(): line for line in lengths.axes[0].lines}
    full, plain = lines["full"], lines["no-graph"]
    assert full.get_ydata() - plain.get_ydata() == pytest.approx([38, 39, 41], abs=0.1)
    [heat] = grid_figures.propagation_map(sweep, "rouge2")
    panel = heat.axes[1]
    assert panel.get_title().startswith("full, length 800")
    gains = panel.collections[0].get_array() - plain.get_ydata()[1]
    assert gains.ravel().tolist() == pytest.approx([27, 47, 31, 51], abs=0.1)


def test_one_bare_trial_leaves_out_what_has_no_data():
    results = study({"full": 0}, seeds=1)
    [trial] = results.trials
    trial.metrics, trial.training, trial.counts = {"rouge1": 1}, None, {}
    files = build_report(results, [])
    assert {*files} == {"report.html", *(f"tables/results.{s}" for s in ("md", "csv", "tex"))}
    assert files["report.html"].count(b"<section") == 1


def test_an_experiment_whose_trials_all_failed_still_has_a_report():
    results = study({"full": 0, "no-graph": 0}, seeds=1, baselines={"lead": 0})
    results.comparisons = []
    for trial in results.trials:
        trial.status, trial.metrics, trial.training, trial.error = (
            "failed",
            {},
            None,
            "Out of memory",
        )
    page = build_report(conclude(results), [])["report.html"].decode()
    assert "no trial finished" in page and "Out of memory" in page


def test_any_setting_can_be_swept():
    grid = {"train.rate": [10.0**-n for n in range(9)], "graph.supernode": [True, [1], None]}
    charts = grid_figures.against_settings(study({"full": 0}, grid, seeds=1), "rouge2")
    assert [figure.name for figure in charts] == ["score-by-graph-supernode", "score-by-train-rate"]


def test_further_test_sets_have_tables_with_safe_names_and_stored_results_rebuild_alike():
    results = study({"full": 0}, seeds=1)
    results.trials[0].metrics = {"rouge1": 40}
    results.trials[0].tests = {"duc2004": {"rouge1": 30}, "../up": {"rouge1": 20}}
    results.test_baselines = {"duc2004": {"lead": {"rouge1": 10}}}
    files = build_report(results, [])
    assert [float(row["ROUGE-1"]) for row in table(files, "results-duc2004")] == [30, 10]
    assert table(files, "results-set.2") == [{"System": "full", "ROUGE-1": "20.0"}]
    chart.render_cached.cache_clear()
    assert build_report(Results.from_json(json.loads(json.dumps(results.to_json()))), []) == files


def test_a_further_test_set_has_its_own_comparisons(undrawn):
    results = study({"full": 2, "shuffled": 0, "no-graph": 0})
    add_test_set(results, "duc2004", {"full": -2, "shuffled": 0, "no-graph": 0})
    results.test_sets["duc2004"] = ScoredSet(published={"Theirs": {"rouge1": 30.0}})
    results.signatures = {"duc2004": signature(find_metrics(["rouge"]), "duc2004")}
    files = build_report(results, [])
    assert b"ROUGE is recall under the duc2004 protocol" in files["tables/results-duc2004.tex"]
    assert table(files, "against-reference")[0]["Verdict"] == "helps"
    assert table(files, "against-reference-duc2004")[0]["Verdict"] == "hurts"
    assert table(files, "results-duc2004")[-1]["System"] == "Theirs †"
    assert b"The graph hurts" in files["report.html"]


def test_frames_give_coverage_and_other_counts_are_losses(undrawn):
    results = study({"dgabs": 0, "no-graph": 0}, seeds=1)
    frames = {"sentences": 4000, "framed_sentences": 3000, "frames": 10_000}
    lost = {"skipped_rows": 7, "timed_out_blocks": 0}
    results.trials[0].counts["train"] |= frames | lost | {"framed_tokens": 360_000}
    files = build_report(results, [])
    [coverage] = table(files, "frame-coverage")
    assert [*coverage.values()] == ["dgabs", "400", "train", "4000", "75.0", "2.5", "50.0"]
    losses = {row["What"] for row in table(files, "truncation")}
    assert "Skipped rows" in losses and "Frames" not in losses
    assert b"No split has any: timed-out blocks" in files["tables/truncation.md"]


def test_a_test_set_without_references_has_lengths_and_no_verdict(undrawn):
    results, scores = simulate({"full": 0, "no-graph": 0}, baselines={"lead": 0})
    for metrics in (
        *scores.values(),
        *(t.metrics for t in results.trials),
        results.baselines["lead"],
    ):
        for name in quality_metrics(results):
            metrics.pop(name, None)
    results.signatures = {"test": signature(find_metrics(["rouge", "novel_ngrams"]), "default")}
    results.comparisons = compare(results, scores)
    files = build_report(results, [Sampled(Example("1", ["source"], []), {"lead": "source"})])
    assert b"the test set has no references" in files["report.html"]
    assert b'id="cautions"' not in files["report.html"]
    assert [*table(files, "results")[0]] == ["System", "Seeds", "Words", "Words SD"]
    assert table(files, "novel-ngrams")


def test_what_was_cut_is_counted_out_of_its_own_total(undrawn):
    results = study({"full": 0, "no-graph": 0}, seeds=1)
    more = {"skipped_rows": 400, "overlapping_rows": 100, "blocks": 50, "timed_out_blocks": 1}
    results.trials[0].counts["train"] |= more
    rows = [
        row for row in table(build_report(results, []), "truncation") if row["Split"] == "train"
    ]
    assert {r["What"]: (r["Count"], r["Out of"], r["Unit"], r["Share (%)"]) for r in rows} == {
        "Skipped rows": ("400", "2500", "rows", "16.0"),
        "Overlapping rows": ("100", "2500", "rows", "4.0"),
        "Truncated sources": ("500", "2000", "examples", "25.0"),
        "Truncated targets": ("3", "2000", "examples", "0.15"),
        "Empty graphs": ("1", "2000", "examples", "0.05"),
        "Unparsed blocks": ("2", "50", "blocks", "4.0"),
        "Timed-out blocks": ("1", "50", "blocks", "2.0"),
    }
    assert [r["Systems"] for r in rows if r["What"] == "Truncated sources"] == ["full and no-graph"]


def test_tuning_shows_what_was_chosen_and_what_was_tried(undrawn):
    results = study({"full": 0}, seeds=1)
    tried = [(0.5, "done", 2.5), (0.9, "done", 2.25), (0.1, "diverged", None)]
    candidates = [Candidate({OMEGA: omega}, status, loss) for omega, status, loss in tried]
    results.searches = {"full": SearchResult("loss", candidates, [OMEGA])}
    results.best = {"full": {OMEGA: 0.9}}
    files = build_report(results, [])
    assert "<p>Tuning chose ω = 0.9 for full, the best of 3" in files["report.html"].decode()
    best = {"a": {OMEGA: 0.9}, "b": {OMEGA: 0.5}, "c": {OMEGA: 0.9}}
    several = replace(results, best=best, searches=dict.fromkeys(best, results.searches["full"]))
    assert [sentence.partition(",")[0] for sentence in choices(several)] == [
        "Tuning chose ω = 0.9 for a and c",
        "Tuning chose ω = 0.5 for b",
    ]
    assert [[*row.values()] for row in table(files, "tuning-chosen")] == [
        ["full", OMEGA, "0.9", "yes"]
    ]
    assert [[*row.values()][2:] for row in table(files, "tuning-candidates")] == [
        ["0.5", "2.5", "done"],
        ["0.9", "2.25", "chosen"],
        ["0.1", "", "diverged"],
    ]


@pytest.mark.parametrize("finished", [0, 1, 5, 14])
def test_an_unfinished_sweep_says_how_many_trials_are_pending(finished, undrawn):
    results, _ = simulate({"full": gain, "no-graph": 0}, SWEEP, seeds=1)
    results.complete, results.pending = False, len(results.trials) - finished
    del results.trials[finished:]
    files = build_report(results, [])
    [facts] = re.findall(r'class="facts">(.*?)<', files["report.html"].decode())
    assert re.search(rf"\b{15 - finished} trials? pending$", facts)
    assert not finished or len(table(files, "results")) == finished


def test_the_tables_of_several_experiments_have_labels_of_their_own(undrawn):
    results = study({"full": 2, "no-graph": 0}, seeds=1)
    add_test_set(results, "duc2004", {"full": 0, "no-graph": 0}, seeds=1)
    labels = []
    for results.name in ["study", "a b", "a-b", "a.20.b", "100% {of} #1, 图\\"]:
        texts = [text for name, text in build_report(results, []).items() if name.endswith(".tex")]
        in_report = re.findall(r"\\label\{(.*)\}", b"".join(texts).decode())
        assert len(in_report) == len(texts)
        labels += in_report
    assert len(set(labels)) == len(labels) and "tab:study:results-duc2004" in labels
    assert all(re.fullmatch(r"[A-Za-z0-9_.:-]+", label) for label in labels)


def test_only_the_figures_whose_data_changed_are_drawn_again(monkeypatch):
    rendered = []
    monkeypatch.setattr(chart, "render", lambda name, *_, **__: rendered.append(name))
    monkeypatch.setattr(chart, "render_cached", cache(chart.render_cached.__wrapped__))
    results = study({"full": 2, "no-graph": 0}, seeds=2, examples=30)

    def drawn_now():
        rendered.clear()
        build_report(results, [])
        return set(rendered)

    assert drawn_now() == {
        "scores",
        "differences",
        "novel-ngrams",
        "validation",
        "validation-difference",
    }
    assert drawn_now() == set()
    results.margin = 1.0
    results.trials[0].training.validation.append((500, 1.0))
    assert drawn_now() == {"differences", "validation"}
    results.trials[0].metrics |= {"rouge2": 1.0, "novel_1grams": 1.0}
    assert drawn_now() == {"scores", "novel-ngrams"}
