"""Follow inputs that lie in an experiment's own results, such as a model to train further.

The run that replaces such an input moves it to history. From then on, and for as long as the
experiment names that path, the path means the copy in history. So the same command reads the same
input, and not its own output.
"""

import logging
from collections.abc import Mapping
from pathlib import Path

from orchestrator.config.study import Study
from orchestrator.store.cache_store import Store
from orchestrator.store.history import moved_inputs


def inputs_in_results(study: Study) -> set[str]:
    """List the study's paths that lie in its folder of results, relative to that folder."""
    return {relative for path in study.paths() if (relative := _relative_to_results(study, path))}


def follow_moved_inputs(study: Study) -> None:
    """Point the study at the copies in history of inputs that an earlier run replaced."""
    if inputs_in_results(study):
        experiment = study.shared.experiment
        redirect(study, moved_inputs(Store(experiment.storage), experiment.name))


def redirect(study: Study, moved: Mapping[str, str]) -> None:
    """Point each input at its new path in `moved`, whose paths are relative to the results."""
    experiment = study.shared.experiment
    targets = {
        path: str(Path(experiment.storage, experiment.name, moved[relative]))
        for path in study.paths()
        if (relative := _relative_to_results(study, path)) in moved and relative
    }
    for path, target in targets.items():
        logging.getLogger("bassline").info(
            f"This experiment has replaced its own input {path}, which it now reads from {target}. "
            "To read the newer one, run under another name."
        )
    study.change_paths(lambda path: targets.get(path, path))


def _relative_to_results(study: Study, path: str) -> str | None:
    """Return a path relative to the study's folder of results, or None if it is outside."""
    experiment = study.shared.experiment
    if "://" in experiment.storage or not Path(path).is_absolute():
        return None
    folder, resolved = Path(experiment.storage, experiment.name).resolve(), Path(path).resolve()
    return resolved.relative_to(folder).as_posix() if folder in resolved.parents else None
