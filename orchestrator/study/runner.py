"""Run the stages that the store lacks on an executor, phase by phase."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from typing import Protocol, Self

from orchestrator.config.secrets import redacted
from orchestrator.errors import InputError
from orchestrator.machine.timers import every
from orchestrator.stages.annotate import Annotate, RetryFailedBlocks
from orchestrator.stages.frozen_states import delete_states
from orchestrator.stages.phases import PHASES, Phase
from orchestrator.stages.predict import Predict
from orchestrator.stages.score import Score
from orchestrator.stages.stage import Job, PoolStage, Stage, with_inputs
from orchestrator.stages.train import Train
from orchestrator.stages.train_job import TrainJob, TrainStage
from orchestrator.store.cache_store import Store
from orchestrator.store.usage import LEASE_SECONDS, Lease
from orchestrator.study.callbacks import Callback, Progress
from orchestrator.study.train_jobs import (
    TrainingProgress,
    evaluation_jobs,
    train_jobs,
    training_waves,
)
from orchestrator.study.trials import Failures, Trial

WATCH_SECONDS = 1.0
SHARDS_WITH_FIRST_TRIAL = 8  # more are worth the seconds that it takes to start a pool


class Executor(Protocol):
    """The place where jobs run."""

    is_local: bool  # whether all work happens on this machine

    def run(self, phase: Phase, jobs: Sequence[Job]) -> Iterator[tuple[Job, Exception | None]]:
        """Run the jobs, and yield each as it ends, with its error if it had one."""

    def train(self, jobs: Sequence[TrainJob], post_trial: Callable[[], None]) -> dict[str, str]:
        """Run the trainings in order, and return the error of each that crashed, by its key.

        A job's evaluation may be left undone. The runner then asks `run` for it.
        """


class StageRunner:
    """Attempts each stage once. A failure holds back what depends on it, and nothing else.

    While it is open, a lease keeps all that it uses from being pruned.
    """

    def __init__(self, store: Store, name: str, executor: Executor, callbacks: Callback) -> None:
        self.store, self.executor, self.callbacks = store, executor, callbacks
        self.lease = Lease(store, name)
        self.failures: Failures = {}
        self._attempted: set[str] = set()
        self._phases_shown: set[Phase] = set()
        self._trained = 0
        self._encoders: set[str] = set()  # frozen ones, whose states are cached for this run
        self._held = ExitStack()

    def __enter__(self) -> Self:
        self._held.enter_context(closing(self.lease))
        self._held.enter_context(every(LEASE_SECONDS / 10, self.lease.renew))
        self._held.callback(lambda: delete_states(self._encoders, self.store))
        return self

    def __exit__(self, *exception: object) -> None:
        self._held.close()

    def execute(
        self, stages: Sequence[Stage], trials: Sequence[Trial] = (), until: Phase = "score"
    ) -> None:
        """Run stages that are in topological order. `trials` name and order their trainings."""
        self.lease.add(folder for stage in stages for folder in stage.folders())
        self._encoders |= {s.states_key for s in stages if isinstance(s, Train) and s.states_key}
        for phase in PHASES[: PHASES.index(until) + 1]:
            new = [s for s in stages if s.phase == phase and s.key not in self._attempted]
            ready = [stage for stage in new if self._is_ready(stage)]
            if trainings := [stage for stage in ready if isinstance(stage, TrainStage)]:
                scores = [s for s in stages if isinstance(s, Score) and until == "score"]
                for wave in training_waves(trainings):
                    self._train([stage for stage in wave if self._is_ready(stage)], trials, scores)
            elif ready:
                self._run_pool(phase, [stage for stage in ready if isinstance(stage, PoolStage)])
            self._attempted |= {stage.key for stage in new}
            self._pack(ready)

    def parse(self, stages: Sequence[Annotate]) -> None:
        """Parse, and then retry each failed block once, with no other work under way."""
        stages = [stage for stage in stages if stage.key not in self._attempted]
        self.execute(stages, until="annotate")
        families = defaultdict(list)
        for stage in stages:
            if stage.key not in self.failures:
                families[stage.family].append(stage)
        jobs = [
            Job([retry], shard, alone=True)
            for retry in map(RetryFailedBlocks, families.values())
            for shard in retry.missing(self.store)
        ]
        for _, error in self._run_jobs("annotate", jobs, "shards with unparsed blocks"):
            if error:  # the blocks stay unparsed, and the run goes on without them
                warning = redacted(f"Unparsed blocks could not be tried again: {error}")
                logging.getLogger("bassline").warning(warning)

    def run_in_driver(self, stages: Sequence[Stage]) -> None:
        """Read users' predictions, graphs and columns now, so that a fault in them shows early."""
        for stage in (s for s in stages if isinstance(s, PoolStage) and s.in_driver):
            if self._is_ready(stage) and stage.missing(self.store):
                stage.compute(self.store, 0)

    def forget_failures(self) -> None:
        """Let later calls attempt again what was stopped or failed."""
        self._attempted -= self.failures.keys()
        self.failures.clear()

    def release_unused(self, used_folders: Iterable[str]) -> None:
        """Let pruning take whatever else the experiment had claimed in the cache."""
        self.lease.keep_only(used_folders)

    def _is_ready(self, stage: Stage) -> bool:
        """Check that no input has failed, and else let the stage inherit that failure."""
        for dependency in stage.inputs():
            if dependency.key in self.failures:
                self.failures[stage.key] = self.failures[dependency.key]
        return stage.key not in self.failures

    def _run_pool(self, phase: Phase, stages: list[PoolStage]) -> None:
        grouped = defaultdict(list)
        for stage in stages:
            if (missing := stage.missing(self.store)) and self.executor.is_local:
                stage.fetch()
            for shard in missing:
                grouped[stage.group, shard].append(stage)
        jobs = [Job(group, shard) for (_, shard), group in grouped.items()]
        if not jobs and phase not in self._phases_shown:
            self.callbacks.on_progress(Progress(phase, 1, 1, "cached"))
        self._phases_shown.add(phase)
        for job, error in self._run_jobs(phase, jobs, "splits" if phase == "read" else "shards"):
            if isinstance(error, InputError):
                raise error
            if error:
                why = redacted(f"{phase}: {error}")
                self.failures |= {stage.key: ("failed", why) for stage in job.stages}

    def _run_jobs(
        self, phase: Phase, jobs: list[Job], unit: str
    ) -> Iterator[tuple[Job, Exception | None]]:
        if not jobs:  # the executor would start Ray
            return
        total = len(jobs)
        self.callbacks.on_progress(Progress(phase, 0, total, f"0/{total} {unit}"))
        for done, outcome in enumerate(self.executor.run(phase, jobs), start=1):
            yield outcome
            self.callbacks.on_progress(Progress(phase, done, total, f"{done}/{total} {unit}"))
        self.store.refresh({stage.folder for job in jobs for stage in job.stages})

    def _train(
        self, stages: list[TrainStage], trials: Sequence[Trial], scores: list[Score]
    ) -> None:
        store, callbacks, crashes = self.store, self.callbacks, {}
        missing = [stage for stage in stages if not stage.done(store) and not stage.stopped(store)]
        if missing:
            for stage in missing:
                stage.reset_progress(store)
            jobs = train_jobs(missing, trials, self.lease.experiment, store)
            jobs = self._with_evaluation(jobs, scores)
            unfinished = {
                stage.folder: stage
                for stage in with_inputs([*missing, *scores])
                if stage.phase in ("train", "decode", "score")
            }

            def post_trial() -> None:
                self._take_finished(unfinished)
                callbacks.post_trial()

            progress = TrainingProgress(store, jobs, callbacks)
            with (
                every(WATCH_SECONDS, progress.show),
                every(WATCH_SECONDS, callbacks.during_training),
            ):
                crashes = self.executor.train(jobs, post_trial)
            store.refresh(unfinished)
            self._phases_shown |= {"decode", "score"}  # or the workers' share would show as cached
        self._trained += len(missing)
        text = f"{self._trained}/{self._trained} models" if self._trained else "cached"
        callbacks.on_progress(Progress("train", 1, 1, text))
        for stage in stages:
            if not stage.done(store):
                self._record_failure(stage, crashes.get(stage.key, "no model was saved"))

    def _with_evaluation(self, jobs: list[TrainJob], scores: list[Score]) -> list[TrainJob]:
        """Give each job the decoding and scoring of its model.

        The baselines, and models that are trained already, belong in the first early results. If
        they are few, the first job takes them too. Otherwise a pool runs them now.
        """
        ready = [score for score in scores if self._is_ready(score.predictions)]
        after_training, available = evaluation_jobs([job.stage for job in jobs], ready, self.store)
        if len(available) <= SHARDS_WITH_FIRST_TRIAL:
            after_training[jobs[0].stage.key] += available
        elif len(jobs) > 1:  # a single training has no early results
            self.execute(list({s.key: s for job in available for s in job.stages}.values()))
        return [replace(job, evaluation=after_training[job.stage.key]) for job in jobs]

    def _take_finished(self, unfinished: dict[str, Stage]) -> None:
        """Pack the stages that workers have finished, and drop them from `unfinished`.

        Only the unfinished ones are listed again, or each trial would cost as much as all.
        """
        self.store.refresh(unfinished)
        finished = []
        for folder, stage in list(unfinished.items()):
            waits = any(dependency.folder in unfinished for dependency in stage.inputs())
            if not waits and stage.done(self.store):
                finished.append(unfinished.pop(folder))
        with suppress(OSError):  # the trainings go on, and the end of the phase tries again
            self._pack(finished)

    def _record_failure(self, stage: TrainStage, crash: str) -> None:
        record = stage.record(self.store) or {}
        if stage.stopped(self.store):
            why = f"Stopped by ASHA at step {record.get('step', 0)}."
            self.failures[stage.key] = "stopped", why
        else:
            self.failures[stage.key] = "failed", redacted(record.get("error") or f"train: {crash}")

    def _pack(self, stages: Iterable[Stage]) -> None:
        for stage in stages:
            if isinstance(stage, Predict | Score) and stage.done(self.store):
                stage.pack(self.store)
