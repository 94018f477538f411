"""What a run's own copy of the experiment file means, wherever its folder lies now."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from orchestrator.config.keys import Key
from orchestrator.config.setting import Setting

_STAMP = ("provenance", "format_version")
_CODE_KEYS = (("model", "kind"), ("graph", "builder"), ("evaluate", "metrics"))
# Where Ray unpacks a job's working directory, which it deletes when the job ends.
_JOB_FOLDER = re.compile(r"/.*/runtime_resources/working_dir_files/[^/]+")


def as_stored(path: Path, settings: list[Setting]) -> list[Setting]:
    """Interpret the settings of `experiment.yaml` or `config.yaml`. Leave any other file's."""
    by_key = {setting.key: setting for setting in settings}
    if not (stamp := by_key.get(_STAMP)):
        return settings
    # What version 0.1.0 did, and did not write down.
    then = {("model", "graph_start"): "plain", ("train", "validation_examples"): None}
    settings = settings + [
        replace(stamp, key=k, value=v) for k, v in then.items() if k not in by_key
    ]
    changed: dict[Key, Any] = {}
    if folder := _results_folder(path):
        if stamp.value == "1":
            code = (s for s in settings if s.key[-2:] in _CODE_KEYS)
            changed |= {s.key: _with_stored_code(s.value, folder / "code") for s in code}
        values = {key: setting.value for key, setting in by_key.items()}
        changed |= _where_it_lies(folder, values)
    return [replace(s, value=_outside_job(changed.get(s.key, s.value))) for s in settings]


def _results_folder(path: Path) -> Path | None:
    """Find the folder of results that the file lies in, at its top or in a trial's folder."""
    folder = path.resolve().parent
    folder = folder.parent.parent if folder.parent.name == "trials" else folder
    return folder if _is_ours(folder) else None


def _is_ours(folder: Path) -> bool:
    return (folder / "written.json").exists() or (folder / "uses.json").exists()


def _where_it_lies(folder: Path, values: dict[Key, Any]) -> dict[Key, Any]:
    """Take the storage and the name from the folder's place, unless the user has changed them."""
    storage = values.get(("storage",))
    if storage != values.get(("provenance", "storage"), storage):
        return {}
    in_history = folder.parent.name == "history" and _is_ours(folder.parent.parent)
    home = folder.parent.parent if in_history else folder
    place: dict[Key, Any] = {("storage",): str(home.parent)}
    with suppress(OSError, ValueError, KeyError, TypeError):
        if values[("name",)] == json.loads((folder / "results.json").read_bytes())["name"]:
            place[("name",)] = home.name
    return place


def _with_stored_code(value: Any, code: Path) -> Any:
    """Migrate version 1, which names `file.py:Name` where it was written, to its copy in `code`."""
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


def _outside_job(value: Any) -> Any:
    """Take a path in a finished job's working directory from the present one."""
    if isinstance(value, list):
        return [_outside_job(item) for item in value]
    job = _JOB_FOLDER.match(value) if isinstance(value, str) else None
    return f"{Path.cwd()}{value[job.end() :]}" if job and not Path(job[0]).exists() else value
