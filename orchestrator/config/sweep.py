"""The design of a sweep: variants × grid × random samples × seeds."""

import itertools
import math
import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from orchestrator.config.keys import Key, slot_at
from orchestrator.config.paths import changed_value, is_path
from orchestrator.config.reading import COMMAND_LINE
from orchestrator.config.secrets import each_text, without_credentials
from orchestrator.config.setting import Setting
from orchestrator.config.typed import converted, spelled_out
from orchestrator.errors import InputError

MAX_TRIALS = 10_000
LOOKS = (3, 6, 12)  # the numbers of seeds at which `sweep.seeds: auto` looks
PARTS = ("variants", "grid", "random")
_SPACE = ("sweep", "tune", "space")
_SWEPT = ("seed", "data", "graph", "model", "train", "decode")


@dataclass
class Cell:
    """One place in the design of a sweep: a variant at a point of the grid."""

    variant: str
    point: dict[str, Any]


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool
    whole: bool

    def rounded(self, value: float) -> float:
        """Keep four digits, so that a value can be read and typed again."""
        return int(value) if self.whole else min(max(float(f"{value:.4g}"), self.low), self.high)


@dataclass
class Design:
    """Each setting here has the key that it sets in a trial, without the `sweep.…` prefix."""

    variants: dict[str, list[Setting]] = field(default_factory=dict)
    grid: dict[Key, Setting] = field(default_factory=dict)
    random: dict[Key, dict[str, Setting]] = field(default_factory=dict)
    # Variants that a line has given settings, or `{}`. Only these are removed by a file's `null`.
    declared: set[str] = field(default_factory=set)
    space: "Design | None" = None  # of sweep.tune, whose lists are its grid and ranges its random
    auto_seeds: bool = False

    def points(self, samples: int, seed: int) -> Iterator[list[Setting]]:
        axes = [[replace(axis, value=value) for value in axis.value] for axis in self.grid.values()]
        draws = [
            [_draw(key, bounds, f"{seed} {sample}") for key, bounds in self.random.items()]
            for sample in range(samples if self.random else 1)
        ]
        for point, drawn in itertools.product(itertools.product(*axes), draws):
            yield [*point, *drawn]

    def size(self, samples: int) -> int:
        points = math.prod(len(axis.value) for axis in self.grid.values())
        return max(len(self.variants), 1) * points * (samples if self.random else 1)

    def change_paths(self, change: Callable[[str, Setting], str]) -> None:
        """Replace each path that a variant or the grid gives, unless it is interpolated."""

        def of(setting: Setting) -> Setting:
            if not is_path((spelled := spelled_out(setting)).key):
                return setting
            value = changed_value(setting.value, spelled.key, lambda path, _: change(path, spelled))
            return replace(setting, value=value)

        self.variants = {name: [*map(of, own)] for name, own in self.variants.items()}
        self.grid = {key: of(axis) for key, axis in self.grid.items()}

    def written(self) -> dict[str, Any]:
        return {
            "variants": {
                name: {s.name: s.value for s in own} for name, own in self.variants.items()
            },
            "grid": {axis.name: axis.value for axis in self.grid.values()},
            "random": {
                ".".join(key): {name: bound.value for name, bound in bounds.items()}
                for key, bounds in self.random.items()
            },
        } | ({"seeds": "auto"} if self.auto_seeds else {})


def separate(settings: Sequence[Setting]) -> tuple[list[Setting], Design]:
    """Separate the settings that all trials share from those that tell them apart."""
    shared, design, space = [], Design(), Design()
    for setting in settings:
        if setting.key[:3] == _SPACE:
            _add_to_space(space, setting)
            continue
        if setting.key in (_SPACE[:1], _SPACE[:2]) and setting.value is None:
            space = Design()
        if setting.key[0] == "sweep" and setting.key[1:2] and setting.key[1] in PARTS:
            _add(design, setting)
            continue
        if setting.key == ("sweep", "seeds"):
            design.auto_seeds = str(setting.value).lower() in ("auto", "['auto']")
            setting = replace(setting, value=[]) if design.auto_seeds else setting
        shared.append(setting)
        if setting.key == ("sweep",) and setting.value is None:
            design = Design()
        elif setting.origin == COMMAND_LINE:
            # One value on the command line pins its axis, which would otherwise overrule it.
            for own in design, space:
                own.grid.pop(spelled_out(setting).key, None)
                own.random.pop(setting.key, None)
            if setting.key == ("seed",):
                design.auto_seeds = False
                shared.append(replace(setting, key=("sweep", "seeds"), value=[]))
    if both := design.grid.keys() & design.random.keys():
        axis = design.grid[min(both)]
        raise InputError(f"{axis.origin}: {axis.name} is in both sweep.grid and sweep.random.")
    if both := {*design.grid, *design.random} & {*space.grid, *space.random}:
        axis = space.grid.get(key := min(both)) or next(iter(space.random[key].values()))
        raise InputError(f"{axis.origin}: {axis.name} is both swept and in sweep.tune.space.")
    return shared, replace(design, space=space)


def _add_to_space(space: Design, setting: Setting) -> None:
    """Add a list of values, or one bound of a range. Either replaces the other for its key."""
    key, is_bound = setting.key[3:], setting.key[-1] in ("low", "high", "log")
    if not key and setting.value in (None, {}):
        for part in ("grid", "random") if setting.value is None else ():
            getattr(space, part).clear()
        return
    if each_text(setting.value, without_credentials) != setting.value:
        raise InputError(
            f"{setting.origin}: {setting.name} holds a URL with a login or a query, and what "
            "tuning chooses is stored as it is written. Take those parts from ${oc.env:NAME}."
        )
    space.grid.pop(key[:-1], None) if is_bound else space.random.pop(key, None)
    try:
        _add(space, replace(setting, key=("sweep", "random" if is_bound else "grid", *key)))
    except InputError as error:
        raise InputError(re.sub(r"sweep\.(grid|random)", "sweep.tune.space", str(error))) from None


def _add(design: Design, setting: Setting) -> None:
    part, rest, value = setting.key[1], setting.key[2:], setting.value
    if not rest:
        if value not in (None, {}):
            raise InputError(
                f"{setting.origin}: {setting.name} holds `key: value` lines, not {value!r}."
            )
        if value is None:
            getattr(design, part).clear()
    elif part == "variants" and not rest[1:] and value is None:
        _null_variant(design, rest[0], setting.origin)
    elif part == "variants":
        design.declared.add(rest[0])
        own = design.variants.setdefault(rest[0], [])
        if rest[1:]:
            own.append(_inner(setting, rest[1:]))
        elif value != {}:
            raise InputError(
                f"{setting.origin}: variant {rest[0]} holds settings, as in "
                f"{{model.kind: seq2seq}}."
            )
    elif part == "grid":
        axis = spelled_out(_inner(setting, rest))
        if value is None:
            design.grid.pop(axis.key, None)
        elif value in ([], {}) or slot_at(axis.key, axis.origin).is_section:
            raise InputError(
                f"{setting.origin}: {setting.name} needs a single key and a list of its values."
            )
        else:
            values = value if isinstance(value, list) else [value]
            design.grid[axis.key] = replace(axis, value=values)
    elif value is None and rest in design.random:
        del design.random[rest]
    elif rest[-1] in ("low", "high", "log") and rest[:-1]:
        design.random.setdefault(rest[:-1], {})[rest[-1]] = _inner(setting, rest[:-1])
    else:
        raise InputError(
            f"{setting.origin}: {setting.name} needs a range, as in "
            f"{{low: 0.1, high: 1, log: false}}."
        )


def _null_variant(design: Design, name: str, origin: str) -> None:
    """Remove a variant. YAML writers also spell "no settings" as `null`, so a new name is one."""
    if origin == COMMAND_LINE and name not in design.variants:
        raise InputError(
            f"{origin}: there is no variant {name} to remove. The variants are: "
            f"{', '.join(design.variants) or 'none'}. To add one, write sweep.variants.{name}={{}}."
        )
    if origin == COMMAND_LINE or name in design.declared:
        design.variants.pop(name, None)
    else:
        design.variants.setdefault(name, [])


def _inner(setting: Setting, key: Key) -> Setting:
    slot_at(key, setting.origin)
    if key[0] not in _SWEPT:
        raise InputError(
            f"{setting.origin}: all trials share {key[0]}. A sweep can vary {', '.join(_SWEPT)}."
        )
    if key == ("seed",):
        raise InputError(f"{setting.origin}: list the seeds as sweep.seeds.")
    return replace(setting, key=key, swept=True)


def _draw(key: Key, bounds: dict[str, Setting], seed: str) -> Setting:
    """Draw with a generator of its own, so more samples or keys leave earlier draws alone."""
    some, own = next(iter(bounds.values())), read_range(key, bounds)
    share, low, top = random.Random(f"{seed} {some.name}").random(), own.low, own.high + own.whole
    value = low * (top / low) ** share if own.log else low + (top - low) * share
    return replace(some, value=str(own.rounded(value)))


def read_range(key: Key, bounds: dict[str, Setting]) -> Range:
    some = next(iter(bounds.values()))
    if (kind := slot_at(key, some.origin).type) is Any:  # an option has the type of its bounds
        kinds = {type(converted(bounds[end])) for end in ("low", "high") if end in bounds}
        kind = kinds.pop() if len(kinds) == 1 else float if kinds == {int, float} else str
    has_ends = all(end in bounds and bounds[end].value for end in ("low", "high"))
    if kind not in (int, float) or not has_ends:
        raise InputError(f"{some.origin}: a range needs a numeric key, with low and high.")
    low, high = converted(bounds["low"]), converted(bounds["high"])
    log = "log" in bounds and str(bounds["log"].value).lower()
    if log not in (False, "true", "yes", "on", "false", "no", "off"):
        raise InputError(f"{bounds['log'].origin}: log must be true or false, but is {log!r}.")
    logarithmic = log in ("true", "yes", "on")
    if low > high or (logarithmic and low <= 0):
        raise InputError(
            f"{some.origin}: {some.name} needs low ≤ high, and low above 0 on a log scale."
        )
    return Range(low, high, logarithmic, kind is int)
