"""Plan `train.steps: auto` from what the store has: the steps double until the loss is flat.

Only each cell's first seed is trained at every length, and only validation loss decides. Each loss
has a small record of its own, so the shorter models can be pruned.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from nets.settings import Rate
from orchestrator.config.setting import Setting
from orchestrator.config.sweep import Cell
from orchestrator.config.typed import FIRST_AUTO_STEPS, ResolvedConfig, with_settings
from orchestrator.errors import InputError
from orchestrator.evaluation.losses import doubling_fall
from orchestrator.stages.train import Train
from orchestrator.stages.train_job import validation_curve
from orchestrator.store.cache_store import Store
from orchestrator.study.data_view import DataView
from orchestrator.study.resolved_study import ResolvedStudy
from orchestrator.study.trials import BASE_NAME, Trial, plan_trial


@dataclass
class Doublings:
    """How far the doubling of some trainings has come."""

    steps: int = 0  # at which it ended, or which come next
    # For each training, the (steps, validation loss) of its model at every length so far.
    losses: list[list[tuple[int, float]]] = field(default_factory=list)
    pending: list[Trial] = field(default_factory=list)  # to train next, unless it has ended
    folders: list[str] = field(default_factory=list)  # of the records, in the cache


def stored_doublings(
    runs: Sequence[ResolvedConfig], plan: Callable[[ResolvedConfig], Trial], store: Store
) -> Doublings:
    """Follow the stored losses of these runs, up to the first length that lacks one."""
    most = runs[0].experiment.train.max_steps
    doublings = Doublings(min(FIRST_AUTO_STEPS, most), [[] for _ in runs])
    while True:
        trials = [plan(with_steps(run, doublings.steps)) for run in runs]
        if not all(trial.train.validation for trial in trials):
            raise InputError(f"{runs[0].origin('data')}: train.steps: auto needs data.validation.")
        folders = [_record_folder(trial.train) for trial in trials]
        if len(records := list(filter(None, map(store.entry, folders)))) < len(trials):
            return replace(doublings, pending=trials)
        doublings.folders += folders
        for losses, record in zip(doublings.losses, records, strict=True):
            if record.metadata["loss"] is not None:
                losses.append((doublings.steps, record.metadata["loss"]))
        # A positive control reads the answer, so its loss says nothing of the others' training.
        judged = [
            losses
            for losses, trial in zip(doublings.losses, trials, strict=True)
            if trial.role != "positive" and losses and losses[-1][0] == doublings.steps
        ]
        if doublings.steps == most or all(doubling_fall(curve) == 0 for curve in judged):
            return doublings
        doublings.steps = min(2 * doublings.steps, most)


def record_loss(train: Train, store: Store) -> str:
    """Store a training's lowest validation loss, or none if it diverged. Return the folder."""
    record = train.record(store) or {}
    losses = (loss for _, loss in validation_curve(record))
    lowest = min(losses, default=record.get("validation_loss"))  # the base itself has no curve
    with store.commit(folder := _record_folder(train)) as draft:
        draft.metadata["loss"] = None if "error" in record else lowest
    return folder


def with_steps(run: ResolvedConfig, steps: int) -> ResolvedConfig:
    setting = Setting(("train", "steps"), str(steps), run.origin("train.steps"), Path())
    return with_settings(run, [setting])


def arm_doublings(
    study: ResolvedStudy, data: DataView, runs: Sequence[tuple[Cell, ResolvedConfig]]
) -> Doublings | None:
    """Follow the doubling of each cell's first seed. `runs` are the study's, as tuned."""
    if not runs[0][1].has_auto_steps:
        return None
    seed, base = runs[0][1].experiment.seed, plan_base(study, data)
    firsts = [(cell, run) for cell, run in runs if run.experiment.seed == seed]
    doublings = stored_doublings(
        [run for _, run in firsts], lambda run: plan_trial(study, data, run, base), study.store
    )
    for trial, (cell, _) in zip(doublings.pending, firsts, strict=False):
        trial.cells, trial.name = [cell], f"{cell.variant}, {doublings.steps} steps"
    return doublings


def base_doublings(study: ResolvedStudy, data: DataView) -> Doublings | None:
    if not (study.base and study.base.has_auto_steps):
        return None
    return stored_doublings([study.base], lambda run: _base_trial(study, data, run), study.store)


def plan_base(study: ResolvedStudy, data: DataView) -> Trial | None:
    """Plan the training of `sweep.base`, for as many steps as its doubling has come to."""
    if not study.base:
        return None
    if not (doublings := base_doublings(study, data)):
        return _base_trial(study, data, study.base)
    trial = _base_trial(study, data, with_steps(study.base, doublings.steps))
    return replace(trial, doublings=doublings.losses[0], records=doublings.folders)


def _base_trial(study: ResolvedStudy, data: DataView, run: ResolvedConfig) -> Trial:
    trial, workers = plan_trial(study, data, run), run.given.get(("train", "workers"))
    has_layout = (workers and workers.swept) or trial.train.settings.workers != 1
    train = replace(trial.train, asha=None, spreads=not has_layout)
    has_new_weights = not (train.model.pretrained and train.data.truncation.backbone.has_decoder)
    if not (has_new_weights or train.settings.schedule == "noam"):  # so the arms' rate may change
        train = replace(train, settings=replace(train.settings, new=Rate()))
    return replace(trial, train=train, scores={}, cells=[Cell(BASE_NAME, {})], name=BASE_NAME)


def _record_folder(train: Train) -> str:
    return f"cache/doublings/{train.key}"
