"""A table, written as Markdown, CSV or LaTeX. Users' text is escaped in each format."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from statistics import fmean, stdev
from typing import Self

from orchestrator.evaluation.labels import as_spreadsheet_text, signed
from orchestrator.reporting import latex

# Each table explains those of these columns that it has, since it goes into a paper alone.
_MEANINGS = {
    "Low": "Low and High are the ends of a confidence interval.",
    "Level": "Level is its confidence.",
    "At equal length": "At equal length is the interval once each pair of summaries is cut to the "
    "shorter one's words.",
    "Detectable": "Detectable is the smallest true difference that four such studies in five "
    "would tell from zero.",
}


@dataclass(frozen=True)
class Number:
    """A numeric cell, and how it is formatted."""

    value: float
    digits: int = 2
    spread: float | None = None  # standard deviation over seeds
    sign: bool = False
    bold: bool = False
    mark: str = ""

    @classmethod
    def of(cls, value: float | None, digits: int = 0, *, sign: bool = False) -> Self | None:
        """Make a cell, or an empty one if the value is missing."""
        return None if value is None else cls(value, digits, sign=sign)

    @classmethod
    def over(cls, values: Sequence[float], digits: int = 2) -> Self | None:
        """Make a cell of the mean over seeds, with their standard deviation."""
        if not values:
            return None
        return cls(fmean(values), digits, stdev(values) if len(values) > 1 else None)

    @property
    def text(self) -> str:
        if self.sign:
            return signed(self.value, self.digits) + self.mark
        return f"{self.value:z,.{self.digits}f}".replace("-", "−") + self.mark

    @property
    def spread_text(self) -> str:
        return "" if self.spread is None else f" ± {self.spread:.{self.digits}f}"


Value = Number | str | None
Row = Mapping[str, Value]


class Table:
    """Rows in blocks, with a rule between blocks. A column with no value at all is left out."""

    def __init__(self, name: str, title: str, *blocks: Iterable[Row], note: str = "") -> None:
        self.name, self.title = name, title
        self.experiment = ""  # keeps the LaTeX labels of two experiments apart
        filled = [rows for block in blocks if (rows := list(block))]
        rows = [row for block in filled for row in block]
        headings = dict.fromkeys(heading for row in rows for heading in row)
        self.columns = [h for h in headings if any(row.get(h) is not None for row in rows)]
        self.blocks = [[[row.get(h) for h in self.columns] for row in block] for block in filled]
        meanings = [text for heading, text in _MEANINGS.items() if heading in self.columns]
        self.note = " ".join([*meanings, note]).strip()
        self.numeric = [
            heading == "Level" or any(isinstance(row.get(heading), Number) for row in rows)
            for heading in self.columns
        ]

    def __bool__(self) -> bool:
        return bool(self.blocks)

    @property
    def rows(self) -> list[list[Value]]:
        return [row for block in self.blocks for row in block]

    def files(self) -> dict[str, bytes]:
        return {
            f"{self.name}.md": self.markdown().encode(),
            # Without the byte order mark, Excel misreads anything outside ASCII.
            f"{self.name}.csv": self.csv().encode("utf-8-sig"),
            f"{self.name}.tex": self.latex().encode(),
        }

    def markdown(self) -> str:
        rows = [
            [*map(_markdown, self.columns)],
            ["---:" if numeric else "---" for numeric in self.numeric],
            *([*map(_markdown, row)] for row in self.rows),
        ]
        lines = [f"| {' | '.join(row)} |" for row in rows]
        parts = f"**{_markdown(self.title)}**", "", *lines, "", _markdown(self.note)
        return "\n".join(parts).rstrip() + "\n"

    def csv(self) -> str:
        """Write the numbers plain, and each spread in a column of its own."""
        columns: list[list[Value]] = []
        for heading, *values in zip(self.columns, *self.rows, strict=True):
            columns.append([heading, *values])
            spreads = [value.spread if isinstance(value, Number) else None for value in values]
            if any(spread is not None for spread in spreads):
                columns.append([f"{heading} SD", *(s if s is None else Number(s) for s in spreads)])
        text = io.StringIO()
        csv.writer(text).writerows(map(_csv, row) for row in zip(*columns, strict=True))
        return text.getvalue()

    def latex(self) -> str:
        alignment = "".join("r" if numeric else "l" for numeric in self.numeric)
        blocks = [[[*map(_latex, row)] for row in block] for block in self.blocks]
        # A table that belongs to no experiment gets a unique label from a hash of its content.
        owner = self.experiment or sha256(self.csv().encode()).hexdigest()[:8]
        key = latex.label(owner, self.name)
        return latex.floats(self.columns, alignment, blocks, self.title, self.note, key)


def _csv(value: Value) -> str:
    if isinstance(value, Number):
        return str(round(value.value, 4) if value.digits else round(value.value))
    return as_spreadsheet_text(value or "")


def _markdown(value: Value) -> str:
    if isinstance(value, Number):
        return (f"**{value.text}**" if value.bold else value.text) + value.spread_text
    return "–" if value is None else re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", _one_line(value))


def _latex(value: Value) -> str:
    if isinstance(value, Number):
        text = latex.escape(value.text)
        return (rf"\textbf{{{text}}}" if value.bold else text) + latex.escape(value.spread_text)
    return "--" if value is None else latex.cell(value)


def _one_line(text: str) -> str:
    return " ".join(text.split())
