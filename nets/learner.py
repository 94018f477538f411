"""One worker's part in an update, a validation and a checkpoint."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch import distributed as dist
from torch.nn.parallel import DistributedDataParallel

from nets.batches import within_budget
from nets.devices import has_bf16
from nets.schedule import learning_rate
from nets.settings import TrainSettings
from nets.trainable import Trainable


class DivergedError(ArithmeticError):
    """The loss or its gradient is not finite. The weights are those of the step before."""


class Learner:
    """Every worker is handed the whole global batch, and takes its own share."""

    def __init__(
        self, model: Trainable, pretrained: set[str], settings: TrainSettings, device: torch.device
    ) -> None:
        self.model, self.settings, self.device = model.to(device), settings, device
        together = dist.is_initialized()
        self.rank, self.workers = (dist.get_rank(), dist.get_world_size()) if together else (0, 1)
        self.shared = None
        if self.workers > 1:
            self.shared = DistributedDataParallel(model, gradient_as_bucket_view=True)
        self.bf16 = (
            has_bf16(device) if settings.precision == "auto" else settings.precision == "bf16"
        )
        self.trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
        # Adam treats each weight by itself, so two groups are the paper's two optimisers.
        self.rates = {"pretrained": settings.pretrained, "new": settings.new}
        groups = [
            {
                "name": "pretrained",
                "params": [p for n, p in self.trained.items() if n in pretrained],
            },
            {"name": "new", "params": [p for n, p in self.trained.items() if n not in pretrained]},
        ]
        self.optimiser = torch.optim.Adam(
            [group for group in groups if group["params"]],
            betas=(settings.beta1, settings.beta2),
            fused=True,
        )

    def update(self, step: int, examples: Sequence[Any]) -> dict[str, float]:
        seeds = np.random.SeedSequence([self.model.seed, step, self.rank])
        torch.manual_seed(int(seeds.generate_state(1)[0]))
        loss = self.accumulate(examples)
        norm = torch.nn.utils.clip_grad_norm_(
            self.trained.values(), self.settings.clip_norm, foreach=True
        )
        metrics = {"loss": loss.item(), "gradient_norm": norm.item()}
        if not all(map(math.isfinite, metrics.values())):
            raise DivergedError(
                f"Training diverged at step {step}: the loss is {metrics['loss']:.4g} and the "
                f"gradient norm {metrics['gradient_norm']:.4g}. The update was not applied. Lower "
                "train.pretrained.learning_rate or train.new.learning_rate."
            )
        for group in self.optimiser.param_groups:
            group["lr"] = learning_rate(self.settings, self.rates[group["name"]], step)
            metrics[f"learning_rate/{group['name']}"] = group["lr"]
        self.optimiser.step()
        self.optimiser.zero_grad()
        return metrics

    def accumulate(self, examples: Sequence[Any]) -> Tensor:
        """Leave the gradient of the global batch's loss per target token, and return that loss."""
        self.model.train()
        batches, labels = list(self._share(examples)), self.model.label_count(examples)
        total = torch.zeros((), device=self.device)
        for batch in batches:
            with (
                self.shared.no_sync() if self.shared and batch is not batches[-1] else nullcontext()
            ):
                loss = (
                    self._loss(self.shared or self.model, batch, self.settings.label_smoothing)
                    / labels
                )
                (loss * self.workers).backward()  # DDP averages, and the shares must add up
            total += loss.detach()
        return self._sum(total)

    @torch.no_grad()
    def validate(self, shards: Iterable[Sequence[Any]], *, graph: bool = True) -> float:
        """Cross-entropy per target token, without label smoothing."""
        self.model.eval()
        total, labels = torch.zeros((), dtype=torch.float64, device=self.device), 0
        for examples in shards:
            labels += self.model.label_count(examples)
            for batch in self._share(examples):
                total += self._loss(self.model, batch if graph else replace(batch, graph=None), 0.0)
        return self._sum(total).item() / labels

    def check_agreement(self) -> None:
        """Workers whose weights differ mean a fault in their hardware or in the network."""
        if self.workers > 1:
            sums = [p.detach().view(torch.int32).sum() for p in self.trained.values()]
            lowest, highest = torch.stack(sums), torch.stack(sums)
            dist.all_reduce(lowest, dist.ReduceOp.MIN)
            dist.all_reduce(highest, dist.ReduceOp.MAX)
            if not torch.equal(lowest, highest):
                raise RuntimeError(f"The weights of the {self.workers} workers differ.")

    def save(self, folder: Path) -> None:
        self.model.save_weights(folder)
        moments = {
            f"{name}/{key}": value
            for name, parameter in self.trained.items()
            for key, value in self.optimiser.state[parameter].items()
        }
        save_file(moments, folder / "optimiser.safetensors")

    def restore(self, folder: Path) -> None:
        self.model.load_weights(folder)
        for path, value in load_file(folder / "optimiser.safetensors").items():
            name, key = path.split("/")
            self.optimiser.state[self.trained[name]][key] = value.to(self.device, copy=True)

    def _share(self, examples: Sequence[Any]) -> Iterator[Any]:
        mine = sorted(examples, key=self.model.length, reverse=True)[self.rank :: self.workers]
        lengths = [self.model.length(example) for example in mine]
        for group in within_budget(lengths, self.settings.micro_batch_tokens):
            yield self.model.collate([mine[index] for index in group]).to(self.device)

    def _loss(self, model: torch.nn.Module, batch: Any, smoothing: float) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16):
            outputs = model(batch)
        return self.model.loss(outputs, batch, smoothing)

    def _sum(self, value: Tensor) -> Tensor:
        if self.workers > 1:
            dist.all_reduce(value)
        return value
