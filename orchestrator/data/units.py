"""Which reader takes each file, and which other files it needs."""

import re
from dataclasses import replace

from orchestrator.config.data import Source
from orchestrator.data import names
from orchestrator.data.finding import Listing, find, in_order
from orchestrator.data.pairs import paired, with_references
from orchestrator.data.readers.delimited import find_header
from orchestrator.data.readers.documents import XSUM_HEADING
from orchestrator.data.records import Purpose, Unit
from orchestrator.data.streams import head
from orchestrator.errors import InputError
from orchestrator.store.files import File

_LOOKS = 100  # of more .txt files than this, none is opened to see whether it is a table
_PLAIN = ("lines", "text")
_SAME_READER = {"jsonl": "json", "tsv": "csv"}
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:')
_JSON_TEXTS = re.compile(r'\s*(\[\s*){1,2}(\{\s*"|"([^"\\]|\\.)*+"\s*[,\]])')
_XSUM_SUFFIXES = ("summary", "data")
_REFUSED = {
    **dict.fromkeys(names.ARCHIVES, "an archive. Unpack it, and give the folder"),
    **dict.fromkeys(["ods", "xls", "xlsx"], "a workbook. Save the sheet as CSV UTF-8"),
    **dict.fromkeys(["doc", "docx", "pdf", "rtf"], "not plain text. Save its text as .txt"),
}


def referenced(listings: list[Listing], source: Source) -> list[Unit]:
    files = [file for listing in listings for file in listing.files]
    found = [find(path) for path in source.references]
    references = [file for listing in found for file in listing.files]
    if table := next((f for f in files if names.suffix(f.name) in names.FORMATS), None):
        raise InputError(f"{table} holds its own summaries. `references` is for plain text.")
    if len(files) == 1 and source.format != "text" and not listings[0].is_folder:
        return [Unit("lines", files[0], tuple(references))]
    units = with_references(files, references)
    return [replace(unit, format="lines") for unit in units] if source.format == "lines" else units


def of_files(files: list[File], source: Source) -> list[Unit]:
    """Make units of all files that were asked for by name. Their references lie beside them."""
    look = len(files) <= _LOOKS
    formats = {
        file: format_of(file, source, look=look or names.suffix(file.name) in ("", *_XSUM_SUFFIXES))
        or "text"
        for file in files
    }
    plain = [file for file in files if formats[file] in _PLAIN]
    others = (Unit(format, file) for file, format in formats.items() if format not in _PLAIN)
    units = {unit.file: _with_vocabulary([unit])[0] for unit in others}
    if plain:
        beside = []
        if any(names.role(file.name).in_name for file in plain):
            near = plain[0].folder.files(depth=max(file.name.count("/") for file in plain))
            beside = [f for f in near if f not in formats and _is_reference(f)]
        pairs, strays = paired(in_order(plain + beside), source.format)
        units |= {unit.file: unit for unit in pairs}
        if stray := next((file for file in strays if file in formats), None):
            raise InputError(f"{stray} holds references. Give the file of their sources.")
    return [units[file] for file in files if file in units]


def _is_reference(file: File) -> bool:
    return names.role(file.name).is_target and names.suffix(file.name) not in names.FORMATS


def candidates(files: list[File], source: Source) -> list[Unit]:
    """List whatever in a folder could be part of a corpus."""
    units, plain = [], []
    looks: dict[tuple[str, str], str | None] = {}
    wanted = _SAME_READER.get(source.format or "", source.format)
    for file in files:
        ending = names.suffix(file.name)
        format = names.FORMATS.get(ending)
        if format == "json" and wanted == "columns":
            format = wanted
        if ending in _XSUM_SUFFIXES:
            if (kind := (ending, "")) not in looks:
                looks[kind] = format_of(file, source, look=True)
            format = "xsum" if looks[kind] == "xsum" else None
        if not format:
            stem = names.bare(file.name).rpartition("/")[2].lower()
            of_lines = ending not in ("", *names.TEXT_SUFFIXES) and names.role(stem).in_name
            if ending not in ("", *names.TEXT_SUFFIXES) and not of_lines:
                continue
            # BIGPATENT's `data1.gz` and arXiv's `train.txt` are JSON. One file stands for its kind.
            kind = ending, stem if stem in names.SPLITS else ""
            if kind not in looks:
                looks[kind] = format_of(file, source, look=not ending or stem in names.SPLITS)
            format = looks[kind] or "text"
        if format in _PLAIN and wanted in (None, *_PLAIN):
            plain.append(file)
        elif wanted in (None, format):
            units.append(Unit(format, file))
    pairs, strays = paired(plain, source.format)
    if strays and not units and all(unit.format == "text" for unit in pairs):
        raise InputError(f"{strays[0]} is the reference of no source. Name the two alike.")
    return _with_vocabulary(units) + pairs


def format_of(
    file: File, source: Source, *, look: bool = True, purpose: Purpose = "corpus"
) -> str | None:
    """Choose the reader by the settings, the name or the first lines. None for plain text."""
    if refusal := _REFUSED.get(names.suffix(file.name)):
        raise InputError(f"{file} is {refusal}.")
    if source.format:
        return _SAME_READER.get(source.format, source.format)
    if (known := names.FORMATS.get(names.suffix(file.name))) or not look:
        return known
    start = head(file, source.encoding)
    if _JSON.match(start) or (purpose != "corpus" and _JSON_TEXTS.match(start)):
        return "json"
    if XSUM_HEADING.match(start):
        return "xsum"
    header = find_header(start.split("\n")[:5], source.columns, purpose)
    return "csv" if header and header.certain else None


def _with_vocabulary(units: list[Unit]) -> list[Unit]:
    shard = next((unit.file for unit in units if unit.format == "wikisum"), None)
    if not shard:
        return units
    for folder, depth in ((shard.folder, shard.name.count("/") + 1), (shard.folder.parent(), 0)):
        models = [file for file in folder.files(depth=depth) if file.name.endswith(".model")]
        if len(models) == 1:
            model = tuple(models)
            return [replace(u, companions=model) if u.format == "wikisum" else u for u in units]
    raise InputError(
        f"{shard} is read as ranked WikiSum, which needs its SentencePiece model. Put that one "
        ".model file beside it."
    )


def one_format(units: list[Unit], source: Source) -> list[Unit]:
    where = ", ".join(source.path)
    if not units:
        raise InputError(
            f"{where} holds no {source.format or 'corpus'} files. Unpack any archives in it; "
            "docs/corpora.md lists the formats."
        )
    samples = {unit.format: unit.file.name for unit in reversed(units)}
    if len(samples) > 1:
        kinds = " and ".join(f"{format} ({name})" for format, name in sorted(samples.items()))
        raise InputError(f"{where} holds both {kinds}. Set data.format, or give the files.")
    return units
