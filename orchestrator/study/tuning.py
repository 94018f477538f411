"""Run the searches of `sweep.tune`, with Optuna's TPE sampler and ASHA.

Candidates come in waves of 1, 1, 2, 4 and then 8. Each is suggested, and judged by ASHA, from
earlier waves alone. So a search makes the same choice on any cluster, after any kill, and as the
start of a longer one.
"""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from nets.training.schedule import step_count
from orchestrator.config.sweep import Range
from orchestrator.errors import StageError
from orchestrator.evaluation.results.schema import Candidate
from orchestrator.stages.asha import Asha, Curve
from orchestrator.stages.stage import with_inputs
from orchestrator.stages.train_job import validation_curve
from orchestrator.study.data_view import DataView
from orchestrator.study.resolved_study import ResolvedStudy
from orchestrator.study.runner import StageRunner
from orchestrator.study.searches import (
    Best,
    Search,
    Space,
    configured,
    find_searches,
    stored_best,
    tuned_runs,
)
from orchestrator.study.trials import Trial

WIDEST_WAVE = 8
RANDOM_STARTS = 4
_REDRAWS = 20


def tune(study: ResolvedStudy, data: DataView, runner: StageRunner) -> Best:
    """Finish each variant's search, and return the settings that they choose."""
    if not (searches := find_searches(study, data)):
        return {}
    runner.lease.add(search.folder for search in searches)
    samplers = [
        (search, Sampler(search.space, search.run.experiment.seed))
        for search in searches
        if len(search.stored()) < search.size
    ]
    for wave in _waves(max((search.size for search, _ in samplers), default=0)):
        _run_wave(samplers, wave, runner)
    for search in searches:
        if not search.result():
            raise StageError(
                f"every candidate of {search.variants[0]} diverged. Lower the learning rates in "
                "sweep.tune.space."
            )
    best = stored_best(searches)
    runner.parse(data.parsing_stages(run for _, run in tuned_runs(study, best)))
    return best


class Sampler:
    """Suggests settings that have not been tried. It minimises the values that it is told."""

    def __init__(self, space: Space, seed: int) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self.space, self.seed = space, seed
        self.distributions = {key: _distribution(values) for key, values in space.items()}
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_STARTS)
        self.study = optuna.create_study(sampler=sampler, direction="minimize")
        self.asked: dict[tuple[Any, ...], optuna.Trial | None] = {}

    def ask(self) -> dict[str, Any]:
        for _ in range(_REDRAWS):
            trial = self.study.ask(self.distributions)
            point = tuple(
                values.rounded(trial.params[key])
                if isinstance(values, Range)
                else trial.params[key]
                for key, values in self.space.items()
            )
            if point not in self.asked:
                self.asked[point] = trial
                return dict(zip(self.space, point, strict=True))
            self._finish(trial, None)
        # Only a small space of lists and whole numbers gets here.
        points = product(*map(_choices, self.space.values()))
        point = random.Random(self.seed).choice([p for p in points if p not in self.asked])
        self.asked[point] = None
        return dict(zip(self.space, point, strict=True))

    def adopt(self, settings: Mapping[str, Any]) -> None:
        """Count stored settings as asked for."""
        self.asked.setdefault(self._point(settings), None)

    def tell(self, settings: Mapping[str, Any], value: float | None) -> None:
        """Report a candidate's value, or None if it was stopped or diverged."""
        if trial := self.asked[self._point(settings)]:
            self._finish(trial, value, is_pruned=value is None)

    def _finish(self, trial: Any, value: float | None, *, is_pruned: bool = False) -> None:
        """End one of Optuna's trials. It avoids a pruned one's region, and ignores a failed one."""
        from optuna.trial import TrialState

        without_value = TrialState.PRUNED if is_pruned else TrialState.FAIL
        self.study.tell(trial, value, without_value if value is None else TrialState.COMPLETE)

    def _point(self, settings: Mapping[str, Any]) -> tuple[Any, ...]:
        return tuple(settings[key] for key in self.space)


def _waves(candidates: int) -> Iterator[range]:
    start = 0
    while start < candidates:
        wave = range(start, start + min(max(start, 1), WIDEST_WAVE))
        yield wave
        start = wave.stop


def _run_wave(samplers: list[tuple[Search, Sampler]], wave: range, runner: StageRunner) -> None:
    new = []
    for search, sampler in samplers:
        stored = search.stored()
        rivals = [record["curve"] for record in stored[: wave.start]]
        for index in range(wave.start, min(wave.stop, search.size)):
            settings = sampler.ask()
            if index < len(stored):
                # What is stored counts, even if another version of Optuna suggests otherwise.
                sampler.adopt(stored[index]["settings"])
            else:
                runner.parse(search.data.parsing_stages([configured(search.run, settings)]))
                new.append((search, index, settings, _candidate(search, index, settings, rivals)))
    trials = [trial for *_, trial in new]
    runner.execute(with_inputs(s for t in trials for s in (t.train, *t.scores.values())), trials)
    for search, index, settings, trial in new:
        search.save(index, *_outcome(search, settings, trial, runner))
    for search, sampler in samplers:
        for record in search.stored()[wave.start : wave.stop]:
            sampler.tell(record["settings"], record["value"] and search.sign * record["value"])
    runner.forget_failures()


def _candidate(search: Search, index: int, settings: dict[str, Any], rivals: list[Curve]) -> Trial:
    trial, rungs = search.trial(settings), search.run.experiment.sweep.asha
    if not search.has_grace_steps:
        steps = step_count(trial.train.settings, trial.train.example_count(search.study.store))
        rungs = replace(rungs, grace_steps=max(math.ceil(steps / 4), 1))
    trial = trial.with_train(replace(trial.train, asha=Asha(rungs, rivals)))
    return replace(trial, name=f"{search.variants[0]}, candidate {index + 1} of {search.size}")


def _outcome(
    search: Search, settings: dict[str, Any], trial: Trial, runner: StageRunner
) -> tuple[Candidate, Curve]:
    """Judge a candidate by its curve alone, since a stored model may have trained past its stop."""
    store, train = runner.store, trial.train
    assert train.asha
    record = train.record(store) or {}
    curve = validation_curve(record)
    if stop := train.asha.stop_step([point for point in curve if point[0] < record["steps"]]):
        return Candidate(settings, "stopped", None), [point for point in curve if point[0] <= stop]
    if "error" in record:
        return Candidate(settings, "diverged", None), curve
    for stage in train, *trial.scores.values():
        if stage.key in runner.failures:  # which says more of the machine than of the settings
            raise StageError(f"{trial.name}: {runner.failures[stage.key][1]}")
    score = trial.scores.get("validation")
    if not (curve or (score and train.is_frozen_whole)):
        raise StageError(f"{trial.name} took no steps, so there is nothing to tune.")
    value = min((loss for _, loss in curve), default=None)
    if score:
        value = float(score.values(store)[search.objective].to_numpy().mean())
    return Candidate(settings, "done", value), curve


def _distribution(values: list[Any] | Range) -> Any:
    from optuna import distributions

    if isinstance(values, list):
        return distributions.CategoricalDistribution(values)
    if values.whole:
        return distributions.IntDistribution(int(values.low), int(values.high), log=values.log)
    return distributions.FloatDistribution(values.low, values.high, log=values.log)


def _choices(values: list[Any] | Range) -> Sequence[Any]:
    if isinstance(values, list):
        return values
    if values.whole:
        return range(int(values.low), int(values.high) + 1)
    return [values.low, values.high]
