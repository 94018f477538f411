"""The one form that every corpus takes once it is read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Example:
    id: str
    documents: list[str]  # one, or the several of a cluster
    summaries: list[str]  # references; training uses the first
