"""What each training worker runs: resume, train, store the model, and then decode and score it."""

import sys
import traceback
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any, TypeVar

import torch
from torch import distributed as dist

from nets.data.budget import TooLargeError
from nets.devices import best_device, peak_bytes, reset_peak
from nets.training.loop import Progress, fit
from nets.training.schedule import last_stable_step
from nets.training.trainer import DivergedError, Trainer
from orchestrator.config.secrets import redacted
from orchestrator.errors import StageError
from orchestrator.machine.gpus import claim_gpu, device_in_use
from orchestrator.machine.openmp import share_cores
from orchestrator.stages.checkpoints import Checkpoints
from orchestrator.stages.predict import forget_model
from orchestrator.stages.progress_writer import ProgressWriter, SystemMetrics
from orchestrator.stages.train_job import TrainJob
from orchestrator.store.cache_store import Store

T = TypeVar("T")


def claim_resources(threads: int, gpus: float) -> None:
    """Limit this process to the threads and the share of a GPU that were reserved for it."""
    torch.set_num_threads(threads)
    share_cores(threads)
    claim_gpu(gpus)


def train_worker(job: TrainJob, store: Store, device: torch.device | None = None) -> None:
    """Run a job as one of its workers, by default on the best device that this process has."""
    device = device or best_device()
    with job.stage.guard():
        TrainWorker(job, store, device).train()
    evaluate_in_worker(job, store, device)


class TrainWorker:
    """One rank of a training. Only rank 0 writes to the store."""

    def __init__(self, job: TrainJob, store: Store, device: torch.device) -> None:
        self.job, self.stage, self.store, self.device = job, job.stage, store, device
        reset_peak(device)
        self.made_from = job.stage.made_from(store)
        self.task = task = job.stage.task(store)
        self.trainer = Trainer(task.model, task.pretrained, task.settings, device)
        self.is_rank_zero = self.trainer.rank == 0
        self.checkpoints = Checkpoints(store, job.stage.checkpoint_dir, self.made_from)
        trunk_dir = job.stage.trunk_dir
        self.trunk = Checkpoints(store, trunk_dir, self.made_from, kept=1) if trunk_dir else None
        self.progress = self._resume(task.settings.steps or 0)
        self.first_step = self.progress.step + 1
        self.system_metrics = SystemMetrics(device)
        self.writer = ProgressWriter(job.stage, store)

    def train(self) -> None:
        """Take the remaining steps and store the model, unless ASHA stops it or it diverges."""
        if self._is_done_elsewhere():
            return
        task, progress = self.task, self.progress
        with closing(self.writer):
            self._write_progress()
            try:
                task.dry_run(self.trainer)
                for _ in fit(self.trainer, task.data, task.validation, progress):
                    if self._after_step():
                        return
                self._store_model()
            except DivergedError as error:
                # Raising would make Ray retry, and it could only diverge again.
                self._write_progress(error=str(error))
            except TooLargeError as error:
                raise StageError(str(error)) from None

    def _resume(self, steps: int) -> Progress:
        """Restore its own checkpoint, or else the last constant step of a shorter training."""
        if saved_step := self._from_rank_zero(self.checkpoints.newest):
            return self.checkpoints.restore(self.trainer, saved_step)
        trunk = self.trunk
        if trunk and (step := self._from_rank_zero(lambda: trunk.newest(last_stable_step(steps)))):
            progress = replace(trunk.restore(self.trainer, step), steps=steps, continued_from=step)
            if self.is_rank_zero:
                self.checkpoints.copy_best(trunk, progress)
            return progress
        return Progress(steps)

    def _after_step(self) -> bool:
        """Record the step, and save what is due. Return True if ASHA stops the training."""
        trainer, progress, asha = self.trainer, self.progress, self.stage.asha
        validated = bool(progress.validation) and progress.validation[-1][0] == progress.step
        if validated and self.is_rank_zero:
            progress.record(self.task.sample_scores())
        if progress.finished(trainer.settings.patience):
            return False
        stop = bool(asha) and validated and self._from_rank_zero(self._lags)
        if not self.is_rank_zero:
            return stop
        if stop:  # before the checkpoint, from which a retry would go on past the rung
            self.stage.mark_stopped(self.store)
        is_final = stop and asha and asha.fixed_rivals is not None  # a candidate never resumes
        if progress.best_step == progress.step and not is_final:
            self.checkpoints.save_best(trainer, progress)
        if self.trunk and progress.step == last_stable_step(progress.steps):
            self.trunk.copy_best(self.checkpoints, progress)
            self.trunk.save(trainer, progress)
        if (stop or progress.step % trainer.settings.checkpoint_every == 0) and not is_final:
            self.checkpoints.save(trainer, progress)
        if not stop and self.writer.is_due:
            self.writer.write_in_background(self._record())
        return stop

    def _lags(self) -> bool:
        assert self.stage.asha
        self._write_progress()  # first, so that trainings that run at once see each other
        curve = self.progress.validation
        return self.stage.asha.should_stop(curve, lambda: self.job.rival_curves(self.store))

    def _store_model(self) -> None:
        trainer, progress, stage = self.trainer, self.progress, self.stage
        if self._is_done_elsewhere():
            return
        self._write_progress()
        if 0 < progress.best_step < progress.step:
            self.checkpoints.restore_best(trainer, progress)
        metrics = self.task.final_metrics(trainer)
        trainer.check_agreement()  # also a barrier, after which no rank reads the checkpoints
        if self.is_rank_zero:
            with self.store.commit(stage.folder) as draft:
                self.task.save(draft.folder)
                draft.metadata.update(self._record() | metrics)
            self.store.remove(stage.checkpoint_dir)

    def _is_done_elsewhere(self) -> bool:
        """Check whether a concurrent run has stored this model."""
        return self._from_rank_zero(lambda: self.stage.done(self.store))

    def _write_progress(self, **more: Any) -> None:
        if self.is_rank_zero:
            self.writer.write(self._record() | more)

    def _record(self) -> dict[str, Any]:
        self.system_metrics.sample(self.progress.step)
        return vars(self.progress) | {
            "curves": _copied(self.progress.curves),
            "parameters": sum(weights.numel() for weights in self.trainer.trained.values()),
            "peak_memory_mb": peak_bytes(self.device) / 1e6,
            "device": device_in_use(),
            "workers": self.trainer.workers,
            "cost_settings": self.stage.cost_settings(),
            "precision": self.trainer.precision,
            "system": _copied(self.system_metrics.curves),
            "first_step": self.first_step,  # of this attempt
            "made_from": self.made_from,
        }

    def _from_rank_zero(self, compute: Callable[[], T]) -> T:
        """Compute on rank 0 and broadcast, so that all ranks agree on a store that may change."""
        result: list[Any] = [compute() if self.is_rank_zero else None]
        if self.trainer.workers > 1:
            dist.broadcast_object_list(result)
        return result[0]


def _copied(curves: dict[str, list[tuple[int, float]]]) -> dict[str, list[tuple[int, float]]]:
    """Copy the curves for the thread that writes them, while training adds points."""
    return {name: list(points) for name, points in curves.items()}


def evaluate_in_worker(job: TrainJob, store: Store, device: torch.device) -> None:
    """Decode and score this rank's share of the shards, with the stages that a pool would run.

    The worker has its libraries loaded and holds the GPU, so a trial's scores come without the
    start of a pool. Whatever fails here is left to a pool, which reports the error.
    """
    reset_peak(device)  # which also frees the training's memory
    rank, workers = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
    if workers > 1:
        dist.barrier()  # rank 0 is storing the model
    if not job.stage.done(store):
        return
    try:
        for shard_job in job.evaluation[rank::workers]:
            for stage in shard_job.stages:
                if not stage.has_shard(store, shard_job.shard):
                    stage.compute(store, shard_job.shard)
    except Exception:  # noqa: BLE001  (a pool tries again)
        print(redacted(traceback.format_exc()), file=sys.stderr)
    finally:
        forget_model()
