"""Lengths, steps and limits with which a first comparison finishes in good time on this machine."""

import math
from dataclasses import dataclass

import numpy as np

from orchestrator.data.survey import Lengths, Survey
from orchestrator.machine.hardware import Machine

TRIALS = 9  # at the first look: three seeds, without the negative control
EPOCHS = 3
_SOURCE_LENGTHS = (64, 128, 256, 384, 512, 768, 1024)
_TARGET_LENGTHS = (16, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768)

# bart-base on two 2 GHz cores in fp32, in seconds: a token in training, a source token in decoding,
# and one token of one beam.
_TRAIN_TOKEN, _ENCODE_TOKEN, _DECODE_TOKEN = 5.8e-3, 1.8e-3, 1.2e-2
_TRAIN_SECONDS, _VALIDATE_SECONDS, _TEST_SECONDS = 110, 10, 50  # what each trial may take
_OPTIMISER_STEP = 0.6
_START_SECONDS = 35  # of a trial's processes, with loading and saving its model
_LEAST_STEPS, _MOST_STEPS = 16, 2000
_MOST_ON_CPU = 4000  # examples of one split


@dataclass(frozen=True)
class Budget:
    source_tokens: int
    target_tokens: int
    batch_size: int
    steps: int
    beam_size: int
    limits: dict[str, int]  # of the splits that have more examples than there is time for
    minutes: int | None  # a guess for the whole study, on a CPU


def sample_size(machine: Machine) -> int:
    """Count more examples than any budget uses of one split."""
    return 1 + (16 * _MOST_STEPS if machine.gpus else _MOST_ON_CPU)


def budget(surveys: dict[str, Survey], machine: Machine) -> Budget:
    """Size a study to a machine. A survey may stop after `sample_size(machine)` examples."""
    train = surveys["train"]
    longest_source, longest_target = (1024, 768) if machine.gpus else (512, 256)
    source = _fitting(train.sources, 90, _SOURCE_LENGTHS, longest_source)
    target = _fitting(train.summaries, 95, _TARGET_LENGTHS, longest_target)
    counts = {name: own.count for name, own in surveys.items()}

    def steps_for(batch: int) -> int:
        return min(max(math.ceil(EPOCHS * train.count / batch), _LEAST_STEPS), _MOST_STEPS)

    if machine.gpus:
        batch = min(16, train.count)
        room = dict.fromkeys(counts, 2000) | {"train": _MOST_STEPS * batch, "validation": 500}
        return Budget(source, target, batch, steps_for(batch), 5, _limits(counts, room), None)

    read, written = _mean(train.sources, source), _mean(train.summaries, target)
    learning = _TRAIN_TOKEN * (read + written) / machine.speed / (2 if machine.bf16 else 1)
    beam = 2
    decoding = (_ENCODE_TOKEN * read + _DECODE_TOKEN * beam * written) / machine.speed

    def affordable(batch: int) -> int:
        return int(_TRAIN_SECONDS / (batch * learning + _OPTIMISER_STEP))

    # With few examples to spend, more and smaller steps teach more.
    batch = min(next((n for n in (16, 8, 4) if affordable(n) >= 24), 2), train.count)
    steps = min(steps_for(batch), max(affordable(batch), _LEAST_STEPS))
    tests = [name for name in counts if name.startswith("test")]
    validating = 2 * learning / 3  # twice, with no backward pass
    room = dict.fromkeys(tests, max(int(_TEST_SECONDS / decoding / len(tests)), 20))
    room |= {"train": steps * batch, "validation": max(int(_VALIDATE_SECONDS / validating), 8)}
    room = {name: min(size, _MOST_ON_CPU) for name, size in room.items()}
    used = counts | _limits(counts, room)
    seconds = _START_SECONDS + steps * (batch * learning + _OPTIMISER_STEP)
    seconds += validating * used.get("validation", 0)
    seconds += decoding * sum(used[name] for name in tests)
    minutes = 5 * math.ceil(TRIALS * seconds / 300)
    return Budget(source, target, batch, steps, beam, _limits(counts, room), minutes)


def _fitting(lengths: Lengths, percent: int, choices: tuple[int, ...], longest: int) -> int:
    return next((n for n in choices if lengths.percentile(percent) <= n < longest), longest)


def _mean(lengths: Lengths, cut: int) -> float:
    return float(np.minimum(lengths.tokens, cut).mean())


def _limits(counts: dict[str, int], room: dict[str, int]) -> dict[str, int]:
    return {name: room[name] for name, count in counts.items() if count > room[name]}
