"""Read summaries in plain text: one on each line, or among the other lines of a toolkit's log."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from orchestrator.config.data import Reading
from orchestrator.data.columns.column_names import ANY_SUMMARY, family
from orchestrator.data.files.streams import Lines, text_lines
from orchestrator.data.records import Note, Purpose, ReaderItem, Record, Unit
from orchestrator.errors import InputError

_SCORE = r"(?:-?\d+\.\d+(?:e-?\d+)?|-inf|nan)"
_SNIFFED_LINES = 1000  # many, since a log may open with a model's whole configuration


@dataclass(frozen=True)
class _Log:
    """A toolkit's log. Each pattern captures an example's number and text; the first match wins."""

    name: str
    predictions: tuple[str, ...]
    references: tuple[str, ...] = ()
    first: int = 0  # the number of the first example, at most
    every_line: bool = False  # the pattern is too plain to be trusted unless all lines have it

    def find_pattern(self, lines: list[str], purpose: Purpose) -> re.Pattern[str] | None:
        """Find the pattern that a file's first lines match, if they are of this log."""
        wants_references = purpose == "references" and self.references
        for expression in self.references if wants_references else self.predictions:
            pattern = re.compile(expression, re.DOTALL)
            matches = map(pattern.fullmatch, lines)
            if all(matches) if self.every_line else any(matches):
                return pattern
        return None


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
# A summary after an id, a score or both, each followed by a tab.
_PREFIXED = re.compile(
    rf"(?=\S+\t)(?:(?!{_SCORE}\t)(?P<key>\S+)\t)?(?:{_SCORE}\t)?(?P<summary>.*)", re.DOTALL
)
_PEGASUS = re.compile(r"-----:(\d+)\s*")


def read_outputs(unit: Unit, reading: Reading) -> Iterator[ReaderItem]:
    """Read a summary from each line, or from a toolkit's log. A blank line is an empty summary."""
    lines = text_lines(unit.file, reading.encoding)
    start = [line for line in islice(lines, _SNIFFED_LINES) if line.strip()]
    if not start or reading.markers == "keep":
        return _read_lines(lines, prefixed=False)
    if _PEGASUS.fullmatch(start[0]):
        return _read_pegasus(lines)
    for log in _LOGS:
        if pattern := log.find_pattern(start, unit.purpose):
            return _read_log(lines, log, pattern)
    matches = [match for line in start if (match := _PREFIXED.fullmatch(line))]
    prefixed = len(matches) == len(start)
    if not reading.format:
        _check_one_column(lines, [match["summary"] for match in matches] if prefixed else start)
    return _read_lines(lines, prefixed=prefixed)


def _check_one_column(lines: Lines, texts: list[str]) -> None:
    """Refuse a table without a header, such as a source, a tab and a summary on each line."""
    widths = {text.strip().count("\t") + 1 for text in texts}
    if len(texts) > 2 and len(widths) == 1 and (width := widths.pop()) > 1:
        raise InputError(
            f"{lines.file} has {width} texts on each line, with tabs between them. If they are "
            "columns, add a header that names them. If each line is one summary, set data.format "
            "to lines."
        )


def _read_lines(lines: Lines, *, prefixed: bool) -> Iterator[ReaderItem]:
    if prefixed:
        yield Note(f"{lines.file}: the id or score before each summary is no part of it.")
    for line in lines:
        name = line.strip()
        if lines.number == 1 and family(name) in ANY_SUMMARY:
            yield Note(f"{lines.location}: {name!r} is read as a header.")
        else:
            parts = _PREFIXED.fullmatch(line) if prefixed else None
            yield Record(lines.location, parts.groupdict() if parts else {"summary": line})


def _read_log(lines: Lines, log: _Log, pattern: re.Pattern[str]) -> Iterator[ReaderItem]:
    records: dict[int, Record] = {}
    previous, has_candidates = None, False
    for line in lines:
        if parts := pattern.fullmatch(line):
            number = int(parts[1][:18])
            if number not in records:
                records[number] = Record(lines.location, {"summary": parts[2]})
            elif number != previous:
                raise InputError(
                    f"{lines.location}: example {number} was also at {records[number].location}. "
                    "Give the output of one run."
                )
            else:
                has_candidates = True
            previous = number
    first = min(*records, log.first)
    gap = next((number for number in range(first, max(records)) if number not in records), None)
    if gap is not None:
        raise InputError(
            f"{lines.file}: example {gap} is missing, as when a toolkit skips a long source or "
            "writes shards. Join the shards, or decode every example."
        )
    summaries = (record.fields["summary"] for record in records.values())
    if all(summary.replace(" ", "").strip().isdigit() for summary in summaries):
        raise InputError(f"{lines.file} holds the numbers of subwords. Decode them to text first.")
    best = ", and of several candidates the first is taken" if has_candidates else ""
    yield Note(
        f"{lines.file} is read as {log.name}: prefixes are removed, lines sorted by number{best}."
    )
    yield from (records[number] for number in sorted(records))


def _read_pegasus(lines: Lines) -> Iterator[ReaderItem]:
    yield Note(f"{lines.file} is read as PEGASUS's output: each `-----:n` line starts a summary.")
    blocks: list[tuple[str, list[str]]] = []
    for line in lines:
        if _PEGASUS.fullmatch(line):
            blocks.append((lines.location, []))
        elif blocks:
            blocks[-1][1].append(line)
    yield from (Record(location, {"summary": "".join(block)}) for location, block in blocks)
