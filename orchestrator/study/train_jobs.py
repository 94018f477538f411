"""Turn trainings into jobs for an executor, and report the progress of those jobs."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from orchestrator.evaluation.labels import duration
from orchestrator.machine.hardware import Machine
from orchestrator.stages.predict import Decode
from orchestrator.stages.score import Score
from orchestrator.stages.stage import Job
from orchestrator.stages.train_job import TrainJob, TrainStage
from orchestrator.store.cache_store import Store
from orchestrator.study.callbacks import Callback, Progress
from orchestrator.study.forecast.stage_costs import Costs
from orchestrator.study.trials import Trial

SETTLING_SECONDS = 20  # the first steps are the slowest, since they allocate all the memory


def training_waves(stages: Sequence[TrainStage]) -> list[list[TrainStage]]:
    """Group trainings so that each comes after its base, and after any that it can go on from."""
    bases = {dependency.key for stage in stages for dependency in stage.inputs()}
    waves, on_trunk = defaultdict[int, list[TrainStage]](list), Counter[str | None]()
    wave_of = {}
    for stage in sorted(stages, key=lambda s: (s.settings.steps or 0, s.settings.epochs or 0)):
        wave_of[stage.key] = -1 if stage.key in bases else on_trunk[stage.trunk_dir]
        on_trunk[stage.trunk_dir] += bool(stage.trunk_dir) and stage.key not in bases
    for stage in stages:
        waves[wave_of[stage.key]].append(stage)
    return [waves[number] for number in sorted(waves)]


def evaluation_jobs(
    trainings: Sequence[TrainStage], scores: Sequence[Score], store: Store
) -> tuple[dict[str, list[Job]], list[Job]]:
    """Split scoring into the jobs that wait for a training, by its key, and those that do not.

    A model of `evaluate.systems` is in neither, since it needs a pool's resources.
    """
    after_training, available = {stage.key: list[Job]() for stage in trainings}, list[Job]()
    for score in scores:
        predict = score.predictions
        stages = [score] if predict.in_driver else score.stages
        if isinstance(predict, Decode) and predict.train.key in after_training:
            after_training[predict.train.key] += [Job(stages, n) for n in score.shards(store)]
        elif predict.train.done(store) if isinstance(predict, Decode) else not predict.neural:
            missing = sorted({shard for stage in score.stages for shard in stage.missing(store)})
            available += [Job(stages, shard) for shard in missing]
    return after_training, available


def train_jobs(
    stages: Sequence[TrainStage], trials: Sequence[Trial], default_name: str, store: Store
) -> list[TrainJob]:
    """Make the jobs seed by seed, so that early results have every variant."""
    if not trials:
        return [TrainJob(stage, default_name, {}) for stage in stages]
    trials = [*trials, *filter(None, [trials[0].base])]
    trial_of = {trial.train.key: trial for trial in reversed(trials)}
    seeds = list(dict.fromkeys(trial.train.seed for trial in trials))
    sweep_keys = [key for key, trial in trial_of.items() if trial.train.asha]
    # The workers may have a GPU where the driver has none, or the other way round.
    on_cpu, on_gpu = (Costs(store, replace(Machine.here(), gpus=gpus)) for gpus in (0, 1))
    ordered = sorted(
        (trial_of[stage.key] for stage in stages),
        key=lambda trial: (not trial.train.is_frozen_whole, seeds.index(trial.train.seed)),
    )
    return [
        TrainJob(
            trial.train,
            trial.name,
            trial.params(),
            sweep_keys=sweep_keys,
            cpu_worker_memory=on_cpu.worker_memory(trial.train),
            gpu_worker_memory=on_gpu.worker_memory(trial.train),
            core_seconds=on_cpu.core_seconds(trial.train),
        )
        for trial in ordered
    ]


class TrainingProgress:
    """Reads the workers' records, and reports the trial, its step and loss, and the time left."""

    def __init__(self, store: Store, jobs: Sequence[TrainJob], callbacks: Callback) -> None:
        self.store, self.jobs, self.callbacks = store, jobs, callbacks
        self.ended: set[int] = set()
        self.resumed: dict[int, float] = {}  # the share of each job that a checkpoint held
        self.first_step: tuple[float, float] | None = None  # its time, and the jobs done by then
        self.text = "starting"

    def show(self) -> None:
        running = self._read_running()
        shares = [record["step"] / max(record["steps"], 1) for record in running.values()]
        done, trial = len(self.ended) + sum(shares), None
        if running:
            index, record = next(iter(running.items()))
            label = self._label(index, len(running))
            self.text = f"{label}: {_steps_text(record, 'step {step} of {steps}')}"
            if losses := record["curves"].get("loss"):
                trial = self.jobs[index].name
                self.text += f", loss {losses[-1][1]:.2f}. {self._time_left(index, record, done)}"
        total = len(self.jobs) * 1.001  # the bar stays open while the last workers evaluate
        self.callbacks.on_progress(Progress("train", done, total, self.text, trial))

    def _read_running(self) -> dict[int, dict[str, Any]]:
        """Read the record of each job that is under way, and note those that have ended."""
        store, running = self.store, {}
        for index, job in enumerate(self.jobs):
            if index in self.ended or not (record := job.stage.record(store)):
                continue
            self.resumed.setdefault(index, (record["first_step"] - 1) / max(record["steps"], 1))
            is_done = job.stage.done(store)
            if is_done or "error" in record or job.stage.stopped(store):
                self.ended.add(index)
                self.text = f"{self._label(index)}: {_steps_text(record, 'ended at step {step}')}"
                if is_done and job.evaluation:
                    self.text += ", now scoring it"
            else:
                running[index] = record
        return running

    def _time_left(self, index: int, record: Mapping[str, Any], done: float) -> str:
        seconds = record["seconds"] / record["step"] * (record["steps"] - record["step"])
        text = f"{duration(seconds)} left for this trial"
        if index < len(self.jobs) - 1 and (for_all := self._seconds_for_all(done)):
            text += f", and {duration(max(for_all, seconds))} for all {len(self.jobs)}"
        return text

    def _seconds_for_all(self, done: float) -> float | None:
        """Project the pace since the first step, before which the workers were only starting."""
        now, trained = time.monotonic(), done - sum(self.resumed.values())
        started, before = self.first_step = self.first_step or (now, trained)
        if now - started < SETTLING_SECONDS or trained - before <= 0.05:
            return None
        return (now - started) / (trained - before) * (len(self.jobs) - done)

    def _label(self, index: int, running: int = 1) -> str:
        at_once = f", {running} at once" if running > 1 else ""
        return f"{self.jobs[index].name} (trial {index + 1} of {len(self.jobs)}{at_once})"


def _steps_text(record: Mapping[str, Any], template: str) -> str:
    """Say how far a training is, unless its model is frozen whole or only prompted."""
    return template.format_map(record) if record["steps"] else "nothing to train"
