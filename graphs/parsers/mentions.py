"""Read coreference from CoNLL-U's MISC column.

CorefUD and GUM write it as `Entity`, and Stanza as `coref_chains`.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import conllu

from graphs.annotation import ChainSpan

_BRACKET = re.compile(r"(\(?)([^()]+)(\)?)")  # "(7-person-…", "(7-person-…)" or "7)"
_STANZA = re.compile(r"(unit|start|end)-(?:repr-)?(id\d+)")
_ID_FIELDS = ("GRP", "eid")


class _Bracket(NamedTuple):
    opens: bool
    chain: str
    closes: bool


class MentionReader:
    """Reads one file's sentences in order, since `global.Entity` applies to those after it."""

    def __init__(self) -> None:
        self.is_corefud = True  # whether every bracket so far began with its chain's id
        self._declared_fields: list[str] = []
        self._stanza_document = 0

    def read(self, sentence: conllu.TokenList, position: int, prefix: str) -> Iterator[ChainSpan]:
        """Yield the mentions that have words. A discontinuous one ("e5[1/2]") keeps its first part.

        `position` is the index of the sentence's first word, and `prefix` goes before each chain's
        label.
        """
        if declaration := sentence.metadata.get("global.Entity"):
            self._declared_fields = declaration.split("-")
        # Stanza writes no `# newdoc`, and numbers each document's sentences and chains from 0.
        if sentence.metadata.get("sent_id") == "0":
            self._stanza_document += 1
        opened: dict[str, list[int]] = {}
        for token in sentence:
            start = position
            if isinstance(token["id"], int):  # not an empty node or a multiword token
                position += 1
            for opens, label, closes in self._brackets(token["misc"] or {}):
                if opens:
                    opened.setdefault(label, []).append(start)
                if closes and opened.get(label):
                    first = opened[label].pop()
                    chain, _, part = label.partition("[")
                    if first < position and (not part or part.startswith("1/")):
                        yield ChainSpan(first, position, f"{prefix}:{chain}")

    def _brackets(self, misc: Mapping[str, str | None]) -> Iterator[_Bracket]:
        for opens, content, closes in _BRACKET.findall(misc.get("Entity") or ""):
            fields = content.split("-")
            chain = self._chain(fields, opens=bool(opens))
            self.is_corefud &= chain == fields[0]
            if chain:
                yield _Bracket(bool(opens), chain, bool(closes))
        for edge, chain in _STANZA.findall(misc.get("coref_chains") or ""):
            self.is_corefud = False
            yield _Bracket(edge != "end", f"{self._stanza_document}:{chain}", edge != "start")

    def _chain(self, fields: list[str], *, opens: bool) -> str | None:
        """Find the chain's id. A bracket that holds only a type, such as `(person)`, has none."""
        if not self._declared_fields:
            return next((field for field in fields[:2] if re.search(r"\d", field)), None)
        if len(fields) == 1 and not opens:
            return fields[0]
        named = zip(self._declared_fields, fields, strict=False)
        return next((field for name, field in named if name in _ID_FIELDS), None)
