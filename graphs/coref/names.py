"""Sieve passes that link names, also across the documents of a cluster."""

from graphs import lexicon
from graphs.coref.candidates import Candidate, Form
from graphs.coref.entities import Entities, Links
from graphs.lexicon import Kind
from graphs.tree import Word

LONGEST_NAME = 10


def same_name(words: list[Word], candidates: list[Candidate], entities: Entities) -> Links:
    """Link a name to its repetition, unless it is now Mrs Smith and was Mr Smith."""
    latest: dict[tuple[str, ...], Candidate] = {}
    for name in filter(_is_name, candidates):
        key = _spelling(name) + name.complements
        if key in latest and not _differ_in_gender(latest[key], name, entities):
            yield latest[key], name
        latest[key] = name


def acronym(words: list[Word], candidates: list[Candidate], entities: Entities) -> Links:
    """Link capitals such as "NASA" or "U.N." to the earlier phrase whose initials they are."""
    latest: dict[str, Candidate] = {}
    for phrase in candidates:
        letters = phrase.head.form.replace(".", "")
        if len(phrase.core) == 1 and letters.isupper() and letters in latest:
            yield latest[letters], phrase
        elif _is_name(phrase):
            _, start, end = phrase.mention
            initials = ""
            for word in words[start : min(end, start + LONGEST_NAME)]:
                if word.form[:1].isupper() and word.lower != "the":
                    initials += word.form[0]
                    if len(initials) > 1 and word.index >= phrase.head.index:
                        latest[initials] = phrase
        elif len(phrase.core) > 2 and phrase.form is not Form.COORDINATION:
            latest["".join(word[:1] for word in phrase.core).upper()] = phrase


def short_form(words: list[Word], candidates: list[Candidate], entities: Entities) -> Links:
    """Link "Einstein" or "Albert" to Albert Einstein, and "the Court" to the Supreme Court."""
    latest: dict[tuple[str, ...], Candidate] = {}
    linked = set()  # once each, or "Obama" would make one person of Barack and Michelle
    for name in filter(_is_name, candidates):
        spelling = _spelling(name)
        full = latest.get(spelling)
        if full and spelling not in linked and _may_shorten(full, name, entities):
            linked.add(spelling)
            yield full, name
        latest.update(dict.fromkeys(_short_forms(name, entities.kind(name)), name))


def _short_forms(name: Candidate, kind: int) -> list[tuple[str, ...]]:
    spelling, head = _spelling(name), name.head
    if head.tag == "NUM" or len(spelling) > LONGEST_NAME:
        return []
    forms = [spelling] if name.complements else []
    if head.entity not in ("GPE", "NORP", "DATE"):  # South Africa is not Africa
        forms += [spelling[start:] for start in range(1, len(spelling))]
    if len(spelling) > 1 and (_is_person(name) or (head.entity == "ORG" and kind & Kind.PERSON)):
        forms.append(spelling[:1])
    if len(spelling) > 2 and _is_person(name):
        forms.append((spelling[0], spelling[-1]))
    return forms


def _may_shorten(full: Candidate, short: Candidate, entities: Entities) -> bool:
    if short.complements or _differ_in_gender(full, short, entities):
        return False
    has_article = short.head.dependent("det") is not None
    return _is_person(full) or has_article or full.head.entity == short.head.entity != ""


def _is_person(name: Candidate) -> bool:
    """Tell whether a name is a person's. Without named entities, a flat structure is the sign."""
    head = name.head
    return head.entity == "PERSON" or (not head.entity and head.dependent("flat") is not None)


def _spelling(name: Candidate) -> tuple[str, ...]:
    return tuple(word for word in name.core if word not in lexicon.NAME_SUFFIXES) or name.core


def _is_name(candidate: Candidate) -> bool:
    """Tell whether a candidate is a whole name, unlike the "New" of "New York"."""
    word = candidate.head
    is_part = word.relation == "compound" and word.head is not None and word.head.tag == "PROPN"
    return candidate.form is Form.NAME and not is_part


def _differ_in_gender(one: Candidate, other: Candidate, entities: Entities) -> bool:
    return {entities.kind(one), entities.kind(other)} == {Kind.MAN, Kind.WOMAN}
