"""Validate the Python API's keyword arguments as the keys of an experiment file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from orchestrator.config.conflicts import check_conflicts
from orchestrator.config.paths import make_paths_absolute
from orchestrator.config.schema import Experiment
from orchestrator.config.setting import Setting
from orchestrator.config.shown import flattened
from orchestrator.config.typed import configure


def experiment_with(caller: str, **sections: Mapping[str, Any]) -> Experiment:
    """Build an experiment. Errors name the `caller` where they would name a file's line."""
    values = flattened({name: dict(keywords) for name, keywords in sections.items()})
    settings = [
        Setting(tuple(name.split(".")), as_setting_value(value), caller, Path.cwd())
        for name, value in values.items()
    ]
    config = configure(settings, caller)
    make_paths_absolute(config)
    check_conflicts(config)
    return config.experiment


def as_setting_value(value: Any) -> Any:
    """Turn a Python value into the text that a `Setting` holds."""
    if isinstance(value, list | tuple):
        return [as_setting_value(item) for item in value]
    return None if value is None else str(value)
