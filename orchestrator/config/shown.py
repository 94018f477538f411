"""Settings as they may be stored and displayed: without the environment's values or passwords."""

import re
from dataclasses import asdict
from typing import Any

from orchestrator.config.interpolation import escaped
from orchestrator.config.secrets import (
    each_text,
    reads_environment,
    without_credentials,
    without_environment,
)
from orchestrator.config.typed import ResolvedConfig

_REFERENCE = re.compile(r"(?<!\\)\$\{\s*(\.*)([\w.-]+)\s*\}")


def shown(configured: ResolvedConfig) -> dict[str, Any]:
    document = asdict(configured.experiment)
    # Any interpolation may lead to an environment variable, once the experiment uses one.
    private = any(reads_environment(setting.value) for setting in configured.given.values())
    if private:  # a path may have been joined to one from there
        document = each_text(
            document, lambda text: without_environment(text) if "/" in text else text
        )
    for key, setting in configured.given.items():
        holder = document
        for name in key[:-1]:
            holder = holder[name]
        if "${" in str(setting.value):
            holder[key[-1]] = setting.value if private else escaped(holder[key[-1]])
    return each_text(document, without_credentials)


def self_contained(settings: dict[str, Any], key: str) -> Any:
    """Give one of the flattened `shown` settings, with those that it refers to written out."""

    def referred(reference: re.Match[str]) -> Any:
        dots, name = reference.groups()
        other = ".".join([*key.split(".")[: -len(dots)], name]) if dots else name
        return self_contained(settings, other) if other in settings else reference[0]

    def written_out(value: Any) -> Any:
        if isinstance(value, list):
            return [written_out(item) for item in value]
        if not isinstance(value, str):
            return value
        if whole := _REFERENCE.fullmatch(value):
            return referred(whole)
        return _REFERENCE.sub(lambda reference: str(referred(reference)), value)

    return written_out(settings[key])


def flattened(document: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in document.items():
        if isinstance(value, dict):
            flat |= {f"{name}.{key}": leaf for key, leaf in flattened(value).items()}
        else:
            flat[name] = value
    return flat
