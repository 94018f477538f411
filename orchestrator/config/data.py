"""The schema of the `data` section: a corpus and its splits. docs/corpora.md explains each key."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, Self

from nets.settings import bounded

Protocol = Literal["default", "gigaword", "duc2004"]
Markers = Literal["remove", "keep"]
Format = Literal[
    "json", "jsonl", "csv", "tsv", "parquet", "arrow", "lines", "text", "stories", "wikisum",
    "conllu", "columns", "xsum",
]  # fmt: skip


@dataclass
class Columns:
    """The column of a table, or field of a record, that holds each part of an example."""

    id: str | None = None
    source: list[str] = field(default_factory=list)  # several make a cluster
    summary: list[str] = field(default_factory=list)  # several are several references
    split: str | None = None
    graph: str | None = None
    group: str | None = None  # rows with one value are one unit, in holdouts and in intervals

    def names(self) -> list[str]:
        single = self.id, self.split, self.graph, self.group
        return [*self.source, *self.summary, *filter(None, single)]


@dataclass
class Reading:
    """Options for reading files. Those set under `data` are the defaults of every split."""

    format: Format | None = None
    columns: Columns = field(default_factory=Columns)
    source_list: Literal["documents", "sentences"] | None = None
    summary_list: Literal["references", "sentences"] | None = None
    separator: str | None = None
    encoding: str | None = None
    skip_bad_rows: bool | None = None
    markers: Markers | None = None

    def reading(self) -> "Reading":
        """Copy the reading options, without the fields of a subclass."""
        return Reading(**{key.name: getattr(self, key.name) for key in fields(Reading)})

    def completed_by(self, shared: "Reading") -> Self:
        """Fill the reading options that are unset here from `shared`."""
        options = _set_fields(shared.reading()) | _set_fields(self.reading())
        options["columns"] = replace(shared.columns, **_set_fields(self.columns))
        return replace(self, **options)


@dataclass
class Source(Reading):
    """Where one split is, and how much of it to use."""

    path: list[str] = field(default_factory=list)
    references: list[str] = field(default_factory=list)
    split: str | None = None
    sample: int | None = bounded(None, at_least=1)
    limit: int | None = bounded(None, at_least=1)


@dataclass
class TestSource(Source):
    protocol: Protocol = "default"


@dataclass
class Predictions:
    """Where another system's summaries are, and how to read them."""

    path: str = ""
    column: str | None = None
    id: str | None = None  # `none` pairs the rows by their order
    list: Literal["sentences", "first"] | None = None
    format: Format | None = None
    encoding: str | None = None
    markers: Markers | None = None


@dataclass
class Holdout:
    """The shares of the training data that stand in for the splits that a corpus lacks."""

    validation: float = bounded(0.1, at_least=0, below=0.5)
    test: float = bounded(0.1, above=0, at_most=0.5)
    seed: int = bounded(1, at_least=0)


@dataclass
class DataSettings(Reading):
    root: str | None = None
    train: Source = field(default_factory=Source)
    validation: Source = field(default_factory=Source)
    test: TestSource = field(default_factory=TestSource)
    tests: dict[str, TestSource] = field(default_factory=dict)
    holdout: Holdout = field(default_factory=Holdout)
    keep_overlap: bool | None = None  # train even on sources that a test set has too
    max_source_tokens: int = bounded(1024, at_least=8)
    truncation: Literal["head", "even"] = "head"
    max_target_tokens: int = bounded(256, at_least=1)
    sample: int | None = bounded(None, at_least=1)
    limit: int | None = bounded(None, at_least=1)

    def sources(self) -> dict[str, Source]:
        """Collect the splits that are given, by their key under `data`."""
        standard = {"train": self.train, "validation": self.validation, "test": self.test}
        extra_tests = {f"tests.{name}": source for name, source in self.tests.items()}
        return {name: source for name, source in standard.items() if source.path} | extra_tests


def _set_fields(settings: object) -> dict[str, Any]:
    return {key: value for key, value in vars(settings).items() if value not in (None, [])}
