"""`summarizer.json`: the settings that, with the weights, reproduce a trial's summaries."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from nets.settings import DecodeSettings
from orchestrator.config.keywords import experiment_with
from orchestrator.config.schema import GraphSettings
from orchestrator.errors import InputError
from orchestrator.migrations.documents import SUMMARIZER
from orchestrator.store.model_checksums import RESTORE, check_files

SETTINGS_FILE = "summarizer.json"
FRAME_MODEL = "frame-model"  # a neural frame parser's folder, within the model's
DEFINITION_ENCODER = "definition-encoder"  # likewise, of an encoder that is not on the hub


@dataclass
class SummarizerSettings:
    """How a model folder tokenizes a text, builds its graph and decodes.

    A user's code is stored as `file.py:Name`, relative to the folder. The prompt, the parser's
    model and the options are stored with their interpolations unresolved.
    """

    max_source_tokens: int
    truncation: str
    prompt: str
    graph: GraphSettings
    decode: DecodeSettings
    graph_column: str | None = None  # the column that given graphs were read from
    model_code: str | None = None
    model_options: dict[str, Any] = field(default_factory=dict)
    precision: str = "float32"  # of its training, and so of its decoding on a GPU
    checksums: dict[str, str] = field(default_factory=dict)  # of its code and its other models
    # DG-ABS's encoder for the labels that its corpus lacked, as `name@commit` on the hub.
    definition_encoder: str | None = None
    linearizer: str | None = None  # a user's function that writes the graph as text

    def to_json(self) -> dict[str, object]:
        return SUMMARIZER.stamped(asdict(self))

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read a folder's settings, make their paths absolute, and verify the checksums."""

        def in_folder(name: str | None) -> str | None:
            return str(folder / name) if name and ":" in name else name

        if not (file := folder / SETTINGS_FILE).is_file():
            raise InputError(f"{folder} holds no {SETTINGS_FILE}. Give a trial's model/ folder.")
        try:
            fields = SUMMARIZER.upgraded(json.loads(file.read_bytes()), folder)
            graph = GraphSettings(**fields.pop("graph"))
            settings = cls(graph=graph, decode=DecodeSettings(**fields.pop("decode")), **fields)
            if graph.frame_model:
                graph.frame_model = str(folder / graph.frame_model)
            graph.builder = in_folder(graph.builder)
            settings.model_code = in_folder(settings.model_code)
            settings.linearizer = in_folder(settings.linearizer)
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise incomplete_folder(folder, f"{SETTINGS_FILE} is damaged ({error})") from None
        remedy = f"If you changed it on purpose, take it from `checksums` in {SETTINGS_FILE}."
        check_files(folder, settings.checksums, remedy)
        return settings

    def code_files(self) -> list[Path]:
        names = self.model_code or "", self.graph.builder or "", self.linearizer or ""
        return [Path(name.rpartition(":")[0]) for name in names if ":" in name]

    def resolve_model(self, folder: Path) -> None:
        """Resolve the interpolations of the model's settings."""
        unresolved = {"prompt": self.prompt, "options": self.model_options}
        model = experiment_with(str(folder / SETTINGS_FILE), model=unresolved).model
        self.prompt, self.model_options = model.prompt or "", model.options

    def resolve_graph(self, folder: Path) -> None:
        """Resolve the interpolations of the graph's settings."""
        unresolved = {"parser_model": self.graph.parser_model, "options": self.graph.options}
        graph = experiment_with(str(folder / SETTINGS_FILE), graph=unresolved).graph
        self.graph.parser_model, self.graph.options = graph.parser_model, graph.options


def incomplete_folder(folder: Path, problem: object) -> InputError:
    return InputError(
        f"{folder} is not a whole model folder: {str(problem).rstrip('.')}. {RESTORE}"
    )
