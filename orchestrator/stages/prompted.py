"""Summarise a test set with a hub or local model of `evaluate.systems`, without training it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from orchestrator.components.hub_models import Pretrained
from orchestrator.config.schema import SystemSettings
from orchestrator.data.tally import Tally
from orchestrator.errors import StageError
from orchestrator.stages.predict import Predict
from orchestrator.stages.read import Read
from orchestrator.stages.stage import Stage
from orchestrator.store.cache_store import Store
from orchestrator.store.fingerprints import fingerprint

if TYPE_CHECKING:
    from nets.generation.prompted import PromptedModel

_COUNTS = {
    "cut_sources": "sources were cut to fit its input.",
    "unfinished_summaries": "summaries reached the limit of generate.max_new_tokens.",
}
_LOADED: dict[str, "PromptedModel"] = {}  # the one that this process last used


@dataclass(frozen=True, eq=False)
class Prompted(Predict):
    neural = True
    name: str
    model: Pretrained
    settings: SystemSettings
    longest_summary: int  # in tokens, unless the settings or the model give a limit
    read: Read

    def inputs(self) -> Sequence[Stage]:
        return [self.read]

    def identity(self) -> Any:
        return self.model.key, *self._arguments

    @property
    def _arguments(self) -> tuple[Any, Any, Any, int]:
        settings = self.settings
        return settings.prompt, settings.max_source_tokens, settings.generate, self.longest_summary

    @cached_property
    def extra_memory(self) -> float:
        return 8 * (self.model.weights() or 0)  # in fp32, and a packed copy or its activations

    def compute(self, store: Store, shard: int) -> None:
        import torch

        from nets.data.budget import TooLargeError

        sources = ["\n\n".join(example.documents) for example in self.read.examples(store, shard)]
        try:
            model = self._loaded()
            torch.manual_seed(shard)  # for a user who asks for sampling
            outputs = model.summarize(sources)
        except TooLargeError:
            raise self._failure(
                "one source does not fit in memory. Lower max_source_tokens"
            ) from None
        except (ValueError, TypeError, ImportError) as error:  # as transformers refuses a setting
            raise self._failure(" ".join(str(error).split())[:400].rstrip(".")) from error
        counts = {
            "cut_sources": sum(output.is_truncated for output in outputs),
            "unfinished_summaries": sum(output.is_unfinished for output in outputs),
        }
        tally = Tally()
        summaries = self.clean(store, [output.text for output in outputs], tally)
        changes = {"markers": tally.markers, "respellings": tally.respellings}
        self.save_summaries(store, shard, summaries, **counts, **changes)

    def counts(self, store: Store) -> dict[str, int]:
        counts = super().counts(store)
        return {name: counts[name] for name in _COUNTS}

    def notes(self, store: Store) -> list[str]:
        counts, total = self.counts(store), sum(self.read.sizes(store))
        tally = Tally()
        for entry in filter(None, self.stored(store)):
            tally.markers.update(entry.metadata.get("markers"))
            tally.respellings.update(entry.metadata.get("respellings"))
        return [
            f"{counts[name]:,} of {total:,} {text}"
            for name, text in _COUNTS.items()
            if counts[name]
        ] + tally.all_notes()

    def _loaded(self) -> "PromptedModel":
        from nets.generation.prompted import PromptedModel

        if (key := fingerprint(self.identity())) not in _LOADED:
            _LOADED.clear()
            with self.model.reading() as folder:
                trusted = self.settings.trust_remote_code
                model = PromptedModel(folder, *self._arguments, trust_remote_code=trusted)
            _LOADED[key] = model
        return _LOADED[key]

    def _failure(self, problem: str) -> StageError:
        return StageError(f"evaluate.systems.{self.name}: {problem}.")
