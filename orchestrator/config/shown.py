"""Settings as they may be stored and displayed: without the environment's values or passwords."""

import re
from dataclasses import asdict
from typing import Any

from orchestrator.config.interpolation import escaped
from orchestrator.config.typed import ResolvedConfig

# A URI's user and password, slashes included, and the values of its secret parameters.
_SECRETS = re.compile(
    r"(?<=://)(?:[^/\s:@]*:\S*|[^/\s]+)@|(?<=[?&])\w*(?:key|secret|token|password|sig)\w*=[^&\s\"]*",
    re.IGNORECASE,
)


def redacted(text: str) -> str:
    return _SECRETS.sub("", text)


def shown(configured: ResolvedConfig) -> dict[str, Any]:
    document = asdict(configured.experiment)
    # Any interpolation may lead to an environment variable, once the experiment uses one.
    private = any("${oc.env" in str(setting.value) for setting in configured.given.values())
    for key, setting in configured.given.items():
        holder = document
        for name in key[:-1]:
            holder = holder[name]
        if "${" in str(setting.value):
            holder[key[-1]] = setting.value if private else escaped(holder[key[-1]])
    return _without_passwords(document)


def flattened(document: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in document.items():
        if isinstance(value, dict):
            flat |= {f"{name}.{key}": leaf for key, leaf in flattened(value).items()}
        else:
            flat[name] = value
    return flat


def _without_passwords(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_passwords(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_passwords(item) for item in value]
    return redacted(value) if isinstance(value, str) else value
