"""Keep a frozen encoder's states on disk, so that it encodes each source once."""

import hashlib
import os
import uuid
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from nets.data.padding import Padded

# A process measures the folder again after writing this share of the limit, since others write too.
_RECOUNT_SHARE = 0.01


class StateCache:
    """One file for each source, shared by all processes whose models have the same encoder.

    Each source is encoded alone. Its states then do not depend on the batch that first had it, so
    a training gets the same weights whatever the cache holds. A damaged file is computed again.
    """

    def __init__(self, folder: Path, max_bytes: float) -> None:
        self.folder, self.max_bytes = folder, max_bytes
        self._counted, self._written = self._size(), 0

    def states(self, sources: Padded, encode: Callable[[np.ndarray], Tensor]) -> Tensor:
        """Give [B, S, D], with zeros for padding. `encode` maps one source's ids to [S, D]."""
        dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else None
        rows = []
        for ids, mask in zip(sources.ids.numpy(), sources.mask.numpy(), strict=True):
            source = ids[mask]
            file = self.folder / hashlib.sha256(str(dtype).encode() + source.tobytes()).hexdigest()
            if (states := _read(file)) is None:
                self._write(file, states := encode(source).float().contiguous())
            rows.append(states.view(len(source), -1))
        return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)

    def _write(self, file: Path, states: Tensor) -> None:
        if self._written > _RECOUNT_SHARE * self.max_bytes:
            self._counted, self._written = self._size(), 0
        content = states.numpy().tobytes()
        content += zlib.crc32(content).to_bytes(4)
        if self._counted + self._written + len(content) > self.max_bytes:
            return
        draft = file.with_suffix(f".{uuid.uuid4().hex}")
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(content)
            draft.replace(file)
        except OSError:  # such as a full disk, whose remaining room the results need
            self.max_bytes = 0
            with suppress(OSError):
                draft.unlink()
        self._written += len(content)

    def _size(self) -> int:
        total = 0
        with suppress(OSError), os.scandir(self.folder) as files:
            for file in files:
                with suppress(FileNotFoundError):  # another process's draft
                    total += file.stat().st_size
        return total


def _read(file: Path) -> Tensor | None:
    try:
        content = np.fromfile(file, np.uint8)
    except OSError:
        return None
    numbers, checksum = content[:-4], content[-4:].tobytes()
    if len(numbers) and zlib.crc32(numbers.data).to_bytes(4) == checksum:
        return torch.from_numpy(numbers.view(np.float32))
    return None
