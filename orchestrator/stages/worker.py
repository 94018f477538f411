"""A training from its first or last saved step to a stored model, as each worker runs it."""

import resource
import sys
import time
from collections.abc import Callable
from dataclasses import asdict
from functools import lru_cache
from typing import Any, TypeVar

import torch
from torch import distributed as dist

from nets.learner import DivergedError, Learner
from nets.models import save_model, start_model
from nets.order import WINDOW
from nets.schedule import completed
from nets.search import generate
from nets.settings import DecodeSettings
from nets.training import Progress, all_of, fit
from orchestrator.stages.checkpoints import Checkpoints
from orchestrator.stages.cut import subwords_of
from orchestrator.stages.encode import Encode
from orchestrator.stages.train import Train
from orchestrator.storage.store import Store

T = TypeVar("T")
NOTE_SECONDS = 1.0


class StoredShards:
    def __init__(self, stage: Encode, store: Store, held: int) -> None:
        self.sizes = stage.read.sizes(store)
        self.shard = lru_cache(held)(lambda index: stage.encoded(store, index))


class Worker:
    def __init__(self, stage: Train, store: Store, device: torch.device) -> None:
        self.stage, self.store, self.device = stage, store, device
        self.data = StoredShards(stage.data, store, WINDOW + 2)
        self.validation = stage.validation and StoredShards(stage.validation, store, 1)
        cut = stage.data.cut
        settings = completed(stage.settings, cut.backbone.model_type, sum(self.data.sizes))
        model, pretrained = start_model(
            cut.backbone.folder(), stage.model, stage.augmentation, cut.length, stage.seed
        )
        self.learner = Learner(model, pretrained, settings, device)
        self.pace = {"backbone": cut.backbone.key, "step_tokens": stage.step_tokens(store)}
        self.leads = self.learner.rank == 0
        self.checkpoints = Checkpoints(store, stage.workshop)
        saved = self._leaders(self.checkpoints.newest)
        self.progress = (
            self.checkpoints.restore(self.learner, saved)
            if saved
            else Progress(settings.steps or 0)
        )

    def run(self, report: Callable[[int, float], None]) -> None:
        """`report` hears the step and loss of each validation but the last."""
        # A fault in decoding should show now, and not after hours of training.
        generate(self.learner.model.eval(), self.data.shard(0)[:1], DecodeSettings(max_length=2))
        try:
            if self._train(report):
                self._finish()
        except DivergedError as error:
            # Returning, and not raising, spares Ray a retry that could only diverge again.
            self._note(error=str(error))

    def _train(self, report: Callable[[int, float], None]) -> bool:
        """False if the sweep stops it early."""
        progress, settings, noted = self.progress, self.learner.settings, 0.0
        for _ in fit(self.learner, self.data, self.validation, progress):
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
        if self._leaders(lambda: stage.done(self.store)):  # a concurrent run was quicker
            return
        self._note()
        if 0 < progress.best_step < progress.step:
            self.checkpoints.restore_best(learner, progress)
        without_graph = None
        if self.validation and progress.validation and stage.data.graph:
            without_graph = learner.validate(all_of(self.validation), graph=False)
        if dist.is_initialized():
            dist.barrier()  # nobody still reads the checkpoints
        if self.leads:
            with self.store.commit(stage.folder) as draft:
                save_model(learner.model, draft.folder)
                subwords_of(stage.data.cut.backbone).save(draft.folder)
                draft.facts.update(self._record(), loss_without_graph=without_graph)
            self.store.remove(stage.workshop)

    def _note(self, **more: Any) -> None:
        if self.leads:
            self.stage.note(self.store, self._record() | more)

    def _record(self) -> dict[str, Any]:
        if self.device.type == "cuda":
            peak = torch.cuda.max_memory_allocated(self.device)
        else:
            unit = 1 if sys.platform == "darwin" else 1024
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
        parameters = sum(parameter.numel() for parameter in self.learner.model.parameters())
        facts = {"parameters": parameters, "peak_memory_mb": peak / 1e6, **self.pace}
        return asdict(self.progress) | facts

    def _leaders(self, ask: Callable[[], T]) -> T:
        """The first worker's answer, so that all act alike on a store that may change."""
        answer: list[Any] = [ask() if self.leads else None]
        if self.learner.workers > 1:
            dist.broadcast_object_list(answer)
        return answer[0]
