"""One data-parallel worker's part in an update, a validation and a checkpoint."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch import distributed as dist
from torch.nn.parallel import DistributedDataParallel

from nets.data.budget import TokenBudget
from nets.data.padding import within_budget
from nets.devices import compute_dtype, computing_in
from nets.models.trainable import Trainable
from nets.modules.kernels import frozen_casts, training_kernels
from nets.modules.layers import HeadGate
from nets.modules.lora import plain_name
from nets.settings import TrainSettings
from nets.training.optimiser import Optimiser


class DivergedError(ArithmeticError):
    """The loss or its gradient is not finite. The weights are those of the step before."""


class BatchSize(NamedTuple):
    examples: int
    length: int  # with padding

    @property
    def tokens(self) -> int:
        return self.examples * self.length


@dataclass(frozen=True)
class MicroBatches:
    """One worker's part of a global batch, collated into micro-batches."""

    examples: Sequence[Any]  # the whole global batch, to be split again if memory runs out
    budget: int  # the tokens that each micro-batch was allowed
    batches: list[Any]
    sizes: list[BatchSize]
    labels: int  # in the whole global batch


class Trainer:
    """Takes optimiser steps on one worker. Each gets the whole global batch, and picks its part."""

    def __init__(
        self, model: Trainable, pretrained: set[str], settings: TrainSettings, device: torch.device
    ) -> None:
        self.model, self.settings, self.device = model.to(device), settings, device
        is_distributed = dist.is_initialized()
        self.rank = dist.get_rank() if is_distributed else 0
        self.workers = dist.get_world_size() if is_distributed else 1
        if settings.recompute:
            model.recompute_activations()
        local_dtype = compute_dtype(settings.precision, device, fits_fp16=model.fits_fp16)
        dtype = self._common_dtype(local_dtype)
        self.budget = TokenBudget.for_training(settings.micro_batch_tokens, model, dtype)
        # The largest micro-batch that has fitted so far. A CPU has no OutOfMemoryError to catch.
        self.max_safe_tokens = math.inf if device.type == "cpu" else 0
        self.objective = _Objective(model, dtype, device)
        self.ddp_model = None
        if self.workers > 1:
            self.ddp_model = DistributedDataParallel(
                self.objective,
                gradient_as_bucket_view=True,
                broadcast_buffers=False,
                find_unused_parameters=not model.uses_every_weight,
            )
        self.trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
        scaled = dtype == torch.float16
        gates = {
            f"{name}.weight"
            for name, module in model.named_modules()
            if isinstance(module, HeadGate)
        }
        self.optimiser = Optimiser(
            self.trained, pretrained, gates, model.rate_factors(), settings, scaled=scaled
        )

    @property
    def precision(self) -> str:
        return str(self.objective.dtype).removeprefix("torch.")

    def micro_batches(self, examples: Sequence[Any]) -> MicroBatches:
        """Collate this worker's part of a global batch. Another thread may do it ahead of time."""
        local, budget = self._local_examples(examples), self.budget.tokens
        lengths = [self.model.length(example) for example in local]
        batches, sizes = [], []
        for group in within_budget(lengths, budget):
            batch = self.model.collate([local[index] for index in group])
            batches.append(batch.pinned_for(self.device))
            sizes.append(BatchSize(len(group), lengths[group[0]]))
        return MicroBatches(examples, budget, batches, sizes, self.model.label_count(examples))

    def update(self, step: int, micro_batches: MicroBatches) -> dict[str, float]:
        """Take a step. If it overflows in fp16, retry at a lower scale, so no batch is lost."""
        self.optimiser.grow_loss_scale(step)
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
        """Accumulate the gradient of the global batch's loss per label, and return that loss.

        If memory runs out, start again with smaller micro-batches.
        """
        self.model.train()
        while True:
            if micro_batches.budget != self.budget.tokens:
                micro_batches = self.micro_batches(micro_batches.examples)
            seeds = np.random.SeedSequence([self.model.seed, step, self.rank])
            torch.manual_seed(int(seeds.generate_state(1)[0]))
            outcome = self._run_micro_batches(micro_batches)
            if isinstance(outcome, Tensor):
                return self.summed(outcome)
            self.optimiser.zero_grad()
            self.budget.shrink(outcome.examples, outcome.length)
            self.max_safe_tokens = min(self.max_safe_tokens, self.budget.tokens)

    def _run_micro_batches(self, micro_batches: MicroBatches) -> Tensor | BatchSize:
        """Return this worker's summed loss, or the size of the micro-batch that did not fit.

        DDP all-reduces the gradients during the last backward pass, which no worker can repeat
        alone. So if the last micro-batch is larger than any that has fitted, it runs without the
        all-reduce, and a zero-weight dummy batch triggers that afterwards.
        """
        total = torch.zeros((), device=self.device)
        batches, sizes = micro_batches.batches, micro_batches.sizes
        is_distributed = self.ddp_model is not None
        needs_dummy = is_distributed and sizes[-1].tokens > self.max_safe_tokens
        for batch, size in zip(batches, sizes, strict=True):
            sync = is_distributed and batch is batches[-1] and not needs_dummy
            try:
                total += self._forward_backward(batch, micro_batches.labels, sync=sync)
            except torch.OutOfMemoryError:
                if sync:
                    raise
                return size
        if needs_dummy:
            shortest = self._local_examples(micro_batches.examples)[-1:]
            self._forward_backward(self.model.collate(shortest), labels=math.inf, sync=True)
        if self.optimiser.state:  # before its first step, Adam takes no memory
            self.max_safe_tokens = max(self.max_safe_tokens, *(size.tokens for size in sizes))
        return total

    def _forward_backward(self, batch: Any, labels: float, *, sync: bool) -> Tensor:
        factor = self.workers * self.optimiser.loss_scale  # DDP averages, and the parts must add up
        objective = self.ddp_model or self.objective
        with self.ddp_model.no_sync() if self.ddp_model and not sync else nullcontext():
            loss = objective(batch, self.settings.label_smoothing) / labels
            (loss * factor).backward()
        return loss.detach()

    @torch.no_grad()
    def validate(self, shards: Iterable[Sequence[Any]]) -> float:
        """Compute cross-entropy per target token, without label smoothing."""
        self.model.eval()
        total, labels = torch.zeros((), dtype=torch.float64, device=self.device), 0
        for examples in shards:
            labels += self.model.label_count(examples)
            total = sum(self._losses(self._local_examples(examples)), total)
        return self.summed(total).item() / labels

    def _losses(self, examples: Sequence[Any]) -> Iterator[Tensor]:
        def loss(group: list[int]) -> Tensor:
            return self.objective(self.model.collate([examples[index] for index in group]), 0.0)

        lengths = [self.model.length(example) for example in examples]
        return (group_loss for _, group_loss in self.budget.map(loss, lengths))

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

    def _local_examples(self, examples: Sequence[Any]) -> Sequence[Any]:
        return sorted(examples, key=self.model.length, reverse=True)[self.rank :: self.workers]

    def _common_dtype(self, dtype: torch.dtype) -> torch.dtype:
        """Agree on a dtype that every worker's device has, so that all scale their loss alike."""
        chosen = [dtype] * self.workers
        if self.workers > 1:
            dist.all_gather_object(chosen, dtype)
        return min(chosen, key=[torch.float32, torch.float16, torch.bfloat16].index)

    def summed(self, value: Tensor) -> Tensor:
        """All-reduce a value: sum it over all workers, in place."""
        if self.workers > 1:
            dist.all_reduce(value)
        return value


class _Objective(nn.Module):
    """A model's loss as a module, which is what DDP wraps."""

    def __init__(self, model: Trainable, dtype: torch.dtype, device: torch.device) -> None:
        super().__init__()
        self.model, self.dtype, self.device = model, dtype, device
        frozen = [p for name, p in model.named_parameters() if plain_name(name) in model.frozen]
        # A GPU casts quickly, and has less memory to spare.
        self.frozen_casts = frozen_casts(frozen if device.type == "cpu" else [], dtype)

    def forward(self, batch: Any, smoothing: float) -> Tensor:
        with self.numerics():
            return self.model.loss(batch.to(self.device), smoothing)

    @contextmanager
    def numerics(self) -> Iterator[None]:
        """Enter the autocast and the CPU kernels that training uses."""
        with (
            computing_in(self.dtype, self.device),
            training_kernels(self.device),
            self.frozen_casts,
        ):
            yield
