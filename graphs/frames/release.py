"""Read the XML files of FrameNet 1.7, in its standard split.

NLTK's reader builds an object for every label of every layer. This one takes only what is used.
"""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from graphs.frames.interface import Spans

Split = Literal["train", "validation", "test"]

_HELD_OUT: dict[Split, dict[str, list[str]]] = {
    "validation": {
        "ANC": ["110CYL072"],
        "KBEval": ["MIT"],
        "LUCorpus-v0.3": ["20000415_apw_eng-NEW", "ENRON-pearson-email-25jul02"],
        "Miscellaneous": ["Hijack"],
        "NTI": ["NorthKorea_NuclearOverview", "WMDNews_062606"],
        "PropBank": ["TicketSplitting"],
    },
    "test": {
        "ANC": [
            "110CYL067", "110CYL069", "112C-L013", "IntroHongKong", "StephanopoulosCrimes",
            "WhereToHongKong",
        ],
        "KBEval": ["atm", "Brandeis", "cycorp", "parc", "Stanford", "utd-icsi"],
        "LUCorpus-v0.3": [
            "20000410_nyt-NEW", "AFGP-2002-602187-Trans", "enron-thread-159550",
            "IZ-060316-01-Trans-1", "SNO-525", "sw2025-ms98-a-trans.ascii-1-NEW",
        ],
        "Miscellaneous": ["Hound-Ch14", "SadatAssassination"],
        "NTI": ["NorthKorea_Introduction", "Syria_NuclearOverview"],
        "PropBank": ["AetnaLifeAndCasualty"],
    },
}  # fmt: skip
SPLIT_OF = {
    f"{corpus}__{name}": split
    for split, corpora in _HELD_OUT.items()
    for corpus, names in corpora.items()
    for name in names
}

_NS = "{http://framenet.icsi.berkeley.edu}"
_ASIDE = re.compile(r"<ex>.*?(?:</ex>|$)|<!--.*?(?:-->|$)", re.DOTALL)
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]*>+")


class FrameNetError(Exception):
    """A file of the release or of the index cannot be read. The message says what to do."""


class Role(NamedTuple):
    """A frame element, as its frame defines it."""

    name: str
    definition: str
    core: bool


class Frame(NamedTuple):
    name: str
    definition: str
    roles: list[Role]
    units: list[str]  # such as "give up.v"


class Filler(NamedTuple):
    element: str
    start: int
    end: int
    function: str  # grammatical function, such as Ext, Obj or Dep
    phrase: str  # phrase type, such as NP, PP or VPto


class Annotated(NamedTuple):
    """One target of a sentence, with its frame and its fillers."""

    unit: str
    frame: str
    target: Spans
    fillers: list[Filler]
    finished: bool  # if not, the frame is known and its elements are not


@dataclass(frozen=True)
class Sentence:
    """An annotated sentence. Its spans count characters."""

    text: str
    tokens: list[tuple[int, int, str]]  # with Penn Treebank or BNC tags, in upper case
    annotations: list[Annotated]

    @property
    def key(self) -> str:
        """Return a key that is equal for copies that differ in tokenisation or letter case."""
        return "".join(filter(str.isalnum, self.text.lower()))


def read_frames(release: Path) -> list[Frame]:
    frames = [
        Frame(
            root.attrib["name"],
            _definition(root),
            [
                Role(role.attrib["name"], _definition(role), role.get("coreType") == "Core")
                for role in root.findall(f"{_NS}FE")
            ],
            [unit.attrib["name"] for unit in root.findall(f"{_NS}lexUnit")],
        )
        for root in map(_root, _files(release, "frame"))
    ]
    return sorted(frames)


def read_relations(release: Path) -> Iterator[tuple[str, str, str]]:
    """Yield each relation's type, its general (or earlier, or causing) frame, and the other."""
    for kind in _root(release / "frRelation.xml").findall(f"{_NS}frameRelationType"):
        for pair in kind.findall(f"{_NS}frameRelation"):
            yield kind.attrib["name"], pair.attrib["superFrameName"], pair.attrib["subFrameName"]


def read_documents(release: Path, split: Split) -> list[list[Sentence]]:
    """Read the full-text documents of a split. Training has no copy of a held-out sentence."""
    documents = [
        list(_sentences(_root(file), all_tokens=True))
        for file in _files(release, "fulltext")
        if SPLIT_OF.get(file.stem, "train") == split
    ]
    held_out = held_out_keys(release) if split == "train" else set()
    return [[s for s in sentences if s.key not in held_out] for sentences in documents]


def held_out_keys(release: Path) -> set[str]:
    documents = read_documents(release, "validation") + read_documents(release, "test")
    return {sentence.key for sentences in documents for sentence in sentences}


def read_exemplars(release: Path) -> Iterator[Sentence]:
    """Read the lexical units' sentences, which repeat the full-text ones of every split.

    Only the tokens that open a target are read: the rest would double the time.
    """
    for root in map(_root, _files(release, "lu")):
        yield from _sentences(root, all_tokens=False)


def _files(release: Path, folder: str) -> list[Path]:
    if files := sorted((release / folder).glob("*.xml")):
        return files
    raise FrameNetError(f"{release / folder} has no XML files. Unpack FrameNet 1.7 there again.")


def _root(file: Path) -> Element:
    try:
        return ElementTree.fromstring(file.read_bytes())
    except (OSError, ElementTree.ParseError) as error:
        raise FrameNetError(f"Cannot read {file}: {error}. Unpack FrameNet 1.7 again.") from None


def _definition(node: Element) -> str:
    text = _MARKUP.sub("", _ASIDE.sub(" ", node.findtext(f"{_NS}definition", "")))
    return " ".join((html.unescape(text).strip() or node.attrib["name"]).replace("_", " ").split())


def _sentences(root: Element, *, all_tokens: bool) -> Iterator[Sentence]:
    for sentence in root.iter(f"{_NS}sentence"):
        tagged: list[Element] = []
        annotations = []
        for node in sentence.findall(f"{_NS}annotationSet"):
            layers = {layer.get("name"): layer for layer in node if layer.get("rank", "1") == "1"}
            tagged = tagged or [*layers.get("PENN", ())] or [*layers.get("BNC", ())]
            unit = node.get("luName", root.get("name"))
            frame = node.get("frameName", root.get("frame"))
            target = tuple(label[:2] for label in _labels(layers.get("Target", ())))
            if unit and frame and target:
                finished = node.get("status") != "UNANN"
                annotations.append(Annotated(unit, frame, target, _fillers(layers), finished))
        if not all_tokens:
            starts = {str(annotated.target[0][0]) for annotated in annotations}
            tagged = [label for label in tagged if label.get("start") in starts]
        tokens = [(start, end, tag.upper()) for start, end, tag in _labels(tagged)]
        yield Sentence(sentence.findtext(f"{_NS}text", ""), tokens, annotations)


def _fillers(layers: dict[str | None, Element]) -> list[Filler]:
    functions, phrases = (
        {(start, end): name for start, end, name in _labels(layers.get(layer, ()))}
        for layer in ("GF", "PT")
    )
    return [
        Filler(name, start, end, functions.get((start, end), ""), phrases.get((start, end), ""))
        for start, end, name in _labels(layers.get("FE", ()))
    ]


def _labels(layer: Iterable[Element]) -> list[tuple[int, int, str]]:
    """Read the labels that have a span. An element that is implied but not written has none."""
    located = (label.attrib for label in layer if {"start", "end"} <= label.attrib.keys())
    return sorted({(int(span["start"]), int(span["end"]) + 1, span["name"]) for span in located})
