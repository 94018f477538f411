"""Files of plain text, each source with the files of its references."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from orchestrator.data import names
from orchestrator.data.records import Unit
from orchestrator.errors import InputError
from orchestrator.store.files import File

_LAST_NUMBER = re.compile(r" ?(\d+|\b[a-z])$")  # of `ref0`, or the letter of `001.A`


def paired(files: Sequence[File], format: str | None) -> tuple[list[Unit], list[File]]:
    """Pair the files into units, and list the references that belong to no source.

    A pair holds an example on each line if its names are those of a split, or if it is alone in
    its folder. Otherwise each file is one text.
    """
    roles = [names.role(file.name) for file in files]
    sources = Counter(role.key for role in roles if not role.is_target)
    references: dict[str, list[File]] = defaultdict(list)
    strays: list[File] = []
    for file, role in zip(files, roles, strict=True):
        if role.is_target:
            key = role.key if role.key in sources else _LAST_NUMBER.sub("", role.key)
            (references[key] if key in sources else strays).append(file)

    bare_sources = {names.unprocessed(key): key for key in sources.keys() - references.keys()}
    unpaired, strays = strays, []
    for file in unpaired:
        partner = bare_sources.pop(names.unprocessed(names.role(file.name).key), None)
        (strays if partner is None else references[partner]).append(file)

    source_files = [file for file, role in zip(files, roles, strict=True) if not role.is_target]
    for reference, source in _in_sister_folders(source_files, strays).items():
        references[names.role(source.name).key].append(reference)
    placed = {file for own in references.values() for file in own}
    strays = [file for file in strays if file not in placed]

    found = [(f, role) for f, role in zip(files, roles, strict=True) if not role.is_target]
    if clash := next((key for key in references if sources[key] > 1), None):
        rivals = " and ".join(str(file) for file, role in found if role.key == clash)
        raise InputError(
            f"{rivals} could both be the sources of {references[clash][0]}. Give one as the "
            "split's path, and that file as its references."
        )
    pairs_beside = Counter(key.rpartition("/")[0] for key in references)
    of_splits = all(key.rpartition("/")[2] in names.SPLITS for key in references)
    units = []
    for file, role in found:
        own = tuple(references.get(role.key, ()))
        alone = bool(own) and pairs_beside[role.key.rpartition("/")[0]] == 1
        by_lines = (role.in_name and (alone or _of_lines(file, role))) or (own and of_splits)
        if len(own) > 1:
            _check_one_kind(file, own)
        units.append(Unit(format or ("lines" if by_lines else "text"), file, own))
    if references:
        return units, strays
    # With no pair in sight, `title.txt` is a text like any other, and `test.target` is not.
    texts = [file for file in strays if not _of_lines(file, names.role(file.name))]
    kept = {unit.file: unit for unit in units} | {f: Unit(format or "text", f) for f in texts}
    return [kept[file] for file in files if file in kept], [f for f in strays if f not in kept]


def with_references(files: Sequence[File], references: Sequence[File]) -> list[Unit]:
    """Pair each text with the references that are named like it, wherever they lie."""
    keys = _source_keys([file.name for file in files], {file: file.name for file in references})
    if stray := next((file for file in references if file not in keys), None):
        raise InputError(f"{stray} is the reference of no source. Name the two alike.")
    by_source = defaultdict(list)
    for reference, key in keys.items():
        by_source[key].append(reference)
    return [Unit("text", file, tuple(by_source[names.role(file.name).key])) for file in files]


def _source_keys(sources: Sequence[str], references: dict[File, str]) -> dict[File, str]:
    """Find the key of each reference's source: by its path, its folder's or its bare name."""
    keys = [names.role(name).key for name in sources]
    bare_keys = Counter(map(names.unprocessed, keys))
    known = {names.unprocessed(key): key for key in keys if bare_keys[names.unprocessed(key)] == 1}
    known |= {key: key for key in keys}

    def matched(part_of: Callable[[str], str]) -> dict[File, str]:
        own_keys = {file: names.role(part_of(name)).key for file, name in references.items()}
        return {
            file: known[spelling]
            for file, key in own_keys.items()
            if (spelling := key if key in known else _LAST_NUMBER.sub("", key)) in known
        }

    if len(by_path := matched(str)) == len(references):
        return by_path
    by_folder = matched(lambda name: name.rpartition("/")[0])
    by_name = matched(lambda name: name.rpartition("/")[2])
    if len(by_folder) == len(by_name) == len(references) and by_folder != by_name:
        file = next(file for file in references if by_folder[file] != by_name[file])
        raise InputError(
            f"{file} could belong to the source that is named like its folder, or like itself. "
            "Put the references in one folder, named as in 7.A.txt and 7.B.txt for 7.txt."
        )
    return max(by_path, by_folder, by_name, key=len)


def _in_sister_folders(sources: Sequence[File], strays: Sequence[File]) -> dict[File, File]:
    """Find the sources of `summaries/7.txt` in a folder beside it, whatever that is called."""
    by_folder: dict[str, dict[File, str]] = defaultdict(dict)
    for file in strays:
        parts = file.name.split("/")
        depths = [n for n, part in enumerate(parts[:-1], 1) if names.role(f"{part}/").is_target]
        if depths:
            by_folder["/".join(parts[: depths[0]])][file] = "/".join(parts[depths[0] :])
    subfolders = _by_subfolder(sources if by_folder else [])
    partners: dict[File, File] = {}
    for folder, references in by_folder.items():
        parent = "".join(folder.rpartition("/")[:2])
        sisters = subfolders[parent]
        matches = {
            sister: keys
            for sister, files in sisters.items()
            if 2 * len(keys := _source_keys(list(files), references)) > len(references)
        }
        if len(matches) > 1:
            raise InputError(
                f"{' and '.join(parent + sister for sister in matches)} could both hold the "
                f"sources of {folder}. Give one as the split's path, and that as its `references`."
            )
        for sister, keys in matches.items():
            by_key = {names.role(name).key: file for name, file in sisters[sister].items()}
            partners |= {reference: by_key[key] for reference, key in keys.items()}
    return partners


def _by_subfolder(files: Sequence[File]) -> dict[str, dict[str, dict[str, File]]]:
    """Index each file under every folder above it: by subfolder, then by its path within that."""
    index: dict[str, dict[str, dict[str, File]]] = defaultdict(lambda: defaultdict(dict))
    for file in files:
        parent, name = "", file.name
        while "/" in name:
            subfolder, _, name = name.partition("/")
            index[parent][subfolder][name] = file
            parent += f"{subfolder}/"
    return index


def _check_one_kind(source: File, references: Sequence[File]) -> None:
    """Refuse to take titles, or a system's output, for further references beside summaries."""
    kinds = {names.target_kind(file.name): file.name for file in references}
    if len(kinds) > 1:
        rivals = " or ".join(f"{name} ({kind})" for kind, name in kinds.items())
        raise InputError(
            f"The references of {source} could be {rivals}. Give the sources as the split's path, "
            "and name its `references`."
        )


def _of_lines(file: File, role: names.Role) -> bool:
    ending = names.suffix(file.name)
    of_a_split = any(word in names.SPLITS for word in role.key.rpartition("/")[2].split())
    return role.in_name and (of_a_split or ending not in ("", *names.TEXT_SUFFIXES))
