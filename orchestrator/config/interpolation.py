"""OmegaConf's interpolations, each worked out once.

OmegaConf itself resolves a key again for every reference to it, which takes exponential time.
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
# A setting that has no value yet refers to this key, so that OmegaConf's error names the setting.
_PENDING = "pending-setting-"


def interpolated(
    document: dict[str, Any], settings: Sequence[Setting]
) -> Iterator[tuple[Setting, Any]]:
    """Resolve each setting against `document`, which has a place for it."""
    _check_limits(settings)
    tree = OmegaConf.create(document)
    for number, setting in enumerate(settings):
        _parent(tree, setting)[setting.key[-1]] = f"${{{_PENDING}{number}}}"
    pending = dict(enumerate(settings))
    while pending:
        chain = [next(iter(pending))]
        while chain:
            setting = pending[chain[-1]]
            try:
                value = _resolve(tree, setting)
            except (OmegaConfBaseException, RecursionError) as error:
                needed = re.search(rf"{_PENDING}(\d+)", str(error))
                if not needed or int(needed[1]) not in pending:
                    raise _refusal(setting, str(error).splitlines()[0]) from None
                if int(needed[1]) in chain:
                    raise _refusal(setting, "it refers to itself") from None
                _parent(tree, setting)[setting.key[-1]] = f"${{{_PENDING}{chain[-1]}}}"
                chain.append(int(needed[1]))
            else:
                del pending[chain.pop()]
                yield setting, value


def _resolve(tree: Any, setting: Setting) -> Any:
    """Work out a setting's value, and leave it in the tree as plain text."""
    parent, name = _parent(tree, setting), setting.key[-1]
    parent[name] = setting.value
    value = parent[name]
    if OmegaConf.is_config(value):
        value = OmegaConf.to_container(value, resolve=isinstance(value, ListConfig))
    if len(str(value)) > MAX_CHARACTERS:
        raise _refusal(setting, f"it expands to over {MAX_CHARACTERS:,} characters")
    parent[name] = escaped(value)
    return value


def escaped(value: Any) -> Any:
    if isinstance(value, list):
        return [escaped(item) for item in value]
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


def _check_limits(settings: Sequence[Setting]) -> None:
    total = 0
    for setting in settings:
        text = str(setting.value)
        total += (count := text.count("${"))
        if count > MAX_DEPTH or len(text) > MAX_CHARACTERS or total > MAX_INTERPOLATIONS:
            raise InputError(
                f"{setting.origin}: {setting.name} is past the limits on interpolations: "
                f"{MAX_DEPTH} in a value of up to {MAX_CHARACTERS:,} characters, and "
                f"{MAX_INTERPOLATIONS:,} in all. Write some of them out."
            )


def _refusal(setting: Setting, problem: str) -> InputError:
    return InputError(
        f"{setting.origin}: {setting.name} cannot be worked out from {str(setting.value)[:200]}: "
        f"{problem}."
    )


def _parent(tree: Any, setting: Setting) -> Any:
    for name in setting.key[:-1]:
        tree = tree[name]
    return tree
