"""How the neural frame parser is trained by default."""

from dataclasses import dataclass, field

from nets.settings import Rate, TrainSettings
from nets.tagger.settings import TaggerSettings


def _training() -> TrainSettings:
    return TrainSettings(
        epochs=6,
        batch_size=8,
        pretrained=Rate(1.5e-4),
        new=Rate(1.5e-3),
        beta2=0.98,
        label_smoothing=0.0,
    )


@dataclass
class FrameTraining:
    """Keep the last weights: the validation loss turns up while every F1 is still rising."""

    backbone: str = "FacebookAI/roberta-base"
    seed: int = 1
    model: TaggerSettings = field(default_factory=TaggerSettings)
    train: TrainSettings = field(default_factory=_training)
