"""How an experiment file describes one split of a corpus."""

from dataclasses import dataclass, field

from nets.settings import bounded


@dataclass
class Columns:
    id: str | None = None
    source: str | None = None
    summary: str | None = None


@dataclass
class Source:
    path: list[str] = field(default_factory=list)
    columns: Columns = field(default_factory=Columns)
    limit: int | None = bounded(None, at_least=1)
