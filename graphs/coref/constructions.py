"""Sieve passes that link appositions and predicate nouns, within one sentence."""

from graphs.coref.candidates import Candidate, Form, by_head
from graphs.coref.entities import Entities, Links
from graphs.lexicon import NEGATIONS, Kind
from graphs.tree import Word

_PLURAL = Kind.PLURAL.value


def apposition(words: list[Word], candidates: list[Candidate], entities: Entities) -> Links:
    """Link appositions ("Einstein, a physicist"), which parsers also see in lists and addresses."""
    mentions = by_head(candidates)
    for second in mentions.values():
        if second.head.relation != "appos" or not (first := mentions.get(second.head.head)):
            continue
        forms = first.form, second.form
        has_article = Form.DEFINITE in forms or Form.INDEFINITE in forms
        is_role = {*forms} == {Form.BARE, Form.NAME} and first.kind & second.kind & Kind.PERSON
        if is_role or (has_article and _agree_in_number(first, second)):
            yield first, second


def predicate(words: list[Word], candidates: list[Candidate], entities: Entities) -> Links:
    """Link the nouns of "Einstein was a physicist", so that a later "the physicist" finds him."""
    mentions = by_head(candidates)
    for second in mentions.values():
        head = second.head
        if not head.dependent("cop") or head.dependent("case") or _is_denied(head):
            continue
        first = mentions.get(head.dependent("nsubj"))
        if first and second.form is not Form.PRONOUN and _agree_in_number(first, second):
            yield first, second


def _agree_in_number(one: Candidate, other: Candidate) -> bool:
    return any(one.kind & number and other.kind & number for number in (_PLURAL, ~_PLURAL))


def _is_denied(predicate: Word) -> bool:
    return any(word.lower in NEGATIONS or word.lower == "no" for word in predicate.dependents)
