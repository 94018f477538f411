"""Respell tokenisers' escapes, such as `-lrb-` and `&apos;`, which ROUGE takes for words.

Predictions are respelled to match the references. The references never change, so that every
system is scored against the same texts, and published scores on tokenised corpora stay as they are.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain

_APOSTROPHES = ("'", "’", "‘")
# By tokeniser, the plain spellings that each escape stands for. The first is the usual one.
_TOKENISERS: tuple[dict[str, Sequence[str]], ...] = (
    {"-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}"},
    {
        "&amp;": "&", "&lt;": "<", "&gt;": ">", "&#124;": "|", "&#91;": "[", "&#93;": "]",
        "&quot;": ('"', "“", "”", "``", "''"),
        "&apos;": _APOSTROPHES, "&#39;": _APOSTROPHES, "&#x27;": _APOSTROPHES,
    },
)  # fmt: skip
_PLAIN = {escape: plain for escapes in _TOKENISERS for escape, plain in escapes.items()}
_LONGEST_FIRST = sorted({*_PLAIN, *chain(*_PLAIN.values())}, key=len, reverse=True)
_SPELLING = re.compile("|".join(map(re.escape, _LONGEST_FIRST)), re.ASCII | re.IGNORECASE)


def spelling_counts(texts: Iterable[str]) -> Counter[str]:
    """Count the escapes, in lower case, and the characters that they stand for."""
    return Counter(spelling.lower() for text in texts for spelling in _SPELLING.findall(text))


def respelled(
    texts: list[str], in_references: Mapping[str, int], counts: Counter[str]
) -> list[str]:
    """Escape or unescape the texts to match the references. Add each replacement to `counts`."""
    replacements = _replacements(spelling_counts(texts), Counter(in_references))

    def replace(match: re.Match[str]) -> str:
        spelling = match[0].lower()
        if (replacement := replacements.get(spelling)) is None:
            return match[0]
        counts[f"{spelling} as {replacement.strip()}"] += 1
        return replacement

    def respell(text: str) -> str:
        changed = _SPELLING.sub(replace, text)
        return text if changed == text else re.sub(" +", " ", changed).strip()

    return list(map(respell, texts)) if replacements else texts


def _replacements(in_texts: Counter[str], in_references: Counter[str]) -> dict[str, str]:
    """Map each spelling that the texts should not have to the one that the references use."""
    replacements: dict[str, str] = {}
    for escapes in _TOKENISERS:
        if not _are_usual(escapes, in_references):
            unused = [escape for escape in escapes if not in_references[escape]]
            replacements |= {escape: _PLAIN[escape][0] for escape in unused}
        elif not any(in_texts[escape] for escape in escapes):
            usual = [escape for escape in escapes if _are_usual([escape], in_references)]
            replacements |= {plain: f" {escape} " for escape in usual for plain in _PLAIN[escape]}
    # One tokeniser's `-lsb-` is the other's `&#91;`.
    return {old: replacements.get(new, new) for old, new in replacements.items() if in_texts[old]}


def _are_usual(escapes: Collection[str], counts: Counter[str]) -> bool:
    """Tell whether escapes outnumber their plain forms, unlike a few leftovers of HTML."""
    spellings = {plain for escape in escapes for plain in _PLAIN[escape]}
    return sum(counts[escape] for escape in escapes) > sum(counts[plain] for plain in spellings)
