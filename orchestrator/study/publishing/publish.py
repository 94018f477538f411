"""Copy results from the cache to the experiment's folder, under names that people read."""

from contextlib import suppress
from typing import Any

import yaml

from orchestrator.evaluation.results.run_folder import RunFolder
from orchestrator.evaluation.results.schema import Metrics, Results
from orchestrator.stages.score import Score
from orchestrator.store.cache_store import Store
from orchestrator.store.history import move_to_history, moved_inputs
from orchestrator.store.owned_folder import Content, OwnedFolder
from orchestrator.store.results_layout import (
    EXPERIMENT_FILE,
    RESULTS_FILE,
    baseline_folder,
    is_editable,
    is_of_report,
    is_result,
    trial_folder,
)
from orchestrator.study.callbacks import Callback
from orchestrator.study.collecting.score_files import score_files
from orchestrator.study.collecting.scored_sets import record_first_scoring
from orchestrator.study.moved_inputs import inputs_in_results, redirect
from orchestrator.study.plan import Plan
from orchestrator.study.publishing import replacing
from orchestrator.study.publishing.experiment_files import ExperimentFiles
from orchestrator.study.publishing.model_folder import model_files
from orchestrator.study.publishing.provenance import provenance


def publish(plan: Plan, results: Results, callbacks: Callback) -> None:
    """Write the folder of results. Whatever results that would replace move to history first."""
    run = RunFolder(plan.store, plan.experiment.name)
    with run.writing() as folder:
        for split, score in plan.trials[0].scores.items():
            rule = results.test_sets[split.removeprefix("tests.")].first_scored
            record_first_scoring(plan.store, score.split.folder, rule)
        _redirect(plan, results, moved_inputs(plan.store, run.name))  # since the plan was made
        wanted = _files(plan, results)
        if _archive_replaced(folder, run.stored_results(), plan, results, wanted):
            wanted = _files(plan, results)
        wanted[EXPERIMENT_FILE] = ExperimentFiles(plan).of_study(_provenance(folder, wanted))
        wanted[RESULTS_FILE] = Content.json(results.to_json())
        callbacks.pre_publish(plan, results)
        if plan.store.checksum(folder.path(RESULTS_FILE)) != wanted[RESULTS_FILE].checksum:
            folder.update({}, is_of_report)  # a report must never stand beside other results
            folder.disown_if_edited(RESULTS_FILE)
        folder.update(wanted, lambda name: not is_of_report(name), is_editable)
        _forget_unused_inputs(folder, plan)
        callbacks.on_publish(folder)
    callbacks.post_publish(plan, results)


def _archive_replaced(
    folder: OwnedFolder,
    earlier: Results | None,
    plan: Plan,
    results: Results,
    wanted: dict[str, Content],
) -> bool:
    """Move the earlier results to history if any would be lost. True if an input moved too."""
    record = folder.record
    for name in [name for name in record.files if name.startswith("code/")]:
        folder.disown_if_edited(name)  # or history would give code that is not its own
    _forget_unused_inputs(folder, plan)
    inputs = [path for path in inputs_in_results(plan.study) if replacing.files_of(folder, path)]
    replaced = [path for path in inputs if replacing.replaces_input(folder, wanted, path)]
    earlier = earlier if RESULTS_FILE in record.files else None
    named = plan.experiment.evaluate.reference
    findings = earlier and replacing.replaces_findings(earlier, results, named)
    if not (replaced or findings or replacing.replaces_files(folder, wanted)):
        return False
    for name in [name for name in record.files if name.endswith(".yaml")]:
        folder.disown_if_edited(name)  # or history would give settings that are not its own
    move_to_history(folder, inputs)  # the others too are missing until they are written again
    _redirect(plan, results, {path: record.inputs[path] for path in replaced})
    return bool(replaced)


def _redirect(plan: Plan, results: Results, moved: dict[str, str]) -> None:
    if moved:
        redirect(plan.study, moved)
        for trial, result in zip(plan.all_trials, results.all_trials, strict=True):
            vars(trial).pop("shown", None)
            result.params = trial.params()


def _forget_unused_inputs(folder: OwnedFolder, plan: Plan) -> None:
    if moved := folder.record.inputs:
        paths = inputs_in_results(plan.study)
        folder.record.inputs = {path: new for path, new in moved.items() if new in paths}
        folder.save()


def _files(plan: Plan, results: Results) -> dict[str, Content]:
    store, experiment_files = plan.store, ExperimentFiles(plan)
    files = dict(experiment_files.code)
    for trial, result in zip(plan.all_trials, results.all_trials, strict=True):
        folder = trial_folder(trial.name)
        files[f"{folder}/config.yaml"] = experiment_files.of_trial(trial)
        model = model_files(store, trial, result, results)
        files |= {f"{folder}/model/{name}": content for name, content in model.items()}
        scored = {f"tests.{name}": means for name, means in result.tests.items()}
        files |= _scores(store, folder, trial.scores, scored | {"test": result.metrics})
    for name, scores in plan.baselines.items():
        further = results.test_baselines.items()
        scored = {f"tests.{test}": by_system.get(name, {}) for test, by_system in further}
        scored["test"] = results.baselines.get(name, {})
        files |= _scores(store, baseline_folder(name), scores, scored)
    return files


def _scores(
    store: Store, system: str, scores: dict[str, Score], metrics: dict[str, Metrics]
) -> dict[str, Content]:
    """Collect the files of each split on which a system has metrics."""
    files: dict[str, Content] = {}
    for split, score in scores.items():
        if metrics.get(split):
            folder = system if split == "test" else f"{system}/{split.replace('.', '/', 1)}"
            files |= {f"{folder}/{name}": file for name, file in score_files(score, store).items()}
    return files


def _provenance(folder: OwnedFolder, wanted: dict[str, Content]) -> dict[str, Any]:
    """Find the versions to record. A run that adds no result keeps those of the run that did."""
    published = set(folder.record.files.values())
    if all(content.checksum in published for name, content in wanted.items() if is_result(name)):
        with suppress(yaml.YAMLError, KeyError, TypeError):
            earlier = folder.store.read(folder.path(EXPERIMENT_FILE)) or b""
            return {**yaml.safe_load(earlier)["provenance"]}
    return provenance()
