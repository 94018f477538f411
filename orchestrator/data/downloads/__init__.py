"""Download public models, programs and corpora, once for each machine."""

from orchestrator.data.downloads.conda import (
    SPACY_MODELS,
    SPACY_VERSION,
    conda_prefix,
    install_program,
    lacks_spacy_model,
    made_once,
    spacy_model,
)
