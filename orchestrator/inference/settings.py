"""`summarizer.json`: what, besides the weights, turns a text into a trial's summary of it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from nets.settings import DecodeSettings
from orchestrator.config.schema import GraphSettings
from orchestrator.errors import InputError
from orchestrator.storage.formats import SUMMARIZER

SETTINGS_FILE = "summarizer.json"
FRAME_MODEL = "frame-model"  # a neural frame parser's folder, within the model's


@dataclass
class SummarizerSettings:
    """A user's code is named as `file.py:Name`, relative to the model's folder."""

    max_source_tokens: int
    truncation: str
    prompt: str
    graph: GraphSettings
    decode: DecodeSettings
    graph_column: str | None = None  # that given graphs were read from
    model_code: str | None = None
    model_options: dict[str, Any] = field(default_factory=dict)
    precision: str = "float32"  # of its training, and so of its decoding on a GPU

    def to_json(self) -> dict[str, object]:
        return SUMMARIZER.stamped(asdict(self))

    @classmethod
    def read(cls, folder: Path) -> Self:
        def placed(name: str | None) -> str | None:
            return str(folder / name) if name and ":" in name else name

        if not (folder / SETTINGS_FILE).is_file():
            raise InputError(f"{folder} holds no {SETTINGS_FILE}. Give a trial's model/ folder.")
        try:
            fields = SUMMARIZER.upgraded(json.loads((folder / SETTINGS_FILE).read_bytes()), folder)
            graph = GraphSettings(**fields.pop("graph"))
            own = cls(graph=graph, decode=DecodeSettings(**fields.pop("decode")), **fields)
            graph.frame_model = graph.frame_model and str(folder / graph.frame_model)
            graph.builder, own.model_code = placed(graph.builder), placed(own.model_code)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise incomplete(folder, error) from None
        return own

    def code_files(self) -> list[Path]:
        names = self.model_code or "", self.graph.builder or ""
        return [Path(name.rpartition(":")[0]) for name in names if ":" in name]


def incomplete(folder: Path, error: Exception) -> InputError:
    return InputError(f"{folder} is not a whole model folder: {str(error).rstrip('.')}.")


def untrusted(folder: Path, files: list[Path]) -> str:
    return (
        f"{folder} holds code that would run on this machine: {', '.join(map(str, files))}. Read "
        "it and, if you trust it, pass --trust-code, or trust_code=True in Python."
    )
