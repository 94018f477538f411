"""Recognise a whole table in one JSON object, as pandas, `datasets` and scripts write it."""

from typing import Any

from orchestrator.config.data import Reading
from orchestrator.data.columns import column_names
from orchestrator.data.columns.column_names import family, plain
from orchestrator.data.columns.nested import values_at_paths
from orchestrator.data.files.file_names import SPLITS
from orchestrator.data.records import Unit
from orchestrator.errors import InputError

# A record's own list of objects looks like a table's rows, so the name must be one that says so.
WRAPPERS = (
    "data", "examples", "items", "outputs", "predictions", "records", "results", "rows", "samples",
    "summaries", "values",
)  # fmt: skip
# A list under one of these names may be the parts of one source, and not a column.
_SOURCE_PARTS = ("articles", "articletext", "documents", "sentences", "sources", "texts")


def table_rows(table: dict[str, Any], unit: Unit, reading: Reading) -> list[Any] | None:
    """List the table's rows, or return None if the object is one record."""
    forced = unit.format == "columns"
    if not forced and values_at_paths(table, reading.columns.names()):
        return None
    recognised = _recognised_columns(table, unit, reading)
    if not forced and any(isinstance(value, str | int) for value in recognised.values()):
        return None
    # {"columns": [names], "data": [rows]}
    if table.keys() - {"index"} == {"columns", "data"} and _is_list_of(table["data"], list):
        return _rows_of_split_orientation(table, unit)
    # {"version": 1, "data": [records]}
    for name, value in table.items():
        if name.lower() in WRAPPERS and _is_list_of(value, dict) and recognised.keys() <= {name}:
            return value
    # {"train": [records], "test": [records]}
    if all(name.lower() in SPLITS and _is_list_of(value, dict) for name, value in table.items()):
        return [row | {"split": name} for name, rows in table.items() for row in rows] or None
    values = list(table.values())
    if _is_list_of(values, dict):
        if recognised:  # {column: {key: value}}
            return _rows_of_keyed_columns(table)
        return [{"key": key} | row for key, row in table.items()]  # {key: record}
    if recognised or forced:  # {column: [values]}
        return _rows_of_columns(table, recognised, unit, reading)
    if unit.purpose != "corpus" and _is_list_of(values, str | list):  # {id: summary}
        name = "prediction" if unit.purpose == "predictions" else "reference"
        return [{"key" if key.isdigit() else "id": key, name: text} for key, text in table.items()]
    return None


def _recognised_columns(table: dict[str, Any], unit: Unit, reading: Reading) -> dict[str, Any]:
    """Keep the entries that are named like a column of ids, sources or summaries."""
    families = set(map(family, reading.columns.source + reading.columns.summary))
    families |= column_names.ANY_SUMMARY
    if unit.purpose == "corpus":
        families |= column_names.ANY_SOURCE
    return {
        name: value
        for name, value in table.items()
        if family(name) in families or plain(name) in column_names.IDS
    }


def _is_list_of(values: Any, kind: Any) -> bool:
    if not isinstance(values, list) or not values:
        return False
    return all(isinstance(value, kind) for value in values)


def _rows_of_split_orientation(table: dict[str, Any], unit: Unit) -> list[Any]:
    names, rows, index = table["columns"], table["data"], table.get("index")
    if not isinstance(names, list) or any(len(row) != len(names) for row in rows):
        raise InputError(f"{unit.file}: each row of `data` needs a value for each of `columns`.")
    records = [dict(zip(map(str, names), row, strict=True)) for row in rows]
    if isinstance(index, list) and len(index) == len(rows):
        return [{"key": key} | row for key, row in zip(index, records, strict=True)]
    return records


def _rows_of_keyed_columns(table: dict[str, dict[str, Any]]) -> list[Any] | None:
    keys = next(iter(table.values())).keys()
    if any(column.keys() != keys for column in table.values()):
        return None
    return [{"key": key} | {name: column[key] for name, column in table.items()} for key in keys]


def _rows_of_columns(
    table: dict[str, Any], recognised: dict[str, Any], unit: Unit, reading: Reading
) -> list[Any] | None:
    """Zip lists of one length into rows, unless they are more likely the lists of one record."""
    columns = {name: value for name, value in table.items() if isinstance(value, list)}
    forced = unit.format == "columns"
    lengths = {len(column) for name, column in columns.items() if forced or name in recognised}
    if len(lengths) != 1:
        if forced:
            raise InputError(f"{unit.file} needs lists of one length to be read as columns.")
        return None
    (length,) = lengths
    if not forced and not any(plain(name) in column_names.IDS for name in columns):
        if not unit.is_whole_split or reading.source_list or reading.summary_list:
            return None
        if unit.purpose == "corpus" and (len(recognised) < 2 or length < 2):
            return None
        if parts := next((name for name in recognised if plain(name) in _SOURCE_PARTS), None):
            raise InputError(
                f"{unit.file} could be {length:,} examples, or one whose source is all of {parts}. "
                "Set data.format to columns for the first, or to jsonl for the second."
            )
    full = {name: column for name, column in columns.items() if len(column) == length}
    return [dict(zip(full, row, strict=True)) for row in zip(*full.values(), strict=True)]
