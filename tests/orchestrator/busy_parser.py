"""spaCy's guarded process on a machine that kills it, for the texts that a file names.

Each line of $BUSY is a word. The process dies on any text that has it, and crosses out one line
that begins with `once`.
"""

import os
from pathlib import Path

from orchestrator.components.parsers.guarded import _serve
from orchestrator.machine.processes import block_torch_import


def serve(*arguments):
    block_torch_import()
    from graphs.parsers.spacy import SpacyParser

    parse, file = SpacyParser.parse, Path(os.environ["BUSY"])

    def or_die(parser, texts):
        lines = file.read_text().splitlines()
        for line in lines:
            if line.removeprefix("once ") in " ".join(texts):
                if line.startswith("once "):
                    lines.remove(line)
                file.write_text("\n".join(lines))
                os._exit(1)
        return parse(parser, texts)

    SpacyParser.parse = or_die
    _serve(*arguments)
