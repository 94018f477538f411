"""Find and remove markup: HTML left by a crawler, and the signs around a speaker's name."""

import html
import re
from collections.abc import Iterator

_BLOCK_TAGS = "blockquote|br|dd|div|dl|dt|h[1-6]|hr|li|ol|p|pre|table|tbody|td|th|tr|ul"
_INLINE_TAGS = "a|b|code|em|font|i|img|small|span|strong|sub|sup|u"
_ATTRIBUTES = r"""(?:\s++[\w-]++=(?:"[^"<>]{0,2000}+"|'[^'<>]{0,2000}+'|[^\s<>"']++))*+\s*+/?>"""
_NAME = r"\w[\w .'-]{0,30}"
_MARKUP = re.compile(
    rf"(?P<block>(?:</?(?i:{_BLOCK_TAGS}){_ATTRIBUTES}[ \t]*+)++)"
    rf"|</?(?i:{_INLINE_TAGS}){_ATTRIBUTES}"
    # Text that was escaped twice has `&amp;quot;`.
    r"|&(?:amp;)?(?P<entity>[A-Za-z][A-Za-z0-9]{1,7};|#\d{1,6};|#[xX][0-9a-fA-F]{1,5};)"
    # DialogSum's `#Person1#`. Each sign is matched alone, for a phrase may hold only one of them.
    r"|#(?:(?=Person\d)|(?<=Person\d#)|(?<=Person\d\d#))"
    rf"|^(?:[\[<](?P<bracketed>{_NAME})[\]>](?=:)|\*\*(?P<bold>{_NAME}:?)\*\*(?:(?=:)|(?<=:\*\*)))",
    re.MULTILINE,
)
_SIGN = re.compile(r"[<&#\[*]")  # starts all markup, and is far quicker to search for
_TYPE_PARAMETER = re.compile(r"(?<=\w)<[A-Z]>")
_ROLES = "agent|assistant|customer|doctor|patient|person|speaker|user"
# A speaker's label that is no name: `user`, `speaker_1`, `Speaker 1`.
ROLE = re.compile(rf"(?:{_ROLES})_?\d*|(?i:{_ROLES}) \d+")
_ROLE_LABEL = re.compile(rf"\s*(?:{ROLE.pattern}) ?:")


def replacements(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the span of each piece of markup, and the text that it stands for."""
    end = 0
    for start in (sign.start() for sign in _SIGN.finditer(text)):
        if start < end or _TYPE_PARAMETER.match(text, start):
            continue
        if not (match := _MARKUP.match(text, start)):
            continue
        end = match.end()
        if match["block"]:  # one tag before a word in lower case only wraps a line
            wraps = match["block"].count("<") == 1 and text[end : end + 1].islower()
            yield start, end, " " if wraps else "\n\n"
        elif entity := match["entity"]:
            character = html.unescape(f"&{entity}")
            is_recognised = not character.endswith(";") or character == ";"
            if is_recognised:
                yield start, end, character
            elif match[0].startswith("&amp;"):
                yield start, start + len("&amp;"), "&"
        elif match.lastgroup:
            name_start, name_end = match.span(match.lastgroup)
            yield start, name_start, ""
            yield name_end, end, ""
        else:
            yield start, end, ""


def plain(text: str) -> str:
    """Remove a text's markup."""
    if not _SIGN.search(text):
        return text
    pieces: list[str] = []
    done = 0
    for start, end, replacement in replacements(text):
        pieces += text[done:start], replacement
        done = end
    return "".join(pieces) + text[done:]


def is_marked_up(text: str) -> bool:
    """Tell whether it has markup, or a speaker's label that is no name, such as `Speaker 1:`."""
    labelled = any(map(_ROLE_LABEL.match, text.splitlines()))
    return labelled or next(replacements(text), None) is not None
