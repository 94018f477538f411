"""A record's values as an example: lists taken as what they are, and clusters taken apart."""

import math
import re
from collections.abc import Callable
from typing import Any
from unicodedata import normalize

from orchestrator.config.data import Reading
from orchestrator.data.column_names import plain
from orchestrator.data.columns import Choice
from orchestrator.data.example import Example
from orchestrator.data.markers import has_tags, unmarked
from orchestrator.data.nested import text_in
from orchestrator.data.printed import unprinted
from orchestrator.data.records import MAX_RECORD_CHARACTERS, BadRow, Record, Unit, too_long
from orchestrator.data.streams import decoding
from orchestrator.data.tally import Tally
from orchestrator.errors import InputError

MAX_DOCUMENTS = 100_000  # the largest published cluster has under 10,000

_MULTI_NEWS = ("|||||", "story_separator_special_tag")
_LINE_BREAK = "NEWLINE_CHAR"
_DASH = re.compile(r"^–\s")  # with which each of its summaries starts
_SEPARATORS = (*_MULTI_NEWS, "<doc-sep>")
# In a table these may be a text's own words, as in a paper about BERT.
_LINE_SEPARATORS = (*_SEPARATORS, "[SEP]")
_SENTENCE_TAGS = re.compile(r"</?S>")  # around the abstracts of arXiv and PubMed
_MEANINGS = {
    "articles": "documents", "documents": "documents", "sources": "documents", "texts": "documents",
    "references": "references", "summaries": "references", "targets": "references",
    "abstracts": "references", "headlines": "references", "refs": "references",
    "tldrs": "references", "referencesummaries": "references", "goldsummaries": "references",
    "abstracttext": "sentences", "articletext": "sentences", "highlights": "sentences",
    "sentences": "sentences",
}  # fmt: skip
_SCITLDR = {"source": "sentences", "target": "references"}
_CHOICES = {"source": ("documents", "sentences"), "summary": ("references", "sentences")}


class Values:
    """Makes examples, and notes each separator that it assumes and each marker that it removes."""

    def __init__(
        self, reading: Reading, tally: Tally, unit: Unit, usual_tags: Callable[[], set[str]]
    ) -> None:
        self.usual_tags = usual_tags
        self.reading, self.tally = reading, tally
        self.lines = unit.format == "lines"
        # The roles whose texts may be printed objects. A table has no other way to hold one.
        self.printed_roles = ("source", "summary") if unit.format == "csv" else ("summary",)
        self.separators: tuple[str, ...] = _LINE_SEPARATORS if self.lines else _SEPARATORS
        # Summaries that are read for a score lose their markers later, all together.
        self.unmarks = reading.markers != "keep" and unit.purpose == "corpus"
        if reading.separator:
            self.separators = () if reading.separator.lower() == "none" else (reading.separator,)

    def example(self, record: Record, choice: Choice, number: int) -> Example:
        if choice.source and all(_missing(record.fields[name]) for name in choice.source):
            raise BadRow(f"{record.place}: {choice.source[0]} has no value.", "no source")
        sources = [text for name in choice.source for text in self._texts(record, name, "source")]
        summaries = [t for name in choice.summary for t in self._texts(record, name, "summary")]
        if sum(map(len, sources + summaries)) > MAX_RECORD_CHARACTERS:
            raise too_long(record.place)
        if len(sources) == 1 and any(mark in sources[0] for mark in (*_MULTI_NEWS, _LINE_BREAK)):
            sources = ["\n".join(line.strip(" ") for line in sources[0].split(_LINE_BREAK))]
            summaries = [_DASH.sub("", summary) for summary in summaries]
        if len(sources) == 1 or self.reading.separator:
            sources = [document for text in sources for document in self._separated(text)]
        if len(sources) > MAX_DOCUMENTS:
            raise BadRow(
                f"{record.place}: a cluster may have {MAX_DOCUMENTS:,} documents at most.",
                "too large",
            )
        if self.unmarks:
            summaries = [self._unmarked(own.strip()) for own in summaries]
        name = name_of(record.fields[choice.id], record.place) if choice.id else ""
        group = name_of(record.fields[choice.group], record.place, "group") if choice.group else ""
        texts = _filled(sources) or [""], _filled(summaries)
        example = Example(name or str(number), *texts, plain_value(group) or None)
        try:
            for text in (example.id, group, *example.documents, *example.summaries):
                text.encode()
        except UnicodeEncodeError as error:
            half = ascii(error.object[error.start])
            raise BadRow(
                f"{record.place}: {half} is not a whole UTF-8 character. Remove it.", "broken JSON"
            ) from None
        return example

    def _unmarked(self, text: str) -> str:
        usual = self.usual_tags() if has_tags(text) else ()
        return unmarked(text, self.tally.markers, usual, one_line=self.lines)

    def _texts(self, record: Record, column: str, role: str) -> list[str]:
        value = record.fields[column]
        place = f"{record.place}: {column}"
        if isinstance(value, str) and role in self.printed_roles and self.reading.markers != "keep":
            value = unprinted(value, place)
            if not isinstance(value, str):
                self.tally.notes[f"Texts are taken out of the printed objects in {column}."] = None
        value = _unwrapped(value)
        if not isinstance(value, list):
            return [self._text(value, place, column, role)]
        # A list within the list is a text's sentences: there is nothing else for it to be.
        items = [
            " ".join(_filled([self._text(part, place, column, role) for part in item]))
            if isinstance(item, list)
            else self._text(item, place, column, role)
            for item in map(_unwrapped, value)
        ]
        usual = _SCITLDR if "source_labels" in record.fields else _MEANINGS
        # In a path, the list is that of the first step after the last number.
        steps = [column, *re.split(r"\.\d+(?:\.|$)", column)[-1].split(".")]
        meanings = (usual[step] for step in map(plain, steps) if step in usual)
        meaning = getattr(self.reading, f"{role}_list") or next(meanings, None)
        if len(items) > 1 and meaning not in _CHOICES[role]:
            whole, parts = _CHOICES[role]
            raise InputError(
                f"{place} is a list, which could be several {whole} or one {role}'s {parts}. "
                f"Set data.{role}_list to {whole} or to {parts}."
            )
        if meaning == "sentences":
            sentences = _filled([_SENTENCE_TAGS.sub("", item) for item in items])
            if role == "source":
                return [" ".join(sentences)]
            self.tally.markers.update(_SENTENCE_TAGS.findall("".join(items)))
            # A line break keeps the end of a sentence that has no full stop, for ROUGE-Lsum.
            return ["".join(own + (" " if own[-1] in ".!?" else "\n") for own in sentences)]
        return items

    def _text(self, value: Any, place: str, column: str, role: str) -> str:
        if isinstance(value := _unwrapped(value), str):
            return value
        if isinstance(value, bytes):
            with decoding(place, self.reading.encoding) as codec:
                return value.decode(codec)
        if _missing(value):
            return ""
        if isinstance(value, dict):
            paths = " or ".join(f"{column}.{key}" for key in list(value)[:8])
            remedy = f"Set data.columns.{role} to {paths or 'another column'}."
            raise BadRow(f"{place} is an object, not text. {remedy}", "not text")
        kind = "nested too deeply" if isinstance(value, list) else repr(value)
        raise BadRow(f"{place} is {kind}, not text. Check data.columns.", "not text")

    def _separated(self, text: str) -> list[str]:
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


def _unwrapped(value: Any) -> Any:
    text = text_in(value) if isinstance(value, dict) else None
    return text if isinstance(text, str | list) else value


def _missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def name_of(value: Any, place: str, key: str = "id") -> str:
    if isinstance(value, dict | list):
        message = f"{place}: the {key} is not text or a number. Set data.columns.{key}."
        raise BadRow(message, "not text")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if _missing(value) else str(value).strip()


def plain_value(text: str) -> str:
    """Spell a cell's value one way, so that `News` and `news`, or `12` and `12.0`, are one."""
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", normalize("NFKC", text).casefold())


def _filled(texts: list[str]) -> list[str]:
    """Drop blank texts, and compose accents, which would else be tokenised and scored apart."""
    return [normalize("NFC", stripped) for text in texts if (stripped := text.strip())]
