"""Import a user's code from its snapshot, and report its errors at the user's own line."""

import builtins
import inspect
import json
import sys
import traceback
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from inspect import Parameter
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any

from orchestrator.components.user_code.option_files import OptionFiles
from orchestrator.config.secrets import redacted
from orchestrator.config.typed import typed_option
from orchestrator.errors import InputError, StageError
from orchestrator.store.fingerprints import cache_folder, fingerprint

# A process makes one instance of each user's class, since an instance may hold a model.
INSTANCES: dict[tuple[str, ...], Any] = {}


class ComponentError(StageError):
    """A user's code failed, or returned something that it should not."""


@contextmanager
def as_input_error() -> Iterator[None]:
    """Re-raise a component's failure as an InputError, for checks made before any work begins."""
    try:
        yield
    except ComponentError as error:
        raise InputError(str(error)) from None


@dataclass(frozen=True, eq=False)
class UserCode:
    """A snapshot of a user's function or class.

    It holds the files' contents, so the code reaches every worker with the stage that needs it.
    """

    key: str  # the setting that names it
    name: str
    entry: str  # the one of `files` that defines `name`
    line: int  # where it does so
    root: str  # the folder that `files` were read from
    files: Mapping[str, bytes]
    imports: Mapping[str, tuple[str, ...]]  # where among `files` each top-level import leads
    digest: str  # changes whenever its results could

    def load(self) -> Any:
        """Import the function or class."""
        with self.guard("as it was imported"):
            if self._package not in sys.modules:
                self._install()
            parts = PurePosixPath(self.entry.removesuffix(".py").removesuffix("/__init__")).parts
            module = import_module(".".join([self._package, *parts]))
        target = getattr(module, self.name, None)
        if not callable(target):
            raise ComponentError(
                f"{Path(self.root, self.entry)} defines no function or class {self.name}."
            )
        return target

    def instance(self, options: Mapping[str, Any], inputs: object = None) -> Any:
        """Make an object of the class, once in each process for these options and `inputs`."""
        key = self._package, self.name, json.dumps([options, inputs])
        if key not in INSTANCES:
            user_class = self.load()
            with self.guard("as it was set up"):
                INSTANCES[key] = user_class(**options)
        return INSTANCES[key]

    def options(self, given: Mapping[str, Any], skip: int) -> dict[str, Any]:
        """Pick the options that match its parameters after the first `skip`, in their types."""
        parameters = list(inspect.signature(self.load()).parameters.values())[skip:]
        named = {
            parameter.name: parameter
            for parameter in parameters
            if parameter.kind not in (Parameter.VAR_KEYWORD, Parameter.VAR_POSITIONAL)
        }
        takes_any = any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters)
        options = {name: value for name, value in given.items() if takes_any or name in named}
        for name in options.keys() & named:
            key = f"{self._section}.options.{name}"
            options[name] = typed_option(options[name], _type_name(named[name]), key)
        return options

    def option_files(self, options: Mapping[str, Any]) -> OptionFiles:
        """Hash the files that the options name, except for options that it lists as `unwatched`."""
        unwatched = getattr(self.load(), "unwatched", ())
        names = [unwatched] if isinstance(unwatched, str) else unwatched
        return OptionFiles.of(self._section, options, self.name, names)

    @contextmanager
    def guard(self, when: str, *, user_errors_only: bool = False) -> Iterator[None]:
        """Convert an exception into a ComponentError that points at the user's line.

        With `user_errors_only`, an error that did not pass through the user's code is left alone.
        """
        try:
            with redirect_stdout(sys.stderr):  # or its prints would spoil --json
                yield
        except (InputError, ComponentError):
            raise
        except (Exception, SystemExit) as error:
            lines = [
                (Path(frame.filename).relative_to(self._folder), frame.lineno)
                for frame in traceback.extract_tb(error.__traceback__)
                if self._folder in Path(frame.filename).parents
            ]
            if user_errors_only and not lines:
                raise
            problem = " ".join(redacted(f"{type(error).__name__}: {error}").split())[:500]
            if isinstance(error, FileNotFoundError) and str(self._folder) in problem:
                problem = f"{problem}. List the files that it opens in DATA_FILES"
            raise self.fault(
                f"failed {when}: {problem.replace(str(self._folder), self.root)}", *lines[-1:]
            ) from None  # Ray would log the cause, which may quote a secret

    def fault(
        self, problem: str, location: tuple[Path, int | None] | None = None
    ) -> ComponentError:
        """Make an error about this component, at a file and line or else at its definition."""
        file, line = location or (self.entry, self.line)
        return ComponentError(
            f"{Path(self.root, file)}:{line}: {self.name} ({self.key}) {problem.rstrip('.')}."
        )

    @property
    def _section(self) -> str:
        return self.key.partition(".")[0]

    @cached_property
    def _package(self) -> str:
        contents = {name: content.hex() for name, content in self.files.items()}
        return f"bassline_{fingerprint(contents)}"

    @property
    def _folder(self) -> Path:
        return cache_folder() / "code" / self._package

    def _install(self) -> None:
        """Install the files as a private package, so that two components may each have a `utils`.

        Its modules get an `__import__` that redirects absolute imports of the user's other files
        into that package.
        """
        package, imports = self._package, self.imports

        def redirected(
            name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
        ) -> ModuleType:
            top, dot, rest = name.partition(".")
            if level or top not in imports:
                return __import__(name, globals, locals, fromlist, level)
            inner = ".".join([package, *imports[top]])
            module = __import__(inner + dot + rest, fromlist=fromlist)
            return module if fromlist else sys.modules[inner]

        class Loader(SourceFileLoader):
            def exec_module(self, module: ModuleType) -> None:
                vars(module)["__builtins__"] = vars(builtins) | {"__import__": redirected}
                super().exec_module(module)

        for name, content in self.files.items():
            file = self._folder / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if not file.exists() or file.read_bytes() != content:
                draft = file.with_name(uuid.uuid4().hex)  # other processes may be importing it
                draft.write_bytes(content)
                draft.replace(file)
            for parent in PurePosixPath(name).parents:
                folder = str(self._folder / parent)
                sys.path_importer_cache[folder] = FileFinder(folder, (Loader, [".py"]))
        spec = ModuleSpec(package, None, is_package=True)
        spec.submodule_search_locations = [str(self._folder)]
        sys.modules[package] = module_from_spec(spec)


def _type_name(parameter: Parameter) -> str:
    """Name a parameter's type, from its annotation or else from its default value."""
    if parameter.annotation is Parameter.empty:
        return type(parameter.default).__name__
    return str(getattr(parameter.annotation, "__name__", parameter.annotation))
