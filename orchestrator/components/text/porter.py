"""The two Porter stemmers behind published ROUGE scores. Importing NLTK takes seconds."""

from nltk.stem.porter import PorterStemmer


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


NLTK_STEMMER = PorterStemmer()
PERL_STEMMER = _PerlStemmer(PorterStemmer.MARTIN_EXTENSIONS)
