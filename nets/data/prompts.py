"""Prompts with `{source}` and `{graph}`, and the chat template around them. This needs no torch."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Self

SOURCE, GRAPH = "{source}", "{graph}"
_PLACEHOLDER = re.compile(r"(?<![\\$])(\{ *[A-Za-z_][\w.]* *\})")
_ESCAPED = re.compile(r"\\(\{ *[A-Za-z_][\w.]* *\})")
_SOURCE_SYNONYM = re.compile(r"(?<!\\)\{(?:source|text|documents?|article|input)\}", re.IGNORECASE)
_WORD, _HEADING_WORDS = re.compile(r"\w"), 3
_GRAPH_PARAGRAPH = "\n\nGraph:\n" + GRAPH
_QUESTION, _ANSWER = "QUESTION-0", "ANSWER-0"
# Some templates write today's date, and a stored result must not depend on the day of its run.
_FIXED_DATE = "{% macro strftime_now(format) %}01 Jan 2025{% endmacro %}"


def placeholders(prompt: str) -> list[str]:
    return _PLACEHOLDER.findall(prompt)


def has_braces(prompt: str) -> bool:
    """Tell whether a prompt has a placeholder, or one that a backslash makes plain text."""
    return bool(_PLACEHOLDER.search(prompt) or _ESCAPED.search(prompt))


def placeholder_fault(prompt: str, known: tuple[str, ...] = (SOURCE, GRAPH)) -> str | None:
    """Describe the first placeholder that is unknown or repeated, as the rest of a sentence."""
    names = placeholders(prompt)
    for name in names:
        if name not in known:
            meant = get_close_matches(name.lower(), known, n=1)
            advice = f"Did you mean {meant[0]}?" if meant else f"For plain text, write \\{name}."
            return f"holds {name}, but takes only {' and '.join(known)}. {advice}"
        if names.count(name) > 1:
            return f"holds {name} twice. Keep one."
    return None


def with_source_named(prompt: str) -> str:
    """Let a word such as `{text}` stand for the source, in a prompt that lacks `{source}`."""
    return prompt if SOURCE in placeholders(prompt) else _SOURCE_SYNONYM.sub(SOURCE, prompt, 1)


def lost_instruction(prompt: str) -> str | None:
    """Find a paragraph that an arm without a graph leaves out, though it is more than a heading."""
    paragraphs = prompt.split("\n\n")
    worded = [p for p in paragraphs if _WORD.search(_PLACEHOLDER.sub("", p))]
    for paragraph in worded:
        heading, _, rest = paragraph.partition(GRAPH)
        says_more = _WORD.search(rest) or (
            len(worded) == 1 and len(heading.split()) > _HEADING_WORDS
        )
        if placeholders(paragraph) == [GRAPH] and says_more:
            return paragraph
    return None


def around_source(prompt: str, separator: str, graph: str | None = None) -> tuple[str, str]:
    """Fill in the graph, and give the texts before and after the source.

    By default the source follows the prompt after `separator`, and the graph follows the source.
    Without a graph, its paragraph is left out, so that one prompt serves every arm.
    """
    if graph is None:
        prompt = "\n\n".join(p for p in prompt.split("\n\n") if {*placeholders(p)} != {GRAPH})
    if SOURCE not in placeholders(prompt):
        prompt += (separator if prompt and not prompt[-1].isspace() else "") + SOURCE
    if graph is not None and GRAPH not in placeholders(prompt):
        prompt = _PLACEHOLDER.sub(SOURCE + _GRAPH_PARAGRAPH, prompt)
    pieces = _PLACEHOLDER.split(prompt)  # text and placeholders in turn
    filled = [
        (graph or "") if index % 2 else _ESCAPED.sub(r"\1", piece)
        for index, piece in enumerate(pieces)
    ]
    at = 2 * pieces[1::2].index(SOURCE) + 1
    return "".join(filled[:at]), "".join(filled[at + 1 :])


def causal_prompt(*, chats: bool) -> str:
    """Give the default prompt of a causal model, with a chat template or without one."""
    return f"Summarize the following text.\n\n{SOURCE}" + ("" if chats else "\n\nSummary:")


@dataclass(frozen=True)
class ChatTemplate:
    """What a tokenizer's chat template writes around one question and its answer."""

    head: str
    tail: str  # after the question, up to where the model begins
    gap: str  # the white space with which an answer opens
    closing: str

    @classmethod
    def of(cls, tokenizer: Any) -> Self:
        template = _FIXED_DATE + tokenizer.get_chat_template()

        def rendered(*turns: dict[str, str], **options: bool) -> str:
            return tokenizer.apply_chat_template(
                [*turns], chat_template=template, tokenize=False, enable_thinking=False, **options
            )

        question = {"role": "user", "content": _QUESTION}
        asked = rendered(question, add_generation_prompt=True)
        answered = rendered(question, {"role": "assistant", "content": _ANSWER})
        head, _, tail = asked.partition(_QUESTION)
        opened, _, closing = answered.partition(_ANSWER)
        gap = opened.removeprefix(asked)
        return cls(head, tail, gap if gap.isspace() else "", closing)
