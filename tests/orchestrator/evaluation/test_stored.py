"""Results that an earlier version judged."""

import json
import shutil

import pytest

from orchestrator.reporting import build
from tests.orchestrator.evaluation.studies import judged, simulate, store
from tests.orchestrator.studies import command

LATER = ("against_point", "passed_over", "length_ratio", "equal_length", "obstacle", "standing")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A real gain of 0.3 at a margin of 0.5, which version 2 of the format called a help."""
    monkeypatch.setattr(build, "_contents", lambda *_: [])
    results, scores = simulate({"full": 0.3, "shuffled": 0, "no-graph": 0, "positive": 5})
    document = judged(results, scores).to_json()
    for later in "cautions", "test_sets", "trained", "stale":
        del document[later]
    for entry in document["comparisons"]:
        for later in LATER:
            del entry[later]
    earlier = {"format_version": 2, "verdict": {"outcome": "helps", "text": "The graph helps."}}
    store(tmp_path / "study", document | earlier, scores)
    return tmp_path / "study"


@pytest.mark.parametrize("has_scores", [True, False])
def test_they_get_the_new_verdict_and_keep_the_old(folder, has_scores):
    before = (folder / "results.json").read_bytes()
    if not has_scores:
        shutil.rmtree(folder / "trials")
    for _ in range(2):
        command("report", folder)
        stored = json.loads((folder / "results.json").read_text())
        assert stored["verdict"]["outcome"] == "no_gain"
        assert "The graph gives no gain" in (folder / "report.html").read_text()
        assert (folder / "results.earlier.json").read_bytes() == before
    assert any("holds no scores" in text for text in stored["warnings"]) != has_scores
