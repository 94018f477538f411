"""Save and restore a training's checkpoints: the last few, and the best weights so far."""

import math
import shutil
from contextlib import suppress
from dataclasses import asdict

from nets.training.loop import Progress
from nets.training.trainer import Trainer
from orchestrator.store.cache_store import DamagedError, Store

# The one before the last stands in when the last is damaged.
KEPT = 2


class Checkpoints:
    def __init__(
        self, store: Store, folder: str, made_from: str | None = None, kept: int = KEPT
    ) -> None:
        """`made_from` is that of the stage. A checkpoint that has another is passed over."""
        self.store, self.folder, self.made_from, self.kept = store, folder, made_from, kept

    def save(self, trainer: Trainer, progress: Progress) -> None:
        with self.store.commit(self._name("step", progress.step)) as draft:
            trainer.save(draft.folder)
            draft.metadata.update(asdict(progress), made_from=self.made_from)
        self._prune(progress)

    def save_best(self, trainer: Trainer, progress: Progress) -> None:
        with self.store.commit(self._name("best", progress.step)) as draft:
            trainer.model.save_weights(draft.folder)
        self._prune(progress)

    def copy_best(self, source: "Checkpoints", progress: Progress) -> None:
        """Take over the best weights so far, if there has been a validation."""
        if step := progress.best_step:
            entry = self.store.require(source._name("best", step))
            if (copy := self.store.entry(self._name("best", step))) and copy.files == entry.files:
                return
            with (
                self.store.checked_out(entry) as folder,
                self.store.commit(self._name("best", step)) as draft,
            ):
                shutil.copytree(folder, draft.folder, dirs_exist_ok=True)

    def newest(self, until: float = math.inf) -> int | None:
        """Find the step of the newest checkpoint that verifies, with its best weights."""
        for step in reversed(self._steps("step")):
            with suppress(DamagedError):
                entry = self.store.require(self._name("step", step))
                if step > until or entry.metadata.get("made_from") != self.made_from:
                    continue
                self.store.verify(entry)
                if best := entry.metadata["best_step"]:
                    self.store.verify(self.store.require(self._name("best", best)))
                return step
        return None

    def restore(self, trainer: Trainer, step: int) -> Progress:
        entry = self.store.require(self._name("step", step))
        with self.store.checked_out(entry) as folder:
            trainer.restore(folder)
        return Progress(**{k: v for k, v in entry.metadata.items() if k != "made_from"})

    def restore_best(self, trainer: Trainer, progress: Progress) -> None:
        entry = self.store.require(self._name("best", progress.best_step))
        with self.store.checked_out(entry) as folder:
            trainer.model.load_weights(folder)

    def _prune(self, progress: Progress) -> None:
        """Delete old checkpoints. Later steps than ours are another run's, and stay."""
        steps = [step for step in self._steps("step") if step <= progress.step]
        entries = [self.store.entry(self._name("step", step)) for step in steps[-self.kept :]]
        best = {progress.best_step, *(entry.metadata["best_step"] for entry in entries if entry)}
        for step in steps[: -self.kept]:
            self.store.remove(self._name("step", step))
        for step in self._steps("best"):
            if step < progress.step and step not in best:
                self.store.remove(self._name("best", step))

    def _steps(self, kind: str) -> list[int]:
        names = (name.partition("-") for name in self.store.children(self.folder))
        return sorted(int(step) for prefix, _, step in names if prefix == kind)

    def _name(self, kind: str, step: int) -> str:
        return f"{self.folder}/{kind}-{step}"
