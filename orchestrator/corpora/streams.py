"""A file's bytes and lines, decompressed as they are read, with each fault put in its place."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, TextIO

import pyarrow as pa

from orchestrator.corpora.records import MAX_RECORD_CHARACTERS, BadRow, too_long
from orchestrator.errors import InputError
from orchestrator.storage.files import File

_UNDECODED = re.compile("[\ud800-\udfff]")
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)
_REMEDY = "Save the file as UTF-8, or set data.encoding, as in cp1252 or utf-16."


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
def damage_told(file: File, stream: "Lines | None" = None) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        place = f"{file}, after line {stream.number:,}" if stream and stream.number else file
        raise InputError(
            f"{place}: the file is cut off, damaged or unreadable ({str(error).rstrip('.')}). "
            "Copy or download it again."
        ) from None


@contextmanager
def open_bytes(file: File) -> Iterator[Any]:
    decompress = DECOMPRESSORS.get("." + file.name.rpartition(".")[2].lower())
    with damage_told(file), file.open() as stored:
        yield decompress(stored) if decompress else stored


@contextmanager
def open_text(file: File, encoding: str | None, newline: str | None = None) -> Iterator[TextIO]:
    """Bytes that are not text stay in it as surrogates, so that `undecodable` can name the line."""
    encoding = "utf-8-sig" if encoding in (None, "utf-8", "utf8", "UTF-8") else encoding
    with open_bytes(file) as stream:
        try:
            text = io.TextIOWrapper(stream, encoding, "surrogateescape", newline)
        except LookupError:
            raise InputError(f"data.encoding: {encoding} is not a text encoding.") from None
        try:
            yield text
        except UnicodeError as error:
            raise InputError(f"{file} is not {encoding}: {error}. Check data.encoding.") from None


def head(file: File, encoding: str | None, size: int = 1 << 14) -> str:
    with open_text(file, encoding) as stream:
        return checked_start(file, stream.read(size))


def checked_start(file: File, text: str) -> str:
    """UTF-16 passes for UTF-8 with a zero after each letter, and no later check would see that."""
    if "\0" in text[:8] or text.startswith(("\udcff\udcfe", "\udcfe\udcff")):
        raise InputError(f"{file}:1: this is not UTF-8 text; it may be UTF-16. {_REMEDY}")
    return text


def undecodable(file: File, line: int, text: str) -> BadRow | None:
    """`text` starts on that line of the file."""
    if text.isascii() or not (found := _UNDECODED.search(text)):
        return None
    line += text.count("\n", 0, found.start())
    byte = ord(found[0]) & 0xFF
    return BadRow(f"{file}:{line}: the byte 0x{byte:02X} is not UTF-8. {_REMEDY}", "not UTF-8")


class Lines:
    """A file's lines with their endings. `number` is that of the last one handed out."""

    def __init__(self, file: File, encoding: str | None, newline: str | None = None) -> None:
        self.file, self.encoding, self.newline, self.number = file, encoding, newline, 0

    def __iter__(self) -> Iterator[str]:
        self.number = 0
        with (
            open_text(self.file, self.encoding, self.newline) as text,
            damage_told(self.file, self),
        ):
            while line := text.readline(MAX_RECORD_CHARACTERS + 1):
                self.number += 1
                if len(line) > MAX_RECORD_CHARACTERS:
                    raise too_long(self.place)
                yield checked_start(self.file, line) if self.number == 1 else line

    @property
    def place(self) -> str:
        return f"{self.file}:{self.number}"
