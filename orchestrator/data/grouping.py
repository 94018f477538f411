"""Rows that are not independent: those with one source, or with one value in the group column."""

from collections.abc import Iterable

from graphs.groups import Groups
from orchestrator.data.example import Example
from orchestrator.data.holdout import source_digest


def row_groups(examples: Iterable[Example]) -> list[list[int]]:
    """List the places of the rows of each group that has more than one."""
    first_places: dict[int | str, int] = {}
    links, count = [], 0
    for place, example in enumerate(examples):
        count += 1
        keys: list[int | str] = [source_digest(example)] if any(example.documents) else []
        for key in [*keys, example.group] if example.group else keys:
            if (first := first_places.setdefault(key, place)) != place:
                links.append((first, place))
    groups = Groups(count)
    for first, place in links:
        groups.join(first, place)
    return [places for places in groups.all() if len(places) > 1]
