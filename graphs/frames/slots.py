"""Name the syntactic slot of an annotated filler from FrameNet's own layers, with no parser.

`graphs.frames.dependents` gives the same names to the slots of a dependency tree.
"""

from graphs.frames.matching import part_of
from graphs.frames.release import Annotated, Filler, Sentence
from graphs.lexicon import word_set

_PAST_PARTICIPLES = word_set("VBN VVN VVN-VVD VVD-VVN VVN-AJ0 AJ0-VVN VHN VDN")
_HAVE = word_set("have has had having 've 'd")
_PHRASES = {
    "NP": "noun phrase", "N": "compound", "Num": "number", "Poss": "possessor",
    "AJP": "adjective", "A": "adjective", "AVP": "adverb",
    "VPto": "infinitive", "Sto": "infinitive", "Sforto": "infinitive", "VPtorel": "infinitive",
    "VPing": "participle", "Sing": "participle", "VPed": "participle",
    "VPbrst": "verb", "VPfin": "verb", "Srel": "relative",
    "Sfin": "clause", "Sinterrog": "clause", "Swhether": "clause", "Sbrst": "clause",
    "QUO": "clause",
}  # fmt: skip


def slot_of(filler: Filler, annotated: Annotated, sentence: Sentence) -> str | None:
    """Name a filler's slot, with the marker that opens the filler if any: "marked:of"."""
    start, end = annotated.target[0][0], annotated.target[-1][1]
    if filler.start < end and start < filler.end:
        return "itself" if (filler.start, filler.end) == (start, end) else None
    match filler.function, filler.phrase:
        case "Ext", _:
            return "passive subject" if _is_passive(annotated, sentence) else "subject"
        case "Obj", _:
            return "object"
        case ("Gen", _) | (_, "Poss"):
            return "possessor"
        case "Appositive", _:
            return "apposition"
        case "Head", phrase if phrase not in ("QUO", "Sfin") or part_of(annotated.unit) != "v":
            return "head"
        case _, "PP" | "PPing" | "PPinterrog" | "PPadjP" | "Sub":
            opening = sentence.text[filler.start : filler.end].lower().split()[:1]
            return f"marked:{''.join(opening)}"
    return _PHRASES.get(filler.phrase)


def _is_passive(annotated: Annotated, sentence: Sentence) -> bool:
    """Detect a past participle whose nearest auxiliary is no form of "have"."""
    start = annotated.target[0][0]
    tags = [tag for begin, _, tag in sentence.tokens if begin == start]
    if part_of(annotated.unit) != "v" or not _PAST_PARTICIPLES.intersection(tags):
        return False
    before = sentence.text[:start].lower().split()[-3:]
    return bool({"been", "being", "be"}.intersection(before)) or not _HAVE.intersection(before)
