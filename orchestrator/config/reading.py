"""Read YAML files and command-line overrides into flat settings, each with its file and line.

Values stay literal text until the schema says what they are, so that `007` can be a name, `no` a
name or a switch, and `1e-4` a number.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from orchestrator.config.keys import Key
from orchestrator.config.setting import Setting
from orchestrator.config.stored import Migration, resolve_stored_copy
from orchestrator.errors import InputError

COMMAND_LINE = "command line"
MAX_BYTES = 1 << 20
MAX_DEPTH = 32
MAX_VALUES = 50_000

# Below these the user chooses the names, so a dot is part of a name.
USER_NAMED_SECTIONS = {
    ("sweep", "variants"),
    ("data", "tests"),
    ("evaluate", "predictions"),
    ("evaluate", "systems"),
    ("evaluate", "published"),
}


def read_file(path: Path, migrate: Migration) -> list[Setting]:
    """Read a file's settings. Its default name and those of its bases come first."""
    bases: dict[Path, list[Setting]] = {}
    settings = _read_with_bases(path, (), bases, migrate)
    name = path.stem
    base_names = [_experiment_name(base, bases[base]) for base in bases]
    if name in base_names:  # as when `long/study.yaml` extends `study.yaml`
        name = re.sub(r"[^\w.-]+", "-", f"{path.resolve().parent.name}-{name}").strip(".-")
    return [Setting(("name",), name, str(path), path.parent), *settings]


def _experiment_name(path: Path, settings: list[Setting]) -> Any:
    return next((setting.value for setting in settings if setting.key == ("name",)), path.stem)


def _read_with_bases(
    path: Path, extended_by: tuple[Path, ...], bases: dict[Path, list[Setting]], migrate: Migration
) -> list[Setting]:
    """Read a file and those that it extends. `bases` caches them, so that each is read once."""
    root = _parse_yaml(_read_text(path), str(path))
    if not isinstance(root, yaml.MappingNode):
        raise InputError(
            f"{path}: an experiment file is a list of `key: value` lines, starting with `name:`."
        )
    settings = list(_Flattener(str(path), path.parent.absolute()).settings((), root))
    chain = (*extended_by, path.resolve())
    inherited: list[Setting] = []
    for base, origin in _extended_files(path, settings):
        _check_base(base, chain, origin)
        location = base.parent.resolve() / base.name
        if location not in bases:
            bases[location] = _read_with_bases(base, chain, bases, migrate)
        # A name is not inherited, or two experiments would share a folder.
        inherited += [setting for setting in bases[location] if setting.key != ("name",)]
        if len(inherited) > MAX_VALUES:
            raise InputError(f"{origin}: extends brings in over {MAX_VALUES:,} values.")
    settings = resolve_stored_copy(path, settings, migrate)
    # `provenance` is what a run adds to its copy of the file, which can be run again as it is.
    settings = [setting for setting in settings if setting.key[0] not in ("extends", "provenance")]
    return _first_and_last(inherited) + settings


def _extended_files(path: Path, settings: list[Setting]) -> Iterator[tuple[Path, str]]:
    """Yield each file that `extends` names, with the line that names it."""
    for setting in settings:
        if setting.key == ("extends",) and setting.value is not None:
            names = setting.value if isinstance(setting.value, list) else [setting.value]
            for name in names:
                base = os.path.normpath(path.parent / Path(str(name)).expanduser())
                yield Path(base), setting.origin


def _check_base(base: Path, chain: tuple[Path, ...], origin: str) -> None:
    if not base.is_file():
        raise InputError(
            f"{origin}: extends {base}, which is not a file. The path is relative to this file."
        )
    if base.resolve() in chain or len(chain) > MAX_DEPTH:
        names = " → ".join(file.name for file in (*chain, base))
        raise InputError(
            f"{origin}: extends goes round in a cycle, or over {MAX_DEPTH} deep: {names}."
        )


def _first_and_last(settings: list[Setting]) -> list[Setting]:
    """Keep the first and last copies of a line that is inherited through several bases.

    The first fixes the order of variants and axes, and the last overrides what lies between.
    """
    first: dict[int, int] = {}
    last: dict[int, int] = {}
    for index, setting in enumerate(settings):
        first.setdefault(id(setting), index)
        last[id(setting)] = index
    return [settings[index] for index in sorted({*first.values(), *last.values()})]


def read_override(argument: str) -> list[Setting]:
    """Read `key=value`. The value is YAML only if it is a list, a mapping, quoted or null."""
    name, equals, text = argument.partition("=")
    if not equals or not name.strip():
        raise InputError(f"{COMMAND_LINE}: {argument!r} is not of the form key=value.")
    key, text = tuple(name.strip().split(".")), text.strip()
    if text.startswith(("[", "{", '"', "'")) or text in ("", "null"):
        node = _parse_yaml(text or "null", COMMAND_LINE)
        return list(_Flattener(COMMAND_LINE, Path.cwd()).settings(key, node))
    return [Setting(key, text, COMMAND_LINE, Path.cwd())]


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(
                f"{path}: an experiment file may hold 1 MiB at most. Is this the corpus?"
            )
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot read the experiment file: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}:{line}: this is not UTF-8 text. Save the file as UTF-8."
        ) from None


def _parse_yaml(text: str, name: str) -> Any:
    """Parse YAML into nodes, which keep their literal text and their line numbers."""
    try:
        depth = 0  # checked first, since `compose` recurses
        for event in yaml.parse(text, yaml.SafeLoader):
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            if depth > MAX_DEPTH:
                raise InputError(f"{name}: nested more than {MAX_DEPTH} deep.")
        return yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = f"{error.problem} ({error.context})" if error.context else str(error.problem)
        if "'\\t'" in problem:
            problem = "a tab. YAML takes spaces only"
        elif no_break_space := re.search(r"(^ *|:)\xa0", text, re.MULTILINE):
            line = text.count("\n", 0, no_break_space.end()) + 1
            problem = "a no-break space. Type a plain one in its place"
        raise InputError(f"{name}:{line}: not valid YAML: {problem}.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{name}: not valid YAML: {str(error).splitlines()[0]}.") from None


class _Flattener:
    """Turn a YAML tree into one `Setting` per leaf, with limits on what aliases expand to."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.folder, self.visited = name, folder, 0

    def settings(
        self, key: Key, node: yaml.Node, key_node: yaml.Node | None = None, depth: int = 0
    ) -> Iterator[Setting]:
        self._check_size(node, depth)
        if not isinstance(node, yaml.MappingNode) or (key and not node.value):
            # A variant's name with nothing after it declares the variant, where `null` removes it.
            is_bare_variant = key[:-1] == ("sweep", "variants") and node.value == ""
            value = {} if is_bare_variant else self._value(node, depth)
            yield Setting(key, value, self._origin(key_node or node), self.folder)
            return
        seen: dict[str, yaml.Node] = {}
        # What `<<` merges in comes first, so that the mapping's own keys win.
        for child_key, child in sorted(node.value, key=lambda pair: pair[0].value != "<<"):
            if not isinstance(child_key, yaml.ScalarNode):
                raise InputError(f"{self._origin(child_key)}: a key must be plain text.")
            if seen.setdefault(child_key.value, child_key) is not child_key:
                first_line = seen[child_key.value].start_mark.line + 1
                raise InputError(
                    f"{self._origin(child_key)}: {'.'.join([*key, child_key.value])} is already "
                    f"set on line {first_line}. Keep one of the two."
                )
            if child_key.value == "<<":
                bases = child.value if isinstance(child, yaml.SequenceNode) else [child]
                for merged in reversed(bases):
                    yield from self.settings(key, merged, child_key, depth + 1)
            else:
                name = child_key.value
                names = [name] if key in USER_NAMED_SECTIONS else name.split(".")
                yield from self.settings((*key, *names), child, child_key, depth + 1)

    def _value(self, node: yaml.Node, depth: int) -> Any:
        self._check_size(node, depth)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            if node.value:
                raise InputError(
                    f"{self._origin(node)}: a list holds values, not `key: value` pairs. Remove "
                    "the dash."
                )
            return {}
        return None if node.tag.endswith(":null") else node.value

    def _check_size(self, node: yaml.Node, depth: int) -> None:
        self.visited += 1
        if depth > MAX_DEPTH or self.visited > 2 * MAX_VALUES:
            raise InputError(
                f"{self._origin(node)}: the file expands to more than {MAX_VALUES:,} values or "
                f"{MAX_DEPTH} levels. Check its aliases."
            )

    def _origin(self, node: yaml.Node) -> str:
        return self.name if self.name == COMMAND_LINE else f"{self.name}:{node.start_mark.line + 1}"
