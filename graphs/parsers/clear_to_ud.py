"""spaCy's English (ClearNLP) trees, turned into Universal Dependencies v2.

ClearNLP lets prepositions, copulas and the last word of a name be heads, and chains conjuncts.
"""

from graphs.tree import NOUN_TAGS, VERB_TAGS, Word, top_down

_RENAMED = {
    "ROOT": "root", "acomp": "xcomp", "attr": "xcomp", "auxpass": "aux:pass",
    "csubjpass": "csubj:pass", "dative": "iobj", "dobj": "obj", "intj": "discourse", "meta": "dep",
    "neg": "advmod", "nsubjpass": "nsubj:pass", "oprd": "xcomp", "pcomp": "ccomp", "pobj": "obj",
    "poss": "nmod:poss", "preconj": "cc:preconj", "predet": "det:predet", "prt": "compound:prt",
    "quantmod": "advmod", "relcl": "acl:relcl",
}  # fmt: skip
_PREPOSITIONS = ("prep", "agent", "dative")


def convert(words: list[Word]) -> None:
    for rule in (_flatten_conjuncts, _lower_preposition, _lower_copula, _flatten_name):
        for word in reversed(top_down(words)):
            rule(word)
    for word in words:
        word.relation = _relation(word)


def _flatten_conjuncts(word: Word) -> None:
    """Every conjunct depends on the first, and a conjunction on the conjunct after it."""
    conjuncts = [other for other in word.dependents if other.relation == "conj"]
    for conjunction in [other for other in word.dependents if other.relation == "cc"]:
        if following := next((c for c in conjuncts if c.index > conjunction.index), None):
            conjunction.attach(following)
    if word.relation == "conj":
        for conjunct in conjuncts:
            conjunct.attach(word.head)


def _lower_preposition(word: Word) -> None:
    complement = word.dependent("pobj", "pcomp")
    if complement is None and word.relation in _PREPOSITIONS:
        complement = word.dependent("prep")  # "out of the house"
    if complement is not None:
        is_clause = complement.relation == "pcomp" and complement.tag in VERB_TAGS
        complement.replace(word, "mark" if is_clause else "case", taking=word.dependents)


def _lower_copula(word: Word) -> None:
    if word.lemma != "be" or word.relation in ("aux", "auxpass"):
        return
    if word.dependent("expl"):
        word.tag = "VERB"
        if subject := word.dependent("attr"):
            subject.relation = "nsubj"
        return
    after = [other for other in word.dependents if other.index > word.index]
    predicate = word.dependent("attr", "acomp") or next(
        (w for r in ("prep", "ccomp", "xcomp", "advmod") for w in after if w.relation == r), None
    )
    if predicate is not None:
        if predicate.tag in VERB_TAGS and (subject := word.dependent("nsubj")):
            subject.relation = "nsubj:outer"
        word.tag = "AUX"
        predicate.replace(word, "cop", taking=word.dependents)


def _flatten_name(word: Word) -> None:
    """A person's name is headed by its first word, and a title before it describes it."""
    if word.entity != "PERSON" or word.relation == "flat":
        return
    parts = [other for other in word.dependents if other.relation == "compound"]
    for part in parts:
        parts += [other for other in part.dependents if other.relation == "compound"]
    names = sorted((p for p in parts if p.entity == "PERSON"), key=lambda part: part.index)
    if names and word.relation != "compound":
        names[0].replace(word, "flat", taking=word.dependents)
        for name in names[1:]:
            name.attach(names[0], "flat")


def _relation(word: Word) -> str:
    relation, head = word.relation, word.head
    if head is None:
        return "root"
    modifies_noun = head.tag in NOUN_TAGS or head.tag in ("NUM", "SYM", "DET")
    if relation in _PREPOSITIONS and (relation != "dative" or word.dependent("case")):
        if word.dependent("mark"):
            return "acl" if modifies_noun else "advcl"
        return "nmod" if modifies_noun else "obl:agent" if relation == "agent" else "obl"
    if relation == "npadvmod":
        return "nmod:unmarked" if modifies_noun else "obl:unmarked"
    if relation == "aux" and word.tag == "PART":
        return "mark"
    if relation == "nmod" and word.index < head.index:
        return "compound"
    return _RENAMED.get(relation, relation)
