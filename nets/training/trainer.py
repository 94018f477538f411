"""One worker's part in an update, a validation and a checkpoint."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch import distributed as dist
from torch.nn.parallel import DistributedDataParallel

from nets.data.padding import within_budget
from nets.devices import compute_dtype
from nets.models.trainable import Trainable
from nets.modules.kernels import training_kernels
from nets.settings import TrainSettings
from nets.training.optimiser import Optimiser


class DivergedError(ArithmeticError):
    """The loss or its gradient is not finite. The weights are those of the step before."""


@dataclass(frozen=True)
class MicroBatches:
    """One worker's micro-batches of a global batch, and the labels in all of that batch."""

    batches: list[Any]
    labels: int


class Trainer:
    """Every worker is handed the whole global batch, and takes its own part."""

    def __init__(
        self, model: Trainable, pretrained: set[str], settings: TrainSettings, device: torch.device
    ) -> None:
        self.model, self.settings, self.device = model.to(device), settings, device
        together = dist.is_initialized()
        self.rank, self.workers = (dist.get_rank(), dist.get_world_size()) if together else (0, 1)
        if settings.recompute:
            model.recompute_activations()
        numbers = compute_dtype(settings.precision, device, fits_fp16=model.fits_fp16)
        self.objective = _Objective(model, numbers, device)
        self.shared = None
        if self.workers > 1:
            self.shared = DistributedDataParallel(
                self.objective,
                gradient_as_bucket_view=True,
                broadcast_buffers=False,
                find_unused_parameters=not model.uses_every_weight,
            )
        self.trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
        scaled = numbers == torch.float16
        self.optimiser = Optimiser(self.trained, pretrained, settings, scaled=scaled)

    def micro_batches(self, examples: Sequence[Any]) -> MicroBatches:
        """Do the host's part of a step, which another thread can do ahead of time."""
        batches = [batch.pinned_for(self.device) for batch in self._batches(examples)]
        return MicroBatches(batches, self.model.label_count(examples))

    def update(self, step: int, micro_batches: MicroBatches) -> dict[str, float]:
        """Take a step. If it overflows in fp16, retry at a lower scale, so no batch is lost."""
        self.optimiser.advance(step)
        while True:
            seeds = np.random.SeedSequence([self.model.seed, step, self.rank])
            torch.manual_seed(int(seeds.generate_state(1)[0]))
            total = self.accumulate(micro_batches)
            # The host waits for the device only here, when the whole step has been queued.
            loss, norm = torch.stack([total, self.optimiser.step(step, total)]).tolist()
            if math.isfinite(loss + norm):
                return {"loss": loss, "gradient_norm": norm} | self.optimiser.rates()
            if not (math.isfinite(loss) and self.optimiser.back_off()):
                raise DivergedError(
                    f"Training diverged at step {step}: the loss is {loss:.4g} and the gradient "
                    f"norm {norm:.4g}. The update was not applied. Lower "
                    "train.pretrained.learning_rate or train.new.learning_rate."
                )

    def accumulate(self, micro_batches: MicroBatches) -> Tensor:
        """Leave the gradient of the global batch's loss per target token, and return that loss."""
        self.model.train()
        objective, total = self.shared or self.objective, torch.zeros((), device=self.device)
        factor = self.workers * self.optimiser.loss_scale  # DDP averages, and the parts must add up
        for batch in micro_batches.batches:
            last = batch is micro_batches.batches[-1]
            with self.shared.no_sync() if self.shared and not last else nullcontext():
                loss = objective(batch, self.settings.label_smoothing) / micro_batches.labels
                (loss * factor).backward()
            total += loss.detach()
        return self.summed(total)

    @torch.no_grad()
    def validate(self, shards: Iterable[Sequence[Any]]) -> float:
        """Compute cross-entropy per target token, without label smoothing."""
        self.model.eval()
        total, labels = torch.zeros((), dtype=torch.float64, device=self.device), 0
        for examples in shards:
            labels += self.model.label_count(examples)
            for batch in self._batches(examples):
                total += self.objective(batch, 0.0)
        return self.summed(total).item() / labels

    def check_agreement(self) -> None:
        """Check that the workers' weights agree. If not, hardware or the network is at fault."""
        if self.workers > 1:
            sums = [p.detach().view(torch.int32).sum() for p in self.trained.values()]
            lowest, highest = torch.stack(sums), torch.stack(sums)
            dist.all_reduce(lowest, dist.ReduceOp.MIN)
            dist.all_reduce(highest, dist.ReduceOp.MAX)
            if not torch.equal(lowest, highest):
                raise RuntimeError(f"The weights of the {self.workers} workers differ.")

    def save(self, folder: Path) -> None:
        self.model.save_weights(folder)
        self.optimiser.save(folder)

    def restore(self, folder: Path) -> None:
        self.model.load_weights(folder)
        self.optimiser.restore(folder)

    def _batches(self, examples: Sequence[Any]) -> Iterator[Any]:
        mine = sorted(examples, key=self.model.length, reverse=True)[self.rank :: self.workers]
        lengths = [self.model.length(example) for example in mine]
        for group in within_budget(lengths, self.settings.micro_batch_tokens):
            yield self.model.collate([mine[index] for index in group])

    def summed(self, value: Tensor) -> Tensor:
        """Add up a value over all workers."""
        if self.workers > 1:
            dist.all_reduce(value)
        return value


class _Objective(nn.Module):
    """A model's loss as a module, which is what DDP wraps."""

    def __init__(self, model: Trainable, numbers: torch.dtype, device: torch.device) -> None:
        super().__init__()
        self.model, self.numbers, self.device = model, numbers, device

    def forward(self, batch: Any, smoothing: float) -> Tensor:
        with self.numerics():
            return self.model.loss(batch.to(self.device), smoothing)

    @contextmanager
    def numerics(self) -> Iterator[None]:
        narrow = self.numbers != torch.float32
        with torch.autocast(self.device.type, self.numbers, narrow), training_kernels(self.device):
            yield
