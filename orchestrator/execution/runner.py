"""Running whatever is missing from the store, phase by phase."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from orchestrator.config.shown import redacted
from orchestrator.errors import InputError
from orchestrator.execution.executor import Executor, ProgressCallback
from orchestrator.execution.repeating import every
from orchestrator.results.schema import Status
from orchestrator.stages.annotate import Annotate
from orchestrator.stages.gaps import FillGaps
from orchestrator.stages.phases import PHASES, Phase
from orchestrator.stages.stage import Job, PoolStage, Stage
from orchestrator.stages.training import TrainStage
from orchestrator.storage.store import Store
from orchestrator.storage.usage import claim

WATCH_SECONDS = 1.0
Failures = dict[str, tuple[Status, str]]  # the stages that have no result, by key, and why


@dataclass
class StageRunner:
    """A failure holds back what depends on it, and nothing else."""

    store: Store
    name: str  # of the experiment
    executor: Executor
    display: ProgressCallback
    on_training: Callable[[], None] = lambda: None
    failures: Failures = field(default_factory=dict)
    attempted: set[str] = field(default_factory=set)
    shown: set[Phase] = field(default_factory=set)

    def run(self, stages: Sequence[Stage], until: Phase = "score") -> Failures:
        """Run the stages that no earlier call has attempted. Each must come after its inputs."""
        claim(self.store, self.name, _folders(stages))
        for phase in PHASES[: PHASES.index(until) + 1]:
            new = [s for s in stages if s.phase == phase and s.key not in self.attempted]
            ready = [stage for stage in new if self._ready(stage)]
            if trainings := [stage for stage in ready if isinstance(stage, TrainStage)]:
                self._train(trainings)
            elif ready:
                self._shards(phase, [stage for stage in ready if isinstance(stage, PoolStage)])
            self.attempted |= {stage.key for stage in new}
        return self.failures

    def claim_only(self, stages: Sequence[Stage]) -> None:
        claim(self.store, self.name, _folders(stages), only=True)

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

    def _train(self, stages: list[TrainStage]) -> None:
        store = self.store
        missing = [stage for stage in stages if not stage.done(store) and not stage.stopped(store)]
        crashes = {}
        if missing:
            for stage in missing:
                stage.forget_progress(store)
            with every(WATCH_SECONDS, lambda: self._watch(missing)):
                crashes = self.executor.train(missing)
            self.display("train", 1, 1, f"{len(missing)}/{len(missing)} models")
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

    def _watch(self, stages: list[TrainStage]) -> None:
        done, note = 0.0, "starting"
        for number, stage in enumerate(stages, start=1):
            if record := stage.record(self.store):
                ended = "error" in record or stage.done(self.store) or stage.stopped(self.store)
                done += 1 if ended else record["step"] / max(record["steps"], 1)
                note = f"model {number}/{len(stages)}, step {record['step']}/{record['steps']}"
                if losses := record["curves"].get("loss"):
                    note += f", loss {losses[-1][1]:.2f}"
        self.display("train", done, len(stages) * 1.001, note)
        self.on_training()


def _folders(stages: Sequence[Stage]) -> list[str]:
    return [folder for stage in stages for folder in stage.folders()]
