"""Separating a reasoning model's answer from the thoughts that it wrote first."""

import re

_NAMES = "think|thinking|thought|reasoning|seed:think"
_OPENING = re.compile(rf"<(?:{_NAMES})>|\[THINK\]|<\|channel\|>analysis<\|message\|>")
_CLOSING = re.compile(rf"</(?:{_NAMES})>|\[/THINK\]|<\|channel\|>final<\|message\|>")
_LEADING_TOKENS = re.compile(r"(?:\s|<s>|<pad>|<\|(?!channel)\w+\|>(?:assistant)?)*")
# gpt-oss's channels, once their special tokens are skipped.
_BARE_CHANNELS = re.compile(r"analysis\S.*?assistantfinal", re.DOTALL)
_ANSWER = re.compile(r"<answer>(.*?)(?:</answer>|$)", re.DOTALL)
# What follows a tag, or precedes it, in a text that is about the tag.
_AS_SUBJECT = re.compile(r"[`,.)'\"](?!\w)| (?:and|is|or|(?:block|marker|tag|token)s?)\b")
_AS_OBJECT = re.compile(r"(?:\b(?:an?|and|of|or|the|with) |[`(])$")


def answer_of(text: str) -> str | None:
    """Give what follows the thoughts, or None if the text opens with none.

    A chat template may open the block itself, so that only its end is in the text. Thoughts that
    never end leave no answer.
    """
    if channels := _BARE_CHANNELS.match(text):
        return text[channels.end() :].strip()
    opening, closing = _OPENING.search(text), _CLOSING.search(text)
    if opening and not (closing and closing.start() < opening.start()):
        is_first = _LEADING_TOKENS.fullmatch(text, 0, opening.start())
        if not is_first or _AS_SUBJECT.match(text, opening.end()):
            return None
    elif (
        not closing
        or _AS_SUBJECT.match(text, closing.end())
        or _AS_OBJECT.search(text[: closing.start()][-20:])
    ):
        return None
    answer = text[closing.end() :].strip() if closing else ""
    wrapped = _ANSWER.match(answer)
    return wrapped[1].strip() if wrapped else answer
