"""Redact credentials and environment values from all that is stored or logged."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

# Lists the variables that an experiment reads. Workers inherit it, and redact as the driver does.
PRIVATE_VARIABLES = "BASSLINE_PRIVATE_VARIABLES"
SHORTEST_SECRET = 8  # a shorter value, such as `train`, is too often part of a message's own words
# The options of pyarrow's file systems.
HARMLESS_PARAMETERS = {
    "allow_bucket_creation", "allow_bucket_deletion", "allow_delayed_open", "anonymous",
    "background_writes", "buffer_size", "default_block_size", "enable_tls", "endpoint_override",
    "location", "project_id", "region", "replication", "retry_limit_seconds", "scheme",
    "tls_ca_dir_path", "tls_ca_file_path", "tls_verify_certificates", "use_mmap",
}  # fmt: skip

_VARIABLE = re.compile(r"""\$\{\s*oc\.env\s*:\s*['"]?(\w+)""")
_INTERPOLATION = re.compile(r"\$\{[^{}]*\}")
# A user and password, slashes included. A host with a port is neither.
_LOGIN = re.compile(r"(?<=://)(?:[^/\s:@?]*:(?!\d+[/?])\S{0,256}|[^/\s?]+)@")
# An address, and its query or fragment.
_QUERY = re.compile(r"""(?<![^\s"'?#])([^\s"'?#]*)([?#](?:\$\{[^{}]*\}|[^\s"'])+)""")
# One parameter of a query: `name=`, if it has one, and the value.
_PARAMETER = re.compile(r"(?<=[?&#])([^&#=]*=)?([^&#]+)")
_HIDDEN = re.compile(r"hidden-[0-9a-f]{4}")
_HIDDEN_PARAMETER = re.compile(rf"[?&#](?:[^&#=\s]*=)?{_HIDDEN.pattern}(?![^&#\s])")


def redacted(text: str) -> str:
    """Remove credentials and environment values from a message."""
    # HTTP clients quote a path without its host, so here a slash is enough to mark an address.
    return without_credentials(without_environment(text), address_mark="/")


def without_environment(text: str) -> str:
    """Replace the value of each private variable with its `${oc.env:NAME}`."""
    names = os.environ.get(PRIVATE_VARIABLES, "").split()
    name_of = {os.environ.get(name, ""): name for name in names}
    for secret in sorted(name_of, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, f"${{oc.env:{name_of[secret]}}}")
    return text


def without_credentials(text: str, address_mark: str = "://") -> str:
    """Take the login and the query's values out of each URL in a text."""
    text = _LOGIN.sub(_hide_login, text)
    return _QUERY.sub(partial(_hide_query, address_mark), text)


def map_strings(document: Any, hide: Callable[[str], str]) -> Any:
    """Apply `hide` to every string value in a JSON document."""
    if isinstance(document, dict):
        return {key: map_strings(item, hide) for key, item in document.items()}
    if isinstance(document, list):
        return [map_strings(item, hide) for item in document]
    return hide(document) if isinstance(document, str) else document


def mark_private(texts: Iterable[str]) -> None:
    """Have `redacted` hide the value of each variable that these interpolations read."""
    names = {name for text in texts for name in _VARIABLE.findall(text)}
    marked = set(os.environ.get(PRIVATE_VARIABLES, "").split())
    if not names <= marked:
        os.environ[PRIVATE_VARIABLES] = " ".join(sorted(marked | names))


def reads_environment(value: Any) -> bool:
    return "oc.env" in str(value)


def has_hidden_value(text: str) -> bool:
    """Tell whether a URL has a redacted query value, and so can no longer be used."""
    return bool(_HIDDEN_PARAMETER.search(text))


def _hide_login(match: re.Match[str]) -> str:
    """Drop `user:password@`, unless its secret part is an interpolation."""
    login = match[0].removesuffix("@")
    separator = "}:" if login.startswith("${") else ":"  # `${oc.env:USER}` has a colon itself
    secret = login.partition(separator)[2] or login
    return match[0] if _INTERPOLATION.fullmatch(secret) else ""


def _hide_query(address_mark: str, url: re.Match[str]) -> str:
    address, query = url.groups()
    if address_mark not in address or address.endswith("("):  # the latter is a regular expression
        return url[0]

    def hide(parameter: re.Match[str]) -> str:
        name, value = parameter[1] or "", parameter[2]
        is_harmless = name[:-1].lower() in HARMLESS_PARAMETERS and not re.search("@|%40", value)
        is_anchor = query[parameter.start() - 1] == "#" and (not name or "/" in name)
        is_text = not name and ("://" not in address or re.fullmatch(r"[\w-]{,15}=", value))
        is_hidden = _INTERPOLATION.fullmatch(value) or _HIDDEN.fullmatch(value)
        if is_harmless or is_anchor or is_text or is_hidden:
            return parameter[0]
        # Enough of a hash to tell the points of a sweep apart, and too little to find the value.
        return f"{name}hidden-{hashlib.sha256(ascii(value).encode()).hexdigest()[:4]}"

    return address + _PARAMETER.sub(hide, query)
