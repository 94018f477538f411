"""What the benchmarks read: corpora, the parsers, and RoBERTa's subwords."""

import gzip
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from graphs import Document, Parser, ParserSettings, load_parser
from graphs.parsers.treebank import read_treebank
from orchestrator.components.parsers.corenlp_download import fetch_corenlp, find_java
from orchestrator.data.downloads import spacy_model


class Source(NamedTuple):
    """A cluster as the model reads it: the arguments of `build_graph` and `align`."""

    documents: list[Document]
    offsets: list[np.ndarray]
    starts: list[int]


def gum_documents(data: Path) -> list[Document]:
    """Read GUM's development documents, with their gold trees and chains."""
    path = (data / "gum" / "en_gum-ud-dev.conllu.gz").resolve(strict=True)
    return [Document(d.text, [(0, d.annotation)], len(d.text)) for d in read_treebank(path)]


def records(data: Path, corpus: str, split: str) -> Iterator[dict[str, Any]]:
    with gzip.open(data / corpus / f"{split}.jsonl.gz", "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def clusters(data: Path, corpus: str, split: str) -> list[list[str]]:
    return [record["documents"] for record in records(data, corpus, split)]


@cache
def spacy_parser() -> Parser:
    return load_parser(ParserSettings("spacy", spacy_model("en_core_web_sm")))


def corenlp_parser(*, coreference: bool) -> Parser:
    folder = str(fetch_corenlp())
    return load_parser(ParserSettings("corenlp", folder, coreference, java=find_java()))


@cache
def subwords(text: str) -> np.ndarray:
    encoding = _tokenizer().encode(text, add_special_tokens=False)
    return np.array(encoding.offsets, np.int64).reshape(-1, 2)


def first_subwords(documents: Sequence[Document], count: int) -> Source:
    source = Source([], [], [])
    position = 0
    for document in documents:
        kept = subwords(document.text)[: count - position]
        source.documents.append(replace(document, cut=int(kept[:, 1].max(initial=0))))
        source.offsets.append(kept)
        source.starts.append(position)
        position += len(kept)
    return source


@cache
def _tokenizer() -> Tokenizer:
    return Tokenizer.from_file(hf_hub_download("FacebookAI/roberta-base", "tokenizer.json"))
