"""`evaluate.systems`, `faithfulness` and slices, from an experiment file to its report."""

import json
import shutil

import pytest

from nets.generation.prompted import PromptedModel
from orchestrator import InputError
from orchestrator.components.hub_models import Pretrained
from orchestrator.config.schema import Pool
from orchestrator.ray.allocation import Node, pool_allocation
from tests.orchestrator.studies import command, fill_cache, plan_of, run_here

VARIANTS = {"variants": {"bass": {}, "no-graph": {"model.kind": "seq2seq"}}, "seeds": [1, 2]}


def rows(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def test_one_file_sets_systems_beside_the_trials_and_says_where_they_differ(
    experiment, backbones, tmp_path
):
    chat = {"model": str(backbones("chat")), "prompt": r"\${a} {source}", "max_source_tokens": 40}
    evaluate = {
        "systems": {"plain": str(backbones("bart")), "chat": chat},
        "metrics": ["rouge", "faithfulness"],
        "faithfulness_model": str(backbones("nli")),
        "primary_metric": "faithfulness",
        "slices": "Desk",
    }
    keys = {"train__steps": 25, "train__pretrained__learning_rate": 0.02}
    file, folder = experiment(evaluate=evaluate, sweep=VARIANTS, **keys), tmp_path / "runs/tiny"
    tests = [
        row | {"desk": f"<b>{n % 2}"} for n, row in enumerate(rows(tmp_path / "corpus/test.jsonl"))
    ]
    (tmp_path / "corpus/test.jsonl").write_text("".join(json.dumps(row) + "\n" for row in tests))
    assert command("plan", file)["estimate"]["seconds"] > 0
    results, _ = run_here(file)

    alone = PromptedModel(backbones("chat"), "${a} {source}", 40, {}, 8)
    written = alone.summarize([row["documents"][0] for row in tests])
    assert [row["summary"] for row in rows(folder / "baselines/chat/predictions.jsonl")] == [
        output.text for output in written
    ]
    assert results.baseline_counts["chat"]["cut_sources"] == 8
    assert "chat: 8 of 8 sources were cut to fit its input." in results.warnings
    compared = {(comparison["against"], comparison["metric"]) for comparison in results.comparisons}
    assert {("chat", "faithfulness"), ("plain", "rouge2")} <= compared

    def scores(variant, seed):
        return [
            row["faithfulness"]
            for row in rows(folder / f"trials/{variant},seed={seed}/scores.jsonl")
        ]

    gains = [
        sum(scores("bass", seed)[n] - scores("no-graph", seed)[n] for seed in (1, 2)) / 2
        for n in range(8)
    ]
    desks = {part["value"]: part["difference"] for part in results.slices if part["by"] == "Desk"}
    assert desks == pytest.approx({"<b>0": sum(gains[::2]) / 4, "<b>1": sum(gains[1::2]) / 4})
    assert {"source words", "graph nodes", "merged mentions"} <= {
        part["by"] for part in results.slices
    }
    most = max(range(8), key=lambda n: abs(gains[n]))
    assert results.extremes["gained" if gains[most] > 0 else "lost"][0] == most

    page = (folder / "report.html").read_text()
    for shown in (
        "by slice (exploratory)",
        "&lt;b&gt;0",
        ">Copied<",
        "most against no-graph",
        'title="Support: ',
    ):
        assert shown in page
    assert run_here(file)[1].work() == {} and not (folder / "history").exists()
    assert fill_cache(folder / "experiment.yaml").work() == {}
    assert not command("cache", tmp_path / "runs", "--prune")["pruned"]
    assert fill_cache(file, "evaluate.systems.chat.prompt=Cut it").work() == {
        "predictions": 1,
        "scores": 1,
    }


def test_a_system_that_fails_costs_no_trial_its_scores(experiment, backbones):
    odd = {"model": str(backbones("bart")), "generate": {"num_bems": 2}}
    results, _ = run_here(experiment(model__kind="seq2seq", evaluate__systems={"odd": odd}))
    assert results.trials[0].metrics and "odd" not in results.baselines
    assert any("evaluate.systems.odd" in text and "num_bems" in text for text in results.warnings)


def test_a_models_own_code_runs_only_when_asked(experiment, backbones, tmp_path):
    folder = shutil.copytree(backbones("chat"), tmp_path / "own")
    config = json.loads((folder / "config.json").read_text())
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\n")
    config["auto_map"] = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    (folder / "config.json").write_text(json.dumps(config))
    file = experiment(model__kind="seq2seq", evaluate__systems={"own": "./own"})
    assert fill_cache(file).work()["predictions"] == 3 and not (tmp_path / "ran").exists()
    (folder / "config.json").write_text(json.dumps(config | {"model_type": "own"}))
    with pytest.raises(InputError, match="set trust_remote_code to true"):
        plan_of(file)
    plan_of(file, "evaluate.systems.own.trust_remote_code=true")


@pytest.mark.parametrize(
    ("override", "said"),
    [
        ("evaluate.systems.Lead=a/b", "already names a baseline"),
        ("evaluate.systems.x.prompt=Go", "its model is missing"),
        ("evaluate.systems.x=./corpus", "is not a model folder"),
        ("model={lora_rank: 2, long_input: random}", "would stay random"),
        ("evaluate.slices=genre", "has no column genre. The columns are 'id'"),
    ],
)
def test_a_mistake_is_told_by_plan(experiment, override, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=said):
        command("plan", experiment(), override)


def test_a_pool_holds_no_more_copies_of_a_model_than_fit(experiment, backbones, monkeypatch):
    plan = plan_of(experiment(evaluate__systems={"chat": str(backbones("chat"))}))
    stage = plan.baselines["chat"]["test"].predictions
    assert 2e4 < stage.model.weights() < 6e4
    monkeypatch.setattr(Pretrained, "weights", lambda _: 1.5e9)
    nodes, memory = [Node(16, 0, 64e9)], stage.extra_memory
    assert pool_allocation(Pool(), 99, nodes, neural=True, extra_memory=memory).count == 4
