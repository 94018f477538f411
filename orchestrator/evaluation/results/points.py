"""A point of a sweep's grid, and how it is written in the name of a system."""

from collections.abc import Mapping
from typing import Any

Point = Mapping[str, Any]  # the value of each swept setting, by dotted key

# The settings that the papers sweep, which have short names and figures of their own.
LENGTH = "data.max_source_tokens"
OMEGA = "model.omega"
PROPAGATION = "model.propagation_steps"
_SHORT_NAMES = {LENGTH: "length", OMEGA: "ω", PROPAGATION: "p"}
TRAINING_SIZES = ("data.train.limit", "data.train.sample")


def shared(point: Point, other: Point) -> dict[str, Any]:
    """Keep the settings that have the same value in both points."""
    return {key: value for key, value in point.items() if key in other and other[key] == value}


def setting_name(key: str) -> str:
    return _SHORT_NAMES.get(key, key)


def value_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def point_text(point: Point) -> str:
    return ", ".join(f"{setting_name(key)} = {value_text(value)}" for key, value in point.items())


def system_text(variant: str, point: Point) -> str:
    return f"{variant} ({point_text(point)})" if point else variant
