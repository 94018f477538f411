"""Let a DG-ABS model encode the definitions of labels that its corpus lacked."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from orchestrator.components.backbones import Backbone
from orchestrator.components.frames.framenet import framenet
from orchestrator.components.hub_models import HUB_VERSION, quiet_loading
from orchestrator.inference.settings import (
    DEFINITION_ENCODER,
    SETTINGS_FILE,
    SummarizerSettings,
    incomplete_folder,
)

if TYPE_CHECKING:
    from nets.models.summariser import Summariser


def attach_definition_encoder(
    model: "Summariser", folder: Path, settings: SummarizerSettings
) -> None:
    """Attach the encoder, which is downloaded and loaded only when such a label is met."""
    from nets.models.definitions import DefinitionEncoder
    from nets.models.dgabs import DgAbs

    if not (isinstance(model, DgAbs) and model.undefined.any()):
        return
    copy, named = folder / DEFINITION_ENCODER, str(settings.definition_encoder)
    if not (copy.is_dir() or HUB_VERSION.fullmatch(named)):  # a path could lead outside the folder
        raise incomplete_folder(
            folder, f"it lacks {DEFINITION_ENCODER}, and {SETTINGS_FILE} names none on the hub"
        )

    name, _, commit = named.partition("@")

    @cache
    @quiet_loading()
    def encoder() -> DefinitionEncoder:
        return DefinitionEncoder(copy if copy.is_dir() else Backbone(name, commit).folder)

    def vectors(labels: np.ndarray) -> np.ndarray:
        return encoder()([framenet().definitions[label] for label in labels])

    model.definition_source = vectors
