"""Group the rows that are not independent: those that share a source or a `group` value."""

from collections.abc import Iterable

from graphs.groups import Groups
from orchestrator.data.example import Example
from orchestrator.data.holdout import source_digest


def row_groups(examples: Iterable[Example]) -> list[list[int]]:
    """List the indices of the rows of each group that has more than one."""
    first_indices: dict[int | str, int] = {}
    links, count = [], 0
    for index, example in enumerate(examples):
        count += 1
        keys: list[int | str] = [source_digest(example)] if any(example.documents) else []
        if example.group:
            keys.append(example.group)
        for key in keys:
            if (first := first_indices.setdefault(key, index)) != index:
                links.append((first, index))
    groups = Groups(count)
    for first, index in links:
        groups.join(first, index)
    return [indices for indices in groups.all() if len(indices) > 1]
