"""Pair plain-text files of sources with the files of their references, by name."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from orchestrator.data.files import file_names
from orchestrator.data.files.file_names import Role
from orchestrator.data.records import Unit
from orchestrator.errors import InputError
from orchestrator.store.files import File

_REFERENCE_NUMBER = re.compile(r" ?(\d+|\b[a-z])$")  # the 0 of `ref0`, or the A of `001.A`


def pair_by_name(files: Sequence[File], format: str | None) -> tuple[list[Unit], list[File]]:
    """Pair the files into units, and list the strays: references that belong to no source.

    A pair holds an example on each line if its names are those of a split, or if it is alone in
    its folder. Otherwise each file is one text.
    """
    roles = {file: file_names.role(file.name) for file in files}
    sources = [file for file in files if not roles[file].is_target]
    targets = [file for file in files if roles[file].is_target]
    references, strays = _references_by_key(sources, targets, roles)
    _check_one_source_each(sources, references, roles)

    pairs_by_folder = Counter(key.rpartition("/")[0] for key in references)
    all_name_splits = all(key.rpartition("/")[2] in file_names.SPLITS for key in references)
    units = []
    for file in sources:
        role = roles[file]
        companions = tuple(references.get(role.key, ()))
        by_lines = _is_named_like_lines(file, role)
        if companions:
            is_only_pair = pairs_by_folder[role.key.rpartition("/")[0]] == 1
            by_lines = by_lines or all_name_splits or (role.in_name and is_only_pair)
        if len(companions) > 1:
            _check_one_kind(file, companions)
        units.append(Unit(format or ("lines" if by_lines else "text"), file, companions))
    if references:
        return units, strays

    # With no pair in sight, `title.txt` is a text like any other, and `test.target` is not.
    by_file = {unit.file: unit for unit in units}
    for file in strays:
        if not _is_named_like_lines(file, roles[file]):
            by_file[file] = Unit(format or "text", file)
    units = [by_file[file] for file in files if file in by_file]
    return units, [file for file in strays if file not in by_file]


def _references_by_key(
    sources: list[File], targets: list[File], roles: dict[File, Role]
) -> tuple[dict[str, list[File]], list[File]]:
    """File each reference under its source's key, in three ever looser passes. List the strays."""
    source_keys = {roles[file].key for file in sources}
    references: dict[str, list[File]] = defaultdict(list)

    # The same name, or that name with a number: `test.src` and `test.ref0`.
    unmatched = []
    for file in targets:
        key = roles[file].key
        if key not in source_keys:
            key = _REFERENCE_NUMBER.sub("", key)
        if key in source_keys:
            references[key].append(file)
        else:
            unmatched.append(file)

    # The same name except for processing: `test.src.tok` and `test.tgt.tagged`.
    # Of rival sources, one with a role in its name wins over one without, such as `test.txt`.
    unpaired_keys: dict[str, str] = {}
    for file in sorted(sources, key=lambda file: not roles[file].in_name):
        if (key := roles[file].key) not in references:
            unpaired_keys.setdefault(file_names.unprocessed(key), key)
    strays = []
    for file in unmatched:
        source_key = unpaired_keys.pop(file_names.unprocessed(roles[file].key), None)
        if source_key is None:
            strays.append(file)
        else:
            references[source_key].append(file)

    # The same name in the next folder: `news/7.txt` and `summaries/7.txt`.
    partners = _sources_in_sibling_folders(sources, strays)
    for reference, source in partners.items():
        references[roles[source].key].append(reference)
    return references, [file for file in strays if file not in partners]


def _check_one_source_each(
    sources: list[File], references: dict[str, list[File]], roles: dict[File, Role]
) -> None:
    source_counts = Counter(roles[file].key for file in sources)
    if clash := next((key for key in references if source_counts[key] > 1), None):
        rivals = " and ".join(str(file) for file in sources if roles[file].key == clash)
        raise InputError(
            f"{rivals} could both be the sources of {references[clash][0]}. Give one as the "
            "split's path, and that file as its references."
        )


def pair_with_given_references(files: Sequence[File], references: Sequence[File]) -> list[Unit]:
    """Pair each text with the references that are named like it, wherever they lie."""
    keys = _source_keys([file.name for file in files], {file: file.name for file in references})
    if stray := next((file for file in references if file not in keys), None):
        raise InputError(f"{stray} is the reference of no source. Name the two alike.")
    by_source = defaultdict(list)
    for reference, key in keys.items():
        by_source[key].append(reference)
    return [Unit("text", file, tuple(by_source[file_names.role(file.name).key])) for file in files]


def _source_keys(source_paths: Sequence[str], reference_paths: dict[File, str]) -> dict[File, str]:
    """Find the key of each reference's source, by the reference's path, folder or file name."""
    keys = [file_names.role(path).key for path in source_paths]
    unprocessed = {key: file_names.unprocessed(key) for key in keys}
    counts = Counter(unprocessed[key] for key in keys)
    key_by_spelling = {short: key for key, short in unprocessed.items() if counts[short] == 1}
    key_by_spelling |= {key: key for key in keys}

    def match(part_of: Callable[[str], str]) -> dict[File, str]:
        matches = {}
        for file, path in reference_paths.items():
            spelling = file_names.role(part_of(path)).key
            if spelling not in key_by_spelling:
                spelling = _REFERENCE_NUMBER.sub("", spelling)
            if spelling in key_by_spelling:
                matches[file] = key_by_spelling[spelling]
        return matches

    by_path = match(lambda path: path)
    if len(by_path) == len(reference_paths):
        return by_path
    by_folder = match(lambda path: path.rpartition("/")[0])
    by_name = match(lambda path: path.rpartition("/")[2])
    if len(by_folder) == len(by_name) == len(reference_paths) and by_folder != by_name:
        file = next(file for file in reference_paths if by_folder[file] != by_name[file])
        raise InputError(
            f"{file} could belong to the source that is named like its folder, or like itself. "
            "Put the references in one folder, named as in 7.A.txt and 7.B.txt for 7.txt."
        )
    return max(by_path, by_folder, by_name, key=len)


def _sources_in_sibling_folders(
    sources: Sequence[File], strays: Sequence[File]
) -> dict[File, File]:
    """Find the source of `summaries/7.txt` in a folder beside it, whatever that is called."""
    by_folder: dict[str, dict[File, str]] = defaultdict(dict)  # each with its path in that folder
    for file in strays:
        parts = file.name.split("/")
        for depth, part in enumerate(parts[:-1], start=1):
            if file_names.role(f"{part}/").is_target:
                by_folder["/".join(parts[:depth])][file] = "/".join(parts[depth:])
                break
    if not by_folder:
        return {}
    subfolders = _index_by_subfolder(sources)
    partners: dict[File, File] = {}
    for folder, references in by_folder.items():
        parent = "".join(folder.rpartition("/")[:2])
        siblings = subfolders[parent]
        matches = {}
        for sibling, files in siblings.items():
            keys = _source_keys(list(files), references)
            if 2 * len(keys) > len(references):
                matches[sibling] = keys
        if len(matches) > 1:
            raise InputError(
                f"{' and '.join(parent + sibling for sibling in matches)} could both hold the "
                f"sources of {folder}. Give one as the split's path, and that as its `references`."
            )
        for sibling, keys in matches.items():
            by_key = {file_names.role(path).key: file for path, file in siblings[sibling].items()}
            partners |= {reference: by_key[key] for reference, key in keys.items()}
    return partners


def _index_by_subfolder(files: Sequence[File]) -> dict[str, dict[str, dict[str, File]]]:
    """Index each file under every folder above it, as `index[parent][subfolder][rest of path]`."""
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
    kinds = {file_names.target_kind(file.name): file.name for file in references}
    if len(kinds) > 1:
        rivals = " or ".join(f"{name} ({kind})" for kind, name in kinds.items())
        raise InputError(
            f"The references of {source} could be {rivals}. Give the sources as the split's path, "
            "and name its `references`."
        )


def _is_named_like_lines(file: File, role: Role) -> bool:
    """Tell whether a name, such as `test_src.txt` or `news.source`, means an example per line."""
    names_split = any(word in file_names.SPLITS for word in role.key.rpartition("/")[2].split())
    has_text_suffix = file_names.suffix(file.name) in ("", *file_names.TEXT_SUFFIXES)
    return role.in_name and (names_split or not has_text_suffix)
