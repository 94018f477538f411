"""Per-example scores of many systems, kept in a temporary file and read one column at a time."""

import weakref
from collections.abc import Iterable, Iterator, Mapping
from io import SEEK_END
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np

IN_MEMORY_BYTES = 32_000_000

Columns = Mapping[str, np.ndarray]  # one system's scores, by metric


def spooled_scores(systems: Iterable[tuple[str, Columns]]) -> dict[str, Columns]:
    """Collect each system's scores. Given a generator, memory holds one system's at a time."""
    spool = _Spool()
    return {name: _SpooledColumns(spool, columns) for name, columns in systems}


class _Spool:
    def __init__(self) -> None:
        self.file: IO[bytes] = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def append(self, array: np.ndarray) -> tuple[int, int]:
        """Write an array, and give its offset and size in bytes."""
        return self.file.seek(0, SEEK_END), self.file.write(np.asarray(array, float).tobytes())

    def read(self, offset: int, size: int) -> np.ndarray:
        self.file.seek(offset)
        return np.frombuffer(self.file.read(size))


class _SpooledColumns(Columns):
    def __init__(self, spool: _Spool, columns: Columns) -> None:
        self._spool = spool
        self._extents = {metric: spool.append(values) for metric, values in columns.items()}

    def __getitem__(self, metric: str) -> np.ndarray:
        return self._spool.read(*self._extents[metric])

    def __contains__(self, metric: object) -> bool:
        return metric in self._extents

    def __iter__(self) -> Iterator[str]:
        return iter(self._extents)

    def __len__(self) -> int:
        return len(self._extents)
