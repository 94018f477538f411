"""Write a source into a causal model's prompt and chat template, and tokenise the whole."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nets.data.prompts import ChatTemplate, around_source, causal_prompt
from nets.data.special_tokens import SpecialTokenEscape
from nets.data.tokenizer import SEAM_TOKENS, Source, Tokenizer, pretrained_tokenizer

SEPARATOR = "\n\n"  # of documents


class CausalTokenizer(Tokenizer):
    """Gives the very tokens that transformers gives for the filled prompt."""

    def __init__(self, folder: Path) -> None:
        self.tokenizer = tokenizer = pretrained_tokenizer(folder, split_special_tokens=False)
        self.escape, self._structural = SpecialTokenEscape(tokenizer), []
        self.chats, self.unknown = bool(tokenizer.chat_template), tokenizer.unk_token_id
        self.opening = None  # it is part of the template
        if self.chats:
            self.template = ChatTemplate.of(tokenizer)
        else:
            has_opening = tokenizer("a")["input_ids"][0] == tokenizer.bos_token_id
            self.template = ChatTemplate(tokenizer.bos_token if has_opening else "", "", " ", "")
        after_answer = self._split(self.template.closing)[0].tolist()
        specials = {n for n, token in tokenizer.added_tokens_decoder.items() if token.special}
        self.closing = next((n for n in after_answer if n in specials), tokenizer.eos_token_id)

    def source(
        self,
        documents: Sequence[str],
        length: int,
        prompt: str = "",
        *,
        even: bool = False,
        graph: str | None = None,
    ) -> Source:
        """Encode `length` tokens of the documents, and around them all of the prompt."""
        escaped = [*map(self.escape, documents)]
        alone, kept = self._kept(escaped, length, even=even)
        # Each separator is counted as one token. What many of them take besides must be given back.
        excess = len(self._split(SEPARATOR.join(kept))[0]) - length if len(kept) > 1 else 0
        if excess > SEAM_TOKENS // 2:
            alone, kept = self._kept(escaped, max(length - excess, 1), even=even)
        before, after = self.around_source(prompt, graph and self.escape(graph))
        text, first = self.template.head + before, len(self.template.head + before)
        ids, spans = self._split(text + SEPARATOR.join(kept) + after + self.template.tail)
        starts, offsets, cuts, stop = [], [], [], 0
        for original, document, cut in zip(documents, kept, alone.cuts, strict=False):
            start = stop = int(np.searchsorted(spans[:, 1], first, side="right"))
            if document:
                stop = int(np.searchsorted(spans[:, 0], first + len(document)))
            within = (spans[start:stop] - first).clip(0, len(document))
            starts.append(start)
            offsets.append(self.escape.original_offsets(original, within))
            cuts.append(int(self.escape.original_offsets(original, np.array([cut]))[0]))
            first += len(document) + len(SEPARATOR)
        ids = ids if len(ids) else np.array([self.closing], ids.dtype)  # a model needs an input
        return Source(ids, starts, offsets, cuts, alone.truncated, len(ids) - stop)

    def _kept(self, texts: Sequence[str], length: int, *, even: bool) -> tuple[Source, list[str]]:
        alone = self._documents(texts, length + 1, even=even)  # which closes the last document
        return alone, [text[:cut].rstrip() for text, cut in zip(texts, alone.cuts, strict=False)]

    def around_source(self, prompt: str, graph: str | None = None) -> tuple[str, str]:
        before, after = around_source(prompt or causal_prompt(chats=self.chats), SEPARATOR, graph)
        return before, after.rstrip() if self.chats else after.rstrip(" ")

    def longest_input(self, length: int, prompt: str, graph_tokens: int | None = None) -> int:
        empty = self.source([""], length, prompt, graph=None if graph_tokens is None else "")
        return len(empty.ids) + length + (graph_tokens or 0) + SEAM_TOKENS

    def truncated(self, text: str, length: int) -> tuple[str, int, int]:
        return super().truncated(self.escape(text), length)

    def target(self, summary: str) -> np.ndarray:
        if not (summary and self.template.gap):
            return self._split(self.escape(summary))[0]
        # After a colon, because at the start of a text SentencePiece adds a space of its own.
        ids = self._split(f":{self.template.gap}{self.escape(summary)}")[0]
        return ids[len(self._split(":")[0]) :]

    def text(self, ids: Sequence[int]) -> str:
        options = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        return self.tokenizer.decode(ids, **options).strip()
