"""Extract texts from nested values: chats, sections, an API's replies, and dotted paths.

A nested value may also have been printed into a text cell, as pandas does with any object.
"""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from orchestrator.data.columns import column_names
from orchestrator.data.columns.column_names import family, plain
from orchestrator.data.records import BadRow

_CHATS = ("messages", "conversations", "conversation", "chat")
_SECTIONS = ("reports", "report", "highlight")
_ROLES = {
    "user": "user", "human": "user",
    "assistant": "assistant", "gpt": "assistant", "model": "assistant",
    "system": "system", "developer": "system",
}  # fmt: skip
# Where transformers' pipelines put their text.
_PIPELINE_KEYS = ("summary_text", "generated_text", "translation_text")
_PRINTED = re.compile(r"""\s*(?:\[*\s*\{\s*['"].*[}\]]|b'.*'|b".*")\s*""", re.DOTALL)
_PRINTED_PIPELINE_RESULT = re.compile(rf"\s*\[+\{{'({'|'.join(_PIPELINE_KEYS)})':")


class _Turn(NamedTuple):
    speaker: str
    text: str


def is_nested(names: Iterable[str]) -> bool:
    """Tell whether any of these columns usually holds a chat or a report's sections."""
    return any(plain(name) in (*_CHATS, *_SECTIONS) for name in names)


def values_at_paths(fields: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Look up the names that are paths into the record's objects, such as `paper.abstract`."""
    paths = (name for name in names if "." in name and name not in fields)
    values = {path: _at_path(fields, path.split(".")) for path in paths}
    return {path: value for path, value in values.items() if value is not None}


def _at_path(value: Any, steps: Sequence[str]) -> Any:
    """Follow keys. In a list, a number takes one element, and a key is taken from each."""
    if not steps:
        return value
    if isinstance(value, dict):
        if steps[0] in value:
            return _at_path(value[steps[0]], steps[1:])
        keys = [key for key in value if plain(key) == plain(steps[0])]
        return _at_path(value[keys[0]], steps[1:]) if len(keys) == 1 else None
    if not isinstance(value, list):
        return None
    if steps[0].isdecimal():
        return _at_path(value[int(steps[0])], steps[1:]) if int(steps[0]) < len(value) else None
    return [item for element in value if (item := _at_path(element, steps)) is not None] or None


def flattened(fields: dict[str, Any]) -> dict[str, Any]:
    """Replace each nested value of a known shape with its texts."""
    flat = dict(fields)
    for name, value in fields.items():
        if not isinstance(value, list | dict):
            continue
        if plain(name) in _SECTIONS and _is_sections(value):
            flat[name] = _join_sections(value, titles=plain(name) != "highlight")
            if isinstance(summary := fields.get("summary"), list):  # its paragraphs
                flat["summary"] = "\n".join(map(str, summary))
        elif turns := _turns(value):
            del flat[name]
            flat = _chat_fields(name, turns, flat) | flat
        elif name in ("response", "choices") and (reply := _reply(value)) is not None:
            flat[name] = None
            flat.setdefault("prediction", reply)
    return flat


def text_in(value: dict[str, Any]) -> Any:
    """Find an object's text, or its sentences: WCEP's articles, or a result of a pipeline."""
    text = next((value[key] for key in ("text", *_PIPELINE_KEYS) if key in value), None)
    turns = _turns(text)  # transformers' pipeline returns the whole chat
    return turns[-1].text if turns else text


def _chat_fields(name: str, turns: list[_Turn], others: dict[str, Any]) -> dict[str, str]:
    """Turn a chat into fields: a prediction, a dialogue, or its last `user` and `assistant`."""
    if plain(name) in column_names.PREDICTIONS:  # transformers' pipeline returns the whole chat
        return {name: turns[-1].text}
    has_summary = any(family(other) in column_names.SUMMARIES for other in others)
    if has_summary or any(speaker.lower() not in _ROLES for speaker, _ in turns):
        ends_in_summary = turns[-1].text in others.values()
        dialogue = turns[:-1] if ends_in_summary else turns
        return {name: "\n".join(f"{speaker}: {text}" for speaker, text in dialogue)}
    exchange: dict[str, str] = {}
    for speaker, text in turns:  # earlier exchanges are examples for the last
        role = _ROLES[speaker.lower()]
        if role == "user" and "assistant" in exchange:
            exchange.clear()
        if role != "system":
            exchange[role] = f"{exchange[role]}\n\n{text}" if role in exchange else text
    return exchange


def _turns(value: Any) -> list[_Turn]:
    """Read a chat's turns, or return none if the value is not a chat."""
    if not isinstance(value, list):
        return []
    turns = []
    for turn in value:
        if not isinstance(turn, dict):
            return []
        speaker = turn.get("role") or turn.get("from") or turn.get("speaker")
        text = next((turn[key] for key in ("content", "value", "text") if key in turn), None)
        if isinstance(text, list) and all(isinstance(part, dict) for part in text):
            text = "\n".join(str(part["text"]) for part in text if part.get("text"))
        if not isinstance(speaker, str) or not isinstance(text, str):
            return []
        turns.append(_Turn(speaker, text))
    return turns


def _reply(value: Any) -> Any:
    """Extract the text of a chat completion, alone or in a line of OpenAI's batch output."""
    try:
        choices = value if isinstance(value, list) else value.get("body", value)["choices"]
        return choices[0]["message"]["content"] if "message" in choices[0] else choices[0]["text"]
    except (LookupError, TypeError):
        return None


def _is_sections(value: Any) -> bool:
    sections = value if isinstance(value, list) else [value]
    return all(
        isinstance(section, dict) and isinstance(section.get("paragraphs"), list)
        for section in sections
    )


def _join_sections(value: Any, *, titles: bool) -> str:
    """Join the sections but, like GovReport, not GAO's opening letter or its recommendations."""
    lines = []
    stack = list(reversed(value)) if isinstance(value, list) else [value]
    while stack:
        section = stack.pop()
        if (title := section.get("section_title")) not in ("Letter", "What GAO Recommends"):
            lines += [title if titles else None, *section["paragraphs"]]
        if _is_sections(subsections := section.get("subsections") or []):
            stack += reversed(subsections)
    return "\n".join(str(line) for line in lines if line)


def parse_printed(text: str) -> Any:
    """Parse a printed object, list of objects or byte string. Return None for any other text."""
    if not _PRINTED.fullmatch(text):
        return None
    for parse in json.loads, ast.literal_eval:
        try:
            with warnings.catch_warnings(action="ignore"):  # of unknown escapes
                return parse(text.strip())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None


def restore_printed(text: str, location: str) -> Any:
    """Restore bytes, a pipeline's result or a list of objects with a `text`, or else keep the text.

    Other objects stay printed, since a model may be meant to read or write JSON.
    """
    value = parse_printed(text)
    if value is None and _PRINTED_PIPELINE_RESULT.match(text):
        raise BadRow(f"{location} is a pipeline's result that is cut off or broken. Save its text.")
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], list):
        value = value[0]  # a batch of one
    keys = {*_PIPELINE_KEYS, "text"} if isinstance(value, list) else set(_PIPELINE_KEYS)
    items = value if isinstance(value, list) else [value]
    has_texts = all(isinstance(item, dict) and not keys.isdisjoint(item) for item in items)
    return value if has_texts or isinstance(value, bytes) else text
