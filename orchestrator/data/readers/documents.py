"""Read files that hold one example each: plain text, a CNN/DailyMail story, or a page of XSum."""

import re
from collections.abc import Iterator

from orchestrator.config.data import Reading
from orchestrator.data.files.file_names import bare, pairing_name
from orchestrator.data.files.streams import read_whole
from orchestrator.data.records import BadRow, Note, ReaderItem, Record, Unit
from orchestrator.store.files import File

XSUM_HEADING = re.compile(r"^\[(?:SN|XSUM)\]([A-Z-]+)\[(?:SN|XSUM)\]$", re.MULTILINE)
# The BBC's buttons, which were crawled with its articles.
_XSUM_BUTTONS = {
    "", "Copy this link", "Email", "Facebook", "LinkedIn", "Linkedin", "Messenger", "Pinterest",
    "Share this with", "These are external links and will open in a new window", "Twitter",
    "WhatsApp",
}  # fmt: skip
_HIGHLIGHT = re.compile(r"^[ \t]*@highlight[ \t]*$", re.MULTILINE | re.IGNORECASE)
_SENTENCE_END = tuple(".!?'\"`’”)")


def read_text(unit: Unit, reading: Reading) -> Iterator[ReaderItem]:
    source, *summaries = (_read_trimmed(file, reading) for file in unit.files)
    if "".join([source, *summaries]).strip():
        fields = {"source": source, "summaries": summaries}
        yield Record(str(unit.file), _id_fields(unit.file) | fields)
    else:
        yield _empty_file_note(unit.file)


def read_summary(unit: Unit, reading: Reading) -> Iterator[ReaderItem]:
    yield Record(
        str(unit.file), _id_fields(unit.file) | {"summary": _read_trimmed(unit.file, reading)}
    )


def read_story(unit: Unit, reading: Reading) -> Iterator[ReaderItem]:
    """Read a story. Like See et al. (2017), add full stops to its highlights, for ROUGE-Lsum."""
    text = _read_trimmed(unit.file, reading)
    article, *blocks = _HIGHLIGHT.split(text)
    highlights = filter(None, (" ".join(block.split()) for block in blocks))
    summary = " ".join(line if line.endswith(_SENTENCE_END) else f"{line}." for line in highlights)
    fields = {"id": bare(unit.file.name).rpartition("/")[2], "source": article, "summary": summary}
    yield Record(str(unit.file), fields) if text.strip() else _empty_file_note(unit.file)


def read_xsum(unit: Unit, reading: Reading) -> Iterator[ReaderItem]:
    _, *parts = XSUM_HEADING.split(_read_trimmed(unit.file, reading))
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    if "RESTBODY" not in sections:
        yield BadRow(f"{unit.file} lacks XSum's section RESTBODY. Copy or download it again.")
        return
    body = [line for line in sections["RESTBODY"].split("\n") if line not in _XSUM_BUTTONS]
    fields = {
        "id": unit.file.name.rpartition("/")[2].partition(".")[0],
        "source": "\n".join(body),
        "summary": sections.get("FIRST-SENTENCE") or sections.get("INTRODUCTION"),
    }
    yield Record(str(unit.file), fields)


def _id_fields(file: File) -> dict[str, str]:
    """Give the file's name as the id, and a looser form of it for pairing with other files."""
    return {"id": bare(file.name), "fname": pairing_name(file.name)}


def _empty_file_note(file: File) -> Note:
    return Note(f"{file} is empty, so it is no example.")


def _read_trimmed(file: File, reading: Reading) -> str:
    lines = read_whole(file, reading.encoding).split("\n")
    return "\n".join(line.rstrip() for line in lines)
