"""Choose lengths, steps and sample sizes with which a first study finishes soon on this machine."""

import math
from dataclasses import dataclass

import numpy as np

from orchestrator.data.survey import Lengths, Survey
from orchestrator.machine.hardware import Machine

TRIALS = 9  # before the first verdict: three seeds, without the negative control
EPOCHS = 3
_SOURCE_LENGTHS = (64, 128, 256, 384, 512, 768, 1024)
_TARGET_LENGTHS = (16, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768)

# bart-base on two 2 GHz cores in fp32, in seconds: a token in training, a source token in decoding,
# and one token of one beam.
_TRAIN_TOKEN, _ENCODE_TOKEN, _DECODE_TOKEN = 5.8e-3, 1.8e-3, 1.2e-2
_TRAIN_SECONDS, _VALIDATE_SECONDS, _TEST_SECONDS = 110, 10, 50  # what each trial may take
_OPTIMISER_STEP = 0.6
_START_SECONDS = 35  # of a trial's processes, with loading and saving its model
_MIN_STEPS, _MAX_STEPS = 16, 2000
_MAX_EXAMPLES_ON_CPU = 4000  # examples of one split


@dataclass(frozen=True)
class Budget:
    """The sizes of a first study. These fields are keys of `init --json`."""

    source_tokens: int
    target_tokens: int
    batch_size: int
    steps: int
    beam_size: int
    limits: dict[str, int]  # of the splits that have more examples than there is time for
    minutes: int | None  # a guess for the whole study, on a CPU


def sample_size(machine: Machine) -> int:
    """Give a number of examples above what any budget uses of one split."""
    return 1 + (16 * _MAX_STEPS if machine.gpus else _MAX_EXAMPLES_ON_CPU)


def budget(surveys: dict[str, Survey], machine: Machine) -> Budget:
    """Size a study to a machine. A survey may stop after `sample_size(machine)` examples."""
    train = surveys["train"]
    longest_source, longest_target = (1024, 768) if machine.gpus else (512, 256)
    source = _covering_length(train.sources, 90, _SOURCE_LENGTHS, longest_source)
    target = _covering_length(train.summaries, 95, _TARGET_LENGTHS, longest_target)
    counts = {name: survey.count for name, survey in surveys.items()}

    def steps_for(batch: int) -> int:
        return min(max(math.ceil(EPOCHS * train.count / batch), _MIN_STEPS), _MAX_STEPS)

    if machine.gpus:
        batch = min(16, train.count)
        allowed = dict.fromkeys(counts, 2000) | {"train": _MAX_STEPS * batch, "validation": 500}
        return Budget(source, target, batch, steps_for(batch), 5, _limits(counts, allowed), None)

    mean_source = _mean_truncated(train.sources, source)
    mean_target = _mean_truncated(train.summaries, target)
    # Each cost is in seconds for one example.
    bf16_speedup = 2 if machine.bf16 else 1
    train_cost = _TRAIN_TOKEN * (mean_source + mean_target) / machine.speed / bf16_speedup
    beam = 2
    decode_cost = (_ENCODE_TOKEN * mean_source + _DECODE_TOKEN * beam * mean_target) / machine.speed

    def affordable_steps(batch: int) -> int:
        return int(_TRAIN_SECONDS / (batch * train_cost + _OPTIMISER_STEP))

    # With few examples to spend, more and smaller steps teach more.
    batch = min(next((n for n in (16, 8, 4) if affordable_steps(n) >= 24), 2), train.count)
    steps = min(steps_for(batch), max(affordable_steps(batch), _MIN_STEPS))
    tests = [name for name in counts if name.startswith("test")]
    validation_cost = 2 * train_cost / 3  # twice, with no backward pass
    allowed = dict.fromkeys(tests, max(int(_TEST_SECONDS / decode_cost / len(tests)), 20))
    allowed |= {
        "train": steps * batch,
        "validation": max(int(_VALIDATE_SECONDS / validation_cost), 8),
    }
    allowed = {name: min(size, _MAX_EXAMPLES_ON_CPU) for name, size in allowed.items()}
    used = counts | _limits(counts, allowed)
    seconds = _START_SECONDS + steps * (batch * train_cost + _OPTIMISER_STEP)
    seconds += validation_cost * used.get("validation", 0)
    seconds += decode_cost * sum(used[name] for name in tests)
    minutes = 5 * math.ceil(TRIALS * seconds / 300)
    return Budget(source, target, batch, steps, beam, _limits(counts, allowed), minutes)


def _covering_length(lengths: Lengths, percent: int, choices: tuple[int, ...], longest: int) -> int:
    """Pick the shortest of `choices` that holds `percent` of the texts, up to `longest`."""
    return next((n for n in choices if lengths.percentile(percent) <= n < longest), longest)


def _mean_truncated(lengths: Lengths, max_tokens: int) -> float:
    return float(np.minimum(lengths.tokens, max_tokens).mean())


def _limits(counts: dict[str, int], allowed: dict[str, int]) -> dict[str, int]:
    return {name: allowed[name] for name, count in counts.items() if count > allowed[name]}
