"""Convert spaCy's English (ClearNLP) trees to Universal Dependencies v2.

ClearNLP lets prepositions, copulas and the last word of a name be heads, and chains conjuncts.
Each rule reshapes one construction, from the leaves up; the relations are renamed last.
"""

from itertools import pairwise

from graphs.lexicon import CONTROL_ADJECTIVES, SPEECH_VERBS, TITLES, word_set
from graphs.tree import NOUN_TAGS, VERB_TAGS, Word, top_down

_RENAMED = {
    "ROOT": "root", "acomp": "xcomp", "attr": "xcomp", "auxpass": "aux:pass",
    "csubjpass": "csubj:pass", "dative": "iobj", "dobj": "obj", "intj": "discourse", "meta": "dep",
    "neg": "advmod", "nsubjpass": "nsubj:pass", "oprd": "xcomp", "pcomp": "ccomp", "pobj": "obj",
    "poss": "nmod:poss", "preconj": "cc:preconj", "predet": "det:predet", "prt": "compound:prt",
    "quantmod": "advmod", "relcl": "acl:relcl",
}  # fmt: skip
_PREPOSITIONS = ("prep", "agent", "dative")
_SUBJECTS = ("nsubj", "nsubjpass")
_FIXED = {
    tuple(expression.split("_"))
    for expression in word_set(
        """according_to as_if as_of as_to as_well because_of depending_on due_to each_other
        in_order instead_of of_course out_of prior_to rather_than so_that such_as"""
    )
}
_FIXED_BEFORE_NUMBERS = {("more", "than"), ("less", "than"), ("up", "to")}
_LOCATIVE_ADVERBS = word_set(
    "here there where how why away back out in on up down off over home around"
)


def convert(words: list[Word]) -> None:
    """Convert the trees and their relations in place."""
    _join_fixed_expressions(words)
    for rule in (
        _flatten_conjuncts,
        _raise_small_clause_subject,
        _lower_preposition,
        _raise_first_clause,
        _lower_copula,
        _flatten_name,
        _raise_day_or_currency,
    ):
        for word in reversed(top_down(words)):
            if word.dependents:
                rule(word)
    relations = [_relation(word) for word in words]
    for word, relation in zip(words, relations, strict=True):
        word.relation = relation


def _join_fixed_expressions(words: list[Word]) -> None:
    """Make the first word of "because of" or "as well as" the head of the whole expression."""
    for first, second in pairwise(words):
        pair = first.lower, second.lower
        after = words[second.index + 1 : second.index + 2]
        before_number = pair in _FIXED_BEFORE_NUMBERS and any(w.tag == "NUM" for w in after)
        if (pair not in _FIXED and not before_number) or first.relation == "fixed":
            continue
        parts = [first, second, *(w for w in after if pair == ("as", "well") and w.lower == "as")]
        tops = [part for part in parts if part.head not in parts]
        if any(top.head is not tops[0].head for top in tops) or tops[0].head is None:
            continue
        relation = "advmod" if before_number or pair == ("of", "course") else tops[-1].relation
        first.attach(tops[0].head, "mark" if pair == ("in", "order") else relation)
        for part in parts[1:]:
            part.attach(first, "fixed")
            for word in [word for word in part.dependents if word not in parts]:
                word.attach(first, "pcomp" if pair == ("in", "order") else None)
        if first.relation == "mark" and first.dependent("pcomp"):
            first.relation = "prep"


def _flatten_conjuncts(word: Word) -> None:
    """Attach every conjunct to the first, and a conjunction to the conjunct after it."""
    conjuncts = [other for other in word.dependents if other.relation == "conj"]
    for conjunction in [other for other in word.dependents if other.relation == "cc"]:
        following = next((c for c in conjuncts if c.index > conjunction.index), None)
        if following and conjunction.index > word.index:
            conjunction.attach(following)
    if word.relation == "conj" and word.head is not None:
        for conjunct in conjuncts:
            conjunct.attach(word.head)


def _raise_small_clause_subject(word: Word) -> None:
    """Make the subject in "made it work" and "wants him to go" the object of the verb above."""
    subject = word.dependent(*_SUBJECTS)
    if word.relation != "ccomp" or subject is None or word.head is None:
        return
    marker = word.dependent("aux", "auxpass", "mark")
    is_finite = "VerbForm=Fin" in word.features if marker is None else marker.lower != "to"
    if not is_finite and word.head.index < subject.index:
        subject.attach(word.head, "dobj")
        word.relation = "xcomp"


def _lower_preposition(word: Word) -> None:
    complement = word.dependent("pobj", "pcomp")
    if complement is None and word.relation in _PREPOSITIONS:
        complement = word.dependent("prep")  # "from under the bed"
    if complement is not None:
        is_clause = complement.relation == "pcomp" and complement.tag in VERB_TAGS
        taken = [other for other in word.dependents if other.relation != "fixed"]
        complement.replace(word, "mark" if is_clause else "case", taking=taken)


def _raise_first_clause(word: Word) -> None:
    """Make the first of two clauses side by side the head, unless the second reports it."""
    first = word.dependent("ccomp")
    if word.head is None and first and first.index < word.index and word.lemma not in SPEECH_VERBS:
        earlier = [other for other in word.dependents if other.index < first.index]
        first.replace(word, "parataxis", taking=earlier)


def _lower_copula(word: Word) -> None:
    if word.lemma != "be" or word.relation in ("aux", "auxpass"):
        return
    if word.dependent("expl"):
        word.tag = "VERB"
        if subject := word.dependent("attr"):
            subject.relation = "nsubj"
    elif predicate := _predicate(word):
        subject = word.dependent("nsubj")
        if subject and predicate.tag in VERB_TAGS:
            subject.relation = "nsubj:outer"
        elif subject and subject.lower == "it" and predicate.tag == "ADJ":
            _mark_extraposition(word, subject, predicate)
        word.tag = "AUX"
        predicate.replace(word, "cop", taking=word.dependents)


def _predicate(copula: Word) -> Word | None:
    if predicates := [word for word in copula.dependents if word.relation in ("attr", "acomp")]:
        return predicates[-1]
    after = [word for word in copula.dependents if word.index > copula.index]
    for word in after:
        if word.relation in ("prep", "ccomp", "xcomp"):
            return word
    locatives = (
        w for w in copula.dependents if w.relation == "advmod" and w.lower in _LOCATIVE_ADVERBS
    )
    return next(locatives, None)


def _mark_extraposition(copula: Word, it: Word, predicate: Word) -> None:
    """Make the clause the subject in "it is hard to say"."""
    if predicate.lower in CONTROL_ADJECTIVES:
        return
    for clause in (*copula.dependents, *predicate.dependents):
        if clause.relation in ("xcomp", "ccomp") and clause.index > predicate.index:
            it.relation, clause.relation = "expl", "csubj"
            return


def _flatten_name(word: Word) -> None:
    """Make the first word of a person's name its head, which a title before it describes."""
    if word.tag != "PROPN" or (word.relation == "compound" and _is_name_part(word.head)):
        return
    parts = [other for other in word.dependents if other.relation == "compound"]
    for part in parts:
        parts += [other for other in part.dependents if other.relation == "compound"]
    parts.sort(key=lambda part: part.index)
    titles = [part for part in parts if part.lower in TITLES]
    if word.entity != "PERSON" and not (titles and word.entity == "" and word.lower not in TITLES):
        return
    after_titles = [part for part in parts if not titles or part.index > titles[-1].index]
    names = [part for part in after_titles if part.entity == word.entity]
    for title in titles:
        title.attach(word, "nmod:desc")
    if names:
        names[0].replace(word, "flat", taking=word.dependents)
        for name in names[1:]:
            name.attach(names[0], "flat")


def _is_name_part(word: Word | None) -> bool:
    return word is not None and word.tag == "PROPN" and word.entity == "PERSON"


def _raise_day_or_currency(word: Word) -> None:
    """Make the day the head of "May 31, 2014", and the sign that of "$5"."""
    if word.entity == "DATE" and word.tag == "PROPN":
        numbers = [other for other in word.dependents if other.relation == "nummod"]
        for number in numbers:
            number.relation = "nmod:unmarked"
        if day := next((number for number in numbers if len(number.form) < 4), None):
            day.replace(word, "nmod:unmarked", taking=word.dependents)
    elif word.tag == "NUM":
        sign = next((w for w in word.dependents if w.form in ("$", "£", "€", "US$")), None)
        if sign:
            taken = [other for other in word.dependents if other.relation != "compound"]
            sign.replace(word, "nummod", taking=taken)


def _relation(word: Word) -> str:
    relation, head = word.relation, word.head
    if head is None:
        return "root"
    modifies_noun = head.tag in NOUN_TAGS or head.tag in ("NUM", "SYM", "DET")
    if relation in _PREPOSITIONS and (relation != "dative" or word.dependent("case")):
        if word.dependent("mark"):
            return "acl" if modifies_noun else "advcl"
        if modifies_noun:
            return "nmod"
        return "obl:agent" if relation == "agent" else "obl"
    if relation == "npadvmod":
        if head.relation == "amod" and word.index < head.index:  # "state-owned"
            return "compound"
        return "nmod:unmarked" if modifies_noun else "obl:unmarked"
    if relation == "aux" and word.tag == "PART":
        return "mark"
    if relation == "nmod" and word.index < head.index:
        return "compound"
    if relation == "dobj" and head.lemma in ("tell", "ask") and head.dependent("ccomp", "xcomp"):
        return "iobj"
    if relation == "relcl" and word.dependent(*_SUBJECTS) is None and "=Inf" in word.features:
        return "acl"
    return _RENAMED.get(relation, relation)
