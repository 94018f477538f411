"""One example in each file: plain text, or a CNN/DailyMail story."""

import re
from collections.abc import Iterator

from orchestrator.corpora.names import bare
from orchestrator.corpora.records import MAX_RECORD_CHARACTERS, Found, Record, Unit, too_long
from orchestrator.corpora.source import Reading
from orchestrator.corpora.streams import checked_start, open_text, undecodable
from orchestrator.storage.files import File

_HIGHLIGHT = re.compile(r"^[ \t]*@highlight[ \t]*$", re.MULTILINE | re.IGNORECASE)
_SENTENCE_END = tuple(".!?'\"`’”)")


def read_text(unit: Unit, reading: Reading) -> Iterator[Found]:
    files = (unit.file, *unit.companions)
    texts = [_whole(file, reading) for file in files]
    faults = (undecodable(file, 1, text) for file, text in zip(files, texts, strict=True))
    fields = {"id": bare(unit.file.name), "source": texts[0], "summaries": texts[1:]}
    if any(text.strip() for text in texts):
        yield next(filter(None, faults), None) or Record(str(unit.file), fields)


def read_story(unit: Unit, reading: Reading) -> Iterator[Found]:
    """Highlights have no full stops. Like See et al. (2017) we add them, for ROUGE-Lsum."""
    text = _whole(unit.file, reading)
    article, *blocks = _HIGHLIGHT.split(text)
    highlights = filter(None, (" ".join(block.split()) for block in blocks))
    summary = " ".join(h if h.endswith(_SENTENCE_END) else f"{h}." for h in highlights)
    fields = {"id": bare(unit.file.name).rpartition("/")[2], "source": article, "summary": summary}
    if text.strip():
        yield undecodable(unit.file, 1, text) or Record(str(unit.file), fields)


def _whole(file: File, reading: Reading) -> str:
    with open_text(file, reading.encoding) as stream:
        parts: list[str] = []
        while part := stream.read(1 << 16):
            parts.append(part)
            if len(parts) << 16 > MAX_RECORD_CHARACTERS + (1 << 16):
                raise too_long(str(file))
    lines = checked_start(file, "".join(parts)).split("\n")
    return "\n".join(line.rstrip() for line in lines)
