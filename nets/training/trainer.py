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

from nets.data.budget import TokenBudget
from nets.data.padding import within_budget
from nets.devices import compute_dtype, computing_in
from nets.models.trainable import Trainable
from nets.modules.kernels import training_kernels
from nets.modules.layers import HeadGate
from nets.settings import TrainSettings
from nets.training.optimiser import Optimiser


class DivergedError(ArithmeticError):
    """The loss or its gradient is not finite. The weights are those of the step before."""


@dataclass(frozen=True)
class MicroBatches:
    """One worker's micro-batches of a global batch, and the labels in all of that batch."""

    examples: Sequence[Any]  # all of them, to be split again if memory runs out
    budget: int
    batches: list[Any]
    sizes: list[tuple[int, int]]  # of each batch: its examples, and their padded length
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
        numbers = self._agreed(compute_dtype(settings.precision, device, fits_fp16=model.fits_fp16))
        self.budget = TokenBudget.for_training(settings.micro_batch_tokens, model, numbers)
        # The most tokens that have fitted so far. A CPU raises no error that could be caught.
        self.proven = math.inf if device.type == "cpu" else 0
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
        gates = {
            f"{name}.weight" for name, own in model.named_modules() if isinstance(own, HeadGate)
        }
        self.optimiser = Optimiser(
            self.trained, pretrained, gates, model.rate_factors(), settings, scaled=scaled
        )

    @property
    def precision(self) -> str:
        return str(self.objective.numbers).removeprefix("torch.")

    def micro_batches(self, examples: Sequence[Any]) -> MicroBatches:
        """Do the host's part of a step, which another thread can do ahead of time."""
        mine, budget = self._own_part(examples), self.budget.tokens
        lengths = [self.model.length(example) for example in mine]
        groups = within_budget(lengths, budget)
        return MicroBatches(
            examples,
            budget,
            [self.model.collate([mine[i] for i in own]).pinned_for(self.device) for own in groups],
            [(len(own), lengths[own[0]]) for own in groups],
            self.model.label_count(examples),
        )

    def update(self, step: int, micro_batches: MicroBatches) -> dict[str, float]:
        """Take a step. If it overflows in fp16, retry at a lower scale, so no batch is lost."""
        self.optimiser.advance(step)
        while True:
            total = self.accumulate(micro_batches, step)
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

    def accumulate(self, micro_batches: MicroBatches, step: int) -> Tensor:
        """Leave the gradient of the global batch's loss per target token, and return that loss."""
        self.model.train()
        while True:
            if micro_batches.budget != self.budget.tokens:
                micro_batches = self.micro_batches(micro_batches.examples)
            seeds = np.random.SeedSequence([self.model.seed, step, self.rank])
            torch.manual_seed(int(seeds.generate_state(1)[0]))
            outcome = self._passes(micro_batches)
            if isinstance(outcome, Tensor):
                return self.summed(outcome)
            self.optimiser.adam.zero_grad()
            self.budget.shrink(*outcome)
            self.proven = min(self.proven, self.budget.tokens)

    def _passes(self, micro_batches: MicroBatches) -> Tensor | tuple[int, int]:
        """Sum this worker's losses, or give the size of the micro-batch that did not fit.

        Workers exchange gradients during their last pass, which none can take again alone. So a
        micro-batch larger than any before it is never last: one example of no weight follows it.
        """
        total = torch.zeros((), device=self.device)
        batches, sizes = micro_batches.batches, micro_batches.sizes
        untried = self.shared and math.prod(sizes[-1]) > self.proven
        for batch, size in zip(batches, sizes, strict=True):
            exchange = bool(self.shared) and batch is batches[-1] and not untried
            try:
                total += self._pass(batch, micro_batches.labels, exchange=exchange)
            except torch.OutOfMemoryError:
                if exchange:
                    raise
                return size
        if untried:
            shortest = self._own_part(micro_batches.examples)[-1:]
            self._pass(self.model.collate(shortest), math.inf, exchange=True)
        if self.optimiser.adam.state:  # before its first step, Adam takes no memory
            self.proven = max(self.proven, *map(math.prod, sizes))
        return total

    def _pass(self, batch: Any, labels: float, *, exchange: bool) -> Tensor:
        factor = self.workers * self.optimiser.loss_scale  # DDP averages, and the parts must add up
        with self.shared.no_sync() if self.shared and not exchange else nullcontext():
            loss = (self.shared or self.objective)(batch, self.settings.label_smoothing) / labels
            (loss * factor).backward()
        return loss.detach()

    @torch.no_grad()
    def validate(self, shards: Iterable[Sequence[Any]]) -> float:
        """Compute cross-entropy per target token, without label smoothing."""
        self.model.eval()
        total, labels = torch.zeros((), dtype=torch.float64, device=self.device), 0
        for examples in shards:
            labels += self.model.label_count(examples)
            total = sum(self._losses(self._own_part(examples)), total)
        return self.summed(total).item() / labels

    def _losses(self, examples: Sequence[Any]) -> Iterator[Tensor]:
        def loss(group: list[int]) -> Tensor:
            return self.objective(self.model.collate([examples[index] for index in group]), 0.0)

        lengths = [self.model.length(example) for example in examples]
        return (own for _, own in self.budget.map(loss, lengths))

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

    def _own_part(self, examples: Sequence[Any]) -> Sequence[Any]:
        return sorted(examples, key=self.model.length, reverse=True)[self.rank :: self.workers]

    def _agreed(self, numbers: torch.dtype) -> torch.dtype:
        """Settle on what every worker's device can do. Only fp16 scales its gradients."""
        chosen = [numbers] * self.workers
        if self.workers > 1:
            dist.all_gather_object(chosen, numbers)
        return min(chosen, key=[torch.float32, torch.float16, torch.bfloat16].index)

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
        with computing_in(self.numbers, self.device), training_kernels(self.device):
            yield
