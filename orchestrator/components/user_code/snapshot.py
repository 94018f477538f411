"""Collecting a component's files, without running any of them."""

import ast
import os
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from orchestrator.components.user_code.digest import relevant_source
from orchestrator.components.user_code.loading import UserCode
from orchestrator.config.paths import module_file
from orchestrator.errors import InputError
from orchestrator.store.fingerprints import fingerprint

MAX_BYTES = 20_000_000  # they travel with every job, and stay with every model
_NEVER_LOCAL = {*sys.stdlib_module_names, "graphs", "nets", "orchestrator"}


def find_code(reference: str, key: str) -> UserCode:
    """Read `file.py:Name` or `package.module:Name`, and the user's files that it imports."""
    place, _, name = reference.rpartition(":")
    entry = Path(place).absolute() if place.endswith(".py") else _installed(place)
    if not entry.is_file():
        raise InputError(f"{entry} does not exist. The path is relative to the file that names it.")
    if not name.isidentifier() or "." in entry.stem:
        raise InputError(
            f"{reference} is not of the form file.py:Name, with one dot in the file's name."
        )
    found = _Closure(entry)
    root = Path(os.path.commonpath([*found.folders, *(file.parent for file in found.files)]))
    root = root.parent if root / "__init__.py" in found.files else root
    files = {file.relative_to(root).as_posix(): own for file, own in sorted(found.files.items())}
    sources = {
        file.relative_to(root).as_posix(): relevant_source(
            tree, name if file == entry and not found.reentered else None
        )
        for file, tree in found.trees.items()
    }
    digest = fingerprint(
        name, {file: sources.get(file) or own.hex() for file, own in files.items()}
    )
    imports = {top: (folder / top).relative_to(root).parts for top, folder in found.homes.items()}
    lines = [own.lineno for own in found.trees[entry].body if getattr(own, "name", "") == name]
    place = entry.relative_to(root).as_posix()
    return UserCode(key, name, place, max(lines, default=1), str(root), files, imports, digest)


def _installed(module: str) -> Path:
    top, *_ = parts = module.split(".")
    if top in _NEVER_LOCAL or not all(map(str.isidentifier, parts)):
        raise InputError(f"{module} is not a module of your own. Give file.py:Name.")
    spec = find_spec(top)
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    for folder in *(Path(place).parent for place in places), Path.cwd():
        if file := module_file(folder, parts):
            return file
    raise InputError(f"there is no module {module}, beside the experiment file or installed.")


class _Closure:
    """A file, the modules near it that it imports, and their `DATA_FILES`."""

    def __init__(self, entry: Path) -> None:
        self.entry, self.reentered = entry, False
        self.files: dict[Path, bytes] = {}
        self.trees: dict[Path, ast.Module] = {}
        self.homes: dict[str, Path] = {}  # the folder that holds each top-level import
        self.folders: set[Path] = set()  # all that an import starts from
        waiting = [entry]
        while waiting:
            if (file := waiting.pop()) not in self.trees:
                imported = list(self._imports(file, self._parse(file)))
                self.reentered |= entry in imported
                waiting += imported

    def _read(self, file: Path) -> bytes:
        if sum(map(len, self.files.values())) + file.stat().st_size > MAX_BYTES:
            raise InputError(
                f"{file} takes the component past {MAX_BYTES // 10**6} MB. Keep large files where "
                "every node sees them, and open them by their full path."
            )
        return self.files.setdefault(file, file.read_bytes())

    def _parse(self, file: Path) -> ast.Module:
        try:
            tree = self.trees[file] = ast.parse(self._read(file))
        except SyntaxError as error:
            raise InputError(f"{file}:{error.lineno}: SyntaxError: {error.msg}.") from None
        for node in tree.body:
            if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "DATA_FILES":
                for item in getattr(node.value, "elts", [node.value]):
                    data = Path(os.path.normpath(file.parent / str(getattr(item, "value", ""))))
                    if not data.is_file() or file.parent not in data.parents:
                        raise InputError(
                            f"{file}:{node.lineno}: DATA_FILES lists the quoted names of files in "
                            f"this file's folder or below it, and {ast.unparse(item)} is none."
                        )
                    self._read(data)
        return tree

    def _imports(self, file: Path, tree: ast.Module) -> Iterator[Path]:
        for node in ast.walk(tree):
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                parts = f"{getattr(node, 'module', None) or ''}.{alias.name}".strip(".").split(".")
                if 0 < (level := getattr(node, "level", 0)) < len(file.parents):
                    self.folders.add(folder := file.parents[level - 1])
                    yield from _modules(folder.parent, [folder.name, *parts])
                elif home := self._home(parts):
                    self.folders.add(self.homes.setdefault(parts[0], home))
                    yield from _modules(home, parts)

    def _home(self, parts: list[str]) -> Path | None:
        """Find the folder from which an absolute import would reach a file of the user's."""
        if (top := parts[0]) in _NEVER_LOCAL:
            return None
        near = self.entry.parent
        root = next(own for own in self.entry.parents if not (own / "__init__.py").exists())
        folders = [own.parent for own in self.entry.parents if own.name == top]
        if root.name not in ("site-packages", "dist-packages"):
            folders.append(root)
        # Within a package, `import spacy` means the library even beside a spacy.py.
        spec = None if near == root else find_spec(top)
        if not spec or near in Path(spec.origin or "").parents:
            folders.append(near)
        return next((folder for folder in folders if _modules(folder, parts)), None)


def _modules(folder: Path, parts: list[str]) -> list[Path]:
    found = (module_file(folder, parts[:depth]) for depth in range(1, len(parts) + 1))
    return [file for file in found if file]
