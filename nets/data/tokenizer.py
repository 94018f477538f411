"""Convert text to a backbone's subwords and back, keeping each subword's character span."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any, Self

import numpy as np
from transformers import AutoTokenizer

from nets.data.prompts import around_source
from nets.data.word_pieces import joined

CHARACTERS_PER_TOKEN = 5.5  # a first guess, which is enough for most English
SPARE_TOKENS = 16  # read past the truncation, so that no multi-word added token can span it
# Room for the tokens that differ where the texts of a prompt meet, from those of each text alone.
SEAM_TOKENS = 16
_FILES = ("config.json", "*token*.json", "vocab*", "merges.txt", "*.model", "*.jinja")
_WORD_END = re.compile(r"(?<=\w) (?=\w)")


@dataclass(frozen=True)
class Source:
    """An example's documents, joined and truncated. Those wholly past the limit are absent."""

    ids: np.ndarray  # [S]
    starts: list[int]  # where each document's subwords begin in `ids`
    offsets: list[np.ndarray]  # each document's character spans, [subwords, 2]
    cuts: list[int]  # the character at which each document ends for the model
    truncated: bool
    trailing: int = 0  # the prompt's tokens after the last document


@dataclass(frozen=True)
class _TokenizerFiles:
    """A folder, equal to any other from which the same tokenizer would load."""

    folder: Path = field(compare=False)
    checksums: frozenset[tuple[str, bytes]]

    @classmethod
    def of(cls, folder: Path) -> Self:
        files = (file for pattern in _FILES for file in folder.glob(pattern))
        return cls(
            folder, frozenset((f.name, hashlib.sha256(f.read_bytes()).digest()) for f in files)
        )


@lru_cache(2)  # each trial of a sweep loads the backbone's, and the copy in its model's folder
def _load(files: _TokenizerFiles, split_special_tokens: bool) -> Any:
    return AutoTokenizer.from_pretrained(
        files.folder, split_special_tokens=split_special_tokens, trust_remote_code=False
    )


def pretrained_tokenizer(folder: Path, *, split_special_tokens: bool) -> Any:
    return _load(_TokenizerFiles.of(folder), split_special_tokens)


class Tokenizer:
    """Wraps a backbone's tokenizer, to encode sources and targets and to decode summaries."""

    def __init__(self, folder: Path) -> None:
        # A literal "</s>" in a document is text, not the end of it.
        self.tokenizer = pretrained_tokenizer(folder, split_special_tokens=True)
        around = self.tokenizer("")["input_ids"]
        self.opening: int | None = around[0] if len(around) > 1 else None
        self.closing: int = around[-1]
        self.unknown: int = self.tokenizer.unk_token_id
        self._structural = [*around, self.tokenizer.pad_token_id]
        self._word_pieces = type(self.tokenizer.backend_tokenizer.model).__name__ == "WordPiece"

    def source(
        self,
        documents: Sequence[str],
        length: int,
        prompt: str = "",
        *,
        even: bool = False,
        graph: str | None = None,
    ) -> Source:
        """Encode at most `length` tokens, prompt included, and a `graph`'s text on top of those."""
        before, after = self._prompt_ids(prompt, None)
        body = self._documents(documents, length - len(before) - len(after), even=even)
        if graph is not None:
            before, after = self._prompt_ids(prompt, graph)
        ids = np.array([*before, *body.ids[:-1], *after, self.closing], np.int32)
        starts = [len(before) + start for start in body.starts]
        return replace(body, ids=ids, starts=starts, trailing=len(after) + 1 if after else 0)

    def longest_input(self, length: int, prompt: str, graph_tokens: int | None = None) -> int:
        """Count the most tokens that `source` gives, with a graph of so many or with none."""
        if graph_tokens is None:
            return length
        plain, with_graph = (sum(map(len, self._prompt_ids(prompt, g))) for g in (None, ""))
        return length + with_graph - plain + graph_tokens + SEAM_TOKENS

    def truncated(self, text: str, length: int) -> tuple[str, int, int]:
        """Cut a text to `length` tokens, and count the tokens that are kept and that it had."""
        spans = self._split(text)[1]
        kept = text if len(spans) <= length else text[: spans[length - 1, 1]]
        return kept, min(len(spans), length), len(spans)

    def _prompt_ids(self, prompt: str, graph: str | None) -> tuple[list[int], list[int]]:
        before, after = around_source(prompt, " ", graph)
        opening = [] if self.opening is None else [self.opening]
        return opening + self._split(before.strip())[0].tolist(), self._split(after.rstrip())[
            0
        ].tolist()

    def _documents(self, documents: Sequence[str], length: int, *, even: bool) -> Source:
        """Encode at most `length` tokens, with the closing token after each document.

        Truncation keeps the start of the joined documents or, if `even`, an equal share of each.
        """
        ids: list[int] = []
        starts, offsets, cuts, truncated = [], [], [], False
        heads, rooms = [], [length] * len(documents)
        if even:
            heads = [self._head(text, length) for text in documents]
            # Among several that overflow, the longest get the tokens that do not divide evenly.
            if sum(len(pieces) > length for pieces, _ in heads) > 1:
                heads = [self._split(text) for text in documents]
            sizes = [len(pieces) for pieces, _ in heads]
            rooms = _even_shares(sizes, length - len(documents))
        for number, (text, share) in enumerate(zip(documents, rooms, strict=True)):
            room = min(length - len(ids) - 1, share)
            if room < 0:
                truncated = truncated or bool(text.strip())
                continue
            pieces, spans = heads[number] if even else self._head(text, room)
            starts.append(len(ids))
            offsets.append(spans[:room])
            if len(pieces) > room:
                truncated = True
                cuts.append(int(spans[room - 1, 1]) if room else 0)
            else:
                cuts.append(len(text))
            ids += [*pieces[:room].tolist(), self.closing]
        return Source(np.array(ids, dtype=np.int32), starts, offsets, cuts, truncated)

    def target(self, summary: str) -> np.ndarray:
        return self._split(summary)[0]

    def text(self, ids: Sequence[int]) -> str:
        words = [token for token in ids if token not in self._structural]
        if self._word_pieces:
            return joined(self.tokenizer.convert_ids_to_tokens(words))
        return self.tokenizer.decode(words, clean_up_tokenization_spaces=False).strip()

    def summary(self, ids: Sequence[int]) -> str:
        """Decode a generated summary, leaving out the unknown token."""
        if self.unknown not in ids:
            return self.text(ids)
        runs = groupby(ids, lambda token: token == self.unknown)
        texts = [self.text(list(run)) for unknown, run in runs if not unknown]
        return " ".join(filter(None, texts))

    @property
    def size(self) -> int:
        """Count the embedding rows that encoding needs. Text never encodes to a special token."""
        added = self.tokenizer.added_tokens_decoder
        ordinary = [number for number, token in added.items() if not token.special]
        return max(*ordinary, *self._structural) + 1

    def save(self, folder: Path) -> None:
        self.tokenizer.save_pretrained(folder)

    def _head(self, text: str, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Tokenise enough of a text's first words to give over `count` subwords, or all of it.

        No subword spans a space, so these are the subwords that the whole text starts with.
        """
        wanted = count + SPARE_TOKENS
        characters = wanted * CHARACTERS_PER_TOKEN
        while end := _WORD_END.search(text, int(characters)):
            pieces, spans = self._split(text[: end.start()])
            if len(pieces) >= wanted:
                return pieces, spans
            characters = 1.25 * end.end() * wanted / max(len(pieces), 1)
        return self._split(text)

    def _split(self, text: str) -> tuple[np.ndarray, np.ndarray]:
        encoded = self.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        ids = np.array(encoded["input_ids"], dtype=np.int32)
        if self._structural:  # SentencePiece matches its own special tokens even as plain text
            ids[np.isin(ids, self._structural)] = self.unknown
        return ids, np.array(encoded["offset_mapping"], dtype=np.int32).reshape(-1, 2)


def _even_shares(sizes: list[int], budget: int) -> list[int]:
    """Share a budget of tokens evenly among documents.

    What a short document leaves goes to the longer ones. Each gets at least one token, while any
    are left.
    """
    shares = [0] * len(sizes)
    for rank, index in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        shares[index] = min(sizes[index], max(budget // (len(sizes) - rank), 1))
        budget -= shares[index]
    return shares
