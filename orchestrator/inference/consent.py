"""List what a model folder would do that needs `--trust-code`. Anyone may have written it."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.inference.settings import SummarizerSettings

_SPACY_PACKAGE = re.compile(r"[a-z]{2,3}_(core|dep|ent|sent)_\w+")
_INTERPOLATION = re.compile(r"(?<!\\)(\\\\)*\$\{")


def refuse_untrusted(folder: Path, actions: Iterable[str]) -> None:
    """Raise if there are any `actions`. Each completes the sentence "The folder would ..."."""
    if listed := "; and ".join(actions):
        raise InputError(
            f"{folder} would {listed}. If you trust the folder, pass --trust-code, or "
            "trust_code=True in Python."
        )


def code_actions(files: Sequence[Path]) -> list[str]:
    """Describe the running of the folder's code, if it has any."""
    names = ", ".join(map(str, files))
    return [f"run its code on this machine, so read that first: {names}"] if files else []


def outside_actions(folder: Path, settings: SummarizerSettings, *, parses: bool) -> Iterator[str]:
    """Describe each use of a server, an environment variable or a path outside the folder."""
    graph = settings.graph
    for value in settings.prompt, *settings.model_options.values(), *graph.options.values():
        if _INTERPOLATION.search(str(value)):
            yield f"read your environment for {value}"
    if not parses:
        return
    if (model := graph.parser_model) and "://" in model:
        yield f"send your texts to {model}"
    elif model and not (graph.parser == "spacy" and _SPACY_PACKAGE.fullmatch(model)):
        yield f"load its {graph.parser} parser from {model}"
    if graph.frame_model and folder not in Path(os.path.normpath(graph.frame_model)).parents:
        yield f"load its frame parser from {graph.frame_model}"
