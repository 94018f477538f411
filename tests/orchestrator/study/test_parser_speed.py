"""The forecast of parsing follows the parser that is named."""

import pytest

from orchestrator.data.downloads import spacy_model
from orchestrator.study.forecast import parser_speed
from orchestrator.study.forecast.estimate import estimate
from tests.orchestrator.studies import plan_of


@pytest.fixture
def forecast(experiment, monkeypatch):
    monkeypatch.delenv("CORENLP_HOME", raising=False)
    file = experiment(corpus={"sizes": (400, 2, 2)})
    return lambda *overrides, **options: estimate(plan_of(file, *overrides), **options)


def test_a_parser_that_is_not_timed_is_priced_as_its_kind(forecast):
    spacy = forecast()
    for name in "corenlp", "stanza":
        slower = forecast(f"graph.parser={name}", "graph.coref=parser")
        assert slower["seconds"] > spacy["seconds"] + 20
        assert slower["memory_gb"] > spacy["memory_gb"] + 2
        assert slower["basis"][-1].startswith(f"{name} at an assumed")


def test_a_parser_is_timed_once_and_only_where_that_is_allowed(forecast, tmp_path, monkeypatch):
    model = f"graph.parser_model={spacy_model('en_core_web_sm')}"
    monkeypatch.setenv("BASSLINE_CACHE", str(tmp_path / "cache"))
    for name, value in ("TIMED_TOKENS", 1), ("WARM_UP_SECONDS", 0.2), ("SAMPLE_SECONDS", 0.2):
        monkeypatch.setattr(parser_speed, name, value)
    assert "assumed" in forecast(model, may_time=False)["basis"][-1]
    timed = forecast(model)["basis"][-1]
    assert timed.endswith("on each core, timed on a sample")
    assert forecast(model, may_time=False)["basis"][-1] == timed


def test_a_parser_that_this_machine_lacks_is_not_fetched(forecast, tmp_path, monkeypatch):
    monkeypatch.setenv("BASSLINE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(parser_speed, "TIMED_TOKENS", 1)
    assert "`bassline fetch corenlp`" in forecast("graph.parser=corenlp")["basis"][-1]
    assert "not downloaded" in forecast("graph.parser_model=en_core_web_md")["basis"][-1]
    assert not list(tmp_path.glob("cache/*-[0-9].*"))
