"""Find the candidate mentions of a text, with the features that the sieve's passes use."""

from dataclasses import dataclass
from enum import Enum, auto

from graphs import lexicon
from graphs.coref.agreement import noun_kind
from graphs.coref.mention import Mention
from graphs.coref.pleonastic import is_pleonastic
from graphs.lexicon import Kind
from graphs.tree import NOUN_TAGS, Word, extents

_NAME_PARTS = ("flat", "flat:name", "goeswith")
_CLOSE_MODIFIERS = frozenset({"amod", "compound", "nummod", *_NAME_PARTS})
_IN_MENTION = _CLOSE_MODIFIERS | {
    "acl", "acl:relcl", "det", "det:predet", "nmod", "nmod:desc", "nmod:poss", "nmod:unmarked",
}  # fmt: skip
_NO_MENTION = frozenset({"fixed", "expl", "nmod:desc", "reparandum", "nummod", *_NAME_PARTS})
LONGEST_MODIFIER = 6


class Form(Enum):
    PRONOUN = auto()
    NAME = auto()
    DEFINITE = auto()
    INDEFINITE = auto()
    BARE = auto()
    COORDINATION = auto()


@dataclass(slots=True, eq=False)
class Candidate:
    """A mention that may join a coreference chain."""

    mention: Mention
    head: Word
    form: Form
    kind: int  # `Kind` flags, as a plain number for speed
    core: tuple[str, ...]  # the head and its close modifiers, lower-cased, without determiners
    complements: tuple[str, ...] = ()  # the heads of its prepositional phrases
    number: int = 0  # its index in the list of candidates


def find_candidates(words: list[Word]) -> list[Candidate]:
    """Find pronouns, noun phrases and their coordinations, in the order of their heads."""
    firsts, lasts = extents(words, ignored="punct")
    candidates = []
    for word in words:
        if word.relation in _NO_MENTION:
            continue
        if word.tag == "PRON" and word.lower in lexicon.PRONOUNS:
            if is_pleonastic(word):
                continue
            candidate = _pronoun(word)
        elif _heads_noun_phrase(word):
            candidate = _noun_phrase(word, words, firsts, lasts)
        else:
            continue
        candidates.append(candidate)
        if conjuncts := _conjuncts(word):
            end = max(lasts[conjuncts[-1].index] + 1, candidate.mention.end)
            core = (word.lower, *(conjunct.lower for conjunct in conjuncts))
            mention = Mention(word, candidate.mention.start, end)
            candidates.append(Candidate(mention, word, Form.COORDINATION, Kind.PLURAL.value, core))
    for number, candidate in enumerate(candidates):
        candidate.number = number
    return candidates


def by_head(candidates: list[Candidate]) -> dict[Word | None, Candidate]:
    """Map each head word to its widest mention."""
    return {candidate.head: candidate for candidate in candidates}


def _noun_phrase(head: Word, words: list[Word], firsts: list[int], lasts: list[int]) -> Candidate:
    start = end = head.index
    core, complements = {head.index}, []
    for word in head.dependents:
        if word.relation in _IN_MENTION:
            first, last = firsts[word.index], lasts[word.index]
            start, end = min(start, first), max(end, last)
            is_close = word.relation in _CLOSE_MODIFIERS or (
                head.tag == "NUM" and word.relation == "nmod:unmarked"  # a day's month
            )
            if is_close and last - first < LONGEST_MODIFIER:
                core.update(range(first, last + 1))
            elif word.relation in ("nmod", "nmod:unmarked"):
                complements.append(word.lower)
    in_core = (words[index] for index in sorted(core))
    return Candidate(
        Mention(head, start, end + 1),
        head,
        _form(head),
        noun_kind(head).value,
        tuple(word.lower for word in in_core if word.tag != "PUNCT" or word is head),
        tuple(complements),
    )


def _pronoun(word: Word) -> Candidate:
    pronoun = lexicon.PRONOUNS[word.lower]
    mention = Mention(word, word.index, word.index + 1)
    return Candidate(mention, word, Form.PRONOUN, lexicon.PRONOUN_KINDS[pronoun].value, (pronoun,))


def _heads_noun_phrase(word: Word) -> bool:
    if word.tag == "NUM":  # a year, or the day of a month
        is_year = len(word.form) == 4 and word.form.isdecimal() and word.form[0] in "12"
        return is_year or word.dependent("nmod:unmarked") is not None
    if word.tag == "PRON":
        return word.lower in lexicon.PEOPLE
    return word.tag in NOUN_TAGS and len(word.form) > 1


def _form(head: Word) -> Form:
    if head.tag in ("PROPN", "NUM"):
        return Form.NAME
    for word in head.dependents:
        if word.lower in lexicon.INDEFINITES or word.relation == "nummod":
            return Form.INDEFINITE
        if word.relation in ("det", "nmod:poss"):
            return Form.DEFINITE
    return Form.BARE


def _conjuncts(first: Word) -> list[Word]:
    """List the noun phrases that "and" joins to this one."""
    conjuncts = [word for word in first.dependents if word.relation == "conj"]
    if not conjuncts or first.dependent("cop"):
        return []
    last = conjuncts[-1]
    conjunction = last.dependent("cc")
    is_joined = conjunction is not None and conjunction.lower in ("and", "&")
    is_noun_phrase = last.tag in NOUN_TAGS and last.dependent("cop", "case") is None
    return conjuncts if is_joined and is_noun_phrase else []
