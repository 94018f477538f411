"""Mirroring the store into MLflow: a parent run for the latest results, and a child per trial.

When results move to history, their parent is renamed after that folder, and keeps the trials that
the new results lack. The store is the source of truth, so a run that missed MLflow is made good
by the next.
"""

import re
from itertools import product
from statistics import fmean, stdev
from typing import Any

from orchestrator.analysis.findings import findings
from orchestrator.analysis.groups import headline_metric, systems
from orchestrator.analysis.names import quality_metrics
from orchestrator.analysis.stored import current_results
from orchestrator.analysis.verdict import headline
from orchestrator.planning.plan import Plan
from orchestrator.planning.trials import Trial
from orchestrator.results.layout import EXPERIMENT_FILE, REPORT_FILE, RESULTS_FILE, trial_folder
from orchestrator.results.run_folder import RunFolder
from orchestrator.results.schema import Results, TrialResult
from orchestrator.storage.history import HISTORY, last_number
from orchestrator.tracking.lineage import datasets, effective_settings, version_tags
from orchestrator.tracking.pyfunc import model_files
from orchestrator.tracking.runs import PARENT, MlflowExperiment, Outcome, Run

_TRIAL_FILES = ("config.yaml", "metrics.json", "predictions.jsonl")
_PARENT_FILES = (EXPERIMENT_FILE, RESULTS_FILE, REPORT_FILE)
_EARLIER = "earlier"  # the label of a run that no folder of results holds


def follow(plan: Plan, runs: MlflowExperiment) -> None:
    """Send the curves of the trainings that are under way."""
    store, parent = plan.store, _parent(plan, runs)
    parent.open()
    for trial in plan.trials:
        if record := trial.train.record(store):
            run = _child(runs, parent, trial)
            if not (run.mirrored and trial.train.done(store)):
                run.open()
                run.extend(_curves(record))


def update(plan: Plan, results: Results, runs: MlflowExperiment) -> None:
    """Send the results as they have been published, be they complete or not."""
    runs.runs.clear()  # publishing may have called for a new parent
    root, parent, published = (
        results.name,
        _parent(plan, runs),
        {own.name: own for own in results.trials},
    )
    for trial in (own for own in plan.trials if own.name in published):
        result, record = published[trial.name], trial.train.record(plan.store) or {}
        files = [f"{root}/{trial_folder(trial.name)}/{file}" for file in _TRIAL_FILES]
        model = model_files(plan, trial) if result.status == "done" else {}
        outcome = Outcome(
            result.status, _metrics(result), files, result.error, result, written=model
        )
        if not (run := _child(runs, parent, trial)).has_ended(outcome):
            run.note_once(
                version_tags(plan), effective_settings(trial, plan.store), datasets(trial)
            )
            run.extend(_curves(record))
            run.end(outcome)
    if results.complete:
        parent.end(parent_outcome(root, results))
    else:
        follow(plan, runs)
        parent.send(parent_outcome(root, results))
    _retire_others(plan, runs, parent)


def _retire_others(plan: Plan, runs: MlflowExperiment, parent: Run) -> None:
    """Label each run that is not of the latest results, and take it from under their parent."""
    name, others = plan.experiment.name, runs.others()
    folders: dict[str, str] = {}  # of each earlier parent
    for run in others:
        if run.identity.startswith("parent"):
            folder = f"{HISTORY}/{int(run.identity.partition('/')[2] or 0) + 1}"
            if (earlier := RunFolder(plan.store, f"{name}/{folder}")).stored_results():
                folders[run.id] = folder
                if run.is_latest:
                    run.end(parent_outcome(earlier.name, current_results(earlier)))
    labelled = set()
    for run in others:  # newest first, so of namesakes the one that was published comes first
        if run.is_latest or run.parent == parent.id:
            place = run.parent, run.name
            published = run.mirrored and place not in labelled
            if published and (home := folders.get(run.parent or run.id)):
                labelled.add(place)
                run.retire(home)
            else:
                strays = run.parent and runs.run(_EARLIER, f"{name} ({_EARLIER})", {}, {}, _EARLIER)
                run.retire(f"{_EARLIER} {run.id[:6]}", strays.id if strays else None)
    if strays := runs.runs.get(_EARLIER):
        strays.end(Outcome("done", {}))


def parent_outcome(folder: str, results: Results) -> Outcome:
    failed = any(trial.status == "failed" for trial in results.trials)
    files = [f"{folder}/{file}" for file in _PARENT_FILES]
    said, metrics = headline(results), _flat(results.baselines) | _findings(results)
    note = "\n\n".join([said.text, *(caution.text for caution in results.cautions)])
    tags = {
        "verdict": said.text,
        "outcome": said.outcome,
        "cautions": "\n".join(f"{own.kind}: {own.text}" for own in results.cautions) or "none",
        "mlflow.note.content": re.sub(r"[\\`*_\[\]<>|&~$#!]", r"\\\g<0>", note),
    }
    return Outcome("failed" if failed else "done", metrics, files, content=results, tags=tags)


def _findings(results: Results) -> dict[str, float]:
    """Name each system's mean and spread over seeds, and each comparison on the primary metric."""
    found = {}
    for group, metric in product(
        systems(results) if results.complete else (), quality_metrics(results)
    ):
        if values := group.values(metric):
            found[f"mean {metric}/{_label(group.label)}"] = fmean(values)
        if values[1:]:
            found[f"sd {metric}/{_label(group.label)}"] = stdev(values)
    for each in findings(results, headline_metric(results)):
        parts = {"difference": each.difference, "low": each.low, "high": each.high}
        pair = _label(f"{each.label} against {each.against_label}")
        found |= {
            f"{part} {each.metric}/{pair}": own for part, own in parts.items() if own is not None
        }
    return found


def _label(text: str) -> str:
    """Write a system's name in the characters that a metric's name may have."""
    return " ".join(re.sub(r"[^\w.-]|\.(?!\d)", " ", text).split())[:200] or "_"


def _curves(record: dict[str, Any]) -> dict[str, list[tuple[int, float]]]:
    return record.get("curves", {}) | record.get("system", {})


def _parent(plan: Plan, runs: MlflowExperiment) -> Run:
    number = last_number(plan.store, plan.experiment.name)
    return runs.run(f"parent/{number}" if number else "parent", plan.experiment.name, {}, {})


def _child(runs: MlflowExperiment, parent: Run, trial: Trial) -> Run:
    tags = {"variant": trial.cells[0].variant, "role": trial.role, PARENT: parent.id}
    return runs.runs.get(trial.key) or runs.run(trial.key, trial.name, tags, trial.params())


def _metrics(result: TrialResult) -> dict[str, float]:
    groups: dict[str, Any] = {f"tests/{name}": own for name, own in result.tests.items()}
    groups |= {f"data/{split}": counts for split, counts in result.counts.items()}
    if result.training:
        costs = vars(result.training).items()
        groups["training"] = {k: v for k, v in costs if isinstance(v, int | float)}
    return result.metrics | _flat(groups)


def _flat(groups: dict[str, dict[str, float]]) -> dict[str, float]:
    return {f"{group}/{k}": v for group, own in groups.items() for k, v in own.items()}
