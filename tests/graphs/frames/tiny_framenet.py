"""An invented FrameNet in the layout of release 1.7, about the made-up news of `tests.tiny`."""

import random
import re
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

from orchestrator.data.downloads import spacy_model
from tests import tiny

_NS = "http://framenet.icsi.berkeley.edu"

# Each frame's core elements, then its lexical units. All have Time as well.
FRAMES = {
    "Business": (["Firm"], ["bakery.n", "shipyard.n", "railway.n"]),
    "Buying": (["Buyer", "Goods"], ["buy.v"]),
    "Closing": (["Agent", "Venue"], ["close.v", "open.v", "shut down.v"]),
    "Mending": (["Agent", "Item"], ["repair.v", "paint.v"]),
    "Nearness": (["Figure"], ["close.a"]),
    "Picturing": (["Artist", "Scene"], ["paint.v"]),
    "Selling": (["Seller", "Goods"], ["sell.v"]),
    "Structure": (["Building"], ["bridge.n", "library.n", "harbour wall.n"]),
    "Trade": (["Goods"], ["trade.n"]),
}
RELATIONS = [
    ("Perspective_on", "Trade", "Buying"),
    ("Perspective_on", "Trade", "Selling"),
    ("Using", "Selling", "Business"),
]
VERBS = {
    "opened": ("open.v", "Closing"),
    "closed": ("close.v", "Closing"),
    "sold": ("sell.v", "Selling"),
    "bought": ("buy.v", "Buying"),
    "repaired": ("repair.v", "Mending"),
    "painted": ("paint.v", "Mending"),
}
# Held out, and the only evidence for its reading of the verb. The unit's file repeats it.
TEST_SENTENCE = "The orchestra painted a sunset ."


def write_framenet(nltk_data):
    """Writes `corpora/framenet_v17` under the folder that NLTK_DATA is to name, and returns it."""
    release = nltk_data / "corpora" / "framenet_v17"
    for name, (core, units) in FRAMES.items():
        frame = _defined(Element("frame", name=name), f"The scene of <fen>{name}</fen>.")
        for element in [*core, "Time"]:
            kind = "Core" if element in core else "Peripheral"
            node = SubElement(frame, "FE", name=element, coreType=kind)
            _defined(node, f"The <fen>{element}</fen> of {name}.")
        for unit in units:
            SubElement(frame, "lexUnit", name=unit)
        _save(frame, release / "frame" / f"{name}.xml")

    relations = Element("frameRelations")
    for kind, general, specific in RELATIONS:
        group = SubElement(relations, "frameRelationType", name=kind)
        SubElement(group, "frameRelation", superFrameName=general, subFrameName=specific)
    _save(relations, release / "frRelation.xml")

    rng = random.Random(0)
    sunset = TEST_SENTENCE, [_verb("paint.v", "Picturing", "The orchestra", "painted", "a sunset")]
    documents = {"ANC__North": 12, "ANC__South": 12, "KBEval__MIT": 6, "KBEval__parc": 6}
    for name, size in documents.items():
        document = Element("fullTextAnnotation")
        for text, annotations in [_news(rng) for _ in range(size)] + [sunset] * ("parc" in name):
            _sentence(document, text, annotations, named=True)
        _save(document, release / "fulltext" / f"{name}.xml")

    shut = _verb("shut down.v", "Closing", "A bank", "shut down", "its branch")
    for number, (text, [annotation]) in enumerate(
        [sunset, ("A bank shut down its branch", [shut])]
    ):
        unit = Element("lexUnit", name=annotation[0], frame=annotation[1])
        _sentence(SubElement(unit, "subCorpus"), text, [annotation], named=False)
        _save(unit, release / "lu" / f"lu{number}.xml")
    return release


def use_framenet(folder, monkeypatch):
    """Makes it the FrameNet that bassline finds, with a cache of its own that has spaCy's model."""
    model = Path(spacy_model("en_core_web_sm"))
    write_framenet(folder)
    (folder / "cache").mkdir()
    (folder / "cache" / model.name).symlink_to(model)
    monkeypatch.setenv("NLTK_DATA", str(folder))
    monkeypatch.setenv("BASSLINE_CACHE", str(folder / "cache"))


def _verb(unit, frame, who, did, what):
    agent, patient = FRAMES[frame][0]
    return unit, frame, did, [(agent, who, "Ext", "NP"), (patient, what, "Obj", "NP")]


def _news(rng):
    who, did, what, when = map(rng.choice, (tiny.WHO, tiny.DID, tiny.WHAT, tiny.WHEN))
    text = f"{who} {did} {what} {when} ."
    annotations = [_verb(*VERBS[did], who, did, what)]
    annotations[0][3].append(("Time", when, "Dep", "NP" if when.startswith("last") else "PP"))
    for frame in ("Business", "Structure"):
        [element], units = FRAMES[frame]
        nouns = [unit[:-2] for unit in units if unit[:-2] in text]
        annotations += [(f"{noun}.n", frame, noun, [(element, noun, "", "")]) for noun in nouns]
    return text, annotations


def _sentence(parent, text, annotations, *, named):
    def label(layer, name, phrase):
        start = text.index(phrase)
        SubElement(layer, "label", name=name, start=str(start), end=str(start + len(phrase) - 1))

    sentence = SubElement(parent, "sentence")
    SubElement(sentence, "text").text = text
    tags = SubElement(SubElement(sentence, "annotationSet", status="UNANN"), "layer", name="PENN")
    for word in re.finditer(r"\S+", text):
        tag = "VVD" if word[0] in VERBS else "NN"
        SubElement(tags, "label", name=tag, start=str(word.start()), end=str(word.end() - 1))
    for unit, frame, target, fillers in annotations:
        names = {"luName": unit, "frameName": frame} if named else {}
        node = SubElement(sentence, "annotationSet", names, status="MANUAL")
        layers = [SubElement(node, "layer", name=n, rank="1") for n in ("FE", "GF", "PT", "Target")]
        for word in target.split():
            label(layers[3], "Target", word)
        for element, phrase, *syntax in fillers:
            for layer, name in zip(layers, [element, *syntax], strict=False):
                if name:
                    label(layer, name, phrase)
        SubElement(layers[0], "label", name="Time", itype="INI")


def _defined(node, text):
    example = "<ex>They <t>did</t> <fex name='Time'>then</fex>.</ex>"
    SubElement(node, "definition").text = f"<def-root>{text}\n{example}</def-root>"
    return node


def _save(root, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    root.set("xmlns", _NS)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
