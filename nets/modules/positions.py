"""Position encodings: sinusoids, T5's relative buckets, and learned tables made longer."""

import math

import torch
from torch import Tensor


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """Embed [T] as [T, D]: sines in the first half and cosines in the second, as in PEGASUS."""
    rates = 10_000 ** -(torch.arange(0, width, 2, device=positions.device).double() / width)
    angles = positions[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=1)[:, :width].float()


def relative_buckets(distances: Tensor, buckets: int, max_distance: int) -> Tensor:
    """Assign T5's buckets for looking back: exact nearby, logarithmic up to `max_distance`."""
    exact = buckets // 2
    share = torch.log(distances.clamp(min=exact) / exact) / math.log(max_distance / exact)
    far = (exact + (share * (buckets - exact)).long()).clamp(max=buckets - 1)
    return torch.where(distances < exact, distances.clamp(min=0), far)


def extended(table: Tensor, rows: int, reserved: int, *, copy: bool) -> Tensor:
    """Grow a learned table to `rows`. Its first `reserved` rows stand for no position."""
    learned, missing = table[reserved:], rows - len(table)
    if copy:
        new = learned[torch.arange(missing) % len(learned)]
    else:
        new = torch.randn(missing, table.shape[1]) * learned.std()
    return torch.cat([table, new])
