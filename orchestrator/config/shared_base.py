"""Derive the config of `sweep.base`, the model that all arms start from, and check the arms."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from orchestrator.config.keys import Key
from orchestrator.config.setting import Setting
from orchestrator.config.shown import flattened
from orchestrator.config.typed import ResolvedConfig
from orchestrator.errors import InputError

# These say which weights the base has and how it reads a source, so no arm can differ in them.
_INHERITED = ("backbone", "pretrained", "prompt", "encoder_layers")
# What makes a model a base. No setting of `sweep.base` may contradict these.
FIXED: dict[Key, str] = {("model", "kind"): "seq2seq", ("model", "freeze"): "false"}


def base_settings(written: Sequence[Setting], origin: str) -> list[Setting]:
    """List the settings that turn the shared ones into the base's."""
    fixed = [Setting(key, value, origin, Path(), swept=True) for key, value in FIXED.items()]
    return [*fixed, *written]


def inherited_settings(written: Sequence[Setting]) -> list[Setting]:
    """Pick those of the base's settings that hold for every arm too."""
    return [s for s in written if s.key[0] == "model" and s.key[-1] in _INHERITED]


def check_starts_from(run: ResolvedConfig, base: ResolvedConfig) -> None:
    for name in _INHERITED:
        if getattr(run.experiment.model, name) != getattr(base.experiment.model, name):
            raise InputError(
                f"{run.origin(f'model.{name}')}: every variant starts from sweep.base, so none can "
                f"have another model.{name}. Run one experiment for each value."
            )


def base_section(base: dict[str, Any], trial: dict[str, Any]) -> dict[str, Any]:
    """Write the `sweep.base` that gives this base in a file of the trial's settings alone."""
    of_base, of_trial = (
        flattened({key: document[key] for key in ("seed", "data", "model", "train")})
        for document in (base, trial)
    )
    return {
        key: value
        for key, value in of_base.items()
        if value != of_trial.get(key)
        and tuple(key.split(".")) not in FIXED
        and not key.startswith("model.options.")
    }
