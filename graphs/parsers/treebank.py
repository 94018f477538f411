"""Read CoNLL-U files as documents, with their text, trees and coreference."""

import gzip
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import conllu
from conllu.exceptions import ParseException

from graphs.annotation import Annotation, ChainSpan
from graphs.parsers.cleaning import PARAGRAPH_BREAK, word_spans
from graphs.parsers.dialects import LabelCounts, to_universal
from graphs.parsers.interface import ParserError
from graphs.parsers.mentions import MentionReader
from graphs.tree import Word, link, top_down

_AS_WRITTEN = dict.fromkeys(("feats", "deps"), lambda line, column: line[column])


@dataclass(frozen=True)
class TreebankDocument:
    text: str  # rebuilt from the tokens, `SpaceAfter=No` and `# newpar`
    annotation: Annotation
    is_converted: bool  # whether the file has other tags or relations than the annotation
    is_corefud: bool  # whether the file writes its chains, if any, as CorefUD does


def read_treebank(path: Path) -> Iterator[TreebankDocument]:
    """Yield the file's documents in turn, in UD v2. Each `# newdoc` starts one."""
    labels = LabelCounts()
    for document in _documents(path):
        labels.add(document.annotation)
        yield document
    if problem := labels.problem():
        raise ParserError(
            f"{path}: {problem}. Convert the file to Universal Dependencies, or give the plain "
            "text and set graph.parser to spacy."
        )


def _documents(path: Path) -> Iterator[TreebankDocument]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    mentions = MentionReader()
    builder, number = _Builder(f"{path.name}:0", mentions), 0
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            for sentence in conllu.parse_incr(file, field_parsers=_AS_WRITTEN):
                if builder.words and sentence.metadata.keys() & {"newdoc", "newdoc id"}:
                    yield builder.document()
                    builder = _Builder(f"{path.name}:{number}", mentions)
                builder.add(sentence)
                number += 1
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise ParserError(f"{path}: {error.strerror}. Give a CoNLL-U file.") from error
    except (OSError, EOFError, ParseException, ValueError) as error:
        raise ParserError(
            f"{path}, near sentence {number + 1}: {str(error).rstrip('.')}. "
            "The file must be CoNLL-U in UTF-8, with a tree for every sentence."
        ) from error
    if builder.words:
        yield builder.document()


class _Builder:
    """Collects one document's sentences, and rebuilds its text from their tokens."""

    def __init__(self, name: str, mentions: MentionReader) -> None:
        self.words: list[Word] = []
        self._name, self._mentions = name, mentions
        self._xpos: list[str] = []
        self._pieces: list[str] = []
        self._length = 0
        self._spans: list[ChainSpan] = []

    def add(self, sentence: conllu.TokenList) -> None:
        if any(len(token) != 10 for token in sentence):
            raise ValueError("a line lacks some of the ten columns")
        if self.words and sentence.metadata.keys() & {"newpar", "newpar id"}:
            self._write(PARAGRAPH_BREAK)
        first = len(self.words)
        number = self.words[-1].sentence + 1 if self.words else 0
        rows = [token for token in sentence if isinstance(token["id"], int)]
        words = [
            Word(
                index=first + i,
                start=start,
                end=end,
                form=row["form"],
                lemma=row["lemma"],
                tag=row["upos"],
                features=row["feats"].strip("_"),
                entity=_named_entity(row),
                relation=row["deprel"],
                sentence=number,
            )
            for i, (row, (start, end)) in enumerate(zip(rows, self._spell(sentence), strict=True))
        ]
        if any(row["head"] not in range(len(rows) + 1) for row in rows):
            raise ValueError("a word's head is missing or outside the sentence")
        link(words, (row["head"] - 1 for row in rows))
        if len(top_down(words)) != len(words):
            raise ValueError("the heads form a cycle")
        self.words += words
        self._xpos += [row["xpos"] or "_" for row in rows]
        self._spans += self._mentions.read(sentence, first, self._name)

    def document(self) -> TreebankDocument:
        text = "".join(self._pieces).rstrip()
        is_converted = to_universal(self.words, self._xpos)
        annotation = Annotation.from_words(self.words, self._spans)
        return TreebankDocument(text, annotation, is_converted, self._mentions.is_corefud)

    def _write(self, piece: str) -> None:
        self._pieces.append(piece)
        self._length += len(piece)

    def _spell(self, sentence: conllu.TokenList) -> list[tuple[int, int]]:
        """Add the sentence to the text, and return the span of each of its words."""
        spans = []
        tokens = (token for token in sentence if not _is_empty_node(token))
        for token in tokens:
            forms = [token["form"]]
            if isinstance(token["id"], tuple):
                first, _, last = token["id"]
                forms = [word["form"] for word in islice(tokens, last - first + 1)]
            spans += word_spans(token["form"], self._length, forms)
            joined = (token["misc"] or {}).get("SpaceAfter") == "No"
            self._write(token["form"] if joined else token["form"] + " ")
        return spans


def _is_empty_node(token: conllu.Token) -> bool:
    return isinstance(token["id"], tuple) and token["id"][1] == "."


def _named_entity(token: conllu.Token) -> str:
    misc = token["misc"] or {}
    label = misc.get("NER") or misc.get("ner") or "O"
    return "" if label == "O" else label.rpartition("-")[2]
