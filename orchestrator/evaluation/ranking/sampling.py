"""Choose the systems and the test examples that people will rank."""

import heapq
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from orchestrator.data.example import Example
from orchestrator.errors import InputError
from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.trial_groups import systems

MOST_SYSTEMS = 8  # more summaries than this cannot be held in mind at once


@dataclass(frozen=True)
class Item:
    example: Example
    summaries: dict[str, str]  # by system


def choose_systems(results: Results, wanted: Sequence[str]) -> dict[str, str]:
    """Map each system's label to its trial or baseline. A variant means its lowest seed."""
    groups = systems(results)
    variants = {
        group.label: min(group.trials, key=lambda trial: trial.seed).name for group in groups
    }
    trials = [name for group in groups for name in group.names]
    available = variants | {name: name for name in (*results.baselines, *trials)}
    choices = f"Choose with --system from: {', '.join(dict.fromkeys(available.values()))}."
    for name in wanted:
        if name not in available:
            raise InputError(f"{results.name} has no single finished system {name!r}. {choices}")
    chosen = {name: available[name] for name in wanted or variants}
    if not 2 <= len(chosen) <= MOST_SYSTEMS:
        raise InputError(
            f"A ranking takes 2 to {MOST_SYSTEMS} systems, not {len(chosen)}. {choices}"
        )
    return chosen


def draw_items(
    examples: Iterable[Example],
    summaries: Mapping[str, Iterable[str]],
    count: int,
    max_length_ratio: float,
    seed: int,
) -> list[Item]:
    """Sample at random in one pass. Judges favour longer summaries, so lengths must be alike."""

    def alike(texts: Sequence[str]) -> bool:
        lengths = [len(text.split()) for text in texts]
        return 0 < max(lengths) <= max_length_ratio * min(lengths)

    items = (
        Item(example, dict(zip(summaries, texts, strict=True)))
        for example, *texts in zip(examples, *summaries.values(), strict=True)
        if alike(texts)
    )
    rng = random.Random(seed)
    if drawn := heapq.nsmallest(count, items, key=lambda _: rng.random()):
        return drawn
    raise InputError(
        f"No test example has summaries within {max_length_ratio:g} times each other's length. "
        "Raise --max-length-ratio, or leave out a system whose summaries are empty."
    )
