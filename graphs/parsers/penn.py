"""Convert Penn Treebank tags to UD's tags and features."""

_TAGS = {
    "NN": ("NOUN", "Number=Sing"), "NNS": ("NOUN", "Number=Plur"),
    "NNP": ("PROPN", "Number=Sing"), "NNPS": ("PROPN", "Number=Plur"),
    "PRP": ("PRON", "PronType=Prs"), "PRP$": ("PRON", "Poss=Yes|PronType=Prs"),
    "WP": ("PRON", ""), "WP$": ("PRON", "Poss=Yes"), "EX": ("PRON", ""),
    "VB": ("VERB", "VerbForm=Inf"), "VBG": ("VERB", "Tense=Pres|VerbForm=Part"),
    "VBD": ("VERB", "Tense=Past|VerbForm=Fin"), "VBN": ("VERB", "Tense=Past|VerbForm=Part"),
    "VBP": ("VERB", "Tense=Pres|VerbForm=Fin"), "VBZ": ("VERB", "Tense=Pres|VerbForm=Fin"),
    "MD": ("AUX", "VerbForm=Fin"), "AFX": ("ADJ", ""),
    "JJ": ("ADJ", "Degree=Pos"), "JJR": ("ADJ", "Degree=Cmp"), "JJS": ("ADJ", "Degree=Sup"),
    "RB": ("ADV", ""), "RBR": ("ADV", "Degree=Cmp"), "RBS": ("ADV", "Degree=Sup"),
    "WRB": ("ADV", ""), "DT": ("DET", ""), "PDT": ("DET", ""), "WDT": ("DET", ""),
    "IN": ("ADP", ""), "RP": ("ADP", ""), "TO": ("PART", ""), "POS": ("PART", ""),
    "CC": ("CCONJ", ""), "CD": ("NUM", "NumType=Card"), "UH": ("INTJ", ""),
    "$": ("SYM", ""), "#": ("SYM", ""), "SYM": ("SYM", ""),
    "ADD": ("X", ""), "FW": ("X", ""), "GW": ("X", ""), "LS": ("X", ""), "XX": ("X", ""),
}  # fmt: skip
PENN_TAGS = frozenset(
    {*_TAGS, ".", ",", ":", "``", "''", "(", ")", "-LRB-", "-RRB-", "HYPH", "NFP"}
)


def universal_tag(penn: str, relation: str) -> tuple[str, str]:
    """Convert to UD's tag and features. Where Penn's tag covers two, the relation decides."""
    tag, features = _TAGS.get(penn, ("PUNCT", ""))
    if tag == "VERB" and relation in ("aux", "aux:pass", "cop"):
        tag = "AUX"
    elif tag == "DET" and not relation.startswith(("det", "cc")):
        tag = "PRON"
    elif penn == "IN" and relation == "mark":
        tag = "SCONJ"
    elif penn == "TO" and relation == "case":
        tag = "ADP"
    return tag, features
