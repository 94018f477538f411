"""Which row of one file goes with which row of another: by id if both have one, else by order."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from orchestrator.data.column_names import IDS, ROW_NUMBERS, plain
from orchestrator.data.rows import Row
from orchestrator.data.summaries import Summaries
from orchestrator.errors import InputError

Keys = dict[str, list[str]]  # the ids of all rows, by column
_CLEARLY = 1.5  # times the shared words, for one order of rows to be better than another
_MOSTLY = 0.75  # the share of a column's values that must be row numbers, for it to number rows


def without_blanks(files: Sequence[Summaries]) -> list[Summaries]:
    """Drop the blank lines that are an editor's, and keep those that are empty summaries."""
    lengths = {_used_length(own) for own in files}
    files = [_single_spaced(own, lengths) for own in files]
    count = max(1, *map(_used_length, files))
    files = [replace(own, rows=own.rows[:count]) for own in files]
    if all(own.format == "outputs" and len(own.rows) == count for own in files):
        filled = [any(own.rows[n].example.summaries for own in files) for n in range(count)]
        if any(filled):
            return [_filtered(own, filled) for own in files]
    return files


def arranged(
    own: Summaries, leader: Summaries, key: str | None = None, named_id: str | None = None
) -> tuple[list[Row], str]:
    """Put the rows in the leader's order, and say how they were paired.

    `key` is where a user sets how these rows are read, and `named_id` the id that is set there.
    """
    mine = keys_of(own)
    theirs = keys_of(leader) if mine else {}
    if named_id and not theirs:  # the user says that these ids are the other's row numbers
        first = int("0" not in next(iter(mine.values()), ()))
        theirs = {"row number": [str(first + n) for n in range(len(leader.rows))]}
    if not (pair := _id_columns(mine, theirs, named=bool(named_id))):
        _check_no_flawed_ids(own, leader, key)
        _check_lengths(own, leader)
        _check_order(own, leader, mine, key)
        _check_order(leader, own, _full_keys(leader), None)
        return own.rows, "by order"
    how = f"by {pair[0]}" if plain(pair[0]) == plain(pair[1]) else f"by {pair[0]} and {pair[1]}"
    ids, wanted = mine[pair[0]], theirs[pair[1]]
    if ids == wanted:
        return own.rows, how
    _check_ids(own, ids, leader, wanted, key)
    by_id = dict(zip(ids, own.rows, strict=True))
    rows = [by_id[name] for name in wanted]
    doubtful = not named_id and (_counts_rows(ids) or _counts_rows(wanted))
    if doubtful and _fits_better(own.rows, rows, leader):
        raise InputError(
            f"{own.name} fits {leader.name} far better in its own order than {how}, which may only "
            f"count rows. {_by_order(key)}"
        )
    return rows, how


def _check_ids(
    own: Summaries, ids: list[str], leader: Summaries, wanted: list[str], key: str | None
) -> None:
    """Refuse ids unless each side has each of them once."""
    remedy = f"Give each id once, and name the other side's with data.columns.id. {_by_order(key)}"
    for file, names in (own, ids), (leader, wanted):
        seen = set()
        for name, row in zip(names, file.rows, strict=True):
            if not name or name in seen:
                fault = f"{name!r} occurs twice" if name else "is missing"
                raise InputError(f"{row.place}: the id {fault}. {remedy}")
            seen.add(name)
    known = set(wanted)
    for name, row in zip(ids, own.rows, strict=True):
        if name not in known:
            raise InputError(f"{row.place}: the id {name!r} is not in {leader.name}. {remedy}")
    if missing := known.difference(ids):
        raise InputError(
            f"{own.name} lacks {len(missing):,} of the examples in {leader.name}, first "
            f"{next(filter(missing.__contains__, wanted))!r}. Add them; a summary may be empty."
        )


def _by_order(key: str | None) -> str:
    return f"To pair the rows by order, {f'set {key}.id to none' if key else 'remove the ids'}."


def _check_no_flawed_ids(own: Summaries, leader: Summaries, key: str | None) -> None:
    """Refuse to fall back on order where two columns are ids but for a repeat, a gap or a typo."""
    mine = _all_keys(own)
    theirs = _all_keys(leader) if mine else {}
    for name, other in product(mine, theirs):
        ids, wanted = mine[name], theirs[other]
        if ids == wanted or not ROW_NUMBERS.isdisjoint({plain(name), plain(other)}):
            continue
        distinct, known = set(ids) - {""}, set(wanted) - {""}
        identify = 2 * len(distinct) > len(ids) and 2 * len(known) > len(wanted)
        shared, counters = len(distinct & known), _counts_rows(ids) + _counts_rows(wanted)
        if plain(name) == plain(other):
            # A column of groups, such as `meeting_id`, also shows that the orders differ.
            overlap = shared and (identify or len(ids) == len(wanted))
            are_ids = counters < 2 and (overlap or (identify and plain(name).endswith("id")))
        else:
            are_ids = identify and not counters and 2 * shared > len(distinct)
        if are_ids:
            _check_ids(own, ids, leader, wanted, key)


def keys_of(own: Summaries) -> Keys:
    """Find the columns that give every row an id."""
    keys = _full_keys(own)
    named = [any(plain(name) in IDS for name in row.keys) for row in own.rows]
    if not keys and any(named) and not all(named):
        raise InputError(
            f"{own.rows[named.index(not named[0])].place}: some records have an id and some have "
            "none. Give one to all of them, or to none."
        )
    return keys


def _full_keys(own: Summaries) -> Keys:
    return {name: ids for name, ids in _all_keys(own).items() if all(ids)}


def _all_keys(own: Summaries) -> Keys:
    """Collect each column's ids, with an empty one for a row that has none."""
    spelled = {name: plain(name) for row in own.rows for name in row.keys}
    rows = [{spelled[name]: key for name, key in row.keys.items()} for row in own.rows]
    names = {same: name for name, same in spelled.items()}
    return {name: [row.get(same, "") for row in rows] for same, name in names.items()}


def _id_columns(mine: Keys, theirs: Keys, *, named: bool) -> tuple[str, str] | None:
    """Find two columns with the same ids or, failing that, the two that should have had them."""

    def is_sure(pair: tuple[str, str]) -> bool:
        return named or all(plain(name) in IDS for name in pair)

    def counting(pair: tuple[str, str]) -> int:
        return _counts_rows(mine[pair[0]]) + _counts_rows(theirs[pair[1]])

    def could_be(pair: tuple[str, str]) -> bool:
        ids, wanted = set(mine[pair[0]]), set(theirs[pair[1]])
        if len(ids) < len(mine[pair[0]]) or len(wanted) < len(theirs[pair[1]]):
            return False
        counters = counting(pair)
        return ids == wanted and counters < 2 if counters else not ids.isdisjoint(wanted)

    def rank(pair: tuple[str, str]) -> tuple[bool, ...]:
        ids, wanted = mine[pair[0]], theirs[pair[1]]
        # Any two files of one length have the same row numbers, which says nothing against ids.
        agree = sorted(ids) == sorted(wanted) and (is_sure(pair) or not counting(pair))
        named_alike, repeats = plain(pair[0]) == plain(pair[1]), len(set(ids)) < len(ids)
        return not agree, not is_sure(pair), not named_alike, repeats

    pairs = [pair for pair in product(mine, theirs) if is_sure(pair) or could_be(pair)]
    return min(pairs, key=rank, default=None)


def _counts_rows(ids: list[str]) -> bool:
    return any(ids == [str(first + n) for n in range(len(ids))] for first in (0, 1))


def _check_lengths(own: Summaries, leader: Summaries) -> None:
    have, wanted = len(own.rows), len(leader.rows)
    if have == wanted:
        return
    longer = own if have > wanted else leader
    blanks = [row for row in longer.rows if _is_blank(longer, row)]
    if len(blanks) >= abs(have - wanted):
        cause = f"Remove the blank lines that stand for no example; the first is {blanks[0].place}."
    elif "summaries" in (own.format, leader.format):
        cause = (
            "In a folder or a quoted glob, each file is one summary. Name a file of lines alone."
        )
    elif have > wanted and have % wanted == 0 and wanted > 1:
        cause = f"If it lists {have // wanted} candidates for each example, keep the first of each."
    elif own.format != "outputs":
        cause = "Give one row for each example, in the same order."
    elif have > wanted:
        cause = (
            "Remove any title or header. If a summary has a line break in it, which makes it two "
            "lines, save the summaries as JSON Lines."
        )
    elif have == wanted - 1:
        cause = (
            "If the last summary is empty, joining the lines with line breaks has lost it: add a "
            "line break at the end. Otherwise give one line for each example."
        )
    else:
        cause = "Give one line for each example, in the same order."
    raise InputError(f"{own.name} has {have:,} examples, but {leader.name} has {wanted:,}. {cause}")


def _check_order(own: Summaries, leader: Summaries, keys: Keys, key: str | None) -> None:
    """Refuse rows that are numbered out of order, if the texts show that the numbers are right."""
    for name, ids in keys.items():
        order = sorted(range(len(ids)), key=lambda n: (len(ids[n]), ids[n]))
        numbers = {str(n) for n in range(len(ids) + 1)}.intersection(ids)
        if _counts_rows(ids) or len(numbers) < _MOSTLY * len(ids) or not "".join(ids).isdigit():
            continue
        if _fits_better([own.rows[n] for n in order], own.rows, leader):
            remedy = f"Set {key}.id to {name}" if key else "Sort them"
            raise InputError(
                f"{own.name} has its rows out of the order of {name}, and they fit {leader.name} "
                f"far better in that order. {remedy} to pair them so."
            )


def _fits_better(rows: list[Row], than: list[Row], leader: Summaries) -> bool:
    return _shared_words(rows, leader.rows) > _CLEARLY * _shared_words(than, leader.rows)


def _shared_words(rows: list[Row], others: list[Row]) -> int:
    def words(row: Row) -> set[str]:
        return {word for word in " ".join(row.example.summaries).lower().split() if len(word) > 3}

    return sum(len(words(one) & words(other)) for one, other in zip(rows, others, strict=True))


def _is_blank(own: Summaries, row: Row) -> bool:
    return own.format == "outputs" and not row.example.summaries


def _used_length(own: Summaries) -> int:
    """Count the rows before any run of blank lines at the end."""
    return max((n for n, row in enumerate(own.rows, 1) if not _is_blank(own, row)), default=0)


def _single_spaced(own: Summaries, lengths: set[int]) -> Summaries:
    """Drop the blank line after each summary, if that gives the length of another file."""
    used = _used_length(own)
    filled = [not _is_blank(own, row) for row in own.rows]
    spaced = used > 1 and filled[:used] == [n % 2 == 0 for n in range(used)]
    return _filtered(own, filled) if spaced and lengths - {used} == {sum(filled)} else own


def _filtered(own: Summaries, kept: list[bool]) -> Summaries:
    return replace(own, rows=[row for row, keep in zip(own.rows, kept, strict=True) if keep])
