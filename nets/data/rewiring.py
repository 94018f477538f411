"""Rewire a graph at random, keeping every node's degree, and cache the result for later epochs."""

import hashlib
import threading
from collections import OrderedDict

import numpy as np

SWAPS_PER_EDGE = 10
CACHE_BYTES = 64 << 20  # in each process
_ENTRY_BYTES = 300  # of a key, an array's header and their place in the dictionary


class _ArrayCache:
    """An LRU cache with a limit in bytes. Validation and the prefetching thread share it."""

    def __init__(self) -> None:
        self.bytes, self._arrays = 0, OrderedDict[bytes, np.ndarray]()
        self._lock = threading.Lock()

    def get(self, key: bytes) -> np.ndarray | None:
        with self._lock:
            if key in self._arrays:
                self._arrays.move_to_end(key)
            return self._arrays.get(key)

    def put(self, key: bytes, array: np.ndarray) -> None:
        with self._lock:
            if key not in self._arrays:
                self._arrays[key] = array
                self.bytes += _ENTRY_BYTES + array.nbytes
            while self.bytes > CACHE_BYTES:
                self.bytes -= _ENTRY_BYTES + self._arrays.popitem(last=False)[1].nbytes

    def clear(self) -> None:
        with self._lock:
            self.bytes = 0
            self._arrays.clear()


CACHE = _ArrayCache()


def rewired(edges: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rewire distinct edges, [E, 2]. A cached draw does not advance `rng`, so use it no further."""
    if len(edges) < 2:
        return edges
    wide = edges.astype(np.int64)
    key = hashlib.sha256(str(rng.bit_generator.state).encode() + wide.tobytes()).digest()
    if (dependents := CACHE.get(key)) is None:
        dependents = _swapped_dependents(wide, rng).astype(np.min_scalar_type(wide.max()))
        CACHE.put(key, dependents)
    return np.stack([edges[:, 0], dependents.astype(edges.dtype)], axis=1)


def _swapped_dependents(edges: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Swap the dependents of random pairs of edges, unless that makes a loop or repeats an edge.

    Each swap depends on those before it, so this cannot be vectorised.
    """
    # Node x is coded as x · base + x². The sum of two codes holds a + b and a² + b², so it
    # identifies an undirected edge, and is far cheaper to make and hash than a set of two.
    base = 2 * (edges.max() + 1) ** 2
    codes = edges * base + edges**2
    (heads, dependents), present = codes.T.tolist(), set(codes.sum(axis=1).tolist())
    swaps = rng.integers(len(edges), size=(SWAPS_PER_EDGE * len(edges), 2))
    for i, j in zip(*swaps.T.tolist(), strict=True):
        a, b = heads[i], dependents[i]
        c, d = heads[j], dependents[j]
        if (ad := a + d) in present or (cb := c + b) in present or a == d or c == b:
            continue
        present.discard(a + b)
        present.discard(c + d)
        present.add(ad)
        present.add(cb)
        dependents[i], dependents[j] = d, b
    return np.array(dependents) // base
