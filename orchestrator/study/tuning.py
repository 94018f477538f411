"""Carrying out the searches of `sweep.tune`.

Candidates come in waves of 1, 1, 2, 4 and then 8. Each is suggested, and judged by ASHA, from
earlier waves alone. So a search gives the same choice on any cluster, after any kill, and as the
start of a longer one.
"""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from nets.training.schedule import step_count
from orchestrator.errors import StageError
from orchestrator.evaluation.results.schema import Candidate
from orchestrator.stages.stage import with_inputs
from orchestrator.study.runner import StageRunner
from orchestrator.study.searches import Search
from orchestrator.study.trials import Trial

if TYPE_CHECKING:
    from orchestrator.study.searcher import Searcher

WIDEST_WAVE = 8


def run_searches(searches: list[Search], runner: StageRunner) -> None:
    store, start = runner.store, 0
    if unfinished := [own for own in searches if len(own.stored(store)) < own.size]:
        from orchestrator.study.searcher import Searcher

        searchers = [(own, Searcher(own.space, own.run.experiment.seed)) for own in unfinished]
        while start < max(own.size for own in unfinished):
            wave = range(start, start := start + min(max(start, 1), WIDEST_WAVE))
            _run_wave(searchers, wave, runner)
    for search in searches:
        if not search.result(store):
            raise StageError(
                f"every candidate of {search.variants[0]} diverged. Lower the learning rates in "
                "sweep.tune.space."
            )


def _run_wave(searchers: list[tuple[Search, "Searcher"]], wave: range, runner: StageRunner) -> None:
    store, new = runner.store, []
    for search, searcher in searchers:
        stored = search.stored(store)
        for number in range(wave.start, min(wave.stop, search.size)):
            settings = searcher.ask()
            if number < len(stored):
                # What is stored counts, even if another version of Optuna would suggest otherwise.
                searcher.adopt(stored[number]["settings"])
            else:
                curves = [own["curve"] for own in stored[: wave.start]]
                new.append(
                    (search, number, settings, _candidate(search, number, settings, curves, runner))
                )
    trials = [trial for *_, trial in new]
    runner.run(with_inputs(s for t in trials for s in (t.train, *t.scores.values())), trials=trials)
    for search, number, settings, trial in new:
        search.save(store, number, *_outcome(search, settings, trial, runner))
    for search, searcher in searchers:
        for own in search.stored(store)[wave.start : wave.stop]:
            searcher.tell(own["settings"], own["value"] and search.sign * own["value"])
    runner.forget_failures()


def _candidate(
    search: Search, number: int, settings: dict[str, Any], curves: list[Any], runner: StageRunner
) -> Trial:
    from orchestrator.study.searcher import Rungs

    trial, asha = search.trial(settings), search.run.experiment.sweep.asha
    steps = step_count(trial.train.settings, trial.train.example_count(runner.store))
    grace = asha.grace_steps if search.asha else math.ceil(steps / 4)
    trial = search.trial(settings, Rungs(max(grace, 1), asha.reduction_factor, curves))
    name = f"{search.variants[0]}, candidate {number + 1} of {search.size}"
    return replace(trial, name=name)


def _outcome(
    search: Search, settings: dict[str, Any], trial: Trial, runner: StageRunner
) -> tuple[Candidate, list[Any]]:
    """Judge a candidate by its curve alone, for a stored model may have trained past its stop."""
    store, train = runner.store, trial.train
    record = train.record(store) or {}
    curve = record.get("curves", {}).get("validation_loss", [])
    if stop := train.stop_step(record):
        return Candidate(settings, "stopped", None), [own for own in curve if own[0] <= stop]
    if "error" in record:
        return Candidate(settings, "diverged", None), curve
    for stage in train, *trial.scores.values():
        if stage.key in runner.failures:  # which says more of the machine than of the settings
            raise StageError(f"{trial.name}: {runner.failures[stage.key][1]}")
    if not curve:
        raise StageError(f"{trial.name} took no steps, so there is nothing to tune.")
    value = min(loss for _, loss in curve)
    if score := trial.scores.get("validation"):
        value = float(score.values(store)[search.objective].to_numpy().mean())
    return Candidate(settings, "done", value), curve
