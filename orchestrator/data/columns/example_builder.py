"""Build an example from a record: interpret lists, split clusters, and remove markers."""

import math
import re
from collections.abc import Callable
from typing import Any, Literal
from unicodedata import normalize

from orchestrator.config.data import Reading
from orchestrator.data.cleanup.markers import has_tags, unmarked
from orchestrator.data.columns.choice import ColumnChoice
from orchestrator.data.columns.column_names import plain
from orchestrator.data.columns.nested import restore_printed, text_in
from orchestrator.data.example import Example
from orchestrator.data.files.streams import decoding
from orchestrator.data.records import MAX_RECORD_CHARACTERS, BadRow, Record, Unit, too_long
from orchestrator.data.tally import Tally
from orchestrator.errors import InputError

MAX_DOCUMENTS = 100_000  # the largest published cluster has under 10,000

_Role = Literal["source", "summary"]

_MULTI_NEWS_SEPARATORS = ("|||||", "story_separator_special_tag")
_MULTI_NEWS_BREAK = "NEWLINE_CHAR"
_MULTI_NEWS_DASH = re.compile(r"^–\s")  # starts each of its summaries
_SEPARATORS = (*_MULTI_NEWS_SEPARATORS, "<doc-sep>")
# In a table these may be a text's own words, as in a paper about BERT.
_LINE_SEPARATORS = (*_SEPARATORS, "[SEP]")
_SENTENCE_TAGS = re.compile(r"</?S>")  # around the abstracts of arXiv and PubMed
# What the elements of a list are, by the name of its column.
_LIST_MEANINGS = {
    "articles": "documents", "documents": "documents", "sources": "documents", "texts": "documents",
    "references": "references", "summaries": "references", "targets": "references",
    "abstracts": "references", "headlines": "references", "refs": "references",
    "tldrs": "references", "referencesummaries": "references", "goldsummaries": "references",
    "abstracttext": "sentences", "articletext": "sentences", "highlights": "sentences",
    "sentences": "sentences",
}  # fmt: skip
_SCITLDR_LIST_MEANINGS = {"source": "sentences", "target": "references"}
_POSSIBLE_MEANINGS = {"source": ("documents", "sentences"), "summary": ("references", "sentences")}


class ExampleBuilder:
    """Build one unit's examples, and note each assumed separator and removed marker in `tally`."""

    def __init__(
        self, reading: Reading, tally: Tally, unit: Unit, usual_tags: Callable[[], set[str]]
    ) -> None:
        self.usual_tags = usual_tags  # reads ahead, so it is called only for a text with tags
        self.reading, self.tally = reading, tally
        self.is_in_lines = unit.format == "lines"
        # The roles whose texts may be printed objects. A table has no other way to hold one.
        self.printed_roles = ("source", "summary") if unit.format == "csv" else ("summary",)
        self.separators: tuple[str, ...] = _LINE_SEPARATORS if self.is_in_lines else _SEPARATORS
        # Summaries that are read for a score lose their markers later, all together.
        self.removes_markers = reading.markers != "keep" and unit.purpose == "corpus"
        if reading.separator:
            self.separators = () if reading.separator.lower() == "none" else (reading.separator,)

    def build(self, record: Record, choice: ColumnChoice, number: int) -> Example:
        """Build the record's example. Its id is the row's `number` unless a column gives one."""
        fields, location = record.fields, record.location
        if choice.source and all(_is_missing(fields[name]) for name in choice.source):
            raise BadRow(f"{location}: {choice.source[0]} has no value.", "no source")
        sources = [text for name in choice.source for text in self._texts(record, name, "source")]
        summaries = [
            text for name in choice.summary for text in self._texts(record, name, "summary")
        ]
        if sum(map(len, sources + summaries)) > MAX_RECORD_CHARACTERS:
            raise too_long(location)
        if len(sources) == 1 and any(
            mark in sources[0] for mark in (*_MULTI_NEWS_SEPARATORS, _MULTI_NEWS_BREAK)
        ):
            sources = ["\n".join(line.strip(" ") for line in sources[0].split(_MULTI_NEWS_BREAK))]
            summaries = [_MULTI_NEWS_DASH.sub("", summary) for summary in summaries]
        if len(sources) == 1 or self.reading.separator:
            sources = [document for text in sources for document in self._split_cluster(text)]
        if len(sources) > MAX_DOCUMENTS:
            message = f"{location}: a cluster may have {MAX_DOCUMENTS:,} documents at most."
            raise BadRow(message, "too large")
        if self.removes_markers:
            summaries = [self._unmarked(summary.strip()) for summary in summaries]
        given_id = id_text(fields[choice.id], location) if choice.id else ""
        group = id_text(fields[choice.group], location, "group") if choice.group else ""
        example = Example(
            id=given_id or str(number),
            documents=_normalised(sources) or [""],
            summaries=_normalised(summaries),
            group=plain_value(group) or None,
        )
        _check_encodable([example.id, group, *example.documents, *example.summaries], location)
        return example

    def _unmarked(self, text: str) -> str:
        usual = self.usual_tags() if has_tags(text) else ()
        return unmarked(text, self.tally.markers, usual, one_line=self.is_in_lines)

    def _texts(self, record: Record, column: str, role: _Role) -> list[str]:
        """Extract a cell's documents or references."""
        value = record.fields[column]
        location = f"{record.location}: {column}"
        if isinstance(value, str) and role in self.printed_roles and self.reading.markers != "keep":
            value = restore_printed(value, location)
            if not isinstance(value, str):
                self.tally.notes[f"Texts are taken out of the printed objects in {column}."] = None
        value = _unwrapped(value)
        if not isinstance(value, list):
            return [self._text(value, location, column, role)]
        # A list within the list is a text's sentences: there is nothing else for it to be.
        items = [
            " ".join(_normalised([self._text(part, location, column, role) for part in item]))
            if isinstance(item, list)
            else self._text(item, location, column, role)
            for item in map(_unwrapped, value)
        ]
        meaning = self._list_meaning(record, column, role)
        if len(items) > 1 and meaning not in _POSSIBLE_MEANINGS[role]:
            texts, parts = _POSSIBLE_MEANINGS[role]
            raise InputError(
                f"{location} is a list, which could be several {texts} or one {role}'s {parts}. "
                f"Set data.{role}_list to {texts} or to {parts}."
            )
        return [self._join_sentences(items, role)] if meaning == "sentences" else items

    def _list_meaning(self, record: Record, column: str, role: _Role) -> str | None:
        """Tell what a list's elements are, from the settings or else from the column's name."""
        setting = self.reading.source_list if role == "source" else self.reading.summary_list
        if setting:
            return setting
        meanings = _SCITLDR_LIST_MEANINGS if "source_labels" in record.fields else _LIST_MEANINGS
        # In a path, the list is that of the first step after the last number.
        steps = [column, *re.split(r"\.\d+(?:\.|$)", column)[-1].split(".")]
        return next((meanings[step] for step in map(plain, steps) if step in meanings), None)

    def _join_sentences(self, items: list[str], role: _Role) -> str:
        sentences = _normalised([_SENTENCE_TAGS.sub("", item) for item in items])
        if role == "source":
            return " ".join(sentences)
        self.tally.markers.update(_SENTENCE_TAGS.findall("".join(items)))
        # A line break keeps the end of a sentence that has no full stop, for ROUGE-Lsum.
        return "".join(text + (" " if text[-1] in ".!?" else "\n") for text in sentences)

    def _text(self, value: Any, location: str, column: str, role: _Role) -> str:
        value = _unwrapped(value)
        if isinstance(value, str):
            return value
        if isinstance(value, bytes):
            with decoding(location, self.reading.encoding) as codec:
                return value.decode(codec)
        if _is_missing(value):
            return ""
        if isinstance(value, dict):
            paths = " or ".join(f"{column}.{key}" for key in list(value)[:8])
            remedy = f"Set data.columns.{role} to {paths or 'another column'}."
            raise BadRow(
                f"{location} is an object, not text. {remedy}", "not text", blames_columns=True
            )
        kind = "nested too deeply" if isinstance(value, list) else repr(value)
        raise BadRow(
            f"{location} is {kind}, not text. Check data.columns.", "not text", blames_columns=True
        )

    def _split_cluster(self, text: str) -> list[str]:
        """Split a cluster into its documents."""
        if self.reading.separator:
            return text.split(self.separators[0]) if self.separators else [text]
        for separator in self.separators:
            if separator in text:
                parts = re.split(rf"(?<![^\s]){re.escape(separator)}(?![^\s])", text)
                if len(parts) > 1:
                    note = f"Documents are told apart by {separator}; data.separator changes that."
                    self.tally.notes[note] = None
                    return parts
        return [text]


def _check_encodable(texts: list[str], location: str) -> None:
    """Refuse a lone surrogate, which JSON can hold as an escape but UTF-8 cannot."""
    try:
        for text in texts:
            text.encode()
    except UnicodeEncodeError as error:
        surrogate = ascii(error.object[error.start])
        message = f"{location}: {surrogate} is not a whole UTF-8 character. Remove it."
        raise BadRow(message, "broken JSON") from None


def _unwrapped(value: Any) -> Any:
    """Replace an object such as `{"text": …}` with its text."""
    text = text_in(value) if isinstance(value, dict) else None
    return text if isinstance(text, str | list) else value


def _is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def id_text(value: Any, location: str, key: str = "id") -> str:
    """Turn the cell of an id or a group into text, which is empty if the cell is."""
    if isinstance(value, dict | list):
        message = f"{location}: the {key} is not text or a number. Set data.columns.{key}."
        raise BadRow(message, "not text", blames_columns=True)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if _is_missing(value) else str(value).strip()


def plain_value(text: str) -> str:
    """Normalise a cell's value, so that `News` and `news`, or `12` and `12.0`, are one."""
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", normalize("NFKC", text).casefold())


def _normalised(texts: list[str]) -> list[str]:
    """Drop blank texts, and compose accents, which would else be tokenised and scored apart."""
    return [normalize("NFC", stripped) for text in texts if (stripped := text.strip())]
