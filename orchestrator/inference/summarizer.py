"""A trial's `model/` folder at work, with no Ray and no store."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

from safetensors import SafetensorError

from nets.data.examples import Encoded
from nets.settings import DecodeSettings
from orchestrator.components.builders import AnyGraph
from orchestrator.components.builders.alignment import aligned
from orchestrator.components.system import find_system
from orchestrator.config.keywords import experiment_with
from orchestrator.config.schema import GraphSettings
from orchestrator.errors import InputError
from orchestrator.inference.truncation import TruncationInfo, truncation_info
from orchestrator.stages.read import SHARD_EXAMPLES
from orchestrator.storage.formats import SUMMARIZER

if TYPE_CHECKING:
    from nets.data.tokenizer import Source, Tokenizer
    from nets.models.seq2seq import Seq2Seq

SETTINGS_FILE = "summarizer.json"
FRAME_MODEL = "frame-model"  # a neural frame parser's folder, within the model's


@dataclass
class SummarizerSettings:
    """What, besides the weights, turns a text into the trial's summary of it."""

    max_source_tokens: int
    truncation: str
    prompt: str
    graph: GraphSettings
    decode: DecodeSettings

    def to_json(self) -> dict[str, object]:
        return SUMMARIZER.stamped(asdict(self))

    @classmethod
    def read(cls, folder: Path) -> Self:
        fields = SUMMARIZER.upgraded(json.loads((folder / SETTINGS_FILE).read_bytes()), folder)
        graph = GraphSettings(**fields.pop("graph"))
        graph.frame_model = graph.frame_model and str(folder / graph.frame_model)
        return cls(graph=graph, decode=DecodeSettings(**fields.pop("decode")), **fields)


class Summarizer:
    """`Summarizer.load(folder).summarize(texts)`"""

    def __init__(self, model: "Seq2Seq", tokenizer: "Tokenizer", settings: SummarizerSettings):
        self._model, self._tokenizer, self._settings = model, tokenizer, settings
        self._builder = find_system(model.architecture.settings, settings.graph).builder

    @classmethod
    def load(cls, path: str | PathLike[str], **decode: float) -> Self:
        """Keywords such as `beam_size=1` replace the trial's `decode` settings."""
        folder = Path(path).expanduser().absolute()
        if not (folder / SETTINGS_FILE).is_file():
            raise InputError(f"{path} holds no {SETTINGS_FILE}. Give a trial's model/ folder.")
        from nets.data.tokenizer import Tokenizer
        from nets.devices import best_device
        from nets.models.folder import load_model

        try:
            settings = SummarizerSettings.read(folder)
            model, tokenizer = load_model(folder), Tokenizer(folder)
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise InputError(
                f"{path} is not a whole model folder: {str(error).rstrip('.')}."
            ) from None
        decoding = asdict(settings.decode) | decode
        settings.decode = experiment_with("Summarizer.load", decode=decoding).decode
        if (longest := model.longest_summary) and settings.decode.max_length > longest:
            raise InputError(
                f"Summarizer.load: decode.max_length is {settings.decode.max_length}, but this "
                f"model writes {longest} tokens at most."
            )
        return cls(model.to(best_device()), tokenizer, settings)

    def summarize(self, texts: Iterable[str | Sequence[str]]) -> list[str]:
        """One summary for each text, or for each list of texts that form a cluster."""
        if isinstance(texts, str):
            raise TypeError("summarize takes a list of texts: summarize([text]).")
        from nets.generation.search import generate

        summaries: list[str] = []
        clusters = map(_cluster, texts)
        while shard := list(islice(clusters, SHARD_EXAMPLES)):
            examples = [self._encoded(cluster)[0] for cluster in shard]
            found = generate(self._model, examples, self._settings.decode)
            summaries += map(self._tokenizer.summary, found)
        return summaries

    def explain(self, texts: str | Sequence[str]) -> tuple[str, str]:
        """The summary of a text or cluster, and a page of the nodes that each word attended to."""
        from nets.generation.attention_maps import node_attention
        from nets.generation.search import generate
        from orchestrator.inference.explanation import explanation_page

        documents = _cluster(texts)
        example, source, graph = self._encoded(documents)
        if graph is None:
            raise InputError("This model has no graph, so there are no nodes to show.")
        (ids,) = generate(self._model, [example], self._settings.decode)
        growing = [self._tokenizer.summary(ids[:end]) for end in range(1, len(ids) + 1)]
        attention = node_attention(self._model, example, ids)
        page = explanation_page(graph, documents, source, growing, attention)
        return self._tokenizer.summary(ids), page

    def truncation(self, texts: str | Sequence[str]) -> TruncationInfo | None:
        """How much of a text or cluster the model reads, if that is not all."""
        documents = _cluster(texts)
        return truncation_info(documents, self._source(documents))

    def _source(self, texts: Sequence[str]) -> "Source":
        settings, even = self._settings, self._settings.truncation == "even"
        return self._tokenizer.source(texts, settings.max_source_tokens, settings.prompt, even=even)

    def _encoded(self, texts: Sequence[str]) -> tuple[Encoded, "Source", AnyGraph | None]:
        source = self._source(texts)
        builder = self._builder
        graph = builder.graph_of(builder.parse(texts, source.cuts)) if builder else None
        arrays = aligned(graph, source) if graph else None
        return Encoded(source.ids, source.ids[:0], arrays), source, graph


def _cluster(texts: str | Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)
