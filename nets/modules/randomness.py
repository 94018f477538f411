"""A separate random stream for the graph branch's dropout."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def forked_rng(device: torch.device) -> Iterator[None]:
    """Draw from a stream that is seeded from the device's generator, and then restore that.

    With one seed, a backbone therefore drops the same units with a graph and without one.
    """
    generator = torch.default_generator
    if device.type == "cuda":
        generator = torch.cuda.default_generators[device.index]
    state = generator.get_state()
    generator.manual_seed(zlib.crc32(state.numpy().tobytes()))
    try:
        yield
    finally:
        generator.set_state(state)
