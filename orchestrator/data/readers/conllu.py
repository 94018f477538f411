"""A treebank as a corpus: each `# newdoc` with its `# text` lines and GUM's `# meta::summary`."""

import re
from collections.abc import Iterator

from orchestrator.config.data import Reading
from orchestrator.data.records import MAX_RECORD_CHARACTERS, Found, Record, Unit, too_long
from orchestrator.data.streams import Lines
from orchestrator.errors import InputError

_WRITER = re.compile(r"^\([^()]*\)\s*")  # "(human1) "


def read_conllu(unit: Unit, reading: Reading) -> Iterator[Found]:
    lines = Lines(unit.file, reading.encoding)
    place, size, gap, spelled = f"{unit.file}:1", 0, " ", False
    fields: dict[str, str] = {}
    pieces: list[str] = []
    for line in lines:
        if not line.startswith("#"):
            if line.startswith("1\t") and not spelled:
                raise InputError(f"{lines.place}: this sentence has no `# text = …` line. Add it.")
            spelled &= bool(line.strip())
            continue
        key, _, value = (part.strip() for part in line[1:].partition("="))
        if key in ("newdoc", "newdoc id"):
            if pieces:
                yield Record(place, fields | {"document": "".join(pieces)})
            place, fields, pieces, size = lines.place, {"id": value}, [], 0
        elif key in ("newpar", "newpar id"):
            gap = "\n\n"
        elif key == "text":
            pieces += [gap, value]
            gap, spelled = " ", True
            if (size := size + len(value)) > MAX_RECORD_CHARACTERS:
                raise too_long(place)
        elif key.startswith("meta::summary"):
            fields[key.removeprefix("meta::")] = _WRITER.sub("", value)
    if pieces:
        yield Record(place, fields | {"document": "".join(pieces)})
