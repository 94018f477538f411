"""Stem words for ROUGE, with a cache. Short words stay as they are."""

from functools import lru_cache

SHORTEST_STEMMED = 4


@lru_cache(maxsize=2**17)
def nltk_stem(word: str) -> str:
    """Stem as Google's `rouge-score` does."""
    from orchestrator.components.text.porter import NLTK_STEMMER

    return NLTK_STEMMER.stem(word) if len(word) >= SHORTEST_STEMMED else word


@lru_cache(maxsize=2**17)
def perl_stem(word: str) -> str:
    """Stem as ROUGE-1.5.5 does with `-m` and no list of irregular forms."""
    from orchestrator.components.text.porter import PERL_STEMMER

    return PERL_STEMMER.stem(word) if len(word) >= SHORTEST_STEMMED else word
