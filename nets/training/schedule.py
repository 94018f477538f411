"""The number of training steps, and the learning rate at each. Importing this needs no torch."""

import math
from dataclasses import replace

from nets.backbones import FAMILIES
from nets.settings import Rate, TrainSettings

DEFAULT_STEPS = 2000
NEW_RATE = 5e-4
OPENING_STEPS, OPENED_SHARE = 7, 0.25


def step_count(settings: TrainSettings, examples: int) -> int:
    if settings.epochs is not None:
        return math.ceil(settings.epochs * examples / settings.batch_size)
    return DEFAULT_STEPS if settings.steps is None else settings.steps


def validation_interval(settings: TrainSettings, steps: int) -> int:
    return settings.validate_every or min(max(math.ceil(steps / 4), 1), 1000)


def with_defaults(
    settings: TrainSettings, model_type: str, examples: int, lora_rank: int | None = None
) -> TrainSettings:
    """Fill in the steps, the validation interval and the learning rates, where they are None."""
    steps = step_count(settings, examples)

    def filled(rate: Rate, default: float) -> Rate:
        return Rate(
            default if rate.learning_rate is None else rate.learning_rate,
            math.ceil(steps / 10) if rate.warmup_steps is None else rate.warmup_steps,
        )

    return replace(
        settings,
        steps=steps,
        epochs=None,
        validate_every=validation_interval(settings, steps),
        pretrained=filled(
            settings.pretrained, NEW_RATE if lora_rank else FAMILIES[model_type].learning_rate
        ),
        new=filled(settings.new, NEW_RATE),
    )


def learning_rate(settings: TrainSettings, rate: Rate, step: int) -> float:
    """Compute a step's learning rate from completed settings. Steps count from 1."""
    assert rate.learning_rate is not None and settings.steps is not None
    warmup = max(rate.warmup_steps or 0, 1)
    if settings.schedule == "noam":
        return rate.learning_rate * min(step**-0.5, step * warmup**-1.5)
    if step <= warmup:
        return rate.learning_rate * step / warmup
    return rate.learning_rate * (settings.steps + 1 - step) / (settings.steps + 1 - warmup)


def opening_share(settings: TrainSettings, step: int) -> float:
    """Return the minimum share of a new `HeadGate` after a step. It is 0 after the first few.

    A graph branch that is of no use yet keeps its gates shut, and then gets no gradient to learn
    from. So the gates are forced open, though less far if the learning rate is too low to shut them
    again soon.
    """
    steps = min(OPENING_STEPS, (settings.steps or 0) // 10)
    if step > steps:
        return 0
    return OPENED_SHARE * step / steps * min((settings.new.learning_rate or 0) / NEW_RATE, 1)
