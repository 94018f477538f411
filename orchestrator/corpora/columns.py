"""Which of a record's columns hold its id, its source and its summaries."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.corpora.records import BadRow
from orchestrator.corpora.source import Columns

SOURCES = {
    "article", "articles", "articletext", "body", "content", "description", "dialogue", "document",
    "documents", "input", "report", "sentences", "source", "sources", "sourcetext", "src", "story",
    "text", "texts", "transcript",
}  # fmt: skip
SUMMARIES = {
    "abstract", "abstracttext", "headline", "highlights", "output", "reference", "references",
    "summaries", "summary", "summarytext", "target", "targets", "targettext", "tgt", "tldr",
}  # fmt: skip
# Among several candidates, one such pair decides: `source` beside `text` names a newspaper.
_PAIRS = {
    ("article", "abstract"), ("article", "highlights"), ("article", "summary"),
    ("articletext", "abstracttext"), ("description", "abstract"), ("dialogue", "summary"),
    ("document", "summary"), ("documents", "summaries"), ("source", "target"), ("src", "tgt"),
    ("text", "summary"),
}  # fmt: skip
_IDS = ("id", "exampleid", "docid", "documentid", "articleid", "paperid", "publicationnumber")
_BOTH = "data.columns.source and data.columns.summary"
_SHOWN = 30


@dataclass(frozen=True)
class Choice:
    """Columns as the file spells them."""

    id: str | None
    source: list[str]
    summary: list[str]
    split: str | None

    @property
    def names(self) -> list[str]:
        named = [self.id, *self.source, *self.summary, self.split]
        return list(dict.fromkeys(name for name in named if name is not None))


def plain(name: str) -> str:
    """`Article Text`, `article_text` and `articleText` are one name."""
    return re.sub(r"[\W_]+", "", name.casefold())


def family(name: str) -> str:
    """`summary_1` and `summary_2` are one family."""
    return plain(name).rstrip("0123456789")


def choose(names: Sequence[str], columns: Columns, place: str) -> Choice:
    def refusal(problem: str, keys: str) -> BadRow:
        return BadRow(f"{place}: {problem}. {listed(names)} Set {keys}.", "unknown columns")

    def named(wanted: str, key: str) -> str:
        found = [n for n in names if n == wanted] or [n for n in names if plain(n) == plain(wanted)]
        if len(found) != 1:
            problem = f"{'several columns are' if found else 'no column is'} named {wanted}"
            raise refusal(problem, f"data.columns.{key} to one of them")
        return found[0]

    def optional(wanted: str | None, usual: Sequence[str]) -> str | None:
        candidates = [plain(wanted)] if wanted else usual
        return next((n for candidate in candidates for n in names if plain(n) == candidate), None)

    source = [named(name, "source") for name in columns.source]
    # A test set need not have the references that the other splits have.
    summary = [named(name, "summary") for name in columns.summary if optional(name, ())]
    free = [name for name in names if name not in source + summary]
    sources = {family(name) for name in source} or {family(name) for name in free} & SOURCES
    summaries = {family(name) for name in summary}
    if not columns.summary:
        summaries = {family(name) for name in free} & SUMMARIES
    if not sources:
        raise refusal("no column is known to hold the source", _BOTH)
    if (len(sources) > 1 and not source) or (len(summaries) > 1 and not summary):
        pairs = [pair for pair in _PAIRS if pair[0] in sources and pair[1] in summaries]
        if len(pairs) != 1:
            role, rivals = ("source", sources) if len(sources) > 1 else ("summary", summaries)
            raise refusal(f"the {role} could be {' or '.join(sorted(rivals))}", _BOTH)
        sources, summaries = {pairs[0][0]}, {pairs[0][1]}

    def members(families: set[str]) -> list[str]:
        found = [name for name in free if family(name) in families]
        if len({plain(name) for name in found}) < len(found):
            raise refusal(f"several columns are named {found[0]}", _BOTH + ", or rename one")
        return found

    return Choice(
        named(columns.id, "id") if columns.id else optional(None, _IDS),
        source or members(sources),
        summary or members(summaries),
        named(columns.split, "split") if columns.split else optional(None, ["split"]),
    )


def listed(names: Sequence[str]) -> str:
    shown = [repr(name if len(name) <= 40 else name[:40] + "…") for name in names[:_SHOWN]]
    return f"The columns are {', '.join(shown) or 'none'}{', …' * (len(names) > _SHOWN)}."
