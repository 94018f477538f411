"""One split of a corpus, with its fingerprint and its examples, and how a source is split."""

import itertools
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial

from orchestrator.config.data import DataSettings, Markers, Source
from orchestrator.config.secrets import redacted
from orchestrator.data.downloads import reuters
from orchestrator.data.downloads.nltk_data import nltk_corpus
from orchestrator.data.example import Example
from orchestrator.data.files import file_names
from orchestrator.data.files.hub import HubFolder
from orchestrator.data.holdout import Part
from orchestrator.data.layout.folders import UNSPLIT, Layout, lay_out
from orchestrator.data.records import ONE_EXAMPLE_FORMATS, Unit
from orchestrator.data.rows import TABLE_FORMATS, Row, RowOptions, RowReader, sample_rows
from orchestrator.data.tally import Tally
from orchestrator.errors import InputError
from orchestrator.store.fingerprints import files_hash, fingerprint, memoised, unchanged

# Raising this trains every stored model again. `migrations.splits` shows how to redo only some.
VERSION = 2
_MAX_SPLITS = 50


@dataclass(frozen=True)
class Corpus:
    """One split. It is sent along with every stage, so it does not list its up to 300,000 files."""

    source: Source
    content: str  # the fingerprint of its files
    format: str
    files: str = UNSPLIT  # the split of the layout that holds it
    label: str | None = None  # the value that its rows have in the split column
    part: Part | None = None  # its share, if it is split by hash
    notes: tuple[str, ...] = field(default=(), compare=False)
    size: int | None = field(default=None, compare=False)  # in bytes, if it needs no download

    def fingerprint(self) -> str:
        """Hash the content and how it is read, but not its path."""
        markers: Markers | None = "keep" if self.source.markers == "keep" else None
        columns = replace(self.source.columns, graph=None)  # given graphs have a stage of their own
        reading = replace(self.source.reading(), format=None, markers=markers, columns=columns)
        selection = [self.label, self.part, self.source.limit]
        if self.source.sample:
            selection.append(self.source.sample)
        return fingerprint(VERSION, self.content, self.format, reading, selection)

    @property
    def name(self) -> str:
        return redacted(", ".join(self.source.path))

    def sized(self, *settings: Source | DataSettings) -> "Corpus":
        """Apply the smallest `sample` and the smallest `limit` among the settings."""
        sample = min(filter(None, (setting.sample for setting in settings)), default=None)
        limit = min(filter(None, (setting.limit for setting in settings)), default=None)
        return replace(self, source=replace(self.source, sample=sample, limit=limit))

    def fetch(self) -> None:
        """Download Reuters now, if this is a split of it."""
        if self.format == "reuters":
            nltk_corpus("reuters")

    def reading(self) -> AbstractContextManager[None]:
        """Guard a read: check before and after it that the files still match `content`."""

        def current() -> str:
            layout = lay_out(self.source)
            return _content_fingerprint(layout, self.files) if self.files in layout.splits else ""

        if self.format == "reuters":
            return nullcontext()
        return unchanged(self.name, self.content, current)

    def examples(
        self, tally: Tally | None = None, *, references: bool = False
    ) -> Iterator[Example]:
        """Yield at least one example. With `references`, a row that has none is a bad row."""
        return (row.example for row in self.rows(tally, references=references))

    def rows(
        self,
        tally: Tally | None = None,
        *,
        references: bool = False,
        graph: str | None = None,
        fields: bool = False,
    ) -> Iterator[Row]:
        """Yield the rows, after the holdout, `sample` and `limit`. An empty split is an error."""
        tally = tally or Tally()
        options = RowOptions(
            # All parts of a holdout must skip the same rows, or they would disagree on its bounds.
            require_references=references or bool(self.part),
            split=self.label,
            graph=graph,
            keep_fields=fields,
        )
        read, sample = partial(self._rows_of_part, options=options), self.source.sample
        sampled = sample_rows(read, sample, tally) if sample else read(tally)
        rows = itertools.islice(sampled, self.source.limit)
        if (first := next(rows, None)) is None:
            why = f" Every row is bad; the first: {tally.first_skipped}" if tally.skipped else ""
            raise InputError(f"{self.name} is empty: it holds no examples.{why}")
        yield first
        yield from rows

    def _rows_of_part(self, tally: Tally, options: RowOptions) -> Iterator[Row]:
        """Yield the rows in this corpus's part of the holdout, or all rows if there is none."""
        corpora = [] if self.format == "reuters" else lay_out(self.source).by_corpus(self.files)

        def all_rows(tally: Tally) -> Iterator[Row]:
            if self.format == "reuters":
                stories = reuters.read(self.files)
                return (Row(story, story.id, {"id": story.id}) for story in stories)
            # Joined corpora take turns, so that a limit takes from each.
            reader = RowReader(self.source, options, tally)
            turns = itertools.zip_longest(*map(reader.read, corpora))
            return (row for turn in turns for row in turn if row)

        if not (part := self.part):
            yield from all_rows(tally)
            return
        probe = Tally()
        if next(all_rows(probe), None) is None:  # the caller reports why it is empty
            tally.skipped, tally.first_skipped = probe.skipped, probe.first_skipped
            return
        low, high = part.bounds((row.example for row in all_rows(Tally())), self.name)
        # A bad row belongs to no part, so it is counted once, with the training data.
        rows = all_rows(tally if part.name == "train" else Tally())
        yield from (row for row in rows if low <= part.draw(row.example) < high)


def splits_of(source: Source) -> dict[str, Corpus]:
    """Find each split that the source's files or rows name. If none do, the one split is ""."""
    if source.path[0].startswith(reuters.SCHEME):
        return {name: Corpus(source, name, "reuters", name) for name in reuters.splits(source.path)}
    layout = lay_out(source)
    corpora = {name: _corpus(source, layout, name) for name in layout.splits}
    unsplit = corpora.get(UNSPLIT)
    labels = _split_column_values(unsplit, layout.splits[UNSPLIT]) if unsplit else []
    if not unsplit or not labels:
        return corpora
    notes = [*unsplit.notes, f"The rows of {unsplit.name} are divided by their split column."]
    if others := " or ".join(label for label in labels if label not in file_names.SPLITS.values()):
        notes.append(f"Rows whose split is {others} are not used, unless `split` asks.")
    return {label: replace(unsplit, label=label, notes=tuple(notes)) for label in labels}


def pick(splits: dict[str, Corpus], asked: str | None, usual: str) -> Corpus:
    """Return the split that `split_among` chooses."""
    return splits[split_among(splits, asked, usual, next(iter(splits.values())).name)]


def split_among(splits: Collection[str], asked: str | None, usual: str, corpus: str) -> str:
    """Choose the split that was asked for by name, or else the only one or the usual one."""
    if not asked and len(splits) == 1:
        return next(iter(splits))
    if (name := file_names.split_named(asked or usual)) not in splits:
        if UNSPLIT in splits:
            raise InputError(f"{corpus} has no split {name}: it names no splits. Remove `split`.")
        raise InputError(
            f"{corpus} has no split {name}: it has only {', '.join(splits)}. Set `split` to one."
        )
    return name


def _corpus(source: Source, layout: Layout, name: str) -> Corpus:
    units = layout.splits[name]
    sizes = [file.size for unit in units for file in unit.files]
    size = None if None in sizes else sum(filter(None, sizes))
    content = _content_fingerprint(layout, name)
    return Corpus(source, content, units[0].format, name, notes=tuple(layout.notes), size=size)


def _content_fingerprint(layout: Layout, name: str) -> str:
    units = layout.splits[name]
    files = [file for unit in units for file in unit.files]
    local = [file for file in files if not isinstance(file.folder, HubFolder)]
    pinned = [
        (file.folder.commit, file.folder.inside(file.name))
        for file in files
        if isinstance(file.folder, HubFolder)
    ]
    # Where each file is an example, its name is the example's id.
    shape = [
        (
            unit.format,
            len(unit.companions),
            unit.file.name if unit.format in ONE_EXAMPLE_FORMATS else "",
        )
        for unit in units
    ]
    content = fingerprint(files_hash(local), pinned, shape)
    # Joined corpora take turns, so their rows come in another order than the same files' in a list.
    if len(corpora := layout.by_corpus(name)) > 1:
        content = fingerprint(content, [len(corpus) for corpus in corpora])
    return content


def _split_column_values(corpus: Corpus, units: list[Unit]) -> list[str]:
    """List the values of the split column, if there is one. The scan is memoised."""
    # In `train.csv`, such a column is left over from a corpus that has been split anew.
    label = file_names.label(units[0].file.name, by_folder_only=False)
    is_split = label is not None and not label.is_compound
    if corpus.format not in TABLE_FORMATS or (is_split and not corpus.source.columns.split):
        return []

    def scan() -> list[str]:
        lenient = replace(corpus.source, skip_bad_rows=True)
        values: dict[str, None] = {}
        with corpus.reading():
            # One strict row reports wrong columns, for which the scan would skip every row.
            next(RowReader(corpus.source, RowOptions(), Tally()).read(units), None)
            for row in RowReader(lenient, RowOptions(), Tally()).read(units):
                if row.split is None and not values:
                    break
                values[row.split or "unnamed"] = None
                if len(values) > _MAX_SPLITS:
                    break
        return list(values)

    labels = memoised(fingerprint("split column", corpus.fingerprint()), scan)
    usual = [label for label in labels if label in file_names.SPLITS]
    # A column of that name may be about something else.
    if not (corpus.source.columns.split or "train" in usual or (usual and len(labels) > 1)):
        return []
    if len(labels) > _MAX_SPLITS:
        raise InputError(
            f"{corpus.name}: its split column has over {_MAX_SPLITS} values, such as "
            f"{', '.join(labels[:5])}. Set data.columns.split to another, or rename it."
        )
    return labels
