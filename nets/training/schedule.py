"""The number of training steps, and the learning rate at each. Importing this needs no torch."""

import math
from dataclasses import replace

from nets.backbones import family_of
from nets.settings import Rate, TrainSettings

DEFAULT_STEPS = 2000
NEW_RATE = 5e-4
OPENING_STEPS, OPENED_SHARE = 7, 0.25
# Under `wsd`, nothing before the decay may depend on the number of steps. So the default warm-up is
# fixed, and validations come at powers of two, and then at multiples of the last of these.
WSD_WARMUP_STEPS, WSD_DECAY_SHARE = 8, 0.2
_WSD_VALIDATIONS = (8, 16, 32, 64, 128, 256, 512, 1024)


def step_count(settings: TrainSettings, examples: int) -> int:
    if settings.epochs is not None:
        return math.ceil(settings.epochs * examples / settings.batch_size)
    return DEFAULT_STEPS if settings.steps is None else settings.steps


def validates_after(settings: TrainSettings, step: int) -> bool:
    """Tell from completed settings whether a validation follows a step."""
    if step == settings.steps:
        return True
    if settings.validate_every:
        return step % settings.validate_every == 0
    is_due = step in _WSD_VALIDATIONS or step % _WSD_VALIDATIONS[-1] == 0
    return settings.schedule == "wsd" and is_due


def validation_count(settings: TrainSettings) -> int:
    """Count the steps for which `validates_after` holds."""
    steps = settings.steps or 0
    early = () if settings.validate_every else _WSD_VALIDATIONS[:-1]
    interval = settings.validate_every or _WSD_VALIDATIONS[-1]
    return sum(step < steps for step in early) + math.ceil(steps / interval)


def last_stable_step(steps: int) -> int:
    """Find the last step of `wsd` before its decay. Any longer training is the same up to it."""
    return steps - math.ceil(WSD_DECAY_SHARE * steps)


def with_defaults(
    settings: TrainSettings, model_type: str, examples: int, lora_rank: int | None = None
) -> TrainSettings:
    """Fill in the steps, the validation interval and the learning rates, where they are None."""
    steps = step_count(settings, examples)
    warmup, interval = WSD_WARMUP_STEPS, None
    if settings.schedule != "wsd":
        warmup, interval = math.ceil(steps / 10), min(max(math.ceil(steps / 4), 1), 1000)

    def filled(rate: Rate, default: float) -> Rate:
        return Rate(
            default if rate.learning_rate is None else rate.learning_rate,
            warmup if rate.warmup_steps is None else rate.warmup_steps,
        )

    return replace(
        settings,
        steps=steps,
        epochs=None,
        validate_every=settings.validate_every or interval,
        pretrained=filled(
            settings.pretrained, NEW_RATE if lora_rank else family_of(model_type).learning_rate
        ),
        new=filled(settings.new, NEW_RATE),
    )


def learning_rate(settings: TrainSettings, rate: Rate, step: int) -> float:
    """Compute a step's learning rate from completed settings. Steps count from 1."""
    assert rate.learning_rate is not None and settings.steps is not None
    warmup = max(rate.warmup_steps or 0, 1)
    if settings.schedule == "noam":
        return rate.learning_rate * min(step**-0.5, step * warmup**-1.5)
    if settings.schedule == "wsd":
        decay = (settings.steps + 1 - step) / (
            settings.steps + 1 - last_stable_step(settings.steps)
        )
        return rate.learning_rate * min(step / warmup, 1) * min(decay, 1)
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
    if settings.schedule == "wsd":
        steps = OPENING_STEPS
    if step > steps:
        return 0
    return OPENED_SHARE * step / steps * min((settings.new.learning_rate or 0) / NEW_RATE, 1)
