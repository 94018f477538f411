"""Choose lengths, steps and sample sizes with which a first study finishes soon on this machine."""

import math
from dataclasses import dataclass
from typing import Self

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
_BASE_SECONDS, _MAX_FROZEN_STEPS = 900, 50
_T5_SMALL_SHARE = 0.45  # of bart-base's arithmetic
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
    # Of a screen's base. The other steps and batch size are then those of each frozen arm.
    base_steps: int | None = None
    base_batch_size: int | None = None


@dataclass(frozen=True)
class _Costs:
    """The seconds that one example takes."""

    training: float
    frozen: float  # in training a branch on cached states
    decoding: float

    @classmethod
    def of(cls, machine: Machine, source: float, target: float, beam: int, size: float = 1) -> Self:
        """`source` and `target` are mean tokens, and `size` is the model's share of bart-base."""
        token = size * _TRAIN_TOKEN / machine.speed / (2 if machine.bf16 else 1)
        decoding = size * (_ENCODE_TOKEN * source + _DECODE_TOKEN * beam * target) / machine.speed
        return cls(token * (source + target), token * (0.2 * source + 0.75 * target), decoding)


def sample_size(machine: Machine) -> int:
    """Give a number of examples above what any budget uses of one split."""
    return 1 + (16 * _MAX_STEPS if machine.gpus else _MAX_EXAMPLES_ON_CPU)


def budget(surveys: dict[str, Survey], machine: Machine, *, full: bool = False) -> Budget:
    """Size a study to a machine. A survey may stop after `sample_size(machine)` examples.

    It is a screen if the machine cannot train every arm to the end, unless `full` is asked for.
    """
    train = surveys["train"]
    longest_source, longest_target = (1024, 768) if machine.gpus else (512, 256)
    source = _covering_length(train.sources, 90, _SOURCE_LENGTHS, longest_source)
    target = _covering_length(train.summaries, 95, _TARGET_LENGTHS, longest_target)
    counts = {name: survey.count for name, survey in surveys.items()}

    if machine.gpus:
        batch = min(16, train.count)
        allowed = dict.fromkeys(counts, 2000) | {"train": _MAX_STEPS * batch, "validation": 500}
        steps = _full_steps(train.count, batch)
        return Budget(source, target, batch, steps, 5, _limits(counts, allowed), None)

    lengths = _mean_truncated(train.sources, source), _mean_truncated(train.summaries, target)
    costs = _Costs.of(machine, *lengths, beam=2)
    batch, steps = _affordable(_TRAIN_SECONDS, costs.training, train.count)
    if not full and steps < _full_steps(train.count, batch):
        return _screen(source, target, counts, _Costs.of(machine, *lengths, 1, _T5_SMALL_SHARE))
    validation_cost = 2 * costs.training / 3  # twice, with no backward pass
    limits = _cpu_limits(counts, steps * batch, validation_cost, costs.decoding)
    used = counts | limits
    seconds = _START_SECONDS + steps * (batch * costs.training + _OPTIMISER_STEP)
    seconds += validation_cost * used.get("validation", 0) + costs.decoding * _test_examples(used)
    return Budget(source, target, batch, steps, 2, limits, _minutes(TRIALS * seconds))


def _screen(source: int, target: int, counts: dict[str, int], costs: _Costs) -> Budget:
    """Spend most of the time on one base, and a little on each frozen arm."""
    base_batch, base_steps = _affordable(_BASE_SECONDS, costs.training, counts["train"])
    batch, steps = _affordable(_TRAIN_SECONDS, costs.frozen, counts["train"])
    steps = min(steps, _MAX_FROZEN_STEPS)
    # Each pass without training takes half a step's time, and the graph's probes add four.
    validation_cost, test_cost = 3 * costs.frozen, costs.frozen / 2
    examples = max(base_steps * base_batch, steps * batch)
    limits = _cpu_limits(counts, examples, validation_cost, test_cost)
    used = counts | limits
    arm = _START_SECONDS / 2 + steps * batch * costs.frozen
    arm += validation_cost * used.get("validation", 0) + test_cost * _test_examples(used)
    base = _START_SECONDS + base_steps * (base_batch * costs.training + _OPTIMISER_STEP)
    base += costs.decoding * _test_examples(used) + costs.training / 3 * used["train"]
    minutes = _minutes(base + TRIALS * arm)
    return Budget(source, target, batch, steps, 1, limits, minutes, base_steps, base_batch)


def _full_steps(examples: int, batch: int) -> int:
    return min(max(math.ceil(EPOCHS * examples / batch), _MIN_STEPS), _MAX_STEPS)


def _affordable(seconds: float, example_seconds: float, examples: int) -> tuple[int, int]:
    """Choose a batch size and steps. With few examples to spend, smaller steps teach more."""

    def steps(batch: int) -> int:
        return int(seconds / (batch * example_seconds + _OPTIMISER_STEP))

    batch = min(next((n for n in (16, 8, 4) if steps(n) >= 24), 2), examples)
    return batch, min(_full_steps(examples, batch), max(steps(batch), _MIN_STEPS))


def _cpu_limits(
    counts: dict[str, int], training: int, validation_cost: float, test_cost: float
) -> dict[str, int]:
    tests = [name for name in counts if name.startswith("test")]
    allowed = dict.fromkeys(tests, max(int(_TEST_SECONDS / test_cost / len(tests)), 20))
    allowed |= {"train": training, "validation": max(int(_VALIDATE_SECONDS / validation_cost), 8)}
    return _limits(counts, {name: min(n, _MAX_EXAMPLES_ON_CPU) for name, n in allowed.items()})


def _test_examples(counts: dict[str, int]) -> int:
    return sum(count for name, count in counts.items() if name.startswith("test"))


def _minutes(seconds: float) -> int:
    return 5 * math.ceil(seconds / 300)


def _covering_length(lengths: Lengths, percent: int, choices: tuple[int, ...], longest: int) -> int:
    """Pick the shortest of `choices` that holds `percent` of the texts, up to `longest`."""
    return next((n for n in choices if lengths.percentile(percent) <= n < longest), longest)


def _mean_truncated(lengths: Lengths, max_tokens: int) -> float:
    return float(np.minimum(lengths.tokens, max_tokens).mean())


def _limits(counts: dict[str, int], allowed: dict[str, int]) -> dict[str, int]:
    return {name: allowed[name] for name, count in counts.items() if count > allowed[name]}
