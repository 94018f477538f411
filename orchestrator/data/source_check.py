"""Checking the column that was taken for the source by its name against what the rows hold."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from orchestrator.data import column_names as known
from orchestrator.data.column_names import family, listed
from orchestrator.data.columns import Choice
from orchestrator.data.records import Record
from orchestrator.errors import InputError

_LEAST_WORDS = 12  # of a text that could be a source
_LONGER = 2  # times the words of the chosen source
_NO_SOURCES = known.OF_CONTEXT | known.OF_ANY_SUMMARY | {"graph"}


def check_source(first: Record, sample: Iterable[Record], choice: Choice) -> None:
    """Refuse a source that looks like a title or a name, beside a column of far longer texts.

    `sample` is read only if the first record raises the doubt.
    """
    if not _rivals(first.fields, choice):
        return
    rivals = [_rivals(record.fields, choice) for record in sample]
    counts = Counter(name for names in rivals for name in names)
    if longer := [name for name, count in counts.items() if 2 * count > len(rivals)]:
        raise InputError(
            f"{first.place}: the source could be {' or '.join([choice.source[0], *longer])}, "
            f"whose texts are far longer. {listed(choice.header)} Set data.columns.source."
        )


def _rivals(fields: Mapping[str, Any], choice: Choice) -> list[str]:
    source_words = sum(_words(fields.get(name)) for name in choice.source)
    summary_words = max(
        (_words(fields.get(name), longest=True) for name in choice.summary), default=0
    )
    # A usual name is evidence enough, unless its text is too short to have this summary.
    if family(choice.source[0]) in known.SOURCES and source_words > max(summary_words, 3):
        return []
    return [
        name
        for name, value in fields.items()
        if name not in choice.names
        and family(name) not in _NO_SOURCES
        and _words(value) >= max(_LONGER * source_words, _LEAST_WORDS)
    ]


def _words(value: Any, *, longest: bool = False) -> int:
    if isinstance(value, dict):
        return _words(value.get("text"))
    if isinstance(value, list):
        counts = list(map(_words, value))
        return max(counts, default=0) if longest else sum(counts)
    return len(value.split()) if isinstance(value, str) and not value.startswith("{") else 0
