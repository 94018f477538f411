"""Load an experiment file as a study."""

from collections.abc import Sequence
from pathlib import Path

from orchestrator.config.reading import read_file
from orchestrator.config.study import Study, expand_study
from orchestrator.migrations.experiment_files import migrate_experiment


def load_study(path: Path, overrides: Sequence[str] = ()) -> Study:
    """Read a user's file, or a run's stored copy of one, with `key=value` overrides."""
    return expand_study(path, read_file(path.expanduser(), migrate_experiment), overrides)
