"""Running whatever is missing from the store, phase by phase."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace

from orchestrator.config.secrets import redacted
from orchestrator.errors import InputError
from orchestrator.evaluation.results.schema import Status
from orchestrator.machine.hardware import Machine
from orchestrator.machine.timers import every
from orchestrator.stages.annotate import Annotate
from orchestrator.stages.failed_blocks import FillGaps
from orchestrator.stages.phases import PHASES, Phase
from orchestrator.stages.predict import Predict
from orchestrator.stages.score import Score
from orchestrator.stages.stage import Job, PoolStage, Stage, with_inputs
from orchestrator.stages.train_job import TrainJob, TrainStage
from orchestrator.store.cache_store import Store
from orchestrator.store.usage import LEASE_SECONDS, Lease
from orchestrator.study.executor import Executor, ProgressCallback
from orchestrator.study.forecast.stage_costs import Costs
from orchestrator.study.progress import TrainingProgress
from orchestrator.study.trials import Trial

WATCH_SECONDS = 1.0
SHARDS_WITH_FIRST_TRIAL = 8  # more are worth the seconds that it takes to start a pool
Failures = dict[str, tuple[Status, str]]  # the stages that have no result, by key, and why


@dataclass
class StageRunner:
    """A failure holds back what depends on it, and nothing else."""

    store: Store
    lease: Lease
    executor: Executor
    display: ProgressCallback
    on_training: Callable[[], None] = lambda: None
    on_trial_end: Callable[[], None] = lambda: None
    failures: Failures = field(default_factory=dict)
    attempted: set[str] = field(default_factory=set)
    shown: set[Phase] = field(default_factory=set)

    def run(
        self, stages: Sequence[Stage], until: Phase = "score", trials: Sequence[Trial] = ()
    ) -> Failures:
        """Run the stages that no earlier call has attempted. Each must come after its inputs."""
        self.lease.add(_folders(stages))
        for phase in PHASES[: PHASES.index(until) + 1]:
            new = [s for s in stages if s.phase == phase and s.key not in self.attempted]
            ready = [stage for stage in new if self._ready(stage)]
            if trainings := [stage for stage in ready if isinstance(stage, TrainStage)]:
                self._train(trainings, trials, stages if until == "score" else ())
            elif ready:
                self._shards(phase, [stage for stage in ready if isinstance(stage, PoolStage)])
            self.attempted |= {stage.key for stage in new}
            _pack(ready, self.store)
        return self.failures

    def forget_failures(self) -> None:
        """Let later calls attempt again what was stopped or failed."""
        self.attempted -= self.failures.keys()
        self.failures.clear()

    def claim_only(self, stages: Sequence[Stage], folders: Sequence[str] = ()) -> None:
        self.lease.keep_only([*_folders(stages), *folders])

    def read_in_driver(self, stages: Sequence[Stage]) -> None:
        """Take in predictions and given graphs early, so that a fault is told before training."""
        for stage in (s for s in stages if isinstance(s, PoolStage) and s.in_driver):
            if self._ready(stage) and stage.missing(self.store):
                stage.compute(self.store, 0)

    def fill_gaps(self, parses: Sequence[Annotate]) -> None:
        """Try each block that the parser failed on again, with no other work under way."""
        families = defaultdict(list)
        for stage in parses:
            if stage.key not in self.failures:
                families[stage.family].append(stage)
        stages = [FillGaps(cuts) for cuts in families.values()]
        jobs = [Job([s], shard, alone=True) for s in stages for shard in s.missing(self.store)]
        # If this fails too, the gaps stay, and the run goes on as it would have without it.
        for _, error in self._jobs("annotate", jobs, "shards with unparsed blocks"):
            if error:
                warning = redacted(f"Unparsed blocks could not be tried again: {error}")
                logging.getLogger("bassline").warning(warning)

    def _ready(self, stage: Stage) -> bool:
        for earlier in stage.inputs():
            if earlier.key in self.failures:
                self.failures[stage.key] = self.failures[earlier.key]
        return stage.key not in self.failures

    def _shards(self, phase: Phase, stages: list[PoolStage]) -> None:
        grouped = defaultdict(list)
        for stage in stages:
            if (missing := stage.missing(self.store)) and self.executor.is_local:
                stage.fetch()
            for shard in missing:
                grouped[stage.group, shard].append(stage)
        jobs = [Job(group, shard) for (_, shard), group in grouped.items()]
        if not jobs and phase not in self.shown:
            self.display(phase, 1, 1, "cached")
        self.shown.add(phase)
        unit = "splits" if phase == "read" else "shards"
        for job, error in self._jobs(phase, jobs, unit):
            if isinstance(error, InputError):
                raise error
            if error:
                why = redacted(f"{phase}: {error}")
                self.failures |= {stage.key: ("failed", why) for stage in job.stages}

    def _jobs(
        self, phase: Phase, jobs: list[Job], unit: str
    ) -> Iterator[tuple[Job, Exception | None]]:
        if not jobs:  # the executor would start Ray
            return
        self.display(phase, 0, len(jobs), f"0/{len(jobs)} {unit}")
        for done, outcome in enumerate(self.executor.run(phase, jobs), start=1):
            yield outcome
            self.display(phase, done, len(jobs), f"{done}/{len(jobs)} {unit}")
        self.store.refresh({stage.folder for job in jobs for stage in job.stages})

    def _train(
        self, stages: list[TrainStage], trials: Sequence[Trial], later: Sequence[Stage]
    ) -> None:
        store, crashes = self.store, {}
        missing = [stage for stage in stages if not stage.done(store) and not stage.stopped(store)]
        if missing:
            for stage in missing:
                stage.forget_progress(store)
            jobs = self._train_jobs(missing, trials, later)
            progress = TrainingProgress(store, jobs, self.display)
            changing = {
                stage.folder: stage
                for stage in (*missing, *later)
                if stage.phase in ("train", "decode", "score")
            }

            def on_end() -> None:
                """Look only at what was unfinished, or each trial would cost as much as all."""
                store.refresh(changing)
                finished: dict[str, Stage] = {}
                for stage in with_inputs(changing.values()):
                    waits = (
                        s.folder in changing and s.folder not in finished for s in stage.inputs()
                    )
                    if stage.folder in changing and not any(waits) and stage.done(store):
                        finished[stage.folder] = stage
                with suppress(OSError):  # the trainings go on, and the end tries again
                    _pack(finished.values(), store)
                for folder in finished:
                    del changing[folder]
                self.on_trial_end()

            with every(WATCH_SECONDS, progress.show), every(WATCH_SECONDS, self.on_training):
                crashes = self.executor.train(jobs, on_end)
            store.refresh(changing)
            self.display("train", 1, 1, f"{len(missing)}/{len(missing)} models")
            self.shown |= {"decode", "score"}  # what their workers did was not cached
        else:
            self.display("train", 1, 1, "cached")
        for stage in stages:
            if stage.done(store):
                continue
            record = stage.record(store) or {}
            if stage.stopped(store):
                why = f"Stopped by ASHA at step {record.get('step', 0)}."
                self.failures[stage.key] = "stopped", why
            else:
                crash = f"train: {crashes.get(stage.key, 'no model was saved')}"
                self.failures[stage.key] = "failed", redacted(record.get("error") or crash)

    def _train_jobs(
        self, stages: list[TrainStage], trials: Sequence[Trial], later: Sequence[Stage]
    ) -> list[TrainJob]:
        """Order the trainings by seed, each with its evaluation."""
        store, keys = self.store, {stage.key for stage in stages}
        evaluation = defaultdict[str | None, list[Job]](list)
        for score in (own for own in later if isinstance(own, Score)):
            train = getattr(predict := score.predictions, "train", None)
            is_ready = train.key in keys or train.done(store) if train else not predict.neural
            if self._ready(predict) and is_ready:  # another system's model gets a pool
                awaited = train.key if train and train.key in keys else None
                shards = (
                    score.shards(store)
                    if awaited
                    else sorted({*predict.missing(store), *score.missing(store)})
                )
                own = [score] if predict.in_driver else [predict, score]
                evaluation[awaited] += [Job(own, shard) for shard in shards]
        # The baselines, and models that are trained already, belong in the first results, unless
        # those are the last too.
        if len(at_hand := evaluation.pop(None, [])) > SHARDS_WITH_FIRST_TRIAL:
            if len(stages) > 1:
                self.run(list({own.key: own for job in at_hand for own in job.stages}.values()))
            at_hand = []
        of_stage = {trial.train.key: trial for trial in reversed(trials)}
        seeds = list(dict.fromkeys(trial.train.seed for trial in trials))
        # The workers may have a GPU where the driver has none, or the other way round.
        on_cpu, on_gpu = (Costs(store, replace(Machine.here(), gpus=n)) for n in (0, 1))
        jobs = []
        for stage in sorted(
            stages, key=lambda own: seeds.index(of_stage[own.key].train.seed) if of_stage else 0
        ):
            job = TrainJob(stage, self.lease.experiment, {}, evaluation[stage.key] + at_hand)
            if trial := of_stage.get(stage.key):
                job = replace(
                    job,
                    name=trial.name,
                    settings=trial.params(),
                    cpu_worker_memory=on_cpu.worker_memory(trial.train),
                    gpu_worker_memory=on_gpu.worker_memory(trial.train),
                    core_seconds=on_cpu.core_seconds(trial.train),
                )
            jobs.append(job)
            at_hand = []
        return jobs


@contextmanager
def stage_runner(
    store: Store, name: str, executor: Executor, display: ProgressCallback
) -> Iterator[StageRunner]:
    """Keep all that the runner uses from being pruned, for as long as it is open."""
    with closing(Lease(store, name)) as lease, every(LEASE_SECONDS / 10, lease.renew):
        yield StageRunner(store, lease, executor, display)


def _pack(stages: Iterable[Stage], store: Store) -> None:
    for stage in stages:
        if isinstance(stage, Predict | Score) and stage.done(store):
            stage.pack(store)


def _folders(stages: Sequence[Stage]) -> list[str]:
    return [folder for stage in stages for folder in stage.folders()]
