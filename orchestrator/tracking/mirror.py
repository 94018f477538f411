"""Mirror the store into MLflow: a parent run for the latest results, and a child per trial.

When results move to history, their parent is renamed after that folder, and keeps the trials that
the new results lack. The store is the source of truth, so a run that missed MLflow is made good
by the next.
"""

import re
from contextlib import closing
from functools import partial
from itertools import product
from statistics import fmean, stdev
from typing import Any

from orchestrator.evaluation.labels import quality_metrics
from orchestrator.evaluation.results.run_folder import RunFolder
from orchestrator.evaluation.results.schema import Results, TrialResult
from orchestrator.evaluation.rule.main_comparisons import comparisons_on
from orchestrator.evaluation.stored_results import current_results
from orchestrator.evaluation.trial_groups import headline_metric, systems
from orchestrator.evaluation.wording.verdict import headline
from orchestrator.stages.train import Train
from orchestrator.stages.train_job import training_record
from orchestrator.store.cache_store import Store
from orchestrator.store.history import HISTORY, last_number
from orchestrator.store.results_layout import (
    EXPERIMENT_FILE,
    REPORT_FILE,
    RESULTS_FILE,
    trial_folder,
)
from orchestrator.study.plan import Plan
from orchestrator.tracking.lineage import datasets, effective_settings, version_tags
from orchestrator.tracking.outbox import TrackedTrial, Update, results_key, unsent_updates
from orchestrator.tracking.pyfunc import model_files
from orchestrator.tracking.runs import PARENT, MlflowExperiment, Outcome, Run
from orchestrator.tracking.tracker import MlflowTracker
from orchestrator.tracking.trials_view import save_view

_TRIAL_FILES = ("config.yaml", "metrics.json", "predictions.jsonl")
_PARENT_FILES = (EXPERIMENT_FILE, RESULTS_FILE, REPORT_FILE)
_EARLIER = "earlier"  # the label of a run that no folder of results holds


def follow(plan: Plan, runs: MlflowExperiment) -> None:
    """Send the curves of the trainings that are under way."""
    store, parent = plan.store, _parent(runs)
    parent.open()
    for trial in plan.all_trials:
        existing = runs.runs.get(trial.key)
        if existing and existing.status == "FINISHED":
            continue
        if record := trial.train.record(store):
            tags = _tags(parent, trial.cells[0].variant, trial.role)
            run = existing or runs.run(trial.key, trial.name, tags, trial.params())
            if not (run.mirrored and trial.train.done(store)):
                run.open()
                run.extend(_curves(record))


def update_of(plan: Plan, results: Results) -> Update:
    """Describe the trials of these results, which are those of `plan`."""
    trials = [
        TrackedTrial(
            trial.key,
            trial.name,
            trial.train.key,
            effective_settings(trial, plan.store),
            datasets(trial),
            model_files(plan, trial) if result.status == "done" and trial.scores else {},
        )
        for trial, result in zip(plan.all_trials, results.all_trials, strict=True)
    ]
    return Update(results.name, results_key(results), version_tags(plan), trials)


def send(update: Update, results: Results, runs: MlflowExperiment) -> None:
    """Send the results as they have been published, be they complete or not."""
    runs.refresh()  # publishing may have called for a new parent
    root, parent = update.name, _parent(runs)
    for trial, result in zip(update.trials, results.all_trials, strict=True):
        files = [f"{root}/{trial_folder(trial.name)}/{file}" for file in _TRIAL_FILES]
        outcome = Outcome(
            result.status, _metrics(result), files, result.error, result, written=trial.model
        )
        tags = _tags(parent, result.cells[0].variant, result.role)
        if not (run := runs.run(trial.key, trial.name, tags, result.params)).has_ended(outcome):
            run.log_lineage(update.versions, trial.settings, trial.datasets)
            run.extend(_curves(training_record(runs.store, Train.product, trial.train_key) or {}))
            run.end(outcome)
    save_view(runs, results, parent.id)
    if results.complete:
        parent.end(parent_outcome(root, results))
        _retire_others(runs, parent)
    else:
        parent.send(parent_outcome(root, results))
    update.discard(runs.store)


def send_early(plan: Plan, update: Update, results: Results, runs: MlflowExperiment) -> None:
    """Send the results so far, and the curves of the rest of `plan`."""
    send(update, results, runs)
    follow(plan, runs)
    _retire_others(runs, _parent(runs))


def catch_up(store: Store) -> None:
    """Finish each update of the storage's own database that was cut off."""
    for update, results in unsent_updates(store):
        with closing(MlflowTracker(store, update.name, None)) as tracker:
            tracker.conclude(partial(send, update, results))


def _retire_others(runs: MlflowExperiment, parent: Run) -> None:
    """Label each run that is not of the latest results, and take it from under their parent."""
    name, others = runs.name, runs.others()
    folders: dict[str, str] = {}  # of each earlier parent
    for run in others:
        if run.identity.startswith("parent"):
            folder = f"{HISTORY}/{int(run.identity.partition('/')[2] or 0) + 1}"
            if (earlier := RunFolder(runs.store, f"{name}/{folder}")).stored_results():
                folders[run.id] = folder
                if run.is_latest:
                    run.end(parent_outcome(earlier.name, current_results(earlier)))
    labelled = set()
    for run in others:  # newest first, so of namesakes the one that was published comes first
        if run.is_latest or run.parent == parent.id:
            position = run.parent, run.name
            published = run.mirrored and position not in labelled
            if published and (home := folders.get(run.parent or run.id)):
                labelled.add(position)
                run.retire(home)
            else:
                strays = run.parent and runs.run(_EARLIER, f"{name} ({_EARLIER})", {}, {}, _EARLIER)
                run.retire(f"{_EARLIER} {run.id[:6]}", strays.id if strays else None)
    if strays := runs.runs.get(_EARLIER):
        strays.end(Outcome("done", {}))


def parent_outcome(folder: str, results: Results) -> Outcome:
    failed = any(trial.status == "failed" for trial in results.trials)
    files = [f"{folder}/{file}" for file in _PARENT_FILES]
    verdict, metrics = headline(results), _flat(results.baselines) | _findings(results)
    note = "\n\n".join([verdict.text, *(caution.text for caution in results.cautions)])
    tags = {
        "verdict": verdict.text,
        "outcome": verdict.outcome,
        "cautions": "\n".join(f"{c.kind}: {c.text}" for c in results.cautions) or "none",
        "mlflow.note.content": re.sub(r"[\\`*_\[\]<>|&~$#!]", r"\\\g<0>", note),
    }
    return Outcome("failed" if failed else "done", metrics, files, content=results, tags=tags)


def _findings(results: Results) -> dict[str, float]:
    """Name each system's mean and spread over seeds, and each comparison on the primary metric."""
    metrics = {}
    for group, metric in product(
        systems(results) if results.complete else (), quality_metrics(results)
    ):
        if values := group.values(metric):
            metrics[f"mean {metric}/{_label(group.label)}"] = fmean(values)
        if values[1:]:
            metrics[f"sd {metric}/{_label(group.label)}"] = stdev(values)
    for finding in comparisons_on(results, headline_metric(results)):
        parts = {"difference": finding.difference, "low": finding.low, "high": finding.high}
        pair = _label(f"{finding.label} against {finding.against_label}")
        metrics |= {
            f"{part} {finding.metric}/{pair}": value
            for part, value in parts.items()
            if value is not None
        }
    return metrics


def _label(text: str) -> str:
    """Write a system's name in the characters that a metric's name may have."""
    return " ".join(re.sub(r"[^\w.-]|\.(?!\d)", " ", text).split())[:200] or "_"


def _curves(record: dict[str, Any]) -> dict[str, list[tuple[int, float]]]:
    return record.get("curves", {}) | record.get("system", {})


def _parent(runs: MlflowExperiment) -> Run:
    number = last_number(runs.store, runs.name)
    return runs.run(f"parent/{number}" if number else "parent", runs.name, {}, {})


def _tags(parent: Run, variant: str, role: str) -> dict[str, str]:
    return {"variant": variant, "role": role, PARENT: parent.id}


def _metrics(result: TrialResult) -> dict[str, float]:
    groups: dict[str, Any] = {f"tests/{name}": means for name, means in result.tests.items()}
    groups |= {f"data/{split}": counts for split, counts in result.counts.items()}
    if result.training:
        costs = vars(result.training).items()
        groups["training"] = {k: v for k, v in costs if isinstance(v, int | float)}
    return result.metrics | _flat(groups)


def _flat(groups: dict[str, dict[str, float]]) -> dict[str, float]:
    return {f"{group}/{k}": v for group, values in groups.items() for k, v in values.items()}
