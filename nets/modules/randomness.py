"""Dropout that leaves the backbone's draws alone."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def own_randomness(device: torch.device) -> Iterator[None]:
    """Draw from a stream that branches off the device's, and then put that one back.

    So with one seed, a backbone drops the same units with a graph and without one.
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
