"""Read the design of a sweep, and expand it: variants × grid × random samples × seeds."""

import itertools
import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from orchestrator.config.keys import Key, field_spec
from orchestrator.config.paths import change_paths_in, is_path
from orchestrator.config.reading import COMMAND_LINE
from orchestrator.config.secrets import map_strings, without_credentials
from orchestrator.config.setting import Setting
from orchestrator.config.shared_base import FIXED
from orchestrator.config.typed import converted, expand_shorthand
from orchestrator.errors import InputError

MAX_TRIALS = 10_000
AUTO_SEED_COUNTS = (
    3,
    6,
    12,
)  # the seed counts at which `sweep.seeds: auto` decides whether to go on
_DESIGN_SECTIONS = (("sweep", "variants"), ("sweep", "grid"), ("sweep", "random"))
_TUNING_SPACE = ("sweep", "tune", "space")
_RANGE_FIELDS = ("low", "high", "log")
_SWEEPABLE = ("seed", "data", "graph", "model", "train", "decode")

Bounds = dict[str, Setting]  # a range as it was written, by `low`, `high` and `log`


@dataclass
class Cell:
    """A variant at one point of the grid. It is trained once for each seed."""

    variant: str
    point: dict[str, Any]


@dataclass(frozen=True)
class Range:
    """The interval from which a key's values are drawn."""

    low: float
    high: float
    log: bool
    whole: bool  # whether the values are integers

    def rounded(self, value: float) -> float:
        """Round to four significant digits, so that a value can be read and typed again."""
        if self.whole:
            return int(value)
        return min(max(float(f"{value:.4g}"), self.low), self.high)


@dataclass
class Design:
    """What a sweep varies.

    Each setting here has the key that it sets in a trial, without the `sweep.…` prefix.
    """

    base: list[Setting] | None = None
    variants: dict[str, list[Setting]] = field(default_factory=dict)
    grid: dict[Key, Setting] = field(default_factory=dict)
    random: dict[Key, Bounds] = field(default_factory=dict)
    # Variants that a line has given settings, or `{}`. Only these are removed by a file's `null`.
    declared: set[str] = field(default_factory=set)
    space: "Design | None" = None  # sweep.tune.space, with lists in `grid` and ranges in `random`
    auto_seeds: bool = False

    def points(self, samples: int, seed: int) -> Iterator[list[Setting]]:
        """Yield the settings of each combination of a grid point and a random sample."""
        axes = [[replace(axis, value=value) for value in axis.value] for axis in self.grid.values()]
        draws = [
            [_draw(key, bounds, f"{seed} {sample}") for key, bounds in self.random.items()]
            for sample in range(samples if self.random else 1)
        ]
        for point, drawn in itertools.product(itertools.product(*axes), draws):
            yield [*point, *drawn]

    def size(self, samples: int) -> int:
        """Count the cells, without expanding them."""
        points = math.prod(len(axis.value) for axis in self.grid.values())
        return max(len(self.variants), 1) * points * (samples if self.random else 1)

    def change_paths(self, change: Callable[[str, Setting], str]) -> None:
        """Replace each path of the base, a variant or the grid, unless it is interpolated."""

        def changed(setting: Setting) -> Setting:
            expanded = expand_shorthand(setting)
            if not is_path(expanded.key):
                return setting
            value = change_paths_in(
                setting.value, expanded.key, lambda path, _: change(path, expanded)
            )
            return replace(setting, value=value)

        self.base = self.base and [changed(setting) for setting in self.base]
        self.variants = {
            name: [changed(setting) for setting in settings]
            for name, settings in self.variants.items()
        }
        self.grid = {key: changed(axis) for key, axis in self.grid.items()}

    def to_document(self) -> dict[str, Any]:
        """Convert the design back to the keys of a file's `sweep` section."""
        document: dict[str, Any] = {
            "variants": {
                name: {setting.name: setting.value for setting in settings}
                for name, settings in self.variants.items()
            },
            "grid": {axis.name: axis.value for axis in self.grid.values()},
            "random": {
                ".".join(key): {name: bound.value for name, bound in bounds.items()}
                for key, bounds in self.random.items()
            },
        }
        if self.base is not None:
            document["base"] = {setting.name: setting.value for setting in self.base}
        if self.auto_seeds:
            document["seeds"] = "auto"
        return document


def split_sweep(settings: Sequence[Setting]) -> tuple[list[Setting], Design]:
    """Split settings into those that all trials share and the design of the sweep."""
    shared, design, space = [], Design(), Design()
    for setting in settings:
        if setting.key[:3] == _TUNING_SPACE:
            _add_to_space(space, setting)
            continue
        if setting.key[:2] == ("sweep", "base"):
            _add_to_base(design, setting)
            continue
        if setting.key[:2] in _DESIGN_SECTIONS:
            _add_to_design(design, setting)
            continue
        if setting.key == ("sweep", "seeds"):
            design.auto_seeds = str(setting.value).lower() in ("auto", "['auto']")
            if design.auto_seeds:
                setting = replace(setting, value=[])
        shared.append(setting)
        if setting.key == ("sweep",) and setting.value is None:
            design, space = Design(), Design()
        elif setting.key == ("sweep", "tune") and setting.value is None:
            space = Design()
        elif setting.origin == COMMAND_LINE:
            # One value on the command line pins its axis, which would otherwise overrule it.
            for axes in design, space:
                axes.grid.pop(expand_shorthand(setting).key, None)
                axes.random.pop(setting.key, None)
            if setting.key == ("seed",):
                design.auto_seeds = False
                shared.append(replace(setting, key=("sweep", "seeds"), value=[]))
    _check_varied_once(design, space)
    return shared, replace(design, space=space)


def _check_varied_once(design: Design, space: Design) -> None:
    if repeated := design.grid.keys() & design.random.keys():
        axis = design.grid[min(repeated)]
        raise InputError(f"{axis.origin}: {axis.name} is in both sweep.grid and sweep.random.")
    if repeated := {*design.grid, *design.random} & {*space.grid, *space.random}:
        key = min(repeated)
        axis = space.grid.get(key) or _first_bound(space.random[key])
        raise InputError(f"{axis.origin}: {axis.name} is both swept and in sweep.tune.space.")


def _add_to_design(design: Design, setting: Setting) -> None:
    """Add one line of sweep.variants, sweep.grid or sweep.random."""
    section, key = setting.key[1], setting.key[2:]
    if not key:
        _check_is_section(setting)
        if setting.value is None:
            getattr(design, section).clear()
    elif section == "variants":
        _add_to_variant(design, setting, name=key[0], key=key[1:])
    elif section == "grid":
        _add_axis(design, setting, key)
    else:
        _add_bound(design, setting, key)


def _add_to_base(design: Design, setting: Setting) -> None:
    """Add one line of sweep.base. A model's name or folder alone is a base that needs no steps."""
    key, value, earlier = setting.key[2:], setting.value, design.base or []
    if not key and isinstance(value, str):
        backbone = _trial_setting(setting, ("model", "backbone"))
        design.base = [backbone, replace(backbone, key=("train", "steps"), value="0")]
    elif not key:
        _check_is_section(setting)
        design.base = None if value is None else earlier
    elif key[0] == "graph" or FIXED.get(key, str(value).lower()) != str(value).lower():
        raise InputError(
            f"{setting.origin}: the base is a model without a graph, all of which is trained. Move "
            f"{'.'.join(key)} out of sweep.base."
        )
    elif key == ("seed",):
        design.base = [*earlier, replace(setting, key=key, swept=True)]
    else:
        design.base = [*earlier, _trial_setting(setting, key)]


def _add_to_space(space: Design, setting: Setting) -> None:
    """Add a list of values, or one bound of a range. Either replaces the other for its key."""
    if map_strings(setting.value, without_credentials) != setting.value:
        raise InputError(
            f"{setting.origin}: {setting.name} holds a URL with a login or a query, and what "
            "tuning chooses is stored as it is written. Take those parts from ${oc.env:NAME}."
        )
    key = setting.key[len(_TUNING_SPACE) :]
    if not key:
        _check_is_section(setting)
        if setting.value is None:
            space.grid.clear()
            space.random.clear()
    elif key[-1] in _RANGE_FIELDS:
        space.grid.pop(key[:-1], None)
        _add_bound(space, setting, key)
    else:
        space.random.pop(key, None)
        _add_axis(space, setting, key)


def _check_is_section(setting: Setting) -> None:
    if setting.value not in (None, {}):
        raise InputError(
            f"{setting.origin}: {setting.name} holds `key: value` lines, not {setting.value!r}."
        )


def _add_to_variant(design: Design, setting: Setting, name: str, key: Key) -> None:
    if not key and setting.value is None:
        _null_variant(design, name, setting.origin)
        return
    if not key and setting.value != {}:
        raise InputError(
            f"{setting.origin}: variant {name} holds settings, as in {{model.kind: seq2seq}}."
        )
    design.declared.add(name)
    design.variants.setdefault(name, [])
    if key:
        design.variants[name].append(_trial_setting(setting, key))


def _null_variant(design: Design, name: str, origin: str) -> None:
    """Remove a variant, or add it if it is new: YAML writers spell "no settings" as `null` too."""
    if origin == COMMAND_LINE and name not in design.variants:
        raise InputError(
            f"{origin}: there is no variant {name} to remove. The variants are: "
            f"{', '.join(design.variants) or 'none'}. To add one, write sweep.variants.{name}={{}}."
        )
    if origin == COMMAND_LINE or name in design.declared:
        design.variants.pop(name, None)
    else:
        design.variants.setdefault(name, [])


def _add_axis(design: Design, setting: Setting, key: Key) -> None:
    """Set the grid's values for `key`. `null` removes the axis."""
    axis = expand_shorthand(_trial_setting(setting, key))
    if axis.value is None:
        design.grid.pop(axis.key, None)
    elif axis.value in ([], {}) or field_spec(axis.key, axis.origin).is_section:
        raise InputError(
            f"{setting.origin}: {setting.name} needs a single key and a list of its values."
        )
    else:
        values = axis.value if isinstance(axis.value, list) else [axis.value]
        if any(replace(axis, value=value).is_auto_steps for value in values):
            raise InputError(f"{setting.origin}: {setting.name} takes numbers, and not auto.")
        design.grid[axis.key] = replace(axis, value=values)


def _add_bound(design: Design, setting: Setting, key: Key) -> None:
    """Set one field of a range, such as `model.omega.low`. `model.omega: null` removes it all."""
    swept_key, range_field = key[:-1], key[-1]
    if setting.value is None and key in design.random:
        del design.random[key]
    elif swept_key and range_field in _RANGE_FIELDS:
        design.random.setdefault(swept_key, {})[range_field] = _trial_setting(setting, swept_key)
    else:
        raise InputError(
            f"{setting.origin}: {setting.name} needs a range, as in "
            f"{{low: 0.1, high: 1, log: false}}."
        )


def _trial_setting(setting: Setting, key: Key) -> Setting:
    """Give a line of the sweep the key that it sets in a trial, if a sweep may vary that key."""
    field_spec(key, setting.origin)  # raises for an unknown key
    if key[0] not in _SWEEPABLE:
        raise InputError(
            f"{setting.origin}: all trials share {key[0]}. "
            f"A sweep can vary {', '.join(_SWEEPABLE)}."
        )
    if key == ("seed",):
        raise InputError(f"{setting.origin}: list the seeds as sweep.seeds.")
    return replace(setting, key=key, swept=True)


def _draw(key: Key, bounds: Bounds, seed: str) -> Setting:
    """Draw a value. Each draw has its own generator, so more samples or keys change no other."""
    setting, interval = _first_bound(bounds), read_range(key, bounds)
    fraction = random.Random(f"{seed} {setting.name}").random()
    low = interval.low
    high = interval.high + 1 if interval.whole else interval.high  # integers are rounded down
    value = low * (high / low) ** fraction if interval.log else low + (high - low) * fraction
    return replace(setting, value=str(interval.rounded(value)))


def read_range(key: Key, bounds: Bounds) -> Range:
    """Convert and check the `low`, `high` and `log` of a key."""
    setting = _first_bound(bounds)
    value_type = field_spec(key, setting.origin).type
    if value_type is Any:  # an option has the type of its bounds
        types = {type(converted(bounds[end])) for end in ("low", "high") if end in bounds}
        if types <= {int, float}:
            value_type = float if float in types else int
    has_ends = all(end in bounds and bounds[end].value for end in ("low", "high"))
    if value_type not in (int, float) or not has_ends:
        raise InputError(f"{setting.origin}: a range needs a numeric key, with low and high.")
    low, high = converted(bounds["low"]), converted(bounds["high"])
    log = "log" in bounds and _read_log(bounds["log"])
    if low > high or (log and low <= 0):
        raise InputError(
            f"{setting.origin}: {setting.name} needs low ≤ high, and low above 0 on a log scale."
        )
    return Range(low, high, log, whole=value_type is int)


def _read_log(setting: Setting) -> bool:
    text = str(setting.value).lower()
    if text not in ("true", "yes", "on", "false", "no", "off"):
        raise InputError(f"{setting.origin}: log must be true or false, but is {text!r}.")
    return text in ("true", "yes", "on")


def _first_bound(bounds: Bounds) -> Setting:
    """Pick the setting whose key and line stand for the whole range."""
    return next(iter(bounds.values()))
