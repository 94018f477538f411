"""Choose which of a record's columns hold its id, its source and its summaries."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from orchestrator.config.data import Columns
from orchestrator.data.columns import column_names
from orchestrator.data.columns.column_names import family, listed, plain
from orchestrator.data.records import BadRow, Purpose, Record
from orchestrator.errors import InputError

_BOTH_SETTINGS = "data.columns.source and data.columns.summary"
_MIN_PROSE_WORDS = 4
_MIN_SOURCE_WORDS = 12
_LENGTH_RATIO = 2  # a column with this many times the chosen source's words may be the source
_NEVER_SOURCES = column_names.CONTEXT | column_names.ANY_SUMMARY | {"graph"}


@dataclass(frozen=True)
class ColumnChoice:
    """The column that was chosen for each role, spelled as the file spells it."""

    header: list[str] = field(default_factory=list)  # all columns, chosen or not
    id: str | None = None
    source: list[str] = field(default_factory=list)
    summary: list[str] = field(default_factory=list)
    split: str | None = None
    keys: list[str] = field(default_factory=list)  # columns that could pair rows across files
    graph: str | None = None
    group: str | None = None
    may_be_references: bool = False  # the predictions' column may be a corpus's references

    @property
    def names(self) -> list[str]:
        """List the chosen columns, each once."""
        chosen = [*self.keys, *self.source, *self.summary, self.split, self.graph, self.group]
        return list(dict.fromkeys(name for name in chosen if name is not None))


def choose_columns(
    fields: Collection[str], columns: Columns, location: str, purpose: Purpose
) -> ColumnChoice:
    """Take the columns that the settings name, and guess the others from their names.

    `fields` is a header or a whole record. A record's values help to find the predictions.
    """
    header = _Header(list(fields), location, purpose)
    source = [header.require(name, "source") for name in columns.source]
    summary = [
        header.require(name, "summary")
        for name in columns.summary
        # A test set need not have the references that the other splits have.
        if purpose != "corpus" or header.matching([plain(name)])
    ]
    header.unassigned = [name for name in header.names if name not in source + summary]
    may_be_references = False
    if purpose == "corpus":
        source, summary = _guess_corpus_columns(
            header, source, summary, summary_is_set=bool(columns.summary)
        )
    elif purpose == "references":
        summary = summary or _guess_references(header)
        source = source or _guess_optional_source(header, summary)
    elif not summary:
        values = fields if isinstance(fields, Mapping) else {}
        summary, may_be_references = _guess_predictions(header, values)

    if columns.id:
        keys = [header.require(columns.id, "id")]
        id_column: str | None = keys[0]
    else:
        id_column, keys = header.first(column_names.IDS), _guess_keys(header)
    return ColumnChoice(
        header=header.names,
        id=id_column,
        source=source,
        summary=summary,
        split=header.require(columns.split, "split") if columns.split else header.first(["split"]),
        keys=keys,
        graph=header.first([plain(columns.graph)]) if columns.graph else None,
        group=header.require(columns.group, "group") if columns.group else None,
        may_be_references=may_be_references,
    )


class _Header:
    """Look up a file's columns by name, and word the errors about them."""

    def __init__(self, names: list[str], location: str, purpose: Purpose) -> None:
        self.names, self.location, self.purpose = names, location, purpose
        self.unassigned = names  # the columns that no setting names

    def error(self, problem: str, remedy: str) -> BadRow:
        message = f"{self.location}: {problem}. {listed(self.names)} Set {remedy}."
        return BadRow(message, "unknown columns", blames_columns=True)

    def require(self, wanted: str, role: str) -> str:
        """Find the one column that `data.columns.<role>` names."""
        matches = [name for name in self.names if name == wanted] or self.matching([plain(wanted)])
        if len(matches) != 1:
            problem = f"{'several columns are' if matches else 'no column is'} named {wanted}"
            raise self.error(problem, f"data.columns.{role} to one of them")
        return matches[0]

    def matching(self, plain_names: Iterable[str]) -> list[str]:
        """List the columns with these normalised names, in the order of the names."""
        spellings = [(name, plain(name)) for name in self.names]
        return [name for wanted in plain_names for name, normal in spellings if normal == wanted]

    def first(self, plain_names: Iterable[str]) -> str | None:
        return next(iter(self.matching(plain_names)), None)

    def families(self, *tiers: set[str]) -> set[str]:
        """Find the unassigned columns' families in the first tier that has any of them."""
        present = set(map(family, self.unassigned))
        return next((present & tier for tier in tiers if present & tier), set())

    def members(self, families: set[str]) -> list[str]:
        """List the unassigned columns of these families, and refuse two of the same name."""
        members = [name for name in self.unassigned if family(name) in families]
        if len(set(map(plain, members))) < len(members):
            remedy = _BOTH_SETTINGS if self.purpose == "corpus" else "data.columns.summary"
            raise self.error(f"several columns are named {members[0]}", f"{remedy}, or rename one")
        return members


def _guess_keys(header: _Header) -> list[str]:
    """List the columns with a usual name for ids, and then those that may be ids."""
    possible = [
        name
        for name in header.unassigned
        if plain(name) in column_names.POSSIBLE_IDS or plain(name).endswith("id")
    ]
    return list(dict.fromkeys(header.matching(column_names.IDS) + possible))


def _guess_corpus_columns(
    header: _Header, source: list[str], summary: list[str], *, summary_is_set: bool
) -> tuple[list[str], list[str]]:
    """Complete the source's and the summary's columns, where the settings leave them open."""
    sources = set(map(family, source)) or header.families(
        column_names.SOURCES, column_names.RARER_SOURCES
    )
    if summary_is_set:
        summaries = set(map(family, summary))
    else:
        summaries = header.families(column_names.SUMMARIES, column_names.RARER_SUMMARIES)
    if not sources:
        raise header.error("no column is known to hold the source", _BOTH_SETTINGS)
    if (len(sources) > 1 and not source) or (len(summaries) > 1 and not summary):
        if not (pair := _usual_pair(sources, summaries)):
            role, rivals = ("source", sources) if len(sources) > 1 else ("summary", summaries)
            raise header.error(f"the {role} could be {' or '.join(sorted(rivals))}", _BOTH_SETTINGS)
        sources, summaries = {pair[0]}, {pair[1]}
    return source or header.members(sources), summary or header.members(summaries)


def _usual_pair(sources: set[str], summaries: set[str]) -> tuple[str, str] | None:
    pairs = [pair for pair in column_names.PAIRS if pair[0] in sources and pair[1] in summaries]
    return pairs[0] if len(pairs) == 1 else None


def _guess_references(header: _Header) -> list[str]:
    """Choose a corpus's usual column, except that `summary` beside `reference` is a system's."""
    explicit = header.families(column_names.REFERENCES - {"ref", "refs"})
    usual = header.families(column_names.SUMMARIES)
    pair = _usual_pair(header.families(column_names.SOURCES), usual)
    if pair and (pair[1] != "summary" or not explicit):
        families = {pair[1]}
    elif pair and explicit == {"references"}:  # which may be a paper's bibliography
        families = {"summary", *explicit}
    else:
        neutral = column_names.NEUTRAL_SUMMARIES
        tiers = column_names.RARER_SUMMARIES - neutral, column_names.LABELS, neutral
        families = explicit or usual - {"output"} or header.families(*tiers)
    columns = header.members(families)
    if len(families) != 1:
        raise _undecided(header, "references", columns)
    return columns


def _guess_optional_source(header: _Header, summary: list[str]) -> list[str]:
    """Choose the source's columns only if they are clear, since most metrics do without them."""
    families = header.families(column_names.SOURCES, column_names.RARER_SOURCES)
    if len(families) > 1:
        pair = _usual_pair(families, set(map(family, summary)))
        families = {pair[0]} if pair else set()
    return [name for name in header.unassigned if family(name) in families]


def _guess_predictions(header: _Header, values: Mapping[str, object]) -> tuple[list[str], bool]:
    """Choose the column, and tell if it may be the references of a corpus that the file copies."""
    neutral = column_names.NEUTRAL_SUMMARIES
    candidates = header.members(header.families(column_names.PREDICTIONS, neutral))
    may_be_references = False
    if candidates and family(candidates[0]) in neutral:
        keys = header.matching([*column_names.IDS, *column_names.POSSIBLE_IDS])
        others = {name: value for name, value in values.items() if name not in candidates + keys}
        may_be_references = any(isinstance(value, str | list) for value in others.values())
        usual = column_names.ANY_SOURCE | column_names.CONTEXT | column_names.ANY_SUMMARY
        candidates += [
            name for name, value in others.items() if family(name) not in usual and _is_prose(value)
        ]
    if len(candidates) != 1:
        raise _undecided(header, "predictions", candidates)
    return candidates, may_be_references


def _undecided(header: _Header, what: str, rivals: list[str]) -> BadRow:
    problem = f"could be {' or '.join(rivals)}" if rivals else "are in no column of a known name"
    return header.error(f"the {what} {problem}", "data.columns.summary to theirs")


def _is_prose(value: object) -> bool:
    texts = value if isinstance(value, list) else [value]
    return any(isinstance(text, str) and len(text.split()) >= _MIN_PROSE_WORDS for text in texts)


def check_source(first: Record, sample: Iterable[Record], choice: ColumnChoice) -> None:
    """Refuse a guessed source that looks like a title, beside a column of far longer texts.

    `sample` is read only if the first record has such a column.
    """
    if not _longer_columns(first.fields, choice):
        return
    by_record = [_longer_columns(record.fields, choice) for record in sample]
    counts = Counter(name for names in by_record for name in names)
    if longer := [name for name, count in counts.items() if 2 * count > len(by_record)]:
        raise InputError(
            f"{first.location}: the source could be {' or '.join([choice.source[0], *longer])}, "
            f"whose texts are far longer. {listed(choice.header)} Set data.columns.source."
        )


def _longer_columns(fields: Mapping[str, Any], choice: ColumnChoice) -> list[str]:
    source_words = sum(_count_words(fields.get(name)) for name in choice.source)
    summary_words = max(
        (_count_words(fields.get(name), longest=True) for name in choice.summary), default=0
    )
    # A usual name is evidence enough, unless its text is too short to have this summary.
    if family(choice.source[0]) in column_names.SOURCES and source_words > max(summary_words, 3):
        return []
    return [
        name
        for name, value in fields.items()
        if name not in choice.names
        and family(name) not in _NEVER_SOURCES
        and _count_words(value) >= max(_LENGTH_RATIO * source_words, _MIN_SOURCE_WORDS)
    ]


def _count_words(value: Any, *, longest: bool = False) -> int:
    """Count a cell's words. Of a list, count all elements, or only the `longest`."""
    if isinstance(value, dict):
        return _count_words(value.get("text"))
    if isinstance(value, list):
        counts = list(map(_count_words, value))
        return max(counts, default=0) if longest else sum(counts)
    return len(value.split()) if isinstance(value, str) and not value.startswith("{") else 0
