"""Read ranked WikiSum (Liu and Lapata, 2019): PyTorch shards of SentencePiece ids."""

import io
import pickle
import re
import struct
import zipfile
from collections.abc import Iterator
from typing import NoReturn

from orchestrator.config.data import Reading
from orchestrator.data.files.streams import read_errors
from orchestrator.data.records import BadRow, ReaderItem, Record, Unit
from orchestrator.errors import InputError

_MARKS = re.compile(r"</?[tS]>|<[TPQ]>|<PAD>")  # the ends of titles, paragraphs and sentences

_LOAD_ERRORS = (
    pickle.UnpicklingError, struct.error, zipfile.BadZipFile, AttributeError, EOFError, LookupError,
    MemoryError, OverflowError, RuntimeError, TypeError, ValueError,
)  # fmt: skip


def read_wikisum(unit: Unit, reading: Reading) -> Iterator[ReaderItem]:
    import sentencepiece

    (model,) = unit.companions
    with read_errors(model), model.open() as stream:
        try:
            pieces = sentencepiece.SentencePieceProcessor(model_proto=stream.read())
        except RuntimeError:
            raise InputError(f"{model} is not a SentencePiece model.") from None
    with read_errors(unit.file), unit.file.open() as stream:
        shard = load_shard(stream.read())
    if not isinstance(shard, list):
        raise InputError(
            f"{unit.file} is not a whole shard of ranked WikiSum, which is a list of records of "
            "numbers and text. Copy or download it again."
        )
    for number, record in enumerate(shard, start=1):
        location = f"{unit.file}, record {number:,}"
        try:
            paragraphs = [
                _without_marks(pieces.decode(list(map(int, ids)))) for ids in record["src"]
            ]
            yield Record(
                location, {"documents": paragraphs, "summary": _without_marks(record["tgt_str"])}
            )
        except (LookupError, TypeError, ValueError, RuntimeError):
            yield BadRow(f"{location} needs `tgt_str`, and `src` as lists of the ids of {model}.")


def load_shard(content: bytes) -> object:
    """Load what `torch.save` wrote, or return None if it is damaged or holds more than data."""
    try:
        try:
            return _load_plain_data(io.BytesIO(content))
        except pickle.UnpicklingError:  # it has tensors, which only torch's slow loader can build
            import torch

            return torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    except _LOAD_ERRORS:
        return None


class _DataOnly(pickle.Unpickler):
    """Unpickle plain data only. A pickle can run only what it imports, so imports are refused."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"{module}.{name}")


def _load_plain_data(stream: io.BytesIO) -> object:
    """Load a shard without torch, from its zip format or its older stream of pickles."""
    if stream.getbuffer()[:2] == b"PK":
        archive = zipfile.ZipFile(stream)
        folder = archive.namelist()[0].partition("/")[0]
        return _DataOnly(io.BytesIO(archive.read(f"{folder}/data.pkl"))).load()
    for _ in range(3):  # before torch 1.6: a magic number, a version, and the system's sizes
        _DataOnly(stream).load()
    return _DataOnly(stream, encoding="utf-8").load()


def _without_marks(text: str) -> str:
    return " ".join(_MARKS.sub(" ", text).split())
