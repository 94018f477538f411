"""Keywords of the Python API, read and checked as the keys of an experiment file are."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from orchestrator.config.conflicts import check_conflicts
from orchestrator.config.paths import anchor_paths
from orchestrator.config.schema import Experiment
from orchestrator.config.setting import Setting
from orchestrator.config.shown import flattened
from orchestrator.config.typed import configure


def experiment_with(caller: str, **sections: Mapping[str, Any]) -> Experiment:
    """Build an experiment. Errors name the `caller` where they would name a file's line."""
    settings = [
        Setting(tuple(name.split(".")), as_written(value), caller, Path.cwd())
        for name, value in flattened({name: dict(own) for name, own in sections.items()}).items()
    ]
    configured = configure(settings, caller)
    anchor_paths(configured)
    check_conflicts(configured)
    return configured.experiment


def as_written(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [as_written(item) for item in value]
    return None if value is None else str(value)
