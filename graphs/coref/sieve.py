"""Rule-based coreference: a sieve of passes, the most precise first (after Lee et al., 2013).

Each pass reads the candidates once and weighs a bounded number of antecedents for each, so the
cost is linear in the length of the text.
"""

from collections.abc import Callable, Sequence

from graphs.coref import constructions, names, nouns, pronouns, speakers
from graphs.coref.candidates import Candidate, find_candidates
from graphs.coref.entities import Entities, Links
from graphs.coref.mention import Chain
from graphs.tree import Word

# A pass yields links, and each link is applied before the pass continues.
Pass = Callable[[list[Word], list[Candidate], Entities], Links]

PASSES: tuple[Pass, ...] = (
    names.same_name,
    names.acronym,
    names.short_form,
    constructions.apposition,
    constructions.predicate,
    nouns.the_company,
    nouns.same_words,
    nouns.head_match,
    speakers.speaker,
    pronouns.third_person,
)


def resolve(words: list[Word], passes: Sequence[Pass] = PASSES) -> list[Chain]:
    """Run the passes in order, and return the chains of two or more mentions."""
    candidates = find_candidates(words)
    entities = Entities(candidates)
    for links in passes:
        for antecedent, anaphor in links(words, candidates, entities):
            entities.join(antecedent, anaphor)
    return entities.chains()
