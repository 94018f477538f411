"""Copying results out of the cache into the experiment's folder, under names that people read."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import yaml

from orchestrator.components.metrics.scorer import signature
from orchestrator.config.shown import shown
from orchestrator.execution import replacing
from orchestrator.execution.first_scored import record_first_scoring
from orchestrator.execution.model_folder import code_files, model_files
from orchestrator.planning.own_inputs import own_inputs, redirect
from orchestrator.planning.plan import Plan
from orchestrator.planning.trials import Trial
from orchestrator.report.folder import report_files
from orchestrator.resources.provenance import provenance
from orchestrator.results.layout import (
    EXPERIMENT_FILE,
    REPORT_FILE,
    RESULTS_FILE,
    baseline_folder,
    is_of_report,
    is_result,
    trial_folder,
)
from orchestrator.results.run_folder import RunFolder
from orchestrator.results.schema import Metrics, Results
from orchestrator.stages.score import Score
from orchestrator.storage.formats import METRICS, PROVENANCE
from orchestrator.storage.history import move_to_history, moved_inputs
from orchestrator.storage.owned import Content, OwnedFolder
from orchestrator.storage.store import Store


def publish(plan: Plan, results: Results) -> None:
    run = RunFolder(plan.store, plan.experiment.name)
    with run.writing(report_files) as folder:
        for split, score in plan.trials[0].scores.items():
            rule = results.test_sets[split.removeprefix("tests.")].first_scored
            record_first_scoring(plan.store, score.split.folder, rule)
        _redirect(plan, results, moved_inputs(plan.store, run.name))  # since the plan was made
        wanted = _files(plan, results)
        if _make_room(folder, run.stored_results(), plan, results, wanted):
            wanted = _files(plan, results)
        versions = _provenance(folder, wanted)
        wanted[EXPERIMENT_FILE] = _experiment_file(plan.study.written(), versions)
        wanted[RESULTS_FILE] = Content.json(results.to_json())
        if plan.store.checksum(folder.path(RESULTS_FILE)) != wanted[RESULTS_FILE].checksum:
            folder.update({}, is_of_report)  # it must never stand beside other results than its own
            folder.disown_if_edited(RESULTS_FILE)
        folder.update(wanted, lambda name: not is_of_report(name))
        _forget_unused_inputs(folder, plan)
        if REPORT_FILE not in folder.record.files:
            folder.update(report_files(run), is_of_report)


def _make_room(
    folder: OwnedFolder,
    earlier: Results | None,
    plan: Plan,
    results: Results,
    wanted: dict[str, Content],
) -> bool:
    """Move the earlier results to history if any would be lost. True if an input went with them."""
    record = folder.record
    _forget_unused_inputs(folder, plan)
    inputs = [path for path in own_inputs(plan.study) if replacing.files_of(folder, path)]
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
        for trial, result in zip(plan.trials, results.trials, strict=True):
            result.params = trial.params()


def _forget_unused_inputs(folder: OwnedFolder, plan: Plan) -> None:
    if moved := folder.record.inputs:
        paths = own_inputs(plan.study)
        folder.record.inputs = {path: new for path, new in moved.items() if new in paths}
        folder.save()


def _files(plan: Plan, results: Results) -> dict[str, Content]:
    store, files = plan.store, dict[str, Content]()
    codes = [metric.code for metric in plan.inputs.metrics]
    for system in (trial.system for trial in plan.trials):
        codes += [system.model.code, system.builder.code if system.builder else None]
    for code in filter(None, codes):
        files |= code_files(code, f"code/{code.name}-{code.digest[:12]}")
    for trial, result in zip(plan.trials, results.trials, strict=True):
        folder = trial_folder(trial.name)
        files[f"{folder}/config.yaml"] = _experiment_file(_alone(trial), PROVENANCE.stamped({}))
        model = model_files(store, trial, result, results)
        files |= {f"{folder}/model/{name}": content for name, content in model.items()}
        scored = {f"tests.{name}": own for name, own in result.tests.items()}
        files |= _scores(store, folder, trial.scores, scored | {"test": result.metrics})
    for name, scores in plan.baselines.items():
        further = results.test_baselines.items()
        scored = {f"tests.{test}": own.get(name, {}) for test, own in further}
        scored["test"] = results.baselines.get(name, {})
        files |= _scores(store, baseline_folder(name), scores, scored)
    return files


def _alone(trial: Trial) -> dict[str, Any]:
    """Build an experiment file that runs this trial and no other."""
    document = shown(trial.configured)
    del document["sweep"]
    for section in "graph", "model":
        document[section]["options"] = trial.options(section)
    document["evaluate"]["reference"] = None
    return document | {"name": f"{document['name']}-alone"}


def _scores(
    store: Store, system: str, scores: dict[str, Score], metrics: dict[str, Metrics]
) -> dict[str, Content]:
    """Collect the files of each split on which a system has metrics."""
    files: dict[str, Content] = {}
    for split, score in scores.items():
        if metrics.get(split):
            folder = system if split == "test" else f"{system}/{split.replace('.', '/', 1)}"
            own = _scored_split(store, score, metrics[split])
            files |= {f"{folder}/{name}": content for name, content in own.items()}
    return files


def _scored_split(store: Store, score: Score, metrics: Metrics) -> dict[str, Content]:
    def values() -> Iterator[dict[str, Any]]:
        rows = (row for batch in score.values(store).to_batches() for row in batch.to_pylist())
        for prediction, row in zip(score.predictions.rows(store), rows, strict=True):
            yield {"id": prediction["id"]} | row

    about = {"signature": signature(score.metrics, score.protocol), "fingerprint": score.key}
    return {
        "predictions.jsonl": Content.streamed(lambda: _lines(score.predictions.rows(store))),
        "scores.jsonl": Content.streamed(lambda: _lines(values())),
        "metrics.json": Content.json(metrics | about | METRICS.stamped({})),
    }


def _provenance(folder: OwnedFolder, wanted: dict[str, Content]) -> dict[str, Any]:
    """Find the versions to record. A run that adds no result keeps those of the run that did."""
    known = set(folder.record.files.values())
    if all(content.checksum in known for name, content in wanted.items() if is_result(name)):
        with suppress(yaml.YAMLError, KeyError, TypeError):
            earlier = folder.store.read(folder.path(EXPERIMENT_FILE)) or b""
            return {**yaml.safe_load(earlier)["provenance"]}
    return provenance()


def _lines(rows: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    return (f"{json.dumps(row)}\n".encode() for row in rows)


def _experiment_file(settings: dict[str, Any], versions: dict[str, Any]) -> Content:
    """Write the settings with the storage repeated, to show whether the user has changed it."""
    document = settings | {"provenance": versions | {"storage": settings["storage"]}}
    return Content.of(yaml.safe_dump(document, sort_keys=False, allow_unicode=True).encode())
