"""The tagger's settings. Importing them needs no torch."""

from dataclasses import dataclass, field

from nets.settings import Rate, TrainSettings, bounded


@dataclass
class TaggerSettings:
    layers: int = bounded(9, at_least=1)  # of the backbone, from the bottom; at most all it has
    trained_layers: int = bounded(3, at_least=0)  # the top ones of those
    width: int = bounded(192, at_least=2)
    dropout: float = bounded(0.1, at_least=0, below=1)


@dataclass
class Thresholds:
    """The probability that a target or an element must exceed. Training does not use them."""

    target: float = 0.4
    element: float = 0.35


@dataclass
class Inventory:
    """The labels that a tagger is trained for."""

    labels: int
    frames: int  # the labels below this are not elements
    names: int  # of elements; frames share them
    fingerprint: str


def _training() -> TrainSettings:
    return TrainSettings(
        epochs=2,
        batch_size=8,
        pretrained=Rate(1.5e-4),
        new=Rate(1.5e-3),
        beta2=0.98,
        label_smoothing=0.0,
    )


@dataclass
class FrameTraining:
    """How `bassline frames train` trains by default."""

    backbone: str = "FacebookAI/roberta-base"
    seed: int = 1
    model: TaggerSettings = field(default_factory=TaggerSettings)
    train: TrainSettings = field(default_factory=_training)
