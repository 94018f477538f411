"""Load a trial's `model/` folder and summarise texts with it."""

import json
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import repeat
from math import inf
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from safetensors import SafetensorError

from graphs import SemanticGraph
from graphs.attributes import as_read
from graphs.given import GraphError, read_graph
from nets.data.examples import Attributes, Encoded, Graph
from nets.models.specs import MODELS
from nets.settings import CPU_DECODING_TOKENS, ModelSettings
from orchestrator.components.builders import AnyGraph
from orchestrator.components.builders.model_graphs import aligned
from orchestrator.components.hub_models import hub_folder
from orchestrator.components.system import Model, System, find_model
from orchestrator.config.keywords import experiment_with
from orchestrator.errors import InputError
from orchestrator.inference.consent import code_actions, outside_actions, refuse_untrusted
from orchestrator.inference.new_labels import attach_definition_encoder
from orchestrator.inference.settings import SummarizerSettings, incomplete_folder
from orchestrator.inference.summary import (
    EMPTY_GRAPH,
    Summary,
    TruncationInfo,
    new_types_notice,
    truncation_info,
)
from orchestrator.machine.openmp import share_cores
from orchestrator.stages.read import SHARD_EXAMPLES
from orchestrator.store.model_checksums import check_manifest

if TYPE_CHECKING:
    from nets.data.tokenizer import Source, Tokenizer
    from nets.models.summariser import Summariser


class Summarizer:
    """A trained model with its tokenizer and graph builder.

    Use it as `Summarizer.load(folder).summarize(texts)`.
    """

    def __init__(
        self,
        model: "Summariser",
        tokenizer: "Tokenizer",
        settings: SummarizerSettings,
        system: System,
    ) -> None:
        self._model, self._tokenizer, self._settings = model, tokenizer, settings
        self._builder, self._guard = system.builder, system.model.guard
        self._linearizer, self._written = system.model.linearizer, system.attributes
        if self._linearizer:
            self._linearizer = self._linearizer.under(model.architecture.augmentation, model.seed)

    @classmethod
    def load(
        cls, path: str | PathLike[str], *, trust_code: bool = False, **decode: float | str
    ) -> Self:
        """Load a trial's model. Keywords such as `beam_size=1` replace its `decode` settings."""
        folder = Path(os.path.normpath(Path(path).expanduser().absolute()))
        settings = SummarizerSettings.read(folder)
        check_manifest(folder)
        parses = _parses_text(folder, settings)
        if not trust_code:
            outside = outside_actions(folder, settings, parses=parses)
            refuse_untrusted(folder, [*code_actions(settings.code_files()), *outside])
        from nets.devices import best_device

        share_cores()
        settings.resolve_model(folder)
        user_model = None
        if settings.model_code:
            options = settings.model_options
            user_model = find_model(ModelSettings(settings.model_code, options=options))
        model, tokenizer = _load_weights_and_tokenizer(folder, user_model)
        attach_definition_encoder(model, folder, settings)
        if parses:
            settings.resolve_graph(folder)
        built_in = replace(model.architecture.settings, linearizer=settings.linearizer)
        system = System.of(user_model or find_model(built_in), settings.graph)
        if system.reads_references:
            raise InputError(
                f"{folder} is a positive control: its graph is made from the reference, so it "
                "cannot summarise a new text. Use another trial's model."
            )
        summarizer = cls(model.to(best_device()), tokenizer, settings, system)
        summarizer.change_decoding(decode, "Summarizer.load")
        return summarizer

    def change_decoding(self, changes: Mapping[str, Any], origin: str) -> None:
        """Check and apply changes to the `decode` settings. An error names their `origin`."""
        decode = experiment_with(origin, decode=asdict(self._settings.decode) | {**changes}).decode
        if (longest := self._model.longest_summary) and decode.max_length > longest:
            raise InputError(
                f"{origin}: decode.max_length is {decode.max_length}, but this model writes "
                f"{longest} tokens at most."
            )
        self._settings.decode = decode

    def save_pretrained(self, folder: str | PathLike[str]) -> None:
        """Write a model without graph modules to a new folder, in transformers' own format."""
        from orchestrator.inference.pretrained_folder import save_pretrained

        save_pretrained(self._model, self._tokenizer, self._settings, Path(folder).expanduser())

    @property
    def graph_column(self) -> str | None:
        """The column that training read graphs from, if this model needs given graphs."""
        return self._settings.graph_column

    def summarize(
        self, texts: Iterable[str | Sequence[str]], graphs: Iterable[Any] | None = None
    ) -> list[str]:
        """Summarise each text, or each list of texts that form a cluster.

        A model that was trained on given graphs takes one of `graphs` for each.
        """
        summaries = list(self.stream(texts, graphs))
        if empty := [n for n, summary in enumerate(summaries, start=1) if summary.empty_graph]:
            message = EMPTY_GRAPH
            if len(summaries) > 1:
                count = f"{len(empty):,} of {len(summaries):,}"
                message = f"{count} graphs are empty, first of text {empty[0]}. {message}"
            warnings.warn(message, stacklevel=2)
        if new_types := sorted({name for summary in summaries for name in summary.new_types}):
            warnings.warn(new_types_notice(new_types), stacklevel=2)
        return [summary.text for summary in summaries]

    def stream(
        self, texts: Iterable[str | Sequence[str]], graphs: Iterable[Any] | None = None
    ) -> Iterator[Summary]:
        """Yield the summaries in order, reading and decoding one batch at a time."""
        if isinstance(texts, str):
            raise TypeError("summarize takes a list of texts: summarize([text]).")
        for batch in self._batches(texts, graphs):
            generated = self._generate([example for example, _ in batch])
            for (example, truncation), ids in zip(batch, generated, strict=True):
                yield self._summary(ids, example, truncation)

    def explain(self, texts: str | Sequence[str], graph: Any = None) -> tuple[str, str]:
        """Summarise a text or cluster, with a page of the nodes that each word attended to."""
        summary, page = self.summary_and_page(texts, graph)
        if summary.empty_graph:
            warnings.warn(EMPTY_GRAPH, stacklevel=2)
        return summary.text, page

    def summary_and_page(
        self, texts: str | Sequence[str], graph: Any = None
    ) -> tuple[Summary, str]:
        """Like `explain`, but return a `Summary` and give no warning."""
        from nets.generation.attention_maps import node_attention
        from orchestrator.inference.explanation import explanation_page

        documents = _as_documents(texts)
        example, source, graph = self._encode(documents, graph, 1)
        if graph is None:
            raise InputError("This model has no graph, so there are no nodes to show.")
        if self._linearizer:
            raise InputError("This model reads its graph as text, so it attends to no nodes.")
        (ids,) = self._generate([example])
        summary = self._summary(ids, example, truncation_info(documents, source))
        prefixes = [self._tokenizer.summary(ids[:end]) for end in range(1, len(ids) + 1)]
        attention = node_attention(self._model, example, ids)
        return summary, explanation_page(graph, documents, source, summary, prefixes, attention)

    def truncation(self, texts: str | Sequence[str]) -> TruncationInfo | None:
        """Measure how much of a text or cluster the model reads, if that is not all."""
        documents = _as_documents(texts)
        return truncation_info(documents, self._tokenize(documents))

    def _batches(
        self, texts: Iterable[str | Sequence[str]], graphs: Iterable[Any] | None
    ) -> Iterator[list[tuple[Encoded, TruncationInfo | None]]]:
        """Encode consecutive texts into batches that fit the budget of padded tokens."""
        is_on_cpu = self._model.device.type == "cpu"
        budget = self._settings.decode.batch_tokens or (CPU_DECODING_TOKENS if is_on_cpu else inf)
        given_graphs = repeat(None) if graphs is None else graphs
        clusters = zip(map(_as_documents, texts), given_graphs, strict=graphs is not None)
        batch: list[tuple[Encoded, TruncationInfo | None]] = []
        longest = 0
        for number, (documents, graph) in enumerate(clusters, start=1):
            example, source, _ = self._encode(documents, graph, number)
            longest = max(longest, len(source.ids))
            if batch and (len(batch) == SHARD_EXAMPLES or (len(batch) + 1) * longest > budget):
                yield batch
                batch, longest = [], len(source.ids)
            batch.append((example, truncation_info(documents, source)))
        if batch:
            yield batch

    def _summary(
        self, ids: Sequence[int], example: Encoded, truncation: TruncationInfo | None
    ) -> Summary:
        empty_graph = example.graph is not None and not example.graph.size
        reads = self._model.architecture.attributes
        new_types = sorted(reads.new_types(example.graph)) if reads and example.graph else []
        return Summary(self._tokenizer.summary(ids), truncation, empty_graph, tuple(new_types))

    def _generate(self, examples: Sequence[Encoded]) -> list[list[int]]:
        from nets.generation.search import generate

        with self._guard("in decoding"):
            return generate(self._model, examples, self._settings.decode, self._settings.precision)

    def _tokenize(self, texts: Sequence[str], graph: str | None = None) -> "Source":
        settings, even = self._settings, self._settings.truncation == "even"
        length = settings.max_source_tokens
        return self._tokenizer.source(texts, length, settings.prompt, even=even, graph=graph)

    def _check_features(self, graph: Graph | None, number: int) -> None:
        wanted = (self._model.architecture.attributes or Attributes()).node_features
        if graph and graph.features is not None and (width := graph.features.shape[1]) != wanted:
            raise InputError(
                f"The nodes of text {number} have {width} features, and the model reads {wanted}."
            )

    def _encode(
        self, texts: Sequence[str], given: Any, number: int
    ) -> tuple[Encoded, "Source", AnyGraph | None]:
        """Tokenize a cluster and build its graph. Errors refer to it by `number`."""
        source, builder, graph = self._tokenize(texts), self._builder, None
        needs_given = builder is not None and builder.reads_column
        if needs_given and given is None:
            raise InputError(
                "This model was trained on given graphs, so it needs one for each text, as "
                "`graphs`."
            )
        if given is not None:
            if not needs_given:
                raise InputError("This model was not trained on given graphs. Leave them out.")
            try:
                given = read_graph(given, texts)
            except GraphError as error:
                raise InputError(f"The given graph of text {number} is wrong: {error}.") from None
        if builder:
            graph = builder.graph_of(builder.parse(texts, source.cuts), str(number), given)
        if graph and (linearizer := self._linearizer):
            text = linearizer.text(graph, texts, source, self._written)
            whole = self._tokenize(texts, self._tokenizer.truncated(text, linearizer.max_tokens)[0])
            return (
                Encoded(whole.ids, whole.ids[:0], aligned(graph, whole, self._written)),
                source,
                graph,
            )
        reads = (self._model.architecture.attributes or Attributes()).names
        if isinstance(graph, SemanticGraph):
            graph = as_read(graph, reads)  # so that a page has the model's nodes
        arrays = aligned(graph, source, reads, self._tokenizer) if graph else None
        self._check_features(arrays, number)
        no_target = source.ids[:0]
        return Encoded(source.ids, no_target, arrays, source.trailing), source, graph


def _load_weights_and_tokenizer(
    folder: Path, user_model: Model | None
) -> tuple["Summariser", "Tokenizer"]:
    from nets.backbones.tokenizers import load_tokenizer
    from nets.models.folder import load_model

    try:
        if user_model:
            with user_model.guard("as it was loaded"):
                model = load_model(
                    folder, user_model.subclass(), user_model.options, find_on_hub=hub_folder
                )
        else:
            model = load_model(folder, find_on_hub=hub_folder)
        return model, load_tokenizer(folder)
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise incomplete_folder(folder, error) from None


def _parses_text(folder: Path, settings: SummarizerSettings) -> bool:
    """Tell whether the model builds its graph from the text, without loading the model."""
    try:
        kind = json.loads((folder / "model.json").read_bytes())["settings"]["kind"]
        return bool(MODELS[kind].builder) and settings.graph.builder != "given"
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise incomplete_folder(folder, f"model.json cannot be read ({error})") from None


def _as_documents(texts: str | Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)
