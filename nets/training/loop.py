"""The training loop."""

import math
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Protocol

from nets.data.sampler import Sampler
from nets.training.schedule import validates_after
from nets.training.trainer import DivergedError, MicroBatches, Trainer

CURVE_POINTS = 1000


class Shards(Protocol):
    """Examples in shards, which are loaded one at a time."""

    sizes: list[int]

    def shard(self, index: int) -> Sequence[Any]: ...


@dataclass
class Progress:
    """The state of the loop. Resuming needs this, the weights and the optimiser's state."""

    steps: int
    step: int = 0
    best_step: int = 0  # of the lowest validation loss
    continued_from: int = 0  # the steps that it took over from a shorter training
    seconds: float = 0.0
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)

    @property
    def validation(self) -> list[tuple[int, float]]:
        return self.curves.get("validation_loss", [])

    def record(self, metrics: dict[str, float]) -> None:
        for name, value in metrics.items():
            self.curves.setdefault(name, []).append((self.step, value))

    def finished(self, patience: int | None) -> bool:
        stale = sum(step > self.best_step for step, _ in self.validation)
        return self.step >= self.steps or (patience is not None and stale >= patience)


def iter_shards(shards: Shards) -> Iterator[Sequence[Any]]:
    return map(shards.shard, range(len(shards.sizes)))


def fit(
    trainer: Trainer, train: Shards, validation: Shards | None, progress: Progress
) -> Iterator[None]:
    """Train from `progress` on, yielding after each step so the caller can save and report."""
    settings = trainer.settings
    prefetched = _prefetched(trainer, train, progress.step + 1)
    while not progress.finished(settings.patience):
        started, step = time.perf_counter(), progress.step + 1
        metrics = trainer.update(step, next(prefetched))
        progress.step, last = step, step == progress.steps
        progress.seconds += time.perf_counter() - started
        if last or step % math.ceil(progress.steps / CURVE_POINTS) == 0:
            progress.record(metrics)
        if validation and (last or validates_after(settings, step)):
            loss = trainer.validate(iter_shards(validation))
            if not math.isfinite(loss):
                raise DivergedError(
                    f"The validation loss at step {step} is {loss}. Lower the learning rates."
                )
            if all(loss < earlier for _, earlier in progress.validation):
                progress.best_step = step
            progress.record({"validation_loss": loss})
        yield


def _prefetched(trainer: Trainer, train: Shards, first_step: int) -> Iterator[MicroBatches]:
    """Yield each step's batches, while a thread reads and collates the next."""
    sampler = Sampler(train.sizes, trainer.settings.batch_size, trainer.model.seed)

    def micro_batches(step: int) -> MicroBatches:
        examples = [train.shard(shard)[row] for shard, row in sampler.batch(step)]
        return trainer.micro_batches(examples)

    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(micro_batches, first_step)
        for step in count(first_step + 1):
            ready, coming = coming, thread.submit(micro_batches, step)
            yield ready.result()
