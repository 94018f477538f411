"""The two Porter stemmers behind published ROUGE scores. Both leave short words alone."""

from functools import lru_cache

from nltk.stem.porter import PorterStemmer

SHORTEST_STEMMED = 4


class _PerlStemmer(PorterStemmer):
    """ROUGE-1.5.5 runs Porter's step 4 as three passes, so that "agreement" becomes "agreem"."""

    PASSES = (
        ("al", "ance", "ence", "er", "ic", "able", "ible", "ant", "ement", "ou", "ism", "ate",
         "iti", "ous", "ive", "ize"),
        ("ment",),
        ("ent", "ion"),
    )  # fmt: skip

    # NLTK has no public hook for one step, so this relies on its private `_step4` and `_measure`.
    def _step4(self, word: str) -> str:
        for suffixes in self.PASSES:
            for suffix in filter(word.endswith, suffixes):
                stem = word.removesuffix(suffix)
                if self._measure(stem) > 1 and (suffix != "ion" or stem.endswith(("s", "t"))):
                    word = stem
                break
        return word


_NLTK = PorterStemmer()
_PERL = _PerlStemmer(PorterStemmer.MARTIN_EXTENSIONS)


@lru_cache(maxsize=2**17)
def nltk_stem(word: str) -> str:
    """Stem as Google's `rouge-score` does."""
    return _NLTK.stem(word) if len(word) >= SHORTEST_STEMMED else word


@lru_cache(maxsize=2**17)
def perl_stem(word: str) -> str:
    """Stem as ROUGE-1.5.5 does with `-m` and no list of irregular forms."""
    return _PERL.stem(word) if len(word) >= SHORTEST_STEMMED else word
