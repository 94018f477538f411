"""Looking keys up in the schema."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass
from difflib import get_close_matches
from functools import cache
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from orchestrator.config.schema import Experiment
from orchestrator.errors import InputError

Key = tuple[str, ...]


@dataclass(frozen=True)
class Slot:
    """A place in the schema."""

    type: Any
    optional: bool
    limits: Mapping[str, float]

    @property
    def is_list(self) -> bool:
        return get_origin(self.type) is list

    @property
    def is_section(self) -> bool:
        return is_dataclass(self.type) or get_origin(self.type) is dict

    @property
    def item(self) -> Any:
        return get_args(self.type)[0] if self.is_list else self.type


def slot_at(key: Key, origin: str) -> Slot:
    slot = Slot(Experiment, False, {})
    for depth, name in enumerate(key):
        if get_origin(slot.type) is dict:
            slot = Slot(get_args(slot.type)[1], False, {})
        elif name in _slots(slot.type):
            slot = _slots(slot.type)[name]
        else:
            raise InputError(f"{origin}: unknown key {'.'.join(key)}; {_hint(key, depth, slot)}")
    return slot


def leaf_keys(section: Any = Experiment) -> Iterator[str]:
    for name, slot in _slots(section).items():
        if _slots(slot.type):
            yield from (f"{name}.{leaf}" for leaf in leaf_keys(slot.type))
        else:
            yield name


def _hint(key: Key, depth: int, parent: Slot) -> str:
    above, name = ".".join(key[:depth]), key[depth].lower()
    if not _slots(parent.type):
        return f"{above} takes a value, not further keys."
    siblings = list(_slots(parent.type))
    near = [".".join([*key[:depth], match]) for match in get_close_matches(name, siblings, 1, 0.7)]
    elsewhere = [leaf for leaf in leaf_keys() if leaf.rpartition(".")[2] == name]
    if guesses := elsewhere if len(elsewhere) == 1 else near or elsewhere:
        return f"did you mean {guesses[0]}?"
    return f"{above or 'an experiment'} takes {', '.join(siblings)}."


@cache
def _slots(section: Any) -> dict[str, Slot]:
    if not is_dataclass(section):
        return {}
    hints, slots = get_type_hints(section), {}
    for field in fields(section):
        hint = hints[field.name]
        optional = get_origin(hint) in (Union, UnionType)
        slots[field.name] = Slot(get_args(hint)[0] if optional else hint, optional, field.metadata)
    return slots
