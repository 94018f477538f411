"""Resolve OmegaConf's `${...}` interpolations, each of them once.

OmegaConf itself resolves a key again for every reference to it, which takes exponential time. So
each unresolved setting stands in the tree as a placeholder that fails when it is read. The failure
tells which setting must be resolved first.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from omegaconf import ListConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from orchestrator.config.reading import MAX_DEPTH
from orchestrator.config.setting import Setting
from orchestrator.errors import InputError

MAX_INTERPOLATIONS = 1000  # in all of a trial's settings; one value may hold MAX_DEPTH
MAX_CHARACTERS = 10_000  # of a value that holds one, before and after
# With a setting's index, a key that does not exist. OmegaConf's error quotes it.
_PENDING = "pending-setting-"


def resolve_interpolations(
    document: dict[str, Any], settings: Sequence[Setting]
) -> Iterator[tuple[Setting, Any]]:
    """Yield each setting with its value. `document` must already hold the setting's section."""
    _check_limits(settings)
    tree = OmegaConf.create(document)
    pending = dict(enumerate(settings))
    for index, setting in pending.items():
        _put_placeholder(tree, setting, index)
    while pending:
        stack = [next(iter(pending))]  # each waits for the one after it
        while stack:
            index = stack[-1]
            setting = pending[index]
            try:
                value = _resolve(tree, setting)
            except (OmegaConfBaseException, RecursionError) as error:
                dependency = _placeholder_in(error)
                if dependency not in pending:
                    raise _unresolvable(setting, str(error).splitlines()[0]) from None
                if dependency in stack:
                    raise _unresolvable(setting, "it refers to itself") from None
                _put_placeholder(tree, setting, index)
                stack.append(dependency)
            else:
                del pending[stack.pop()]
                yield setting, value


def _put_placeholder(tree: Any, setting: Setting, index: int) -> None:
    _parent(tree, setting)[setting.key[-1]] = "${" + _PENDING + str(index) + "}"


def _placeholder_in(error: Exception) -> int | None:
    """Find the index of the pending setting that OmegaConf failed on, if that is why it failed."""
    match = re.search(rf"{_PENDING}(\d+)", str(error))
    return int(match[1]) if match else None


def _resolve(tree: Any, setting: Setting) -> Any:
    """Resolve a setting's value, and leave it in the tree as plain text."""
    parent, name = _parent(tree, setting), setting.key[-1]
    parent[name] = setting.value
    value = parent[name]
    if OmegaConf.is_config(value):
        value = OmegaConf.to_container(value, resolve=isinstance(value, ListConfig))
    if len(str(value)) > MAX_CHARACTERS:
        raise _unresolvable(setting, f"it expands to over {MAX_CHARACTERS:,} characters")
    parent[name] = escaped(value)
    return value


def escaped(value: Any) -> Any:
    """Escape each `${`, so that OmegaConf reads the value literally."""
    if isinstance(value, list):
        return [escaped(item) for item in value]
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


def _check_limits(settings: Sequence[Setting]) -> None:
    total = 0
    for setting in settings:
        text = str(setting.value)
        count = text.count("${")
        total += count
        if count > MAX_DEPTH or len(text) > MAX_CHARACTERS or total > MAX_INTERPOLATIONS:
            raise InputError(
                f"{setting.origin}: {setting.name} is past the limits on interpolations: "
                f"{MAX_DEPTH} in a value of up to {MAX_CHARACTERS:,} characters, and "
                f"{MAX_INTERPOLATIONS:,} in all. Write some of them out."
            )


def _unresolvable(setting: Setting, problem: str) -> InputError:
    return InputError(
        f"{setting.origin}: {setting.name} cannot be worked out from {str(setting.value)[:200]}: "
        f"{problem}."
    )


def _parent(tree: Any, setting: Setting) -> Any:
    for name in setting.key[:-1]:
        tree = tree[name]
    return tree
