"""Read a treebank as a corpus: each `# newdoc`, its `# text` lines and GUM's `# meta::summary`."""

import re
from collections.abc import Iterator

from orchestrator.config.data import Reading
from orchestrator.data.files.streams import Lines
from orchestrator.data.records import MAX_RECORD_CHARACTERS, ReaderItem, Record, Unit, too_long
from orchestrator.errors import InputError

_WRITER = re.compile(r"^\([^()]*\)\s*")  # "(human1) "


def read_conllu(unit: Unit, reading: Reading) -> Iterator[ReaderItem]:
    lines = Lines(unit.file, reading.encoding)
    location = f"{unit.file}:1"
    fields: dict[str, str] = {}
    pieces: list[str] = []
    size, separator = 0, " "
    has_text = False  # whether the current sentence has had its `# text` line
    for line in lines:
        if not line.startswith("#"):
            if line.startswith("1\t") and not has_text:
                raise InputError(
                    f"{lines.location}: this sentence has no `# text = …` line. Add it."
                )
            if not line.strip():
                has_text = False
            continue
        key, _, value = (part.strip() for part in line[1:].partition("="))
        if key in ("newdoc", "newdoc id"):
            if pieces:
                yield Record(location, fields | {"document": "".join(pieces)})
            location, fields, pieces, size = lines.location, {"id": value}, [], 0
        elif key in ("newpar", "newpar id"):
            separator = "\n\n"
        elif key == "text":
            pieces += [separator, value]
            separator, has_text = " ", True
            size += len(value)
            if size > MAX_RECORD_CHARACTERS:
                raise too_long(location)
        elif key.startswith("meta::summary"):
            fields[key.removeprefix("meta::")] = _WRITER.sub("", value)
    if pieces:
        yield Record(location, fields | {"document": "".join(pieces)})
