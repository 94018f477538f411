"""Infer a noun's number, gender and animacy from its words."""

from graphs import lexicon
from graphs.lexicon import Kind
from graphs.tree import Word


def noun_kind(head: Word) -> Kind:
    lemma = head.lemma.lower()
    person = _gender(lemma)
    if head.tag == "PROPN" and not person:
        return _name_kind(head)
    if not person and (lemma in lexicon.PEOPLE or lemma[3:].endswith(lexicon.PERSON_ENDINGS)):
        person = Kind.PERSON
    if "Number=Plur" in head.features:
        return Kind.PEOPLE if person else Kind.PLURAL
    return person or (Kind.COLLECTIVE if lemma in lexicon.COLLECTIVES else Kind.THING)


def _gender(word: str) -> Kind | None:
    if word in lexicon.MEN:
        return Kind.MAN
    return Kind.WOMAN if word in lexicon.WOMEN else None


def _name_kind(head: Word) -> Kind:
    title = head.dependent("nmod:desc", "compound")
    if title and title.lower in lexicon.TITLES and head.entity in ("PERSON", ""):
        return _gender(title.lower) or Kind.PERSON
    if head.entity == "PERSON":
        return Kind.PERSON
    if "Number=Plur" in head.features:
        return Kind.PLURAL | Kind.THING
    # Taggers often miss a person's name, or take it for an organisation's.
    may_be_person = head.entity in ("ORG", "") and head.dependent("det") is None
    return Kind.THING | Kind.PERSON if may_be_person else Kind.THING
