import shutil
import subprocess
import sys

import pytest

from graphs.frames import FrameNet, FrameNetError
from graphs.frames.counts import ANNOTATIONS, TEXT_WEIGHT, count_text, without
from graphs.frames.lexicon import Lexicon
from graphs.frames.release import SPLIT_OF, Annotated, Filler, Sentence, read_documents
from graphs.frames.slots import slot_of
from tests.graphs.frames.tiny_framenet import FRAMES, TEST_SENTENCE


def test_labels_number_the_root_the_frames_and_their_elements(framenet):
    assert [0, *framenet.frame_labels, *framenet.element_labels] == [*range(len(framenet.names))]
    for name, (core, _) in FRAMES.items():
        elements = framenet.elements(framenet.frames[name])
        assert [framenet.names[label] for label in elements] == [*core, "Time"]
        assert [framenet.core[label] for label in elements] == [True] * len(core) + [False]


def test_a_definition_is_plain_text_and_each_frame_defines_its_own_elements(framenet):
    buying, selling = framenet.frames["Buying"], framenet.frames["Selling"]
    assert framenet.definitions[buying] == "The scene of Buying."
    assert framenet.definitions[framenet.elements(selling)[1]] == "The Goods of Selling."
    assert len(set(framenet.definitions)) == len(framenet.names)


def test_the_split_has_the_standard_number_of_documents():
    assert [list(SPLIT_OF.values()).count(split) for split in ("validation", "test")] == [8, 23]


def test_a_test_sentence_is_not_counted_from_a_units_file_or_a_training_document(release, tmp_path):
    copy = shutil.copytree(release, tmp_path / "release")
    shutil.copy(copy / "fulltext/KBEval__parc.xml", copy / "fulltext/ANC__Reprint.xml")
    counts = FrameNet.compile(copy).counts
    assert TEST_SENTENCE in [sentence.text for sentence in read_documents(copy, "test")[0]]
    assert not any("Picturing" in context for context in counts)
    assert counts["valence shut down.v Closing"] == {
        ANNOTATIONS: 1,
        "subject=Agent": 1,
        "object=Venue": 1,
    }


def test_taking_a_document_away_leaves_the_counts_of_the_others(framenet, release):
    north, south = read_documents(release, "train")
    matcher = Lexicon(framenet).matcher
    left = without(framenet.counts, count_text(north, matcher))
    context = "valence sell.v Selling"
    assert left[context] == count_text(south, matcher)[context] != framenet.counts[context]
    assert left[context][ANNOTATIONS] == TEXT_WEIGHT * sum("sold" in s.text for s in south)


@pytest.mark.parametrize(
    ("text", "tag", "layers", "slot"),
    [
        ("It was sold", "VVN", ("Ext", "NP"), "passive subject"),
        ("It has sold", "VVN", ("Ext", "NP"), "subject"),
        ("It has been sold", "VBN", ("Ext", "NP"), "passive subject"),
        ("It sold", "VVD", ("Ext", "NP"), "subject"),
        ("In May they sold", "VVD", ("Dep", "PP"), "marked:in"),
    ],
)
def test_framenets_layers_name_a_slot(text, tag, layers, slot):
    span = text.index("sold"), len(text)
    annotated = Annotated("sell.v", "Selling", (span,), [], True)
    sentence = Sentence(text, [(*span, tag)], [annotated])
    assert slot_of(Filler("Goods", 0, 2, *layers), annotated, sentence) == slot


def test_a_damaged_release_names_the_file(release, tmp_path):
    copy = shutil.copytree(release, tmp_path / "release")
    (copy / "lu/lu1.xml").write_text("<lexUnit>")
    with pytest.raises(FrameNetError, match=r"lu1\.xml.*line 1"):
        FrameNet.compile(copy)


def test_importing_the_package_needs_no_torch_or_spacy():
    code = "import sys, graphs.frames; assert not {'torch', 'spacy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
