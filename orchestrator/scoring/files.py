"""Predictions and references as other tools write them: one per line, or as JSON."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.corpora.streams import DAMAGE, DECOMPRESSORS
from orchestrator.errors import InputError

# In order of preference: a record may hold a prediction beside its reference, `summary`.
PREDICTION_FIELDS = (
    "prediction", "pred", "generated_summary", "generated", "hypothesis", "candidate", "decoded",
    "output", "summary_text", "summary",
)  # fmt: skip
# Only these may list several references. A list under another name could be one's sentences.
_LIST_FIELDS = ("summaries", "references", "targets", "target")
REFERENCE_FIELDS = (
    *_LIST_FIELDS, "reference", "summary", "highlights", "abstract", "tgt", "tldr", "headline",
)  # fmt: skip

_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".parquet"}


@dataclass(frozen=True)
class Record:
    id: str | None
    texts: list[str]
    place: str  # the file and line, for a message


def predictions_for(path: str | Path, ids: Sequence[str]) -> list[str]:
    """A file's summaries in the order of a test set: matched by id, or else by position."""
    records = _read(Path(path), PREDICTION_FIELDS)
    return [record.texts[0] for record in _arrange(records, ids, path, "the test set")]


def read_pairs(predictions: Path, references: Sequence[Path]) -> list[tuple[str, list[str]]]:
    """Each example's summary, and its references from all the files."""
    files = [(path, _read(path, REFERENCE_FIELDS)) for path in references]
    # The first references with ids give the order, which files without ids are taken to share.
    leader, order = next((file for file in files if file[1][0].id is not None), files[0])
    files.insert(0, (predictions, _read(predictions, PREDICTION_FIELDS)))
    # Blank lines that end every file are an editor's, not examples.
    count = max(1, *(_used_length(records) for _, records in files))
    ids = [record.id for record in order[:count]]
    summaries, *columns = (_arrange(records, ids, path, str(leader)) for path, records in files)
    pairs = []
    for summary, *records in zip(summaries, *columns, strict=True):
        texts = [text for record in records for text in record.texts if text.strip()]
        if not texts:
            raise InputError(
                f"{records[0].place}: the reference is empty. "
                "Give every example a reference, or remove this one from every file."
            )
        pairs.append((summary.texts[0], texts))
    return pairs


def _used_length(records: list[Record]) -> int:
    """The number of records before any run of blank ones at the end."""
    used = (n for n, r in enumerate(records, 1) if r.id is not None or "".join(r.texts).strip())
    return max(used, default=0)


def _arrange(
    records: list[Record], ids: Sequence[str | None], path: str | Path, other: str
) -> list[Record]:
    if records[0].id is None or None in ids or [record.id for record in records] == list(ids):
        if not _used_length(records) <= len(ids) <= len(records):
            raise InputError(
                f"{path} has {len(records):,} examples, but {other} has {len(ids):,}. "
                "Give one line for each example, in the same order, with no header."
            )
        return records[: len(ids)]
    by_id: dict[str | None, Record] = {}
    wanted = set(ids)
    for record in records:
        if record.id in by_id or record.id not in wanted:
            fault = "occurs twice" if record.id in by_id else f"is not in {other}"
            raise InputError(
                f"{record.place}: the id {record.id!r} {fault}. "
                "Give each example's id once, or remove the ids to match by position."
            )
        by_id[record.id] = record
    if missing := [id for id in ids if id not in by_id]:
        raise InputError(
            f"{path} lacks {len(missing):,} of the examples in {other}, first {missing[0]!r}. "
            "Add them; a summary may be empty."
        )
    return [by_id[id] for id in ids]


def _read(path: Path, fields: Sequence[str]) -> list[Record]:
    name = Path(path.name.lower())
    suffix = (name.with_suffix("") if name.suffix in DECOMPRESSORS else name).suffix
    if suffix in _TABLE_SUFFIXES:
        raise InputError(f"{path} is a table. Save one summary per line, or as JSON Lines.")
    lines = _lines(path)
    first = next((line for line in lines if line), "")
    numbered = [(f"{path}, line {n}", line) for n, line in enumerate(lines, 1)]
    if first.startswith("[") and isinstance(items := _json("\n".join(lines)), list):
        records = [_record(item, f"{path}, item {n}", fields) for n, item in enumerate(items, 1)]
    elif suffix in _JSON_SUFFIXES or first.startswith(('{"', '[{"')) or first == "[":
        records = [_record(_json(line), place, fields) for place, line in numbered if line]
    else:
        records = [Record(None, [line], place) for place, line in numbered]
    if not records:
        raise InputError(f"{path} is empty. Give one summary per line, or JSON Lines.")
    for record in records:
        if (record.id is None) != (records[0].id is None):
            raise InputError(
                f"{record.place}: some records have an id and some have none. "
                "Give one to all of them, or to none."
            )
    return records


def _lines(path: Path) -> list[str]:
    decompress = DECOMPRESSORS.get(path.suffix.lower(), lambda stored: stored)
    try:
        with path.open("rb") as stored, io.TextIOWrapper(decompress(stored), "utf-8-sig") as file:
            return [line.strip() for line in file]
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except DAMAGE as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}. Check the path and the file.") from error


def _json(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _record(document: object, place: str, fields: Sequence[str]) -> Record:
    if isinstance(document, str):
        return Record(None, [document], place)
    if not isinstance(document, dict):
        raise InputError(
            f"{place} is not a JSON object. Write one on each line, "
            'such as {"id": "7", "summary": "…"}.'
        )
    values = {key.strip().lower(): value for key, value in document.items()}
    field = next((field for field in fields if field in values), None)
    if field is None:
        raise InputError(
            f"{place} has the fields {', '.join(document) or '(none)'}. "
            f"Name the summary's field one of: {', '.join(fields)}."
        )
    several = field in _LIST_FIELDS and isinstance(values[field], list)
    texts = values[field] if several else [values[field]]
    if not all(isinstance(text, str) for text in texts):
        raise InputError(
            f"{place}: {field} is not text. Write a summary as one string, an empty one as "
            '"", and several references as a list under `summaries`.'
        )
    return Record(None if values.get("id") is None else str(values["id"]), texts, place)
