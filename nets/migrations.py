"""Upgrade the model.json of earlier releases. A model folder must open with `nets` alone."""

from typing import Any


def with_graph_start(fields: dict[str, Any]) -> dict[str, Any]:
    """Record the only start that format 1 had."""
    return fields | {"settings": fields["settings"] | {"graph_start": "plain"}}


def with_all_weights(fields: dict[str, Any]) -> dict[str, Any]:
    """Record that no model before format 3 left weights to another model, or read attributes."""
    return fields | {"needs_base": False, "attributes": None, "hub_backbone": None}
