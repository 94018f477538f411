"""Looking a component up by its name."""

from collections.abc import Mapping
from typing import TypeVar

from orchestrator.errors import SettingError

T = TypeVar("T")


def built_in(table: Mapping[str, T], name: str, key: str, *, or_code: bool = True) -> T:
    if name not in table:
        own = " or your own, as file.py:Name" * or_code
        raise SettingError(f"{key} must be one of {', '.join(table)}{own}, but is {name!r}.", key)
    return table[name]
