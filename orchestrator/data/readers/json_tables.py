"""A whole table in one JSON object, as pandas, `datasets` and evaluation scripts write it."""

from typing import Any

from orchestrator.config.data import Reading
from orchestrator.data import column_names as known
from orchestrator.data.column_names import family, plain
from orchestrator.data.names import SPLITS
from orchestrator.data.nested import at_paths
from orchestrator.data.records import Unit
from orchestrator.errors import InputError

# A record's own list of objects looks like a table's rows, so the name must be one that says so.
WRAPPERS = (
    "data", "examples", "items", "outputs", "predictions", "records", "results", "rows", "samples",
    "summaries", "values",
)  # fmt: skip
_OF_ONE_SOURCE = ("articles", "articletext", "documents", "sentences", "sources", "texts")


def rows_of(table: dict[str, Any], unit: Unit, reading: Reading) -> list[Any] | None:
    """List the table's rows, or return None if the object is one record."""
    if unit.format != "columns" and at_paths(table, reading.columns.names()):
        return None
    wanted = {*map(family, reading.columns.source + reading.columns.summary), *known.OF_ANY_SUMMARY}
    if unit.purpose == "corpus":
        wanted |= known.SOURCES | known.RARER_SOURCES
    named = {n: own for n, own in table.items() if family(n) in wanted or plain(n) in known.IDS}
    if unit.format != "columns" and any(isinstance(own, str | int) for own in named.values()):
        return None
    values = list(table.values())
    if table.keys() - {"index"} == {"columns", "data"} and _all(table["data"], list):
        return _of_split_orientation(table, unit)
    for name, value in table.items():
        if name.lower() in WRAPPERS and _all(value, dict) and named.keys() <= {name}:
            return value
    if all(name.lower() in SPLITS and _all(value, dict) for name, value in table.items()):
        return [row | {"split": name} for name, rows in table.items() for row in rows] or None
    if _all(values, dict):
        if named:
            return _of_keyed_columns(table)
        return [{"key": key} | row for key, row in table.items()]
    if named or unit.format == "columns":
        return _of_columns(table, named, unit, reading)
    if unit.purpose != "corpus" and _all(values, str | list):
        name = "prediction" if unit.purpose == "predictions" else "reference"
        return [{"key" if key.isdigit() else "id": key, name: own} for key, own in table.items()]
    return None


def _all(values: Any, kind: Any) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(v, kind) for v in values)


def _of_split_orientation(table: dict[str, Any], unit: Unit) -> list[Any]:
    names, rows, index = table["columns"], table["data"], table.get("index")
    if not isinstance(names, list) or any(len(row) != len(names) for row in rows):
        raise InputError(f"{unit.file}: each row of `data` needs a value for each of `columns`.")
    found = [dict(zip(map(str, names), row, strict=True)) for row in rows]
    if isinstance(index, list) and len(index) == len(rows):
        return [{"key": key} | row for key, row in zip(index, found, strict=True)]
    return found


def _of_keyed_columns(table: dict[str, dict[str, Any]]) -> list[Any] | None:
    keys = next(iter(table.values())).keys()
    if any(column.keys() != keys for column in table.values()):
        return None
    return [{"key": key} | {name: own[key] for name, own in table.items()} for key in keys]


def _of_columns(
    table: dict[str, Any], named: dict[str, Any], unit: Unit, reading: Reading
) -> list[Any] | None:
    columns = {name: value for name, value in table.items() if isinstance(value, list)}
    asked = unit.format == "columns"
    lengths = {len(own) for name, own in columns.items() if asked or name in named}
    if len(lengths) != 1:
        if asked:
            raise InputError(f"{unit.file} needs lists of one length to be read as columns.")
        return None
    (length,) = lengths
    if not asked and not any(plain(name) in known.IDS for name in columns):
        if not unit.alone or reading.source_list or reading.summary_list:
            return None
        if unit.purpose == "corpus" and (len(named) < 2 or length < 2):
            return None
        if parts := next((name for name in named if plain(name) in _OF_ONE_SOURCE), None):
            raise InputError(
                f"{unit.file} could be {length:,} examples, or one whose source is all of {parts}. "
                "Set data.format to columns for the first, or to jsonl for the second."
            )
    full = {name: own for name, own in columns.items() if len(own) == length}
    return [dict(zip(full, row, strict=True)) for row in zip(*full.values(), strict=True)]
