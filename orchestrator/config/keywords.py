"""Keywords of the Python API, read and checked as the keys of an experiment file are."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from orchestrator.config.conflicts import check_conflicts
from orchestrator.config.paths import anchor_paths
from orchestrator.config.reading import Setting
from orchestrator.config.schema import Experiment
from orchestrator.config.typed import configure


def experiment_with(caller: str, **sections: Mapping[str, Any]) -> Experiment:
    """Errors name the `caller` where they would name a file's line."""
    settings = [
        Setting((section, name), None if value is None else str(value), caller, Path.cwd())
        for section, keywords in sections.items()
        for name, value in keywords.items()
    ]
    configured = configure(settings, caller)
    anchor_paths(configured)
    check_conflicts(configured)
    return configured.experiment
