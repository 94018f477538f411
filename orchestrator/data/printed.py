"""Objects that a script printed where a text belongs, as pandas does with any cell's value."""

import ast
import json
import re
import warnings
from typing import Any

from orchestrator.data.nested import PIPELINE_KEYS
from orchestrator.data.records import BadRow

_PRINTED = re.compile(r"""\s*(?:\[*\s*\{\s*['"].*[}\]]|b'.*'|b".*")\s*""", re.DOTALL)
_OF_PIPELINE = re.compile(rf"\s*\[+\{{'({'|'.join(PIPELINE_KEYS)})':")


def parsed(text: str) -> Any:
    """Parse a printed object, list of objects or byte string. Give None for any other text."""
    for parse in (json.loads, ast.literal_eval) if _PRINTED.fullmatch(text) else ():
        try:
            with warnings.catch_warnings(action="ignore"):  # of unknown escapes
                return parse(text.strip())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None


def unprinted(text: str, place: str) -> Any:
    """Restore bytes, a pipeline's result or a list of objects with a `text`, or else keep the text.

    Other objects stay, since a model may be meant to read or write JSON.
    """
    if (value := parsed(text)) is None and _OF_PIPELINE.match(text):
        raise BadRow(f"{place} is a pipeline's result that is cut off or broken. Save its text.")
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], list):
        value = value[0]  # a batch of one
    keys = {*PIPELINE_KEYS, "text"} if isinstance(value, list) else set(PIPELINE_KEYS)
    objects = value if isinstance(value, list) else [value]
    has_texts = all(isinstance(own, dict) and not keys.isdisjoint(own) for own in objects)
    return value if has_texts or isinstance(value, bytes) else text
