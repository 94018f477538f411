"""AdamW with gradient clipping and loss scaling, which never synchronises with the GPU."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.optim.adamw import adamw

from nets.modules.layers import HeadGate
from nets.settings import TrainSettings
from nets.training.schedule import learning_rate, opening_share

INITIAL_LOSS_SCALE = 2.0**16
DOUBLE_EVERY = 2000  # steps
MAX_MULTIPLIED_RATE = 5e-3  # a multiplier raises no learning rate above this
_FILE, _SCALE = "optimiser.safetensors", "loss_scale"


@dataclass
class ParameterGroup:
    """The weights that share a learning rate and a weight decay."""

    name: str  # "pretrained" or "new"
    weight_decay: float
    factor: float  # multiplies the scheduled learning rate
    weights: dict[str, nn.Parameter]
    learning_rate: float = 0.0  # of the latest step


class AdamState(NamedTuple):
    """Adam's state for one weight. The fields' names are keys in a checkpoint."""

    step: Tensor
    exp_avg: Tensor
    exp_avg_sq: Tensor

    @classmethod
    def zeros_like(cls, weight: Tensor) -> "AdamState":
        step = torch.zeros((), dtype=torch.float32, device=weight.device)
        return cls(step, torch.zeros_like(weight), torch.zeros_like(weight))


class Optimiser:
    """Calls torch's functional AdamW, whose fused kernel can also clip, unscale and skip a step.

    The class `torch.optim.AdamW` has no public arguments for those.
    """

    epsilon = 1e-8

    def __init__(
        self,
        weights: dict[str, nn.Parameter],
        pretrained: set[str],
        gates: set[str],
        rate_factors: dict[str, float],
        settings: TrainSettings,
        *,
        scaled: bool,
    ) -> None:
        self.weights, self.settings, self.scaled = weights, settings, scaled
        # Scaling the loss keeps fp16's small gradients from underflowing.
        self.loss_scale = INITIAL_LOSS_SCALE if scaled else 1.0
        self.groups = _parameter_groups(weights, pretrained, rate_factors, settings)
        self.state: dict[str, AdamState] = {}  # for each weight that has had a gradient
        self.gates = [weight for name, weight in weights.items() if name in gates]
        self.new_gates = [weights[name] for name in weights if name in gates - pretrained]

    @torch.no_grad()
    def step(self, step: int, loss: Tensor) -> Tensor:
        """Update, and return the gradient's norm. If it or the loss is not finite, do nothing."""
        gradients = [weight.grad for weight in self.weights.values() if weight.grad is not None]
        norm = nn.utils.get_total_norm(gradients) / self.loss_scale
        divisor = (norm / self.settings.clip_norm).clamp(min=1) * self.loss_scale
        skip = (~(loss + norm).isfinite()).float()
        floors = [gate.clamp(max=0) for gate in self.gates]  # a stored one may be below
        for group in self.groups:
            rate = self.settings.pretrained if group.name == "pretrained" else self.settings.new
            group.learning_rate = learning_rate(self.settings, rate, step) * group.factor
            self._update(group, divisor, skip)
        for gate, floor in zip(self.gates, floors, strict=True):
            gate.clamp_(min=floor)
        if share := opening_share(self.settings, step):
            for gate in self.new_gates:
                gate.clamp_(min=share / HeadGate.GAIN)
        self.zero_grad()
        return norm

    def _update(self, group: ParameterGroup, divisor: Tensor, skip: Tensor) -> None:
        """Apply AdamW with the gradients divided by `divisor`, unless `skip` is 1."""
        weights: list[Tensor] = []
        gradients, states = [], []
        for name, weight in group.weights.items():
            if weight.grad is None:
                continue
            if name not in self.state:
                self.state[name] = AdamState.zeros_like(weight)
            weights.append(weight)
            gradients.append(weight.grad)
            states.append(self.state[name])
        adamw(
            weights,
            gradients,
            exp_avgs=[state.exp_avg for state in states],
            exp_avg_sqs=[state.exp_avg_sq for state in states],
            max_exp_avg_sqs=[],
            state_steps=[state.step for state in states],
            fused=True,
            grad_scale=divisor,
            found_inf=skip,
            amsgrad=False,
            beta1=self.settings.beta1,
            beta2=self.settings.beta2,
            lr=group.learning_rate,
            weight_decay=group.weight_decay,
            eps=self.epsilon,
            maximize=False,
        )

    def zero_grad(self) -> None:
        for weight in self.weights.values():
            weight.grad = None

    def grow_loss_scale(self, step: int) -> None:
        """Double the loss scale once in DOUBLE_EVERY steps. If that overflows, call `back_off`."""
        if self.scaled and step % DOUBLE_EVERY == 0:
            self.loss_scale *= 2

    def back_off(self) -> bool:
        """Halve the loss scale after an overflow. Return False if it is already 1."""
        if self.loss_scale == 1:
            return False
        self.loss_scale /= 2
        return True

    def rates(self) -> dict[str, float]:
        """Report the latest step's learning rates, as metrics."""
        groups = (group for group in self.groups if group.factor == 1)
        return {f"learning_rate/{group.name}": group.learning_rate for group in groups}

    def save(self, folder: Path) -> None:
        tensors = {
            f"{name}/{field}": tensor
            for name, state in self.state.items()
            for field, tensor in state._asdict().items()
        }
        save_file(tensors | {_SCALE: torch.tensor(self.loss_scale)}, folder / _FILE)

    def restore(self, folder: Path) -> None:
        tensors = load_file(folder / _FILE)
        saved_scale = tensors.pop(_SCALE).item()
        if self.scaled and saved_scale > 1:  # `precision: auto` may resume on other hardware
            self.loss_scale = saved_scale
        fields = defaultdict[str, dict[str, Tensor]](dict)
        for key, tensor in tensors.items():
            name, field = key.split("/")
            fields[name][field] = tensor.to(self.weights[name].device, copy=True)
        self.state = {name: AdamState(**state) for name, state in fields.items()}


def _parameter_groups(
    weights: dict[str, nn.Parameter],
    pretrained: set[str],
    rate_factors: dict[str, float],
    settings: TrainSettings,
) -> list[ParameterGroup]:
    """Group the weights. Adam treats each by itself, so groups equal the paper's two optimisers."""
    groups = defaultdict[tuple[str, float, float], dict[str, nn.Parameter]](dict)
    for name, weight in weights.items():
        decay = settings.weight_decay if weight.ndim > 1 else 0.0  # not for biases and norms
        factor = _capped_factor(rate_factors.get(name, 1), settings.new.learning_rate or 0)
        groups["pretrained" if name in pretrained else "new", decay, factor][name] = weight
    return [ParameterGroup(*key, members) for key, members in groups.items()]


def _capped_factor(factor: float, rate: float) -> float:
    """Lower a multiplier towards 1, as far as needed to keep within MAX_MULTIPLIED_RATE."""
    return min(max(MAX_MULTIPLIED_RATE / rate, 1), factor) if rate else 1
