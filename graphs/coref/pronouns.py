"""The sieve pass that finds antecedents for "he", "she", "it" and "they"."""

from math import log

from graphs import lexicon
from graphs.coref.candidates import Candidate, Form
from graphs.coref.entities import Entities, Links
from graphs.lexicon import Kind
from graphs.tree import SUBJECTS, Word

WINDOW = 40  # earlier candidates that a pronoun considers
LEAST_SALIENCE = -4.0

# Salience in the manner of Lappin and Leass (1994): a sum over role, form and distance.
_ROLES = {
    "nsubj": 0.6, "nsubj:pass": 0.6, "nsubj:outer": 0.6, "nmod:poss": 0.7, "obj": 0.5, "iobj": 0.5,
    "obl": -0.3, "nmod": -0.9, "compound": -1.0, "conj": -1.3,
}  # fmt: skip
_FORMS = {Form.PRONOUN: 0.8, Form.NAME: -0.7, Form.BARE: -0.6, Form.COORDINATION: -0.5}
_CLEAR_KINDS = frozenset({Kind.MAN, Kind.WOMAN, Kind.PEOPLE})
_PERSON_OR_THING = (Kind.PERSON | Kind.THING).value


def third_person(words: list[Word], candidates: list[Candidate], entities: Entities) -> Links:
    """Link each pronoun to the most salient earlier mention of its number, gender and animacy."""
    for pronoun in candidates:
        if pronoun.form is not Form.PRONOUN or pronoun.core[0] not in ("he", "she", "it", "they"):
            continue
        best, highest = None, LEAST_SALIENCE
        for other in candidates[max(0, pronoun.number - WINDOW) : pronoun.number]:
            if entities.kind(other) & pronoun.kind and _may_bind(other, pronoun):
                salience = _salience(other, pronoun, entities)
                if salience >= highest:
                    best, highest = other, salience
        if best:
            yield best, pronoun


def _may_bind(other: Candidate, pronoun: Candidate) -> bool:
    """Tell whether the syntax allows `other` to be the pronoun's antecedent."""
    word = pronoun.head
    if other.head.document != word.document:
        return False
    if other.form is Form.PRONOUN and other.core != pronoun.core:
        return False
    is_clause_subject = other.head.head is word.head and other.head.relation in SUBJECTS
    if word.lower.endswith(("self", "selves")):
        return other.head.sentence == word.sentence
    # "John saw him" is about another man, and "a picture of it" about another thing.
    return other.mention.end <= word.index and (
        word.relation == "nmod:poss" or not is_clause_subject
    )


def _salience(other: Candidate, pronoun: Candidate, entities: Entities) -> float:
    """Score a possible antecedent, as a weighted sum of its features."""
    head, word, kind = other.head, pronoun.head, entities.kind(other)
    sentences = word.sentence - head.sentence
    is_subject = head.relation in SUBJECTS
    is_bound = word.relation == "nmod:poss" or word.lower.endswith(("self", "selves"))
    return (
        _ROLES.get(head.relation, 0.0)
        + _FORMS.get(other.form, 0.0)
        - 0.8 * min(sentences, 4)
        - 0.9 * log(pronoun.number - other.number)
        + 0.4 * log(min(entities.size(other), 20))
        + 0.4 * (is_subject and head.head is not None and head.head.head is None)
        + 0.8 * (head.relation == word.relation)
        + (1.0 + is_subject) * (is_bound and sentences == 0)
        + 0.8 * (kind in _CLEAR_KINDS)
        - 0.7 * (kind == _PERSON_OR_THING)
        - 1.2 * (head.lemma in lexicon.TIMES or head.entity in ("DATE", "TIME"))
    )
