"""Sieve passes that link common nouns, within a document."""

from collections import defaultdict, deque

from graphs import lexicon
from graphs.coref.candidates import Candidate, Form
from graphs.coref.entities import Entities, Links
from graphs.tree import SUBJECTS, Word

# How many sentences back a noun may find its antecedent.
FAR, MIDDLE, NEAR = 100, 15, 4
_REACH = {Form.DEFINITE: FAR, Form.COORDINATION: FAR, Form.BARE: MIDDLE, Form.INDEFINITE: NEAR}
SAME_HEADS = 5  # earlier nouns that head match tries


def same_words(words: list[Word], candidates: list[Candidate], entities: Entities) -> Links:
    """Link repetitions of a noun and its modifiers. A vaguer noun must be repeated sooner."""
    latest: dict[tuple[int, tuple[str, ...]], Candidate] = {}
    for noun in candidates:
        if noun.form not in _REACH or _is_vague(noun):
            continue
        key = noun.head.document, noun.core + noun.complements
        other = latest.get(key)
        if other and _distance(other, noun) <= _reach(other, noun) and _fits(other, noun, entities):
            yield other, noun
        latest[key] = noun


def head_match(words: list[Word], candidates: list[Candidate], entities: Entities) -> Links:
    """Link a definite noun that adds no new word: "the theory" after "a bold theory of light"."""
    recent: dict[tuple[int, str], deque[Candidate]] = defaultdict(lambda: deque(maxlen=SAME_HEADS))
    for noun in candidates:
        if noun.form in (Form.PRONOUN, Form.COORDINATION) or noun.head.relation == "compound":
            continue
        earlier = recent[noun.head.document, noun.head.lower]
        if noun.form is Form.DEFINITE and entities.is_first(noun) and not _is_vague(noun):
            wanted = {*noun.core, *noun.complements}
            for other in earlier:
                is_near = _distance(other, noun) <= MIDDLE or other.form is Form.NAME
                adds_nothing = wanted <= {*other.core, *other.complements}
                if is_near and adds_nothing and _fits(other, noun, entities):
                    yield other, noun
                    break
        earlier.appendleft(noun)


def the_company(words: list[Word], candidates: list[Candidate], entities: Entities) -> Links:
    """Link "the company" to the last organisation that was named as a subject."""
    name = None
    for noun in candidates:
        head = noun.head
        if noun.form is Form.NAME and head.entity == "ORG" and head.relation in SUBJECTS:
            is_dateline = head.form.isupper() and len(head.form) > 5  # "CARACAS (AP) - …"
            name = name if is_dateline else noun
        elif name and head.lower in lexicon.COMPANIES and noun.form is Form.DEFINITE:
            is_near = name.head.document == head.document and _distance(name, noun) <= NEAR
            if is_near and _is_plain(noun) and _fits(name, noun, entities):
                yield name, noun


def _distance(earlier: Candidate, later: Candidate) -> int:
    return later.head.sentence - earlier.head.sentence


def _reach(earlier: Candidate, later: Candidate) -> int:
    """Return how many sentences apart two equal nouns may be, and still corefer."""
    if "compound" in (earlier.head.relation, later.head.relation):
        return NEAR
    if not _is_plain(later) and later.form is not Form.INDEFINITE:
        return FAR
    if earlier.form is later.form:
        return _REACH[later.form]
    return MIDDLE if later.form is Form.DEFINITE else NEAR


def _is_plain(noun: Candidate) -> bool:
    return len(noun.core) == 1 and not noun.complements


def _is_vague(noun: Candidate) -> bool:
    lemma = noun.head.lemma
    return _is_plain(noun) and (lemma in lexicon.LIGHT_NOUNS or lemma in lexicon.TIMES)


def _fits(earlier: Candidate, later: Candidate, entities: Entities) -> bool:
    """Tell whether two nouns may corefer.

    Two people can each be "a doctor", and "his mother" is not "her mother".
    """
    if later.head.dependent("cop") and not later.head.dependent("case"):
        return False
    if not entities.are_compatible(earlier, later):
        return False
    first, second = earlier.head.dependent("nmod:poss"), later.head.dependent("nmod:poss")
    return first is None or second is None or first.tag != second.tag or first.lower == second.lower
