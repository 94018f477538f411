"""Collect a component's source files and compute their cache key, without running them."""

import ast
import os
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import nets
from orchestrator.components.user_code.loading import UserCode
from orchestrator.config.paths import module_file
from orchestrator.errors import InputError
from orchestrator.store.fingerprints import fingerprint

MAX_BYTES = 20_000_000  # they travel with every job, and stay with every model
_NEVER_LOCAL = {*sys.stdlib_module_names, "graphs", "nets", "orchestrator"}
_FLAGS = {"higher_is_better", "needs_parse", "needs_references", "neural"}
# Importing one of these has no side effect that could change a result.
_INERT = {*sys.stdlib_module_names, "graphs", "nets", "numpy", "torch"}
# Code that uses one of these can reach a definition without naming it.
_REFLECTION = {"globals", "vars", "eval", "exec", "modules", "__subclasses__", "__globals__"}


def find_code(reference: str, key: str) -> UserCode:
    """Read `file.py:Name` or `package.module:Name`, and the user's files that it imports."""
    module, _, name = reference.rpartition(":")
    entry = Path(module).absolute() if module.endswith(".py") else _installed(module)
    if not entry.is_file():
        raise InputError(f"{entry} does not exist. The path is relative to the file that names it.")
    if not name.isidentifier() or "." in entry.stem:
        raise InputError(
            f"{reference} is not of the form file.py:Name, with one dot in the file's name."
        )
    closure = _ImportClosure(entry)
    root = Path(os.path.commonpath([*closure.folders, *(file.parent for file in closure.files)]))
    if root / "__init__.py" in closure.files:
        root = root.parent

    def relative(file: Path) -> str:
        return file.relative_to(root).as_posix()

    files = {relative(file): content for file, content in sorted(closure.files.items())}
    sources = {
        relative(file): relevant_source(
            tree, name if file == entry and not closure.imports_entry else None
        )
        for file, tree in closure.trees.items()
    }
    digest = fingerprint(
        name, {file: sources.get(file) or content.hex() for file, content in files.items()}
    )
    imports = {top: (folder / top).relative_to(root).parts for top, folder in closure.homes.items()}
    lines = [node.lineno for node in closure.trees[entry].body if getattr(node, "name", "") == name]
    line = max(lines, default=1)
    return UserCode(key, name, relative(entry), line, str(root), files, imports, digest)


def _installed(module: str) -> Path:
    """Find the file of a dotted module name, among installed packages or in the current folder."""
    top, *_ = parts = module.split(".")
    if top in _NEVER_LOCAL or not all(map(str.isidentifier, parts)):
        raise InputError(f"{module} is not a module of your own. Give file.py:Name.")
    spec = find_spec(top)
    locations = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    for folder in *(Path(location).parent for location in locations), Path.cwd():
        if file := module_file(folder, parts):
            return file
    raise InputError(f"there is no module {module}, beside the experiment file or installed.")


class _ImportClosure:
    """A file, the modules near it that it imports, and their `DATA_FILES`."""

    def __init__(self, entry: Path) -> None:
        self.entry = entry
        self.imports_entry = False  # if so, another file may use any part of the entry file
        self.files: dict[Path, bytes] = {}
        self.trees: dict[Path, ast.Module] = {}
        self.homes: dict[str, Path] = {}  # the folder that holds each top-level import
        self.folders: set[Path] = set()  # every folder that an import is resolved from
        waiting = [entry]
        while waiting:
            if (file := waiting.pop()) not in self.trees:
                imported = list(self._imports(file, self._parse(file)))
                self.imports_entry |= entry in imported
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
        """Yield the user's files that a module imports."""
        for node in ast.walk(tree):
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            module = getattr(node, "module", None) or ""
            level = getattr(node, "level", 0)  # the leading dots of a relative import
            for alias in node.names:
                parts = f"{module}.{alias.name}".strip(".").split(".")
                if 0 < level < len(file.parents):
                    folder = file.parents[level - 1]
                    self.folders.add(folder)
                    yield from _modules(folder.parent, [folder.name, *parts])
                elif home := self._home(parts):
                    self.folders.add(self.homes.setdefault(parts[0], home))
                    yield from _modules(home, parts)

    def _home(self, parts: list[str]) -> Path | None:
        """Find the folder from which an absolute import would reach a file of the user's."""
        if (top := parts[0]) in _NEVER_LOCAL:
            return None
        near = self.entry.parent
        root = next(
            parent for parent in self.entry.parents if not (parent / "__init__.py").exists()
        )
        folders = [parent.parent for parent in self.entry.parents if parent.name == top]
        if root.name not in ("site-packages", "dist-packages"):
            folders.append(root)
        # Within a package, `import spacy` means the library even beside a spacy.py.
        spec = None if near == root else find_spec(top)
        if not spec or near in Path(spec.origin or "").parents:
            folders.append(near)
        return next((folder for folder in folders if _modules(folder, parts)), None)


def _modules(folder: Path, parts: list[str]) -> list[Path]:
    """List the files that importing a dotted name from a folder runs, its packages' included."""
    files = (module_file(folder, parts[:depth]) for depth in range(1, len(parts) + 1))
    return [file for file in files if file]


def relevant_source(tree: ast.Module, name: str | None) -> str:
    """Write out a module without its comments and layout, and without what `name` never reaches.

    So a builder and a metric can share a file, and an edit to one leaves the other's key alone.
    Only a statement that does nothing but define a name is ever left out, and without `name`,
    none is.
    """
    defined = {statement: _defined(statement) for statement in tree.body}
    kept: set[ast.stmt] = set()
    reached = {name}
    while added := [
        statement
        for statement, names in defined.items()
        if statement not in kept and (not names or names & reached)
    ]:
        kept.update(added)
        nodes = [node for statement in added for node in ast.walk(statement)]
        reached |= {getattr(node, "id", None) or getattr(node, "attr", "") for node in nodes}
    keep_all = name is None or reached & _REFLECTION
    return "\n".join(
        ast.unparse(statement) for statement in tree.body if keep_all or statement in kept
    )


def _defined(statement: ast.stmt) -> set[str]:
    """List the names that a statement defines, or none if it may do anything else."""
    match statement:
        case ast.FunctionDef(decorator_list=[]) | ast.ClassDef(decorator_list=[], bases=[]):
            return {statement.name}
        case ast.ClassDef(decorator_list=[], bases=[ast.Name(base)]) if base in nets.__all__:
            return {statement.name}
        case ast.Assign([ast.Name(name)], ast.Constant()):
            return {name}
        case ast.Assign([ast.Attribute(ast.Name(name), flag)], ast.Constant()) if flag in _FLAGS:
            return {name}
        case ast.Import(names) | ast.ImportFrom(_, names, 0):
            modules = [getattr(statement, "module", alias.name) for alias in names]
            if all(module.partition(".")[0] in _INERT for module in modules):
                return {(alias.asname or alias.name).partition(".")[0] for alias in names} - {"*"}
    return set()
