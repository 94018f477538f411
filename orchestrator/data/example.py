"""`Example`: the form that every corpus takes once it is read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Example:
    """A source of one or more documents, with its reference summaries."""

    id: str
    documents: list[str]  # one, or the several of a cluster
    summaries: list[str]  # references; training uses the first
    group: str | None = None  # the normalised value of the column data.columns.group

    def to_json(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if value is not None}
