"""Files of plain text, each source with the files of its references."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from orchestrator.corpora import names
from orchestrator.corpora.records import Unit
from orchestrator.errors import InputError
from orchestrator.storage.files import File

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

    found = [(f, role) for f, role in zip(files, roles, strict=True) if not role.is_target]
    if clash := next((key for key in references if sources[key] > 1), None):
        rivals = " and ".join(str(file) for file, role in found if role.key == clash)
        raise InputError(
            f"{rivals} could both be the sources of {references[clash][0]}. Give one as the "
            "split's path, and that file as its references."
        )
    pairs_beside = Counter(key.rpartition("/")[0] for key in references)
    units = []
    for file, role in found:
        own = tuple(references.get(role.key, ()))
        alone = bool(own) and pairs_beside[role.key.rpartition("/")[0]] == 1
        by_lines = role.in_name and (alone or _of_lines(file, role))
        units.append(Unit(format or ("lines" if by_lines else "text"), file, own))
    if references:
        return units, strays
    # With no pair in sight, `title.txt` is a text like any other, and `test.target` is not.
    texts = [file for file in strays if not _of_lines(file, names.role(file.name))]
    kept = {unit.file: unit for unit in units} | {f: Unit(format or "text", f) for f in texts}
    return [kept[file] for file in files if file in kept], [f for f in strays if f not in kept]


def with_references(files: Sequence[File], references: Sequence[File]) -> list[Unit]:
    """Pair each text with the references of the same name, wherever they lie."""
    by_name = defaultdict(list)
    wanted = {names.role(file.name).key for file in files}
    for reference in references:
        key = names.role(reference.name).key
        by_name[key if key in wanted else _LAST_NUMBER.sub("", key)].append(reference)
    if stray := min(by_name.keys() - wanted, default=None):
        raise InputError(f"{by_name[stray][0]} is the reference of no source. Name the two alike.")
    return [Unit("text", file, tuple(by_name[names.role(file.name).key])) for file in files]


def _of_lines(file: File, role: names.Role) -> bool:
    ending = names.suffix(file.name)
    of_a_split = any(word in names.SPLITS for word in role.key.rpartition("/")[2].split())
    return role.in_name and (of_a_split or ending not in ("", *names.TEXT_SUFFIXES))
