"""Read a remote file in large blocks, each of which is retried by itself."""

import io
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import Any, BinaryIO

from pyarrow import NativeFile, fs

from orchestrator.store.file_systems import BLOCK_BYTES, file_infos, open_seekable
from orchestrator.store.retries import retry_transient

FIRST_BLOCK_BYTES = 2**18  # a file is often opened only to tell its format
CACHED_BLOCKS = 6  # for a reader that seeks, as Parquet's does from column to column
Guard = Callable[[], AbstractContextManager[None]]


def open_remote(system: fs.FileSystem, path: str, guard: Guard = nullcontext) -> BinaryIO:
    """Open a file lazily. Each request runs inside `guard`, which may translate its errors."""
    return io.BufferedReader(_BlockReader(system, path, guard))


class _BlockReader(io.RawIOBase):
    """A seekable file over an LRU cache of blocks, which holds one until the reader seeks."""

    def __init__(self, system: fs.FileSystem, path: str, guard: Guard) -> None:
        self._system, self._path, self._guard = system, path, guard
        self._position, self._has_jumped = 0, False
        self._blocks: dict[int, bytes] = {}  # by offset, least recently used first
        self._stream: NativeFile | None = None
        self._stream_position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_CUR:
            offset += self._position
        elif whence == io.SEEK_END:
            offset += self._size
        self._has_jumped |= offset != self._position
        self._position = offset
        return offset

    def readinto(self, buffer: Any) -> int:
        start, size = 0, FIRST_BLOCK_BYTES
        if self._position >= FIRST_BLOCK_BYTES:
            start = self._position - (self._position - FIRST_BLOCK_BYTES) % BLOCK_BYTES
            size = BLOCK_BYTES
        part = memoryview(self._block(start, size))[self._position - start :][: len(buffer)]
        buffer[: len(part)] = part
        self._position += len(part)
        return len(part)

    def close(self) -> None:
        self._blocks.clear()
        self._stream = None
        super().close()

    @cached_property
    def _size(self) -> int:
        with self._guard():
            if (size := file_infos(self._system, [self._path])[0].size) is None:
                raise FileNotFoundError(f"{self._path} does not exist")
        return size

    def _block(self, start: int, size: int) -> bytes:
        if (block := self._blocks.pop(start, None)) is None:
            if len(self._blocks) >= (CACHED_BLOCKS if self._has_jumped else 1):
                del self._blocks[next(iter(self._blocks))]
            with self._guard():
                block = self._fetch(start, size)
        self._blocks[start] = block
        return block

    @retry_transient
    def _fetch(self, start: int, size: int) -> bytes:
        """Read a block. The stream is kept, since GCS serves consecutive blocks in one request."""
        stream, self._stream = self._stream, None
        if stream is None and start == 0:
            stream = self._system.open_input_stream(self._path, compression=None)
        elif stream is None or start != self._stream_position:
            if stream is None or not stream.seekable():
                stream = open_seekable(self._system, self._path)
            if start >= stream.size():
                return b""
            stream.seek(start)
        block = stream.read(size)
        self._stream, self._stream_position = stream, start + size
        return block
