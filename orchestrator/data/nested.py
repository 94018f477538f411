"""Records whose texts lie below the top: chats, sections, an API's replies, or a named path."""

from collections.abc import Iterable, Sequence
from typing import Any

from orchestrator.data import column_names as known
from orchestrator.data.column_names import family, plain

_CHATS = ("messages", "conversations", "conversation", "chat")
_SECTIONS = ("reports", "report", "highlight")
_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "gpt": "assistant"}
_ROLES |= {"model": "assistant", "system": "system", "developer": "system"}
PIPELINE_KEYS = ("summary_text", "generated_text", "translation_text")
Turn = tuple[str, str]  # the speaker, and the text


def is_nested(names: Iterable[str]) -> bool:
    return any(plain(name) in (*_CHATS, *_SECTIONS) for name in names)


def at_paths(fields: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Look up the names that are paths into the record's objects, such as `paper.abstract`."""
    paths = (name for name in names if "." in name and name not in fields)
    values = {path: _at_path(fields, path.split(".")) for path in paths}
    return {path: value for path, value in values.items() if value is not None}


def _at_path(value: Any, steps: Sequence[str]) -> Any:
    """Follow keys. In a list, a number takes one element, and a key is taken from each."""
    if not steps:
        return value
    if isinstance(value, dict):
        keys = (
            [steps[0]] if steps[0] in value else [k for k in value if plain(k) == plain(steps[0])]
        )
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
            flat[name] = _report(value, titles=plain(name) != "highlight")
            if isinstance(summary := fields.get("summary"), list):  # its paragraphs
                flat["summary"] = "\n".join(map(str, summary))
        elif turns := _turns(value):
            del flat[name]
            flat = _of_chat(name, turns, flat) | flat
        elif name in ("response", "choices") and (reply := _reply(value)) is not None:
            flat[name] = None
            flat.setdefault("prediction", reply)
    return flat


def text_in(value: dict[str, Any]) -> Any:
    """Find an object's text, or its sentences: WCEP's articles, or a result of a pipeline."""
    text = next((value[key] for key in ("text", *PIPELINE_KEYS) if key in value), None)
    turns = _turns(text)  # transformers' pipeline returns the whole chat
    return turns[-1][1] if turns else text


def _of_chat(name: str, turns: list[Turn], others: dict[str, Any]) -> dict[str, str]:
    if plain(name) in known.PREDICTIONS:  # transformers' pipeline returns the whole chat
        return {name: turns[-1][1]}
    has_summary = any(family(other) in known.SUMMARIES for other in others)
    if has_summary or any(speaker.lower() not in _ROLES for speaker, _ in turns):
        said = turns[:-1] if turns[-1][1] in others.values() else turns  # without the summary
        return {name: "\n".join(f"{speaker}: {text}" for speaker, text in said)}
    exchange: dict[str, str] = {}
    for speaker, text in turns:  # earlier exchanges are examples for the last
        role = _ROLES[speaker.lower()]
        if role == "user" and "assistant" in exchange:
            exchange.clear()
        if role != "system":
            exchange[role] = f"{exchange[role]}\n\n{text}" if role in exchange else text
    return exchange


def _turns(value: Any) -> list[Turn]:
    turns = []
    for turn in value if isinstance(value, list) else ():
        if not isinstance(turn, dict):
            return []
        speaker = turn.get("role") or turn.get("from") or turn.get("speaker")
        text = next((turn[key] for key in ("content", "value", "text") if key in turn), None)
        if isinstance(text, list) and all(isinstance(part, dict) for part in text):
            text = "\n".join(str(part["text"]) for part in text if part.get("text"))
        if not isinstance(speaker, str) or not isinstance(text, str):
            return []
        turns.append((speaker, text))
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


def _report(value: Any, *, titles: bool) -> str:
    """Join the sections but, like GovReport, not GAO's opening letter or its recommendations."""
    lines, waiting = [], list(reversed(value)) if isinstance(value, list) else [value]
    while waiting:
        section = waiting.pop()
        if (title := section.get("section_title")) not in ("Letter", "What GAO Recommends"):
            lines += [title if titles else None, *section["paragraphs"]]
        if _is_sections(below := section.get("subsections") or []):
            waiting += reversed(below)
    return "\n".join(str(line) for line in lines if line)
