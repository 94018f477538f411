"""Detect the pleonastic "it", which refers to nothing."""

from graphs import lexicon
from graphs.tree import SUBJECTS, Word


def is_pleonastic(pronoun: Word) -> bool:
    """Detect the "it" of "it rains", "it seems that", "it is hard to" and "makes it hard to"."""
    head = pronoun.head
    if pronoun.lower != "it" or head is None:
        return False
    if pronoun.relation == "obj":
        complement = head.dependent("xcomp")
        return complement is not None and complement.tag == "ADJ" and _has_clause(complement)
    if pronoun.relation not in SUBJECTS:
        return False
    if head.lemma in lexicon.WEATHER_AND_TIME or head.entity == "TIME":
        return True
    if head.lemma in lexicon.RAISING_VERBS:
        if head.lemma in ("take", "cost") and head.dependent("xcomp"):
            return True
        return head.dependent("ccomp", "csubj", "advcl") is not None
    if pronoun.relation == "nsubj:pass":
        return head.lemma != "get" and head.dependent("ccomp", "csubj:pass") is not None
    return head.dependent("cop") is not None and head.tag != "VERB" and _has_clause(head)


def _has_clause(predicate: Word) -> bool:
    """Tell whether a clause follows that could be the real subject."""
    for clause in predicate.dependents:
        if clause.index < predicate.index:
            continue
        if any(word.relation == "mark" and word.lower == "to" for word in clause.dependents):
            if clause.relation in ("csubj", "xcomp", "advcl", "ccomp"):
                return predicate.lower not in lexicon.CONTROL_ADJECTIVES
        elif clause.relation in ("csubj", "ccomp", "xcomp"):
            return True
    return False
