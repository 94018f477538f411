"""Studies whose arms start from one base: trained in full, or as a screen of frozen branches."""

import json
import shutil

import pytest
import torch
import yaml
from safetensors.torch import load_file

from nets.models.folder import load_model
from nets.models.seq2seq import Seq2Seq
from orchestrator import Summarizer
from orchestrator.errors import InputError
from orchestrator.evaluation.losses import kept_loss
from orchestrator.evaluation.results.run_folder import RunFolder
from orchestrator.study.forecast.estimate import estimate
from tests.orchestrator.studies import (
    command,
    fill_cache,
    mlflow_runs,
    plan_of,
    run_here,
    write_experiment,
)

VARIANTS = {
    "graph": {},
    "no-graph": {"model.kind": "seq2seq"},
    "control": {"graph.nodes": "random"},
    "positive": {"graph.builder": "oracle"},
}
WEIGHTS = "model/model.safetensors"


def write_screen(folder, backbone, **keys):
    screen = {
        "corpus": {"sizes": (24, 6, 24)},
        "model__freeze": True,
        "evaluate__primary_metric": "log_likelihood",
        "sweep": {"base": {"train.steps": 6}, "variants": VARIANTS, "seeds": [1, 2]},
    }
    return write_experiment(folder, backbone, **screen | keys)


@pytest.fixture(scope="module")
def screen(tmp_path_factory, backbones):
    """A finished screen, and each source that an encoder was run on after the base."""
    folder, encoded = tmp_path_factory.mktemp("screen"), []
    file, run_encoder = write_screen(folder, backbones("bart")), Seq2Seq._run_encoder

    def recording(model, text):
        if model.architecture.settings.freeze:
            encoded.extend(tuple(ids[mask].tolist()) for ids, mask in zip(text.ids, text.mask))  # noqa: B905
        return run_encoder(model, text)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Seq2Seq, "_run_encoder", recording)
        results, executor = run_here(file)
    return file, folder / "runs/tiny", results, executor, encoded


@pytest.fixture
def copied(screen, tmp_path):
    """The screen's file and results, in a storage that a test may change."""
    shutil.copytree(screen[1].parent, tmp_path / "runs")
    return screen[0], tmp_path / "runs/tiny", f"storage={tmp_path / 'runs'}"


def test_a_frozen_base_has_its_validation_loss_at_each_length(copied):
    file, _, storage = copied
    length = plan_of(file).experiment.data.max_source_tokens
    keys = [f"sweep.variants.{name}=null" for name in ("graph", "control", "positive")]
    keys += [f"sweep.grid.data.max_source_tokens=[8, {length}]", storage]
    keys += [f"sweep.base.data.max_source_tokens={length}"]
    results, _ = run_here(file, *keys)
    short, usual = results.trials
    stored = (plan := plan_of(file, *keys)).trials[0].train.record(plan.store)
    assert kept_loss(short) == stored["validation_loss"] != kept_loss(results.base)
    assert usual.training.validation == results.base.training.validation


def test_a_screen_trains_one_base_and_decodes_nothing(screen):
    _, folder, results, executor, _ = screen
    assert [trial.name for trial in results.trials if trial.is_base] == ["no-graph"]
    assert len(results.trials) == 7 and executor.work()["models"] == 8
    assert "predictions" not in executor.work() and not list(folder.rglob("predictions.jsonl"))
    assert all(set(trial.metrics) == {"log_likelihood"} for trial in results.trials)
    assert (results.base.training.steps, results.margin, results.baselines) == (6, 0.01, {})
    rows = list(RunFolder.at(str(folder)).rows("graph,seed=1", "scores.jsonl"))
    assert len(rows) == 24 and list(rows[0]) == ["id", "log_likelihood"]


def test_a_frozen_encoder_runs_once_for_each_source_and_its_states_end_with_the_run(screen):
    _, folder, _, _, encoded = screen
    assert len(encoded) == len(set(encoded)) > 24
    assert not list((folder.parent / "cache/states").iterdir())


def test_the_verdict_is_against_the_control_and_names_the_screen(screen):
    results = screen[2]
    [primary] = [c for c in results.comparisons if c.primary]
    assert (primary.variant, primary.against, primary.seeds) == ("graph", "control", 2)
    assert not any(c.confounds for c in results.comparisons)
    [over_base] = [
        c for c in results.comparisons if (c.variant, c.against) == ("graph", "no-graph")
    ]
    assert over_base.seeds == 2 and over_base.level and not over_base.verdict
    assert [c.against for c in results.comparisons if c.kind == "positive"] == ["control"]
    assert results.verdict.design == "screen" and results.verdict.outcome != "none"
    assert (
        "after 6 steps" in results.verdict.text and "not what full training" in results.verdict.text
    )


def test_each_folder_holds_a_whole_model_and_all_share_the_weights_of_the_base(screen, tmp_path):
    trials = screen[1] / "trials"
    base = trials / "shared-base" / WEIGHTS
    assert base.stat().st_nlink == 8  # and none of them is in the cache
    branch = load_file(trials / "graph,seed=1" / WEIGHTS)
    assert branch and not branch.keys() & load_file(base).keys()
    shutil.copytree(trials / "no-graph/model", tmp_path / "moved")
    texts = ["The council sold the mill."]
    summarizers = [Summarizer.load(f) for f in (tmp_path / "moved", base.parent)]
    assert summarizers[0].summarize(texts) == summarizers[1].summarize(texts)
    frozen = load_model(trials / "graph,seed=1/model").state_dict()
    assert all(torch.equal(frozen[name], weight) for name, weight in load_file(base).items())


def test_the_stored_files_run_again_without_any_work(copied):
    file, folder, storage = copied
    assert run_here(file, storage)[1].work() == {}
    for stored in (
        "experiment.yaml",
        "trials/graph,seed=2/config.yaml",
        "trials/no-graph/config.yaml",
    ):
        plan = plan_of(folder / stored)
        assert all(stage.done(plan.store) for stage in plan.stages()), stored
    assert not (folder / "history").exists()


def test_mlflow_the_report_and_the_plan_show_the_base(screen):
    file, folder, *_ = screen
    client, runs = mlflow_runs(folder.parent)
    [base] = [run for run in runs if run.info.run_name == "shared-base"]
    assert len(client.get_metric_history(base.info.run_id, "loss")) == 6
    assert "shared-base" in (folder / "tables/trials.csv").read_text()
    assert command("plan", file)["trials"][0]["name"] == "shared-base"


def test_the_cache_of_states_changes_no_score_beyond_rounding(screen, tmp_path):
    file, _, cached, *_ = screen
    overrides = f"storage={tmp_path}", "train.state_cache_gb=0", "seed=1"
    uncached = {t.name: t.metrics for t in run_here(file, *overrides)[0].trials}
    for name in "graph", "positive":
        [expected] = [t.metrics for t in cached.trials if t.name == f"{name},seed=1"]
        assert uncached[name] == pytest.approx(expected, abs=1e-3)


def test_with_lead_only_the_base_is_decoded_and_a_weak_base_gives_no_verdict(copied):
    file, folder, storage = copied
    results, executor = run_here(file, storage, "evaluate.baselines=[lead]")
    assert executor.work() == {"predictions": 2, "scores": 2}
    assert [t.name for t in results.trials if "rouge2" in t.metrics] == ["no-graph"]
    assert results.verdict.outcome == "undertrained"
    assert "sweep.base.train.steps" in results.verdict.text
    with pytest.raises(InputError, match="add rouge to evaluate"):
        RunFolder.at(str(folder)).summaries("graph,seed=1")


def test_history_keeps_the_links_to_the_base(screen, tmp_path):
    overrides = screen[0], f"storage={tmp_path}", "seed=1"
    run_here(*overrides)
    run_here(*overrides, "evaluate.margin=0.02")
    for folder in "tiny", "tiny/history/1":
        assert (tmp_path / folder / "trials/shared-base" / WEIGHTS).stat().st_nlink == 5


def test_arms_are_trained_again_if_their_base_gets_other_weights(copied):
    file, _, storage = copied
    plan = plan_of(file, storage)
    store, base = plan.store, plan.base.train
    entry = store.entry(base.folder)
    with store.checked_out(entry) as old, store.commit(base.folder) as draft:
        shutil.copytree(old, draft.folder, dirs_exist_ok=True)
        description = json.loads((old / "model.json").read_text())
        (draft.folder / "model.json").write_text(json.dumps(description))
        draft.metadata.update(entry.metadata)
    assert fill_cache(file, storage).work() == {"models": 7, "scores": 7}


def test_arms_that_train_in_full_on_a_base_are_not_confounded(backbones, tmp_path):
    variants = {name: VARIANTS[name] for name in ("graph", "no-graph")}
    sweep = {"base": {"train.steps": 6, "seed": 9}, "variants": variants, "seeds": [1, 2]}
    file = write_experiment(tmp_path, backbones("roberta"), {"sizes": (24, 6, 24)}, sweep=sweep)
    results, _ = run_here(file, "train.pretrained.learning_rate=0", "train.steps=1")
    assert len(results.trials) == 4 and results.base.seed == 9
    assert not any(c.confounds for c in results.comparisons)
    trials = tmp_path / "runs/tiny/trials"
    base, arm = (load_file(trials / name / WEIGHTS) for name in ("shared-base", "no-graph,seed=2"))
    assert all(torch.equal(arm[name], weight) for name, weight in base.items())


def test_a_model_that_the_user_has_is_a_base_without_training(screen, backbones, tmp_path):
    model = screen[1] / "trials/shared-base/model"
    file = write_screen(tmp_path, backbones("roberta"), sweep__base=str(model))
    results, _ = run_here(file, "seed=1", "sweep.variants.positive=null")
    assert results.base.training.steps == 0
    scores = [next(t.metrics for t in r.trials if t.is_base) for r in (results, screen[2])]
    assert scores[0] == pytest.approx(scores[1])


def test_a_base_that_the_user_has_keeps_its_prompt(backbones, tmp_path):
    file = write_experiment(tmp_path, backbones("bart"), model__kind="seq2seq")
    [trial] = run_here(file, "model.prompt=The museum")[0].trials
    plan = plan_of(file, "name=further", f"sweep.base={trial.path}/model")
    assert {trial.train.data.truncation.prompt for trial in plan.all_trials} == {"The museum"}


def test_a_base_with_other_data_is_not_trained_on_the_arms_test_sources(backbones, tmp_path):
    file, corpus = write_screen(tmp_path, backbones("bart")), tmp_path / "corpus"
    own = [f"train=[{corpus}/train.jsonl,{corpus}/test.jsonl]", f"test={corpus}/validation.jsonl"]
    overrides = [f"sweep.base.data.{split}" for split in own]
    fill_cache(file, *overrides, until="read")
    assert len(plan_of(file, *overrides).base.train.left_out) >= 24


def test_the_arms_settings_do_not_train_the_base_again(screen):
    keys = {
        plan_of(screen[0], override).base.train.key
        for override in ("train.steps=9", "train.steps=auto", "train.new.learning_rate=0.1")
    }
    assert len(keys) == 1


def test_a_base_that_saw_more_than_the_arms_gives_no_trend_over_their_size(copied):
    file, _, storage = copied
    fewer = "sweep.variants={positive: null, no-graph: null}", "sweep.grid.data.train.limit=[4,8]"
    results, _ = run_here(file, storage, *fewer)
    assert "data.train.limit" not in [trend.over for trend in results.trends]
    assert "larger_base" in [caution.kind for caution in results.cautions]


def test_a_margin_does_not_pass_to_a_metric_on_another_scale(screen):
    stored, rouge = (
        screen[1] / "experiment.yaml",
        "evaluate={primary_metric: rouge2, metrics: rouge}",
    )
    with pytest.raises(InputError, match="was set for a metric on another scale"):
        plan_of(stored, rouge)
    assert plan_of(stored, rouge, "evaluate.margin=1").experiment.evaluate.margin == 1
    assert plan_of(screen[0], rouge).experiment.evaluate.margin == 0.5


def test_a_frozen_backbone_needs_no_base_if_it_has_a_decoder(backbones, tmp_path):
    file = write_screen(tmp_path, backbones("bart"), sweep__base=None)
    results, _ = run_here(file, "sweep.variants.positive=null")
    assert results.base is None and results.verdict.design == "screen"


def test_a_failed_base_fails_its_arms_and_trains_none(backbones, tmp_path):
    file = write_screen(tmp_path, backbones("bart"))
    results, executor = run_here(file, "sweep.base.train.pretrained.learning_rate=1e30")
    assert executor.work()["models"] == 1
    assert {trial.status for trial in results.all_trials} == {"failed"}


def test_the_forecast_counts_the_states_up_to_their_limit(backbones, tmp_path):
    file = write_screen(tmp_path, backbones("bart"), corpus={"sizes": (24, 6, 3000)})

    def scratch(limit):
        needs = estimate(plan_of(file, f"train.state_cache_gb={limit}"))
        return needs["peak_disk_gb"] - needs["disk_gb"]

    assert scratch(0) + 0.001 < scratch(0.003) < scratch(10) - 0.001


def test_seeds_that_are_added_as_needed_begin_with_the_control(backbones, tmp_path):
    file = write_screen(tmp_path, backbones("bart"), sweep__seeds="auto")
    names = [trial["name"] for trial in command("plan", file)["trials"]]
    assert {"no-graph", "control,seed=3"} < set(names) and len(names) == 11


def test_without_a_control_the_plan_says_that_there_will_be_no_verdict(copied):
    file, _, storage = copied
    overrides = storage, "sweep.variants.control=null"
    assert "graph.nodes: random" in command("plan", file, *overrides)["warnings"][0]
    verdict = run_here(file, *overrides)[0].verdict
    assert verdict.outcome == "none" and "judged against a control" in verdict.text


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["sweep.base.model.kind=bass"], "the base is a model without a graph"),
        (["sweep.base.graph.coref=none"], "Move graph.coref out of sweep.base"),
        (["sweep.base.train.stpes=3"], "did you mean train.steps"),
        (["sweep.base=[a,b]"], "holds `key: value` lines"),
        (["sweep.variants.graph.model.encoder_layers=1"], "none can have another model.encoder_l"),
        (["model.long_input=random"], "since model.freeze freezes them"),
        (["sweep.base=null", "model.pretrained=false"], "would leave the decoder random"),
    ],
)
def test_a_base_that_cannot_be_is_refused(screen, overrides, message):
    with pytest.raises(InputError, match=message):
        plan_of(screen[0], *overrides)


def test_a_graph_model_is_no_base(screen):
    file, folder, *_ = screen
    with pytest.raises(InputError, match="has graph modules"):
        plan_of(file, f"sweep.base={folder / 'trials/graph,seed=1/model'}", "name=other")


def test_the_stored_file_keeps_the_base_as_it_was_written(screen):
    stored = yaml.safe_load((screen[1] / "experiment.yaml").read_text())
    assert stored["sweep"]["base"] == {"train.steps": "6"}
    assert stored["evaluate"]["metrics"] == ["log_likelihood"]
