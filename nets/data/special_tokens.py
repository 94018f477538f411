"""Escape text that spells a special token, so that the tokenizer reads it as text."""

import re
from typing import Any


class SpecialTokenEscape:
    """Inserts a space into each special token that a text spells.

    A tokenizer cannot tell the tokens of a chat template from those in the text that fills it.
    """

    def __init__(self, tokenizer: Any) -> None:
        added = tokenizer.added_tokens_decoder.values()
        special = [token.content for token in added if token.special]
        tokens = sorted({*special, *tokenizer.all_special_tokens}, key=len, reverse=True)
        self.pattern = re.compile("|".join(map(re.escape, tokens)) or "(?!)")

    def __call__(self, text: str) -> str:
        return self.pattern.sub(lambda match: f"{match[0][0]} {match[0][1:]}", text)
