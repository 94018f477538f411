"""Keeping credentials and the environment's values out of all that is stored or logged."""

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
_QUERY = re.compile(r"""(?<![^\s"'?#])([^\s"'?#]*)([?#](?:\$\{[^{}]*\}|[^\s"'])+)""")
_PARAMETER = re.compile(r"(?<=[?&#])([^&#=]*=)?([^&#]+)")
_HIDDEN = re.compile(r"hidden-[0-9a-f]{4}")
_HIDDEN_PARAMETER = re.compile(rf"[?&#](?:[^&#=\s]*=)?{_HIDDEN.pattern}(?![^&#\s])")


def redacted(text: str) -> str:
    """Make a message fit for a log: without credentials, and without the environment's values."""
    # HTTP clients quote a path without its host, so here a slash is enough to mark an address.
    return without_credentials(without_environment(text), address_mark="/")


def without_environment(text: str) -> str:
    names = os.environ.get(PRIVATE_VARIABLES, "").split()
    secrets = {os.environ.get(name, ""): name for name in names}
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, f"${{oc.env:{secrets[secret]}}}")
    return text


def without_credentials(text: str, address_mark: str = "://") -> str:
    """Take the login and the query's values out of each URL in a text."""
    return _QUERY.sub(partial(_with_hidden_query, address_mark), _LOGIN.sub(_hidden_login, text))


def each_text(document: Any, hide: Callable[[str], str]) -> Any:
    """Apply `redacted` or `without_credentials` to the texts of a JSON document."""
    if isinstance(document, dict):
        return {key: each_text(item, hide) for key, item in document.items()}
    if isinstance(document, list):
        return [each_text(item, hide) for item in document]
    return hide(document) if isinstance(document, str) else document


def mark_private(texts: Iterable[str]) -> None:
    """Have `redacted` hide the value of each variable that these interpolations read."""
    names = {name for text in texts for name in _VARIABLE.findall(text)}
    if not names <= (known := set(os.environ.get(PRIVATE_VARIABLES, "").split())):
        os.environ[PRIVATE_VARIABLES] = " ".join(sorted(known | names))


def reads_environment(value: Any) -> bool:
    return "oc.env" in str(value)


def has_hidden_value(text: str) -> bool:
    """Tell whether this is a stored URL, which no longer means what the user wrote."""
    return bool(_HIDDEN_PARAMETER.search(text))


def _hidden_login(login: re.Match[str]) -> str:
    password = login[0][:-1].partition("}:" if login[0].startswith("${") else ":")[2]
    return login[0] if _INTERPOLATION.fullmatch(password or login[0][:-1]) else ""


def _with_hidden_query(address_mark: str, url: re.Match[str]) -> str:
    address, query = url.groups()
    if address_mark not in address or address.endswith("("):  # the latter is a regular expression
        return url[0]

    def hidden(parameter: re.Match[str]) -> str:
        name, value = parameter[1] or "", parameter[2]
        is_harmless = name[:-1].lower() in HARMLESS_PARAMETERS and not re.search("@|%40", value)
        is_anchor = query[parameter.start() - 1] == "#" and (not name or "/" in name)
        is_text = not name and ("://" not in address or re.fullmatch(r"[\w-]{,15}=", value))
        is_hidden = _INTERPOLATION.fullmatch(value) or _HIDDEN.fullmatch(value)
        if is_harmless or is_anchor or is_text or is_hidden:
            return parameter[0]
        # Enough of a hash to tell the points of a sweep apart, and too little to find the value.
        return f"{name}hidden-{hashlib.sha256(ascii(value).encode()).hexdigest()[:4]}"

    return address + _PARAMETER.sub(hidden, query)
