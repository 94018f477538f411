"""How a source's files are to be read, and which split each belongs to."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from orchestrator.corpora import names
from orchestrator.corpora.finding import Listing, find, in_order
from orchestrator.corpora.pairs import paired, with_references
from orchestrator.corpora.readers.delimited import find_header
from orchestrator.corpora.records import Unit
from orchestrator.corpora.source import Source
from orchestrator.corpora.streams import Lines, head
from orchestrator.errors import InputError
from orchestrator.storage.files import File

WHOLE = ""  # the one split of a corpus that names none
_LOOKS = 100  # of more .txt files than this, none is opened to see whether it is a table
_PLAIN = ("lines", "text")
_ONE_EXAMPLE = ("text", "stories")
_SAME_READER = {"jsonl": "json", "tsv": "csv"}
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_URL_LIST = re.compile(r"(?:.*/)?all_(train|val|test)\.txt")
_REFUSED = {
    **dict.fromkeys(names.ARCHIVES, "an archive. Unpack it, and give the folder"),
    **dict.fromkeys(["ods", "xls", "xlsx"], "a workbook. Save the sheet as CSV UTF-8"),
    **dict.fromkeys(["doc", "docx", "pdf", "rtf"], "not plain text. Save its text as .txt"),
}


@dataclass
class Layout:
    splits: dict[str, list[Unit]]
    notes: list[str] = field(default_factory=list)


def lay_out(source: Source) -> Layout:
    listings = [find(path) for path in source.path]
    if source.references:
        return Layout({WHOLE: _referenced(listings, source)})
    if len(listings) == 1 and listings[0].is_folder:
        return _by_split(listings[0].files, source)
    units = []
    # Files of one folder are taken together, for one may hold the references of another.
    for folder, group in groupby(listings, lambda own: not own.is_folder and own.files[0].folder):
        if folder:
            units += _of_files([file for listing in group for file in listing.files], source)
        else:
            units += [unit for listing in group for unit in _of_folder(listing.files, source)]
    if len(units) == 1 and units[0].format == "text" and not source.format:
        note = f"{units[0].file} is read as one text. For one on each line, set data.format: lines."
        return Layout({WHOLE: units}, [note])
    return Layout({WHOLE: units})


def _referenced(listings: list[Listing], source: Source) -> list[Unit]:
    files = [file for listing in listings for file in listing.files]
    found = [find(path) for path in source.references]
    references = [file for listing in found for file in listing.files]
    if table := next((f for f in files if names.suffix(f.name) in names.FORMATS), None):
        raise InputError(f"{table} holds its own summaries. `references` is for plain text.")
    if len(files) == 1 and source.format != "text" and not listings[0].is_folder:
        return [Unit("lines", files[0], tuple(references))]
    units = with_references(files, references)
    return [replace(unit, format="lines") for unit in units] if source.format == "lines" else units


def _of_files(files: list[File], source: Source) -> list[Unit]:
    """Files that were asked for by name: all are read, and their references lie beside them."""
    if refused := next((f for f in files if names.suffix(f.name) in _REFUSED), None):
        raise InputError(f"{refused} is {_REFUSED[names.suffix(refused.name)]}.")
    look = len(files) <= _LOOKS
    formats = {
        file: _format(file, source, look=look or not names.suffix(file.name)) or "text"
        for file in files
    }
    plain = [file for file in files if formats[file] in _PLAIN]
    units = {file: _unit(format, file) for file, format in formats.items() if format not in _PLAIN}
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


def _of_folder(files: list[File], source: Source) -> list[Unit]:
    return _one_format(_candidates(files, source), source)


def _candidates(files: list[File], source: Source) -> list[Unit]:
    """Whatever in a folder could be part of a corpus."""
    units, plain = [], []
    looks: dict[tuple[str, str], str | None] = {}
    wanted = _SAME_READER.get(source.format or "", source.format)
    for file in files:
        ending = names.suffix(file.name)
        format = names.FORMATS.get(ending)
        if not format:
            stem = names.bare(file.name).rpartition("/")[2].lower()
            of_lines = ending not in ("", *names.TEXT_SUFFIXES) and names.role(stem).in_name
            if ending not in ("", *names.TEXT_SUFFIXES) and not of_lines:
                continue
            # BIGPATENT's `data1.gz` and arXiv's `train.txt` are JSON. One file stands for its kind.
            kind = ending, stem if stem in names.SPLITS else ""
            if kind not in looks:
                looks[kind] = _format(file, source, look=not ending or stem in names.SPLITS)
            format = looks[kind] or "text"
        if format in _PLAIN and wanted in (None, *_PLAIN):
            plain.append(file)
        elif wanted in (None, format):
            units.append(Unit(format, file))
    pairs, strays = paired(plain, source.format)
    if strays and not units and all(unit.format == "text" for unit in pairs):
        raise InputError(f"{strays[0]} is the reference of no source. Name the two alike.")
    return _with_vocabulary(units) + pairs


def _format(file: File, source: Source, *, look: bool) -> str | None:
    if source.format:
        return _SAME_READER.get(source.format, source.format)
    if (known := names.FORMATS.get(names.suffix(file.name))) or not look:
        return known
    start = head(file, source.encoding)
    if _JSON.match(start):
        return "json"
    header = find_header(start.split("\n")[:5], source.columns)
    return "csv" if header and header.has_summary else None


def _unit(format: str, file: File) -> Unit:
    return _with_vocabulary([Unit(format, file)])[0]


def _with_vocabulary(units: list[Unit]) -> list[Unit]:
    shard = next((unit.file for unit in units if unit.format == "wikisum"), None)
    if not shard:
        return units
    for folder, depth in ((shard.folder, shard.name.count("/") + 1), (shard.folder.parent(), 0)):
        models = [file for file in folder.files(depth=depth) if file.name.endswith(".model")]
        if len(models) == 1:
            return [
                replace(u, companions=(models[0],)) if u.format == "wikisum" else u for u in units
            ]
    raise InputError(
        f"{shard} is read as ranked WikiSum, which needs its SentencePiece model. Put that one "
        ".model file beside it."
    )


def _one_format(units: list[Unit], source: Source) -> list[Unit]:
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


def _by_split(files: list[File], source: Source) -> Layout:
    units = _candidates(files, source)
    if official := _by_url_lists(files, units, source):
        return Layout(official)
    left = []
    if any(unit.format == "lines" and unit.companions for unit in units):
        left = [unit for unit in units if unit.format == "text"]  # vocabularies and the like
        units = [unit for unit in units if unit.format != "text"]
    labels = [names.label(u.file.name, by_folder_only=u.format in _ONE_EXAMPLE) for u in units]
    named = [label for label in labels if label]
    # One `blood-test.json` among a thousand files does not make a test set.
    if not named or (2 * len(named) < len(units) and len({label.split for label in named}) < 2):
        splits = {WHOLE: units}
    else:
        splits, plainest = {}, _plainest(named, source)
        for unit, label in zip(units, labels, strict=True):
            if label and label.extra == plainest[label.split]:
                splits.setdefault(label.split, []).append(unit)
            else:
                left.append(unit)
    notes = [f"Not read, as part of no split: {_some(left)}."] if left else []
    return Layout({name: _one_format(own, source) for name, own in splits.items()}, notes)


def _plainest(labels: list[names.Label], source: Source) -> dict[str, int]:
    """For each split, the fewest other words in a name: `test_ood` is no part of `test`."""
    by_split = defaultdict(set)
    for label in labels:
        by_split[label.split].add(label)
    for own in by_split.values():
        if len(homes := sorted({label.above or "." for label in own})) > 1:
            raise InputError(
                f"{source.path[0]} holds several corpora: {', '.join(homes[:12])}. Add the one "
                "that you mean to the path."
            )
    return {split: min(label.extra for label in own) for split, own in by_split.items()}


def _by_url_lists(files: list[File], units: list[Unit], source: Source) -> dict[str, list[Unit]]:
    """CNN/DailyMail's splits are lists of addresses, and a story is named by its address's hash."""
    lists = {match[1]: file for file in files if (match := _URL_LIST.fullmatch(file.name))}
    stories = {
        names.bare(unit.file.name).rpartition("/")[2]: unit
        for unit in units
        if lists and unit.format == "stories"
    }
    splits = {}
    for split, file in lists.items() if stories else ():
        urls = (line.strip().encode(errors="replace") for line in Lines(file, source.encoding))
        keys = (hashlib.sha1(url, usedforsecurity=False).hexdigest() for url in urls)
        if found := [stories[key] for key in keys if key in stories]:
            splits[names.SPLITS[split]] = found
    return splits


def _some(units: Sequence[Unit]) -> str:
    more = f" and {len(units) - 3:,} more" if len(units) > 3 else ""
    return ", ".join(unit.file.name for unit in units[:3]) + more
