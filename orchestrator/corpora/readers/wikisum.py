"""Ranked WikiSum (Liu and Lapata, 2019): PyTorch shards of SentencePiece ids."""

import pickle
import re
import struct
from collections.abc import Iterator

from orchestrator.corpora.records import BadRow, Found, Record, Unit
from orchestrator.corpora.source import Reading
from orchestrator.corpora.streams import damage_told
from orchestrator.errors import InputError

_MARKS = re.compile(r"</?[tS]>|<[TPQ]>|<PAD>")  # the ends of titles, paragraphs and sentences


def read_wikisum(unit: Unit, reading: Reading) -> Iterator[Found]:
    import sentencepiece
    import torch

    (model,) = unit.companions
    with damage_told(model), model.open() as stream:
        try:
            pieces = sentencepiece.SentencePieceProcessor(model_proto=stream.read())
        except RuntimeError:
            raise InputError(f"{model} is not a SentencePiece model.") from None
    with damage_told(unit.file), unit.file.open() as stream:
        try:
            shard = torch.load(stream, map_location="cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, LookupError, ValueError, struct.error):
            shard = None
    if not isinstance(shard, list):
        raise InputError(
            f"{unit.file} is not a whole shard of ranked WikiSum, which is a list of records of "
            "numbers and text. Copy or download it again."
        )
    for number, record in enumerate(shard, start=1):
        place = f"{unit.file}, record {number:,}"
        try:
            paragraphs = [_plain(pieces.decode(list(map(int, ids)))) for ids in record["src"]]
            yield Record(place, {"documents": paragraphs, "summary": _plain(record["tgt_str"])})
        except (LookupError, TypeError, ValueError, RuntimeError):
            yield BadRow(f"{place} needs `tgt_str`, and `src` as lists of the ids of {model}.")


def _plain(text: str) -> str:
    return " ".join(_MARKS.sub(" ", text).split())
