"""Summaries in plain text: one on each line, or among the other lines of a toolkit's log."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from orchestrator.config.data import Reading
from orchestrator.data.column_names import OF_ANY_SUMMARY, family
from orchestrator.data.records import Found, Note, Record, Unit
from orchestrator.data.streams import Lines, text_lines
from orchestrator.errors import InputError

_SCORE = r"(?:-?\d+\.\d+(?:e-?\d+)?|-inf|nan)"
_LOOKED_AT = 1000  # lines, for a log may open with a model's whole configuration


@dataclass(frozen=True)
class _Log:
    """Its patterns give an example's number and a text. Of several, the first found is used."""

    name: str
    predictions: tuple[str, ...]
    references: tuple[str, ...] = ()
    first: int = 0  # the number of the first example, at most
    every_line: bool = False  # the pattern is too plain to be trusted unless all lines have it


_LOGS = (
    # H- lines may still be in subwords, which D- lines have joined.
    _Log(
        "fairseq",
        tuple(rf"{kind}-(\d+)(?:\s+{_SCORE}(?!\S)|\t)(.*)" for kind in "DH"),
        (r"T-(\d+)\t(.*)",),
    ),
    _Log(
        "OpenNMT",
        (r"(?:\[.*? INFO\] *)?PRED (\d+):(.*)",),
        (r"(?:\[.*? INFO\] *)?GOLD (\d+):(.*)",),
        first=1,
    ),
    _Log("an n-best list", (rf"(\d+) \|\|\| (?>(.*?)\|\|\|).* {_SCORE}\s*",), every_line=True),
)
_PREFIXED = re.compile(
    rf"(?=\S+\t)(?:(?!{_SCORE}\t)(?P<key>\S+)\t)?(?:{_SCORE}\t)?(?P<summary>.*)", re.DOTALL
)
_PEGASUS = re.compile(r"-----:(\d+)\s*")


def read_outputs(unit: Unit, reading: Reading) -> Iterator[Found]:
    """Read a summary from each line, or from a toolkit's log. A blank line is an empty summary."""
    lines = text_lines(unit.file, reading.encoding)
    start = [line for line in islice(lines, _LOOKED_AT) if line.strip()]
    if start and reading.markers != "keep":
        if _PEGASUS.fullmatch(start[0]):
            return _of_pegasus(lines)
        for log in _LOGS:
            wanted = log.references if unit.purpose == "references" else ()
            for pattern in (re.compile(own, re.DOTALL) for own in wanted or log.predictions):
                if (all if log.every_line else any)(map(pattern.fullmatch, start)):
                    return _of_log(lines, log, pattern)
        prefixed = list(filter(None, map(_PREFIXED.fullmatch, start)))
        is_prefixed = len(prefixed) == len(start)
        if not reading.format:
            _check_one_column(lines, [own["summary"] for own in prefixed] if is_prefixed else start)
        return _of_lines(lines, prefixed=is_prefixed)
    return _of_lines(lines, prefixed=False)


def _check_one_column(lines: Lines, texts: list[str]) -> None:
    """Refuse a table without a header, such as a source, a tab and a summary on each line."""
    widths = {text.strip().count("\t") + 1 for text in texts}
    if len(texts) > 2 and len(widths) == 1 and (width := widths.pop()) > 1:
        raise InputError(
            f"{lines.file} has {width} texts on each line, with tabs between them. If they are "
            "columns, add a header that names them. If each line is one summary, set data.format "
            "to lines."
        )


def _of_lines(lines: Lines, *, prefixed: bool) -> Iterator[Found]:
    if prefixed:
        yield Note(f"{lines.file}: the id or score before each summary is no part of it.")
    for line in lines:
        name = line.strip()
        if lines.number == 1 and family(name) in OF_ANY_SUMMARY:
            yield Note(f"{lines.place}: {name!r} is read as a header.")
        else:
            parts = prefixed and _PREFIXED.fullmatch(line)
            yield Record(lines.place, parts.groupdict() if parts else {"summary": line})


def _of_log(lines: Lines, log: _Log, pattern: re.Pattern[str]) -> Iterator[Found]:
    found: dict[int, Record] = {}
    previous, rivals = None, False
    for line in lines:
        if parts := pattern.fullmatch(line):
            number = int(parts[1][:18])
            if number not in found:
                found[number] = Record(lines.place, {"summary": parts[2]})
            elif number != previous:
                raise InputError(
                    f"{lines.place}: example {number} was also at {found[number].place}. Give the "
                    "output of one run."
                )
            previous, rivals = number, rivals or number == previous
    first = min(*found, log.first)
    if (gap := next((n for n in range(first, max(found)) if n not in found), None)) is not None:
        raise InputError(
            f"{lines.file}: example {gap} is missing, as when a toolkit skips a long source or "
            "writes shards. Join the shards, or decode every example."
        )
    summaries = (record.fields["summary"] for record in found.values())
    if all(summary.replace(" ", "").strip().isdigit() for summary in summaries):
        raise InputError(f"{lines.file} holds the numbers of subwords. Decode them to text first.")
    best = ", and of several candidates the first is taken" * rivals
    yield Note(
        f"{lines.file} is read as {log.name}: prefixes are removed, lines sorted by number{best}."
    )
    yield from (found[number] for number in sorted(found))


def _of_pegasus(lines: Lines) -> Iterator[Found]:
    yield Note(f"{lines.file} is read as PEGASUS's output: each `-----:n` line starts a summary.")
    blocks: list[tuple[str, list[str]]] = []
    for line in lines:
        if _PEGASUS.fullmatch(line):
            blocks.append((lines.place, []))
        elif blocks:
            blocks[-1][1].append(line)
    yield from (Record(place, {"summary": "".join(own)}) for place, own in blocks)
