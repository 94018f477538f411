"""Flat settings to one typed experiment. OmegaConf converts the values."""

import math
import operator
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any, Literal, get_args, get_origin

from omegaconf import BooleanNode, FloatNode, IntegerNode, StringNode
from omegaconf.errors import ValidationError

from orchestrator.config.data import Predictions, Source
from orchestrator.config.interpolation import interpolated
from orchestrator.config.keys import Key, Slot, slot_at
from orchestrator.config.reading import NAMED
from orchestrator.config.schema import Experiment, SystemSettings
from orchestrator.config.secrets import has_hidden_value, mark_private
from orchestrator.config.setting import Setting
from orchestrator.errors import InputError, SettingError

_NODES = {
    int: (IntegerNode, "a whole number"),
    float: (FloatNode, "a number"),
    bool: (BooleanNode, "true or false"),
    str: (StringNode, "text"),
}
_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9]\d{0,17})(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,2})?")
_LIMITS = {
    "at least": operator.ge,
    "above": operator.gt,
    "at most": operator.le,
    "below": operator.lt,
}
# Giving one of these withdraws the other, so that `train.steps=5` shortens any experiment.
_RIVALS: dict[Key, Key] = {
    ("train", "steps"): ("train", "epochs"),
    ("train", "epochs"): ("train", "steps"),
}


@dataclass(frozen=True)
class ResolvedConfig:
    experiment: Experiment
    given: dict[Key, Setting]
    file: str

    def origin(self, name: str) -> str:
        """Find where a key, or else the nearest thing to it, was written."""
        places = [s.origin for s in self.given.values() if f"{s.name}.".startswith(f"{name}.")]
        return places[-1] if places else self.file

    @contextmanager
    def error_context(self, name: str) -> Iterator[None]:
        """Report an input error from within as this key's."""
        try:
            yield
        except SettingError as error:
            raise InputError(f"{self.origin(error.key)}: {error}") from None
        except InputError as error:
            raise InputError(f"{self.origin(name)}: {name}: {error}") from None


def configure(settings: Iterable[Setting], file: str) -> ResolvedConfig:
    given: dict[Key, Setting] = {}
    for setting in map(spelled_out, settings):
        is_section = slot_at(setting.key, setting.origin).is_section
        if setting.value is None and (is_section or setting.key[:-1] in NAMED):
            given = {key: s for key, s in given.items() if key[: len(setting.key)] != setting.key}
        elif not is_section:
            rival_key = _RIVALS.get(setting.key, ())
            if setting.value is not None and (rival := given.pop(rival_key, None)):
                _refuse_both(setting, rival)
            given[setting.key] = setting
        elif setting.value != {}:
            raise InputError(
                f"{setting.origin}: {setting.name} is a section of keys, not a value such as "
                f"{setting.value!r}."
            )

    configured = ResolvedConfig(Experiment(), {}, file)
    add_settings(configured, list(given.values()))
    return configured


def add_settings(run: ResolvedConfig, settings: list[Setting]) -> None:
    """Give a trial settings that it does not have yet."""
    for setting in settings:
        _refuse_hidden(setting)
        run.given[setting.key] = setting
        if "${" not in str(setting.value):
            _assign(run.experiment, setting, converted(setting))
    if later := [setting for setting in settings if "${" in str(setting.value)]:
        _interpolate(run.experiment, later)


def with_settings(run: ResolvedConfig, settings: Iterable[Setting]) -> ResolvedConfig:
    """Copy a trial's settings with some plain values changed."""
    experiment, given = deepcopy(run.experiment), dict(run.given)
    for setting in settings:
        if rival := _RIVALS.get(setting.key):
            _assign(experiment, replace(setting, key=rival), None)
        _assign(experiment, setting, converted(setting))
        given[setting.key] = setting
    if later := [
        own
        for own in given.values()
        if "${" in str(own.value) and own.key[0] in ("train", "decode")
    ]:
        _interpolate(experiment, later)
    return ResolvedConfig(experiment, given, run.file)


def spelled_out(setting: Setting) -> Setting:
    """Expand a short form: `data.train: FILE` stands for `data.train.path: FILE`."""
    kind = slot_at(setting.key, setting.origin).type
    has_path = isinstance(kind, type) and issubclass(kind, Source | Predictions)
    if has_path and setting.value not in (None, {}):
        return replace(setting, key=(*setting.key, "path"))
    if kind is SystemSettings and setting.value not in (None, {}):
        return replace(setting, key=(*setting.key, "model"))
    return setting


def converted(setting: Setting) -> Any:
    slot, value = slot_at(setting.key, setting.origin), setting.value
    if slot.is_list:
        items = value if isinstance(value, list) else [] if value is None else [value]
        return [_item(item, slot, setting) for item in items]
    return None if value is None and slot.optional else _item(value, slot, setting)


def _item(value: Any, slot: Slot, setting: Setting) -> Any:
    def refusal(wanted: str) -> InputError:
        found = "empty" if value is None else repr(value)
        return InputError(f"{setting.origin}: {setting.name} must be {wanted}, but is {found}.")

    if slot.item is Any:
        return _option(value)
    if get_origin(slot.item) is Literal:
        choices = {choice.lower(): choice for choice in get_args(slot.item)}
        if str(value).lower() not in choices:
            raise refusal(f"one of {', '.join(choices.values())}")
        return choices[str(value).lower()]
    node, wanted = _NODES[slot.item]
    if value is None or isinstance(value, list | dict):
        raise refusal(wanted)
    try:
        typed = _convert(node, value)
    except ValidationError:
        raise refusal(wanted) from None
    if "component" in slot.limits:
        return typed if ":" in typed else typed.lower()
    if isinstance(typed, float) and not math.isfinite(typed):
        raise refusal("a finite number")
    if not all(_LIMITS[word](typed, limit) for word, limit in slot.limits.items()):
        limits = " and ".join(f"{word} {limit}" for word, limit in slot.limits.items())
        raise InputError(f"{setting.origin}: {setting.name} must be {limits}, but is {value}.")
    return typed


def _option(value: Any) -> Any:
    """Read a value that the schema has no type for. `007` stays text."""
    if not isinstance(value, str):
        return [_option(item) for item in value] if isinstance(value, list) else value
    if _NUMBER.fullmatch(value):
        return float(value) if set(value) & set(".eE") else int(value)
    return {"true": True, "false": False}.get(value.lower(), value)


def typed_option(value: Any, kind: str, key: str) -> Any:
    """Give an option the type of this name, if it is one of the schema's."""
    if value is None or isinstance(value, list) or (kind == "int" and type(value) is float):
        return value  # a default of 1 says nothing against 0.5
    for own, (node, wanted) in _NODES.items():
        if own.__name__ == kind:
            try:
                return _convert(node, str(value))
            except ValidationError:
                raise SettingError(f"{key} must be {wanted}, but is {value!r}.", key) from None
    return value


@cache
def _convert(node: Any, value: Any) -> Any:
    return node(None).validate_and_convert(str(value))


def _assign(experiment: Experiment, setting: Setting, value: Any) -> None:
    holder: Any = experiment
    for depth, name in enumerate(setting.key[:-1], start=1):
        if isinstance(holder, dict):
            holder = holder.setdefault(name, slot_at(setting.key[:depth], setting.origin).type())
        else:
            holder = getattr(holder, name)
    (holder if isinstance(holder, dict) else vars(holder))[setting.key[-1]] = value


def _interpolate(experiment: Experiment, settings: list[Setting]) -> None:
    mark_private(str(setting.value) for setting in settings)
    for setting in settings:
        _assign(experiment, setting, None)
    for setting, value in interpolated(asdict(experiment), settings):
        _assign(experiment, setting, converted(replace(setting, value=value)))


def _refuse_hidden(setting: Setting) -> None:
    items = setting.value if isinstance(setting.value, list) else [setting.value]
    if any(has_hidden_value(str(item)) for item in items):
        raise InputError(
            f"{setting.origin}: {setting.name} is a URL whose query was hidden when it was stored. "
            "Write its values there again, or ${oc.env:NAME} for one that is a secret."
        )


def _refuse_both(setting: Setting, rival: Setting) -> None:
    file, _, line = setting.origin.rpartition(":")
    same_file = line.isdigit() and rival.origin.startswith(f"{file}:")
    if same_file and rival.value is not None and not setting.swept:
        raise InputError(f"{setting.origin}: give {rival.name} or {setting.name}, not both.")
