"""One split of a corpus: where it lies, what it is known by, and its examples."""

import itertools
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial

from orchestrator.config.data import DataSettings, Markers, Source
from orchestrator.config.secrets import redacted
from orchestrator.data import names, reuters
from orchestrator.data.example import Example
from orchestrator.data.holdout import Part
from orchestrator.data.hub import HubFolder
from orchestrator.data.layout import WHOLE, Layout, lay_out
from orchestrator.data.nltk_data import nltk_corpus
from orchestrator.data.records import ONE_EXAMPLE, Unit
from orchestrator.data.rows import WITH_COLUMNS, Row, Rows, Wanted
from orchestrator.data.sample import sampled
from orchestrator.data.tally import Tally
from orchestrator.errors import InputError
from orchestrator.store.fingerprints import files_hash, fingerprint, memoised, unchanged

# Raising this trains every stored model again. `planning.corrections` trains only some.
VERSION = 2
_MAX_SPLITS = 50


@dataclass(frozen=True)
class Corpus:
    """It names no files, of which there may be 300,000, for it travels with every stage."""

    source: Source
    content: str  # the fingerprint of its files
    format: str
    files: str = WHOLE  # the split of the layout that holds it
    label: str | None = None  # what its rows' split column says
    part: Part | None = None  # its share, if it is split by hash
    notes: tuple[str, ...] = field(default=(), compare=False)
    size: int | None = field(default=None, compare=False)  # in bytes, if it needs no download

    def fingerprint(self) -> str:
        """Hash the content and how it is read, and not where it lies."""
        markers: Markers | None = "keep" if self.source.markers == "keep" else None
        columns = replace(self.source.columns, graph=None)  # given graphs have a stage of their own
        reading = replace(self.source.reading(), format=None, markers=markers, columns=columns)
        choice = self.label, self.part, self.source.limit, *filter(None, [self.source.sample])
        return fingerprint(VERSION, self.content, self.format, reading, choice)

    @property
    def name(self) -> str:
        return redacted(", ".join(self.source.path))

    def sized(self, *settings: Source | DataSettings) -> "Corpus":
        """Apply the smallest `sample` and the smallest `limit` among the settings."""
        sample = min(filter(None, (own.sample for own in settings)), default=None)
        limit = min(filter(None, (own.limit for own in settings)), default=None)
        return replace(self, source=replace(self.source, sample=sample, limit=limit))

    def fetch(self) -> None:
        if self.format == "reuters":
            nltk_corpus("reuters")

    def reading(self) -> AbstractContextManager[None]:
        """Check that the files are those that `content` was made from."""

        def current() -> str:
            layout = lay_out(self.source)
            return _content(layout, self.files) if self.files in layout.splits else ""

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
        tally = tally or Tally()
        # All parts must take the same rows for bad, or they would not agree where to cut.
        wanted = Wanted(references or bool(self.part), self.label, graph=graph, fields=fields)
        read, size = partial(self._chosen, wanted=wanted), self.source.sample
        chosen = sampled(read, size, tally) if size else read(tally)
        found = itertools.islice(chosen, self.source.limit)
        if (first := next(found, None)) is None:
            why = f" Every row is bad; the first: {tally.first_skipped}" if tally.skipped else ""
            raise InputError(f"{self.name} is empty: it holds no examples.{why}")
        yield first
        yield from found

    def _chosen(self, tally: Tally, wanted: Wanted) -> Iterator[Row]:
        corpora = [] if self.format == "reuters" else lay_out(self.source).by_corpus(self.files)

        def rows(tally: Tally) -> Iterator[Row]:
            if self.format == "reuters":
                return (Row(own, own.id, {"id": own.id}) for own in reuters.read(self.files))
            # Joined corpora take turns, so that a limit takes from each.
            turns = itertools.zip_longest(*map(Rows(self.source, wanted, tally).read, corpora))
            return (row for turn in turns for row in turn if row)

        if not (part := self.part):
            yield from rows(tally)
        elif next(rows(trial := Tally()), None) is None:
            tally.skipped, tally.first_skipped = trial.skipped, trial.first_skipped
        else:
            low, high = part.span((row.example for row in rows(Tally())), self.name)
            # A bad row belongs to no part, so it is counted once, with the training data.
            own = tally if part.name == "train" else Tally()
            yield from (row for row in rows(own) if low <= part.draw(row.example) < high)


def splits_of(source: Source) -> dict[str, Corpus]:
    """Find each split that the source's files or rows name, or else the whole under the name ""."""
    if source.path[0].startswith(reuters.SCHEME):
        return {name: Corpus(source, name, "reuters", name) for name in reuters.splits(source.path)}
    layout = lay_out(source)
    found = {name: _corpus(source, layout, name) for name in layout.splits}
    if (whole := found.get(WHOLE)) and (labels := _labels(whole, layout.splits[WHOLE])):
        notes = (*whole.notes, f"The rows of {whole.name} are divided by their split column.")
        if others := [label for label in labels if label not in names.SPLITS.values()]:
            spare = f"Rows whose split is {' or '.join(others)} are not used, unless `split` asks."
            notes = (*notes, spare)
        return {label: replace(whole, label=label, notes=notes) for label in labels}
    return found


def pick(splits: dict[str, Corpus], asked: str | None, usual: str) -> Corpus:
    return splits[split_among(splits, asked, usual, next(iter(splits.values())).name)]


def split_among(splits: Collection[str], asked: str | None, usual: str, corpus: str) -> str:
    """Choose the split that was asked for by name, or else the only one or the usual one."""
    if not asked and len(splits) == 1:
        return next(iter(splits))
    if (name := names.split_named(asked or usual)) not in splits:
        if WHOLE in splits:
            raise InputError(f"{corpus} has no split {name}: it names no splits. Remove `split`.")
        raise InputError(
            f"{corpus} has no split {name}: it has only {', '.join(splits)}. Set `split` to one."
        )
    return name


def _corpus(source: Source, layout: Layout, name: str) -> Corpus:
    units = layout.splits[name]
    sizes = [file.size for unit in units for file in unit.files]
    size = None if None in sizes else sum(filter(None, sizes))
    content = _content(layout, name)
    return Corpus(source, content, units[0].format, name, notes=tuple(layout.notes), size=size)


def _content(layout: Layout, name: str) -> str:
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
        (u.format, len(u.companions), u.file.name if u.format in ONE_EXAMPLE else "") for u in units
    ]
    content = fingerprint(files_hash(local), pinned, shape)
    if len(corpora := layout.by_corpus(name)) > 1:  # the same files as a list come in another order
        content = fingerprint(content, [len(own) for own in corpora])
    return content


def _labels(corpus: Corpus, units: list[Unit]) -> list[str]:
    """List the values of the split column, if there is one. Reading them all is done once."""
    # In `train.csv`, such a column is left over from a corpus that has been split anew.
    label = names.label(units[0].file.name, by_folder_only=False)
    is_split = label is not None and not label.is_joined
    if corpus.format not in WITH_COLUMNS or (is_split and not corpus.source.columns.split):
        return []

    def scan() -> list[str]:
        lenient = replace(corpus.source, skip_bad_rows=True)
        found: dict[str, None] = {}
        with corpus.reading():
            next(Rows(corpus.source, Wanted(), Tally()).read(units), None)  # tells wrong columns
            for row in Rows(lenient, Wanted(), Tally()).read(units):
                if row.split is None and not found:
                    break
                found[row.split or "unnamed"] = None
                if len(found) > _MAX_SPLITS:
                    break
        return list(found)

    labels = memoised(fingerprint("split column", corpus.fingerprint()), scan)
    usual = [label for label in labels if label in names.SPLITS]
    # A column of that name may be about something else.
    if not (corpus.source.columns.split or "train" in usual or (usual and len(labels) > 1)):
        return []
    if len(labels) > _MAX_SPLITS:
        raise InputError(
            f"{corpus.name}: its split column has over {_MAX_SPLITS} values, such as "
            f"{', '.join(labels[:5])}. Set data.columns.split to another, or rename it."
        )
    return labels
