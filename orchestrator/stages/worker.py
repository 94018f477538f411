"""A training from its first or last saved step to a stored model, as each worker runs it."""

import time
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, TypeVar

import torch
from torch import distributed as dist

from nets.devices import peak_bytes, reset_peak
from nets.training.loop import Progress, fit
from nets.training.trainer import DivergedError, Learner
from orchestrator.stages.checkpoints import Checkpoints
from orchestrator.stages.training import Training
from orchestrator.storage.store import Store

T = TypeVar("T")
NOTE_SECONDS = 1.0


class Worker:
    def __init__(self, stage: Training, store: Store, device: torch.device) -> None:
        self.stage, self.store, self.device = stage, store, device
        reset_peak(device)
        self.lesson = lesson = stage.lesson(store)
        self.learner = Learner(lesson.model, lesson.pretrained, lesson.settings, device)
        self.leads = self.learner.rank == 0
        self.checkpoints = Checkpoints(store, stage.workshop)
        self.progress = Progress(lesson.settings.steps or 0)
        if saved := self._leaders(self.checkpoints.newest):
            self.progress = self.checkpoints.restore(self.learner, saved)
        self.first_step = self.progress.step + 1

    def run(self, report: Callable[[int, float], None]) -> None:
        """`report` hears the step and loss of each validation but the last."""
        if self._leaders(lambda: self.stage.done(self.store)):  # by a concurrent run
            return
        self.lesson.rehearse(self.learner)
        try:
            if self._train(report):
                self._finish()
        except DivergedError as error:
            # Returning, and not raising, spares Ray a retry that could only diverge again.
            self._note(error=str(error))

    def _train(self, report: Callable[[int, float], None]) -> bool:
        """False if the sweep stops it early."""
        progress, settings, noted = self.progress, self.learner.settings, 0.0
        for _ in fit(self.learner, self.lesson.data, self.lesson.validation, progress):
            if progress.finished(settings.patience):
                break
            if progress.validation and progress.validation[-1][0] == progress.step:
                report(*progress.validation[-1])
            stop = bool(self.stage.asha) and self._leaders(lambda: self.stage.stopped(self.store))
            if self.leads and progress.best_step == progress.step:
                self.checkpoints.save_best(self.learner, progress)
            if self.leads and (stop or progress.step % settings.checkpoint_every == 0):
                self.checkpoints.save(self.learner, progress)
            if stop or time.monotonic() - noted > NOTE_SECONDS:
                self._note()
                noted = time.monotonic()
            if stop:
                return False
        return True

    def _finish(self) -> None:
        learner, progress, stage = self.learner, self.progress, self.stage
        if self._leaders(lambda: stage.done(self.store)):
            return
        self._note()
        if 0 < progress.best_step < progress.step:
            self.checkpoints.restore_best(learner, progress)
        facts = self.lesson.appraise(learner)
        learner.check_agreement()  # after which nobody still reads the checkpoints
        if self.leads:
            with self.store.commit(stage.folder) as draft:
                self.lesson.save(draft.folder)
                draft.facts.update(self._record() | facts)
            self.store.remove(stage.workshop)

    def _note(self, **more: Any) -> None:
        if self.leads:
            self.stage.note(self.store, self._record() | more)

    def _record(self) -> dict[str, Any]:
        parameters = sum(parameter.numel() for parameter in self.learner.trained.values())
        return asdict(self.progress) | {
            "parameters": parameters,
            "peak_memory_mb": peak_bytes(self.device) / 1e6,
            "workers": self.learner.workers,
            "cost_settings": self.stage.cost_settings(),
            "first_step": self.first_step,  # of this attempt
        }

    def _leaders(self, ask: Callable[[], T]) -> T:
        """The first worker's answer, so that all act alike on a store that may change."""
        answer: list[Any] = [ask() if self.leads else None]
        if self.learner.workers > 1:
            dist.broadcast_object_list(answer)
        return answer[0]
