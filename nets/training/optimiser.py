"""AdamW with clipping and loss scaling, which decides on the device whether to take a step."""

from collections import defaultdict
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from nets.modules.layers import HeadGate
from nets.settings import TrainSettings
from nets.training.schedule import learning_rate, opening_share

FIRST_SCALE = 2.0**16
DOUBLE_EVERY = 2000  # steps
FASTEST_RATE = 5e-3  # past which no factor takes a learning rate
_FILE, _SCALE = "optimiser.safetensors", "loss_scale"


class Optimiser:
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
        self.loss_scale = FIRST_SCALE if scaled else 1.0  # keeps fp16's small gradients above 0
        # Adam treats each weight by itself, so two groups are the paper's two optimisers.
        groups = defaultdict[tuple[str, float, float], list[nn.Parameter]](list)
        for name, weight in weights.items():
            decay = settings.weight_decay * (weight.ndim > 1)  # biases and norms are spared
            factor = _faded(rate_factors.get(name, 1), settings.new.learning_rate or 0)
            groups["pretrained" if name in pretrained else "new", decay, factor].append(weight)
        self.gates = [weight for name, weight in weights.items() if name in gates]
        self.new_gates = [weights[name] for name in weights if name in gates - pretrained]
        self.adam = torch.optim.AdamW(
            [
                {"name": name, "weight_decay": decay, "factor": factor, "params": own}
                for (name, decay, factor), own in groups.items()
            ],
            betas=(settings.beta1, settings.beta2),
            fused=True,
        )

    def step(self, step: int, loss: Tensor) -> Tensor:
        """Update, and return the gradient's norm. If it or the loss is not finite, do nothing."""
        gradients = [weight.grad for weight in self.weights.values() if weight.grad is not None]
        norm = nn.utils.get_total_norm(gradients) / self.loss_scale
        for group in self.adam.param_groups:
            rate = learning_rate(self.settings, getattr(self.settings, group["name"]), step)
            group["lr"] = rate * group["factor"]
        # The fused kernel divides by the one and skips on the other, as it does for GradScaler.
        excess = (norm / self.settings.clip_norm).clamp(min=1)
        vars(self.adam).update(
            grad_scale=excess * self.loss_scale, found_inf=(~(loss + norm).isfinite()).float()
        )
        floors = [gate.detach().clamp(max=0) for gate in self.gates]  # a stored one may be below
        self.adam.step()
        for gate, floor in zip(self.gates, floors, strict=True):
            gate.detach().clamp_(min=floor)
        if share := opening_share(self.settings, step):
            for gate in self.new_gates:
                gate.detach().clamp_(min=share / HeadGate.GAIN)
        self.adam.zero_grad()
        return norm

    def advance(self, step: int) -> None:
        """Try a larger loss scale now and then, before a step. It backs off if it must."""
        if self.scaled and step % DOUBLE_EVERY == 0:
            self.loss_scale *= 2

    def back_off(self) -> bool:
        """Halve the scale after a gradient that was not finite. False if it cannot be to blame."""
        if self.loss_scale == 1:
            return False
        self.loss_scale /= 2
        return True

    def rates(self) -> dict[str, float]:
        groups = (group for group in self.adam.param_groups if group["factor"] == 1)
        return {f"learning_rate/{group['name']}": group["lr"] for group in groups}

    def save(self, folder: Path) -> None:
        state = {
            f"{name}/{key}": value
            for name, weight in self.weights.items()
            for key, value in self.adam.state[weight].items()
        }
        save_file(state | {_SCALE: torch.tensor(self.loss_scale)}, folder / _FILE)

    def restore(self, folder: Path) -> None:
        state = load_file(folder / _FILE)
        saved_scale = state.pop(_SCALE).item()
        if self.scaled and saved_scale > 1:  # `precision: auto` may resume on other hardware
            self.loss_scale = saved_scale
        for path, value in state.items():
            name, key = path.split("/")
            weight = self.weights[name]
            self.adam.state[weight][key] = value.to(weight.device, copy=True)


def _faded(factor: float, rate: float) -> float:
    return min(max(FASTEST_RATE / rate, 1), factor) if rate else 1
