"""Read the two sides of a score: a system's predictions, and references from any corpus."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

from orchestrator.config.data import Columns, Predictions, Source
from orchestrator.config.secrets import redacted
from orchestrator.data.cleanup import cleaned
from orchestrator.data.cleanup.markers import unmarked, usual_tags
from orchestrator.data.columns.nested import parse_printed
from orchestrator.data.corpus import pick, split_among, splits_of
from orchestrator.data.downloads import reuters
from orchestrator.data.files import file_names
from orchestrator.data.files.listing import find
from orchestrator.data.layout.folders import UNSPLIT, Layout, lay_out, name_files
from orchestrator.data.layout.units import units_of_files
from orchestrator.data.readers.detection import format_of
from orchestrator.data.records import Purpose, Unit
from orchestrator.data.rows import Row, RowOptions, RowReader
from orchestrator.data.tally import Tally
from orchestrator.errors import InputError
from orchestrator.store.files import File

# The readers' messages name the keys of `data`. These are what predictions have in their place.
_PREDICTION_KEYS = {
    "columns.summary": "column", "columns.id": "id", "columns": "column", "format": "format",
    "encoding": "encoding", "summary_list to references": "list to first",
}  # fmt: skip
_DATA_KEY = re.compile(rf"(?<= )data\.({'|'.join(_PREDICTION_KEYS)})\b")


@dataclass(frozen=True)
class Summaries:
    """The rows of one file or corpus, with its summaries as each example's `summaries`."""

    name: str
    rows: list[Row]
    format: str
    tally: Tally = field(default_factory=Tally)

    @property
    def columns(self) -> list[str]:
        """List the columns that the summaries were read from."""
        choices = {id(row.choice): row.choice for row in self.rows}.values()
        return list(dict.fromkeys(name for choice in choices if choice for name in choice.summary))

    @property
    def is_in_lines(self) -> bool:
        return self.format in ("lines", "outputs")

    def with_texts(self, texts: list[list[str]]) -> "Summaries":
        """Replace each row's summaries, and leave out the empty ones."""
        rows = [
            replace(row, example=replace(row.example, summaries=list(filter(None, summaries))))
            for row, summaries in zip(self.rows, texts, strict=True)
        ]
        return replace(self, rows=rows)


def read_references(source: Source, *, sources: bool = False) -> Summaries:
    """Read references without their markers: the test split's, where the corpus has several."""
    if source.path[0].startswith(reuters.SCHEME):
        corpus = pick(splits_of(source), source.split, "test")
        return Summaries(corpus.name, list(corpus.rows()), corpus.format)
    references = _read(source, "references", sources=sources)
    return references if source.markers == "keep" else _unmarked(references)


def pairs_by_order(settings: Predictions) -> bool:
    """Tell whether `id: none` asks to ignore the ids."""
    return (settings.id or "").lower() == "none"


def read_predictions(
    predictions: Predictions, reference_spellings: Mapping[str, int], key: str
) -> Summaries:
    """Read and clean a system's summaries. `key` is where a user sets how they are read."""
    named_id = None if pairs_by_order(predictions) else predictions.id
    source = Source(
        path=[predictions.path],
        format=predictions.format,
        columns=Columns(named_id, summary=[predictions.column] if predictions.column else []),
        summary_list="references" if predictions.list == "first" else predictions.list,
        encoding=predictions.encoding,
        markers=predictions.markers,
    )
    with _errors_reworded_for(key):
        file = _read(source, "predictions", sources=False)
        several = next((row for row in file.rows if len(row.example.summaries) > 1), None)
        if several and not predictions.list:
            raise InputError(
                f"{several.location} lists several summaries. Set {key}.list to first if they are "
                "candidates, or to sentences."
            )
    texts = ["".join(row.example.summaries[:1]) for row in file.rows]
    if predictions.markers != "keep":
        _check_not_objects(file, key)
        texts = cleaned(texts, reference_spellings, file.tally, one_line=file.is_in_lines)
    return file.with_texts([[text] for text in texts])


def _check_not_objects(predictions: Summaries, key: str) -> None:
    """Refuse predictions of which most are printed dictionaries or lists."""
    printed = [row for row in predictions.rows if any(map(parse_printed, row.example.summaries))]
    if 2 * len(printed) > len(predictions.rows):
        raise InputError(
            f"{printed[0].location}: most predictions are printed objects, such as "
            f"{printed[0].example.summaries[0][:60]!r}, whose keys would count as words. Save "
            f"the texts alone, or set {key}.markers to keep to score them as they are."
        )


@contextmanager
def _errors_reworded_for(key: str) -> Iterator[None]:
    """Reword the readers' errors, so that they name the predictions' settings under `key`."""
    try:
        yield
    except InputError as error:
        message = _DATA_KEY.sub(lambda match: f"{key}.{_PREDICTION_KEYS[match[1]]}", str(error))
        if f"{key}.encoding only" in message:
            message += " data.encoding is for the references."
        message = message.replace("several references or", "several candidates or")
        raise InputError(message) from None


def _read(source: Source, purpose: Purpose, *, sources: bool) -> Summaries:
    name, layout = redacted(", ".join(source.path)), _lay_out(source, purpose)
    tally = Tally(notes=dict.fromkeys(layout.notes))
    label = (
        file_names.split_named(source.split) if source.split and UNSPLIT in layout.splits else None
    )
    split = split_among(layout.splits, None if label else source.split, "test", name)
    if len(layout.splits) > 1:
        name = f"{name} ({split})"
    units = [replace(unit, purpose=purpose) for unit in layout.splits[split]]
    reader = RowReader(source, RowOptions(split=label, sources=sources), tally)
    if not (rows := list(islice(reader.read(units), source.limit))):
        which = f" whose split is {label}" if label else ""
        raise InputError(f"{name} is empty: it holds no {purpose}{which}.")
    return Summaries(name, rows, units[0].format, tally)


def _unmarked(references: Summaries) -> Summaries:
    """Remove markers. A tag that most texts of the file have counts as a marker in all of them."""
    by_row = [row.example.summaries for row in references.rows]
    usual = usual_tags(text for texts in by_row for text in texts)
    removed = references.tally.markers
    clean = partial(unmarked, removed=removed, usual=usual, one_line=references.is_in_lines)
    return references.with_texts([list(map(clean, texts)) for texts in by_row])


def _lay_out(source: Source, purpose: Purpose) -> Layout:
    """Lay out the path as a corpus, unless it is plain text that holds summaries alone."""
    if source.references:
        return lay_out(source)
    listing = find(source.path[0])
    if len(listing.files) == 1 and not listing.is_folder:
        return Layout({UNSPLIT: [_unit_of_file(listing.files[0], source, purpose)]})
    # A toolkit may leave its settings beside the texts.
    plain = [file for file in listing.files if not file_names.has_format_suffix(file.name)]
    if 2 * len(plain) <= len(listing.files) or not _are_summaries(plain, source, purpose):
        return lay_out(source)
    unread = [file for file in listing.files if file_names.has_format_suffix(file.name)]
    notes = [f"Not read, as no summary: {name_files(unread)}."] if unread else []
    return Layout({UNSPLIT: [Unit("summaries", file) for file in plain]}, notes)


def _unit_of_file(file: File, source: Source, purpose: Purpose) -> Unit:
    format = format_of(file, source, purpose=purpose)
    if format == "text":
        return Unit("summaries", file)
    role = file_names.role(file.name)
    holds_sources = purpose == "references" and role.in_name and not role.is_target
    if format == "wikisum" or (holds_sources and format in (None, "lines")):
        (unit,) = units_of_files([file], source)
        if unit.companions:
            return unit
    return Unit("outputs" if format in (None, "lines") else format, file)


def _are_summaries(files: list[File], source: Source, purpose: Purpose) -> bool:
    """Tell whether each file is one summary, with no sources among them and no splits."""
    if len({file_names.role(file.name).is_target for file in files}) > 1:
        return False
    stems = (file_names.bare(file.name).rpartition("/")[2].partition(".")[0] for file in files)
    if any(stem.lower() in file_names.SPLITS for stem in stems):
        return False
    return format_of(files[0], source, purpose=purpose) in (None, "text")
