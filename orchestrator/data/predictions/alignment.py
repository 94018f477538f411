"""Align the rows of two files: by id if both have one, and else by order.

One file is the leader, whose order the other file's rows are put in. A wrong alignment would give
a plausible but meaningless score, so whatever is ambiguous is an error.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from orchestrator.data.columns.column_names import IDS, ROW_NUMBERS, plain
from orchestrator.data.predictions.summary_files import Summaries
from orchestrator.data.rows import Row
from orchestrator.errors import InputError

_BETTER_FIT_RATIO = 1.5  # an order fits better if it has this many times the shared words
_MIN_NUMBERED_SHARE = 0.75  # of a column's values must be row numbers, for it to number the rows


@dataclass(frozen=True)
class IdColumn:
    """A column that may identify the rows."""

    name: str
    ids: list[str]  # one for each row, and empty for a row that has none

    @property
    def has_usual_name(self) -> bool:
        return plain(self.name) in IDS

    @property
    def has_repeats(self) -> bool:
        return len(set(self.ids)) < len(self.ids)

    @property
    def counts_rows(self) -> bool:
        """Tell whether the ids are the row numbers, from 0 or from 1."""
        return any(self.ids == _row_numbers(first, len(self.ids)) for first in (0, 1))

    def is_named_like(self, other: "IdColumn") -> bool:
        return plain(self.name) == plain(other.name)


def align(
    file: Summaries, leader: Summaries, setting: str | None = None, named_id: str | None = None
) -> tuple[list[Row], str]:
    """Put the file's rows in the leader's order, and say how they were paired.

    `setting` is the key under which a user sets how the file is read, and `named_id` is the id
    column that is set there.
    """
    columns = id_columns(file)
    leader_columns = id_columns(leader) if columns else []
    if named_id and not leader_columns:  # the user says that the ids are the leader's row numbers
        first = 0 if columns and "0" in columns[0].ids else 1
        leader_columns = [IdColumn("row number", _row_numbers(first, len(leader.rows)))]
    if pair := _best_pair(columns, leader_columns, id_is_named=bool(named_id)):
        return _align_by_id(file, leader, *pair, setting, id_is_named=bool(named_id))
    _check_no_flawed_ids(file, leader, setting)
    _check_lengths(file, leader)
    _check_order(file, leader, columns, setting)
    _check_order(leader, file, _complete_columns(leader), None)
    return file.rows, "by order"


def _align_by_id(
    file: Summaries,
    leader: Summaries,
    column: IdColumn,
    leader_column: IdColumn,
    setting: str | None,
    *,
    id_is_named: bool,
) -> tuple[list[Row], str]:
    how = f"by {column.name}"
    if not column.is_named_like(leader_column):
        how += f" and {leader_column.name}"
    if column.ids == leader_column.ids:
        return file.rows, how
    _check_ids(file, column.ids, leader, leader_column.ids, setting)
    by_id = dict(zip(column.ids, file.rows, strict=True))
    rows = [by_id[row_id] for row_id in leader_column.ids]
    may_only_count = not id_is_named and (column.counts_rows or leader_column.counts_rows)
    if may_only_count and _fits_better(file.rows, rows, leader):
        raise InputError(
            f"{file.name} fits {leader.name} far better in its own order than {how}, which may "
            f"only count rows. {_order_remedy(setting)}"
        )
    return rows, how


def id_columns(file: Summaries) -> list[IdColumn]:
    """Find the columns that give every row an id. Refuse a file where only some rows have one."""
    columns = _complete_columns(file)
    has_id = [any(plain(name) in IDS for name in row.keys) for row in file.rows]
    if not columns and any(has_id) and not all(has_id):
        odd_row = file.rows[has_id.index(not has_id[0])]
        raise InputError(
            f"{odd_row.location}: some records have an id and some have none. Give one to all of "
            "them, or to none."
        )
    return columns


def _complete_columns(file: Summaries) -> list[IdColumn]:
    return [column for column in _all_columns(file) if all(column.ids)]


def _all_columns(file: Summaries) -> list[IdColumn]:
    """Collect the rows' keys by column. Spellings such as `ID` and `id` are one column."""
    plain_names = {name: plain(name) for row in file.rows for name in row.keys}
    rows = [{plain_names[name]: key for name, key in row.keys.items()} for row in file.rows]
    spellings = {plain_name: name for name, plain_name in plain_names.items()}
    return [
        IdColumn(name, [row.get(plain_name, "") for row in rows])
        for plain_name, name in spellings.items()
    ]


def _best_pair(
    columns: list[IdColumn], leader_columns: list[IdColumn], *, id_is_named: bool
) -> tuple[IdColumn, IdColumn] | None:
    """Find two columns with the same ids or, failing that, the two that should have had them."""

    def are_surely_ids(left: IdColumn, right: IdColumn) -> bool:
        return id_is_named or (left.has_usual_name and right.has_usual_name)

    def could_be_ids(left: IdColumn, right: IdColumn) -> bool:
        if left.has_repeats or right.has_repeats or (left.counts_rows and right.counts_rows):
            return False
        if left.counts_rows or right.counts_rows:
            return set(left.ids) == set(right.ids)
        return not set(left.ids).isdisjoint(right.ids)

    def merit(pair: tuple[IdColumn, IdColumn]) -> tuple[bool, ...]:
        left, right = pair
        sure = are_surely_ids(left, right)
        # Any two files of one length have the same row numbers, so those agree by chance.
        by_chance = not sure and (left.counts_rows or right.counts_rows)
        agree = sorted(left.ids) == sorted(right.ids) and not by_chance
        return agree, sure, left.is_named_like(right), not left.has_repeats

    pairs = product(columns, leader_columns)
    candidates = [pair for pair in pairs if are_surely_ids(*pair) or could_be_ids(*pair)]
    return max(candidates, key=merit, default=None)


def _row_numbers(first: int, count: int) -> list[str]:
    return [str(number) for number in range(first, first + count)]


def _check_ids(
    file: Summaries, ids: list[str], leader: Summaries, leader_ids: list[str], setting: str | None
) -> None:
    """Refuse ids unless both files have each of them exactly once."""
    remedy = "Give each id once, and name the other side's with data.columns.id. "
    remedy += _order_remedy(setting)
    for side, side_ids in (file, ids), (leader, leader_ids):
        seen = set()
        for row_id, row in zip(side_ids, side.rows, strict=True):
            if not row_id or row_id in seen:
                fault = f"{row_id!r} occurs twice" if row_id else "is missing"
                raise InputError(f"{row.location}: the id {fault}. {remedy}")
            seen.add(row_id)
    expected = set(leader_ids)
    for row_id, row in zip(ids, file.rows, strict=True):
        if row_id not in expected:
            raise InputError(f"{row.location}: the id {row_id!r} is not in {leader.name}. {remedy}")
    if missing := expected.difference(ids):
        first = next(row_id for row_id in leader_ids if row_id in missing)
        raise InputError(
            f"{file.name} lacks {len(missing):,} of the examples in {leader.name}, first "
            f"{first!r}. Add them; a summary may be empty."
        )


def _order_remedy(setting: str | None) -> str:
    action = f"set {setting}.id to none" if setting else "remove the ids"
    return f"To pair the rows by order, {action}."


def _check_no_flawed_ids(file: Summaries, leader: Summaries, setting: str | None) -> None:
    """Refuse to fall back on order where two columns are ids but for a repeat, a gap or a typo."""
    columns = _all_columns(file)
    leader_columns = _all_columns(leader) if columns else []
    for column, leader_column in product(columns, leader_columns):
        if column.ids != leader_column.ids and _look_like_ids(column, leader_column):
            _check_ids(file, column.ids, leader, leader_column.ids, setting)


def _look_like_ids(left: IdColumn, right: IdColumn) -> bool:
    if plain(left.name) in ROW_NUMBERS or plain(right.name) in ROW_NUMBERS:
        return False
    left_ids, right_ids = set(left.ids) - {""}, set(right.ids) - {""}
    mostly_distinct = 2 * len(left_ids) > len(left.ids) and 2 * len(right_ids) > len(right.ids)
    shared = len(left_ids & right_ids)
    if not left.is_named_like(right):
        either_counts_rows = left.counts_rows or right.counts_rows
        return mostly_distinct and not either_counts_rows and 2 * shared > len(left_ids)
    if left.counts_rows and right.counts_rows:
        return False
    # A column of groups, such as `meeting_id`, also shows that the orders differ.
    if shared and (mostly_distinct or len(left.ids) == len(right.ids)):
        return True
    return mostly_distinct and plain(left.name).endswith("id")


def _check_lengths(file: Summaries, leader: Summaries) -> None:
    """Refuse files of different lengths, with a remedy for the likeliest cause."""
    count, expected = len(file.rows), len(leader.rows)
    if count == expected:
        return
    longer = file if count > expected else leader
    blanks = [row for row in longer.rows if _is_blank(longer, row)]
    if len(blanks) >= abs(count - expected):
        first = blanks[0].location
        remedy = f"Remove the blank lines that stand for no example; the first is {first}."
    elif "summaries" in (file.format, leader.format):
        remedy = (
            "In a folder or a quoted glob, each file is one summary. Name a file of lines alone."
        )
    elif count > expected and count % expected == 0 and expected > 1:
        candidates = count // expected
        remedy = f"If it lists {candidates} candidates for each example, keep the first of each."
    elif file.format != "outputs":
        remedy = "Give one row for each example, in the same order."
    elif count > expected:
        remedy = (
            "Remove any title or header. If a summary has a line break in it, which makes it two "
            "lines, save the summaries as JSON Lines."
        )
    elif count == expected - 1:
        remedy = (
            "If the last summary is empty, joining the lines with line breaks has lost it: add a "
            "line break at the end. Otherwise give one line for each example."
        )
    else:
        remedy = "Give one line for each example, in the same order."
    raise InputError(
        f"{file.name} has {count:,} examples, but {leader.name} has {expected:,}. {remedy}"
    )


def _check_order(
    file: Summaries, leader: Summaries, columns: list[IdColumn], setting: str | None
) -> None:
    """Refuse rows that are numbered out of order, if the texts show that the numbers are right."""
    for column in columns:
        ids = column.ids
        numbers = set(_row_numbers(0, len(ids) + 1)).intersection(ids)
        is_numbering = "".join(ids).isdigit() and len(numbers) >= _MIN_NUMBERED_SHARE * len(ids)
        if column.counts_rows or not is_numbering:
            continue
        order = sorted(range(len(ids)), key=lambda index: (len(ids[index]), ids[index]))
        if _fits_better([file.rows[index] for index in order], file.rows, leader):
            remedy = f"Set {setting}.id to {column.name}" if setting else "Sort them"
            raise InputError(
                f"{file.name} has its rows out of the order of {column.name}, and they fit "
                f"{leader.name} far better in that order. {remedy} to pair them so."
            )


def _fits_better(rows: list[Row], than: list[Row], leader: Summaries) -> bool:
    return _shared_words(rows, leader.rows) > _BETTER_FIT_RATIO * _shared_words(than, leader.rows)


def _shared_words(rows: list[Row], others: list[Row]) -> int:
    def words(row: Row) -> set[str]:
        return {word for word in " ".join(row.example.summaries).lower().split() if len(word) > 3}

    return sum(len(words(row) & words(other)) for row, other in zip(rows, others, strict=True))


def without_blanks(files: Sequence[Summaries]) -> list[Summaries]:
    """Drop blank lines that are mere spacing, and keep those that stand for empty summaries."""
    lengths = {_used_length(file) for file in files}
    files = [_single_spaced(file, lengths) for file in files]
    count = max(1, *map(_used_length, files))
    files = [replace(file, rows=file.rows[:count]) for file in files]
    if all(file.format == "outputs" and len(file.rows) == count for file in files):
        # A line that is blank in every file stands for no example.
        lines = zip(*(file.rows for file in files), strict=True)
        filled = [any(row.example.summaries for row in rows) for rows in lines]
        if any(filled):
            return [_filtered(file, filled) for file in files]
    return files


def _is_blank(file: Summaries, row: Row) -> bool:
    return file.format == "outputs" and not row.example.summaries


def _used_length(file: Summaries) -> int:
    """Count the rows before any run of blank lines at the end."""
    filled = (number for number, row in enumerate(file.rows, 1) if not _is_blank(file, row))
    return max(filled, default=0)


def _single_spaced(file: Summaries, lengths: set[int]) -> Summaries:
    """Drop the blank line after each summary, if that gives the length of the other files."""
    used = _used_length(file)
    filled = [not _is_blank(file, row) for row in file.rows]
    is_double_spaced = used > 1 and filled[:used] == [index % 2 == 0 for index in range(used)]
    if is_double_spaced and lengths - {used} == {sum(filled)}:
        return _filtered(file, filled)
    return file


def _filtered(file: Summaries, kept: list[bool]) -> Summaries:
    return replace(file, rows=[row for row, keep in zip(file.rows, kept, strict=True) if keep])
