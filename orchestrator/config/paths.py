"""Relative paths, each taken from the place where it was written."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from orchestrator.config.keys import Key
from orchestrator.config.reading import COMMAND_LINE
from orchestrator.config.schema import Experiment
from orchestrator.config.setting import Setting
from orchestrator.config.typed import ResolvedConfig

_NAME_OR_PATH = [
    ("model", "backbone"),
    ("model", "definition_encoder"),
    ("graph", "parser_model"),
    ("evaluate", "faithfulness_model"),
]
_OF_MODELS = [*_NAME_OR_PATH, ("graph", "frame_model")]
_OF_CODE = [("model", "kind"), ("graph", "builder"), ("evaluate", "metrics")]


def anchor_paths(configured: ResolvedConfig) -> None:
    experiment = configured.experiment
    experiment.storage = _joined(str(Path.cwd()), experiment.storage)
    change_paths(
        experiment,
        lambda path, key: anchored(path, key, configured.given.get(key), experiment.data.root),
    )


def anchored(path: str, key: Key, setting: Setting | None, root: str | None) -> str:
    """Make a path absolute. `root` is data.root, and `setting` the line that gave the path."""
    if setting is None or setting.origin == COMMAND_LINE:
        base = str(Path.cwd())
    else:
        base = root if root and key[0] == "data" and key[1] != "root" else str(setting.folder)
    if key in _OF_CODE and not path.endswith(".py"):  # a module, which may be installed
        return str(module_file(Path(base), path.split(".")) or path)
    joined = _joined(base, path)
    could_be_name = not path.startswith((".", "~", "/")) and path.count("/") < 2
    takes_name = key in _NAME_OR_PATH or _is_system_model(key)
    return path if takes_name and could_be_name and not Path(joined).exists() else joined


def is_path(key: Key) -> bool:
    """Tell whether a key takes the path of an input, or may take one in place of a name."""
    of_split = key[0] == "data" and key[-1] in ("root", "path", "references")
    named = key[:2] == ("evaluate", "predictions") and key[3:] == ("path",)
    return of_split or named or key in _OF_MODELS or key in _OF_CODE or _is_system_model(key)


def _is_system_model(key: Key) -> bool:
    return key[:2] == ("evaluate", "systems") and key[3:] == ("model",)


def change_paths(experiment: Experiment, change: Callable[[str, Key], str]) -> None:
    """Replace the value of each key that `is_path`, data.root first."""
    data = experiment.data
    data.root = data.root and change(data.root, ("data", "root"))
    for name, source in data.sources().items():
        key = ("data", *name.split(".", 1))
        source.path = [change(path, (*key, "path")) for path in source.path]
        source.references = [change(path, (*key, "references")) for path in source.references]
    for name, own in experiment.evaluate.predictions.items():
        own.path = own.path and change(own.path, ("evaluate", "predictions", name, "path"))
    for name, system in experiment.evaluate.systems.items():
        system.model = system.model and change(system.model, ("evaluate", "systems", name, "model"))
    for section, name in _OF_MODELS:
        if path := getattr(holder := getattr(experiment, section), name):
            setattr(holder, name, change(path, (section, name)))
    for key in _OF_CODE:
        holder = vars(getattr(experiment, key[0]))
        holder[key[1]] = changed_value(holder[key[1]], key, change)


def changed_value(value: Any, key: Key, change: Callable[[str, Key], str]) -> Any:
    """Replace each path in a key's value. That of a user's code is what stands before `:Name`."""
    if isinstance(value, list):
        return [changed_value(item, key, change) for item in value]
    if not isinstance(value, str) or "${" in value:
        return value
    if key not in _OF_CODE:
        return change(value, key)
    place, colon, name = value.rpartition(":")
    return f"{change(place.strip(), key)}:{name.strip()}" if colon else value


def module_file(folder: Path, parts: list[str]) -> Path | None:
    files = folder.joinpath(*parts, "__init__.py"), Path(f"{folder.joinpath(*parts)}.py")
    return next((file for file in files if file.is_file()), None)


def _joined(base: str, path: str) -> str:
    if "://" in path:
        return path
    expanded = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises for `~draft.csv`)
    if path == ".":
        return base
    if "://" in base and not expanded.is_absolute():
        place, mark, query = base.partition("?")
        return f"{place if place.endswith('/') else place + '/'}{path}{mark}{query}"
    return os.path.normpath(base / expanded)
