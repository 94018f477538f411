"""A block that the parser failed on is no result."""

import json

import pytest

from orchestrator.components.parsers import guarded as guard
from orchestrator.stages.annotate import Annotate
from orchestrator.study.plan import replan
from tests.graphs.frames.tiny_framenet import use_framenet
from tests.orchestrator import busy_parser
from tests.orchestrator.migrations.manifests import rewrite_manifests
from tests.orchestrator.studies import command, contents, fill_cache, plan_of, run_here

REBUILT = {"annotations": 1, "encoded": 1, "models": 1, "predictions": 1, "scores": 1}


@pytest.fixture
def busy(tmp_path, monkeypatch):
    """A function that sets the lines of `busy_parser`'s file."""
    monkeypatch.setenv("BUSY", str(tmp_path / "busy"))
    monkeypatch.setattr(guard, "_serve", busy_parser.serve)
    guard.guarded.cache_clear()
    yield lambda *lines: (tmp_path / "busy").write_text("\n".join(lines))
    guard.guarded.cache_clear()


def with_a_zebra(file):
    with (file.parent / "corpus/train.jsonl").open("a") as corpus:
        print(
            json.dumps({"documents": ["A zebra sold a mill."], "summaries": ["A sale"]}),
            file=corpus,
        )
    return file


def unparsed(results):
    return results.trials[0].counts["train"]["unparsed_blocks"]


def weights(storage):
    return contents(storage / "tiny")["trials/bass/model/model.safetensors"]


def test_a_block_is_tried_again_alone_before_anything_is_built_on_it(experiment, busy):
    file = with_a_zebra(experiment())
    busy("once zebra", "once zebra")  # in its batch, and by itself while the pool is at work
    results, _ = run_here(file)
    assert unparsed(results) == 0 and run_here(file)[1].work() == {}


def test_a_gap_trains_once_while_it_lasts_and_once_more_when_it_is_filled(
    experiment, busy, tmp_path
):
    file = with_a_zebra(experiment(train__batch_size=25))
    busy("zebra")
    results, _ = run_here(file)
    assert unparsed(results) == 1 and "unparsed" in " ".join(results.trials[0].warnings)
    with_gap = weights(tmp_path / "runs")
    assert run_here(file)[1].work() == {"annotations": 1}
    assert command("plan", file)["trials"][0]["cached"]
    assert not (tmp_path / "runs/tiny/history").exists()

    busy()
    results, executor = run_here(file)
    assert unparsed(results) == 0 and executor.work() == REBUILT
    run_here(file, f"storage={tmp_path / 'empty'}")
    assert weights(tmp_path / "runs") == weights(tmp_path / "empty") != with_gap
    assert with_gap in contents(tmp_path / "runs/tiny/history/1").values()


def test_frames_and_other_experiments_follow_a_gap_that_is_filled(
    experiment, backbones, busy, tmp_path, monkeypatch
):
    use_framenet(tmp_path, monkeypatch)
    file = with_a_zebra(experiment(model__definition_encoder=str(backbones("bert"))))
    busy("zebra")
    fill_cache(file, "name=other", "model.kind=dgabs")
    busy()
    fill_cache(file, "data.max_source_tokens=40", until="annotate")
    results, executor = run_here(file, "name=other", "model.kind=dgabs")
    assert unparsed(results) == 0 and executor.work() == REBUILT | {"frames": 1}


@pytest.mark.parametrize("parses_deleted", [False, True])
def test_a_gap_that_the_first_release_stored(experiment, busy, tmp_path, parses_deleted):
    """Its manifests list no gaps, and what it built on them is under the plain keys."""
    file = with_a_zebra(experiment())
    busy("zebra")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Annotate, "failed_among", lambda *_: [])
        fill_cache(file)
    rewrite_manifests(tmp_path / "runs", 1, drop=("gaps", "blocks"))
    plan = plan_of(file)
    assert plan.trials[0].train.done(plan.store)
    if parses_deleted:
        plan.store.remove(plan.trials[0].train.data.graph.parses.folder)
    else:
        assert fill_cache(file).work() == {"annotations": 1}
    busy()
    results, executor = run_here(file)
    assert unparsed(results) == 0 and executor.work() == REBUILT and fill_cache(file).work() == {}


def test_a_timeout_that_was_too_short_gives_no_verdict_and_does_not_last(experiment, tmp_path):
    sweep = {"variants": {"bass": {}, "no-graph": {"model.kind": "seq2seq"}}, "seeds": [1, 2]}
    file = experiment(corpus={"sizes": (1, 1, 2)}, sweep=sweep, data__validation=None)
    results, _ = run_here(file, "resources.annotate.timeout_seconds=0.0001")
    assert results.trials[0].counts["test"]["timed_out_blocks"] == 2
    assert "No verdict: the graphs of bass" in (tmp_path / "runs/tiny/report.html").read_text()
    assert not any(each["level"] for each in results.comparisons if each["variant"] == "bass")
    results, _ = run_here(file)
    assert results.trials[0].counts["test"]["empty_graphs"] == 0
    assert all(each["level"] for each in results.comparisons)


@pytest.mark.parametrize(("parser", "is_gap"), [("corenlp", True), ("conllu", False)])
def test_only_a_servers_refusal_is_tried_again(experiment, parser, is_gap):
    """A treebank will never hold a text that it lacks, but a server may have been busy."""
    file = experiment()
    model = "http://127.0.0.1:9000" if parser == "corenlp" else file
    fill_cache(file, until="read")
    plan = plan_of(file, f"graph.parser={parser}", f"graph.parser_model={model}")
    parses = plan.trials[0].train.data.graph.parses
    parses.save_rows(plan.store, 0, {(0, 0, 0): {"failure": "refused"}})
    assert bool(parses.failed_blocks(plan.store)) == is_gap
    assert (replan(plan.study).trials[0].key != plan.trials[0].key) == is_gap
