"""Look up a built-in component by name."""

from collections.abc import Mapping
from typing import TypeVar

from orchestrator.errors import SettingError

T = TypeVar("T")


def built_in(table: Mapping[str, T], name: str, key: str, *, or_code: bool = True) -> T:
    """Return `table[name]`, or raise an error that lists the valid values of the setting `key`.

    `or_code` says whether the setting also accepts a user's `file.py:Name`.
    """
    if name not in table:
        choices = ", ".join(table)
        if or_code:
            choices += " or your own, as file.py:Name"
        raise SettingError(f"{key} must be one of {choices}, but is {name!r}.", key)
    return table[name]
