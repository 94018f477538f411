"""Find the runs of words that spell a lexical unit."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

_REMARK = re.compile(r"[(\[].*?[)\]]")  # as in "(can't) help.v" and "line [fishing].n"
_JOINER = re.compile(r"[-_\s]+")


class Token(NamedTuple):
    form: str
    lemma: str
    part: str  # of speech, as the names of lexical units write it: v, n, a, adv, prep, num…


class Match(NamedTuple):
    """Words that spell one or more lexical units."""

    words: tuple[int, ...]
    part: str
    units: list[str]  # the likeliest reading first

    @property
    def key(self) -> str:
        """Return the key under which occurrences are counted."""
        lemma = lemma_of(self.units[0])
        return f"{lemma}.{'' if ' ' in lemma else self.part}"

    @property
    def kind(self) -> str:
        """Return the key of the wider class whose counts smooth those of a rare word."""
        if " " in lemma_of(self.units[0]):
            return f".phrase {part_of(self.units[0])}"
        return f".{self.part}" if self.agrees(self.units[0]) else ".mismatch"

    def agrees(self, unit: str) -> bool:
        """Tell whether the words have the unit's part of speech."""
        return part_of(unit) == ("n" if self.part == "name" else self.part)


def plain(text: str) -> str:
    """Normalise a spelling. Parsers differ on whether a hyphen ends a word, so it is a space."""
    return _JOINER.sub(" ", text.lower().replace("’", "'")).strip()


def lemma_of(unit: str) -> str:
    """Extract the lemma from a unit's name: "give up" from "give up.v"."""
    return plain(_REMARK.sub("", unit.rpartition(".")[0]))


def part_of(unit: str) -> str:
    """Extract the part of speech from a unit's name: "v" from "give up.v"."""
    return unit.rpartition(".")[2]


class Matcher:
    def __init__(self, units: Iterable[str], lemmas: Mapping[str, list[str]]) -> None:
        """Index the units. `lemmas` holds what each inflected form has been annotated as."""
        self._lemmas = lemmas
        self._units: dict[str, list[str]] = {}
        for unit in units:
            self._units.setdefault(lemma_of(unit), []).append(unit)
        self._openings = {
            opening
            for lemma in self._units
            for opening in accumulate(lemma.split()[:-1], "{} {}".format)
        }

    def matches(self, tokens: Sequence[Token]) -> Iterator[Match]:
        """Yield every run of tokens that spells a unit. Runs may overlap."""
        spellings = [self._spellings(token) for token in tokens]
        for first, spelt in enumerate(spellings):
            last = first
            while spelt:
                if match := self._match(tuple(range(first, last + 1)), tokens[first].part, spelt):
                    yield match
                last += 2 if last + 1 < len(tokens) and tokens[last + 1].form == "-" else 1
                spelt = self._extended(spelt, spellings[last]) if last < len(tokens) else []

    def match_separated(self, tokens: Sequence[Token], verb: int, particle: int) -> Match | None:
        """Match a verb and a particle that need not follow it at once: "gave it up"."""
        spelt = self._extended(self._spellings(tokens[verb]), self._spellings(tokens[particle]))
        return self._match((verb, particle), tokens[verb].part, spelt)

    def _spellings(self, token: Token) -> list[str]:
        form = plain(token.form)
        spellings = dict.fromkeys([form, *self._lemmas.get(form, ()), plain(token.lemma)])
        return [spelling for spelling in spellings if spelling]

    def _extended(self, spelt: list[str], following: list[str]) -> list[str]:
        return [f"{a} {b}" for a in spelt if a in self._openings for b in following]

    def _match(self, words: tuple[int, ...], part: str, spelt: list[str]) -> Match | None:
        units = [unit for lemma in spelt for unit in self._units.get(lemma, ())]
        match = Match(words, part, units)
        units.sort(key=match.agrees, reverse=True)
        return match if units else None
