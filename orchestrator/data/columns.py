"""Which of a record's columns hold its id, its source and its summaries."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from orchestrator.config.data import Columns
from orchestrator.data import column_names as known
from orchestrator.data.column_names import family, listed, plain
from orchestrator.data.records import BadRow, Purpose

_BOTH = "data.columns.source and data.columns.summary"
_PROSE_WORDS = 4


@dataclass(frozen=True)
class Choice:
    """Columns as the file spells them."""

    header: list[str] = field(default_factory=list)
    id: str | None = None
    source: list[str] = field(default_factory=list)
    summary: list[str] = field(default_factory=list)
    split: str | None = None
    keys: list[str] = field(default_factory=list)  # all by which its row could be paired
    graph: str | None = None
    doubtful: bool = False  # the predictions' column may be a corpus's references
    group: str | None = None

    @property
    def names(self) -> list[str]:
        named = [*self.keys, *self.source, *self.summary, self.split, self.graph, self.group]
        return list(dict.fromkeys(name for name in named if name is not None))


def choose(fields: Collection[str], columns: Columns, place: str, purpose: Purpose) -> Choice:
    """Choose the columns. `fields` is a header, or a record, whose values help tell predictions."""
    header = _Header(list(fields), place, purpose)
    source = [header.named(name, "source") for name in columns.source]
    # A test set need not have the references that the other splits have.
    wanted = [
        name for name in columns.summary if purpose != "corpus" or header.among([plain(name)])
    ]
    summary = [header.named(name, "summary") for name in wanted]
    header.free = [name for name in header.names if name not in source + summary]
    doubtful = False
    if purpose == "corpus":
        source, summary = _of_corpus(header, source, summary, named=bool(columns.summary))
    elif purpose == "references":
        summary = summary or _references(header)
        source = source or _source_beside(header, summary)
    elif not summary:
        summary, doubtful = _predictions(header, fields if isinstance(fields, Mapping) else {})

    ids = [header.named(columns.id, "id")] if columns.id else header.among(known.IDS)
    splits = [header.named(columns.split, "split")] if columns.split else header.among(["split"])
    further = [n for n in header.free if plain(n) in known.POSITIONS or plain(n).endswith("id")]
    keys = ids if columns.id else list(dict.fromkeys(ids + further))
    name, split = next(iter(ids), None), next(iter(splits), None)
    graph = next(iter(header.among([plain(columns.graph)] if columns.graph else [])), None)
    group = header.named(columns.group, "group") if columns.group else None
    return Choice(header.names, name, source, summary, split, keys, graph, doubtful, group)


class _Header:
    def __init__(self, names: list[str], place: str, purpose: Purpose) -> None:
        self.names, self.place, self.purpose = names, place, purpose
        self.free = names  # those that no setting names

    def refusal(self, problem: str, remedy: str) -> BadRow:
        message = f"{self.place}: {problem}. {listed(self.names)} Set {remedy}."
        return BadRow(message, "unknown columns")

    def named(self, wanted: str, key: str) -> str:
        found = [name for name in self.names if name == wanted] or self.among([plain(wanted)])
        if len(found) != 1:
            problem = f"{'several columns are' if found else 'no column is'} named {wanted}"
            raise self.refusal(problem, f"data.columns.{key} to one of them")
        return found[0]

    def among(self, usual: Iterable[str]) -> list[str]:
        plains = list(map(plain, self.names))
        return [n for u in usual for n, own in zip(self.names, plains, strict=True) if own == u]

    def families(self, *tiers: set[str]) -> set[str]:
        """Find the free columns' families, from the first tier that has any."""
        present = set(map(family, self.free))
        return next((present & tier for tier in tiers if present & tier), set())

    def members(self, families: set[str]) -> list[str]:
        found = [name for name in self.free if family(name) in families]
        if len(set(map(plain, found))) < len(found):
            remedy = _BOTH if self.purpose == "corpus" else "data.columns.summary"
            raise self.refusal(f"several columns are named {found[0]}", f"{remedy}, or rename one")
        return found


def _of_corpus(
    header: _Header, source: list[str], summary: list[str], *, named: bool
) -> tuple[list[str], list[str]]:
    sources = set(map(family, source)) or header.families(known.SOURCES, known.RARER_SOURCES)
    summaries = set(map(family, summary))
    if not named:
        summaries = header.families(known.SUMMARIES, known.RARER_SUMMARIES)
    if not sources:
        raise header.refusal("no column is known to hold the source", _BOTH)
    if (len(sources) > 1 and not source) or (len(summaries) > 1 and not summary):
        if not (pair := _pair(sources, summaries)):
            role, rivals = ("source", sources) if len(sources) > 1 else ("summary", summaries)
            raise header.refusal(f"the {role} could be {' or '.join(sorted(rivals))}", _BOTH)
        sources, summaries = {pair[0]}, {pair[1]}
    return source or header.members(sources), summary or header.members(summaries)


def _pair(sources: set[str], summaries: set[str]) -> tuple[str, str] | None:
    pairs = [pair for pair in known.PAIRS if pair[0] in sources and pair[1] in summaries]
    return pairs[0] if len(pairs) == 1 else None


def _references(header: _Header) -> list[str]:
    """Choose a corpus's own, unless that is `summary`, which beside `reference` is a system's."""
    sources = header.families(known.SOURCES)
    stated = header.families(known.REFERENCES - {"ref", "refs"})
    usual = header.families(known.SUMMARIES)
    pair = _pair(sources, usual)
    if pair and (pair[1] != "summary" or not stated):
        found = {pair[1]}
    elif pair and stated == {"references"}:  # which may be a paper's bibliography
        found = {"summary", *stated}
    else:
        tiers = known.RARER_SUMMARIES - known.OF_EITHER, known.LABELS, known.OF_EITHER
        found = stated or usual - {"output"} or header.families(*tiers)
    if len(found) != 1:
        rivals = " or ".join(header.members(found))
        problem = f"could be {rivals}" if found else "are in no column of a known name"
        raise header.refusal(f"the references {problem}", "data.columns.summary to theirs")
    return header.members(found)


def _source_beside(header: _Header, summary: list[str]) -> list[str]:
    """Choose the source's columns if they are clear, for most metrics do without them."""
    found = header.families(known.SOURCES, known.RARER_SOURCES)
    if len(found) > 1:
        pair = _pair(found, set(map(family, summary)))
        found = {pair[0]} if pair else set()
    return [name for name in header.free if family(name) in found]


def _predictions(header: _Header, values: Mapping[str, object]) -> tuple[list[str], bool]:
    """Choose the column, and tell if it may be the references of a corpus that the file copies."""
    found = header.members(header.families(known.PREDICTIONS, known.OF_EITHER))
    doubtful = False
    if found and family(found[0]) in known.OF_EITHER:
        keys = header.among([*known.IDS, *known.POSITIONS])
        others = {name: value for name, value in values.items() if name not in found + keys}
        doubtful = any(isinstance(value, str | list) for value in others.values())
        usual = known.SOURCES | known.RARER_SOURCES | known.OF_CONTEXT | known.OF_ANY_SUMMARY
        found += [n for n, value in others.items() if family(n) not in usual and _is_prose(value)]
    if len(found) != 1:
        problem = f"could be {' or '.join(found)}" if found else "are in no column of a known name"
        raise header.refusal(f"the predictions {problem}", "data.columns.summary to theirs")
    return found, doubtful


def _is_prose(value: object) -> bool:
    texts = value if isinstance(value, list) else [value]
    return any(isinstance(text, str) and len(text.split()) >= _PROSE_WORDS for text in texts)
