"""Detect a file's format from the settings, its name or its first lines."""

import re

from orchestrator.config.data import Source
from orchestrator.data.files import file_names
from orchestrator.data.files.streams import head
from orchestrator.data.readers.delimited import find_header
from orchestrator.data.readers.documents import XSUM_HEADING
from orchestrator.data.records import Purpose
from orchestrator.errors import InputError
from orchestrator.store.files import File

_FORMAT_ALIASES = {"jsonl": "json", "tsv": "csv"}
_JSON_OBJECTS = re.compile(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:')
_JSON_TEXTS = re.compile(r'\s*(\[\s*){1,2}(\{\s*"|"([^"\\]|\\.)*+"\s*[,\]])')
_REFUSED_SUFFIXES = {
    **dict.fromkeys(file_names.ARCHIVES, "an archive. Unpack it, and give the folder"),
    **dict.fromkeys(["ods", "xls", "xlsx"], "a workbook. Save the sheet as CSV UTF-8"),
    **dict.fromkeys(["doc", "docx", "pdf", "rtf"], "not plain text. Save its text as .txt"),
}


def configured_format(source: Source) -> str | None:
    """Name the reader that `data.format` asks for, if it is set."""
    return _FORMAT_ALIASES.get(source.format, source.format) if source.format else None


def format_of(
    file: File, source: Source, *, sniff: bool = True, purpose: Purpose = "corpus"
) -> str | None:
    """Name the file's reader, or return None for plain text. `sniff` allows opening the file."""
    suffix = file_names.suffix(file.name)
    if refusal := _REFUSED_SUFFIXES.get(suffix):
        raise InputError(f"{file} is {refusal}.")
    format = configured_format(source) or file_names.FORMATS.get(suffix)
    if format or not sniff:
        return format
    start = head(file, source.encoding)
    if _JSON_OBJECTS.match(start) or (purpose != "corpus" and _JSON_TEXTS.match(start)):
        return "json"
    if XSUM_HEADING.match(start):
        return "xsum"
    header = find_header(start.split("\n")[:5], source.columns, purpose)
    return "csv" if header and header.is_certain else None
