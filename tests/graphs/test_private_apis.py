"""Each undocumented API of spaCy and Stanza that `graphs` relies on.

A failure here means that the library has changed, and names the module that must follow it.
"""

import dataclasses
import inspect

import pytest
from stanza.models.coref.config import Config
from stanza.models.coref.model import CorefModel
from stanza.pipeline.coref_processor import CorefProcessor


def parameters(function):
    return list(inspect.signature(function).parameters)


@pytest.mark.parametrize(("name", "labels"), [("parser", {"ROOT", "dep"}), ("ner", set())])
def test_spacys_transitions_can_be_taken_one_at_a_time(spacy_parser, name, labels):
    """For graphs/parsers/spacy_cpu.py."""
    nlp = spacy_parser._nlp
    component, docs = nlp.get_pipe(name), [nlp.get_pipe("tok2vec")(nlp.make_doc("Ada won it."))]
    assert component.cfg["beam_width"] == 1
    assert component.moves.get_doc_labels(docs[0]) == labels
    scorer, states = component.model.predict(docs), component.moves.init_batch(docs)
    assert component.transition_states(states, scorer.predict(states)) == states  # unfinished
    scorer.clear_memory()


def test_stanzas_coreference_processor_keeps_its_model_as_an_attribute():
    """For graphs/parsers/stanza_coref.py."""
    assert "self._model.run(" in inspect.getsource(CorefProcessor.process)


def test_stanzas_coreference_gets_its_subword_states_from_bertify():
    """For graphs/parsers/stanza_coref.py, which overrides that method."""
    assert parameters(CorefModel._bertify) == ["self", "doc"]
    assert "self._bertify(doc)" in inspect.getsource(CorefModel.run)


def test_stanza_splits_a_document_into_windows_of_subwords():
    """For graphs/parsers/stanza_coref.py."""
    from stanza.models.coref.bert import get_subwords_batches

    assert parameters(CorefModel.build_doc) == ["self", "doc"]
    assert parameters(get_subwords_batches) == ["doc", "config", "tok"]


def test_stanzas_coreference_config_names_its_transformer_and_device():
    """For graphs/parsers/stanza.py and graphs/parsers/stanza_coref.py."""
    assert {"bert_model", "device"} <= {field.name for field in dataclasses.fields(Config)}


def test_stanza_loads_a_transformer_by_name_and_has_a_default_folder():
    """For graphs/parsers/stanza.py."""
    from stanza.models.common.bert_embedding import load_bert
    from stanza.resources.common import DEFAULT_MODEL_DIR

    inspect.signature(load_bert).bind("a/name")
    assert isinstance(DEFAULT_MODEL_DIR, str)
