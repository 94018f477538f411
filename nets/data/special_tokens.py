"""Keeping a text that spells a special token from being read as that token."""

import re
from typing import Any


class SpecialTokenEscape:
    """Puts a space into each, for a tokenizer cannot tell a template's tokens from a text's."""

    def __init__(self, tokenizer: Any) -> None:
        added = [own.content for own in tokenizer.added_tokens_decoder.values() if own.special]
        tokens = sorted({*added, *tokenizer.all_special_tokens}, key=len, reverse=True)
        self.pattern = re.compile("|".join(map(re.escape, tokens)) or "(?!)")

    def __call__(self, text: str) -> str:
        return self.pattern.sub(lambda found: f"{found[0][0]} {found[0][1:]}", text)
