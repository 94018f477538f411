"""Make a run's stored copy of the experiment file work wherever its folder lies now."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from orchestrator.config.keys import Key
from orchestrator.config.setting import Setting

_STAMP = ("provenance", "format_version")
# Where Ray unpacks a job's working directory, which it deletes when the job ends.
_JOB_FOLDER = re.compile(r"/.*/runtime_resources/working_dir_files/[^/]+")
# Upgrades a stored file's settings, given its format version and its folder of results, if any.
Migration = Callable[[list[Setting], Setting, Path | None], list[Setting]]


def resolve_stored_copy(path: Path, settings: list[Setting], migrate: Migration) -> list[Setting]:
    """Adapt the settings of `experiment.yaml` or `config.yaml`. Leave any other file's alone."""
    if not (stamp := next((s for s in reversed(settings) if s.key == _STAMP), None)):
        return settings
    folder = _results_folder(path)
    settings = migrate(settings, stamp, folder)
    values = {setting.key: setting.value for setting in settings}
    moved = _location_settings(folder, values) if folder else {}
    return [replace(s, value=_outside_job(moved.get(s.key, s.value))) for s in settings]


def _results_folder(path: Path) -> Path | None:
    """Find the folder of results that the file lies in, at its top or in a trial's folder."""
    folder = path.resolve().parent
    folder = folder.parent.parent if folder.parent.name == "trials" else folder
    return folder if _is_results_folder(folder) else None


def _is_results_folder(folder: Path) -> bool:
    return (folder / "written.json").exists() or (folder / "uses.json").exists()


def _location_settings(folder: Path, values: dict[Key, Any]) -> dict[Key, Any]:
    """Take the storage and the name from the folder's location, unless the user changed them."""
    storage = values.get(("storage",))
    if storage != values.get(("provenance", "storage"), storage):
        return {}
    in_history = folder.parent.name == "history" and _is_results_folder(folder.parent.parent)
    home = folder.parent.parent if in_history else folder
    location: dict[Key, Any] = {("storage",): str(home.parent)}
    with suppress(OSError, ValueError, KeyError, TypeError):
        if values[("name",)] == json.loads((folder / "results.json").read_bytes())["name"]:
            location[("name",)] = home.name
    return location


def _outside_job(value: Any) -> Any:
    """Take a path in a finished job's working directory from the present one."""
    if isinstance(value, list):
        return [_outside_job(item) for item in value]
    job = _JOB_FOLDER.match(value) if isinstance(value, str) else None
    return f"{Path.cwd()}{value[job.end() :]}" if job and not Path(job[0]).exists() else value
