"""`compare`, on folders of simulated scores."""

import json

from orchestrator.evaluation.across_experiments.merging import merged
from orchestrator.evaluation.results.points import OMEGA
from orchestrator.evaluation.results.run_folder import RunFolder
from tests.orchestrator.evaluation.studies import judged, simulate, store


def folder(path, effects, **options):
    results, scores = simulate(effects, examples=40, **options)
    store(path, judged(results, scores).to_json(), scores)
    return RunFolder.at(str(path))


def test_the_verdict_opens_with_the_best_variant(tmp_path):
    old = folder(tmp_path / "old", {"full": -2, "no-graph": 0})
    new = folder(tmp_path / "new", {"full": 3, "shuffled": 0, "no-graph": 0})
    results = merged([old, new], None, None).results
    assert results.verdict.outcome == "helps"
    assert results.verdict.text.startswith("new/full scores best. The graph helps")
    assert "old/full (−1.99) is behind" in results.verdict.text
    assert not any(entry["primary"] for entry in results.comparisons)


def test_a_system_is_not_repeated_over_settings_that_it_ignores(tmp_path):
    old = folder(tmp_path / "old", {"full": 0, "no-graph": 0}, grid={OMEGA: [0.5, 0.9]})
    new = folder(tmp_path / "new", {"full": 3})
    assert list(merged([old, new], None, None).seeds) == [
        "old/full (ω = 0.5)",
        "old/full (ω = 0.9)",
        "old/no-graph",
        "new/full",
    ]


def test_an_arm_that_lost_seeds_gets_no_verdict_here_either(tmp_path):
    old = folder(tmp_path / "old", {"no-graph": 0})
    new = folder(tmp_path / "new", {"full": 3, "shuffled": 0})
    assert merged([old, new], None, None).results.verdict.outcome == "helps"
    document = json.loads((file := tmp_path / "new/results.json").read_text())
    document["trials"][0]["status"] = "failed"
    file.write_text(json.dumps(document))
    assert merged([old, new], None, None).results.verdict.outcome == "none"


def test_validation_chooses_the_rate_though_the_grids_differ(tmp_path):
    rate = "train.pretrained.learning_rate"
    damaged = dict.fromkeys(["no-graph", "shuffled"], lambda point: -4 * (point[rate] == 0.01))
    old = folder(tmp_path / "old", {"full": 0, "positive": 8} | damaged, grid={rate: [0.01, 0.001]})
    new = folder(tmp_path / "new", {"full": 0}, grid={OMEGA: [0.5]})
    verdict = merged([old, new], None, None).results.verdict
    assert verdict.outcome in ("no_gain", "inconclusive") and "scores best" not in verdict.text
