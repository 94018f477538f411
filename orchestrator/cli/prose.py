"""Refuse settings and code where a command expects a text."""

from orchestrator.config.data import Source
from orchestrator.data import names
from orchestrator.errors import InputError

_NOT_PROSE = {
    **dict.fromkeys(["yaml", "yml"], "YAML, such as an experiment file"),
    **dict.fromkeys(["cfg", "ini", "toml"], "a settings file"),
    **dict.fromkeys(["ipynb", "py", "sh"], "code"),
}


def check_prose(source: Source) -> None:
    for path in () if source.format else source.path:
        if kind := _NOT_PROSE.get(names.suffix(path)):
            raise InputError(
                f"{path} is {kind}, and not a text or a corpus. Give one of those, such as the "
                "file that data.train names. To read this file as a text, add format=text."
            )
