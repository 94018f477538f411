"""How much of a reference survives BERT's tokenizer, by our joining and by transformers'."""

from pathlib import Path
from statistics import fmean

from benchmarks import Tables
from nets.data.tokenizer import Tokenizer
from orchestrator.components.backbones import find_backbone
from orchestrator.config.data import Source
from orchestrator.data.predictions.summary_files import read_references

MODEL = "google-bert/bert-base-cased"
CORPORA = ("neus", "scitldr")


def measure(data: Path) -> Tables:
    with find_backbone(MODEL, download=True).reading() as folder:
        subwords = Tokenizer(folder)
    rows = {}
    for corpus in CORPORA:
        references = read_references(Source(path=[str(data / corpus)])).rows
        texts = [" ".join(row.example.summaries[0].split()) for row in references]
        pairs = [(text, subwords.target(text).tolist()) for text in texts]
        rows[corpus] = {
            "bassline": 100 * fmean(subwords.text(ids) == text for text, ids in pairs),
            "transformers": 100 * fmean(subwords.tokenizer.decode(i) == text for text, i in pairs),
        }
    return {"references that come back exactly (%)": rows}
