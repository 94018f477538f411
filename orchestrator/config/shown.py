"""Turn a config into a document that is safe to store and display."""

import re
from dataclasses import asdict
from typing import Any

from orchestrator.config.interpolation import escaped
from orchestrator.config.secrets import (
    map_strings,
    reads_environment,
    without_credentials,
    without_environment,
)
from orchestrator.config.typed import ResolvedConfig

_REFERENCE = re.compile(r"(?<!\\)\$\{\s*(\.*)([\w.-]+)\s*\}")


def shown(config: ResolvedConfig) -> dict[str, Any]:
    """Convert a config to nested dicts, without passwords or values from the environment."""
    document = asdict(config.experiment)
    # Any interpolation may lead to an environment variable, once the experiment uses one.
    uses_environment = any(reads_environment(setting.value) for setting in config.given.values())
    if uses_environment:  # a path may have been joined to a folder from a variable
        document = map_strings(
            document, lambda text: without_environment(text) if "/" in text else text
        )
    for key, setting in config.given.items():
        section = document
        for name in key[:-1]:
            section = section[name]
        if setting.has_interpolation:
            section[key[-1]] = setting.value if uses_environment else escaped(section[key[-1]])
        elif setting.is_auto_steps:
            section[key[-1]] = "auto"
    return map_strings(document, without_credentials)


def inline_references(settings: dict[str, Any], key: str) -> Any:
    """Get one value of a flattened document, with its references to other keys inlined."""

    def look_up(reference: re.Match[str]) -> Any:
        dots, name = reference.groups()
        if dots:  # `${.name}` is a sibling of `key`, and each further dot goes up a level
            name = ".".join([*key.split(".")[: -len(dots)], name])
        return inline_references(settings, name) if name in settings else reference[0]

    def inline(value: Any) -> Any:
        if isinstance(value, list):
            return [inline(item) for item in value]
        if not isinstance(value, str):
            return value
        if only_reference := _REFERENCE.fullmatch(value):
            return look_up(only_reference)
        return _REFERENCE.sub(lambda reference: str(look_up(reference)), value)

    return inline(settings[key])


def flattened(document: dict[str, Any]) -> dict[str, Any]:
    """Flatten nested dicts into one with dotted keys."""
    flat: dict[str, Any] = {}
    for name, value in document.items():
        if isinstance(value, dict):
            flat |= {f"{name}.{key}": leaf for key, leaf in flattened(value).items()}
        else:
            flat[name] = value
    return flat
