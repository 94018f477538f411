"""Escape text that spells a special token, so that the tokenizer reads it as text."""

import re
from typing import Any

import numpy as np

_TAG = re.compile(r"<.+>|\[.+\]")  # such as <think>, which not every tokenizer calls special


class SpecialTokenEscape:
    """Inserts a space into each special token that a text spells.

    A tokenizer cannot tell the tokens of a chat template from those in the text that fills it.
    """

    def __init__(self, tokenizer: Any) -> None:
        added = tokenizer.added_tokens_decoder.values()
        special = [t.content for t in added if t.special or _TAG.fullmatch(t.content)]
        tokens = sorted({*special, *tokenizer.all_special_tokens}, key=len, reverse=True)
        self.pattern = re.compile("|".join(map(re.escape, tokens)) or "(?!)")

    def __call__(self, text: str) -> str:
        return self.pattern.sub(lambda match: f"{match[0][0]} {match[0][1:]}", text)

    def original_offsets(self, text: str, offsets: np.ndarray) -> np.ndarray:
        """Map offsets in the escaped form of `text` to offsets in `text`."""
        starts = [match.start() for match in self.pattern.finditer(text)]
        spaces = np.array(starts, int) + np.arange(1, len(starts) + 1)
        return offsets - np.searchsorted(spaces, offsets).astype(offsets.dtype)
