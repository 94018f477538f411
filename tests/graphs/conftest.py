from itertools import count

import pytest

from graphs import ParserSettings, load_parser, parse_documents
from graphs.parsers import corenlp_process
from orchestrator.data.downloads import spacy_model
from tests.graphs import treebanks


@pytest.fixture(scope="session")
def spacy_parser():
    return load_parser(ParserSettings("spacy", spacy_model("en_core_web_sm")))


@pytest.fixture(scope="session")
def parse(spacy_parser):
    """A function from texts to their documents, by spaCy."""
    return lambda *texts: parse_documents(spacy_parser, texts)


@pytest.fixture(scope="module")
def short_lived_jvms():
    """Start JVMs sooner, without the optimising compiler and with their whole heap at once."""
    options = ["-XX:TieredStopAtLevel=1", "-XX:InitialRAMPercentage=50"]  # -Xmx still caps it
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(corenlp_process, "_JVM_OPTIONS", [*corenlp_process._JVM_OPTIONS, *options])
        yield


@pytest.fixture
def gold(tmp_path):
    """A function from a document's gold trees to the document."""
    numbers = count()
    return lambda *sentences: treebanks.read(tmp_path / f"{next(numbers)}.conllu", *sentences)
