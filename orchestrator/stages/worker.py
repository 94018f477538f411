"""A training from its first or last saved step to a stored model, as each worker runs it."""

import sys
import time
import traceback
from collections.abc import Callable
from copy import deepcopy
from dataclasses import asdict
from typing import Any, TypeVar

import torch
from torch import distributed as dist

from nets.data.budget import TooLargeError
from nets.devices import peak_bytes, reset_peak
from nets.training.loop import Progress, fit
from nets.training.trainer import DivergedError, Trainer
from orchestrator.config.secrets import redacted
from orchestrator.errors import StageError
from orchestrator.machine.gpus import device_in_use
from orchestrator.stages.checkpoints import Checkpoints
from orchestrator.stages.predict import forget_model
from orchestrator.stages.progress_writer import Notes
from orchestrator.stages.system_metrics import SystemMetrics
from orchestrator.stages.train_job import TrainJob, TrainStage
from orchestrator.store.cache_store import Store

T = TypeVar("T")
NOTE_SECONDS = 1.0


def train_worker(
    job: TrainJob, store: Store, device: torch.device, report: Callable[[int, float], None]
) -> None:
    """Train, and then take this worker's share of the evaluation."""
    with job.stage.guard():
        TrainWorker(job.stage, store, device).run(report)
    reset_peak(device)  # which hands the training's memory back
    rank, workers = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
    if workers > 1:
        dist.barrier()  # for the first stores the model
    try:
        for own in job.evaluation[rank::workers] if job.stage.done(store) else ():
            for stage in own.stages:
                if not stage.is_current(store, own.shard):
                    stage.compute(store, own.shard)
    except Exception:  # noqa: BLE001  (the pools try again what is missing, and tell its error)
        print(redacted(traceback.format_exc()), file=sys.stderr)
    finally:
        forget_model()


class TrainWorker:
    def __init__(self, stage: TrainStage, store: Store, device: torch.device) -> None:
        self.stage, self.store, self.device = stage, store, device
        reset_peak(device)
        self.task = task = stage.task(store)
        self.trainer = Trainer(task.model, task.pretrained, task.settings, device)
        self.is_rank_zero = self.trainer.rank == 0
        self.checkpoints = Checkpoints(store, stage.checkpoint_dir)
        self.progress = Progress(task.settings.steps or 0)
        if saved := self._from_rank_zero(self.checkpoints.newest):
            self.progress = self.checkpoints.restore(self.trainer, saved)
        self.first_step, self.system = self.progress.step + 1, SystemMetrics(device)
        self.notes = Notes(stage, store)

    def run(self, report: Callable[[int, float], None]) -> None:
        """Train to the end. `report` hears the step and loss of each validation but the last."""
        if self._from_rank_zero(lambda: self.stage.done(self.store)):  # by a concurrent run
            return
        self._note()
        try:
            self.task.dry_run(self.trainer)
            if self._train(report):
                self._finish()
        except DivergedError as error:
            # Returning, and not raising, spares Ray a retry that could only diverge again.
            self._note(error=str(error))
        except TooLargeError as error:
            raise StageError(str(error)) from None
        finally:
            self.notes.close()

    def _train(self, report: Callable[[int, float], None]) -> bool:
        """Take the remaining steps, and return False if the sweep stops them early."""
        progress, settings, noted = self.progress, self.trainer.settings, 0.0
        for _ in fit(self.trainer, self.task.data, self.task.validation, progress):
            validated = progress.validation and progress.validation[-1][0] == progress.step
            if validated and self.is_rank_zero:
                progress.record(self.task.sample_scores())
            if progress.finished(settings.patience):
                break
            if validated:
                report(*progress.validation[-1])
            if validated and self.stage.stop_step(vars(progress)):  # a candidate never resumes
                self._note()
                return False
            stop = bool(self.stage.asha) and self._from_rank_zero(lambda: self.notes.stop_asked)
            if self.is_rank_zero and progress.best_step == progress.step:
                self.checkpoints.save_best(self.trainer, progress)
            if self.is_rank_zero and (stop or progress.step % settings.checkpoint_every == 0):
                self.checkpoints.save(self.trainer, progress)
            if stop:
                self._note()
                return False
            due = time.monotonic() - noted > NOTE_SECONDS
            if self.is_rank_zero and self.notes.is_idle and (due or self.stage.asha):
                self.notes.exchange(self._sampled_record() if due else None)
                noted = time.monotonic() if due else noted
        return True

    def _finish(self) -> None:
        trainer, progress, stage = self.trainer, self.progress, self.stage
        if self._from_rank_zero(lambda: stage.done(self.store)):
            return
        self._note()
        if 0 < progress.best_step < progress.step:
            self.checkpoints.restore_best(trainer, progress)
        facts = self.task.final_metrics(trainer)
        trainer.check_agreement()  # after which nobody still reads the checkpoints
        if self.is_rank_zero:
            with self.store.commit(stage.folder) as draft:
                self.task.save(draft.folder)
                draft.facts.update(self._record() | facts)
            self.store.remove(stage.checkpoint_dir)

    def _note(self, **more: Any) -> None:
        if self.is_rank_zero:
            self.notes.write(self._sampled_record() | more)

    def _sampled_record(self) -> dict[str, Any]:
        self.system.sample(self.progress.step)
        return self._record()

    def _record(self) -> dict[str, Any]:
        parameters = sum(parameter.numel() for parameter in self.trainer.trained.values())
        return asdict(self.progress) | {
            "parameters": parameters,
            "peak_memory_mb": peak_bytes(self.device) / 1e6,
            "device": device_in_use(),
            "workers": self.trainer.workers,
            "cost_settings": self.stage.cost_settings(),
            "precision": self.trainer.precision,
            "system": deepcopy(self.system.curves),
            "first_step": self.first_step,  # of this attempt
        }

    def _from_rank_zero(self, ask: Callable[[], T]) -> T:
        """Ask the first worker, so that all act alike on a store that may change."""
        answer: list[Any] = [ask() if self.is_rank_zero else None]
        if self.trainer.workers > 1:
            dist.broadcast_object_list(answer)
        return answer[0]
