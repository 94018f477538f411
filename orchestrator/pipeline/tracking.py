"""Mirroring the store into MLflow: one parent run per experiment, and one child per trial.

The store is the source of truth, so a run that missed MLflow is made good by the next.
"""

from typing import Any

from orchestrator.outputs import trial_folder
from orchestrator.pipeline.ledger import Ledger, Outcome, Run
from orchestrator.planning.plan import Plan
from orchestrator.planning.trials import Trial
from orchestrator.results import Results, TrialResult

_TRIAL_FILES = ("config.yaml", "metrics.json", "predictions.jsonl")
_PARENT_FILES = ("experiment.yaml", "results.json", "report.html")


def follow(plan: Plan, ledger: Ledger) -> None:
    """Send the curves of the trainings that are under way."""
    store = plan.store
    _parent(plan, ledger).open()
    for trial in plan.trials:
        if record := trial.train.record(store):
            run = _child(plan, ledger, trial)
            if not (run.mirrored and trial.train.done(store)):
                run.open()
                run.extend(record["curves"])


def conclude(plan: Plan, results: Results, ledger: Ledger) -> None:
    root, parent = results.name, _parent(plan, ledger)
    for trial, result in zip(plan.trials, results.trials, strict=True):
        files = [f"{root}/{trial_folder(trial.name)}/{file}" for file in _TRIAL_FILES]
        outcome = Outcome(result.status, _metrics(result), files, result.error, result)
        if not (run := _child(plan, ledger, trial)).has_ended(outcome):
            run.extend((trial.train.record(plan.store) or {}).get("curves", {}))
            run.end(outcome)
    failed = any(trial.status == "failed" for trial in results.trials)
    files = [f"{root}/{file}" for file in _PARENT_FILES]
    metrics = _flat(results.baselines)
    parent.end(Outcome("failed" if failed else "done", metrics, files, content=results))
    ledger.end_strays(parent)


def _parent(plan: Plan, ledger: Ledger) -> Run:
    return ledger.run("parent", plan.experiment.name, {}, {})


def _child(plan: Plan, ledger: Ledger, trial: Trial) -> Run:
    tags = {"variant": trial.cells[0].variant, "role": trial.role}
    tags["mlflow.parentRunId"] = _parent(plan, ledger).id
    return ledger.runs.get(trial.key) or ledger.run(trial.key, trial.name, tags, trial.params())


def _metrics(result: TrialResult) -> dict[str, float]:
    groups: dict[str, Any] = {f"tests/{name}": own for name, own in result.tests.items()}
    groups |= {f"data/{split}": counts for split, counts in result.counts.items()}
    if result.training:
        costs = vars(result.training).items()
        groups["training"] = {k: v for k, v in costs if isinstance(v, int | float)}
    return result.metrics | _flat(groups)


def _flat(groups: dict[str, dict[str, float]]) -> dict[str, float]:
    return {f"{group}/{k}": v for group, own in groups.items() for k, v in own.items()}
