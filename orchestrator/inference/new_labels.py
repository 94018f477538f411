"""Let a DG-ABS model encode the definitions of labels that its corpus lacked."""

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from orchestrator.components.backbones import Backbone
from orchestrator.components.frames.framenet import framenet
from orchestrator.components.hub_models import quiet_loading
from orchestrator.inference.settings import (
    DEFINITION_ENCODER,
    SETTINGS_FILE,
    SummarizerSettings,
    incomplete_folder,
)

if TYPE_CHECKING:
    from nets.models.seq2seq import Seq2Seq

_ON_HUB = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?@[0-9a-f]{40}")


def attach_definition_encoder(model: "Seq2Seq", folder: Path, settings: SummarizerSettings) -> None:
    """Attach the encoder, which is downloaded and loaded only when such a label is met."""
    from nets.models.definitions import DefinitionEncoder
    from nets.models.dgabs import DgAbs

    if not (isinstance(model, DgAbs) and model.undefined.any()):
        return
    copy, named = folder / DEFINITION_ENCODER, str(settings.definition_encoder)
    if not (copy.is_dir() or _ON_HUB.fullmatch(named)):  # a path could lead outside the folder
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
