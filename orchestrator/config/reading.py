"""YAML files and command-line overrides as flat settings that remember where they were written.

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
from orchestrator.config.stored import as_stored
from orchestrator.errors import InputError

COMMAND_LINE = "command line"
MAX_BYTES = 1 << 20
MAX_DEPTH = 32
MAX_VALUES = 50_000

# Below these the user chooses the names, so a dot is part of a name.
NAMED = {
    ("sweep", "variants"),
    ("data", "tests"),
    ("evaluate", "predictions"),
    ("evaluate", "systems"),
    ("evaluate", "published"),
}


def read_file(path: Path) -> list[Setting]:
    """Read a file's settings, after its default name and those of the files that it extends."""
    bases: dict[Path, list[Setting]] = {}
    settings, name = _read(path, (), bases), path.stem
    taken = [
        next((s.value for s in own if s.key == ("name",)), base.stem) for base, own in bases.items()
    ]
    if name in taken:  # as when `long/study.yaml` extends `study.yaml`
        name = re.sub(r"[^\w.-]+", "-", f"{path.resolve().parent.name}-{name}").strip(".-")
    return [Setting(("name",), name, str(path), path.parent), *settings]


def _read(path: Path, within: tuple[Path, ...], known: dict[Path, list[Setting]]) -> list[Setting]:
    """Read a file and its bases. `known` holds those read so far, so that each is read once."""
    root = _compose(_text(path), str(path))
    if not isinstance(root, yaml.MappingNode):
        raise InputError(
            f"{path}: an experiment file is a list of `key: value` lines, starting with `name:`."
        )
    own = list(_Flattener(str(path), path.parent.absolute()).settings((), root))
    inherited: list[Setting] = []
    for setting in own:
        if setting.key == ("extends",) and setting.value is not None:
            chain = (*within, path.resolve())
            for name in setting.value if isinstance(setting.value, list) else [setting.value]:
                base = Path(os.path.normpath(path.parent / Path(str(name)).expanduser()))
                _check_base(base, chain, setting.origin)
                if (place := base.parent.resolve() / base.name) not in known:
                    known[place] = _read(base, chain, known)
                # A name is not inherited, or two experiments would share a folder.
                inherited += [s for s in known[place] if s.key != ("name",)]
                if len(inherited) > MAX_VALUES:
                    raise InputError(
                        f"{setting.origin}: extends brings in over {MAX_VALUES:,} values."
                    )
    # `provenance` is what a run adds to its copy of the file, which can be run again as it is.
    own = [s for s in as_stored(path, own) if s.key[0] not in ("extends", "provenance")]
    return _first_and_last(inherited) + own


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
    """Drop repeats of an inherited line. Its first place gives the order, and its last wins."""
    last = {id(setting): place for place, setting in enumerate(settings)}
    first = {id(setting): place for place, setting in reversed(list(enumerate(settings)))}
    return [settings[place] for place in sorted({*first.values(), *last.values()})]


def read_override(argument: str) -> list[Setting]:
    name, equals, text = argument.partition("=")
    if not equals or not name.strip():
        raise InputError(f"{COMMAND_LINE}: {argument!r} is not of the form key=value.")
    key, text = tuple(name.strip().split(".")), text.strip()
    if text.startswith(("[", "{", '"', "'")) or text in ("", "null"):
        node = _compose(text or "null", COMMAND_LINE)
        return list(_Flattener(COMMAND_LINE, Path.cwd()).settings(key, node))
    return [Setting(key, text, COMMAND_LINE, Path.cwd())]


def _text(path: Path) -> str:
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


def _compose(text: str, name: str) -> Any:
    try:
        depth = 0
        for event in yaml.parse(text, yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise InputError(f"{name}: nested more than {MAX_DEPTH} deep.")
        return yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = f"{error.problem} ({error.context})" if error.context else str(error.problem)
        if "'\\t'" in problem:
            problem = "a tab. YAML takes spaces only"
        elif pasted := re.search(r"(^ *|:)\xa0", text, re.MULTILINE):
            line = text.count("\n", 0, pasted.end()) + 1
            problem = "a no-break space. Type a plain one in its place"
        raise InputError(f"{name}:{line}: not valid YAML: {problem}.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{name}: not valid YAML: {str(error).splitlines()[0]}.") from None


class _Flattener:
    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.folder, self.visited = name, folder, 0

    def settings(
        self, key: Key, node: yaml.Node, at: yaml.Node | None = None, depth: int = 0
    ) -> Iterator[Setting]:
        self._visit(node, depth)
        if not isinstance(node, yaml.MappingNode) or (key and not node.value):
            # A variant's name with nothing after it declares the variant, where `null` removes it.
            bare = key[:-1] == ("sweep", "variants") and node.value == ""
            value = {} if bare else self._value(node, depth)
            yield Setting(key, value, self._origin(at or node), self.folder)
            return
        seen: dict[str, yaml.Node] = {}
        # What `<<` merges in comes first, so that the mapping's own keys win.
        for label, child in sorted(node.value, key=lambda pair: pair[0].value != "<<"):
            if not isinstance(label, yaml.ScalarNode):
                raise InputError(f"{self._origin(label)}: a key must be plain text.")
            if seen.setdefault(label.value, label) is not label:
                first = seen[label.value].start_mark.line + 1
                raise InputError(
                    f"{self._origin(label)}: {'.'.join([*key, label.value])} is already set on "
                    f"line {first}. Keep one of the two."
                )
            if label.value == "<<":
                bases = child.value if isinstance(child, yaml.SequenceNode) else [child]
                for merged in reversed(bases):
                    yield from self.settings(key, merged, label, depth + 1)
            else:
                names = [label.value] if key in NAMED else label.value.split(".")
                yield from self.settings((*key, *names), child, label, depth + 1)

    def _value(self, node: yaml.Node, depth: int) -> Any:
        self._visit(node, depth)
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

    def _visit(self, node: yaml.Node, depth: int) -> None:
        self.visited += 1
        if depth > MAX_DEPTH or self.visited > 2 * MAX_VALUES:
            raise InputError(
                f"{self._origin(node)}: the file expands to more than {MAX_VALUES:,} values or "
                f"{MAX_DEPTH} levels. Check its aliases."
            )

    def _origin(self, node: yaml.Node) -> str:
        return self.name if self.name == COMMAND_LINE else f"{self.name}:{node.start_mark.line + 1}"
