"""Look keys up in the schema, and suggest the nearest for an unknown one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from difflib import get_close_matches
from functools import cache
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from orchestrator.config.schema import Experiment
from orchestrator.errors import InputError

Key = tuple[str, ...]  # `model.omega` is ("model", "omega")


@dataclass(frozen=True)
class FieldSpec:
    """What the schema allows at one key."""

    type: Any  # without its `| None`
    optional: bool = False
    limits: Mapping[str, float] = field(default_factory=dict)  # such as {"at least": 0}
    is_component: bool = False  # names a built-in, or a user's `file.py:Name`

    @property
    def is_list(self) -> bool:
        return get_origin(self.type) is list

    @property
    def is_section(self) -> bool:
        return is_dataclass(self.type) or get_origin(self.type) is dict

    @property
    def item_type(self) -> Any:
        return get_args(self.type)[0] if self.is_list else self.type


def field_spec(key: Key, origin: str) -> FieldSpec:
    """Look a key up. An unknown one is an error that is reported at `origin`."""
    spec = FieldSpec(Experiment)
    for depth, name in enumerate(key):
        if get_origin(spec.type) is dict:  # the user chooses the name
            spec = FieldSpec(get_args(spec.type)[1])
        elif name in _children(spec.type):
            spec = _children(spec.type)[name]
        else:
            hint = _hint(key[:depth], spec, name)
            raise InputError(f"{origin}: unknown key {'.'.join(key)}; {hint}")
    return spec


def leaf_keys(section: Any = Experiment) -> Iterator[str]:
    """Yield the dotted name of every field that is not itself a dataclass."""
    for name, spec in _children(section).items():
        if is_dataclass(spec.type):
            yield from (f"{name}.{leaf}" for leaf in leaf_keys(spec.type))
        else:
            yield name


def _hint(parent_key: Key, parent: FieldSpec, unknown: str) -> str:
    """Suggest a key with a similar name, or with the same name in another section."""
    section, name = ".".join(parent_key), unknown.lower()
    siblings = list(_children(parent.type))
    if not siblings:
        return f"{section} takes a value, not further keys."
    similar = get_close_matches(name, siblings, n=1, cutoff=0.7)
    elsewhere = [leaf for leaf in leaf_keys() if leaf.rpartition(".")[2] == name]
    if similar and len(elsewhere) != 1:
        return f"did you mean {'.'.join([*parent_key, similar[0]])}?"
    if elsewhere:
        return f"did you mean {elsewhere[0]}?"
    return f"{section or 'an experiment'} takes {', '.join(siblings)}."


@cache
def _children(section: Any) -> dict[str, FieldSpec]:
    """Describe the fields of a dataclass. Any other type has none."""
    if not is_dataclass(section):
        return {}
    hints, specs = get_type_hints(section), {}
    for child in fields(section):
        hint = hints[child.name]
        optional = get_origin(hint) in (Union, UnionType)
        specs[child.name] = FieldSpec(
            type=get_args(hint)[0] if optional else hint,
            optional=optional,
            limits={word: limit for word, limit in child.metadata.items() if word != "component"},
            is_component="component" in child.metadata,
        )
    return specs
