"""Make each relative path absolute, from the folder of the file in which it was written."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from orchestrator.config.keys import Key
from orchestrator.config.reading import COMMAND_LINE
from orchestrator.config.schema import Experiment
from orchestrator.config.setting import Setting
from orchestrator.config.typed import ResolvedConfig

# These take a folder, or the name of a model to download.
_NAME_OR_PATH_KEYS = [
    ("model", "backbone"),
    ("model", "definition_encoder"),
    ("graph", "parser_model"),
    ("evaluate", "faithfulness_model"),
]
_MODEL_KEYS = [*_NAME_OR_PATH_KEYS, ("graph", "frame_model")]
# These take a built-in's name, `file.py:Name` or `module:Name`.
_CODE_KEYS = [
    ("model", "kind"),
    ("model", "linearizer"),
    ("graph", "builder"),
    ("evaluate", "metrics"),
]


def make_paths_absolute(config: ResolvedConfig) -> None:
    experiment = config.experiment
    experiment.storage = _join(str(Path.cwd()), experiment.storage)
    change_paths(
        experiment,
        lambda path, key: absolute_path(path, key, config.given.get(key), experiment.data.root),
    )


def absolute_path(path: str, key: Key, setting: Setting | None, root: str | None) -> str:
    """Make a path absolute. `root` is data.root, and `setting` the line that gave the path."""
    if setting is None or setting.origin == COMMAND_LINE:
        base = str(Path.cwd())
    elif root and key[0] == "data" and key[1] != "root":
        base = root
    else:
        base = str(setting.folder)
    if key in _CODE_KEYS and not path.endswith(".py"):  # a module, which may be installed
        return str(module_file(Path(base), path.split(".")) or path)
    joined = _join(base, path)
    could_be_name = not path.startswith((".", "~", "/")) and path.count("/") < 2
    takes_name = key in _NAME_OR_PATH_KEYS or _is_system_model(key)
    return path if takes_name and could_be_name and not Path(joined).exists() else joined


def is_path(key: Key) -> bool:
    """Tell whether a key takes the path of an input, or may take one in place of a name."""
    is_data = key[0] == "data" and key[-1] in ("root", "path", "references")
    is_predictions = key[:2] == ("evaluate", "predictions") and key[3:] == ("path",)
    is_model = key in _MODEL_KEYS or _is_system_model(key)
    return is_data or is_predictions or is_model or key in _CODE_KEYS


def _is_system_model(key: Key) -> bool:
    return key[:2] == ("evaluate", "systems") and key[3:] == ("model",)


def change_paths(experiment: Experiment, change: Callable[[str, Key], str]) -> None:
    """Replace each input path with `change(path, key)`. data.root goes first."""
    data = experiment.data
    if data.root:
        data.root = change(data.root, ("data", "root"))
    for name, source in data.sources().items():
        key = ("data", *name.split(".", 1))
        source.path = [change(path, (*key, "path")) for path in source.path]
        source.references = [change(path, (*key, "references")) for path in source.references]
    for name, predictions in experiment.evaluate.predictions.items():
        if predictions.path:
            predictions.path = change(predictions.path, ("evaluate", "predictions", name, "path"))
    for name, system in experiment.evaluate.systems.items():
        if system.model:
            system.model = change(system.model, ("evaluate", "systems", name, "model"))
    for section_name, name in _MODEL_KEYS:
        section = getattr(experiment, section_name)
        if path := getattr(section, name):
            setattr(section, name, change(path, (section_name, name)))
    for section_name, name in _CODE_KEYS:
        section = getattr(experiment, section_name)
        value = change_paths_in(getattr(section, name), (section_name, name), change)
        setattr(section, name, value)


def change_paths_in(value: Any, key: Key, change: Callable[[str, Key], str]) -> Any:
    """Replace each path in one key's value. In `file.py:Name`, only the file is a path."""
    if isinstance(value, list):
        return [change_paths_in(item, key, change) for item in value]
    if not isinstance(value, str) or "${" in value:
        return value
    if key not in _CODE_KEYS:
        return change(value, key)
    file, colon, name = value.rpartition(":")
    return f"{change(file.strip(), key)}:{name.strip()}" if colon else value


def module_file(folder: Path, parts: list[str]) -> Path | None:
    """Find the file of a package or module under `folder`, from the parts of its dotted name."""
    files = folder.joinpath(*parts, "__init__.py"), Path(f"{folder.joinpath(*parts)}.py")
    return next((file for file in files if file.is_file()), None)


def _join(base: str, path: str) -> str:
    """Join a path to a folder or URI. A URI's query stays at the end."""
    if "://" in path:
        return path
    expanded = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises for `~draft.csv`)
    if path == ".":
        return base
    if "://" in base and not expanded.is_absolute():
        address, mark, query = base.partition("?")
        return f"{address.removesuffix('/')}/{path}{mark}{query}"
    return os.path.normpath(base / expanded)
