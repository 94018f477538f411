"""Stream a file's bytes or lines, decompressed and decoded. Errors name the file and the line."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, TextIO

import pyarrow as pa

from orchestrator.data.records import MAX_RECORD_CHARACTERS, too_long
from orchestrator.errors import InputError
from orchestrator.store.files import File

_READ_ERRORS = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    pa.ArrowException,
)


def _only_member(stream: Any) -> IO[bytes]:
    archive = zipfile.ZipFile(stream)
    members = [m for m in archive.infolist() if not m.is_dir() and "__MACOSX" not in m.filename]
    if len(members) != 1 or members[0].flag_bits & 1:
        raise zipfile.BadZipFile("it holds several files or needs a password, so unpack it first")
    return archive.open(members[0])


DECOMPRESSORS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda stream: pa.CompressedInputStream(stream, "zstd"),
    ".zip": _only_member,
}


@contextmanager
def read_errors(file: File, stream: "Lines | None" = None) -> Iterator[None]:
    """Report I/O and decompression errors as a damaged file."""
    try:
        yield
    except _READ_ERRORS as error:
        location = f"{file}, after line {stream.number:,}" if stream and stream.number else file
        raise InputError(
            f"{location}: the file is cut off, damaged or unreadable ({str(error).rstrip('.')}). "
            "Copy or download it again."
        ) from None


@contextmanager
def open_bytes(file: File) -> Iterator[Any]:
    decompress = DECOMPRESSORS.get("." + file.name.rpartition(".")[2].lower())
    with read_errors(file), file.open() as stored:
        yield decompress(stored) if decompress else stored


@contextmanager
def open_text(file: File, encoding: str | None, newline: str | None = None) -> Iterator[TextIO]:
    with open_bytes(file) as stream, decoding(file, encoding) as codec:
        yield io.TextIOWrapper(stream, codec, newline=newline)


@contextmanager
def decoding(file: object, encoding: str | None) -> Iterator[str]:
    """Yield the codec for data.encoding, and blame the file for bytes that it cannot decode."""
    try:
        codec = codecs.lookup(encoding or "utf-8").name
        "a".encode(codec)
    except (LookupError, ValueError):
        raise InputError(f"data.encoding: {encoding} is not a text encoding.") from None
    try:
        yield "utf-8-sig" if codec == "utf-8" else codec
    except UnicodeError as error:
        where = ""
        if isinstance(error, UnicodeDecodeError):
            where = f" at {error.object[max(error.start - 20, 0) : error.end + 20]!r}"
        raise InputError(
            f"{file} is not {encoding or 'UTF-8'} text{where}. Save this file as UTF-8. Set "
            "data.encoding only if every file that is read with it has that one encoding."
        ) from None


def head(file: File, encoding: str | None, size: int = 1 << 14) -> str:
    """Read the first `size` characters."""
    with open_text(file, encoding) as stream:
        return stream.read(size)


def read_whole(file: File, encoding: str | None) -> str:
    """Read a file that is one record, and so has a record's limit on its length."""
    if len(text := head(file, encoding, MAX_RECORD_CHARACTERS + 1)) > MAX_RECORD_CHARACTERS:
        raise too_long(str(file))
    return text


class Lines:
    """Iterate over a file's lines, with their endings. `number` is that of the current line."""

    def __init__(self, file: File, encoding: str | None, newline: str | None = None) -> None:
        self.file, self.encoding, self.newline, self.number = file, encoding, newline, 0

    def __iter__(self) -> Iterator[str]:
        self.number = 0
        with (
            open_text(self.file, self.encoding, self.newline) as text,
            read_errors(self.file, self),
        ):
            while line := text.readline(MAX_RECORD_CHARACTERS + 1):
                self.number += 1
                if len(line) > MAX_RECORD_CHARACTERS:
                    raise too_long(self.location)
                yield line

    @property
    def location(self) -> str:
        return f"{self.file}:{self.number}"


def text_lines(file: File, encoding: str | None) -> Lines:
    """Split at line feeds. A carriage return may be a stray, so it counts only without those."""
    lines = Lines(file, encoding, "\n")
    first = next(iter(lines), "")
    return lines if "\n" in first or "\n" not in head(file, encoding) else Lines(file, encoding)
