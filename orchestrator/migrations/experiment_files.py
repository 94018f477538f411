"""Upgrade the settings of a stored experiment.yaml or config.yaml, so that it means what it did."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from orchestrator.config.setting import Setting

_CODE_KEYS = (("model", "kind"), ("graph", "builder"), ("evaluate", "metrics"))
# What version 0.1.0 did, and had no keys for.
_UNWRITTEN = {("model", "graph_start"): "plain", ("train", "validation_examples"): None}


def migrate_experiment(
    settings: list[Setting], stamp: Setting, folder: Path | None
) -> list[Setting]:
    """`stamp` is the file's format version, and `folder` the results that it lies in, if any."""
    if folder and stamp.value == "1":
        settings = [
            replace(setting, value=_with_stored_code(setting.value, folder / "code"))
            if setting.key[-2:] in _CODE_KEYS
            else setting
            for setting in settings
        ]
    written = {setting.key for setting in settings}
    return settings + [
        replace(stamp, key=key, value=value)
        for key, value in _UNWRITTEN.items()
        if key not in written
    ]


def _with_stored_code(value: Any, code: Path) -> Any:
    """Point `file.py:Name`, which format 1 names where it was written, at its copy in `code`."""
    if isinstance(value, list):
        return [_with_stored_code(item, code) for item in value]
    place, colon, name = str(value).rpartition(":")
    if not (colon and name.isidentifier() and place.endswith(".py")):
        return value
    copies = [
        file
        for copy in code.glob(f"{name}-*")
        for file in copy.rglob("*.py")
        if place.endswith(f"/{file.relative_to(copy).as_posix()}")
    ]
    return f"{copies[0]}:{name}" if len(copies) == 1 else value
