"""Text that crashes or stalls a parser."""

import os
from dataclasses import dataclass

import pytest

from graphs import Annotation
from orchestrator.components.parsers.guarded import GuardedParser
from orchestrator.components.parsers.spec import parser_spec
from orchestrator.errors import InputError


@dataclass(frozen=True)
class Brittle:
    """A stand-in for a ParserSpec and its parser. The fault suite does the same to spaCy itself."""

    name: str = "brittle"

    def load(self):
        return self

    def parse(self, texts):
        if "crash" in texts:
            os._exit(1)
        while "stall" in texts:
            pass
        return [None if text == "refuse" else Annotation.from_words([]) for text in texts]

    def close(self):
        pass


def test_only_the_blocks_that_fail_alone_are_given_up():
    texts = ["a", "crash", "b", "refuse", *["c"] * 40, "stall", "d"]
    parses = GuardedParser(Brittle(), timeout=1).parse(texts)
    failures = {
        text: parse for text, parse in zip(texts, parses, strict=True) if isinstance(parse, str)
    }
    assert failures == {"crash": "crashed", "refuse": "refused", "stall": "timed out"}


def test_a_parser_that_cannot_start_is_an_error_and_not_a_failed_block(tmp_path):
    (tmp_path / "a.conllu").write_text("not a treebank\n")
    with pytest.raises(InputError, match=r"a\.conllu"):
        GuardedParser(parser_spec("conllu", str(tmp_path / "a.conllu"), False), 60).parse(["a"])
