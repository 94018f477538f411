"""Build a typed `Experiment` from flat settings, converting and checking each value."""

import math
import operator
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any, Literal, NamedTuple, get_args, get_origin

from omegaconf import BooleanNode, FloatNode, IntegerNode, StringNode
from omegaconf.errors import ValidationError

from orchestrator.config.data import Predictions, Source
from orchestrator.config.interpolation import resolve_interpolations
from orchestrator.config.keys import FieldSpec, Key, field_spec
from orchestrator.config.reading import USER_NAMED_SECTIONS
from orchestrator.config.schema import Experiment, SystemSettings
from orchestrator.config.secrets import has_hidden_value, mark_private
from orchestrator.config.setting import Setting
from orchestrator.errors import InputError, SettingError


class _Scalar(NamedTuple):
    node: type  # OmegaConf's converter
    expected: str  # as an error message says it


_SCALARS = {
    "int": _Scalar(IntegerNode, "a whole number"),
    "float": _Scalar(FloatNode, "a number"),
    "bool": _Scalar(BooleanNode, "true or false"),
    "str": _Scalar(StringNode, "text"),
}
# An untyped option is a number only if it has no leading zero and cannot overflow.
_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9]\d{0,17})(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,2})?")
FIRST_AUTO_STEPS = 32
_LIMITS = {
    "at least": operator.ge,
    "above": operator.gt,
    "at most": operator.le,
    "below": operator.lt,
}
# Setting one of these unsets the other, so that `train.steps=5` shortens any experiment.
_EXCLUSIVE: dict[Key, Key] = {
    ("train", "steps"): ("train", "epochs"),
    ("train", "epochs"): ("train", "steps"),
}


@dataclass(frozen=True)
class ResolvedConfig:
    """An experiment, with the settings that it was built from so that errors can name a line."""

    experiment: Experiment
    given: dict[Key, Setting]  # every other key has its default
    file: str

    def origin(self, name: str) -> str:
        """Find where a key, or the last key under it, was written. Fall back on the file."""
        for setting in reversed(self.given.values()):
            if f"{setting.name}.".startswith(f"{name}."):
                return setting.origin
        return self.file

    @property
    def has_auto_steps(self) -> bool:
        """Tell whether `train.steps` is `auto`. The experiment then has the first steps."""
        steps = self.given.get(("train", "steps"))
        return bool(steps and steps.is_auto_steps)

    @contextmanager
    def error_context(self, name: str) -> Iterator[None]:
        """Prefix any `InputError` raised inside with this key and its line."""
        try:
            yield
        except SettingError as error:
            raise InputError(f"{self.origin(error.key)}: {error}") from None
        except InputError as error:
            raise InputError(f"{self.origin(name)}: {name}: {error}") from None


def configure(settings: Iterable[Setting], file: str) -> ResolvedConfig:
    """Apply settings to the defaults. A later one overrides an earlier one with the same key."""
    config = ResolvedConfig(Experiment(), {}, file)
    add_settings(config, _merge(settings))
    return config


def add_settings(run: ResolvedConfig, settings: list[Setting]) -> None:
    """Apply, in place, settings for keys that the trial has not set yet."""
    for setting in settings:
        _check_not_redacted(setting)
        run.given[setting.key] = setting
        if not setting.has_interpolation:
            _assign(run.experiment, setting, converted(setting))
    _interpolate(run.experiment, [setting for setting in settings if setting.has_interpolation])


def with_settings(run: ResolvedConfig, settings: Iterable[Setting]) -> ResolvedConfig:
    """Copy a trial's config with some values replaced. The new ones may not be interpolated."""
    experiment, given = deepcopy(run.experiment), dict(run.given)
    for setting in settings:
        if excluded_key := _EXCLUSIVE.get(setting.key):
            _assign(experiment, replace(setting, key=excluded_key), None)
        _assign(experiment, setting, converted(setting))
        given[setting.key] = setting
    # These may refer to a value that has just changed.
    dependent = [
        setting
        for setting in given.values()
        if setting.has_interpolation and setting.key[0] in ("train", "decode")
    ]
    _interpolate(experiment, dependent)
    return ResolvedConfig(experiment, given, run.file)


def expand_shorthand(setting: Setting) -> Setting:
    """Expand a short form: `data.train: FILE` stands for `data.train.path: FILE`."""
    field_type = field_spec(setting.key, setting.origin).type
    if setting.value in (None, {}):
        return setting
    if isinstance(field_type, type) and issubclass(field_type, Source | Predictions):
        return replace(setting, key=(*setting.key, "path"))
    if field_type is SystemSettings:
        return replace(setting, key=(*setting.key, "model"))
    return setting


def _merge(settings: Iterable[Setting]) -> list[Setting]:
    """Keep the last setting of each key. `null` for a section drops what was set under it."""
    merged: dict[Key, Setting] = {}
    for setting in map(expand_shorthand, settings):
        is_section = field_spec(setting.key, setting.origin).is_section
        if setting.value is None and (is_section or setting.key[:-1] in USER_NAMED_SECTIONS):
            depth = len(setting.key)
            merged = {key: kept for key, kept in merged.items() if key[:depth] != setting.key}
        elif not is_section:
            excluded_key = _EXCLUSIVE.get(setting.key)
            if setting.value is not None and excluded_key in merged:
                _check_not_both(setting, merged.pop(excluded_key))
            merged[setting.key] = setting
        elif setting.value != {}:
            raise InputError(
                f"{setting.origin}: {setting.name} is a section of keys, not a value such as "
                f"{setting.value!r}."
            )
    return list(merged.values())


def _check_not_both(setting: Setting, excluded: Setting) -> None:
    """Reject two exclusive keys in one file. Another file, an override or a sweep may switch."""
    file, _, line = setting.origin.rpartition(":")
    same_file = line.isdigit() and excluded.origin.startswith(f"{file}:")
    if same_file and excluded.value is not None and not setting.swept:
        raise InputError(f"{setting.origin}: give {excluded.name} or {setting.name}, not both.")


def _check_not_redacted(setting: Setting) -> None:
    items = setting.value if isinstance(setting.value, list) else [setting.value]
    if any(has_hidden_value(str(item)) for item in items):
        raise InputError(
            f"{setting.origin}: {setting.name} is a URL whose query was hidden when it was stored. "
            "Write its values there again, or ${oc.env:NAME} for one that is a secret."
        )


def _assign(experiment: Experiment, setting: Setting, value: Any) -> None:
    """Store a value at the setting's key, creating user-named sections on the way."""
    section: Any = experiment
    for depth, name in enumerate(setting.key[:-1], start=1):
        if isinstance(section, dict):
            section_type = field_spec(setting.key[:depth], setting.origin).type
            section = section.setdefault(name, section_type())
        else:
            section = getattr(section, name)
    if isinstance(section, dict):
        section[setting.key[-1]] = value
    else:
        setattr(section, setting.key[-1], value)


def _interpolate(experiment: Experiment, settings: list[Setting]) -> None:
    """Resolve and store settings that hold `${...}`, once all plain values are in place."""
    if not settings:
        return
    mark_private(str(setting.value) for setting in settings)
    for setting in settings:
        _assign(experiment, setting, None)  # creates its section, if that is user-named
    for setting, value in resolve_interpolations(asdict(experiment), settings):
        _assign(experiment, setting, converted(replace(setting, value=value)))


def converted(setting: Setting) -> Any:
    """Convert a setting's text to the type of its key, and check the key's limits."""
    spec, value = field_spec(setting.key, setting.origin), setting.value
    if spec.is_list:
        if value is None:
            return None if spec.optional else []
        items = value if isinstance(value, list) else [value]
        return [_convert_item(item, spec, setting) for item in items]
    if value is None and spec.optional:
        return None
    if setting.is_auto_steps:
        return FIRST_AUTO_STEPS
    return _convert_item(value, spec, setting)


def _convert_item(value: Any, spec: FieldSpec, setting: Setting) -> Any:
    def invalid(expected: str) -> InputError:
        actual = "empty" if value is None else repr(value)
        return InputError(f"{setting.origin}: {setting.name} must be {expected}, but is {actual}.")

    if spec.item_type is Any:
        return _infer_type(value)
    if get_origin(spec.item_type) is Literal:
        choices = {choice.lower(): choice for choice in get_args(spec.item_type)}
        if str(value).lower() not in choices:
            raise invalid(f"one of {', '.join(choices.values())}")
        return choices[str(value).lower()]
    scalar = _SCALARS[spec.item_type.__name__]
    if setting.key == ("train", "steps"):
        scalar = scalar._replace(expected=f"{scalar.expected} or auto")
    if value is None or isinstance(value, list | dict):
        raise invalid(scalar.expected)
    try:
        typed = _parse_scalar(scalar, str(value))
    except ValidationError:
        raise invalid(scalar.expected) from None
    if spec.is_component:  # letter case matters in `file.py:Name`, and not in a built-in's name
        return typed if ":" in typed else typed.lower()
    if isinstance(typed, float) and not math.isfinite(typed):
        raise invalid("a finite number")
    if not all(_LIMITS[word](typed, limit) for word, limit in spec.limits.items()):
        limits = " and ".join(f"{word} {limit}" for word, limit in spec.limits.items())
        raise InputError(f"{setting.origin}: {setting.name} must be {limits}, but is {value}.")
    return typed


def _infer_type(value: Any) -> Any:
    """Read a value that the schema has no type for. `007` stays text."""
    if isinstance(value, list):
        return [_infer_type(item) for item in value]
    if not isinstance(value, str):
        return value
    if _NUMBER.fullmatch(value):
        return float(value) if set(value) & set(".eE") else int(value)
    return {"true": True, "false": False}.get(value.lower(), value)


def typed_option(value: Any, kind: str, key: str) -> Any:
    """Convert an option of a user's component to its parameter's type, which `kind` names."""
    if value is None or isinstance(value, list) or kind not in _SCALARS:
        return value
    if kind == "int" and type(value) is float:
        return value  # a default of 1 does not rule out 0.5
    scalar = _SCALARS[kind]
    try:
        return _parse_scalar(scalar, str(value))
    except ValidationError:
        raise SettingError(f"{key} must be {scalar.expected}, but is {value!r}.", key) from None


@cache  # every trial of a sweep repeats the same values
def _parse_scalar(scalar: _Scalar, text: str) -> Any:
    return scalar.node(None).validate_and_convert(text)
