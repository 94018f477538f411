"""Choose the examples of each global batch, as a pure function of the seed and the step."""

from collections.abc import Sequence

import numpy as np

# Examples are mixed within this many shards at a time, which is all that a worker must hold.
WINDOW = 16


class Sampler:
    """An endless stream of epochs, each a new shuffle of the shards and of their rows."""

    def __init__(self, shard_sizes: Sequence[int], batch_size: int, seed: int) -> None:
        self.sizes, self.batch_size, self.seed = list(shard_sizes), batch_size, seed
        self.total = sum(shard_sizes)
        self._epoch, self._order = -1, np.empty((0, 2), dtype=np.int32)

    def batch(self, step: int) -> list[tuple[int, int]]:
        """List the (shard, row) of each example of a step. Steps count from 1."""
        batch = []
        for position in range((step - 1) * self.batch_size, step * self.batch_size):
            epoch, index = divmod(position, self.total)
            if epoch != self._epoch:
                self._epoch, self._order = epoch, self._shuffled(epoch)
            shard, row = self._order[index].tolist()
            batch.append((shard, row))
        return batch

    def _shuffled(self, epoch: int) -> np.ndarray:
        rng = np.random.default_rng([self.seed, epoch])
        shards = rng.permutation(len(self.sizes)).tolist()
        windows = []
        for start in range(0, len(shards), WINDOW):
            window = shards[start : start + WINDOW]
            locations = [(shard, row) for shard in window for row in range(self.sizes[shard])]
            windows.append(rng.permutation(np.array(locations, dtype=np.int32)))
        return np.concatenate(windows)
