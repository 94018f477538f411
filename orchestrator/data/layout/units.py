"""Group files into units: choose each file's format, and find the files that it is read with."""

from dataclasses import replace

from orchestrator.config.data import Source
from orchestrator.data.files import file_names
from orchestrator.data.files.listing import Listing, find, sorted_by_name
from orchestrator.data.layout.text_pairs import pair_by_name, pair_with_given_references
from orchestrator.data.readers.detection import configured_format, format_of
from orchestrator.data.records import Unit
from orchestrator.errors import InputError
from orchestrator.store.files import File

_MAX_SNIFFED_FILES = 100  # of more .txt files than this, none is opened to see if it is a table
_PLAIN_FORMATS = ("lines", "text")
_XSUM_SUFFIXES = ("summary", "data")


def units_with_references(listings: list[Listing], source: Source) -> list[Unit]:
    """Make units of plain texts whose references are given by `source.references`."""
    files = [file for listing in listings for file in listing.files]
    references = [file for path in source.references for file in find(path).files]
    if table := next((file for file in files if file_names.has_format_suffix(file.name)), None):
        raise InputError(f"{table} holds its own summaries. `references` is for plain text.")
    if len(files) == 1 and source.format != "text" and not listings[0].is_folder:
        return [Unit("lines", files[0], tuple(references))]
    units = pair_with_given_references(files, references)
    return [replace(unit, format="lines") for unit in units] if source.format == "lines" else units


def units_of_files(files: list[File], source: Source) -> list[Unit]:
    """Make units of files that were asked for by name. Their references may lie beside them."""
    are_few = len(files) <= _MAX_SNIFFED_FILES
    formats = {}
    for file in files:
        sniff = are_few or file_names.suffix(file.name) in ("", *_XSUM_SUFFIXES)
        formats[file] = format_of(file, source, sniff=sniff) or "text"
    units = {
        file: _with_vocabulary([Unit(format, file)])[0]
        for file, format in formats.items()
        if format not in _PLAIN_FORMATS
    }
    if plain := [file for file in files if formats[file] in _PLAIN_FORMATS]:
        beside = [file for file in _references_beside(plain) if file not in formats]
        pairs, strays = pair_by_name(sorted_by_name(plain + beside), source.format)
        units |= {unit.file: unit for unit in pairs}
        if stray := next((file for file in strays if file in formats), None):
            raise InputError(f"{stray} holds references. Give the file of their sources.")
    return [units[file] for file in files if file in units]


def _references_beside(files: list[File]) -> list[File]:
    """List the plain-text references near files that are named like `test.source`."""
    if not any(file_names.role(file.name).in_name for file in files):
        return []
    depth = max(file.name.count("/") for file in files)
    return [
        file
        for file in files[0].folder.files(depth=depth)
        if file_names.role(file.name).is_target and not file_names.has_format_suffix(file.name)
    ]


def units_in_folder(files: list[File], source: Source) -> list[Unit]:
    """Make units of all files in a folder that could be part of a corpus."""
    units, plain = [], []
    formats, wanted = _FolderFormats(source), configured_format(source)
    for file in files:
        if not (format := formats.of(file)):
            continue
        if format in _PLAIN_FORMATS and wanted in (None, *_PLAIN_FORMATS):
            plain.append(file)
        elif wanted in (None, format):
            units.append(Unit(format, file))
    pairs, strays = pair_by_name(plain, source.format)
    if strays and not units and all(unit.format == "text" for unit in pairs):
        raise InputError(f"{strays[0]} is the reference of no source. Name the two alike.")
    return _with_vocabulary(units) + pairs


class _FolderFormats:
    """Detect the formats of a folder's files, and open only the first file of each kind."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.detected: dict[tuple[str, str], str | None] = {}  # by suffix and split name

    def of(self, file: File) -> str | None:
        """Return the file's format, or None if it cannot be part of a corpus."""
        suffix = file_names.suffix(file.name)
        if format := file_names.FORMATS.get(suffix):
            return "columns" if format == "json" and self.source.format == "columns" else format
        if suffix in _XSUM_SUFFIXES and self._detect(file, suffix, "", sniff=True) == "xsum":
            return "xsum"
        stem = file_names.bare(file.name).rpartition("/")[2].lower()
        if suffix not in ("", *file_names.TEXT_SUFFIXES) and not file_names.role(stem).in_name:
            return None
        # BIGPATENT's `data1.gz` and arXiv's `train.txt` are JSON.
        split = stem if stem in file_names.SPLITS else ""
        return self._detect(file, suffix, split, sniff=not suffix or bool(split)) or "text"

    def _detect(self, file: File, suffix: str, split: str, *, sniff: bool) -> str | None:
        if (suffix, split) not in self.detected:
            self.detected[suffix, split] = format_of(file, self.source, sniff=sniff)
        return self.detected[suffix, split]


def _with_vocabulary(units: list[Unit]) -> list[Unit]:
    """Give each WikiSum shard the SentencePiece model that lies beside or above the shards."""
    shard = next((unit.file for unit in units if unit.format == "wikisum"), None)
    if not shard:
        return units
    for folder, depth in ((shard.folder, shard.name.count("/") + 1), (shard.folder.parent(), 0)):
        models = tuple(file for file in folder.files(depth=depth) if file.name.endswith(".model"))
        if len(models) == 1:
            return [
                replace(unit, companions=models) if unit.format == "wikisum" else unit
                for unit in units
            ]
    raise InputError(
        f"{shard} is read as ranked WikiSum, which needs its SentencePiece model. Put that one "
        ".model file beside it."
    )


def check_one_format(units: list[Unit], source: Source) -> None:
    """Refuse a split that has no files, or files of several formats."""
    where = ", ".join(source.path)
    if not units:
        raise InputError(
            f"{where} holds no {source.format or 'corpus'} files. Unpack any archives in it; "
            "docs/corpora.md lists the formats."
        )
    first_names = {unit.format: unit.file.name for unit in reversed(units)}
    if len(first_names) > 1:
        kinds = " and ".join(f"{format} ({name})" for format, name in sorted(first_names.items()))
        raise InputError(f"{where} holds both {kinds}. Set data.format, or give the files.")
